using System;
using System.IO;
using System.Linq;
using System.Numerics;
using System.Runtime.InteropServices;
using System.Text;
using static Kinerig.Tests.Samples;

namespace Kinerig.Tests
{
    /// <summary>Callbacks, lifetimes and mistakes.</summary>
    internal static class UsageTests
    {
        public static void ARigDescribesItself()
        {
            using var options = new BindOptions();
            options.Watch("2 * time");
            using Rig rig = Bind(
                "<input name='gait' type='choice'><option name='walk'/><option name='走る'/></input>"
                + "<input name='turn' type='rotation'/><joint name='twist' parent='forearm' translate='0 12cm 0'/>"
                + "<stage name='main'><event name='ran' when='gait == 1'/><output name='same' value='turn'/></stage>",
                options);
            Check.Equal((rig.Inputs[0].Kind, rig.Inputs[0].Options[1]), (InputKind.Choice, "走る"), "the choice");
            Check.Equal((rig.Inputs[1].Type, rig.Inputs[1].Default), (DataType.Quat, Vector4.UnitW), "the rotation");
            Check.Equal((rig.HostJointCount, rig.Joints[4].Parent, rig.Stage("main")), (4, 2, 0), "the counts");
            using var instance = new Instance(rig);
            instance.Character.SetInput(rig.Inputs[0].Id, 1);
            instance.Character.SetInput(rig.Inputs[1].Id, new Quaternion(1, 0, 0, 0));
            instance.Evaluate(0.25f);
            var events = new TimedEvent[2];
            Check.Equal(instance.Character.GetTimedEvents(events), 1, "the count of events");
            Check.Equal((events[0].Index, events[0].Time), (rig.Event("ran"), 0.25f), "the event");
            Check.Equal(instance.Character.GetRotation(rig.Output("same")), new Quaternion(1, 0, 0, 0), "an output");
            Check.Equal(instance.Character.GetFloat(rig.Outputs[1].Id), 0.5f, "the watched expression");
        }

        public static void MistakesThrow()
        {
            string message = Check.Throws<KinerigException>(() => Bind("<nonsense/>")).Message;
            Check.That(message.Contains("test.xml:1"), "the message has the place");
            Check.Fails(Status.BadData, () => Cooked.Open("empty.krig", default));
            Check.Fails(Status.NullPointer, () => Rig.Bind("a.xml", "<rig/>", new Skeleton(new SkeletonJoint[1])));
            using Rig rig = Bind("<input name='x'/>");
            using var crowd = new Crowd(rig, 2);
            Check.Fails(Status.NotFound, () => rig.Input("y"));
            Check.Throws<ArgumentException>(() => rig.Input("x\0y"));
            Check.Fails(Status.WrongType, () => crowd[0].SetInput(rig.Input("x"), Vector3.One));
            Check.Fails(Status.WrongLength, () => crowd.Evaluate(Step, new JointTransform[3]));
            Check.Fails(Status.WrongLength, () => crowd[0].GetLocalPose(new JointTransform[3]));
            Check.Fails(Status.WrongLength, () => Palette.ForSkin(rig, new int[2], new Matrix4x4[1]));
            Check.Fails(Status.NotFound, () => crowd[-1].Reset());
            Check.Throws<KinerigException>(() => crowd.Resize(-1));
            Check.Throws<InvalidOperationException>(() => default(Character).Reset());
            crowd.Evaluate(Step);
        }

        public static void ACharacterFollowsItsPlaceAndOutlivesNothing()
        {
            Rig rig = Bind("");
            var crowd = new Crowd(rig, 2);
            rig.Dispose();
            Character second = crowd[1];
            crowd.Evaluate(new[] { 1f, 2f });
            crowd.Resize(5000);
            crowd.Swap(0, 1);
            Check.Equal(second.GetTime(), 1, "the clock");
            crowd.Resize(1);
            Check.Fails(Status.NotFound, () => second.GetTime());
            crowd.Dispose();
            crowd.Dispose();
            Check.Throws<ObjectDisposedException>(() => crowd[0].GetTime());
            Check.Throws<ObjectDisposedException>(() => rig.Input("x"));
        }

        public static void FilesComeFromTheHost()
        {
            byte[] part = Encoding.UTF8.GetBytes("<rig version='2'><input name='größe'/></rig>");
            using var options = new BindOptions { ReadFile = path => path == "rigs/pärt.xml" ? part : null };
            using Rig rig = Bind("<include src='pärt.xml'/>", options);
            Check.Equal(rig.Inputs.Single().Name, "größe", "the included input");
            Check.Fails(Status.BadData, () => Bind("<include src='none.xml'/>", options));
            options.ReadFile = _ => throw new IOException();
            Check.Throws<IOException>(() => Bind("<include src='pärt.xml'/>", options));
        }

        public static void AnOperatorOutlivesItsOptionsAndItsRig()
        {
            using Crowd crowd = CountingCrowd(out OutputId sum);
            GC.Collect();
            GC.WaitForPendingFinalizers();
            crowd.Evaluate(0.5f);
            crowd.Evaluate(0.25f);
            Check.Equal(crowd[39].GetVector(sum), new Vector3(0.75f, 1.5f, 2.25f), "the sum");
            Check.Throws<OverflowException>(() => crowd.Evaluate(100));
            crowd.Evaluate(0.25f);
        }

        public static void AGroundMayThrowButNotCallBack()
        {
            using Rig rig = Hero();
            var hero = new Instance(rig);
            Check.Throws<IOException>(() =>
                hero.Evaluate(Step, ground: new Slope { OnCast = () => throw new IOException() }));
            foreach (Action call in new Action[] { () => hero.Evaluate(Step), () => hero.Character.Reset() })
            {
                Check.Throws<InvalidOperationException>(() => hero.Evaluate(Step, ground: new Slope { OnCast = call }));
            }
            hero.Evaluate(Step, ground: new Slope { OnCast = hero.Dispose });
            Check.Throws<ObjectDisposedException>(() => hero.Evaluate(Step));
        }

        public static void JobsHoldTheirCrowdUntilAllHaveRun()
        {
            using Rig rig = Bind("");
            using var crowd = new Crowd(rig, 16);
            var jobs = new Jobs(crowd, 2);
            Check.Fails(Status.WrongLength, () => jobs.Prepare(new float[3]));
            var matrices = new float[16 * 4 * 16];
            using (Palette palette = Palette.ForModel(rig))
            {
                jobs.Prepare(Step, palette: palette, result: matrices);
            }
            jobs.Run(0);
            GC.Collect();
            Check.Throws<InvalidOperationException>(() => crowd.Resize(1));
            Check.Fails(Status.InvalidArgument, () => jobs.Run(0));
            jobs.Run(1);
            Check.Equal(
                MemoryMarshal.Cast<float, Matrix4x4>(matrices)[^1], crowd[15].GetJointInModel(3), "the last matrix");
            jobs.Prepare(Step);
            jobs.Dispose();
            crowd.Resize(1);
        }

        public static void CookedBytesAreReleasedByTheirLastUser()
        {
            byte[] bytes = File.ReadAllBytes(Path.Combine(Program.Made, "hero.krig"));
            GCHandle pin = GCHandle.Alloc(bytes, GCHandleType.Pinned);
            var owner = new MemoryStream();
            Instance hero;
            using (Cooked cooked = Cooked.Open("hero.krig", pin.AddrOfPinnedObject(), bytes.Length, owner))
            using (Rig rig = Rig.Bind(cooked))
            {
                hero = new Instance(rig);
            }
            hero.Evaluate(Step);
            Check.That(owner.CanRead, "the bytes are kept");
            hero.Dispose();
            Check.That(!owner.CanRead, "the bytes are released");
            pin.Free();
        }

        private static Crowd CountingCrowd(out OutputId sum)
        {
            using var options = new BindOptions();
            Port[] inputs = { new Port("rate", DataType.Vec3, "vec3(1, 2, 3)") };
            Port[] outputs = { new Port("sum", DataType.Vec3) };
            options.AddOperator("integrate", inputs, outputs, 3, (dt, rate, state, result) =>
            {
                for (int axis = 0; axis < 3; axis++)
                {
                    result[axis] = state[axis] += dt < 10 ? rate[axis] * dt : throw new OverflowException();
                }
            });
            using Rig rig = Bind("<integrate id='i'/><output name='sum' value='i'/>", options);
            sum = rig.Output("sum");
            return new Crowd(rig, 40, threads: 2);
        }
    }
}
