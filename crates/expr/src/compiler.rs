//! Postfix to bytecode: resolves names, inlines functions, checks types and folds constants.

use std::ops::Range;

use foldhash::HashMap;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Limits, Span, Type, Value};

use crate::builtin::Builtin;
use crate::bytecode::{Bytecode, Operand};
use crate::library::Library;
use crate::parser::{Form, Parsed};
use crate::postfix::{Action, Name, Postfix, Snippet};

/// What a name stands for.
pub struct Binding<W> {
    pub wire: W,
    pub ty: Type,
    /// The canonical spelling, by which two uses are known to be the same input.
    pub name: String,
    /// Whether it carries an angle, for warnings about bare numbers.
    pub is_angle: bool,
    /// How many trailing parts of the dotted name were not resolved, and must be components such as `x`.
    pub unused_parts: usize,
}

/// Where an expression's names are looked up.
pub trait Scope {
    type Wire;
    /// `Err(None)` stands for a problem that has been reported already.
    fn resolve(&mut self, name: &Name, span: &Span) -> Result<Binding<Self::Wire>, Option<Diagnostic>>;
    /// The wire of `time`, or else of `dt`.
    fn clock(&mut self, is_time: bool) -> Self::Wire;
}

/// A compiled expression.
pub struct Compiled<W> {
    pub bytecode: Bytecode,
    /// The wire for each of the bytecode's inputs.
    pub wires: Vec<W>,
    pub warnings: Vec<Diagnostic>,
    pub is_angle: bool,
    /// The size of the number without a unit that sets the result's scale, as in `0 12 0` or `12 * x`; else 0.
    pub bare_magnitude: f32,
}

/// What is known of a value's unit.
#[derive(Clone, Copy, PartialEq)]
enum UnitHint {
    Unknown,
    Angle,
    /// A literal that is not zero and has no unit, or a value that must have the same unit as such a literal.
    Unitless(f32),
    /// Such a literal times values of unknown unit.
    Factor(f32),
    /// A literal with a unit, `pi` or a clock, or a multiple of one.
    Measured,
}

impl UnitHint {
    fn bare_number(self) -> Option<f32> {
        if let Self::Unitless(x) | Self::Factor(x) = self { Some(x.abs()) } else { None }
    }

    fn of_product(a: Self, b: Self, divides: bool) -> Self {
        let second = b.bare_number().map(|x| if divides { 1.0 / x } else { x });
        match (a.bare_number(), second) {
            _ if [a, b].iter().any(|hint| matches!(hint, Self::Angle | Self::Measured)) => Self::Measured,
            (None, None) => Self::Unknown,
            (first, second) => Self::Factor(first.unwrap_or(1.0) * second.unwrap_or(1.0)),
        }
    }
}

const COMPARE_HELP: &str = "a number never counts as true or false: compare it, as in `x gt 0`";

/// A value on the compiler's stack.
type StackValue = (Operand, UnitHint);
/// `Err(None)` stands for a problem that has been reported already.
type CompileResult<T> = Result<T, Option<Diagnostic>>;

pub struct Compiler<'a, S: Scope> {
    scope: &'a mut S,
    library: &'a Library,
    limits: &'a Limits,
    compiled: Compiled<S::Wire>,
    input_by_name: HashMap<String, usize>,
    /// The functions being inlined, outermost first.
    calls: Vec<&'a str>,
    /// The place of the outermost call.
    call_site: Span,
    actions_done: usize,
}

impl<'a, S: Scope> Compiler<'a, S> {
    pub fn new(scope: &'a mut S, library: &'a Library, limits: &'a Limits) -> Self {
        let bytecode = Bytecode::new();
        let compiled = Compiled { bytecode, wires: vec![], warnings: vec![], is_angle: false, bare_magnitude: 0.0 };
        Self {
            scope,
            library,
            limits,
            compiled,
            input_by_name: HashMap::default(),
            calls: Vec::new(),
            call_site: Span::default(),
            actions_done: 0,
        }
    }

    /// Compiles `parsed`, whose text is `snippet`. `wants_angle` says that the result is used as an angle, so that a
    /// number without a unit draws a warning.
    pub fn compile(
        mut self,
        parsed: &Parsed,
        snippet: Snippet<'_>,
        wants_angle: bool,
    ) -> CompileResult<Compiled<S::Wire>> {
        let (result, unit) = match &parsed.0 {
            Form::Source(postfix) => self.compile_postfix(postfix, snippet, Vec::new())?,
            Form::Assembly(bytecode, inputs) => return self.resolve_assembly(bytecode, inputs, snippet),
        };
        if wants_angle {
            self.warn_of_unitless_angle(&[(result, unit)], snippet.span);
        }
        self.compiled.bytecode.result = result;
        let bare_magnitude = unit.bare_number().unwrap_or(0.0);
        Ok(Compiled { is_angle: unit == UnitHint::Angle, bare_magnitude, ..self.compiled })
    }

    /// Resolves the inputs of bytecode that was read from assembly text, and checks their types.
    fn resolve_assembly(
        mut self,
        bytecode: &Bytecode,
        inputs: &Postfix,
        snippet: Snippet<'_>,
    ) -> CompileResult<Compiled<S::Wire>> {
        for ((action, bytes), (text, declared)) in inputs.iter().zip(&bytecode.inputs) {
            let (wire, ty) = match action {
                Action::Name(name) => match self.scope.resolve(name, &snippet.part(bytes))? {
                    Binding { unused_parts: 0, wire, ty, .. } => (wire, ty),
                    _ => return Err(Some(snippet.error(bytes, format!("`{text}` is not a whole wire")))),
                },
                clock => (self.scope.clock(matches!(clock, Action::Time)), Type::Float),
            };
            if ty != *declared {
                return Err(Some(
                    snippet.error(bytes, format!("`{text}` is a {ty}, but the assembly needs a {declared}")),
                ));
            }
            self.compiled.wires.push(wire);
        }
        Ok(Compiled { bytecode: bytecode.clone(), ..self.compiled })
    }

    fn compile_postfix(
        &mut self,
        postfix: &Postfix,
        snippet: Snippet<'_>,
        mut locals: Vec<StackValue>,
    ) -> CompileResult<StackValue> {
        // The parser leaves each action its operands, and one value at the end.
        let mut stack: Vec<StackValue> = Vec::new();
        for (action, bytes) in postfix {
            self.actions_done += 1;
            let limit = self.limits.expression_size;
            if self.compiled.bytecode.instructions.len().max(self.actions_done / 4) > limit {
                return Err(Some(exceeded("the expression's size", "expression_size", limit).at(snippet.span)));
            }
            let item = match action {
                Action::Constant { value: Value::Float(x), is_unitless: true }
                    if *x != 0.0 && self.calls.is_empty() =>
                {
                    (Operand::Constant(Value::Float(*x)), UnitHint::Unitless(*x))
                }
                Action::Constant { value, is_unitless: true } => (Operand::Constant(*value), UnitHint::Unknown),
                Action::Constant { value, .. } => (Operand::Constant(*value), UnitHint::Measured),
                Action::Time | Action::Dt => {
                    let is_time = matches!(action, Action::Time);
                    let wire = self.scope.clock(is_time);
                    let name = if is_time { "time" } else { "dt" }.to_owned();
                    let binding = Binding { wire, ty: Type::Float, name, is_angle: false, unused_parts: 0 };
                    (self.input(binding).0, UnitHint::Measured)
                }
                Action::Name(name) => self.resolve_name(name, snippet)?,
                Action::Local(index) => locals[*index],
                Action::Let => {
                    locals.extend(stack.pop());
                    continue;
                }
                Action::Operator(builtin) => {
                    self.apply(*builtin, &stack.split_off(stack.len() - builtin.arity()), snippet, bytes)?
                }
                Action::Call { function, arguments } => {
                    self.call(function, stack.split_off(stack.len() - arguments), snippet, bytes)?
                }
            };
            stack.push(item);
        }
        Ok(stack[0])
    }

    fn input(&mut self, binding: Binding<S::Wire>) -> StackValue {
        let index = *self.input_by_name.entry(binding.name).or_insert_with_key(|name| {
            self.compiled.bytecode.inputs.push((name.clone(), binding.ty));
            self.compiled.wires.push(binding.wire);
            self.compiled.wires.len() - 1
        });
        (Operand::Input(index), if binding.is_angle { UnitHint::Angle } else { UnitHint::Unknown })
    }

    fn resolve_name(&mut self, name: &Name, snippet: Snippet<'_>) -> CompileResult<StackValue> {
        let binding = self.scope.resolve(name, &snippet.part(&name.bytes))?;
        let whole = binding.name.clone();
        let components = &name.parts[name.parts.len() - binding.unused_parts..];
        components.iter().try_fold(self.input(binding), |item, part| match Builtin::component(part) {
            Some(component) => self.apply(component, &[item], snippet, &name.bytes),
            None => Err(Some(snippet.error(&name.bytes, format!("`{whole}` has no port or component named `{part}`")))),
        })
    }

    fn call(
        &mut self,
        name: &str,
        arguments: Vec<StackValue>,
        snippet: Snippet<'_>,
        bytes: &Range<usize>,
    ) -> CompileResult<StackValue> {
        let library = self.library;
        let Some((name, function)) = library.functions.get_key_value(name) else {
            return match Builtin::function(name) {
                Some(fold @ (Builtin::Min | Builtin::Max)) if arguments.len() > 2 => {
                    arguments[1..].iter().try_fold(arguments[0], |a, &b| self.apply(fold, &[a, b], snippet, bytes))
                }
                Some(builtin) => self.apply(builtin, &arguments, snippet, bytes),
                None => {
                    let builtins = Builtin::functions().map(|builtin| -> &str { builtin.mnemonic() });
                    let known = builtins.chain(library.functions.keys().map(String::as_str));
                    let error = snippet.error(bytes, format!("no function named `{name}`"));
                    Err(Some(error.suggesting(name, "the language", known)))
                }
            };
        };
        let refuse = |message: String| Err(Some(snippet.error(bytes, message)));
        if arguments.len() != function.parameters {
            let wanted = function.parameters;
            let plural = if function.parameters == 1 { "" } else { "s" };
            return refuse(format!("`{name}` takes {wanted} argument{plural}, not {}", arguments.len()));
        }
        if self.calls.contains(&name.as_str()) {
            return refuse(format!("functions cannot be recursive: {} → {name}", self.calls.join(" → ")));
        }
        if self.calls.len() >= self.limits.expression_depth {
            let limit = exceeded("the nesting of calls", "expression_depth", self.limits.expression_depth);
            return Err(Some(limit.at(&snippet.part(bytes))));
        }
        if self.calls.is_empty() {
            self.call_site = snippet.part(bytes);
        }
        self.calls.push(name);
        let result = self.compile_postfix(&function.body, library.snippet(function), arguments);
        self.calls.pop();
        match result {
            Err(Some(error)) if self.calls.is_empty() => {
                Err(Some(error.with_note(format!("in the call of `{name}` at {}", snippet.part(bytes)))))
            }
            result => result,
        }
    }

    fn apply(
        &mut self,
        builtin: Builtin,
        items: &[StackValue],
        snippet: Snippet<'_>,
        bytes: &Range<usize>,
    ) -> CompileResult<StackValue> {
        let operands: Vec<Operand> = items.iter().map(|item| item.0).collect_vec();
        let has_bool = operands.iter().any(|&operand| self.compiled.bytecode.type_of(operand) == Type::Bool);
        let lacks_condition =
            operands.first().is_some_and(|&first| self.compiled.bytecode.type_of(first) != Type::Bool);
        let result = self.compiled.bytecode.push(builtin, operands).map_err(|cause| {
            let error = snippet.error(bytes, cause);
            match builtin {
                Builtin::Select if lacks_condition => error.with_help(COMPARE_HELP),
                Builtin::And | Builtin::Or | Builtin::Not => error.with_help(COMPARE_HELP),
                _ if has_bool && builtin != Builtin::Select => {
                    error.with_help("a bool never converts by itself: write `condition ? 1 : 0`")
                }
                _ => error,
            }
        })?;

        use Builtin as B;
        // The operands that share a unit, and whether the result has it too.
        let (same_unit, inherits) = match builtin {
            B::Add | B::Subtract | B::Negate | B::Abs | B::Min | B::Max | B::Clamp | B::Vec3 => (items, true),
            B::X | B::Y | B::Z => (items, true),
            B::Less | B::LessOrEqual | B::Greater | B::GreaterOrEqual | B::Smoothstep | B::Euler => (items, false),
            B::Select => (&items[1..], true),
            B::Lerp => (&items[..2], true),
            B::Remap => (&items[..3], false),
            // A phase such as `time + 1` is plainly in radians; `sin(30)` is not.
            B::Sin | B::Cos | B::Tan if matches!(result, Operand::Constant(_)) => (items, false),
            B::AxisAngle => (&items[1..], false),
            _ => (&items[..0], false),
        };
        let is_angle = matches!(builtin, B::Euler | B::AxisAngle | B::Sin | B::Cos | B::Tan)
            || same_unit.iter().any(|item| item.1 == UnitHint::Angle);
        if is_angle {
            let place = if self.calls.is_empty() { snippet.part(bytes) } else { self.call_site.clone() };
            self.warn_of_unitless_angle(same_unit, &place);
        }
        let bare = same_unit.iter().filter_map(|item| Some((item.1.bare_number()?, item.1)));
        let unit = match bare.max_by(|a, b| a.0.total_cmp(&b.0)) {
            _ if is_angle && inherits => UnitHint::Angle,
            Some((_, largest)) if inherits => largest,
            _ if matches!(builtin, B::Multiply | B::Divide) => {
                UnitHint::of_product(items[0].1, items[1].1, builtin == B::Divide)
            }
            _ if inherits && same_unit.iter().any(|item| item.1 == UnitHint::Measured) => UnitHint::Measured,
            _ => UnitHint::Unknown,
        };
        Ok((result, unit))
    }

    /// Warns if any of these values, which are used as angles, is a number without a unit.
    fn warn_of_unitless_angle(&mut self, items: &[StackValue], span: &Span) {
        /// A smaller factor is more likely a gain than a number of degrees.
        const MIN_FACTOR: f32 = 10.0;
        let suspect = |item: &StackValue| match item.1 {
            UnitHint::Factor(x) if x < MIN_FACTOR => None,
            hint => hint.bare_number(),
        };
        if let Some(x) = items.iter().find_map(suspect) {
            let warning = Diagnostic::warning(format!("the angle `{x}` has no unit, so it is in radians")).at(span);
            self.compiled.warnings.push(warning.with_help(format!("write `{x}deg`, or `{x}rad` if that is meant")));
        }
    }
}

#[cfg(test)]
mod tests;
