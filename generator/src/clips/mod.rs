//! Poses, and clips sampled from them.

mod gait;
mod locomotion;
mod range_of_motion;
mod wave;

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::{Result, Transform};

use crate::math::{DVec3, Frame, dvec3, turn};
use crate::skeleton::{Bones, FINGERS, transform};

const FPS: f64 = 25.0;

pub fn all(bones: &Bones) -> Result<Vec<Clip>> {
    Ok([vec![range_of_motion::clip(bones)?], locomotion::clips(bones)?, vec![wave::clip(bones)?]].concat())
}

/// Angles from the rest pose, which blend as plain numbers.
#[derive(Clone)]
struct Pose<'a> {
    bones: &'a Bones,
    /// For each bone, in degrees: the bend about its x, the roll about its y, and the bend about its z.
    angles: Vec<DVec3>,
    /// How far the hips have moved, in metres.
    shift: DVec3,
}

impl<'a> Pose<'a> {
    fn rest(bones: &'a Bones) -> Self {
        Self { bones, angles: vec![DVec3::ZERO; bones.0.len()], shift: DVec3::ZERO }
    }

    /// With a bone turned, and its opposite turned as in a mirror.
    fn with(mut self, bone: &str, [x, roll, z]: [f64; 3]) -> Self {
        let index = self.bones.index(bone);
        self.angles[self.bones.0[index].opposite] = dvec3(x, -roll, -z);
        self.angles[index] = dvec3(x, roll, z);
        self
    }

    fn lerp(&self, other: &Self, t: f64) -> Self {
        let angles = self.angles.iter().zip(&other.angles).map(|(a, b)| *a + (*b - *a) * t).collect();
        Self { bones: self.bones, angles, shift: self.shift + (other.shift - self.shift) * t }
    }

    /// Each bone relative to its parent.
    fn locals(&self) -> Vec<Frame> {
        let local = |(index, angles): (usize, &DVec3)| {
            let rotation = turn(angles.with_y(0.0)) * turn(DVec3::Y * angles.y);
            self.bones.local(index).then(Frame { origin: DVec3::ZERO, rotation })
        };
        let mut locals: Vec<Frame> = self.angles.iter().enumerate().map(local).collect();
        locals[self.bones.index("hips")].origin += self.shift;
        locals
    }
}

/// With the hands closed, from flat at 0 to a fist at 1.
fn curled(mut pose: Pose, amount: f64) -> Pose {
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
fn plant(bones: &Bones, locals: &mut [Frame], side: &str, foot: Frame, front: DVec3) {
    let [thigh, shin, ankle] = ["thigh", "shin", "foot"].map(|name| bones.index(&format!("{name}.{side}")));
    let mut parent = locals[bones.index("root")].then(locals[bones.index("hips")]);
    let hip = parent.to_world(locals[thigh].origin);
    let (upper, lower, reach) = (bones.0[thigh].length, bones.0[shin].length, hip.distance(foot.origin));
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

/// A clip of the channels that `locals_at` moves from rest.
fn sample(name: &str, seconds: f64, bones: &Bones, locals_at: impl Fn(f64) -> Vec<Frame>) -> Result<Clip> {
    let times: Vec<f64> = (0..=(seconds * FPS).round() as usize).map(|frame| frame as f64 / FPS).collect();
    let poses: Vec<Vec<Transform>> = times.iter().map(|&t| locals_at(t).into_iter().map(transform).collect()).collect();
    let mut tracks = Vec::new();
    for bone in 0..bones.0.len() {
        for (target, channel) in [(TrackTarget::Translation(bone), 0..3), (TrackTarget::Rotation(bone), 3..7)] {
            let values: Vec<&[f32]> = poses.iter().map(|pose| &pose[bone].0[channel.clone()]).collect();
            if values.iter().all(|value| **value == transform(bones.local(bone)).0[channel.clone()]) {
                continue;
            }
            let is_held = |k: usize| k > 0 && values[k - 1] == values[k] && values.get(k + 1) == Some(&values[k]);
            let is_still = values.iter().all(|value| *value == values[0]);
            let keys = || (0..values.len()).filter(|&k| !is_held(k) && (k == 0 || !is_still));
            let (times, values) = (keys().map(|k| times[k] as f32), keys().flat_map(|k| values[k]).copied());
            tracks.push(Track::new(target, Interpolation::Linear, times.collect(), values.collect())?);
        }
    }
    Ok(Clip::new(name, tracks))
}
