//! Retargeting between generated humanoids, where the right pose is known.

use glam::{Quat, Vec3};
use kinerig::anim::{
    Clip, Interpolation, Morph, Reference, RetargetModel, RetargetOptions, Retargeted, Track, TrackTarget, retarget,
};
use kinerig::{Joint, Skeleton, Transform};

use super::{Random, assert_refused, pose_at, positions};

/// Hips, spine, chest, neck and head; then for the left and the right side, clavicle, upper arm, forearm, hand, thigh,
/// shin, foot and toes. `<` stands for a side's letter, and `>` for its word.
const CONVENTIONS: [&str; 11] = [
    "m:Hips,m:Spine,m:Spine1,m:Neck,m:Head,m:>Shoulder,m:>Arm,m:>ForeArm,m:>Hand,m:>UpLeg,m:>Leg,m:>Foot,m:>ToeBase",
    "Hips,Chest,Chest2,Neck,Head,>Collar,>Shoulder,>Elbow,>Wrist,>Hip,>Knee,>Ankle,>Toe",
    "hip,abdomen,chest,neck,head,<Collar,<ShldrBend,<ForearmBend,<Hand,<ThighBend,<Shin,<Foot,<Toe",
    "DEF-spine,DEF-spine.001,DEF-spine.002,DEF-spine.004,DEF-spine.006,DEF-shoulder.<,DEF-upper_arm.<,DEF-forearm.<,DEF-hand.<,DEF-thigh.<,DEF-shin.<,DEF-foot.<,DEF-toe.<",
    "pelvis,spine_01,spine_02,neck_01,head,clavicle_<,upperarm_<,lowerarm_<,hand_<,thigh_<,calf_<,foot_<,ball_<",
    "J_Bip_C_Hips,J_Bip_C_Spine,J_Bip_C_Chest,J_Bip_C_Neck,J_Bip_C_Head,J_Bip_<_Shoulder,J_Bip_<_UpperArm,J_Bip_<_LowerArm,J_Bip_<_Hand,J_Bip_<_UpperLeg,J_Bip_<_LowerLeg,J_Bip_<_Foot,J_Bip_<_ToeBase",
    "root,spine05,spine01,neck01,head,clavicle.<,upperarm01.<,lowerarm01.<,wrist.<,upperleg01.<,lowerleg01.<,foot.<,toe1-1.<",
    "Bip01 Pelvis,Bip01 Spine,Bip01 Spine1,Bip01 Neck,Bip01 Head,Bip01 < Clavicle,Bip01 < UpperArm,Bip01 < Forearm,Bip01 < Hand,Bip01 < Thigh,Bip01 < Calf,Bip01 < Foot,Bip01 < Toe0",
    "Hips,Spine,Chest,Neck,Head,>Shoulder,>Arm,>ForeArm,>Hand,>Leg,>Shin,>Foot,>Toes",
    "root,lowerback,thorax,lowerneck,head,<clavicle,<humerus,<radius,<wrist,<femur,<tibia,<foot,<toes",
    "?,?,?,?,?,?,?,?,?,?,?,?,?",
];
const PARENTS: [usize; 13] = [usize::MAX, 0, 1, 2, 3, 2, 5, 6, 7, 0, 9, 10, 11];
/// The left side of a T pose, in metres.
const T_POSE: [[f32; 3]; 13] = [
    [0.0, 1.0, 0.0],
    [0.0, 1.1, 0.0],
    [0.0, 1.3, 0.0],
    [0.0, 1.5, 0.0],
    [0.0, 1.6, 0.0],
    [0.05, 1.45, 0.0],
    [0.2, 1.45, 0.0],
    [0.5, 1.45, 0.0],
    [0.75, 1.45, 0.0],
    [0.1, 0.95, 0.0],
    [0.1, 0.5, 0.0],
    [0.1, 0.08, 0.0],
    [0.1, 0.02, 0.15],
];
const JOINTS: usize = 21;
const FRAMES: usize = 31;

fn parent(joint: usize) -> Option<usize> {
    let parent = PARENTS[if joint < 13 { joint } else { joint - 8 }];
    (joint > 0).then(|| if joint >= 13 && parent >= 5 { parent + 8 } else { parent })
}

/// Model rotations and positions, from each joint's turn away from the T pose.
fn posed(turns: &[Quat; JOINTS], travel: Vec3) -> Vec<(Quat, Vec3)> {
    let rest = |joint: usize| {
        if joint < 13 { T_POSE[joint].into() } else { Vec3::from(T_POSE[joint - 8]) * Vec3::new(-1.0, 1.0, 1.0) }
    };
    let mut pose = vec![(turns[0], rest(0) + travel)];
    for (joint, above) in (1..JOINTS).filter_map(|joint| Some((joint, parent(joint)?))) {
        let (rotation, position) = pose[above];
        pose.push((rotation * turns[joint], position + rotation * (rest(joint) - rest(above))));
    }
    pose
}

fn arms_lowered(angle: f32) -> [Quat; JOINTS] {
    let mut turns = [Quat::IDENTITY; JOINTS];
    turns[6] = Quat::from_rotation_z(-angle);
    turns[14] = Quat::from_rotation_z(angle);
    turns
}

/// Stands still for ten frames, then travels and turns on the right leg while every other part moves.
fn reference_motion(frame: usize) -> Vec<(Quat, Vec3)> {
    let t = frame.saturating_sub(10) as f32 / 20.0;
    let mut turns = arms_lowered(1.2);
    turns[0] = Quat::from_rotation_y(t);
    [1, 2, 3, 4, 5, 8, 16]
        .into_iter()
        .for_each(|joint| turns[joint] = Quat::from_scaled_axis(Random(joint as u64 * 7919).vector() * 0.3 * t));
    turns[6] *= Quat::from_rotation_x(0.8 * t);
    turns[7] = Quat::from_rotation_y(-1.5 * t);
    turns[15] = Quat::from_rotation_y(t);
    turns[9] = Quat::from_rotation_x(-1.2 * t);
    turns[10] = Quat::from_rotation_x(t);
    turns[11] = Quat::from_rotation_y(0.3 * t);
    posed(&turns, Vec3::new(t, 0.0, 2.0 * t))
}

/// One way to rig the humanoid.
struct TestRig {
    names: &'static str,
    /// Each bone's frame in the T pose.
    frames: [Quat; JOINTS],
    facing: Quat,
    size: f32,
}

impl TestRig {
    fn new(names: &'static str, seed: u64, facing: Quat, size: f32) -> Self {
        let mut random = Random(seed * 7919 + 1);
        Self { names, frames: [(); JOINTS].map(|()| random.rotation()), facing, size }
    }

    fn local(&self, pose: &[(Quat, Vec3)]) -> Vec<Transform> {
        let model =
            |joint: usize| (self.facing * pose[joint].0 * self.frames[joint], self.facing * pose[joint].1 * self.size);
        let local = |joint| {
            let (rotation, position) = model(joint);
            let (above, origin) = parent(joint).map_or((Quat::IDENTITY, Vec3::ZERO), model);
            Transform::new(above.inverse() * (position - origin), above.inverse() * rotation, Vec3::ONE)
        };
        (0..JOINTS).map(local).collect()
    }

    fn skeleton(&self, rest: &[Transform]) -> Skeleton {
        let names: Vec<&str> = self.names.split(',').collect();
        let joint = |joint: usize| {
            let (name, letter, word) =
                if joint < 13 { (names[joint], "l", "Left") } else { (names[joint - 8], "r", "Right") };
            let name = name.replace('<', letter).replace('>', word).replace('?', &format!("node_{joint}"));
            Joint::new(name, parent(joint), rest[joint])
        };
        Skeleton::new((0..JOINTS).map(joint).collect(), Vec::new()).unwrap()
    }

    fn resting(&self, arms: f32) -> Skeleton {
        self.skeleton(&self.local(&posed(&arms_lowered(arms), Vec3::ZERO)))
    }

    fn clip(&self, frames: std::ops::Range<usize>) -> Clip {
        let poses: Vec<Vec<Transform>> = frames.map(|frame| self.local(&reference_motion(frame))).collect();
        let track = |target, joint: usize, range: std::ops::Range<usize>| {
            let values = poses.iter().flat_map(|pose| pose[joint].0[range.clone()].to_vec()).collect();
            Track::new(
                target,
                Interpolation::Linear,
                (0..poses.len()).map(|frame| frame as f32 / 30.0).collect(),
                values,
            )
            .unwrap()
        };
        let rotations = (0..JOINTS).map(|joint| track(TrackTarget::Rotation(joint), joint, 3..7));
        Clip::new("performance", rotations.chain([track(TrackTarget::Translation(0), 0, 0..3)]).collect())
    }

    /// Asserts that the result gives this rig the reference motion, twist included.
    #[track_caller]
    fn assert_plays_reference(&self, skeleton: &Skeleton, result: &Retargeted, tolerance: f32) {
        for frame in 0..FRAMES {
            let found = pose_at(skeleton, &result.clip, frame as f32 / 30.0);
            let expected = self.local(&reference_motion(frame));
            let rotations = skeleton.model_rotations(&found).into_iter().zip(skeleton.model_rotations(&expected));
            let joint_positions = positions(skeleton, &found).into_iter().zip(positions(skeleton, &expected));
            for (joint, ((a, b), (p, q))) in rotations.zip(joint_positions).enumerate() {
                let angle = 2.0 * (a * b.inverse()).xyz().length();
                let distance = p.distance(q) / self.size;
                assert!(
                    angle.max(distance) < tolerance,
                    "{}: joint {joint}, frame {frame}: {angle} rad, {distance} m",
                    self.names
                );
            }
        }
    }
}

fn run_retarget(
    clip: &Clip,
    source: &Skeleton,
    target: &Skeleton,
    options: &RetargetOptions,
) -> kinerig::Result<Retargeted> {
    retarget(clip, RetargetModel::new(source, 1.0), RetargetModel::new(target, 1.0), options)
}

#[test]
fn names_frames_rest_pose_facing_and_size_are_compensated() {
    let facings = [
        Quat::IDENTITY,
        Quat::from_rotation_y(std::f32::consts::PI),
        Quat::from_rotation_x(std::f32::consts::FRAC_PI_2),
    ];
    for (index, names) in CONVENTIONS.into_iter().enumerate() {
        let source = TestRig::new(CONVENTIONS[(index + 1) % CONVENTIONS.len()], 1, facings[index % 3], 100.0);
        let target = TestRig::new(names, 2, facings[index % 2], 0.8);
        let skeleton = target.resting(0.8);
        let result =
            run_retarget(&source.clip(0..FRAMES), &source.resting(0.0), &skeleton, &RetargetOptions::default())
                .unwrap();
        assert_eq!(result.pairs, (0..JOINTS).map(|joint| (joint, joint)).collect::<Vec<_>>(), "{names}");
        target.assert_plays_reference(&skeleton, &result, 1e-4);
    }
}

#[test]
fn a_meaningless_zero_pose_gives_way_to_a_standing_frame() {
    let source = TestRig::new(CONVENTIONS[0], 3, Quat::IDENTITY, 100.0);
    let target = TestRig::new(CONVENTIONS[4], 4, Quat::IDENTITY, 1.0);
    let zero_pose: Vec<Transform> =
        source.local(&reference_motion(0)).iter().map(|local| local.with_rotation(Quat::IDENTITY)).collect();
    let skeleton = target.resting(0.0);
    // The automatic reference is a mean that takes in the first frames of movement.
    for (reference, tolerance) in
        [(Reference::Time(0.1), 1e-4), (Reference::Clip(source.clip(0..5)), 1e-4), (Reference::Auto, 0.05)]
    {
        let mut options = RetargetOptions::default();
        options.reference = reference;
        let result = run_retarget(&source.clip(0..FRAMES), &source.skeleton(&zero_pose), &skeleton, &options).unwrap();
        target.assert_plays_reference(&skeleton, &result, tolerance);
    }
}

#[test]
fn the_same_skeleton_gets_the_same_keys_in_its_own_unit() {
    let plain_names = CONVENTIONS[0].replace("m:", "").leak();
    let source = TestRig::new(CONVENTIONS[0], 5, Quat::IDENTITY, 4.0);
    let target = TestRig::new(plain_names, 5, Quat::IDENTITY, 1.0);
    let from = source.resting(0.0);
    let to = target.resting(0.8);
    let result = retarget(
        &source.clip(0..FRAMES),
        RetargetModel::new(&from, 0.25),
        RetargetModel::new(&to, 1.0),
        &RetargetOptions::default(),
    );
    assert_eq!(result.unwrap().clip, target.clip(0..FRAMES));
}

fn chain(names: [&str; 2], length: f32, tip_frame: Quat, morphs: &[&str]) -> Skeleton {
    let tip = Joint::new(names[1], Some(0), Transform::new(Vec3::Y * length, tip_frame, Vec3::ONE));
    let morphs = morphs.iter().map(|&name| Morph::new(name, 0.0)).collect();
    Skeleton::new(vec![Joint::new(names[0], None, Transform::IDENTITY), tip], morphs).unwrap()
}

#[test]
fn other_skeletons_go_by_name_and_by_map() {
    let bend = Quat::from_rotation_x(0.5);
    let frame = Quat::from_rotation_y(1.0);
    let source = chain(["a:base", "tail"], 1.0, Quat::IDENTITY, &["smile", "frown"]);
    let target = chain(["base", "fin"], 3.0, frame, &["x", "Smile"]);
    let key = |target, values: &[f32]| Track::new(target, Interpolation::Linear, vec![0.0], values.to_vec()).unwrap();
    let tracks = vec![
        key(TrackTarget::Translation(0), &[1.0, 0.0, 0.0]),
        key(TrackTarget::Rotation(1), &bend.to_array()),
        key(TrackTarget::Morph(0), &[0.7]),
        key(TrackTarget::Morph(1), &[0.2]),
        key(TrackTarget::Curve("effort".into()), &[2.0]),
    ];
    let clip = Clip::new("swim", tracks);
    let mut options = RetargetOptions::default();
    options.map = vec![("tail".into(), "fin".into())];
    let result = run_retarget(&clip, &source, &target, &options).unwrap();
    let mut pose = target.rest_pose();
    let mut morphs = [0.0; 2];
    result.clip.sample(0.0, &mut pose, &mut morphs);
    assert_eq!((pose[0].translation(), morphs), (Vec3::X * 3.0, [0.0, 0.7]));
    assert!(pose[1].rotation().abs_diff_eq(bend * frame, 1e-6));
    assert_eq!(result.clip.curve("effort"), clip.curve("effort"));
    assert!(result.warnings[0].message.contains("`frown`"));

    options.map = vec![("tial".into(), "fin".into())];
    assert_refused(run_retarget(&clip, &source, &target, &options), &["`tial`", "has `tail`"]);
    let unrelated = chain(["p", "q"], 1.0, frame, &[]);
    assert_refused(
        run_retarget(&clip, &source, &unrelated, &RetargetOptions::default()),
        &["`swim` shares no joint", "map"],
    );
}

#[test]
fn degenerate_bodies_give_a_finite_clip_or_an_error() {
    let rig = TestRig::new(CONVENTIONS[0], 6, Quat::IDENTITY, 1.0);
    let clip = rig.clip(8..14);
    let mut random = Random(6);
    let mut degenerate = || {
        let mut rest = rig.resting(0.0).rest_pose();
        for _ in 0..random.below(12) {
            let joint = random.below(JOINTS);
            let size = [0.0, 0.0, 1e-30, -1.0, 1e30][random.below(5)];
            rest[joint] = match random.below(4) {
                0 => rest[joint].with_scale(Vec3::splat(size)),
                1 => rest[joint].with_rotation(random.rotation()),
                _ => rest[joint].with_translation(random.vector() * size),
            };
        }
        rig.skeleton(&rest)
    };
    for _ in 0..500 {
        let source = degenerate();
        let target = degenerate();
        if let Ok(result) = run_retarget(&clip, &source, &target, &RetargetOptions::default()) {
            assert!(pose_at(&target, &result.clip, 0.1).iter().all(Transform::is_finite));
        }
    }
}
