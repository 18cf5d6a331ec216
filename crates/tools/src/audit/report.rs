//! What an audit reports.

use std::fmt;

use kinerig_anim::Diagnostic;
use kinerig_host::recording::Recording;
use serde::Serialize;

/// What [`audit`](super::audit) found.
#[derive(Debug, Default, Serialize)]
pub struct AuditReport {
    /// The faults that the rig adds, by kind and then from the largest.
    pub findings: Vec<Finding>,
    /// Those that the rig marks as meant.
    pub allowed: Vec<Finding>,
    /// Faults of the model or a clip, and what could not be checked.
    pub notes: Vec<String>,
    pub runs: Vec<RunSummary>,
    /// The range of each joint, input and morph that was swept.
    pub drivers: Vec<String>,
    /// How many poses the sweeps tried.
    pub poses: usize,
    /// By name, in metres and radians.
    pub thresholds: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,

    #[serde(skip)]
    pub broken_skin: Vec<BrokenSkin>,
}

/// A vertex that was seen to spike or collapse. Lengths are those at rest, in the model's unit.
#[derive(Clone, Copy, Debug)]
pub struct BrokenSkin {
    pub(super) position: glam::Vec3,
    /// The distance to the neighbour that it was measured against.
    pub(super) edge: f32,
    /// Whether that edge stretches much more than with no rig.
    pub(crate) is_torn: bool,
}

impl BrokenSkin {
    /// Raises each point's `nearness` to this skin: 1 within its edge's length, and 0 from `fade` beyond that.
    pub(crate) fn mark_near(&self, points: &[glam::Vec3], fade: f32, nearness: &mut [f32]) {
        for (near, point) in nearness.iter_mut().zip(points) {
            *near = near.max((1.0 - (point.distance(self.position) - self.edge) / fade).min(1.0));
        }
    }
}

/// One playing of a clip, or of the inputs alone.
#[derive(Debug, Default, Serialize)]
pub struct RunSummary {
    pub clip: Option<String>,
    pub frames: usize,
    /// `None` for a body with no legs.
    pub feet: Option<FeetSummary>,
}

/// Figures for a whole run, whether or not they pass a threshold.
#[derive(Debug, Default, Serialize)]
pub struct FeetSummary {
    /// The time for which feet are planted, summed over the feet.
    pub planted_seconds: f32,
    /// The mean speed of planted toes over the ground.
    pub slide_mm_per_s: f32,
    /// The same in the motion that the rig was given.
    pub given_slide_mm_per_s: f32,
    /// The most that the hips are lower than in that motion, beyond what the ground requires.
    pub hips_sink_mm: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum FindingKind {
    Flip,
    Step,
    Pop,
    FootSlide,
    FootFloat,
    HipsSink,
    HipsDrag,
    SkinSpike,
    SkinCollapse,
    Overshoot,
    ChainInside,
    ChainRest,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flip => "flip",
            Self::Step => "step",
            Self::Pop => "pop",
            Self::FootSlide => "foot-slide",
            Self::FootFloat => "foot-float",
            Self::HipsSink => "hips-sink",
            Self::HipsDrag => "hips-drag",
            Self::SkinSpike => "skin-spike",
            Self::SkinCollapse => "skin-collapse",
            Self::Overshoot => "overshoot",
            Self::ChainInside => "chain-inside",
            Self::ChainRest => "chain-rest",
        }
    }

    /// Whether two kinds may be one fault. A discontinuity is a step or a flip in a sweep, and a pop in a clip.
    pub(super) fn is_like(self, other: Self) -> bool {
        self == other || self.max(other) <= Self::Pop
    }
}

impl From<FindingKind> for &str {
    fn from(kind: FindingKind) -> Self {
        kind.name()
    }
}

/// How large a fault is.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "unit", content = "size")]
pub enum Size {
    #[serde(rename = "mm")]
    Millimetres(f32),
    #[serde(rename = "deg")]
    Degrees(f32),
    /// Of a value that moves no joint and no morph.
    #[serde(rename = "")]
    Number(f32),
}

impl Size {
    pub(super) fn length(metres: f32) -> Self {
        Self::Millimetres(1000.0 * metres)
    }

    pub(super) fn angle(radians: f32) -> Self {
        Self::Degrees(radians.to_degrees())
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, unit) = match *self {
            Self::Millimetres(number) => (number, " mm"),
            Self::Degrees(number) => (number, "°"),
            Self::Number(number) => (number, ""),
        };
        match number {
            ..10.0 => write!(f, "{number:.1}{unit}"),
            ..1e6 => write!(f, "{number:.0}{unit}"),
            _ => write!(f, "{number:.1e}{unit}"),
        }
    }
}

/// One fault, at its worst.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    #[serde(flatten)]
    pub size: Size,
    /// What happens, in a sentence.
    pub message: String,
    /// The clip and time, or the pose of the drivers.
    pub when: String,
    /// The [`Culprit::id`] of each of `places`.
    pub operators: Vec<String>,
    /// The operators at fault, from the likeliest.
    pub places: Vec<Culprit>,
    /// The bytes of a PNG.
    #[serde(skip)]
    pub picture: Option<Vec<u8>>,
    /// Its bookmark is at the fault.
    #[serde(skip)]
    pub recording: Option<Recording>,
    /// The local pose in which it shows.
    #[serde(skip)]
    pub(crate) pose: Vec<kinerig_anim::Transform>,
}

impl Finding {
    /// Whether it names the operator with this id, or one with no id that writes the joint of this name.
    pub(crate) fn blames(&self, name: &str) -> bool {
        let joint = format!("joint=\"{name}\"");
        self.operators.iter().any(|id| id == name || id.contains(&joint))
    }
}

/// An operator that a finding names.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Culprit {
    /// Its id. If it has none, its label and place.
    pub id: String,
    /// Such as `<target-rotate joint="elbow.L">`.
    pub label: String,
    pub file: String,
    pub line: usize,
    /// The `file:line` of each `<use>` around it, from the innermost out.
    pub uses: Vec<String>,
    /// The kinds of finding that its `allow` lists.
    #[serde(skip)]
    pub(super) allows: Vec<String>,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}:{}", self.label, self.file, self.line)?;
        self.uses.last().map_or(Ok(()), |place| write!(f, ", used at {place}"))
    }
}

impl AuditReport {
    /// Such as `2 findings in 301 frames and 48200 swept poses`.
    pub fn summary(&self) -> String {
        let frames: usize = self.runs.iter().map(|run| run.frames).sum();
        let findings = match self.findings.len() {
            0 => "no findings".to_owned(),
            1 => "1 finding".to_owned(),
            count => format!("{count} findings"),
        };
        let plural = if frames == 1 { "" } else { "s" };
        format!("{findings} in {frames} frame{plural} and {} swept poses", self.poses)
    }
}
