//! The preset expressions of VRM 0.x and 1.0, as morph weights.

use kinerig_anim::CollectVec;

use super::json::{JsonCursor, integer, slice};
use crate::gltf_source::GltfSource;

/// A preset's name in version 0.x, and in 1.0.
const RENAMED: [(&str, &str); 14] = [
    ("a", "aa"),
    ("i", "ih"),
    ("u", "ou"),
    ("e", "ee"),
    ("o", "oh"),
    ("blink_l", "blinkLeft"),
    ("blink_r", "blinkRight"),
    ("joy", "happy"),
    ("sorrow", "sad"),
    ("fun", "relaxed"),
    ("lookup", "lookUp"),
    ("lookdown", "lookDown"),
    ("lookleft", "lookLeft"),
    ("lookright", "lookRight"),
];

impl GltfSource {
    /// Each preset by its name in version 1.0, with the skeleton's morphs that it sets and their weights. A bind that
    /// refers to nothing is left out.
    pub fn vrm_expressions(&self) -> Vec<(String, Vec<(usize, f32)>)> {
        let extensions = JsonCursor::root(&self.json).get("extensions");
        let mut expressions = Vec::new();
        let presets = extensions.get("VRMC_vrm").get("expressions").get("preset");
        for (name, preset) in presets.value.as_object().into_iter().flatten() {
            let binds = slice(&preset["morphTargetBinds"]).iter();
            let morphs = binds.filter_map(|bind| self.bound_morph(integer(&bind["node"])?, bind, 1.0));
            expressions.push((name.clone(), morphs.collect_vec()));
        }
        for group in slice(&extensions.value["VRM"]["blendShapeMaster"]["blendShapeGroups"]) {
            // What has no preset in this version, such as surprise, is known by its name.
            let preset = group["presetName"].as_str().filter(|preset| !["", "unknown"].contains(preset));
            let name = preset.or(group["name"].as_str()).unwrap_or_default().to_lowercase();
            let name = RENAMED.iter().find(|pair| pair.0 == name).map_or(&*name, |pair| pair.1);
            let mut morphs = Vec::new();
            for bind in slice(&group["binds"]) {
                let node = slice(&self.json["nodes"]).iter().position(|node| node["mesh"] == bind["mesh"]);
                morphs.extend(node.and_then(|node| self.bound_morph(node, bind, 100.0)));
            }
            expressions.push((name.to_owned(), morphs));
        }
        expressions
    }

    /// `full` is the weight that the file gives for 1.
    fn bound_morph(&self, node: usize, bind: &serde_json::Value, full: f64) -> Option<(usize, f32)> {
        let morph = self.node_morphs.get(node)?.clone().nth(integer(&bind["index"])?)?;
        let weight = bind["weight"].as_f64().unwrap_or(full) / full;
        (weight > 0.0).then_some((morph, weight.min(1.0) as f32))
    }
}
