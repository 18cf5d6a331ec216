//! A panel's geometry at any time, in metres.

use std::collections::BTreeMap;

use glam::{Affine3A, BVec3, Vec3};
use kinerig_anim::{Bake, BakedFrame, Body, CollectVec, Diagnostic, MapEach, Mesh, Transform};

use super::wireframe;
use crate::bones::Bones;
use crate::bounds::Bounds;
use crate::geometry::Geometry;
use crate::options::Panel;

/// A panel whose model and bake are known to fit each other.
pub(crate) struct PosedModel<'a> {
    pub panel: Panel<'a>,
    pub body: Body,
    meshes: Vec<&'a Mesh>,
    /// Present when there is no mesh to show.
    bones: Option<Bones>,
    /// The joints that move what is drawn.
    pub driving_joints: Vec<usize>,
    marked_helpers: Vec<usize>,
}

impl<'a> PosedModel<'a> {
    pub fn new(panel: Panel<'a>, marks_helpers: bool) -> Result<Self, Diagnostic> {
        let Panel { model, bake, .. } = panel;
        let joints = bake.skeleton.joints().len();
        if bake.frames.is_empty() || !(bake.fps.is_finite() && bake.fps > 0.0) {
            return Err(Diagnostic::error("a bake needs at least one frame and a positive frame rate"));
        }
        if let Some(frame) = bake.frames.iter().position(|frame| frame.local_pose.len() != joints) {
            return Err(Diagnostic::error(format!("frame {frame} does not hold one transform for each joint")));
        }
        let meshes: Vec<&Mesh> = model.meshes.iter().filter(|mesh| !mesh.triangles.is_empty()).collect_vec();
        if let Some(mesh) = meshes.iter().find(|mesh| !indices_are_valid(mesh, joints)) {
            return Err(Diagnostic::error(format!("mesh `{}` refers to a missing vertex or joint", mesh.name)));
        }
        let bones = meshes.is_empty().then(|| Bones::new(bake, model.unit));
        let mut driving_joints = bones.as_ref().map_or_else(Vec::new, Bones::joints);
        for mesh in &meshes {
            match &mesh.skin {
                Some(skin) => {
                    let used = skin.influences.iter().filter(|influence| influence.weight != 0.0);
                    driving_joints.extend(used.map(|influence| skin.joints[influence.bone as usize]));
                }
                None => driving_joints.push(mesh.joint),
            }
        }
        tiny_sort::stable::sort(&mut driving_joints);
        driving_joints.dedup();
        let marked_helpers = if marks_helpers {
            helpers_to_mark(bake, if meshes.is_empty() { &[] } else { &driving_joints })
        } else {
            Vec::new()
        };
        let body = bake.body.clone().unwrap_or_else(|| Body::of(&bake.skeleton));
        Ok(Self { panel, body, meshes, bones, driving_joints, marked_helpers })
    }

    /// The body's head, and the corners of the box round its skin, in its own axes. If the head carries no mesh, as in
    /// a bust, it is the joint called a head that holds the most.
    pub fn head(&self) -> Option<(usize, Vec<Vec3>)> {
        let joints = self.panel.bake.skeleton.joints();
        let is_named =
            |joint: usize| ["head", "頭"].iter().any(|word| joints[joint].name.to_lowercase().contains(word));
        self.largest_skin(|joint| Some(joint) == self.body.head).or_else(|| self.largest_skin(is_named))
    }

    fn largest_skin(&self, is_head: impl Fn(usize) -> bool) -> Option<(usize, Vec<Vec3>)> {
        let mut vertices_by_joint = BTreeMap::<usize, Vec<Vec3>>::new();
        for mesh in &self.meshes {
            for (vertex, &position) in mesh.positions.iter().enumerate() {
                let skinned = mesh.skin.as_ref().and_then(|skin| {
                    let bone = skin.vertex(vertex).iter().find(|influence| influence.weight > 0.5)?.bone as usize;
                    Some((skin.joints[bone], skin.inverse_bind[bone].transform_point3(position)))
                });
                let own = skinned.or(mesh.skin.is_none().then_some((mesh.joint, position)));
                own.filter(|own| is_head(own.0))
                    .into_iter()
                    .for_each(|(joint, at)| vertices_by_joint.entry(joint).or_default().push(at));
            }
        }
        let (joint, points) = vertices_by_joint.into_iter().max_by_key(|(_, points)| points.len())?;
        let Bounds { min, max } = Bounds::of(points);
        Some((joint, (0..8).map(|i| Vec3::select(BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), min, max)).collect()))
    }

    /// A view's yaw, which is from the body's front towards its left, as an angle from +Z towards +X.
    pub fn model_yaw(&self, yaw: f32) -> f32 {
        let Body { forward, up, is_mirrored, .. } = self.body;
        let front = if up.y > 0.9 { forward.x.atan2(forward.z) } else { 0.0 };
        front + if is_mirrored { -yaw } else { yaw }
    }

    /// The time of the last frame, in seconds.
    pub fn duration(&self) -> f64 {
        (self.panel.bake.frames.len() - 1) as f64 / self.panel.bake.fps
    }

    pub fn moves(&self) -> bool {
        let frames = &self.panel.bake.frames;
        frames.iter().any(|frame| frame.local_pose != frames[0].local_pose || frame.morphs != frames[0].morphs)
    }

    /// The frames around `time`, and how far it is from the first to the second.
    fn surrounding_frames(&self, time: f64) -> (&BakedFrame, &BakedFrame, f32) {
        let frames = &self.panel.bake.frames;
        let at = (time * self.panel.bake.fps).clamp(0.0, (frames.len() - 1) as f64);
        (&frames[at as usize], &frames[at.ceil() as usize], at.fract() as f32)
    }

    /// Each joint's model matrix, giving metres.
    pub fn matrices(&self, time: f64) -> Vec<Affine3A> {
        let (from, to, t) = self.surrounding_frames(time);
        let blend = |(a, b): (&Transform, &Transform)| {
            if a == b {
                return *a;
            }
            let rotation = a.rotation().lerp(b.rotation(), t);
            Transform::new(a.translation().lerp(b.translation(), t), rotation, a.scale().lerp(b.scale(), t))
        };
        let pose: Vec<Transform> = from.local_pose.iter().zip(&to.local_pose).map(blend).collect_vec();
        let to_metres = Affine3A::from_scale(Vec3::splat(self.panel.model.unit));
        self.panel.bake.skeleton.model_matrices(&pose).into_iter().map(|matrix| to_metres * matrix).collect()
    }

    /// For [`Geometry::wireframes`]. `reach` is how much of a plane to show, in metres.
    pub fn wireframes(&self, time: f64, reach: f32) -> [Vec<[Vec3; 2]>; 2] {
        let Panel { model, bake, .. } = self.panel;
        let (from, to, t) = self.surrounding_frames(time);
        let [mut outlines, later] = [from, to].map_each(|frame| {
            let mut lines = Vec::new();
            frame.colliders.iter().for_each(|collider| wireframe::outline(collider, reach / model.unit, &mut lines));
            lines
        });
        let later = if later.len() == outlines.len() { later } else { outlines.clone() };
        outlines
            .as_flattened_mut()
            .iter_mut()
            .zip(later.as_flattened())
            .for_each(|(a, b)| *a = a.lerp(*b, t) * model.unit);
        let matrices = self.matrices(time);
        let joints = bake.skeleton.joints();
        let bone = |&joint: &usize| {
            let parent = joints.get(joint)?.parent.filter(|parent| bake.helpers.contains(parent))?;
            Some([parent, joint].map_each(|joint| matrices[joint].translation.into()))
        };
        [outlines, bake.helpers.iter().filter_map(bone).collect()]
    }

    pub fn geometry(&self, time: f64) -> Geometry {
        let (from, to, t) = self.surrounding_frames(time);
        let morphs: Vec<f32> = from.morphs.iter().zip(&to.morphs).map(|(a, b)| a + (b - a) * t).collect_vec();
        let matrices = self.matrices(time);
        let helpers = self.marked_helpers.iter().map(|&joint| matrices[joint]);
        let mut geometry = Geometry {
            helper_positions: helpers.map(|matrix| matrix.translation.into()).collect(),
            ..Geometry::default()
        };
        self.meshes.iter().for_each(|mesh| geometry.add_mesh(mesh, &matrices, &morphs));
        self.bones.iter().for_each(|bones| bones.add_to(&mut geometry, &matrices));
        geometry
    }
}

/// The helper joints to mark with dots: all but the chains that move a mesh, such as hair, which dots would hide.
fn helpers_to_mark(bake: &Bake, skinned: &[usize]) -> Vec<usize> {
    let joints = bake.skeleton.joints();
    let helpers = bake.helpers.iter().copied().filter(|&joint| joint < joints.len()).collect_sorted_set();
    let is_chained = |parent: &usize| helpers.binary_search(parent).is_ok() && skinned.binary_search(parent).is_ok();
    let mut is_link = vec![false; joints.len()];
    for &joint in &helpers {
        if let Some(parent) = joints[joint].parent.filter(is_chained) {
            is_link[parent] = true;
            is_link[joint] = true;
        }
    }
    helpers.into_iter().filter(|&joint| !is_link[joint]).collect_vec()
}

fn indices_are_valid(mesh: &Mesh, joints: usize) -> bool {
    let follows = mesh.skin.as_ref().map_or(mesh.joint < joints, |skin| {
        let bones = skin.joints.len().min(skin.inverse_bind.len());
        skin.joints.iter().all(|&joint| joint < joints)
            && mesh.positions.len().checked_mul(skin.influences_per_vertex) == Some(skin.influences.len())
            && skin.influences.iter().all(|influence| influence.weight == 0.0 || (influence.bone as usize) < bones)
    });
    follows && mesh.triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < mesh.positions.len())
}
