use kinerig_math::Random;

use super::*;
use crate::testing::{compile, evaluate};

/// An expression's text, with its value in double precision and a bound on the error of single precision.
struct Reference {
    text: String,
    value: f64,
    error: f64,
}

impl Reference {
    /// `inherited` bounds the effect of the operands' errors. The operation's own rounding is added to it.
    fn rounded(text: String, value: f64, inherited: f64) -> Self {
        Self { text, value, error: inherited + f64::from(f32::EPSILON) * (value.abs() + inherited) }
    }

    /// A random expression of the variables `a` to `d`, which `leaves` spells and gives the values of.
    ///
    /// Arguments are kept where each function's slope is at most 1, or e for `exp`, so that errors have simple bounds.
    fn random(random: &mut Random, leaves: &[(String, f32); 4], depth: u32) -> Self {
        // The error of an elementary function whose value is near 1.
        const APPROXIMATION: f64 = 4e-7;
        if depth == 0 {
            let constant = (random.below(33) as f32 - 16.0) / 8.0;
            let (text, value) = leaves.get(random.below(5)).cloned().unwrap_or((constant.to_string(), constant));
            return Self { text, value: value.into(), error: 0.0 };
        }
        let Self { text: a, value: x, error: dx } = Self::random(random, leaves, depth - 1);
        let other_depth = random.below(depth as usize) as u32;
        let Self { text: b, value: y, error: dy } = Self::random(random, leaves, other_depth);
        let positive = y.abs() + 1.0;
        let d_positive = dy + f64::from(f32::EPSILON) * positive;
        let (text, value, inherited) = match random.below(18) {
            0 | 1 => (format!("({a} + {b})"), x + y, dx + dy),
            2 | 3 => (format!("({a} - {b})"), x - y, dx + dy),
            4..=6 => (format!("({a} * {b})"), x * y, dx * y.abs() + dy * x.abs() + dx * dy),
            7 => (format!("({a} / (abs({b}) + 1))"), x / positive, dx + x.abs() * d_positive),
            8 => (format!("-{a}"), -x, dx),
            9 => (format!("min({a}, {b})"), x.min(y), dx.max(dy)),
            10 => (format!("max({a}, {b})"), x.max(y), dx.max(dy)),
            11 => (format!("sin({a})"), x.sin(), dx + APPROXIMATION),
            12 => (format!("exp(cos({a}))"), x.cos().exp(), 3.0 * (dx + 2.0 * APPROXIMATION)),
            13 => (format!("sqrt(abs({b}) + 1)"), positive.sqrt(), d_positive),
            14 => (format!("log(abs({b}) + 1)"), positive.ln(), d_positive + APPROXIMATION * positive.ln()),
            15 => (format!("atan2({a}, abs({b}) + 1)"), x.atan2(positive), dx + d_positive + 2.0 * APPROXIMATION),
            16 => (format!("clamp({a}, -1, 0.5)"), x.clamp(-1.0, 0.5), dx),
            _ => {
                // The condition compares exact inputs, so both precisions take the same side.
                let (left, left_value) = &leaves[random.below(4)];
                let (right, right_value) = &leaves[random.below(4)];
                let value = if left_value < right_value { x } else { y };
                (format!("({left} < {right} ? {a} : {b})"), value, dx.max(dy))
            }
        };
        Self::rounded(text, value, inherited)
    }
}

#[test]
fn random_expressions_match_double_precision_from_source_from_assembly_and_folded() {
    const CASES: u64 = 600;
    let mut random = Random(3);
    let mut tight_bounds = 0;
    for seed in 0..CASES {
        let inputs: [f32; 4] = std::array::from_fn(|_| random.normal());
        let variables = std::array::from_fn(|i| (["a", "b", "c", "d"][i].to_owned(), inputs[i]));
        let Reference { text, value, error } = Reference::random(&mut Random(seed), &variables, 5);
        let mut expression = compile(&text);
        let found = evaluate(&mut expression, &inputs);
        assert!((f64::from(found) - value).abs() <= error, "{text} at {inputs:?} is {found}, not {value} ± {error}");
        tight_bounds += u64::from(error < 1e-4);

        assert_eq!(evaluate(&mut compile(&expression.assembly()), &inputs).to_bits(), found.to_bits(), "{text}");

        let literals = inputs.map(|x| (x.to_string(), x));
        let mut folded = compile(&Reference::random(&mut Random(seed), &literals, 5).text);
        assert!(!folded.assembly().contains('='), "{text} has instructions left");
        assert_eq!(evaluate(&mut folded, &[]).to_bits(), found.to_bits(), "{text}");
    }
    assert!(tight_bounds > CASES * 9 / 10, "the bounds are too loose to catch a fault");
}

#[test]
fn power_matches_the_standard_library() {
    for base in [-3.0, -1.0, -0.75, 0.0, 0.75, 1.0, 1.5, 3.0f32] {
        for exponent in [-65.0, -7.0, -2.5, -1.0, 0.0, 0.5, 1.0, 2.0, 3.25, 63.0, 64.0, 65.0f32] {
            let exact = f64::from(base).powf(exponent.into());
            let found = f64::from(power(base, exponent));
            let agrees = if exact.is_finite() {
                (found - exact).abs() <= 2e-5 * exact.abs()
            } else {
                found == exact || (found.is_nan() && exact.is_nan())
            };
            assert!(agrees, "{base} ^ {exponent} is {found}, not {exact}");
        }
    }
    for exponent in 0..64 {
        assert_eq!(power(2f32, exponent as f32), (1u64 << exponent) as f32);
    }
}

#[test]
fn a_remainder_has_the_sign_of_its_divisor_and_is_smaller() {
    let mut modulo = compile("a % b");
    for dividend in -9..=9i32 {
        for divisor in [-4, -1, 2, 3i32] {
            let expected = (dividend % divisor + divisor) % divisor;
            assert_eq!(evaluate(&mut modulo, &[dividend as f32, divisor as f32]), expected as f32);
        }
    }
    // The exact remainder is just below 1, and rounds to 1.
    assert!((0.0..1.0).contains(&evaluate(&mut modulo, &[-1e-10, 1.0])));
}

#[test]
fn only_the_final_value_is_made_finite() {
    // Every float variable is 0.
    assert_eq!(compile("vec3(1 / a, a / b, 2)").evaluate(), [0.0, 0.0, 2.0]);
    assert_eq!(compile("exp(-1 / a) + 3").evaluate(), [3.0]);
    assert_eq!(compile("quat(1 / a, 1, 0, 0)").evaluate(), [0.0, 0.0, 0.0, 1.0]);
    assert_eq!(compile("-a").evaluate()[0].to_bits(), 0);
}
