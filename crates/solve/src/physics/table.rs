//! Named fields in a solver's rows.

use std::marker::PhantomData;

use kinerig_math::{Lane, Q, V3};

/// A typed range of rows within a record.
pub trait Field: Copy {
    type Value<L: Lane>;
    const WIDTH: usize;

    fn start(self) -> usize;
    fn read<L: Lane>(self, record: &[L::Row]) -> Self::Value<L>;
    fn write<L: Lane>(self, record: &mut [L::Row], value: Self::Value<L>);
}

macro_rules! field {
    ($name:ident, $width:literal, $value:ty, [$($component:ident $offset:literal),*], $from:expr, $to:pat_param) => {
        #[derive(Clone, Copy)]
        pub struct $name(pub usize);

        impl Field for $name {
            type Value<L: Lane> = $value;
            const WIDTH: usize = $width;

            fn start(self) -> usize {
                self.0
            }
            #[inline(always)]
            fn read<L: Lane>(self, record: &[L::Row]) -> $value {
                $(let $component = L::load(&record[self.0 + $offset]);)*
                $from
            }
            #[inline(always)]
            fn write<L: Lane>(self, record: &mut [L::Row], $to: $value) {
                $(record[self.0 + $offset] = $component.to_row();)*
            }
        }
    };
}

field!(Scalar, 1, L, [x 0], x, x);
field!(Vector, 3, V3<L>, [x 0, y 1, z 2], V3 { x, y, z }, V3 { x, y, z });
field!(Vector4, 4, Q<L>, [x 0, y 1, z 2, w 3], Q { x, y, z, w }, Q { x, y, z, w });

/// Declares the fields of a record in their order, and `ROWS` as its size. After `@ ROW;` they start at that row.
macro_rules! fields {
    ($($(#[$meta:meta])* $name:ident: $kind:ident),* $(,)?) => { fields!(@ 0; $($(#[$meta])* $name: $kind,)*); };
    (@ $offset:expr; $(#[$meta:meta])* $name:ident: $kind:ident, $($rest:tt)*) => {
        $(#[$meta])*
        pub const $name: $crate::physics::table::$kind = $crate::physics::table::$kind($offset);
        fields!(@ $name.0 + <$crate::physics::table::$kind as $crate::physics::table::Field>::WIDTH; $($rest)*);
    };
    (@ $offset:expr;) => { pub const ROWS: usize = $offset; };
}
pub(crate) use fields;

/// Records of `N` rows each.
pub(crate) struct Table<'a, L: Lane, const N: usize>(&'a mut [[L::Row; N]], PhantomData<L>);

impl<'a, L: Lane, const N: usize> Table<'a, L, N> {
    /// Takes `count` records from the front of `rows`.
    #[inline(always)]
    pub fn take(rows: &mut &'a mut [L::Row], count: usize) -> Self {
        let (own, rest) = std::mem::take(rows).split_at_mut(count * N);
        *rows = rest;
        Self(own.as_chunks_mut().0, PhantomData)
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> Table<'_, L, N> {
        Table(self.0, PhantomData)
    }

    #[inline(always)]
    pub fn record(&mut self, record: usize) -> &mut [L::Row; N] {
        &mut self.0[record]
    }

    #[inline(always)]
    pub fn get<F: Field>(&self, record: usize, field: F) -> F::Value<L> {
        field.read::<L>(&self.0[record])
    }

    #[inline(always)]
    pub fn set<F: Field>(&mut self, record: usize, field: F, value: F::Value<L>) {
        field.write::<L>(&mut self.0[record], value);
    }

    #[inline(always)]
    pub fn add(&mut self, record: usize, field: Vector, value: V3<L>) {
        self.set(record, field, self.get(record, field) + value);
    }

    /// Sets a vector in the lanes of a mask.
    #[inline(always)]
    pub fn set_masked(&mut self, mask: L::Mask, record: usize, field: Vector, value: V3<L>) {
        let V3 { x, y, z } = self.get(record, field);
        let x = select_no_masked_store(mask, value.x, x);
        let y = select_no_masked_store(mask, value.y, y);
        let z = select_no_masked_store(mask, value.z, z);
        self.set(record, field, V3 { x, y, z });
    }

    /// Reads a small integer that is stored once for all lanes.
    #[inline(always)]
    pub fn get_uniform(&self, record: usize, field: Scalar) -> u32 {
        L::floats(&self.0[record][field.0])[0].to_bits()
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, record: usize, field: Scalar, number: u32) {
        L::floats_mut(&mut self.0[record][field.0])[0] = f32::from_bits(number);
    }
}

/// A select whose result is stored where `old` was loaded from. Without the barrier, the compiler fuses the select and
/// the store into a masked store, which is many times slower on AMD processors.
#[inline(always)]
pub(super) fn select_no_masked_store<L: Lane>(mask: L::Mask, new: L, old: L) -> L {
    L::select(mask, new, old).scheduling_barrier()
}
