using System;
using System.Runtime.InteropServices;

namespace Kinerig
{
    // Snapshots, rollback and recordings.
    public readonly unsafe partial struct Character
    {
        private static readonly TakeBytesCallback TakeDelegate = Take;

        /// <summary>Writes all that it holds into <see cref="Rig.SnapshotSize"/> bytes.</summary>
        public void WriteSnapshot(Span<byte> result)
        {
            using var self = Borrow();
            fixed (byte* items = result)
            {
                Native.kinerig_character_snapshot(self.Pointer, items, (nuint)result.Length).Check();
            }
        }

        /// <summary>Goes back to a snapshot. One that is damaged, or of another rig, is refused.</summary>
        public void Restore(ReadOnlySpan<byte> snapshot)
        {
            using var self = Borrow();
            fixed (byte* items = snapshot)
            {
                Native.kinerig_character_restore(self.Pointer, items, (nuint)snapshot.Length).Check();
            }
        }

        /// <summary>Saves its state in new memory, which <see cref="SaveInto"/> can use again.</summary>
        public SavedState Save()
        {
            using var self = Borrow();
            Native.kinerig_saved_state_new(self.Pointer, out IntPtr state).Check();
            return new SavedState(state);
        }

        /// <summary>Saves its state over another of the same rig.</summary>
        public void SaveInto(SavedState state)
        {
            using var self = Borrow();
            Native.kinerig_character_save_into(self.Pointer, NativeObject.Required(state, nameof(state))).Check();
        }

        /// <summary>Goes back to a state that any character of the same rig has saved.</summary>
        public void RollBack(SavedState state)
        {
            using var self = Borrow();
            Native.kinerig_character_roll_back(self.Pointer, NativeObject.Required(state, nameof(state))).Check();
        }

        /// <summary>Records its last frames in so many bytes; 0 stops. The rig must be recordable.</summary>
        public void Record(int bytes)
        {
            using var self = Borrow();
            Native.kinerig_character_record(self.Pointer, checked((nuint)bytes)).Check();
        }

        /// <summary>The content of a .krec file. The path of the model's file is for a viewer.</summary>
        public byte[] GetRecording(string? model = null)
        {
            using var self = Borrow();
            using var arena = new Arena();
            byte* path = arena.Text(model);
            GCHandle taken = GCHandle.Alloc(null);
            Status status = Native.kinerig_character_recording(self.Pointer, path, TakeDelegate, (IntPtr)taken);
            object result = taken.Target;
            taken.Free();
            status.Check();
            CallbackFailure.Throw(result as Exception);
            return (byte[])result;
        }

        [MonoPInvokeCallback(typeof(TakeBytesCallback))]
        private static void Take(IntPtr user, byte* bytes, nuint count)
        {
            GCHandle taken = GCHandle.FromIntPtr(user);
            try
            {
                taken.Target = new ReadOnlySpan<byte>(bytes, checked((int)count)).ToArray();
            }
            catch (Exception exception)
            {
                taken.Target = exception;
            }
        }
    }

    /// <summary>
    /// All that a character held at one moment, with its assets. It fits only the rig that it is from.
    /// </summary>
    public sealed class SavedState : NativeObject
    {
        internal SavedState(IntPtr pointer) : base(pointer, Native.kinerig_saved_state_free)
        {
        }
    }
}
