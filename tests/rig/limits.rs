//! Rigs that would grow without bound are refused by the name of a limit, and large real ones load.

use kinerig::glam::Vec3;
use kinerig::{BindOptions, Document, Instance, Joint, MirrorMode, Rig, Skeleton, Transform};

use crate::fixture::document;

/// On a thread with a 2 MB stack.
fn refusal(body: String) -> String {
    let load = move || {
        let document = Document::parse("test.xml", &format!("<rig version='2'>{body}</rig>"))?;
        Rig::without_skeleton(&document, &BindOptions::default()).map(drop)
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(load).unwrap().join().unwrap().unwrap_err().to_string()
}

#[track_caller]
fn assert_meets(limit: &str, body: String) {
    let error = refusal(body);
    assert!(error.contains(&format!("`{limit}` limit")) && error.len() < 4000, "{error:.4000}");
}

fn numbered(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// Forty templates, in each of which `NEXT` is the following one. The last holds `leaf`.
fn cascade(body: &str, leaf: &str) -> String {
    let template = |i: usize| {
        let body = if i == 40 { leaf.to_owned() } else { body.replace("NEXT", &format!("template='t{}'", i + 1)) };
        format!("<template name='t{i}'><param name='x' default='1'/>{body}</template>")
    };
    numbered(41, template) + "<use template='t0' id='a'/>"
}

#[test]
fn a_template_that_uses_itself() {
    let body = "<template name='t'><use template='t' id='a'/><use template='t' id='b'/></template>";
    assert_meets("nesting", format!("{body}<use template='t' id='a'/>"));
}

#[test]
fn templates_that_double() {
    assert_meets("rig_bytes", cascade("<use NEXT id='a'/><use NEXT id='b'/>", "<expr>1</expr>"));
}

#[test]
fn parameters_and_children_that_double() {
    assert_meets("rig_bytes", cascade("<use NEXT id='a' x='{x}{x}'/>", ""));
    assert_meets("rig_bytes", cascade("<use NEXT id='{id}{id}'/>", ""));
    assert_meets("rig_bytes", cascade("<use NEXT id='a'><children/><children/><a/></use>", "<children/>"));
}

#[test]
fn huge_repeats() {
    assert_meets("rig_bytes", "<repeat count='9000000000000000000'/>".to_owned());
    assert_meets("rig_bytes", "<repeat count='9999'>".repeat(3) + &"</repeat>".repeat(3));
    assert_meets("operators", "<repeat count='200000'><expr>1</expr></repeat>".to_owned());
    assert_meets("operators", "<mirror><repeat count='60000'><expr>1</expr></repeat></mirror>".to_owned());
    assert_meets("joints", "<repeat count='70000'><joint name='j{i}' parent='a'/></repeat>".to_owned());
    assert_meets("rig_bytes", format!("<repeat count='99999'><{}/></repeat>", "a".repeat(100_000)));
}

#[test]
fn endless_computing() {
    assert_meets("rig_bytes", format!("<repeat count='99999'><a b='{}'/></repeat>", "{i+1}".repeat(100)));
}

#[test]
fn deep_nesting() {
    let nested = |open: &str, inside: &str, close: &str, depth| open.repeat(depth) + inside + &close.repeat(depth);
    assert_meets("nesting", nested("<stage>", "", "</stage>", 100_000));
    for (open, close) in [("(", ")"), ("sin(", ")"), ("-", ""), ("1 ^ ", ""), ("true ? 1 : ", "")] {
        assert_meets("expression_depth", format!("<expr>{}</expr>", nested(open, "1", close, 100_000)));
    }
    let wrapper =
        format!("<template name='t'>{}</template>", nested("<stage name='s'>", "<children/>", "</stage>", 100));
    assert_meets("nesting", wrapper + &nested("<use template='t' id='a'>", "", "</use>", 100));
}

#[test]
fn very_many_attributes() {
    assert_meets("attributes", format!("<expr {}/>", numbered(200_000, |i| format!("a{i}='' "))));
}

#[test]
fn a_name_of_very_many_parts() {
    assert_meets("expression_depth", format!("<expr>{}a</expr>", "a.".repeat(100_000)));
}

#[test]
fn functions_that_double() {
    let functions = numbered(60, |i| format!("fn f{}(x) = f{i}(x) + f{i}(x + 1);", i + 1));
    assert_meets("expression_size", format!("<functions>fn f0(x) = x;{functions}</functions><expr>f60(time)</expr>"));
}

#[test]
fn a_fault_that_repeats_is_reported_once() {
    let error = refusal("<repeat count='1000000'><use template='gone' id='a'/></repeat>".to_owned());
    assert_eq!(error.matches("no template named").count(), 1, "{error}");
}

/// `count` host joints and twice that many operators on each side, in one long chain or one wide fan.
fn load_large(count: usize, is_chain: bool) {
    let bone = Transform::IDENTITY.with_translation(if is_chain { Vec3::Y * 0.01 } else { Vec3::ZERO });
    let mut joints = vec![Joint::new("root", None, Transform::IDENTITY)];
    for (side, i) in ["L", "R"].into_iter().flat_map(|side| (0..count).map(move |i| (side, i))) {
        let parent = if is_chain && i > 0 { joints.len() - 1 } else { 0 };
        joints.push(Joint::new(format!("j{i}.{side}"), Some(parent), bone));
    }
    let left = document(&format!(
        r#"<template name="t">
             <param name="n"/>
             <joint name="h{{n}}" parent="j{{n}}.L"/>
             <source-rotate id="turn" joint="j{{n}}.L" base="model"/>
             <target-bend-roll joint="h{{n}}" roll="turn.roll * 0.5"/>
           </template>
           <repeat count="{count}"><use template="t" id="u{{i}}" n="{{i}}"/></repeat>"#
    ));
    let options = BindOptions::default();
    let both = left.mirrored(MirrorMode::LeftToRight, &options).unwrap().to_string();
    let skeleton = Skeleton::new(joints, Vec::new()).unwrap();
    let rig = Rig::bind(&Document::parse("large.xml", &both).unwrap(), &skeleton, &options).unwrap();
    assert_eq!((rig.operators().len(), rig.skeleton().joints().len()), (4 * count, 4 * count + 1));
    Instance::new(&rig).evaluate(0.0, &[]).unwrap();
}

#[test]
fn twenty_thousand_operators_load_on_a_chain() {
    load_large(5000, true);
}

#[test]
fn twenty_thousand_operators_load_on_a_fan() {
    load_large(5000, false);
}
