//! Keeps reading and expanding within [`Limits::rig_bytes`].

use std::cell::Cell;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits, Span};

use super::element::{Node, Text};

/// Each element, attribute or text costs memory and time, however short it is.
const ITEM_BYTES: usize = 64;

/// How much of the limit has been spent.
pub(super) struct Budget {
    limit: usize,
    spent: Cell<usize>,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Self { limit: limits.rig_bytes, spent: Cell::new(0) }
    }

    /// Counts items and bytes against the limit. Once this has failed, it always does.
    pub fn spend(&self, items: usize, bytes: usize, span: &Span) -> Result<(), Diagnostic> {
        self.spent.set(self.spent.get().saturating_add(items.saturating_mul(ITEM_BYTES)).saturating_add(bytes));
        if self.spent.get() > self.limit {
            return Err(exceeded("the rig's expanded size", "rig_bytes", self.limit).at(span));
        }
        Ok(())
    }

    /// Counts a copy of `nodes` against the limit.
    pub fn copy(&self, nodes: &[Node], span: &Span) -> Result<(), Diagnostic> {
        self.spend(0, nodes.iter().map(bytes).sum(), span)
    }
}

fn bytes(node: &Node) -> usize {
    let own = match node {
        Node::Element(element) => {
            let attributes =
                element.attributes.iter().map(|s| ITEM_BYTES + s.name.len() + s.space.len() + s.value.value.len());
            element.name.len() + attributes.chain(element.nodes.iter().map(bytes)).sum::<usize>()
        }
        Node::Text(Text { value, .. }) | Node::Markup(value) => value.len(),
    };
    ITEM_BYTES + own
}
