//! What added and compensated joints need beyond their own nodes.

use std::collections::HashMap;

use glam::{Vec3, Vec4Swizzles};
use kinerig_anim::{Interpolation, Track, TrackTarget, inverse_scale};

use super::animation::{Keys, add_channel};
use super::builder::GlbBuilder;
use crate::gltf::accessor::VEC3;
use crate::gltf::compensation;

/// Appends each joint from `first_added` on to the skins that hold one of its ancestors, since importers make bones
/// only of a skin's joints. It is bound where its rest pose puts it when that ancestor is in the bind pose.
pub(super) fn add_to_skins(builder: &mut GlbBuilder, first_added: usize) {
    let skeleton = builder.skeleton;
    if first_added >= skeleton.joints().len() {
        return;
    }
    let rest = skeleton.model_matrices(&skeleton.rest_pose());
    for index in 0..builder.skins.len() {
        let skin = &mut builder.skins[index];
        let before = skin.joints.len();
        let own: HashMap<usize, usize> = skin.joints.iter().copied().zip(0..).collect();
        // The bone of each joint, or of its nearest ancestor that has one.
        let mut nearest = vec![None; rest.len()];
        for &joint in skeleton.order() {
            let above = skeleton.joints()[joint].parent.and_then(|parent| nearest[parent]);
            nearest[joint] = own.get(&joint).copied().or(above);
            if let Some(bone) = above.filter(|_| joint >= first_added && !own.contains_key(&joint)) {
                let relative = rest[joint].as_daffine3().inverse() * rest[skin.joints[bone]].as_daffine3();
                let bind = glam::Affine3A::from_mat4(
                    glam::DMat4::from(relative * skin.inverse_bind[bone].as_daffine3()).as_mat4(),
                );
                skin.inverse_bind.push(if bind.is_finite() { bind } else { skin.inverse_bind[bone] });
                skin.joints.push(joint);
            }
        }
        if skin.joints.len() > before {
            builder.store_skin(index);
        }
    }
}

/// Puts a compensator above each compensated joint, and has it follow the parent's scale in every animation.
pub(super) fn compensate(builder: &mut GlbBuilder) {
    let joints = builder.skeleton.joints();
    let mut compensator_of = HashMap::new();
    let mut compensators_under = HashMap::<usize, Vec<usize>>::new();
    for (index, joint) in joints.iter().enumerate().filter(|(_, joint)| joint.compensated) {
        let Some(parent) = joint.parent else { continue };
        builder.drop_matrix(index);
        let name = builder.node_names.make_unique(&format!("{}_compensator", joint.name));
        let scale = builder.locals[parent].scale();
        let compensator = compensation::insert(&mut builder.json, index, &name, parent, scale);
        compensator_of.insert(index, compensator);
        compensators_under.entry(parent).or_default().push(compensator);
    }
    for (animation, clip) in std::mem::take(&mut builder.scale_clips).iter().enumerate() {
        compensation::move_translations(&mut builder.json["animations"][animation], &compensator_of);
        for track in &clip.tracks {
            if let TrackTarget::Scale(parent) = track.target()
                && let Some(compensators) = compensators_under.get(parent)
            {
                let sampler = inverse_keys(track).store(builder, animation, VEC3);
                compensators.iter().for_each(|&node| add_channel(builder, animation, sampler, node, "scale"));
            }
        }
    }
}

/// The inverse of a scale track. The inverse of a straight line is a curve, so keys are added where it needs them.
fn inverse_keys(track: &Track) -> Keys {
    const HALVINGS: u32 = 6;
    let inverse_at = |time: f32| inverse_scale(track.sample(time).xyz());
    let steps = track.interpolation() == Interpolation::Step;
    let mut times = vec![track.times()[0]];
    for pair in track.times().windows(2) {
        subdivide(&inverse_at, pair[0], pair[1], if steps { 0 } else { HALVINGS }, &mut times);
    }
    let values = times.iter().flat_map(|&time| inverse_at(time).to_array()).collect();
    Keys { interpolation: if steps { Interpolation::Step } else { Interpolation::Linear }, times, values }
}

/// Appends key times after `start` and up to `end`, so that straight lines between them follow `curve`.
fn subdivide(curve: &impl Fn(f32) -> Vec3, start: f32, end: f32, halvings: u32, times: &mut Vec<f32>) {
    const RELATIVE_ERROR: f32 = 5e-5;
    let deviates = |t: f32| {
        let ratio = curve(start).lerp(curve(end), t) / curve(start + (end - start) * t);
        !ratio.abs_diff_eq(Vec3::ONE, RELATIVE_ERROR)
    };
    if halvings > 0 && [0.25, 0.5, 0.75].into_iter().any(deviates) {
        let middle = start.midpoint(end);
        subdivide(curve, start, middle, halvings - 1, times);
        subdivide(curve, middle, end, halvings - 1, times);
    } else {
        times.push(end);
    }
}
