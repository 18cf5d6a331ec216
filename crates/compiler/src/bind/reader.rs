//! Reads attributes that are fixed at bind. A faulty one is reported and reads as absent, so that binding goes on and
//! finds the other problems too.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use foldhash::{HashMap, HashSet};
use kinerig_anim::{Diagnostic, Limits, Report, Span, Type, Value};
use kinerig_expr::{Binding, Compiler, Library, Name, Parsed, Scope};
use kinerig_math::{Q, V3};
use kinerig_runtime::{Attribute, AttributeKind, Descriptor, Unit};

use crate::document::{Element, Text, check_attributes};
use crate::structure::COMMON;

/// An element with its descriptor.
#[derive(Clone, Copy)]
pub struct TypedElement<'a> {
    pub element: &'a Element,
    pub descriptor: &'static Descriptor,
}

impl<'a> TypedElement<'a> {
    pub fn has(self, attribute: &str) -> bool {
        self.element.attribute(attribute).is_some()
    }

    pub fn children(self, name: &'static str) -> impl Iterator<Item = TypedElement<'a>> {
        let named = self.element.children().filter(move |child| child.name() == name);
        named.filter_map(move |element| Some(TypedElement { element, descriptor: self.descriptor.child(name)? }))
    }

    /// An error at an attribute's value, or at the element if it has no such attribute.
    pub fn error_at(self, attribute: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.element.value(attribute).map_or(&self.element.span, |text| &text.span))
    }

    /// Enough to tell it from its neighbours, such as `<target-rotate joint="elbow.L">`.
    pub fn label(self) -> String {
        let naming =
            ["id", "joint", "name", "tip"].into_iter().find_map(|name| Some((name, self.element.attribute(name)?)));
        match naming {
            Some((name, value)) => ["<", self.element.name(), " ", name, "=\"", value, "\">"].concat(),
            None => ["<", self.element.name(), ">"].concat(),
        }
    }

    pub(super) fn describe(self, name: &str) -> Option<Attribute> {
        let common = || COMMON.iter().find(|attribute| attribute.name == name);
        self.descriptor
            .attribute(name)
            .or_else(common)
            .copied()
            .or(self.descriptor.text.filter(|text| text.name == name))
    }
}

pub struct Reader<'a> {
    pub(super) library: Library,
    pub limits: &'a Limits,
    pub(super) report: RefCell<Report>,
    /// The label and place of the operator being bound, to name in messages whose own line does not show it.
    pub(super) subject: RefCell<Option<(String, Span)>>,
    /// Set while operators run only to declare their channels.
    pub(super) is_muted: Cell<bool>,
    /// Whether anything was found wrong since this was cleared.
    pub(super) has_failed: Cell<bool>,
    /// The addresses of the attribute values that have been read.
    pub(super) used: RefCell<HashSet<*const Text>>,
    /// The defaults that have been evaluated, by their text and width.
    defaults: RefCell<HashMap<(&'static str, usize), Value>>,
    /// The longest that a length within the character's body is likely to be, in the rig's metres.
    pub(super) body_length: Cell<f32>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(library: Library, limits: &'a Limits, report: Report) -> Self {
        Self {
            library,
            limits,
            report: RefCell::new(report),
            subject: RefCell::default(),
            is_muted: Cell::new(false),
            has_failed: Cell::new(false),
            used: RefCell::default(),
            defaults: RefCell::default(),
            body_length: Cell::new(f32::INFINITY),
        }
    }

    /// A reader for XML that is no rig, such as a database's description. It checks the shape of `root` first.
    pub fn for_other_xml(root: TypedElement<'_>, limits: &'a Limits) -> Self {
        let mut report = Report::default();
        crate::document::check_element(root.element, root.descriptor, &[], &mut report);
        Self::new(Library::default(), limits, report)
    }

    /// Gives the warnings, or fails with all diagnostics if there is an error.
    pub fn finish(self, root: &Element) -> kinerig_anim::Result<Vec<Diagnostic>> {
        if !self.report.borrow().has_errors() {
            self.warn_of_unused(root);
        }
        self.report.into_inner().finish()
    }

    pub fn report(&self, mut diagnostic: Diagnostic) {
        self.has_failed.set(self.has_failed.get() || diagnostic.is_error());
        if self.is_muted.get() {
            return;
        }
        if let (Some((label, span)), Some(place)) = (&*self.subject.borrow(), &diagnostic.place)
            && span.to_string() != format!("{}:{}", place.file, place.line)
        {
            diagnostic.notes.push(format!("in `{label}` at {span}"));
        }
        self.report.borrow_mut().push(diagnostic);
    }

    /// Whether any error has been reported, which a further one might only follow from.
    pub(crate) fn has_errors(&self) -> bool {
        self.report.borrow().has_errors()
    }

    /// Reports the attributes that an element has beyond its descriptor's.
    pub fn check(&self, item: TypedElement<'_>) {
        if !self.is_muted.get() {
            check_attributes(item.element, item.descriptor, &[], &mut self.report.borrow_mut());
        }
    }

    /// Whether a message would be shown, and so is worth a search for the likely fix.
    pub(super) fn is_reporting(&self) -> bool {
        !self.is_muted.get() && !self.report.borrow().is_full()
    }

    /// An attribute as written, else its default, else the element's text if that is what `name` stands for.
    pub(super) fn text<'i>(&self, item: TypedElement<'i>, name: &str) -> Option<Cow<'i, Text>> {
        if let Some(text) = item.element.value(name) {
            self.used.borrow_mut().insert(text);
            return Some(Cow::Borrowed(text));
        }
        if item.descriptor.text.is_some_and(|text| text.name == name) {
            return Some(item.element.content());
        }
        let attribute = item.describe(name)?;
        self.has_failed.set(self.has_failed.get() || attribute.required);
        Some(Cow::Owned(Text::new(attribute.default?, item.element.span.clone())))
    }

    pub fn name<'i>(&self, item: TypedElement<'i>, name: &str) -> Option<&'i str> {
        let text = self.text(item, name)?;
        if text.value.is_empty() {
            self.report(text.error(format!("`{name}` cannot be empty")));
        }
        item.element.attribute(name).filter(|value| !value.is_empty())
    }

    /// One of a choice's words, or "" if it is absent or wrong.
    pub fn word(&self, item: TypedElement<'_>, name: &str) -> &'static str {
        let attribute = item.describe(name);
        if let Some(default) = attribute.and_then(|attribute| attribute.default).filter(|_| !item.has(name)) {
            return default;
        }
        let words = match attribute.map(|attribute| attribute.kind) {
            Some(AttributeKind::Choice(words)) => words,
            _ => &["true", "false"],
        };
        let Some(text) = self.text(item, name) else { return "" };
        words.iter().copied().find(|word| word.eq_ignore_ascii_case(text.value.trim())).unwrap_or_else(|| {
            let error = text.error(format!("`{name}` cannot be `{}`", text.value));
            self.report(error.with_help(format!("it is one of `{}`", words.join("`, `"))));
            ""
        })
    }

    pub fn flag(&self, item: TypedElement<'_>, name: &str) -> bool {
        self.word(item, name) == "true"
    }

    pub fn integer(&self, item: TypedElement<'_>, name: &str) -> Option<i32> {
        let text = self.text(item, name)?;
        let fail = |_: &_| self.report(text.error(format!("`{name}` must be a whole number, not `{}`", text.value)));
        text.value.trim().parse().inspect_err(fail).ok()
    }

    /// A finite constant of type `ty`. `is_angle` draws a warning for a bare number.
    pub fn value(&self, item: TypedElement<'_>, name: &str, ty: Type, is_angle: bool) -> Option<Value> {
        let text = self.text(item, name)?;
        let evaluate = || {
            let parsed = Parsed::new(text.snippet(), Some(ty), self.limits)?;
            let compiled =
                Compiler::new(&mut NoWires, &self.library, self.limits).compile(&parsed, text.snippet(), is_angle)?;
            compiled.warnings.into_iter().for_each(|warning| self.report(warning));
            self.check_magnitude(item, name, compiled.bare_magnitude);
            let varies = || text.error(format!("`{name}` is fixed when the rig loads, so it cannot read a clock"));
            let value = compiled.bytecode.as_constant().ok_or_else(varies)?;
            if value.ty() != ty {
                return Err(Some(mismatch(&text, name, ty, value.ty())));
            }
            if !value.floats().iter().all(|x| x.is_finite()) {
                return Err(Some(text.error(format!("`{name}` is not finite"))));
            }
            Ok(value)
        };
        evaluate().map_err(|error| error.map(|error| self.report(error))).ok()
    }

    /// Warns of a number without a unit that is far too large for what its attribute measures.
    pub(super) fn check_magnitude(&self, item: TypedElement<'_>, name: &str, magnitude: f32) {
        let written = item.describe(name).zip(item.element.value(name));
        let Some((attribute, text)) = written else { return };
        let Some((taken, likely)) = likely_unit(item.descriptor, &attribute, magnitude, self.body_length.get()) else {
            return;
        };
        let message = format!("`{magnitude}` has no unit, so `{name}` takes it as {magnitude} {taken}");
        let help = format!("write `{magnitude}{likely}`, or `{magnitude}{taken}` if that is meant");
        self.report(Diagnostic::warning(message).at(&text.span).with_help(help));
    }

    fn declared(&self, item: TypedElement<'_>, name: &str, ty: Type) -> Option<Value> {
        let attribute = item.describe(name);
        let default = attribute.and_then(|attribute| attribute.default).filter(|_| !item.has(name));
        if let Some(known) = default.and_then(|text| self.defaults.borrow().get(&(text, ty.width())).copied()) {
            return Some(known);
        }
        let value = self.value(item, name, ty, attribute.is_some_and(|attribute| attribute.unit == Unit::Angle))?;
        self.defaults.borrow_mut().extend(default.map(|text| ((text, ty.width()), value)));
        Some(value)
    }

    pub fn float(&self, item: TypedElement<'_>, name: &str) -> Option<f32> {
        self.declared(item, name, Type::Float).map(|value| value.floats()[0])
    }

    pub fn vector(&self, item: TypedElement<'_>, name: &str) -> Option<V3<f32>> {
        self.declared(item, name, Type::Vec3).map(|value| glam::Vec3::from_slice(value.floats()).into())
    }

    /// Of unit length.
    pub fn rotation(&self, item: TypedElement<'_>, name: &str) -> Option<Q<f32>> {
        let q = Q::from(glam::Quat::from_slice(self.value(item, name, Type::Quat, false)?.floats()));
        if q.dot(q) < 1e-12 {
            self.report(item.error_at(name, format!("`{name}` is no rotation")).with_help("the identity is `0 0 0 1`"));
        }
        Some(q.normalized())
    }

    /// Of unit length.
    pub fn axis(&self, item: TypedElement<'_>, name: &str) -> Option<V3<f32>> {
        let text = self.text(item, name)?;
        let word = text.value.trim();
        let letter = word.strip_prefix(['+', '-']).unwrap_or(word);
        if let Some(axis) = ["x", "y", "z"].iter().position(|axis| letter.eq_ignore_ascii_case(axis)) {
            return Some(V3::axis(axis) * if word.starts_with('-') { -1.0 } else { 1.0 });
        }
        let axis = if word.contains([' ', '(']) { self.vector(item, name)?.normalized_or(V3::ZERO) } else { V3::ZERO };
        if axis == V3::ZERO {
            let error = text.error(format!("`{name}` cannot be `{word}`"));
            self.report(error.with_help("an axis is `+x` … `-z`, or a vector that is not zero, such as `1 1 0`"));
        }
        (axis != V3::ZERO).then_some(axis)
    }

    /// Warns of attributes that binding the element never read.
    pub(super) fn warn_of_unused(&self, element: &Element) {
        let is_unused = |text: &Text| !self.used.borrow().contains(&std::ptr::from_ref(text));
        for attribute in element.attributes.iter().filter(|attribute| is_unused(&attribute.value)) {
            let message = format!("`{}` has no effect on this `<{}>`", attribute.name, element.name());
            self.report(Diagnostic::warning(message).at(&attribute.span));
        }
        element.children().for_each(|child| self.warn_of_unused(child));
    }
}

/// The unit that a bare number has, and the one that was probably meant, if they differ.
fn likely_unit(
    element: &Descriptor,
    attribute: &Attribute,
    magnitude: f32,
    body_length: f32,
) -> Option<(&'static str, &'static str)> {
    const WORLD_LENGTHS: [&str; 7] = ["target", "pole", "position", "max-jump", "max-distance", "lock-speed", "bias"];
    const WORLD_SHAPES: [&str; 2] = ["plane", "box"];
    const MAX_BRIEF_TIME: f32 = 10.0;
    let is_in_body = !WORLD_LENGTHS.contains(&attribute.name) && !WORLD_SHAPES.contains(&element.name);
    let is_brief = ["half-life", "fade", "spread", "mirror-duration"].contains(&attribute.name)
        || attribute.default.is_some_and(|default| default.ends_with("ms"));
    match attribute.unit {
        Unit::Length if is_in_body && magnitude > body_length => Some(("m", "cm")),
        Unit::Time if is_brief && magnitude > MAX_BRIEF_TIME => Some(("s", "ms")),
        _ => None,
    }
}

pub(super) fn mismatch(text: &Text, name: &str, wanted: Type, found: Type) -> Diagnostic {
    let error = text.error(format!("`{name}` takes a {wanted}, but this is a {found}"));
    match (wanted, found) {
        (Type::Float, Type::Bool) => error.with_help("a bool never converts by itself: write `condition ? 1 : 0`"),
        (Type::Float, _) => error.with_help("name another port, or take a component such as `.x`"),
        (Type::Bool, _) => error.with_help("compare it, as in `x gt 0`"),
        (Type::Vec3, _) => error.with_help("a vector is written `1 2 3` or `vec3(x, y, z)`"),
        _ => error.with_help("a rotation is written `0 0 0 1` or `euler(x, y, z)`"),
    }
}

struct NoWires;

impl Scope for NoWires {
    type Wire = ();

    fn resolve(&mut self, name: &Name, span: &Span) -> Result<Binding<()>, Option<Diagnostic>> {
        let message = format!("this value is fixed when the rig loads, so it cannot read `{}`", name.parts.join("."));
        Err(Some(Diagnostic::error(message).at(span)))
    }

    fn clock(&mut self, _: bool) {}
}
