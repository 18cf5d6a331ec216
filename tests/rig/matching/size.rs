//! How far a database's joints are compressed, and which of its poses are pruned.

use kinerig::glam::Vec3;

use super::{MotionDatabases, play_goals};
use crate::motion::{Player, character};

const CLIPS: &str = r#"<clip src="character.glb" clip="idle"/><clip src="character.glb" clip="walk"/>
    <clip src="character.glb" clip="walk_left"/><clip src="character.glb" clip="start"/>
    <clip src="character.glb" clip="stop"/>"#;

fn built(attributes: &str, body: &str) -> MotionDatabases {
    let model = character();
    MotionDatabases::of(&model.skeleton, model.clips).with("moves", attributes, body)
}

/// Every joint in the world, in each frame of the usual course.
fn course(databases: &MotionDatabases) -> Vec<Vec3> {
    let mut joints = Vec::new();
    play_goals(&mut databases.player("", ""), |player: &mut Player| joints.extend(player.joints()));
    joints
}

fn number(databases: &MotionDatabases, key: &str) -> u64 {
    databases.describe("moves")[key].as_u64().unwrap()
}

#[test]
fn a_larger_error_takes_fewer_bytes_and_a_mirror_takes_none() {
    let usual = built("", CLIPS);
    let coarse = built(r#"error="2mm""#, CLIPS);
    assert!(number(&coarse, "joint_bytes") < number(&usual, "joint_bytes") * 3 / 4);
    let plain = built(r#"mirror="false""#, CLIPS);
    assert_eq!(2 * number(&plain, "poses"), number(&usual, "poses"));
    assert_eq!(number(&plain, "joint_bytes"), number(&usual, "joint_bytes"));
}

#[test]
fn pruning_leaves_out_what_cannot_play_and_changes_no_motion() {
    let body = format!(
        r#"{CLIPS}<clip src="character.glb" clip="walk_about" loop="false">
          <span to="0.49s" block="true"/><span from="1.19s" to="1.61s" exclude="true"/>
        </clip>
        <clip src="character.glb" clip="run"><span block="true"/></clip>"#
    );
    let whole = built("", &body);
    let pruned = built(r#"prune="true""#, &body);
    let [whole_json, pruned_json] = [&whole, &pruned].map(|databases| databases.describe("moves"));
    let pieces = |json: &serde_json::Value, name: &str| -> Vec<(i64, u64)> {
        let named = json["clips"].as_array().unwrap().iter().filter(|clip| clip["name"] == name);
        named
            .map(|clip| ((clip["from"].as_f64().unwrap() * 30.0).round() as i64, clip["poses"].as_u64().unwrap()))
            .collect()
    };
    let [(0, poses)] = pieces(&whole_json, "walk_about")[..] else { panic!() };
    for name in ["walk_about", "walk_about mirrored"] {
        assert_eq!(pieces(&pruned_json, name), [(15, 21), (49, poses - 49)]);
    }
    assert_eq!(pieces(&pruned_json, "run"), []);
    assert_eq!(pieces(&pruned_json, "walk"), pieces(&whole_json, "walk"));
    assert!(number(&pruned, "bytes") < number(&whole, "bytes"));

    let farthest = course(&whole).iter().zip(course(&pruned)).map(|(a, b)| a.distance(b)).fold(0.0, f32::max);
    assert!(farthest < 5e-3, "{farthest}");
}
