//! Body parts in a skeleton whose names tell nothing.

use glam::Vec3;

use super::limb::Limb;
use super::tree::Tree;

/// The arms and the legs: two pairs of like branches, joined by a trunk that goes on to a head.
pub(super) fn limbs(tree: &Tree, positions: &[Vec3]) -> Option<([Limb; 2], [Limb; 2])> {
    /// The hips are among the first forks of any body.
    const MAX_FORKS: usize = 16;
    let branches = Branches::new(tree, positions);
    let is_fork = |&joint: &usize| tree.children(joint).len() >= 3;
    tree.order().iter().copied().filter(is_fork).take(MAX_FORKS).find_map(|hips| {
        let legs = branches.similar_pair(hips)?;
        let trunk = tree.children(hips).iter().filter(|child| !legs.contains(child));
        let arms = (trunk.flat_map(|&child| [child].into_iter().chain(tree.descendants(child))))
            .filter(is_fork)
            .take(MAX_FORKS)
            .find_map(|chest| branches.similar_pair(chest))?;
        let pair = |[a, b]: [usize; 2]| Some([branches.limb(a)?, branches.limb(b)?]);
        let mut arms = pair(arms)?;
        let mut legs = pair(legs)?;

        let middle = |[a, b]: [Limb; 2]| positions[a.upper].midpoint(positions[b.upper]);
        let up = (middle(arms) - middle(legs)).normalize_or_zero();
        let stands =
            legs.iter().all(|leg| (positions[leg.upper] - positions[leg.end]).normalize_or_zero().dot(up) > 0.8);
        let feet: Vec3 = legs.iter().map(|leg| positions[branches.tip(leg.end)] - positions[leg.end]).sum();
        let left = up.cross(if feet.cross(up).length() > 0.2 * feet.length() { feet } else { Vec3::Z });
        for pair in [&mut arms, &mut legs] {
            if (positions[pair[0].lower] - positions[pair[1].lower]).dot(left) < 0.0 {
                pair.swap(0, 1);
            }
        }
        stands.then_some((arms, legs))
    })
}

/// The second joint of the largest branch beside the arms, taking the first for a neck.
pub(super) fn head(tree: &Tree, arm_fork: usize, arms: [Limb; 2]) -> Option<usize> {
    let arm_starts = arms.map(|arm| tree.path(arm_fork, arm.upper).first().copied());
    let others = tree.children(arm_fork).iter().copied().filter(|&child| !arm_starts.contains(&Some(child)));
    let neck = others.max_by_key(|&child| tree.descendants(child).count())?;
    Some(tree.only_child(neck).unwrap_or(neck))
}

/// The longest chain of bones down from each joint.
struct Branches<'a> {
    tree: &'a Tree<'a>,
    positions: &'a [Vec3],
    chain_length: Vec<f32>,
    next: Vec<Option<usize>>,
}

impl<'a> Branches<'a> {
    fn new(tree: &'a Tree<'a>, positions: &'a [Vec3]) -> Self {
        let mut chain_length = vec![0.0; positions.len()];
        let mut next = vec![None; positions.len()];
        for &joint in tree.order().iter().rev() {
            let Some(parent) = tree.parent(joint) else { continue };
            let through = chain_length[joint] + positions[joint].distance(positions[parent]);
            if through >= chain_length[parent] {
                chain_length[parent] = through;
                next[parent] = Some(joint);
            }
        }
        Self { tree, positions, chain_length, next }
    }

    fn chain(&self, joint: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(joint), |&joint| self.next[joint])
    }

    fn tip(&self, joint: usize) -> usize {
        self.chain(joint).last().unwrap_or(joint)
    }

    /// The two children, among the three longest, that are most alike in length, if they are within a tenth.
    fn similar_pair(&self, fork: usize) -> Option<[usize; 2]> {
        let mut children = self.tree.children(fork).to_vec();
        children.retain(|&child| self.chain(child).nth(2).is_some());
        children.sort_by(|&a, &b| self.chain_length[b].total_cmp(&self.chain_length[a]));
        let similarity = |[a, b]: &[usize; 2]| self.chain_length[*b] / self.chain_length[*a];
        let pairs = children.windows(2).take(2).map(|pair| [pair[0], pair[1]]);
        pairs.max_by(|a, b| similarity(a).total_cmp(&similarity(b))).filter(|pair| similarity(pair) > 0.9)
    }

    /// The two consecutive bones of a branch whose lengths have the greatest product.
    fn limb(&self, start: usize) -> Option<Limb> {
        let chain: Vec<usize> = self.chain(start).collect();
        let length = |a: usize, b: usize| self.positions[a].distance(self.positions[b]);
        let size = |limb: &Limb| length(limb.upper, limb.lower) * length(limb.lower, limb.end);
        let limbs = chain.windows(3).map(|joints| Limb { upper: joints[0], lower: joints[1], end: joints[2] });
        limbs.max_by(|a, b| size(a).total_cmp(&size(b)))
    }
}
