//! Finds the joints that swing: those of the file's springs, or else those that names, skeleton and skin point to.

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, Part};

use super::kind::{Hint, Kind, hint, is_end_marker};
use crate::setup::notes::SetupNotes;
use crate::setup::survey::{Survey, bounds};
use crate::setup::text::listed;

/// The shortest chain with a telling name, and with none, as shares of the body's size.
const MIN_NAMED_LENGTH: f32 = 0.012;
const MIN_UNNAMED_LENGTH: f32 = 0.05;
/// Joints within this share of a bone's length from it lie inside the limb.
const INSIDE_LIMB: f32 = 0.1;
/// This many chains that hang around the hips are a skirt.
const MIN_SKIRT_CHAINS: usize = 3;

#[derive(Clone)]
pub(super) struct Chain {
    pub kind: Kind,
    /// Its root, and then its particles, parents first.
    pub joints: Vec<usize>,
    /// Its last joint, if others that do not belong to it branch off or follow.
    pub tip: Option<usize>,
    /// The bone of each last joint, in that joint's axes, if those carry skin.
    pub end: Option<Vec3>,
    /// The joint of the body that it hangs from.
    pub anchor: usize,
    /// Whether it is modelled inside the body, and so cannot meet the colliders.
    pub is_buried: bool,
    /// How often its swing has been narrowed to keep it out of the body.
    pub restraint: usize,
}

/// One bone of a chain, in model space at rest.
#[derive(Clone, Copy)]
pub(super) struct Bone {
    /// The joint that turns it.
    pub joint: usize,
    pub from: Vec3,
    pub to: Vec3,
}

impl Chain {
    pub fn root(&self) -> usize {
        self.joints[0]
    }

    fn is_last(&self, survey: &Survey<'_>, joint: usize) -> bool {
        self.tip == Some(joint) || survey.children[joint].is_empty()
    }

    /// The first starts at the root.
    pub fn bones(&self, survey: &Survey<'_>) -> Vec<Bone> {
        let mut bones = Vec::new();
        for &joint in &self.joints {
            let position = survey.positions[joint];
            if let Some(parent) = survey.parent(joint).filter(|_| joint != self.root()) {
                bones.push(Bone { joint: parent, from: survey.positions[parent], to: position });
            }
            if let Some(end) = self.end.filter(|_| self.is_last(survey, joint)) {
                bones.push(Bone { joint, from: position, to: position + survey.out_of_axes(joint, end) });
            }
        }
        bones
    }

    pub fn end_in_model(&self, survey: &Survey<'_>) -> Option<Vec3> {
        Some(survey.out_of_axes(*self.joints.last()?, self.end?))
    }

    /// From its root to its farthest particle.
    pub fn span(&self, survey: &Survey<'_>) -> Vec3 {
        let spans = self.bones(survey).into_iter().map(|bone| bone.to - survey.positions[self.root()]);
        spans.max_by(|a, b| a.length().total_cmp(&b.length())).unwrap_or_default()
    }

    /// How far from its root it can get.
    pub fn reach(&self, survey: &Survey<'_>) -> f32 {
        let length: f32 = self.bones(survey).iter().map(|bone| bone.from.distance(bone.to)).sum();
        length.min(1.5 * self.span(survey).length())
    }

    /// The same chain from its second joint on, if that leaves one chain.
    pub fn without_root(&self, survey: &Survey<'_>) -> Option<Self> {
        let has_one_child = self.tip.is_some() || survey.children[self.root()].len() == 1;
        let shorter = Self { joints: self.joints[1..].to_vec(), ..self.clone() };
        (has_one_child && !shorter.bones(survey).is_empty()).then_some(shorter)
    }
}

struct Finder<'a> {
    survey: &'a Survey<'a>,
    /// Whether each joint is a part of the body, or leads to one.
    is_body: Vec<bool>,
    /// Whether each joint or one below it carries skin.
    is_live: Vec<bool>,
    /// Whether a constraint drives each joint.
    is_driven: Vec<bool>,
    chains: Vec<Chain>,
    /// The chains whose kind is still to be guessed.
    unnamed: Vec<Chain>,
    /// Skinned joints that might swing, but are not taken to.
    rejected: Vec<usize>,
}

pub(super) fn find_chains(survey: &Survey<'_>, notes: &mut SetupNotes) -> Result<Vec<Chain>, Diagnostic> {
    let parents = (0..survey.positions.len()).map(|joint| survey.parent(joint)).collect_vec();
    let vrm = survey.model.gltf.as_ref().map_or(Ok(None), |source| source.vrm(&parents))?.unwrap_or_default();
    let mut finder = Finder::new(survey);
    vrm.constraints.iter().for_each(|constraint| finder.is_driven[constraint.node] = true);
    if vrm.springs.is_empty() {
        finder.search();
    } else {
        finder.follow_springs(&vrm.springs.iter().map(|spring| spring.joints[0].0).collect_vec());
        notes.assumed.push(
            "the file's springs say which joints swing, and presets say how; `kinerig convert` imports their own values"
                .to_owned(),
        );
    }
    let guessed = finder.unnamed.iter().map(Chain::root).collect_vec();
    if !guessed.is_empty() && vrm.springs.is_empty() {
        let names = listed(&survey.names(&guessed));
        notes.assumed.push(format!("what hangs from {names} swings, going by its shape and its skin"));
    }
    if !finder.rejected.is_empty() {
        let names = listed(&survey.names(&finder.rejected));
        notes.left_out.push(format!("physics for {names}: nothing shows that they swing; add a `<chain>` if they do"));
    }
    finder.guess_kinds();
    tiny_sort::stable::sort_by_key(&mut finder.chains, |chain| (chain.kind, chain.root()));
    Ok(finder.chains)
}

impl<'a> Finder<'a> {
    fn new(survey: &'a Survey<'a>) -> Self {
        let count = survey.positions.len();
        let body = &survey.body;
        let parts = body.parts().filter(|(part, _)| *part != Part::Tail).map(|(_, joint)| joint);
        let mut is_body = vec![false; count];
        parts.chain(body.legs.iter().map(|leg| leg.tip())).for_each(|joint| is_body[joint] = true);
        let mut is_live = survey.has_skin.clone();
        for &joint in survey.model.skeleton.order().iter().rev() {
            if let Some(parent) = survey.parent(joint) {
                is_body[parent] |= is_body[joint];
                is_live[parent] |= is_live[joint];
            }
        }
        let is_driven = vec![false; count];
        Self { survey, is_body, is_live, is_driven, chains: Vec::new(), unnamed: Vec::new(), rejected: Vec::new() }
    }

    fn live_children(&self, joint: usize) -> Vec<usize> {
        self.survey.children[joint].iter().copied().filter(|&child| self.is_live[child]).collect_vec()
    }

    /// Whether a joint only gathers chains, which then start below it.
    fn is_hub(&self, joint: usize) -> bool {
        let children = self.live_children(joint);
        let is_here = |&child: &usize| {
            self.survey.positions[child].distance(self.survey.positions[joint]) < 1e-3 * self.survey.size
        };
        !self.survey.has_skin[joint] || children.len() > 1 || children.iter().any(is_here)
    }

    fn follow_springs(&mut self, roots: &[usize]) {
        let survey = self.survey;
        let mut is_root = vec![false; self.is_body.len()];
        roots.iter().for_each(|&root| is_root[root] = true);
        let mut pending = (0..is_root.len()).filter(|&joint| survey.parent(joint).is_none()).collect_vec();
        while let Some(joint) = pending.pop() {
            // In a model that is only a spring, its first joint counts as the hips.
            let is_body = self.is_body[joint] && !survey.body.legs.is_empty();
            if !is_root[joint] || is_body || self.is_driven[joint] {
                pending.extend(&survey.children[joint]);
            } else if self.live_children(joint).len() > 1 {
                for child in self.live_children(joint) {
                    is_root[child] = true;
                    pending.push(child);
                }
            } else if let Some(chain) = self.chain_at(joint) {
                match survey.ancestry(joint).take_while(|&own| !self.is_body[own]).find_map(|own| self.kind_of(own)) {
                    Some(kind) => self.chains.push(Chain { kind, ..chain }),
                    None => self.unnamed.push(chain),
                }
            }
        }
    }

    fn kind_of(&self, joint: usize) -> Option<Kind> {
        if let Hint::Swings(kind) = hint(self.survey.name(joint)) { Some(kind) } else { None }
    }

    fn search(&mut self) {
        let survey = self.survey;
        let body = &survey.body;
        // Nothing swings from a hand, a foot or an eye: what is there is a finger, a toe or a prop.
        let limbs = body.arms.iter().chain(&body.legs);
        let extremities = limbs.map(|limb| limb.end).chain(body.eyes.into_iter().flatten()).collect_vec();
        let tops = (0..self.is_body.len()).filter(|&joint| survey.parent(joint).is_none());
        let mut pending = tops.map(|joint| (joint, None)).collect_vec();
        while let Some((joint, inherited)) = pending.pop() {
            if !self.is_live[joint] || extremities.contains(&joint) {
                continue;
            }
            let own =
                if body.tail.first() == Some(&joint) { Hint::Swings(Kind::Tail) } else { hint(survey.name(joint)) };
            let kind = match own {
                _ if self.is_body[joint] || self.is_driven[joint] => None,
                Hint::Swings(kind) => Some(kind),
                Hint::Stays => None,
                Hint::Unknown => inherited,
            };
            let may_start = !self.is_body[joint] && !self.is_driven[joint] && own != Hint::Stays;
            let is_tail = kind == Some(Kind::Tail) && survey.has_skin[joint];
            if !(may_start && (is_tail || !self.is_hub(joint)) && self.try_chain(joint, kind)) {
                pending.extend(survey.children[joint].iter().rev().map(|&child| (child, kind)));
            }
        }
        let swings = |joint: usize| self.chains.iter().chain(&self.unnamed).any(|own| own.joints.contains(&joint));
        let tops = self.rejected.iter().filter(|&&joint| !swings(joint));
        let is_top = |joint: usize| survey.parent(joint).is_none_or(|parent| !self.rejected.contains(&parent));
        self.rejected = tops.copied().filter(|&joint| is_top(joint)).collect_vec();
    }

    /// Adds the chain that starts at a joint, if there should be one.
    fn try_chain(&mut self, root: usize, kind: Option<Kind>) -> bool {
        let survey = self.survey;
        let Some(chain) = self.chain_at(root) else { return false };
        // A nameless joint that holds a named one, as a fish's spine holds its tail, is no part of it.
        let holds_named = chain.joints.iter().any(|&joint| hint(survey.name(joint)) != Hint::Unknown);
        match kind {
            // Whether a body jiggles is its author's choice, which only springs tell.
            Some(Kind::SoftTissue) => {}
            // A snake's tail is its body.
            Some(Kind::Tail) if survey.body.legs.is_empty() && chain.span(survey).length() > 0.7 * survey.size => {
                self.rejected.push(root);
                return true;
            }
            Some(Kind::Ears) if self.is_human_ear(&chain) => return true,
            Some(kind) => {
                // A tail on the head is a ponytail.
                let is_hair = kind == Kind::Tail && Some(chain.anchor) == survey.body.head;
                self.chains.push(Chain { kind: if is_hair { Kind::Hair } else { kind }, ..chain });
                return true;
            }
            None if !survey.is_humanoid() || holds_named || self.is_under_rigid(root) => return false,
            None if self.looks_loose(&chain) => {
                self.unnamed.push(chain);
                return true;
            }
            None if self.is_inside_limb(&chain) || self.is_in_face(&chain) || is_end_marker(survey.name(root)) => {
                return true;
            }
            None => {}
        }
        self.rejected.push(root);
        false
    }

    fn is_under_rigid(&self, joint: usize) -> bool {
        let mut above = self.survey.ancestry(joint).take_while(|&own| !self.is_body[own]);
        above.any(|own| hint(self.survey.name(own)) == Hint::Stays)
    }

    /// The joints that a chain from `root` would have. Its kind is not known yet.
    fn chain_at(&self, root: usize) -> Option<Chain> {
        let survey = self.survey;
        let mut joints = survey.subtree(root);
        let mut tip = None;
        if joints.iter().all(|&joint| self.live_children(joint).len() < 2) {
            let count = joints.len();
            joints.retain(|&joint| self.is_live[joint]);
            let last = *joints.last()?;
            // A joint with no skin marks the end of the last bone.
            let marks_end = |&end: &usize| survey.positions[end].distance(survey.positions[last]) > 2e-3 * survey.size;
            joints.extend(survey.children[last].iter().copied().find(marks_end));
            tip = joints.last().copied().filter(|_| joints.len() < count);
        }
        let anchor = survey.ancestry(root).find(|&joint| self.is_body[joint]).unwrap_or(root);
        let mut chain = Chain { kind: Kind::Straps, joints, tip, end: None, anchor, is_buried: false, restraint: 0 };
        let last = chain.joints.iter().copied().filter(|&joint| chain.is_last(survey, joint)).collect_vec();
        let ends = last.iter().filter_map(|&joint| self.last_bone(joint)).collect_vec();
        chain.end = (ends.len() == last.len()).then(|| ends.iter().sum::<Vec3>() / ends.len() as f32);
        (chain.span(survey).length() > MIN_NAMED_LENGTH * survey.size).then_some(chain)
    }

    /// From a joint through the middle of its skin to the far end of that, in its own axes.
    fn last_bone(&self, joint: usize) -> Option<Vec3> {
        let survey = self.survey;
        let offsets = survey.points[joint].iter().map(|point| *point - survey.positions[joint]).collect_vec();
        let middle = offsets.iter().sum::<Vec3>() / offsets.len() as f32;
        let towards_skin = middle.try_normalize()?;
        // Most skeletons run their bones along an axis, and the skin's middle is then only a little off that.
        let own = survey.in_axes(joint, towards_skin);
        let axis = own.abs().max_position();
        let along_axis = survey.out_of_axes(joint, Vec3::AXES[axis] * own[axis].signum());
        let from_parent = (survey.positions[joint] - survey.positions[survey.parent(joint)?]).normalize_or_zero();
        let runs_on = own[axis].abs() > 0.85 && along_axis.dot(from_parent) > 0.95;
        let direction = if runs_on { along_axis } else { towards_skin };
        let farthest = offsets.iter().map(|offset| offset.dot(direction)).fold(0.0, f32::max);
        let length = farthest.min(2.0 * middle.length());
        (length > 3e-3 * survey.size).then(|| survey.in_axes(joint, direction * length))
    }

    /// Whether a chain with no telling name is long, slender, bends its skin, and is no part of a limb or the face.
    fn looks_loose(&self, chain: &Chain) -> bool {
        let survey = self.survey;
        let owners = chain.joints.iter().filter(|&&joint| !survey.points[joint].is_empty()).count();
        let bends_skin = chain.joints[1..].iter().any(|&joint| {
            survey
                .parent(joint)
                .is_some_and(|parent| survey.seams.contains_key(&[joint.min(parent), joint.max(parent)]))
        });
        let hangs_on_body = survey.body.hips.is_some_and(|hips| survey.ancestry(chain.root()).any(|own| own == hips));
        let branches = chain.joints.iter().filter(|&&joint| chain.is_last(survey, joint)).count();
        owners >= if bends_skin { 2 } else { 3 }
            && hangs_on_body
            && branches < 3
            && chain.span(survey).length() > MIN_UNNAMED_LENGTH * survey.size
            && !self.is_sole(chain)
            && !self.is_inside_limb(chain)
            && !self.is_in_face(chain)
    }

    /// Whether it hangs from a leg and carries the lowest skin. Then it is a foot that the body's description has missed.
    fn is_sole(&self, chain: &Chain) -> bool {
        let survey = self.survey;
        let lowest =
            |joint: usize| survey.points[joint].iter().map(|point| point.dot(survey.body.up)).fold(f32::MAX, f32::min);
        let floor = (0..survey.points.len()).map(lowest).fold(f32::MAX, f32::min);
        let is_on_leg =
            survey.ancestry(chain.anchor).any(|joint| survey.body.legs.iter().any(|leg| leg.upper == joint));
        is_on_leg && chain.joints.iter().any(|&joint| lowest(joint) < floor + 0.01 * survey.size)
    }

    /// Whether its joints lie along a bone of the body, as twist joints do, or it is a muscle in the body's own skin.
    fn is_inside_limb(&self, chain: &Chain) -> bool {
        let survey = self.survey;
        let start = survey.positions[chain.anchor];
        let mut ends = survey.children[chain.anchor].iter().filter(|&&child| self.is_body[child]);
        let lies_on_bone = ends.any(|&end| {
            let bone = [start, survey.positions[end]];
            let is_near =
                |point: Vec3| nearest_on(bone, point).0.distance(point) < INSIDE_LIMB * start.distance(bone[1]);
            chain.joints.iter().all(|&joint| is_near(survey.positions[joint]))
        });
        // What hangs loose shares little skin with the body at its far end. A skirt may share some with the thighs.
        let last = chain.joints.iter().rev().find(|&&joint| !survey.points[joint].is_empty());
        let is_sewn_on = last.is_some_and(|&last| {
            let with_anchor = survey.seams.get(&[last.min(chain.anchor), last.max(chain.anchor)]);
            Some(chain.anchor) != survey.body.hips
                && with_anchor.is_some_and(|&count| count > survey.points[last].len())
        });
        lies_on_bone || is_sewn_on
    }

    /// Whether it ends within the head's own skin or below the front of it, as a jaw, a tongue or a brow does.
    fn is_in_face(&self, chain: &Chain) -> bool {
        let survey = self.survey;
        let Some(head) = survey.body.head.filter(|&head| survey.ancestry(chain.root()).any(|own| own == head)) else {
            return false;
        };
        let [low, high] = bounds(&survey.points[head]);
        let end = survey.positions[chain.root()] + chain.span(survey);
        let from_centre = (end - low.midpoint(high)) / (0.5 * (high - low));
        let is_in_front = from_centre.dot(survey.body.forward) > 0.0 && from_centre.dot(survey.body.left).abs() < 0.6;
        Some(chain.anchor) == survey.body.jaw || from_centre.length() < if is_in_front { 1.8 } else { 0.9 }
    }

    /// Facial rigs have joints for ears that are too short to swing.
    fn is_human_ear(&self, chain: &Chain) -> bool {
        self.survey.is_humanoid() && chain.span(self.survey).length() < 0.04 * self.survey.size
    }

    /// Gives each nameless chain the kind that its place and direction suggest.
    fn guess_kinds(&mut self) {
        let survey = self.survey;
        let body = &survey.body;
        let direction = |chain: &Chain| chain.span(survey).normalize_or_zero();
        let is_below = |chain: &Chain, top: usize| survey.ancestry(chain.anchor).any(|joint| joint == top);
        let is_at_hips = |chain: &Chain| {
            [body.hips, body.spine.first().copied()].contains(&Some(chain.anchor))
                || body.legs.iter().any(|leg| is_below(chain, leg.upper))
        };
        let hangs = |chain: &Chain| direction(chain).dot(body.up) < -0.6;
        let around_hips = self.unnamed.iter().filter(|chain| is_at_hips(chain) && hangs(chain)).count();
        for chain in std::mem::take(&mut self.unnamed) {
            let from_anchor = survey.positions[chain.root()] - survey.positions[chain.anchor];
            let is_behind = (from_anchor + chain.span(survey)).normalize_or_zero().dot(body.forward) < -0.1;
            let is_central = from_anchor.dot(body.left).abs() < 0.02 * survey.size;
            let is_long = chain.span(survey).length() > 0.2 * survey.size;
            let kind = if body.head.is_some_and(|head| is_below(&chain, head)) {
                if direction(&chain).dot(body.up) > 0.5 { Kind::Ears } else { Kind::Hair }
            } else if is_at_hips(&chain) && hangs(&chain) && around_hips >= MIN_SKIRT_CHAINS {
                Kind::Skirt
            } else if is_at_hips(&chain) && is_behind && is_central {
                Kind::Tail
            } else if !is_at_hips(&chain) && hangs(&chain) && is_behind && is_long {
                Kind::Cape
            } else if hangs(&chain) {
                Kind::Straps
            } else {
                // What stands out needs the stiffness of a tail.
                Kind::Tail
            };
            self.chains.push(Chain { kind, ..chain });
        }
    }
}

/// The point of a segment that is nearest to another, and how far along it that is from 0 to 1.
pub(super) fn nearest_on([from, to]: [Vec3; 2], point: Vec3) -> (Vec3, f32) {
    let share = ((point - from).dot(to - from) / from.distance_squared(to).max(1e-12)).clamp(0.0, 1.0);
    (from.lerp(to, share), share)
}
