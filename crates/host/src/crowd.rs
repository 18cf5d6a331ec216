//! Many characters that share a rig.

use std::fmt;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::sync::Arc;

use glam::Vec3;
use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{InstructionSet, LANES, Prefetch};
use kinerig_runtime::executor::Executor;
use kinerig_runtime::pose_tree::PoseScratch;
use kinerig_runtime::{Ground, Palette};

use crate::character::Character;
use crate::footprint::Footprint;
use crate::frame::{Worker, warm_up_steps};
use crate::jobs::{Job, Work};
use crate::matrices::{MatrixLayout, MatrixRequest};
use crate::request::{Request, TimeSteps};
use crate::rig::Rig;
use crate::threads::Threads;
use crate::usage_error::UsageError;

/// [`Character`]s that share a rig, evaluated eight at a time with SIMD. It dereferences to a slice of them.
///
/// Each gets the bits that an [`Instance`](super::Instance) would, whatever its place, the instruction set or the
/// number of threads. The crowd groups them by level of detail, so their order does not matter.
pub struct Crowd {
    rig: Rig,
    characters: Vec<Character>,
    /// One for each thread or for each job, whichever are more.
    workers: Vec<Worker>,
    threads: Threads,
    thread_count: usize,
    job_count: usize,
}

impl Crowd {
    /// `count` new characters, evaluated on the caller's thread with the best instruction set there is.
    pub fn new(rig: &Rig, count: usize) -> Self {
        let workers = workers(rig, InstructionSet::best(), 1, count);
        Self {
            rig: rig.clone(),
            characters: vec![Character::new(rig); count],
            workers,
            threads: Threads::default(),
            thread_count: 1,
            job_count: 1,
        }
    }

    /// Its rig.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// Adds new characters at the end, or drops the last ones. To drop another, swap it to the end first.
    pub fn resize(&mut self, count: usize) {
        self.characters.resize_with(count, || Character::new(&self.rig));
        let each = count / self.workers.len();
        self.workers.iter_mut().for_each(|worker| worker.scratch.make_room_for(each));
    }

    /// Evaluates on this many threads, up to 256, of which the caller's is one.
    #[cfg(feature = "threads")]
    pub fn set_threads(&mut self, threads: usize) {
        self.thread_count = threads.clamp(1, 256);
        self.threads = Threads::new(self.thread_count);
        self.allocate_workers();
    }

    /// The instruction set that it runs on.
    pub fn instruction_set(&self) -> InstructionSet {
        self.workers[0].executor.set
    }

    /// Chooses one of [`InstructionSet::available`].
    pub fn set_instruction_set(&mut self, set: InstructionSet) {
        self.workers.iter_mut().for_each(|worker| worker.executor.set = set);
    }

    /// Runs one frame of `dt` seconds. `host_poses` holds each character's local pose in turn, or is empty for the
    /// rest pose.
    ///
    /// It never allocates, panics or gives NaN. A `dt` that is negative or not finite acts as 0.
    pub fn evaluate(&mut self, dt: f32, host_poses: &[Transform]) -> Result<(), UsageError> {
        self.evaluate_stages(.., &[dt], host_poses)
    }

    /// Like [`Instance::evaluate_stages`](super::Instance::evaluate_stages). `time_steps` holds one `dt` for all, or
    /// one for each character.
    pub fn evaluate_stages(
        &mut self,
        stages: impl RangeBounds<usize>,
        time_steps: &[f32],
        host_poses: &[Transform],
    ) -> Result<(), UsageError> {
        self.evaluate_on(None, stages, time_steps, host_poses)
    }

    /// Like [`Crowd::evaluate_stages`], on the host's ground. With none, the ground is level at height 0.
    pub fn evaluate_on(
        &mut self,
        ground: Option<&dyn Ground>,
        stages: impl RangeBounds<usize>,
        time_steps: &[f32],
        host_poses: &[Transform],
    ) -> Result<(), UsageError> {
        let request = self.request(ground, stages, time_steps, host_poses)?;
        self.run(Some(request), None, &mut []);
        Ok(())
    }

    /// Writes a palette's matrices for each character in turn.
    pub fn matrices<M: MatrixLayout>(&mut self, palette: &Palette, matrices: &mut [M]) -> Result<(), UsageError> {
        let wanted = MatrixRequest::new(&self.rig, palette, self.len(), matrices)?;
        self.run(None, Some(wanted), bytemuck::cast_slice_mut(matrices));
        Ok(())
    }

    /// [`Crowd::evaluate_on`] and then [`Crowd::matrices`]. It is faster than the two, since each pose is still in the
    /// cache. The matrices of a character are written in the frame in which it falls asleep, and then left alone.
    pub fn evaluate_into<M: MatrixLayout>(
        &mut self,
        ground: Option<&dyn Ground>,
        stages: impl RangeBounds<usize>,
        time_steps: &[f32],
        host_poses: &[Transform],
        palette: &Palette,
        matrices: &mut [M],
    ) -> Result<(), UsageError> {
        let request = self.request(ground, stages, time_steps, host_poses)?;
        let wanted = MatrixRequest::new(&self.rig, palette, self.len(), matrices)?;
        self.run(Some(request), Some(wanted), bytemuck::cast_slice_mut(matrices));
        Ok(())
    }

    fn request<'a>(
        &self,
        ground: Option<&'a dyn Ground>,
        stages: impl RangeBounds<usize>,
        time_steps: &'a [f32],
        host_poses: &'a [Transform],
    ) -> Result<Request<'a>, UsageError> {
        let time_steps = if let &[dt] = time_steps { TimeSteps::Shared(dt) } else { TimeSteps::Each(time_steps) };
        Request::new(&self.rig.program, self.len(), stages, time_steps, host_poses, ground)
    }

    /// Takes each group through a frame, or through its matrices, or through both. The matrices go to `floats`.
    fn run(&mut self, request: Option<Request<'_>>, wanted: Option<MatrixRequest<'_>>, floats: &mut [f32]) {
        let work = Work { rig: &self.rig, first: 0, characters: &mut self.characters, request, wanted, floats };
        work.run(&mut self.workers[..self.thread_count], &self.threads);
    }

    /// Sets into how many parts, up to 1,024, [`Crowd::jobs`] cuts a frame. Each gets working memory now. Default 1.
    pub fn set_job_count(&mut self, count: usize) {
        self.job_count = count.clamp(1, 1024);
        self.allocate_workers();
    }

    /// How many jobs a frame has.
    pub fn job_count(&self) -> usize {
        self.job_count
    }

    fn allocate_workers(&mut self) {
        self.workers = workers(&self.rig, self.instruction_set(), self.thread_count.max(self.job_count), self.len());
    }

    /// The frame of [`Crowd::evaluate_on`] as [`Crowd::job_count`] jobs, for the host's own scheduler to run. It gives
    /// the same bits, and neither allocates nor starts a thread.
    pub fn jobs<'a, R: RangeBounds<usize>>(
        &'a mut self,
        ground: Option<&'a dyn Ground>,
        stages: R,
        time_steps: &'a [f32],
        host_poses: &'a [Transform],
    ) -> Result<impl ExactSizeIterator<Item = Job<'a>> + Send + use<'a, R>, UsageError> {
        let request = self.request(ground, stages, time_steps, host_poses)?;
        Ok(self.cut_into_jobs(request, None, &mut []))
    }

    /// Like [`Crowd::jobs`], for the frame of [`Crowd::evaluate_into`].
    pub fn jobs_into<'a, R: RangeBounds<usize>, M: MatrixLayout>(
        &'a mut self,
        ground: Option<&'a dyn Ground>,
        stages: R,
        time_steps: &'a [f32],
        host_poses: &'a [Transform],
        palette: &'a Palette,
        matrices: &'a mut [M],
    ) -> Result<impl ExactSizeIterator<Item = Job<'a>> + Send + use<'a, R, M>, UsageError> {
        let request = self.request(ground, stages, time_steps, host_poses)?;
        let wanted = MatrixRequest::new(&self.rig, palette, self.len(), matrices)?;
        Ok(self.cut_into_jobs(request, Some(wanted), bytemuck::cast_slice_mut(matrices)))
    }

    fn cut_into_jobs<'a>(
        &'a mut self,
        request: Request<'a>,
        wanted: Option<MatrixRequest<'a>>,
        floats: &'a mut [f32],
    ) -> impl ExactSizeIterator<Item = Job<'a>> + Send {
        let request = Some(request);
        let work = Work { rig: &self.rig, first: 0, characters: &mut self.characters, request, wanted, floats };
        work.into_jobs(&mut self.workers[..self.job_count])
    }

    /// Like [`Character::shift_origin`], for every character.
    pub fn shift_origin(&mut self, origin: Vec3) {
        self.iter_mut().for_each(|character| character.shift_origin(origin));
    }

    /// For a binding whose jobs must own their characters.
    #[doc(hidden)]
    pub fn characters_mut(&mut self) -> &mut Vec<Character> {
        &mut self.characters
    }

    /// Like [`Instance::warm_up`](super::Instance::warm_up), for every character. It allocates.
    pub fn warm_up(&mut self, seconds: f32, host_poses: &[Transform]) -> Result<(), UsageError> {
        self.warm_up_on(None, seconds, host_poses)
    }

    /// Like [`Crowd::warm_up`], on the host's ground.
    pub fn warm_up_on(
        &mut self,
        ground: Option<&dyn Ground>,
        seconds: f32,
        host_poses: &[Transform],
    ) -> Result<(), UsageError> {
        let before = self.iter().map(|character| (character.time, character.root())).collect_vec();
        for dt in warm_up_steps(seconds) {
            self.evaluate_on(ground, .., &[dt], host_poses)?;
            self.iter_mut()
                .zip(&before)
                .for_each(|(character, &(time, root))| character.restore_clock_and_root(time, root));
        }
        Ok(())
    }

    /// Changes to an edited rig, keeping each character's inputs, clock, root and state that the two have in common.
    pub fn reload(&mut self, rig: &Rig) {
        self.rig = rig.clone();
        self.characters.iter_mut().for_each(|character| character.rebind_if_foreign(rig));
        self.allocate_workers();
    }
}

fn workers(rig: &Rig, set: InstructionSet, count: usize, characters: usize) -> Vec<Worker> {
    let footprint = Arc::new(Footprint::new(&rig.program));
    let mut executor = Executor::for_crowd(&rig.program.code, set);
    // Beside its footprint, a character has the host's pose and its schedule.
    executor.prefetch = Prefetch::new(LANES * (footprint.max_ranges() + 2));
    vec![Worker { executor, scratch: PoseScratch::new(&rig.program.scratch, characters / count), footprint }; count]
}

impl Deref for Crowd {
    type Target = [Character];

    fn deref(&self) -> &[Character] {
        &self.characters
    }
}

impl DerefMut for Crowd {
    fn deref_mut(&mut self) -> &mut [Character] {
        &mut self.characters
    }
}

impl fmt::Debug for Crowd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Crowd").field("rig", &self.rig).field("characters", &self.len()).finish_non_exhaustive()
    }
}
