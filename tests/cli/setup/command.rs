//! The files that it writes and keeps, and the whole embedded character.

use serde_json::json;

use super::figure::Figure;
use super::{expanded, says};
use crate::folder::{Folder, joint, load, project};
use crate::real_motion::joint_positions;

fn with_figure() -> Folder {
    let folder = Folder::new();
    folder.write("me.glb", Figure::human().glb());
    folder
}

fn with_fish() -> Folder {
    let folder = Folder::new();
    folder.write("me.glb", Figure::fish().glb());
    folder
}

#[test]
fn the_embedded_character_becomes_a_whole_one_that_walks() {
    let folder = Folder::new();
    let report = folder.report("setup --model hero.glb --clips hero.glb -o me");
    assert_eq!(report["inputs"], json!(["velocity", "look", "voice"]));
    assert_eq!(report["audit"]["findings"], json!([]));
    for phrase in ["hair: 1 chain from `ponytail1`", "skirt: 12 chains", "blinks, lips from its visemes"] {
        assert!(says(&report, "found", phrase), "{report:#}");
    }
    let rig = folder.text("me/rig.xml");
    assert!(rig.lines().count() < 90 && rig.contains(r#"template="oculus-face""#), "{rig}");
    assert!(expanded(&folder).contains("<foot-ik"));
    assert!(folder.text("me/report.html").matches("<img ").count() >= 8);

    folder.run("check me/rig.xml --model me/model.glb --strict");
    folder.run("run me/rig.xml --model me/model.glb --set velocity=0,0,1.3 --seconds 4 --fps 30 -o walk.json");
    let bake = folder.json("walk.json");
    let hips = joint_positions(&bake, joint(&bake, "hips")).pop().unwrap();
    assert!((4.0..5.3).contains(&hips.z) && hips.x.abs() < 0.3, "{hips}");
}

#[test]
fn without_clips_it_keeps_the_hosts_pose_and_weights_the_new_joints() {
    let folder = with_figure();
    let report = folder.report("setup --model me.glb -o me");
    assert_eq!(report["inputs"], json!(["look"]));
    let [old, new] = ["me.glb", "me/model.glb"].map(|name| load(&folder.path(name)));
    let skin = new.meshes[0].skin.as_ref().unwrap();
    let is_new = |bone: u32| skin.joints[bone as usize] >= old.skeleton.joints().len();
    assert!(skin.influences.iter().filter(|own| own.weight > 0.0 && is_new(own.bone)).count() > 100);

    folder.write_rig("empty.xml", "");
    let hand = |rig: &str, flags: &str, name: &str| {
        folder.run(&format!("run {rig} --model me/model.glb --clip hero.glb --take walk {flags} -o bake.json"));
        let bake = folder.json("bake.json");
        joint_positions(&bake, joint(&bake, name)).pop().unwrap()
    };
    assert!(hand("empty.xml", "", "hand_l").distance(hand("me/rig.xml", "", "hand_l")) < 1e-5);
    assert!(hand("empty.xml", "", "hand_l").distance(hand("me/rig.xml", "--set look=9,1.6,2", "hand_l")) > 0.01);
}

#[test]
fn an_edited_rig_is_never_replaced() {
    let folder = with_fish();
    folder.run("setup --model me.glb -o me");
    let first = folder.text("me/rig.xml");
    folder.write("me/rig.xml", first.replace('\n', "\r\n"));
    assert_eq!(folder.report("setup --model me.glb -o me")["kept"], json!([]));
    assert_eq!(folder.text("me/rig.xml"), first);

    let edited = first.replace(r#"preset="tail""#, r#"preset="hair""#);
    folder.write("me/rig.xml", &edited);
    assert_eq!(folder.report("setup --model me.glb -o me")["kept"].as_array().unwrap().len(), 1);
    assert!(!folder.path("me/rig.new.xml").exists());

    // Another model gives another rig, which goes beside the edited one until that is edited too.
    folder.write("you.glb", folder.bytes("me.glb"));
    folder.run("setup --model you.glb -o me");
    assert!(folder.text("me/rig.new.xml").contains("you.glb"));
    folder.write("me/rig.new.xml", "mine");
    folder.run("setup --model you.glb -o me");
    assert_eq!([folder.text("me/rig.xml"), folder.text("me/rig.new.xml")], [&*edited, "mine"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let folder = with_figure();
    folder.write("fish.bvh", std::fs::read(project("graphs/fish.bvh")).unwrap());
    folder.refuses("setup --model fish.bvh -o me", &["fish.bvh", "no skin", "no mesh"]);
    let mut rigid = load(&folder.path("me.glb"));
    rigid.meshes[0].skin = None;
    let rigid = kinerig::io::Model::new(rigid.skeleton, rigid.meshes, Vec::new());
    folder.write("rigid.glb", kinerig::io::write_glb(&rigid, None).unwrap());
    folder.refuses("setup --model rigid.glb -o me", &["rigid.glb", "no skin", "bind the mesh"]);
    folder.refuses("setup --model me.glb --clips absent -o me", &["no file or folder `absent`"]);
    folder.refuses("setup --model me.glb -o hero.glb", &["must be a folder"]);
    folder.write("me/model.glb", folder.bytes("me.glb"));
    folder.refuses("setup --model me/model.glb -o me", &["would replace the input"]);
}

#[test]
fn it_is_a_batch_job_that_others_wait_for() {
    let folder = with_fish();
    let jobs = r#"<setup model="me.glb" output="me"/><check rig="me/rig.xml" model="me/model.glb"/>"#;
    folder.write("jobs.xml", format!(r#"<batch version="1">{jobs}</batch>"#));
    assert_eq!(folder.report("batch jobs.xml --list")["jobs"][1]["needs"], json!([1]));
    for status in ["done", "skipped"] {
        let jobs = &folder.report("batch jobs.xml")["jobs"];
        assert_eq!([&jobs[0]["status"], &jobs[1]["status"]], [status; 2]);
    }
}
