//! Body parts in the naming conventions of common tools.

use super::limb::{Limb, Limbs};
use super::tree::Tree;
use crate::collect::CollectVec;
use crate::side;
use crate::side::Side;
use crate::skeleton::{COMPENSATOR_SUFFIX, Skeleton};

pub(super) const PELVIS: &[&str] = &["pelvis", "hips", "hip"];
pub(super) const NECK: &[&str] = &["neck", "lowerneck", "necklower", "necktwist", "首"];
pub(super) const HEAD: &[&str] = &["head", "頭"];
pub(super) const JAW: &[&str] = &["jaw", "jawroot", "lowerjaw", "jawlower", "あご"];
pub(super) const EYE: &[&str] = &["eye", "eyeball", "faceeye", "adjfaceeye", "目"];
pub(super) const TAIL: &[&str] = &["tail", "tailbase", "尻尾"];
const TOES: &[&str] = &["toe", "toes", "toebase", "ball", "forefoot", "foot", "つま先"];
const FINGERS: [&[&str]; 5] = [
    &["thumb", "親指"],
    &["index", "人指", "人差"],
    &["mid", "中指"],
    &["ring", "薬指"],
    &["pinky", "pinkie", "little", "小指"],
];
/// Words that mark a tip or a control, which is no segment of a finger or a foot.
const NOT_SEGMENTS: &[&str] = &["end", "tip", "nub", "ik", "inhand", "palm"];
/// Words that tell the tool or the layer, not the part.
const NOISE: &[&str] = &[
    "def",
    "mixamorig",
    "bip",
    "biped",
    "cc",
    "j",
    "b",
    "c",
    "m",
    "jnt",
    "joint",
    "bone",
    "bn",
    "bind",
    "armature",
    "character",
    "skeleton",
    "valve",
    "bend",
];

/// What a limb's joint may be called. An `ambiguous` name counts only where no ancestor has a `certain` one: `LeftLeg`
/// is a shin in Mixamo and a thigh elsewhere, and `LeftShoulder` is a clavicle or an upper arm.
struct Part {
    certain: &'static [&'static str],
    ambiguous: &'static [&'static str],
}

struct LimbNames {
    upper: Part,
    lower: Part,
    end: &'static [&'static str],
}

const ARM: LimbNames = LimbNames {
    upper: Part {
        certain: &["upperarm", "uparm", "armupper", "shldr", "humerus", "腕"],
        ambiguous: &["arm", "shoulder"],
    },
    lower: Part {
        certain: &["forearm", "lowerarm", "loarm", "lowarm", "armlower", "elbow", "radius", "ひじ"],
        ambiguous: &["arm"],
    },
    end: &["hand", "wrist", "手首"],
};
const LEG: LimbNames = LimbNames {
    upper: Part { certain: &["upperleg", "upleg", "legupper", "thigh", "femur", "足"], ambiguous: &["leg", "hip"] },
    lower: Part {
        certain: &["lowerleg", "loleg", "lowleg", "leglower", "shin", "calf", "knee", "tibia", "ひざ"],
        ambiguous: &["leg"],
    },
    end: &["foot", "ankle", "足首"],
};

/// The name after its last `:` or `|`.
pub(crate) fn without_namespace(name: &str) -> &str {
    name.rsplit([':', '|']).next().unwrap_or(name)
}

/// A name taken apart.
struct Name {
    side: Option<Side>,
    /// Its words in lower case and run together, without side, numbers and noise.
    part: String,
    /// The digit after the word `finger`.
    finger_number: Option<u32>,
    is_numbered: bool,
    is_spacer: bool,
}

impl Name {
    fn new(full: &str) -> Self {
        let name = without_namespace(full);
        let (side, rest) = match side::marks(name).next() {
            Some(mark) => (Some(mark.side), format!("{} {}", &name[..mark.bytes.start], &name[mark.bytes.end..])),
            None => (None, name.to_owned()),
        };
        let mut spaced = String::new();
        for c in rest.chars() {
            if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
                spaced.push(' ');
            }
            spaced.push(c);
        }
        let spaced = spaced.to_lowercase().replace("cc_base", "");
        let mut part: String =
            spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !NOISE.contains(word)).collect();
        // Lower-case names like `lfemur` run their side into the part.
        let joined_side = [("l", Side::Left), ("r", Side::Right)].into_iter().find(|(letter, _)| {
            let known = |limb: &LimbNames| [limb.upper.certain, limb.lower.certain, limb.end].concat();
            side.is_none()
                && part
                    .strip_prefix(letter)
                    .is_some_and(|rest| known(&ARM).contains(&rest) || known(&LEG).contains(&rest))
        });
        if joined_side.is_some() {
            part.remove(0);
        }
        let finger_number =
            spaced.split_once("finger").and_then(|(_, after)| after.chars().find_map(|c| c.to_digit(10)));
        let is_numbered = name.contains(|c: char| c.is_ascii_digit());
        // MakeHuman bridges gaps between bones with joints named like `__Clavicle_L`.
        Self {
            side: side.or(joined_side.map(|(_, side)| side)),
            part,
            finger_number,
            is_numbered,
            is_spacer: name.starts_with("__") || name.contains(COMPENSATOR_SUFFIX),
        }
    }

    fn is_segment(&self) -> bool {
        !self.is_spacer && !NOT_SEGMENTS.iter().any(|word| self.part.contains(word))
    }
}

pub(super) struct Names(Vec<Name>);

impl Names {
    pub fn new(skeleton: &Skeleton) -> Self {
        Self(skeleton.joints().iter().map(|joint| Name::new(&joint.name)).collect_vec())
    }

    pub fn side(&self, joint: usize) -> Option<Side> {
        self.0[joint].side
    }

    pub fn is(&self, joint: usize, parts: &[&str]) -> bool {
        !self.is_spacer(joint) && parts.contains(&self.0[joint].part.as_str())
    }

    pub fn is_spacer(&self, joint: usize) -> bool {
        self.0[joint].is_spacer
    }

    /// The arms and the legs.
    pub fn limbs(&self, tree: &Tree) -> Option<Limbs> {
        let pair = |names| Some([self.limb(tree, Side::Left, names)?, self.limb(tree, Side::Right, names)?]);
        Some(Limbs::humanoid(pair(&ARM)?, pair(&LEG)?))
    }

    fn limb(&self, tree: &Tree, side: Side, names: &LimbNames) -> Option<Limb> {
        /// Rig controls may share a hand's name, so several joints are tried, up to this many.
        const MAX_CANDIDATES: usize = 32;
        let is = |joint: usize, parts| self.0[joint].side == Some(side) && self.is(joint, parts);
        // The highest of `lowerarm01` and `lowerarm02` is at the elbow; the other twists.
        let part_above = |joint: usize, part: &Part| {
            let certain = tree.ancestors(joint).filter(|&joint| is(joint, part.certain)).last();
            certain.or_else(|| tree.ancestors(joint).find(|&joint| is(joint, part.ambiguous)))
        };
        let mut ends = tree.order().iter().copied().filter(|&joint| is(joint, names.end)).take(MAX_CANDIDATES);
        ends.find_map(|end| {
            let lower = part_above(end, &names.lower)?;
            Some(Limb::new(side, [part_above(lower, &names.upper)?, lower, end]))
        })
    }

    /// The joint that bends all the toes of a foot.
    pub fn toes(&self, tree: &Tree, foot: usize) -> Option<usize> {
        let Some(named) = tree.descendants(foot).find(|&joint| self.is(joint, TOES)) else {
            return tree.only_child(foot).filter(|&child| self.0[child].is_segment());
        };
        let siblings = tree.children(tree.parent(named)?);
        (siblings.iter().filter(|&&joint| self.is(joint, TOES)).count() == 1).then_some(named)
    }

    pub fn fingers(&self, tree: &Tree, hand: usize) -> [Vec<usize>; 5] {
        let segments: Vec<usize> = tree.descendants(hand).filter(|&joint| self.0[joint].is_segment()).collect_vec();
        // Numbered fingers start with the thumb, as 0 in a Biped and as 1 in MakeHuman.
        let number = |joint: usize| self.0[joint].finger_number.filter(|_| self.0[joint].part == "finger");
        let thumb_number = u32::from(!segments.iter().any(|&joint| number(joint) == Some(0)));
        let all_numbered = segments.iter().any(|&joint| number(joint) == Some(thumb_number + 1));
        std::array::from_fn(|finger| {
            let belongs = |&joint: &usize| {
                let part = &self.0[joint].part;
                let by_word = FINGERS.iter().position(|words| words.iter().any(|word| part.contains(word)));
                let by_number = all_numbered && number(joint) == Some(thumb_number + finger as u32);
                (by_word == Some(finger) || by_number) && (finger == 0 || !part.contains("carpal"))
            };
            let next = |&joint: &usize| {
                tree.children(joint).iter().copied().find(|child| self.0[*child].is_segment() && belongs(child))
            };
            let mut chain: Vec<usize> =
                std::iter::successors(segments.iter().copied().find(belongs), next).take(4).collect_vec();
            // Of four joints, either the last is the fingertip, or the first lies in the palm and has no number.
            let starts_in_palm = chain.len() == 4 && finger > 0 && !self.0[chain[0]].is_numbered;
            chain.drain(..usize::from(starts_in_palm));
            chain.truncate(3);
            chain
        })
    }
}
