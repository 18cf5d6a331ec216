using System;
using System.Numerics;
using System.Runtime.InteropServices;
using static Kinerig.Tests.Samples;

namespace Kinerig.Tests
{
    internal static class AllocationTests
    {
        public static void AFrameAllocatesNothing()
        {
            Action frame = BusyFrame();
            // The first calls compile code and make stubs.
            frame();
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int count = 0; count < 20; count++)
            {
                frame();
            }
            Check.Equal(GC.GetAllocatedBytesForCurrentThread() - before, 0, "the count of bytes");
            before = GC.GetAllocatedBytesForCurrentThread();
            GC.KeepAlive(new byte[8]);
            Check.That(GC.GetAllocatedBytesForCurrentThread() > before, "the runtime counts small allocations");
        }

        /// <summary>Each kind of call that a game may make in a frame.</summary>
        internal static Action BusyFrame()
        {
            Rig rig = Hero();
            var hero = new Instance(rig);
            var crowd = new Crowd(rig, 9);
            var jobs = new Jobs(crowd, 2);
            Palette palette = Palette.ForModel(rig);
            var ground = new Slope();
            (InputId velocity, InputId wave, InputId reach) =
                (rig.Input("velocity"), rig.Input("wave"), rig.Input("reach"));
            InputId voice = rig.Input("voice");
            Asset take = rig.PrepareTake(voice, "hello.json", Program.Read("graphs/lib/hello.json"));
            SavedState saved = hero.Character.Save();
            var snapshot = new byte[rig.SnapshotSize];
            var pose = new JointTransform[rig.Joints.Count];
            var morphs = new float[rig.Morphs.Count];
            var matrices = new float[crowd.Count * palette.Count * 16];
            var listener = new Listener(16000, 1);

            var options = new BindOptions();
            Port[] ports = { new Port("x", DataType.Float) };
            options.AddOperator("echo", ports, ports, 0, (_, inputs, _, outputs) => outputs[0] = inputs[0]);
            var small = new Instance(Bind("<echo id='e' x='time'/><output name='y' value='e'/>", options));
            OutputId output = small.Rig.Output("y");
            return () =>
            {
                Character character = hero.Character;
                character.SetInput(velocity, Vector3.UnitZ);
                character.SetInput(wave, true);
                character.SetInput(reach, 0.5f);
                character.SetAsset(voice, take);
                character.SetRoot(character.GetRoot());
                character.SetMorphs(morphs);
                character.SetLod(0);
                character.SaveInto(saved);
                character.RollBack(saved);
                hero.Evaluate(Step, stages: ..1);
                character.GetLocalPose(pose);
                hero.Evaluate(Step, pose.AsSpan(0, rig.HostJointCount), ground, 1..);
                character.GetMorphs(morphs);
                character.GetTimedEvents(stackalloc TimedEvent[8]);
                character.GetColliders(stackalloc ColliderShape[8]);
                character.GetJointInWorld(3);
                character.GetMatrices(palette, MatrixLayout.Rows, matrices.AsSpan(0, 12 * palette.Count));
                character.WriteSnapshot(snapshot);

                crowd[8].SetUpdateInterval(2, 8);
                crowd.Evaluate(Step, ground: ground);
                crowd.EvaluateInto(palette, MatrixLayout.Columns, matrices, Step);
                jobs.Prepare(Step, ground: ground, palette: palette, result: matrices);
                jobs.Run(1);
                jobs.Run(0);

                small.Evaluate(Step);
                small.Character.GetFloat(output);
                listener.Hear(stackalloc float[256]);
            };
        }
    }

    /// <summary>It needs a process of its own, since an allocator must be set first.</summary>
    internal static class HostAllocator
    {
        private static readonly AllocateFunction AllocateDelegate = Allocate;
        private static readonly FreeFunction FreeDelegate = (_, memory, _, _) =>
            Marshal.FreeHGlobal(Marshal.ReadIntPtr(memory, -IntPtr.Size));

        private static int count;

        private delegate IntPtr AllocateFunction(IntPtr user, nint size, nint alignment);

        private delegate void FreeFunction(IntPtr user, IntPtr memory, nint size, nint alignment);

        public static void ServesAllButFrames()
        {
            Library.SetAllocator(
                Marshal.GetFunctionPointerForDelegate(AllocateDelegate),
                Marshal.GetFunctionPointerForDelegate(FreeDelegate), IntPtr.Zero);
            Action frame = AllocationTests.BusyFrame();
            int before = count;
            frame();
            frame();
            Check.That(before > 100, "binding uses the allocator");
            Check.Equal(count - before, 0, "the count of allocations in frames");
        }

        private static IntPtr Allocate(IntPtr user, nint size, nint alignment)
        {
            count++;
            nint block = Marshal.AllocHGlobal(size + alignment + IntPtr.Size);
            nint memory = (block + IntPtr.Size + alignment - 1) & -alignment;
            Marshal.WriteIntPtr(memory, -IntPtr.Size, block);
            return memory;
        }
    }
}
