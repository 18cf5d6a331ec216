//! What is said of faulty physics.

use crate::fixture::document;
use crate::motion::{character, try_bind};

#[test]
fn each_fault_is_named_once() {
    let dynamics = |inside: &str| format!("<dynamics>{inside}</dynamics>");
    let leg =
        |attributes: &str, more: &str| dynamics(&format!(r#"<chain root="shin.L" tip="toe.L" {attributes}/>{more}"#));
    let inside = |inside: &str| dynamics(&format!(r#"<chain root="shin.L" tip="toe.L">{inside}</chain>"#));
    let doll = |more: &str| {
        format!(r#"<knock-down when="false"><body joint="spine" to="neck" radius="0.1"/>{more}</knock-down>"#)
    };
    let faults = [
        (dynamics(""), "needs a `<chain>`"),
        (dynamics(r#"<chain root="toe.L"/>"#), "no joint below `toe.L`"),
        (dynamics(r#"<chain root="shin.L" tip="toe.R"/>"#), "`toe.R` is not below `shin.L`"),
        (dynamics(r#"<chain root="shn.L"/>"#), "the skeleton has `shin.L`"),
        (dynamics(r#"<chain root="hair*"/>"#), "no joint's name matches `hair*`"),
        (dynamics(r#"<chain root="shin*" tip="toe.L"/>"#), "`tip` names one joint"),
        (dynamics(r#"<chain root="neck" mirror="true"/>"#), "has no twin"),
        (leg("", r#"<sphere radius="1" mirror="true"/>"#), "has no other side"),
        (inside(r#"<key at="0.5"/><key at="0.5"/>"#), "larger than that of the key before"),
        (inside(r#"<key at="2"/>"#), "`at` must be from 0 to 1"),
        (r#"<preset name="a"><key at="0" drg="1"/></preset>"#.to_owned() + &leg(r#"preset="a""#, ""), "has `drag`"),
        (leg(r#"preset="skrit""#, ""), "the rig has `skirt`"),
        (leg(r#"drag="2""#, ""), "`drag` must be from 0 to 1"),
        (leg(r#"max-angle="200deg""#, ""), "from 0deg to 180deg"),
        (leg(r#"guide="foot.R""#, ""), "the guide has no joint below `toe.R`"),
        (leg("", r#"<chain root="foot.L"/>"#), "`foot.L` is in two chains"),
        (leg("", r#"<chain root="knee_half.L" end="0 1 0"/>"#), "which another chain moves"),
        (leg("", r#"<pin joint="shin.L"/>"#), "a chain's root"),
        (leg("", r#"<pin joint="head"/>"#), "is in no chain"),
        (leg("", &r#"<pin joint="toe.L"/>"#.repeat(2)), "pinned twice"),
        (leg("", r#"<link from="toe.L" to="toe.L"/>"#), "two different joints"),
        (leg("", r#"<sphere radius="-1"/>"#), "`radius` cannot be negative"),
        (leg("", r#"<box joint="hips"/>"#), "needs the attribute `size`"),
        (inside(r#"<meets group="legs"/>"#), "no collider is in the group `legs`"),
        (inside(r#"<bone joint="toe.L"/>"#), "no joint that the chain turns"),
        (r#"<preset name="a" stifness="1"/>"#.to_owned() + &leg(r#"preset="a""#, ""), "has `stiffness`"),
        (
            r#"<preset name="a" base="b"/><preset name="b" base="a"/>"#.to_owned() + &leg(r#"preset="a""#, ""),
            "its own base",
        ),
        (r#"<preset name="a"/>"#.repeat(2) + &leg(r#"preset="a""#, ""), "two presets are named `a`"),
        (r#"<follow-path root="head" tip="hips"/>"#.to_owned(), "`hips` is not below `head`"),
        (r#"<hit-reaction root="hips"/>"#.to_owned(), "needs a `<hit>`"),
        (r#"<knock-down when="false"/>"#.to_owned(), "needs a `<body>`"),
        (doll(r#"<body joint="head" radius="0.1"/>"#), "either `to` or `length`"),
        (doll(r#"<body joint="shin.L" to="foot.L" radius="0.1"/>"#), "is not below `spine`"),
        (doll(r#"<body joint="head" length="0.1" radius="0.1" front="+y"/>"#), "lies along its `front`"),
        (doll(r#"<body joint="hand.L" length="0.1" radius="0.1" role="hand"/>"#), "needs a forearm"),
    ];
    let skeleton = character().skeleton;
    for (body, phrase) in faults {
        let error = try_bind(&document(&body), &skeleton, &[]).expect_err(&body);
        assert!(error.diagnostics().len() == 1 && error.to_string().contains(phrase), "{body}: {error}");
    }
}
