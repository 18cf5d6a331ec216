//! Snapshots, rollback and recordings.

use kinerig::SavedState;
use kinerig_web_messages::serve;

use crate::crowd::Crowd;

#[unsafe(no_mangle)]
extern "C" fn character_snapshot(request: usize, crowd: &Crowd, index: usize) {
    serve(request, &mut |_, reply| {
        reply.bytes(&crowd.characters[index].snapshot());
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn character_restore(request: usize, crowd: &mut Crowd, index: usize) {
    serve(request, &mut |request, _| crowd.characters[index].restore(request.bytes()));
}

#[unsafe(no_mangle)]
extern "C" fn character_save(crowd: &Crowd, index: usize) -> Box<SavedState> {
    Box::new(crowd.characters[index].save())
}

/// False if the state is of another rig.
#[unsafe(no_mangle)]
extern "C" fn character_save_into(crowd: &Crowd, index: usize, state: &mut SavedState) -> bool {
    crowd.characters[index].save_into(state).is_ok()
}

/// False if the state is of another rig.
#[unsafe(no_mangle)]
extern "C" fn character_roll_back(crowd: &mut Crowd, index: usize, state: &SavedState) -> bool {
    crowd.characters[index].roll_back(state).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn saved_state_free(_: Box<SavedState>) {}

#[unsafe(no_mangle)]
extern "C" fn character_record(request: usize, crowd: &mut Crowd, index: usize, bytes: usize) {
    serve(request, &mut |_, _| crowd.characters[index].record(bytes));
}

/// No bytes if there is no recording.
#[unsafe(no_mangle)]
extern "C" fn character_recording(request: usize, crowd: &Crowd, index: usize) {
    serve(request, &mut |_, reply| {
        reply.bytes(&crowd.characters[index].recording().map(|recording| recording.to_bytes()).unwrap_or_default());
        Ok(())
    });
}
