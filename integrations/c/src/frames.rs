//! Instances and crowds, and their frames.

use std::mem::MaybeUninit;

use kinerig::{Character, Crowd, Instance};

use crate::pointers::{array, invalid, non_null, write_out};
use crate::rig::Rig;
use crate::status::{Failure, Outcome, Status, free, guard};
use crate::types::Transform;

/// A failed allocation would end the process, so a count that must be a mistake is refused.
fn check_size(count: usize) -> Outcome<usize> {
    let most = 1 << 20;
    if count <= most { Ok(count) } else { Err(invalid(format!("a crowd holds up to {most} characters"))) }
}

fn check_index(crowd: &Crowd, index: usize) -> Outcome<usize> {
    let missing = || Failure::new(Status::NotFound, format!("no character {index} in a crowd of {}", crowd.len()));
    (index < crowd.len()).then_some(index).ok_or_else(missing)
}

/// # Safety
/// As for [`array`].
pub(crate) unsafe fn transforms<'a>(pose: *const Transform, count: usize) -> Outcome<&'a [kinerig::Transform]> {
    // SAFETY: the caller sees to it.
    unsafe { array(pose, count, "pose") }.map(bytemuck::cast_slice)
}

/// Makes a character in its rest pose, with default inputs.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_instance_new(rig: Option<&Rig>, out: Option<&mut MaybeUninit<Box<Instance>>>) -> Status {
    guard(|| write_out(out, || Ok(Box::new(Instance::new(&non_null(rig, "rig")?.rig)))))
}

/// Frees an instance and its character.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_instance_free(instance: Option<Box<Instance>>) {
    free(instance);
}

/// Gives its character, which lasts as long as the instance.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_instance_character(
    instance: Option<&mut Instance>,
    out: Option<&mut MaybeUninit<*mut Character>>,
) -> Status {
    guard(|| write_out(out, || Ok(&raw mut **non_null(instance, "instance")?)))
}

/// Runs a frame of `dt` seconds on the host's local pose, or on the rest pose if `count` is 0. A `dt` that is negative or
/// not finite acts as 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_instance_evaluate(
    instance: Option<&mut Instance>,
    dt: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| Ok(non_null(instance, "instance")?.evaluate(dt, unsafe { transforms(pose, count) }?)?))
}

/// Runs the stages from `first` up to, but not including, `end`. A range from 0 begins the frame. A later one ignores
/// `dt` and goes on from the working pose, in which `pose`, unless `count` is 0, replaces the host's own joints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_instance_evaluate_stages(
    instance: Option<&mut Instance>,
    first: usize,
    end: usize,
    dt: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| Ok(non_null(instance, "instance")?.evaluate_stages(first..end, dt, unsafe { transforms(pose, count) }?)?))
}

/// Holds a pose for up to 60 seconds, so that whatever settles over time has settled. The clock and the root stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_instance_warm_up(
    instance: Option<&mut Instance>,
    seconds: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| Ok(non_null(instance, "instance")?.warm_up(seconds, unsafe { transforms(pose, count) }?)?))
}

/// Changes to an edited rig, keeping the inputs, clock, root and state that the two have in common.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_instance_reload(instance: Option<&mut Instance>, rig: Option<&Rig>) -> Status {
    guard(|| {
        non_null(instance, "instance")?.reload(&non_null(rig, "rig")?.rig);
        Ok(())
    })
}

/// Makes up to 1,048,576 characters, to be evaluated on `threads` threads, of which the caller's is one.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_new(
    rig: Option<&Rig>,
    count: usize,
    threads: usize,
    out: Option<&mut MaybeUninit<Box<Crowd>>>,
) -> Status {
    let make = || {
        let mut crowd = Box::new(Crowd::new(&non_null(rig, "rig")?.rig, check_size(count)?));
        crowd.set_threads(threads);
        Ok(crowd)
    };
    guard(|| write_out(out, make))
}

/// Frees a crowd and its characters.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_free(crowd: Option<Box<Crowd>>) {
    free(crowd);
}

/// Adds new characters at the end, or drops the last ones. Pointers to its characters must be fetched again.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_resize(crowd: Option<&mut Crowd>, count: usize) -> Status {
    guard(|| {
        non_null(crowd, "crowd")?.resize(check_size(count)?);
        Ok(())
    })
}

/// Exchanges two characters, such as to drop one.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_swap(crowd: Option<&mut Crowd>, a: usize, b: usize) -> Status {
    guard(|| {
        let crowd = non_null(crowd, "crowd")?;
        let a = check_index(crowd, a)?;
        let b = check_index(crowd, b)?;
        crowd.swap(a, b);
        Ok(())
    })
}

/// Gives the character at a place. The pointer lasts until the crowd is resized or freed.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_character(
    crowd: Option<&mut Crowd>,
    index: usize,
    out: Option<&mut MaybeUninit<*mut Character>>,
) -> Status {
    guard(|| {
        let crowd = non_null(crowd, "crowd")?;
        write_out(out, || check_index(crowd, index).map(|index| &raw mut crowd[index]))
    })
}

/// Like `kinerig_instance_evaluate`. `pose` holds each character's transforms in turn, `count` of them in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_evaluate(
    crowd: Option<&mut Crowd>,
    dt: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| Ok(non_null(crowd, "crowd")?.evaluate(dt, unsafe { transforms(pose, count) }?)?))
}

/// Like `kinerig_instance_evaluate_stages`. `dt` holds one time step for all, or one for each character.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_evaluate_stages(
    crowd: Option<&mut Crowd>,
    first: usize,
    end: usize,
    dt: *const f32,
    dt_count: usize,
    pose: *const Transform,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (dt, pose) = unsafe { (array(dt, dt_count, "dt")?, transforms(pose, count)?) };
        Ok(non_null(crowd, "crowd")?.evaluate_stages(first..end, dt, pose)?)
    })
}

/// Like `kinerig_instance_warm_up`, for every character.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_warm_up(
    crowd: Option<&mut Crowd>,
    seconds: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| Ok(non_null(crowd, "crowd")?.warm_up(seconds, unsafe { transforms(pose, count) }?)?))
}

/// Like `kinerig_instance_reload`, for every character.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_reload(crowd: Option<&mut Crowd>, rig: Option<&Rig>) -> Status {
    guard(|| {
        non_null(crowd, "crowd")?.reload(&non_null(rig, "rig")?.rig);
        Ok(())
    })
}

/// Like `kinerig_character_shift_origin`, for every character.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_crowd_shift_origin(crowd: Option<&mut Crowd>, x: f32, y: f32, z: f32) -> Status {
    guard(|| non_null(crowd, "crowd").map(|crowd| crowd.shift_origin([x, y, z].into())))
}
