//! What may be chosen, at what cost, and how that is explained.

use std::collections::BTreeSet;

use kinerig::glam::Vec3;

use super::{MotionDatabases, explained, play_goals, rig};
use crate::motion::{Player, assert_close};

/// Runs are tagged, and each of three clips has a span.
fn marked(clips: &str) -> String {
    let spans = [
        ("walk", r#"from="0.3" to="0.7" block="true""#),
        ("start", r#"from="0.5" to="0.9" exclude="true""#),
        ("stop", r#"from="1" base-bias="0.25" continuing-bias="-0.5" tags="late""#),
    ];
    let tagged = clips.replace(r#"clip="run"#, r#"tags="fast" clip="run"#);
    spans.iter().fold(tagged, |clips, (clip, span)| {
        clips.replace(&format!(r#""{clip}"/>"#), &format!(r#""{clip}"><span {span}/></clip>"#))
    })
}

const TAGS: &str = r#"<tag name="fast" exclude="flag"/>"#;

#[test]
fn the_tree_plays_the_bits_of_brute_force_with_filters_and_biases() {
    let databases = MotionDatabases::demo(marked).with("few", "", r#"<clip src="character.glb" clip="walk_right"/>"#);
    let [exact, brute] = ["exact", "brute-force"].map(|search| {
        let attributes = format!(r#"search="{search}" mirror-bias="-0.02" base-bias="0.1" interval="20ms""#);
        let mut player = databases.player(&attributes, &format!(r#"{TAGS}<database src="few.kmdb" bias="-0.1"/>"#));
        let mut frames = Vec::new();
        play_goals(&mut player, |player| {
            frames.push((player.joints(), player.output("the_cost")));
            player.set("flag", frames.len() / 170 % 3 == 0);
        });
        frames
    });
    assert!(exact == brute);
}

#[test]
fn spans_trims_and_the_jump_threshold_bar_poses() {
    let databases = MotionDatabases::demo(marked);
    let mut jumps = 0;
    let lengths = databases.describe("moves")["clips"].clone();
    let mut last = (String::new(), 0.0);
    play_goals(&mut databases.player("", ""), |player| {
        let clip = player.states()[0].to_owned();
        let time = player.output("the_time");
        let is = |name: &str| clip.trim_end_matches(" mirrored") == name;
        assert!(!(is("start") && (0.5..0.9).contains(&time)), "an excluded pose plays");
        if let Some(winner) = explained(player, &[]).winner.filter(|_| player.output("the_jumped") == 1.0) {
            let take = lengths.as_array().unwrap().iter().find(|take| take["name"] == *winner.clip).unwrap();
            assert!(!(is("walk") && (0.3..0.7).contains(&winner.time)), "a blocked pose is jumped to");
            assert!(take["loop"] == true || f64::from(winner.time) < take["seconds"].as_f64().unwrap() - 0.29);
            assert!(clip != last.0 || (winner.time - last.1).abs() > 0.27);
            jumps += 1;
        }
        last = (clip, time);
    });
    assert!(jumps > 10);
}

fn clips_played(player: &mut Player) -> BTreeSet<String> {
    let mut played = BTreeSet::new();
    play_goals(player, |player| _ = played.insert(player.states()[0].to_owned()));
    played
}

#[test]
fn tags_and_databases_switch_at_once() {
    let databases = MotionDatabases::demo(marked).with("few", "", r#"<clip src="character.glb" clip="walk_right"/>"#);
    let mut player = databases.player("", TAGS);
    assert!(player.set("velocity", Vec3::Z * 3.8).play(3.0, 60.0).states()[0].starts_with("run"));
    assert!(clips_played(player.set("flag", true)).iter().all(|clip| !clip.starts_with("run")));
    assert!(
        clips_played(&mut databases.player("", r#"<tag name="fast" require="true"/>"#))
            .iter()
            .all(|clip| clip.starts_with("run"))
    );

    let mut player = databases.player("", r#"<database src="few.kmdb" when="flag" bias="-1000"/>"#);
    assert!(clips_played(&mut player).iter().all(|clip| !clip.starts_with("walk_right")));
    assert!(player.set("flag", true).play(0.2, 60.0).states()[0].starts_with("walk_right"));
    assert!(!player.set("flag", false).step(0.001).states()[0].starts_with("walk_right"));

    let error = databases.bind(&rig("", r#"<tag name="fats"/>"#)).unwrap_err().to_string();
    assert!(error.contains("no pose has the tag `fats`") && error.contains("`fast`"), "{error}");
}

#[test]
fn biases_make_jumps_and_mirrors_rarer() {
    let databases = MotionDatabases::demo(str::to_owned);
    let count = |attributes: &str| {
        let mut jumps = 0.0;
        let mut flips = 0;
        let mut was_mirrored = false;
        play_goals(&mut databases.player(attributes, ""), |player| {
            let is_mirrored = player.states()[0].ends_with("mirrored");
            jumps += player.output("the_jumped");
            flips += u32::from(is_mirrored != was_mirrored);
            was_mirrored = is_mirrored;
        });
        (jumps, flips)
    };
    let [plain, restless, sided] = ["", r#"continuing-bias="0.5" reselect="0""#, r#"mirror-bias="1000""#].map(count);
    assert!(restless.0 > 3.0 * plain.0 && plain.1 > 2 && sided.1 <= 1, "{plain:?} {restless:?} {sided:?}");
}

#[test]
fn an_explanation_costs_a_turn_by_channel_among_twenty_bones() {
    let model = crate::motion::character();
    let bone =
        |joint: &kinerig::Joint| format!(r#"<channel quantity="position" joint="{}" weight="0.1"/>"#, joint.name);
    let bones: String = model.skeleton.joints()[1..21].iter().map(bone).collect();
    let path = ["position", "facing"].map(|what| {
        format!(
            r#"<channel quantity="trajectory-{what}" weight="3"><sample offset="0.5"/><sample offset="1"/></channel>"#
        )
    });
    let databases =
        MotionDatabases::demo(|clips| format!("{}<features>{bones}{}</features>", marked(clips), path.concat()));
    let mut player = databases.player("", TAGS);
    player
        .set("flag", true)
        .set("velocity", Vec3::Z * 1.3)
        .play(4.0, 60.0)
        .set("velocity", Vec3::X * 1.3)
        .step(1.0 / 60.0);
    let search =
        explained(&player, &[("run", 0.1), ("walk mirrored", 0.5), ("start", 0.7), ("stop", 2.1), ("stop", 1.2)]);
    let winner = search.winner.unwrap();
    let continuing = search.continuing.unwrap();
    assert!(search.jumped && winner.cost == player.output("the_cost"));

    let columns = databases.describe("moves")["columns"].clone();
    for pose in [&winner, &continuing].into_iter().chain(&search.runners_up) {
        let cost = |(at, (_, query, own)): (usize, &(String, f32, f32))| {
            ((query - own) * columns[at]["scale"].as_f64().unwrap() as f32).powi(2)
        };
        assert_close(pose.features.iter().enumerate().map(cost).sum::<f32>() + pose.bias, pose.cost, 1e-3);
        assert_close(pose.channels.iter().map(|(_, cost)| cost).sum::<f32>() + pose.bias, pose.cost, 1e-4);
        assert!(pose.channels.len() == 22 && pose.cost >= winner.cost);
    }
    assert!(
        continuing.channels[..20].iter().all(|(_, cost)| *cost < 1e-6)
            && winner.channels[21].1 < 0.3 * continuing.channels[21].1
    );
    let filters: Vec<_> = search.named.iter().map(|pose| pose.filter.unwrap_or("none")).collect();
    assert!(
        filters
            .iter()
            .zip(["excluded tag", "blocked", "is excluded", "trimmed", "none"])
            .all(|(filter, part)| filter.contains(part)),
        "{filters:?}"
    );
    assert!(search.named[4].bias >= 0.25);
}
