using System;

namespace Kinerig
{
    /// <summary>What concerns the whole native library.</summary>
    public static unsafe class Library
    {
        /// <summary>Its version, such as "1.2.3".</summary>
        public static string Version => Arena.Read(Native.kinerig_version());

        /// <summary>
        /// Has it take all its memory from two native functions, as <c>KinerigAllocator</c> in kinerig.h describes
        /// them. It must be the first call.
        /// </summary>
        public static void SetAllocator(IntPtr allocate, IntPtr deallocate, IntPtr user)
        {
            var allocator = new NativeAllocator { Allocate = allocate, Deallocate = deallocate, User = user };
            Native.kinerig_set_allocator(&allocator).Check();
        }
    }
}
