//! The matrices of one character. A matrix is two rows of lanes, each with two columns.

use kinerig_anim::Transform;
use kinerig_math::{Affine, InstructionSet, LANES, Lane8, Lane8Task, Row};
use kinerig_runtime::palette::{Factor, IDENTITY_SLOT, Palette, PaletteBlock, PaletteEntry, SLOTS};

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
        let Self { palette, pose, layout, floats, is_finite } = self;
        let mut slots: [Matrix; SLOTS] = bytemuck::Zeroable::zeroed();
        slots[usize::from(IDENTITY_SLOT)] = IDENTITY;
        let mut writer = Writer::<L, ZEROES_OVERFLOWS> { slots: &mut slots, layout, floats, sum: L::splat(0.0) };
        let mut inverse_bind = palette.inverse_bind.as_flattened().as_chunks::<4>().0.iter();
        // Local matrices are a long chain of latencies, so they are found a block ahead of their use.
        let mut two_blocks = [[Factor::default(); 2]; 2];
        for ahead in 0..=palette.blocks.len() {
            if let Some(block) = palette.blocks.get(ahead) {
                two_blocks[ahead % 2] = locals::<L>(block, pose);
            }
            let Some(block) = palette.blocks.get(ahead.wrapping_sub(1)) else { continue };
            for (entries, locals) in block.entries.as_chunks::<4>().0.iter().zip(&two_blocks[(ahead + 1) % 2]) {
                let four = Four { entries, locals, inverse_bind: inverse_bind.next() };
                if ZEROES_OVERFLOWS {
                    for index in 0..4 {
                        writer.write(four, index);
                    }
                } else {
                    // With a constant index, each shuffle stays within its 128 bits.
                    writer.write(four, 0);
                    writer.write(four, 1);
                    writer.write(four, 2);
                    writer.write(four, 3);
                }
            }
        }
        *is_finite = L::all(writer.sum.is_finite());
    }
}

/// Half a block.
#[derive(Clone, Copy)]
struct Four<'a> {
    entries: &'a [PaletteEntry; 4],
    /// Where a [`Factor`] has one element four times, this has that element of each of the local matrices.
    locals: &'a Factor,
    inverse_bind: Option<&'a [Factor; 4]>,
}

struct Writer<'a, L, const ZEROES_OVERFLOWS: bool> {
    slots: &'a mut [Matrix; SLOTS],
    layout: Layout,
    floats: &'a mut [f32],
    /// Of all elements so far.
    sum: L,
}

impl<L: Lane8, const ZEROES_OVERFLOWS: bool> Writer<'_, L, ZEROES_OVERFLOWS> {
    /// Finds and writes the matrix of one of four entries.
    #[inline(always)]
    fn write(&mut self, four: Four<'_>, index: usize) {
        let entry = &four.entries[index];
        let [low, high] = [index as u32, index as u32 + 4];
        let mut local = [L::splat(0.0); 6];
        for (spread, row) in local.iter_mut().zip(four.locals) {
            *spread = L::permuted(row, &[low, low, low, low, high, high, high, high]);
        }
        let mut matrix = product(&self.slots[usize::from(entry.parent_slot) % SLOTS], local);
        if ZEROES_OVERFLOWS {
            matrix = without_overflows(matrix);
        }
        let model = &mut self.slots[usize::from(entry.slot) % SLOTS];
        *model = to_rows(matrix);
        if let Some(inverse_bind) = four.inverse_bind {
            matrix = product(model, load_factor(&inverse_bind[index]));
        }
        if ZEROES_OVERFLOWS {
            matrix = without_overflows(matrix);
        }
        self.sum = self.sum + (matrix[0] + matrix[1]);
        write(matrix, self.layout, self.floats, entry.index as usize);
    }
}

/// The local matrices of each half of a block: see [`Four::locals`].
#[inline(always)]
fn locals<L: Lane8>(block: &PaletteBlock, pose: &[Transform]) -> [Factor; 2] {
    let mut transforms = [&Transform::IDENTITY; LANES];
    for lane in 0..LANES {
        transforms[lane] = &pose[block.entries[lane].joint as usize];
    }
    let mut local = local_matrices::<L>(transforms);
    if block.is_compensated {
        local = local.compensated(scales(compensated_parents(block, pose)));
    }
    let Affine { x, y, z, origin } = local;
    let [a, b, c] = [halves(x.x, y.x), halves(x.y, y.y), halves(x.z, y.z)];
    let [d, e, f] = [halves(z.x, origin.x), halves(z.y, origin.y), halves(z.z, origin.z)];
    [[a[0], b[0], c[0], d[0], e[0], f[0]], [a[1], b[1], c[1], d[1], e[1], f[1]]]
}

/// The low halves of two vectors, and their high halves.
#[inline(always)]
fn halves<L: Lane8>(first: L, second: L) -> [Row; 2] {
    let first: [[f32; 4]; 2] = bytemuck::cast(first.to_row());
    let second: [[f32; 4]; 2] = bytemuck::cast(second.to_row());
    [bytemuck::cast([first[0], second[0]]), bytemuck::cast([first[1], second[1]])]
}

#[cold]
fn compensated_parents<'a>(block: &PaletteBlock, pose: &'a [Transform]) -> [&'a Transform; LANES] {
    block.entries.map(|entry| entry.compensates.map_or(&Transform::IDENTITY, |parent| &pose[parent as usize]))
}

#[inline(always)]
fn to_rows<L: Lane8>([first, second]: [L; 2]) -> Matrix {
    [first.to_row(), second.to_row()]
}

/// A matrix as a [`Factor`].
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
    } else if let Some(columns) = floats.as_chunks_mut::<16>().0.get_mut(index) {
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
