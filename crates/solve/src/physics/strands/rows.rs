//! The solver's records: one head, then the points, the colliders and the segments. Vectors have the axes of model space.
//! Input points are in model space, and all others are relative to [`head::ORIGIN`].

pub mod head {
    use crate::physics::table::fields;

    fields! {
        DT: Scalar,
        /// Substeps a second.
        RATE: Scalar,
        /// Above zero to start from the pose.
        IS_FRESH: Scalar,
        /// The character's scale, relative to its rest pose.
        SCALE: Scalar,
        /// Multipliers on every particle's stiffness and damping.
        STIFFNESS_SCALE: Scalar,
        DAMPING_SCALE: Scalar,
        GRAVITY: Vector,
        WIND: Vector,
        /// The speed of gusts, how many come in a second, and a seed within 0…1.
        GUST_SPEED: Scalar,
        GUST_RATE: Scalar,
        SEED: Scalar,
        /// −1 for a mirrored body, whose gusts are mirrored too. Otherwise 1.
        HANDEDNESS: Scalar,
        /// The root delta, from the last frame's model space to this frame's.
        ROOT_DELTA_ROTATION: Vector4,
        ROOT_DELTA_TRANSLATION: Vector,
        /// State: the fraction of a substep by which the last frame ended after its last whole substep, and the number
        /// of gusts that have passed.
        SUBSTEP_REMAINDER: Scalar,
        GUST_CLOCK: Scalar,
        /// State: a point of model space near the chains, which keeps their numbers small and so precise.
        ORIGIN: Vector,
        /// The most by which a collider travels further in this substep than a step of its sweep.
        MAX_EXCESS_TRAVEL: Scalar,
    }
}

pub mod particle {
    use crate::physics::table::{Vector4, fields};

    /// Values of [`STATUS`], which is 0 for a point without history. A starting point takes the pose's velocity.
    pub const SIMULATING: f32 = 1.0;
    pub const STARTING: f32 = 2.0;

    /// [`LAST_GOAL`] and [`STATUS`] together.
    pub const HISTORY: Vector4 = Vector4(LAST_GOAL.0);

    fields! {
        /// Input: the point's position in this frame's pose.
        FRAME_GOAL: Vector,
        /// A particle's collision radius. For anchors it is an input: a root's scale for its chain's radii, or a pin's
        /// weight.
        RADIUS: Scalar,
        /// State, as of the last substep's end: the goal, status, position and velocity. An anchor needs only the first
        /// two.
        LAST_GOAL: Vector,
        STATUS: Scalar,
        PREVIOUS_POSITION: Vector,
        VELOCITY: Vector,
        /// Output: the simulated position.
        POSITION: Vector,
        /// The point's position in the pose at this substep's end.
        GOAL: Vector,
        /// The position before lengths are solved. The projection pass reuses it for the position before projection.
        UNCORRECTED_POSITION: Vector,
        /// The length of the link to the parent, and the summed length of all links from the root.
        LENGTH: Scalar,
        LENGTH_FROM_ROOT: Scalar,
        INVERSE_MASS: Scalar,
        /// The acceleration that holds a particle in its modelled shape. For a root it is an input: the direction that
        /// is down at rest, as the root's parent now carries it.
        SUPPORT: Vector,
        /// The link's direction, and its row in the linear system of length constraints.
        DIRECTION: Vector,
        DIAGONAL: Scalar,
        COUPLING: Scalar,
        TENSION: Scalar,
        /// The force density: the tension that an implicit spring carries for the link, divided by the link's length.
        FORCE_DENSITY: Scalar,
        /// The link's rotation away from the pose.
        ROTATION: Vector4,
        /// Input, for a limit with axes of its own: its central direction and its hinge, in this frame's pose.
        LIMIT_AXIS: Vector,
        HINGE_AXIS: Vector,
    }
}

pub mod collider {
    pub use crate::physics::collider::rows::{FRAME, Fields, LAST};
    use crate::physics::table::fields;

    /// The shape at this substep's end.
    pub const NOW: Fields = Fields { origin: ORIGIN_2, axis: AXIS_2, size: SIZE_2, rotation: ROTATION_2 };

    fields! {
        @ crate::physics::collider::rows::ROWS;
        ORIGIN_2: Vector, AXIS_2: Vector, SIZE_2: Vector4, ROTATION_2: Vector4,
        /// Input, if colliders start in the rest pose: the origin and axis in that pose, attached to the parent of the
        /// first chain's root.
        REST_ORIGIN: Vector,
        REST_AXIS: Vector,
        /// The radius of the bounding capsule around `NOW`'s axis. Infinite for a plane or a collider that keeps
        /// particles inside. NaN while the collider is disabled, so that nothing overlaps it.
        BOUNDING_RADIUS: Scalar,
        /// The largest displacement of any point of the collider in this substep, relative to the root's displacement.
        TRAVEL: Scalar,
        /// The collider's contribution to the length of a sweep's steps.
        SWEEP_STEP: Scalar,
        /// The axis's squared length, and the inverse of that.
        LENGTH_SQUARED: Scalar,
        INVERSE_LENGTH_SQUARED: Scalar,
        /// For a cone: the first radius, which is NaN while it is disabled, and how much larger the second is.
        FIRST_RADIUS: Scalar,
        RADIUS_CHANGE: Scalar,
        /// For a cone: how far along the axis the nearest sphere moves for each metre that a point is from the axis.
        SLOPE: Scalar,
    }
}

/// What the broad phase found for each particle's link, and then for each distance constraint.
pub(super) mod segment {
    use crate::physics::table::fields;

    fields! {
        START: Vector,
        END: Vector,
        CANDIDATES: Scalar,
    }
}
