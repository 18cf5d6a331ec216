//! A recording as a `.krec` file. These types are its format, so a change to their fields or their order takes
//! a new version.

use std::sync::Arc;

use kinerig_anim::{
    Clip, CollectVec, Diagnostic, Interpolation, Joint, Morph, Result, Skeleton, Take, Track, TrackTarget, Transform,
};
use kinerig_compiler::{Axis, ClipFile, Conventions};
use kinerig_playback::matching::{Content, Kind, Stored};
use serde::{Deserialize, Serialize};

use super::frames::{AssetSource, Recording};
use crate::bytes::Bytes;
use crate::recorder::call_log::Call;
use crate::sources::{Files, RigSources};

#[derive(Serialize, Deserialize)]
struct File {
    body: Body,
    /// The version of Kinerig that ran the frames.
    release: Option<String>,
    /// The tables of parts of the rig's skeleton, and then of each clip file's: a joint, and the name of its part.
    parts: Vec<Vec<(usize, String)>>,
    bookmark: Option<u64>,
}

/// All that a file of version 1 holds.
#[derive(Serialize, Deserialize)]
struct Body {
    rig_file: String,
    rig_text: String,
    model: Option<String>,
    skeleton: StoredSkeleton,
    /// The unit, the indices in [`AXES`] of up and forward, and whether it is left-handed.
    conventions: (f32, usize, usize, bool),
    watch: Vec<String>,
    clips: Vec<StoredClip>,
    files: Vec<(String, Vec<u8>)>,
    clip_files: Vec<StoredClipFile>,
    assets: Vec<StoredAsset>,
    first_frame: u64,
    call_log: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredSkeleton {
    /// The name, the parent, the rest pose, and whether it is compensated.
    joints: Vec<(String, Option<usize>, [f32; 10], bool)>,
    morphs: Vec<(String, f32)>,
}

#[derive(Serialize, Deserialize)]
enum Target {
    Translation(usize),
    Rotation(usize),
    Scale(usize),
    Morph(usize),
    Curve(String),
}

#[derive(Serialize, Deserialize)]
struct StoredClip {
    name: String,
    /// With the index in [`INTERPOLATIONS`], the times and the values.
    tracks: Vec<(Target, usize, Vec<f32>, Vec<f32>)>,
}

#[derive(Serialize, Deserialize)]
struct StoredClipFile {
    asked_for: (String, Option<u32>),
    skeleton: StoredSkeleton,
    unit: f32,
    clips: Vec<StoredClip>,
}

#[derive(Serialize, Deserialize)]
struct StoredAsset {
    input: usize,
    clips: Vec<StoredClip>,
    /// Its rate, and its frames one after another.
    take: Option<(f32, Vec<f32>)>,
}

const AXES: [Axis; 6] = [Axis::X, Axis::Y, Axis::Z, Axis::NegativeX, Axis::NegativeY, Axis::NegativeZ];
const INTERPOLATIONS: [Interpolation; 3] = [Interpolation::Step, Interpolation::Linear, Interpolation::Cubic];

fn index_in<T: PartialEq>(all: &[T], item: T) -> usize {
    all.iter().position(|other| *other == item).unwrap_or(usize::MAX)
}

impl Stored for File {
    const KIND: Kind = Kind { magic: b"KINERECD", version: 3, name: "recording" };

    fn migrate(content: Content<'_>) -> Result<Self, Diagnostic> {
        let (body, release) = if content.version() == 1 { (content.decode()?, None) } else { content.decode()? };
        Ok(Self { body, release, parts: Vec::new(), bookmark: None })
    }

    fn check(&self) -> Result<(), &'static str> {
        let mut call_log = Bytes(&self.body.call_log);
        while !call_log.0.is_empty() {
            Call::read(&mut call_log).ok_or("a frame is faulty")?;
        }
        Ok(())
    }
}

impl StoredSkeleton {
    fn of(skeleton: &Skeleton) -> Self {
        let joints =
            skeleton.joints().iter().map(|j| (j.name.clone(), j.parent, j.rest.0, j.compensated)).collect_vec();
        Self { joints, morphs: skeleton.morphs().iter().map(|morph| (morph.name.clone(), morph.rest)).collect_vec() }
    }

    fn checked(self, parts: Option<Vec<(usize, String)>>) -> Option<Skeleton> {
        let joint = |(name, parent, rest, compensated): (String, _, _, _)| {
            let mut joint = Joint::new(name, parent, Transform(rest));
            joint.compensated = compensated;
            joint
        };
        let mut joints: Vec<Joint> = self.joints.into_iter().map(joint).collect_vec();
        for (index, name) in parts.unwrap_or_default() {
            joints.get_mut(index)?.part = Some(name.parse().ok()?);
        }
        let morphs = self.morphs.into_iter().map(|(name, rest)| Morph::new(name, rest));
        Skeleton::new(joints, morphs.collect_vec()).ok()
    }
}

fn stored_parts(skeleton: &Skeleton) -> Vec<(usize, String)> {
    skeleton
        .joints()
        .iter()
        .enumerate()
        .filter_map(|(index, joint)| Some((index, joint.part?.to_string())))
        .collect_vec()
}

fn stored_clips(clips: &[Clip]) -> Vec<StoredClip> {
    let track = |track: &Track| {
        let target = match track.target().clone() {
            TrackTarget::Translation(joint) => Target::Translation(joint),
            TrackTarget::Rotation(joint) => Target::Rotation(joint),
            TrackTarget::Scale(joint) => Target::Scale(joint),
            TrackTarget::Morph(morph) => Target::Morph(morph),
            TrackTarget::Curve(name) => Target::Curve(name),
            _ => unreachable!("every variant is listed"),
        };
        (target, index_in(&INTERPOLATIONS, track.interpolation()), track.times().to_vec(), track.values().to_vec())
    };
    let clip =
        |clip: &Clip| StoredClip { name: clip.name.clone(), tracks: clip.tracks.iter().map(track).collect_vec() };
    clips.iter().map(clip).collect_vec()
}

fn checked_clips(clips: Vec<StoredClip>) -> Option<Vec<Clip>> {
    let track = |(target, interpolation, times, values): (_, usize, _, _)| {
        let target = match target {
            Target::Translation(joint) => TrackTarget::Translation(joint),
            Target::Rotation(joint) => TrackTarget::Rotation(joint),
            Target::Scale(joint) => TrackTarget::Scale(joint),
            Target::Morph(morph) => TrackTarget::Morph(morph),
            Target::Curve(name) => TrackTarget::Curve(name),
        };
        Track::new(target, *INTERPOLATIONS.get(interpolation)?, times, values).ok()
    };
    let clip =
        |clip: StoredClip| Some(Clip::new(clip.name, clip.tracks.into_iter().map(track).collect::<Option<_>>()?));
    clips.into_iter().map(clip).collect()
}

impl Body {
    fn checked(self, release: Option<String>, parts: Vec<Vec<(usize, String)>>) -> Option<Recording> {
        let mut parts = parts.into_iter();
        let skeleton = self.skeleton.checked(parts.next())?;
        let (unit, up, forward, left_handed) = self.conventions;
        let mut conventions = Conventions::default();
        conventions.unit = unit;
        conventions.up = *AXES.get(up)?;
        conventions.forward = *AXES.get(forward)?;
        conventions.left_handed = left_handed;
        let mut clip_file = |StoredClipFile { asked_for, skeleton, unit, clips }| {
            let skeleton = skeleton.checked(parts.next())?;
            let clips = checked_clips(clips)?;
            let is_sound = unit.is_normal() && unit > 0.0 && clips.iter().all(|clip| clip.fits(&skeleton));
            is_sound.then(|| (asked_for, ClipFile::new(skeleton, unit, clips)))
        };
        let asset_sources = |StoredAsset { input, clips, take }| {
            let take = take.map(|(fps, floats)| Take::of_floats(fps, &floats).ok_or(())).transpose().ok()?;
            Some(AssetSource { input, clips: checked_clips(clips)?, take })
        };
        let mut files = Files::default();
        files.bytes.extend(self.files);
        for file in self.clip_files {
            files.clips.extend([clip_file(file)?]);
        }
        let sources = RigSources {
            file: self.rig_file,
            text: self.rig_text,
            skeleton,
            conventions,
            watch: self.watch,
            clips: checked_clips(self.clips)?,
            files,
        };
        let asset_sources = self.assets.into_iter().map(asset_sources).collect::<Option<_>>()?;
        Some(Recording {
            model: self.model,
            release,
            ..Recording::new(Arc::new(sources), self.first_frame, self.call_log, asset_sources)?
        })
    }
}

impl Recording {
    /// The content of a `.krec` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let RigSources { file, text, skeleton, conventions: host, watch, clips, files } = &*self.sources;
        let clip_file = |(asked_for, file): (&(String, _), &ClipFile)| StoredClipFile {
            asked_for: asked_for.clone(),
            skeleton: StoredSkeleton::of(&file.skeleton),
            unit: file.unit,
            clips: stored_clips(&file.clips),
        };
        let asset = |AssetSource { input, clips, take }: &AssetSource| StoredAsset {
            input: *input,
            clips: stored_clips(clips),
            take: take.as_ref().map(|take| (take.fps(), take.frames().as_flattened().to_vec())),
        };
        let body = Body {
            rig_file: file.clone(),
            rig_text: text.clone(),
            model: self.model.clone(),
            skeleton: StoredSkeleton::of(skeleton),
            conventions: (host.unit, index_in(&AXES, host.up), index_in(&AXES, host.forward), host.left_handed),
            watch: watch.clone(),
            clips: stored_clips(clips),
            files: files.bytes.clone().into_iter().collect_vec(),
            clip_files: files.clips.iter().map(clip_file).collect_vec(),
            assets: self.asset_sources.iter().map(asset).collect_vec(),
            first_frame: self.first_frame,
            call_log: self.call_log[..self.frames.last().map_or(0, |last| last.end)].to_vec(),
        };
        let skeletons = std::iter::once(skeleton).chain(files.clips.values().map(|file| &file.skeleton));
        File {
            body,
            release: self.release.clone(),
            parts: skeletons.map(stored_parts).collect_vec(),
            bookmark: self.bookmark,
        }
        .encode()
    }

    /// Reads what [`Recording::to_bytes`] wrote. `name` is its file, for messages.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let faulty = || Diagnostic::error("the recording is damaged: its content is faulty");
        Ok(File::decode(bytes)
            .and_then(|file| {
                let recording = file.body.checked(file.release, file.parts).ok_or_else(faulty)?;
                Ok(Recording { bookmark: file.bookmark, ..recording })
            })
            .map_err(|error| error.in_file(name))?)
    }
}
