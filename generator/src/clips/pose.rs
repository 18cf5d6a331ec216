//! Poses as joint angles, and two-bone IK for the legs.

use crate::bones::{Bones, FINGERS};
use crate::math::{DVec3, Frame, dvec3, rotation_degrees};

/// Angles from the rest pose, which blend as plain numbers.
#[derive(Clone)]
pub struct Pose<'a> {
    pub bones: &'a Bones,
    /// For each bone, in degrees: the bend about its x, the roll about its y, and the bend about its z.
    pub angles: Vec<DVec3>,
    /// How far the hips have moved, in metres.
    pub shift: DVec3,
}

impl<'a> Pose<'a> {
    pub fn rest(bones: &'a Bones) -> Self {
        Self { bones, angles: vec![DVec3::ZERO; bones.0.len()], shift: DVec3::ZERO }
    }

    /// With a bone turned, and its opposite turned as in a mirror.
    pub fn with(mut self, bone: &str, [x, roll, z]: [f64; 3]) -> Self {
        let index = self.bones.index(bone);
        self.angles[self.bones.0[index].opposite] = dvec3(x, -roll, -z);
        self.angles[index] = dvec3(x, roll, z);
        self
    }

    pub fn lerp(&self, other: &Self, t: f64) -> Self {
        let angles = self.angles.iter().zip(&other.angles).map(|(a, b)| *a + (*b - *a) * t).collect();
        Self { bones: self.bones, angles, shift: self.shift + (other.shift - self.shift) * t }
    }

    /// Each bone relative to its parent.
    pub fn locals(&self) -> Vec<Frame> {
        let local = |(index, angles): (usize, &DVec3)| {
            let rotation = rotation_degrees(angles.with_y(0.0)) * rotation_degrees(DVec3::Y * angles.y);
            self.bones.local(index).then(Frame { origin: DVec3::ZERO, rotation })
        };
        let mut locals: Vec<Frame> = self.angles.iter().enumerate().map(local).collect();
        locals[self.bones.index("hips")].origin += self.shift;
        locals
    }
}

/// With the hands closed, from flat at 0 to a fist at 1.
pub fn curl_fingers(mut pose: Pose, amount: f64) -> Pose {
    for (finger, gather) in FINGERS.into_iter().zip([-6.0, 0.0, 5.0, 12.0]) {
        for (number, [x, z]) in [(1, [gather, -78.0]), (2, [0.0, -95.0]), (3, [0.0, -55.0])] {
            pose = pose.with(&format!("{finger}{number}"), [x * amount, 0.0, z * amount]);
        }
    }
    [("thumb1", [16.0, 0.0, -14.0]), ("thumb2", [0.0, 0.0, -38.0]), ("thumb3", [0.0, 0.0, -50.0])]
        .into_iter()
        .fold(pose, |pose, (bone, angles)| pose.with(bone, angles.map(|angle| angle * amount)))
}

/// Bends the leg of `side` (`L` or `R`) so that its foot has the frame `foot`, with the knee towards `front`.
pub fn solve_leg_ik(bones: &Bones, locals: &mut [Frame], side: &str, foot: Frame, front: DVec3) {
    let [thigh, shin, ankle] = ["thigh", "shin", "foot"].map(|name| bones.index(&format!("{name}.{side}")));
    let mut parent = locals[bones.index("root")].then(locals[bones.index("hips")]);
    let hip = parent.to_world(locals[thigh].origin);
    let upper = bones.0[thigh].length;
    let lower = bones.0[shin].length;
    let reach = hip.distance(foot.origin);
    let along = (upper * upper - lower * lower + reach * reach) / (2.0 * reach);
    let line = Frame::along(hip, foot.origin, front);
    let knee = line.to_world(dvec3(0.0, along, (upper * upper - along * along).max(0.0).sqrt()));
    let front = line.rotation * DVec3::Z;
    let frames = [Frame::along(hip, knee, front), Frame::along(knee, foot.origin, front), foot];
    for (bone, frame) in [thigh, shin, ankle].into_iter().zip(frames) {
        locals[bone].rotation = parent.rotation.inverse() * frame.rotation;
        parent = frame;
    }
}
