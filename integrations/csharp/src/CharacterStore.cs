using System;
using System.Threading;

namespace Kinerig
{
    /// <summary>
    /// The characters of an instance or a crowd. Any number of calls may work on single characters, or one on them all.
    /// A call that would break this throws, where the library would read memory that is being changed.
    /// </summary>
    internal sealed class CharacterStore
    {
        private const int Exclusive = -1;

        private int users;

        public CharacterStore(NativeHandle handle, HostOperator[] operators)
        {
            Handle = handle;
            Operators = operators;
        }

        public NativeHandle Handle { get; }

        public HostOperator[] Operators { get; set; }

        public IntPtr[] Pointers { get; set; } = Array.Empty<IntPtr>();

        public GroundCallback Ground { get; } = new GroundCallback();

        public Borrowed Borrow(int index)
        {
            Handle.Retain();
            int seen;
            do
            {
                seen = Volatile.Read(ref users);
                if (seen == Exclusive)
                {
                    Handle.DangerousRelease();
                    throw new InvalidOperationException("a character cannot be used while its frame runs");
                }
            }
            while (Interlocked.CompareExchange(ref users, seen + 1, seen) != seen);
            if ((uint)index >= (uint)Pointers.Length)
            {
                Return();
                throw new KinerigException(Status.NotFound, $"no character {index} among {Pointers.Length}");
            }
            return new Borrowed(this, Pointers[index]);
        }

        public Locked Lock()
        {
            Handle.Retain();
            if (Interlocked.CompareExchange(ref users, Exclusive, 0) != 0)
            {
                Handle.DangerousRelease();
                throw new InvalidOperationException(
                    "the characters are in use by a frame, by jobs or by another thread");
            }
            return new Locked(this);
        }

        public unsafe void Unlock()
        {
            Ground.Lend(null);
            Volatile.Write(ref users, 0);
            Handle.DangerousRelease();
        }

        /// <summary>Throws what a frame or one of its callbacks has failed with.</summary>
        public void Check(Status status)
        {
            status.Check();
            Exception? failure = Ground.Failure.Take();
            foreach (HostOperator host in Operators)
            {
                failure = host.Failure.Take() ?? failure;
            }
            CallbackFailure.Throw(failure);
        }

        private void Return()
        {
            Interlocked.Decrement(ref users);
            Handle.DangerousRelease();
        }

        public readonly ref struct Borrowed
        {
            private readonly CharacterStore store;

            public Borrowed(CharacterStore store, IntPtr pointer)
            {
                this.store = store;
                Pointer = pointer;
            }

            public IntPtr Pointer { get; }

            public void Dispose() => store.Return();
        }

        public readonly ref struct Locked
        {
            private readonly CharacterStore store;

            public Locked(CharacterStore store) => this.store = store;

            public void Dispose() => store.Unlock();
        }
    }
}
