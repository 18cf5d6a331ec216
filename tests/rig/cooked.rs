//! Cooked rigs and sets of clips.

use std::path::Path;

use kinerig::anim::{Clip, TrackTarget};
use kinerig::glam::{Mat3, Mat4, Quat, Vec3};
use kinerig::io::{Files, LoadOptions, Model};
use kinerig::tools::{MotionOptions, build_motion, cook, cook_clips};
use kinerig::{
    Axis, BindOptions, Cooked, Document, Instance, Joint, Limits, Morph, Recording, Replay, Rig, Skeleton, Transform,
};

use crate::allocator::{bytes_of, without_allocating};
use crate::common::data;
use crate::fixture::document;
use crate::motion::{ARM, HAND, character, hand_clip, three_joint_arm, track, try_bind};
use crate::pinned::hero::RandomHost;
use crate::pinned::reference::results;

fn cooked_bytes(document: &Document, skeleton: &Skeleton, clips: &[Clip]) -> Vec<u8> {
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.clips = clips;
    let (bytes, warnings) = cook(document, skeleton, &options).unwrap();
    assert_eq!(warnings, []);
    bytes
}

pub fn hero_bytes() -> Vec<u8> {
    let document = Files::default().document(&Path::new(env!("CARGO_MANIFEST_DIR")).join("graphs/hero.xml")).unwrap();
    let model = character();
    cooked_bytes(&document, &model.skeleton, &model.clips)
}

fn rig_of(bytes: Vec<u8>) -> Document {
    Document::from_cooked(&Cooked::parse("test.krig", bytes).unwrap(), &Limits::default()).unwrap()
}

/// With no assets and no clips.
fn bind(document: &Document, skeleton: &Skeleton) -> Rig {
    try_bind(document, skeleton, &[]).unwrap()
}

/// The checksum as the format states it, bit by bit.
fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let step = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    let crc = !bytes[16..].iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step));
    bytes[12..16].copy_from_slice(&crc.to_le_bytes());
    bytes
}

fn position_of(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

/// As if another release had made it.
fn with_stale_index(bytes: &[u8]) -> Vec<u8> {
    let mut stale = bytes.to_vec();
    stale[position_of(bytes, concat!(env!("CARGO_PKG_VERSION"), "/")).unwrap()] = b'9';
    with_checksum(stale)
}

#[test]
fn the_cooked_hero_gives_the_bits_of_its_source_and_so_does_one_with_the_index_of_another_release() {
    let source = crate::hero::rig();
    let bytes = hero_bytes();
    assert_eq!(bytes, hero_bytes());
    assert_eq!(position_of(&bytes, env!("CARGO_MANIFEST_DIR")), None);
    let stale = rig_of(with_stale_index(&bytes));
    let skeleton = character().skeleton;
    assert!(cooked_bytes(&stale, &skeleton, &[]) == bytes, "cooking it again renews the index, and nothing else");

    for cooked in [rig_of(bytes), stale].map(|document| bind(&document, &skeleton)) {
        assert_eq!(cooked.warnings(), []);
        let mut pair = [&source, &cooked].map(|rig| (Instance::new(rig), RandomHost::new(rig, 5)));
        for frame in 0..600 {
            let [a, b] = pair.each_mut().map(|(character, host)| {
                without_allocating(|| {
                    let dt = host.drive(character);
                    character.evaluate(dt, &[]).unwrap();
                });
                results(character)
            });
            assert!(a == b, "frame {frame}");
        }
        assert_eq!(pair[0].0.snapshot(), pair[1].0.snapshot());
    }
}

#[test]
fn loading_the_hero_takes_little_beside_its_file() {
    let bytes = hero_bytes();
    let size = bytes.len();
    let skeleton = character().skeleton;
    let options = BindOptions::default();
    let [_, peak] = bytes_of(|| Rig::bind(&rig_of(bytes), &skeleton, &options).unwrap());
    assert!(peak < size * 3 / 10 + 2_000_000, "{peak} beside a file of {size}");
}

#[test]
#[ignore = "needs the test data"]
fn a_second_rig_shares_minutes_of_capture_even_if_their_index_is_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("moves.kmdb");
    let captures = ["Walk1", "Jog1"].map(|name| data(&format!("../fbx/o3de/{name}.fbx")));
    std::fs::write(&database, build_motion(&captures, &database, &MotionOptions::default()).unwrap().bytes).unwrap();
    let model = Model::load(&captures[0], &LoadOptions::default()).unwrap();
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.conventions.unit = model.unit;
    let source =
        playing(&format!(r#"<motion-matching id="p" velocity="velocity" database="{}"/>"#, database.display()));
    let bytes = cook(&source, &model.skeleton, &options).unwrap().0;
    let size = bytes.len();
    let bind = |document: &Document| Rig::bind(document, &model.skeleton, &options).unwrap();

    let stale = rig_of(with_stale_index(&bytes));
    let [_, peak] = bytes_of(|| bind(&rig_of(bytes.clone())));
    assert!(peak < size * 13 / 10 + 2_000_000, "{peak} for a file of {size}");
    for document in [rig_of(bytes), stale] {
        let _first = bind(&document);
        let [held, _] = bytes_of(|| bind(&document));
        assert!(held < size / 20, "{held} beside a file of {size}");
    }
}

const MATCHING: &str = concat!(
    r#"<motion-matching id="p" velocity="velocity" database=""#,
    env!("CARGO_MANIFEST_DIR"),
    r#"/assets/moves.kmdb"/>"#
);

/// A rig that plays an operator whose id is `p`.
fn playing(operator: &str) -> Document {
    document(&format!(r#"<input name="velocity" type="direction"/>{operator}<set-pose pose="p"/>"#))
}

/// The farthest, in metres, that a point near a joint is from where it is for the model itself.
fn error_in_other_host(document: &Document, options: &BindOptions<'_>, axes: Mat3) -> f32 {
    let model = character().skeleton;
    let scale = 1.0 / options.conventions.unit;
    let last = model.joints().len();
    // Reversed, below a root of the host's own, and with a morph of its own first.
    let joint = |joint: &Joint| {
        let rest = joint.rest;
        let rotation = Quat::from_mat3(&(axes * Mat3::from_quat(rest.rotation()) * axes.transpose()));
        let rest = Transform::new(axes * rest.translation() * scale, rotation, axes.abs() * rest.scale());
        Joint::new(&joint.name, Some(joint.parent.map_or(last, |parent| last - 1 - parent)), rest)
    };
    let joints = model.joints().iter().rev().map(joint).chain([Joint::new("engine", None, Transform::IDENTITY)]);
    let morphs = [Morph::new("engine", 0.0)].into_iter().chain(model.morphs().iter().cloned());
    let rig = Rig::bind(document, &Skeleton::new(joints.collect(), morphs.collect()).unwrap(), options).unwrap();
    assert_eq!(rig.warnings(), []);
    let mut host = Instance::new(&rig);
    let mut plain = Instance::new(&bind(document, &model));
    host.set_input(rig.input("velocity").unwrap(), axes * Vec3::Z * scale).unwrap();
    plain.set_input(rig.input("velocity").unwrap(), Vec3::Z).unwrap();
    let mut worst = 0f32;
    for _ in 0..40 {
        let [theirs, ours] = [&mut host, &mut plain].map(|character| {
            character.evaluate(1.0 / 30.0, &[]).unwrap();
            let mut matrices = vec![[0.0; 16]; character.local_pose().len()];
            character.model_pose(&mut matrices).unwrap();
            Vec::from_iter(matrices.iter().map(|own| character.root().to_affine() * Mat4::from_cols_array(own)))
        });
        for (theirs, ours) in theirs[..last].iter().rev().zip(ours) {
            let point = Vec3::new(0.03, 0.04, 0.02);
            let back = axes.transpose() * theirs.transform_point3(axes * point * scale) / scale;
            worst = worst.max(back.distance(ours.transform_point3(point)));
        }
        assert_eq!(&host.morphs()[1..], plain.morphs());
    }
    assert!(
        plain
            .local_pose()
            .iter()
            .zip(model.rest_pose())
            .any(|(now, rest)| now.rotation().angle_between(rest.rotation()) > 0.3)
    );
    worst
}

#[test]
fn it_binds_to_a_skeleton_in_another_order_and_other_conventions() {
    let model = character();
    let hosts = [
        (1.0, Axis::Y, Axis::Z, false, Mat3::IDENTITY),
        (0.01, Axis::Z, Axis::X, true, Mat3::from_cols(Vec3::NEG_Y, Vec3::Z, Vec3::X)),
        (1.0, Axis::Y, Axis::Z, true, Mat3::from_cols(Vec3::NEG_X, Vec3::Y, Vec3::Z)),
        (2.54, Axis::Z, Axis::NegativeY, false, Mat3::from_cols(Vec3::X, Vec3::Z, Vec3::NEG_Y)),
    ];
    let walk = r#"<clip id="p" clip="walk" loop="true" root-motion="true" mirrored="true"/>"#;
    for pose in [walk, r#"<clip id="p" clip="wave"/>"#, MATCHING] {
        let cooked = rig_of(cooked_bytes(&playing(pose), &model.skeleton, &model.clips));
        for (unit, up, forward, left_handed, axes) in hosts {
            let mut options = BindOptions::default();
            let host = &mut options.conventions;
            (host.unit, host.up, host.forward, host.left_handed) = (unit, up, forward, left_handed);
            let error = error_in_other_host(&cooked, &options, axes);
            assert!(error < 2e-5, "{pose} in {:?}: {error}", options.conventions);
        }
    }
}

const SWING: &str = r#"<clip id="p" clip="swing"/>"#;

fn swing() -> Clip {
    let turns = [Quat::IDENTITY, Quat::from_rotation_z(1.0)].map(|turn| turn.to_array());
    let tracks = [
        (TrackTarget::Rotation(ARM), turns.concat()),
        (TrackTarget::Translation(HAND), vec![0.0, 1.0, 0.0, 1.0, 1.0, 0.0]),
    ];
    Clip::new("swing", tracks.map(|(target, values)| track(target, 1.0, &values)).into())
}

#[test]
fn it_holds_only_the_clips_that_it_names() {
    let source = playing(SWING);
    let both = cooked_bytes(&source, &three_joint_arm(), &[hand_clip("unused", 1.0, &[0.0, 3.0, 1.0]), swing()]);
    assert_eq!(both, cooked_bytes(&source, &three_joint_arm(), &[swing()]));
}

#[test]
fn a_skeleton_on_which_a_clip_would_look_wrong_is_refused_by_name() {
    let source = playing(SWING);
    let cooked = rig_of(cooked_bytes(&source, &three_joint_arm(), &[swing()]));
    let up = Transform::IDENTITY.with_translation(Vec3::Y);
    let bound = |joints: &[(&str, Option<usize>, Transform)]| {
        let joints = joints.iter().map(|&(name, parent, rest)| Joint::new(name, parent, rest));
        try_bind(&cooked, &Skeleton::new(joints.collect(), Vec::new()).unwrap(), &[])
    };
    let turned = up.with_rotation(Quat::from_rotation_x(1.5));
    let faults = [
        (vec![("hips", None, up), ("arm", Some(0), up), ("hand", Some(0), up)], "`hand` under another parent"),
        (vec![("hips", None, up), ("hand", Some(0), up)], "lacks `arm`"),
        (vec![("x:hips", None, up), ("x:arm", Some(0), up), ("x:hand", Some(1), up)], "lacks `arm` and 1 more"),
        (vec![("arm", None, turned), ("hand", Some(0), up)], "`arm` under other joints"),
    ];
    for (joints, cause) in faults {
        let error = bound(&joints).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("kinerig cook"), "{error}");
    }
    let warning = |joints| bound(joints).unwrap().warnings().first().map(|warning| warning.message.clone());
    let short = [("hips", None, up), ("arm", Some(0), up)];
    assert!(warning(&short).unwrap().contains("lacks `hand`"));
    let long = [("hips", None, up), ("arm", Some(0), up.with_translation(Vec3::Y * 1.6)), ("hand", Some(1), up)];
    assert!(warning(&long).unwrap().contains("by 20%"));
    let topless = [("arm", None, up), ("hand", Some(0), up)];
    assert_eq!(warning(&topless), None);
}

#[test]
fn a_joint_that_a_clip_leaves_at_rest_keeps_the_cooked_rotation_and_the_hosts_length() {
    let turned = |skeleton: Skeleton, joint: usize, rest: Transform| {
        let mut joints = skeleton.joints().to_vec();
        joints[joint].rest = rest;
        Skeleton::new(joints, skeleton.morphs().to_vec()).unwrap()
    };
    let clips = [hand_clip("swing", 1.0, &[0.0, 1.0])];
    let rest = Transform::new(Vec3::Y * 1.02, Quat::from_rotation_z(0.7), Vec3::ONE);
    let cooked = rig_of(cooked_bytes(&playing(SWING), &three_joint_arm(), &clips));
    let mut character = Instance::new(&bind(&cooked, &turned(three_joint_arm(), ARM, rest)));
    character.evaluate(0.5, &[]).unwrap();
    assert_eq!(character.local_pose()[ARM], rest.with_rotation(Quat::IDENTITY));

    // A rest pose that the rig itself states is the cooked one.
    let source = playing(&format!(r#"<joint name="arm" parent="hips" rotate="euler(0, 0, 30deg)"/>{SWING}"#));
    let mut options = BindOptions::default();
    options.clips = &clips;
    let cooked = rig_of(cook(&source, &three_joint_arm(), &options).unwrap().0);
    let [source, cooked] = [source, cooked].map(|document| {
        let mut character = Instance::new(&Rig::bind(&document, &three_joint_arm(), &options).unwrap());
        character.evaluate(0.5, &[]).unwrap();
        character.local_pose().to_vec()
    });
    assert!(source == cooked && source[ARM].rotation().z > 0.25);
}

#[test]
fn a_cooked_set_plays_as_its_clips_do_and_is_recorded_with_a_cooked_rig() {
    let body =
        r#"<input name="style" type="asset"/><clip id="c" clip="swing" set="style" loop="true"/><set-pose pose="c"/>"#;
    let skeleton = three_joint_arm();
    let rig = bind(&rig_of(cooked_bytes(&document(body), &skeleton, &[swing()])), &skeleton);
    let style = rig.input("style").unwrap();
    let clips = [hand_clip("other", 1.0, &[5.0, 6.0]), hand_clip("swing", 1.0, &[0.0, -4.0, 0.0])];
    let set = Cooked::parse("set.krig", cook_clips(&rig, style, &clips).unwrap()).unwrap();
    let assets = [rig.prepare_clips(style, &clips), rig.prepare_cooked(style, &set)];
    let [plain, cooked] = assets.map(|asset| {
        let mut character = Instance::new(&rig);
        character.record(1 << 20).unwrap();
        character.set_asset(style, Some(&asset.unwrap())).unwrap();
        (0..15).for_each(|_| character.evaluate(1.0 / 60.0, &[]).unwrap());
        character
    });
    assert!(results(&plain) == results(&cooked));
    assert!((cooked.local_pose()[HAND].translation().x + 2.0).abs() < 1e-3);

    let recording = Recording::parse("run.krec", &cooked.recording().unwrap().to_bytes()).unwrap();
    let replayed =
        Rig::bind(&recording.document(&Limits::default()).unwrap(), &skeleton, &recording.bind_options()).unwrap();
    let mut replay = Replay::new(&recording, &replayed).unwrap();
    recording.frames().for_each(|frame| replay.seek(frame).unwrap());
    assert!(replay.first_difference().is_none() && results(&replay) == results(&cooked));

    let other = try_bind(&document(&body.replace(" loop=\"true\"", "")), &skeleton, &[]).unwrap();
    let error = other.prepare_cooked(other.input("style").unwrap(), &set).unwrap_err().to_string();
    assert!(error.contains("set.krig") && error.contains("cook the set for this rig"), "{error}");
    assert!(Document::from_cooked(&set, &Limits::default()).unwrap_err().to_string().contains("a set of clips"));
}

#[test]
fn a_damaged_cut_or_newer_file_is_refused_by_name() {
    let bytes = cooked_bytes(&playing(SWING), &three_joint_arm(), &[swing()]);
    assert_eq!(with_checksum(bytes.clone()), bytes);
    let refusal = |bytes: Vec<u8>| {
        let error = Cooked::parse("hero.krig", bytes).unwrap_err().to_string();
        assert!(error.contains("hero.krig"), "{error}");
        error
    };
    for length in 0..bytes.len() {
        assert!(refusal(bytes[..length].to_vec()).contains("cut off"));
        let mut flipped = bytes.clone();
        flipped[length] ^= 1 << (length % 8);
        refusal(flipped);
    }
    assert!(refusal([&bytes[..], b"\n"].concat()).contains("damaged"));
    assert!(refusal([&bytes[..8], &[2], &bytes[9..]].concat()).contains("version 2"));
    assert!(refusal(b"<rig version=\"2\"/>".to_vec()).contains("no cooked file"));
}

#[test]
fn bytes_at_any_address_load() {
    let source = playing(SWING);
    let bytes = cooked_bytes(&source, &three_joint_arm(), &[swing()]);
    for shift in 0..4 {
        let shifted: &'static [u8] = &[&vec![0; shift][..], &bytes].concat().leak()[shift..];
        let cooked = Cooked::parse("test.krig", shifted).unwrap();
        assert_eq!(cooked.bytes().as_ptr() == shifted.as_ptr(), shift == 0);
        let mut character =
            Instance::new(&bind(&Document::from_cooked(&cooked, &Limits::default()).unwrap(), cooked.skeleton()));
        character.evaluate(0.5, &[]).unwrap();
        assert!(character.local_pose()[ARM].rotation().angle_between(Quat::from_rotation_z(0.5)) < 1e-3);
    }
}

#[test]
fn a_snapshot_of_the_source_restores_in_the_cooked_rig() {
    let mut source = Instance::new(&crate::hero::rig());
    source.evaluate(0.3, &[]).unwrap();
    let mut cooked = Instance::new(&bind(&rig_of(hero_bytes()), &character().skeleton));
    cooked.restore(&source.snapshot()).unwrap();
    assert_eq!(cooked.local_pose(), source.local_pose());
}
