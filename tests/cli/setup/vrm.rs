//! What a VRM says of itself.

use glam::{Vec3, vec3};
use serde_json::{Value, json};

use super::figure::Figure;
use super::{expanded, says};
use crate::common::gltf::chunks;
use crate::folder::Folder;

fn with_json(glb: &[u8], edit: &dyn Fn(&mut Value)) -> Vec<u8> {
    let (mut json, binary) = chunks(glb);
    edit(&mut json);
    let mut text = json.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let size = |bytes: usize| (bytes as u32).to_le_bytes();
    let whole = size(28 + text.len() + binary.len());
    [b"glTF", &size(2)[..], &whole, &size(text.len()), b"JSON", &text, &size(binary.len()), b"BIN\0", binary].concat()
}

#[test]
fn its_springs_constraints_and_expressions_come_before_names() {
    let mut figure = Figure::human();
    figure.strand("x", "head", vec3(0.0, 1.7, -0.11), vec3(0.0, -0.09, -0.025), 3);
    figure.strand("tail", "pelvis", vec3(0.0, 1.0, -0.15), Vec3::NEG_Z * 0.1, 3);
    figure.bone("cuff", "lowerarm_l", [vec3(0.68, 1.42, 0.0), vec3(0.71, 1.42, 0.0)], 0.045);
    figure.morphs = ["m0", "m1", "m2", "aa"].map(str::to_owned).to_vec();
    let vrm = with_json(&figure.glb(), &|json| {
        let nodes = json["nodes"].as_array().unwrap().clone();
        let node = |name: &str| nodes.iter().position(|node| node["name"] == name).unwrap();
        let bind = |index: usize, weight: f32| json!({ "node": node("mesh"), "index": index, "weight": weight });
        let presets = json!({
            "aa": { "morphTargetBinds": [bind(0, 0.5), bind(1, 1.0)] },
            "blink": { "morphTargetBinds": [bind(2, 1.0)] },
        });
        let joints = ["x1", "x2", "x3"].map(|name| json!({ "node": node(name) }));
        json["extensions"] = json!({
            "VRMC_vrm": { "expressions": { "preset": presets } },
            "VRMC_springBone": { "springs": [{ "joints": joints }] },
        });
        let roll = json!({ "roll": { "source": node("hand_l"), "rollAxis": "X", "weight": 0.5 } });
        json["nodes"][node("cuff")]["extensions"] = json!({ "VRMC_node_constraint": { "constraint": roll } });
    });
    let folder = Folder::new();
    folder.write("me.vrm", vrm);
    let report = folder.report("setup --model me.vrm -o me");
    assert!(says(&report, "found", "hair: 1 chain from `x1`") && says(&report, "found", "blinks"), "{report:#}");
    assert_eq!(report["audit"]["findings"], json!([]));
    let rig = expanded(&folder);
    for element in [r#"viseme="aa" morph="m0" value="0.5""#, r#"viseme="aa" morph="m1"/>"#, r#"joint="cuff""#] {
        assert!(rig.contains(element), "{element}: {rig}");
    }
    assert!(!rig.contains("tail1") && !rig.contains(r#"morph="aa""#));
}
