//! The frames that one version of the rig has run.
//!
//! The runtime's recording can replay any of them. The history adds only what the UI shows for all frames at once: a
//! summary for the timeline, and the plotted values.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Instant;

use kinerig::glam::Vec3;
use kinerig::{Character, Reading, ReadingRole, Recording, Replay, Result, Rig, Unit, Value};

use super::graph::Address;

/// A value that can be plotted over time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Probe {
    Input(String),
    Port { key: String, child: Address, name: String, role: ReadingRole },
}

impl Probe {
    pub fn of(key: &str, reading: &Reading<'_>) -> Self {
        Self::Port {
            key: key.to_owned(),
            child: reading.child.to_vec(),
            name: reading.name.to_owned(),
            role: reading.role,
        }
    }

    /// `operators` maps a node's key to its operator's index in the character's rig.
    pub fn read(&self, character: &Character, operators: &HashMap<String, usize>) -> Option<(Value, Unit)> {
        match self {
            Self::Input(name) => {
                Some((character.input(character.rig().input(name).or(character.rig().curve(name))?).ok()?, Unit::None))
            }
            Self::Port { key, child, name, role } => {
                let mut readings = character.readings(*operators.get(key)?);
                readings.find(|r| r.name == name && r.role == *role && r.child == child).map(|r| (r.value, r.unit))
            }
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Input(name) => name.clone(),
            Self::Port { key, name, .. } => format!("{}: {name}", key.trim_end_matches("#1")),
        }
    }
}

/// What the timeline and the trail show of one frame.
#[derive(Clone, Copy, Default)]
pub struct FrameSummary {
    pub time: f64,
    pub clip_time: f32,
    /// In the host's conventions.
    pub root: Vec3,
    pub searched: bool,
    pub jumped: bool,
    pub has_event: bool,
}

/// Whether something happened in a frame.
pub type FramePredicate = fn(&FrameSummary) -> bool;

pub struct FrameHistory {
    pub rig: Rig,
    /// Operator indices, by their nodes' keys.
    pub operators: HashMap<String, usize>,
    motion_matchers: Vec<usize>,
    /// The recording's frame number for the first summary.
    pub first: u64,
    pub summaries: VecDeque<FrameSummary>,
    /// The plotted values, one for each summary.
    pub tracks: HashMap<Probe, VecDeque<Option<Value>>>,
    /// While frames are still being added, this is a copy that may lack the latest.
    pub recording: Option<Recording>,
    /// A replay that fills in summaries and tracks, and the frames that it has yet to visit.
    scan: Option<(Replay, Range<u64>)>,
    /// The first frame whose replay was not bit-identical to the recording.
    pub first_mismatch: Option<u64>,
}

impl FrameHistory {
    pub fn new(rig: &Rig, operators: HashMap<String, usize>, plotted: &[Probe]) -> Self {
        let motion_matchers =
            (0..rig.operators().len()).filter(|&index| rig.operators()[index].kind == "motion-matching");
        let tracks = plotted.iter().map(|probe| (probe.clone(), VecDeque::new())).collect();
        let rig = rig.clone();
        let motion_matchers = motion_matchers.collect();
        let summaries = VecDeque::new();
        Self {
            rig,
            operators,
            motion_matchers,
            first: 0,
            summaries,
            tracks,
            recording: None,
            scan: None,
            first_mismatch: None,
        }
    }

    pub fn of_recording(rig: &Rig, operators: HashMap<String, usize>, recording: &Recording) -> Result<Self> {
        let summaries = recording.times().map(|time| FrameSummary { time, ..FrameSummary::default() }).collect();
        let first = recording.frames().start;
        let recording = Some(recording.clone());
        let mut history = Self { first, summaries, recording, ..Self::new(rig, operators, &[]) };
        history.rescan().map(|()| history)
    }

    fn summarize(&mut self, index: usize, character: &Character) {
        let did = |name: &str| {
            let mut readings = self.motion_matchers.iter().flat_map(|&matcher| character.readings(matcher));
            readings.any(|reading| reading.name == name && reading.value == Value::Bool(true))
        };
        let searched = did("searched");
        let jumped = did("jumped");
        let has_event = character.events().next().is_some();
        let time = character.time();
        let root = character.root().translation();
        self.summaries[index] = FrameSummary { time, root, searched, jumped, has_event, ..self.summaries[index] };
        for (probe, track) in &mut self.tracks {
            track[index] = probe.read(character, &self.operators).map(|(value, _)| value);
        }
    }

    /// Adds the frame that the live character has just run, and drops those that have left its recording.
    pub fn push(&mut self, character: &Character, clip_time: f32) {
        self.summaries.push_back(FrameSummary { clip_time, ..FrameSummary::default() });
        self.tracks.values_mut().for_each(|track| track.push_back(None));
        self.summarize(self.summaries.len() - 1, character);
        let dropped =
            (character.recorded_frames().start.saturating_sub(self.first) as usize).min(self.summaries.len() - 1);
        self.first += dropped as u64;
        self.summaries.drain(..dropped);
        self.tracks.values_mut().for_each(|track| drop(track.drain(..dropped)));
    }

    pub fn end_at(&mut self, index: usize) {
        self.summaries.truncate(index + 1);
        self.tracks.values_mut().for_each(|track| track.truncate(index + 1));
        self.recording.iter_mut().for_each(|recording| recording.end_at(self.first + index as u64));
    }

    pub fn replay(&self) -> Result<Option<Replay>> {
        self.recording.as_ref().map(|recording| Replay::new(recording, &self.rig)).transpose()
    }

    /// Has [`FrameHistory::scan`] go through the recording from its start.
    pub fn rescan(&mut self) -> Result<()> {
        self.scan = self.replay()?.zip(self.recording.as_ref().map(Recording::frames));
        Ok(())
    }

    pub fn is_scanning(&self) -> bool {
        self.scan.is_some()
    }

    /// Fills in summaries and tracks until the deadline, and for at least 60 frames.
    pub fn scan(&mut self, deadline: Instant) -> Result<()> {
        let Some((mut replay, frames)) = self.scan.take() else { return Ok(()) };
        let mut frames = frames.start.max(self.first)..frames.end.min(self.first + self.summaries.len() as u64);
        for (count, frame) in frames.by_ref().enumerate() {
            replay.seek(frame)?;
            self.summarize((frame - self.first) as usize, &replay);
            if count >= 60 && Instant::now() > deadline {
                break;
            }
        }
        self.first_mismatch = self.first_mismatch.or(replay.first_difference());
        self.scan = (!frames.is_empty()).then_some((replay, frames));
        Ok(())
    }
}
