//! The memory that a recording character sets aside for its calls.

pub(crate) mod call_log;

use crate::rig::Rig;
use call_log::longest_call;
use std::collections::VecDeque;
use std::ops::Range;

use kinerig_anim::{Diagnostic, Result, Transform};
use kinerig_runtime::Program;
use kinerig_runtime::pose_tree::Asset;

/// When all are full the oldest is dropped, so at least seven eighths of the memory hold frames.
pub(crate) const PAGES: usize = 8;
/// Assets that a page can name beyond those that a character holds at once.
pub(crate) const SPARE_ASSETS: usize = 64;

/// It starts with a key call.
pub(crate) struct Page {
    pub first_frame: u64,
    pub tape: Vec<u8>,
    pub assets: Vec<Asset>,
}

pub(crate) struct Recorder {
    pub bound: usize,
    pub longest_call: usize,
    /// From the oldest to the one being written. Those that are not yet in use are empty.
    pub pages: VecDeque<Page>,
    /// As the last call left the character, and the last pose that the host gave.
    pub data: Box<[f32]>,
    pub pose: Box<[Transform]>,
    /// Whether `pose` is on the tape since the last key.
    pub knows_pose: bool,
    pub until_key: u32,
    pub frames: u64,
    /// Where the call being written starts in its page, and how many more rays it has room for.
    pub start: usize,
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

    /// An empty one with the same bound, for another rig.
    pub fn again(&self, rig: &Rig) -> Self {
        Self(
            self.0
                .as_ref()
                .filter(|_| rig.sources.is_some())
                .and_then(|old| Recorder::new(&rig.program, old.bound).ok()),
        )
    }
}

impl Recorder {
    pub fn new(program: &Program, bound: usize) -> Result<Box<Self>, Diagnostic> {
        let longest_call = longest_call(program);
        let mut pages = VecDeque::new();
        let least = 2 * PAGES * longest_call;
        if bound < least {
            return Err(Diagnostic::error(format!("recording this rig takes {least} bytes or more, not {bound}")));
        }
        for _ in 0..PAGES {
            let assets = Vec::with_capacity(2 * program.asset_inputs.len() + SPARE_ASSETS);
            let mut page = Page { first_frame: 0, tape: Vec::new(), assets };
            let refuse = |_| Diagnostic::error(format!("cannot set {bound} bytes aside for a recording"));
            page.tape.try_reserve_exact(bound / PAGES).map_err(refuse)?;
            pages.push_back(page);
        }
        Ok(Box::new(Self {
            bound,
            longest_call,
            pages,
            data: program.layout.initial.as_slice().into(),
            pose: vec![Transform::IDENTITY; program.host_joints].into(),
            knows_pose: false,
            until_key: 0,
            frames: 0,
            start: 0,
            rays_left: 0,
        }))
    }

    pub fn frames(&self) -> Range<u64> {
        self.pages.iter().find(|page| !page.tape.is_empty()).map_or(0, |page| page.first_frame)..self.frames
    }
}
