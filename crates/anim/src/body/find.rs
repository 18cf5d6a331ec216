//! Finds a body: its limbs from a table, names or shape, and then the trunk that joins them.

use glam::Vec3;

use super::axes::Axes;
use super::description::{Body, BodyKind, BodySource};
use super::limb::{Limb, Limbs};
use super::rest::RestPose;
use super::table::{BodyOverrides, Table};
use super::tree::Tree;
use super::{axes, branches, extremities, names, shape};
use crate::collect::{CollectVec, MapEach};
use crate::part::Part;
use crate::side::SIDES;
use crate::skeleton::Skeleton;

impl Body {
    /// Describes a skeleton, from its joints' [`part`](crate::Joint::part)s, then their names, then its shape.
    pub fn of(skeleton: &Skeleton) -> Self {
        Self::with_overrides(skeleton, &BodyOverrides::default())
    }

    /// A stated joint that cannot be its part is ignored, which [`Body::joint`] then shows.
    #[doc(hidden)]
    pub fn with_overrides(skeleton: &Skeleton, overrides: &BodyOverrides) -> Self {
        let rest = RestPose::new(skeleton);
        let table = Table::new(skeleton, overrides);
        let (limbs, source, standing) = find_limbs(&rest, &table, overrides);
        let mut body = Self { source, stands_at_rest: standing.is_some(), ..Self::default() };
        body.kind = match (limbs.legs.len(), limbs.arms) {
            (1, Some(_)) => BodyKind::Humanoid,
            (2, None) => BodyKind::Quadruped,
            _ => BodyKind::Other,
        };
        body.legs = limbs.legs.concat();
        body.arms = limbs.arms.into_iter().flatten().collect_vec();
        body.find_hips(&rest, &table, &limbs);

        let is_reflected = body.hips.is_some_and(|hips| rest.is_reflected[hips]);
        let found = standing.unwrap_or_else(|| reflected_axes(skeleton, body.hips.filter(|_| is_reflected)));
        let axes = overridden(&rest, &limbs, found, overrides);
        (body.left, body.up, body.forward) = (axes.left, axes.up, axes.forward);
        body.is_mirrored = axes.is_mirrored();
        body.stands_at_rest |= overrides.up.or(overrides.forward).is_some();

        body.find_trunk(&rest, &table, &limbs);
        body.find_extremities(&rest, &table, axes);
        body.measure(&rest);
        body
    }

    fn find_hips(&mut self, rest: &RestPose, table: &Table, limbs: &Limbs) {
        let tree = &rest.tree;
        self.pelvis = limbs.legs.first().and_then(|&legs| fork(tree, legs));
        let front = limbs.front().and_then(|pair| fork(tree, pair));
        let waist = self.pelvis.zip(front).and_then(|(a, b)| tree.common_ancestor(a, b)).or(self.pelvis);
        // A 3ds Max Biped hangs its legs from the first spine joint, and its arms from the neck.
        let is_spine = |&joint: &usize| rest.names.is(joint, &["spine"]);
        let above = waist.filter(is_spine).and_then(|waist| tree.parent(waist));
        let biped_pelvis = above.filter(|&joint| rest.names.is(joint, names::PELVIS));
        self.pelvis = biped_pelvis.or(self.pelvis);
        let carries_all = |&hips: &usize| waist.is_none_or(|waist| tree.contains(hips, waist));
        self.hips = table.joint(Part::Hips).filter(carries_all).or(biped_pelvis).or(waist).or_else(|| first_fork(tree));
    }

    /// Finds the head, and the spine and the neck that lead to it.
    fn find_trunk(&mut self, rest: &RestPose, table: &Table, limbs: &Limbs) {
        let tree = &rest.tree;
        let Some(hips) = self.hips else { return };
        let shoulders = limbs.front().and_then(|pair| fork(tree, pair));
        let all_limbs = [&self.legs[..], &self.arms].concat();
        let is_in_trunk =
            |joint: usize| tree.is_above(hips, joint) && !all_limbs.iter().any(|limb| tree.contains(limb.upper, joint));
        let towards_head = if self.kind == BodyKind::Humanoid { self.up } else { self.up + self.forward };
        let find_head = || {
            let named = || tree.descendants(hips).find(|&joint| rest.names.is(joint, names::HEAD));
            let above_shoulders = shoulders.and_then(|fork| extremities::head(rest, fork, &all_limbs, towards_head));
            above_shoulders.or_else(named).filter(|&head| is_in_trunk(head))
        };
        self.head = table.joint_or(Part::Head, is_in_trunk, find_head);

        let Some(top) = self.head.and_then(|head| tree.parent(head)).or(shoulders) else { return };
        let mut spine = tree.path(hips, top);
        // Turning a joint that the hind legs hang from would move them.
        spine.retain(|&joint| !self.legs.first().is_some_and(|leg| tree.contains(joint, leg.upper)));
        let place = |joint: Option<usize>| spine.iter().position(|&other| Some(other) == joint);
        let named_neck = spine.iter().position(|&joint| rest.names.is(joint, names::NECK));
        let above_shoulders = shoulders.map(|fork| spine.iter().filter(|&&joint| tree.contains(joint, fork)).count());
        let neck = place(table.joint(Part::Neck)).or(named_neck).or(above_shoulders).unwrap_or(spine.len());
        let chest = place(table.joint(Part::Chest)).filter(|_| !table.lacks(Part::Chest));
        let first = place(table.joint(Part::Spine)).unwrap_or(0);
        let neck = neck.max(chest.map_or(0, |chest| chest + 1));
        self.neck = spine.split_off(neck);
        spine.truncate(chest.map_or(neck, |chest| chest + 1));
        spine.drain(..first.min(spine.len()));
        self.spine = spine;
        if table.lacks(Part::Neck) {
            self.neck.clear();
        }
        if table.lacks(Part::Chest) || table.lacks(Part::Spine) {
            self.spine.truncate(usize::from(!table.lacks(Part::Spine)));
        }
    }

    fn find_extremities(&mut self, rest: &RestPose, table: &Table, axes: Axes) {
        let tree = &rest.tree;
        let Some(hips) = self.hips else { return };
        let below_head = |part: Part, words: &[&str], side| {
            let head = self.head?;
            let is_named = |&joint: &usize| rest.names.is(joint, words) && rest.names.side(joint) == side;
            table.joint_or(part, |joint| tree.is_above(head, joint), || tree.descendants(head).find(is_named))
        };
        self.jaw = below_head(Part::Jaw, names::JAW, None);
        self.eyes = SIDES.map_each(|side| below_head(Part::Eye(side), names::EYE, Some(side)));
        let find_tail = || extremities::tail(rest, hips, &self.legs, axes);
        let tail = table.joint_or(Part::Tail, |joint| tree.is_above(hips, joint), find_tail);
        self.tail = tail.map_or_else(Vec::new, |tail| rest.longest_chain(tail));

        for (index, leg) in self.legs.iter_mut().enumerate() {
            let find = || rest.names.toes(tree, leg.end);
            let fits = |joint| tree.is_above(leg.end, joint);
            leg.toes = if index < 2 { table.joint_or(Part::Toes(leg.side), fits, find) } else { find() };
        }
        for (arm, fingers) in self.arms.iter().zip(&mut self.fingers) {
            *fingers = table.fingers(tree, *arm, extremities::fingers(rest, arm.end));
        }
        let front = match &mut self.legs[..] {
            [_, _, .., _, _] => self.legs.last_chunk_mut(),
            _ => self.arms.last_chunk_mut(),
        };
        let Some((fork, front)) = front.and_then(|pair| Some((fork(tree, *pair)?, pair))) else { return };
        for limb in front {
            let path = tree.path(fork, limb.upper);
            let fits = |joint: usize| joint != limb.upper && path.contains(&joint);
            let find = || path.iter().copied().find(|&joint| joint != limb.upper && !rest.names.is_spacer(joint));
            limb.shoulder = table.joint_or(Part::Shoulder(limb.side), fits, find);
        }
    }

    fn measure(&mut self, rest: &RestPose) {
        let Some(hips) = self.hips else { return };
        let finite = |length: f32| if length.is_finite() { length } else { 0.0 };
        let legs: f32 = self.legs.iter().map(|&leg| rest.limb_length(leg)).sum();
        self.leg_length = finite(legs / self.legs.len() as f32);
        self.height = finite(match (self.legs.first(), self.head.or(self.chest())) {
            (Some(_), Some(top)) if self.stands_at_rest => {
                let feet = self.legs.iter().flat_map(|leg| [leg.end, leg.tip()]);
                feet.map(|foot| rest.offset(foot, top).dot(self.up)).fold(self.leg_length, f32::max)
            }
            (Some(_), Some(top)) => {
                self.leg_length + rest.chain_length(&[vec![hips], rest.tree.path(hips, top)].concat())
            }
            _ => {
                let points = || rest.tree.descendants(hips).map(|joint| rest.offset(hips, joint));
                (points().fold(Vec3::ZERO, Vec3::max) - points().fold(Vec3::ZERO, Vec3::min)).max_element()
            }
        });
    }
}

/// The limbs, what they were found from, and the body's axes if it stands at rest.
fn find_limbs(rest: &RestPose, table: &Table, overrides: &BodyOverrides) -> (Limbs, BodySource, Option<Axes>) {
    let with_toes = |mut limbs: Limbs| {
        for leg in limbs.legs.iter_mut().flatten() {
            leg.toes = rest.names.toes(&rest.tree, leg.end);
        }
        limbs
    };
    let with_sides = |limbs: Limbs, source| {
        let limbs = with_toes(limbs);
        let standing = axes::standing(rest, &limbs, true);
        (limbs, source, standing)
    };
    let stated = table.limbs(&rest.tree, &Limbs::default());
    let is_whole = |limbs: &Limbs| limbs.arms.is_some() && !limbs.legs.is_empty() && is_connected(&rest.tree, limbs);
    if table.has_all_limbs() && is_whole(&stated) && !is_on_all_fours(rest, &stated) {
        return with_sides(stated, BodySource::Table);
    }

    let named = rest.names.limbs(&rest.tree).filter(|limbs| is_whole(limbs) && !is_on_all_fours(rest, limbs));
    let (found, source, standing) = named.map(|limbs| with_sides(limbs, BodySource::Names)).unwrap_or_else(|| {
        let pairs = branches::pairs(rest);
        let two_legs = || shape::two_legs(rest, &pairs, overrides.up.unwrap_or(Vec3::Y));
        let mut limbs =
            shape::many_legs(rest, &pairs).or_else(|| shape::humanoid(rest, &pairs)).unwrap_or_else(two_legs);
        if limbs.legs.is_empty() || !is_connected(&rest.tree, &limbs) {
            return (Limbs::default(), BodySource::None, None);
        }
        if axes::order_by_names(rest, &mut limbs) {
            return with_sides(limbs, BodySource::Shape);
        }
        let standing = axes::standing(rest, &limbs, false);
        let facing = standing.unwrap_or(Axes::new(Vec3::Y, Vec3::Z, false));
        let facing = Axes::new(facing.up, overrides.forward.unwrap_or(facing.forward), facing.is_mirrored());
        axes::order_by_position(rest, &mut limbs, facing.left);
        (limbs, BodySource::Shape, standing.map(|_| facing))
    });

    let stated = table.limbs(&rest.tree, &found);
    let joints = |limbs: &Limbs| -> Vec<[usize; 3]> {
        limbs.legs.iter().chain(&limbs.arms).flatten().map(|limb| [limb.upper, limb.lower, limb.end]).collect_vec()
    };
    if joints(&stated) == joints(&found) || !is_connected(&rest.tree, &stated) {
        return (found, source, standing);
    }
    with_sides(stated, BodySource::Table)
}

fn fork(tree: &Tree, [left, right]: [Limb; 2]) -> Option<usize> {
    tree.common_ancestor(left.upper, right.upper)
}

fn is_connected(tree: &Tree, limbs: &Limbs) -> bool {
    let mut tops = limbs.legs.iter().chain(&limbs.arms).flatten().map(|limb| limb.upper);
    tops.next().is_none_or(|first| tops.try_fold(first, |a, b| tree.common_ancestor(a, b)).is_some())
}

/// Whether what are called arms are front legs: they reach as low as the legs do, beside them and not above them.
fn is_on_all_fours(rest: &RestPose, limbs: &Limbs) -> bool {
    let (Some(arms), Some(&legs)) = (limbs.arms, limbs.legs.first()) else { return false };
    let drop =
        |pair: [Limb; 2]| rest.middle(pair.map_each(|limb| limb.end)) - rest.middle(pair.map_each(|limb| limb.upper));
    let trunk = rest.middle(arms.map_each(|arm| arm.upper)) - rest.middle(legs.map_each(|leg| leg.upper));
    let down = drop(legs).normalize_or_zero();
    let hangs = |arm: &Limb| rest.direction(arm.upper, arm.end).dot(down) > 0.8;
    let is_level = trunk.normalize_or_zero().dot(down).abs() < 0.6;
    is_level && arms.iter().all(hangs) && shape::many_legs(rest, &branches::pairs(rest)).is_some()
}

/// The axes of a body that does not show its own: +X, +Y and +Z, but with left and right exchanged if `reflected` is a
/// joint. A reflection along Z at the top turns its front to the back instead.
fn reflected_axes(skeleton: &Skeleton, reflected: Option<usize>) -> Axes {
    let ancestry = std::iter::successors(reflected, |&joint| skeleton.joints()[joint].parent);
    let top_scale = ancestry.last().map_or(Vec3::ONE, |top| skeleton.joints()[top].rest.scale());
    let is_reversed = top_scale.z < 0.0 && top_scale.x > 0.0;
    Axes::new(Vec3::Y, if is_reversed { Vec3::NEG_Z } else { Vec3::Z }, reflected.is_some())
}

/// The axes with a stated up and forward. The left stays on the side of the left leg.
fn overridden(rest: &RestPose, limbs: &Limbs, found: Axes, overrides: &BodyOverrides) -> Axes {
    if overrides.up.or(overrides.forward).is_none() {
        return found;
    }
    let forward = overrides.forward.unwrap_or(found.forward);
    let up = overrides.up.or_else(|| found.up.reject_from_normalized(forward).try_normalize()).unwrap_or(Vec3::Y);
    let plain = Axes::new(up, forward, false);
    let across =
        limbs.legs.first().map_or(0.0, |[left, right]| rest.direction(right.upper, left.upper).dot(plain.left));
    Axes::new(up, forward, if across.abs() > 0.5 { across < 0.0 } else { found.is_mirrored() })
}

/// The first fork on the way down the largest tree, or the top of a plain chain.
fn first_fork(tree: &Tree) -> Option<usize> {
    let tops = tree.order().iter().copied().filter(|&joint| tree.parent(joint).is_none());
    let top = tops.max_by_key(|&joint| tree.size(joint))?;
    // A mesh or a socket beside the body is no limb.
    let limbs = |joint: usize| tree.children(joint).iter().copied().filter(|&child| tree.size(child) > 1);
    let mut trunk = std::iter::successors(Some(top), |&joint| limbs(joint).next());
    Some(trunk.find(|&joint| limbs(joint).count() > 1).unwrap_or(top))
}
