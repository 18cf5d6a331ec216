//! Replaces each `<include>` by what it names.

use foldhash::HashSet;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Report, Result, Source};

use super::budget::Budget;
use super::check::{check_attributes, check_element};
use super::element::{Document, Element, Node, Text, drop_indent};
use super::fingerprint::Fingerprint;
use super::paths::{joined, normalized};
use super::version::LocalLengths;
use crate::assets::{EMBEDDED_PREFIX, embedded_files};
use crate::settings::Settings;
use crate::structure::{INCLUDE, RIG};

pub(super) fn inline_includes(
    root: &mut Element,
    settings: &Settings<'_>,
    report: &mut Report,
) -> (Fingerprint, LocalLengths) {
    let chain = vec![normalized(root.span.file())];
    let budget = Budget::new(settings.limits);
    let fingerprint = Fingerprint::default();
    let local_lengths = LocalLengths::default();
    let mut includer =
        Includer { settings, report, chain, seen: HashSet::default(), budget, fingerprint, local_lengths };
    includer.fingerprint.add_element(root);
    includer.inline(root);
    (includer.fingerprint, includer.local_lengths)
}

struct Includer<'a> {
    settings: &'a Settings<'a>,
    report: &'a mut Report,
    /// The files being read, outermost first.
    chain: Vec<String>,
    seen: HashSet<String>,
    budget: Budget,
    fingerprint: Fingerprint,
    local_lengths: LocalLengths,
}

impl Includer<'_> {
    fn inline(&mut self, root: &mut Element) {
        check_attributes(root, &RIG, &[], self.report);
        self.local_lengths.add_file(root, self.chain.len() > 1, self.report);
        for node in std::mem::take(&mut root.nodes) {
            match node {
                _ if self.report.is_full() => break,
                Node::Element(include) if include.name == "include" => {
                    check_element(&include, &INCLUDE, &[], self.report);
                    match include.value("src").map_or(Ok(None), |src| self.read(src)) {
                        Ok(Some(included)) => self.merge(included, root),
                        Ok(None) => drop_indent(&mut root.nodes),
                        Err(error) => self.report.extend(error),
                    }
                }
                node => root.nodes.push(node),
            }
        }
    }

    /// A `<rig>` or a `<functions>`, or `None` if the file is in already or holds only comments.
    fn read(&mut self, src: &Text) -> Result<Option<Element>> {
        let path = joined(src.span.file(), &src.value);
        let identity = normalized(&path);
        let limits = self.settings.limits;
        if self.chain.contains(&identity) {
            return Err(src.error(format!("includes form a cycle: {} → {identity}", self.chain.join(" → "))).into());
        }
        if self.chain.len() > limits.include_depth {
            return Err(exceeded("the nesting of includes", "include_depth", limits.include_depth)
                .at(&src.span)
                .into());
        }
        if !self.seen.insert(identity.clone()) {
            return Ok(None);
        }
        let text = self.text(&path, &identity, src)?;
        self.budget.spend(1, text.len(), &src.span)?;
        let is_user_file = !path.starts_with(EMBEDDED_PREFIX);
        // A rig may name any file, and one of another kind must be neither quoted nor copied.
        let unexpected = |cause: &str| src.error(format!("cannot include `{}`: {cause}", src.value)).into();
        if path.to_lowercase().ends_with(".xml") || text.trim_start_matches('\u{feff}').trim_start().starts_with('<') {
            if !text.contains("<rig") {
                return Err(unexpected("it has no `<rig>`"));
            }
            let mut root = Document::parse_with(&path, &text, limits)?.root;
            if is_user_file {
                self.fingerprint.add_element(&root);
            }
            self.chain.push(identity);
            self.inline(&mut root);
            self.chain.pop();
            return Ok(Some(root));
        }
        if is_user_file {
            self.fingerprint.add_words(&text);
        }
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        let mut first_words = lines.filter_map(|line| line.split('#').next()?.split_whitespace().next());
        match first_words.next() {
            None => return Ok(None),
            Some("fn") => {}
            // A library whose first definition is mistyped.
            Some(_) if path.to_lowercase().ends_with(".expr") && first_words.any(|word| word == "fn") => {}
            Some(_) => return Err(unexpected("it starts with neither `<rig>` nor `fn`")),
        }
        let source = Source::new(path, &text);
        let nodes = vec![Node::Text(Text::new(&source.text, source.span(0..source.text.len())))];
        Ok(Some(Element { nodes, span: src.span.clone(), ..Element::new("functions") }))
    }

    fn text(&self, path: &str, identity: &str, src: &Text) -> Result<String> {
        let refuse = |cause: &str| src.error(format!("cannot include `{}`: {cause}", src.value));
        if path.starts_with(EMBEDDED_PREFIX) {
            let names = embedded_files().iter().map(|(name, _)| *name);
            let missing = || refuse("no such file is embedded").suggesting(identity, "the library", names).into();
            return self.settings.embedded(identity).map(str::to_owned).ok_or_else(missing);
        }
        if src.value.contains("://") {
            return Err(refuse("a URL is never fetched").into());
        }
        let assets = self.settings.assets.ok_or_else(|| refuse("the host gives the rig no access to files"))?;
        assets.text(path).map_err(|error| match error.diagnostics() {
            // A problem inside the file has a better place than the include.
            [Diagnostic { place, message, help, .. }] if place.as_ref().is_none_or(|place| place.line == 0) => {
                let mut error = refuse(message).with_note(format!("looked for {path}"));
                error.help = help.clone();
                error.into()
            }
            // It is not yet known to be a rig or a library.
            _ => error.without_excerpts(),
        })
    }

    fn merge(&mut self, mut included: Element, root: &mut Element) {
        if included.name != "rig" {
            return root.nodes.push(Node::Element(included));
        }
        for attribute in
            included.attributes.drain(..).filter(|s| s.name != "version" && RIG.attribute(&s.name).is_some())
        {
            match root.value(&attribute.name) {
                None => root.attributes.push(attribute),
                Some(own) if own.value == attribute.value.value => {}
                Some(own) => self.report.push(
                    own.error(format!("this rig and one that it includes differ in `{}`", attribute.name))
                        .with_note(format!("it is `{}` at {}", attribute.value.value, attribute.span)),
                ),
            }
        }
        drop_indent(&mut root.nodes);
        drop_indent(&mut included.nodes);
        root.nodes.append(&mut included.nodes);
    }
}
