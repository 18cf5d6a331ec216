//! A clip made ready to play.

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, CollectVec, Diagnostic, Interpolation, Limits, Track, TrackTarget, Transform};
use kinerig_math::{InstructionSet, Q, V3};

use super::contact_labels::ContactLabels;
use super::contacts::ContactLeg;
use super::extract::{RootOptions, root_path};
use super::keys::Keys;
use super::mirror::Mirror;
use super::pack::Packer;
use super::path::Path;
use super::pose::PoseRows;
use super::root_motion::RootMotionDelta;
use super::skeleton_info::SkeletonInfo;

/// How a source clip is trimmed, looped, mirrored and compressed.
#[derive(Clone, Debug, PartialEq)]
pub struct ClipSettings {
    /// The range to keep, in the source clip's seconds.
    pub from: f32,
    pub to: Option<f32>,
    pub is_loop: bool,
    pub is_mirrored: bool,
    pub root: Option<RootOptions>,
    /// The most that packing may move the skin, in metres.
    pub error: f32,
    /// Curves beside the clip's own, or in their place.
    pub curves: Vec<Track>,
}

struct ScalarTrack {
    /// Its index among a pose's scalars.
    slot: usize,
    track: Track,
    /// What is subtracted for each second played, so that a loop ends as it starts.
    drift: f32,
}

/// A clip that is ready to sample. Its time runs from 0 to `length`.
pub struct CompressedClip {
    pub length: f64,
    pub is_loop: bool,
    /// The time in the source at which it starts.
    pub from: f32,
    keys: Keys,
    scalars: Vec<ScalarTrack>,
    contacts: ContactLabels,
    path: Option<Path>,
}

impl CompressedClip {
    /// `curves` names the scalars that follow the morph weights, and `legs` are those whose contacts are labelled. The
    /// range must lie within the clip.
    pub fn new(
        clip: &Clip,
        settings: &ClipSettings,
        skeleton_info: &SkeletonInfo,
        curves: &[String],
        legs: &[ContactLeg],
        limits: &Limits,
    ) -> Result<Self, Diagnostic> {
        let from = settings.from;
        let rest = skeleton_info.rest_pose();
        let length = (settings.to.unwrap_or(clip.duration()) - from).max(0.0);
        let times = key_times(clip, from, length);
        let max_keys = limits.baked_transforms / rest.len().max(1);
        let too_long = || exceeded(&format!("clip `{}`", clip.name), "baked_transforms", limits.baked_transforms);
        if times.len() > max_keys {
            return Err(too_long());
        }
        let sampled = |time: f32| {
            let mut pose = rest.clone();
            clip.sample(from + time, &mut pose, &mut []);
            pose
        };
        let mirror = settings
            .is_mirrored
            .then(|| Mirror::new(skeleton_info, skeleton_info.hips(), times.iter().map(|&time| sampled(time))));
        let whole = |time: f32| mirror.as_ref().map_or_else(|| sampled(time), |mirror| mirror.reflect(&sampled(time)));
        let root = settings.root.and_then(|options| {
            let times = subdivide(&times, 1.0 / 30.0);
            let frames = times.iter().map(|&time| skeleton_info.model_pose(&whole(time))).collect_vec();
            root_path(skeleton_info, &times, &frames, options, settings.is_loop)
        });
        let in_place = |time: f32| {
            let mut pose = whole(time);
            if let Some((joint, path)) = &root {
                skeleton_info.remove_root_motion(&mut pose, *joint, path.at(time.into()).map(|x| x as f32));
            }
            pose
        };
        let is_loop = settings.is_loop && length > 0.0;
        let correction = if is_loop {
            LoopCorrection::between(&in_place(0.0), &in_place(length))
        } else {
            LoopCorrection::default()
        };
        let pose_at = &|time: f32| correction.apply(in_place(time), time / length);
        let keys =
            Packer { skeleton_info, pose_at, bound: settings.error, max_keys }.pack(&times).ok_or_else(too_long)?;

        let mut scalars = Vec::<ScalarTrack>::new();
        for track in clip.tracks.iter().chain(&settings.curves) {
            let morphs = &skeleton_info.morph_twins;
            let slot = match track.target() {
                &TrackTarget::Morph(morph) => {
                    morphs.get(morph).map(|&twin| if settings.is_mirrored { twin } else { morph })
                }
                TrackTarget::Curve(name) => curves.iter().position(|c| c == name).map(|curve| morphs.len() + curve),
                _ => None,
            };
            // A curve, such as a distance, may be meant to jump where the loop wraps.
            let is_morph = matches!(track.target(), TrackTarget::Morph(_));
            let is_corrected = is_loop && is_morph && track.interpolation() != Interpolation::Step;
            let drift =
                if is_corrected { (track.sample(from + length).x - track.sample(from).x) / length } else { 0.0 };
            scalars.extend(slot.map(|slot| ScalarTrack { slot, track: track.clone(), drift }));
        }
        let contacts = ContactLabels::new(skeleton_info, legs, length, whole);
        Ok(Self { length: length.into(), is_loop, from, keys, scalars, contacts, path: root.map(|(_, path)| path) })
    }

    /// Overwrites the joints and the contacts of `out`, and those of its scalars that the clip has.
    #[inline]
    pub fn sample(&self, set: InstructionSet, time: f64, out: &mut PoseRows) {
        let time =
            if self.is_loop && !(0.0..=self.length).contains(&time) { time.rem_euclid(self.length) } else { time };
        let time = time.clamp(0.0, self.length) as f32;
        self.keys.sample(set, time, out);
        self.contacts.sample(time, out.contacts_mut());
        for ScalarTrack { slot, track, drift } in &self.scalars {
            out.scalars_mut()[*slot] = track.sample(self.from + time).x - drift * time;
        }
    }

    /// The root's motion from `start`, which lies within the clip, to `end`, which may lie cycles away.
    #[inline]
    pub fn travel(&self, start: f64, end: f64) -> RootMotionDelta {
        let Some(path) = self.path.as_ref().filter(|_| start != end) else { return RootMotionDelta::ZERO };
        if !self.is_loop || (0.0..=self.length).contains(&end) {
            return path.between(start, end);
        }
        let cycles = (end / self.length).floor();
        let (leaves, returns) = if cycles > 0.0 { (self.length, 0.0) } else { (0.0, self.length) };
        let whole = path.between(returns, leaves) * (cycles.abs() - 1.0) as f32;
        path.between(start, leaves).then(whole).then(path.between(returns, end - cycles * self.length))
    }

    /// The root's velocity around `time`. Taken over a span, it does not jump at keys.
    pub fn velocity(&self, time: f64) -> RootMotionDelta {
        const HALF_SPAN: f64 = 1.0 / 60.0;
        let within = |time: f64| if self.is_loop { time } else { time.clamp(0.0, self.length) };
        let start = within(time - HALF_SPAN);
        let end = within(time + HALF_SPAN);
        let span = (self.travel(time, end) - self.travel(time, start)) * (1.0 / (end - start) as f32);
        span.finite_or_zero()
    }
}

/// Times from 0 to `length` between which every joint's track is smooth.
fn key_times(clip: &Clip, from: f32, length: f32) -> Vec<f32> {
    let mut times = vec![0.0, length];
    for track in clip.tracks.iter().filter(|track| track.target().width() > 1) {
        let width = track.target().width();
        let keys = track.times();
        let value = |key: usize| &track.values()[key * width..][..width];
        for (key, &time) in keys.iter().enumerate() {
            let is_step = track.interpolation() == Interpolation::Step;
            let jumps = key > 0 && (keys[key - 1] == time || (is_step && value(key - 1) != value(key)));
            // Adding `from` back must land on either side of the jump.
            let float_precision = time.abs().max(1.0) * 4.0 * f32::EPSILON;
            match (jumps, is_step) {
                (true, _) => times
                    .extend([time - from - float_precision, time - from + float_precision * f32::from(from != 0.0)]),
                (false, false) => times.push(time - from),
                (false, true) => {}
            }
        }
    }
    times.retain(|time| (0.0..=length).contains(time));
    tiny_sort::stable::sort_by(&mut times, f32::total_cmp);
    times.dedup();
    times
}

/// The times with more between them, so that none is more than about `step` from the next.
fn subdivide(times: &[f32], step: f32) -> Vec<f32> {
    const MAX_STEPS: f32 = 256.0;
    let spans = times.windows(2).flat_map(|span| {
        let count = ((span[1] - span[0]) / step).round().clamp(1.0, MAX_STEPS);
        (0..count as usize).map(move |index| span[0] + (span[1] - span[0]) * index as f32 / count)
    });
    spans.chain(times.last().copied()).collect_vec()
}

/// For each joint that does not end a loop as it starts: what takes its last transform to its first.
#[derive(Default)]
pub struct LoopCorrection(Vec<Gap>);

/// What takes a joint's last transform in a loop to its first.
struct Gap {
    joint: usize,
    translation: V3<f32>,
    rotation: Q<f32>,
    scale: V3<f32>,
}

impl LoopCorrection {
    pub fn between(first: &[Transform], last: &[Transform]) -> Self {
        let open = first.iter().zip(last).enumerate().filter(|(_, (first, last))| first != last);
        let gap = |(joint, (first, last)): (usize, (&Transform, &Transform))| Gap {
            joint,
            translation: (first.translation() - last.translation()).into(),
            rotation: Q::from(first.rotation()) * Q::from(last.rotation()).conjugate(),
            scale: (first.scale() - last.scale()).into(),
        };
        Self(open.map(gap).collect_vec())
    }

    /// Applies the `fraction` of the correction that is due at this point of the loop, from 0 at its start to 1 at its
    /// end.
    pub fn apply(&self, mut pose: Vec<Transform>, fraction: f32) -> Vec<Transform> {
        for &Gap { joint, translation, rotation, scale } in &self.0 {
            let local = pose[joint];
            pose[joint] = Transform::new(
                (V3::from(local.translation()) + translation * fraction).into(),
                (rotation.power(fraction) * Q::from(local.rotation())).normalized().into(),
                (V3::from(local.scale()) + scale * fraction).into(),
            );
        }
        pose
    }
}
