//! The solver's records: one head, then the bodies, the extremities and the colliders. Vectors are in model space unless noted.

pub mod head {
    use crate::physics::table::fields;

    fields! {
        DT: Scalar,
        RATE: Scalar,
        IS_FRESH: Scalar,
        /// The character's scale, relative to its rest pose.
        SCALE: Scalar,
        GRAVITY: Vector,
        FRICTION: Scalar,
        /// The root delta, from the last frame's model space to this frame's.
        ROOT_DELTA_ROTATION: Vector4,
        ROOT_DELTA_TRANSLATION: Vector,
        /// Above zero in the frame of a hit, and in a frame that asks for recovery.
        IS_HIT: Scalar,
        RECOVERS: Scalar,
        /// Where the hit lands, and the velocity that it gives that point.
        HIT_POSITION: Vector,
        IMPULSE: Vector,
        /// How long the character staggers, and how long it takes to blend back to the animation, in seconds.
        STAGGER: Scalar,
        RECOVERY: Scalar,
        /// The fraction of muscle strength that is left after the stagger, and how firmly a hand holds the wound.
        TONE: Scalar,
        HOLD: Scalar,

        /// State: whether the character is knocked down, and the ragdoll's blend weight in the output.
        IS_DOWN: Scalar,
        BLEND_WEIGHT: Scalar,
        /// State: the fraction of a substep that has passed since the last whole one.
        SUBSTEP_REMAINDER: Scalar,
        /// State, in seconds: the time since the first hit, the time on the ground, and the time without moving.
        AGE: Scalar,
        GROUND_TIME: Scalar,
        SLEEP_TIMER: Scalar,
        /// State: the wounded body's index, and the wound's offset from its centre and normal, in that body's axes.
        WOUNDED_BODY: Scalar,
        WOUND_OFFSET: Vector,
        WOUND_NORMAL: Vector,
        /// State: the arm that holds the wound, counted from 1, or 0 for none.
        HOLDING_ARM: Scalar,

        /// Outputs: the wound's position, its distance from the nearest palm, and whether the ragdoll has come to rest.
        WOUND: Vector,
        PALM_DISTANCE: Scalar,
        IS_SETTLED: Scalar,
    }
}

pub mod body {
    use crate::physics::table::fields;

    fields! {
        /// Inputs: the position, model rotation and local rotation of the body's joint in the pose.
        POSED_POSITION: Vector,
        POSED_ROTATION: Vector4,
        POSED_LOCAL: Vector4,
        /// Inputs, in the parent body's axes: the offset from that body's joint to this one's, and the rotation of this
        /// joint's parent in the skeleton.
        ANCHOR: Vector,
        JOINT_FRAME: Vector4,
        /// Input: the vector from the body's joint to its other end, in its own axes.
        BONE: Vector,
        WEIGHT: Scalar,
        /// Input: the muscle's frequency, in hertz.
        STRENGTH: Scalar,
        /// Inputs: a point and the normal of the ground's plane under the body.
        GROUND_POINT: Vector,
        GROUND_NORMAL: Vector,

        /// State: the position of the body's centre, its rotation, and its linear and angular velocity.
        POSITION: Vector,
        ROTATION: Vector4,
        VELOCITY: Vector,
        ANGULAR_VELOCITY: Vector,
        /// State of a foot: the point on the ground where it is placed.
        FOOT_TARGET: Vector,
        /// State of an arm's body: the local rotation that takes the hand to the wound.
        REACH_ROTATION: Vector4,

        /// The position and rotation at the start of the substep.
        PREVIOUS_POSITION: Vector,
        PREVIOUS_ROTATION: Vector4,
        /// The local rotation that the muscle pulls towards, and how much of that comes from reaching for the wound.
        MUSCLE_TARGET: Vector4,
        REACH_WEIGHT: Scalar,
        INVERSE_INERTIA: Scalar,
        /// 1 if it may touch the collider that is being solved.
        IS_NEAR_COLLIDER: Scalar,

        /// Outputs: the position, model rotation and local rotation of the body's joint.
        OUTPUT_POSITION: Vector,
        OUTPUT_ROTATION: Vector4,
        OUTPUT_LOCAL: Vector4,
    }
}

pub mod extremity {
    use crate::physics::table::fields;

    fields! {
        /// Input: the offset from the joint of the extremity's body, in that body's axes.
        OFFSET: Vector,
    }
}
