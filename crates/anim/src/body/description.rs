//! What is known of a body.

use glam::Vec3;

use super::limb::Limb;
use crate::collect::CollectVec;
use crate::part::Part;
use crate::side::Side;
use crate::skeleton::Skeleton;

/// The build of a [`Body`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BodyKind {
    /// Two legs and two arms.
    Humanoid,
    /// Four legs.
    Quadruped,
    /// Anything else, with any number of legs or none.
    Other,
}

/// What the limbs of a [`Body`] were found from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BodySource {
    /// [`Joint::part`](crate::Joint::part), or a rig's `<body>`.
    Table,
    /// The joints' names.
    Names,
    /// The way that the skeleton branches, and its rest pose.
    Shape,
    /// It has no limbs.
    None,
}

/// Which joints of a skeleton are which parts, which way it faces and how large it is.
///
/// Joints are indices into the skeleton. Pairs are left, then right, and chains run away from the hips. Directions and
/// lengths are in model space at rest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// Its build.
    pub kind: BodyKind,
    /// What its limbs were found from.
    pub source: BodySource,
    /// Towards its left side. Default +X.
    pub left: Vec3,
    /// Default +Y.
    pub up: Vec3,
    /// The way that it faces. Default +Z.
    pub forward: Vec3,
    /// Whether it is the mirror image of a body, so that its left is opposite to `up × forward`.
    pub is_mirrored: bool,
    /// Whether its rest pose shows which way it faces. The zero pose of a capture often does not.
    pub stands_at_rest: bool,
    /// From the lowest joint of its feet up to its head joint. Without those, the longest side of the box round it.
    pub height: f32,
    /// From hip to ankle along the bones, as a mean of its legs; 0 if it has none.
    pub leg_length: f32,
    /// The joint that carries the whole body. Only an empty skeleton has none.
    pub hips: Option<usize>,
    /// The joints after the hips, up to the neck.
    pub spine: Vec<usize>,
    /// The joints between the spine and the head.
    pub neck: Vec<usize>,
    /// Its head.
    pub head: Option<usize>,
    /// Its lower jaw.
    pub jaw: Option<usize>,
    /// Its eyeballs.
    pub eyes: [Option<usize>; 2],
    /// Its tail.
    pub tail: Vec<usize>,
    /// All that it stands on, in pairs from the back to the front.
    pub legs: Vec<Limb>,
    /// A humanoid's two arms; else none.
    pub arms: Vec<Limb>,
    /// For each hand, from the thumb to the little finger, with up to three joints each.
    pub fingers: [[Vec<usize>; 5]; 2],
    /// The joint that the hind legs hang from, often the hips.
    pub(crate) pelvis: Option<usize>,
}

impl Default for Body {
    /// The body of an empty skeleton.
    fn default() -> Self {
        Self {
            kind: BodyKind::Other,
            source: BodySource::None,
            left: Vec3::X,
            up: Vec3::Y,
            forward: Vec3::Z,
            is_mirrored: false,
            stands_at_rest: false,
            height: 0.0,
            leg_length: 0.0,
            hips: None,
            spine: Vec::new(),
            neck: Vec::new(),
            head: None,
            jaw: None,
            eyes: [None; 2],
            tail: Vec::new(),
            legs: Vec::new(),
            arms: Vec::new(),
            fingers: Default::default(),
            pelvis: None,
        }
    }
}

impl Body {
    /// The joint at the top of the trunk: the last of the spine, or the hips if there is no spine.
    pub fn chest(&self) -> Option<usize> {
        self.spine.last().copied().or(self.hips)
    }

    /// The joint of a part, if it has that part.
    pub fn joint(&self, part: Part) -> Option<usize> {
        let index = |side: Side| usize::from(side == Side::Right);
        let leg = |side: Side| self.legs.get(index(side));
        let arm = |side: Side| self.front_limbs().get(index(side));
        match part {
            Part::Hips => self.hips,
            Part::Spine => self.spine.first().copied(),
            Part::Chest => self.spine.iter().skip(1).next_back().copied(),
            Part::Neck => self.neck.first().copied(),
            Part::Head => self.head,
            Part::Jaw => self.jaw,
            Part::Tail => self.tail.first().copied(),
            Part::Eye(side) => self.eyes[index(side)],
            Part::Shoulder(side) => arm(side)?.shoulder,
            Part::UpperArm(side) => Some(arm(side)?.upper),
            Part::LowerArm(side) => Some(arm(side)?.lower),
            Part::Hand(side) => Some(arm(side)?.end),
            Part::UpperLeg(side) => Some(leg(side)?.upper),
            Part::LowerLeg(side) => Some(leg(side)?.lower),
            Part::Foot(side) => Some(leg(side)?.end),
            Part::Toes(side) => leg(side)?.toes,
            Part::Finger(side, finger, segment) => {
                self.fingers[index(side)].get(usize::from(finger))?.get(usize::from(segment)).copied()
            }
        }
    }

    /// The parts that it has, with their joints.
    pub fn parts(&self) -> impl Iterator<Item = (Part, usize)> {
        Part::all().filter_map(|part| Some((part, self.joint(part)?)))
    }

    /// Its arms, or its front pair of legs if it has several pairs.
    pub(crate) fn front_limbs(&self) -> &[Limb] {
        if self.legs.len() >= 4 { &self.legs[self.legs.len() - 2..] } else { &self.arms }
    }

    /// The left and right joints on the way to its limbs, fingers and eyes, whatever their names. A pair may repeat.
    #[doc(hidden)]
    pub fn twins(&self, skeleton: &Skeleton) -> Vec<(usize, usize)> {
        let parent = |joint: usize| skeleton.joints()[joint].parent;
        let limbs = self.legs.chunks(2).chain(self.arms.chunks(2));
        let ends = limbs.flat_map(|pair| [(pair[0].end, pair[1].end), (pair[0].tip(), pair[1].tip())]);
        let fingers = self.fingers[0].iter().zip(&self.fingers[1]);
        let fingertips = fingers.filter_map(|(left, right)| left.last().copied().zip(right.last().copied()));
        let up_to_fork = |tips: (usize, usize)| {
            let upwards = std::iter::successors(Some(tips), |&(left, right)| parent(left).zip(parent(right)));
            let pairs: Vec<(usize, usize)> = upwards.take_while(|(left, right)| left != right).collect_vec();
            let meets = pairs.last().is_some_and(|&(left, right)| parent(left) == parent(right));
            if meets { pairs } else { Vec::new() }
        };
        ends.chain(fingertips).chain(self.eyes[0].zip(self.eyes[1])).flat_map(up_to_fork).collect_vec()
    }

    /// The same body in another model space. `direction` converts a direction, and `scale` a length.
    #[doc(hidden)]
    pub fn converted(&self, direction: impl Fn(Vec3) -> Vec3, scale: f32) -> Self {
        Self {
            left: direction(self.left),
            up: direction(self.up),
            forward: direction(self.forward),
            height: self.height * scale,
            leg_length: self.leg_length * scale,
            ..self.clone()
        }
    }
}
