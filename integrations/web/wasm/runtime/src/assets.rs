//! Clips and takes for `asset` inputs, and a voice that is heard live.

use kinerig::anim::Take;
use kinerig::{Asset, Cooked, Listener, Rig};
use kinerig_web_messages::serve;

use crate::crowd::Crowd;
use crate::host::read_clips;

/// Of a cooked set if there is one, and else of the take or the clips in the request.
#[unsafe(no_mangle)]
extern "C" fn asset_prepare(request: usize, rig: &Rig, input: usize, set: Option<&Cooked>) {
    let input = rig.input_at(input);
    serve(request, &mut |request, reply| {
        let asset = if let Some(set) = set {
            rig.prepare_cooked(input, set)?
        } else if request.flag() {
            let name = request.text();
            rig.prepare_take(input, Take::parse(name, request.text())?)?
        } else {
            rig.prepare_clips(input, &read_clips(request)?)?
        };
        reply.handle(asset);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn asset_free(_: Box<Asset>) {}

/// False if the asset was prepared for another input.
#[unsafe(no_mangle)]
extern "C" fn character_set_asset(crowd: &mut Crowd, index: usize, input: usize, asset: Option<&Asset>) -> bool {
    let input = crowd.characters.rig().input_at(input);
    crowd.characters[index].set_asset(input, asset).is_ok()
}

/// A listener, and the floats that go to it and come from it.
struct Voice {
    listener: Listener,
    floats: Vec<f32>,
}

#[unsafe(no_mangle)]
extern "C" fn listener_new(request: usize, sample_rate: u32, channels: usize) {
    serve(request, &mut |_, reply| {
        reply.handle(Voice { listener: Listener::new(sample_rate, channels)?, floats: Vec::new() });
        Ok(())
    });
}

/// Room for `count` samples.
#[unsafe(no_mangle)]
extern "C" fn listener_floats(voice: &mut Voice, count: usize) -> *mut f32 {
    voice.floats.resize(count, 0.0);
    voice.floats.as_mut_ptr()
}

/// Hears the samples, and gives the loudness and the five emotions.
#[unsafe(no_mangle)]
extern "C" fn listener_hear(voice: &mut Voice) -> *const f32 {
    voice.listener.hear(&voice.floats);
    voice.floats.clear();
    voice.floats.push(voice.listener.loudness());
    voice.floats.extend_from_slice(&voice.listener.emotion());
    voice.floats.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn listener_free(_: Box<Voice>) {}
