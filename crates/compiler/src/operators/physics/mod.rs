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
mod limit;
mod material;
mod roots;
mod twins;
pub(super) mod workspace;

use crate::bind::{Context, TypedElement};

/// Reads a constant, and reports it if it lies outside a range.
fn float_in_range(cx: &Context<'_>, item: TypedElement<'_>, name: &str, [min, max]: [f32; 2]) -> Option<f32> {
    let value = cx.read.float(item, name)?;
    if !(min..=max).contains(&value) {
        let display = |x: f32| match item.descriptor.attribute(name).map(|attribute| attribute.unit) {
            Some(kinerig_runtime::Unit::Angle) => format!("{}deg", x.to_degrees().round()),
            _ => x.to_string(),
        };
        cx.read.report(item.error_at(name, format!("`{name}` must be from {} to {}", display(min), display(max))));
    }
    Some(value.clamp(min, max))
}
