//! One character on its own.

use std::fmt;
use std::ops::{Deref, DerefMut, RangeBounds};

use kinerig_anim::Transform;
use kinerig_math::with_standard_floats;
use kinerig_runtime::Ground;
use kinerig_runtime::executor::Executor;
use kinerig_runtime::pose_tree::PoseScratch;

use crate::character::Character;
use crate::frame::{Worker, run_group, warm_up_steps};
use crate::group::{Group, Member};
use crate::request::{Request, TimeSteps};
use crate::rig::Rig;
use crate::usage_error::UsageError;

/// One [`Character`], which it dereferences to, with the working memory to evaluate it.
#[derive(Clone)]
pub struct Instance {
    rig: Rig,
    character: Character,
    worker: Worker,
}

impl Instance {
    /// A character in its rest pose, with default inputs.
    pub fn new(rig: &Rig) -> Self {
        let worker = Worker {
            executor: Executor::new(&rig.program.code),
            scratch: PoseScratch::new(&rig.program.scratch, 1),
            footprint: Default::default(),
        };
        Self { rig: rig.clone(), character: Character::new(rig), worker }
    }

    /// Runs one frame of `dt` seconds on the host's local pose, or on the rest pose if `host_pose` is empty.
    ///
    /// It never allocates, panics or gives NaN. A `dt` that is negative or not finite acts as 0.
    pub fn evaluate(&mut self, dt: f32, host_pose: &[Transform]) -> Result<(), UsageError> {
        self.evaluate_stages(.., dt, host_pose)
    }

    /// Runs part of a frame, so that the host can work on the pose between stages.
    ///
    /// A range from stage 0 begins the frame as [`Instance::evaluate`] does. A later one ignores `dt` and goes on from
    /// the working pose, in which `host_pose`, unless it is empty, replaces the host's own joints.
    pub fn evaluate_stages(
        &mut self,
        stages: impl RangeBounds<usize>,
        dt: f32,
        host_pose: &[Transform],
    ) -> Result<(), UsageError> {
        self.evaluate_on(None, stages, dt, host_pose)
    }

    /// Like [`Instance::evaluate_stages`], on the host's ground. With none, the ground is level at height 0.
    pub fn evaluate_on(
        &mut self,
        ground: Option<&dyn Ground>,
        stages: impl RangeBounds<usize>,
        dt: f32,
        host_pose: &[Transform],
    ) -> Result<(), UsageError> {
        let request = Request::new(&self.rig.program, 1, stages, TimeSteps::Shared(dt), host_pose, ground)?;
        self.run(&request);
        Ok(())
    }

    fn run(&mut self, request: &Request<'_>) {
        self.character.rebind_if_foreign(&self.rig);
        if request.stages.start == 0 {
            self.worker.executor.costs.iter_mut().for_each(|cost| *cost = 0.0);
        }
        let group = &mut Group::of(Member { index: 0, character: &mut self.character, matrices: &mut [] });
        with_standard_floats(|| run_group(&self.rig.program, &mut self.worker, group, request));
        let Worker { executor, scratch, .. } = &mut self.worker;
        executor.costs.iter_mut().zip(&mut scratch.costs).for_each(|(cost, tree)| *cost += std::mem::take(tree));
    }

    /// Starts or stops measuring [`Instance::costs`], which makes a frame many times slower.
    pub fn set_timed(&mut self, is_timed: bool) {
        let code = &self.rig.program.code;
        let Worker { executor, scratch, .. } = &mut self.worker;
        *executor = if is_timed { Executor::timing(code, self.rig.operators().len()) } else { Executor::new(code) };
        scratch.costs = executor.costs.clone();
    }

    /// While it is timed, the seconds that each of [`Rig::operators`] took in the last frame, on its own and with
    /// its data in the cache. Work that several need counts for the first, and moving poses in and out for none. They
    /// are all 0 unless the rig is [inspectable](kinerig_compiler::BindOptions::inspectable).
    pub fn costs(&self) -> &[f32] {
        &self.worker.executor.costs
    }

    /// Holds a pose for up to 60 `seconds`, so that whatever settles over time has settled before it is first seen.
    /// The clock and the root stay where they are.
    pub fn warm_up(&mut self, seconds: f32, host_pose: &[Transform]) -> Result<(), UsageError> {
        self.warm_up_on(None, seconds, host_pose)
    }

    /// Like [`Instance::warm_up`], on the host's ground.
    pub fn warm_up_on(
        &mut self,
        ground: Option<&dyn Ground>,
        seconds: f32,
        host_pose: &[Transform],
    ) -> Result<(), UsageError> {
        let time = self.time;
        let root = self.root();
        warm_up_steps(seconds).try_for_each(|dt| {
            self.evaluate_on(ground, .., dt, host_pose).map(|()| self.restore_clock_and_root(time, root))
        })
    }

    /// Changes to an edited rig, keeping the inputs, clock, root and state that the two have in common.
    pub fn reload(&mut self, rig: &Rig) {
        let is_timed = !self.costs().is_empty();
        *self = Self { character: self.character.moved_to(rig), ..Self::new(rig) };
        self.set_timed(is_timed);
    }
}

impl Deref for Instance {
    type Target = Character;

    fn deref(&self) -> &Character {
        &self.character
    }
}

impl DerefMut for Instance {
    fn deref_mut(&mut self) -> &mut Character {
        &mut self.character
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Instance").field(&self.character).finish()
    }
}
