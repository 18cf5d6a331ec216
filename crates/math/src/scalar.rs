//! `f32` as a lane of one character.

use crate::elementary::elementary_functions;
use crate::lane::{Lane, Real, SIGN_BIT};

impl Real for f32 {
    type Mask = bool;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        value
    }
    #[inline(always)]
    fn lt(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn le(self, other: Self) -> bool {
        self <= other
    }
    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }
    elementary_functions!();
}

impl Lane for f32 {
    const WIDTH: usize = 1;
    type Row = f32;
    type Quads = [[f32; 4]; 1];

    #[inline(always)]
    fn load(row: &f32) -> Self {
        *row
    }
    #[inline(always)]
    fn to_row(self) -> f32 {
        self
    }
    #[inline(always)]
    fn from_quads(quads: &Self::Quads) -> [Self; 4] {
        quads[0]
    }
    #[inline(always)]
    fn to_quads(lanes: [Self; 4]) -> Self::Quads {
        [lanes]
    }
    #[inline(always)]
    fn mask_bits(mask: bool) -> u32 {
        u32::from(mask)
    }
    #[inline(always)]
    fn with_bits(self, keep: u32, set: u32) -> Self {
        Self::from_bits(self.to_bits() & keep | set)
    }
    #[inline(always)]
    fn shifted_left(self, bits: u32) -> Self {
        Self::from_bits(self.to_bits() << bits)
    }
    #[inline(always)]
    fn shifted_right(self, bits: u32) -> Self {
        Self::from_bits(self.to_bits() >> bits)
    }
    #[inline(always)]
    fn flipped_by(self, sign: Self) -> Self {
        Self::from_bits(self.to_bits() ^ sign.to_bits() & SIGN_BIT)
    }
    #[inline(always)]
    fn choose(self, if_set: Self, if_clear: Self) -> Self {
        let bits = std::hint::select_unpredictable(self.is_sign_negative(), if_set.to_bits(), if_clear.to_bits());
        Self::from_bits(bits)
    }
}
