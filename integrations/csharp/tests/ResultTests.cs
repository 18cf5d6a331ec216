using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Numerics;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading.Tasks;
using static Kinerig.Tests.Samples;

namespace Kinerig.Tests
{
    /// <summary>Results, against the other hosts' and against theory.</summary>
    internal static class ResultTests
    {
        public static void TheFixtureGivesItsHash()
        {
            foreach (string folder in new[] { "integrations/fixture", "integrations/fixture/decay" })
            {
                string expected = Program.Read($"{folder}/hash.txt").Trim();
                using Rig rig = Rig.Bind("rig.xml", Program.Read($"{folder}/rig.xml"), Arm);
                using var instance = new Instance(rig);
                string alone = Replay(rig, instance.Character, (dt, pose) => instance.Evaluate(dt, pose));
                Check.Equal(alone, expected, folder);

                using var crowd = new Crowd(rig, 11);
                using var jobs = new Jobs(crowd, 3);
                string hash = Replay(rig, crowd[9], (dt, pose) =>
                {
                    jobs.Prepare(dt, Enumerable.Repeat(pose, crowd.Count).SelectMany(joints => joints).ToArray());
                    Parallel.For(0, jobs.Count, jobs.Run);
                });
                Check.Equal(hash, expected, $"{folder} in jobs");
            }
        }

        public static void TheCookedHeroGoesWhereTheCommandSays()
        {
            using Rig rig = Hero();
            using Instance hero = Walk(rig, new Vector3(0.3f, 0, 1.2f));
            string[] rows = File.ReadAllLines(Path.Combine(Program.Made, "hero.csv"));
            List<string> columns = rows[0].Split(',').ToList();
            float[] last = Floats(rows[^1].Split(','));
            float[] pose = Pose(hero.Character, rig);
            foreach (string joint in new[] { "shin.L", "toe.R", "ponytail3", "forearm.R" })
            {
                int column = columns.IndexOf($"{joint}.tx");
                Check.That(pose.AsSpan(10 * rig.Joint(joint), 10).SequenceEqual(last.AsSpan(column, 10)), joint);
            }
            Check.That(hero.Character.GetRoot().Translation.Z > 1.5f, "it walks");
            Check.That(hero.Character.GetColliders(new ColliderShape[1]) > 1, "it has colliders");
        }

        public static void UnitysConventionsMirrorX()
        {
            using Cooked cooked = Program.OpenCooked("hero.krig");
            using Rig plain = Rig.Bind(cooked);
            using var options = new BindOptions { Conventions = Conventions.Unity };
            var imported = new Skeleton(
                plain.Joints.Take(plain.HostJointCount).Select(joint => new SkeletonJoint(
                    joint.Name, joint.Parent, Mirrored(joint.Rest), joint.IsCompensated)),
                plain.Morphs.Select(name => new Morph(name)));
            using Rig unity = Rig.Bind(cooked, imported, options);
            using Instance expected = Walk(plain, new Vector3(0.5f, 0, 1));
            using Instance found = Walk(unity, new Vector3(-0.5f, 0, 1));
            for (int joint = 0; joint < plain.Joints.Count; joint++)
            {
                Vector3 place = expected.Character.GetJointInWorld(joint).Translation * new Vector3(-1, 1, 1);
                Check.Near(found.Character.GetJointInWorld(joint).Translation, place, 1e-3f, plain.Joints[joint].Name);
            }
        }

        public static void FeetStandOnTheHostsGround()
        {
            using Rig rig = Hero();
            using var crowd = new Crowd(rig, 20, threads: 2);
            using var level = new Instance(rig);
            level.WarmUp(1);
            crowd.WarmUp(1, ground: new Slope());
            foreach (int toe in new[] { rig.Joint("toe.L"), rig.Joint("toe.R") })
            {
                Vector3 found = crowd[19].GetJointInWorld(toe).Translation;
                float expected = level.Character.GetJointInWorld(toe).Translation.Y + Slope.Rise * found.X;
                Check.That(Math.Abs(found.X) > 0.07f && Math.Abs(found.Y - expected) < 0.004f, $"a toe at {found}");
            }
        }

        public static void MatricesAreThoseOfSystemNumerics()
        {
            using Rig rig = Bind("");
            using var crowd = new Crowd(rig, 2);
            Matrix4x4[] inverseBind = { Matrix4x4.CreateTranslation(1, 2, 3) };
            int[] joints = { 1 };
            Matrix4x4 expected = inverseBind[0] * Matrix(Arm.Joints[1].Rest) * Matrix(Arm.Joints[0].Rest);
            using Palette skin = Palette.ForSkin(rig, joints, inverseBind);
            var matrices = new Matrix4x4[2];
            crowd.EvaluateInto(skin, MatrixLayout.Columns, MemoryMarshal.Cast<Matrix4x4, float>(matrices), Step);
            Vector3 point = Vector3.Transform(Vector3.One, matrices[1]);
            Check.Near(point, Vector3.Transform(Vector3.One, expected), 1e-5f, "a point");

            var rows = new float[24];
            crowd.GetMatrices(skin, MatrixLayout.Rows, rows);
            Check.Near(new Vector3(rows[15], rows[19], rows[23]), expected.Translation, 1e-5f, "the rows' translation");
            var model = new Matrix4x4[4];
            crowd[0].GetModelPose(model);
            Check.Equal(crowd[0].GetJointInModel(1), model[1], "a joint");
            Palette.GetSkinningMatrices(model, joints, inverseBind, matrices.AsSpan(0, 1));
            Check.Equal(matrices[0], matrices[1], "a matrix from the model pose");
        }

        public static void ClipsPlayAndSwap()
        {
            static Clip[] Lift(float height)
            {
                float[] values = { 0, 0, 0, 0, height, 0 };
                var track = new Track(TrackTarget.Translation, 2, new float[] { 0, 1 }, values);
                return new[] { new Clip("lift", new[] { track }) };
            }
            using var options = new BindOptions();
            options.SetClips(Lift(1));
            using Rig rig = Bind(
                "<input name='style' type='asset'/><clip id='a' clip='lift' set='style'/><set-pose pose='a'/>",
                options);
            using var crowd = new Crowd(rig, 2);
            using (Asset asset = rig.PrepareClips(rig.Input("style"), Lift(2)))
            {
                crowd[1].SetAsset(rig.Input("style"), asset);
            }
            crowd.Evaluate(0);
            crowd.Evaluate(0.5f);
            Check.That(Math.Abs(Pose(crowd[0], rig)[21] - 0.5f) < 1e-3f, "the model's clip plays");
            Check.That(Math.Abs(Pose(crowd[1], rig)[21] - 1) < 1e-3f, "the swapped clip plays");
        }

        public static void TheHeroSpeaksAndAListenerHears()
        {
            using Rig rig = Hero();
            using var hero = new Instance(rig);
            using Asset take = rig.PrepareTake(rig.Input("voice"), "hello.json", Program.Read("graphs/lib/hello.json"));
            hero.Character.SetAsset(rig.Input("voice"), take);
            hero.Character.SetInput(rig.Input("wave"), true);
            var weights = new float[rig.Morphs.Count];
            float widest = 0;
            for (int frame = 0; frame < 40; frame++)
            {
                hero.Evaluate(Step);
                hero.Character.GetMorphs(weights);
                widest = Math.Max(widest, weights.Where((_, morph) => rig.Morphs[morph].Contains("viseme")).Max());
            }
            var states = new bool[rig.States.Count];
            hero.Character.GetStates(states);
            Check.That(widest > 0.3f && states[rig.State("wave")], "it speaks and waves");

            using var listener = new Listener(16000, 1);
            Check.Equal(listener.Hear(new float[8000]).Loudness, 0, "silence");
            float[] tone = Enumerable.Range(0, 8000).Select(sample => 0.5f * MathF.Sin(sample * 0.08f)).ToArray();
            Check.That(listener.Hear(tone).Loudness > 0.5f, "a tone is loud");
        }

        public static void StateComesBack()
        {
            using var options = new BindOptions { IsRecordable = true };
            using Rig rig = Bind("<move-root velocity='0 0 2'/>", options);
            using var instance = new Instance(rig);
            Character character = instance.Character;
            character.Record(1 << 16);
            instance.Evaluate(0.5f);
            Check.Equal(Encoding.ASCII.GetString(character.GetRecording(), 0, 8), "KINERECD", "a recording's start");
            var snapshot = new byte[rig.SnapshotSize];
            character.WriteSnapshot(snapshot);
            using SavedState saved = character.Save();
            character.ShiftOrigin(Vector3.UnitX);
            Check.Equal(character.GetRoot().Translation, new Vector3(-1, 0, 1), "the shifted root");
            character.RollBack(saved);
            Check.Equal(character.GetRoot().Translation, Vector3.UnitZ, "the root after a rollback");
            character.Reset();
            character.Restore(snapshot);
            using Rig edited = Bind("<move-root velocity='0 0 4'/>");
            instance.Reload(edited);
            instance.Evaluate(0.5f);
            Check.Equal((character.GetRoot().Translation.Z, character.GetTime()), (3f, 1.0), "the root and the clock");
        }

        private static Instance Walk(Rig rig, Vector3 velocity)
        {
            var hero = new Instance(rig);
            hero.Character.SetInput(rig.Input("velocity"), velocity);
            for (int frame = 0; frame <= 120; frame++)
            {
                hero.Evaluate(frame == 0 ? 0 : Step);
            }
            return hero;
        }

        private static JointTransform Mirrored(JointTransform own) => new JointTransform(
            own.Translation * new Vector3(-1, 1, 1),
            new Quaternion(own.Rotation.X, -own.Rotation.Y, -own.Rotation.Z, own.Rotation.W),
            own.Scale);

        private static Matrix4x4 Matrix(JointTransform own) => Matrix4x4.CreateScale(own.Scale)
            * Matrix4x4.CreateFromQuaternion(own.Rotation) * Matrix4x4.CreateTranslation(own.Translation);

        private static string Replay(Rig rig, Character character, Action<float, JointTransform[]> evaluate)
        {
            var bytes = new List<byte>();
            void Add<T>(params T[] items) where T : struct => bytes.AddRange(MemoryMarshal.AsBytes<T>(items).ToArray());
            var morphs = new float[1];
            var events = new bool[rig.Events.Count];
            foreach (float[] line in Lines("history.txt").Select(Floats))
            {
                character.SetInput(rig.Input("effort"), line[1]);
                character.SetInput(rig.Input("jump"), line[2] != 0);
                character.SetInput(rig.Input("goal"), new Vector3(line[3], line[4], line[5]));
                evaluate(line[0], MemoryMarshal.Cast<float, JointTransform>(line.AsSpan(6)).ToArray());
                character.GetMorphs(morphs);
                character.GetEvents(events);
                Add(Pose(character, rig));
                Add(morphs[0], character.GetFloat(rig.Output("wrinkle")));
                Add(character.GetVector(rig.Output("swing")));
                Add(character.GetRoot(), character.GetRootMotion());
                Add(Encoding.UTF8.GetBytes(string.Concat(rig.Events.Where((_, index) => events[index]))));
            }
            return $"{bytes.Aggregate(0xcbf29ce484222325, (hash, next) => (hash ^ next) * 0x100000001b3):x16}";
        }
    }
}
