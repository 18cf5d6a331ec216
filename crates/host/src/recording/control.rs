//! Starting a character's recorder, and taking what it holds.

use std::ops::Range;

use kinerig_anim::{CollectVec, Diagnostic, Result};
use kinerig_runtime::pose_tree::Asset;

use super::frames::Recording;
use crate::character::Character;
use crate::recorder::{Recorder, RecorderSlot};

impl Character {
    /// Starts to record its frames afresh, or with 0 stops. It sets `bytes` aside, and when they are full the oldest
    /// frames are dropped. Frames still allocate nothing.
    ///
    /// The rig must be [recordable](kinerig_compiler::BindOptions::recordable). A reload starts afresh, and a clone
    /// does not record.
    pub fn record(&mut self, bytes: usize) -> Result<()> {
        if bytes > 0 && self.rig.sources.is_none() {
            let error = Diagnostic::error("cannot record: the rig was not bound as recordable");
            return Err(error.with_help("set `recordable` in the options for binding").into());
        }
        self.recorder = RecorderSlot((bytes > 0).then(|| Recorder::new(&self.rig.program, bytes)).transpose()?);
        Ok(())
    }

    /// The frames that it still holds, counted from 0 where it began to record.
    pub fn recorded_frames(&self) -> Range<u64> {
        self.recorder.0.as_ref().map_or(0..0, |recorder| recorder.frames())
    }

    /// A copy of what it has recorded, if that is a frame or more. It goes on recording.
    pub fn recording(&self) -> Option<Recording> {
        let recorder = self.recorder.0.as_ref()?;
        let sources = self.rig.sources.clone()?;
        let mut call_log = Vec::new();
        let mut assets = Vec::<Asset>::new();
        for page in &recorder.pages {
            call_log.extend_from_slice(&page.call_log);
            let new = page.assets.iter().filter(|asset| !assets.iter().any(|known| known.ptr_eq(asset))).collect_vec();
            assets.extend(new.into_iter().cloned());
        }
        Recording::new(sources, recorder.frames().start, call_log, assets.iter().map(Asset::source_data).collect_vec())
    }
}
