//! An element's shape against its descriptor.

use kinerig_anim::{Diagnostic, Report};
use kinerig_runtime::{Attribute, Descriptor};

use super::element::{Element, Node};

/// Reports unknown and missing attributes, and stray text. `common` are further attributes that it may have.
pub(crate) fn check_attributes(element: &Element, descriptor: &Descriptor, common: &[Attribute], report: &mut Report) {
    if report.is_full() {
        return;
    }
    let name = element.name();
    let known = || descriptor.attributes().map(|attribute| attribute.name).chain(common.iter().map(|a| a.name));
    for attribute in &element.attributes {
        let names_schema = name == "rig" && (attribute.name.starts_with("xmlns") || attribute.name.starts_with("xsi:"));
        if descriptor.further_attributes.is_none() && !names_schema && !known().any(|known| known == attribute.name) {
            let error = Diagnostic::error(format!("`<{name}>` has no attribute named `{}`", attribute.name));
            report.push(error.at(&attribute.span).suggesting(&attribute.name, &format!("`<{name}>`"), known()));
        }
    }
    for missing in descriptor.attributes().filter(|a| a.required && element.value(a.name).is_none()) {
        let error = element.error(format!("`<{name}>` needs the attribute `{}`", missing.name));
        report.push(error.with_help(format!("`{}`: {}", missing.name, missing.help)));
    }
    for node in element.nodes.iter().filter(|_| descriptor.text.is_none()) {
        match node {
            Node::Text(text) if !text.is_blank() => {
                let start = text.value.len() - text.value.trim_start().len();
                report.push(text.snippet().error(&(start..start), format!("`<{name}>` holds no text")));
            }
            _ => {}
        }
    }
}

/// Checks its attributes, and its children in turn.
pub(crate) fn check_element(element: &Element, descriptor: &Descriptor, common: &[Attribute], report: &mut Report) {
    check_attributes(element, descriptor, common, report);
    for child in element.children() {
        match descriptor.child(child.name()) {
            Some(descriptor) => check_element(child, descriptor, &[], report),
            None if report.is_full() => {}
            None => {
                report.push(child.error(format!("`<{}>` cannot hold `<{}>`", element.name(), child.name())).suggesting(
                    child.name(),
                    &format!("`<{}>`", element.name()),
                    descriptor.children.iter().map(|child| child.name),
                ))
            }
        }
    }
}
