//! Walks up and down a skeleton.

use crate::collect::CollectVec;
use crate::skeleton::Skeleton;

pub(crate) struct Tree<'a> {
    skeleton: &'a Skeleton,
    children: Vec<Vec<usize>>,
    /// For each joint, the places in [`Tree::order`] of itself and its descendants.
    subtrees: Vec<std::ops::Range<usize>>,
}

impl<'a> Tree<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Self {
        let mut children = vec![Vec::new(); skeleton.joints().len()];
        for (index, joint) in skeleton.joints().iter().enumerate() {
            joint.parent.into_iter().for_each(|parent| children[parent].push(index));
        }
        let mut subtrees = vec![0..0; children.len()];
        for (place, &joint) in skeleton.order().iter().enumerate().rev() {
            let end = children[joint].iter().map(|&child| subtrees[child].end).max();
            subtrees[joint] = place..end.unwrap_or(place + 1);
        }
        Self { skeleton, children, subtrees }
    }

    /// Whether `joint` is `top` or lies below it.
    pub fn contains(&self, top: usize, joint: usize) -> bool {
        self.subtrees[top].contains(&self.subtrees[joint].start)
    }

    /// Whether `joint` lies below `top`.
    pub fn is_above(&self, top: usize, joint: usize) -> bool {
        top != joint && self.contains(top, joint)
    }

    /// The number of joints at and below a joint.
    pub fn size(&self, joint: usize) -> usize {
        self.subtrees[joint].len()
    }

    /// Every joint, parents first.
    pub fn order(&self) -> &[usize] {
        self.skeleton.order()
    }

    pub fn parent(&self, joint: usize) -> Option<usize> {
        self.skeleton.joints()[joint].parent
    }

    pub fn children(&self, joint: usize) -> &[usize] {
        &self.children[joint]
    }

    pub fn only_child(&self, joint: usize) -> Option<usize> {
        if let [child] = *self.children(joint) { Some(child) } else { None }
    }

    /// The ancestors, nearest first.
    pub fn ancestors(&self, joint: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(joint), |&joint| self.parent(joint))
    }

    /// The descendants, nearest first.
    pub fn descendants(&self, joint: usize) -> impl Iterator<Item = usize> {
        let mut pending: std::collections::VecDeque<usize> = self.children(joint).iter().copied().collect();
        std::iter::from_fn(move || pending.pop_front().inspect(|&joint| pending.extend(self.children(joint))))
    }

    /// The joints after `ancestor`, down to and including `joint`.
    pub fn path(&self, ancestor: usize, joint: usize) -> Vec<usize> {
        let mut path: Vec<usize> =
            [joint].into_iter().chain(self.ancestors(joint)).take_while(|&j| j != ancestor).collect_vec();
        path.reverse();
        path
    }

    /// The lowest joint that has both in its subtree.
    pub fn common_ancestor(&self, a: usize, b: usize) -> Option<usize> {
        [a].into_iter().chain(self.ancestors(a)).find(|&joint| self.contains(joint, b))
    }
}
