//! Chooses the frames that a clip's tracks share: the source's key times, and more where it curves between them.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{Q, V3};

use super::segment::interpolate_rotations;
use super::skin::{PoseRanges, SKIN_DISTANCE, probe_count, reference_size, size, skin_error, squared_angle};
use crate::skeleton_info::{ModelTransform, SkeletonInfo};

/// The share of the bound by which the source may stray from a line between two frames.
const CURVE_SHARE: f32 = 0.3;
/// No span is halved below this many seconds.
const MIN_INTERVAL: f32 = 2e-4;

/// A frame, and the span from it to the next.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub time: f32,
    /// How far the source's skin strays from a line over the span, in metres. `None` if the source jumps there.
    pub curve_error: Option<f32>,
    /// How fast the skin moves, in metres a second.
    pub speed: f32,
}

struct Sample {
    time: f32,
    pose: Vec<Transform>,
    model: Vec<ModelTransform>,
}

/// A clip to be compressed.
#[derive(Clone, Copy)]
pub(crate) struct ClipSource<'a> {
    pub skeleton_info: &'a SkeletonInfo,
    pub pose_at: &'a dyn Fn(f32) -> Vec<Transform>,
    /// Those between which it is smooth, and how many of them are keys of its own.
    pub times: &'a [f32],
    pub keys: usize,
    /// In metres.
    pub bound: f32,
    /// The seconds that `pose_at` adds to a time, and the most metres that it takes from a position. Its poses are no
    /// more precise than floats of that size.
    pub time_offset: f32,
    pub distance_offset: f32,
}

impl ClipSource<'_> {
    /// `None` if the bound takes more than `max_frames`.
    pub(super) fn frames(&self, max_frames: usize) -> Option<(Vec<Frame>, PoseRanges)> {
        let rest_sizes = self.skeleton_info.rest.iter().map(size).collect_vec();
        let allowed = CURVE_SHARE * self.bound;
        let mut frames = Vec::new();
        let mut ranges = PoseRanges::default();
        let mut start = self.sample(self.times[0]);
        ranges.add(&start.pose);
        for &time in &self.times[1..] {
            let mut ends = vec![self.sample(time)];
            while let Some(end) = ends.pop() {
                let span = end.time - start.time;
                let speed = self.distance(&start.model, &end.model, &rest_sizes) / span;
                let noise = self.rounding_noise(&start, speed);
                let curve_error =
                    |from: &Sample, to: &Sample| self.curve_error(from, to, &rest_sizes, allowed.max(noise));
                let error = curve_error(&start, &end);
                let middle = start.time + span * 0.5;
                if error > allowed && span >= MIN_INTERVAL && start.time < middle && middle < end.time {
                    let middle = self.sample(middle);
                    // Halving a span leaves at most about half of a curve's error, and all of the noise.
                    if error > noise || curve_error(&start, &middle).max(curve_error(&middle, &end)) < 0.7 * error {
                        ends.extend([end, middle]);
                        continue;
                    }
                }
                let curve_error = (error <= allowed.max(noise)).then_some(error.min(allowed));
                frames.push(Frame { time: start.time, curve_error, speed });
                if frames.len() > max_frames {
                    return None;
                }
                ranges.add(&end.pose);
                start = end;
            }
        }
        frames.push(Frame { time: start.time, curve_error: None, speed: 0.0 });
        Some((frames, ranges))
    }

    /// The most metres by which the rounding of floats may move the skin near a sample.
    fn rounding_noise(&self, sample: &Sample, speed: f32) -> f32 {
        let extent = sample.model.iter().map(|joint| joint.matrix.origin.length()).fold(0.0, f32::max);
        let distance = extent * self.skeleton_info.axes.unit + self.distance_offset;
        let time = if self.time_offset == 0.0 { 0.0 } else { self.time_offset + sample.time };
        f32::EPSILON * (16.0 * distance + 2.0 * speed * time)
    }

    fn sample(&self, time: f32) -> Sample {
        let pose = (self.pose_at)(time);
        Sample { time, model: self.skeleton_info.model_pose(&pose), pose }
    }

    fn distance(&self, exact: &[ModelTransform], other: &[ModelTransform], rest_sizes: &[f32]) -> f32 {
        let mut farthest = 0f32;
        for ((exact, other), &rest_size) in exact.iter().zip(other).zip(rest_sizes) {
            let factor = SKIN_DISTANCE / reference_size(rest_size, size(exact));
            farthest = farthest.max(skin_error(exact.matrix, other.matrix, self.skeleton_info.axes.unit, factor));
        }
        farthest
    }

    /// How far the skin strays from a line between two samples, or any distance that it reaches beyond `limit`.
    fn curve_error(&self, start: &Sample, end: &Sample, rest_sizes: &[f32], limit: f32) -> f32 {
        let span = end.time - start.time;
        let mut farthest = 0f32;
        let turn =
            |(from, to): (&Transform, &Transform)| squared_angle(Q::from(from.rotation()), to.rotation().into()).sqrt();
        let probes = probe_count(self.skeleton_info, &start.pose.iter().zip(&end.pose).map(turn).collect_vec());
        let more = (1..=probes).filter(|_| probes > 7).map(|probe| probe as f32 / (probes + 1) as f32);
        // A parabola is furthest from its chord half way, and a cubic that crosses it there near a fifth of the way.
        for fraction in [0.21, 0.5, 0.79].into_iter().chain(more) {
            let exact = self.sample(start.time + span * fraction);
            let fraction = (exact.time - start.time) / span;
            let line = |(from, to): (&Transform, &Transform)| {
                Transform::new(
                    V3::from(from.translation()).mix(to.translation().into(), fraction).into(),
                    interpolate_rotations(from.rotation().into(), to.rotation().into(), fraction).into(),
                    V3::from(from.scale()).mix(to.scale().into(), fraction).into(),
                )
            };
            let line = self.skeleton_info.model_pose(&start.pose.iter().zip(&end.pose).map(line).collect_vec());
            farthest = farthest.max(self.distance(&exact.model, &line, rest_sizes));
            if farthest > limit {
                break;
            }
        }
        farthest
    }
}
