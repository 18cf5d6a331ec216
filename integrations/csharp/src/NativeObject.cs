using System;
using System.Runtime.InteropServices;

namespace Kinerig
{
    /// <summary>
    /// Owns memory of the library. The garbage collector frees it if <see cref="Dispose"/> is never called, and objects
    /// may be disposed in any order.
    /// </summary>
    public abstract class NativeObject : IDisposable
    {
        private protected NativeObject(IntPtr pointer, Action<IntPtr> free) => Handle = new NativeHandle(pointer, free);

        internal NativeHandle Handle { get; }

        /// <summary>Frees it, once the calls that are using it have returned.</summary>
        public void Dispose()
        {
            OnDispose();
            Handle.Dispose();
            GC.SuppressFinalize(this);
        }

        private protected virtual void OnDispose()
        {
        }

        internal static NativeHandle Required(NativeObject value, string name) =>
            value?.Handle ?? throw new ArgumentNullException(name);

        internal static NativeHandle Optional(NativeObject? value) => value?.Handle ?? NativeHandle.Null;
    }

    internal sealed class NativeHandle : SafeHandle
    {
        public static readonly NativeHandle Null = new NativeHandle(IntPtr.Zero, _ => { });

        private readonly Action<IntPtr> free;

        public NativeHandle(IntPtr pointer, Action<IntPtr> free) : base(IntPtr.Zero, true)
        {
            this.free = free;
            SetHandle(pointer);
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        /// <summary>
        /// Keeps the memory until <see cref="SafeHandle.DangerousRelease"/>. It throws if that is gone.
        /// </summary>
        public void Retain()
        {
            bool isRetained = false;
            DangerousAddRef(ref isRetained);
        }

        protected override bool ReleaseHandle()
        {
            free(handle);
            return true;
        }
    }
}
