//! A register machine over scalar lanes. It has no jumps, so every lane runs every instruction.

use kinerig_math::{Lane, Real, Rows};

macro_rules! opcodes {
    ($a:ident $b:ident $c:ident $d:ident; $($(#[$doc:meta])* $name:ident($($operand:ident)*) = $body:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Opcode { $($(#[$doc])* $name),* }

        impl Opcode {
            pub fn arity(self) -> usize {
                match self { $(Self::$name => [$(stringify!($operand)),*].len()),* }
            }

            #[inline(always)]
            pub fn apply<L: Lane>(self, rows: &Rows<'_, L>, operands: &[u32; 4]) -> L {
                let [$a, $b, $c, $d] = operands;
                match self { $(Self::$name => { $(let $operand = rows.get(*$operand);)* $body })* }
            }
        }
    };
}

// A bool is 0 or 1. The compound instructions round after each step; they only save a dispatch.
opcodes! {
    a b c d;
    Add(a b) = a + b;
    Subtract(a b) = a - b;
    Multiply(a b) = a * b;
    Divide(a b) = a / b;
    MultiplyAdd(a b c) = a * b + c;
    MultiplySubtract(a b c) = a * b - c;
    SubtractProduct(a b c) = c - a * b;
    MultiplyMultiply(a b c) = a * b * c;
    AddMultiply(a b c) = (a + b) * c;
    SubtractMultiply(a b c) = (a - b) * c;
    AddAdd(a b c) = a + b + c;
    SubtractAdd(a b c) = a - b + c;
    DivideAdd(a b c) = a / b + c;
    SubtractQuotient(a b c) = c - a / b;
    Distance(a b) = (a - b).abs();
    ProductSum(a b c d) = a * b + c * d;
    ProductDifference(a b c d) = a * b - c * d;
    SubtractMultiplyAdd(a b c d) = (a - b) * c + d;
    MultiplyMultiplyAdd(a b c d) = a * b * c + d;
    MultiplyAddAdd(a b c d) = a * b + c + d;
    MultiplyAddMultiply(a b c d) = (a * b + c) * d;
    Copy(a) = a;
    Negate(a) = -a;
    Absolute(a) = a.abs();
    Sqrt(a) = a.sqrt();
    Min(a b) = a.min(b);
    Max(a b) = a.max(b);
    Clamp(a b c) = a.clamp(b, c);
    Smoothstep(a b c) = {
        let t = ((c - a) / (b - a)).clamp(L::splat(0.0), L::splat(1.0));
        t * t * (L::splat(3.0) - t * 2.0)
    };
    Less(a b) = L::from_mask(a.lt(b));
    LessOrEqual(a b) = L::from_mask(a.le(b));
    Equals(a b) = L::from_mask(a.equals(b));
    Select(a b c) = L::select(a.above(0.0), b, c);
    Round(a) = a.round_ties_even();
    Floor(a) = a.floor();
    Sine(a) = a.sin_cos().0;
    Cosine(a) = a.sin_cos().1;
    SineOfProduct(a b) = (a * b).sin_cos().0;
    Atan2(a b) = L::atan2(a, b);
    Exponential(a) = a.exp();
    Logarithm(a) = a.ln();
    Power(a b) = power(a, b);
}

/// C's `pow`. Whole exponents below 64 multiply and a half takes the root, so that `2^10` is exactly 1024.
#[inline(always)]
fn power<L: Lane>(base: L, exponent: L) -> L {
    let one = L::splat(1.0);
    let magnitude = exponent.abs();
    let mut product = one;
    let mut square = base;
    let mut remaining_bits = magnitude;
    for _ in 0..6 {
        let half = (remaining_bits * 0.5).floor();
        product = L::select((half + half).lt(remaining_bits), product * square, product);
        square = square * square;
        remaining_bits = half;
    }
    let product = L::select(exponent.below(0.0), one / product, product);

    let is_whole = magnitude.round_ties_even().equals(magnitude);
    let is_odd = !(magnitude * 0.5).round_ties_even().equals(magnitude * 0.5);
    let general = (L::select(is_whole, base.abs(), base).ln() * exponent).exp();
    let general = L::select(base.abs().equals(one) & (is_whole | base.above(0.0)), one, general);
    let general = L::select(exponent.equals(L::splat(0.5)), base.sqrt(), general.negated_if(is_odd & base.below(0.0)));
    L::select(is_whole & magnitude.below(64.0), product, general)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    /// Whether the result is a component of the expression's value, which becomes 0 if it is not finite.
    pub is_final: bool,
    pub result: u32,
    pub operands: [u32; 4],
}

/// An expression's instructions, over rows.
#[derive(Clone, Debug)]
pub struct Code {
    pub(crate) instructions: Vec<Instruction>,
}

impl Code {
    #[inline(always)]
    pub fn run<L: Lane>(&self, rows: &mut Rows<'_, L>) {
        // A local copy of the slices stays in registers across the stores.
        let rows = &mut Rows::<L> { rows: rows.rows };
        for instruction in &self.instructions {
            let value = instruction.opcode.apply(rows, &instruction.operands);
            if instruction.is_final {
                rows.set(instruction.result, Real::select(value.is_finite(), value + 0.0, L::splat(0.0)));
            } else {
                rows.set(instruction.result, value);
            }
        }
    }

    /// Moves the instructions of `next` to the end of this code, unless the two together are too long, and returns
    /// whether it did. One block of memory is read faster than many, but a crowd can only prefetch between blocks.
    pub fn append(&mut self, next: &mut Self) -> bool {
        let fits = self.instructions.len() + next.instructions.len() <= 16;
        if fits {
            self.instructions.append(&mut next.instructions);
        }
        fits
    }

    /// Each instruction as code of its own.
    pub fn each_instruction(&self) -> impl Iterator<Item = Self> {
        self.instructions.iter().map(|&instruction| Self { instructions: vec![instruction] })
    }

    /// A text that is the same for any code that does the same to other rows.
    pub fn operations(&self) -> String {
        let letters = self.instructions.iter().flat_map(|it| [it.opcode as u8, u8::from(it.is_final)]);
        letters.map(char::from).collect()
    }

    /// Calls `visit` on each row that the code uses, with `true` if the row is written.
    pub fn visit_rows(&mut self, visit: &mut dyn FnMut(&mut u32, bool)) {
        for instruction in &mut self.instructions {
            instruction.operands[..instruction.opcode.arity()].iter_mut().for_each(|row| visit(row, false));
            visit(&mut instruction.result, true);
        }
    }
}

#[cfg(test)]
mod tests;
