//! Crowds and their frames. JavaScript's `Instance` is a crowd of one, which runs the same packed code as Rust's.

use kinerig::{Ground, Palette, Rig};

use crate::ground::HostGround;

pub struct Crowd {
    pub characters: kinerig::Crowd,
    /// The floats that go into a call or come out of it. It only grows, so a frame allocates nothing.
    pub floats: Vec<f32>,
}

impl Crowd {
    /// Leaves a result at the start of [`Crowd::floats`].
    pub fn give(&mut self, result: &[f32]) -> *const f32 {
        self.reserve(result.len()).copy_from_slice(result);
        self.floats.as_ptr()
    }

    pub fn reserve(&mut self, count: usize) -> &mut [f32] {
        if self.floats.len() < count {
            self.floats.resize(count, 0.0);
        }
        &mut self.floats[..count]
    }
}

fn ground(is_given: bool) -> Option<&'static dyn Ground> {
    is_given.then_some(&HostGround)
}

#[unsafe(no_mangle)]
extern "C" fn crowd_new(rig: &Rig, count: usize) -> Box<Crowd> {
    Box::new(Crowd { characters: kinerig::Crowd::new(rig, count), floats: Vec::new() })
}

#[unsafe(no_mangle)]
extern "C" fn crowd_free(_: Box<Crowd>) {}

/// Room for the `count` floats that the next call takes.
#[unsafe(no_mangle)]
extern "C" fn crowd_floats(crowd: &mut Crowd, count: usize) -> *mut f32 {
    crowd.reserve(count).as_mut_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn crowd_add(crowd: &mut Crowd) {
    let count = crowd.characters.len();
    crowd.characters.resize(count + 1);
}

/// The last character takes the place of the one that goes.
#[unsafe(no_mangle)]
extern "C" fn crowd_remove(crowd: &mut Crowd, index: usize) {
    let last = crowd.characters.len() - 1;
    crowd.characters.swap(index, last);
    crowd.characters.resize(last);
}

#[unsafe(no_mangle)]
extern "C" fn crowd_reload(crowd: &mut Crowd, rig: &Rig) {
    crowd.characters.reload(rig);
}

/// Takes `pose_floats` floats of poses, and then `steps` time steps.
#[unsafe(no_mangle)]
extern "C" fn crowd_evaluate(
    crowd: &mut Crowd,
    first_stage: usize,
    end_stage: usize,
    pose_floats: usize,
    steps: usize,
    has_ground: bool,
) -> bool {
    let (poses, time_steps) = crowd.floats[..pose_floats + steps].split_at(pose_floats);
    let poses = bytemuck::cast_slice(poses);
    crowd.characters.evaluate_on(ground(has_ground), first_stage..end_stage, time_steps, poses).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn crowd_warm_up(crowd: &mut Crowd, seconds: f32, pose_floats: usize, has_ground: bool) -> bool {
    let poses = bytemuck::cast_slice(&crowd.floats[..pose_floats]);
    crowd.characters.warm_up_on(ground(has_ground), seconds, poses).is_ok()
}

/// Each character's matrices, in model space if there is no palette. Null if the palette does not fit the rig.
#[unsafe(no_mangle)]
extern "C" fn crowd_matrices(crowd: &mut Crowd, palette: Option<&Palette>) -> *const f32 {
    let rig = crowd.characters.rig().clone();
    let palette = palette.unwrap_or(rig.model_palette());
    let count = 16 * palette.len() * crowd.characters.len();
    crowd.reserve(count);
    let (matrices, _) = crowd.floats[..count].as_chunks_mut::<16>();
    let is_written = crowd.characters.matrices(palette, matrices).is_ok();
    if is_written { crowd.floats.as_ptr() } else { std::ptr::null() }
}
