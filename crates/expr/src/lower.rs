//! Bytecode to the VM's scalar instructions.

use std::cell::RefCell;

use kinerig_anim::{CollectVec, Type, Value};
use kinerig_math::{Q, Real};

use crate::bytecode::{Bytecode, Operand};
use crate::scalarize::{Components, components, constant, expand};
use crate::trace::{Node, Tape, Term, Traced};
use crate::vm::{Code, Instruction, Opcode};

/// Where the VM finds an operand, before rows are chosen.
#[derive(Clone, Copy)]
pub enum Register {
    Constant(f32),
    Input {
        input: usize,
        component: usize,
    },
    /// One of [`Lowered::temporaries`] rows.
    Temporary(usize),
    /// A component of the expression's value.
    Result(usize),
}

/// An expression as scalar instructions, with dead code removed and with pairs of instructions fused.
pub struct Lowered {
    /// The instructions that give temporaries, each with its index on the tape.
    nodes: Vec<(usize, Node)>,
    /// The instruction that gives each component of the value.
    results: Vec<Node>,
}

impl Lowered {
    /// `known` gives the value of each input that never changes, which is then folded as a constant.
    pub fn new(bytecode: &Bytecode, known: impl Fn(usize) -> Option<Value>) -> Self {
        let tape = RefCell::new(Tape::default());
        let mut values: Vec<Components<'_>> = Vec::new();
        let read = |values: &[_], operand: Operand| match operand {
            Operand::Constant(value) => constant(&value),
            Operand::Result(index) => values[index],
            Operand::Input(input) => known(input).as_ref().map_or_else(
                || {
                    let part = |component| Traced { term: Term::Input { input, component }, tape: Some(&tape) };
                    components(bytecode.type_of(operand), part)
                },
                |value| constant(value),
            ),
        };
        for instruction in &bytecode.instructions {
            let arguments = instruction.operands.iter().map(|&o| (read(&values, o), bytecode.type_of(o))).collect_vec();
            values.push(expand(instruction.builtin, &arguments, instruction.ty));
        }
        let mut result = read(&values, bytecode.result);
        if bytecode.ty() == Type::Quat {
            let q = Q::from_array(result);
            result = Q::select(q.dot(q).is_finite(), q, Q::identity()).to_array();
        }
        let results: Vec<Term> = result[..bytecode.ty().width()].iter().map(|part| part.term).collect_vec();
        let mut nodes = fuse(tape.take().nodes, &results);
        let result_of = |(component, &term): (usize, &Term)| {
            let is_shared = results.iter().enumerate().any(|(other, &also)| other != component && also == term)
                || nodes.iter().any(|(_, (opcode, terms))| terms[..opcode.arity()].contains(&term));
            let own = nodes.iter().find(|(index, _)| !is_shared && term == Term::Node(*index));
            own.map_or((None, (Opcode::Copy, [term; 4])), |&(index, node)| (Some(index), node))
        };
        let (moved, results): (Vec<_>, Vec<_>) = results.iter().enumerate().map(result_of).unzip();
        nodes.retain(|(index, _)| !moved.contains(&Some(*index)));
        Self { nodes, results }
    }

    pub fn temporaries(&self) -> usize {
        self.nodes.len()
    }

    /// The code, with each register in the row that `row` gives it.
    pub fn assign_rows(&self, mut row: impl FnMut(Register) -> u32) -> Code {
        let register = |term: Term| match term {
            Term::Constant(bits) => Register::Constant(f32::from_bits(bits)),
            Term::Input { input, component } => Register::Input { input, component },
            Term::Node(index) => Register::Temporary(self.nodes.partition_point(|(other, _)| *other < index)),
        };
        let temporaries = self.nodes.iter().enumerate().map(|(index, (_, node))| (Register::Temporary(index), node));
        let results = self.results.iter().enumerate().map(|(component, node)| (Register::Result(component), node));
        let instructions = temporaries.chain(results).map(|(result, (opcode, terms))| Instruction {
            opcode: *opcode,
            is_final: matches!(result, Register::Result(_)),
            operands: std::array::from_fn(|i| if i < opcode.arity() { row(register(terms[i])) } else { 0 }),
            result: row(result),
        });
        Code { instructions: instructions.collect_vec() }
    }
}

/// Drops unused nodes, and folds a node that has one user into that user where the VM has an instruction for both.
fn fuse(mut nodes: Vec<Node>, results: &[Term]) -> Vec<(usize, Node)> {
    fn count(uses: &mut [usize], terms: &[Term]) {
        for term in terms {
            if let Term::Node(index) = term {
                uses[*index] += 1;
            }
        }
    }
    let mut uses = vec![0; nodes.len()];
    count(&mut uses, results);
    for index in (0..nodes.len()).rev() {
        if uses[index] > 0 {
            count(&mut uses, &nodes[index].1);
        }
    }
    for index in 0..nodes.len() {
        // A fused node may fuse again, which is likelier the fewer operands it has.
        while let Some((inner, fused)) = (0..nodes[index].0.arity())
            .filter_map(|side| {
                let Term::Node(inner) = nodes[index].1[side] else { return None };
                Some((
                    inner,
                    fuse_pair(nodes[inner], nodes[index], side).filter(|_| uses[inner] == 1 && uses[index] > 0)?,
                ))
            })
            .min_by_key(|(_, (opcode, _))| opcode.arity())
        {
            nodes[index] = fused;
            uses[inner] = 0;
        }
    }
    nodes.into_iter().enumerate().filter(|(index, _)| uses[*index] > 0).collect_vec()
}

/// The single instruction that does both `inner` and `outer`, where `inner` gives operand number `side` of `outer`.
fn fuse_pair((inner, [a, b, c, unused]): Node, (outer, terms): Node, side: usize) -> Option<Node> {
    use Opcode::*;
    let other = terms[usize::from(side == 0)];
    Some(match (inner, outer, side) {
        (Multiply, Add, _) => (MultiplyAdd, [a, b, other, unused]),
        (Multiply, Subtract, 0) => (MultiplySubtract, [a, b, other, unused]),
        (Multiply, Subtract, _) => (SubtractProduct, [a, b, other, unused]),
        (Multiply, Multiply, _) => (MultiplyMultiply, [a, b, other, unused]),
        (Add, Multiply, _) => (AddMultiply, [a, b, other, unused]),
        (Subtract, Multiply, _) => (SubtractMultiply, [a, b, other, unused]),
        (Add, Add, _) => (AddAdd, [a, b, other, unused]),
        (Subtract, Add, _) => (SubtractAdd, [a, b, other, unused]),
        (Divide, Add, _) => (DivideAdd, [a, b, other, unused]),
        (Divide, Subtract, 1) => (SubtractQuotient, [a, b, other, unused]),
        (Subtract, Absolute, _) => (Distance, [a, b, unused, unused]),
        (Multiply, Sine, _) => (SineOfProduct, [a, b, unused, unused]),
        (Multiply, MultiplyAdd, 2) => (ProductSum, [terms[0], terms[1], a, b]),
        (Multiply, MultiplySubtract, 2) => (ProductDifference, [terms[0], terms[1], a, b]),
        (SubtractMultiply, Add, _) => (SubtractMultiplyAdd, [a, b, c, other]),
        (MultiplyMultiply, Add, _) => (MultiplyMultiplyAdd, [a, b, c, other]),
        (MultiplyAdd, Add, _) => (MultiplyAddAdd, [a, b, c, other]),
        (MultiplyAdd, Multiply, _) => (MultiplyAddMultiply, [a, b, c, other]),
        _ => return None,
    })
}

#[cfg(test)]
mod tests;
