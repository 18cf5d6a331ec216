//! What is said of faulty pose operators.

use kinerig::{BindOptions, Rig};

use super::{hand_clip, three_joint_arm, try_bind};
use crate::fixture::document;

#[test]
fn each_fault_is_named() {
    let clip = r#"<clip id="a" clip="walk"/>"#;
    let chain: String = (1..300).map(|i| format!(r#"<cache-pose id="c{i}" pose="c{}"/>"#, i - 1)).collect();
    let faults = [
        (r#"<clip id="a" clip="wlak"/>"#.to_owned(), "the model has `walk`"),
        (r#"<clip id="a"/>"#.to_owned(), "needs `clip`, `src` or `set`"),
        (r#"<clip id="a" src="walk.bvh"/>"#.to_owned(), "no access to files"),
        (r#"<clip id="a" clip="walk" to="3s"/>"#.to_owned(), "past the end of clip `walk`, at 1 s"),
        (r#"<clip id="a" clip="walk" from="0.5s"><event name="e" time="0.2s"/></clip>"#.to_owned(), "0.5 s to 1 s"),
        (r#"<clip id="a" clip="walk"><event name="time" time="0"/></clip>"#.to_owned(), "has a port named `time`"),
        (r#"<input name="x"/><clip id="a" set="x"/>"#.to_owned(), "no input of type `asset`"),
        (format!(r#"{clip}<layer id="l" pose="a" over="a"/>"#), "has a consumer already"),
        (r#"<cache-pose id="a" pose="b"/><cache-pose id="b" pose="a"/>"#.to_owned(), "pose operators form a cycle"),
        (r#"<expr id="a">1</expr><set-pose pose="a"/>"#.to_owned(), "`a` gives no pose"),
        (format!(r#"{clip}<set-pose pose="a + 1"/>"#), "takes one name"),
        (format!(r#"{clip}<output name="o" value="a"/>"#), "is a pose, which an expression cannot read"),
        (format!(r#"<stage name="s"><set-pose pose="a"/></stage>{clip}"#), "never comes from a later stage"),
        (
            format!(r#"{clip}<input-pose id="b"/><set-pose pose="a"/><set-pose pose="b"/>"#),
            "has a `<set-pose>` already",
        ),
        (
            r#"<source-rotate id="r" joint="arm"/><clip id="a" clip="walk" rate="r.angle"/>"#.to_owned(),
            "read=\"input\"",
        ),
        (r#"<state-machine id="m"/>"#.to_owned(), "needs at least one `<state>`"),
        (
            format!(
                r#"{clip}<state-machine id="m"><state name="idle" pose="a"/><transition from="idel" to="idle" when="true"/></state-machine>"#
            ),
            "the machine has `idle`",
        ),
        (
            format!(
                r#"{clip}<blend-space id="m" x="0"><sample pose="a" x="1"/><sample pose="a" x="1"/></blend-space>"#
            ),
            "same place",
        ),
        (format!(r#"{clip}<pose-match id="m"><candidate pose="a"/></pose-match>"#), "needs at least one `<bone>`"),
        (format!(r#"<input-pose id="c0"/>{chain}<set-pose pose="c299"/>"#), "`nesting` limit"),
    ];
    for (body, phrase) in faults {
        let said = try_bind(&document(&body), &three_joint_arm(), &[hand_clip("walk", 1.0, &[0.0, 1.0])])
            .unwrap_err()
            .to_string();
        assert!(said.contains(phrase) && said.contains("test.xml:1"), "{body}: {said}");
    }
}

#[test]
fn what_has_no_effect_draws_a_warning() {
    let body = r#"<clip id="a" clip="walk"><curve name="grip"><key time="0" value="1"/></curve></clip>
        <speed-control id="s" pose="a" speed="1" turn="5deg"/>"#;
    // Without a model the clips cannot be checked, and all else still is.
    let rig = Rig::without_skeleton(&document(body), &BindOptions::default()).unwrap();
    let said: Vec<&str> = rig.warnings().iter().map(|warning| warning.message.as_str()).collect();
    assert!(
        ["the curve `grip`", "`turn` has no effect", "nothing plays"]
            .iter()
            .all(|phrase| said.join("").contains(phrase)),
        "{said:?}"
    );
}
