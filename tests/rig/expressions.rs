//! The expression language, against a tree walker and against worked values.

use kinerig::glam::{DQuat, DVec3, EulerRot};
use kinerig::{Expression, Type};
use proptest::prelude::*;

use crate::arm_rig::assert_near;
use crate::fixture::Random;
use crate::functions::sample;

/// A program, with the precedence of its outermost operator and the value of its tree. Bools are 0 or 1.
struct Tree {
    text: String,
    precedence: u8,
    value: f32,
}

impl Tree {
    /// With brackets only where the precedence needs them.
    fn within(&self, least: u8) -> String {
        if self.precedence < least { format!("({})", self.text) } else { self.text.clone() }
    }

    fn infix(a: Self, symbol: &str, precedence: u8, b: Self, of: fn(f32, f32) -> f32) -> Self {
        Self {
            text: format!("{} {symbol} {}", a.within(precedence), b.within(precedence + 1)),
            precedence,
            value: of(a.value, b.value),
        }
    }

    fn call(name: &str, arguments: &[&Self], value: f32) -> Self {
        Self {
            text: format!("{name}({})", arguments.iter().map(|a| a.within(0)).collect::<Vec<_>>().join(", ")),
            precedence: 10,
            value,
        }
    }
}

const VARIABLES: [(&str, f32); 3] = [("A", 1.75), ("B", -0.3), ("C", 7.0)];

/// Only operations that IEEE defines exactly, so that the bits must agree.
fn number(random: &mut Random, depth: u32) -> Tree {
    if depth == 0 || random.below(8) == 0 {
        let (text, value) =
            [&VARIABLES[..], &[("2", 2.0), ("0", 0.0), ("50cm", 0.5), ("1e1", 10.0)]].concat()[random.below(7)];
        return Tree { text: text.into(), precedence: 10, value };
    }
    let a = number(random, depth - 1);
    let b = number(random, depth - 1);
    match random.below(12) {
        0 => Tree::infix(a, "+", 6, b, |a, b| a + b),
        1 => Tree::infix(a, "-", 6, b, |a, b| a - b),
        2 | 3 => Tree::infix(a, "*", 7, b, |a, b| a * b),
        4 => Tree::infix(a, "/", 7, b, |a, b| a / b),
        5 => Tree { text: format!("-{}", a.within(8)), precedence: 8, value: -a.value },
        6 => Tree { text: format!("{}^2", a.within(10)), precedence: 9, value: a.value * a.value },
        7 => Tree::call("sqrt", &[&a], a.value.sqrt()),
        8 => Tree::call("abs", &[&a], a.value.abs()),
        9 => Tree::call("min", &[&a, &b], if a.value < b.value { a.value } else { b.value }),
        _ => {
            let c = condition(random, depth - 1);
            Tree {
                text: format!("{} ? {} : {}", c.within(2), a.text, b.text),
                precedence: 1,
                value: if c.value > 0.0 { a.value } else { b.value },
            }
        }
    }
}

fn condition(random: &mut Random, depth: u32) -> Tree {
    let choice = random.below(if depth == 0 { 4 } else { 7 });
    let mut operand = || if choice < 4 { number(random, depth) } else { condition(random, depth - 1) };
    let a = operand();
    let b = operand();
    match choice {
        0 => Tree::infix(a, "lt", 5, b, |a, b| f32::from(a < b)),
        1 => Tree::infix(a, ">=", 5, b, |a, b| f32::from(a >= b)),
        2 => Tree::infix(a, "==", 5, b, |a, b| f32::from(a == b)),
        3 => Tree::infix(a, "!=", 5, b, |a, b| f32::from(a != b)),
        4 => Tree::infix(a, "and", 3, b, f32::min),
        5 => Tree::infix(a, "or", 2, b, f32::max),
        _ => Tree { text: format!("not {}", a.within(4)), precedence: 4, value: 1.0 - a.value },
    }
}

fn compile(text: &str) -> kinerig::Result<Expression> {
    let mut expression = Expression::new(text, &VARIABLES.map(|(name, _)| (name, Type::Float)))?;
    expression.variables_mut().copy_from_slice(&VARIABLES.map(|(_, value)| value));
    Ok(expression)
}

proptest! {
#![proptest_config(ProptestConfig { cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

#[test]
fn source_folded_source_and_assembly_agree_with_the_tree(seed: u64) {
    let tree = number(&mut Random(seed), 4);
    let folded = VARIABLES.iter().fold(tree.text.clone(), |text, (name, x)| text.replace(name, &format!("({x})")));
    let assembly = compile(&tree.text).unwrap().assembly();
    prop_assert_eq!(&compile(&assembly).unwrap().assembly(), &assembly);
    for text in [&tree.text, &folded, &assembly] {
        let wanted = if tree.value.is_finite() { tree.value } else { 0.0 };
        prop_assert_eq!(compile(text).unwrap().evaluate()[0], wanted, "{}", text);
    }
}

#[test]
fn damaged_text_is_refused_or_gives_a_finite_value(seed: u64) {
    let random = &mut Random(seed);
    let source = number(random, 3).text;
    for text in [compile(&source).unwrap().assembly(), source] {
        match compile(&damaged(&text, random)) {
            Ok(mut expression) => prop_assert!(expression.evaluate().iter().all(|x| x.is_finite())),
            Err(error) => prop_assert!(error.diagnostics()[0].place.is_some()),
        }
    }
}
}

/// The text with a few characters replaced by a token, or by another part of itself.
pub fn damaged(text: &str, random: &mut Random) -> String {
    const TOKENS: [&str; 16] =
        ["", "0", "-", "1e38", ".x", "(", ")", "左", "`", ";", "?", ",", "r9", " ", "true", "1e-30"];
    let [start, other] = [(); 2].map(|()| text.floor_char_boundary(random.below(text.len())));
    let [end, other_end] = [start + random.below(4), other + random.below(12)].map(|end| text.floor_char_boundary(end));
    [&text[..start], TOKENS.get(random.below(20)).unwrap_or(&&text[other..other_end]), &text[end..]].concat()
}

/// Checks an expression of `x` = 0.5, run and folded, alone and in a crowd.
#[track_caller]
fn check(text: &str, wanted: &[f64]) {
    let includes =
        ["muscle", "rotation", "shape"].map(|name| format!(r#"<include src="kinerig:exprs/{name}.expr"/>"#)).concat();
    let body = format!(
        r#"{includes}<expr id="run">{text}</expr><expr id="folded">let x = 0.5; {text}</expr><output name="a" value="run"/><output name="b" value="folded"/>"#
    );
    let results = sample(&body, &[0.5f32, -2.0, 0.0, 1e30]);
    let (run, folded) = results[0].split_at(wanted.len());
    assert!(
        run == folded && run.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= 2e-6 * b.abs().max(1.0)),
        "{text} gave {:?}, not {wanted:?}",
        results[0]
    );
}

#[test]
fn operators_and_scalar_functions_have_their_stated_meanings() {
    let x = 0.5f64;
    let cases = [
        ("-x^2", -0.25),
        ("2^3^(4*x)", 512.),
        ("2^-x*4", 4. / 2f64.sqrt()),
        ("(-4*x)^3", -8.),
        ("(-x)^x", 0.),
        ("pow(x, 2.3)", x.powf(2.3)),
        ("-7*x % 2", 0.5),
        ("7*x % -2", -0.5),
        ("x % 0", 0.),
        ("x % (1/0)", 0.5),
        ("round(x) + round(3*x) + round(5*x)", 4.),
        ("floor(-x) + 10 * ceil(x) + 100 * sign(-x)", -91.),
        ("1 / (1 / (x - x) + 1) + x", 0.5),
        ("x / 0", 0.),
        ("sqrt(-x)", 0.),
        ("x + 1mm + 1cm + 1m + 1ms + 1s + 1rad + 180deg - pi", 3.512),
        ("x le 0.5 and x ge 0.5 and not x gt 1 ? 1 : 2", 1.),
        ("let k = 4 * x; # a comment\n k lt 1 ? k : k lt 2 ? 10 : 3 * k", 6.),
        ("x + time + dt", 0.5),
        ("sin(x)", x.sin()),
        ("cos(x)", x.cos()),
        ("tan(x)", x.tan()),
        ("asin(x)", x.asin()),
        ("acos(-x)", (-x).acos()),
        ("atan(x)", x.atan()),
        ("atan2(-x, -1)", (-x).atan2(-1.)),
        ("exp(x)", x.exp()),
        ("log(x)", x.ln()),
        ("max(-1, x, 0)", 0.5),
        ("clamp(x, 1, 2)", 1.),
        ("lerp(2, 4, 3*x)", 5.),
        ("smoothstep(0, 2, x)", 0.15625),
        ("remap(x, 1, 2, 10, 20)", 5.),
        ("length(vec3(3, 4, 0) * x)", 2.5),
        ("distance(vec3(x, 0, 0), vec3(x, 3, 4))", 5.),
        ("dot(vec3(x, 2, 3), vec3(2, 1, -1))", 0.),
    ];
    cases.into_iter().for_each(|(text, wanted)| check(text, &[wanted]));
    assert!(["true + 1", "1 ? 2 : 3", "1 and true", "1 < 2 < 3", "0,5"].iter().all(|text| compile(text).is_err()));
}

#[test]
fn vectors_and_quaternions_agree_with_glam() {
    let v = DVec3::new(0.5, 2., -1.);
    let q = DQuat::from_euler(EulerRot::ZYX, -1., 2., 0.5);
    let r = DQuat::from_rotation_y(0.5);
    let given = |text| {
        format!("let v = vec3(x, 2, -1); let q = euler(x, 2rad, -1rad); let r = axis_angle(vec3(0, 3, 0), x); {text}")
    };
    let vectors = [
        ("normalize(v)", v.normalize()),
        ("cross(v, vec3(0, 0, 1))", v.cross(DVec3::Z)),
        ("rotate(q, v)", q * v),
        ("expmap(-q)", q.to_scaled_axis()),
        ("v / vec3(1, 0, 1)", v.with_y(0.)),
        ("keep_volume(8 * x)", DVec3::new(0.5, 4., 0.5)),
        ("swell(x)", DVec3::new(0.5, 4., 0.5)),
    ];
    vectors.into_iter().for_each(|(text, wanted)| check(&given(text), &wanted.to_array()));
    let about_x = DQuat::from_rotation_x(0.5);
    let rotations = [
        ("q * inverse(r)", q * r.inverse()),
        ("slerp(r, -q, 0.3)", r.slerp(q, 0.3)),
        ("from_expmap(v)", DQuat::from_scaled_axis(v)),
        ("quat(x / 0, 0, 1, 0)", DQuat::IDENTITY),
        ("twist(r * euler(x, 0, 0), vec3(1, 0, 0))", about_x),
        ("swing(r * euler(x, 0, 0), vec3(1, 0, 0))", r),
    ];
    rotations.into_iter().for_each(|(text, wanted)| check(&given(text), &wanted.to_array()));
}

#[test]
fn the_library_does_what_its_comments_say() {
    let cases = [
        ("tension(x, 0, 1)", 0.5),
        ("mitre(240deg * x, 3) + mitre(180deg, 3)", 5.),
        ("degrees(pi * x)", 90.),
        ("radians(x)", 0.5f64.to_radians()),
        ("wrap_angle(x - 2 * pi)", 0.5),
        ("angle_between(vec3(x, 0, 0), vec3(1, 1, 0))", 45f64.to_radians()),
        ("rotation_between(euler(x, 0, 0), euler(-x, 0, 0))", 1.),
        ("cone(euler(0, 0, x), vec3(1, 0, 0), vec3(1, 0, 0), 1rad)", 0.5),
        ("saturate(3 * x)", 1.),
        ("step(0.5, x)", 1.),
        ("ramp(0, 2, x)", 0.25),
        ("smootherstep(0, 2, x)", 0.103515625),
        ("bump(1, 1, x)", 0.5),
        ("dead_zone(0.2, -x)", -0.3),
        ("soft_limit(0.5, x)", 0.5 / 2f64.sqrt()),
        ("two_sided(2, 3, -x)", -1.),
    ];
    cases.into_iter().for_each(|(text, wanted)| check(text, &[wanted]));
}

#[test]
fn spaced_literals_are_a_vector_on_a_vector_port() {
    let body = r#"<input name="v" type="vec3" default="1 -2cm +3mm"/><output name="v" value="v"/><output name="difference" value="1 -2 -3"/>"#;
    assert_near(&sample(body, &[0f32])[0], &[1., -0.02, 0.003, -4.], 1e-7);
}
