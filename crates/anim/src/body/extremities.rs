//! The head, the tail and the fingers: by their names, else by their shape.

use glam::Vec3;

use super::axes::Axes;
use super::limb::Limb;
use super::names::{HEAD, TAIL};
use super::rest::RestPose;
use crate::collect::CollectVec;

/// The head of a body whose front limbs part at `fork`. It lies towards `direction`.
pub(super) fn head(rest: &RestPose, fork: usize, limbs: &[Limb], direction: Vec3) -> Option<usize> {
    let tree = &rest.tree;
    if let Some(named) = tree.descendants(fork).find(|&joint| rest.names.is(joint, HEAD)) {
        return Some(named);
    }
    let advance = |joint: usize| rest.offset(fork, joint).dot(direction);
    let reach = |&start: &usize| tree.descendants(start).chain([start]).map(advance).fold(f32::MIN, f32::max);
    let is_limb = |start: usize| limbs.iter().any(|limb| tree.contains(start, limb.upper));
    let starts = tree.children(fork).iter().copied().filter(|&start| !is_limb(start));
    let (_, neck) =
        starts.map(|start| (reach(&start), start)).filter(|own| own.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;

    // The neck runs on with few branches, to a head that carries eyes or hair or ends the chain.
    let next = |&joint: &usize| {
        let branches = |joint: usize| tree.children(joint).len();
        let busier = tree.children(joint).iter().copied().find(|&child| branches(child) > branches(joint).max(2));
        tree.only_child(joint).or(busier).filter(|&child| advance(child) > advance(joint))
    };
    let chain: Vec<usize> = std::iter::successors(Some(neck), next).collect_vec();
    let last = chain[chain.len() - 1];
    let ends_at_crown = chain.len() > 2 && tree.children(last).is_empty();
    Some(if ends_at_crown { chain[chain.len() - 2] } else { last })
}

/// The first joint of the tail. Only an animal's is found by its shape: a human's may be a coat's.
pub(super) fn tail(rest: &RestPose, hips: usize, legs: &[Limb], axes: Axes) -> Option<usize> {
    let tree = &rest.tree;
    let children = tree.children(hips).iter().copied();
    let grandchildren = children.clone().flat_map(|child| tree.children(child).iter().copied());
    let named = children.chain(grandchildren).find(|&joint| rest.names.is(joint, TAIL));
    let is_tail = |&start: &usize| {
        let chain = rest.longest_chain(start);
        let backwards = -rest.direction(hips, chain[chain.len() - 1]).dot(axes.forward);
        chain.len() > 1 && backwards > 0.3 && !legs.iter().any(|leg| tree.contains(start, leg.upper))
    };
    let starts = tree.children(hips).iter().copied().filter(|_| legs.len() > 2).filter(is_tail);
    named.or_else(|| starts.max_by(|&a, &b| rest.reach[a].total_cmp(&rest.reach[b])))
}

/// From the thumb to the little finger.
pub(super) fn fingers(rest: &RestPose, hand: usize) -> [Vec<usize>; 5] {
    let named = rest.names.fingers(&rest.tree, hand);
    let count = |fingers: &[Vec<usize>; 5]| fingers.iter().filter(|finger| !finger.is_empty()).count();
    if count(&named) >= 3 {
        return named;
    }
    fingers_by_shape(rest, hand).unwrap_or(named)
}

/// Three to five chains below a hand: a thumb, and the others in a row from it.
fn fingers_by_shape(rest: &RestPose, hand: usize) -> Option<[Vec<usize>; 5]> {
    let tree = &rest.tree;
    let starts = tree.descendants(hand).filter(|&joint| tree.parent(joint).and_then(|p| tree.only_child(p)).is_none());
    let unbranched = |start| std::iter::successors(Some(start), |&joint| tree.only_child(joint)).collect_vec();
    let is_finger = |chain: &Vec<usize>| chain.len() > 1 && tree.children(chain[chain.len() - 1]).is_empty();
    let mut chains: Vec<Vec<usize>> = starts.map(unbranched).filter(is_finger).collect_vec();
    tiny_sort::stable::sort_by_key(&mut chains, |chain| std::cmp::Reverse(chain.len()));
    chains.truncate(5);
    let slots: &[usize] = match chains.len() {
        3 => &[1, 2],
        4 => &[1, 2, 4],
        5 => &[1, 2, 3, 4],
        _ => return None,
    };

    // The thumb starts near the wrist, and points away from the other fingers.
    let heading = |chain: &[usize]| rest.direction(chain[0], chain[chain.len() - 1]);
    let mean_heading = chains.iter().map(|chain| heading(chain)).sum::<Vec3>().normalize_or_zero();
    let hand_length = rest.reach[hand];
    let thumbness = |chain: &[usize]| -heading(chain).dot(mean_heading) - rest.distance(hand, chain[1]) / hand_length;
    let index = (0..chains.len()).max_by(|&a, &b| thumbness(&chains[a]).total_cmp(&thumbness(&chains[b])))?;
    let mut thumb = chains.remove(index);
    for chain in &mut chains {
        let starts_in_palm = chain.len() > 3 && rest.distance(hand, chain[0]) < 1.4 * rest.distance(chain[0], chain[1]);
        chain.drain(..usize::from(starts_in_palm));
        chain.truncate(3);
    }
    let knuckles = || chains.iter().map(|chain| chain[0]);
    let spans = knuckles().flat_map(|a| knuckles().map(move |b| rest.offset(a, b)));
    let row = spans.max_by(|a, b| a.length().total_cmp(&b.length()))?;
    let along_hand = knuckles().map(|knuckle| rest.offset(hand, knuckle)).sum::<Vec3>().normalize_or_zero();
    let to_thumb = rest.offset(hand, thumb[thumb.len() - 1]).reject_from_normalized(along_hand);
    let from_thumb = if row.dot(to_thumb) > 0.0 { -row } else { row };
    tiny_sort::stable::sort_by(&mut chains, |a, b| {
        rest.positions[a[0]].dot(from_thumb).total_cmp(&rest.positions[b[0]].dot(from_thumb))
    });

    thumb.truncate(3);
    let mut fingers: [Vec<usize>; 5] = Default::default();
    fingers[0] = thumb;
    slots.iter().zip(chains).for_each(|(&slot, chain)| fingers[slot] = chain);
    Some(fingers)
}
