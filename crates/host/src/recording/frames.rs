//! One character's recorded frames, with everything that a replay needs.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use kinerig_anim::{Limits, Result, Skeleton};
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Document;
use kinerig_runtime::pose_tree::AssetSource;

use crate::bytes::Bytes;
use crate::recorder::call_log::{CallHeader, split_call};
use crate::sources::RigSources;

const THIS_RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Where one frame is in the call log, as byte offsets.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The last keyframe at or before the frame's first call.
    pub keyframe: usize,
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
    /// The frame at which a viewer opens it. The host may set it.
    pub bookmark: Option<u64>,
    /// The version of Kinerig that ran the frames. `None` if they come from a file of version 1, which does not say.
    pub(super) release: Option<String>,
    pub(super) sources: Arc<RigSources>,
    pub(super) first_frame: u64,
    pub(super) call_log: Arc<Vec<u8>>,
    /// Each with the index of its input among the asset inputs.
    pub(super) asset_sources: Arc<[(usize, AssetSource)]>,
    /// Never empty.
    pub(super) frames: Vec<Frame>,
}

impl Recording {
    /// Indexes a call log by frame. `None` if the log is faulty, or holds no whole frame.
    pub(super) fn new(
        sources: Arc<RigSources>,
        first_frame: u64,
        call_log: Vec<u8>,
        asset_sources: Vec<(usize, AssetSource)>,
    ) -> Option<Self> {
        let mut rest = Bytes(&call_log);
        let mut frames = Vec::new();
        let mut last_keyframe = None;
        let mut begun = None;
        while !rest.0.is_empty() {
            let at = call_log.len() - rest.0.len();
            let header = CallHeader::read(&mut split_call(&mut rest)?)?;
            last_keyframe = if header.is_keyframe { Some(at) } else { last_keyframe };
            let (keyframe, start) = *begun.get_or_insert((last_keyframe?, at));
            if header.ends_frame {
                let step = if header.stages[0] == 0 && header.dt.is_finite() { header.dt.max(0.0) } else { 0.0 };
                frames.push(Frame {
                    keyframe,
                    start,
                    end: call_log.len() - rest.0.len(),
                    time: header.time + f64::from(step),
                });
                begun = None;
            }
        }
        first_frame.checked_add(frames.len() as u64).filter(|_| !frames.is_empty())?;
        let release = Some(THIS_RELEASE.to_owned());
        Some(Self {
            model: None,
            bookmark: None,
            release,
            sources,
            first_frame,
            call_log: call_log.into(),
            asset_sources: asset_sources.into(),
            frames,
        })
    }

    /// Whether this release of Kinerig recorded it, so that a replay must give the same bits. Another release's
    /// frames replay with today's methods, which may differ.
    pub fn is_from_this_release(&self) -> bool {
        self.release.as_deref() == Some(THIS_RELEASE)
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
        let RigSources { file, text, cooked, .. } = &*self.sources;
        Ok(Document::parse_with(file, text, limits)?.with_cooked(cooked.clone()))
    }

    /// The host's skeleton.
    pub fn skeleton(&self) -> &Skeleton {
        &self.sources.skeleton
    }

    /// The files, clips, conventions and watched ports that the rig was bound with. A host adds its own operators.
    pub fn bind_options(&self) -> BindOptions<'_> {
        let RigSources { conventions, watch, clips, files, .. } = &*self.sources;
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
        recording.field("rig", &self.sources.file).field("frames", &self.frames()).finish_non_exhaustive()
    }
}
