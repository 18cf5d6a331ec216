using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;

namespace Kinerig
{
    /// <summary>Scales, then rotates, then translates. It is ten floats.</summary>
    public struct JointTransform
    {
        /// <summary>Puts one together.</summary>
        public JointTransform(Vector3 translation, Quaternion rotation, Vector3 scale)
        {
            Translation = translation;
            Rotation = rotation;
            Scale = scale;
        }

        /// <summary>The transform that changes nothing.</summary>
        public static JointTransform Identity => new JointTransform(Vector3.Zero, Quaternion.Identity, Vector3.One);

        /// <summary>Its translation.</summary>
        public Vector3 Translation { readonly get; set; }

        /// <summary>Its rotation.</summary>
        public Quaternion Rotation { readonly get; set; }

        /// <summary>Its scale.</summary>
        public Vector3 Scale { readonly get; set; }
    }

    /// <summary>One joint of a skeleton.</summary>
    public readonly struct SkeletonJoint
    {
        /// <summary>Describes one.</summary>
        public SkeletonJoint(string name, int parent, JointTransform rest, bool isCompensated = false)
        {
            Name = name;
            Parent = parent;
            Rest = rest;
            IsCompensated = isCompensated;
        }

        /// <summary>Its full name.</summary>
        public string Name { get; }

        /// <summary>The index of its parent, which may come before or after it, or -1.</summary>
        public int Parent { get; }

        /// <summary>Its rest pose, relative to its parent.</summary>
        public JointTransform Rest { get; }

        /// <summary>Whether the parent's scale moves it without stretching it.</summary>
        public bool IsCompensated { get; }
    }

    /// <summary>One morph weight of a skeleton.</summary>
    public readonly struct Morph
    {
        /// <summary>Describes one.</summary>
        public Morph(string name, float rest = 0)
        {
            Name = name;
            Rest = rest;
        }

        /// <summary>Its name. Several meshes may share one.</summary>
        public string Name { get; }

        /// <summary>Its weight at rest, where 1 is full.</summary>
        public float Rest { get; }
    }

    /// <summary>The host's joints and morphs, in its own order.</summary>
    public sealed class Skeleton
    {
        /// <summary>Copies them. They are checked when a rig is bound.</summary>
        public Skeleton(IEnumerable<SkeletonJoint> joints, IEnumerable<Morph>? morphs = null)
        {
            Joints = joints.ToArray();
            Morphs = morphs?.ToArray() ?? Array.Empty<Morph>();
        }

        /// <summary>The joints.</summary>
        public IReadOnlyList<SkeletonJoint> Joints { get; }

        /// <summary>The morphs.</summary>
        public IReadOnlyList<Morph> Morphs { get; }

        /// <summary>A new array of each joint's rest.</summary>
        public JointTransform[] GetRestPose() => Joints.Select(joint => joint.Rest).ToArray();

        internal unsafe NativeSkeleton* CopyTo(Arena arena)
        {
            NativeJoint* joints = arena.Allocate<NativeJoint>(Joints.Count);
            for (int index = 0; index < Joints.Count; index++)
            {
                SkeletonJoint joint = Joints[index];
                joints[index] = new NativeJoint
                {
                    Name = arena.Text(joint.Name),
                    Parent = joint.Parent,
                    Rest = joint.Rest,
                    Compensated = Convert.ToByte(joint.IsCompensated),
                };
            }
            NativeMorph* morphs = arena.Allocate<NativeMorph>(Morphs.Count);
            for (int index = 0; index < Morphs.Count; index++)
            {
                morphs[index] = new NativeMorph { Name = arena.Text(Morphs[index].Name), Rest = Morphs[index].Rest };
            }
            NativeSkeleton* skeleton = arena.Allocate<NativeSkeleton>(1);
            *skeleton = new NativeSkeleton
            {
                Joints = joints,
                JointCount = (nuint)Joints.Count,
                Morphs = morphs,
                MorphCount = (nuint)Morphs.Count,
            };
            return skeleton;
        }
    }
}
