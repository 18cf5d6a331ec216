use super::*;
use crate::parser::Form;
use crate::testing::{assert_refused, compile, evaluate};

fn read(text: &str) -> Bytecode {
    let parsed = crate::testing::parse(text, None, &Limits::default()).unwrap_or_else(|error| panic!("{error}"));
    let Form::Assembly(bytecode, _) = parsed.0 else { panic!("{text}") };
    bytecode
}

#[test]
fn every_kind_of_name_and_constant_prints_as_it_was_written() {
    let texts = [
        "asm 1; x1 = float wrist.roll; r1 = mul x1 0.5; ret r1",
        "asm 1; x1 = bool `arm-1`.`a``b`; r1 = eq x1 true; r2 = or r1 false; ret r2",
        "asm 1; x1 = float time; x2 = float dt; r1 = remap x1 -inf inf NaN -0; r2 = sub x2 r1; ret r2",
        "asm 1; x1 = quat q; r1 = mul x1 (0 -0.6 0 0.8); r2 = rotate r1 (1 -2 0.1); ret r2",
    ];
    for text in texts {
        assert_eq!(format!("{:#}", read(text)), text);
        assert_eq!(read(text).to_string(), text.replace("; ", ";\n"));
    }
}

/// Stored rigs hold these words, so each must keep its meaning.
#[test]
fn the_operators_mnemonics_mean_what_the_manual_says() {
    let run = |mnemonic: &str, inputs: [f32; 2]| {
        evaluate(&mut compile(&format!("asm 1; x1 = float a; x2 = float b; r1 = {mnemonic} x1 x2; ret r1")), &inputs)
    };
    for (mnemonic, expected) in [("add", -3.0), ("sub", -11.0), ("mul", -28.0), ("div", -1.75), ("mod", 1.0)] {
        assert_eq!(run(mnemonic, [-7.0, 4.0]), expected, "{mnemonic}");
    }
    for a in [1.0, 2.0, 3.0] {
        let b = 2.0;
        let comparisons =
            [("lt", a < b), ("le", a <= b), ("gt", a > b), ("ge", a >= b), ("eq", a == b), ("ne", a != b)];
        for (mnemonic, expected) in comparisons {
            assert_eq!(run(mnemonic, [a, b]), f32::from(expected), "{mnemonic} {a} {b}");
        }
    }
}

#[test]
fn registers_keep_their_numbers_when_an_instruction_folds_away() {
    let text = "asm 1; r1 = add 1 2; x1 = float a; r2 = mul x1 r1; r3 = sub r2 r1; ret r3";
    assert_eq!(format!("{:#}", read(text)), "asm 1; x1 = float a; r1 = mul x1 3; r2 = sub r1 3; ret r2");
    assert_eq!(evaluate(&mut compile(text), &[5.0]), 12.0);
}

#[test]
fn registers_must_be_set_once_in_order_and_before_use() {
    assert_refused("asm 1; ret §x1", "used before it is set");
    assert_refused("asm 1; r1 = neg §r1; ret r1", "used before it is set");
    assert_refused("asm 1; x1 = float a; ret §x0", "an operand");
    assert_refused("asm 1; §r2 = neg 1; ret r2", "`x1`, `r1` or `ret`");
    assert_refused("asm 1; x1 = float a; §x1 = float b; ret x1", "`x2`, `r1` or `ret`");
}

#[test]
fn types_are_checked_in_instructions_and_against_the_scope() {
    assert_refused("asm 1; x1 = vec3 v; r1 = §add x1 1; ret r1", "not (vec3, float)");
    assert_refused("asm 1; x1 = §int a; ret x1", "a type");
    assert_refused("asm 1; x1 = quat §a; ret x1", "is a float, but the assembly needs a quat");
    assert_refused("asm 1; x1 = vec3 §time; ret x1", "is a float, but the assembly needs a vec3");
    assert_refused("asm 1; x1 = float §v.x; ret x1", "not a whole wire");
}

#[test]
fn malformed_statements_are_refused() {
    assert_refused("asm §2; ret 1", "expected `1`");
    assert_refused("asm 1; r1 = §jump 1; ret r1", "an instruction");
    assert_refused("asm 1; r1 = add 1§; ret r1", "an operand");
    assert_refused("asm 1; r1 = neg 1 §2; ret r1", "expected `;`");
    assert_refused("asm 1; ret (1 2§)", "an operand");
    assert_refused("asm 1; ret (1 2 3 4 §5)", "expected `)`");
    assert_refused("asm 1; r1 = neg 1;§", "ends before");
    assert_refused("asm 1; ret 1; §ret 2", "nothing after `ret`");
}

#[test]
fn a_wire_named_asm_is_still_source() {
    assert!(!is_assembly("asm - 1"));
    assert!(is_assembly("# compiled\n asm 1; ret 0"));
}
