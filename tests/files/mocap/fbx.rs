//! The parts of FBX that Blender does not write, in text files whose results follow from the format's definition.

use glam::{Mat4, Vec3};
use kinerig::anim::Interpolation;
use kinerig::io::{Model, write_fbx};

use super::{Random, assert_refused, bvh, load, pose_at};

/// A `parent` with a `child` that holds a triangle and has a property `effort`, animated from 1 s to 2 s.
fn file(parent: &str, child: &str) -> String {
    format!(
        r#"; FBX 7.4.0 project file
FBXHeaderExtension: {{ FBXVersion: 7400 }}
GlobalSettings: {{ Properties70: {{
P: "UpAxis", "int", "Integer", "",1
P: "UpAxisSign", "int", "Integer", "",1
P: "FrontAxis", "int", "Integer", "",2
P: "FrontAxisSign", "int", "Integer", "",1
P: "CoordAxis", "int", "Integer", "",0
P: "CoordAxisSign", "int", "Integer", "",1
P: "UnitScaleFactor", "double", "Number", "",2.54
}} }}
Objects: {{
Model: 1, "Model::parent", "LimbNode" {{ Properties70: {{
{parent}
}} }}
Model: 2, "Model::child", "Mesh" {{ Properties70: {{
P: "Lcl Translation", "Lcl Translation", "", "A",1,2,3
P: "Lcl Rotation", "Lcl Rotation", "", "A",0,0,45
P: "effort", "Number", "", "A+U",0
{child}
}} }}
Geometry: 3, "Geometry::", "Mesh" {{
Vertices: *9 {{ a: 1,0,0,0,1,0,0,0,1 }}
PolygonVertexIndex: *3 {{ a: 0,1,-3 }}
}}
AnimationStack: 4, "AnimStack::take", "" {{ Properties70: {{
P: "LocalStart", "KTime", "Time", "",46186158000
P: "LocalStop", "KTime", "Time", "",92372316000
}} }}
AnimationLayer: 5, "AnimLayer::base", "" {{ }}
AnimationCurveNode: 6, "AnimCurveNode::effort", "" {{ Properties70: {{
P: "d|effort", "Number", "", "A",0
}} }}
AnimationCurve: 7, "AnimCurve::", "" {{
KeyTime: *2 {{ a: 46186158000,92372316000 }}
KeyValueFloat: *2 {{ a: 2,4 }}
KeyAttrFlags: *1 {{ a: 4 }}
KeyAttrDataFloat: *4 {{ a: 0,0,0,0 }}
KeyAttrRefCount: *1 {{ a: 2 }}
}}
}}
Connections: {{
C: "OO",1,0
C: "OO",2,1
C: "OO",3,2
C: "OO",5,4
C: "OO",6,5
C: "OP",6,2, "effort"
C: "OP",7,6, "d|effort"
}}
"#
    )
}

const STRETCHED: &str = r#"P: "Lcl Scaling", "Lcl Scaling", "", "A",2,1,1"#;

fn inherit(kind: u8) -> String {
    format!(r#"P: "InheritType", "enum", "", "",{kind}"#)
}

fn shift(x: f32, y: f32, z: f32) -> Mat4 {
    Mat4::from_translation(Vec3::new(x, y, z))
}

fn child_turn() -> Mat4 {
    Mat4::from_rotation_z(45f32.to_radians())
}

#[track_caller]
fn assert_triangle_at(model: &Model, matrix: Mat4) {
    let (found, _) = model.meshes[0].deform(&model.skeleton.model_matrices(&model.skeleton.rest_pose()), &[]);
    for (found, corner) in found.into_iter().zip(Vec3::AXES) {
        assert!(found.distance(matrix.transform_point3(corner)) < 1e-5, "{found} for {corner}");
    }
}

#[test]
fn pivots_pre_rotation_and_geometry_transforms_apply() {
    let parent = r#"P: "RotationActive", "bool", "", "",1
P: "PreRotation", "Vector3D", "Vector", "",90,0,0
P: "RotationPivot", "Vector3D", "Vector", "",0,5,0
P: "Lcl Rotation", "Lcl Rotation", "", "A",0,30,0"#;
    let model = load("a.fbx", file(parent, r#"P: "GeometricTranslation", "Vector3D", "Vector", "",7,0,0"#)).unwrap();
    let turn = Mat4::from_rotation_x(90f32.to_radians()) * Mat4::from_rotation_y(30f32.to_radians());
    let parent = shift(0.0, 5.0, 0.0) * turn * shift(0.0, -5.0, 0.0);
    assert_triangle_at(&model, parent * shift(1.0, 2.0, 3.0) * child_turn() * shift(7.0, 0.0, 0.0));
    assert_eq!((model.unit, model.skeleton.joints().len()), (0.0254, 2));
}

#[test]
fn each_kind_of_scale_inheritance_is_kept() {
    let stretch = Mat4::from_scale(Vec3::new(2.0, 1.0, 1.0));
    let place = shift(2.0, 2.0, 3.0);
    let kinds = [(0, place * child_turn() * stretch), (1, place * stretch * child_turn()), (2, place * child_turn())];
    for (kind, expected) in kinds {
        let model = load("a.fbx", file(STRETCHED, &inherit(kind))).unwrap();
        assert_triangle_at(&model, expected);
        assert_eq!(model.skeleton.joints()[model.skeleton.find("child").unwrap()].compensated, kind == 2);
    }
}

#[test]
fn z_up_and_left_handed_files_are_converted() {
    let z_up = file("", "")
        .replace(r#""UpAxis", "int", "Integer", "",1"#, r#""UpAxis", "int", "Integer", "",2"#)
        .replace(r#""FrontAxis", "int", "Integer", "",2"#, r#""FrontAxis", "int", "Integer", "",1"#);
    let child = shift(1.0, 2.0, 3.0) * child_turn();
    let swap_y_and_z = Mat4::from_cols(glam::Vec4::X, glam::Vec4::Z, glam::Vec4::Y, glam::Vec4::W);
    assert_triangle_at(&load("a.fbx", &z_up).unwrap(), swap_y_and_z * child);
    let right_handed =
        z_up.replace(r#""FrontAxisSign", "int", "Integer", "",1"#, r#""FrontAxisSign", "int", "Integer", "",-1"#);
    assert_triangle_at(&load("a.fbx", &right_handed).unwrap(), Mat4::from_rotation_x(-90f32.to_radians()) * child);

    for text in [z_up, right_handed] {
        let source = load("a.fbx", text).unwrap();
        let bytes = write_fbx(&source, None).unwrap();
        let up_is_z = [&b"UpAxisS\x03\0\0\0intS\x07\0\0\0IntegerS\0\0\0\0I"[..], &2i32.to_le_bytes()].concat();
        assert!(bytes.windows(up_is_z.len()).any(|window| window == up_is_z));
        let again = load("b.fbx", bytes).unwrap();
        assert_eq!((again.unit, &again.meshes[0].positions), (source.unit, &source.meshes[0].positions));
        let [found, expected] = [&again, &source].map(|model| {
            let [a, b, c] = model.meshes[0].triangles[0].map(|vertex| model.meshes[0].positions[vertex as usize]);
            (model.skeleton.model_matrices(&model.skeleton.rest_pose())[1], (b - a).cross(c - a))
        });
        assert!(found.0.abs_diff_eq(expected.0, 1e-5) && found.1 == expected.1);
        assert_eq!(again.clips[0].curve("effort").unwrap().sample(0.5).x, 3.0);
    }
}

#[test]
fn a_take_has_its_own_range_and_its_curves_go_on_as_they_say() {
    let effort = |changes: &[(&str, &str)]| {
        let text = changes.iter().fold(file("", ""), |text, (from, to)| text.replace(from, to));
        let clip = load("a.fbx", text).unwrap().clips.remove(0);
        (clip.duration(), [0.0, 0.25, 1.25, 1.5].map(|time| clip.curve("effort").unwrap().sample(time).x))
    };
    let stop = |ticks: &'static str| (r#""",92372316000"#, ticks);
    assert_eq!(effort(&[stop(r#""",69279237000"#)]), (0.5, [2.0, 2.5, 3.0, 3.0]));
    assert_eq!(effort(&[("LocalStart", "Unknown")]), (2.0, [2.0, 2.0, 2.5, 3.0]));
    let cycles = (
        "KeyAttrRefCount: *1 { a: 2 }",
        "KeyAttrRefCount: *1 { a: 2 }\nPost-Extrapolation: {\nType: R\nRepetition: -1\n}",
    );
    assert_eq!(effort(&[stop(r#""",138558474000"#), cycles]), (2.0, [2.0, 2.5, 2.5, 3.0]));

    let stepped =
        load("a.fbx", file("", "").replace("KeyAttrFlags: *1 { a: 4 }", "KeyAttrFlags: *1 { a: 2 }")).unwrap();
    let curve = stepped.clips[0].curve("effort").unwrap();
    assert_eq!((curve.interpolation(), curve.times()), (Interpolation::Step, &[0.0, 1.0][..]));
}

#[test]
fn any_skeleton_and_clip_are_written_with_their_positions() {
    let bake = bvh::random_bake();
    let mut model = Model::new(bake.skeleton.clone(), Vec::new(), Vec::new());
    // Keys a second apart turn far from one to the next, where Euler angles take another way.
    let mut sparse = bake.clone();
    sparse.fps = 1.0;
    model.clips = load("a.glb", kinerig::io::write_glb(&model, Some(&sparse)).unwrap()).unwrap().clips;
    let written = load("a.fbx", write_fbx(&model, Some(&bake)).unwrap()).unwrap();
    let assert_same = |pose: &[kinerig::Transform], clip: usize, time: f32, tolerance: f32| {
        let found = super::positions(&written.skeleton, &pose_at(&written.skeleton, &written.clips[clip], time));
        for (joint, expected) in bake.skeleton.joints().iter().zip(super::positions(&bake.skeleton, pose)) {
            let found = found[written.skeleton.find(&joint.name).unwrap()] * written.unit;
            assert!(found.distance(expected) < tolerance, "{} at {time}: {found} for {expected}", joint.name);
        }
    };
    for (index, frame) in bake.frames.iter().enumerate() {
        assert_same(&frame.local_pose, 1, index as f32 / 30.0, 2e-5);
    }
    for time in (0..150).map(|frame| frame as f32 / 30.0) {
        assert_same(&pose_at(&model.skeleton, &model.clips[0], time), 0, time, 3e-4);
    }
}

#[test]
fn an_animated_property_is_a_curve_from_time_zero() {
    let model = load("a.fbx", file("", "")).unwrap();
    let curve = model.clip("take").unwrap().curve("effort").unwrap();
    assert_eq!([0.0, 0.5, 1.0].map(|time| curve.sample(time).x), [2.0, 3.0, 4.0]);
}

#[test]
fn damaged_files_load_or_are_refused_by_name() {
    let original = file(STRETCHED, &inherit(0));
    assert_refused(load("a.fbx", &original[..original.len() / 2]), &["a.fbx", "cut off"]);
    assert_refused(load("a.fbx", "not a model"), &["a.fbx"]);
    let mut random = Random(4);
    for _ in 0..1000 {
        match load("a.fbx", random.damaged(original.as_bytes())) {
            Ok(model) => assert!(model.meshes.iter().all(|mesh| mesh.joint < model.skeleton.joints().len())),
            Err(error) => assert!(error.to_string().contains("a.fbx"), "{error}"),
        }
    }
}

#[test]
fn a_character_definition_gives_the_parts() {
    let links = "C: \"OP\",1,90,\"LeftForeArmLink\"\nC: \"OP\",2,90,\"RightHandRing2Link\"";
    let text = file("", "")
        .replace("Objects: {", "Objects: {\nConstraint: 90, \"Constraint::Hero\", \"Character\" { }")
        .replace("Connections: {", &format!("Connections: {{\n{links}"));
    let model = load("hero.fbx", text).unwrap();
    let parts = Vec::from_iter(model.skeleton.joints().iter().map(|joint| joint.part.unwrap().to_string()));
    assert_eq!(parts, ["left-lower-arm", "right-ring-intermediate"]);
}
