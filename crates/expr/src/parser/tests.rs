use super::*;
use crate::testing::{assert_refused, parse};

/// The postfix form as words, with operators by their assembly names.
fn postfix_as(text: &str, expected: Option<Type>) -> String {
    let Form::Source(postfix) = parse(text, expected, &Limits::default()).unwrap().0 else { panic!("{text}") };
    let word = |(action, _): &(Action, _)| match action {
        Action::Constant { value, .. } => value.to_string(),
        Action::Time => "<time>".to_owned(),
        Action::Dt => "<dt>".to_owned(),
        Action::Name(name) => name.parts.join("/"),
        Action::Local(index) => format!("${index}"),
        Action::Let => "let".to_owned(),
        Action::Operator(builtin) => builtin.mnemonic().to_owned(),
        Action::Call { function, arguments } => format!("{function}({arguments})"),
    };
    postfix.iter().map(word).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_postfix(text: &str, expected: &str) {
    assert_eq!(postfix_as(text, None), expected, "{text}");
}

#[test]
fn every_pair_of_infix_operators_groups_as_the_manual_says() {
    // From the tightest to the loosest, as in docs/expressions.md.
    let levels: [&[(&str, &str)]; 6] = [
        &[("^", "pow")],
        &[("*", "mul"), ("/", "div"), ("%", "mod")],
        &[("+", "add"), ("-", "sub")],
        &[("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("==", "eq"), ("!=", "ne")],
        &[("and", "and")],
        &[("or", "or")],
    ];
    let operators = || levels.iter().enumerate().flat_map(|(level, all)| all.iter().map(move |&names| (level, names)));
    for (first_level, (first, first_name)) in operators() {
        for (second_level, (second, second_name)) in operators() {
            let from_left = format!("a b {first_name} c {second_name}");
            let from_right = format!("a b c {second_name} {first_name}");
            let groups_from_right = second_level < first_level || second == "^";
            assert_postfix(
                &format!("a {first} b {second} c"),
                if groups_from_right { &from_right } else { &from_left },
            );
            assert_postfix(&format!("(a {first} b) {second} c"), &from_left);
            assert_postfix(&format!("a {first} (b {second} c)"), &from_right);
        }
    }
}

#[test]
fn comparisons_can_be_spelt_as_words() {
    for word in ["lt", "le", "gt", "ge", "eq", "ne"] {
        assert_postfix(&format!("a + b {word} c and d"), &format!("a b add c {word} d and"));
    }
}

#[test]
fn a_sign_binds_between_power_and_product_and_not_between_comparison_and_and() {
    assert_postfix("-a ^ b", "a b pow neg");
    assert_postfix("-a * b", "a neg b mul");
    assert_postfix("a ^ -b * c", "a b neg pow c mul");
    assert_postfix("a - -+-b", "a b neg neg sub");
    assert_postfix("not a < b", "a b lt not");
    assert_postfix("not a and b", "a not b and");
}

#[test]
fn a_conditional_binds_loosest_and_groups_from_the_right() {
    assert_postfix("a or b ? c + d : e or f", "a b or c d add e f or select");
    assert_postfix("a ? b : c ? d : e", "a b c d e select select");
    assert_postfix("a ? b ? c : d : e", "a b c d select e select");
}

#[test]
fn calls_count_their_own_arguments_and_components_bind_tightest() {
    assert_postfix("f(a, g(b, c + d), h())", "a b c d add g(2) h(0) f(3)");
    assert_postfix("f(a ? b : c, d)", "a b c select d f(2)");
    assert_postfix("-f(a).x ^ b.port.y", "a f(1) x b/port/y pow neg");
}

#[test]
fn a_local_hides_a_name_only_after_its_definition() {
    assert_postfix("let a = a + time; let a = a * dt; a.x", "a <time> add let $0 <dt> mul let $1 x");
}

#[test]
fn the_expected_type_decides_between_a_vector_and_a_subtraction() {
    assert_eq!(postfix_as("1 -2 -3", Some(Type::Vec3)), "1 -2 -3 vec3");
    assert_eq!(postfix_as("1 -2 -3", None), "1 2 sub 3 sub");
    assert_eq!(postfix_as("0 0 0 1", None), "0 0 0 1 quat");
}

#[test]
fn a_syntax_error_points_at_its_cause() {
    assert_refused("a + §* b", "expected a value");
    assert_refused("a +§  ", "the expression ends");
    assert_refused("a §b", "expected an operator");
    assert_refused("a + b§)", "expected an operator");
    assert_refused("a * §(b + (c)", "never closed");
    assert_refused("on §? a", "has no `:`");
    assert_refused("(on ? a§)", "expected `:`");
    assert_refused("let §pi = 3; pi", "a name after `let`");
    assert_refused("(v).§u", "`x`, `y`, `z` or `w`");
    assert_refused("a; §b", "text follows");
    assert_refused("let é = 1;\n  é + §2km", "unknown unit");
}

#[test]
fn nesting_is_bounded_by_its_limit_and_not_by_the_call_stack() {
    let nested = |depth: usize| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    let mut limits = Limits::default();
    limits.expression_depth = 50_000;
    assert!(parse(&nested(50_000), None, &limits).is_ok());
    assert!(parse(&nested(50_001), None, &limits).unwrap_err().message.contains("expression_depth"));
}
