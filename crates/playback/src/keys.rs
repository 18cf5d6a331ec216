//! The packed joint keys of a clip.

use kinerig_math::{InstructionSet, WIDTH, WideRow, wide};

use super::pose;
use super::pose::PoseRows;

/// Whole poses at shared times. A float that never changes is stored once. A row in which several joints change is
/// quantised to 16 bits a float. Any other float that changes is stored in full, as a sparse value.
#[derive(Default)]
pub struct Keys {
    /// In seconds; at least one.
    pub(super) times: Vec<f32>,
    /// The floats that never change, and the middle of the range of those in `levels`.
    pub(super) base: PoseRows,
    /// The rows in `levels`, and the size of a level in each.
    pub(super) rows: Vec<u32>,
    pub(super) steps: Vec<WideRow>,
    /// For each time, one for each of `rows`.
    pub(super) levels: Vec<[i16; WIDTH]>,
    /// The index in a pose's floats of each sparse value.
    pub(super) sparse_indices: Vec<u32>,
    /// For each time, one for each of `sparse_indices`.
    pub(super) values: Vec<f32>,
    /// The blocks in which a rotation changes.
    pub(super) rotating_blocks: Vec<u32>,
}

impl Keys {
    /// Overwrites the joints of `out` with the pose at `time`. Outside the keys it gives the first or last.
    #[inline]
    pub fn sample(&self, set: InstructionSet, time: f32, out: &mut PoseRows) {
        let next = self.times.partition_point(|&key| key <= time);
        let from = next.saturating_sub(1);
        let to = next.min(self.times.len() - 1);
        let t = if from == to { 0.0 } else { (time - self.times[from]) / (self.times[to] - self.times[from]) };
        interpolate(set, self, [from, to], t, out);
    }

    /// Like [`Keys::sample`], at the fraction `t` between two keys whose indices are known.
    #[inline]
    pub fn sample_between(&self, set: InstructionSet, keys: [usize; 2], t: f32, out: &mut PoseRows) {
        interpolate(set, self, keys, t, out);
    }
}

#[inline(always)]
fn levels_to_floats(levels: &[i16; WIDTH]) -> WideRow {
    let mut floats = [0.0f32; WIDTH];
    for lane in 0..WIDTH {
        floats[lane] = f32::from(levels[lane]);
    }
    bytemuck::cast(floats)
}

wide! {
    fn interpolate(keys: &'a Keys, pair: [usize; 2], t: f32, out: &'a mut PoseRows) {
        let wanted = out.wanted;
        let blocks = out.parts_mut().0;
        let constants = keys.base.parts().0;
        for (index, (block, base)) in blocks.iter_mut().zip(constants).enumerate() {
            if wanted.has(index) {
                for row in 0..block.len() {
                    // The barrier keeps the copy from becoming a call.
                    block[row] = L::load(&base[row]).scheduling_barrier().to_row();
                }
            }
        }
        let count = keys.sparse_indices.len();
        let floats = out.floats_mut();
        let from = &keys.values[pair[0] * count..][..count];
        let to = &keys.values[pair[1] * count..][..count];
        for (index, &float) in keys.sparse_indices.iter().enumerate() {
            floats[float as usize] = from[index] + (to[index] - from[index]) * t;
        }
        let count = keys.rows.len();
        let from = &keys.levels[pair[0] * count..][..count];
        let to = &keys.levels[pair[1] * count..][..count];
        let rows = &mut *out.rows;
        let base = &*keys.base.rows;
        for ((&row, step), (from, to)) in keys.rows.iter().zip(&keys.steps).zip(from.iter().zip(to)) {
            if !wanted.has(row as usize / 10) {
                continue;
            }
            let level = L::load(&levels_to_floats(from)).mix(L::load(&levels_to_floats(to)), L::splat(t));
            rows[row as usize] = (L::load(&base[row as usize]) + level * L::load(step)).to_row();
        }
        let blocks = out.parts_mut().0;
        for &block in &keys.rotating_blocks {
            if wanted.has(block as usize) {
                let block = &mut blocks[block as usize];
                pose::set_rotation(block, pose::normalize_nonzero(pose::rotation::<L>(block)));
            }
        }
    }
}
