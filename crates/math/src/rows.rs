//! The memory that kernels work in.

use bytemuck::{Pod, Zeroable};

use crate::lane::Lane;

/// The registers of a frame: constants first, then working rows.
pub struct Rows<'a, L: Lane> {
    pub rows: &'a mut [L::Row],
}

impl<L: Lane> Rows<'_, L> {
    #[inline(always)]
    pub fn get(&self, row: u32) -> L {
        L::load(&self.rows[row as usize])
    }

    /// One lane's float.
    #[inline(always)]
    pub fn lane(&self, row: u32, lane: usize) -> f32 {
        L::floats(&self.rows[row as usize])[lane]
    }

    /// `N` rows that belong to one value.
    #[inline(always)]
    pub fn get_array<const N: usize>(&self, first: u32) -> [L; N] {
        let rows = &self.rows[first as usize..first as usize + N];
        let mut lanes = [L::load(&rows[0]); N];
        for i in 1..N {
            lanes[i] = L::load(&rows[i]);
        }
        lanes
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

/// The lanes of a step: characters of a crowd, or operators of one character. It is the same for every instruction set,
/// so that memory has one layout.
pub const LANES: usize = 8;

/// One float for each lane of a step.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Row(pub [f32; LANES]);

impl Row {
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }
}

/// The lanes of a loop over many joints, poses or frames.
pub const WIDTH: usize = 16;

/// One float for each of [`WIDTH`] lanes: one cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct WideRow(pub(crate) [f32; WIDTH]);
