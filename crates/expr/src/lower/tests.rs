use kinerig_anim::Limits;
use kinerig_math::Random;

use super::*;
use crate::parser::Form;
use crate::testing::{compile, evaluate, parse};

fn opcodes_knowing(text: &str, known: impl Fn(usize) -> Option<Value>) -> Vec<Opcode> {
    let parsed = parse(&compile(text).assembly(), None, &Limits::default()).unwrap();
    let Form::Assembly(bytecode, _) = parsed.0 else { panic!("{text}") };
    let Lowered { nodes, results } = Lowered::new(&bytecode, known);
    nodes.into_iter().map(|(_, node)| node).chain(results).map(|(opcode, _)| opcode).collect()
}

fn opcodes(text: &str) -> Vec<Opcode> {
    opcodes_knowing(text, |_| None)
}

/// Each expression is both compiled and run as Rust, which rounds after every operation.
#[test]
fn a_fused_instruction_has_the_bits_of_the_operations_that_it_replaces() {
    let mut random = Random(2);
    macro_rules! check {
        ($a:ident $b:ident $c:ident $d:ident; $($opcode:ident: $($formula:expr),*;)*) => {$($(
            let text = stringify!($formula);
            assert_eq!(opcodes(text), [Opcode::$opcode], "{text}");
            let mut expression = compile(text);
            for _ in 0..50 {
                let inputs: [f32; 4] = std::array::from_fn(|_| random.normal());
                #[allow(unused_variables)]
                let [$a, $b, $c, $d] = inputs;
                assert_eq!(evaluate(&mut expression, &inputs), $formula, "{text} at {inputs:?}");
            }
        )*)*};
    }
    let abs = f32::abs;
    let sin = |x: f32| Real::sin_cos(x).0;
    check! {
        a b c d;
        MultiplyAdd: a * b + c, c + a * b;
        MultiplySubtract: a * b - c;
        SubtractProduct: c - a * b;
        MultiplyMultiply: a * b * c, a * (b * c);
        AddMultiply: (a + b) * c, c * (a + b);
        SubtractMultiply: (a - b) * c, c * (a - b);
        AddAdd: a + b + c, a + (b + c);
        SubtractAdd: a - b + c, c + (a - b);
        DivideAdd: a / b + c, c + a / b;
        SubtractQuotient: c - a / b;
        Distance: abs(a - b);
        SineOfProduct: sin(a * b);
        ProductSum: a * b + c * d;
        ProductDifference: a * b - c * d;
        SubtractMultiplyAdd: (a - b) * c + d, d + c * (a - b);
        MultiplyMultiplyAdd: a * b * c + d, d + a * (b * c);
        MultiplyAddAdd: a * b + c + d, d + (c + a * b);
        MultiplyAddMultiply: (a * b + c) * d, d * (c + a * b);
    }
}

#[test]
fn a_pair_with_no_instruction_in_that_order_is_not_fused() {
    assert_eq!(opcodes("a / b - c"), [Opcode::Divide, Opcode::Subtract]);
}

#[test]
fn a_repeated_subexpression_is_computed_once_and_not_fused_into_its_users() {
    assert_eq!(opcodes("(a * b + c) / (a * b)"), [Opcode::Multiply, Opcode::Add, Opcode::Divide]);
}

#[test]
fn unused_values_and_components_are_not_computed() {
    assert_eq!(opcodes("let unused = exp(a * b); a * b + c"), [Opcode::MultiplyAdd]);
    assert_eq!(opcodes("(v * a).y"), [Opcode::Multiply]);
}

#[test]
fn an_input_that_never_changes_is_folded() {
    let knowing = |on: bool| opcodes_knowing("on ? exp(a) : sqrt(a)", |input| (input == 0).then_some(Value::Bool(on)));
    assert_eq!(knowing(true), [Opcode::Exponential]);
    assert_eq!(knowing(false), [Opcode::Sqrt]);
}

#[test]
fn a_component_that_another_reads_is_zeroed_only_in_the_result() {
    // With a = 0 the first and last components are infinite, and so become 0. The second must still see infinity.
    assert_eq!(compile("let big = 1 / a; vec3(big, min(big, 7), big)").evaluate(), [0.0, 7.0, 0.0]);
}
