//! Expands includes, templates, repeats and mirrors into a plain document, which needs no other file.

use std::collections::BTreeMap;
use std::sync::Arc;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Report, Result, Span};

use super::budget::Budget;
use super::check::{check_attributes, check_element};
use super::element::{Document, Element, Node, Text, XmlAttribute, drop_indent};
use super::fingerprint::Fingerprint;
use super::include::inline_includes;
use super::mirror::expand_mirrors;
use super::overrides::{apply_overrides, take_overrides};
use super::qualify::qualify_names;
use super::substitute::{Parameters, Scope, substitute};
use super::template::{Template, take_templates};
use crate::settings::Settings;
use crate::structure::{MIRROR, REPEAT, TEMPLATE, USE};

/// Gives the expanded document and its fingerprint. Any error fails at once with all of `report`, since binding an
/// incomplete document would report problems that are not there.
pub(crate) fn expand(
    document: &Document,
    settings: &Settings<'_>,
    report: &mut Report,
) -> Result<(Document, Fingerprint)> {
    expand_with(document, settings, true, report)
}

/// Like [`expand`], but it leaves each `<mirror>` as it is.
pub(super) fn expand_templates(document: &Document, settings: &Settings<'_>, report: &mut Report) -> Result<Document> {
    Ok(expand_with(document, settings, false, report)?.0)
}

fn expand_with(
    document: &Document,
    settings: &Settings<'_>,
    expands_mirrors: bool,
    report: &mut Report,
) -> Result<(Document, Fingerprint)> {
    let mut root = document.root.clone();
    let (fingerprint, local_lengths) = inline_includes(&mut root, settings, report);
    let templates = take_templates(&mut root, report);
    let budget = Budget::new(settings.limits);
    let prefixes = vec![String::new()];
    let mut expander = Expander { settings, report, templates: &templates, budget: &budget, prefixes, operators: 0 };
    let parameters = &Parameters::default();
    let scope = &Scope::default();
    let outer =
        ExpansionContext { parameters, scope, depth: 0, children: &[], holds_operators: true, is_in_use: false };
    let copied = expander.nodes(&std::mem::take(&mut root.nodes), outer, &mut root.nodes);
    let done = copied.and_then(|()| {
        qualify_names(&mut root, &expander.prefixes, settings, &budget)?;
        if expands_mirrors {
            expand_mirrors(&mut root, settings, &budget)?;
        }
        // Mirrors and `<children>` copy operators that were counted once.
        expander.operators = 0;
        root.members().into_iter().try_for_each(|element| expander.count(element))
    });
    if done.is_err() || report.has_errors() {
        return Err(std::mem::take(report).fail(done.err()));
    }
    local_lengths.mark(&mut root, settings);
    let Document { prolog, epilog, cooked, .. } = document;
    Ok((Document { prolog: prolog.clone(), epilog: epilog.clone(), root, cooked: cooked.clone() }, fingerprint))
}

#[derive(Clone, Copy)]
struct ExpansionContext<'a> {
    parameters: &'a Parameters<'a>,
    scope: &'a Scope,
    depth: usize,
    /// What `<children>` stands for.
    children: &'a [Node],
    holds_operators: bool,
    /// Whether this is directly inside a `<use>`, but for repeats.
    is_in_use: bool,
}

struct Expander<'a> {
    settings: &'a Settings<'a>,
    report: &'a mut Report,
    templates: &'a BTreeMap<String, Template>,
    budget: &'a Budget,
    /// For each scope, what its ids start with.
    prefixes: Vec<String>,
    operators: usize,
}

/// A result whose error ends the expansion. Other errors go to the report.
type Fatal<T = ()> = Result<T, Diagnostic>;

impl Expander<'_> {
    fn nodes(&mut self, nodes: &[Node], context: ExpansionContext<'_>, output: &mut Vec<Node>) -> Fatal {
        for node in nodes {
            match node {
                _ if self.report.is_full() => break,
                Node::Element(element) => self.element(element, context, output)?,
                Node::Text(text) => output.push(Node::Text(self.text(text, context)?)),
                // A template's comments are about the template, and would be repeated with every use.
                Node::Markup(_) if !context.parameters.is_empty() => drop_indent(output),
                Node::Markup(_) => output.push(node.clone()),
            }
        }
        Ok(())
    }

    /// Copies a body in place of the element that asked for it.
    fn splice(&mut self, body: &Element, context: ExpansionContext<'_>, output: &mut Vec<Node>) -> Fatal {
        self.budget.spend(1 + body.nodes.len() / 4, 0, &body.span)?;
        self.nodes(&body.nodes, context, output)?;
        drop_indent(output);
        Ok(())
    }

    fn text(&self, text: &Text, context: ExpansionContext<'_>) -> Fatal<Text> {
        substitute(text, context.parameters, context.scope, self.budget)
    }

    fn check_depth(&self, depth: usize, span: &Span) -> Fatal {
        let limit = self.settings.limits.nesting;
        if depth > limit {
            let error = exceeded("the nesting of templates and elements", "nesting", limit).at(span);
            return Err(error.with_note("a template that uses itself expands without end"));
        }
        Ok(())
    }

    /// An element's name and filled-in attributes. One that comes out empty is left out.
    fn head(&self, original: &Element, context: ExpansionContext<'_>) -> Fatal<Element> {
        let mut head = Element { span: context.scope.place(&original.span), ..Element::new(&original.name) };
        head.attributes.reserve_exact(original.attributes.len());
        self.check_depth(context.depth, &head.span)?;
        self.budget.spend(1, head.name.len(), &head.span)?;
        for XmlAttribute { name, value: written, span, space } in &original.attributes {
            self.budget.spend(0, name.len() + space.len(), &head.span)?;
            let value = self.text(written, context)?;
            if !value.value.is_empty() || written.value.is_empty() {
                let span = context.scope.place(span);
                head.attributes.push(XmlAttribute { name: name.clone(), value, span, space: space.clone() });
            }
        }
        Ok(head)
    }

    fn element(&mut self, original: &Element, context: ExpansionContext<'_>, output: &mut Vec<Node>) -> Fatal {
        let inner = ExpansionContext { depth: context.depth + 1, ..context };
        let mut element = self.head(original, inner)?;
        let in_template = context.scope.index > 0;
        let proper_place = match original.name.as_str() {
            "use" => return self.copy_template(&element, original, inner, output),
            "repeat" => return self.repeat(&element, original, inner, output),
            "children" if in_template => return self.copy_children(original, context, output),
            "param" if in_template => "directly inside `<template>`",
            "override" if !context.is_in_use => "directly inside `<use>`",
            "include" | "template" => "directly inside `<rig>`",
            name => {
                if name == "mirror" {
                    check_attributes(original, &MIRROR, &[], self.report);
                }
                if context.holds_operators {
                    self.count(&element)?;
                    self.prefix_id(&mut element, context.scope)?;
                }
                let holds_operators = element.is_container();
                let inside = ExpansionContext { holds_operators, is_in_use: false, ..inner };
                self.nodes(&original.nodes, inside, &mut element.nodes)?;
                output.push(Node::Element(element));
                return Ok(());
            }
        };
        self.report.push(element.error(format!("`<{}>` belongs {proper_place}", element.name)));
        Ok(())
    }

    fn count(&mut self, element: &Element) -> Fatal {
        self.operators += usize::from(self.settings.operator(&element.name).is_some());
        let limit = self.settings.limits.operators;
        if self.operators > limit {
            return Err(exceeded("the number of operators", "operators", limit).at(&element.span));
        }
        Ok(())
    }

    /// Puts the scope's prefix before an operator's id. Other ids, such as that of a `<key>`, stay, since expressions
    /// name only operators.
    fn prefix_id(&self, element: &mut Element, scope: &Scope) -> Fatal {
        let prefix = &self.prefixes[scope.index];
        if let Some(id) = element.attribute("id").filter(|_| self.settings.operator(&element.name).is_some()) {
            self.budget.spend(0, prefix.len(), &element.span)?;
            element.set_attribute("id", format!("{prefix}{id}"));
        }
        Ok(())
    }

    fn copy_children(&mut self, marker: &Element, context: ExpansionContext<'_>, output: &mut Vec<Node>) -> Fatal {
        check_element(marker, &TEMPLATE.children[1], &[], self.report);
        self.budget.copy(context.children, &marker.span)?;
        self.check_depth(context.depth + height(context.children), &marker.span)?;
        drop_indent(output);
        output.extend_from_slice(context.children);
        Ok(())
    }

    fn copy_template(
        &mut self,
        using: &Element,
        original: &Element,
        context: ExpansionContext<'_>,
        output: &mut Vec<Node>,
    ) -> Fatal {
        check_attributes(using, &USE, &[], self.report);
        let (Some(name), Some(id)) = (using.value("template"), using.value("id")) else { return Ok(()) };
        let Some(template) = self.templates.get(&name.value) else {
            let error = name.error(format!("no template named `{}`", name.value));
            self.report.push(error.suggesting(&name.value, "the rig", self.templates.keys().map(String::as_str)));
            return Ok(());
        };
        let mut children = Vec::new();
        self.nodes(&original.nodes, ExpansionContext { is_in_use: true, ..context }, &mut children)?;
        let overrides = take_overrides(&mut children);
        drop_indent(&mut children);
        if !self.check_use(using, &children, template) {
            return Ok(());
        }

        let full_id = Text::new(self.prefixes[context.scope.index].clone() + &id.value, id.span.clone());
        self.budget.spend(1 + template.parameters.len(), 2 * full_id.value.len(), &id.span)?;
        let scope = &Scope { index: self.prefixes.len(), using: Some(Arc::new(using.span.clone())) };
        self.prefixes.push(format!("{}.", full_id.value));
        let mut parameters = Parameters { own: [("id", full_id)].into(), outer: None };
        for (name, default) in &template.parameters {
            let value = match (using.value(name), default) {
                (Some(value), _) => value.clone(),
                (None, Some(default)) => {
                    substitute(template.default_for(name, default, using), &parameters, scope, self.budget)?
                }
                (None, None) => continue,
            };
            parameters.own.insert(name, value);
        }
        let inside =
            ExpansionContext { parameters: &parameters, scope, children: &children, is_in_use: false, ..context };
        in_place_of_last_line(output, |output| {
            let first = output.len();
            self.splice(&template.body, inside, output)?;
            let copy = output.get_mut(first..).unwrap_or_default();
            apply_overrides(overrides, copy, &self.prefixes[scope.index], self.budget, self.report)
        })
    }

    /// Whether a `<use>` gives all that its template needs. It also reports unknown parameters and unwanted children.
    fn check_use(&mut self, using: &Element, children: &[Node], template: &Template) -> bool {
        let name = using.attribute("template").unwrap_or_default();
        for unknown in
            using.attributes.iter().filter(|s| USE.attribute(&s.name).is_none() && !template.names.contains(&s.name))
        {
            let error = Diagnostic::error(format!("the template `{name}` has no parameter `{}`", unknown.name));
            let known = template.names.iter().map(String::as_str);
            self.report.push(error.at(&unknown.span).suggesting(&unknown.name, "it", known));
        }
        if using.attribute("id") == Some("") {
            self.report.push(using.error("`id` cannot be empty"));
        }
        let is_content = |node: &Node| !node.is_blank() && !matches!(node, Node::Markup(_));
        if !template.takes_children && children.iter().any(is_content) {
            self.report.push(using.error(format!("the template `{name}` has no `<children/>` for what this holds")));
        }
        let missing =
            template.parameters.iter().filter(|(name, default)| default.is_none() && using.value(name).is_none());
        let missing: Vec<&str> = missing.map(|(name, _)| name.as_str()).collect_vec();
        if !missing.is_empty() {
            self.report.push(using.error(format!("the template `{name}` needs `{}`", missing.join("`, `"))));
        }
        missing.is_empty()
    }

    fn repeat(
        &mut self,
        repeat: &Element,
        body: &Element,
        context: ExpansionContext<'_>,
        output: &mut Vec<Node>,
    ) -> Fatal {
        check_attributes(repeat, &REPEAT, &[], self.report);
        let mut number = |name: &str, least: i64| {
            let Some(text) = repeat.value(name) else { return 0 };
            text.value.trim().parse().ok().filter(|number| *number >= least).unwrap_or_else(|| {
                let range = if least == 0 { " of at least 0" } else { "" };
                self.report.push(text.error(format!("`{name}` must be a whole number{range}, not `{}`", text.value)));
                0
            })
        };
        let count = number("count", 0);
        let from = number("from", i64::MIN);
        self.budget.spend(0, usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(16), &repeat.span)?;
        let name = repeat.attribute("var").unwrap_or("i");
        in_place_of_last_line(output, |output| {
            (from..from.saturating_add(count)).try_for_each(|counter| {
                let value = Text::new(counter.to_string(), repeat.span.clone());
                let parameters = &Parameters { own: [(name, value)].into(), outer: Some(context.parameters) };
                self.splice(body, ExpansionContext { parameters, ..context }, output)
            })
        })
    }
}

/// Drops the indentation of an element that `fill` replaces, but keeps an empty line above it.
fn in_place_of_last_line(output: &mut Vec<Node>, fill: impl FnOnce(&mut Vec<Node>) -> Fatal) -> Fatal {
    let space = output.pop_if(|node| node.is_blank());
    let had_gap = matches!(&space, Some(Node::Text(text)) if text.value.matches('\n').count() > 1);
    let first = output.len();
    fill(output)?;
    if let Some(Node::Text(text)) = output.get_mut(first).filter(|node| node.is_blank())
        && let Some((_, indent)) = text.value.rsplit_once('\n')
    {
        text.value = format!("{}{indent}", if had_gap { "\n\n" } else { "\n" });
    }
    Ok(())
}

/// How deeply elements nest in `nodes`.
fn height(nodes: &[Node]) -> usize {
    let of = |node: &Node| if let Node::Element(element) = node { 1 + height(&element.nodes) } else { 0 };
    nodes.iter().map(of).max().unwrap_or(0)
}
