//! What added and compensated joints need beyond their own nodes.

use std::collections::HashMap;

use kinerig_anim::{COMPENSATOR_SUFFIX, TrackTarget};

use super::animation::add_channel;
use super::builder::GlbBuilder;
use crate::gltf::accessor::VEC3;
use crate::gltf::compensation;
use crate::gltf::json::remove;
use crate::written_clips::inverse_keys;

/// Appends each joint from `first_added` on to the skins that hold one of its ancestors or children, since
/// importers make bones only of a skin's joints. It is bound where its rest pose puts it when that is in the bind pose.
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
        // A skin's common root may be a node that the skeleton lacks.
        let parents = skin.joints.iter().map(|&joint| skeleton.joints().get(joint)?.parent);
        let first_child: HashMap<usize, usize> =
            parents.enumerate().rev().filter_map(|(bone, parent)| Some((parent?, bone))).collect();
        let mut has_new_top = false;
        // The bone of each joint, or of its nearest ancestor that has one.
        let mut nearest = vec![None; rest.len()];
        for &joint in skeleton.order() {
            let above = skeleton.joints()[joint].parent.and_then(|parent| nearest[parent]);
            nearest[joint] = own.get(&joint).copied().or(above);
            let relative = above.or(first_child.get(&joint).copied());
            if let Some(bone) = relative.filter(|_| joint >= first_added && !own.contains_key(&joint)) {
                has_new_top |= above.is_none();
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
        if has_new_top {
            remove(&mut builder.json["skins"][index], "skeleton");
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
        let name = builder.node_names.make_unique(&format!("{}{COMPENSATOR_SUFFIX}", joint.name));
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
