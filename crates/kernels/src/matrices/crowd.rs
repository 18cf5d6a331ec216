//! The matrices of a character in each lane.

use kinerig_anim::Transform;
use kinerig_math::{Affine, InstructionSet, LANES, Lane8, Lane8Task, Prefetch, Row, V3};
use kinerig_runtime::palette::{Factor, IDENTITY_SLOT, Palette, SLOTS, UNUSED_SLOT};

use super::one::matrices_of_one;
use super::{Layout, local_matrices, scales};

/// Writes a palette's matrices for each of a group's poses. An element that overflows is 0.
pub fn matrices_of_crowd(
    set: InstructionSet,
    palette: &Palette,
    poses: [&[Transform]; LANES],
    (layout, mut floats): (Layout, [&mut [f32]; LANES]),
    prefetch: &mut Prefetch,
) {
    let mut overflows = 0;
    set.run8(Task { palette, poses, layout, floats: &mut floats, prefetch, overflows: &mut overflows });
    for lane in (0..LANES).filter(|lane| overflows >> lane & 1 != 0) {
        matrices_of_one(set, palette, poses[lane], layout, floats[lane]);
    }
}

struct Task<'a, 'b> {
    palette: &'a Palette,
    poses: [&'a [Transform]; LANES],
    layout: Layout,
    floats: &'a mut [&'b mut [f32]; LANES],
    prefetch: &'a mut Prefetch,
    /// Gets a bit for each lane that may have an element that is not finite.
    overflows: &'a mut u32,
}

impl Lane8Task for Task<'_, '_> {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        let Self { palette, mut poses, layout, floats, prefetch, overflows } = self;
        // With equal lengths, one check of bounds serves all lanes.
        let joints = poses[0].len();
        for pose in &mut poses {
            *pose = &pose[..joints];
        }
        let length = floats[0].len();
        let [a, b, c, d, e, f, g, h] = floats;
        macro_rules! trimmed {
            ($($floats:ident)*) => { [$(&mut $floats[..length]),*] };
        }
        let floats = &mut trimmed!(a b c d e f g h);

        let mut slots = [[Row::default(); 12]; SLOTS];
        store(splat::<L>(Affine::identity()), &mut slots[usize::from(IDENTITY_SLOT)]);
        let mut matrices = [[Row::default(); 12]; LANES];
        let mut sum = L::splat(0.0);
        // Each phase goes through a block before the next, so that the latencies of its joints overlap.
        for (index, block) in palette.blocks.iter().enumerate() {
            let entries = &block.entries[..block.len.min(LANES)];
            let next = palette.blocks.get(index + 1).unwrap_or(block);
            for ((entry, rows), later) in entries.iter().zip(&mut matrices).zip(&next.entries) {
                let mut local = local_matrices::<L>(transforms(&poses, entry.joint));
                if let Some(parent) = entry.compensates {
                    local = local.compensated(scales(transforms(&poses, parent)));
                }
                store(local, rows);
                for floats in &*floats {
                    Prefetch::line(floats, layout.floats() * later.index as usize + 12);
                }
            }
            for (entry, rows) in entries.iter().zip(&mut matrices) {
                multiply::<L>(&slots[usize::from(entry.parent_slot) % SLOTS], rows);
                if entry.slot != UNUSED_SLOT {
                    store(load::<L>(rows), &mut slots[usize::from(entry.slot) % SLOTS]);
                }
                prefetch.advance();
            }
            if let Some(inverse_bind) = palette.inverse_bind.get(index) {
                for (inverse_bind, rows) in inverse_bind[..entries.len()].iter().zip(&mut matrices) {
                    store(load::<L>(rows) * splat(from_factor(inverse_bind)), rows);
                }
            }
            for (entry, rows) in
                entries.iter().zip(&matrices).filter(|(entry, _)| (entry.index as usize) < palette.len())
            {
                let matrix = load::<L>(rows);
                let total = (matrix.x + matrix.y) + (matrix.z + matrix.origin);
                sum = sum + (total.x + total.y + total.z);
                write(matrix, layout, floats, entry.index as usize);
            }
        }
        *overflows = L::mask_bits(!sum.is_finite());
    }
}

/// Replaces `local` with `parent · local`, a column at a time, which needs few registers.
#[inline(always)]
fn multiply<L: Lane8>(parent: &[Row; 12], local: &mut [Row; 12]) {
    let parent = load::<L>(parent);
    for column in 0..3 {
        set_column(local, column, parent.vector(column_of(local, column)));
    }
    set_column(local, 3, parent.point(column_of(local, 3)));
}

#[inline(always)]
fn column_of<L: Lane8>(rows: &[Row; 12], column: usize) -> V3<L> {
    V3::new(L::load(&rows[3 * column]), L::load(&rows[3 * column + 1]), L::load(&rows[3 * column + 2]))
}

#[inline(always)]
fn set_column<L: Lane8>(rows: &mut [Row; 12], column: usize, v: V3<L>) {
    rows[3 * column] = v.x.to_row();
    rows[3 * column + 1] = v.y.to_row();
    rows[3 * column + 2] = v.z.to_row();
}

#[inline(always)]
fn load<L: Lane8>(rows: &[Row; 12]) -> Affine<L> {
    Affine { x: column_of(rows, 0), y: column_of(rows, 1), z: column_of(rows, 2), origin: column_of(rows, 3) }
}

#[inline(always)]
fn store<L: Lane8>(matrix: Affine<L>, rows: &mut [Row; 12]) {
    set_column(rows, 0, matrix.x);
    set_column(rows, 1, matrix.y);
    set_column(rows, 2, matrix.z);
    set_column(rows, 3, matrix.origin);
}

#[inline(always)]
fn transforms<'a>(poses: &[&'a [Transform]; LANES], joint: u32) -> [&'a Transform; LANES] {
    let mut transforms = [&Transform::IDENTITY; LANES];
    for lane in 0..LANES {
        transforms[lane] = &poses[lane][joint as usize];
    }
    transforms
}

#[inline(always)]
fn from_factor(factor: &Factor) -> Affine<f32> {
    let column = |i: usize| V3::from_array([0, 1, 2].map(|row| factor[i / 2 * 3 + row].0[i % 2 * 4]));
    Affine { x: column(0), y: column(1), z: column(2), origin: column(3) }
}

#[inline(always)]
fn splat<L: Lane8>(Affine { x, y, z, origin }: Affine<f32>) -> Affine<L> {
    Affine { x: V3::splat(x), y: V3::splat(y), z: V3::splat(z), origin: V3::splat(origin) }
}

#[inline(always)]
fn write<L: Lane8>(
    Affine { x, y, z, origin }: Affine<L>,
    layout: Layout,
    floats: &mut [&mut [f32]; LANES],
    index: usize,
) {
    if layout == Layout::Rows {
        scatter(floats, 12 * index, [[x.x, y.x, z.x, origin.x], [x.y, y.y, z.y, origin.y], [x.z, y.z, z.z, origin.z]]);
    } else {
        let zero = L::splat(0.0);
        let last = [origin.x, origin.y, origin.z, L::splat(1.0)];
        scatter(floats, 16 * index, [[x.x, x.y, x.z, zero], [y.x, y.y, y.z, zero], [z.x, z.y, z.z, zero], last]);
    }
}

#[inline(always)]
fn scatter<L: Lane8, const N: usize>(floats: &mut [&mut [f32]; LANES], first: usize, vectors: [[L; 4]; N]) {
    let mut quads = [[[0.0; 4]; LANES]; N];
    for i in 0..N {
        quads[i] = L::to_quads(vectors[i]);
    }
    for lane in 0..LANES {
        let matrix = &mut floats[lane][first..first + 4 * N];
        for i in 0..N {
            matrix[4 * i..4 * i + 4].copy_from_slice(&quads[i][L::quad_of(lane)]);
        }
    }
}
