//! The matrices of a character in each lane.

use kinerig_anim::Transform;
use kinerig_math::{Affine, InstructionSet, LANES, Lane8, Lane8Task, Prefetch, Row, V3};
use kinerig_runtime::palette::{Factor, IDENTITY_SLOT, Palette, SLOTS, UNUSED_SLOT};

use super::one::matrices_of_one;
use super::{Layout, load_factor, local_matrices, product_of_halves, scales};

/// Writes a palette's matrices for each of a group's poses. An element that overflows is 0.
pub fn matrices_of_crowd(
    set: InstructionSet,
    palette: &Palette,
    poses: [&[Transform]; LANES],
    (layout, mut floats): (Layout, [&mut [f32]; LANES]),
    prefetch: &mut Prefetch,
) {
    let mut is_finite = true;
    set.run8(Task { palette, poses, layout, floats: &mut floats, prefetch, is_finite: &mut is_finite });
    for lane in (0..LANES).filter(|_| !is_finite) {
        matrices_of_one(set, palette, poses[lane], layout, floats[lane]);
    }
}

struct Task<'a, 'b> {
    palette: &'a Palette,
    poses: [&'a [Transform]; LANES],
    layout: Layout,
    floats: &'a mut [&'b mut [f32]; LANES],
    prefetch: &'a mut Prefetch,
    is_finite: &'a mut bool,
}

impl Lane8Task for Task<'_, '_> {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        let Self { palette, mut poses, layout, floats, prefetch, is_finite } = self;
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
        let mut sum = L::splat(0.0);
        // A block's joints go through one phase together, so that the processor has other work during each wait.
        let mut matrices = [[Row::default(); 12]; LANES];
        for (number, entries) in palette.entries.chunks(LANES).enumerate() {
            for (entry, matrix) in entries.iter().zip(&mut matrices) {
                let mut local = local_matrices::<L>(transforms(&poses, entry.joint));
                if let Some(parent) = entry.compensates {
                    local = local.compensated(scales(transforms(&poses, parent)));
                }
                store(local, matrix);
                for floats in &*floats {
                    Prefetch::line(floats, layout.floats() * entry.index as usize + 12);
                }
            }
            for (entry, matrix) in entries.iter().zip(&mut matrices) {
                let model = load::<L>(&slots[usize::from(entry.parent_slot) % SLOTS]) * load::<L>(matrix);
                store(model, matrix);
                if entry.slot != UNUSED_SLOT {
                    store(model, &mut slots[usize::from(entry.slot) % SLOTS]);
                }
                prefetch.advance();
            }
            let inverse_bind = palette.inverse_bind.get(number);
            for (lane, (entry, model)) in entries.iter().zip(&matrices).enumerate() {
                let index = entry.index as usize;
                let total = match inverse_bind.map(|factors| &factors[lane]) {
                    _ if index >= palette.len() => continue,
                    Some(factor) if layout == Layout::Columns => {
                        write_skinned_columns::<L>(model, factor, floats, index)
                    }
                    Some(factor) => write(load::<L>(model) * splat(from_factor(factor)), Layout::Rows, floats, index),
                    None => write(load::<L>(model), layout, floats, index),
                };
                sum = sum + total;
            }
        }
        *is_finite = L::all(sum.is_finite());
    }
}

/// Writes `model · factor` as 4×4, and gives the sum of its elements. A vector holds one element of two columns for
/// four characters, so that transposing it moves nothing between its halves.
#[inline(always)]
fn write_skinned_columns<L: Lane8>(
    model: &[Row; 12],
    factor: &Factor,
    floats: &mut [&mut [f32]; LANES],
    index: usize,
) -> L {
    let [a, b, c, d, e, f, g, h] = floats;
    write_half::<L, 0>(model, factor, [a, b, c, d], index) + write_half::<L, 1>(model, factor, [e, f, g, h], index)
}

#[inline(always)]
fn write_half<L: Lane8, const HALF: usize>(
    model: &[Row; 12],
    factor: &Factor,
    floats: [&mut [f32]; 4],
    index: usize,
) -> L {
    let model: &[[[f32; 4]; 2]; 12] = bytemuck::cast_ref(model);
    let mut first = [L::splat(0.0); 4];
    let mut second = [L::load(&Row([0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0])); 4];
    for row in 0..3 {
        let left = [&model[row][HALF], &model[3 + row][HALF], &model[6 + row][HALF], &model[9 + row][HALF]];
        [first[row], second[row]] = product_of_halves(left, load_factor::<L>(factor));
    }
    let sum = (first[0] + first[1]) + (first[2] + second[0]) + (second[1] + second[2]);
    let first = L::to_quads(first);
    let second = L::to_quads(second);
    for (lane, floats) in floats.into_iter().enumerate() {
        let [low, high] = [L::quad_of(lane), L::quad_of(lane + 4)];
        let matrix: [Row; 2] = bytemuck::cast([first[low], first[high], second[low], second[high]]);
        floats[16 * index..16 * index + 16].copy_from_slice(bytemuck::cast_slice(&matrix));
    }
    sum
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

/// Gives the sum of the elements.
#[inline(always)]
fn write<L: Lane8>(
    Affine { x, y, z, origin }: Affine<L>,
    layout: Layout,
    floats: &mut [&mut [f32]; LANES],
    index: usize,
) -> L {
    if layout == Layout::Rows {
        scatter(floats, 12 * index, [[x.x, y.x, z.x, origin.x], [x.y, y.y, z.y, origin.y], [x.z, y.z, z.z, origin.z]]);
    } else {
        let zero = L::splat(0.0);
        let last = [origin.x, origin.y, origin.z, L::splat(1.0)];
        scatter(floats, 16 * index, [[x.x, x.y, x.z, zero], [y.x, y.y, y.z, zero], [z.x, z.y, z.z, zero], last]);
    }
    let total = (x + y) + (z + origin);
    total.x + total.y + total.z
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
