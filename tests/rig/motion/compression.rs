//! Compressed clips against their sources, measured in double precision on the skin, and the bytes that they take.

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::glam::{DAffine3, DVec3, Quat, Vec3};
use kinerig::io::{LoadOptions, Model};
use kinerig::tools::cook;
use kinerig::{BindOptions, Instance, Joint, Rig, Skeleton, Transform};

use super::{ARM, HAND, Player, assert_close, character, hand_clip, three_joint_arm, track};
use crate::common::data;
use crate::fixture::{Random, document};

/// A skeleton's clips, with the metres in its unit.
#[derive(Clone, Copy)]
struct Subject<'a> {
    skeleton: &'a Skeleton,
    clips: &'a [Clip],
    unit: f32,
}

impl<'a> Subject<'a> {
    fn in_metres(skeleton: &'a Skeleton, clips: &'a [Clip]) -> Self {
        Self { skeleton, clips, unit: 1.0 }
    }

    fn of(model: &'a Model) -> Self {
        Self { skeleton: &model.skeleton, clips: &model.clips, unit: model.unit }
    }

    fn options(self) -> BindOptions<'a> {
        let mut options = BindOptions::default();
        options.clips = self.clips;
        options.conventions.unit = self.unit;
        options
    }

    fn model_matrices(self, pose: &[Transform]) -> Vec<DAffine3> {
        let mut matrices = vec![DAffine3::IDENTITY; pose.len()];
        for &joint in self.skeleton.order() {
            let local = pose[joint];
            let rotation = local.rotation().as_dquat().normalize();
            let local = DAffine3::from_scale_rotation_translation(
                local.scale().as_dvec3(),
                rotation,
                local.translation().as_dvec3(),
            );
            matrices[joint] = self.skeleton.joints()[joint].parent.map_or(local, |parent| matrices[parent] * local);
        }
        matrices
    }

    /// The farthest in metres that a point within 5 cm of a joint strays, at `rate` moments a second of each clip. What
    /// a float cannot resolve so far from the origin does not count.
    fn largest_error(self, error: f32, rate: f32) -> f32 {
        let rest = self.model_matrices(&self.skeleton.rest_pose());
        let unit = f64::from(self.unit);
        let mut largest = 0f64;
        for clip in self.clips {
            let body = format!(
                r#"<input name="at"/><clip id="c" clip="{}" time="at" error="{error}"/><set-pose pose="c"/>
                <output name="time" value="c.time"/>"#,
                clip.name
            );
            let mut player =
                Player(Instance::new(&Rig::bind(&document(&body), self.skeleton, &self.options()).unwrap()));
            for step in 0..=(clip.duration() * rate) as usize + 1 {
                let time = player.set("at", (step as f32 / rate).min(clip.duration())).step(0.0).output("time");
                let mut exact = self.skeleton.rest_pose();
                clip.sample(time, &mut exact, &mut []);
                let played = self.model_matrices(player.0.local_pose());
                for ((exact, played), rest) in self.model_matrices(&exact).iter().zip(played).zip(&rest) {
                    let size = [0, 1, 2].map(|axis| rest.matrix3.col(axis).length()).into_iter().fold(0.0, f64::max);
                    let turn = (played.matrix3 - exact.matrix3) * (0.05 / size);
                    let shift = (played.translation - exact.translation) * unit;
                    // Power iteration finds the point that moves most.
                    let farther = |point: DVec3, _| (turn.transpose() * (shift + turn * point)).normalize_or_zero();
                    let point = (0..4).fold(DVec3::new(0.48, 0.6, 0.64), farther);
                    let resolution = exact.translation.length() * unit * 2.0 * f64::from(f32::EPSILON);
                    largest = largest.max((shift + turn * point).length() - resolution);
                }
            }
        }
        largest as f32
    }

    /// The size of a cooked rig that blends all the clips, in the stage `play`, and has `more` elements.
    fn cooked_bytes(self, error: f32, more: &str) -> usize {
        let clip =
            |(index, clip): (usize, &Clip)| format!(r#"<clip id="c{index}" clip="{}" error="{error}"/>"#, clip.name);
        let clips: String = self.clips.iter().enumerate().map(clip).collect();
        let samples: String = (0..self.clips.len()).map(|index| format!(r#"<sample pose="c{index}"/>"#)).collect();
        let body = format!(
            r#"<stage name="play">{clips}<blend id="all">{samples}</blend><set-pose pose="all"/></stage>{more}"#
        );
        cook(&document(&body), self.skeleton, &self.options()).unwrap().0.len()
    }
}

/// Chains and branches, some of them with a scale that is uneven or negative.
fn random_skeleton(random: &mut Random) -> Skeleton {
    let joint = |index: usize| {
        let parent = index.checked_sub(1).map(|last| if random.below(4) == 0 { random.below(index) } else { last });
        let scale = match random.below(8) {
            0 => Vec3::ONE + random.vector() * 0.3,
            1 => Vec3::new(-1.0, 1.0, 1.0),
            _ => Vec3::ONE,
        };
        Joint::new(format!("j{index}"), parent, Transform::new(random.vector() * 0.2, random.rotation(), scale))
    };
    Skeleton::new((0..20).map(joint).collect(), Vec::new()).unwrap()
}

/// A random walk from the rest pose, with keys of any kind at even or uneven times.
fn random_track(random: &mut Random, target: TrackTarget, rest: &[f32], is_even: bool) -> Track {
    let kinds = [Interpolation::Linear, Interpolation::Linear, Interpolation::Step, Interpolation::Cubic];
    let interpolation = if is_even { Interpolation::Linear } else { kinds[random.below(kinds.len())] };
    let keys = if is_even { 70 } else { 1 + random.below(6) };
    let pace = [0.002, 0.02, 0.15][random.below(3)] * if rest.len() == 4 { 1.0 } else { 0.2 };
    let mut times = Vec::new();
    let mut values = Vec::new();
    let mut value = rest.to_vec();
    for key in 0..keys {
        times.push(if is_even { key as f32 / 30.0 } else { (key as f32 + 0.5 + 0.45 * random.signed()) * 0.3 });
        value.iter_mut().for_each(|float| *float += pace * random.signed());
        let tangent = Vec::from_iter(rest.iter().map(|_| pace * random.signed()));
        let parts: &[&[f32]] =
            if interpolation == Interpolation::Cubic { &[&tangent, &value, &tangent] } else { &[&value] };
        values.extend(parts.concat());
    }
    Track::new(target, interpolation, times, values).unwrap()
}

#[test]
fn random_clips_hold_the_bound_between_their_keys() {
    for seed in 0..24 {
        let mut random = Random(seed);
        let skeleton = random_skeleton(&mut random);
        let mut tracks = Vec::new();
        for (index, joint) in skeleton.joints().iter().enumerate() {
            let channels = [
                (TrackTarget::Rotation(index), 3..7, 1),
                (TrackTarget::Translation(index), 0..3, 3),
                (TrackTarget::Scale(index), 7..10, 8),
            ];
            for (target, floats, rarity) in channels {
                if random.below(rarity) == 0 {
                    tracks.push(random_track(&mut random, target, &joint.rest.0[floats], seed % 2 == 0));
                }
            }
        }
        let bound = [2e-5, 1e-4, 3e-3][seed as usize % 3];
        let error = Subject::in_metres(&skeleton, &[Clip::new("a", tracks)]).largest_error(bound, 173.0);
        assert!((0.2 * bound..=bound).contains(&error), "seed {seed}: {error} for {bound}");
    }
}

#[test]
fn a_wheel_a_far_root_and_a_teleport_hold_the_bound() {
    let spin = (0..200).flat_map(|key| Quat::from_axis_angle(Vec3::new(0.6, 0.0, 0.8), 1.3 * key as f32).to_array());
    let wheel = track(TrackTarget::Rotation(ARM), 4.0, &Vec::from_iter(spin));
    let mut random = Random(1);
    let mut path = |start: fn(usize) -> f32| {
        let places = (0..200).flat_map(|key| (Vec3::splat(start(key)) + random.vector() * 0.01).to_array());
        track(TrackTarget::Translation(0), 4.0, &Vec::from_iter(places))
    };
    let far = path(|key| 3000.0 + key as f32 * 0.1);
    let flight = path(|key| key as f32 * 3.0);
    let near_and_far = path(|key| if key < 90 { 0.0 } else { 20_000.0 });
    let teleport = near_and_far.values().to_vec();
    let teleport =
        Track::new(TrackTarget::Translation(0), Interpolation::Step, far.times().to_vec(), teleport).unwrap();
    for (index, root) in [far, flight, teleport].into_iter().enumerate() {
        let clips = [Clip::new("a", vec![wheel.clone(), root])];
        let error = Subject::in_metres(&three_joint_arm(), &clips).largest_error(1e-4, 173.0);
        assert!(error <= 1e-4, "root {index}: {error}");
    }
}

#[test]
fn rounding_noise_adds_no_frames() {
    let mut random = Random(4);
    let turns = Vec::from_iter((0..90).flat_map(|_| Quat::from_scaled_axis(random.vector() * 0.2).to_array()));
    let bytes = |start: f32, distance: f32, rest_scale: f32| {
        let mut joints = three_joint_arm().joints().to_vec();
        joints[HAND].rest = Transform::new(Vec3::Y, Quat::IDENTITY, Vec3::splat(rest_scale));
        let turning = track(TrackTarget::Rotation(ARM), 3.0, &turns);
        let times = Vec::from_iter(turning.times().iter().map(|time| start + time));
        let path = times.iter().flat_map(|time| [distance, 1.0, distance + 1.3 * (time - start)]).collect();
        let tracks = vec![
            Track::new(TrackTarget::Translation(0), Interpolation::Linear, times.clone(), path).unwrap(),
            Track::new(TrackTarget::Rotation(ARM), Interpolation::Linear, times, turns.clone()).unwrap(),
            track(TrackTarget::Scale(HAND), 0.0, &[1.0; 3]),
        ];
        let clips = [Clip::new("a", tracks)];
        let skeleton = Skeleton::new(joints, Vec::new()).unwrap();
        let body =
            format!(r#"<clip id="c" clip="a" from="{start}" root-motion="true" root="hips"/><set-pose pose="c"/>"#);
        cook(&document(&body), &skeleton, &Subject::in_metres(&skeleton, &clips).options()).unwrap().0.len()
    };
    let usual = bytes(0.0, 0.0, 1.0);
    for unusual in [bytes(3000.0, 0.0, 1.0), bytes(0.0, 2000.0, 1.0), bytes(0.0, 0.0, 0.0)] {
        assert!(unusual < 2 * usual, "{unusual} for {usual}");
    }
}

#[test]
fn morphs_stay_near_and_curves_are_exact() {
    let weights = Vec::from_iter((0..300).map(|key| (key as f32 * 0.1).sin().max(0.0)));
    let morph = track(TrackTarget::Morph(1), 5.0, &weights);
    let times = morph.times().to_vec();
    let ids = Vec::from_iter((0..300).map(|key| (key / 7 * 1001) as f32));
    let curve = Track::new(TrackTarget::Curve("id".to_owned()), Interpolation::Step, times, ids).unwrap();
    let spline = vec![0.0, 0.2, 3.0, -1.0, 0.9, 0.0];
    let spline = Track::new(TrackTarget::Morph(0), Interpolation::Cubic, vec![1.5, 3.0], spline).unwrap();
    let clips = [Clip::new("a", vec![morph.clone(), curve.clone(), spline.clone()])];
    let body = r#"<clip id="c" clip="a" from="1s"/><set-pose pose="c"/><source-curve id="id" name="id"/>
        <output name="id" value="id"/><output name="time" value="c.time"/>"#;
    let mut player = Player::new(body, &clips);
    for _ in 0..600 {
        let time = player.step(1.0 / 139.0).output("time");
        assert_close(player.0.morphs()[0], spline.sample(time).x, 1e-6);
        assert_close(player.0.morphs()[1], morph.sample(time).x, 2e-4);
        assert_eq!(player.output("id"), curve.sample(time).x);
    }
    let skeleton = three_joint_arm();
    let bytes = |tracks: Vec<Track>| Subject::in_metres(&skeleton, &[Clip::new("a", tracks)]).cooked_bytes(1e-4, "");
    assert!(bytes(vec![morph]) - bytes(Vec::new()) < 300 * 2 + 64);
}

#[test]
fn constant_tracks_cost_nothing_for_their_length() {
    let skeleton = three_joint_arm();
    let bytes = |clip: Clip| Subject::in_metres(&skeleton, &[clip]).cooked_bytes(1e-4, "");
    assert_eq!(bytes(hand_clip("a", 100.0, &[0.3; 3000])), bytes(hand_clip("a", 1.0, &[0.3; 2])));
    assert_eq!(bytes(hand_clip("a", 100.0, &[0.0; 3000])), bytes(Clip::new("a", Vec::new())));
}

#[test]
fn a_channel_is_left_out_only_if_the_rig_always_overwrites_it() {
    let mut random = Random(2);
    let turns = Vec::from_iter((0..100).flat_map(|_| Quat::from_scaled_axis(random.vector() * 0.2).to_array()));
    let clips = [Clip::new("a", vec![track(TrackTarget::Rotation(HAND), 3.0, &turns)])];
    let skeleton = three_joint_arm();
    let bytes = |more: &str| Subject::in_metres(&skeleton, &clips).cooked_bytes(1e-4, more) - more.len();
    let writer = |stage: &str, attributes: &str| {
        format!(r#"<stage name="{stage}"><target-euler joint="hand" angles="0 0 10deg" {attributes}/></stage>"#)
    };
    let later = writer("later", "");
    let whole = bytes("");
    assert!(bytes(&writer("play", "")) + 400 < whole);
    assert!(bytes(&format!(r#"<joint name="hand" parent="arm" translate="0 1 0"/>{later}"#)) + 400 < whole);
    for kept in [&later, &writer("play", r#"mode="add""#), &writer("play", r#"weight="0.5""#)] {
        assert!(bytes(kept) + 64 > whole, "{kept}");
    }

    let body = format!(r#"<stage name="play"><clip id="c" clip="a"/><set-pose pose="c"/></stage>{later}"#);
    let mut player = Player::new(&body, &clips);
    let stage = player.0.rig().stage("later").unwrap();
    player.0.set_stage_weight(stage, 0.0).unwrap();
    let played = player.step(0.0).0.local_pose()[HAND].rotation();
    assert!(played.abs_diff_eq(Quat::from_slice(&turns), 1e-3));
}

#[test]
fn the_embedded_clips_take_a_fraction_of_their_floats() {
    let model = character();
    let floats: usize = model.clips.iter().flat_map(|clip| &clip.tracks).map(|track| track.values().len()).sum();
    let bytes = Subject::of(&model).cooked_bytes(1e-4, "");
    assert!(bytes < 4 * floats / 3, "{bytes} bytes for {floats} floats");
}

fn real_model(path: &str) -> Model {
    Model::load(data(path), &LoadOptions::default()).unwrap()
}

/// The sizes are those of ACL 2.1 at the same bound. Ours include the skeleton and the rig.
#[test]
#[ignore = "needs KINERIG_TEST_DATA"]
fn captures_hold_the_default_bound_in_about_the_bytes_of_acl() {
    for (path, acl) in [
        ("locomotion/accad-male1/Male1_B3_Walk.bvh", 19_669),
        ("bvh/rokoko_jesse_dance.bvh", 98_461),
        ("bvh/cmu-cgspeed-motionbuilder_01_01.bvh", 268_737),
    ] {
        let model = real_model(path);
        let bytes = Subject::of(&model).cooked_bytes(1e-4, "");
        assert!(bytes <= acl * 5 / 4, "{path}: {bytes}");
        let error = Subject::of(&model).largest_error(1e-4, 311.0);
        assert!(error <= 1e-4, "{path}: {error}");
    }
}

#[test]
#[ignore = "needs KINERIG_TEST_DATA"]
fn a_library_of_keyframed_clips_holds_3_mm_in_half_the_bytes_of_ozz() {
    let model = real_model("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf");
    let bytes = Subject::of(&model).cooked_bytes(3e-3, "");
    assert!(model.clips.len() == 46 && bytes <= 341_000 / 2, "{bytes}");
    for bound in [1e-4, 3e-3] {
        let error = Subject::of(&model).largest_error(bound, 173.0);
        assert!(error <= bound, "{error} for {bound}");
    }
}
