//! The `<mirror>` element.

use kinerig_anim::{CollectVec, Diagnostic};

use super::sides::Sides;
use super::twins::Twins;
use crate::document::budget::Budget;
use crate::document::element::{Element, Node, drop_indent};
use crate::settings::Settings;

/// Replaces each `<mirror>` by what it holds and the twins of that. Wires between mirrors go from twin to twin.
pub(crate) fn expand_mirrors(root: &mut Element, settings: &Settings<'_>, budget: &Budget) -> Result<(), Diagnostic> {
    let sides = Sides::of(root);
    let twins = Twins::new(&root.members(), &inside_mirrors(root), &sides, settings, false);
    replace(root, &twins, budget)
}

fn inside_mirrors(parent: &Element) -> Vec<&Element> {
    let containers = parent.children().filter(|child| child.is_container());
    containers
        .flat_map(|child| if child.name == "mirror" { child.members() } else { inside_mirrors(child) })
        .collect_vec()
}

fn twin_nodes(nodes: &[Node], twins: &Twins<'_>) -> Result<Vec<Node>, Diagnostic> {
    let mut copies = Vec::new();
    for node in nodes {
        let twin = match node {
            Node::Element(inner) if inner.name == "mirror" => {
                return Err(inner.error("a `<mirror>` cannot hold another"));
            }
            Node::Element(stage) if stage.name == "stage" => {
                Some(Node::Element(Element { nodes: twin_nodes(&stage.nodes, twins)?, ..stage.clone() }))
            }
            Node::Element(element) => twins.twin(element).map(Node::Element),
            Node::Text(_) => Some(node.clone()),
            Node::Markup(_) => None,
        };
        match twin {
            Some(twin) => copies.push(twin),
            None => drop_indent(&mut copies),
        }
    }
    Ok(copies)
}

fn replace(parent: &mut Element, twins: &Twins<'_>, budget: &Budget) -> Result<(), Diagnostic> {
    for mut node in std::mem::take(&mut parent.nodes) {
        match &mut node {
            Node::Element(mirror) if mirror.name == "mirror" => {
                drop_indent(&mut parent.nodes);
                drop_indent(&mut mirror.nodes);
                budget.copy(&mirror.nodes, &mirror.span)?;
                let copies = twin_nodes(&mirror.nodes, twins)?;
                parent.nodes.extend(mirror.nodes.drain(..).chain(copies));
                continue;
            }
            Node::Element(stage) if stage.name == "stage" => replace(stage, twins, budget)?,
            _ => {}
        }
        parent.nodes.push(node);
    }
    Ok(())
}
