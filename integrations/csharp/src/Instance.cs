using System;

namespace Kinerig
{
    /// <summary>One character on its own, with the memory to evaluate it.</summary>
    public sealed unsafe class Instance : NativeObject
    {
        private readonly CharacterStore store;

        /// <summary>A character in its rest pose, with default inputs.</summary>
        public Instance(Rig rig) : base(Create(rig), Native.kinerig_instance_free)
        {
            Rig = rig;
            Native.kinerig_instance_character(Handle, out IntPtr character).Check();
            store = new CharacterStore(Handle, rig.Operators) { Pointers = new[] { character } };
        }

        /// <summary>Its rig.</summary>
        public Rig Rig { get; private set; }

        /// <summary>Its inputs, state and results.</summary>
        public Character Character => new Character(store, 0);

        /// <summary>Runs a frame on the host's local pose, or on the rest pose if that is empty.</summary>
        /// <param name="dt">The frame's seconds. What is negative or not finite acts as 0.</param>
        /// <param name="pose">A transform for each of the host's joints.</param>
        /// <param name="ground">With none, the ground is level at height 0.</param>
        /// <param name="stages">
        /// By default all. A range from 0 begins the frame. A later one ignores <paramref name="dt"/> and goes on from
        /// the working pose, in which <paramref name="pose"/>, unless it is empty, replaces the host's joints.
        /// </param>
        public void Evaluate(
            float dt, ReadOnlySpan<JointTransform> pose = default, IGround? ground = null, Range? stages = null)
        {
            using var locked = store.Lock();
            var range = new StageRange(stages, Rig);
            NativeGround* lent = store.Ground.Lend(ground);
            fixed (JointTransform* joints = pose)
            {
                var count = (nuint)pose.Length;
                store.Check(
                    Native.kinerig_instance_evaluate_on(Handle, lent, range.First, range.End, dt, joints, count));
            }
        }

        /// <summary>Holds a pose for up to 60 seconds, so that all has settled. The clock and the root stay.</summary>
        public void WarmUp(float seconds, ReadOnlySpan<JointTransform> pose = default, IGround? ground = null)
        {
            using var locked = store.Lock();
            NativeGround* lent = store.Ground.Lend(ground);
            fixed (JointTransform* joints = pose)
            {
                store.Check(Native.kinerig_instance_warm_up_on(Handle, lent, seconds, joints, (nuint)pose.Length));
            }
        }

        /// <summary>Changes to an edited rig, and keeps the inputs, clock, root and state that the two share.</summary>
        public void Reload(Rig rig)
        {
            using var locked = store.Lock();
            Native.kinerig_instance_reload(Handle, Required(rig, nameof(rig))).Check();
            Rig = rig;
            store.Operators = rig.Operators;
        }

        private static IntPtr Create(Rig rig)
        {
            Native.kinerig_instance_new(Required(rig, nameof(rig)), out IntPtr instance).Check();
            return instance;
        }
    }
}
