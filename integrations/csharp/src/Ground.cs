using System;
using System.Numerics;
using System.Runtime.InteropServices;

namespace Kinerig
{
    /// <summary>A ray that looks for ground under a character, in the host's world.</summary>
    public struct GroundRay
    {
#pragma warning disable CS0649 // The library fills it.
        private readonly nuint character;
#pragma warning restore CS0649

        /// <summary>The place in its crowd of the character that asks; 0 for an instance.</summary>
        public readonly int Character => (int)character;

        /// <summary>Where it starts.</summary>
        public Vector3 Origin { get; }

        /// <summary>The character's down, of unit length.</summary>
        public Vector3 Direction { get; }

        /// <summary>How far it goes.</summary>
        public float Length { get; }

        /// <summary>
        /// For the host to set: the distance to the first ground. It comes negative, which means none.
        /// </summary>
        public float Distance { readonly get; set; }

        /// <summary>For the host to set: that ground's normal.</summary>
        public Vector3 Normal { readonly get; set; }
    }

    /// <summary>The host's ground.</summary>
    public interface IGround
    {
        /// <summary>
        /// Answers the rays of one operator, for up to eight characters, on any of a crowd's threads.
        /// </summary>
        void Cast(Span<GroundRay> rays);
    }

    /// <summary>Lends a ground to the library for one frame at a time.</summary>
    internal sealed unsafe class GroundCallback
    {
        private static readonly CastCallback CastDelegate = Cast;
        private static readonly IntPtr CastPointer = Marshal.GetFunctionPointerForDelegate(CastDelegate);

        /// <summary>In native memory, since jobs use it after the call that it was given to.</summary>
        private readonly NativeGround* native = (NativeGround*)Marshal.AllocHGlobal(sizeof(NativeGround));
        private GCHandle self;
        private IGround? ground;

        public GroundCallback()
        {
            self = GCHandle.Alloc(this, GCHandleType.Weak);
            *native = new NativeGround { Cast = CastPointer, User = GCHandle.ToIntPtr(self) };
        }

        ~GroundCallback()
        {
            self.Free();
            Marshal.FreeHGlobal((IntPtr)native);
        }

        public CallbackFailure Failure { get; } = new CallbackFailure();

        /// <summary>Null for no ground.</summary>
        public NativeGround* Lend(IGround? lent)
        {
            ground = lent;
            return lent == null ? null : native;
        }

        [MonoPInvokeCallback(typeof(CastCallback))]
        private static void Cast(IntPtr user, GroundRay* rays, nuint count)
        {
            var callback = (GroundCallback)GCHandle.FromIntPtr(user).Target;
            try
            {
                callback.ground?.Cast(new Span<GroundRay>(rays, (int)count));
            }
            catch (Exception exception)
            {
                callback.Failure.Keep(exception);
            }
        }
    }
}
