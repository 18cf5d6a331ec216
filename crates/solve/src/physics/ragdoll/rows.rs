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
        /// The root delta, from the last frame's model space to this frame's.
        TURN: Four,
        SHIFT: Vector,
        /// Above zero in the frame of a hit, and in a frame that asks for recovery.
        IS_HIT: Scalar,
        RECOVERS: Scalar,
        /// Where the hit lands, and the velocity that it gives that point.
        HIT_AT: Vector,
        IMPULSE: Vector,
        /// How long the character staggers, and how long it takes to blend back to the animation, in seconds.
        STAGGER: Scalar,
        RECOVERY: Scalar,
        /// The fraction of muscle strength that is left after the stagger, and how firmly a hand holds the wound.
        TONE: Scalar,
        HOLD: Scalar,

        /// State: whether the character is knocked down, and the ragdoll's blend weight in the output.
        IS_DOWN: Scalar,
        PRESENCE: Scalar,
        /// State: the fraction of a substep that has passed since the last whole one.
        BEHIND: Scalar,
        /// State, in seconds: the time since the first hit, the time on the ground, and the time without moving.
        AGE: Scalar,
        LYING: Scalar,
        CALM: Scalar,
        /// State: the wounded body's index, and the wound's offset from its centre and normal, in that body's axes.
        WOUNDED: Scalar,
        WOUND_ARM: Vector,
        WOUND_NORMAL: Vector,
        /// State: the arm that holds the wound, counted from 1, or 0 for none.
        HOLDER: Scalar,

        /// Outputs: the wound's position, its distance from the nearest palm, and whether the ragdoll has come to rest.
        WOUND: Vector,
        GAP: Scalar,
        IS_SETTLED: Scalar,
    }
}

pub mod body {
    use crate::physics::table::fields;

    fields! {
        /// Inputs: the position, model rotation and local rotation of the body's joint in the pose.
        POSED_AT: Vector,
        POSED_TURN: Four,
        POSED_LOCAL: Four,
        /// Inputs, in the parent body's axes: the offset from that body's joint to this one's, and the rotation of this
        /// joint's parent in the skeleton.
        ANCHOR: Vector,
        MOUNT: Four,
        /// Input: the vector from the body's joint to its other end, in its own axes.
        BONE: Vector,
        WEIGHT: Scalar,
        /// Input: the muscle's frequency, in hertz.
        STRENGTH: Scalar,
        /// Inputs: a point and the normal of the ground's plane under the body.
        GROUND: Vector,
        UP: Vector,

        /// State: the position of the body's centre, its rotation, and its linear and angular velocity.
        AT: Vector,
        TURN: Four,
        VELOCITY: Vector,
        SPIN: Vector,
        /// State of a foot: the point on the ground where it is placed.
        FOOTING: Vector,
        /// State of an arm's body: the local rotation that takes the hand to the wound.
        PLAN: Four,

        /// The position and rotation at the start of the substep.
        PREVIOUS_POSITION: Vector,
        PREVIOUS_ROTATION: Four,
        /// The local rotation that the muscle pulls towards, and how much of that comes from reaching for the wound.
        MUSCLE_TARGET: Four,
        REACH_WEIGHT: Scalar,
        INVERSE_INERTIA: Scalar,

        /// Outputs: the position, model rotation and local rotation of the body's joint.
        SHOWN_AT: Vector,
        OUTPUT_ROTATION: Four,
        SHOWN_LOCAL: Four,
    }
}

pub mod extremity {
    use crate::physics::table::fields;

    fields! {
        /// Input: the offset from the joint of the extremity's body, in that body's axes.
        OFFSET: Vector,
    }
}
