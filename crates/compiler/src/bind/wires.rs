//! An operator's ports: compiling what comes in, and naming what goes out.

use kinerig_anim::{CollectVec, Diagnostic, Span, Type, Value};
use kinerig_expr::{Binding, Bytecode, Compiled, Compiler, Name, Parsed, Scope};
use kinerig_kernels::algebra;
use kinerig_runtime::executor::{Float, Quat, Slot, StoreKind, Typed, Vec3, Wire};
use kinerig_runtime::{Connection, InputKind, ReadingRole, StagePass, Unit};

use super::binder::Named;
use super::context::Context;
use super::origin_trace::TracedValue;
use super::reader::{TypedElement, mismatch};
use super::signal::{OutputPort, Signal};
use crate::document::Text;

impl Context<'_> {
    /// A port's slot; zero if it is faulty. A quaternion is of unit length.
    pub fn port<S: Typed>(&self, item: TypedElement<'_>, name: &str) -> S {
        self.optional_port(item, name).unwrap_or_else(|| self.zero())
    }

    /// `None` if the port is left out and has no default.
    pub fn optional_port<S: Typed>(&self, item: TypedElement<'_>, name: &str) -> Option<S> {
        let signal = self.signal(item, name, Some(S::TYPE));
        (signal.is_some() || item.has(name)).then(|| signal.map_or_else(|| self.zero(), |s| S::at(self.unit(s).row)))
    }

    /// The wire, normalised if it is a quaternion.
    pub fn unit(&self, signal: Signal) -> Wire {
        match signal.wire.typed::<Quat>() {
            Some(q) if !signal.is_unit => algebra::normalize(self, q).wire(),
            _ => signal.wire,
        }
    }

    /// A port as it is, of type `ty` or of any; `None` if it is left out or faulty.
    pub fn signal(&self, item: TypedElement<'_>, name: &str, ty: Option<Type>) -> Option<Signal> {
        let text = self.read.text(item, name)?;
        if self.declaring.is_some() {
            // Not a constant, so that the operator declares all that it could need.
            return Some(self.load(0, ty.unwrap_or(Type::Float).zero()).into());
        }
        let unit = item.describe(name).map_or(Unit::None, |attribute| attribute.unit);
        let (signal, assembly) = self.compile(Some(item), &text, name, ty)?;
        assembly.into_iter().for_each(|assembly| self.keep_assembly(item, name, assembly));
        self.tap(Some(item), name, ReadingRole::Input, signal, unit);
        Some(signal)
    }

    pub(super) fn keep_assembly(&self, item: TypedElement<'_>, port: &str, bytecode: Bytecode) {
        if let Some(compiled) = &self.binder.compiled {
            compiled.borrow_mut().entry(item.element).or_default().push((port.to_owned(), bytecode));
        }
    }

    /// Compiles an expression in a scope. On failure it reports the problems and gives `None`.
    pub(super) fn compile_in<S: Scope>(
        &self,
        scope: &mut S,
        item: Option<TypedElement<'_>>,
        text: &Text,
        port: &str,
        ty: Option<Type>,
    ) -> Option<Compiled<S::Wire>> {
        let wants_angle = item.and_then(|item| item.describe(port)).is_some_and(|known| known.unit == Unit::Angle);
        let mut compile = || {
            let parsed = Parsed::new(text.snippet(), ty, self.read.limits)?;
            let compiler = Compiler::new(scope, &self.read.library, self.read.limits);
            let compiled = compiler.compile(&parsed, text.snippet(), wants_angle).inspect_err(|_| {
                // The compiler stops at its first problem, and each wrong name deserves a message.
                for name in parsed.names().take_while(|_| self.read.is_reporting()) {
                    let error = scope.resolve(name, &text.snippet().part(&name.bytes)).err().flatten();
                    error.into_iter().for_each(|error| self.read.report(error));
                }
            })?;
            match ty.filter(|ty| *ty != compiled.bytecode.ty()) {
                Some(wanted) => Err(Some(mismatch(text, port, wanted, compiled.bytecode.ty()))),
                None => Ok(compiled),
            }
        };
        let fail = |error: Option<Diagnostic>| {
            self.read.has_failed.set(true);
            error.into_iter().for_each(|error| self.read.report(error));
        };
        let mut compiled = compile().map_err(fail).ok()?;
        compiled.warnings.drain(..).for_each(|warning| self.read.report(warning));
        item.into_iter().for_each(|item| self.read.check_magnitude(item, port, compiled.bare_magnitude));
        Some(compiled)
    }

    /// Compiles and emits an expression. It also gives the bytecode, unless that is a plain wire or a constant.
    pub(super) fn compile(
        &self,
        item: Option<TypedElement<'_>>,
        text: &Text,
        port: &str,
        ty: Option<Type>,
    ) -> Option<(Signal, Option<Bytecode>)> {
        let compiled = self.compile_in(&mut PortScope { context: self, port }, item, text, port, ty)?;
        let bytecode = compiled.bytecode;
        let wires = compiled.wires;
        if let Some(input) = bytecode.as_wire() {
            return Some((wires[input], None));
        }
        let operands = wires.iter().map(|signal| signal.wire).collect_vec();
        let wire = self.expression(&bytecode, &operands);
        self.trace_expression(wire, &bytecode, &operands);
        Some((
            Signal { is_angle: compiled.is_angle, ..wire.into() },
            bytecode.as_constant().is_none().then_some(bytecode),
        ))
    }

    /// Names the operator's next output, which its descriptor lists. The first is what its bare id means.
    pub fn output(&self, name: &str, slot: impl Typed) {
        let is_angle = self.output_unit(name) == Unit::Angle;
        self.output_signal(name, Signal { wire: slot.wire(), is_angle, is_unit: true });
    }

    fn output_unit(&self, name: &str) -> Unit {
        let outputs = self.operator.map(|operator| self.binder.outline.operators[operator].item.descriptor.outputs);
        outputs.unwrap_or_default().iter().find(|output| output.name == name).map_or(Unit::None, |output| output.unit)
    }

    /// Like [`Context::output`], for a port whose name or type the rig chooses.
    pub fn output_signal(&self, name: &str, signal: Signal) {
        if let (Some(operator), None) = (self.operator, &self.declaring) {
            self.binder.outputs.borrow_mut()[operator].push(OutputPort { name: name.to_owned(), signal, export: None });
            self.tap(None, name, ReadingRole::Output, signal, self.output_unit(name));
        }
    }

    pub(super) fn unknown_name(&self, name: &Name, span: &Span) -> Diagnostic {
        let id = &name.parts[0];
        let mut known: Vec<&str> =
            self.binder.names.keys().copied().take_while(|_| self.read.is_reporting()).collect_vec();
        tiny_sort::stable::sort(&mut known);
        let error = Diagnostic::error(format!("no input or operator named `{id}`")).at(span);
        match known.iter().find(|known| known.starts_with(id.as_str()) && kinerig_expr::quote_name(known) != **known) {
            Some(odd) => error.with_help(format!("a name that is not a plain word goes in backticks: `` `{odd}` ``")),
            None => error.suggesting(id, "the rig", known),
        }
    }

    /// An input, and how many of the `rest` of its name's parts that took.
    fn input(&self, index: usize, rest: &[String]) -> (Signal, usize) {
        let input = &self.binder.tables.borrow().inputs[index];
        let from_host = self.binder.bound_skeleton.from_host;
        let wire = self.loaded(input.offset, || {
            let raw = self.load(input.offset, input.default);
            match input.kind {
                InputKind::Position => {
                    let point = from_host.translation(self, Vec3::at(raw.row)).wire();
                    self.set_provenance(point, Some(self.binder.origin_trace.borrow_mut().add(TracedValue::Point)));
                    point
                }
                InputKind::Direction => from_host.translation(self, Vec3::at(raw.row)).wire(),
                InputKind::Rotation => {
                    from_host.rotation(self, algebra::normalize(self, Quat::at(raw.row)), from_host).wire()
                }
                _ => self.unit(raw.into()),
            }
        });
        match input.options.iter().position(|option| Some(option) == rest.first()) {
            Some(option) => (algebra::is_chosen(self, option as f32, Float::at(wire.row)).wire().into(), 1),
            None => (Signal { is_unit: true, ..wire.into() }, 0),
        }
    }

    /// An operator's output and the name of its port, and how many of the `rest` of the name's parts that took.
    pub(super) fn wire_from(
        &self,
        source: usize,
        id: &str,
        rest: &[String],
        span: &Span,
    ) -> Result<(Signal, String, usize), Option<Diagnostic>> {
        let operator = &self.binder.outline.operators[source];
        let stages = &self.binder.outline.stages;
        let refuse = |message: String| Diagnostic::error(message).at(span);
        if operator.stage > self.stage || (operator.stage == self.stage && self.stage_pass == StagePass::Weight) {
            let error = match stages[operator.stage].name {
                _ if operator.stage == self.stage => refuse(format!("a stage's weight cannot read its own `{id}`")),
                "" => refuse(format!("`{id}` stands outside any stage, and so runs later than this")),
                stage => refuse(format!("`{id}` is in the later stage `{stage}`")),
            };
            return Err(Some(
                error.with_help("a wire never comes from a later stage; move its source to an earlier one"),
            ));
        }
        if operator.is_pose() {
            return self.wire_from_tree(source, id, rest, span).map_err(Some);
        }
        let ports = &mut self.binder.outputs.borrow_mut()[source];
        let is_bound_without_errors = self.binder.is_bound_without_errors.borrow()[source];
        let named = ports.iter().position(|port| Some(&port.name) == rest.first());
        let is_component = |part: &String| ["x", "y", "z", "w"].contains(&part.as_str());
        let index = match (named, rest.first()) {
            (Some(index), _) => index,
            _ if !is_bound_without_errors && ports.is_empty() => return Err(None),
            _ if ports.is_empty() => return Err(Some(refuse(format!("`{}` has no outputs", operator.item.label())))),
            (None, Some(port)) if !is_component(port) => {
                let names = ports.iter().map(|port| port.name.as_str());
                return Err(Some(refuse(format!("`{id}` has no port named `{port}`")).suggesting(port, "it", names)));
            }
            _ => 0,
        };
        let port = &mut ports[index];
        let mut signal = port.signal;
        let pass = self.binder.stage_pass_of(source).pass(operator.stage);
        if pass < self.stage_pass.pass(self.stage) {
            let origin = &self.binder.passes[pass].code;
            let at_rest: Value = origin.wire_at_rest(signal.wire);
            signal.wire = if origin.is_constant(signal.wire.row) {
                self.constant_wire(at_rest)
            } else {
                let offset = *port.export.get_or_insert_with(|| {
                    let offset = self.stage_field(operator.stage, &format!("wire {id}.{}", port.name), at_rest);
                    origin.store(signal.wire, offset, StoreKind::Internal);
                    offset
                });
                if operator.stage < self.stage {
                    self.fade_with_stage(operator.stage, offset, at_rest.ty());
                }
                let loaded = self.loaded(offset, || self.load(offset, at_rest));
                self.set_provenance(
                    loaded,
                    self.binder.passes[pass].provenance.borrow().get(&signal.wire.row).copied(),
                );
                loaded
            };
        }
        Ok((signal, port.name.clone(), usize::from(named.is_some())))
    }
}

pub(super) struct PortScope<'a> {
    pub context: &'a Context<'a>,
    pub port: &'a str,
}

impl Scope for PortScope<'_> {
    type Wire = Signal;

    fn resolve(&mut self, name: &Name, span: &Span) -> Result<Binding<Signal>, Option<Diagnostic>> {
        let context = self.context;
        let ((id, named), rest) = context.binder.lookup(name).ok_or_else(|| context.unknown_name(name, span))?;
        let (signal, output, used) = match named {
            Named::Input(index) => {
                let (signal, used) = context.input(index, rest);
                (signal, rest[..used].first().cloned(), used)
            }
            Named::Operator(source) => {
                let (signal, port, used) = context.wire_from(source, id, rest, span)?;
                (signal, Some(port), used)
            }
        };
        let spelling = Name::spell(id, output.as_slice());
        if let Some(operator) = context.operator {
            let connection = Connection::new(id, output, self.port, Some(signal.wire.ty));
            let connections = &mut context.binder.connections.borrow_mut()[operator];
            connections.extend((!connections.contains(&connection)).then_some(connection));
        }
        Ok(Binding {
            wire: signal,
            ty: signal.wire.ty,
            name: spelling,
            is_angle: signal.is_angle,
            unused_parts: rest.len() - used,
        })
    }

    fn clock(&mut self, is_time: bool) -> Signal {
        self.context.clock(is_time).into()
    }
}
