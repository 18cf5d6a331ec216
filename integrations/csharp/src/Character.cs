using System;
using System.Numerics;

namespace Kinerig
{
    /// <summary>
    /// The inputs, state and results of an instance's character, or of the one at a place in a crowd. Transforms are in
    /// the host's conventions, and plain values in metres, radians and seconds. Threads may each work on a different
    /// one.
    /// </summary>
    public readonly unsafe partial struct Character
    {
        private readonly CharacterStore store;
        private readonly int index;

        internal Character(CharacterStore store, int index)
        {
            this.store = store;
            this.index = index;
        }

        /// <summary>Sets a number, a curve or a choice's option, until it is set again.</summary>
        public void SetInput(InputId input, float value) => SetFloats(input, &value, 1);

        /// <summary>Sets a vector, a position or a direction.</summary>
        public void SetInput(InputId input, Vector3 value) => SetFloats(input, (float*)&value, 3);

        /// <summary>Sets a rotation.</summary>
        public void SetInput(InputId input, Quaternion value) => SetFloats(input, (float*)&value, 4);

        /// <summary>Sets a bool, or fires a trigger for one frame.</summary>
        public void SetInput(InputId input, bool value)
        {
            using var self = Borrow();
            Native.kinerig_character_set_bool(self.Pointer, input.Value, Convert.ToByte(value)).Check();
        }

        /// <summary>Sets an asset input, or with null clears it. What is playing changes over smoothly.</summary>
        public void SetAsset(InputId input, Asset? asset)
        {
            using var self = Borrow();
            Native.kinerig_character_set_asset(self.Pointer, input.Value, NativeObject.Optional(asset)).Check();
        }

        /// <summary>Sets the morph weights that each frame starts from.</summary>
        public void SetMorphs(ReadOnlySpan<float> weights)
        {
            using var self = Borrow();
            fixed (float* items = weights)
            {
                Native.kinerig_character_set_morphs(self.Pointer, items, (nuint)weights.Length).Check();
            }
        }

        /// <summary>Places model space in the world.</summary>
        public void SetRoot(JointTransform root)
        {
            using var self = Borrow();
            Native.kinerig_character_set_root(self.Pointer, &root).Check();
        }

        /// <summary>Sets the root after a jump. Whatever follows motion over time starts afresh.</summary>
        public void Teleport(JointTransform root)
        {
            using var self = Borrow();
            Native.kinerig_character_teleport(self.Pointer, &root).Check();
        }

        /// <summary>Makes a point of the world its new origin, as the host subtracts it from all else.</summary>
        public void ShiftOrigin(Vector3 origin)
        {
            using var self = Borrow();
            Native.kinerig_character_shift_origin(self.Pointer, origin.X, origin.Y, origin.Z).Check();
        }

        /// <summary>Puts it to sleep, or wakes it. Asleep, its clock stops and its pose stays.</summary>
        public void SetAsleep(bool isAsleep)
        {
            using var self = Borrow();
            Native.kinerig_character_set_asleep(self.Pointer, Convert.ToByte(isAsleep)).Check();
        }

        /// <summary>
        /// Runs its rig once in so many frames, from 1 to 255, and interpolates between. Characters whose phases
        /// differ take turns.
        /// </summary>
        public void SetUpdateInterval(int frames, int phase)
        {
            using var self = Borrow();
            Native.kinerig_character_set_update_interval(self.Pointer, (uint)Math.Max(frames, 1), (nuint)phase).Check();
        }

        /// <summary>Sets the level of detail. Stages whose <c>lod</c> is lower fade out and stop.</summary>
        public void SetLod(int lod)
        {
            using var self = Borrow();
            Native.kinerig_character_set_lod(self.Pointer, (uint)Math.Max(lod, 0)).Check();
        }

        /// <summary>Sets a factor, within 0…1, on the weight of a stage.</summary>
        public void SetStageWeight(int stage, float weight)
        {
            using var self = Borrow();
            Native.kinerig_character_set_stage_weight(self.Pointer, (nuint)stage, weight).Check();
        }

        /// <summary>Sets the number from which all of its randomness follows.</summary>
        public void SetSeed(ulong seed)
        {
            using var self = Borrow();
            Native.kinerig_character_set_seed(self.Pointer, seed).Check();
        }

        /// <summary>Makes it as new, but for its seed.</summary>
        public void Reset()
        {
            using var self = Borrow();
            Native.kinerig_character_reset(self.Pointer).Check();
        }

        internal CharacterStore.Borrowed Borrow() =>
            (store ?? throw new InvalidOperationException("the character is of no instance or crowd")).Borrow(index);

        private void SetFloats(InputId input, float* value, nuint count)
        {
            using var self = Borrow();
            Native.kinerig_character_set_input(self.Pointer, input.Value, value, count).Check();
        }
    }
}
