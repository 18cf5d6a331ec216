//! Bad files get a message that names the place and the cause, and never a panic.

use kinerig::io::{LoadOptions, Model, write_glb};
use serde_json::{Value, json};

use super::fixture::{F32, File, arm, load, rigged_bake, sample};
use crate::common::gltf::chunks;

#[track_caller]
fn assert_refused(result: kinerig::Result<Model>, expected: &str) {
    let error = result.expect_err(expected).to_string();
    assert!(error.contains(expected) && error.contains("--> "), "{error}");
}

#[test]
fn each_fault_is_named_with_its_place() {
    let viewless = json!({"componentType": F32, "type": "VEC3", "count": 4_000_000_000u32});
    let meshopt = "/bufferViews/1/extensions/EXT_meshopt_compression";
    let primitive = "/meshes/0/primitives/0";
    let faults = [
        ("/asset", "version", json!("1.0"), "only glTF 2 is read"),
        ("", "accessors", json!([{}, viewless]), "`accessors[1]` claims 4000000000 elements"),
        ("/accessors/1", "count", json!(4_000_000_000u32), "`accessors[1]` claims 4000000000 elements"),
        ("/accessors/1", "count", json!(-3), "`accessors[1].count` must be a whole number"),
        ("/accessors/1", "type", json!("VEC2"), "`accessors[1]` has type \"VEC2\""),
        ("/accessors/1", "count", json!(2), "`meshes[0].primitives[0].indices` refers to vertex 2"),
        ("/accessors/3", "count", json!(1), "`accessors[3]` has 1 elements"),
        (meshopt, "count", json!(4_000_000_000u32), "claims 4000000000 elements"),
        (meshopt, "byteStride", json!(7), "cannot have mode `ATTRIBUTES` with stride 7"),
        (meshopt, "byteLength", json!(9), "damaged compressed data"),
        ("/bufferViews/4", "byteOffset", json!(1000), "`bufferViews[4]` takes 8 bytes from byte 1000"),
        ("/buffers/0", "byteLength", json!(1_000_000), "`buffers[0]` is cut off"),
        ("/buffers/0", "uri", json!("data:;base64,*"), "`buffers[0].uri` is a damaged data URI"),
        ("/buffers/0", "uri", json!("https://example.invalid/a.bin"), "no URL is ever fetched"),
        ("/nodes/0", "children", json!([0]), "its ancestors form a loop"),
        ("/nodes/0", "children", json!([5]), "`nodes[0].children[0]` is 5, but `nodes` has 1 items"),
        ("", "nodes", json!([{"children": [2]}, {"children": [2]}, {}]), "already a child of `nodes[0]`"),
        ("/nodes/0", "scale", json!([1, 1e60, 1]), "`nodes[0].scale[1]` must be a finite number"),
        (primitive, "mode", json!(9), "`meshes[0].primitives[0].mode` is no known"),
        ("/animations/0/samplers/0", "interpolation", json!("BEZIER"), "`animations[0].samplers[0].interpolation`"),
    ];
    for (object, key, value, expected) in faults {
        let mut json = File::meshopt().finished();
        json.pointer_mut(object).unwrap()[key] = value;
        assert_refused(load(&json), expected);
    }
    let mut file = File::triangle();
    file.buffer[16..20].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_refused(file.load(), "`accessors[0]` is not finite at element 1");
    assert_refused(Model::from_glb("deep", "[".repeat(100_000).as_bytes()), "recursion limit");
}

#[test]
fn limits_bound_joints_and_data_that_is_used_many_times() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = File::triangle();
    let mut options = LoadOptions::default();
    file.primitive()["attributes"]["POSITION"] = file.floats("VEC3", &[0.0; 900]).into();
    file.json["nodes"] = vec![json!({"mesh": 0}); 100].into();
    file.json["scenes"][0]["nodes"] = (0..100).collect();
    assert_eq!(file.load_in(folder.path(), &options).unwrap().meshes.len(), 100);
    options.limits.file_bytes = 100_000;
    assert_refused(file.load_in(folder.path(), &options), "`file_bytes` limit");
    options.limits.joints = 99;
    assert_refused(file.load_in(folder.path(), &options), "`joints` limit");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let glb = write_glb(&arm(), None).unwrap();
    let text = File::meshopt().finished().to_string();
    for whole in [&glb, text.as_bytes()] {
        (4..whole.len()).for_each(|length| assert_refused(Model::from_glb("cut", &whole[..length]), "cut off"));
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("empty.glb"), "").unwrap();
    assert_refused(Model::load(folder.path().join("empty.glb"), &LoadOptions::default()), "empty");
}

/// A xorshift generator.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 11) as usize % bound
    }
}

fn mutate(value: &mut Value, random: &mut Random) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && random.below(10) > 0 {
        let child = random.below(children.len());
        return mutate(children[child], random);
    }
    let odd = json!([null, true, -1, 0.5, 1e38, 4_000_000_000u32, "", "VEC4", [], {}, [0, 0], [{}], 5120, 5125]);
    *value = if random.below(2) == 0 { random.below(16).into() } else { odd[random.below(14)].clone() };
}

#[test]
fn mutated_files_load_or_are_refused() {
    let arm = arm();
    let glb = write_glb(&arm, Some(&rigged_bake(&arm, 2))).unwrap();
    let (json, binary) = chunks(&glb);
    let seeds = [File { json, buffer: binary.to_vec() }, File::meshopt()];
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    let mut loaded = 0;
    let rounds = 4000;
    for round in 0..rounds {
        let mut file = File { json: seeds[round % 2].json.clone(), buffer: seeds[round % 2].buffer.clone() };
        for _ in 0..random.below(3) {
            let at = random.below(file.buffer.len());
            file.buffer[at] = random.below(256) as u8;
        }
        let mut json = file.finished();
        (0..random.below(3)).for_each(|_| mutate(&mut json, &mut random));
        let Ok(model) = load(&json) else { continue };
        loaded += 1;
        // What loads can be posed, and written to a file that loads.
        let (pose, morphs) = sample(&model.skeleton, model.clips.last(), 0.4);
        let matrices = model.skeleton.model_matrices(&pose);
        model.meshes.iter().for_each(|mesh| assert_eq!(mesh.deform(&matrices, &morphs).0.len(), mesh.positions.len()));
        let bake = (!pose.is_empty()).then(|| super::fixture::plain_bake(&model, model.skeleton.clone()));
        if let Ok(written) = write_glb(&model, bake.as_ref()) {
            let again = Model::from_glb("again", &written).unwrap_or_else(|error| panic!("round {round}: {error}"));
            assert_eq!(again.meshes.len(), model.meshes.len(), "round {round}");
        }
    }
    assert!((rounds / 10..rounds * 9 / 10).contains(&loaded), "{loaded} of {rounds} loaded");
}
