//! Moves a pose towards another where it lies, eight joints at a time.

use kinerig_math::{InstructionSet, LANES, Lane8, Lane8Task, Q, Row};

/// The floats of as many transforms as there are lanes.
const BLOCK: usize = 10 * LANES;

/// Moves `pose` by `share` of the way to `target`, its rotations by normalised lerp. Both have ten floats for each joint.
pub(crate) fn interpolate(set: InstructionSet, pose: &mut [f32], target: &[f32], share: f32) {
    set.run8(Task { pose, target, share });
}

struct Task<'a> {
    pose: &'a mut [f32],
    target: &'a [f32],
    share: f32,
}

impl Lane8Task for Task<'_> {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        let (blocks, rest) = self.pose.as_chunks_mut::<BLOCK>();
        let (targets, target_rest) = self.target.as_chunks::<BLOCK>();
        let mut padded = [0.0; BLOCK];
        let mut padded_target = [0.0; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        padded_target[..rest.len()].copy_from_slice(target_rest);
        for index in 0..=blocks.len() {
            let block = blocks.get_mut(index).unwrap_or(&mut padded);
            mix_block(block, targets.get(index).unwrap_or(&padded_target), L::splat(self.share));
        }
        rest.copy_from_slice(&padded[..rest.len()]);
    }
}

#[inline(always)]
fn rotations<L: Lane8>(block: &[f32; BLOCK]) -> Q<L> {
    let mut quads = [[0.0; 4]; LANES];
    for lane in 0..LANES {
        quads[L::quad_of(lane)].copy_from_slice(&block[10 * lane + 3..10 * lane + 7]);
    }
    Q::from_array(L::from_quads(&quads))
}

#[inline(always)]
fn mix_block<L: Lane8>(block: &mut [f32; BLOCK], target: &[f32; BLOCK], share: L) {
    let from = rotations::<L>(block);
    let to = rotations::<L>(target);
    let (rows, _) = block.as_chunks_mut::<LANES>();
    let (target_rows, _) = target.as_chunks::<LANES>();
    for index in 0..10 {
        let old = L::load(&Row(rows[index]));
        let goal = L::load(&Row(target_rows[index]));
        let mixed = old + (goal - old) * share;
        rows[index] = L::select(mixed.is_finite(), mixed, goal).to_row().0;
    }
    let mixed = from.scaled(L::splat(1.0) - share).plus(to.scaled(share.times_sign_of(from.dot(to))));
    let quads = L::to_quads(mixed.normalized().to_array());
    for lane in 0..LANES {
        block[10 * lane + 3..10 * lane + 7].copy_from_slice(&quads[L::quad_of(lane)]);
    }
}
