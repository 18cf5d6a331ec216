//! The rig around each operator's example.

use kinerig::{Descriptor, Document, Element};

use crate::fixture::document;

pub fn element_of(descriptor: &Descriptor, example: &Document) -> Element {
    example.root().children().find(|element| element.name() == descriptor.name).expect("an example").clone()
}

/// An `<output>` for each output port of the operator.
pub fn published_ports(descriptor: &Descriptor, example: &str) -> String {
    let element = element_of(descriptor, &document(example));
    let listed = descriptor.outputs.iter().map(|output| output.name).filter(|name| *name != "NAME");
    let named =
        element.children().filter(|c| c.name() != "in").filter_map(|c| c.attribute("name").or(c.attribute("id")));
    let id = element.attribute("id").unwrap_or_default();
    listed.chain(named).map(|port| format!(r#"<output name="{port}" value="{id}.{port}"/>"#)).collect()
}

/// The operator's example, in a stage that the host can fade, with every output port published.
pub fn example_rig(descriptor: &Descriptor) -> Document {
    let outputs = published_ports(descriptor, descriptor.example);
    document(&format!(r#"<stage name="main" lod="1">{}</stage>{outputs}"#, descriptor.example))
}
