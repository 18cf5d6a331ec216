//! Model and skinning matrices, for a character or a whole crowd.

use std::mem::MaybeUninit;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use kinerig::{Character, Crowd, UsageError};

use crate::frames::transforms;
use crate::ground::{Ground, checked};
use crate::pointers::{array, check_count, non_null, out_array, write_out};
use crate::rig::Rig;
use crate::status::{Outcome, Status, free, guard};
use crate::types::{Matrix, Transform, enum_value};

/// A list of matrices to take from a pose. It serves any rig with the hierarchy of the one that it was made from.
pub struct Palette(pub(crate) kinerig::Palette);

/// How a matrix lies in memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Layout {
    /// 16 floats: 4 × 4, column by column.
    Columns = 0,
    /// 12 floats: 3 × 4, row by row.
    Rows = 1,
}

pub(crate) fn layout_of(layout: u32) -> Outcome<Layout> {
    enum_value(&[Layout::Columns, Layout::Rows], layout, "KinerigLayout").copied()
}

/// The floats as the matrices of this many characters.
pub(crate) fn as_matrices<'a, M: Pod>(
    floats: &'a mut [f32],
    palette: &Palette,
    characters: usize,
) -> Outcome<&'a mut [M]> {
    check_count(characters * palette.0.len() * size_of::<M>() / size_of::<f32>(), floats.len())?;
    Ok(cast_slice_mut(floats))
}

/// Makes the palette of each of the rig's joints' model-space matrices.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_palette_new_model(rig: Option<&Rig>, out: Option<&mut MaybeUninit<Box<Palette>>>) -> Status {
    guard(|| write_out(out, || Ok(Box::new(Palette(non_null(rig, "rig")?.rig.model_palette().clone())))))
}

/// Makes the palette of a skin: for each bone `i`, the model matrix of `joints[i]` times `inverse_bind[i]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_palette_new_skinning(
    rig: Option<&Rig>,
    joints: *const u32,
    inverse_bind: *const Matrix,
    bone_count: usize,
    out: Option<&mut MaybeUninit<Box<Palette>>>,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (joints, inverse_bind) =
            unsafe { (array(joints, bone_count, "joints")?, array(inverse_bind, bone_count, "inverse_bind")?) };
        let rig = &non_null(rig, "rig")?.rig;
        write_out(out, || Ok(Box::new(Palette(rig.skinning_palette(joints, cast_slice(inverse_bind))?))))
    })
}

/// Frees a palette.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_palette_free(palette: Option<Box<Palette>>) {
    free(palette);
}

/// Writes a palette's matrices for the last frame's pose, in a `KinerigLayout`. `count` is in floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_matrices(
    character: Option<&Character>,
    palette: Option<&Palette>,
    layout: u32,
    out: *mut f32,
    count: usize,
) -> Status {
    guard(|| {
        let character = non_null(character, "character")?;
        let palette = non_null(palette, "palette")?;
        // SAFETY: the header's contract.
        let out = unsafe { out_array(out, count) }?;
        Ok(match layout_of(layout)? {
            Layout::Columns => character.matrices::<[f32; 16]>(&palette.0, as_matrices(out, palette, 1)?),
            Layout::Rows => character.matrices::<[f32; 12]>(&palette.0, as_matrices(out, palette, 1)?),
        }?)
    })
}

/// Gives one joint's matrix of `kinerig_character_model_pose`. It visits only that joint's ancestors.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_joint_in_model(
    character: Option<&Character>,
    joint: usize,
    out: Option<&mut MaybeUninit<Matrix>>,
) -> Status {
    guard(|| write_out(out, || Ok(Matrix { columns: non_null(character, "character")?.joint_in_model(joint)? })))
}

/// Gives one joint's matrix in the world, for what is attached to it.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_joint_in_world(
    character: Option<&Character>,
    joint: usize,
    out: Option<&mut MaybeUninit<Matrix>>,
) -> Status {
    guard(|| write_out(out, || Ok(Matrix { columns: non_null(character, "character")?.joint_in_world(joint)? })))
}

/// Like `kinerig_character_matrices`, for each character in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_matrices(
    crowd: Option<&mut Crowd>,
    palette: Option<&Palette>,
    layout: u32,
    out: *mut f32,
    count: usize,
) -> Status {
    guard(|| {
        let crowd = non_null(crowd, "crowd")?;
        let palette = non_null(palette, "palette")?;
        let characters = crowd.len();
        // SAFETY: the header's contract.
        let out = unsafe { out_array(out, count) }?;
        Ok(match layout_of(layout)? {
            Layout::Columns => crowd.matrices::<[f32; 16]>(&palette.0, as_matrices(out, palette, characters)?),
            Layout::Rows => crowd.matrices::<[f32; 12]>(&palette.0, as_matrices(out, palette, characters)?),
        }?)
    })
}

/// `kinerig_crowd_evaluate_on` and then `kinerig_crowd_matrices`. It is faster than the two, since each pose is still
/// in the cache. The matrices of a character are written in the frame in which it falls asleep, and then left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_evaluate_into(
    crowd: Option<&mut Crowd>,
    ground: Option<&Ground>,
    first: usize,
    end: usize,
    dt: *const f32,
    dt_count: usize,
    pose: *const Transform,
    pose_count: usize,
    palette: Option<&Palette>,
    layout: u32,
    out: *mut f32,
    count: usize,
) -> Status {
    guard(|| {
        let crowd = non_null(crowd, "crowd")?;
        let palette = non_null(palette, "palette")?;
        let ground = checked(ground)?;
        let characters = crowd.len();
        // SAFETY: the header's contract.
        let (dt, pose, out) =
            unsafe { (array(dt, dt_count, "dt")?, transforms(pose, pose_count)?, out_array(out, count)?) };
        let result: Result<(), UsageError> = match layout_of(layout)? {
            Layout::Columns => crowd.evaluate_into::<[f32; 16]>(
                ground,
                first..end,
                dt,
                pose,
                &palette.0,
                as_matrices(out, palette, characters)?,
            ),
            Layout::Rows => crowd.evaluate_into::<[f32; 12]>(
                ground,
                first..end,
                dt,
                pose,
                &palette.0,
                as_matrices(out, palette, characters)?,
            ),
        };
        Ok(result?)
    })
}
