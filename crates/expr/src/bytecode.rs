//! Typed bytecode in single-assignment form.

use kinerig_anim::{CollectVec, Type, Value};

use crate::builtin::Builtin;
use crate::scalarize::fold;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    /// `x1`, `x2`, …, counted from 0.
    Input(usize),
    /// The result of an earlier instruction.
    Result(usize),
    Constant(Value),
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub builtin: Builtin,
    pub operands: Vec<Operand>,
    pub ty: Type,
}

/// A well-typed program: [`Bytecode::push`] is the only way in, for source and assembly alike.
#[derive(Clone, Debug)]
pub struct Bytecode {
    /// Each input's name, as an expression spells it, and type.
    pub(crate) inputs: Vec<(String, Type)>,
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) result: Operand,
}

impl Bytecode {
    pub(crate) fn new() -> Self {
        Self { inputs: Vec::new(), instructions: Vec::new(), result: Operand::Constant(Value::Float(0.0)) }
    }

    pub fn ty(&self) -> Type {
        self.type_of(self.result)
    }

    pub(crate) fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Input(index) => self.inputs[index].1,
            Operand::Result(index) => self.instructions[index].ty,
            Operand::Constant(value) => value.ty(),
        }
    }

    /// The index of the input, if the expression only returns that input unchanged.
    pub fn as_wire(&self) -> Option<usize> {
        if let Operand::Input(index) = self.result { Some(index) } else { None }
    }

    /// The expression's value, if it folded to a constant.
    pub fn as_constant(&self) -> Option<Value> {
        if let Operand::Constant(value) = self.result { Some(value) } else { None }
    }

    /// Checks an instruction's types, and adds it unless it folds to a constant.
    pub(crate) fn push(&mut self, builtin: Builtin, operands: Vec<Operand>) -> Result<Operand, String> {
        let types: Vec<Type> = operands.iter().map(|&operand| self.type_of(operand)).collect_vec();
        let ty = builtin.result_type(&types)?;
        let constant = |operand: &Operand| if let Operand::Constant(value) = operand { Some(*value) } else { None };
        if let Some(values) = operands.iter().map(constant).collect::<Option<Vec<_>>>() {
            return Ok(Operand::Constant(fold(builtin, &values, ty)));
        }
        self.instructions.push(Instruction { builtin, operands, ty });
        Ok(Operand::Result(self.instructions.len() - 1))
    }
}
