//! A rig file as an editable tree that keeps its comments, order and spacing.

use std::borrow::Cow;

use kinerig_anim::{CollectVec, Diagnostic, Location, Span};
use kinerig_expr::Snippet;

use crate::cooked::Cooked;

/// A rig file: well-formed XML with a `<rig>` at its root, not yet checked against a skeleton.
#[derive(Clone, Debug)]
pub struct Document {
    /// What stands before and after the root.
    pub(super) prolog: String,
    pub(super) epilog: String,
    pub(super) root: Element,
    pub(super) cooked: Option<Cooked>,
}

impl Document {
    /// The `<rig>` element.
    pub fn root(&self) -> &Element {
        &self.root
    }

    /// The cooked file that it came from, which gives it its includes, clips, databases and takes.
    pub fn cooked(&self) -> Option<&Cooked> {
        self.cooked.as_ref()
    }

    #[doc(hidden)]
    pub fn with_cooked(self, cooked: Option<Cooked>) -> Self {
        Self { cooked, ..self }
    }

    /// The `<rig>` element, to edit.
    pub fn root_mut(&mut self) -> &mut Element {
        &mut self.root
    }
}

/// An attribute's value or an element's text, with entities resolved.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub value: String,
    pub span: Span,
    /// While templates expand: the byte at which each part of the text starts, and the scope in which that part was
    /// written.
    pub(super) scopes: Vec<(usize, usize)>,
}

impl Text {
    pub fn new(value: impl Into<String>, span: Span) -> Self {
        Self { value: value.into(), span, scopes: Vec::new() }
    }

    pub fn snippet(&self) -> Snippet<'_> {
        Snippet { text: &self.value, span: &self.span }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span)
    }

    pub fn is_blank(&self) -> bool {
        self.value.trim_start().is_empty()
    }
}

/// An attribute as it is written in the file.
#[derive(Clone, Debug)]
pub(crate) struct XmlAttribute {
    pub name: String,
    pub value: Text,
    /// The place of its name.
    pub span: Span,
    /// The white space before it.
    pub(super) space: String,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Element(Element),
    Text(Text),
    /// A comment or a processing instruction, as written.
    Markup(String),
}

impl Node {
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_blank())
    }
}

/// One element of a [`Document`].
#[derive(Clone, Debug)]
pub struct Element {
    pub(super) name: String,
    pub(crate) attributes: Vec<XmlAttribute>,
    pub(super) nodes: Vec<Node>,
    #[doc(hidden)]
    pub span: Span,
}

impl Element {
    /// An empty element.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), attributes: Vec::new(), nodes: Vec::new(), span: Span::default() }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names and values of its attributes, in order.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().map(|attribute| (attribute.name.as_str(), attribute.value.value.as_str()))
    }

    /// An attribute's value.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.value(name).map(|text| text.value.as_str())
    }

    /// Changes an attribute where it stands, or adds it at the end.
    pub fn set_attribute(&mut self, name: &str, value: impl Into<String>) {
        if let Some(attribute) = self.attributes.iter_mut().find(|attribute| attribute.name == name) {
            attribute.value.value = value.into();
        } else {
            let value = Text::new(value, self.span.clone());
            let span = self.span.clone();
            self.attributes.push(XmlAttribute { name: name.to_owned(), value, span, space: " ".to_owned() });
        }
    }

    /// Removes an attribute, if it is there.
    pub fn remove_attribute(&mut self, name: &str) {
        self.attributes.retain(|attribute| attribute.name != name);
    }

    /// Its text, without that of its children.
    pub fn text(&self) -> String {
        self.content().into_owned().value
    }

    /// Replaces its text, keeping comments and children.
    pub fn set_text(&mut self, text: impl Into<String>) {
        let text = Text::new(text, self.content().span.clone());
        self.nodes.retain(|node| !matches!(node, Node::Text(_)));
        self.nodes.push(Node::Text(text));
    }

    /// The elements directly inside it.
    pub fn children(&self) -> impl Iterator<Item = &Element> {
        self.nodes.iter().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    /// The elements directly inside it, to edit.
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Element> {
        self.nodes.iter_mut().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    /// Adds a last child, which is written on a line of its own.
    pub fn push(&mut self, child: Element) {
        let closing_space = self.nodes.pop_if(|node| node.is_blank());
        self.nodes.push(Node::Element(child));
        self.nodes.extend(closing_space);
    }

    /// Adds a child after the first `count`, and before any comments that follow those.
    pub fn insert(&mut self, count: usize, child: Element) {
        let elements = self.nodes.iter().enumerate().filter(|(_, node)| matches!(node, Node::Element(_)));
        let at = elements.take(count).last().map_or(0, |(at, _)| at + 1);
        let is_aside = |nodes: &[Node]| match nodes {
            [Node::Text(gap), Node::Markup(_), ..] => !gap.value.contains('\n'),
            _ => false,
        };
        // A comment on the same line belongs to what it follows.
        self.nodes.insert(if is_aside(&self.nodes[at..]) { at + 2 } else { at }, Node::Element(child));
    }

    /// Where it was written and, if a template's copy, where each `<use>` was, from the innermost out.
    pub fn places(&self) -> Vec<Location> {
        self.span.places()
    }

    /// Keeps only the children that `keep` accepts, with the lines that they stand on.
    pub fn retain(&mut self, mut keep: impl FnMut(&Element) -> bool) {
        for node in std::mem::take(&mut self.nodes) {
            match node {
                Node::Element(child) if !keep(&child) => drop_indent(&mut self.nodes),
                node => self.nodes.push(node),
            }
        }
    }

    /// Calls `visit` on itself and on every element below it, parents first.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Element)) {
        visit(self);
        self.children_mut().for_each(|child| child.walk_mut(visit));
    }

    /// An error placed at this element.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span)
    }

    /// Whether it holds operators, as the rig itself does.
    pub(super) fn is_container(&self) -> bool {
        matches!(self.name(), "stage" | "mirror")
    }

    /// The elements inside it and inside its containers.
    pub(super) fn members(&self) -> Vec<&Element> {
        self.children().flat_map(|child| if child.is_container() { child.members() } else { vec![child] }).collect_vec()
    }

    #[doc(hidden)]
    pub fn value(&self, name: &str) -> Option<&Text> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    /// Its text as one piece, though comments may split it.
    pub(crate) fn content(&self) -> Cow<'_, Text> {
        let mut pieces =
            self.nodes.iter().filter_map(|node| if let Node::Text(text) = node { Some(text) } else { None });
        let Some(first) = pieces.next() else { return Cow::Owned(Text::new("", self.span.clone())) };
        pieces.fold(Cow::Borrowed(first), |mut whole, piece| {
            let text = whole.to_mut();
            if !piece.is_blank() && text.is_blank() {
                *text = piece.clone();
            } else {
                text.scopes.extend(piece.scopes.iter().map(|(start, scope)| (start + text.value.len(), *scope)));
                text.value += &piece.value;
            }
            whole
        })
    }
}

/// Removes the white space that indented a node which is now gone.
pub(super) fn drop_indent(nodes: &mut Vec<Node>) {
    nodes.pop_if(|node| node.is_blank());
}
