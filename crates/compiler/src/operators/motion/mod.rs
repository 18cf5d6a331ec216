//! Primary animation: clips, what mixes and switches them, and root motion.

pub(crate) mod clip;
mod gait;
pub(crate) mod layer;
pub(crate) mod machine;
pub(crate) mod mask;
pub(crate) mod mix;
pub(crate) mod move_root;
pub(crate) mod pose_io;
pub(crate) mod pose_match;
pub(crate) mod slot;
pub(crate) mod speed;
pub(crate) mod switch;

use crate::bind::{PoseNodeContext, TypedElement};

/// Reads a constant that must not be negative.
pub(super) fn non_negative(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, name: &str) -> f32 {
    let value = cx.read.float(item, name).unwrap_or(0.0);
    if value < 0.0 {
        cx.read.report(item.error_at(name, format!("`{name}` cannot be negative")));
    }
    value.max(0.0)
}

/// Reports an operator that has no child of this name.
fn require_child(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, name: &'static str) {
    if item.children(name).next().is_none() {
        cx.read.report(item.element.error(format!("`<{}>` needs at least one `<{name}>`", item.descriptor.name)));
    }
}
