//! A skeleton drawn as solid bones, for models without a mesh.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Vec3};
use kinerig_anim::side::marks;
use kinerig_anim::{Bake, CollectVec, Side};

use crate::geometry::Geometry;

// Linear RGB.
const CENTRE: Vec3 = Vec3::new(0.42, 0.44, 0.5);
const LEFT: Vec3 = Vec3::new(0.05, 0.3, 0.62);
const RIGHT: Vec3 = Vec3::new(0.05, 0.48, 0.36);

struct Bone {
    joint: usize,
    /// Where the bone starts; a joint without one is a ball alone.
    parent: Option<usize>,
    color: Vec3,
}

pub(crate) struct Bones {
    bones: Vec<Bone>,
    /// Radius of the thickest bone, in metres.
    radius: f32,
}

impl Bones {
    pub fn new(bake: &Bake, unit: f32) -> Self {
        let joints = bake.skeleton.joints();
        let top = top_joints(bake);
        let mut colors = vec![CENTRE; joints.len()];
        let mut bones = Vec::new();
        for &joint in bake.skeleton.order().iter().filter(|joint| !top.contains(joint)) {
            let parent = joints[joint].parent.filter(|parent| !top.contains(parent));
            colors[joint] = match marks(&joints[joint].name).next().map(|mark| mark.side) {
                Some(Side::Left) => LEFT,
                Some(Side::Right) => RIGHT,
                None => parent.map_or(CENTRE, |parent| colors[parent]),
            };
            bones.push(Bone { joint, parent, color: colors[joint] });
        }
        let matrices = bake.skeleton.model_matrices(&bake.frames[0].local_pose);
        let size = crate::bounds::Bounds::of(bones.iter().map(|bone| matrices[bone.joint].translation.into())).size();
        Self { bones, radius: if size > 0.0 { 0.017 * size * unit } else { 0.02 } }
    }

    pub fn joints(&self) -> Vec<usize> {
        self.bones.iter().map(|bone| bone.joint).collect()
    }

    pub fn add_to(&self, geometry: &mut Geometry, matrices: &[Affine3A]) {
        for bone in &self.bones {
            let end = Vec3::from(matrices[bone.joint].translation);
            let start = bone.parent.map_or(end, |parent| matrices[parent].translation.into());
            let axis = (end - start).normalize_or(Vec3::Y);
            let length = end.distance(start);
            let radius = if bone.parent.is_some() { self.radius.min(0.22 * length) } else { self.radius };
            let spindle = [(0.0, 0.35), (0.08, 0.8), (0.22, 1.0), (0.55, 0.75), (1.0, 0.35)];
            lathe(geometry, start, axis, &spindle.map(|(along, out)| (along * length, out * radius)), bone.color);
            let ball = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0].map(|turn: f32| (turn * PI).sin_cos());
            lathe(
                geometry,
                end,
                axis,
                &ball.map(|(out, along)| (-0.8 * along * radius, 0.8 * out * radius)),
                bone.color,
            );
        }
    }
}

/// The joints above the one that has the root motion. They stay behind, so a bone to them would stretch.
fn top_joints(bake: &Bake) -> Vec<usize> {
    const DEEPEST: usize = 8;
    let joints = bake.skeleton.joints();
    let only_child = |parent: Option<usize>| {
        let mut children = (0..joints.len()).filter(|&joint| joints[joint].parent == parent);
        children.next().filter(|_| children.next().is_none())
    };
    let mut trunk: Vec<usize> =
        std::iter::successors(only_child(None), |&joint| only_child(Some(joint))).take(DEEPEST).collect_vec();
    let travels = |&joint: &usize| {
        let first = bake.frames[0].local_pose[joint].translation();
        bake.frames.iter().any(|frame| frame.local_pose[joint].translation().distance(first) > 0.01 * first.length())
    };
    trunk.truncate(trunk.iter().rposition(travels).unwrap_or(0));
    trunk
}

/// Adds the surface that a profile of (distance along, distance from) `axis` sweeps around it.
fn lathe(geometry: &mut Geometry, origin: Vec3, axis: Vec3, profile: &[(f32, f32)], color: Vec3) {
    const SIDES: u32 = 10;
    let (u, v) = axis.any_orthonormal_pair();
    for (ring, &(along, out)) in profile.iter().enumerate() {
        let before = profile[ring.saturating_sub(1)];
        let after = profile[(ring + 1).min(profile.len() - 1)];
        let first = geometry.positions.len() as u32;
        for side in 0..SIDES {
            let (sin, cos) = (side as f32 * TAU / SIDES as f32).sin_cos();
            let radial = u * cos + v * sin;
            geometry.positions.push(origin + axis * along + radial * out);
            geometry.normals.push((radial * (after.0 - before.0) - axis * (after.1 - before.1)).normalize_or_zero());
            geometry.colors.push(color);
            if ring > 0 {
                let a = first + side;
                let b = first + (side + 1) % SIDES;
                geometry.triangles.extend([[a - SIDES, b - SIDES, b], [a - SIDES, b, a]]);
            }
        }
    }
}
