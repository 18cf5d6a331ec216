//! One voiced line, as tracks for the face.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Result, Source};

/// One voiced line, as tracks of equal length whose values lie within 0…1.
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    fps: f32,
    frames: Vec<Sample>,
}

/// The visemes, the loudness, and then the emotions.
pub type Sample = [f32; TRACKS];
pub const LOUDNESS: usize = Take::VISEMES.len();
pub const TRACKS: usize = LOUDNESS + 1 + Take::EMOTIONS.len();
/// Silent and calm.
pub const REST: Sample = {
    let mut rest = [0.0; TRACKS];
    rest[0] = 1.0;
    rest[LOUDNESS + 4] = 1.0;
    rest
};
pub const TAKE_VERSION: u32 = 1;
const RATES: std::ops::RangeInclusive<f32> = 1e-3..=1e6;

#[derive(Deserialize)]
#[serde(expecting = "a take")]
struct File {
    version: Option<u32>,
    fps: f32,
    loudness: Option<Vec<f32>>,
    visemes: BTreeMap<String, Vec<f32>>,
    #[serde(default)]
    emotion: BTreeMap<String, Vec<f32>>,
}

impl Take {
    /// The shapes of the mouth. `sil` is its rest.
    pub const VISEMES: [&str; 15] =
        ["sil", "PP", "FF", "TH", "DD", "kk", "CH", "SS", "nn", "RR", "aa", "E", "ih", "oh", "ou"];
    /// The first four share a sum of 1.
    pub const EMOTIONS: [&str; 5] = ["joy", "anger", "sorrow", "calm", "excitement"];

    #[doc(hidden)]
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::VISEMES.into_iter().chain(["loudness"]).chain(Self::EMOTIONS)
    }

    #[doc(hidden)]
    pub fn of_frames(fps: f32, frames: Vec<Sample>) -> Self {
        Self { fps, frames }
    }

    /// From one frame after another. `None` if a number is out of range.
    #[doc(hidden)]
    pub fn of_floats(fps: f32, floats: &[f32]) -> Option<Self> {
        let (frames, rest) = floats.as_chunks();
        let is_valid = RATES.contains(&fps) && rest.is_empty() && floats.iter().all(|x| (-1e-3..=1.001).contains(x));
        is_valid.then(|| Self { fps, frames: frames.to_vec() })
    }

    /// Reads the JSON that `kinerig speech` writes. `name` is its file, for messages.
    ///
    /// A track that is left out is 0, but `sil` and `calm` then take what the others leave.
    pub fn parse(name: &str, json: &str) -> Result<Self> {
        let json = json.trim_start_matches('\u{feff}');
        let file: File = serde_json::from_str(json).map_err(|error| json_error(name, json, &error))?;
        Ok(Self::from_file(file).map_err(|error| error.in_file(name))?)
    }

    fn from_file(File { version, fps, loudness, visemes, emotion }: File) -> Result<Self, Diagnostic> {
        if let Some(version) = version.filter(|&version| version > TAKE_VERSION) {
            let message = format!("the take has version {version}, and this release reads up to {TAKE_VERSION}");
            return Err(Diagnostic::error(message).with_help("the file is newer: update Kinerig"));
        }
        if !RATES.contains(&fps) {
            return Err(Diagnostic::error(format!("`fps` must be from 0.001 to a million, and is {fps}")));
        }
        let mut tracks = Vec::from_iter(loudness.as_ref().map(|track| (LOUDNESS, "loudness", track)));
        let groups =
            [("viseme", &visemes, &Self::VISEMES[..], 0), ("emotion", &emotion, &Self::EMOTIONS, LOUDNESS + 1)];
        for (kind, named_tracks, known, first) in groups {
            for (name, track) in named_tracks {
                let index = known.iter().position(|known| known == name).ok_or_else(|| {
                    Diagnostic::error(format!("no {kind} named `{name}`")).suggesting(name, "a take", known.to_vec())
                })?;
                tracks.push((first + index, name, track));
            }
        }
        let Some(&(_, first, track)) = tracks.first() else { return Err(Diagnostic::error("the take has no track")) };
        let mut frames = vec![[0.0; TRACKS]; track.len()];
        for &(index, name, track) in &tracks {
            if track.len() != frames.len() {
                let length = track.len();
                let expected = frames.len();
                return Err(Diagnostic::error(format!("`{name}` has {length} values, and `{first}` has {expected}")));
            }
            if let Some((frame, x)) = track.iter().enumerate().find(|(_, x)| !(-1e-3..=1.001).contains(*x)) {
                return Err(Diagnostic::error(format!("`{name}` is {x} in frame {frame}, and must be within 0…1")));
            }
            frames.iter_mut().zip(track).for_each(|(frame, x)| frame[index] = x.clamp(0.0, 1.0));
        }
        for (rest, others) in [(0, 1..LOUDNESS), (LOUDNESS + 4, LOUDNESS + 1..LOUDNESS + 4)] {
            if tracks.iter().all(|track| track.0 != rest) {
                frames
                    .iter_mut()
                    .for_each(|frame| frame[rest] = (1.0 - frame[others.clone()].iter().sum::<f32>()).max(0.0));
            }
        }
        Ok(Self { fps, frames })
    }

    /// Frames a second.
    pub fn fps(&self) -> f32 {
        self.fps
    }

    /// The time of its last frame, in seconds.
    pub fn duration(&self) -> f32 {
        self.frames.len().saturating_sub(1) as f32 / self.fps
    }

    /// The values of `loudness`, of a viseme or of an emotion.
    pub fn track(&self, name: &str) -> Option<impl ExactSizeIterator<Item = f32>> {
        let index = Self::names().position(|known| known == name)?;
        Some(self.frames.iter().map(move |frame| frame[index]))
    }

    #[doc(hidden)]
    pub fn frames(&self) -> &[Sample] {
        &self.frames
    }

    /// The tracks' values at `time` in seconds. Outside the take they are those of its first or last frame.
    #[doc(hidden)]
    pub fn sample(&self, time: f32) -> Sample {
        let Some(last) = self.frames.len().checked_sub(1) else { return REST };
        let position = (f64::from(time) * f64::from(self.fps)).max(0.0).min(last as f64);
        let from = &self.frames[position as usize];
        let to = &self.frames[(position as usize + 1).min(last)];
        std::array::from_fn(|track| from[track] + (to[track] - from[track]) * position.fract() as f32)
    }
}

/// A JSON error as a diagnostic. It quotes the line unless that is very long, as a take's one line often is.
pub fn json_error(name: &str, json: &str, error: &serde_json::Error) -> Diagnostic {
    let message = error.to_string();
    let line = error.line().saturating_sub(1);
    let source = Source::new(name, json);
    let json = &source.text;
    let start: usize = json.split_inclusive('\n').take(line).map(str::len).sum();
    if json[start..].lines().next().is_none_or(|line| line.len() > 200) {
        return Diagnostic::error(message).in_file(name);
    }
    let at = json.floor_char_boundary(start + error.column().saturating_sub(1));
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    Diagnostic::error(cause).at(&source.span(at..at))
}
