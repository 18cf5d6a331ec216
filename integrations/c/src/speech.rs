//! Takes for the face, and a voice that is heard live.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use kinerig::InputId;
use kinerig::anim::Take;

use crate::clips::Asset;
use crate::pointers::{array, non_null, text, utf8, write_out};
use crate::rig::Rig;
use crate::status::{Status, free, guard};

/// Readies the JSON of a take for an input of type `asset`. `name` is for messages. This may be done on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_prepare_take(
    rig: Option<&Rig>,
    input: u64,
    name: *const c_char,
    json: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<Box<Asset>>>,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (name, json) = unsafe { (text(name, "name")?, array(json.cast(), length, "json")?) };
        let rig = non_null(rig, "rig")?;
        let take = Take::parse(name, utf8(json, "json")?)?;
        write_out(out, || Ok(Box::new(Asset(rig.rig.prepare_take(InputId(input), take)?))))
    })
}

/// Hears a voice as it plays, and tells its loudness and emotion.
pub struct Listener(kinerig::Listener);

/// What a listener hears. Each lies within 0…1.
#[repr(C)]
pub struct Voice {
    pub loudness: f32,
    pub joy: f32,
    pub anger: f32,
    pub sorrow: f32,
    pub calm: f32,
    pub excitement: f32,
}

/// Makes a listener for audio of this many samples a second, and channels.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_listener_new(
    sample_rate: u32,
    channels: usize,
    out: Option<&mut MaybeUninit<Box<Listener>>>,
) -> Status {
    guard(|| write_out(out, || Ok(Box::new(Listener(kinerig::Listener::new(sample_rate, channels)?)))))
}

/// Frees a listener.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_listener_free(listener: Option<Box<Listener>>) {
    free(listener);
}

/// Takes `count` interleaved floats within -1…1, and tells what it has heard so far. It does not allocate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_listener_hear(
    listener: Option<&mut Listener>,
    samples: *const f32,
    count: usize,
    out: Option<&mut MaybeUninit<Voice>>,
) -> Status {
    guard(|| {
        let Listener(listener) = non_null(listener, "listener")?;
        // SAFETY: the header's contract.
        let samples = unsafe { array(samples, count, "samples") }?;
        write_out(out, || {
            listener.hear(samples);
            let [joy, anger, sorrow, calm, excitement] = listener.emotion();
            Ok(Voice { loudness: listener.loudness(), joy, anger, sorrow, calm, excitement })
        })
    })
}
