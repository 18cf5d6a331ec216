//! The memory that kernels work in.

use bytemuck::{Pod, Zeroable};

use crate::lane::Lane;
use crate::outlined;

/// The registers of a frame: constants first, then working rows.
pub struct Rows<'a, L: Lane> {
    /// A single character's rows begin with a copy of the constants. A crowd's group leaves those rows unused and reads
    /// `constants`, since a constant there takes a sixteenth of the cache that a row does.
    pub rows: &'a mut [L::Row],
    pub constants: &'a [f32],
}

impl<L: Lane> Rows<'_, L> {
    #[inline(always)]
    pub fn get(&self, row: u32) -> L {
        let [value] = self.get_array(row);
        value
    }

    /// One character's float.
    pub fn lane(&self, row: u32, lane: usize) -> f32 {
        self.constants.get(row as usize).copied().unwrap_or_else(|| L::floats(&self.rows[row as usize])[lane])
    }

    /// `N` rows that belong to one value.
    #[inline(always)]
    pub fn get_array<const N: usize>(&self, first: u32) -> [L; N] {
        outlined!(L, {
            let first = first as usize;
            let mut lanes = [L::splat(0.0); N];
            if L::WIDTH > 1 && first < self.constants.len() {
                let constants = &self.constants[first..first + N];
                for i in 0..N {
                    lanes[i] = L::splat(constants[i]);
                }
            } else {
                let rows = &self.rows[first..first + N];
                for i in 0..N {
                    lanes[i] = L::load(&rows[i]);
                }
            }
            lanes
        })
    }

    #[inline(always)]
    pub fn set(&mut self, row: u32, value: L) {
        self.rows[row as usize] = value.to_row();
    }

    #[inline(always)]
    pub fn set_array<const N: usize>(&mut self, first: u32, lanes: [L; N]) {
        let rows = &mut self.rows[first as usize..first as usize + N];
        for i in 0..N {
            rows[i] = lanes[i].to_row();
        }
    }
}

/// Characters in one group. It is the same for every instruction set, so that memory has one layout.
pub const WIDTH: usize = 16;

/// One float for each character of a group: one cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct WideRow(pub(crate) [f32; WIDTH]);
