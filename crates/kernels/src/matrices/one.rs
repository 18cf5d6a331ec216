//! The matrices of one character. A matrix is two rows of lanes, each with two columns.

use kinerig_anim::Transform;
use kinerig_math::{Affine, InstructionSet, LANES, Lane8, Lane8Task, Row, V3};
use kinerig_runtime::palette::{IDENTITY_SLOT, Palette, PaletteBlock, SLOTS};

use super::{Layout, load_factor, local_matrices, product_of_halves, scales};

type Matrix = [Row; 2];

const IDENTITY: Matrix = [Row([1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]), Row([0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0])];

/// Writes a palette's matrices for one pose. An element that overflows is 0.
pub fn matrices_of_one(set: InstructionSet, palette: &Palette, pose: &[Transform], layout: Layout, floats: &mut [f32]) {
    let mut is_finite = true;
    set.run8(Task::<false> { palette, pose, layout, floats, is_finite: &mut is_finite });
    if !is_finite {
        InstructionSet::BASELINE.run8(Task::<true> { palette, pose, layout, floats, is_finite: &mut is_finite });
    }
}

/// Unless `ZEROES_OVERFLOWS`, it only reports whether there were any.
struct Task<'a, const ZEROES_OVERFLOWS: bool> {
    palette: &'a Palette,
    pose: &'a [Transform],
    layout: Layout,
    floats: &'a mut [f32],
    is_finite: &'a mut bool,
}

impl<const ZEROES_OVERFLOWS: bool> Lane8Task for Task<'_, ZEROES_OVERFLOWS> {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        match self.layout {
            Layout::Columns if !ZEROES_OVERFLOWS => self.write_all::<L>(Layout::Columns),
            layout => self.write_all::<L>(layout),
        }
    }
}

impl<const ZEROES_OVERFLOWS: bool> Task<'_, ZEROES_OVERFLOWS> {
    #[inline(always)]
    fn write_all<L: Lane8>(self, layout: Layout) {
        let Self { palette, pose, floats, is_finite, .. } = self;
        let mut slots: [Matrix; SLOTS] = bytemuck::Zeroable::zeroed();
        slots[usize::from(IDENTITY_SLOT)] = IDENTITY;
        let mut sum = L::splat(0.0);
        for (index, block) in palette.blocks.iter().enumerate() {
            let locals = locals::<L>(block, pose);
            let inverse_bind = palette.inverse_bind.get(index);
            for lane in 0..LANES {
                let entry = &block.entries[lane];
                let mut matrix = product(&slots[usize::from(entry.parent_slot) % SLOTS], factor::<L>(&locals[lane]));
                if ZEROES_OVERFLOWS {
                    matrix = without_overflows(matrix);
                }
                let model = &mut slots[usize::from(entry.slot) % SLOTS];
                *model = to_rows(matrix);
                if let Some(inverse_bind) = inverse_bind {
                    matrix = product(model, load_factor(&inverse_bind[lane]));
                }
                if ZEROES_OVERFLOWS {
                    matrix = without_overflows(matrix);
                }
                sum = sum + (matrix[0] + matrix[1]);
                write(matrix, layout, floats, entry.index as usize);
            }
        }
        *is_finite = L::all(sum.is_finite());
    }
}

#[inline(always)]
fn locals<L: Lane8>(block: &PaletteBlock, pose: &[Transform]) -> [Matrix; LANES] {
    let mut transforms = [&Transform::IDENTITY; LANES];
    for lane in 0..LANES {
        transforms[lane] = &pose[block.entries[lane].joint as usize];
    }
    let mut local = local_matrices::<L>(transforms);
    if block.is_compensated {
        local = local.compensated(scales(compensated_parents(block, pose)));
    }
    let Affine { x, y, z, origin } = local;
    // A product does not read the last row of its right side.
    let columns = [column(x), column(y), column(z), column(origin)];
    let mut matrices = [IDENTITY; LANES];
    for (lane, matrix) in matrices.iter_mut().enumerate() {
        let quad = L::quad_of(lane);
        *matrix = bytemuck::cast([columns[0][quad], columns[1][quad], columns[2][quad], columns[3][quad]]);
    }
    matrices
}

#[inline(always)]
fn column<L: Lane8>(v: V3<L>) -> L::Quads {
    L::to_quads([v.x, v.y, v.z, v.z])
}

#[cold]
fn compensated_parents<'a>(block: &PaletteBlock, pose: &'a [Transform]) -> [&'a Transform; LANES] {
    block.entries.map(|entry| entry.compensates.map_or(&Transform::IDENTITY, |parent| &pose[parent as usize]))
}

#[inline(always)]
fn to_rows<L: Lane8>([first, second]: [L; 2]) -> Matrix {
    [first.to_row(), second.to_row()]
}

/// A matrix as a [`Factor`](kinerig_runtime::palette::Factor).
#[inline(always)]
fn factor<L: Lane8>([first, second]: &Matrix) -> [L; 6] {
    const X: [u32; LANES] = [0, 0, 0, 0, 4, 4, 4, 4];
    const Y: [u32; LANES] = [1, 1, 1, 1, 5, 5, 5, 5];
    const Z: [u32; LANES] = [2, 2, 2, 2, 6, 6, 6, 6];
    [
        L::permuted(first, &X),
        L::permuted(first, &Y),
        L::permuted(first, &Z),
        L::permuted(second, &X),
        L::permuted(second, &Y),
        L::permuted(second, &Z),
    ]
}

#[inline(always)]
fn product<L: Lane8>(left: &Matrix, right: [L; 6]) -> [L; 2] {
    let [x, y, z, origin]: &[[f32; 4]; 4] = bytemuck::cast_ref(left);
    product_of_halves([x, y, z, origin], right)
}

#[inline(always)]
fn without_overflows<L: Lane8>([first, second]: [L; 2]) -> [L; 2] {
    let zero = L::splat(0.0);
    let mut second = L::select(second.is_finite(), second, zero).to_row();
    second.0[LANES - 1] = 1.0;
    [L::select(first.is_finite(), first, zero), L::load(&second)]
}

/// Writes nothing if the index is past the end.
#[inline(always)]
fn write<L: Lane8>(matrix: [L; 2], layout: Layout, floats: &mut [f32], index: usize) {
    if layout == Layout::Rows {
        let columns: [f32; 16] = bytemuck::cast(to_rows(matrix));
        let Some(rows) = floats.get_mut(12 * index..12 * index + 12) else { return };
        for i in 0..12 {
            rows[i] = columns[i % 4 * 4 + i / 4];
        }
    } else if let Some(columns) = floats.get_mut(16 * index..16 * index + 16) {
        // This turns −0 into +0 in the last row alone.
        let zeros = L::load(&Row([-0.0, -0.0, -0.0, 0.0, -0.0, -0.0, -0.0, 0.0]));
        columns.copy_from_slice(bytemuck::cast_slice(&to_rows([matrix[0] + zeros, matrix[1] + zeros])));
    }
}

/// Writes `model_pose[joints[i]] · inverse_bind[i]` for each bone `i`. An element that overflows is 0.
pub fn skin(set: InstructionSet, model_pose: &[[f32; 16]], bones: (&[u32], &[[f32; 16]]), matrices: &mut [[f32; 16]]) {
    struct Skin<'a>(&'a [[f32; 16]], (&'a [u32], &'a [[f32; 16]]), &'a mut [[f32; 16]]);
    impl Lane8Task for Skin<'_> {
        #[inline(always)]
        fn run<L: Lane8>(self) {
            let Self(model_pose, (joints, inverse_bind), matrices) = self;
            let is_xyz = L::load(&Row([1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.0])).above(0.0);
            let last_row = L::load(&Row([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]));
            for ((matrix, &joint), &inverse_bind) in matrices.iter_mut().zip(joints).zip(inverse_bind) {
                let model = &bytemuck::cast(model_pose[joint as usize]);
                let [first, second] = product(model, factor::<L>(&bytemuck::cast(inverse_bind)));
                let first = L::select(is_xyz & first.is_finite(), first, L::splat(0.0));
                let second = L::select(is_xyz & second.is_finite(), second, last_row);
                write([first, second], Layout::Columns, matrix, 0);
            }
        }
    }
    set.run8(Skin(model_pose, bones, matrices));
}
