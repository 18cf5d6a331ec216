use glam::{Mat4, Quat, Vec3};
use kinerig::anim::Bake;
use kinerig::io::{LoadOptions, Model, write_bvh};
use kinerig::{Joint, Skeleton, Transform};

use super::text::saved_forms;
use super::{Random, assert_refused, bake_of, load, pose_at, positions, with_file};

pub const SAMPLE: &str = "HIERARCHY
ROOT rig:Hips
{
  OFFSET 1 2 3
  CHANNELS 6 Zrotation Xrotation Yrotation Xposition Yposition Zposition
  JOINT arm.L
  {
    OFFSET 20 0 0
    CHANNELS 3 Xrotation Yrotation Zrotation
    JOINT 左腕
    {
      OFFSET 0 30 0
      CHANNELS 6 Xposition Yposition Zposition Yrotation Zrotation Xrotation
      End Site
      {
        OFFSET 0 0 10
      }
    }
  }
  JOINT head phone 1
  {
    OFFSET 0 40 0
    CHANNELS 1 Zrotation
    End Site
    {
      OFFSET 0 5.5 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.5
0 0 0 1 2 3 0 0 0 0 30 0 0 0 0 0
10 20 30 4 5 6 40 50 60 1 31 2 70 80 -90 15
";

#[test]
fn each_joint_has_its_own_channel_order() {
    let model = load("a.bvh", SAMPLE).unwrap();
    let x = Vec3::X;
    let y = Vec3::Y;
    let z = Vec3::Z;
    let turn = |axis, degrees: f32| Mat4::from_axis_angle(axis, degrees.to_radians());
    let shift = |x, y, z| Mat4::from_translation(Vec3::new(x, y, z));
    let hips = shift(4.0, 5.0, 6.0) * turn(z, 10.0) * turn(x, 20.0) * turn(y, 30.0);
    let arm = hips * shift(20.0, 0.0, 0.0) * turn(x, 40.0) * turn(y, 50.0) * turn(z, 60.0);
    let hand = arm * shift(1.0, 31.0, 2.0) * turn(y, 70.0) * turn(z, 80.0) * turn(x, -90.0);
    let head = hips * shift(0.0, 40.0, 0.0) * turn(z, 15.0);
    let expected = [hips, arm, hand, hand * shift(0.0, 0.0, 10.0), head, head * shift(0.0, 5.5, 0.0)];
    let found = positions(&model.skeleton, &pose_at(&model.skeleton, &model.clips[0], 0.5));
    for (found, expected) in found.iter().zip(expected) {
        assert!(found.distance(expected.w_axis.truncate()) < 1e-4, "{found} {expected}");
    }
}

#[test]
fn names_survive_and_the_unit_is_said() {
    let model = load("a.bvh", SAMPLE).unwrap();
    let names: Vec<&str> = model.skeleton.joints().iter().map(|joint| joint.name.as_str()).collect();
    assert_eq!(names, ["rig:Hips", "arm.L", "左腕", "左腕_end", "head phone 1", "head phone 1_end"]);
    assert_eq!((model.unit, model.clips[0].name.as_str()), (0.01, "a"));
    assert!(model.warnings[0].message.contains("centimetres"));
}

#[test]
fn the_way_it_is_saved_changes_nothing() {
    let plain = load("a.bvh", SAMPLE).unwrap();
    let (hierarchy, motion) = SAMPLE.split_once("MOTION").unwrap();
    let variants = [
        SAMPLE.replace(' ', "\t"),
        SAMPLE.replace('\n', " \n\n"),
        SAMPLE.trim_end().to_owned(),
        format!("{SAMPLE}\x1a\0\0\0"),
        format!("{}MOTION{motion}", hierarchy.replace('\n', " ")),
        SAMPLE.replace("Hips\n{", "Hips{").replace("End Site\n      {", "End site{"),
        SAMPLE.replace("JOINT", "Joint").replace("rotation", "ROTATION").replace("Frame Time:", "frame time :"),
        SAMPLE.replace("3 0 0 0 0 30", "3\n0 0 0 0 30").replace("6 40", "6\n4.0E+1"),
    ];
    for (form, encoding) in saved_forms(SAMPLE).into_iter().chain(variants.map(|text| (text.into_bytes(), None))) {
        let mut options = LoadOptions::default();
        options.encoding = encoding.map(str::to_owned);
        let model = with_file("a.bvh", form, |path| Model::load(path, &options)).unwrap();
        assert_eq!((&model.skeleton, &model.clips), (&plain.skeleton, &plain.clips));
        assert_eq!(model.warnings.len(), 1);
    }
}

#[test]
fn a_wrong_frame_count_is_a_warning() {
    for claim in ["Frames: 0", "Frames: 1", "Frames: 500"] {
        let model = load("a.bvh", SAMPLE.replace("Frames: 2", claim)).unwrap();
        assert_eq!(model.clips[0].duration(), 0.5);
        assert!(model.warnings[0].to_string().contains("the file has 2"));
    }
}

#[test]
fn position_channels_that_collapse_a_bone_draw_a_warning() {
    let model = load("a.bvh", SAMPLE.replace("0 0 30 0", "0 0 0 0")).unwrap();
    assert!(model.warnings[0].message.contains("put `左腕` and 0 more"));
}

#[test]
fn faults_name_their_place_and_cause() {
    let faults = [
        ("5.5", "5,5", ["a.bvh:26:16", "decimal point"]),
        ("Time: 0.5", "Time: 0,5", ["a.bvh:32:13", "decimal point"]),
        ("Time: 0.5", "Time: 0", ["a.bvh:32:13", "frame time"]),
        ("Frames: 2", "Frames: 4000000000", ["a.bvh:31:9", "file_bytes"]),
        (" -90 15\n", " -9", ["a.bvh:34:1", "cut off"]),
        ("0 30 0 0 0 0 0\n", "0 30 0 0 0 0\n0 ", ["a.bvh:33:1", "15 numbers"]),
        ("70", "nan", ["a.bvh:34:32", "not a finite"]),
        ("1 Zrotation", "1 Wrotation", ["a.bvh:23:16", "`Wrotation`"]),
        ("}\nMOTION", "MOTION", ["a.bvh:29:1", "`}` of `rig:Hips`"]),
    ];
    for (right, wrong, parts) in faults {
        assert_refused(load("a.bvh", SAMPLE.replace(right, wrong)), &parts);
    }
    assert_refused(load("a.bvh", &SAMPLE[..60]), &["a.bvh:5:"]);
    assert_refused(load("a.bvh", "\n"), &["empty"]);
    assert_refused(load("a.bvh", format!("HIERARCHY ROOT a {}", "{ JOINT a ".repeat(100_000))), &["nesting"]);
    assert_refused(load("a.bvh", format!("HIERARCHY ROOT a {}", "{".repeat(100_000))), &["a.bvh:1:19"]);
}

#[test]
fn several_roots_are_read() {
    let root = |name: &str| format!("ROOT {name} {{ OFFSET 0 0 0 CHANNELS 1 Xposition }}\n");
    let model =
        load("a.bvh", format!("HIERARCHY\n{}{}MOTION\nFrames: 1\nFrame Time: 1\n3 4", root("a"), root("b"))).unwrap();
    assert_eq!(
        positions(&model.skeleton, &pose_at(&model.skeleton, &model.clips[0], 0.0)),
        [Vec3::X * 3.0, Vec3::X * 4.0]
    );
}

#[test]
fn damaged_files_load_or_are_refused_with_a_place() {
    let mut random = Random(1);
    for _ in 0..3000 {
        match load("a.bvh", random.damaged(SAMPLE.as_bytes())) {
            Ok(model) => assert!(model.unit > 0.0),
            Err(error) => assert!(error.diagnostics()[0].place.is_some(), "{error}"),
        }
    }
}

pub fn written(bake: &Bake) -> (String, String) {
    let mut bytes = Vec::new();
    let warnings = write_bvh(&Model::new(bake.skeleton.clone(), Vec::new(), Vec::new()), bake, &mut bytes).unwrap();
    (String::from_utf8(bytes).unwrap(), warnings.iter().map(ToString::to_string).collect())
}

/// Two trees with random rest transforms, in which joints turn, move and scale.
pub fn random_bake() -> Bake {
    let mut random = Random(2);
    let parents = [Some(3), Some(0), Some(1), None, None, Some(4), Some(0), Some(2)];
    let joints = parents.iter().enumerate().map(|(index, &parent)| {
        let rest = Transform::new(random.vector(), random.rotation(), Vec3::ONE + random.vector() * 0.3);
        let mut joint = Joint::new(format!("j{index}"), parent, rest);
        joint.compensated = index == 2;
        joint
    });
    let skeleton = Skeleton::new(joints.collect(), Vec::new()).unwrap();
    let poses = (0..6).map(|_| {
        let mut pose: Vec<Transform> =
            skeleton.rest_pose().iter().map(|rest| rest.with_rotation(random.rotation())).collect();
        pose[1] = pose[1].with_translation(random.vector()).with_scale(Vec3::ONE + random.vector() * 0.5);
        pose
    });
    bake_of(&skeleton, poses)
}

#[test]
fn any_skeleton_is_written_with_its_positions() {
    let bake = random_bake();
    let (text, warnings) = written(&bake);
    assert!(warnings.contains("cannot hold scale: left out for `j1`"), "{warnings}");
    let model = load("a.bvh", text).unwrap();
    let mut cases = vec![(bake.skeleton.rest_pose(), model.skeleton.rest_pose())];
    for (index, frame) in bake.frames.iter().enumerate() {
        cases.push((frame.local_pose.clone(), pose_at(&model.skeleton, &model.clips[0], (index as f64 / 30.0) as f32)));
    }
    for (baked, read) in cases {
        let found = positions(&model.skeleton, &read);
        for (joint, expected) in bake.skeleton.joints().iter().zip(positions(&bake.skeleton, &baked)) {
            assert!(found[model.skeleton.find(&joint.name).unwrap()].distance(expected) < 1e-5);
        }
    }
}

#[test]
fn a_bvh_skeleton_is_written_as_it_was() {
    let model = load("a.bvh", SAMPLE).unwrap();
    let (text, _) = written(&bake_of(&model.skeleton, [pose_at(&model.skeleton, &model.clips[0], 0.5)]));
    let read = load("b.bvh", text).unwrap();
    // The root's channels hold all of its position, since readers disagree on whether its OFFSET adds to them.
    let mut joints = model.skeleton.joints().to_vec();
    joints[0].rest = Transform::IDENTITY;
    assert_eq!(read.skeleton.joints(), joints);
    let root = |model: &Model, time| pose_at(&model.skeleton, &model.clips[0], time)[0].translation();
    assert!(root(&read, 0.0).distance(root(&model, 0.5)) < 1e-5);
}

#[test]
fn angles_are_continuous_through_gimbal_lock_and_whole_turns() {
    let skeleton = Skeleton::new(vec![Joint::new("a", None, Transform::IDENTITY)], Vec::new()).unwrap();
    let rotation = |step: usize| Quat::from_rotation_z(0.4) * Quat::from_rotation_x((step as f32 * 10.0).to_radians());
    let (text, _) =
        written(&bake_of(&skeleton, (0..80).map(|step| vec![Transform::IDENTITY.with_rotation(rotation(step))])));
    for (step, row) in text.lines().skip_while(|line| !line.starts_with("Frame Time")).skip(1).enumerate() {
        let angles = Vec3::from_slice(&row.split(' ').skip(3).map(|word| word.parse().unwrap()).collect::<Vec<f32>>());
        assert!(angles.abs_diff_eq(Vec3::new(0.4f32.to_degrees(), step as f32 * 10.0, 0.0), 1e-3), "{step}: {angles}");
    }
}
