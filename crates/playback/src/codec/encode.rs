//! Compresses joint animation so that no point near a joint strays further than a bound.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::InstructionSet;

use super::fit::{ErrorLimits, SegmentFit};
use super::keys::{Keys, MAX_VALUE, StoredKeys, padded_constants};
use super::placement::CHANNELS;
use super::segment::{MAX_FRAMES, SegmentWriter};
use super::skin::{PoseRanges, Tracks};
use super::timeline::{ClipSource, Frame};
use super::track::Frames;
use crate::skeleton_info::SkeletonInfo;
use crate::storage::SharedArray;

/// The share of the bound that may be measured. The rest is for the moments between those that are.
const MEASURED_SHARE: f32 = 0.97;
/// Frames count as even if playing them so takes no more than this share of the bound.
const TIMING_SHARE: f32 = 0.1;

/// The share of the bound that each track starts with, and one that is so small that it seldom has to be tightened.
const FIRST_SHARE: f32 = 0.7;
const FINE_SHARE: f32 = 0.02;
/// A clip whose source has no more keys than this in its animated tracks, such as a door's, is small at any precision,
/// and so is kept fine.
const FEW_KEYS: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Makes the most of the bound.
    Full,
    /// Stays far within the bound, which takes less time and more bytes.
    Quick,
}

type PoseAt<'a> = &'a dyn Fn(f32) -> Vec<Transform>;

/// `None` if the bound takes more than `max_frames`.
pub(crate) fn compress_clip(source: ClipSource<'_>, max_frames: usize) -> Option<Keys> {
    let ClipSource { skeleton_info, bound, .. } = source;
    let pose_at = &|time: f32| storable((source.pose_at)(time));
    let (frames, ranges) = ClipSource { pose_at, ..source }.frames(max_frames)?;
    let tracks = ranges.tracks(skeleton_info, bound);
    let mut encoder = Encoder::new(skeleton_info, &tracks, pose_at, bound);
    if source.keys * tracks.animated.len() <= FEW_KEYS {
        encoder.first_share = FINE_SHARE;
    }
    encoder.add_run(&frames);
    Some(encoder.finish())
}

/// Compresses runs of poses that have these lengths, each at least two. A pose's time is its index, and nothing plays
/// from one run into the next.
pub fn compress_poses(
    skeleton_info: &SkeletonInfo,
    pose: &dyn Fn(usize) -> Vec<Transform>,
    runs: &[usize],
    bound: f32,
    effort: Effort,
) -> Keys {
    let pose_at = &|time: f32| storable(pose(time as usize));
    let mut ranges = PoseRanges::default();
    for index in 0..runs.iter().sum::<usize>() {
        ranges.add(&pose_at(index as f32));
    }
    let tracks = ranges.tracks(skeleton_info, bound);
    let mut encoder = Encoder::new(skeleton_info, &tracks, pose_at, bound);
    if effort == Effort::Quick {
        encoder.first_share = FINE_SHARE;
    }
    let mut first = 0;
    for &length in runs {
        let frame = |index: usize| Frame { time: index as f32, curve_error: Some(0.0), speed: 0.0 };
        encoder.add_run(&(first..first + length).map(frame).collect_vec());
        first += length;
    }
    encoder.finish()
}

/// The pose with every float within the format's range.
fn storable(mut pose: Vec<Transform>) -> Vec<Transform> {
    for local in &mut pose {
        let is_finite = local.is_finite();
        for (float, identity) in local.0.iter_mut().zip(Transform::IDENTITY.0) {
            *float = if is_finite { float.clamp(-MAX_VALUE, MAX_VALUE) } else { identity };
        }
    }
    pose
}

struct Encoder<'a> {
    skeleton_info: &'a SkeletonInfo,
    tracks: &'a Tracks,
    pose_at: PoseAt<'a>,
    bound: f32,
    first_share: f32,
    set: InstructionSet,
    fit: SegmentFit<'a>,
    writer: SegmentWriter,
}

impl<'a> Encoder<'a> {
    fn new(skeleton_info: &'a SkeletonInfo, tracks: &'a Tracks, pose_at: PoseAt<'a>, bound: f32) -> Self {
        let fit = SegmentFit::new(skeleton_info, tracks);
        Self {
            skeleton_info,
            tracks,
            pose_at,
            bound,
            first_share: FIRST_SHARE,
            set: InstructionSet::best(),
            fit,
            writer: SegmentWriter::default(),
        }
    }

    /// Cuts frames into segments of about equal length.
    fn add_run(&mut self, frames: &[Frame]) {
        if self.tracks.animated.is_empty() {
            return;
        }
        let spans = frames.len() as u64 - 1;
        let segments = spans.div_ceil(MAX_FRAMES as u64 - 1);
        for segment in 0..segments {
            let [first, last] = [segment, segment + 1].map(|end| (spans * end / segments) as usize);
            self.add_segment(&frames[first..=last]);
        }
    }

    fn add_segment(&mut self, frames: &[Frame]) {
        let last = frames.len() - 1;
        let start = frames[0].time;
        let even_rate = (last as f64 / (f64::from(frames[last].time) - f64::from(start))) as f32;
        let timing_error = |span: usize| {
            let shift = |frame: usize| {
                (f64::from(frames[frame].time) - f64::from(start) - frame as f64 / f64::from(even_rate)).abs() as f32
            };
            shift(span).max(shift(span + 1)) * frames[span].speed
        };
        let is_even = even_rate.is_finite()
            && (0..last)
                .all(|span| frames[span].curve_error.is_some() && timing_error(span) <= TIMING_SHARE * self.bound);

        let mut limits = ErrorLimits { at_frames: [f32::INFINITY; _], in_spans: [f32::INFINITY; _] };
        for (span, frame) in frames[..last].iter().enumerate() {
            let spent = frame.curve_error.unwrap_or(0.0) + if is_even { timing_error(span) } else { 0.0 };
            let limit = MEASURED_SHARE * self.bound - spent;
            limits.at_frames[span] = limits.at_frames[span].min(limit);
            limits.at_frames[span + 1] = limit;
            if frame.curve_error.is_some() {
                limits.in_spans[span] = limit;
            }
        }
        let position = |frame: usize| if is_even { frame as f32 } else { frames[frame].time - start };
        let positions = std::array::from_fn(|frame| position(frame.min(last)));
        for (index, frame) in frames.iter().enumerate() {
            self.fit.set_pose(index, index == last, &(self.pose_at)(frame.time));
        }
        if !self.fit.fit(
            &Frames { set: self.set, count: frames.len(), positions },
            &limits,
            self.first_share * self.bound,
        ) && last > 1
        {
            self.add_segment(&frames[..=last / 2]);
            return self.add_segment(&frames[last / 2..]);
        }
        let packed = self.fit.tracks.iter().map(|track| &track.packed).collect_vec();
        self.writer.push(start, if is_even { even_rate } else { 0.0 }, &positions[..=last], &packed);
    }

    fn finish(self) -> Keys {
        let mut animated = [0; 3];
        let mut constant = [0; 3];
        let mut joints = Vec::new();
        let mut constants = Vec::new();
        for track in &self.tracks.animated {
            animated[track.channel] += 1;
            joints.push(track.joint as u32);
        }
        for &(joint, channel) in &self.tracks.constant {
            constant[channel] += 1;
            joints.push(joint as u32);
        }
        for component in 0..4 {
            for &(joint, channel) in &self.tracks.constant {
                constants.extend(self.tracks.still_pose[joint].0[CHANNELS[channel].clone()].get(component));
            }
        }
        constants.resize(padded_constants(constant) as usize, 0.0);
        let (segments, data) = self.writer.finish();
        let stored = StoredKeys {
            animated,
            constant,
            joints: SharedArray::new(&joints),
            constants: SharedArray::new(&constants),
            segments: SharedArray::new(&segments),
            data: SharedArray::new(&data),
        };
        Keys::new(stored, self.skeleton_info.joint_map())
    }
}
