//! The solver's records: one head, then the bodies, then the extremities. Vectors are in model space unless noted.

pub mod head {
    use crate::physics::table::fields;

    fields! {
        DT: Scalar,
        RATE: Scalar,
        IS_FRESH: Scalar,
        /// The character's scale, relative to its rest pose.
        SIZE: Scalar,
        GRAVITY: Vector,
        FRICTION: Scalar,
        /// The carry.
        TURN: Four,
        SHIFT: Vector,
        /// Above zero in the frame of a hit, and of the call to recover.
        IS_HIT: Scalar,
        RECOVERS: Scalar,
        /// Where the hit lands, and the velocity that it gives that point.
        HIT_AT: Vector,
        IMPULSE: Vector,
        /// In seconds.
        STAGGER: Scalar,
        RECOVERY: Scalar,
        /// What is left of the muscles after the stagger, and how firmly a hand holds the wound.
        TONE: Scalar,
        HOLD: Scalar,

        /// Kept: whether it is knocked down, and its share of the output.
        IS_DOWN: Scalar,
        PRESENCE: Scalar,
        /// Kept: the share of a substep since the last one.
        BEHIND: Scalar,
        /// Kept, in seconds: since the first hit, on the ground, and without moving.
        AGE: Scalar,
        LYING: Scalar,
        CALM: Scalar,
        /// Kept: the wounded body's number, and the wound's place and normal in its axes.
        WOUNDED: Scalar,
        WOUND_ARM: Vector,
        WOUND_NORMAL: Vector,
        /// Kept: the number of the arm that holds it, from 1.
        HOLDER: Scalar,

        /// Results: the wound, its distance from the nearest palm, and whether all has come to rest.
        WOUND: Vector,
        GAP: Scalar,
        IS_SETTLED: Scalar,
    }
}

pub mod body {
    use crate::physics::table::fields;

    fields! {
        /// Given: its joint's position, model rotation and local rotation in the pose.
        POSED_AT: Vector,
        POSED_TURN: Four,
        POSED_LOCAL: Four,
        /// Given, in the parent body's axes: its joint from that body's, and the rotation of its joint's parent.
        ANCHOR: Vector,
        MOUNT: Four,
        /// Given: from its joint to its other end, in its own axes.
        BONE: Vector,
        WEIGHT: Scalar,
        /// Given: its muscle's frequency, in hertz.
        STRENGTH: Scalar,
        /// Given: the ground's plane under it.
        GROUND: Vector,
        UP: Vector,

        /// Kept. It is at its centre.
        AT: Vector,
        TURN: Four,
        VELOCITY: Vector,
        SPIN: Vector,
        /// Kept for a foot: where it stands.
        FOOTING: Vector,
        /// Kept for an arm: the local rotation that takes it to the wound.
        PLAN: Four,

        /// At the start of the substep.
        WAS_AT: Vector,
        WAS_TURN: Four,
        /// What its muscle pulls its local rotation to, and how much of that is for the wound's sake.
        AIM: Four,
        REACHING: Scalar,
        INVERSE_INERTIA: Scalar,

        /// Results: its joint's position, model rotation and local rotation.
        SHOWN_AT: Vector,
        SHOWN_TURN: Four,
        SHOWN_LOCAL: Four,
    }
}

pub mod extremity {
    use crate::physics::table::fields;

    fields! {
        /// Given: from its body's joint, in that body's axes.
        OFFSET: Vector,
    }
}
