//! Drawings of a rig's graph.

mod dot;
mod graph;
pub(crate) mod layers;
mod svg;

use kinerig_host::Rig;
use kinerig_runtime::OperatorInfo;

use graph::{Diagram, Node};

/// The rig's operators, wires and joint dependencies in Graphviz's DOT language.
pub fn graph_dot(rig: &Rig) -> String {
    dot::write(&Diagram::new(rig))
}

/// The same as a finished SVG picture.
pub fn graph_svg(rig: &Rig) -> String {
    svg::write(&Diagram::new(rig))
}

fn card(operator: &OperatorInfo) -> Node {
    let fill = match operator.kind.split('-').next() {
        Some("source") => "#d3e6fa",
        Some("target") => "#d5f0dc",
        Some("constraint") => "#fbe0cc",
        Some("output") => "#fdf0c2",
        _ => "#e6ddf7",
    };
    let name = operator.label.split_once(" name=\"").map(|(_, rest)| rest.trim_end_matches("\">"));
    let name = operator.id.as_deref().or(name.filter(|_| operator.writes.is_empty()));
    let title = name.map_or(operator.kind.to_owned(), |name| format!("{name}: {}", operator.kind));
    Node { title, group: operator.stage + 1, fill, place: operator.place.clone(), rows: Vec::new() }
}
