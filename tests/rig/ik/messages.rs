//! What is said of faulty IK operators.

use kinerig::{BindOptions, Registry, Rig};

use crate::fixture::document;
use crate::motion::{character, three_joint_arm, try_bind};

#[test]
fn each_fault_is_named_once() {
    let arm =
        |operator: &str, rest: &str| format!(r#"<{operator} root="upper_arm.L" tip="hand.L" {rest}</{operator}>"#);
    let chain = |children: &str| arm("fabrik", &format!(r#"target="0 1 0">{children}"#));
    let look =
        |attributes: &str, children: &str| format!(r#"<look-at target="0 1 1" {attributes}>{children}</look-at>"#);
    let feet = |legs: &str| format!(r#"<foot-ik pelvis="hips">{legs}</foot-ik>"#);
    let head = r#"<bone joint="head"/>"#;
    let whole =
        |children: &str| format!(r#"<full-body-ik><effector joint="hand.L" target="0 1 0"/>{children}</full-body-ik>"#);
    let faults = [
        ("<full-body-ik/>".to_owned(), "needs from 1 to 64"),
        (whole(r#"<effector joint="hnad.R" target="0 1 0"/>"#), "the skeleton has `hand.R`"),
        (whole(r#"<effector joint="hand.R"/>"#), "has no target"),
        (whole(r#"<effector joint="hand.L" target="0 2 0"/>"#), "has an effector already"),
        (whole(r#"<effector joint="root" target="0 0 0"/>"#), "`root` is not below `hips`"),
        (whole(r#"<bone joint="head" stiffness="0.5"/>"#), "no joint that the effectors turn"),
        (whole(r#"<bone joint="spine" stiffness="2"/>"#), "within 0…1"),
        (arm("two-bone-ik", ">"), "has no target"),
        (arm("two-bone-ik", r#"target="0 1 0" mid="head">"#), "`head` is not between"),
        (arm("two-bone-ik", r#"target="0 1 0" relative-to="head">"#), "needs `before`"),
        (format!(r#"<stage name="look"/>{}"#, arm("fabrik", r#"before="lok">"#)), "the rig has `look`"),
        (format!(r#"<stage name="a">{}</stage><stage name="b"/>"#, arm("fabrik", r#"before="b">"#)), "runs later"),
        (r#"<two-bone-ik root="forearm.L" tip="hand.L" target="0 1 0"/>"#.to_owned(), "no joint lies between"),
        (r#"<fabrik root="thigh.L" tip="hand.L" target="0 1 0"/>"#.to_owned(), "above `hand.L` are `forearm.L`"),
        (
            r#"<two-bone-ik root="uper_arm.L" tip="hand.L" target="0 1 0"/>"#.to_owned(),
            "the skeleton has `upper_arm.L`",
        ),
        (arm("fabrik", r#"target="0 1 0" iterations="5000">"#), "from 0 to 1000"),
        (chain(r#"<bone joint="hand.L"/>"#), "no joint that the chain turns"),
        (chain(r#"<bone joint="forearm.L" min-roll="9deg" max-roll="0"/>"#), "`min-roll` is above"),
        (chain(r#"<bone joint="forearm.L" max-bend="9deg" max-bend-h="0"/>"#), "give either `max-bend`"),
        (chain(r#"<group name="a"/><group name="a"/>"#), "another group or output is named `a`"),
        (look("", r#"<bone joint="head" share="0"/>"#), "needs a `<bone"),
        (format!(r#"<anatomy><part name="head"/></anatomy>{}"#, look("", "")), "body has no `head`"),
        (look("", r#"<bone joint="@tail?"/><group name="a"/><group name="b"/>"#), "needs a `<bone"),
        (look("", &head.repeat(2)), "listed twice"),
        (look("", &format!(r#"{head}<bone joint="thigh.L"/>"#)), "`head` is not below `thigh.L`"),
        (look("", &format!(r#"{head}<hold joint="hips"/>"#)), "`hips` is not below `head`"),
        (look(r#"forward="+y""#, head), "`up` lies along `forward`"),
        (look(r#"joint="chest""#, head), "`chest` is not below `head`"),
        (format!(r#"<lean input="0 0 1" acceleration="0 0 1">{head}</lean>"#), "give either `input`"),
        (r#"<foot-ik pelvis="chest"/>"#.to_owned(), "`thigh.L` is not below `chest`"),
        (feet(&r#"<leg foot="foot.L"/>"#.repeat(2)), "part of another leg"),
        (feet(r#"<leg foot="foot.L" toe="toe.R"/>"#), "`toe.R` is not below `foot.L`"),
        (feet(r#"<leg foot="shin.L"/>"#), "`hips` is not below `hips`"),
        (
            format!(
                "{}{}",
                feet(r#"<leg foot="foot.L"/>"#),
                r#"<two-bone-ik root="thigh.L" tip="foot.L" before="x" layer="1"/>"#
            ),
            "no stage named `x`",
        ),
    ];
    let skeleton = character().skeleton;
    for (body, phrase) in faults {
        let error = try_bind(&document(&body), &skeleton, &[]).err().unwrap_or_else(|| panic!("{body} binds"));
        assert!(error.to_string().contains(phrase) && error.diagnostics().len() == 1, "{body}\n{error}");
    }
}

#[test]
fn feet_with_no_names_need_a_body_with_legs_but_no_model_to_be_checked() {
    let feet = document(r#"<foot-ik id="feet"/><output name="down" value="feet.left"/>"#);
    let error = try_bind(&feet, &three_joint_arm(), &[]).unwrap_err();
    assert!(error.to_string().contains("needs a `<leg") && error.diagnostics().len() == 1, "{error}");
    assert_eq!(Rig::without_skeleton(&feet, &BindOptions::default()).unwrap().warnings(), []);
}

#[test]
fn they_are_checked_without_a_model() {
    for name in ["two-bone-ik", "fabrik", "look-at", "aim", "foot-ik", "balance", "lean"] {
        let rig = Rig::without_skeleton(
            &document(Registry::default().describe(name).unwrap().example),
            &BindOptions::default(),
        );
        assert_eq!(rig.unwrap_or_else(|error| panic!("{error}")).warnings(), [], "{name}");
    }
}
