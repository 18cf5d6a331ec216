//! Clips for pose operators: those that a rig binds with, and sets that the host swaps in while it runs.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use kinerig::anim::{self, TrackTarget};
use kinerig::{Character, InputId};

use crate::options::Options;
use crate::pointers::{array, check_count, invalid, non_null, out_array, text, write_out};
use crate::rig::Rig;
use crate::status::{Outcome, Status, free, guard};
use crate::types::enum_value;

/// What a track animates.
#[repr(C)]
#[expect(missing_docs)]
pub enum Target {
    Translation,
    Rotation,
    Scale,
    Morph,
    Curve,
}

/// How a track goes from key to key, as in glTF.
#[repr(C)]
#[expect(missing_docs)]
pub enum Interpolation {
    Step,
    Linear,
    /// Each key holds three values: in-tangent, value, out-tangent.
    Cubic,
}

/// The keys of one channel, in the host's conventions.
#[repr(C)]
pub struct Track {
    /// A `KinerigTarget`.
    pub target: u32,
    /// A `KinerigInterpolation`.
    pub interpolation: u32,
    /// The index of the joint or morph.
    pub index: usize,
    /// The name of a curve; else unused.
    pub curve: *const c_char,
    /// Key times in seconds, which never fall.
    pub times: *const f32,
    /// How many keys.
    pub key_count: usize,
    /// The keys' components, one key after another.
    pub values: *const f32,
    /// How many floats.
    pub value_count: usize,
}

/// A named set of tracks for the host's skeleton.
#[repr(C)]
pub struct Clip {
    /// Its name.
    pub name: *const c_char,
    /// Its tracks.
    pub tracks: *const Track,
    /// How many tracks.
    pub track_count: usize,
}

/// Clips or a take, made ready for one asset input of one rig.
pub struct Asset(pub(crate) kinerig::Asset);

/// # Safety
/// As for [`array`] and [`text`].
unsafe fn read_clips(clips: *const Clip, count: usize) -> Outcome<Vec<anim::Clip>> {
    // SAFETY: the caller sees to it.
    unsafe {
        let track = |host: &Track| {
            let target = match host.target {
                0 => TrackTarget::Translation(host.index),
                1 => TrackTarget::Rotation(host.index),
                2 => TrackTarget::Scale(host.index),
                3 => TrackTarget::Morph(host.index),
                4 => TrackTarget::Curve(text(host.curve, "a curve's name")?.to_owned()),
                other => return Err(invalid(format!("{other} is no KinerigTarget"))),
            };
            let kinds = [anim::Interpolation::Step, anim::Interpolation::Linear, anim::Interpolation::Cubic];
            let interpolation = *enum_value(&kinds, host.interpolation, "KinerigInterpolation")?;
            let times = array(host.times, host.key_count, "times")?;
            let values = array(host.values, host.value_count, "values")?;
            Ok(anim::Track::new(target, interpolation, times.to_vec(), values.to_vec())?)
        };
        let clip = |host: &Clip| {
            let tracks = array(host.tracks, host.track_count, "tracks")?.iter().map(track).collect::<Outcome<_>>()?;
            Ok(anim::Clip::new(text(host.name, "a clip's name")?, tracks))
        };
        array(clips, count, "clips")?.iter().map(clip).collect()
    }
}

/// Sets the model's own clips, which a `<clip>` finds by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_options_set_clips(
    options: Option<&mut Options>,
    clips: *const Clip,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        non_null(options, "options")?.clips = unsafe { read_clips(clips, count) }?;
        Ok(())
    })
}

/// Packs clips for an input of type `asset`. This is slow, and may be done on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_prepare_clips(
    rig: Option<&Rig>,
    input: u64,
    clips: *const Clip,
    count: usize,
    out: Option<&mut MaybeUninit<Box<Asset>>>,
) -> Status {
    guard(|| {
        let rig = non_null(rig, "rig")?;
        // SAFETY: the header's contract.
        let clips = unsafe { read_clips(clips, count) }?;
        write_out(out, || Ok(Box::new(Asset(rig.rig.prepare_clips(InputId(input), &clips)?))))
    })
}

/// Frees an asset's handle. Characters keep what they play of it.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_asset_free(asset: Option<Box<Asset>>) {
    free(asset);
}

/// Sets an asset input, or with null clears it. What is playing changes over smoothly. A reload keeps it.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_set_asset(
    character: Option<&mut Character>,
    input: u64,
    asset: Option<&Asset>,
) -> Status {
    guard(|| Ok(non_null(character, "character")?.set_asset(InputId(input), asset.map(|asset| &asset.0))?))
}

/// Writes, for each of the rig's states and actions, whether it was active at the end of the last frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_states(
    character: Option<&Character>,
    out: *mut bool,
    count: usize,
) -> Status {
    guard(|| {
        let character = non_null(character, "character")?;
        // SAFETY: the header's contract; a bool is a byte.
        let flags = unsafe { out_array(out.cast::<u8>(), count) }?;
        check_count(character.rig().states().count(), count)?;
        // Both lists are in one order, and share their text.
        let mut active = character.states().peekable();
        for (flag, name) in flags.iter_mut().zip(character.rig().states()) {
            *flag = active.next_if(|active| std::ptr::eq(*active, name)).is_some().into();
        }
        Ok(())
    })
}
