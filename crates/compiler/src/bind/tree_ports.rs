//! Compiles the expressions on pose operators, which read a character's data directly.

use kinerig_anim::{CollectVec, Diagnostic, Span, Type, Value};
use kinerig_expr::{Binding, Lowered, Name, Register, Scope};
use kinerig_runtime::executor::{StoreKind, Wire};
use kinerig_runtime::pose_tree::{LOCALS, Load, Port};
use kinerig_runtime::{AttributeKind, Unit};

use super::binder::Named;
use super::context::Context;
use super::pose_node_context::PoseNodeContext;
use super::reader::TypedElement;
use super::signal::Signal;
use super::wires::PortScope;

impl Context<'_> {
    /// The offset of a pose operator's output, which gets one now if it has none.
    pub(super) fn allocate_output(&self, operator: usize, index: usize) -> u32 {
        let source = &self.binder.outline.operators[operator];
        let output = &mut self.binder.pose_outputs.borrow_mut();
        let output = &mut output[operator][index];
        let key = format!("wire {}.{}", source.item.label(), output.name);
        *output.offset.get_or_insert_with(|| self.stage_field(source.stage, &key, output.rest))
    }

    /// Like [`Context::wire_from`], for a pose operator.
    pub(super) fn wire_from_tree(
        &self,
        source: usize,
        id: &str,
        rest: &[String],
        span: &Span,
    ) -> Result<(Signal, String, usize), Diagnostic> {
        let (index, name, at_rest, is_angle) = {
            let outputs = &self.binder.pose_outputs.borrow()[source];
            let Some(index) = outputs.iter().position(|output| Some(&output.name) == rest.first()) else {
                let port = rest.first().map_or("", String::as_str);
                let names = outputs.iter().map(|o| o.name.as_str());
                let message = match port {
                    "" | "pose" => format!("`{id}` is a pose, which an expression cannot read"),
                    _ => format!("`{id}` has no port named `{port}`"),
                };
                return Err(Diagnostic::error(message).at(span).suggesting(port, "it", names));
            };
            (index, outputs[index].name.clone(), outputs[index].rest, outputs[index].unit == Unit::Angle)
        };
        let offset = self.allocate_output(source, index);
        let mut signal = Signal::from(self.loaded(offset, || self.load(offset, at_rest)));
        signal.is_angle = is_angle;
        Ok((signal, name, 1))
    }
}

#[derive(Clone, Copy)]
enum Source {
    /// One of [`LOCALS`].
    Local(usize),
    /// The offset of a choice, and one of its options.
    Option(u32, f32),
    Wire(Wire),
}

struct TreeScope<'a> {
    inner: PortScope<'a>,
    has_locals: bool,
}

impl Scope for TreeScope<'_> {
    type Wire = Source;

    fn resolve(&mut self, name: &Name, span: &Span) -> Result<Binding<Source>, Option<Diagnostic>> {
        if let Some(local) = LOCALS.iter().position(|local| self.has_locals && name.parts == [*local]) {
            let ty = [Type::Float, Type::Bool][local];
            let name = LOCALS[local].to_owned();
            return Ok(Binding { wire: Source::Local(local), ty, name, is_angle: false, unused_parts: 0 });
        }
        let Binding { wire: Signal { wire, .. }, ty, name: spelling, is_angle, unused_parts } =
            self.inner.resolve(name, span)?;
        let binder = self.inner.context.binder;
        let option = binder.lookup(name).and_then(|((_, named), rest)| {
            let Named::Input(index) = named else { return None };
            let input = &binder.tables.borrow().inputs[index];
            Some(Source::Option(input.offset, input.options.iter().position(|o| Some(o) == rest.first())? as f32))
        });
        Ok(Binding { wire: option.unwrap_or(Source::Wire(wire)), ty, name: spelling, is_angle, unused_parts })
    }

    fn clock(&mut self, is_time: bool) -> Source {
        Source::Wire(self.inner.clock(is_time).wire)
    }
}

impl PoseNodeContext<'_> {
    /// A port of the type that its descriptor states; zero if it is left out or faulty.
    pub fn port(&self, item: TypedElement<'_>, name: &str) -> Port {
        self.compile_port(item, name, false)
            .unwrap_or_else(|| Port { result: self.registers(&[0.0; 4]), ..Port::default() })
    }

    pub fn optional_port(&self, item: TypedElement<'_>, name: &str) -> Option<Port> {
        item.has(name).then(|| self.port(item, name))
    }

    /// A port that may also read `state_time` and `finished`.
    pub fn condition(&self, item: TypedElement<'_>, name: &str) -> Option<Port> {
        self.compile_port(item, name, true)
    }

    fn registers(&self, values: &[f32]) -> u32 {
        let registers = &mut *self.pose_graph.registers.borrow_mut();
        registers.extend_from_slice(values);
        (registers.len() - values.len()) as u32
    }

    /// Where the tree finds a wire of the pass before it.
    fn offset_of(&self, wire: Wire) -> u32 {
        let loaded = self.pass.offsets.borrow().get(&wire.row).copied();
        let offset = loaded.unwrap_or_else(|| {
            let offset = self.field("tree feed", self.wire_at_rest(wire));
            self.store(wire, offset, StoreKind::Internal);
            self.pass.offsets.borrow_mut().insert(wire.row, offset);
            offset
        });
        self.pose_graph.loaded.borrow_mut().push(offset);
        offset
    }

    fn compile_port(&self, item: TypedElement<'_>, name: &str, has_locals: bool) -> Option<Port> {
        let text = self.read.text(item, name)?;
        let attribute = item.describe(name)?;
        let AttributeKind::Port(ty) = attribute.kind else { return None };
        let mut scope = TreeScope { inner: PortScope { context: self, port: name }, has_locals };
        let compiled = self.compile_in(&mut scope, Some(item), &text, name, ty)?;
        let bytecode = compiled.bytecode;
        let sources = compiled.wires;
        let mut port = Port::default();
        let known = |input: usize| match sources[input] {
            Source::Wire(wire) if self.is_constant(wire.row) => Some(self.wire_at_rest(wire)),
            _ => None::<Value>,
        };
        let mut place = |input: usize| match (sources[input], known(input)) {
            (_, Some(value)) => self.registers(value.floats()),
            (Source::Local(local), _) => {
                port.reads[local] = true;
                local as u32
            }
            (Source::Option(offset, option), _) => {
                let register = self.registers(&[0.0]);
                port.loads.push(Load { register, offset, option: Some(option) });
                register
            }
            (Source::Wire(wire), _) => {
                let first = self.registers(wire.ty.zero().floats());
                let offset = self.offset_of(wire);
                let load = |i: u32| Load { register: first + i, offset: offset + i, option: None };
                port.loads.extend((0..wire.ty.width() as u32).map(load));
                first
            }
        };
        let inputs: Vec<u32> = (0..sources.len()).map(&mut place).collect_vec();
        match (bytecode.as_wire(), bytecode.as_constant()) {
            (Some(input), _) => port.result = inputs[input],
            (_, Some(value)) if value.floats().iter().all(|x| x.is_finite()) => {
                port.result = self.registers(value.floats())
            }
            _ => {
                let lowered = Lowered::new(&bytecode, known);
                port.result = self.registers(bytecode.ty().zero().floats());
                let result = port.result;
                let temporaries = self.registers(&vec![0.0; lowered.temporaries()]);
                port.code = Some(lowered.assign_rows(|register| match register {
                    Register::Constant(value) => self.registers(&[value]),
                    Register::Input { input, component } => inputs[input] + component as u32,
                    Register::Temporary(index) => temporaries + index as u32,
                    Register::Result(component) => result + component as u32,
                }));
                self.keep_assembly(item, name, bytecode);
            }
        }
        Some(port)
    }
}
