//! The frames that one version of the rig has run.
//!
//! The runtime's recording can give back any of them. Beside it a reel keeps only what must be seen for all frames at
//! once: a mark for the timeline, and the values that are plotted.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Instant;

use kinerig::glam::Vec3;
use kinerig::{Character, Reading, ReadingRole, Recording, Replay, Result, Rig, Unit, Value};

use super::outline::Address;

/// A value that can be followed over time.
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

    /// `operators` finds a node's operator in the character's rig.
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

#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub time: f64,
    pub clip_time: f32,
    /// In the host's conventions.
    pub root: Vec3,
    pub searched: bool,
    pub jumped: bool,
    pub has_event: bool,
}

/// Whether something happened in a frame.
pub type Trait = fn(&Mark) -> bool;

pub struct Reel {
    pub rig: Rig,
    /// By their nodes' keys.
    pub operators: HashMap<String, usize>,
    matchers: Vec<usize>,
    /// The number in the recording of the first mark.
    pub first: u64,
    pub marks: VecDeque<Mark>,
    /// One value for each mark.
    pub tracks: HashMap<Probe, VecDeque<Option<Value>>>,
    /// While the reel runs, a copy that may lack its last frames.
    pub recording: Option<Recording>,
    /// A replay that fills in marks and tracks, and the frames that it has left.
    scan: Option<(Replay, Range<u64>)>,
    /// The first frame whose replay had other bits.
    pub difference: Option<u64>,
}

impl Reel {
    pub fn new(rig: &Rig, operators: HashMap<String, usize>, plotted: &[Probe]) -> Self {
        let matchers = (0..rig.operators().len()).filter(|&index| rig.operators()[index].kind == "motion-matching");
        let tracks = plotted.iter().map(|probe| (probe.clone(), VecDeque::new())).collect();
        let (rig, matchers, marks) = (rig.clone(), matchers.collect(), VecDeque::new());
        Self { rig, operators, matchers, first: 0, marks, tracks, recording: None, scan: None, difference: None }
    }

    pub fn of_recording(rig: &Rig, operators: HashMap<String, usize>, recording: &Recording) -> Result<Self> {
        let marks = recording.times().map(|time| Mark { time, ..Mark::default() }).collect();
        let (first, recording) = (recording.frames().start, Some(recording.clone()));
        let mut reel = Self { first, marks, recording, ..Self::new(rig, operators, &[]) };
        reel.rescan().map(|()| reel)
    }

    fn note(&mut self, index: usize, character: &Character) {
        let did = |name: &str| {
            let mut readings = self.matchers.iter().flat_map(|&matcher| character.readings(matcher));
            readings.any(|reading| reading.name == name && reading.value == Value::Bool(true))
        };
        let (searched, jumped, has_event) = (did("searched"), did("jumped"), character.events().next().is_some());
        let (time, root) = (character.time(), character.root().translation());
        self.marks[index] = Mark { time, root, searched, jumped, has_event, ..self.marks[index] };
        for (probe, track) in &mut self.tracks {
            track[index] = probe.read(character, &self.operators).map(|(value, _)| value);
        }
    }

    /// Adds the frame that the live character has just run, and forgets those that it has.
    pub fn push(&mut self, character: &Character, clip_time: f32) {
        self.marks.push_back(Mark { clip_time, ..Mark::default() });
        self.tracks.values_mut().for_each(|track| track.push_back(None));
        self.note(self.marks.len() - 1, character);
        let gone = (character.recorded_frames().start.saturating_sub(self.first) as usize).min(self.marks.len() - 1);
        self.first += gone as u64;
        self.marks.drain(..gone);
        self.tracks.values_mut().for_each(|track| drop(track.drain(..gone)));
    }

    pub fn end_at(&mut self, index: usize) {
        self.marks.truncate(index + 1);
        self.tracks.values_mut().for_each(|track| track.truncate(index + 1));
        self.recording.iter_mut().for_each(|recording| recording.end_at(self.first + index as u64));
    }

    pub fn replay(&self) -> Result<Option<Replay>> {
        self.recording.as_ref().map(|recording| Replay::new(recording, &self.rig)).transpose()
    }

    /// Has [`Reel::scan`] go through the recording from its start.
    pub fn rescan(&mut self) -> Result<()> {
        self.scan = self.replay()?.zip(self.recording.as_ref().map(Recording::frames));
        Ok(())
    }

    pub fn is_scanning(&self) -> bool {
        self.scan.is_some()
    }

    /// Fills in what it can before the deadline, and at least a second of frames.
    pub fn scan(&mut self, deadline: Instant) -> Result<()> {
        let Some((mut replay, frames)) = self.scan.take() else { return Ok(()) };
        let mut frames = frames.start.max(self.first)..frames.end.min(self.first + self.marks.len() as u64);
        for (count, frame) in frames.by_ref().enumerate() {
            replay.seek(frame)?;
            self.note((frame - self.first) as usize, &replay);
            if count >= 60 && Instant::now() > deadline {
                break;
            }
        }
        self.difference = self.difference.or(replay.first_difference());
        self.scan = (!frames.is_empty()).then_some((replay, frames));
        Ok(())
    }
}
