//! The live character, its past, and which frame of that is shown.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use kinerig::{Diagnostic, Instance, Recording, Replay, Result, Rig, Unit, Value};

use super::reel::{Mark, Probe, Reel};

/// Each has an equal share of the memory.
const MOST_REELS: usize = 5;
/// A reel with fewer frames, such as a step of a drag, is not worth a share.
const FEWEST_KEPT: usize = 12;

struct Past {
    reel: usize,
    index: usize,
    replay: Replay,
}

pub struct Theatre {
    /// The last good rig.
    pub rig: Rig,
    operators: HashMap<String, usize>,
    /// Oldest first, and none empty but a last one that is about to get a frame.
    reels: VecDeque<Reel>,
    /// It writes the last reel. A recording that was opened has none until something is changed.
    live: Option<Instance>,
    past: Option<Past>,
    /// The bytes for all reels.
    pub memory: usize,
    pub plotted: Vec<Probe>,
    /// Each operator's seconds in the shown frame; while frames run, their recent mean.
    pub costs: Vec<f32>,
    /// Changes whenever another frame is shown.
    pub serial: u64,
}

impl Theatre {
    fn empty(rig: &Rig, operators: HashMap<String, usize>, memory: usize) -> Self {
        let (reels, plotted, costs) = Default::default();
        Self { rig: rig.clone(), operators, reels, live: None, past: None, memory, plotted, costs, serial: 0 }
    }

    pub fn new(rig: &Rig, operators: HashMap<String, usize>, memory: usize) -> Result<Self> {
        let mut theatre = Self::empty(rig, operators, memory);
        theatre.begin(Instance::new(rig)).map(|()| theatre)
    }

    pub fn replaying(
        rig: &Rig,
        operators: HashMap<String, usize>,
        recording: &Recording,
        memory: usize,
    ) -> Result<Self> {
        let mut theatre = Self::empty(rig, operators.clone(), memory);
        theatre.reels.push_back(Reel::of_recording(rig, operators, recording)?);
        theatre.seek(0).map(|()| theatre)
    }

    /// Starts a reel.
    fn begin(&mut self, mut character: Instance) -> Result<()> {
        // A rig that is too large for its share gets the least that it can do with.
        let shares = (0..8).map(|doublings| (self.memory / MOST_REELS) << doublings);
        if !shares.into_iter().any(|bytes| character.record(bytes).is_ok()) {
            return Err(Diagnostic::error("the rig is too large to record").with_help("raise `--memory`").into());
        }
        character.set_timed(true);
        self.reels.retain(|reel| reel.marks.len() >= FEWEST_KEPT);
        self.reels.drain(..(self.reels.len() + 1).saturating_sub(MOST_REELS));
        self.reels.push_back(Reel::new(&self.rig, self.operators.clone(), &self.plotted));
        (self.live, self.past, self.costs) = (Some(character), None, Vec::new());
        Ok(())
    }

    /// Brings the last reel's recording up to date.
    fn sync(&mut self) {
        if let Some((live, reel)) = self.live.as_ref().zip(self.reels.back_mut())
            && reel.recording.as_ref().is_none_or(|copy| copy.frames() != live.recorded_frames())
        {
            reel.recording = live.recording();
        }
    }

    /// Drops what follows the shown frame, and gives the character as it is there.
    fn cut(&mut self) -> Instance {
        self.sync();
        let character = self.shown().clone();
        if let Some(Past { reel, index, .. }) = self.past {
            self.reels.truncate(reel + 1);
            self.reels[reel].end_at(index);
        }
        character
    }

    /// Goes on from the shown frame with another rig.
    pub fn reload(&mut self, rig: &Rig, operators: HashMap<String, usize>) -> Result<()> {
        let mut character = self.cut();
        character.reload(rig);
        (self.rig, self.operators) = (rig.clone(), operators);
        self.begin(character)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.reels.clear();
        self.begin(Instance::new(&self.rig))
    }

    /// The character to change. If a past frame is shown, time goes on from there.
    pub fn live(&mut self) -> Result<&mut Instance> {
        match &self.past {
            Some(_) if self.is_outdated() => {
                self.reload(&self.rig.clone(), self.operators.clone())?;
            }
            Some(_) => {
                let character = self.cut();
                self.begin(character)?;
            }
            None => {}
        }
        Ok(self.live.get_or_insert_with(|| Instance::new(&self.rig)))
    }

    /// Notes the frame that the live character has run.
    pub fn ran(&mut self, clip_time: f32) {
        let Some((live, reel)) = self.live.as_ref().zip(self.reels.back_mut()) else { return };
        reel.push(live, clip_time);
        reel.recording = None;
        if self.costs.is_empty() {
            self.costs = live.costs().to_vec();
        }
        // A frame in which the system took the processor away must not count for much.
        let follow =
            |mean: f32, new: f32| if mean * new == 0.0 { new } else { mean + 0.05 * (new.min(8.0 * mean) - mean) };
        self.costs.iter_mut().zip(live.costs()).for_each(|(mean, &new)| *mean = follow(*mean, new));
        self.serial += 1;
    }

    /// Shows a frame, counted from the oldest that is kept.
    pub fn seek(&mut self, position: usize) -> Result<()> {
        let (mut reel, mut index) = (0, position.min(self.frames() - 1));
        while index >= self.reels[reel].marks.len() {
            (reel, index) = (reel + 1, index - self.reels[reel].marks.len());
        }
        self.serial += 1;
        if let Some(live) = self.live.as_ref().filter(|_| position + 1 >= self.frames()) {
            (self.past, self.costs) = (None, live.costs().to_vec());
            return Ok(());
        }
        self.sync();
        if self.past.as_ref().is_none_or(|past| past.reel != reel) {
            let Some(mut replay) = self.reels[reel].replay()? else { return Ok(()) };
            replay.set_timed(true);
            self.past = Some(Past { reel, index, replay });
        }
        let Some(past) = &mut self.past else { return Ok(()) };
        past.index = index;
        past.replay.seek(self.reels[reel].first + index as u64)?;
        self.costs = past.replay.costs().to_vec();
        Ok(())
    }

    /// Starts or stops plotting a value. Its past is filled in by [`Theatre::scan`].
    pub fn toggle_plot(&mut self, probe: Probe) -> Result<()> {
        if self.plotted.contains(&probe) {
            self.plotted.retain(|other| *other != probe);
            self.reels.iter_mut().for_each(|reel| drop(reel.tracks.remove(&probe)));
            return Ok(());
        }
        self.sync();
        self.plotted.push(probe.clone());
        self.reels.iter_mut().try_for_each(|reel| {
            reel.tracks.insert(probe.clone(), vec![None; reel.marks.len()].into());
            reel.rescan()
        })
    }

    /// Does a few milliseconds of the replays that fill in the timeline and the plots.
    pub fn scan(&mut self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_millis(6);
        self.reels.iter_mut().rev().try_for_each(|reel| reel.scan(deadline))
    }

    pub fn is_scanning(&self) -> bool {
        self.reels.iter().any(Reel::is_scanning)
    }

    fn reel(&self) -> &Reel {
        &self.reels[self.past.as_ref().map_or(self.reels.len() - 1, |past| past.reel)]
    }

    pub fn shown(&self) -> &Instance {
        self.past
            .as_ref()
            .map(|past| &*past.replay)
            .or(self.live.as_ref())
            .expect("without a live character, the past is shown")
    }

    /// The index in the shown rig of a node's operator.
    pub fn operator(&self, key: &str) -> Option<usize> {
        self.reel().operators.get(key).copied()
    }

    pub fn read(&self, probe: &Probe) -> Option<(Value, Unit)> {
        probe.read(self.shown(), &self.reel().operators)
    }

    pub fn is_live(&self) -> bool {
        self.past.is_none()
    }

    pub fn has_live(&self) -> bool {
        self.live.is_some()
    }

    /// Whether the shown frame was run by a rig that has since been edited.
    pub fn is_outdated(&self) -> bool {
        self.past.as_ref().is_some_and(|past| past.reel + 1 < self.reels.len())
    }

    pub fn frames(&self) -> usize {
        self.reels.iter().map(|reel| reel.marks.len()).sum()
    }

    pub fn position(&self) -> usize {
        let before = |past: &Past| self.reels.iter().take(past.reel).map(|reel| reel.marks.len()).sum::<usize>();
        self.past.as_ref().map_or(self.frames().saturating_sub(1), |past| before(past) + past.index)
    }

    pub fn marks(&self) -> impl DoubleEndedIterator<Item = &Mark> + Clone {
        self.reels.iter().flat_map(|reel| &reel.marks)
    }

    pub fn mark(&self, position: usize) -> Mark {
        self.marks().nth(position).copied().unwrap_or_default()
    }

    /// The position of the last frame at or before a time, or else of the first.
    pub fn position_at(&self, time: f64) -> usize {
        self.reels
            .iter()
            .map(|reel| reel.marks.partition_point(|mark| mark.time <= time))
            .sum::<usize>()
            .saturating_sub(1)
    }

    /// The positions at which the rig or the course of things was changed.
    pub fn cuts(&self) -> impl Iterator<Item = usize> {
        (1..self.reels.len()).map(|count| self.reels.iter().take(count).map(|reel| reel.marks.len()).sum())
    }

    /// A plotted value in each frame.
    pub fn track(&self, probe: &Probe) -> impl Iterator<Item = Option<Value>> {
        self.reels.iter().flat_map(|reel| reel.tracks.get(probe)).flatten().copied()
    }

    /// For a recording that was opened: the first frame whose replay had other bits.
    pub fn difference(&self) -> Option<u64> {
        self.reel().difference.or(self.past.as_ref().and_then(|past| past.replay.first_difference()))
    }

    /// The frames of the rig that is shown.
    pub fn recording(&mut self) -> Option<Recording> {
        self.sync();
        self.reel().recording.clone()
    }
}
