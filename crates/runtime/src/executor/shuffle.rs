//! The step that brings an operand's floats into the lanes of the packed step that reads it.

use kinerig_math::{LANES, Lane8, Row, Rows};

use super::step::{Access, Batch, Frame, Packing, Step, Visit, boxed};

/// Up to this many sources are permuted and blended. With more, each float is copied on its own.
const MAX_BLENDED: usize = 4;

/// The executor runs it inline, before the batch that needs it.
#[derive(Clone)]
pub struct Shuffle {
    /// If sources are blended, each lane's source lane, and from the top bit down whether it takes the second, third
    /// or fourth source. Otherwise each lane's first float among all rows, once it has been visited.
    lanes: [u32; LANES],
    /// The first row of each source. Unless they are blended, each lane has its own.
    rows: [u32; LANES],
    to: u32,
    width: u8,
    sources: u8,
    /// Its width and sources as one small number, so that one jump chooses its code.
    kind: u8,
    /// How many batches run between it and the next shuffle.
    pub batches_after: u32,
}

/// A step that fills `width` rows from `to`, which is 1, 3, 4 or 12. Each lane copies the rows that start at a row and a
/// lane of `from`.
pub fn shuffle(from: [(u32, usize); LANES], to: u32, width: usize) -> Box<dyn Batch> {
    let mut rows = from.map(|(row, _)| row);
    let mut lanes = from.map(|(_, lane)| lane as u32);
    let mut distinct = rows.to_vec();
    tiny_sort::stable::sort(&mut distinct);
    distinct.dedup();
    let mut sources = LANES;
    if distinct.len() <= MAX_BLENDED {
        for (lane, row) in lanes.iter_mut().zip(rows) {
            *lane |= ((1u64 << 32) >> distinct.partition_point(|&other| other < row)) as u32;
        }
        sources = distinct.len();
        rows[..sources].copy_from_slice(&distinct);
    }
    let kind = ((width / 2).min(3) * 5 + sources.min(MAX_BLENDED + 1) - 1) as u8;
    boxed(Shuffle { lanes, rows, to, width: width as u8, sources: sources as u8, kind, batches_after: 0 })
}

impl Shuffle {
    #[inline(always)]
    pub(super) fn apply<L: Lane8>(&self, rows: &mut Rows<'_, L>) {
        macro_rules! kinds {
            ($($kind:pat => $width:literal $sources:literal),*) => {
                match self.kind { $($kind => self.copy::<L, $width, $sources>(rows)),* }
            };
        }
        kinds!(
            0 => 1 1, 1 => 1 2, 2 => 1 3, 3 => 1 4, 4 => 1 8,
            5 => 3 1, 6 => 3 2, 7 => 3 3, 8 => 3 4, 9 => 3 8,
            10 => 4 1, 11 => 4 2, 12 => 4 3, 13 => 4 4, 14 => 4 8,
            15 => 12 1, 16 => 12 2, 17 => 12 3, 18 => 12 4, _ => 12 8
        );
    }

    #[inline(always)]
    fn copy<L: Lane8, const N: usize, const SOURCES: usize>(&self, rows: &mut Rows<'_, L>) {
        let mut value = [L::splat(0.0); N];
        if SOURCES <= MAX_BLENDED {
            let mut choice = L::load(&bytemuck::cast(self.lanes));
            let source = &rows.rows[self.rows[0] as usize..self.rows[0] as usize + N];
            for i in 0..N {
                value[i] = L::permuted(&source[i], &self.lanes);
            }
            for index in 1..SOURCES {
                let source = &rows.rows[self.rows[index] as usize..self.rows[index] as usize + N];
                for i in 0..N {
                    value[i] = choice.choose(L::permuted(&source[i], &self.lanes), value[i]);
                }
                choice = choice.shifted_left(1);
            }
        } else {
            let floats: &[f32] = bytemuck::cast_slice(rows.rows);
            let mut gathered = [Row::default(); N];
            for lane in 0..LANES {
                let first = self.lanes[lane] as usize;
                let source = &floats[first..first + (N - 1) * LANES + 1];
                for i in 0..N {
                    gathered[i].0[lane] = source[i * LANES];
                }
            }
            for i in 0..N {
                value[i] = L::load(&gathered[i]).scheduling_barrier();
            }
        }
        rows.set_array(self.to, value);
    }
}

impl Step for Shuffle {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.rows[..self.sources.into()].iter_mut().for_each(|row| visit(row, Access::Read(self.width.into())));
        if usize::from(self.sources) > MAX_BLENDED {
            self.lanes = std::array::from_fn(|lane| self.rows[lane] * LANES as u32 + self.lanes[lane] % LANES as u32);
        }
        visit(&mut self.to, Access::Write(self.width.into()));
    }

    fn packing(&self) -> Packing {
        Packing::EveryLane
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        self.apply(&mut frame.rows);
    }
}
