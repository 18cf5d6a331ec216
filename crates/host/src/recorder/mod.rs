//! The memory that a recording character sets aside for its calls.

pub(crate) mod call_log;

use std::collections::VecDeque;
use std::ops::Range;

use kinerig_anim::{Diagnostic, Result, Transform};
use kinerig_runtime::Program;
use kinerig_runtime::pose_tree::Asset;

use crate::rig::Rig;
use call_log::max_call_bytes;

/// The log is a ring of this many pages. When all are full the oldest is dropped, so at least seven eighths of the
/// memory hold frames.
pub(crate) const PAGES: usize = 8;
/// How many assets a page can refer to, beyond those that a character holds at once.
pub(crate) const SPARE_ASSETS: usize = 64;

/// One part of the call log. It starts with a keyframe, so it can be replayed without the pages before it.
pub(crate) struct Page {
    pub first_frame: u64,
    pub call_log: Vec<u8>,
    pub assets: Vec<Asset>,
}

pub(crate) struct Recorder {
    /// The bytes that are set aside for all pages.
    pub capacity: usize,
    pub max_call_bytes: usize,
    /// From the oldest to the one being written. Those that are not yet in use are empty.
    pub pages: VecDeque<Page>,
    /// The character's data as the last call left it. The next call logs only the fields that differ.
    pub data: Box<[f32]>,
    /// The last pose that the host gave.
    pub pose: Box<[Transform]>,
    /// Whether a whole pose has been logged since the last keyframe, so that later calls can log only changes.
    pub has_logged_pose: bool,
    pub calls_until_keyframe: u32,
    pub frames: u64,
    /// The offset in its page of the call that is being written.
    pub start: usize,
    /// How many more rays the call that is being written has room for.
    pub rays_left: usize,
}

/// A character's recorder, if it has one. A clone has none.
#[derive(Default)]
pub(crate) struct RecorderSlot(pub Option<Box<Recorder>>);

impl Clone for RecorderSlot {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl RecorderSlot {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// An empty recorder of the same capacity for another rig, if that rig is recordable and fits in it.
    pub fn restarted_for(&self, rig: &Rig) -> Self {
        Self(
            self.0
                .as_ref()
                .filter(|_| rig.sources.is_some())
                .and_then(|old| Recorder::new(&rig.program, old.capacity).ok()),
        )
    }
}

impl Recorder {
    pub fn new(program: &Program, capacity: usize) -> Result<Box<Self>, Diagnostic> {
        let max_call_bytes = max_call_bytes(program);
        let mut pages = VecDeque::new();
        let min_bytes = 2 * PAGES * max_call_bytes;
        if capacity < min_bytes {
            return Err(Diagnostic::error(format!(
                "recording this rig takes {min_bytes} bytes or more, not {capacity}"
            )));
        }
        for _ in 0..PAGES {
            let assets = Vec::with_capacity(2 * program.asset_inputs.len() + SPARE_ASSETS);
            let mut page = Page { first_frame: 0, call_log: Vec::new(), assets };
            let refuse = |_| Diagnostic::error(format!("cannot set {capacity} bytes aside for a recording"));
            page.call_log.try_reserve_exact(capacity / PAGES).map_err(refuse)?;
            pages.push_back(page);
        }
        Ok(Box::new(Self {
            capacity,
            max_call_bytes,
            pages,
            data: program.layout.initial.as_slice().into(),
            pose: vec![Transform::IDENTITY; program.host_joints].into(),
            has_logged_pose: false,
            calls_until_keyframe: 0,
            frames: 0,
            start: 0,
            rays_left: 0,
        }))
    }

    pub fn frames(&self) -> Range<u64> {
        self.pages.iter().find(|page| !page.call_log.is_empty()).map_or(0, |page| page.first_frame)..self.frames
    }
}
