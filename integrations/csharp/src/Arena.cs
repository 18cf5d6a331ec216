using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Kinerig
{
    /// <summary>Native copies of a call's text and arrays, which are freed together. Frames need none.</summary>
    internal sealed unsafe class Arena : IDisposable
    {
        private const int Alignment = 64;

        private readonly List<IntPtr> blocks = new List<IntPtr>();

        public static string Read(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text) ?? "";

        public T* Allocate<T>(int count) where T : unmanaged
        {
            IntPtr block = Marshal.AllocHGlobal(new IntPtr((long)count * sizeof(T) + Alignment));
            blocks.Add(block);
            return (T*)(((nuint)(void*)block + (Alignment - 1)) & ~(nuint)(Alignment - 1));
        }

        public T* Copy<T>(ReadOnlySpan<T> items) where T : unmanaged
        {
            T* copy = Allocate<T>(items.Length);
            items.CopyTo(new Span<T>(copy, items.Length));
            return copy;
        }

        /// <summary>UTF-8 that ends with a zero, or null for null.</summary>
        public byte* Text(string? text)
        {
            if (text != null && text.Contains('\0'))
            {
                throw new ArgumentException("a name cannot have a zero character in it", nameof(text));
            }
            return text == null ? null : Copy<byte>(Encoding.UTF8.GetBytes(text + '\0'));
        }

        public void Dispose()
        {
            blocks.ForEach(Marshal.FreeHGlobal);
            blocks.Clear();
        }
    }
}
