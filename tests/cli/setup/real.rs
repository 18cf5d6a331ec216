//! Every skinned model of the test data.

use std::path::{Path, PathBuf};

use kinerig::io::{LoadOptions, Model};

use super::{expanded, says};
use crate::common::data;
use crate::folder::Folder;

fn skinned_models(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let is_model =
            path.extension().is_some_and(|own| ["glb", "gltf", "vrm", "fbx"].iter().any(|known| own == *known));
        if path.is_dir() {
            skinned_models(&path, found);
        } else if let Some(Ok(model)) = is_model.then(|| Model::load(&path, &LoadOptions::default())) {
            found.extend(model.meshes.iter().any(|mesh| mesh.skin.is_some()).then_some(path));
        }
    }
}

#[test]
#[ignore = "needs the test data"]
fn every_skinned_model_gets_a_rig_that_passes_the_audit() {
    let mut models = Vec::new();
    skinned_models(&data(""), &mut models);
    assert!(models.len() > 30, "{}", models.len());
    // Setup does not try its rigs on captures.
    let capture = data("locomotion/accad-male1/Male1_C17_RunTurnAround.bvh");
    for model in &models {
        let folder = Folder::new();
        let report = folder.run_on("setup --model % -o me", &[model]);
        assert!(report.contains("no findings"), "{}: {report}", model.display());
        assert_eq!(folder.text("me/rig.xml").contains("humanoid-skin"), report.contains("a humanoid"), "{report}");
        for flags in [""].into_iter().chain(report.contains("a humanoid").then_some("--clip %")) {
            let audit = folder.output(&format!("audit me/rig.xml --model me/model.glb {flags}"), &[&capture]);
            assert!(audit.status.success(), "{}: {}", model.display(), String::from_utf8_lossy(&audit.stdout));
        }
    }
}

#[test]
#[ignore = "needs the test data"]
fn a_vrm_gets_its_springs_its_expressions_and_captured_locomotion() {
    let folder = Folder::new();
    folder.write("me.vrm", std::fs::read(data("vrm/godette/Godette_vrm_v4.vrm")).unwrap());
    for name in ["A1_Stand", "B1_StandToWalk", "B2_WalkToStand", "B3_Walk", "B9_WalkToTurnLeft90", "C03_Run"] {
        let capture = data(&format!("locomotion/accad-male1/Male1_{name}.bvh"));
        folder.write(&format!("clips/{name}.bvh"), std::fs::read(capture).unwrap());
    }
    let report = folder.report("setup --model me.vrm --clips clips -o me");
    assert_eq!(report["inputs"], serde_json::json!(["velocity", "look", "voice"]));
    assert!(says(&report, "found", "hair: 7 chains") && says(&report, "found", "`Ribbon`"), "{report:#}");
    let rig = expanded(&folder);
    assert!(rig.contains(r#"viseme="aa" morph="ah""#) && rig.contains("angled_eyebrows") && !rig.contains("backpack"));
    folder.run("audit me/rig.xml --model me/model.glb --set velocity=0,0,-1");
}
