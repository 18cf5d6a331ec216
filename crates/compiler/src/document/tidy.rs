//! Indents a document whose parts were copied from other depths and files.

use super::element::{Document, Element, Node, Text};

impl Document {
    /// Changes only white space, and nothing in a file that is indented evenly.
    pub(crate) fn tidied(mut self) -> Self {
        let mut indents = self.root.nodes.iter().filter_map(indent_of).filter(|indent| !indent.is_empty());
        let first = indents.next().unwrap_or("  ");
        let step = indents.fold(first, |a, b| if b.len() < a.len() { b } else { a }).to_owned();
        indent_inside(&mut self.root, "", &step);
        self
    }
}

/// The indentation that white space gives to what follows it, if it ends a line.
fn indent_of(node: &Node) -> Option<&str> {
    match node {
        Node::Text(text) if text.is_blank() => Some(text.value.rsplit_once('\n')?.1),
        _ => None,
    }
}

fn indent_inside(element: &mut Element, outer: &str, step: &str) {
    let inner = format!("{outer}{step}");
    if let [Node::Text(text)] = &mut element.nodes[..] {
        if text.value.contains('\n') && !text.is_blank() {
            text.value = block(&text.value, &inner) + outer;
        }
        return;
    }
    let last = element.nodes.len().saturating_sub(1);
    let mut old = inner.clone();
    for (index, node) in element.nodes.iter_mut().enumerate() {
        let indent = indent_of(node).map(str::to_owned);
        let shifted = |text: &str| text.replace(&format!("\n{old}"), &format!("\n{inner}"));
        match (node, indent) {
            (Node::Text(Text { value, .. }), Some(indent)) => {
                *value = value.replace(|c| c != '\n', "") + if index == last { outer } else { &inner };
                old = indent;
            }
            (Node::Text(_), None) => {}
            (Node::Markup(markup), _) => *markup = shifted(markup),
            (Node::Element(child), _) => {
                child.attributes.iter_mut().for_each(|attribute| attribute.space = shifted(&attribute.space));
                indent_inside(child, &inner, step);
            }
        }
    }
}

/// The text on lines of its own, with the least indented at `indent`.
fn block(text: &str, indent: &str) -> String {
    let lines = || text.trim_end().lines().skip_while(|line| line.trim().is_empty());
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let least = lines().filter(|line| !line.trim().is_empty()).map(margin).min().unwrap_or(0);
    let moved =
        |line: &str| if line.trim().is_empty() { "\n".to_owned() } else { format!("\n{indent}{}", &line[least..]) };
    lines().map(moved).collect::<String>() + "\n"
}
