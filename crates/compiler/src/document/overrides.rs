//! Applies the `<override>`s of a `<use>` to its copy of the template.

use kinerig_anim::{Diagnostic, Report};

use super::budget::Budget;
use super::check::check_attributes;
use super::element::{Element, Node, drop_indent};
use super::selector::{element_at, select};
use crate::structure::USE;

/// Takes the overrides out of what a `<use>` holds.
pub(super) fn take_overrides(children: &mut Vec<Node>) -> Vec<Element> {
    let mut overrides = Vec::new();
    for node in std::mem::take(children) {
        match node {
            Node::Element(element) if element.name == "override" => {
                drop_indent(children);
                overrides.push(element);
            }
            node => children.push(node),
        }
    }
    overrides
}

/// `prefix` is what the ids in `copy` start with. It fails only if the budget is spent.
pub(super) fn apply_overrides(
    overrides: Vec<Element>,
    copy: &mut [Node],
    prefix: &str,
    budget: &Budget,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    for mut change in overrides {
        check_attributes(&Element { nodes: Vec::new(), ..change.clone() }, &USE.children[0], &[], report);
        let Some(path) = change.value("of").cloned() else { continue };
        change.remove_attribute("of");
        if let Some(id) = change.value("id") {
            report.push(id.error("an `id` cannot be overridden").with_help("`of` names the operator to change"));
            continue;
        }
        // Each search goes through the whole copy.
        budget.spend(0, copy.iter().map(count_nodes).sum(), &change.span)?;
        let addresses = select(&path, copy, prefix).unwrap_or_else(|error| {
            report.push(error);
            Vec::new()
        });
        for address in addresses {
            budget.copy(&[Node::Element(change.clone())], &change.span)?;
            if let Some(element) = element_at(copy, &address) {
                apply(&change, element);
            }
        }
    }
    Ok(())
}

fn count_nodes(node: &Node) -> usize {
    if let Node::Element(element) = node { 1 + element.nodes.iter().map(count_nodes).sum::<usize>() } else { 1 }
}

/// The new values keep their own places and scopes, so that errors point at the override.
fn apply(change: &Element, element: &mut Element) {
    for attribute in &change.attributes {
        match element.attributes.iter_mut().find(|own| own.name == attribute.name) {
            _ if attribute.value.value.is_empty() => element.remove_attribute(&attribute.name),
            Some(own) => own.value = attribute.value.clone(),
            None => element.attributes.push(attribute.clone()),
        }
    }
    let text = change.content();
    if !text.is_blank() {
        element.nodes.retain(|node| !matches!(node, Node::Text(_)));
        element.nodes.push(Node::Text(text.into_owned()));
    }
    change.children().for_each(|child| element.push(child.clone()));
}
