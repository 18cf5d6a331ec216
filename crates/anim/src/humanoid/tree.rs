//! Walks up and down a skeleton.

use crate::skeleton::Skeleton;

pub(crate) struct Tree<'a> {
    skeleton: &'a Skeleton,
    children: Vec<Vec<usize>>,
}

impl<'a> Tree<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Self {
        let mut children = vec![Vec::new(); skeleton.joints().len()];
        for (index, joint) in skeleton.joints().iter().enumerate() {
            joint.parent.into_iter().for_each(|parent| children[parent].push(index));
        }
        Self { skeleton, children }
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
            [joint].into_iter().chain(self.ancestors(joint)).take_while(|&j| j != ancestor).collect();
        path.reverse();
        path
    }

    /// The lowest joint that has both in its subtree.
    pub fn common_ancestor(&self, a: usize, b: usize) -> Option<usize> {
        let [a, b] = [a, b].map(|joint| self.path(usize::MAX, joint));
        a.into_iter().zip(b).take_while(|(a, b)| a == b).last().map(|(joint, _)| joint)
    }
}
