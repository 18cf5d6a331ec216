//! Small files, models and bakes that the tests share.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::{Pod, cast_slice};
use kinerig::anim::{
    Bake, BakedFrame, Clip, Influence, Interpolation, Mesh, Morph, MorphTarget, Skin, Track, TrackTarget,
};
use kinerig::glam::{Quat, Vec3, vec3};
use kinerig::io::{LoadOptions, Model, write_glb, write_json, write_whole};
use kinerig::{Joint, Result, Skeleton, Transform};
use serde_json::{Value, json};

pub const I8: u32 = 5120;
pub const U8: u32 = 5121;
pub const I16: u32 = 5122;
pub const U16: u32 = 5123;
pub const F32: u32 = 5126;

/// A glTF file written by hand. Its first buffer is a data URI.
pub struct File {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl File {
    /// One node whose mesh is a triangle with its corners on the axes.
    pub fn triangle() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"name": "body", "mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [], "bufferViews": [], "buffers": [{}],
        });
        let mut file = Self { json, buffer: Vec::new() };
        file.floats("VEC3", &[1., 0., 0., 0., 1., 0., 0., 0., 1.]);
        file.json["accessors"][0]["min"] = json!([0, 0, 0]);
        file.json["accessors"][0]["max"] = json!([1, 1, 1]);
        file
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let mut items = self.json[list].as_array().cloned().unwrap_or_default();
        items.push(item);
        self.json[list] = items.into();
        self.json[list].as_array().unwrap().len() - 1
    }

    pub fn view<T: Pod>(&mut self, numbers: &[T]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": size_of_val(numbers)});
        self.buffer.extend(cast_slice::<T, u8>(numbers));
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: Pod>(&mut self, component: u32, shape: &str, numbers: &[T]) -> usize {
        let count = numbers.len() / shape.strip_prefix("VEC").map_or(1, |width| width.parse().unwrap());
        let view = self.view(numbers);
        self.push("accessors", json!({"bufferView": view, "componentType": component, "type": shape, "count": count}))
    }

    pub fn floats(&mut self, shape: &str, floats: &[f32]) -> usize {
        self.accessor(F32, shape, floats)
    }

    pub fn normalized<T: Pod>(&mut self, component: u32, shape: &str, numbers: &[T]) -> usize {
        let accessor = self.accessor(component, shape, numbers);
        self.json["accessors"][accessor]["normalized"] = true.into();
        accessor
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    /// Adds an animation of one channel with keys at 0 s and 2 s.
    pub fn animate(&mut self, target: Value, interpolation: &str, output: usize) {
        let input = self.floats("SCALAR", &[0., 2.]);
        self.json["accessors"][input]["min"] = json!([0]);
        self.json["accessors"][input]["max"] = json!([2]);
        let sampler = json!({"input": input, "output": output, "interpolation": interpolation});
        self.push("animations", json!({"channels": [{"sampler": 0, "target": target}], "samplers": [sampler]}));
    }

    pub fn finished(&self) -> Value {
        let mut json = self.json.clone();
        let uri = format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&self.buffer));
        json["buffers"][0] = json!({"byteLength": self.buffer.len(), "uri": uri});
        json
    }

    pub fn load(&self) -> Result<Model> {
        load(&self.finished())
    }

    pub fn load_in(&self, folder: &Path, options: &LoadOptions) -> Result<Model> {
        let path = folder.join("test.GLTF");
        std::fs::write(&path, self.finished().to_string()).unwrap();
        Model::load(path, options)
    }

    /// Adds an accessor whose data is compressed with meshopt.
    pub fn compressed(&mut self, encoded: &[u8], mut extension: Value, mut accessor: Value) -> usize {
        let view = self.view(encoded);
        let size = extension["count"].as_u64().unwrap() * extension["byteStride"].as_u64().unwrap();
        let marker = json!({"EXT_meshopt_compression": {"fallback": true}});
        let fallback = self.push("buffers", json!({"byteLength": size, "extensions": marker}));
        extension.as_object_mut().unwrap().extend(self.json["bufferViews"][view].as_object().unwrap().clone());
        accessor["bufferView"] = view.into();
        accessor["count"] = extension["count"].clone();
        self.json["bufferViews"][view] =
            json!({"buffer": fallback, "byteLength": size, "extensions": {"EXT_meshopt_compression": extension}});
        self.push("accessors", accessor)
    }

    /// Compressed positions, indices and rotation keys, which turn from rest to 90° about y.
    pub fn meshopt() -> Self {
        let mut file = Self::triangle();
        file.json["extensionsUsed"] = json!(["EXT_meshopt_compression"]);
        file.json["extensionsRequired"] = json!(["EXT_meshopt_compression"]);
        // The exponential filter stores m·2^e with e in the top byte.
        let halves = |m: u32| 0xff00_0000 | m;
        let positions = [[3, 0, 0], [0, 5, 0], [0, 0, 7]].map(|position| position.map(halves));
        file.primitive()["attributes"]["POSITION"] = json!(file.compressed(
            &meshopt::encode_vertex_buffer(&positions).unwrap(),
            json!({"mode": "ATTRIBUTES", "filter": "EXPONENTIAL", "count": 3, "byteStride": 12}),
            json!({"componentType": F32, "type": "VEC3", "min": [0, 0, 0], "max": [1.5, 2.5, 3.5]}),
        ));
        file.primitive()["indices"] = json!(file.compressed(
            &meshopt::encode_index_buffer(&[0, 1, 2], 3).unwrap(),
            json!({"mode": "TRIANGLES", "count": 3, "byteStride": 2}),
            json!({"componentType": U16, "type": "SCALAR"}),
        ));
        // The quaternion filter stores three components times √2, and the index of the fourth in the low bits of w.
        let keys = file.compressed(
            &meshopt::encode_vertex_buffer(&[[0i16, 0, 0, 32767], [0, 32767, 0, 32767]]).unwrap(),
            json!({"mode": "ATTRIBUTES", "filter": "QUATERNION", "count": 2, "byteStride": 8}),
            json!({"componentType": I16, "type": "VEC4", "normalized": true}),
        );
        file.animate(json!({"node": 0, "path": "rotation"}), "LINEAR", keys);
        file
    }
}

pub fn load(json: &Value) -> Result<Model> {
    Model::from_glb("test.gltf", json.to_string().as_bytes())
}

pub fn reload(model: &Model, bake: Option<&Bake>) -> Model {
    Model::from_glb("written.glb", &write_glb(model, bake).unwrap()).unwrap()
}

/// An arm in centimetres, from no file: two skinned meshes, a prop, two morphs, and a clip with every kind of key.
pub fn arm() -> Model {
    let at = |y: f32, turn: f32| Transform::new(vec3(0.0, y, 0.0), Quat::from_rotation_z(turn), Vec3::ONE);
    let joints = vec![
        Joint::new("hand", Some(2), at(25.0, 0.4)),
        Joint::new("upper arm", None, at(100.0, 0.2)),
        Joint::new("左腕", Some(1), at(30.0, -0.3).with_scale(vec3(1.2, 1.0, 0.9))),
        Joint::new("skin", None, Transform::IDENTITY),
    ];
    let skeleton = Skeleton::new(joints, vec![Morph::new("bulge", 0.0), Morph::new("dent", 0.25)]).unwrap();

    let mut prop = Mesh::default();
    prop.name = "hand".to_owned();
    prop.positions = vec![vec3(0., 100., 0.), vec3(5., 130., 0.), vec3(0., 150., 5.), vec3(-5., 120., 0.)];
    prop.normals = vec![Vec3::Z; 4];
    prop.triangles = vec![[0, 1, 2], [0, 2, 3]];
    prop.colors = vec![vec3(0.5, 0.25, 0.125); 4];
    let mut skin = Skin::default();
    skin.joints = vec![1, 2, 0];
    let rest = skeleton.model_matrices(&skeleton.rest_pose());
    skin.inverse_bind = skin.joints.iter().map(|&joint| rest[joint].inverse()).collect();
    skin.influences_per_vertex = 2;
    let pairs = [(0, 1.0), (0, 0.0), (0, 0.25), (1, 0.75), (2, 0.5), (2, 0.5), (1, 0.5), (2, 0.5)];
    skin.influences = pairs.map(|(bone, weight)| Influence { bone, weight }).to_vec();
    let skinned = |morph: usize, offsets: [Vec3; 4]| {
        let mut mesh = prop.clone();
        let mut target = MorphTarget::default();
        target.morph = morph;
        target.offsets = offsets.to_vec();
        mesh.joint = 3;
        mesh.skin = Some(skin.clone());
        mesh.morph_targets = vec![target];
        mesh
    };
    let sleeve = skinned(0, [Vec3::X; 4]);
    let mut cuff = skinned(1, [Vec3::ZERO, Vec3::Z, Vec3::ZERO, Vec3::ZERO]);
    cuff.colors = vec![Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE];

    let track = |target, interpolation, times: &[f32], values: &[f32]| {
        Track::new(target, interpolation, times.to_vec(), values.to_vec()).unwrap()
    };
    let turns = [Quat::IDENTITY, -Quat::from_rotation_x(1.0), Quat::from_rotation_y(2.0)].map(|q| q.to_array());
    let spline = [0., 0., 0., 0., 25., 0., 9., 0., 0., 0., 0., 9., 5., 30., 0., 0., 0., 0.];
    let tracks = vec![
        track(TrackTarget::Rotation(2), Interpolation::Linear, &[0., 0.5, 1.], turns.as_flattened()),
        track(TrackTarget::Scale(2), Interpolation::Linear, &[0., 1.], &[1., 1., 1., 2., 0.7, 1.5]),
        track(TrackTarget::Translation(0), Interpolation::Cubic, &[0., 1.], &spline),
        track(TrackTarget::Morph(0), Interpolation::Linear, &[0., 1.], &[0., 1.]),
        track(TrackTarget::Morph(1), Interpolation::Step, &[0., 0.6], &[1., 0.5]),
    ];
    let mut model = Model::new(skeleton, vec![prop, sleeve, cuff], vec![Clip::new("wave", tracks)]);
    model.unit = 0.01;
    model
}

/// The local pose and the morph weights at `time` in a clip, or at rest.
pub fn sample(skeleton: &Skeleton, clip: Option<&Clip>, time: f32) -> (Vec<Transform>, Vec<f32>) {
    let mut pose = skeleton.rest_pose();
    let mut morphs = skeleton.rest_morphs();
    clip.inspect(|clip| clip.sample(time, &mut pose, &mut morphs));
    (pose, morphs)
}

/// The centre of each deformed triangle of these meshes, in the model's unit.
pub fn centres<'a>(model: &Model, meshes: impl Iterator<Item = &'a Mesh>, clip: Option<&Clip>, time: f32) -> Vec<Vec3> {
    let (pose, morphs) = sample(&model.skeleton, clip, time);
    let matrices = model.skeleton.model_matrices(&pose);
    let of_mesh = |mesh: &'a Mesh| {
        let (positions, _) = mesh.deform(&matrices, &morphs);
        mesh.triangles.iter().map(move |corners| corners.iter().map(|&c| positions[c as usize]).sum::<Vec3>() / 3.0)
    };
    meshes.flat_map(of_mesh).collect()
}

/// One second of the model's first clip, as it is.
pub fn plain_bake(model: &Model, skeleton: Skeleton) -> Bake {
    let mut bake = Bake::default();
    bake.name = "wave".to_owned();
    bake.fps = 6.0;
    bake.skeleton = skeleton;
    for index in 0..=6 {
        let mut frame = BakedFrame::default();
        (frame.local_pose, frame.morphs) = sample(&bake.skeleton, model.clips.first(), index as f32 / 6.0);
        bake.frames.push(frame);
    }
    bake
}

/// What a rig might make of the first clip. It stretches `parent` and keeps that from its children, adds `helper`
/// under it and `tip` under that, or reuses them, turns `helper` through more than a full turn, and drives morph 0.
pub fn rigged_bake(model: &Model, parent: usize) -> Bake {
    let mut joints = model.skeleton.joints().to_vec();
    let rest = model.skeleton.model_matrices(&model.skeleton.rest_pose());
    let step = 0.05 / model.unit / rest[parent].matrix3.x_axis.length();
    let offset = Transform::new(Vec3::splat(step), Quat::from_rotation_x(0.7), Vec3::ONE);
    let helper = model.skeleton.find("helper").unwrap_or_else(|| {
        joints.push(Joint::new("helper", Some(parent), offset));
        joints.push(Joint::new("tip", Some(joints.len() - 1), offset));
        joints.len() - 2
    });
    joints.iter_mut().filter(|joint| joint.parent == Some(parent)).for_each(|joint| joint.compensated = true);
    let mut bake = plain_bake(model, Skeleton::new(joints, model.skeleton.morphs().to_vec()).unwrap());
    bake.helpers = vec![parent, helper, helper + 1];
    for (index, frame) in bake.frames.iter_mut().enumerate() {
        let amount = index as f32 / 6.0;
        let pose = &mut frame.local_pose;
        let turn = Quat::from_rotation_y(7.0 * amount);
        pose[helper] = pose[helper].with_rotation(if turn.w < 0.0 { -turn } else { turn });
        pose[parent] = pose[parent].with_scale(pose[parent].scale() * (Vec3::ONE + vec3(0.5, -0.2, 0.1) * amount));
        frame.morphs.iter_mut().take(1).for_each(|weight| *weight = amount * amount);
    }
    bake
}

/// Writes a bake as `name.glb` and `name.json`.
pub fn save(folder: &Path, name: &str, model: &Model, bake: &Bake) -> (PathBuf, PathBuf) {
    let glb = folder.join(format!("{name}.glb"));
    let json = folder.join(format!("{name}.json"));
    std::fs::write(&glb, write_glb(model, Some(bake)).unwrap()).unwrap();
    write_whole(&json, |out| write_json(model, bake, out)).unwrap();
    (glb, json)
}
