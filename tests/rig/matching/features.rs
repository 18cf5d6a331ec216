//! What a database measures.

use std::f32::consts::TAU;

use kinerig::Assets;
use kinerig::anim::{Clip, TrackTarget};
use kinerig::glam::{Quat, Vec3};
use kinerig::tools::motion_features;

use super::{ALL_CLIPS, MotionDatabases};
use crate::motion::{ARM, assert_close, character, root_motion_clip, three_joint_arm, track};

/// Each pose's values as they were measured, and as they are searched.
fn tables(databases: &MotionDatabases) -> [Vec<Vec<f32>>; 2] {
    let (features, width) = motion_features(&databases.bytes("moves.kmdb").unwrap()).unwrap();
    let json = databases.describe("moves");
    let of = |column: usize, key: &str| json["columns"][column][key].as_f64().unwrap() as f32;
    let measured =
        |row: &[f32]| row.iter().enumerate().map(|(column, x)| of(column, "mean") + x / of(column, "scale")).collect();
    [features.chunks(width).map(measured).collect(), features.chunks(width).map(<[f32]>::to_vec).collect()]
}

fn channel(attributes: &str, offsets: &[f32]) -> String {
    let samples: String = offsets.iter().map(|offset| format!(r#"<sample offset="{offset}"/>"#)).collect();
    format!("<channel {attributes}>{samples}</channel>")
}

#[track_caller]
fn assert_all_close(found: &[f32], wanted: &[f32], tolerance: f32) {
    assert!(
        found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < tolerance),
        "{found:?} is not {wanted:?}"
    );
}

/// Four seconds in which the hips go left round a circle, at 2 m/s and 0.5 rad/s.
fn circle() -> Clip {
    let angles = || (0..=120).map(|key| key as f32 / 60.0);
    let places: Vec<f32> = angles().flat_map(|a| [4.0 - 4.0 * a.cos(), 1.0, 4.0 * a.sin()]).collect();
    let turns: Vec<f32> = angles().flat_map(|a| Quat::from_rotation_y(a).to_array()).collect();
    Clip::new(
        "circle",
        vec![track(TrackTarget::Translation(0), 4.0, &places), track(TrackTarget::Rotation(0), 4.0, &turns)],
    )
}

#[test]
fn a_circle_has_the_trajectory_of_a_circle() {
    let channels = [
        channel(r#"quantity="trajectory-position""#, &[-0.5, 1.0]),
        channel(r#"quantity="trajectory-position" by="distance" name="far""#, &[-2.0, 3.0]),
        channel(r#"quantity="trajectory-velocity""#, &[1.0]),
        channel(r#"quantity="trajectory-facing""#, &[-1.0]),
    ];
    let body = format!("{ALL_CLIPS}<features>{}</features>", channels.concat());
    let databases = MotionDatabases::of(&three_joint_arm(), vec![circle()]).with("moves", r#"smoothing="0""#, &body);
    let place = |a: f32| [4.0 - 4.0 * a.cos(), 4.0 * a.sin()];
    let (sine, cosine) = 0.5f32.sin_cos();
    let wanted = [place(-0.25), place(0.5), place(-0.5), place(0.75), [2.0 * sine, 2.0 * cosine], [-sine, cosine]];
    tables(&databases)[0].iter().for_each(|row| assert_all_close(row, wanted.as_flattened(), 3e-3));
}

#[test]
fn a_swinging_bone_has_the_rates_of_its_swing() {
    // The hand, a metre from the shoulder, goes round in two seconds.
    const RATE: f32 = TAU / 2.0;
    let turns: Vec<f32> = (0..=60).flat_map(|key| Quat::from_rotation_x(RATE * key as f32 / 30.0).to_array()).collect();
    let clips = vec![Clip::new("swing", vec![track(TrackTarget::Rotation(ARM), 2.0, &turns)])];
    let quantities = ["position", "velocity", "acceleration", "rotation", "angular-velocity", r#"heading" axis="-z"#];
    let channels =
        quantities.map(|quantity| channel(&format!(r#"joint="hand" quantity="{quantity}""#), &[0.5])).concat();
    let phase = channel(r#"joint="hand" quantity="phase""#, &[]);
    let databases = MotionDatabases::of(&three_joint_arm(), clips).with(
        "moves",
        r#"hips="hips""#,
        &format!("{ALL_CLIPS}<features>{channels}{phase}</features>"),
    );
    let rows = &tables(&databases)[0];
    let mut turned = 0.0;
    for (pose, row) in rows.iter().enumerate() {
        let turn = Quat::from_rotation_x(RATE * (pose as f32 / 30.0 + 0.5));
        let along = turn * Vec3::Y;
        let across = turn * Vec3::Z;
        let wanted =
            [Vec3::Y * 2.0 + along, across * RATE, -along * RATE * RATE, Vec3::X, along, Vec3::X * RATE, -across];
        assert_all_close(&row[..21], wanted.map(|v| v.to_array()).as_flattened(), 0.02);
        assert_close(row[21].hypot(row[22]), 1.0, 1e-3);
        let before = &rows[pose.saturating_sub(1)];
        let step = (row[21] * before[22] - row[22] * before[21]).asin();
        assert!(step >= 0.0, "the phase goes back at pose {pose}");
        turned += step;
    }
    assert_close(turned, TAU, 1e-2);
}

#[test]
fn past_its_end_a_clip_goes_on_as_it_is_told_and_never_as_its_neighbour() {
    // From 1 m/s to a standstill in the second of two seconds.
    let places: Vec<f32> =
        (0..=60).map(|key| key as f32 / 30.0).flat_map(|t| [0.0, 1.0, t - 0.5 * (t - 1.0).max(0.0).powi(2)]).collect();
    let stop = Clip::new("stop", vec![track(TrackTarget::Translation(0), 2.0, &places)]);
    let databases = MotionDatabases::of(
        &three_joint_arm(),
        vec![stop, root_motion_clip("walk", 1.0, 1.5), root_motion_clip("run", 1.0, 4.0)],
    );
    let ends = |stop: &str| {
        let path = channel(r#"quantity="trajectory-position""#, &[-1.0, 1.0]);
        let clips = [("run", ""), ("stop", stop), ("walk", r#"loop="true""#)]
            .map(|(name, more)| format!(r#"<clip src="character.glb" clip="{name}" {more}/>"#));
        databases
            .build("moves", r#"smoothing="0""#, &format!("{}<features>{path}</features>", clips.concat()))
            .unwrap();
        let rows = &tables(&databases)[0];
        [rows[31][1], rows[91][3], rows[92][1], rows[122][3]]
    };
    assert_all_close(&ends(""), &[-1.0, 0.0, -1.5, 1.5], 1e-3);
    assert_all_close(&ends(r#"min-speed="0""#), &[-1.0, 0.05, -1.5, 1.5], 1e-3);
    assert_all_close(&ends(r#"lead-in="walk" follow-up="run""#), &[-1.5, 4.0, -1.5, 1.5], 1e-3);
}

#[test]
fn a_channel_costs_its_weight_however_many_columns_it_has() {
    let channels = [
        channel(r#"quantity="position" joint="hand.L" weight="2""#, &[]),
        channel(r#"quantity="rotation" joint="foot.L" weight="2""#, &[-0.2, -0.1, 0.0, 0.1, 0.2]),
        channel(r#"quantity="position" joint="hand.R" normalize="false" weight="4""#, &[]),
        r#"<channel quantity="trajectory-position"><sample offset="1"/><sample offset="1.001" weight="9"/></channel>"#
            .to_owned(),
    ];
    let databases = MotionDatabases::demo(|clips| format!("{clips}<features>{}</features>", channels.concat()));
    let [measured, searched] = tables(&databases);
    let variance = |rows: &[Vec<f32>], columns: std::ops::Range<usize>| -> f32 {
        let mean = |of: &dyn Fn(&Vec<f32>) -> f32| rows.iter().map(of).sum::<f32>() / rows.len() as f32;
        columns.map(|at| mean(&|row| row[at] * row[at]) - mean(&|row| row[at]).powi(2)).sum()
    };
    let found = [0..3, 3..33, 33..36, 36..38, 38..40].map(|columns| variance(&searched, columns));
    assert_all_close(&found, &[2.0, 2.0, 4.0 * variance(&measured, 33..36), 0.1, 0.9], 2e-3);
}

#[test]
fn a_constant_column_gives_no_nan() {
    let databases =
        MotionDatabases::of(&three_joint_arm(), vec![root_motion_clip("walk", 1.0, 1.5)]).with("moves", "", ALL_CLIPS);
    assert!(tables(&databases)[1].iter().flatten().all(|feature| feature.abs() < 0.01));
    let mut player = databases.player("", "");
    assert_close(player.set("velocity", Vec3::Z * 1.5).play(2.0, 60.0).position().z, 3.0, 0.2);
    assert!(player.output("the_cost").is_finite());
}

#[test]
fn a_blend_space_adds_a_loop_for_each_point_of_its_grid() {
    let model = character();
    let samples = [("walk_right", -1, 0), ("walk_left", 1, 0), ("run_right", -1, 1), ("run_left", 1, 1)];
    let samples =
        samples.map(|(clip, x, y)| format!(r#"<sample src="character.glb" clip="{clip}" x="{x}" y="{y}"/>"#)).concat();
    let body = format!(r#"<blend-space name="gait" columns="3" rows="4" mirror="false">{samples}</blend-space>"#);
    let json = MotionDatabases::of(&model.skeleton, model.clips).with("moves", "", &body).describe("moves");
    let clips = json["clips"].as_array().unwrap();
    let speeds: Vec<f32> = clips.iter().step_by(3).map(|clip| clip["speed"].as_f64().unwrap() as f32).collect();
    assert!(clips.len() == 12 && clips.iter().all(|clip| clip["loop"] == true) && speeds.is_sorted());
    assert_all_close(&[speeds[0], speeds[3]], &[1.3, 3.8], 0.03);
}

#[test]
fn a_faulty_database_xml_is_refused_at_its_place() {
    let databases = MotionDatabases::of(
        &three_joint_arm(),
        vec![root_motion_clip("walk", 1.0, 1.5), root_motion_clip("run", 1.0, 4.0)],
    );
    let features = |channels: &str| format!("{ALL_CLIPS}<features>{channels}</features>");
    for (body, phrase) in [
        (String::new(), "clip"),
        (features(""), "channel"),
        (features(r#"<channel quantity="position" joint="hnad"/>"#), "the skeleton has `hand`"),
        (features(r#"<channel quantity="position"/>"#), "`joint`"),
        (r#"<clip src="character.glb" clip="wlak"/>"#.to_owned(), "`walk`"),
        (r#"<clip src="character.glb" clip="walk" follow-up="rest"/>"#.to_owned(), "no clip named `rest`"),
        (r#"<clip src="character.glb" to="3s"/>"#.to_owned(), "passes the end"),
        (r#"<clip src="gone.bvh"/>"#.to_owned(), "there is no file or folder"),
        (ALL_CLIPS.repeat(2), "also named `walk`"),
    ] {
        let error = databases.build("moves", "", &body).unwrap_err().to_string();
        assert!(error.contains(phrase) && error.contains("moves.xml:1:"), "{error}");
    }
}
