using System;
using System.Numerics;

namespace Kinerig
{
    /// <summary>Characters that share a rig, evaluated with SIMD. Each gets the bits that an instance would.</summary>
    public sealed unsafe class Crowd : NativeObject
    {
        /// <summary>New characters, to be evaluated on so many threads, of which the caller's is one.</summary>
        public Crowd(Rig rig, int count, int threads = 1) : base(Create(rig, count, threads), Native.kinerig_crowd_free)
        {
            Rig = rig;
            Store = new CharacterStore(Handle, rig.Operators);
            FindCharacters(count);
        }

        /// <summary>Its rig.</summary>
        public Rig Rig { get; private set; }

        /// <summary>How many characters it has.</summary>
        public int Count => Store.Pointers.Length;

        internal CharacterStore Store { get; }

        /// <summary>Stands for whichever character is at this place.</summary>
        public Character this[int index] => new Character(Store, index);

        /// <summary>Adds new characters at the end, or drops the last ones.</summary>
        public void Resize(int count)
        {
            using var locked = Store.Lock();
            Native.kinerig_crowd_resize(Handle, (nuint)count).Check();
            FindCharacters(count);
        }

        /// <summary>Exchanges two characters, such as to drop one.</summary>
        public void Swap(int first, int second)
        {
            using var locked = Store.Lock();
            Native.kinerig_crowd_swap(Handle, (nuint)first, (nuint)second).Check();
        }

        /// <summary>Like <see cref="Instance.Evaluate"/>. The poses are each character's in turn.</summary>
        public void Evaluate(
            float dt, ReadOnlySpan<JointTransform> poses = default, IGround? ground = null, Range? stages = null) =>
            Evaluate(new ReadOnlySpan<float>(&dt, 1), poses, ground, stages);

        /// <summary>The same, with one time step for all or one for each character.</summary>
        public void Evaluate(
            ReadOnlySpan<float> dt, ReadOnlySpan<JointTransform> poses = default, IGround? ground = null,
            Range? stages = null)
        {
            using var locked = Store.Lock();
            var range = new StageRange(stages, Rig);
            NativeGround* lent = Store.Ground.Lend(ground);
            fixed (float* steps = dt)
            fixed (JointTransform* joints = poses)
            {
                Store.Check(Native.kinerig_crowd_evaluate_on(
                    Handle, lent, range.First, range.End, steps, (nuint)dt.Length, joints, (nuint)poses.Length));
            }
        }

        /// <summary>
        /// A frame and then <see cref="GetMatrices"/>, faster than the two. A sleeping character's matrices are written
        /// in the frame in which it falls asleep, and then left alone.
        /// </summary>
        public void EvaluateInto(
            Palette palette, MatrixLayout layout, Span<float> result, float dt,
            ReadOnlySpan<JointTransform> poses = default, IGround? ground = null, Range? stages = null) =>
            EvaluateInto(palette, layout, result, new ReadOnlySpan<float>(&dt, 1), poses, ground, stages);

        /// <summary>The same, with one time step for all or one for each character.</summary>
        public void EvaluateInto(
            Palette palette, MatrixLayout layout, Span<float> result, ReadOnlySpan<float> dt,
            ReadOnlySpan<JointTransform> poses = default, IGround? ground = null, Range? stages = null)
        {
            using var locked = Store.Lock();
            var range = new StageRange(stages, Rig);
            NativeGround* lent = Store.Ground.Lend(ground);
            fixed (float* steps = dt, floats = result)
            fixed (JointTransform* joints = poses)
            {
                Store.Check(Native.kinerig_crowd_evaluate_into(
                    Handle, lent, range.First, range.End, steps, (nuint)dt.Length, joints, (nuint)poses.Length,
                    Required(palette, nameof(palette)), (uint)layout, floats, (nuint)result.Length));
            }
        }

        /// <summary>Writes a palette's matrices for each character in turn, as floats.</summary>
        public void GetMatrices(Palette palette, MatrixLayout layout, Span<float> result)
        {
            using var locked = Store.Lock();
            NativeHandle handle = Required(palette, nameof(palette));
            fixed (float* floats = result)
            {
                Native.kinerig_crowd_matrices(Handle, handle, (uint)layout, floats, (nuint)result.Length).Check();
            }
        }

        /// <summary>Like <see cref="Instance.WarmUp"/>, for every character.</summary>
        public void WarmUp(float seconds, ReadOnlySpan<JointTransform> poses = default, IGround? ground = null)
        {
            using var locked = Store.Lock();
            NativeGround* lent = Store.Ground.Lend(ground);
            fixed (JointTransform* joints = poses)
            {
                Store.Check(Native.kinerig_crowd_warm_up_on(Handle, lent, seconds, joints, (nuint)poses.Length));
            }
        }

        /// <summary>Like <see cref="Instance.Reload"/>, for every character.</summary>
        public void Reload(Rig rig)
        {
            using var locked = Store.Lock();
            Native.kinerig_crowd_reload(Handle, Required(rig, nameof(rig))).Check();
            Rig = rig;
            Store.Operators = rig.Operators;
        }

        /// <summary>Like <see cref="Character.ShiftOrigin"/>, for every character.</summary>
        public void ShiftOrigin(Vector3 origin)
        {
            using var locked = Store.Lock();
            Native.kinerig_crowd_shift_origin(Handle, origin.X, origin.Y, origin.Z).Check();
        }

        private static IntPtr Create(Rig rig, int count, int threads)
        {
            Native.kinerig_crowd_new(Required(rig, nameof(rig)), (nuint)count, (nuint)threads, out IntPtr crowd)
                .Check();
            return crowd;
        }

        private void FindCharacters(int count)
        {
            // The old pointers are void already, also if there is no memory for the new ones.
            Store.Pointers = Array.Empty<IntPtr>();
            var pointers = new IntPtr[count];
            for (int index = 0; index < count; index++)
            {
                Native.kinerig_crowd_character(Handle, (nuint)index, out pointers[index]).Check();
            }
            Store.Pointers = pointers;
        }
    }
}
