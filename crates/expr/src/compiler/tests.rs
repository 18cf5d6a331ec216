use super::*;
use crate::testing::{assert_refused, compile, compile_with, evaluate};

#[test]
fn results_have_the_types_of_their_mathematics() {
    let floats = ["q.w", "dot(q, q)", "length(v)", "min(a, b, c)"].map(|text| (text, Type::Float));
    let bools = ["a < b", "on == on", "on ? on : false"].map(|text| (text, Type::Bool));
    let vectors = ["q * v", "a * v", "v / a", "expmap(q)"].map(|text| (text, Type::Vec3));
    let quats = ["q * q", "-q", "axis_angle(v, a)"].map(|text| (text, Type::Quat));
    for (text, ty) in floats.into_iter().chain(bools).chain(vectors).chain(quats) {
        assert_eq!(compile(text).ty(), ty, "{text}");
    }
}

#[test]
fn a_type_error_points_at_the_operator_and_names_the_types() {
    assert_refused("a * b §+ v", "not (float, vec3)");
    assert_refused("v §* q", "not (vec3, quat)");
    assert_refused("a < b §< c", "not (bool, float)");
    assert_refused("on §? a : v", "not (bool, float, vec3)");
    assert_refused("on and §not a", "not (float)");
    assert_refused("1 + §sin(a, b)", "not (float, float)");
    assert_refused("1 + §v.w", "not (vec3)");
    assert_refused("let unused = true\n  §+ 1; a", "not (bool, float)");
}

#[test]
fn an_unknown_name_is_pointed_at() {
    assert_refused("a + §e", "no variable named `e`");
    assert_refused("a + §v.roll", "no port or component named `roll`");
    assert_refused("a + §sine(b)", "no function named `sine`");
}

#[test]
fn mixing_numbers_and_bools_gets_the_help_for_its_direction() {
    for (text, help) in [("a ? b : c", "compare it"), ("a and on", "compare it"), ("on * 2", "? 1 : 0")] {
        let error = compile_with(text, "", &Limits::default()).unwrap_err();
        assert!(error.help.is_some_and(|found| found.contains(help)), "{text}");
    }
}

#[test]
fn constants_fold_without_reordering_any_arithmetic() {
    let assembly = |text| compile(text).assembly().replace('\n', " ");
    assert_eq!(assembly("let side = 1 + 2; length(vec3(side, 2 ^ 2, 0))"), "asm 1; ret 5");
    assert_eq!(assembly("cross(vec3(1, 0, 0), vec3(0, 1, 0)).z gt 0"), "asm 1; ret true");
    assert_eq!(assembly("2 * 3 * a"), "asm 1; x1 = float a; r1 = mul 6 x1; ret r1");
    // Float addition is not associative, so the two constants here must stay apart.
    assert_eq!(assembly("a + 2 + 3"), "asm 1; x1 = float a; r1 = add x1 2; r2 = add r1 3; ret r2");
}

#[test]
fn a_function_takes_its_types_from_each_call_and_keeps_its_locals_to_itself() {
    let library = "fn twice(x) = let a = x + x; a; fn less(x, y) = x - twice(y);";
    let text = "let k = less(a, b); k * twice(vec3(0, c, 0)).y";
    let mut expression = compile_with(text, library, &Limits::default()).unwrap();
    assert_eq!(evaluate(&mut expression, &[7.0, 2.0, 5.0]), (7.0 - 4.0) * 10.0);
}

#[test]
fn an_error_in_a_function_points_into_it_and_notes_the_call() {
    let error = compile_with("\n\nnext(v)", "\nfn next(x) = x + 1;", &Limits::default()).unwrap_err();
    let place = error.place.unwrap();
    assert_eq!((place.file.as_str(), place.line, place.column), ("library", 2, 16));
    assert_eq!(error.notes, ["in the call of `next` at expression:3"]);
}

#[test]
fn faulty_functions_and_calls_are_refused() {
    let cases = [
        ("fn f(x) = g(x); fn g(x) = f(x);", "f → g → f"),
        ("fn f(x, y) = x;", "takes 2 arguments, not 1"),
        ("fn f(x) = x + b;", "no parameter named `b`"),
        ("fn f(x, x) = x;", "two parameters"),
        ("fn f(x) = x; fn f(x) = x;", "defined twice"),
    ];
    for (library, message) in cases {
        let error = compile_with("f(a)", library, &Limits::default()).unwrap_err();
        assert!(error.message.contains(message), "{library}\n{error}");
    }
}

#[test]
fn inlining_that_grows_exponentially_stops_at_the_limit_even_if_it_folds() {
    let doubling: String = (1..=12).map(|n| format!("fn f{n}(x) = f{0}(x) + f{0}(x);", n - 1)).collect();
    let library = format!("fn f0(x) = x; {doubling}");
    let mut limits = Limits::default();
    limits.expression_size = 200;
    assert_eq!(evaluate(&mut compile_with("f5(a)", &library, &limits).unwrap(), &[1.0]), 32.0);
    for text in ["f12(a)", "f12(1)"] {
        assert!(compile_with(text, &library, &limits).unwrap_err().message.contains("expression_size"), "{text}");
    }
}

#[test]
fn an_angle_without_a_unit_draws_a_warning() {
    for text in ["sin(30)", "euler(0, -90, 0)", "axis_angle(v, on ? 45 : 0)", "axis_angle(v, 30 * a)"] {
        assert_eq!(compile(text).warnings().len(), 1, "{text}");
    }
    for text in ["sin(30deg)", "sin(0)", "sin(time + 1)", "euler(0, pi / 2, 1rad)", "axis_angle(vec3(1, 0, 0), a)"] {
        assert_eq!(compile(text).warnings().len(), 0, "{text}");
    }
    for angle in ["2 * a", "30deg * a", "30 * a * pi / 180", "30 * a / 57.3", "20 * time", "20 * (time + 1s)"] {
        assert_eq!(compile(&format!("axis_angle(v, {angle})")).warnings().len(), 0, "{angle}");
    }
}
