//! The `<template>`s of a rig, checked and taken out of it.

use std::collections::{BTreeMap, BTreeSet};

use kinerig_anim::Report;

use super::check::{check_attributes, check_element};
use super::element::{Element, Node, Text, drop_indent};
use crate::structure::{TEMPLATE, USE};

pub(super) struct Template {
    /// Without its parameters.
    pub body: Element,
    /// Each one's name and default, in order.
    pub parameters: Vec<(String, Option<Text>)>,
    /// The parameters that have a `fallback`.
    fallbacks: BTreeMap<String, Text>,
    pub names: BTreeSet<String>,
    pub takes_children: bool,
}

impl Template {
    fn new(mut body: Element, report: &mut Report) -> Self {
        check_attributes(&body, &TEMPLATE, &[], report);
        let mut parameters = Vec::new();
        let mut names = BTreeSet::new();
        let mut fallbacks = BTreeMap::new();
        for parameter in body.children().filter(|child| child.name == "param") {
            check_element(parameter, &TEMPLATE.children[0], &[], report);
            let Some(name) = parameter.attribute("name") else { continue };
            if USE.attribute(name).is_some() {
                report.push(parameter.error(format!("`{name}` is an attribute of `<use>`, and cannot be a parameter")));
            } else if names.insert(name.to_owned()) {
                parameters.push((name.to_owned(), parameter.value("default").cloned()));
                fallbacks.extend(parameter.value("fallback").map(|text| (name.to_owned(), text.clone())));
                if parameter.value("fallback").is_some() && parameter.value("default").is_none() {
                    report.push(parameter.error("`fallback` needs a `default`"));
                }
            } else {
                report.push(parameter.error(format!("the parameter `{name}` is declared twice")));
            }
        }
        body.retain(|child| child.name != "param");
        Self { takes_children: takes_children(&body), body, parameters, fallbacks, names }
    }

    /// The text of a parameter that `using` leaves out: its `default`, or its fallback if that would be made only of
    /// other defaults.
    pub fn default_for<'a>(&'a self, name: &str, default: &'a Text, using: &Element) -> &'a Text {
        let is_mentioned = |given: &str| given != "id" && default.value.contains(&format!("{{{given}}}"));
        self.fallbacks
            .get(name)
            .filter(|_| !using.attributes().any(|(given, _)| is_mentioned(given)))
            .unwrap_or(default)
    }
}

fn takes_children(element: &Element) -> bool {
    element.children().any(|child| child.name == "children" || takes_children(child))
}

pub(super) fn take_templates(root: &mut Element, report: &mut Report) -> BTreeMap<String, Template> {
    let mut templates = BTreeMap::<String, Template>::new();
    for node in std::mem::take(&mut root.nodes) {
        let template = match node {
            Node::Element(template) if template.name == "template" => template,
            node => {
                root.nodes.push(node);
                continue;
            }
        };
        drop_description(&mut root.nodes);
        let name = template.attribute("name").unwrap_or_default().to_owned();
        match templates.get(&name) {
            Some(first) => report.push(
                (template.error(format!("the template `{name}` is defined twice")))
                    .with_note(format!("the other is at {}", first.body.span)),
            ),
            None => drop(templates.insert(name, Template::new(template, report))),
        }
    }
    templates
}

/// A comment right above a template, on a line of its own, describes it and goes with it.
fn drop_description(nodes: &mut Vec<Node>) {
    let lines = |text: &Text| text.value.matches('\n').count();
    if let [.., Node::Text(above), Node::Markup(_), Node::Text(below)] = &nodes[..]
        && lines(above) > 0
        && lines(below) == 1
        && below.is_blank()
    {
        nodes.truncate(nodes.len() - 2);
    }
    drop_indent(nodes);
}
