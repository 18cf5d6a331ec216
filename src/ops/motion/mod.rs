//! Primary animation: clips, what mixes and switches them, and root motion.

pub(super) mod clip;
pub(super) mod layer;
pub(super) mod machine;
pub(super) mod mask;
pub(super) mod mix;
pub(super) mod move_root;
pub(super) mod plumbing;
pub(super) mod pose_match;
pub(super) mod slot;
pub(super) mod speed;
pub(super) mod switch;

use crate::graph::bind::{Grower, Item};

/// A constant that may not be negative.
pub(super) fn amount(grow: &Grower<'_>, item: Item<'_>, name: &str) -> f32 {
    let value = grow.read.float(item, name).unwrap_or(0.0);
    if value < 0.0 {
        grow.read.report(item.error_at(name, format!("`{name}` cannot be negative")));
    }
    value.max(0.0)
}

/// Reports an operator that has no child of this name.
fn require_child(grow: &Grower<'_>, item: Item<'_>, name: &'static str) {
    if item.children(name).next().is_none() {
        grow.read.report(item.element.error(format!("`<{}>` needs at least one `<{name}>`", item.descriptor.name)));
    }
}
