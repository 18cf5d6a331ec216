//! Limbs in a skeleton whose names do not give them away.

use glam::Vec3;

use super::branches::BranchPair;
use super::limb::{Limb, Limbs};
use super::names::HEAD;
use super::rest::{AXES, RestPose};
use crate::collect::{CollectVec, MapEach};
use crate::side::Side;

/// A pair of limbs whose sides are not yet known, with a score that grows with its size and its likelihood.
#[derive(Clone, Copy)]
struct Candidate {
    limbs: [Limb; 2],
    score: f32,
}

fn limbs_at(pair: &BranchPair, indices: [usize; 3]) -> [Limb; 2] {
    let limb = |side, chain: &[usize]| Limb::new(side, indices.map_each(|index| chain[index]));
    [limb(Side::Left, &pair.chains[0]), limb(Side::Right, &pair.chains[1])]
}

/// Two arms and two legs: a pair of branches that hangs from the lower end of a trunk, and a pair at its upper end.
pub(super) fn humanoid(rest: &RestPose, pairs: &[BranchPair]) -> Option<Limbs> {
    let all_legs: Vec<Candidate> = pairs.iter().filter_map(|pair| two_bones(rest, pair, leg_likelihood)).collect_vec();
    let all_arms: Vec<Candidate> = pairs.iter().filter_map(|pair| two_bones(rest, pair, arm_likelihood)).collect_vec();
    let bodies = all_legs.iter().flat_map(|&legs| all_arms.iter().map(move |&arms| (legs, arms)));
    let (legs, arms) = bodies
        .filter(|(legs, arms)| stands(rest, legs.limbs, arms.limbs))
        .max_by(|a, b| (a.0.score * a.1.score).total_cmp(&(b.0.score * b.1.score)))?;
    Some(Limbs::humanoid(arms.limbs, legs.limbs))
}

fn stands(rest: &RestPose, legs: [Limb; 2], arms: [Limb; 2]) -> bool {
    let [hips, shoulders] = [legs, arms].map_each(|pair| pair.map_each(|limb| limb.upper));
    let trunk = rest.middle(shoulders) - rest.middle(hips);
    let leg_length = rest.distance(legs[0].upper, legs[0].end);
    let arm_length = rest.distance(arms[0].upper, arms[0].lower) + rest.distance(arms[0].lower, arms[0].end);
    let legs_hang = legs.iter().all(|leg| rest.direction(leg.end, leg.upper).dot(trunk.normalize_or_zero()) > 0.8);
    let is_square = rest.direction(hips[0], hips[1]).dot(rest.direction(shoulders[0], shoulders[1])).abs() > 0.7;
    let are_separate = legs.iter().all(|leg| !rest.tree.contains(leg.upper, shoulders[0]));
    let is_in_proportion =
        (0.2..3.0).contains(&(arm_length / leg_length)) && (0.2..4.0).contains(&(trunk.length() / leg_length));
    // A hierarchy runs from the hips to the shoulders, and not the other way.
    let [pelvis, chest] = [hips, shoulders].map_each(|[a, b]| rest.tree.common_ancestor(a, b));
    let is_inverted = pelvis.zip(chest).is_none_or(|(pelvis, chest)| rest.tree.is_above(chest, pelvis));
    legs_hang && is_square && !is_inverted && are_separate && is_in_proportion
}

/// The two bones of a pair of branches that are most like a limb's: long, and as `likelihood` expects. Twist joints may
/// cut each bone into two or three pieces, which must be equal unless a hand or a foot shows where the limb ends.
fn two_bones(rest: &RestPose, pair: &BranchPair, likelihood: fn(&RestPose, [Limb; 2]) -> f32) -> Option<Candidate> {
    let chain = &pair.chains[0];
    let is_straight =
        |joints: &[usize]| rest.distance(joints[0], joints[joints.len() - 1]) > 0.98 * rest.chain_length(joints);
    let is_even = |joints: &[usize]| {
        let piece = rest.offset(joints[0], joints[joints.len() - 1]) / (joints.len() - 1) as f32;
        joints.windows(2).all(|bone| rest.offset(bone[0], bone[1]).distance(piece) <= 0.08 * piece.length())
    };
    let candidate = |start: usize, pieces: usize| {
        let [middle, end] = [start + pieces, start + 2 * pieces];
        let bones = [chain.get(start..=middle)?, chain.get(middle..=end)?];
        let limbs = limbs_at(pair, [start, middle, end]);
        let likelihood = likelihood(rest, limbs);
        let [upper, lower] = bones.map_each(|bone| rest.chain_length(bone));
        let is_balanced = likelihood > 1.0 && (0.75..1.33).contains(&(upper / lower));
        let is_limb = bones.into_iter().all(|bone| is_even(bone) || (is_balanced && is_straight(bone)));
        // A strand of hair or of a skirt has equal pieces too.
        let trust = if pieces == 1 { 1.0 } else { 0.5 };
        is_limb.then_some(Candidate { limbs, score: upper * lower * trust * likelihood })
    };
    let all = (1..=3).flat_map(|pieces| (0..chain.len()).filter_map(move |start| candidate(start, pieces)));
    all.filter(|candidate| candidate.score.is_normal()).max_by(|a, b| a.score.total_cmp(&b.score))
}

/// A leg is straight, and its foot turns off at the end.
fn leg_likelihood(rest: &RestPose, [leg, _]: [Limb; 2]) -> f32 {
    let shin = rest.direction(leg.lower, leg.end);
    let has_foot = rest.tree.children(leg.end).iter().any(|&child| rest.direction(leg.end, child).dot(shin) < 0.9);
    let is_straight = rest.direction(leg.upper, leg.lower).dot(shin) > 0.8;
    let foot = if has_foot { 2.0 } else { 1.0 };
    if is_straight { foot } else { 0.3 * foot }
}

/// An arm starts away from the middle of the body, unlike a clavicle, and its hand branches into fingers.
fn arm_likelihood(rest: &RestPose, [arm, other]: [Limb; 2]) -> f32 {
    let fingers = rest.tree.children(arm.end).iter().filter(|&&child| !rest.tree.children(child).is_empty());
    let hand = if fingers.count() >= 3 { 3.0 } else { 1.0 };
    let is_clavicle = rest.distance(arm.upper, other.upper) < 0.5 * rest.distance(arm.upper, arm.lower);
    if is_clavicle { 0.3 * hand } else { hand }
}

/// The pairs of legs that reach the ground if `up` is up, longest first.
fn standing_legs(rest: &RestPose, pairs: &[BranchPair], up: Vec3) -> Vec<[Limb; 2]> {
    let height = |joint: usize| rest.positions[joint].dot(up);
    let lowest = |chain: &[usize]| chain.iter().map(|&joint| height(joint)).fold(f32::INFINITY, f32::min);
    let floor = pairs.iter().flat_map(|pair| &pair.chains).map(|chain| lowest(chain)).fold(f32::INFINITY, f32::min);
    let mut legs: Vec<[Limb; 2]> = Vec::new();
    for pair in pairs {
        let drop = height(pair.fork) - floor;
        let reaches_floor = pair.chains.iter().all(|chain| lowest(chain) - floor < 0.2 * drop);
        if !reaches_floor || drop < 0.3 * pair.length {
            continue;
        }
        let Some(limbs) = animal_legs(rest, pair, |joint| (height(joint) - floor) / drop) else { continue };
        // Toes pair up too, and so do the controls and the garments that follow a leg.
        let is_near = |other: &[Limb; 2]| {
            let gap = rest.middle(other.map_each(|leg| leg.end)) - rest.middle(limbs.map_each(|leg| leg.end));
            gap.reject_from_normalized(up).length() < 0.3 * drop
                || other.iter().any(|leg| rest.tree.contains(leg.upper, pair.fork))
        };
        let is_long = legs.first().is_none_or(|first| rest.limb_length(limbs[0]) > 0.4 * rest.limb_length(first[0]));
        if is_long && !legs.iter().any(is_near) {
            legs.push(limbs);
        }
    }
    legs
}

/// The joints of legs that may have any number of bones. `height` is 0 on the ground and 1 at the trunk.
fn animal_legs(rest: &RestPose, pair: &BranchPair, height: impl Fn(usize) -> f32) -> Option<[Limb; 2]> {
    let chain = &pair.chains[0];
    let first_low = chain.iter().position(|&joint| height(joint) < 0.25)?;
    let is_toe = first_low + 1 == chain.len() && first_low > 2;
    let end = Some(first_low - usize::from(is_toe)).filter(|&end| end >= 2)?;
    // The joints of the pelvis and the shoulder blade lead outwards to the leg.
    let width = |index: usize| rest.distance(pair.chains[0][index], pair.chains[1][index]);
    let upper = (0..end - 2).find(|&index| width(index) > 0.7 * width(index + 1)).unwrap_or(end - 2);
    let imbalance =
        |&index: &usize| (rest.chain_length(&chain[upper..=index]) - rest.chain_length(&chain[index..=end])).abs();
    let lower = (upper + 1..end).min_by(|a, b| imbalance(a).total_cmp(&imbalance(b)))?;
    Some(limbs_at(pair, [upper, lower, end]))
}

/// Two legs with no arms, as a bird has, if they stand along `up`.
pub(super) fn two_legs(rest: &RestPose, pairs: &[BranchPair], up: Vec3) -> Limbs {
    let is_upright = |pair: &[Limb; 2]| pair.iter().all(|leg| rest.direction(leg.end, leg.upper).dot(up) > 0.8);
    Limbs { legs: standing_legs(rest, pairs, up).into_iter().take(1).filter(is_upright).collect_vec(), arms: None }
}

/// Four legs or more, one pair behind the other, along whichever axis is up.
pub(super) fn many_legs(rest: &RestPose, pairs: &[BranchPair]) -> Option<Limbs> {
    AXES.into_iter().find_map(|up| {
        let mut legs = standing_legs(rest, pairs, up);
        let top = |pair: &[Limb; 2]| rest.middle(pair.map_each(|leg| leg.upper));
        let gaps = legs.iter().map(|pair| top(pair) - top(&legs[0]));
        let trunk = gaps.max_by(|a, b| a.length().total_cmp(&b.length()))?;
        let is_level = trunk.normalize_or_zero().dot(up).abs() < 0.6;
        // Fingers may look like legs, but they do not carry the largest limbs.
        let tops = legs.iter().flatten().map(|leg| leg.upper);
        let hips = tops.into_iter().try_fold(legs[0][0].upper, |a, b| rest.tree.common_ancestor(a, b))?;
        if !rest.tree.contains(hips, pairs[0].fork) || !is_level || trunk.length() < 0.3 * rest.limb_length(legs[0][0])
        {
            return None;
        }
        tiny_sort::stable::sort_by(&mut legs, |a, b| top(a).dot(trunk).total_cmp(&top(b).dot(trunk)));
        if is_in_front(rest, legs[0], legs[legs.len() - 1]) {
            legs.reverse();
        }
        Some(Limbs { legs, arms: None })
    })
}

/// Whether one pair of legs is nearer than another to the head or, with no head named, further down the hierarchy.
fn is_in_front(rest: &RestPose, pair: [Limb; 2], other: [Limb; 2]) -> bool {
    let tops = [pair, other].map_each(|pair| pair.map_each(|leg| leg.upper));
    if let Some(&head) = rest.tree.order().iter().find(|&&joint| rest.names.is(joint, HEAD)) {
        let [own, others] = tops.map_each(|tops| rest.middle(tops).distance(rest.positions[head]));
        return own < others;
    }
    let depth = |[a, b]: [usize; 2]| rest.tree.common_ancestor(a, b).map(|fork| rest.tree.ancestors(fork).count());
    let [own, others] = tops.map_each(|tops| (depth(tops), rest.middle(tops).z));
    own > others
}
