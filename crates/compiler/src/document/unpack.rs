//! Replaces one `<use>` of a document by the plain elements that it stands for.

use kinerig_anim::{Diagnostic, Report, Result};

use super::element::{Document, Element, Node, drop_indent};
use super::expand::expand_templates;
use crate::settings::Settings;

/// Stands before and after the `<use>` while the document expands. No file can hold it.
const MARKER: &str = "\0";

impl Document {
    pub(crate) fn with_use_unpacked(&self, id: &str, settings: &Settings<'_>) -> Result<Self> {
        let is_wanted = |node: &Node| matches!(node, Node::Element(it) if use_id(it) == Some(id));
        let is_marker = |node: &Node| matches!(node, Node::Markup(text) if text == MARKER);
        let mut marked = self.clone();
        let Some((nodes, at)) = find(&mut marked.root, &is_wanted) else { return Err(self.no_such_use(id).into()) };
        nodes.insert(at + 1, Node::Markup(MARKER.to_owned()));
        nodes.insert(at, Node::Markup(MARKER.to_owned()));

        let mut report = Report::default();
        let mut expanded = expand_templates(&marked, settings, &mut report)?.with_own_paths(settings);
        let mut copy = Vec::new();
        if let Some((nodes, at)) = find(&mut expanded.root, &is_marker) {
            copy.extend(nodes.drain(at + 1..).take_while(|node| !is_marker(node)));
        }
        drop_indent(&mut copy);

        let mut unpacked = self.clone();
        if let Some((nodes, at)) = find(&mut unpacked.root, &is_wanted) {
            // The first element takes the line of the `<use>`.
            nodes.splice(at..=at, copy.into_iter().skip_while(Node::is_blank));
        }
        Ok(unpacked.tidied())
    }

    fn no_such_use(&self, id: &str) -> Diagnostic {
        let mut ids = Vec::new();
        add_use_ids(&self.root, &mut ids);
        let error =
            self.root.error(format!("this file has no `<use>` with the id `{id}` outside templates and repeats"));
        error.suggesting(id, "it", ids)
    }
}

fn use_id(element: &Element) -> Option<&str> {
    element.attribute("id").filter(|_| element.name == "use")
}

/// Whether what an element holds stands once in the rig, as it is written.
fn is_written_once(element: &Element) -> bool {
    !matches!(element.name(), "template" | "repeat" | "use")
}

fn add_use_ids<'a>(element: &'a Element, ids: &mut Vec<&'a str>) {
    ids.extend(element.children().filter_map(use_id));
    element.children().filter(|child| is_written_once(child)).for_each(|child| add_use_ids(child, ids));
}

/// The list that holds the first wanted node, and its index there.
fn find<'a>(element: &'a mut Element, is_wanted: &dyn Fn(&Node) -> bool) -> Option<(&'a mut Vec<Node>, usize)> {
    match element.nodes.iter().position(is_wanted) {
        Some(at) => Some((&mut element.nodes, at)),
        None => element.children_mut().filter(|child| is_written_once(child)).find_map(|child| find(child, is_wanted)),
    }
}
