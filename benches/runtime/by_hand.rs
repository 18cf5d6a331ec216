//! graphs/production.xml as a programmer would write it for one character: straight glam, indices found once, only the
//! model-space transforms that are needed, and each rotation taken apart only as far as it is used.

use std::f32::consts::PI;

use kinerig::glam::{Affine3A, Quat, Vec3, Vec3A};
use kinerig::{Skeleton, Transform};
use nalgebra::DMatrix;

const DEGREE: f32 = PI / 180.0;
const FINGERS: [&str; 5] = ["thumb", "index", "middle", "ring", "little"];

/// A joint, and the inverse of its rest rotation.
#[derive(Clone, Copy)]
struct Source(usize, Quat);

impl Source {
    fn turn(self, pose: &[Transform]) -> Quat {
        let q = self.1 * pose[self.0].rotation();
        if q.w < 0.0 { -q } else { q }
    }
}

// Aim is +y and up is +z, so the third axis is +x.
fn roll(q: Quat) -> f32 {
    2.0 * q.y.atan2(q.w)
}

fn bend_angle(q: Quat) -> f32 {
    2.0 * (q.w * q.w + q.y * q.y).sqrt().min(1.0).acos()
}

fn bends(q: Quat) -> [f32; 2] {
    let w = q.w * q.w + q.y * q.y;
    [2.0 * (q.w * q.z - q.y * q.x).atan2(w), 2.0 * (q.w * q.x + q.y * q.z).atan2(w)]
}

fn half_back(q: Quat) -> Quat {
    (q.conjugate() + Quat::IDENTITY).normalize()
}

fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Nine keys on a grid, and a weight for each of them and for 1, h and v.
struct Corrective {
    joints: [usize; 2],
    keys: [[f32; 2]; 9],
    weights: [[Vec3A; 3]; 12],
}

impl Corrective {
    /// `terms` is 1 for a constant trend and 3 for a linear one.
    fn new(joints: [usize; 2], terms: usize, kernel: impl Fn(f32) -> f32) -> Self {
        let grid: [[f32; 2]; 9] = std::array::from_fn(|i| [(i / 3) as f32 - 1.0, (i % 3) as f32 - 1.0]);
        let keys = grid.map(|key| key.map(|x| x * 1.2));
        let basis = |key: usize, function: usize| f64::from(Self::basis(&keys, keys[key], &kernel)[function]);
        let size = 9 + terms;
        let system = DMatrix::from_fn(size, size, |a, b| if a.min(b) < 9 { basis(a.min(b), a.max(b)) } else { 0.0 });
        let wanted = DMatrix::from_fn(size, 9, |key, output| {
            let [a, b] = grid.get(key).copied().unwrap_or_default().map(f64::from);
            let front = [0.01 * a * a, 0.004 * b, 0.01 * a * b];
            let back = [0.01 * a * b, 0.006 * a, -0.01 * b * b];
            [front, back, [0.2 * a * b, 0.1 * b * b, 0.3 * a]][output / 3][output % 3]
        });
        let solved = system.lu().solve(&wanted).unwrap().resize(12, 9, 0.0);
        let vector =
            |row: usize, output: usize| Vec3A::from_array([0, 1, 2].map(|i| solved[(row, 3 * output + i)] as f32));
        Self { joints, keys, weights: std::array::from_fn(|row| [0, 1, 2].map(|output| vector(row, output))) }
    }

    fn basis(keys: &[[f32; 2]; 9], [h, v]: [f32; 2], kernel: impl Fn(f32) -> f32) -> [f32; 12] {
        let mut basis = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, h, v];
        for (value, key) in basis.iter_mut().zip(keys) {
            *value = kernel((h - key[0]) * (h - key[0]) + (v - key[1]) * (v - key[1]));
        }
        basis
    }

    fn apply(&self, bends: [f32; 2], kernel: impl Fn(f32) -> f32, pose: &mut [Transform]) {
        let mut sums = [Vec3A::ZERO; 3];
        for (value, weights) in Self::basis(&self.keys, bends, kernel).into_iter().zip(&self.weights) {
            sums = [0, 1, 2].map(|output| sums[output] + weights[output] * value);
        }
        let [front, back] = self.joints;
        pose[front] = pose[front].with_translation(pose[front].translation() + Vec3::from(sums[0]));
        pose[back] = pose[back].with_translation(pose[back].translation() + Vec3::from(sums[1]));
        pose[back] = pose[back].with_rotation(Quat::from_scaled_axis(sums[2].into()));
    }
}

// Each kernel takes the squared distance.
fn thin_plate(d2: f32) -> f32 {
    if d2 > 0.0 { 0.5 * d2 * d2.ln() } else { 0.0 }
}

fn cubic(d2: f32) -> f32 {
    d2 * d2.sqrt()
}

fn gaussian(d2: f32) -> f32 {
    (d2 * (-1.0 / 1.44)).exp()
}

#[derive(Clone, Copy)]
struct InModel(Affine3A, Quat);

impl InModel {
    fn child(self, local: &Transform) -> Self {
        Self(self.0 * local.to_affine(), self.1 * local.rotation())
    }
}

struct Gear {
    /// The strap, buckle, pad and plate.
    joints: [usize; 4],
    buckle_offset: Vec3A,
    /// From the lower joint to the upper, whose axes the helpers have.
    rotation_offset: Quat,
    plate_in_lower: Vec3A,
}

impl Gear {
    fn new(skeleton: &Skeleton, joints: [usize; 4], [upper, lower, tip]: [usize; 3]) -> Self {
        let rest = skeleton.rest_pose();
        let matrices = skeleton.model_matrices(&rest);
        let rotations = skeleton.model_rotations(&rest);
        let tip = matrices[upper].inverse().transform_point3a(matrices[tip].translation);
        Self {
            joints,
            buckle_offset: Vec3A::from(rest[joints[1]].translation()) - tip * 0.25,
            rotation_offset: rotations[lower].inverse() * rotations[upper],
            plate_in_lower: matrices[lower].inverse().transform_point3a(matrices[joints[3]].translation),
        }
    }

    fn apply(&self, upper: InModel, lower: InModel, tip: Vec3A, pose: &mut [Transform]) {
        let [strap, buckle, pad, plate] = self.joints;
        let into_upper = upper.0.inverse();
        let tip = into_upper.transform_point3a(tip);
        let lower_turn = upper.1.conjugate() * lower.1 * self.rotation_offset;
        let direction = (Vec3::from(tip) - pose[strap].translation()).normalize();
        pose[strap] = pose[strap].with_rotation(Quat::from_rotation_arc(Vec3::Y, direction));
        pose[buckle] = pose[buckle].with_translation((tip * 0.25 + self.buckle_offset).into());
        pose[pad] = pose[pad].with_rotation(Quat::IDENTITY.slerp(lower_turn, 2.0 / 3.0));
        let position = into_upper.transform_point3a(lower.0.transform_point3a(self.plate_in_lower));
        pose[plate] = pose[plate].with_translation(position.into()).with_rotation(lower_turn);
    }
}

struct Side {
    /// The clavicle, shoulder, elbow, wrist, hip, knee, ankle and toe.
    sources: [Source; 8],
    twists: [[usize; 3]; 4],
    halves: [usize; 7],
    knuckles: [(Source, usize); 15],
    muscles: [usize; 6],
    correctives: [Corrective; 3],
    gear: [Gear; 3],
    skirt: [usize; 4],
}

impl Side {
    fn new(skeleton: &Skeleton, id: &str, side: &str) -> Self {
        let find = |name: String| skeleton.find(&name).expect(&name);
        let own = |name: &str| find(format!("{name}.{side}"));
        let helper = |name: &str| find(format!("{id}.{name}"));
        let source = |name: &str| Source(own(name), skeleton.joints()[own(name)].rest.rotation().inverse());
        let pair = |name: &str| ["front", "back"].map(|part| helper(&format!("{name}.{part}")));
        let gear = |name: &str, chain: [&str; 3]| {
            let joints = ["strap", "buckle", "pad", "plate"].map(|part| helper(&format!("{name}_gear.{part}")));
            Gear::new(skeleton, joints, chain.map(own))
        };
        Self {
            sources: ["shoulder", "upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe"].map(source),
            twists: ["arm", "forearm", "thigh", "shin"]
                .map(|limb| [0, 1, 2].map(|i| helper(&format!("{limb}_twist.{i}")))),
            halves: ["shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe"]
                .map(|name| helper(&format!("{name}_half"))),
            knuckles: std::array::from_fn(|i| {
                let finger = FINGERS[i / 3];
                let number = i % 3 + 1;
                (source(&format!("{finger}{number}")), helper(&format!("{finger}.{number}")))
            }),
            muscles: ["trapezius", "biceps", "flexor", "quadriceps", "hamstring", "calf"].map(helper),
            correctives: [
                Corrective::new(pair("deltoid"), 3, thin_plate),
                Corrective::new(pair("carpus"), 3, cubic),
                Corrective::new(pair("gluteus"), 1, gaussian),
            ],
            gear: [
                gear("collar", ["shoulder", "upper_arm", "forearm"]),
                gear("arm", ["upper_arm", "forearm", "hand"]),
                gear("leg", ["thigh", "shin", "foot"]),
            ],
            skirt: [0, 1, 2, 3].map(|i| helper(&format!("skirt.{i}"))),
        }
    }

    fn evaluate(&self, effort: f32, hips: InModel, chest: InModel, pose: &mut [Transform]) -> [f32; 4] {
        let turns = self.sources.map(|source| source.turn(pose));
        let angles = turns.map(bend_angle);
        let [_, shoulder, _, wrist, hip, _, ankle, _] = turns;

        for (joints, (q, first)) in
            self.twists.iter().zip([(shoulder, -0.75), (wrist, 0.25), (hip, -0.75), (ankle, 0.25)])
        {
            let roll = roll(q);
            for (i, &joint) in joints.iter().enumerate() {
                pose[joint] = pose[joint].with_rotation(Quat::from_rotation_y(roll * (first + 0.25 * i as f32)));
            }
        }
        for (i, &joint) in self.halves.iter().enumerate() {
            let q = turns[i + 1];
            let rotation = if i == 0 || i == 3 { Quat::IDENTITY.slerp(q.conjugate(), 0.6) } else { half_back(q) };
            let mitre = (1.0 / (angles[i + 1] / 2.0).cos().max(0.01)).min(1.5);
            pose[joint] = pose[joint].with_rotation(rotation).with_scale(Vec3::new(1.0, 1.0, mitre));
        }
        for &(source, joint) in &self.knuckles {
            let q = source.turn(pose);
            let angle = bend_angle(q).clamp(5.0 * DEGREE, 90.0 * DEGREE);
            let curl = match angle < 45.0 * DEGREE {
                true => (angle - 5.0 * DEGREE) * (0.7 / (40.0 * DEGREE)),
                false => 0.7 + (angle - 45.0 * DEGREE) * (0.3 / (45.0 * DEGREE)),
            };
            pose[joint] =
                pose[joint].with_rotation(half_back(q)).with_translation(Vec3::new(-0.003, 0.001, 0.0) * curl);
        }
        for (&joint, (source, gain)) in
            self.muscles.iter().zip([(0, 0.2), (2, 0.3), (3, 0.1), (4, 0.15), (5, 0.2), (6, 0.25)])
        {
            let flex = smoothstep(10.0 * DEGREE, 130.0 * DEGREE, angles[source]);
            let girth = 1.0 + gain * flex * (0.5 + effort);
            let translation = Vec3::new(0.0, 0.12 - 0.02 * flex, 0.02 + 0.01 * (girth - 1.0));
            let scale = Vec3::new(girth, 1.0 / girth.max(0.01).powi(2), girth);
            pose[joint] = pose[joint].with_translation(translation).with_scale(scale);
        }
        let [hip_h, hip_v] = bends(hip);
        self.correctives[0].apply(bends(shoulder), thin_plate, pose);
        self.correctives[1].apply(bends(wrist), cubic, pose);
        self.correctives[2].apply([hip_h, hip_v], gaussian, pose);
        for (i, &joint) in self.skirt.iter().enumerate() {
            let h = hip_h * (0.1 + 0.2 * i as f32);
            let v = hip_v.max(0.0) * (0.9 - 0.2 * i as f32) + 0.1 * angles[5];
            pose[joint] =
                pose[joint].with_rotation(Quat::from_xyzw((v / 2.0).tan(), 0.0, (h / 2.0).tan(), 1.0).normalize());
        }

        let local = self.sources.map(|source| pose[source.0]);
        let clavicle = chest.child(&local[0]);
        let thigh = hips.child(&local[4]);
        let arm = clavicle.child(&local[1]);
        let shin = thigh.child(&local[5]);
        let forearm = arm.child(&local[2]);
        self.gear[0].apply(clavicle, arm, forearm.0.translation, pose);
        self.gear[1].apply(arm, forearm, forearm.0.transform_point3a(local[3].translation().into()), pose);
        self.gear[2].apply(thigh, shin, shin.0.transform_point3a(local[6].translation().into()), pose);

        let sleeve = smoothstep(30.0 * DEGREE, 120.0 * DEGREE, angles[2]);
        let armpit = smoothstep(40.0 * DEGREE, 140.0 * DEGREE, angles[1]);
        let shoe = smoothstep(0.0, 60.0 * DEGREE, angles[7]);
        [armpit, shoe, sleeve, smoothstep(20.0 * DEGREE, 100.0 * DEGREE, angles[5]) * effort]
    }
}

pub struct ByHand {
    /// The root, hips, spine, chest and upper chest.
    trunk: [usize; 5],
    sides: [Side; 2],
    rest: Vec<Transform>,
}

impl ByHand {
    /// `skeleton` has the rig's joints after the model's.
    pub fn new(skeleton: &Skeleton) -> Self {
        Self {
            trunk: ["root", "hips", "spine", "chest", "upper_chest"].map(|name| skeleton.find(name).unwrap()),
            sides: [Side::new(skeleton, "left", "L"), Side::new(skeleton, "right", "R")],
            rest: skeleton.rest_pose(),
        }
    }

    /// Writes the whole local pose, and returns the outputs.
    pub fn evaluate(&self, effort: f32, host_pose: &[Transform], pose: &mut [Transform]) -> [[f32; 4]; 2] {
        let (own, added) = pose.split_at_mut(host_pose.len());
        own.copy_from_slice(host_pose);
        added.copy_from_slice(&self.rest[host_pose.len()..]);
        let [root, hips, spine, chest, upper_chest] = self.trunk.map(|joint| &host_pose[joint]);
        let hips = InModel(root.to_affine(), root.rotation()).child(hips);
        let chest = hips.child(spine).child(chest).child(upper_chest);
        self.sides.each_ref().map(|side| side.evaluate(effort, hips, chest, pose))
    }
}
