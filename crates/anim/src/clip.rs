//! Keyframed animation.

use glam::Vec4;
use kinerig_math::Q;

use crate::diagnostic::{Diagnostic, Result};
use crate::transform::Transform;

/// What a [`Track`] animates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TrackTarget {
    /// The local translation of the joint with this index.
    Translation(usize),
    /// The local rotation of the joint with this index.
    Rotation(usize),
    /// The local scale of the joint with this index.
    Scale(usize),
    /// The morph weight with this index.
    Morph(usize),
    /// A named number that travels with the pose, such as an animated custom property.
    Curve(String),
}

impl TrackTarget {
    /// Floats in one value.
    pub fn width(&self) -> usize {
        match self {
            Self::Translation(_) | Self::Scale(_) => 3,
            Self::Rotation(_) => 4,
            Self::Morph(_) | Self::Curve(_) => 1,
        }
    }
}

/// How a [`Track`] goes from key to key. The meanings are glTF's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// Holds each key.
    Step,
    /// A straight line; for rotations, the shortest arc.
    Linear,
    /// A Hermite spline. Each key holds three values: in-tangent, value, out-tangent, with tangents per second.
    Cubic,
}

/// The keys of one channel. It holds its first and last value outside them.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    target: TrackTarget,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
}

impl Track {
    /// Checks that there is a key, that `times` (in seconds) never fall, and that `values` are finite and match them.
    pub fn new(target: TrackTarget, interpolation: Interpolation, times: Vec<f32>, values: Vec<f32>) -> Result<Self> {
        let expected = times.len() * target.width() * if interpolation == Interpolation::Cubic { 3 } else { 1 };
        let cause = if times.is_empty() {
            "has no keys".to_owned()
        } else if values.len() != expected {
            format!("has {} numbers where its {} keys need {expected}", values.len(), times.len())
        } else if !times.iter().chain(&values).all(|x| x.is_finite()) {
            "has a key that is not finite".to_owned()
        } else if !times.is_sorted() {
            "has key times that run backwards".to_owned()
        } else {
            return Ok(Self { target, interpolation, times, values });
        };
        Err(Diagnostic::error(format!("an animation track {cause}")).into())
    }

    /// What it animates.
    pub fn target(&self) -> &TrackTarget {
        &self.target
    }

    /// How it goes from key to key.
    pub fn interpolation(&self) -> Interpolation {
        self.interpolation
    }

    /// Key times in seconds.
    pub fn times(&self) -> &[f32] {
        &self.times
    }

    /// The keys' components, one key after another.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The value at `time` in seconds, padded with zeros.
    pub fn sample(&self, time: f32) -> Vec4 {
        let width = self.target.width();
        let is_rotation = matches!(self.target, TrackTarget::Rotation(_));
        let entry = |index: usize| {
            let mut padded = [0.0; 4];
            padded[..width].copy_from_slice(&self.values[index * width..][..width]);
            Vec4::from_array(padded)
        };
        // Our own arithmetic gives the same bits in every build.
        let to_quat = |v: Vec4| Q::from_array(v.to_array()).normalized();
        let unit = |v: Vec4| if is_rotation { to_quat(v).to_array().into() } else { v };
        let key = |key: usize| entry(if self.interpolation == Interpolation::Cubic { 3 * key + 1 } else { key });

        let next = self.times.partition_point(|&t| t <= time);
        let is_outside = next == 0 || next == self.times.len();
        if is_outside || self.times[next - 1] == time || self.interpolation == Interpolation::Step {
            return unit(key(next.saturating_sub(1)));
        }
        let span = self.times[next] - self.times[next - 1];
        let t = (time - self.times[next - 1]) / span;
        let from = key(next - 1);
        let to = key(next);
        unit(if self.interpolation == Interpolation::Cubic {
            let out_tangent = entry(3 * next - 1) * span;
            let in_tangent = entry(3 * next) * span;
            let ease = t * t * (3.0 - 2.0 * t);
            from * (1.0 - ease) + to * ease + (out_tangent * (1.0 - t) - in_tangent * t) * (t * (1.0 - t))
        } else if is_rotation {
            to_quat(from).slerp(to_quat(to), t).to_array().into()
        } else {
            from + (to - from) * t
        })
    }
}

/// A named set of tracks for one skeleton.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clip {
    /// Its name.
    pub name: String,
    /// Its tracks.
    pub tracks: Vec<Track>,
}

impl Clip {
    /// A clip of these tracks.
    pub fn new(name: impl Into<String>, tracks: Vec<Track>) -> Self {
        Self { name: name.into(), tracks }
    }

    /// The time of its last key, in seconds.
    pub fn duration(&self) -> f32 {
        self.tracks.iter().filter_map(|track| track.times.last()).fold(0.0, |a, &b| a.max(b))
    }

    /// Overwrites the channels that it animates with their values at `time`. Channels past the slices are skipped.
    pub fn sample(&self, time: f32, local_pose: &mut [Transform], morphs: &mut [f32]) {
        for track in &self.tracks {
            let channel = match track.target {
                TrackTarget::Translation(joint) => local_pose.get_mut(joint).map(|local| &mut local.0[..3]),
                TrackTarget::Rotation(joint) => local_pose.get_mut(joint).map(|local| &mut local.0[3..7]),
                TrackTarget::Scale(joint) => local_pose.get_mut(joint).map(|local| &mut local.0[7..]),
                TrackTarget::Morph(morph) => morphs.get_mut(morph).map(std::slice::from_mut),
                TrackTarget::Curve(_) => None,
            };
            if let Some(channel) = channel {
                channel.copy_from_slice(&track.sample(time).to_array()[..channel.len()]);
            }
        }
    }

    /// Whether the skeleton has every joint and morph that it animates.
    #[doc(hidden)]
    pub fn fits(&self, skeleton: &crate::skeleton::Skeleton) -> bool {
        self.tracks.iter().all(|track| match track.target {
            TrackTarget::Translation(joint) | TrackTarget::Rotation(joint) | TrackTarget::Scale(joint) => {
                joint < skeleton.joints().len()
            }
            TrackTarget::Morph(morph) => morph < skeleton.morphs().len(),
            TrackTarget::Curve(_) => true,
        })
    }

    /// The track of the named curve.
    pub fn curve(&self, name: &str) -> Option<&Track> {
        self.tracks.iter().find(|track| matches!(&track.target, TrackTarget::Curve(curve) if curve == name))
    }
}
