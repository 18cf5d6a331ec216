using System;
using System.Runtime.InteropServices;

namespace Kinerig
{
    /// <summary>
    /// The content of a .krig file: a rig, or a set of clips. All that is made from it shares its bytes.
    /// </summary>
    public sealed unsafe class Cooked : NativeObject
    {
        private static readonly ReleaseCallback ReleaseDelegate = Release;

        private Cooked(IntPtr pointer) : base(pointer, Native.kinerig_cooked_free)
        {
        }

        /// <summary>Checks a file's bytes, and copies them. The file's name is for messages.</summary>
        public static Cooked Open(string file, ReadOnlySpan<byte> bytes)
        {
            var copy = new Arena();
            return Open(file, (IntPtr)copy.Copy(bytes), bytes.Length, copy);
        }

        /// <summary>
        /// Uses bytes where they are, such as in a memory map. They must stay until <paramref name="owner"/> is
        /// disposed, which happens on any thread once nothing needs them, or at once if they are refused.
        /// </summary>
        public static Cooked Open(string file, IntPtr bytes, long length, IDisposable? owner)
        {
            using var arena = new Arena();
            byte* name = arena.Text(file);
            IntPtr user = GCHandle.ToIntPtr(GCHandle.Alloc(owner));
            Native.kinerig_cooked_open(name, bytes, (nuint)length, ReleaseDelegate, user, out IntPtr cooked).Check();
            return new Cooked(cooked);
        }

        [MonoPInvokeCallback(typeof(ReleaseCallback))]
        private static void Release(IntPtr user)
        {
            GCHandle handle = GCHandle.FromIntPtr(user);
            try
            {
                (handle.Target as IDisposable)?.Dispose();
            }
            catch (Exception exception)
            {
                // This may be the finalizer's thread, so there is no caller to throw to.
                Console.Error.WriteLine($"Kinerig: disposing of a cooked file's bytes failed: {exception}");
            }
            handle.Free();
        }
    }
}
