using System;
using System.Numerics;
using System.Runtime.InteropServices;

namespace Kinerig
{
    /// <summary>How a matrix lies in memory.</summary>
    public enum MatrixLayout
    {
        /// <summary>16 floats with the translation at 12, as in both .NET's and Unity's <c>Matrix4x4</c>.</summary>
        Columns,
        /// <summary>12 floats: 3 × 4, row by row, with the translation at 3, 7 and 11.</summary>
        Rows,
    }

    /// <summary>
    /// A list of matrices to take from a pose. It serves any rig with the hierarchy that it was made from.
    /// </summary>
    public sealed unsafe class Palette : NativeObject
    {
        private Palette(IntPtr pointer, int count) : base(pointer, Native.kinerig_palette_free) => Count = count;

        /// <summary>How many matrices a character has.</summary>
        public int Count { get; }

        /// <summary>Each of the rig's joints, in model space.</summary>
        public static Palette ForModel(Rig rig)
        {
            Native.kinerig_palette_new_model(Required(rig, nameof(rig)), out IntPtr palette).Check();
            return new Palette(palette, rig.Joints.Count);
        }

        /// <summary>
        /// Each bone of a skin: its inverse bind matrix, followed by its joint's matrix in model space.
        /// </summary>
        public static Palette ForSkin(Rig rig, ReadOnlySpan<int> joints, ReadOnlySpan<Matrix4x4> inverseBind)
        {
            RequireOneForEachBone(joints.Length, inverseBind.Length);
            fixed (uint* indices = MemoryMarshal.Cast<int, uint>(joints))
            fixed (Matrix4x4* matrices = inverseBind)
            {
                NativeHandle handle = Required(rig, nameof(rig));
                Native.kinerig_palette_new_skinning(handle, indices, matrices, (nuint)joints.Length, out IntPtr palette)
                    .Check();
                return new Palette(palette, joints.Length);
            }
        }

        /// <summary>A skin's matrices, from a model pose that the host already has.</summary>
        public static void GetSkinningMatrices(
            ReadOnlySpan<Matrix4x4> modelPose, ReadOnlySpan<int> joints, ReadOnlySpan<Matrix4x4> inverseBind,
            Span<Matrix4x4> result)
        {
            RequireOneForEachBone(joints.Length, inverseBind.Length);
            RequireOneForEachBone(joints.Length, result.Length);
            if (modelPose.Overlaps(result) || inverseBind.Overlaps(result))
            {
                throw new KinerigException(Status.InvalidArgument, "the result overlaps what it is made from");
            }
            fixed (uint* indices = MemoryMarshal.Cast<int, uint>(joints))
            fixed (Matrix4x4* pose = modelPose, matrices = inverseBind, output = result)
            {
                Native.kinerig_skinning_matrices(
                    pose, (nuint)modelPose.Length, indices, matrices, output, (nuint)joints.Length).Check();
            }
        }

        private static void RequireOneForEachBone(int bones, int matrices)
        {
            if (bones != matrices)
            {
                throw new KinerigException(Status.WrongLength, $"there are {matrices} matrices for {bones} bones");
            }
        }
    }
}
