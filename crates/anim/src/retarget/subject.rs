//! One side of a retargeting, with any reflection taken out, so that rotations alone describe its poses.

use std::borrow::Cow;

use glam::{Affine3A, Quat, Vec3};

use super::options::RetargetModel;
use crate::body::Body;
use crate::clip::{Clip, Track, TrackTarget};
use crate::collect::CollectVec;
use crate::diagnostic::Result;
use crate::skeleton::Skeleton;
use crate::transform::Transform;

/// A character whose scales are all positive, and whose body is no mirror image.
pub(super) struct Subject<'a> {
    pub skeleton: Cow<'a, Skeleton>,
    pub body: Body,
    pub unit: f32,
    /// For the model's own skeleton.
    pub clips: &'a [Clip],
    model: RetargetModel<'a>,
    /// The signs by which model space differs from the model's own.
    reflection: Vec3,
    /// For each joint, those by which its parent's axes differ from the model's own. Empty if none do.
    parent_signs: Vec<Vec3>,
}

impl<'a> Subject<'a> {
    pub fn new(model: RetargetModel<'a>, body: Body) -> Result<Self> {
        let RetargetModel { skeleton, unit, clips, .. } = model;
        let mut reflection = Vec3::ONE;
        reflection[body.left.abs().max_position()] = if body.is_mirrored { -1.0 } else { 1.0 };
        let mut body = body.converted(|direction| direction * reflection, 1.0);
        let is_plain = !body.is_mirrored && skeleton.joints().iter().all(|joint| signs(&joint.rest) == Vec3::ONE);
        body.is_mirrored = false;
        let mut subject =
            Self { skeleton: Cow::Borrowed(skeleton), body, unit, clips, model, reflection, parent_signs: Vec::new() };
        if is_plain {
            return Ok(subject);
        }
        let own = skeleton.joints();
        let mut joints = own.to_vec();
        subject.parent_signs = vec![reflection; own.len()];
        for &joint in skeleton.order() {
            if let Some(parent) = own[joint].parent {
                subject.parent_signs[joint] = subject.parent_signs[parent] * signs(&own[parent].rest);
            }
            joints[joint].rest = subject.converted_local(joint, own[joint].rest);
        }
        subject.skeleton = Cow::Owned(Skeleton::new(joints, skeleton.morphs().to_vec())?);
        Ok(subject)
    }

    fn converted_local(&self, joint: usize, local: Transform) -> Transform {
        let above = self.parent_signs[joint];
        let rotation = local.rotation();
        let axis = rotation.xyz() * above * above.element_product();
        let scale = local.scale() * signs(&self.model.skeleton.joints()[joint].rest);
        Transform::new(local.translation() * above, Quat::from_vec4(axis.extend(rotation.w)), scale)
    }

    /// A clip of the model's own skeleton for this one, or the other way round.
    pub fn converted<'c>(&self, clip: &'c Clip) -> Result<Cow<'c, Clip>> {
        if self.parent_signs.is_empty() {
            return Ok(Cow::Borrowed(clip));
        }
        let convert = |track: &Track| {
            let (joint, floats) = match *track.target() {
                TrackTarget::Translation(joint) if joint < self.parent_signs.len() => (joint, 0..3),
                TrackTarget::Rotation(joint) if joint < self.parent_signs.len() => (joint, 3..7),
                TrackTarget::Scale(joint) if joint < self.parent_signs.len() => (joint, 7..10),
                _ => return Ok(track.clone()),
            };
            let signs = &self.converted_local(joint, Transform([1.0; 10])).0[floats];
            let values = track.values().iter().zip(signs.iter().cycle()).map(|(value, sign)| value * sign);
            Track::new(track.target().clone(), track.interpolation(), track.times().to_vec(), values.collect_vec())
        };
        Ok(Cow::Owned(Clip::new(&clip.name, clip.tracks.iter().map(convert).collect::<Result<_>>()?)))
    }

    /// The skinned vertices at rest whose strongest joint `is_wanted`, each with that joint.
    pub fn skin(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<(usize, Vec3)> {
        let RetargetModel { skeleton, meshes, .. } = self.model;
        let matrices: Vec<Affine3A> = skeleton.model_matrices(&skeleton.rest_pose());
        let mut vertices = Vec::new();
        for (mesh, skin) in meshes.iter().filter_map(|mesh| Some((mesh, mesh.skin.as_ref()?))) {
            for (vertex, position) in mesh.deform(&matrices, &[]).0.into_iter().enumerate() {
                let strongest = skin.vertex(vertex).iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
                let joint = strongest.map(|influence| skin.joints[influence.bone as usize]);
                vertices
                    .extend(joint.filter(|&joint| is_wanted(joint)).map(|joint| (joint, position * self.reflection)));
            }
        }
        vertices
    }
}

fn signs(local: &Transform) -> Vec3 {
    local.scale().map(|factor| if factor < 0.0 { -1.0 } else { 1.0 })
}
