using System;
using System.Numerics;
using System.Runtime.InteropServices;

// The library fills some of these structs.
#pragma warning disable CS0649

namespace Kinerig
{
    // The structs and callbacks of kinerig.h that have no public form. A test holds them to it.

    internal struct NativeAllocator
    {
        public IntPtr Allocate;
        public IntPtr Deallocate;
        public IntPtr User;
    }

    internal unsafe struct NativeTrack
    {
        public TrackTarget Target;
        public Interpolation Interpolation;
        public nuint Index;
        public byte* Curve;
        public float* Times;
        public nuint KeyCount;
        public float* Values;
        public nuint ValueCount;
    }

    internal unsafe struct NativeClip
    {
        public byte* Name;
        public NativeTrack* Tracks;
        public nuint TrackCount;
    }

    internal unsafe struct NativeJoint
    {
        public byte* Name;
        public int Parent;
        public JointTransform Rest;
        public byte Compensated;
    }

    internal unsafe struct NativeMorph
    {
        public byte* Name;
        public float Rest;
    }

    internal unsafe struct NativeSkeleton
    {
        public NativeJoint* Joints;
        public nuint JointCount;
        public NativeMorph* Morphs;
        public nuint MorphCount;
    }

    internal struct NativeGround
    {
        public IntPtr Cast;
        public IntPtr User;
    }

    internal unsafe struct NativeInputInfo
    {
        public byte* Name;
        public ulong Handle;
        public InputKind Kind;
        public DataType ValueType;
        public Vector4 DefaultValue;
        public nuint Options;
    }

    internal unsafe struct NativeOutputInfo
    {
        public byte* Name;
        public ulong Handle;
        public DataType ValueType;
    }

    internal unsafe struct NativePort
    {
        public byte* Name;
        public DataType ValueType;
        public byte* Fallback;
    }

    internal unsafe struct NativeOperator
    {
        public byte* Name;
        public NativePort* Inputs;
        public nuint InputCount;
        public NativePort* Outputs;
        public nuint OutputCount;
        public nuint StateSize;
        public IntPtr Evaluate;
        public IntPtr User;
    }

    internal unsafe struct NativeRigInfo
    {
        public nuint HostJoints;
        public nuint Joints;
        public nuint Morphs;
        public nuint Stages;
        public nuint Inputs;
        public nuint Outputs;
        public nuint Events;
        public nuint States;
        public nuint SnapshotBytes;
        public byte* Warnings;
    }

    internal enum NameKind { Joint, Morph, Stage, Input, Output, Event, State }

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal unsafe delegate void TakeBytesCallback(IntPtr user, byte* bytes, nuint count);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal delegate void ReleaseCallback(IntPtr user);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal unsafe delegate byte ReadIncludeCallback(IntPtr user, byte* path, byte** text, nuint* length);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal unsafe delegate void EvaluateCallback(IntPtr user, float dt, float* inputs, float* state, float* outputs);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal unsafe delegate void CastCallback(IntPtr user, GroundRay* rays, nuint count);

    /// <summary>
    /// IL2CPP and Mono's ahead-of-time compiler let native code call only static methods that have an attribute of this
    /// name, in any namespace.
    /// </summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) => Type = type;

        public Type Type { get; }
    }
}
