//! The outputs of pose operators.

use kinerig_anim::{CollectVec, Value};
use kinerig_runtime::Unit;
use kinerig_runtime::pose_tree::OutputSlot;

use super::outline::Outline;
use super::reader::TypedElement;

/// An output of a pose operator. It gets an offset in the character's data only once something reads it.
pub(super) struct PoseOutput {
    pub name: String,
    pub(crate) rest: Value,
    pub(crate) unit: Unit,
    pub slot: OutputSlot,
    pub offset: Option<u32>,
}

/// Each operator's outputs, if it is a pose operator, and how many floats they all have.
pub(super) fn declare_outputs(outline: &Outline<'_>) -> (Vec<Vec<PoseOutput>>, usize) {
    let mut floats = 0;
    let mut declare = |item: TypedElement<'_>| {
        let listed = item.descriptor.outputs.iter().filter(|output| output.name != "NAME");
        let listed = listed.filter_map(|o| Some((o.name, Value::from_floats(o.ty?, &[o.rest; 4]), o.unit)));
        let naming = item.descriptor.children.iter().filter(|child| child.names_output);
        let named = naming.flat_map(|child| item.children(child.name)).filter_map(|c| c.element.attribute("name"));
        let mut outputs = Vec::<PoseOutput>::new();
        for (name, rest, unit) in listed.chain(named.map(|name| (name, Value::Bool(false), Unit::None))) {
            outputs.push(PoseOutput {
                name: name.to_owned(),
                rest,
                unit,
                slot: OutputSlot(floats as u32),
                offset: None,
            });
            floats += rest.ty().width();
        }
        outputs
    };
    let all = outline.operators.iter().map(|o| if o.is_pose() { declare(o.item) } else { Vec::new() }).collect_vec();
    (all, floats)
}
