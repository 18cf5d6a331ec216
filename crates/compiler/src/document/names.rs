//! What an element names: the ids that its expressions read, and the model's joints and morphs.

use std::borrow::Cow;

use kinerig_anim::{CollectVec, Diagnostic, Limits, Type};
use kinerig_expr::{Name, Parsed};
use kinerig_runtime::{Attribute, AttributeKind, Descriptor};

use super::element::{Element, Text};

/// An expression that an element holds, or the name of a pose or an asset.
pub(crate) struct Port<'a> {
    pub name: &'static str,
    pub text: Cow<'a, Text>,
    ty: Option<Type>,
    pub is_pose: bool,
}

impl Port<'_> {
    pub fn parse(&self, limits: &Limits) -> Result<Parsed, Diagnostic> {
        Parsed::new(self.text.snippet(), self.ty, limits)
    }
}

fn own_ports<'a>(element: &'a Element, descriptor: &Descriptor) -> Vec<Port<'a>> {
    let port = |attribute: &Attribute, text| match attribute.kind {
        AttributeKind::Port(ty) => Some(Port { name: attribute.name, text, ty, is_pose: false }),
        kind @ (AttributeKind::Pose | AttributeKind::Asset) => {
            Some(Port { name: attribute.name, text, ty: None, is_pose: kind == AttributeKind::Pose })
        }
        _ => None,
    };
    let attributes =
        element.attributes.iter().filter_map(|s| port(descriptor.attribute(&s.name)?, Cow::Borrowed(&s.value)));
    attributes.chain(descriptor.text.as_ref().and_then(|text| port(text, element.content()))).collect_vec()
}

/// The ports of an element and of its children.
pub(crate) fn ports<'a>(element: &'a Element, descriptor: &Descriptor) -> Vec<Port<'a>> {
    let mut all = own_ports(element, descriptor);
    all.extend(element.children().filter_map(|child| Some(ports(child, descriptor.child(child.name())?))).flatten());
    all
}

/// Respells the names that an element and its children read. Text that does not parse is left for binding to report.
pub(super) fn rename(
    element: &mut Element,
    descriptor: &Descriptor,
    limits: &Limits,
    respell: &dyn Fn(&Name, &Text) -> Option<String>,
) {
    let edits = own_ports(element, descriptor).into_iter().filter_map(|port| {
        let mut edited = String::new();
        let mut copied = 0;
        for name in port.parse(limits).ok()?.names() {
            if let Some(spelling) = respell(name, &port.text) {
                edited += &port.text.value[copied..name.bytes.start];
                edited += &spelling;
                copied = name.bytes.end;
            }
        }
        (copied > 0).then(|| (port.name, edited + &port.text.value[copied..]))
    });
    for (name, text) in edits.collect_vec() {
        if descriptor.attribute(name).is_some() { element.set_attribute(name, text) } else { element.set_text(text) }
    }
    for child in element.children_mut() {
        if let Some(descriptor) = descriptor.child(child.name()) {
            rename(child, descriptor, limits, respell);
        }
    }
}

/// The name that an operator or an input brings into expressions.
pub(super) fn id_of(element: &Element) -> Option<&str> {
    element.attribute(if element.name() == "input" { "name" } else { "id" })
}

/// The joints and morphs that an element and its children name.
pub(crate) fn model_names<'a>(element: &'a Element, descriptor: &Descriptor) -> Vec<(AttributeKind, &'a str)> {
    let own = element.attributes().filter_map(|(name, value)| match descriptor.attribute(name)?.kind {
        kind @ (AttributeKind::Joint | AttributeKind::Morph) => Some((kind, value)),
        AttributeKind::Base => Some((AttributeKind::Joint, value.strip_prefix("joint:")?)),
        _ => None,
    });
    let nested = element.children().filter_map(|child| Some(model_names(child, descriptor.child(&child.name)?)));
    own.chain(nested.flatten()).collect_vec()
}

/// Each run of letters, digits and underscores, with the byte at which it starts.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.map(move |word| (word.as_ptr() as usize - text.as_ptr() as usize, word))
}
