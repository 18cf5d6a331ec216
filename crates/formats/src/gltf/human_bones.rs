//! The `humanBones` of VRM 0.x, VRM 1.0 and VRM animations, which say what part of the body each node is.

use kinerig_anim::{Diagnostic, Joint, Part};

use super::json::JsonCursor;

/// Sets each listed joint's part. An entry that refers to no node is left out.
pub(super) fn read(root: &JsonCursor<'_>, joints: &mut [Joint], warnings: &mut Vec<Diagnostic>) {
    let table = |extension: &str| root.get("extensions").get(extension).get("humanoid").get("humanBones");
    let mut entries: Vec<(String, JsonCursor<'_>)> = Vec::new();
    if let Some(bones) = ["VRMC_vrm", "VRMC_vrm_animation"].into_iter().find_map(|name| table(name).if_present()) {
        let names = bones.value.as_object().into_iter().flat_map(serde_json::Map::keys);
        entries.extend(names.map(|name| (name.clone(), bones.get(name).get("node"))));
    } else {
        for entry in table("VRM").items().into_iter().flatten() {
            let name = entry.get("bone").value.as_str().unwrap_or_default();
            // Version 1.0 renamed the joints of the thumb.
            let name = name.replace("ThumbProximal", "ThumbMetacarpal").replace("ThumbIntermediate", "ThumbProximal");
            entries.push((name, entry.get("node")));
        }
    }
    // Unity writes −1 for a bone that the model lacks.
    entries.retain(|(_, node)| node.value.as_i64() != Some(-1));
    let has_upper_chest = entries.iter().any(|(name, _)| name == "upperChest");
    for (name, node) in entries {
        let part = match name.as_str() {
            "chest" if has_upper_chest => None,
            "upperChest" => Some(Part::Chest),
            other => hyphenated(other).parse().ok(),
        };
        match (part, node.index_in(&root.get("nodes"))) {
            (Some(part), Ok(index)) => joints[index].part = Some(part),
            (Some(_), Err(_)) => warnings.push(node.warning("refers to nothing, and is left out")),
            (None, _) => {}
        }
    }
}

/// `leftUpperArm` as `left-upper-arm`.
fn hyphenated(name: &str) -> String {
    let letters = name.chars().flat_map(|c| [c.is_ascii_uppercase().then_some('-'), Some(c.to_ascii_lowercase())]);
    letters.flatten().collect()
}
