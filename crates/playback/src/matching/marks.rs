//! What a database says of each pose, beside its numbers.

use std::ops::Deref;
use std::sync::OnceLock;

use kinerig_anim::CollectVec;
use serde::{Deserialize, Serialize};

/// Whether a search may jump to a pose, and whether the pose may play.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum PoseUsage {
    Free,
    /// Too near an end of its clip to be jumped to.
    Trimmed,
    /// It may play, but is never jumped to.
    Blocked,
    /// It is neither jumped to nor played.
    Excluded,
}

/// The metadata of one pose.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PoseMetadata {
    pub usage: PoseUsage,
    /// A bit for each tag, and for each foot that is planted.
    pub tags: u32,
    pub contacts: u8,
    /// Biases that override the operator's, where they are set.
    pub base_bias: Option<f32>,
    pub continuing_bias: Option<f32>,
}

impl PoseMetadata {
    /// How many feet are planted here and not in another pose.
    pub fn landings(&self, from: &Self) -> f32 {
        (self.contacts & !from.contacts).count_ones() as f32
    }
}

/// The metadata of every pose. It is stored as runs of equal poses, and spread out when one is first asked for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Marks {
    runs: Vec<(u16, PoseMetadata)>,
    #[serde(skip)]
    all: OnceLock<Vec<PoseMetadata>>,
}

impl Marks {
    pub fn new(marks: &[PoseMetadata]) -> Self {
        let runs = marks.chunk_by(PartialEq::eq).flat_map(|run| run.chunks(u16::MAX.into()));
        Self { runs: runs.map(|run| (run.len() as u16, run[0])).collect_vec(), all: OnceLock::new() }
    }

    /// How many poses there are. Unlike `len`, it does not spread them out.
    pub fn count(&self) -> usize {
        self.runs.iter().fold(0, |count, run| count.saturating_add(run.0.into()))
    }

    /// One of each run.
    pub(super) fn distinct(&self) -> impl Iterator<Item = &PoseMetadata> {
        self.runs.iter().filter(|run| run.0 > 0).map(|run| &run.1)
    }
}

impl Deref for Marks {
    type Target = [PoseMetadata];

    fn deref(&self) -> &[PoseMetadata] {
        let spread = |&(count, mark): &(u16, PoseMetadata)| std::iter::repeat_n(mark, count.into());
        self.all.get_or_init(|| self.runs.iter().flat_map(spread).collect_vec())
    }
}
