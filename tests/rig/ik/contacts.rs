//! Foot contacts on their way from clips, through pose operators, to `foot-ik`.

use super::{DT, Scene};

/// No toe is ever low enough for this, and any is slow enough, so only the pose's own contact plants it.
const FEET: &str = r#"<stage name="feet"><foot-ik id="feet" pelvis="hips" lock-height="-1" lock-speed="100">
    <leg name="left" foot="foot.L" toe="toe.L"/><leg foot="foot.R" toe="toe.R"/></foot-ik>
    <output name="left" value="feet.left"/></stage>"#;

const WALK: &str = r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>"#;
const IDLE: &str = r#"<clip id="idle" clip="idle" loop="true"/>"#;

/// For each frame of three seconds, whether the left foot is said to be planted, and its toe's speed.
fn left_foot(stages: &str) -> Vec<(bool, f64)> {
    let mut scene = Scene::hero(&format!("{stages}{FEET}"));
    let mut last = scene.step(0.0).at("toe.L");
    let frame = |_| {
        let toe = scene.step(DT).at("toe.L");
        (scene.output("left") == 1.0, std::mem::replace(&mut last, toe).distance(toe) / f64::from(DT))
    };
    (0..180).map(frame).collect()
}

fn stage(name: &str, operators: &str, pose: &str) -> String {
    format!(r#"<stage name="{name}">{operators}<set-pose pose="{pose}"/></stage>"#)
}

#[test]
fn a_toe_is_planted_while_it_is_still_and_not_while_it_swings() {
    let layer = |attributes: &str, mask: &str| format!(r#"{WALK}{IDLE}<layer id="p" {attributes}>{mask}</layer>"#);
    let machine = |blend: &str| {
        format!(
            r#"{WALK}{IDLE}<state-machine id="p"><state name="a" pose="idle"/><state name="b" pose="walk"/>
               <transition from="a" to="b" when="time gt 0.5" blend="{blend}"/></state-machine>"#
        )
    };
    let trees = [
        r#"<clip id="p" clip="walk" loop="true" root-motion="true"/>"#.to_owned(),
        r#"<clip id="p" clip="walk" loop="true" root-motion="true" mirrored="true" rate="0.8"/>"#.to_owned(),
        r#"<clip id="p" clip="walk" loop="true" root-motion="true" rate="-1"/>"#.to_owned(),
        format!(
            r#"{WALK}<clip id="left" clip="walk" loop="true" root-motion="true" mirrored="true"/>
               <blend id="p" sync="true"><sample pose="walk"/><sample pose="left"/></blend>"#
        ),
        format!(r#"{WALK}<cache-pose id="p" pose="walk"/>"#),
        layer(r#"pose="walk" over="idle""#, r#"<mask joint="spine"/>"#),
        layer(r#"pose="idle" over="walk""#, r#"<mask joint="hips"/><mask joint="spine" weight="0"/>"#),
        layer(r#"pose="idle" over="walk""#, ""),
        layer(r#"pose="walk" over="idle" mode="add" weight="1""#, r#"<mask joint="spine"/>"#),
        machine("inertial"),
        machine("spring"),
        machine("fade"),
    ];
    let passed_on = stage("first", WALK, "walk")
        + &stage(
            "second",
            &format!(r#"<input-pose id="in"/>{IDLE}<layer id="p" pose="in" over="idle"><mask joint="spine"/></layer>"#),
            "p",
        );
    for stages in trees.iter().map(|tree| stage("motion", tree, "p")).chain([passed_on]) {
        let frames = left_foot(&stages);
        let still = Vec::from_iter(frames[60..].iter().filter(|(_, speed)| *speed < 0.1));
        let swinging = Vec::from_iter(frames[60..].iter().filter(|(_, speed)| *speed > 1.5));
        assert!(still.len() > 30 && still.iter().all(|(is_planted, _)| *is_planted), "{stages}");
        assert!(swinging.len() > 20 && swinging.iter().all(|(is_planted, _)| !is_planted), "{stages}");
    }
}

#[test]
fn a_pose_from_the_host_has_no_contacts_and_neither_has_a_stage_that_is_off() {
    let stopping = format!(r#"<stage name="motion" weight="time lt 1 ? 1 : 0">{IDLE}<set-pose pose="idle"/></stage>"#);
    let frames = left_foot(&stopping);
    assert!(frames[..55].iter().all(|frame| frame.0) && !frames[65..].iter().any(|frame| frame.0));
    let covered =
        format!(r#"<input-pose id="in"/>{IDLE}<layer id="p" pose="idle" over="in"><mask joint="hips"/></layer>"#);
    assert!(!left_foot(&stage("motion", &covered, "p")).iter().any(|frame| frame.0));
}

#[test]
fn a_transition_lifts_a_foot_at_once_and_plants_one_only_as_it_arrives() {
    let walking = left_foot(&stage("motion", WALK, "walk"));
    let swing = (30..180).max_by(|&a, &b| walking[a].1.total_cmp(&walking[b].1)).unwrap();
    let time = (swing + 1) as f32 * DT;
    let machine = |clips: &str, [from, to]: [&str; 2]| {
        let machine = format!(
            r#"{clips}<state-machine id="p"><state name="a" pose="{from}"/><state name="b" pose="{to}"/>
               <transition from="a" to="b" when="time gt {time}" duration="400ms"/></state-machine>"#
        );
        left_foot(&stage("motion", &machine, "p"))
    };
    let stop = machine(&format!("{WALK}{IDLE}"), ["walk", "idle"]);
    assert!(!stop[swing..swing + 12].iter().any(|frame| frame.0) && stop[swing + 24].0);

    // The clip's first swing of the left foot is its fastest too.
    let first = (0..60).find(|&frame| walking[frame].1 > 0.9 * walking[swing].1).unwrap();
    let lifted = format!(r#"{IDLE}<clip id="walk" clip="walk" root-motion="true" from="{}"/>"#, first as f32 * DT);
    let start = machine(&lifted, ["idle", "walk"]);
    assert!(start[swing - 1].0 && !start[swing + 2].0);
}
