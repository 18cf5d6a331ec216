//! The parts of a body, and their names.

use std::fmt;
use std::str::FromStr;

use crate::collect::CollectVec;
use crate::diagnostic::Diagnostic;
use crate::side::{SIDES, Side};

const FINGERS: [&str; 5] = ["thumb", "index", "middle", "ring", "little"];
const THUMB_SEGMENTS: [&str; 3] = ["metacarpal", "proximal", "distal"];
const FINGER_SEGMENTS: [&str; 3] = ["proximal", "intermediate", "distal"];

/// A part of a body that one joint stands for. It prints and parses as VRM 1.0's name for it with hyphens, such as
/// `left-upper-arm`. An animal's front legs have the parts of arms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// The joint that carries the whole body.
    Hips,
    /// The lowest joint of the spine.
    Spine,
    /// The highest joint of a spine that has several.
    Chest,
    /// The lowest joint of the neck.
    Neck,
    /// The head.
    Head,
    /// The lower jaw.
    Jaw,
    /// The first joint of the tail.
    Tail,
    /// An eyeball.
    Eye(Side),
    /// A clavicle.
    Shoulder(Side),
    /// At the top of an arm.
    UpperArm(Side),
    /// At an elbow.
    LowerArm(Side),
    /// At a wrist.
    Hand(Side),
    /// At the top of a leg.
    UpperLeg(Side),
    /// At a knee.
    LowerLeg(Side),
    /// At an ankle.
    Foot(Side),
    /// At the ball of a foot.
    Toes(Side),
    /// A finger from 0 for the thumb to 4, and its joint from 0 at the palm to 2.
    Finger(Side, u8, u8),
}

impl Part {
    /// Every part: the trunk's, then those of each side.
    pub fn all() -> impl Iterator<Item = Self> {
        let trunk = [Self::Hips, Self::Spine, Self::Chest, Self::Neck, Self::Head, Self::Jaw, Self::Tail];
        let of_side = |side| {
            let leg = [Self::UpperLeg, Self::LowerLeg, Self::Foot, Self::Toes];
            let arm = [Self::Shoulder, Self::UpperArm, Self::LowerArm, Self::Hand];
            let limbs = leg.into_iter().chain(arm).map(move |part| part(side));
            let fingers = (0..15).map(move |index| Self::Finger(side, index / 3, index % 3));
            std::iter::once(Self::Eye(side)).chain(limbs).chain(fingers)
        };
        trunk.into_iter().chain(SIDES.into_iter().flat_map(of_side))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = |side| if side == Side::Left { "left-" } else { "right-" };
        let (prefix, name) = match *self {
            Self::Hips => ("", "hips"),
            Self::Spine => ("", "spine"),
            Self::Chest => ("", "chest"),
            Self::Neck => ("", "neck"),
            Self::Head => ("", "head"),
            Self::Jaw => ("", "jaw"),
            Self::Tail => ("", "tail"),
            Self::Eye(side) => (prefix(side), "eye"),
            Self::Shoulder(side) => (prefix(side), "shoulder"),
            Self::UpperArm(side) => (prefix(side), "upper-arm"),
            Self::LowerArm(side) => (prefix(side), "lower-arm"),
            Self::Hand(side) => (prefix(side), "hand"),
            Self::UpperLeg(side) => (prefix(side), "upper-leg"),
            Self::LowerLeg(side) => (prefix(side), "lower-leg"),
            Self::Foot(side) => (prefix(side), "foot"),
            Self::Toes(side) => (prefix(side), "toes"),
            Self::Finger(side, finger, segment) => {
                let segments = if finger == 0 { THUMB_SEGMENTS } else { FINGER_SEGMENTS };
                let finger = FINGERS.get(usize::from(finger)).unwrap_or(&"finger");
                let segment = segments.get(usize::from(segment)).unwrap_or(&"tip");
                return write!(f, "{}{finger}-{segment}", prefix(side));
            }
        };
        write!(f, "{prefix}{name}")
    }
}

impl FromStr for Part {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        static NAMES: std::sync::LazyLock<Vec<(String, Part)>> =
            std::sync::LazyLock::new(|| Part::all().map(|part| (part.to_string(), part)).collect_vec());
        let found = NAMES.iter().find(|(known, _)| known == name);
        found.map(|&(_, part)| part).ok_or_else(|| {
            let names = NAMES.iter().map(|(known, _)| known.as_str());
            Diagnostic::error(format!("no part of a body is called `{name}`")).suggesting(name, "a body", names)
        })
    }
}
