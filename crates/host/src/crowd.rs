//! Many characters that share a rig.

use std::fmt;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::sync::{Arc, Mutex, PoisonError};

use kinerig_anim::Transform;
use kinerig_math::{InstructionSet, Prefetch, WIDTH, with_standard_floats};
use kinerig_runtime::Ground;
use kinerig_runtime::executor::WideBackend;
use kinerig_runtime::pose_tree::PoseScratch;

use crate::character::Character;
use crate::frame::{run_group, warm_up_steps};
use crate::request::{Request, TimeSteps};
use crate::rig::Rig;
use crate::usage_error::UsageError;
use crate::workers::Workers;

/// [`Character`]s that share a rig, evaluated sixteen at a time with SIMD. It dereferences to a slice of them.
///
/// Each gets the bits that an [`Instance`](super::Instance) would, whatever its place, the instruction set or the
/// number of threads. A stage costs nothing for sixteen neighbours that all have it off, so sort by level of detail.
pub struct Crowd {
    rig: Rig,
    characters: Vec<Character>,
    /// Working memory, one set for each thread.
    backends: Vec<(WideBackend, PoseScratch)>,
    workers: Workers,
}

impl Crowd {
    /// `count` new characters, evaluated on the caller's thread with the best instruction set there is.
    pub fn new(rig: &Rig, count: usize) -> Self {
        let backends =
            vec![(WideBackend::new(&rig.program.code, InstructionSet::best()), PoseScratch::new(&rig.program.scratch))];
        Self { rig: rig.clone(), characters: vec![Character::new(rig); count], backends, workers: Workers::default() }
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
        self.workers = Workers::new(threads);
        self.make_backends(threads);
    }

    fn make_backends(&mut self, count: usize) {
        let set = self.instruction_set();
        self.backends = (0..count)
            .map(|_| (WideBackend::new(&self.rig.program.code, set), PoseScratch::new(&self.rig.program.scratch)))
            .collect();
    }

    /// The instruction set that it runs on.
    pub fn instruction_set(&self) -> InstructionSet {
        self.backends[0].0.set
    }

    /// Chooses one of [`InstructionSet::available`].
    pub fn set_instruction_set(&mut self, set: InstructionSet) {
        self.backends.iter_mut().for_each(|(backend, _)| backend.set = set);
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
        let time_steps = if let &[dt] = time_steps { TimeSteps::Shared(dt) } else { TimeSteps::Each(time_steps) };
        self.run(&Request::new(&self.rig.program, self.characters.len(), stages, time_steps, host_poses, ground)?);
        Ok(())
    }

    fn run(&mut self, request: &Request<'_>) {
        let rig = &self.rig;
        let groups = Mutex::new(self.characters.chunks_mut(WIDTH).enumerate());
        // A thread claims its next group early, to prefetch it. It stops doing so near the end, where that would leave
        // other threads idle.
        let reserve = 2 * (self.backends.len() - 1);
        let claim = |reserve: usize| {
            let mut groups = groups.lock().unwrap_or_else(PoisonError::into_inner);
            if groups.len() > reserve { groups.next() } else { None }
        };
        self.workers.each(&mut self.backends, |(backend, scratch)| {
            with_standard_floats(|| {
                let mut claimed = None;
                while let Some((index, group)) = claimed.take().or_else(|| claim(0)) {
                    claimed = claim(reserve);
                    backend.prefetch = Prefetch::default();
                    if let Some((index, next)) = &claimed {
                        next.iter().for_each(|character| backend.prefetch.add(&character.data));
                        backend.prefetch.add(request.poses_of(&rig.program, index * WIDTH..index * WIDTH + next.len()));
                    }
                    rebind_foreign_characters(group, rig);
                    run_group::<WIDTH>(&rig.program, backend, scratch, group, index * WIDTH, request);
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
        let before: Vec<_> = self.iter().map(|character| (character.time, character.root())).collect();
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
        rebind_foreign_characters(&mut self.characters, rig);
        self.make_backends(self.backends.len());
    }
}

/// Moves characters of another rig over to `rig`, as a reload does. A host can assign or swap such a character in.
pub(crate) fn rebind_foreign_characters(characters: &mut [Character], rig: &Rig) {
    for character in characters.iter_mut().filter(|character| !Arc::ptr_eq(&character.rig.program, &rig.program)) {
        *character = character.moved_to(rig);
    }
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
