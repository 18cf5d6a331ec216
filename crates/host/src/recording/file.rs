//! A recording as a `.krec` file. These types are its format, so a change to their fields or their order takes
//! a new version.

use std::sync::Arc;

use kinerig_anim::{Clip, CollectVec, Diagnostic, Interpolation, Result, Take, Track, TrackTarget};
use kinerig_compiler::ClipFile;
use kinerig_compiler::cooked::{Cooked, StoredConventions, StoredSkeleton, stored_parts};
use kinerig_playback::matching::{Content, Kind, Stored};
use kinerig_runtime::pose_tree::AssetSource;
use serde::{Deserialize, Serialize};

use super::frames::Recording;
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
    /// The cooked file of the rig, and then that of each asset. One that has none has no bytes.
    cooked: Vec<Vec<u8>>,
}

/// All that a file of version 1 holds.
#[derive(Serialize, Deserialize)]
struct Body {
    rig_file: String,
    rig_text: String,
    model: Option<String>,
    skeleton: StoredSkeleton,
    conventions: StoredConventions,
    watch: Vec<String>,
    clips: Vec<StoredClip>,
    files: Vec<(String, Vec<u8>)>,
    clip_files: Vec<StoredClipFile>,
    assets: Vec<StoredAsset>,
    first_frame: u64,
    call_log: Vec<u8>,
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

const INTERPOLATIONS: [Interpolation; 3] = [Interpolation::Step, Interpolation::Linear, Interpolation::Cubic];

impl Stored for File {
    const KIND: Kind = Kind { magic: b"KINERECD", version: 4, name: "recording" };

    fn migrate(content: Content<'_>) -> Result<Self, Diagnostic> {
        let (body, release, parts, bookmark) = match content.version() {
            1 => (content.decode()?, None, Vec::new(), None),
            2 => content.decode().map(|(body, release)| (body, release, Vec::new(), None))?,
            _ => content.decode()?,
        };
        Ok(Self { body, release, parts, bookmark, cooked: Vec::new() })
    }

    fn check(&self) -> Result<(), &'static str> {
        let mut call_log = Bytes(&self.body.call_log);
        while !call_log.0.is_empty() {
            Call::read(&mut call_log).ok_or("a frame is faulty")?;
        }
        Ok(())
    }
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
        (
            target,
            INTERPOLATIONS.iter().position(|&other| other == track.interpolation()).unwrap_or(usize::MAX),
            track.times().to_vec(),
            track.values().to_vec(),
        )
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

impl File {
    fn checked(self) -> Option<Recording> {
        let Self { body, release, parts, bookmark, cooked } = self;
        let mut cooked = cooked.into_iter().map(|bytes| Some(bytes).filter(|bytes| !bytes.is_empty()));
        let cooked_rig = cooked.next().flatten().map(|bytes| Cooked::parse(&body.rig_file, bytes)).transpose().ok()?;
        let mut parts = parts.into_iter();
        let skeleton = body.skeleton.checked(parts.next().unwrap_or_default())?;
        let conventions = body.conventions.checked()?;
        let mut clip_file = |StoredClipFile { asked_for, skeleton, unit, clips }| {
            let skeleton = skeleton.checked(parts.next().unwrap_or_default())?;
            let clips = checked_clips(clips)?;
            let is_sound = unit.is_normal() && unit > 0.0 && clips.iter().all(|clip| clip.fits(&skeleton));
            is_sound.then(|| (asked_for, ClipFile::new(skeleton, unit, clips)))
        };
        let asset_sources = |StoredAsset { input, clips, take }| {
            let source = match (take, cooked.next().flatten()) {
                (Some((fps, floats)), _) => AssetSource::Take(Take::of_floats(fps, &floats)?),
                (None, Some(bytes)) => AssetSource::Cooked(bytes.into()),
                (None, None) => AssetSource::Clips(checked_clips(clips)?),
            };
            Some((input, source))
        };
        let mut files = Files::default();
        files.bytes.extend(body.files);
        for file in body.clip_files {
            files.clips.extend([clip_file(file)?]);
        }
        let sources = RigSources {
            file: body.rig_file,
            text: body.rig_text,
            skeleton,
            conventions,
            watch: body.watch,
            clips: checked_clips(body.clips)?,
            files,
            cooked: cooked_rig,
        };
        let asset_sources = body.assets.into_iter().map(asset_sources).collect::<Option<_>>()?;
        Some(Recording {
            model: body.model,
            bookmark,
            release,
            ..Recording::new(Arc::new(sources), body.first_frame, body.call_log, asset_sources)?
        })
    }
}

impl Recording {
    /// The content of a `.krec` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let RigSources { file, text, skeleton, conventions: host, watch, clips, files, cooked } = &*self.sources;
        let clip_file = |(asked_for, file): (&(String, _), &ClipFile)| StoredClipFile {
            asked_for: asked_for.clone(),
            skeleton: StoredSkeleton::of(&file.skeleton),
            unit: file.unit,
            clips: stored_clips(&file.clips),
        };
        let mut cooked = vec![cooked.as_ref().map_or(Vec::new(), |cooked| cooked.bytes().to_vec())];
        let mut assets = Vec::new();
        for (input, source) in self.asset_sources.iter() {
            let mut asset = StoredAsset { input: *input, clips: Vec::new(), take: None };
            let mut bytes = Vec::new();
            match source {
                AssetSource::Clips(clips) => asset.clips = stored_clips(clips),
                AssetSource::Cooked(set) => bytes = set.to_vec(),
                AssetSource::Take(take) => asset.take = Some((take.fps(), take.frames().as_flattened().to_vec())),
            }
            assets.push(asset);
            cooked.push(bytes);
        }
        let body = Body {
            rig_file: file.clone(),
            rig_text: text.clone(),
            model: self.model.clone(),
            skeleton: StoredSkeleton::of(skeleton),
            conventions: StoredConventions::of(host),
            watch: watch.clone(),
            clips: stored_clips(clips),
            files: files.bytes.clone().into_iter().collect_vec(),
            clip_files: files.clips.iter().map(clip_file).collect_vec(),
            assets,
            first_frame: self.first_frame,
            call_log: self.call_log[..self.frames.last().map_or(0, |last| last.end)].to_vec(),
        };
        let skeletons = std::iter::once(skeleton).chain(files.clips.values().map(|file| &file.skeleton));
        File {
            body,
            release: self.release.clone(),
            parts: skeletons.map(stored_parts).collect_vec(),
            bookmark: self.bookmark,
            cooked,
        }
        .encode()
    }

    /// Reads what [`Recording::to_bytes`] wrote. `name` is its file, for messages.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let faulty = || Diagnostic::error("the recording is damaged: its content is faulty");
        Ok(File::decode(bytes)
            .and_then(|file| file.checked().ok_or_else(faulty))
            .map_err(|error| error.in_file(name))?)
    }
}
