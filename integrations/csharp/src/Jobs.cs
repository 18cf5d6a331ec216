using System;
using System.Buffers;
using System.Threading;

namespace Kinerig
{
    /// <summary>
    /// The parts of a crowd's frame, for the host's own scheduler. From a <c>Prepare</c> until each job has run, the
    /// crowd cannot be used and the memory that was given stays pinned.
    /// </summary>
    public sealed unsafe class Jobs : NativeObject
    {
        private readonly Crowd crowd;
        /// <summary>For each job, 1 while it waits to be run.</summary>
        private readonly int[] isWaiting;
        private int unfinished;
        private NativeHandle? retainedPalette;
        private MemoryHandle pinnedSteps;
        private MemoryHandle pinnedPoses;
        private MemoryHandle pinnedResult;

        /// <summary>Cuts a crowd's frames into so many jobs, from 1 to 1,024.</summary>
        public Jobs(Crowd crowd, int count) : base(Create(crowd, count), Native.kinerig_jobs_free)
        {
            this.crowd = crowd;
            isWaiting = new int[count];
        }

        /// <summary>How many jobs a frame has.</summary>
        public int Count => isWaiting.Length;

        /// <summary>Prepares a frame with one time step for all. With a palette it writes matrices too.</summary>
        public void Prepare(
            float dt, ReadOnlyMemory<JointTransform> poses = default, IGround? ground = null, Range? stages = null,
            Palette? palette = null, MatrixLayout layout = MatrixLayout.Columns, Memory<float> result = default) =>
            Prepare(&dt, default, poses, ground, stages, palette, layout, result);

        /// <summary>The same, with a time step for each character.</summary>
        public void Prepare(
            ReadOnlyMemory<float> dt, ReadOnlyMemory<JointTransform> poses = default, IGround? ground = null,
            Range? stages = null, Palette? palette = null, MatrixLayout layout = MatrixLayout.Columns,
            Memory<float> result = default) =>
            Prepare(null, dt, poses, ground, stages, palette, layout, result);

        /// <summary>Runs one job on the caller's thread. Run each once, in any order and on any threads.</summary>
        public void Run(int index)
        {
            if ((uint)index >= (uint)Count || Interlocked.Exchange(ref isWaiting[index], 0) == 0)
            {
                throw new KinerigException(Status.InvalidArgument, $"job {index} has run already, or was not prepared");
            }
            try
            {
                crowd.Store.Check(Native.kinerig_jobs_run(Handle, (nuint)index));
            }
            finally
            {
                FinishOne();
            }
        }

        /// <summary>Drops the jobs that have not run, so that the crowd can be used again.</summary>
        private protected override void OnDispose()
        {
            for (int index = 0; index < Count; index++)
            {
                if (Interlocked.Exchange(ref isWaiting[index], 0) == 1)
                {
                    FinishOne();
                }
            }
        }

        private static IntPtr Create(Crowd crowd, int count)
        {
            NativeHandle handle = Required(crowd, nameof(crowd));
            using var locked = crowd.Store.Lock();
            Native.kinerig_jobs_new(handle, (nuint)count, out IntPtr jobs).Check();
            return jobs;
        }

        private void Prepare(
            float* sharedStep, ReadOnlyMemory<float> steps, ReadOnlyMemory<JointTransform> poses, IGround? ground,
            Range? stages, Palette? palette, MatrixLayout layout, Memory<float> result)
        {
            crowd.Store.Lock();
            try
            {
                palette?.Handle.Retain();
                retainedPalette = palette?.Handle;
                pinnedSteps = steps.Pin();
                pinnedPoses = poses.Pin();
                pinnedResult = result.Pin();
                var range = new StageRange(stages, crowd.Rig);
                float* dt = sharedStep != null ? sharedStep : (float*)pinnedSteps.Pointer;
                int stepCount = sharedStep != null ? 1 : steps.Length;
                Native.kinerig_jobs_prepare(
                    Handle, crowd.Handle, crowd.Store.Ground.Lend(ground), range.First, range.End, dt, (nuint)stepCount,
                    (JointTransform*)pinnedPoses.Pointer, (nuint)poses.Length, Optional(palette), (uint)layout,
                    (float*)pinnedResult.Pointer, (nuint)result.Length).Check();
            }
            catch
            {
                EndFrame();
                throw;
            }
            unfinished = Count;
            isWaiting.AsSpan().Fill(1);
        }

        private void FinishOne()
        {
            if (Interlocked.Decrement(ref unfinished) == 0)
            {
                EndFrame();
            }
        }

        private void EndFrame()
        {
            pinnedSteps.Dispose();
            pinnedPoses.Dispose();
            pinnedResult.Dispose();
            retainedPalette?.DangerousRelease();
            retainedPalette = null;
            crowd.Store.Unlock();
        }
    }
}
