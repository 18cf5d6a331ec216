//! Many characters that share a rig.

use std::fmt;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::sync::{Mutex, PoisonError};

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{InstructionSet, LANES, Prefetch, with_standard_floats};
use kinerig_runtime::executor::Executor;
use kinerig_runtime::pose_tree::PoseScratch;
use kinerig_runtime::{Ground, Palette, Program};

use crate::character::Character;
use crate::frame::{Worker, run_group, warm_up_steps};
use crate::group::{Group, Groups, Member};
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
    /// One for each thread.
    workers: Vec<Worker>,
    threads: Threads,
}

impl Crowd {
    /// `count` new characters, evaluated on the caller's thread with the best instruction set there is.
    pub fn new(rig: &Rig, count: usize) -> Self {
        let workers = workers(rig, InstructionSet::best(), 1);
        Self { rig: rig.clone(), characters: vec![Character::new(rig); count], workers, threads: Threads::default() }
    }

    /// Its rig.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// Adds new characters at the end, or drops the last ones. To drop another, swap it to the end first.
    pub fn resize(&mut self, count: usize) {
        self.characters.resize_with(count, || Character::new(&self.rig));
    }

    /// Evaluates on this many threads, up to 256, of which the caller's is one.
    #[cfg(feature = "threads")]
    pub fn set_threads(&mut self, threads: usize) {
        let threads = threads.clamp(1, 256);
        self.threads = Threads::new(threads);
        self.workers = workers(&self.rig, self.instruction_set(), threads);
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
        self.run(Some(&request), None, &mut []);
        Ok(())
    }

    /// Writes a palette's matrices for each character in turn.
    pub fn matrices<M: MatrixLayout>(&mut self, palette: &Palette, matrices: &mut [M]) -> Result<(), UsageError> {
        let wanted = MatrixRequest::new(&self.rig, palette, self.len(), matrices)?;
        self.run(None, Some(wanted), bytemuck::cast_slice_mut(matrices));
        Ok(())
    }

    /// [`Crowd::evaluate_on`] and then [`Crowd::matrices`]. It is faster than the two, since each pose is still in the
    /// cache.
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
        self.run(Some(&request), Some(wanted), bytemuck::cast_slice_mut(matrices));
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
    fn run(&mut self, request: Option<&Request<'_>>, wanted: Option<MatrixRequest<'_>>, floats: &mut [f32]) {
        let rig = &self.rig;
        let mut floats = floats.chunks_mut((floats.len() / self.characters.len().max(1)).max(1));
        let member = |(index, character)| Member { index, character, matrices: floats.next().unwrap_or_default() };
        let members = self.characters.iter_mut().enumerate().map(member);
        let work = |worker: &mut Worker, group: &mut Group<'_>| {
            group.iter_mut().for_each(|member| member.character.rebind_if_foreign(rig));
            request.into_iter().for_each(|request| run_group(&rig.program, worker, group, request));
            wanted.into_iter().for_each(|wanted| wanted.write(group, &mut worker.executor));
        };
        if members.len() <= LANES {
            let mut group = Group::default();
            members.for_each(|member| group.push(member));
            return with_standard_floats(|| work(&mut self.workers[0], &mut group));
        }
        let groups = Mutex::new(Groups::new(members));
        // A thread claims its next group early, to prefetch it. It stops doing so near the end, where that would leave
        // other threads idle.
        let reserve = 2 * (self.workers.len() - 1);
        let claim = |reserve: usize| {
            let mut groups = groups.lock().unwrap_or_else(PoisonError::into_inner);
            if groups.remaining() >= reserve { groups.next() } else { None }
        };
        self.threads.each(&mut self.workers, |worker| {
            with_standard_floats(|| {
                let mut claimed = None;
                while let Some(mut group) = claimed.take().or_else(|| claim(0)) {
                    claimed = claim(reserve);
                    worker.executor.prefetch = prefetch(claimed.as_ref(), &rig.program, request);
                    work(worker, &mut group);
                }
            });
        });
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
        self.workers = workers(rig, self.instruction_set(), self.workers.len());
    }
}

fn prefetch(next: Option<&Group<'_>>, program: &Program, request: Option<&Request<'_>>) -> Prefetch {
    let mut prefetch = Prefetch::default();
    for member in next.into_iter().flat_map(Group::iter) {
        prefetch.add(&member.character.data);
        request.into_iter().for_each(|request| prefetch.add(request.pose_of(program, member.index)));
    }
    prefetch
}

fn workers(rig: &Rig, set: InstructionSet, count: usize) -> Vec<Worker> {
    let executor = Executor::for_crowd(&rig.program.code, set);
    vec![Worker { executor, scratch: PoseScratch::new(&rig.program.scratch) }; count]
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
