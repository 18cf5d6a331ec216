//! A character's joints as matrices.

use kinerig_anim::{CollectVec, Transform};
use kinerig_kernels::matrices::{Layout, matrices_of_crowd, matrices_of_one, skin};
use kinerig_math::{Affine, InstructionSet, LANES, V3, with_standard_floats};
use kinerig_runtime::Palette;
use kinerig_runtime::executor::Executor;

use crate::character::Character;
use crate::group::{Group, Member};
use crate::rig::Rig;
use crate::usage_error::{UsageError, check_length};

/// A matrix as a renderer takes it: `[f32; 16]` is 4×4, column by column, and `[f32; 12]` is 3×4, row by row.
pub trait MatrixLayout: Copy + sealed::Sealed {}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
    impl Sealed for [f32; 16] {}
    impl Sealed for [f32; 12] {}
}

impl MatrixLayout for [f32; 16] {}
impl MatrixLayout for [f32; 12] {}

/// Which matrices each character writes, and how.
#[derive(Clone, Copy)]
pub(crate) struct MatrixRequest<'a> {
    palette: &'a Palette,
    layout: Layout,
}

impl<'a> MatrixRequest<'a> {
    /// Checks that the palette is for this rig's joints, and that there is room for the matrices of `characters`.
    pub fn new<M: MatrixLayout>(
        rig: &Rig,
        palette: &'a Palette,
        characters: usize,
        matrices: &[M],
    ) -> Result<Self, UsageError> {
        if palette.hierarchy != rig.model_palette().hierarchy {
            return Err(UsageError::Handle);
        }
        check_length(characters.saturating_mul(palette.len()), matrices.len())?;
        Ok(Self {
            palette,
            layout: if size_of::<M>() == size_of::<[f32; 16]>() { Layout::Columns } else { Layout::Rows },
        })
    }

    pub fn write(self, group: &mut Group<'_>, executor: &mut Executor) {
        let Self { palette, layout } = self;
        // A member that sleeps has no room for matrices.
        if group.len() < LANES || group.iter().any(|member| member.matrices.is_empty()) {
            for Member { character, matrices, .. } in group.iter_mut().filter(|member| !member.matrices.is_empty()) {
                matrices_of_one(executor.set, palette, character.local_pose(), layout, matrices);
            }
            return;
        }
        let mut poses = [&[][..]; LANES];
        let mut floats: [&mut [f32]; LANES] = Default::default();
        for (lane, Member { character, matrices, .. }) in group.iter_mut().enumerate() {
            poses[lane] = character.local_pose();
            floats[lane] = matrices;
        }
        matrices_of_crowd(executor.set, palette, poses, (layout, floats), &mut executor.prefetch);
    }
}

impl Rig {
    /// The palette of each joint's model-space matrix, scale compensation included.
    pub fn model_palette(&self) -> &Palette {
        &self.program.model_palette
    }

    /// The palette of a skin: for each bone `i`, the model matrix of `joints[i]` times `inverse_bind[i]`, which goes
    /// column by column. It serves any rig with the same hierarchy.
    pub fn skinning_palette(&self, joints: &[u32], inverse_bind: &[[f32; 16]]) -> Result<Palette, UsageError> {
        check_skin(self.skeleton().joints().len(), joints, inverse_bind)?;
        Ok(Palette::new(self.skeleton(), joints, &inverse_bind.iter().map(Affine::from_columns).collect_vec()))
    }
}

impl Character {
    /// Writes a palette's matrices for the last frame's pose. An element that overflows is 0.
    pub fn matrices<M: MatrixLayout>(&self, palette: &Palette, matrices: &mut [M]) -> Result<(), UsageError> {
        let request = MatrixRequest::new(&self.rig, palette, 1, matrices)?;
        self.write_matrices(request, bytemuck::cast_slice_mut(matrices));
        Ok(())
    }

    fn write_matrices(&self, MatrixRequest { palette, layout }: MatrixRequest<'_>, floats: &mut [f32]) {
        with_standard_floats(|| matrices_of_one(InstructionSet::best(), palette, self.local_pose(), layout, floats));
    }

    /// Writes the [matrices](Character::matrices) of [`Rig::model_palette`], column by column.
    pub fn model_pose(&self, matrices: &mut [[f32; 16]]) -> Result<(), UsageError> {
        self.matrices(self.rig.model_palette(), matrices)
    }

    /// One joint's matrix of [`Character::model_pose`]. It visits only that joint's ancestors.
    pub fn joint_in_model(&self, joint: usize) -> Result<[f32; 16], UsageError> {
        with_standard_floats(|| self.model_matrix(joint).map(columns))
    }

    /// One joint's matrix in the world, column by column, for what is attached to it.
    pub fn joint_in_world(&self, joint: usize) -> Result<[f32; 16], UsageError> {
        with_standard_floats(|| Ok(columns(matrix_of(&self.root()) * self.model_matrix(joint)?)))
    }

    fn model_matrix(&self, joint: usize) -> Result<Affine<f32>, UsageError> {
        let joints = self.rig.skeleton().joints();
        let pose = self.local_pose();
        joints.get(joint).ok_or(UsageError::Index)?;
        let ancestry = || std::iter::successors(Some(joint), |&joint| joints[joint].parent);
        // The product goes from the top down, as a palette's does, so a long line is taken in stretches.
        let mut stretch = [0; 128];
        let mut left = ancestry().count();
        let mut model = Affine::identity();
        while left > 0 {
            let count = left.min(stretch.len());
            left -= count;
            stretch.iter_mut().zip(ancestry().skip(left)).for_each(|(place, joint)| *place = joint);
            for &joint in stretch[..count].iter().rev() {
                let local = matrix_of(&pose[joint]);
                let parent = joints[joint].parent.filter(|_| joints[joint].compensated);
                model = model * parent.map_or(local, |parent| local.compensated(pose[parent].scale().into()));
            }
        }
        Ok(model)
    }
}

fn matrix_of(local: &Transform) -> Affine<f32> {
    Affine::from_scaled_rotation(local.translation().into(), local.rotation().into()).scaled(local.scale().into())
}

/// An element that overflows is 0.
fn columns(Affine { x, y, z, origin }: Affine<f32>) -> [f32; 16] {
    let finite = |x: f32| if x.is_finite() { x } else { 0.0 };
    let column = |v: V3<f32>, w: f32| [finite(v.x), finite(v.y), finite(v.z), w];
    bytemuck::cast([column(x, 0.0), column(y, 0.0), column(z, 0.0), column(origin, 1.0)])
}

fn check_skin(joint_count: usize, joints: &[u32], inverse_bind: &[[f32; 16]]) -> Result<(), UsageError> {
    check_length(joints.len(), inverse_bind.len())?;
    if joints.iter().any(|&joint| joint as usize >= joint_count) { Err(UsageError::Index) } else { Ok(()) }
}

/// Writes `model_pose[joints[i]] · inverse_bind[i]` for each bone `i` of a skin, with the same bits everywhere.
/// Matrices go column by column, as [`Character::model_pose`] writes them. A [`Rig::skinning_palette`] gives the same
/// in one faster call.
pub fn skinning_matrices(
    model_pose: &[[f32; 16]],
    joints: &[u32],
    inverse_bind: &[[f32; 16]],
    matrices: &mut [[f32; 16]],
) -> Result<(), UsageError> {
    check_length(joints.len(), matrices.len())?;
    check_skin(model_pose.len(), joints, inverse_bind)?;
    with_standard_floats(|| skin(InstructionSet::best(), model_pose, (joints, inverse_bind), matrices));
    Ok(())
}
