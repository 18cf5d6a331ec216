using System.Numerics;

namespace Kinerig
{
    /// <summary>One firing of an event.</summary>
    public readonly struct TimedEvent
    {
        /// <summary>Its index among the rig's events.</summary>
        public int Index { get; }

        /// <summary>The seconds from the start of the frame. An event on a condition has the frame's end.</summary>
        public float Time { get; }
    }

    /// <summary>The shape of a collider.</summary>
    public enum ShapeKind
    {
        /// <summary>
        /// The hull of a ball at the origin and one at the end of the first axis, with the two radii.
        /// </summary>
        Capsule,
        /// <summary>The plane through the origin whose normal is the first axis.</summary>
        Plane,
        /// <summary>The box around the origin whose axes lead to the middles of three faces.</summary>
        Box,
    }

    /// <summary>One collider, in the host's model space. What its shape does not use is 0.</summary>
    public readonly struct ColliderShape
    {
        /// <summary>What the rest means.</summary>
        public ShapeKind Shape { get; }

        /// <summary>Its origin.</summary>
        public Vector3 Origin { get; }

        /// <summary>Its first axis.</summary>
        public Vector3 Axis0 { get; }

        /// <summary>A box's second axis.</summary>
        public Vector3 Axis1 { get; }

        /// <summary>A box's third axis.</summary>
        public Vector3 Axis2 { get; }

        /// <summary>A capsule's radii at its two ends.</summary>
        public Vector2 Radii { get; }
    }
}
