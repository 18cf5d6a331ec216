//! What the full-body solver is given at bind, and the rows that it works in.

use std::ops::Range;

use kinerig_math::V3;

use crate::ik::bounds::Bounds;

/// How a joint's [`Bounds`] apply.
#[derive(Clone, Copy, PartialEq)]
pub enum LimitKind {
    /// They always hold.
    Strict,
    /// They widen to take in the pose.
    Widened,
    /// They count from the posed rotation, and not from their neutral one.
    FromPose,
}

/// The way that a joint folds when it is too straight to say.
#[derive(Clone, Copy)]
pub struct PreferredBend {
    /// A unit vector among its tangents, with no roll.
    pub direction: V3<f32>,
    /// Until its tangents are this far along `direction`, it acts as if they were.
    pub tangent: f32,
    /// −1 if the joint's axes are a mirror image, else 1.
    pub handedness: f32,
}

pub struct Joint {
    /// The nearest of the solver's joints above it. The root gives itself.
    pub parent: usize,
    pub bounds: Bounds,
    pub limit_kind: LimitKind,
    /// How readily it rolls and bends: the inverse of a stiffness.
    pub mobility: V3<f32>,
    /// Whether it waits until the limbs have done what they can.
    pub is_trunk: bool,
    pub preferred: Option<PreferredBend>,
    /// Whether it is turned back to its posed model rotation in the end, within its limits.
    pub keeps_rotation: bool,
    /// The constraints that it moves.
    pub moved: Range<usize>,
}

/// The position or the rotation of one effector.
pub struct Constraint {
    pub joint: usize,
    pub is_rotation: bool,
    /// The most that it pulls, against others that cannot be met together with it.
    pub strength: f32,
    /// Whether it holds the joint where the pose has it at weight 0, and does not let it go.
    pub is_always_on: bool,
}

pub struct FullBody {
    /// Depth first from the root.
    pub joints: Vec<Joint>,
    /// In the order of their joints.
    pub constraints: Vec<Constraint>,
    /// How readily the root moves.
    pub root_mobility: f32,
    /// The length that counts as 1 inside the solver, such as a leg's.
    pub size: f32,
    pub tolerance: f32,
    pub iterations: usize,
}

impl FullBody {
    pub fn joint_row(&self, joint: usize) -> usize {
        header::ROWS + joint * joint::ROWS
    }

    pub fn constraint_row(&self, constraint: usize) -> usize {
        self.joint_row(self.joints.len()) + constraint * constraint::ROWS
    }
}

/// The record at row 0.
pub mod header {
    use crate::physics::table::fields;

    fields! {
        DT: Scalar,
        /// State: 1 once a frame has run.
        HAS_STARTED: Scalar,
        /// State: how far the root has moved from the pose, in units of the size.
        SHIFT: Vector,
        /// The same in model space.
        MODEL_SHIFT: Vector,
        /// The greatest distance and the greatest angle that are left between an effector and its goal.
        GAP: Scalar,
        ANGLE_GAP: Scalar,
        BEST_SHIFT: Vector,
    }
}

pub mod joint {
    use crate::physics::table::fields;

    fields! {
        /// As posed, in model space.
        POSED_POSITION: Vector,
        POSED_ROTATION: Vector4,
        /// The posed local rotation, and afterwards the solved one.
        LOCAL: Vector4,
        /// State: the solved tangents less the posed ones.
        CHANGE: Vector,
        /// Its position and its neutral rotation in the frame of its parent.
        OFFSET: Vector,
        LOCAL_NEUTRAL: Vector4,
        /// Tangents of half angles: as posed, their limits, as they are now, and those of the best attempt.
        POSED: Vector,
        LOW: Vector,
        HIGH: Vector,
        TANGENTS: Vector,
        BEST: Vector,
        /// From the posed root, in units of the size.
        POSITION: Vector,
        /// The model rotation of its frame with no bend and roll, and with them.
        NEUTRAL: Vector4,
        ROTATION: Vector4,
        /// The point that it is taken to turn about, and the axis of each degree of freedom.
        PIVOT: Vector,
        ROLL_AXIS: Vector,
        FIRST_AXIS: Vector,
        SECOND_AXIS: Vector,
        /// The mobility of each in this iteration.
        MOBILITY: Vector,
    }
}

pub mod constraint {
    use crate::physics::table::fields;

    fields! {
        /// In model space. Only the one for its kind is given.
        TARGET_POSITION: Vector,
        TARGET_ROTATION: Vector4,
        WEIGHT: Scalar,
        /// State: the goal less the pose, as an offset or a rotation vector.
        SHIFT: Vector,
        /// State: where the body had carried the joint when the constraint was last off. It decays while that is on.
        CARRIED: Vector,
        /// 1 or 0.
        IS_ON: Scalar,
        GOAL_POSITION: Vector,
        GOAL_ROTATION: Vector4,
        /// From the joint to its goal, and the length of that.
        ERROR: Vector,
        DISTANCE: Scalar,
        FORCE: Vector,
    }
}
