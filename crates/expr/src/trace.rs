//! A number type that records the operations done on it, as instructions on a tape.
//!
//! Running the lane-generic vector and quaternion maths on a [`Traced`] yields scalar instructions, so that maths is
//! not written again for the VM. Constants are folded and common subexpressions are shared, component by component.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use foldhash::HashMap;
use kinerig_math::{Real, Rows};

use crate::vm::Opcode;

/// An operand of a traced instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    /// A float's bits.
    Constant(u32),
    Input {
        input: usize,
        component: usize,
    },
    Node(usize),
}

/// A traced instruction. Operands beyond the opcode's arity are unused.
pub(crate) type Node = (Opcode, [Term; 4]);

/// The instructions traced so far, each recorded once.
#[derive(Default)]
pub(crate) struct Tape {
    pub nodes: Vec<Node>,
    index_by_node: HashMap<Node, usize>,
}

/// A scalar value being traced. A constant has no tape.
#[derive(Clone, Copy)]
pub(crate) struct Traced<'a> {
    pub term: Term,
    pub tape: Option<&'a RefCell<Tape>>,
}

impl Traced<'_> {
    pub fn constant(self) -> Option<f32> {
        if let Term::Constant(bits) = self.term { Some(f32::from_bits(bits)) } else { None }
    }

    pub fn record<const N: usize>(opcode: Opcode, operands: [Self; N]) -> Self {
        let operands: [Self; 4] = std::array::from_fn(|i| operands.get(i).copied().unwrap_or(Self::splat(0.0)));
        let Some(tape) = operands.iter().find_map(|operand| operand.tape) else {
            // The VM itself folds, so a constant has the bits that a frame would give.
            let mut rows = operands.map(|operand| operand.constant().unwrap_or_default());
            return Self::splat(opcode.apply::<f32>(&Rows { rows: &mut rows }, &[0, 1, 2, 3]));
        };
        let node = (opcode, operands.map(|operand| operand.term));
        let Tape { nodes, index_by_node } = &mut *tape.borrow_mut();
        let index = *index_by_node.entry(node).or_insert_with(|| {
            nodes.push(node);
            nodes.len() - 1
        });
        Self { term: Term::Node(index), tape: Some(tape) }
    }
}

macro_rules! binary {
    ($($operator:ident::$method:ident = $opcode:ident),*) => {$(
        impl $operator for Traced<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::record(Opcode::$opcode, [self, other])
            }
        }
        impl $operator<f32> for Traced<'_> {
            type Output = Self;
            fn $method(self, other: f32) -> Self {
                self.$method(Self::splat(other))
            }
        }
    )*};
}
binary!(Add::add = Add, Sub::sub = Subtract, Mul::mul = Multiply, Div::div = Divide);
binary!(BitAnd::bitand = Multiply, BitOr::bitor = Max);

impl Neg for Traced<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self::record(Opcode::Negate, [self])
    }
}

impl Not for Traced<'_> {
    type Output = Self;
    fn not(self) -> Self {
        Self::record(Opcode::Subtract, [Self::splat(1.0), self])
    }
}

macro_rules! recorded_methods {
    ($($method:ident($($other:ident),*) = $opcode:ident),*) => {$(
        fn $method(self $(, $other: Self)*) -> Self {
            Self::record(Opcode::$opcode, [self $(, $other)*])
        }
    )*};
}

impl Real for Traced<'_> {
    /// A mask is a float that is 0 or 1.
    type Mask = Self;

    fn splat(value: f32) -> Self {
        Self { term: Term::Constant(value.to_bits()), tape: None }
    }

    fn select(mask: Self, yes: Self, no: Self) -> Self {
        match mask.constant() {
            Some(0.0) => no,
            Some(_) => yes,
            None => Self::record(Opcode::Select, [mask, yes, no]),
        }
    }

    fn sin_cos(self) -> (Self, Self) {
        (Self::record(Opcode::Sine, [self]), Self::record(Opcode::Cosine, [self]))
    }

    fn atan2(y: Self, x: Self) -> Self {
        Self::record(Opcode::Atan2, [y, x])
    }

    recorded_methods!(lt(other) = Less, le(other) = LessOrEqual, equals(other) = Equals);
    recorded_methods!(min(other) = Min, max(other) = Max, clamp(low, high) = Clamp);
    recorded_methods!(abs() = Absolute, sqrt() = Sqrt, exp() = Exponential, ln() = Logarithm);
    recorded_methods!(round_ties_even() = Round, floor() = Floor);
}
