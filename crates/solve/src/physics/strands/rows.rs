//! The solver's records: one head, then the points, the colliders and their hulls. Vectors are in model space.

pub mod head {
    use crate::physics::table::fields;

    fields! {
        DT: Scalar,
        /// Substeps a second.
        RATE: Scalar,
        /// Above zero to start from the pose.
        IS_FRESH: Scalar,
        /// The character's scale, relative to its rest pose.
        SIZE: Scalar,
        /// Factors on every particle's own.
        STIFFNESS: Scalar,
        DAMPING: Scalar,
        GRAVITY: Vector,
        WIND: Vector,
        /// The speed of gusts, how many come in a second, and a seed within 0…1.
        GUST: Scalar,
        GUST_RATE: Scalar,
        SEED: Scalar,
        /// The carry.
        TURN: Four,
        SHIFT: Vector,
        /// Kept: the share of a substep from the last one to the last frame, and how many gusts have passed.
        BEHIND: Scalar,
        GUST_CLOCK: Scalar,
    }
}

pub mod particle {
    use crate::physics::table::{Four, fields};

    /// Values of [`STATUS`], which is 0 for a point that has no past. One that is joining takes the pose's velocity.
    pub const MOVING: f32 = 1.0;
    pub const JOINING: f32 = 2.0;

    /// [`LAST_GOAL`] and [`STATUS`] together.
    pub const PAST: Four = Four(LAST_GOAL.0);

    fields! {
        /// Given: where the pose has it.
        FRAME_GOAL: Vector,
        /// Given for a root, as the scale of its chain's radii, and for a pin, as its weight.
        RADIUS: Scalar,
        /// Kept, as of the last substep's end. An anchor needs only the first two.
        LAST_GOAL: Vector,
        STATUS: Scalar,
        WAS: Vector,
        VELOCITY: Vector,
        /// The result.
        AT: Vector,
        /// Where the pose has it at this substep's end.
        GOAL: Vector,
        /// Where it was before the lengths, and then before the exact pass.
        FREE: Vector,
        /// Where it was when the colliders were surveyed, and which of them were near its link.
        SEEN: Vector,
        NEAR: Scalar,
        /// Its link's length, and that of all links from the root.
        LENGTH: Scalar,
        REACH: Scalar,
        INVERSE_MASS: Scalar,
        /// Its link's direction, and the row of that in the system of lengths.
        DIRECTION: Vector,
        DIAGONAL: Scalar,
        COUPLING: Scalar,
        TENSION: Scalar,
        /// The tension that a spring holds instead, over the length.
        DENSITY: Scalar,
        /// How its link has turned from the pose.
        TURN: Four,
    }
}

pub mod collider {
    use crate::physics::table::{Four, Vector, fields};

    /// The fields of one shape. The last part of `size` is above zero while the collider is on.
    #[derive(Clone, Copy)]
    pub struct Fields {
        pub origin: Vector,
        pub axis: Vector,
        pub size: Four,
        pub rotation: Four,
    }

    /// Given.
    pub const FRAME: Fields = Fields { origin: ORIGIN_0, axis: AXIS_0, size: SIZE_0, rotation: ROTATION_0 };
    /// Kept, as of the last substep's end.
    pub const LAST: Fields = Fields { origin: ORIGIN_1, axis: AXIS_1, size: SIZE_1, rotation: ROTATION_1 };
    /// At this substep's end.
    pub const NOW: Fields = Fields { origin: ORIGIN_2, axis: AXIS_2, size: SIZE_2, rotation: ROTATION_2 };

    fields! {
        ORIGIN_0: Vector, AXIS_0: Vector, SIZE_0: Four, ROTATION_0: Four,
        ORIGIN_1: Vector, AXIS_1: Vector, SIZE_1: Four, ROTATION_1: Four,
        ORIGIN_2: Vector, AXIS_2: Vector, SIZE_2: Four, ROTATION_2: Four,
        /// Given if the chains unfold: its origin and axis in the rest pose, as the first chain's root carries that.
        REST_ORIGIN: Vector,
        REST_AXIS: Vector,
    }
}
