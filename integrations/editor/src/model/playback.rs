//! The live character, its recorded frames, and which frame is shown.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use kinerig::{Diagnostic, Instance, Recording, Replay, Result, Rig, Unit, Value};

use super::history::{FrameHistory, FrameSummary, Probe};

/// Each history gets an equal share of the memory.
const MAX_HISTORIES: usize = 5;
/// A history with fewer frames, such as one step of a drag, is dropped when the next starts.
const MIN_HISTORY_FRAMES: usize = 12;

struct ReplayCursor {
    history: usize,
    index: usize,
    replay: Replay,
}

pub struct Playback {
    /// The last good rig.
    pub rig: Rig,
    operators: HashMap<String, usize>,
    /// Oldest first. Only the last can be empty, until its first frame has run.
    histories: VecDeque<FrameHistory>,
    /// The character that records into the last history. `None` for an opened recording, until something is changed.
    live: Option<Instance>,
    cursor: Option<ReplayCursor>,
    /// The memory budget for all histories, in bytes.
    pub memory: usize,
    pub plotted: Vec<Probe>,
    /// Each operator's seconds in the shown frame; while frames run, their recent mean.
    pub costs: Vec<f32>,
    /// Changes whenever another frame is shown.
    pub serial: u64,
}

impl Playback {
    fn empty(rig: &Rig, operators: HashMap<String, usize>, memory: usize) -> Self {
        let (histories, plotted, costs) = Default::default();
        Self { rig: rig.clone(), operators, histories, live: None, cursor: None, memory, plotted, costs, serial: 0 }
    }

    pub fn new(rig: &Rig, operators: HashMap<String, usize>, memory: usize) -> Result<Self> {
        let mut playback = Self::empty(rig, operators, memory);
        playback.start_history(Instance::new(rig)).map(|()| playback)
    }

    pub fn replaying(
        rig: &Rig,
        operators: HashMap<String, usize>,
        recording: &Recording,
        memory: usize,
    ) -> Result<Self> {
        let mut playback = Self::empty(rig, operators.clone(), memory);
        playback.histories.push_back(FrameHistory::of_recording(rig, operators, recording)?);
        let position = recording.bookmark.map_or(0, |frame| frame.saturating_sub(recording.frames().start));
        playback.seek(position as usize).map(|()| playback)
    }

    /// Makes `character` the live one, and starts a new history for it.
    fn start_history(&mut self, mut character: Instance) -> Result<()> {
        // If the rig is too large for its share of the memory, raise the share by eighths until it fits.
        let shares =
            std::iter::successors(Some(self.memory / MAX_HISTORIES), |share| share.checked_add(share / 8)).take(42);
        if !shares.into_iter().any(|bytes| character.record(bytes).is_ok()) {
            return Err(Diagnostic::error("the rig is too large to record").with_help("raise `--memory`").into());
        }
        character.set_timed(true);
        self.histories.retain(|history| history.summaries.len() >= MIN_HISTORY_FRAMES);
        self.histories.drain(..(self.histories.len() + 1).saturating_sub(MAX_HISTORIES));
        self.histories.push_back(FrameHistory::new(&self.rig, self.operators.clone(), &self.plotted));
        self.live = Some(character);
        self.cursor = None;
        self.costs = Vec::new();
        Ok(())
    }

    /// Brings the last history's recording up to date.
    fn sync_recording(&mut self) {
        if let Some((live, history)) = self.live.as_ref().zip(self.histories.back_mut())
            && history.recording.as_ref().is_none_or(|copy| copy.frames() != live.recorded_frames())
        {
            history.recording = live.recording();
        }
    }

    /// Drops what follows the shown frame, and gives the character as it is there.
    fn truncate_at_shown_frame(&mut self) -> Instance {
        self.sync_recording();
        let character = self.shown_character().clone();
        if let Some(ReplayCursor { history, index, .. }) = self.cursor {
            self.histories.truncate(history + 1);
            self.histories[history].end_at(index);
        }
        character
    }

    /// Continues from the shown frame with another rig.
    pub fn reload(&mut self, rig: &Rig, operators: HashMap<String, usize>) -> Result<()> {
        let mut character = self.truncate_at_shown_frame();
        character.reload(rig);
        self.rig = rig.clone();
        self.operators = operators;
        self.start_history(character)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.histories.clear();
        self.start_history(Instance::new(&self.rig))
    }

    /// The character to modify. If a past frame is shown, later frames are dropped and time continues from there.
    pub fn live_character(&mut self) -> Result<&mut Instance> {
        match &self.cursor {
            Some(_) if self.is_outdated() => {
                self.reload(&self.rig.clone(), self.operators.clone())?;
            }
            Some(_) => {
                let character = self.truncate_at_shown_frame();
                self.start_history(character)?;
            }
            None => {}
        }
        Ok(self.live.get_or_insert_with(|| Instance::new(&self.rig)))
    }

    /// Records the frame that the live character has just run.
    pub fn record_frame(&mut self, clip_time: f32) {
        let Some((live, history)) = self.live.as_ref().zip(self.histories.back_mut()) else { return };
        history.push(live, clip_time);
        history.recording = None;
        if self.costs.is_empty() {
            self.costs = live.costs().to_vec();
        }
        // Clamp outliers, such as a frame in which the thread was preempted.
        let running_mean =
            |mean: f32, new: f32| if mean * new == 0.0 { new } else { mean + 0.05 * (new.min(8.0 * mean) - mean) };
        self.costs.iter_mut().zip(live.costs()).for_each(|(mean, &new)| *mean = running_mean(*mean, new));
        self.serial += 1;
    }

    /// Shows a frame, counted from the oldest that is kept.
    pub fn seek(&mut self, position: usize) -> Result<()> {
        let mut history = 0;
        let mut index = position.min(self.frames() - 1);
        while index >= self.histories[history].summaries.len() {
            (history, index) = (history + 1, index - self.histories[history].summaries.len());
        }
        self.serial += 1;
        if let Some(live) = self.live.as_ref().filter(|_| position + 1 >= self.frames()) {
            self.cursor = None;
            self.costs = live.costs().to_vec();
            return Ok(());
        }
        self.sync_recording();
        if self.cursor.as_ref().is_none_or(|cursor| cursor.history != history) {
            let Some(mut replay) = self.histories[history].replay()? else { return Ok(()) };
            replay.set_timed(true);
            self.cursor = Some(ReplayCursor { history, index, replay });
        }
        let Some(cursor) = &mut self.cursor else { return Ok(()) };
        cursor.index = index;
        cursor.replay.seek(self.histories[history].first + index as u64)?;
        self.costs = cursor.replay.costs().to_vec();
        Ok(())
    }

    /// Starts or stops plotting a value. Its past is filled in by [`Playback::scan`].
    pub fn toggle_plot(&mut self, probe: Probe) -> Result<()> {
        if self.plotted.contains(&probe) {
            self.plotted.retain(|other| *other != probe);
            self.histories.iter_mut().for_each(|history| drop(history.tracks.remove(&probe)));
            return Ok(());
        }
        self.sync_recording();
        self.plotted.push(probe.clone());
        self.histories.iter_mut().try_for_each(|history| {
            history.tracks.insert(probe.clone(), vec![None; history.summaries.len()].into());
            history.rescan()
        })
    }

    /// Does a few milliseconds of the replays that fill in the timeline and the plots.
    pub fn scan(&mut self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_millis(6);
        self.histories.iter_mut().rev().try_for_each(|history| history.scan(deadline))
    }

    pub fn is_scanning(&self) -> bool {
        self.histories.iter().any(FrameHistory::is_scanning)
    }

    fn history(&self) -> &FrameHistory {
        &self.histories[self.cursor.as_ref().map_or(self.histories.len() - 1, |cursor| cursor.history)]
    }

    pub fn shown_character(&self) -> &Instance {
        self.cursor
            .as_ref()
            .map(|cursor| &*cursor.replay)
            .or(self.live.as_ref())
            .expect("without a live character, the past is shown")
    }

    /// The index in the shown rig of a node's operator.
    pub fn operator(&self, key: &str) -> Option<usize> {
        self.history().operators.get(key).copied()
    }

    pub fn read(&self, probe: &Probe) -> Option<(Value, Unit)> {
        probe.read(self.shown_character(), &self.history().operators)
    }

    pub fn is_live(&self) -> bool {
        self.cursor.is_none()
    }

    pub fn has_live(&self) -> bool {
        self.live.is_some()
    }

    /// Whether the shown frame was run by a rig that has since been edited.
    pub fn is_outdated(&self) -> bool {
        self.cursor.as_ref().is_some_and(|cursor| cursor.history + 1 < self.histories.len())
    }

    pub fn frames(&self) -> usize {
        self.histories.iter().map(|history| history.summaries.len()).sum()
    }

    pub fn position(&self) -> usize {
        let before = |cursor: &ReplayCursor| {
            self.histories.iter().take(cursor.history).map(|history| history.summaries.len()).sum::<usize>()
        };
        self.cursor.as_ref().map_or(self.frames().saturating_sub(1), |cursor| before(cursor) + cursor.index)
    }

    pub fn summaries(&self) -> impl DoubleEndedIterator<Item = &FrameSummary> + Clone {
        self.histories.iter().flat_map(|history| &history.summaries)
    }

    pub fn summary(&self, position: usize) -> FrameSummary {
        self.summaries().nth(position).copied().unwrap_or_default()
    }

    /// The position of the last frame at or before a time, or else of the first.
    pub fn position_at(&self, time: f64) -> usize {
        self.histories
            .iter()
            .map(|history| history.summaries.partition_point(|summary| summary.time <= time))
            .sum::<usize>()
            .saturating_sub(1)
    }

    /// The positions at which a new history starts: after an edit, or on resuming from a past frame.
    pub fn edit_positions(&self) -> impl Iterator<Item = usize> {
        (1..self.histories.len())
            .map(|count| self.histories.iter().take(count).map(|history| history.summaries.len()).sum())
    }

    /// A plotted value in each frame.
    pub fn track(&self, probe: &Probe) -> impl Iterator<Item = Option<Value>> {
        self.histories.iter().flat_map(|history| history.tracks.get(probe)).flatten().copied()
    }

    /// For an opened recording: the first frame whose replay was not bit-identical.
    pub fn first_mismatch(&self) -> Option<u64> {
        self.history().first_mismatch.or(self.cursor.as_ref().and_then(|cursor| cursor.replay.first_difference()))
    }

    /// The recording that contains the shown frame.
    pub fn recording(&mut self) -> Option<Recording> {
        self.sync_recording();
        self.history().recording.clone()
    }
}
