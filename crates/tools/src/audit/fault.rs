//! Faults as the checks find them, merged by their cause.

use kinerig_anim::{CollectVec, Result, Transform};
use kinerig_host::recording::Recording;

use super::drivers::{Line, Space};
use super::pose::Pose;
use super::report::{BrokenSkin, Culprit, FindingKind, Size};
use super::run::Run;

/// Where a fault shows.
#[derive(Clone)]
pub(super) enum Scene<'a> {
    Frame(&'a Run<'a>, usize),
    /// A share of the way along a line.
    Sweep(&'a Space<'a>, Line, f32),
}

impl Scene<'_> {
    pub fn describe(&self) -> String {
        match self {
            Self::Frame(run, frame) => run.describe(*frame),
            Self::Sweep(space, line, at) => space.describe(line, *at),
        }
    }

    pub fn record(&self) -> Result<Option<Recording>> {
        match self {
            Self::Frame(run, frame) => run.record(*frame),
            Self::Sweep(space, line, at) => space.record(line, *at),
        }
    }
}

/// The two poses that a fault's picture compares.
pub(super) struct Comparison {
    pub labels: [&'static str; 2],
    pub poses: [Pose; 2],
    /// Where each stands in the world.
    pub roots: [Transform; 2],
    /// The joint to show close up.
    pub focus: Option<usize>,
}

impl Comparison {
    pub fn of_rig(poses: [Pose; 2], root: Transform, focus: Option<usize>) -> Self {
        Self { labels: ["given", "rigged"], poses, roots: [root; 2], focus }
    }

    pub fn over_time(poses: [Pose; 2], roots: [Transform; 2], focus: Option<usize>) -> Self {
        Self { labels: ["before", "after"], poses, roots, focus }
    }
}

pub(super) struct Fault<'a> {
    pub kind: FindingKind,
    pub size: Size,
    /// Its size as a multiple of the threshold.
    pub severity: f32,
    pub message: String,
    /// From the likeliest.
    pub culprits: Vec<Culprit>,
    /// The stage whose starting or stopping it is.
    pub stage: Option<String>,
    pub scene: Scene<'a>,
    pub comparison: Comparison,
}

/// Whether one of these operators marks this kind of fault as meant.
pub(super) fn is_allowed(kind: FindingKind, culprits: &[Culprit]) -> bool {
    let jumps = [FindingKind::Flip, FindingKind::Step, FindingKind::Pop].into_iter().filter(|jump| jump.is_like(kind));
    let words: Vec<&str> = jumps.chain([kind]).map(FindingKind::name).collect_vec();
    culprits.iter().flat_map(|culprit| &culprit.allows).any(|word| words.contains(&word.as_str()))
}

impl Fault<'_> {
    pub fn is_allowed(&self) -> bool {
        is_allowed(self.kind, &self.culprits)
    }

    fn has_same_cause(&self, other: &Self) -> bool {
        let is_same_stage = self.stage.is_some() && self.stage == other.stage;
        let is_same_origin = self.culprits.first() == other.culprits.first();
        self.kind.is_like(other.kind) && self.is_allowed() == other.is_allowed() && (is_same_stage || is_same_origin)
    }

    /// A sweep gives the exact pose, so its step or flip is kept over a pop.
    fn rank(&self) -> (bool, f32) {
        (self.kind != FindingKind::Pop, self.severity)
    }
}

#[derive(Default)]
pub(super) struct Faults<'a> {
    pub all: Vec<Fault<'a>>,
    pub notes: Vec<String>,
    pub broken_skin: Vec<BrokenSkin>,
}

impl<'a> Faults<'a> {
    /// Of the faults with one cause it keeps the worst, with the operators of all.
    pub fn add(&mut self, mut fault: Fault<'a>) {
        let Some(known) = self.all.iter_mut().find(|known| known.has_same_cause(&fault)) else {
            return self.all.push(fault);
        };
        if fault.rank() > known.rank() {
            std::mem::swap(known, &mut fault);
        }
        for culprit in fault.culprits {
            if !known.culprits.contains(&culprit) {
                known.culprits.push(culprit);
            }
        }
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
