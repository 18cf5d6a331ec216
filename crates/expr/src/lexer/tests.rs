use std::f32::consts::{FRAC_PI_2, PI};

use kinerig_math::Random;

use super::*;

fn texts(text: &str) -> Vec<&str> {
    lex(text).map(|lexeme| lexeme.text).collect()
}

#[test]
fn a_token_is_the_longest_that_matches() {
    assert_eq!(texts("a<=b<-c==d!=e"), ["a", "<=", "b", "<", "-", "c", "==", "d", "!=", "e"]);
    assert_eq!(texts("1e-3-.5+2.cm*x1.y"), ["1e-3", "-", ".5", "+", "2.cm", "*", "x1", ".", "y"]);
    assert_eq!(texts("`a b``c`.d"), ["`a b``c`", ".", "d"]);
}

#[test]
fn a_comment_ends_at_its_line_and_not_inside_a_quoted_name() {
    assert_eq!(texts("a # b `\r\n\t+ `#` # c"), ["a", "+", "`#`"]);
}

#[test]
fn ranges_are_in_bytes_and_a_stray_character_is_kept_whole() {
    let found: Vec<_> = lex("左腕 × 2").map(|lexeme| (lexeme.token, lexeme.bytes)).collect();
    assert_eq!(found, [(Some(Token::Word), 0..6), (None, 7..9), (Some(Token::Number), 10..11)]);
}

#[test]
fn units_convert_to_metres_radians_and_seconds() {
    let lengths = [("250mm", 0.25), ("50cm", 0.5), ("2m", 2.0), ("1e2cm", 1.0)];
    let others = [("180deg", PI), ("90deg", FRAC_PI_2), ("3rad", 3.0), ("125ms", 0.125), ("4s", 4.0)];
    for (text, value) in lengths.into_iter().chain(others) {
        assert_eq!(parse_number(text), Ok((value, true)), "{text}");
    }
}

#[test]
fn a_printed_float_reads_back_to_the_same_bits() {
    let mut random = Random(1);
    let floats = (0..2000).map(|_| f32::from_bits(random.bits() as u32).abs());
    for x in floats.filter(|x| x.is_normal()).chain([f32::MAX, f32::MIN_POSITIVE]) {
        assert_eq!(parse_number(&format!("{x}")), Ok((x, false)));
        assert_eq!(parse_number(&format!("{x:e}")), Ok((x, false)));
    }
}

#[test]
fn a_number_is_rounded_once() {
    // Just above 1 + 2⁻²⁴, which is half way between two floats. A double would round it to that, and then down to 1.
    assert_eq!(parse_number("1.00000005960464477539062500001"), Ok((1.0 + f32::EPSILON, false)));
}

#[test]
fn a_denormal_is_zero_and_an_overflow_or_unknown_unit_is_an_error() {
    assert_eq!(parse_number("1e-40"), Ok((0.0, false)));
    assert!(parse_number("4e38").unwrap_err().contains("too large"));
    assert!(parse_number("3km").unwrap_err().contains("unknown unit `km`"));
}

#[test]
fn a_name_is_quoted_only_if_it_must_be_and_then_reads_back() {
    for plain in ["wrist", "wrist.roll", "左腕", "_1", "clock.time"] {
        assert_eq!(quote_name(plain), plain);
    }
    for name in ["arm-1", "a b", "1st", "time", "pi.x", "a..b", "a`b", "`", "a#b"] {
        let quoted = quote_name(name);
        let lexemes: Vec<_> = lex(&quoted).collect();
        assert_eq!(lexemes.len(), 1, "{quoted}");
        assert_eq!(lexemes[0].token, Some(Token::Quoted), "{quoted}");
        assert_eq!(lexemes[0].name().as_deref(), Some(name));
    }
}
