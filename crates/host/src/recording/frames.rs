//! One character's frames, with all that it takes to run them again.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use kinerig_anim::{Clip, Limits, Result, Skeleton, Take};
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Document;
use kinerig_runtime::pose_tree::Asset;

use crate::bytes::Bytes;
use crate::recorder::call_log::{Head, split_call};
use crate::sources::RigSources;

/// What an asset was made of.
pub(super) struct Supplied {
    /// The place of its input among the asset inputs.
    pub input: usize,
    pub clips: Vec<Clip>,
    pub take: Option<Take>,
}

impl From<&Asset> for Supplied {
    fn from(asset: &Asset) -> Self {
        let (input, clips, take) = asset.origin();
        Self { input, clips: clips.to_vec(), take: take.cloned() }
    }
}

/// Offsets into the tape.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The last key call at or before its first call.
    pub key: usize,
    pub start: usize,
    pub end: usize,
    pub time: f64,
}

/// The last frames of one character, from [`Character::recording`](crate::Character::recording). It holds the rig,
/// its files and the skeleton too, so a [`Replay`](super::Replay) needs nothing else. A clone shares all that.
#[derive(Clone)]
pub struct Recording {
    /// The path of the model's file, which a viewer can take meshes from. The host may set it.
    pub model: Option<String>,
    pub(super) origin: Arc<RigSources>,
    pub(super) first_frame: u64,
    pub(super) tape: Arc<Vec<u8>>,
    pub(super) supplied: Arc<[Supplied]>,
    /// At least one.
    pub(super) frames: Vec<Frame>,
}

impl Recording {
    /// `None` if the tape is faulty, or holds no whole frame.
    pub(super) fn new(
        origin: Arc<RigSources>,
        first_frame: u64,
        tape: Vec<u8>,
        supplied: Vec<Supplied>,
    ) -> Option<Self> {
        let mut rest = Bytes(&tape);
        let mut frames = Vec::new();
        let mut last_key = None;
        let mut begun = None;
        while !rest.0.is_empty() {
            let at = tape.len() - rest.0.len();
            let head = Head::read(&mut split_call(&mut rest)?)?;
            last_key = if head.is_key { Some(at) } else { last_key };
            let (key, start) = *begun.get_or_insert((last_key?, at));
            if head.ends_frame {
                let step = if head.stages[0] == 0 && head.dt.is_finite() { head.dt.max(0.0) } else { 0.0 };
                frames.push(Frame { key, start, end: tape.len() - rest.0.len(), time: head.time + f64::from(step) });
                begun = None;
            }
        }
        first_frame.checked_add(frames.len() as u64).filter(|_| !frames.is_empty())?;
        Some(Self { model: None, origin, first_frame, tape: tape.into(), supplied: supplied.into(), frames })
    }

    /// The numbers of its frames. There is at least one.
    pub fn frames(&self) -> Range<u64> {
        self.first_frame..self.first_frame + self.frames.len() as u64
    }

    /// The character's [time](crate::Character::time) after each frame.
    pub fn times(&self) -> impl ExactSizeIterator<Item = f64> {
        self.frames.iter().map(|frame| frame.time)
    }

    /// Drops the frames after this one, but never the first.
    pub fn end_at(&mut self, frame: u64) {
        self.frames
            .truncate(usize::try_from(frame.saturating_sub(self.first_frame)).unwrap_or(usize::MAX).saturating_add(1));
    }

    /// The rig, as it was before includes and templates were expanded.
    pub fn document(&self, limits: &Limits) -> Result<Document> {
        Document::parse_with(&self.origin.file, &self.origin.text, limits)
    }

    /// The host's skeleton.
    pub fn skeleton(&self) -> &Skeleton {
        &self.origin.skeleton
    }

    /// The files, clips, conventions and watched ports that the rig was bound with. A host adds its own operators.
    pub fn bind_options(&self) -> BindOptions<'_> {
        let RigSources { conventions, watch, clips, files, .. } = &*self.origin;
        let mut options = BindOptions::default();
        options.assets = Some(files);
        options.library = Some(files);
        options.clips = clips;
        options.conventions = *conventions;
        options.watch = watch.clone();
        options
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut recording = f.debug_struct("Recording");
        recording.field("rig", &self.origin.file).field("frames", &self.frames()).finish_non_exhaustive()
    }
}
