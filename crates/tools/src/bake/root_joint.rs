//! Putting a bake's travel and turn over the ground on one joint, where game engines look for root motion.

use glam::{DAffine3, DQuat, Vec3};
use kinerig_anim::{Bake, CollectVec, Diagnostic, Joint, Result, Skeleton, Transform};
use kinerig_formats::Model;
use kinerig_playback::{CharacterAxes, ModelTransform, RootOptions, SkeletonInfo, root_path};

pub(super) struct RootJoint {
    /// Of the skeleton that has the root joint.
    info: SkeletonInfo,
    root: usize,
    hips: usize,
    /// Top joints that only hold skinned meshes, which follow their bones and not them.
    mesh_holders: Vec<usize>,
}

impl RootJoint {
    /// Finds the joint of this name in `skeleton`, which is a rig's on `model`, or adds it above the top bones.
    pub fn new(name: &str, skeleton: &Skeleton, model: &Model) -> Result<Self> {
        let describe = |skeleton: Skeleton| {
            SkeletonInfo::new(skeleton, CharacterAxes { unit: model.unit, ..CharacterAxes::CANONICAL }, |_| None)
        };
        let mut info = describe(skeleton.clone());
        let hips = info.hips().ok_or_else(|| Diagnostic::error("the model has no joints, so it has no root motion"))?;
        let joints = skeleton.joints();
        let above: Vec<usize> = skeleton.ancestry(hips).skip(1).collect_vec();
        let root = match joints.iter().position(|joint| joint.name.eq_ignore_ascii_case(name)) {
            None => {
                info = describe(with_root(name, skeleton, model, hips)?);
                joints.len()
            }
            Some(other) => above.iter().copied().find(|&joint| joints[joint].name == name).ok_or_else(|| {
                let cause = format!("`{name}` is no joint above `{}`, which carries the body", joints[hips].name);
                let help = format!("name one of those in `{}`, or give a new name to add one", skeleton.path(hips));
                Diagnostic::error(cause).with_note(format!("the model has `{}`", skeleton.path(other))).with_help(help)
            })?,
        };
        let mut is_needed = vec![false; joints.len()];
        joints.iter().filter_map(|joint| joint.parent).for_each(|parent| is_needed[parent] = true);
        for mesh in &model.meshes {
            mesh.skin
                .as_ref()
                .map_or(&[mesh.joint][..], |skin| &skin.joints)
                .iter()
                .for_each(|&joint| is_needed[joint] = true);
        }
        let holders = model.meshes.iter().map(|mesh| mesh.joint);
        let mesh_holders = holders.filter(|&joint| !is_needed[joint] && joints[joint].parent.is_none()).collect_vec();
        Ok(Self { info, root, hips, mesh_holders })
    }

    /// The root joint takes the motion, and the joints above it stay still. All others stay where they are in the world.
    pub fn apply(&self, bake: &mut Bake, is_loop: bool) {
        let skeleton = &self.info.skeleton;
        let joints = skeleton.joints();
        bake.skeleton = skeleton.clone();
        bake.frames.iter_mut().for_each(|frame| frame.local_pose.resize(joints.len(), Transform::IDENTITY));
        let times: Vec<f32> = (0..bake.frames.len()).map(|frame| (frame as f64 / bake.fps) as f32).collect_vec();
        let posed: Vec<Vec<ModelTransform>> =
            bake.frames.iter().map(|frame| self.info.model_pose(&frame.local_pose)).collect_vec();
        let options = RootOptions { joint: None, has_height: true };
        let Some((carrier, path)) = root_path(&self.info, &times, &posed, options, is_loop) else { return };
        drop(posed);

        let is_projected = carrier == self.hips;
        let rest_facing = if is_projected { self.info.facing(&self.info.rest, self.hips) } else { 0.0 };
        let rest = skeleton.model_matrices(&skeleton.rest_pose())[self.root].as_daffine3();
        let mut chain: Vec<usize> = skeleton.ancestry(self.root).collect_vec();
        chain.reverse();
        let is_moved = |&joint: &usize| {
            joints[joint].parent.is_some_and(|parent| chain.contains(&parent)) && !chain.contains(&joint)
        };
        let children: Vec<usize> = (0..joints.len()).filter(is_moved).collect_vec();
        for (frame, [x, y, z, yaw]) in bake.frames.iter_mut().zip(path.placements) {
            let pose = &mut frame.local_pose;
            let before = skeleton.model_matrices(pose);
            for &joint in chain.iter().chain(&self.mesh_holders) {
                pose[joint] = joints[joint].rest.with_scale(pose[joint].scale());
            }
            let position =
                Vec3::from(self.info.axes.vector(Vec3::new(x, if is_projected { 0.0 } else { y }, z).into()));
            let turn = glam::Quat::from(self.info.axes.turn(yaw - rest_facing));
            let placement = DAffine3::from_rotation_translation(turn.as_dquat(), position.as_dvec3());
            let above = rest * joints[self.root].rest.to_affine().as_daffine3().inverse();
            pose[self.root] = moved(pose[self.root], above.inverse() * placement * above);
            let after = skeleton.model_matrices(pose);
            for &child in &children {
                let Some(parent) = joints[child].parent else { continue };
                pose[child] = moved(pose[child], after[parent].as_daffine3().inverse() * before[parent].as_daffine3());
            }
        }
    }
}

/// A local transform after a rigid `change` of its parent's space.
fn moved(local: Transform, change: DAffine3) -> Transform {
    if !change.is_finite() {
        return local;
    }
    let rotation = DQuat::from_mat3(&change.matrix3).normalize() * local.rotation().as_dquat();
    Transform::new(change.transform_point3(local.translation().as_dvec3()).as_vec3(), rotation.as_quat(), local.scale())
}

/// The skeleton with a new joint above the top bone of the hips' tree, and above the bones beside that.
fn with_root(name: &str, skeleton: &Skeleton, model: &Model, hips: usize) -> Result<Skeleton> {
    let mut joints = skeleton.joints().to_vec();
    let mut is_bone = vec![model.meshes.iter().all(|mesh| mesh.skin.is_none()); joints.len()];
    for mesh in &model.meshes {
        mesh.skin
            .iter()
            .flat_map(|skin| &skin.joints)
            .filter(|&&joint| joint != mesh.joint)
            .for_each(|&joint| is_bone[joint] = true);
    }
    let top = skeleton.ancestry(hips).filter(|&joint| is_bone[joint]).last().unwrap_or(hips);
    let parent = joints[top].parent;
    let root = joints.len();
    for (index, joint) in joints.iter_mut().enumerate() {
        // A compensated joint must keep the parent whose scale it undoes.
        let is_top_bone = index == top || is_bone[index] && joint.parent == parent && !joint.compensated;
        if is_top_bone {
            joint.parent = Some(root);
        }
    }
    let is_scaled = |&parent: &usize| !joints[parent].rest.scale().abs_diff_eq(Vec3::ONE, 1e-5);
    if let Some(parent) = parent.filter(is_scaled).filter(|_| joints[top].compensated) {
        let cause = format!("no root joint can go above `{}`, which undoes its parent's scale", joints[top].name);
        return Err(Diagnostic::error(cause).with_help(format!("name `{}` as the root", joints[parent].name)).into());
    }
    joints.push(Joint::new(name, parent, Transform::IDENTITY));
    Skeleton::new(joints, skeleton.morphs().to_vec())
}
