using System;
using System.Numerics;

namespace Kinerig
{
    // What the last frame has left.
    public readonly unsafe partial struct Character
    {
        /// <summary>The sum of its time steps, in seconds.</summary>
        public double GetTime()
        {
            using var self = Borrow();
            double result;
            Native.kinerig_character_time(self.Pointer, &result).Check();
            return result;
        }

        /// <summary>How many inputs, pose channels and time steps were not finite, and so ignored.</summary>
        public ulong GetNonFiniteInputs()
        {
            using var self = Borrow();
            ulong result;
            Native.kinerig_character_non_finite_inputs(self.Pointer, &result).Check();
            return result;
        }

        /// <summary>Where model space is in the world, after any root motion.</summary>
        public JointTransform GetRoot()
        {
            using var self = Borrow();
            JointTransform result;
            Native.kinerig_character_root(self.Pointer, &result).Check();
            return result;
        }

        /// <summary>How the last frame moved the root, in the space that the root had before.</summary>
        public JointTransform GetRootMotion()
        {
            using var self = Borrow();
            JointTransform result;
            Native.kinerig_character_root_motion(self.Pointer, &result).Check();
            return result;
        }

        /// <summary>Copies the local transform of each of the rig's joints.</summary>
        public void GetLocalPose(Span<JointTransform> result)
        {
            using var self = Borrow();
            fixed (JointTransform* items = result)
            {
                Native.kinerig_character_local_pose(self.Pointer, items, (nuint)result.Length).Check();
            }
        }

        /// <summary>Writes the model-space matrix of each of the rig's joints.</summary>
        public void GetModelPose(Span<Matrix4x4> result)
        {
            using var self = Borrow();
            fixed (Matrix4x4* items = result)
            {
                Native.kinerig_character_model_pose(self.Pointer, items, (nuint)result.Length).Check();
            }
        }

        /// <summary>Copies the morph weights.</summary>
        public void GetMorphs(Span<float> result)
        {
            using var self = Borrow();
            fixed (float* items = result)
            {
                Native.kinerig_character_morphs(self.Pointer, items, (nuint)result.Length).Check();
            }
        }

        /// <summary>Writes a palette's matrices, as floats.</summary>
        public void GetMatrices(Palette palette, MatrixLayout layout, Span<float> result)
        {
            using var self = Borrow();
            NativeHandle handle = NativeObject.Required(palette, nameof(palette));
            fixed (float* floats = result)
            {
                Native.kinerig_character_matrices(self.Pointer, handle, (uint)layout, floats, (nuint)result.Length)
                    .Check();
            }
        }

        /// <summary>One joint's matrix in model space.</summary>
        public Matrix4x4 GetJointInModel(int joint)
        {
            using var self = Borrow();
            Matrix4x4 result;
            Native.kinerig_character_joint_in_model(self.Pointer, (nuint)joint, &result).Check();
            return result;
        }

        /// <summary>One joint's matrix in the world, for what is attached to it.</summary>
        public Matrix4x4 GetJointInWorld(int joint)
        {
            using var self = Borrow();
            Matrix4x4 result;
            Native.kinerig_character_joint_in_world(self.Pointer, (nuint)joint, &result).Check();
            return result;
        }

        /// <summary>The value of an output that is a number.</summary>
        public float GetFloat(OutputId output) => GetOutput<float>(output);

        /// <summary>The value of an output that is a bool.</summary>
        public bool GetBool(OutputId output) => GetOutput<float>(output) != 0;

        /// <summary>The value of an output that is a vector.</summary>
        public Vector3 GetVector(OutputId output) => GetOutput<Vector3>(output);

        /// <summary>The value of an output that is a rotation.</summary>
        public Quaternion GetRotation(OutputId output) => GetOutput<Quaternion>(output);

        /// <summary>Writes, for each of the rig's events, whether it fired in the last frame.</summary>
        public void GetEvents(Span<bool> result)
        {
            using var self = Borrow();
            fixed (bool* items = result)
            {
                Native.kinerig_character_events(self.Pointer, items, (nuint)result.Length).Check();
            }
        }

        /// <summary>
        /// Writes the last frame's events in the order of their times, as far as they fit, and gives how many there
        /// are. That is at most 64 more than the rig's events.
        /// </summary>
        public int GetTimedEvents(Span<TimedEvent> result)
        {
            using var self = Borrow();
            nuint count;
            fixed (TimedEvent* items = result)
            {
                Native.kinerig_character_timed_events(self.Pointer, items, (nuint)result.Length, &count).Check();
            }
            return (int)count;
        }

        /// <summary>Writes, for each of the rig's states and actions, whether it is active.</summary>
        public void GetStates(Span<bool> result)
        {
            using var self = Borrow();
            fixed (bool* items = result)
            {
                Native.kinerig_character_states(self.Pointer, items, (nuint)result.Length).Check();
            }
        }

        /// <summary>Writes the colliders that are on, as far as they fit, and gives how many there are.</summary>
        public int GetColliders(Span<ColliderShape> result)
        {
            using var self = Borrow();
            nuint count;
            fixed (ColliderShape* items = result)
            {
                Native.kinerig_character_colliders(self.Pointer, items, (nuint)result.Length, &count).Check();
            }
            return (int)count;
        }

        private T GetOutput<T>(OutputId output) where T : unmanaged
        {
            using var self = Borrow();
            T result;
            var count = (nuint)(sizeof(T) / sizeof(float));
            Native.kinerig_character_output(self.Pointer, output.Value, (float*)&result, count).Check();
            return result;
        }
    }
}
