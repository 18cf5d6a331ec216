//! What the host gives for a frame.

use std::ops::{Bound, Range, RangeBounds};

use kinerig_anim::Transform;
use kinerig_runtime::{Ground, Program};

use crate::usage_error::{UsageError, check_length};

/// Each character's time step, in seconds.
#[derive(Clone, Copy)]
pub(crate) enum TimeSteps<'a> {
    Shared(f32),
    Each(&'a [f32]),
}

/// What the host gives for a frame, or for a range of its stages.
#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub stages: Range<usize>,
    pub time_steps: TimeSteps<'a>,
    /// The host's joints of each character in turn, or nothing.
    poses: &'a [Transform],
    pub ground: Option<&'a dyn Ground>,
}

impl TimeSteps<'_> {
    pub fn of(self, character: usize) -> f32 {
        match self {
            Self::Shared(dt) => dt,
            Self::Each(steps) => steps[character],
        }
    }
}

impl<'a> Request<'a> {
    pub fn new(
        program: &Program,
        characters: usize,
        stages: impl RangeBounds<usize>,
        time_steps: TimeSteps<'a>,
        poses: &'a [Transform],
        ground: Option<&'a dyn Ground>,
    ) -> Result<Self, UsageError> {
        let after = |bound: Bound<&usize>, shifted: bool, open: usize| match bound {
            Bound::Unbounded => open,
            Bound::Included(&index) | Bound::Excluded(&index) => index.saturating_add(usize::from(shifted)),
        };
        let start = stages.start_bound();
        let end = stages.end_bound();
        let count = program.stages.len();
        let stages =
            after(start, matches!(start, Bound::Excluded(_)), 0)..after(end, matches!(end, Bound::Included(_)), count);
        if stages.start > stages.end || stages.end > count {
            return Err(UsageError::Index);
        }
        if !poses.is_empty() {
            check_length(characters * program.host_joints, poses.len())?;
        }
        if let TimeSteps::Each(steps) = time_steps {
            check_length(characters, steps.len())?;
        }
        Ok(Self { stages, time_steps, poses, ground })
    }

    /// The same request with another ground.
    pub fn with_ground<'b>(&self, ground: Option<&'b dyn Ground>) -> Request<'b>
    where
        'a: 'b,
    {
        Request { stages: self.stages.clone(), time_steps: self.time_steps, poses: self.poses, ground }
    }

    pub fn pose_of(&self, program: &Program, character: usize) -> &'a [Transform] {
        self.poses.get(character * program.host_joints..(character + 1) * program.host_joints).unwrap_or_default()
    }
}
