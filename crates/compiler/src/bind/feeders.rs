//! The value operators that must run before a stage's pose tree, because it reads them.

use kinerig_anim::CollectVec;

use super::binder::Binder;
use super::outline::Outline;
use super::schedule::Plan;

/// Whether each operator is a value operator that a pose operator of its stage depends on.
pub(super) fn feeders(outline: &Outline<'_>, plans: &[Plan]) -> Vec<bool> {
    let operators = &outline.operators;
    let mut feeds = vec![false; plans.len()];
    let mut pending: Vec<usize> = (0..plans.len()).filter(|&index| operators[index].is_pose()).collect_vec();
    while let Some(reader) = pending.pop() {
        let sources = plans[reader].wires.iter().map(|(source, _)| *source);
        let near = sources.filter(|&source| operators[source].stage == operators[reader].stage);
        pending.extend(near.filter(|&source| !std::mem::replace(&mut feeds[source], true)));
    }
    feeds
}

impl Binder<'_> {
    /// Reports what feeds a tree and also depends on the pose that the tree sets.
    pub(super) fn check_feeders(&self, plans: &[Plan]) {
        let feeders = self.outline.operators.iter().zip(plans).zip(&self.feeds).filter(|(_, feeds)| **feeds);
        for ((operator, _), _) in feeders.filter(|((_, plan), _)| !(plan.reads.is_empty() && plan.writes.is_empty())) {
            let error = operator.item.element.error("operators form a cycle");
            let error = error.with_note(format!("`{}` reads the pose that `<set-pose>` writes", operator.item.label()));
            let error = error.with_note("a pose operator of the same stage has a wire from it");
            self.read.report(error.with_help("give it `read=\"input\"`, or move it to an earlier stage"));
        }
    }
}
