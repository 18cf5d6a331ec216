//! One character's inputs and results. `index` is its place in the crowd.

use kinerig::glam::Vec3;
use kinerig::{Collider, Palette, Transform, Value};

use crate::crowd::Crowd;

#[unsafe(no_mangle)]
extern "C" fn character_set_input(
    crowd: &mut Crowd,
    index: usize,
    input: usize,
    x: f32,
    y: f32,
    z: f32,
    w: f32,
) -> bool {
    let rig = crowd.characters.rig();
    let value = Value::from_floats(rig.inputs()[input].kind.ty(), &[x, y, z, w]);
    let input = rig.input_at(input);
    crowd.characters[index].set_input(input, value).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn character_input(crowd: &mut Crowd, index: usize, input: usize) -> *const f32 {
    let value = crowd.characters[index].input(crowd.characters.rig().input_at(input));
    crowd.give(value.expect("the rig has this input").floats())
}

#[unsafe(no_mangle)]
extern "C" fn character_output(crowd: &mut Crowd, index: usize, output: usize) -> *const f32 {
    let value = crowd.characters[index].outputs().nth(output);
    crowd.give(value.expect("the rig has this output").floats())
}

/// Takes a weight for each morph.
#[unsafe(no_mangle)]
extern "C" fn character_set_morphs(crowd: &mut Crowd, index: usize, count: usize) -> bool {
    crowd.characters[index].set_morphs(&crowd.floats[..count]).is_ok()
}

/// Takes a transform.
#[unsafe(no_mangle)]
extern "C" fn character_set_root(crowd: &mut Crowd, index: usize, teleports: bool) {
    let root: &[Transform] = bytemuck::cast_slice(&crowd.floats[..10]);
    if teleports {
        crowd.characters[index].teleport(root[0]);
    } else {
        crowd.characters[index].set_root(root[0]);
    }
}

#[unsafe(no_mangle)]
extern "C" fn character_root(crowd: &mut Crowd, index: usize) -> *const f32 {
    crowd.give(&crowd.characters[index].root().0)
}

#[unsafe(no_mangle)]
extern "C" fn character_root_motion(crowd: &mut Crowd, index: usize) -> *const f32 {
    crowd.give(&crowd.characters[index].root_motion().0)
}

#[unsafe(no_mangle)]
extern "C" fn character_local_pose(crowd: &Crowd, index: usize) -> *const Transform {
    crowd.characters[index].local_pose().as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn character_morphs(crowd: &Crowd, index: usize) -> *const f32 {
    crowd.characters[index].morphs().as_ptr()
}

/// In model space if there is no palette. Null if the palette does not fit the rig.
#[unsafe(no_mangle)]
extern "C" fn character_matrices(crowd: &mut Crowd, index: usize, palette: Option<&Palette>) -> *const f32 {
    let rig = crowd.characters.rig().clone();
    let palette = palette.unwrap_or(rig.model_palette());
    let count = 16 * palette.len();
    crowd.reserve(count);
    let (matrices, _) = crowd.floats[..count].as_chunks_mut::<16>();
    let is_written = crowd.characters[index].matrices(palette, matrices).is_ok();
    if is_written { crowd.floats.as_ptr() } else { std::ptr::null() }
}

#[unsafe(no_mangle)]
extern "C" fn character_joint(crowd: &mut Crowd, index: usize, joint: usize, in_world: bool) -> *const f32 {
    let character = &crowd.characters[index];
    let matrix = if in_world { character.joint_in_world(joint) } else { character.joint_in_model(joint) };
    crowd.give(&matrix.expect("the rig has this joint"))
}

/// Leaves the index and the time of each firing, and gives how many floats that is.
#[unsafe(no_mangle)]
extern "C" fn character_events(crowd: &mut Crowd, index: usize) -> usize {
    let count = 2 * crowd.characters[index].timed_events().count();
    crowd.reserve(count);
    for (floats, event) in crowd.floats.chunks_exact_mut(2).zip(crowd.characters[index].timed_events()) {
        floats.copy_from_slice(&[event.index as f32, event.time]);
    }
    count
}

/// For each of the rig's states, 1 if it is active.
#[unsafe(no_mangle)]
extern "C" fn character_states(crowd: &mut Crowd, index: usize) -> *const f32 {
    crowd.reserve(crowd.characters.rig().states().count());
    // Both lists are in one order, and share their text.
    let mut active = crowd.characters[index].states().peekable();
    for (flag, name) in crowd.floats.iter_mut().zip(crowd.characters.rig().states()) {
        *flag = active.next_if(|active| std::ptr::eq(*active, name)).is_some().into();
    }
    crowd.floats.as_ptr()
}

/// Leaves each collider as its shape's number and four vectors, and gives how many floats that is.
#[unsafe(no_mangle)]
extern "C" fn character_colliders(crowd: &mut Crowd, index: usize) -> usize {
    const WIDTH: usize = 13;
    let count = WIDTH * crowd.characters[index].colliders().count();
    crowd.reserve(count);
    for (floats, collider) in crowd.floats.chunks_exact_mut(WIDTH).zip(crowd.characters[index].colliders()) {
        let (shape, vectors) = match collider {
            Collider::Capsule { ends, radii } => {
                (0.0, [ends[0], ends[1], Vec3::new(radii[0], radii[1], 0.0), Vec3::ZERO])
            }
            Collider::Plane { point, normal } => (1.0, [point, normal, Vec3::ZERO, Vec3::ZERO]),
            Collider::Box { centre, half_axes: [x, y, z] } => (2.0, [centre, x, y, z]),
            _ => (-1.0, [Vec3::ZERO; 4]),
        };
        floats[0] = shape;
        floats[1..].chunks_exact_mut(3).zip(vectors).for_each(|(floats, vector)| vector.write_to_slice(floats));
    }
    count
}

#[unsafe(no_mangle)]
extern "C" fn character_set_stage_weight(crowd: &mut Crowd, index: usize, stage: usize, weight: f32) {
    crowd.characters[index].set_stage_weight(stage, weight).expect("the rig has this stage");
}

#[unsafe(no_mangle)]
extern "C" fn character_stage_weight(crowd: &Crowd, index: usize, stage: usize) -> f32 {
    crowd.characters[index].stage_weight(stage).expect("the rig has this stage")
}

#[unsafe(no_mangle)]
extern "C" fn character_set_lod(crowd: &mut Crowd, index: usize, lod: u32) {
    crowd.characters[index].set_lod(lod);
}

#[unsafe(no_mangle)]
extern "C" fn character_lod(crowd: &Crowd, index: usize) -> u32 {
    crowd.characters[index].lod()
}

#[unsafe(no_mangle)]
extern "C" fn character_set_asleep(crowd: &mut Crowd, index: usize, is_asleep: bool) {
    crowd.characters[index].set_asleep(is_asleep);
}

#[unsafe(no_mangle)]
extern "C" fn character_is_asleep(crowd: &Crowd, index: usize) -> bool {
    crowd.characters[index].is_asleep()
}

#[unsafe(no_mangle)]
extern "C" fn character_set_update_interval(crowd: &mut Crowd, index: usize, frames: u32, phase: usize) {
    crowd.characters[index].set_update_interval(frames, phase);
}

#[unsafe(no_mangle)]
extern "C" fn character_set_seed(crowd: &mut Crowd, index: usize, seed: u64) {
    crowd.characters[index].set_seed(seed);
}

#[unsafe(no_mangle)]
extern "C" fn character_shift_origin(crowd: &mut Crowd, index: usize, x: f32, y: f32, z: f32) {
    crowd.characters[index].shift_origin(Vec3::new(x, y, z));
}

#[unsafe(no_mangle)]
extern "C" fn character_reset(crowd: &mut Crowd, index: usize) {
    crowd.characters[index].reset();
}

#[unsafe(no_mangle)]
extern "C" fn character_time(crowd: &Crowd, index: usize) -> f64 {
    crowd.characters[index].time()
}

#[unsafe(no_mangle)]
extern "C" fn character_non_finite_inputs(crowd: &Crowd, index: usize) -> f64 {
    crowd.characters[index].non_finite_inputs() as f64
}
