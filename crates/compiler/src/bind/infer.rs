//! Finds the type that goes round a loop, before the operators on that loop are bound.

use foldhash::HashMap;
use kinerig_anim::{CollectVec, Diagnostic, Span, Type};
use kinerig_expr::{Binding, Compiler, Name, Parsed, Scope};

use super::binder::{Binder, Named};
use super::context::Context;
use super::reader::{Reader, TypedElement};

/// Bounds on one search, counted in ports. A loop that exceeds them must state its `type`.
const MAX_DEPTH: usize = 32;
const MAX_VISITS: usize = 512;

impl Context<'_> {
    /// The type that the operator passes round its loop from `x`.
    pub fn type_in_loop(&self, item: TypedElement<'_>) -> Option<Type> {
        let mut scope =
            InferenceScope { binder: self.binder, read: self.read, known: HashMap::default(), depth: 0, visits: 0 };
        scope.passed_through(self.operator?, item)
    }
}

struct InferenceScope<'a> {
    binder: &'a Binder<'a>,
    read: &'a Reader<'a>,
    /// What is assumed of delays, and what follows for other operators whose output has the type of their input.
    known: HashMap<usize, Type>,
    depth: usize,
    visits: usize,
}

impl InferenceScope<'_> {
    fn port(&mut self, item: TypedElement<'_>, name: &str) -> Option<Type> {
        if self.depth >= MAX_DEPTH || self.visits >= MAX_VISITS {
            return None;
        }
        self.visits += 1;
        let read = self.read;
        let text = self.read.text(item, name)?;
        let parsed = Parsed::new(text.snippet(), None, read.limits).ok()?;
        self.depth += 1;
        let compiled = Compiler::new(self, &read.library, read.limits).compile(&parsed, text.snippet(), false);
        self.depth -= 1;
        Some(compiled.ok()?.bytecode.ty())
    }

    /// The type of the output named `port`, else of the first, and whether `port` named one.
    fn output(&mut self, operator: usize, port: Option<&str>) -> Option<(Type, bool)> {
        let item = self.binder.outline.operators[operator].item;
        let declared = |out: TypedElement<'_>| match out.element.attribute("type") {
            Some("scale") => Some(Type::Vec3),
            word => Type::from_name(word.unwrap_or("float")),
        };
        let outs = item.children("out").map(|out| (out.element.attribute("name"), declared(out)));
        let keys = item.children("key").filter_map(|key| Some((Some(key.element.attribute("id")?), Some(Type::Float))));
        let naming = item.descriptor.children.iter().filter(|child| child.names_output);
        let flags = naming.flat_map(|child| item.children(child.name));
        let keys = keys.chain(flags.map(|flag| (flag.element.attribute("name"), Some(Type::Bool))));
        let listed = item.descriptor.outputs.iter().map(|output| (Some(output.name), output.ty));
        let outputs = outs.chain(keys).chain(listed).collect_vec();
        let named = outputs.iter().find(|(name, _)| *name == port);
        let ty = named.or(outputs.first())?.1.or_else(|| self.passed_through(operator, item))?;
        Some((ty, named.is_some()))
    }

    fn passed_through(&mut self, operator: usize, item: TypedElement<'_>) -> Option<Type> {
        if let Some(stated) = item.element.attribute("type") {
            return Type::from_name(stated.trim());
        }
        if let Some(&known) = self.known.get(&operator) {
            return Some(known);
        }
        if !item.descriptor.attribute("x").is_some_and(|x| x.closes_loops) {
            let ty = self.port(item, item.descriptor.text.map_or("x", |text| text.name))?;
            self.known.insert(operator, ty);
            return Some(ty);
        }
        // The first type that comes back round the loop unchanged.
        let before = self.known.clone();
        [Type::Float, Type::Vec3, Type::Quat, Type::Bool].into_iter().find(|&assumed| {
            self.known.clone_from(&before);
            self.known.insert(operator, assumed);
            self.port(item, "x") == Some(assumed)
        })
    }
}

impl Scope for InferenceScope<'_> {
    type Wire = ();

    fn resolve(&mut self, name: &Name, _: &Span) -> Result<Binding<()>, Option<Diagnostic>> {
        let ((id, named), rest) = self.binder.lookup(name).ok_or(None)?;
        let (ty, takes_part) = match named {
            Named::Operator(operator) => self.output(operator, rest.first().map(String::as_str)).ok_or(None)?,
            Named::Input(index) => {
                let input = &self.binder.tables.borrow().inputs[index];
                let is_option = rest.first().is_some_and(|part| input.options.contains(part));
                (if is_option { Type::Bool } else { input.kind.ty() }, is_option)
            }
        };
        let (port, components) = rest.split_at(usize::from(takes_part));
        Ok(Binding { wire: (), ty, name: Name::spell(id, port), is_angle: false, unused_parts: components.len() })
    }

    fn clock(&mut self, _: bool) {}
}
