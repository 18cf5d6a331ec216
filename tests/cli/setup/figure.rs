//! Small skinned figures of tubes, for `setup` to work on.

use std::f32::consts::TAU;

use glam::{Affine3A, Quat, Vec3, vec3};
use kinerig::anim::{Influence, Joint, Mesh, Morph, MorphTarget, Skeleton, Skin, Transform};
use kinerig::io::{Model, write_glb};

const SIDES: u32 = 8;
const RINGS: u32 = 5;

struct Bone {
    name: String,
    parent: Option<usize>,
    ends: [Vec3; 2],
    /// Of its tube; at 0 it has no skin.
    radius: f32,
}

#[derive(Default)]
pub struct Figure {
    bones: Vec<Bone>,
    pub morphs: Vec<String>,
}

impl Figure {
    /// A human of 1.75 m in a T-pose, with Unreal's names.
    pub fn human() -> Self {
        let mut figure = Self::default();
        let up = |y: f32| vec3(0.0, y, 0.0);
        figure.bone("root", "", [up(0.0), up(0.1)], 0.0);
        figure.bone("pelvis", "root", [up(0.9), up(1.05)], 0.14);
        figure.bone("spine_01", "pelvis", [up(1.05), up(1.25)], 0.12);
        figure.bone("spine_02", "spine_01", [up(1.25), up(1.48)], 0.13);
        figure.bone("neck_01", "spine_02", [up(1.48), up(1.56)], 0.05);
        figure.bone("head", "neck_01", [up(1.56), up(1.75)], 0.09);
        for (side, sign) in [("l", 1.0), ("r", -1.0)] {
            let arm = [("upperarm", 0.18, 0.46, 0.045), ("lowerarm", 0.46, 0.72, 0.035), ("hand", 0.72, 0.82, 0.025)];
            let mut parent = "spine_02".to_owned();
            for (name, from, to, radius) in arm {
                let ends = [from, to].map(|x| vec3(sign * x, 1.42, 0.0));
                parent = figure.bone(&format!("{name}_{side}"), &parent, ends, radius);
            }
            let at = |y: f32, z: f32| vec3(sign * 0.085, y, z);
            let points = [at(0.9, 0.0), at(0.5, 0.01), at(0.09, -0.01), at(0.03, 0.11), at(0.03, 0.18)];
            let leg = [("thigh", 0.07), ("calf", 0.05), ("foot", 0.035), ("ball", 0.03)];
            let mut parent = "pelvis".to_owned();
            for ((name, radius), ends) in leg.into_iter().zip(points.windows(2)) {
                parent = figure.bone(&format!("{name}_{side}"), &parent, [ends[0], ends[1]], radius);
            }
        }
        figure
    }

    /// A spine and a tail.
    pub fn fish() -> Self {
        let mut figure = Self::default();
        figure.strand("spine", "", vec3(0.0, 0.5, 0.5), Vec3::NEG_Z * 0.2, 3);
        figure.strand("tail", "spine3", vec3(0.0, 0.5, -0.1), Vec3::NEG_Z * 0.15, 3);
        figure
    }

    /// Adds a joint at the first of `ends`, with a tube up to the second, and returns its name.
    pub fn bone(&mut self, name: &str, parent: &str, ends: [Vec3; 2], radius: f32) -> String {
        let parent = self.bones.iter().rposition(|bone| bone.name == parent);
        self.bones.push(Bone { name: name.to_owned(), parent, ends, radius });
        name.to_owned()
    }

    /// Adds the joints NAME1 … NAMEcount, each a `step` after the last.
    pub fn strand(&mut self, name: &str, parent: &str, start: Vec3, step: Vec3, count: usize) {
        let mut parent = parent.to_owned();
        for index in 0..count {
            let from = start + step * index as f32;
            parent = self.bone(&format!("{name}{}", index + 1), &parent, [from, from + step], 0.01);
        }
    }

    pub fn glb(&self) -> Vec<u8> {
        self.scaled_glb(1.0)
    }

    /// With every length multiplied, as in a file of another unit.
    pub fn scaled_glb(&self, scale: f32) -> Vec<u8> {
        let mut joints = Vec::new();
        let mut mesh = Mesh::default();
        let mut skin = Skin::default();
        skin.influences_per_vertex = 2;
        for (index, bone) in self.bones.iter().enumerate() {
            let offset = bone.ends[0] - bone.parent.map_or(Vec3::ZERO, |parent| self.bones[parent].ends[0]);
            joints.push(Joint::new(&bone.name, bone.parent, Transform::new(offset * scale, Quat::IDENTITY, Vec3::ONE)));
            skin.joints.push(index);
            skin.inverse_bind.push(Affine3A::from_translation(-bone.ends[0] * scale));
            if bone.radius > 0.0 {
                self.add_tube(index, &mut mesh, &mut skin);
            }
        }
        mesh.positions.iter_mut().for_each(|position| *position *= scale);
        for morph in 0..self.morphs.len() {
            let mut target = MorphTarget::default();
            target.morph = morph;
            target.offsets = vec![Vec3::ZERO; mesh.positions.len()];
            target.offsets[morph] = Vec3::Z * 0.005 * scale;
            mesh.morph_targets.push(target);
        }
        mesh.skin = Some(skin);
        mesh.joint = joints.len();
        joints.push(Joint::new("mesh", None, Transform::IDENTITY));
        let morphs = self.morphs.iter().map(|name| Morph::new(name, 0.0)).collect();
        write_glb(&Model::new(Skeleton::new(joints, morphs).unwrap(), vec![mesh], Vec::new()), None).unwrap()
    }

    /// A closed tube, whose end rings are shared with the bones that it runs on from and into.
    fn add_tube(&self, index: usize, mesh: &mut Mesh, skin: &mut Skin) {
        let Bone { parent, ends: [from, to], radius, .. } = self.bones[index];
        let before = parent.filter(|&parent| self.bones[parent].ends[1].distance(from) < 1e-4);
        let after = self.bones.iter().position(|own| own.parent == Some(index) && own.ends[0].distance(to) < 1e-4);
        let axis = (to - from).normalize();
        let across = axis.cross(if axis.z.abs() < 0.9 { Vec3::Z } else { Vec3::Y }).normalize();
        let first = mesh.positions.len() as u32;
        for ring in 0..RINGS {
            let neighbour = if ring == 0 { before } else { after.filter(|_| ring == RINGS - 1) };
            let share = if neighbour.is_some() { 0.45 } else { 0.0 };
            for side in 0..SIDES {
                let out = Quat::from_axis_angle(axis, TAU * side as f32 / SIDES as f32) * across;
                mesh.positions.push(from.lerp(to, ring as f32 / (RINGS - 1) as f32) + out * radius);
                skin.influences.push(Influence { bone: index as u32, weight: 1.0 - share });
                skin.influences.push(Influence { bone: neighbour.unwrap_or(0) as u32, weight: share });
                let [a, b] = [side, (side + 1) % SIDES].map(|own| first + ring * SIDES + own);
                mesh.triangles
                    .extend([[a, b, b + SIDES], [a, b + SIDES, a + SIDES]].iter().filter(|_| ring + 1 < RINGS));
            }
        }
        let last = first + (RINGS - 1) * SIDES;
        for side in 1..SIDES - 1 {
            mesh.triangles.extend([[first, first + side + 1, first + side], [last, last + side, last + side + 1]]);
        }
    }
}
