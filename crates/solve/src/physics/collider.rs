//! A collider, and the part of its record that every solver has.

use super::shape::Kind;

#[derive(Clone, Copy, Debug)]
pub struct Collider {
    pub kind: Kind,
    pub friction: f32,
}

pub mod rows {
    use kinerig_math::{Lane, Q, Real};

    use crate::physics::shape::Shape;
    use crate::physics::table::{Field, Vector, Vector4, fields};

    /// The fields of one shape. The `w` of `size` is above zero while the collider is enabled.
    #[derive(Clone, Copy)]
    pub struct Fields {
        pub origin: Vector,
        pub axis: Vector,
        pub size: Vector4,
        pub rotation: Vector4,
    }

    /// Input: the shape in this frame's pose.
    pub const FRAME: Fields = Fields { origin: ORIGIN_0, axis: AXIS_0, size: SIZE_0, rotation: ROTATION_0 };
    /// State: the shape as the solver last had it.
    pub const LAST: Fields = Fields { origin: ORIGIN_1, axis: AXIS_1, size: SIZE_1, rotation: ROTATION_1 };

    fields! {
        ORIGIN_0: Vector, AXIS_0: Vector, SIZE_0: Vector4, ROTATION_0: Vector4,
        ORIGIN_1: Vector, AXIS_1: Vector, SIZE_1: Vector4, ROTATION_1: Vector4,
    }

    impl Fields {
        #[inline(always)]
        pub(crate) fn shape<L: Lane>(self, record: &[L::Row]) -> Shape<L> {
            Shape {
                origin: self.origin.read(record),
                axis: self.axis.read(record),
                size: self.size.read::<L>(record).vector(),
                rotation: self.rotation.read(record),
            }
        }

        /// It is enabled if the frame's is.
        #[inline(always)]
        pub(crate) fn set_shape<L: Lane>(self, record: &mut [L::Row], shape: Shape<L>) {
            self.origin.write(record, shape.origin);
            self.axis.write(record, shape.axis);
            self.size.write(record, Q::new(shape.size, FRAME.size.read::<L>(record).w));
            self.rotation.write(record, shape.rotation);
        }

        #[inline(always)]
        pub(crate) fn is_on<L: Lane>(self, record: &[L::Row]) -> L::Mask {
            Real::above(self.size.read::<L>(record).w, 0.0)
        }
    }
}
