//! An expression on its own, outside any rig.

use kinerig_anim::{CollectVec, Diagnostic, Limits, Report, Result, Source, Span, Type, Value};
use kinerig_math::{Rows, with_standard_floats};

use crate::bytecode::Bytecode;
use crate::compiler::{Binding, Compiler, Scope};
use crate::library::Library;
use crate::lower::{Lowered, Register};
use crate::parser::Parsed;
use crate::postfix::{Name, Snippet};
use crate::vm::Code;

/// A compiled expression with named variables, run by the same VM as a rig's.
///
/// ```
/// # use {kinerig_anim::Type, kinerig_expr::Expression};
/// let mut half = Expression::new("roll * 0.5", &[("roll", Type::Float)])?;
/// half.variables_mut()[0] = 3.0;
/// assert_eq!(half.evaluate(), [1.5]);
/// # Ok::<(), kinerig_anim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Expression {
    bytecode: Bytecode,
    code: Code,
    /// The variables, the value, then temporaries and constants.
    rows: Vec<f32>,
    variable_rows: usize,
    result_rows: usize,
    warnings: Vec<Diagnostic>,
}

/// The scope of a standalone expression. A wire is a variable's first row, or `None` for a `time` or `dt` that is not
/// among the variables, which reads 0.
struct Variables<'a>(&'a [(&'a str, Type)]);

impl Variables<'_> {
    fn find(&self, name: &str) -> Option<(usize, usize)> {
        let index = self.0.iter().position(|(variable, _)| *variable == name)?;
        Some((index, self.0[..index].iter().map(|(_, ty)| ty.width()).sum()))
    }
}

impl Scope for Variables<'_> {
    type Wire = Option<usize>;

    fn resolve(&mut self, name: &Name, span: &Span) -> Result<Binding<Self::Wire>, Option<Diagnostic>> {
        let ((index, row), rest) = name.split(|id| self.find(id)).ok_or_else(|| {
            let name = name.parts.join(".");
            let error = Diagnostic::error(format!("no variable named `{name}`")).at(span);
            error.suggesting(&name, "the expression", self.0.iter().map(|(variable, _)| *variable))
        })?;
        let (id, ty) = self.0[index];
        Ok(Binding { wire: Some(row), ty, name: Name::spell(id, &[]), is_angle: false, unused_parts: rest.len() })
    }

    fn clock(&mut self, is_time: bool) -> Self::Wire {
        self.find(if is_time { "time" } else { "dt" }).map(|(_, row)| row)
    }
}

impl Expression {
    /// Compiles source or assembly text. Variables start at zero, or at the identity; `time` and `dt` are 0 unless
    /// they are among them.
    pub fn new(text: &str, variables: &[(&str, Type)]) -> Result<Self> {
        Self::with_functions(text, variables, &[], &Limits::default())
    }

    /// Like [`Expression::new`], with libraries of functions, each given as a file's name and text.
    pub fn with_functions(
        text: &str,
        variables: &[(&str, Type)],
        libraries: &[(&str, &str)],
        limits: &Limits,
    ) -> Result<Self> {
        let mut library = Library::default();
        let mut report = Report::default();
        for (name, text) in libraries {
            let source = Source::new(*name, text);
            library.add(Snippet { text: &source.text, span: &source.span(0..source.text.len()) }, limits, &mut report);
        }
        let source = Source::new("expression", text);
        let snippet = Snippet { text: &source.text, span: &source.span(0..source.text.len()) };
        let compiled = with_standard_floats(|| {
            let parsed = Parsed::new(snippet, None, limits)?;
            let compiled =
                Compiler::new(&mut Variables(variables), &library, limits).compile(&parsed, snippet, false)?;
            let lowered =
                Lowered::new(&compiled.bytecode, |i| compiled.wires[i].is_none().then_some(Value::Float(0.0)));
            Ok((compiled, lowered))
        });
        let (compiled, lowered) =
            compiled.map_err(|error: Option<Diagnostic>| std::mem::take(&mut report).fail(error))?;
        compiled.warnings.into_iter().for_each(|warning| report.push(warning));

        let mut rows: Vec<f32> = variables.iter().flat_map(|(_, ty)| ty.zero().floats().to_vec()).collect_vec();
        let variable_rows = rows.len();
        let result_rows = compiled.bytecode.ty().width();
        rows.resize(variable_rows + result_rows + lowered.temporaries(), 0.0);
        let code = lowered.assign_rows(|register| match register {
            Register::Input { input, component } => (compiled.wires[input].unwrap_or_default() + component) as u32,
            Register::Result(component) => (variable_rows + component) as u32,
            Register::Temporary(index) => (variable_rows + result_rows + index) as u32,
            Register::Constant(value) => {
                rows.push(value);
                rows.len() as u32 - 1
            }
        });
        Ok(Self { bytecode: compiled.bytecode, code, rows, variable_rows, result_rows, warnings: report.finish()? })
    }

    /// The type of its value.
    pub fn ty(&self) -> Type {
        self.bytecode.ty()
    }

    /// Its bytecode as text, which [`Expression::new`] and rig files accept in place of the source.
    pub fn assembly(&self) -> String {
        self.bytecode.to_string()
    }

    /// What compiling it found suspect.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The components of its variables, in the order in which they were declared.
    #[inline]
    pub fn variables_mut(&mut self) -> &mut [f32] {
        &mut self.rows[..self.variable_rows]
    }

    /// The components of its value. Unlike a rig's frame, this leaves the thread's floating-point mode as it is.
    #[inline]
    pub fn evaluate(&mut self) -> &[f32] {
        self.code.run::<f32>(&mut Rows { rows: &mut self.rows });
        &self.rows[self.variable_rows..][..self.result_rows]
    }
}
