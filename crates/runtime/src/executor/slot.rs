//! Typed places for values in a frame's rows.

use kinerig_anim::Type;
use kinerig_math::{Affine, Lane, Q, Real, Rows, V3};

use super::step::{Access, Visit};

/// One slot, or a tuple of them.
pub trait Slots: Copy + Send + Sync + 'static {
    type Value<L: Lane>: Copy;
    /// How many slots it is.
    const COUNT: usize;

    /// The slots that start at the rows which are listed from `first` on.
    fn from_rows(rows: &[u32], first: usize) -> Self;
    /// `allocate` takes a width and returns the first row.
    fn allocate(allocate: &mut dyn FnMut(usize) -> u32) -> Self;
    fn visit(&mut self, visit: &mut Visit<'_>, access: fn(usize) -> Access);
    fn get<L: Lane>(self, rows: &Rows<'_, L>) -> Self::Value<L>;
    fn set<L: Lane>(self, rows: &mut Rows<'_, L>, value: Self::Value<L>);
}

/// Consecutive rows that hold one value.
pub trait Slot: Slots {
    const WIDTH: usize;
    fn at(row: u32) -> Self;
    fn row(self) -> u32;
}

/// A slot that a wire can carry.
pub trait Typed: Slot {
    const TYPE: Type;

    fn wire(self) -> Wire {
        Wire { row: self.row(), ty: Self::TYPE }
    }
}

/// A slot whose type is known only at bind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire {
    pub row: u32,
    pub ty: Type,
}

impl Wire {
    pub fn typed<S: Typed>(self) -> Option<S> {
        (self.ty == S::TYPE).then(|| S::at(self.row))
    }
}

macro_rules! slot {
    ($name:ident $(: $ty:expr)?, $width:literal, $value:ty, |$lanes:pat_param| $from:expr, |$unpacked:ident| $to:expr) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u32);

        impl Slots for $name {
            type Value<L: Lane> = $value;
            const COUNT: usize = 1;

            #[inline(always)]
            fn from_rows(rows: &[u32], first: usize) -> Self {
                Self(rows[first])
            }
            fn allocate(allocate: &mut dyn FnMut(usize) -> u32) -> Self {
                Self(allocate($width))
            }
            fn visit(&mut self, visit: &mut Visit<'_>, access: fn(usize) -> Access) {
                visit(&mut self.0, access($width));
            }
            #[inline(always)]
            fn get<L: Lane>(self, rows: &Rows<'_, L>) -> $value {
                let $lanes = rows.get_array::<$width>(self.0);
                $from
            }
            #[inline(always)]
            fn set<L: Lane>(self, rows: &mut Rows<'_, L>, $unpacked: $value) {
                rows.set_array::<$width>(self.0, $to);
            }
        }

        impl Slot for $name {
            const WIDTH: usize = $width;
            fn at(row: u32) -> Self {
                Self(row)
            }
            fn row(self) -> u32 {
                self.0
            }
        }

        $(impl Typed for $name {
            const TYPE: Type = $ty;
        })?
    };
}

slot!(Float: Type::Float, 1, L, |[x]| x, |x| [x]);
slot!(Bool: Type::Bool, 1, <L as Real>::Mask, |[x]| x.above(0.0), |mask| [L::from_mask(mask)]);
slot!(Vec3: Type::Vec3, 3, V3<L>, |lanes| V3::from_array(lanes), |v| v.to_array());
slot!(Quat: Type::Quat, 4, Q<L>, |lanes| Q::from_array(lanes), |q| q.to_array());
slot!(
    Matrix,
    12,
    Affine<L>,
    |m| Affine {
        x: V3::new(m[0], m[1], m[2]),
        y: V3::new(m[3], m[4], m[5]),
        z: V3::new(m[6], m[7], m[8]),
        origin: V3::new(m[9], m[10], m[11]),
    },
    |m| [m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z, m.origin.x, m.origin.y, m.origin.z]
);

impl Matrix {
    pub fn origin(self) -> Vec3 {
        Vec3(self.0 + 9)
    }
}

macro_rules! tuple {
    ($($slot:ident $index:tt),*) => {
        impl<$($slot: Slots),*> Slots for ($($slot,)*) {
            type Value<L: Lane> = ($($slot::Value<L>,)*);
            const COUNT: usize = 0 $(+ $slot::COUNT)*;

            #[inline(always)]
            fn from_rows(rows: &[u32], mut first: usize) -> Self {
                ($({
                    first += $slot::COUNT;
                    $slot::from_rows(rows, first - $slot::COUNT)
                },)*)
            }
            fn allocate(allocate: &mut dyn FnMut(usize) -> u32) -> Self {
                ($($slot::allocate(allocate),)*)
            }
            fn visit(&mut self, visit: &mut Visit<'_>, access: fn(usize) -> Access) {
                $(self.$index.visit(visit, access);)*
            }
            #[inline(always)]
            fn get<L: Lane>(self, rows: &Rows<'_, L>) -> Self::Value<L> {
                ($(self.$index.get(rows),)*)
            }
            #[inline(always)]
            fn set<L: Lane>(self, rows: &mut Rows<'_, L>, value: Self::Value<L>) {
                $(self.$index.set(rows, value.$index);)*
            }
        }
    };
}

tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);

/// Defines structs of slots. In `struct Name for Value { fields }`, `Value<L>` has the same fields, as values.
#[macro_export]
macro_rules! record {
    ($($visibility:vis struct $name:ident for $value:ident { $($field:ident: $slot:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        $visibility struct $name { $(pub $field: $slot),* }

        impl $crate::executor::Slots for $name {
            type Value<L: kinerig_math::Lane> = $value<L>;
            const COUNT: usize = 0 $(+ <$slot as $crate::executor::Slots>::COUNT)*;

            #[inline(always)]
            fn from_rows(rows: &[u32], mut first: usize) -> Self {
                Self { $($field: {
                    let count = <$slot as $crate::executor::Slots>::COUNT;
                    first += count;
                    $crate::executor::Slots::from_rows(rows, first - count)
                }),* }
            }
            fn allocate(allocate: &mut dyn FnMut(usize) -> u32) -> Self {
                Self { $($field: $crate::executor::Slots::allocate(allocate)),* }
            }
            fn visit(&mut self, visit: &mut $crate::executor::Visit<'_>, access: fn(usize) -> $crate::executor::Access) {
                $($crate::executor::Slots::visit(&mut self.$field, visit, access);)*
            }
            #[inline(always)]
            fn get<L: kinerig_math::Lane>(self, rows: &kinerig_math::Rows<'_, L>) -> $value<L> {
                $value { $($field: $crate::executor::Slots::get(self.$field, rows)),* }
            }
            #[inline(always)]
            fn set<L: kinerig_math::Lane>(self, rows: &mut kinerig_math::Rows<'_, L>, value: $value<L>) {
                $($crate::executor::Slots::set(self.$field, rows, value.$field);)*
            }
        }
    )*};
}
pub use record;
