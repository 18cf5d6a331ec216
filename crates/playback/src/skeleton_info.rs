//! What clips need to know of the skeleton that they move.

use std::sync::OnceLock;

use kinerig_anim::{Body, CollectVec, Joint, Skeleton, Transform};
use kinerig_math::{Affine, Q, Real, V3, WIDTH};

use super::joint_map::JointMap;
use super::pose::PoseRows;

/// The character's directions in the skeleton's own axes, which may be of either handedness.
#[derive(Clone, Copy, Debug)]
pub struct CharacterAxes {
    pub left: V3<f32>,
    pub up: V3<f32>,
    pub forward: V3<f32>,
    /// Metres in one unit of length.
    pub unit: f32,
}

impl Default for CharacterAxes {
    fn default() -> Self {
        Self::CANONICAL
    }
}

impl CharacterAxes {
    /// The axes of a skeleton in metres that has Y up and faces +Z.
    pub const CANONICAL: Self = Self {
        left: V3 { x: 1.0, ..V3::ZERO },
        up: V3 { y: 1.0, ..V3::ZERO },
        forward: V3 { z: 1.0, ..V3::ZERO },
        unit: 1.0,
    };

    /// A vector of the skeleton as metres to the left, up and forward.
    pub fn measure(&self, v: V3<f32>) -> V3<f32> {
        V3::new(v.dot(self.left), v.dot(self.up), v.dot(self.forward)) * self.unit
    }

    /// The inverse of [`CharacterAxes::measure`].
    pub fn vector(&self, metres: V3<f32>) -> V3<f32> {
        (self.left * metres.x + self.up * metres.y + self.forward * metres.z) * (1.0 / self.unit)
    }

    /// The rotation that turns the character left by `yaw`.
    pub fn turn(&self, yaw: f32) -> Q<f32> {
        Q::about(self.forward.cross(self.left), yaw)
    }

    /// How far a rotation turns to the left, whatever else it does.
    pub fn yaw(&self, rotation: Q<f32>) -> f32 {
        let q = rotation.with_positive_w();
        2.0 * Real::atan2(q.vector().dot(self.forward.cross(self.left)), q.w)
    }
}

/// A joint in model space.
#[derive(Clone, Copy)]
pub struct ModelTransform {
    pub matrix: Affine<f32>,
    /// With the half turns in negative scales, so that the matrix turns as this does, or as minus this.
    pub rotation: Q<f32>,
    /// The joint's local scale, and the half turn in that.
    scale: V3<f32>,
    half_turn: Option<Q<f32>>,
}

impl Default for ModelTransform {
    fn default() -> Self {
        Self { matrix: Affine::identity(), rotation: Q::IDENTITY, scale: V3::ONE, half_turn: None }
    }
}

impl ModelTransform {
    /// The rotation that a child's local one follows. A compensated child undoes the half turn in this joint's scale.
    #[inline]
    fn rotation_for_child(&self, is_compensated: bool) -> Q<f32> {
        self.half_turn.filter(|_| is_compensated).map_or(self.rotation, |turn| self.rotation * turn.conjugate())
    }

    /// −1 if the joint's axes are a mirror image, else 1.
    pub fn handedness(&self) -> f32 {
        if self.matrix.x.cross(self.matrix.y).dot(self.matrix.z) < 0.0 { -1.0 } else { 1.0 }
    }
}

/// A joint's model transform, from its parent's and its own local transform.
#[inline]
fn local_to_model(parent: &ModelTransform, is_compensated: bool, local: &Transform) -> ModelTransform {
    let rotation = Q::from(local.rotation());
    let scale = local.scale().into();
    let own = Affine::rigid(local.translation().into(), rotation).scaled(scale);
    let matrix = parent.matrix * if is_compensated { own.compensated(parent.scale) } else { own };
    let half_turn = local.half_turn();
    let rotation = parent.rotation_for_child(is_compensated) * rotation;
    ModelTransform { matrix, rotation: half_turn.map_or(rotation, |turn| rotation * turn), scale, half_turn }
}

/// A joint and its ancestors from the top down, each with whether it is compensated.
pub struct Chain(Vec<(usize, bool)>);

impl Chain {
    pub fn new(skeleton: &Skeleton, joint: usize) -> Self {
        let mut links =
            skeleton.ancestry(joint).map(|joint| (joint, skeleton.joints()[joint].compensated)).collect_vec();
        links.reverse();
        Self(links)
    }

    pub fn joints(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|link| link.0)
    }

    /// The joint's model-space position. Transforming one point up the chain takes a quarter of the work of multiplying
    /// matrices.
    pub fn origin(&self, pose: &PoseRows) -> V3<f32> {
        if self.0.iter().any(|link| link.1) {
            return self.model_transform(pose).matrix.origin;
        }
        let blocks = pose.parts().0;
        self.0.iter().rev().fold(V3::ZERO, |point, &(joint, _)| {
            let rows: &[[f32; WIDTH]; 10] = bytemuck::cast_ref(&blocks[joint / WIDTH]);
            let [x, y, z, i, j, k, w, sx, sy, sz] = std::array::from_fn(|row| rows[row][joint % WIDTH]);
            V3::new(x, y, z) + Q::from_array([i, j, k, w]).rotate(point.times(V3::new(sx, sy, sz)))
        })
    }

    pub fn model_transform(&self, pose: &PoseRows) -> ModelTransform {
        composed(&self.0, pose)
    }

    /// Turns the joint about its own position, by a rotation in model space.
    pub fn turn(&self, pose: &mut PoseRows, rotation: Q<f32>) {
        let Some((&(joint, is_compensated), above)) = self.0.split_last() else { return };
        let parent = composed(above, pose).rotation_for_child(is_compensated);
        let local = (parent.conjugate() * rotation * parent * Q::from(pose.local(joint).rotation())).normalized();
        for (float, value) in (3..).zip(local.to_array()) {
            pose.floats_mut()[PoseRows::index(joint, float)] = value;
        }
    }

    /// Moves the joint by an offset in model space.
    pub fn shift(&self, pose: &mut PoseRows, offset: V3<f32>) {
        let Some((&(joint, _), above)) = self.0.split_last() else { return };
        for (float, value) in composed(above, pose).matrix.inverse_vector(offset).to_array().into_iter().enumerate() {
            pose.floats_mut()[PoseRows::index(joint, float)] += value;
        }
    }
}

fn composed(links: &[(usize, bool)], pose: &PoseRows) -> ModelTransform {
    let place = |parent: ModelTransform, &(joint, is_compensated): &(usize, bool)| {
        local_to_model(&parent, is_compensated, &pose.local(joint))
    };
    links.iter().fold(ModelTransform::default(), place)
}

/// A skeleton with its directions, its sides and its body.
pub struct SkeletonInfo {
    pub skeleton: Skeleton,
    pub axes: CharacterAxes,
    /// For each joint and each morph, the same one on the other side, or itself.
    pub twins: Vec<usize>,
    pub morph_twins: Vec<usize>,
    pub rest: Vec<ModelTransform>,
    body: OnceLock<Body>,
    joint_map: OnceLock<JointMap>,
}

impl SkeletonInfo {
    /// `opposite` gives the name on the other side of the body, for a name that has a side.
    pub fn new(skeleton: Skeleton, axes: CharacterAxes, opposite: impl Fn(&str) -> Option<String>) -> Self {
        let pair = |names: Vec<&str>| -> Vec<usize> {
            let by_name: std::collections::HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
            let twin = |(index, name): (usize, &&str)| {
                opposite(name).and_then(|other| by_name.get(other.as_str()).copied()).unwrap_or(index)
            };
            names.iter().enumerate().map(twin).collect_vec()
        };
        let joints = skeleton.joints();
        let mut twins = pair(joints.iter().map(|joint| joint.name.as_str()).collect_vec());
        for &joint in skeleton.order() {
            let twin = twins[joint];
            if twins[twin] != joint || joints[twin].parent != joints[joint].parent.map(|parent| twins[parent]) {
                twins[joint] = joint;
            }
        }
        let morph_twins = pair(skeleton.morphs().iter().map(|morph| morph.name.as_str()).collect_vec());
        let mut skeleton_info = Self {
            skeleton,
            axes,
            twins,
            morph_twins,
            rest: Vec::new(),
            body: OnceLock::new(),
            joint_map: OnceLock::new(),
        };
        skeleton_info.rest = skeleton_info.model_pose(&skeleton_info.rest_pose());
        skeleton_info
    }

    /// The local rest pose, with rotations of unit length.
    pub fn rest_pose(&self) -> Vec<Transform> {
        let unit = |joint: &Joint| joint.rest.with_rotation(Q::from(joint.rest.rotation()).normalized().into());
        self.skeleton.joints().iter().map(unit).collect_vec()
    }

    /// The map for keys that were made for this very skeleton.
    pub fn joint_map(&self) -> &JointMap {
        self.joint_map.get_or_init(|| JointMap::identity(&self.rest_pose(), self.morph_twins.len()))
    }

    /// Every joint in model space, with the same bits everywhere.
    pub fn model_pose(&self, pose: &[Transform]) -> Vec<ModelTransform> {
        let mut transforms = vec![ModelTransform::default(); pose.len()];
        for &index in self.skeleton.order() {
            transforms[index] = local_to_model(
                &self.parent_transform(&transforms, index),
                self.skeleton.joints()[index].compensated,
                &pose[index],
            );
        }
        transforms
    }

    /// The model transform of a joint's parent; the identity for a joint that has none.
    pub fn parent_transform(&self, transforms: &[ModelTransform], joint: usize) -> ModelTransform {
        self.skeleton.joints()[joint].parent.map(|parent| transforms[parent]).unwrap_or_default()
    }

    /// This with a body that is known already, in the skeleton's own axes. Motion is then measured from the way that the
    /// body faces, unless it lies on its side at rest.
    pub fn with_body(mut self, body: Body) -> Self {
        if V3::from(body.up).dot(self.axes.up) > 0.999 {
            self.axes = CharacterAxes { left: body.left.into(), forward: body.forward.into(), ..self.axes };
        }
        for (left, right) in body.twins(&self.skeleton) {
            if self.twins[left] == left && self.twins[right] == right {
                self.twins.swap(left, right);
            }
        }
        Self { body: body.into(), ..self }
    }

    /// In the skeleton's own axes and unit.
    pub fn body(&self) -> &Body {
        self.body.get_or_init(|| Body::of(&self.skeleton))
    }

    /// The joint that carries the body.
    pub fn hips(&self) -> Option<usize> {
        self.body().hips
    }

    /// The yaw that a posed body faces. With legs it is found from the hip joints, and so does not depend on the rest
    /// pose.
    pub fn facing(&self, transforms: &[ModelTransform], hips: usize) -> f32 {
        match self.body().legs[..] {
            [left, right, ..] => {
                let [left, right] = [left, right].map(|leg| transforms[leg.upper].matrix.origin);
                let across = self.axes.measure(left - right);
                Real::atan2(-across.z, across.x)
            }
            _ => self.axes.yaw(transforms[hips].rotation * self.rest[hips].rotation.conjugate()),
        }
    }

    /// Removes a root motion from a joint, so that the joint and all below it play in place.
    pub fn remove_root_motion(&self, pose: &mut [Transform], joint: usize, [x, y, z, yaw]: [f32; 4]) {
        let ancestry: Vec<usize> = self.skeleton.ancestry(joint).collect_vec();
        let above = (ancestry[1..].iter().rev()).fold(ModelTransform::default(), |parent, &j| {
            local_to_model(&parent, self.skeleton.joints()[j].compensated, &pose[j])
        });
        let back = self.axes.turn(-yaw);
        let local = pose[joint];
        let position = back.rotate(above.matrix.point(local.translation().into()) - self.axes.vector(V3::new(x, y, z)));
        let parent = above.rotation_for_child(self.skeleton.joints()[joint].compensated);
        let rotation = parent.conjugate() * back * parent * Q::from(local.rotation());
        pose[joint] =
            Transform::new(above.matrix.inverse_point(position).into(), rotation.normalized().into(), local.scale());
    }
}
