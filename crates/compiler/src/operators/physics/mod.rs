//! Operators that give bones mass: hair and cloth, a swimming spine, hit reactions and knock-downs.

mod bodies;
mod chains;
pub mod colliders;
mod constraints;
pub(crate) mod dynamics;
mod environment;
pub(crate) mod follow_path;
pub(crate) mod hit_reaction;
pub(crate) mod knock_down;
mod material;
mod workspace;

use crate::bind::{Context, TypedElement};

/// A constant that is refused outside a range.
fn within(cx: &Context<'_>, item: TypedElement<'_>, name: &str, [least, most]: [f32; 2]) -> Option<f32> {
    let value = cx.read.float(item, name)?;
    if !(least..=most).contains(&value) {
        let shown = |x: f32| match item.descriptor.attribute(name).map(|attribute| attribute.unit) {
            Some(kinerig_runtime::Unit::Angle) => format!("{}deg", x.to_degrees().round()),
            _ => x.to_string(),
        };
        cx.read.report(item.error_at(name, format!("`{name}` must be from {} to {}", shown(least), shown(most))));
    }
    Some(value.clamp(least, most))
}
