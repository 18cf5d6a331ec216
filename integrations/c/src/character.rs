//! One character's inputs and results. Results are copied out, so the host never holds a pointer into a frame.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};
use kinerig::glam::{Quat, Vec3};
use kinerig::{Character, InputId, OutputId, Value};

use crate::pointers::{array, check_count, copy, invalid, non_null, out_array, text, write_list, write_out};
use crate::status::{Failure, Outcome, Status, guard};
use crate::types::{Matrix, Transform};

/// Runs `work` on the argument `character`.
#[inline]
fn with<C>(character: Option<C>, work: impl FnOnce(C) -> Outcome) -> Status {
    guard(|| work(non_null(character, "character")?))
}

#[cold]
fn no_value(count: usize) -> Failure {
    Failure::new(Status::WrongLength, format!("a value has 1, 3 or 4 floats, not {count}"))
}

/// Sets an input until it is set again: 1 float for a number, a curve or a choice's option, 3 for a vector, 4 for a
/// rotation. Here as in every setter, a value that is not finite is counted and otherwise ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_set_input(
    character: Option<&mut Character>,
    input: u64,
    value: *const f32,
    count: usize,
) -> Status {
    with(character, |character| {
        let input = InputId(input);
        // SAFETY: the header's contract.
        Ok(match *unsafe { array(value, count, "value") }? {
            [x] => character.set_input(input, x),
            [x, y, z] => character.set_input(input, Vec3::new(x, y, z)),
            [x, y, z, w] => character.set_input(input, Quat::from_xyzw(x, y, z, w)),
            _ => return Err(no_value(count)),
        }?)
    })
}

/// Sets a bool input, or fires a trigger for one frame.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_bool(character: Option<&mut Character>, input: u64, value: bool) -> Status {
    with(character, |character| Ok(character.set_input(InputId(input), value)?))
}

/// Sets the morph weights that each frame starts from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_set_morphs(
    character: Option<&mut Character>,
    weights: *const f32,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    with(character, |character| Ok(character.set_morphs(unsafe { array(weights, count, "weights") }?)?))
}

/// Places model space in the world.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_root(character: Option<&mut Character>, root: Option<&Transform>) -> Status {
    with(character, |character| non_null(root, "root").map(|root| character.set_root(cast(*root))))
}

/// Sets the root after a jump. Whatever follows motion over time starts afresh, with no kick.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_teleport(character: Option<&mut Character>, root: Option<&Transform>) -> Status {
    with(character, |character| non_null(root, "root").map(|root| character.teleport(cast(*root))))
}

/// Makes a point of the world its new origin. Call it between frames, as the host subtracts that point from all else.
/// The root, the position inputs and all that operators remember of the world move along.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_shift_origin(character: Option<&mut Character>, x: f32, y: f32, z: f32) -> Status {
    guard(|| non_null(character, "character").map(|character| character.shift_origin(Vec3::new(x, y, z))))
}

/// Puts it to sleep, or wakes it. Frames pass a sleeping character by: its clock stops, its pose stays, and it has no
/// root motion and no events. If its root is set elsewhere meanwhile, it wakes as from a teleport.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_asleep(character: Option<&mut Character>, asleep: bool) -> Status {
    guard(|| non_null(character, "character").map(|character| character.set_asleep(asleep)))
}

/// Runs its rig only once in so many `frames`, from 1 to 255, and interpolates between. The host still evaluates every
/// frame. Characters whose `phase` differs take turns, so in a crowd give each its index.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_update_interval(
    character: Option<&mut Character>,
    frames: u32,
    phase: usize,
) -> Status {
    guard(|| non_null(character, "character").map(|character| character.set_update_interval(frames, phase)))
}

/// Makes it as new, but for its seed.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_reset(character: Option<&mut Character>) -> Status {
    guard(|| non_null(character, "character").map(Character::reset))
}

/// Sets the number from which all of its randomness follows. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_seed(character: Option<&mut Character>, seed: u64) -> Status {
    guard(|| non_null(character, "character").map(|character| character.set_seed(seed)))
}

/// Sets the level of detail. Stages whose `lod` is lower fade out and stop, and the others fade in. Before the first
/// frame, or that after a teleport or a reset, there is no fade. Default 0, the most detailed.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_lod(character: Option<&mut Character>, lod: u32) -> Status {
    guard(|| non_null(character, "character").map(|character| character.set_lod(lod)))
}

/// Sets a factor, within 0 to 1, on the weight of a stage. Default 1.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_stage_weight(
    character: Option<&mut Character>,
    stage: usize,
    weight: f32,
) -> Status {
    with(character, |character| Ok(character.set_stage_weight(stage, weight)?))
}

/// Gives the sum of its time steps, in seconds.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_time(character: Option<&Character>, out: Option<&mut MaybeUninit<f64>>) -> Status {
    with(character, |character| write_out(out, || Ok(character.time())))
}

/// Gives how many inputs, pose channels and time steps were not finite.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_non_finite_inputs(
    character: Option<&Character>,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    with(character, |character| write_out(out, || Ok(character.non_finite_inputs())))
}

/// Gives where model space is in the world, after any root motion.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_root(
    character: Option<&Character>,
    out: Option<&mut MaybeUninit<Transform>>,
) -> Status {
    with(character, |character| write_out(out, || Ok(cast(character.root()))))
}

/// Gives how the last frame moved the root, in the space that the root had before.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_root_motion(
    character: Option<&Character>,
    out: Option<&mut MaybeUninit<Transform>>,
) -> Status {
    with(character, |character| write_out(out, || Ok(cast(character.root_motion()))))
}

/// Copies the last frame's local pose: a transform for each of the rig's joints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_local_pose(
    character: Option<&Character>,
    out: *mut Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    with(character, |character| copy(cast_slice(character.local_pose()), unsafe { out_array(out, count) }?))
}

/// Writes the model-space matrix of each of the rig's joints, scale compensation included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_model_pose(
    character: Option<&Character>,
    out: *mut Matrix,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    with(character, |character| Ok(character.model_pose(cast_slice_mut(unsafe { out_array(out, count) }?))?))
}

/// Copies the last frame's morph weights.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_morphs(
    character: Option<&Character>,
    out: *mut f32,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    with(character, |character| copy(character.morphs(), unsafe { out_array(out, count) }?))
}

/// Copies the last frame's value of an output: 1 float for a number or a bool, 3 for a vector, 4 for a rotation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_output(
    character: Option<&Character>,
    output: u64,
    out: *mut f32,
    count: usize,
) -> Status {
    with(character, |character| {
        // SAFETY: the header's contract.
        let out = unsafe { out_array(out, count) }?;
        match character.output(OutputId(output))? {
            // A copy of a known length needs no call.
            Value::Float(x) => copy(&[x], out),
            value => copy(value.floats(), out),
        }
    })
}

/// Writes, for each of the rig's events, whether one of that name fired in the last frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_events(
    character: Option<&Character>,
    out: *mut bool,
    count: usize,
) -> Status {
    with(character, |character| {
        // SAFETY: the header's contract; a bool is a byte.
        let flags = unsafe { out_array(out.cast::<u8>(), count) }?;
        check_count(character.rig().events().len(), count)?;
        flags.fill(0);
        for fired in character.events() {
            flags.iter_mut().zip(character.rig().events()).for_each(|(flag, name)| *flag |= u8::from(name == fired));
        }
        Ok(())
    })
}

/// One firing of an event.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Event {
    /// Its index among the rig's events.
    pub index: u32,
    /// The seconds from the start of the frame. An event on a condition has the frame's end.
    pub time: f32,
}

/// Writes up to `capacity` firings of events in the last frame, in the order of their times, and to `count` how many
/// there are. That is at most 64 more than the rig's `events`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_timed_events(
    character: Option<&Character>,
    out: *mut Event,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    with(character, |character| {
        let events = character.timed_events().map(|event| Event { index: event.index as u32, time: event.time });
        // SAFETY: the header's contract.
        write_list(events, unsafe { out_array(out, capacity) }?, count)
    })
}

/// Writes all that it holds into the rig's `snapshot_bytes`. Restoring them and replaying gives the same bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_snapshot(
    character: Option<&Character>,
    out: *mut u8,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    with(character, |character| Ok(character.write_snapshot(unsafe { out_array(out, count) }?)?))
}

/// Goes back to a snapshot, taken in an instance or a crowd. One that is damaged, or of another rig or motion database,
/// is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_restore(
    character: Option<&mut Character>,
    snapshot: *const u8,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    with(character, |character| Ok(character.restore(unsafe { array(snapshot, count, "snapshot") }?)?))
}

/// Starts to record its frames in `bytes` of memory, dropping the oldest when that is full; 0 stops. The rig must have
/// been bound as recordable.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_record(character: Option<&mut Character>, bytes: usize) -> Status {
    with(character, |character| Ok(character.record(bytes)?))
}

/// Takes the `count` bytes of a file. They last until it returns.
pub type TakeBytes = Option<unsafe extern "C" fn(user: *mut c_void, bytes: *const u8, count: usize)>;

/// Calls `take` once, with what it has recorded as the content of a `.krec` file. `model` is the path of the model's
/// file, for a viewer, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_recording(
    character: Option<&Character>,
    model: *const c_char,
    take: TakeBytes,
    user: *mut c_void,
) -> Status {
    with(character, |character| {
        let take = non_null(take, "take")?;
        let mut recording = character.recording().ok_or_else(|| invalid("the character has recorded no frame"))?;
        // SAFETY: the header's contract.
        recording.model = (!model.is_null()).then(|| unsafe { text(model, "model") }).transpose()?.map(str::to_owned);
        let bytes = recording.to_bytes();
        // SAFETY: the callback keeps the contract of `TakeBytes`.
        unsafe { take(user, bytes.as_ptr(), bytes.len()) };
        Ok(())
    })
}

/// Writes `model_pose[joints[i]] * inverse_bind[i]` for each bone `i` of a skin, with the same bits everywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_skinning_matrices(
    model_pose: *const Matrix,
    joint_count: usize,
    joints: *const u32,
    inverse_bind: *const Matrix,
    out: *mut Matrix,
    bone_count: usize,
) -> Status {
    guard(|| {
        if !out.is_null() && bone_count > 0 && [model_pose, inverse_bind].contains(&out.cast_const()) {
            return Err(invalid("`out` must be an array of its own"));
        }
        // SAFETY: the header's contract.
        let (model_pose, joints, inverse_bind, out) = unsafe {
            let model_pose = array(model_pose, joint_count, "model_pose")?;
            let joints = array(joints, bone_count, "joints")?;
            (model_pose, joints, array(inverse_bind, bone_count, "inverse_bind")?, out_array(out, bone_count)?)
        };
        Ok(kinerig::skinning_matrices(cast_slice(model_pose), joints, cast_slice(inverse_bind), cast_slice_mut(out))?)
    })
}
