//! A clip made ready to play.
//!
//! A stored clip is these values, then its [`Keys`], and then its curves: its length and its start in the source, as
//! `f32`; whether it loops, and whether it has a root path; the `u32` counts of its contacts and of its morphs; and the
//! names of its named curves. The curves are in that order, with the path as four: left, up, forward and yaw.
//!
//! A contact's target is its leg's toe, and a morph's is its index.
//!
//! It depends on the clip's settings and on the skeleton. It holds the contacts and the named curves that the rig read
//! when it was compressed, and another rig may read any of them in any order.

use std::ops::Range;
use std::sync::Arc;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, CollectVec, Diagnostic, Interpolation, Limits, Track, TrackTarget, Transform};
use kinerig_math::{Q, V3};

use super::codec::{ClipSource, CurveSource, Curves, Keys, Sampler, compress_clip};
use super::contact_labels::ContactLabels;
use super::contacts::{ContactLeg, signed_contact};
use super::extract::{RootOptions, root_path};
use super::joint_map::JointMap;
use super::mirror::Mirror;
use super::pose::PoseRows;
use super::root_motion::RootMotionDelta;
use super::skeleton_info::SkeletonInfo;
use super::storage::{Reader, Writer};

/// How far the root's path may be changed, in metres and radians, and how far a contact may.
const PATH_TOLERANCE: f32 = 1e-6;
const CONTACT_TOLERANCE: f32 = 1e-3;
/// A morph is taken to move the skin by no more than this many metres.
const MORPH_REACH: f32 = 0.5;

/// How a source clip is trimmed, looped, mirrored and compressed.
#[derive(Clone, Debug, PartialEq)]
pub struct ClipSettings {
    /// The range to keep, in the source clip's seconds.
    pub from: f32,
    pub to: Option<f32>,
    pub is_loop: bool,
    pub is_mirrored: bool,
    pub root: Option<RootOptions>,
    /// The most that compression may move the skin, in metres.
    pub error: f32,
    /// Curves beside the clip's own, or in their place.
    pub curves: Vec<Track>,
    /// The channels that the rig overwrites, which are left at rest.
    pub overwritten: Vec<TrackTarget>,
}

/// A clip that is ready to sample. Its time runs from 0 to `length`. A clone shares its data.
#[derive(Clone)]
pub struct CompressedClip {
    pub length: f64,
    pub is_loop: bool,
    /// The time in the source at which it starts.
    pub from: f32,
    keys: Keys,
    curves: Curves,
    has_path: bool,
    contacts: u32,
    morphs: u32,
    named_curves: Arc<[NamedCurve]>,
    /// For each leg that the rig reads, the curve of its contact.
    leg_curves: Arc<[Option<u32>]>,
}

struct NamedCurve {
    name: String,
    /// Its index among those that the rig reads.
    index: Option<usize>,
}

fn named_curves(names: Vec<String>, read: &[String]) -> Arc<[NamedCurve]> {
    if names.is_empty() {
        return Arc::default();
    }
    let find = |name: String| NamedCurve { index: read.iter().position(|other| *other == name), name };
    names.into_iter().map(find).collect_vec().into()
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
        let mut times = key_times(clip, from, length);
        let max_frames = limits.baked_transforms / rest.len().max(1);
        let too_long = || exceeded(&format!("clip `{}`", clip.name), "baked_transforms", limits.baked_transforms);
        if times.len() > max_frames {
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
        let source_keys = times.len();
        if let Some((_, path)) = &root {
            times.clone_from(&path.times);
        }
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
        let pose_at = &|time: f32| {
            let mut pose = correction.apply(in_place(time), time / length);
            for (joint, floats) in settings.overwritten.iter().filter_map(joint_floats) {
                pose[joint].0[floats.clone()].copy_from_slice(&rest[joint].0[floats]);
            }
            pose
        };
        let placements = root.iter().flat_map(|(_, path)| path.placements.as_flattened());
        let source = ClipSource {
            skeleton_info,
            pose_at,
            times: &times,
            keys: source_keys,
            bound: settings.error,
            time_offset: from,
            distance_offset: placements.fold(0.0, |largest, float| float.abs().max(largest)),
        };
        let keys = compress_clip(source, max_frames).ok_or_else(too_long)?;

        let columns: [Vec<f32>; 4] = std::array::from_fn(|column| {
            root.iter().flat_map(|(_, path)| &path.placements).map(|placement| placement[column]).collect_vec()
        });
        let contacts = ContactLabels::new(skeleton_info, legs, length, whole);
        let mut sources = Vec::new();
        for values in columns.iter().filter(|_| root.is_some()) {
            sources.push(CurveSource::linear(&times, values, PATH_TOLERANCE));
        }
        let leg_curves = (sources.len() as u32..).take(legs.len()).map(Some).collect_vec().into();
        for (leg, labels) in legs.iter().zip(&contacts.legs) {
            sources.push(CurveSource {
                target: leg.toe,
                ..CurveSource::linear(&contacts.times, labels, CONTACT_TOLERANCE)
            });
        }
        let first_morph = sources.len();
        sources.extend(morph_sources(clip, settings, skeleton_info, length));
        let morphs = (sources.len() - first_morph) as u32;
        let mut names = Vec::<String>::new();
        for track in clip.tracks.iter().chain(&settings.curves).rev() {
            if let TrackTarget::Curve(name) = track.target()
                && curves.contains(name)
                && !names.contains(name)
            {
                names.push(name.clone());
                sources.push(CurveSource::of_track(track, from, from + length));
            }
        }
        Ok(Self {
            length: length.into(),
            is_loop,
            from,
            keys,
            curves: Curves::new(&sources),
            has_path: root.is_some(),
            contacts: contacts.legs.len() as u32,
            morphs,
            named_curves: named_curves(names, curves),
            leg_curves,
        })
    }

    /// The memory that it takes, which is a little more than it writes.
    pub fn bytes(&self) -> usize {
        let names: usize = self.named_curves.iter().map(|curve| size_of::<NamedCurve>() + curve.name.len()).sum();
        size_of::<Self>() + self.keys.bytes() + self.curves.bytes() + names + size_of_val(&*self.leg_curves)
    }

    /// Writes the stored joints' data, whatever they are mapped to.
    pub fn write(&self, writer: &mut Writer) {
        let names = self.named_curves.iter().map(|curve| curve.name.as_str()).collect_vec();
        writer.value(&(self.length as f32, self.from, self.is_loop, self.has_path, self.contacts, self.morphs, names));
        self.keys.write(writer);
        self.curves.write(writer);
    }

    /// Reads a clip in place, for a rig that reads the named `curves` and the contacts of the host's `legs`.
    pub fn read(reader: &mut Reader, map: &JointMap, curves: &[String], legs: &[ContactLeg]) -> Option<Self> {
        let (length, from, is_loop, has_path, contacts, morphs, names): (f32, _, _, _, _, _, _) = reader.value()?;
        let mut clip = Self {
            length: length.into(),
            is_loop,
            from,
            keys: Keys::read(reader, map)?,
            curves: Curves::read(reader)?,
            has_path,
            contacts,
            morphs,
            named_curves: named_curves(names, curves),
            leg_curves: Arc::default(),
        };
        let count = 4 * u64::from(has_path) + u64::from(contacts) + u64::from(morphs) + clip.named_curves.len() as u64;
        let has_length = length > 0.0 || (length == 0.0 && !is_loop);
        if !has_length || !(from + length).is_finite() || count != clip.curves.len() as u64 {
            return None;
        }
        let first_contact = 4 * u32::from(has_path);
        let curve_of = |leg: &ContactLeg| {
            let is_of_leg = |&curve: &u32| map.host_joint(clip.curves.target(curve as usize)) == Some(leg.toe);
            (first_contact..first_contact + contacts).find(is_of_leg)
        };
        if !legs.is_empty() {
            clip.leg_curves = legs.iter().map(curve_of).collect_vec().into();
        }
        Some(clip)
    }

    /// Whether it takes any channel of a stored joint from the stored rest pose.
    pub fn moves(&self, joint: usize) -> bool {
        self.keys.moves(joint)
    }

    /// Overwrites the joints and the contacts of `out`, and those of its scalars that the clip has.
    #[inline]
    pub fn sample(&self, sampler: &mut Sampler, time: f64, out: &mut PoseRows) {
        let time =
            if self.is_loop && !(0.0..=self.length).contains(&time) { time.rem_euclid(self.length) } else { time };
        let time = time.clamp(0.0, self.length) as f32;
        self.keys.sample(sampler, time.into(), out);
        if !out.has_scalars() {
            return;
        }
        for (contact, curve) in out.contacts_mut().iter_mut().zip(&*self.leg_curves) {
            let planted = curve.map(|curve| self.curves.sample(curve as usize, time.into()) as f32);
            *contact = planted.map_or(0.0, |planted| signed_contact(planted.clamp(0.0, 1.0)));
        }
        let first_morph = 4 * usize::from(self.has_path) + self.contacts as usize;
        if first_morph < self.curves.len() {
            self.sample_scalars(first_morph, time, out.scalars_mut());
        }
    }

    fn sample_scalars(&self, first_morph: usize, time: f32, scalars: &mut [f32]) {
        let map = &self.keys.map().0;
        let first_named = first_morph + self.morphs as usize;
        for curve in first_morph..self.curves.len() {
            let slot = match curve.checked_sub(first_named) {
                None => map.morphs.get(self.curves.target(curve)).map(|&morph| morph as usize),
                Some(named) => self.named_curves[named].index.map(|index| map.host_morphs + index),
            };
            if let Some(scalar) = slot.and_then(|slot| scalars.get_mut(slot)) {
                let value = self.curves.sample(curve, (self.from + time).into()) as f32;
                *scalar = (value - self.curves.drift(curve) * time).clamp(f32::MIN, f32::MAX);
            }
        }
    }

    /// The root's motion between two times within the clip. The path is sampled in double precision, so that many short
    /// steps add up to one long one.
    fn travel_within(&self, start: f64, end: f64) -> RootMotionDelta {
        let mut yaw = 0.0;
        let mut change = [0.0; 4];
        for (curve, change) in change.iter_mut().enumerate() {
            yaw = self.curves.sample(curve, start);
            *change = (self.curves.sample(curve, end) - yaw) as f32;
        }
        let [x, y, z, turn] = change;
        RootMotionDelta::along(V3::new(x, y, z), yaw as f32, turn).finite_or_zero()
    }

    /// The root's motion from `start`, which lies within the clip, to `end`, which may lie cycles away.
    #[inline]
    pub fn travel(&self, start: f64, end: f64) -> RootMotionDelta {
        if !self.has_path || start == end {
            return RootMotionDelta::ZERO;
        }
        if !self.is_loop || (0.0..=self.length).contains(&end) {
            return self.travel_within(start, end);
        }
        let cycles = (end / self.length).floor();
        let (leaves, returns) = if cycles > 0.0 { (self.length, 0.0) } else { (0.0, self.length) };
        let whole = self.travel_within(returns, leaves) * (cycles.abs() - 1.0) as f32;
        let rest = self.travel_within(returns, end - cycles * self.length);
        self.travel_within(start, leaves).then(whole).then(rest).finite_or_zero()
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

/// The joint that a track animates, and which floats of its transform.
fn joint_floats(target: &TrackTarget) -> Option<(usize, Range<usize>)> {
    match *target {
        TrackTarget::Translation(joint) => Some((joint, 0..3)),
        TrackTarget::Rotation(joint) => Some((joint, 3..7)),
        TrackTarget::Scale(joint) => Some((joint, 7..10)),
        _ => None,
    }
}

fn morph_sources<'a>(
    clip: &'a Clip,
    settings: &ClipSettings,
    skeleton_info: &SkeletonInfo,
    length: f32,
) -> Vec<CurveSource<'a>> {
    let from = settings.from;
    let mut sources = Vec::new();
    for track in &clip.tracks {
        let &TrackTarget::Morph(morph) = track.target() else { continue };
        let Some(&twin) = skeleton_info.morph_twins.get(morph) else { continue };
        let target = if settings.is_mirrored { twin } else { morph };
        if settings.overwritten.contains(&TrackTarget::Morph(target)) {
            continue;
        }
        // Only a morph is made to end as it starts. A curve, such as a distance, may be meant to jump there.
        let is_corrected = settings.is_loop && length > 0.0 && track.interpolation() != Interpolation::Step;
        let drift = if is_corrected { (track.sample(from + length).x - track.sample(from).x) / length } else { 0.0 };
        sources.push(CurveSource {
            target,
            tolerance: settings.error / MORPH_REACH,
            drift: if drift.is_finite() { drift } else { 0.0 },
            ..CurveSource::of_track(track, from, from + length)
        });
    }
    sources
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
