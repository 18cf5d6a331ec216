//! The file's nodes and clips, in its own space.

use std::collections::HashMap;

use glam::{DVec3, Vec3};
use kinerig_anim::{
    COMPENSATOR_SUFFIX, Clip, CollectVec, Diagnostic, Joint, Mesh, Skeleton, Skin, Track, TrackTarget, Transform,
    inverse_scale,
};

use super::objects::{Id, Objects, ROOT};
use super::record::{Record, int, properties, property, text, vector_property};
use super::space::FileSpace;
use crate::euler::zyx_nearest;
use crate::model::Model;
use crate::names::UniqueNames;
use crate::written_clips::inverse_keys;

pub(super) struct Scene {
    /// The joints, then compensators and nodes that hold meshes.
    pub nodes: Skeleton,
    pub is_bone: Vec<bool>,
    /// Each node that holds meshes, and their indices. They have the same bones.
    pub mesh_nodes: Vec<(usize, Vec<usize>)>,
    pub clips: Vec<Clip>,
}

/// Whether a bone of a mesh's skin only stands for an FBX's vertices without weights, which follow the mesh's node.
pub(super) fn is_mesh_itself(model: &Model, mesh: &Mesh, joint: usize) -> bool {
    joint == mesh.joint && model.fbx.as_ref().is_some_and(|source| source.bones.get(joint) == Some(&false))
}

impl Scene {
    /// `skeleton` and `clips` are in the model's space.
    pub fn new(
        model: &Model,
        skeleton: &Skeleton,
        mut clips: Vec<Clip>,
        space: &FileSpace,
    ) -> Result<Self, Diagnostic> {
        let mut names = UniqueNames::new('.');
        skeleton.joints().iter().for_each(|joint| drop(names.make_unique(&joint.name)));
        let mut nodes = skeleton.joints().to_vec();
        let mut is_bone = find_bones(model, skeleton);
        for joint in add_compensators(&mut nodes, &mut clips, space, &mut names)? {
            is_bone.push(is_bone[joint]);
        }
        let mesh_nodes = place_meshes(model, &mut nodes, &is_bone, &mut names);
        is_bone.resize(nodes.len(), false);
        for track in clips.iter_mut().flat_map(|clip| &mut clip.tracks) {
            *track = space.track(track, |joint| nodes[joint].parent.is_none())?;
        }
        nodes.iter_mut().for_each(|node| node.rest = space.transform(node.rest, node.parent.is_none()));
        let nodes = Skeleton::new(nodes, skeleton.morphs().to_vec()).map_err(|error| error.diagnostics()[0].clone())?;
        Ok(Self { nodes, is_bone, mesh_nodes, clips })
    }

    /// Adds a `Model` for each node, with its `user_properties`, and returns their ids.
    pub fn write(&self, objects: &mut Objects, mut user_properties: HashMap<usize, Vec<Record>>) -> Vec<Id> {
        let nodes = self.nodes.joints();
        let mut kinds: Vec<&str> =
            self.is_bone.iter().map(|&is_bone| if is_bone { "LimbNode" } else { "Null" }).collect_vec();
        self.mesh_nodes.iter().for_each(|&(node, _)| kinds[node] = "Mesh");
        let mut ids = vec![ROOT; nodes.len()];
        for &index in self.nodes.order() {
            let node = &nodes[index];
            let mut own = transform_properties(node);
            own.extend(user_properties.remove(&index).into_iter().flatten());
            let children = vec![
                int("Version", 232),
                properties(own),
                Record::new("Shading").flag(true),
                text("Culling", "CullingOff"),
            ];
            ids[index] = objects.add("Model", &node.name, kinds[index], children);
            objects.connect(ids[index], node.parent.map_or(ROOT, |parent| ids[parent]));
            if kinds[index] != "Mesh" {
                let flags = text("TypeFlags", if self.is_bone[index] { "Skeleton" } else { "Null" });
                let attribute = objects.add("NodeAttribute", &node.name, kinds[index], vec![flags]);
                objects.connect(attribute, ids[index]);
            }
        }
        ids
    }
}

/// The rest rotation is the pre-rotation, as Maya's joint orient is, which keeps animated angles far from gimbal lock.
fn transform_properties(node: &Joint) -> Vec<Record> {
    const INHERITS_SCALE: i32 = 1;
    const IGNORES_PARENT_SCALE: i32 = 2;
    let orient = zyx_nearest(node.rest.rotation().as_dquat().normalize(), DVec3::ZERO).map(f64::to_degrees);
    let local = |name: &str, vector: Vec3| vector_property(name, name, "A+", vector.as_dvec3());
    vec![
        vector_property("PreRotation", "Vector3D", "", orient),
        property("RotationActive", "bool", "").int(1),
        property("InheritType", "enum", "").int(if node.compensated { IGNORES_PARENT_SCALE } else { INHERITS_SCALE }),
        property("DefaultAttributeIndex", "int", "").int(0),
        local("Lcl Translation", node.rest.translation()),
        local("Lcl Rotation", Vec3::ZERO),
        local("Lcl Scaling", node.rest.scale()),
    ]
}

/// Importers make a skeleton only of bones: those of the source and of skins, the rig's joints, and what lies below and
/// holds no mesh. Blender places any other child of a bone only to within 0.01°.
fn find_bones(model: &Model, skeleton: &Skeleton) -> Vec<bool> {
    let joints = skeleton.joints();
    let stated = model.fbx.as_ref().map_or(&[][..], |source| &source.bones);
    let is_added = |joint: usize| joint >= model.skeleton.joints().len();
    let default = |joint: usize| model.meshes.is_empty() || is_added(joint) || !stated.is_empty();
    let mut is_bone: Vec<bool> = (0..joints.len()).map(|j| stated.get(j).copied().unwrap_or(default(j))).collect_vec();
    let mut has_mesh = vec![false; joints.len()];
    for mesh in &model.meshes {
        has_mesh[mesh.joint] = true;
        let bones = mesh.skin.iter().flat_map(|skin| &skin.joints);
        bones.filter(|&&joint| !is_mesh_itself(model, mesh, joint)).for_each(|&joint| is_bone[joint] = true);
    }
    for &joint in skeleton.order().iter().filter(|&&joint| !has_mesh[joint]) {
        is_bone[joint] |= joints[joint].parent.is_some_and(|parent| is_bone[parent]);
    }
    is_bone
}

/// FBX has a flag for scale compensation, but Blender and three.js ignore it. So where it has an effect, a node above
/// the joint takes its place, as in a GLB. Returns those joints, in the order of the added nodes.
fn add_compensators(
    nodes: &mut Vec<Joint>,
    clips: &mut [Clip],
    space: &FileSpace,
    names: &mut UniqueNames,
) -> Result<Vec<usize>, Diagnostic> {
    let is_off_one = |scale: &[f32]| scale.iter().any(|x| (x - 1.0).abs() > 1e-5);
    let at_rest = |node: &Joint| is_off_one(&space.transform(node.rest, node.parent.is_none()).0[7..]);
    let mut is_scaled: Vec<bool> = nodes.iter().map(at_rest).collect_vec();
    for track in clips.iter().flat_map(|clip| &clip.tracks) {
        if let TrackTarget::Scale(joint) = *track.target() {
            is_scaled[joint] |= is_off_one(track.values());
        }
    }
    let mut joints = Vec::new();
    let mut compensator_of = HashMap::new();
    let mut compensators_under = HashMap::<usize, Vec<usize>>::new();
    for joint in 0..nodes.len() {
        let Some(parent) = nodes[joint].parent.filter(|&parent| nodes[joint].compensated && is_scaled[parent]) else {
            continue;
        };
        let rest = nodes[joint].rest;
        let held = Transform::IDENTITY.with_translation(rest.translation());
        let name = names.make_unique(&format!("{}{COMPENSATOR_SUFFIX}", nodes[joint].name));
        let node = nodes.len();
        nodes.push(Joint::new(name, Some(parent), held.with_scale(inverse_scale(nodes[parent].rest.scale()))));
        nodes[joint] = Joint::new(&nodes[joint].name, Some(node), rest.with_translation(Vec3::ZERO));
        joints.push(joint);
        compensator_of.insert(joint, node);
        compensators_under.entry(parent).or_default().push(node);
    }
    let rebuild = |target: TrackTarget, interpolation, times: &[f32], values: &[f32]| {
        Track::new(target, interpolation, times.to_vec(), values.to_vec())
            .map_err(|error| error.diagnostics()[0].clone())
    };
    for clip in clips {
        let mut added = Vec::new();
        for track in &mut clip.tracks {
            match *track.target() {
                TrackTarget::Translation(joint) if compensator_of.contains_key(&joint) => {
                    let target = TrackTarget::Translation(compensator_of[&joint]);
                    *track = rebuild(target, track.interpolation(), track.times(), track.values())?;
                }
                TrackTarget::Scale(parent) if compensators_under.contains_key(&parent) => {
                    let keys = inverse_keys(track);
                    for &node in &compensators_under[&parent] {
                        added.push(rebuild(TrackTarget::Scale(node), keys.interpolation, &keys.times, &keys.values)?);
                    }
                }
                _ => {}
            }
        }
        clip.tracks.extend(added);
    }
    Ok(joints)
}

/// A node holds one mesh, and a bone none; Blender also loses a skinned mesh that is above its bones. So the meshes of a
/// joint are merged where their bones allow it, and nodes are added for the rest.
fn place_meshes(
    model: &Model,
    nodes: &mut Vec<Joint>,
    is_bone: &[bool],
    names: &mut UniqueNames,
) -> Vec<(usize, Vec<usize>)> {
    let has_same_bones = |a: &Skin, b: &Skin| a.joints == b.joints && a.inverse_bind == b.inverse_bind;
    let mut placed = Vec::<(usize, Vec<usize>)>::new();
    let mut of_joint = HashMap::<usize, Vec<usize>>::new();
    for (index, mesh) in model.meshes.iter().enumerate().filter(|(_, mesh)| !mesh.positions.is_empty()) {
        let groups = of_joint.entry(mesh.joint).or_default();
        let fits = |&&group: &&usize| match (&model.meshes[placed[group].1[0]].skin, &mesh.skin) {
            (Some(a), Some(b)) => has_same_bones(a, b),
            (a, b) => a.is_none() && b.is_none(),
        };
        if let Some(&group) = groups.iter().find(fits) {
            placed[group].1.push(index);
            continue;
        }
        let is_above = |&bone: &usize| std::iter::successors(Some(bone), |&j| nodes[j].parent).any(|j| j == mesh.joint);
        let holds_bones = model.fbx.is_none() && mesh.skin.iter().flat_map(|skin| skin.joints.first()).any(is_above);
        let is_free = groups.is_empty() && !is_bone[mesh.joint] && !holds_bones;
        groups.push(placed.len());
        placed.push((if is_free { mesh.joint } else { nodes.len() }, vec![index]));
        if !is_free {
            let parent = mesh.skin.is_none().then_some(mesh.joint);
            nodes.push(Joint::new(names.make_unique(&mesh.name), parent, Transform::IDENTITY));
        }
    }
    placed
}
