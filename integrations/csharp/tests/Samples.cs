using System;
using System.Globalization;
using System.Linq;
using System.Numerics;
using System.Runtime.InteropServices;

namespace Kinerig.Tests
{
    /// <summary>Skeletons, rigs and ground that several tests use.</summary>
    internal static class Samples
    {
        public const float Step = 1f / 60;

        public static Skeleton Arm { get; } = ReadArm();

        public static Rig Bind(string body, BindOptions? options = null) =>
            Rig.Bind("rigs/test.xml", $"<rig version='2'>{body}</rig>", Arm, options);

        public static Rig Hero()
        {
            using Cooked cooked = Program.OpenCooked("hero.krig");
            return Rig.Bind(cooked);
        }

        public static float[] Floats(string[] words) =>
            Array.ConvertAll(words, word => float.Parse(word, CultureInfo.InvariantCulture));

        public static string[][] Lines(string file) => Program.Read($"integrations/fixture/{file}")
            .Split('\n', StringSplitOptions.RemoveEmptyEntries).Select(line => line.Trim().Split(' ')).ToArray();

        public static float[] Pose(Character character, Rig rig)
        {
            var pose = new JointTransform[rig.Joints.Count];
            character.GetLocalPose(pose);
            return MemoryMarshal.Cast<JointTransform, float>(pose).ToArray();
        }

        private static Skeleton ReadArm()
        {
            string[][] lines = Lines("skeleton.txt");
            return new Skeleton(
                lines.Where(line => line[0] == "joint").Select(line => new SkeletonJoint(
                    line[1], (int)Floats(line[2..])[0],
                    MemoryMarshal.Cast<float, JointTransform>(Floats(line[3..]))[0])),
                lines.Where(line => line[0] == "morph").Select(line => new Morph(line[1], Floats(line[2..])[0])));
        }
    }

    /// <summary>A plane through the origin that rises by 1 in 5 towards +X.</summary>
    internal sealed class Slope : IGround
    {
        public const float Rise = 0.2f;

        public Action? OnCast { get; set; }

        public void Cast(Span<GroundRay> rays)
        {
            OnCast?.Invoke();
            foreach (ref GroundRay ray in rays)
            {
                float distance = ray.Origin.Y - Rise * ray.Origin.X;
                if (ray.Direction.Y == -1 && distance <= ray.Length)
                {
                    ray.Distance = distance;
                    ray.Normal = Vector3.Normalize(new Vector3(-Rise, 1, 0));
                }
            }
        }
    }
}
