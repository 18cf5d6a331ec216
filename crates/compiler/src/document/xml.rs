//! Parses XML text into a [`Document`].

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits, Result, Source};
use quick_xml::Reader;
use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::events::attributes::AttrError;
use quick_xml::events::{BytesStart, Event};

use super::budget::Budget;
use super::element::{Document, Element, Node, Text, XmlAttribute};
use crate::cooked::Cooked;
use crate::structure::{RIG, VERSION};

const RAW_LESS_THAN: &str = "XML forbids a raw `<` or `&`: write `lt`, `le` and `and` in expressions";

impl Document {
    /// The rig of a cooked file. It binds with no assets and no clips from the host.
    pub fn from_cooked(cooked: &Cooked, limits: &Limits) -> Result<Self> {
        let (file, text) = cooked.rig()?;
        Ok(Self::parse_with(file, text, limits)?.with_cooked(Some(cooked.clone())))
    }

    /// Reads a rig file's text. `file` names it in messages, and includes are found relative to it.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        Self::parse_with(file, text, &Limits::default())
    }

    /// Like [`Document::parse`], with other limits.
    pub fn parse_with(file: &str, text: &str, limits: &Limits) -> Result<Self> {
        Self::parse_rooted("rig", file, text, limits)
    }

    /// Reads a file of jobs, whose root is `<batch>`.
    #[doc(hidden)]
    pub fn parse_batch(file: &str, text: &str, limits: &Limits) -> Result<Self> {
        Self::parse_rooted("batch", file, text, limits)
    }

    #[doc(hidden)]
    pub fn parse_rooted(kind: &str, file: &str, text: &str, limits: &Limits) -> Result<Self> {
        if text.len() > limits.rig_bytes {
            return Err(exceeded("the file's size", "rig_bytes", limits.rig_bytes).in_file(file).into());
        }
        Ok(Parser { kind, source: Source::new(file, text), limits }.document()?)
    }
}

struct Parser<'a> {
    /// The name of the root element.
    kind: &'a str,
    source: Arc<Source>,
    limits: &'a Limits,
}

impl Parser<'_> {
    fn error(&self, at: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.source.span(at..at))
    }

    /// The newest version of this kind of file.
    fn version(&self) -> i64 {
        if self.kind == RIG.name { VERSION } else { 1 }
    }

    fn document(&self) -> Result<Document, Diagnostic> {
        let kind = self.kind;
        let version = self.version();
        let mut reader = Reader::from_str(&self.source.text);
        let mut open = Vec::<Element>::new();
        let mut root = None;
        let mut prolog = String::new();
        let mut epilog = String::new();
        // Where the text that is being gathered began, since each entity arrives as an event of its own.
        let mut text_start = None;
        let budget = Budget::new(self.limits);
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|error| self.malformed(&error, reader.error_position(), &open))?;
            let bytes = start..reader.buffer_position() as usize;
            let raw = &self.source.text[bytes.clone()];
            let is_text = matches!(event, Event::Text(_) | Event::GeneralRef(_));
            if let (false, Some(from), Some(parent)) = (is_text, text_start, open.last_mut()) {
                parent.nodes.push(Node::Text(self.text(from..start)?));
                text_start = None;
            }
            let is_tag = matches!(event, Event::Start(_) | Event::Empty(_));
            let attributes = if is_tag { raw.matches('=').take(self.limits.attributes).count() } else { 0 };
            budget.spend(1 + attributes, 0, &self.source.span(bytes.clone()))?;
            let finished = match (event, open.last_mut()) {
                (Event::Eof, _) => break,
                (Event::Start(_) | Event::Empty(_), None) if root.is_some() => {
                    return Err(self.error(start, format!("an element follows the end of `<{kind}>`")));
                }
                (Event::Start(tag), _) => {
                    if open.len() >= self.limits.nesting {
                        let limit = exceeded("the nesting of elements", "nesting", self.limits.nesting);
                        return Err(limit.at(&self.source.span(bytes)));
                    }
                    open.push(self.element(&tag, bytes)?);
                    None
                }
                (Event::Empty(tag), _) => Some(Node::Element(self.element(&tag, bytes)?)),
                (Event::End(_), _) => open.pop().map(Node::Element),
                (_, Some(_)) if is_text => {
                    text_start.get_or_insert(start);
                    None
                }
                (Event::CData(_), Some(_)) => {
                    let inner = bytes.start + "<![CDATA[".len()..bytes.end - "]]>".len();
                    Some(Node::Text(Text::new(&self.source.text[inner.clone()], self.source.span(inner))))
                }
                (_, Some(_)) => Some(Node::Markup(raw.to_owned())),
                (Event::Text(_) | Event::GeneralRef(_) | Event::CData(_), None) if !raw.trim().is_empty() => {
                    let error =
                        self.error(bytes.end - raw.trim_start().len(), format!("text stands outside `<{kind}>`"));
                    return Err(error
                        .with_help(format!("a {kind} file is XML that starts with `<{kind} version=\"{version}\">`")));
                }
                (event, None) => {
                    // Whatever the file was saved in, it is written back in UTF-8.
                    let is_declaration = matches!(event, Event::Decl(_));
                    let kept = if is_declaration { r#"<?xml version="1.0" encoding="UTF-8"?>"# } else { raw };
                    *(if root.is_some() { &mut epilog } else { &mut prolog }) += kept;
                    None
                }
            };
            match (finished, open.last_mut()) {
                (Some(node), Some(parent)) => parent.nodes.push(node),
                (Some(Node::Element(element)), None) => root = Some(element),
                _ => {}
            }
        }
        self.finish(root, &open).map(|root| Document { prolog, epilog, root, cooked: None })
    }

    fn finish(&self, root: Option<Element>, open: &[Element]) -> Result<Element, Diagnostic> {
        let kind = self.kind;
        match (root, open.last()) {
            (_, Some(Element { name, span, .. })) => Err(self
                .error(self.source.text.trim_end().len(), format!("the file ends before `</{name}>`; is it cut off?"))
                .with_note(format!("`<{name}>` opens at {span}"))),
            (None, _) => {
                let cause = if self.source.text.trim().is_empty() {
                    "is empty"
                } else {
                    &format!("holds no `<{kind}>` element")
                };
                let help = format!("the least {kind} is `<{kind} version=\"{}\"/>`", self.version());
                Err(self.error(0, format!("the file {cause}")).with_help(help))
            }
            (Some(root), _) if root.name != kind => {
                Err(root.error(format!("the root element is `<{}>`, not `<{kind}>`", root.name)))
            }
            (Some(root), _) => Ok(root),
        }
    }

    fn malformed(&self, cause: &XmlError, at: u64, open: &[Element]) -> Diagnostic {
        let at = at as usize;
        match (cause, open.last()) {
            (XmlError::IllFormed(IllFormedError::MismatchedEndTag { expected, found }), Some(element)) => self
                .error(at, format!("expected `</{expected}>`, found `</{found}>`"))
                .with_note(format!("`<{expected}>` opens at {}", element.span))
                .with_help("an element with nothing inside it ends in `/>`"),
            (XmlError::IllFormed(IllFormedError::UnclosedReference), _) => {
                self.error(at, "`&` starts no entity").with_help(RAW_LESS_THAN)
            }
            (XmlError::Syntax(SyntaxError::InvalidBangMarkup), _) => self.error(at, "`<!` starts no comment"),
            (XmlError::Syntax(cause), _) => {
                self.error(at, format!("the file ends inside this markup; is it cut off? ({cause})"))
            }
            _ => self.error(at, format!("the XML is not well formed: {cause}")),
        }
    }

    fn element(&self, tag: &BytesStart<'_>, bytes: Range<usize>) -> Result<Element, Diagnostic> {
        let name = tag.name().0;
        if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(self.error(bytes.start, "`<` starts no element").with_help(RAW_LESS_THAN));
        }
        let mut element = Element { span: self.source.span(bytes.clone()), ..Element::new(name) };
        let offset = |part: &str| part.as_ptr() as usize - self.source.text.as_ptr() as usize;
        let mut names = HashSet::default();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|cause| {
                let (at, cause) = match cause {
                    AttrError::ExpectedEq(at) => (at, "expected `=` after an attribute's name"),
                    AttrError::UnquotedValue(at) => (at, "an attribute's value needs quotes"),
                    AttrError::ExpectedQuote(at, _) => (at, "an attribute's value has no closing quote"),
                    AttrError::ExpectedValue(at) => (at, "expected an attribute's value"),
                    AttrError::ExpectedName(at) | AttrError::Duplicated(at, _) => (at, "expected an attribute's name"),
                };
                self.error(bytes.start + 1 + at, format!("{cause} in `<{name}>`"))
            })?;
            let key = attribute.key.0;
            let at = offset(attribute.key.0);
            let value = offset(&attribute.value);
            if names.len() == self.limits.attributes {
                return Err(
                    exceeded("the number of attributes", "attributes", self.limits.attributes).at(&element.span)
                );
            }
            if !names.insert(key) {
                return Err(self.error(at, format!("`<{name}>` has the attribute `{key}` twice")));
            }
            let before = &self.source.text[..at];
            let space = Some(&before[before.trim_end().len()..]).filter(|space| !space.is_empty()).unwrap_or(" ");
            element.attributes.push(XmlAttribute {
                name: key.to_owned(),
                value: self.text(value..value + attribute.value.len())?,
                span: self.source.span(at..at + key.len()),
                space: space.to_owned(),
            });
        }
        Ok(element)
    }

    /// Only XML's five entities and character references are resolved, never those of a DTD.
    fn text(&self, bytes: Range<usize>) -> Result<Text, Diagnostic> {
        use quick_xml::escape::{EscapeError, unescape};
        let raw = &self.source.text[bytes.clone()];
        match unescape(raw) {
            Ok(value) => Ok(Text::new(value, self.source.span(bytes))),
            Err(EscapeError::UnrecognizedEntity(at, name)) => Err(self
                .error(bytes.start + at.start.saturating_sub(1), format!("unknown entity `&{name};`"))
                .with_help("entities from a DTD are never expanded; use a `<template>` or a function")),
            Err(_) => Err(self.error(bytes.start, "`&` starts no entity").with_help(RAW_LESS_THAN)),
        }
    }
}
