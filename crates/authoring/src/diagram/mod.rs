//! Drawings of a rig's graph.

mod dot;
mod graph;
pub(crate) mod layers;
mod svg;

use kinerig_host::Rig;

use graph::Diagram;

/// The rig's operators, wires and joint dependencies in Graphviz's DOT language.
pub fn graph_dot(rig: &Rig) -> String {
    dot::write(&Diagram::new(rig))
}

/// The same as a finished SVG picture.
pub fn graph_svg(rig: &Rig) -> String {
    svg::write(&Diagram::new(rig))
}
