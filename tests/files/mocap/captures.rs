//! Captured motion on real characters.

use glam::Vec3;
use kinerig::anim::{Clip, RetargetOptions, retarget};
use kinerig::io::{LoadOptions, Model};

use super::{files_under, load_data, pose_at, positions};
use crate::common::data;

const QUATERNIUS: &str = "gltf/quaternius/AnimationLibrary_Godot_Standard.gltf";
const WALK: &str = "locomotion/accad-male1/Male1_B3_Walk.bvh";

fn retargeted(source: &Model, target: &Model) -> Clip {
    retarget(&source.clips[0], source.character(), target.character(), &RetargetOptions::default()).unwrap().clip
}

/// The height of the lowest skinned vertex in every third frame, in metres.
fn lowest_vertex_heights(model: &Model, clip: &Clip) -> Vec<f32> {
    let lowest = |&time: &f32| {
        let matrices = model.skeleton.model_matrices(&pose_at(&model.skeleton, clip, time));
        model
            .meshes
            .iter()
            .filter(|mesh| mesh.skin.is_some())
            .flat_map(|mesh| mesh.deform(&matrices, &[]).0)
            .map(|vertex| vertex.y)
            .fold(f32::MAX, f32::min)
    };
    clip.tracks[0].times().iter().step_by(3).map(lowest).collect()
}

#[test]
#[ignore = "needs the test data"]
fn a_walk_keeps_its_feet_at_the_ground() {
    let walk = load_data(WALK);
    for path in [QUATERNIUS, "gltf/valid/White_M_1_Casual.glb", "gltf/kaykit/Knight.glb"] {
        let model = load_data(path);
        let lowest_vertex_heights = lowest_vertex_heights(&model, &retargeted(&walk, &model));
        let (low, high) =
            lowest_vertex_heights.iter().fold((f32::MAX, f32::MIN), |(low, high), &y| (low.min(y), high.max(y)));
        println!("{path}: lowest vertex from {low:.4} to {high:.4} m");
        assert!(low > -0.03 && high < 0.03);
    }
}

#[test]
#[ignore = "needs the test data"]
fn a_walk_follows_the_limbs_without_twisting_them() {
    let walk = load_data(WALK);
    let model = load_data(QUATERNIUS);
    let clip = retargeted(&walk, &model);
    let skeleton = &model.skeleton;
    let rest = skeleton.rest_pose();
    let rest_rotations = skeleton.model_rotations(&rest);
    let rest_positions = positions(skeleton, &rest);
    let limbs = [
        (["Arm", "ForeArm", "Hand"], ["upper_arm", "forearm", "hand"], Vec3::Z),
        (["UpLeg", "Leg", "Foot"], ["thigh", "shin", "foot"], -Vec3::Z),
    ];
    let mut worst_hinge = 0f32;
    let mut worst_twist = 0f32;
    for &time in clip.tracks[0].times() {
        let pose = pose_at(skeleton, &clip, time);
        let rotations = skeleton.model_rotations(&pose);
        let joint_positions = positions(skeleton, &pose);
        let captured = positions(&walk.skeleton, &pose_at(&walk.skeleton, &walk.clips[0], time));
        for ((theirs, ours, folds_towards), side) in
            limbs.into_iter().flat_map(|limb| [(limb, "Left"), (limb, "Right")])
        {
            let theirs = theirs.map(|name| walk.skeleton.find(&format!("{side}{name}")).unwrap());
            let ours = ours.map(|name| skeleton.find(&format!("DEF-{name}.{}", &side[..1])).unwrap());
            let bones = |joint_positions: &[Vec3], [a, b, c]: [usize; 3]| {
                [joint_positions[b] - joint_positions[a], joint_positions[c] - joint_positions[b]].map(Vec3::normalize)
            };
            let [upper, lower] = bones(&joint_positions, ours);
            let expected = bones(&captured, theirs);
            let at_rest = bones(&rest_positions, ours);
            assert!(upper.distance(expected[0]) < 1e-3 && lower.distance(expected[1]) < 1e-3);

            let [upper_turn, lower_turn, end_turn] =
                ours.map(|joint| rotations[joint] * rest_rotations[joint].inverse());
            if upper.angle_between(lower) > 0.5 {
                worst_hinge =
                    worst_hinge.max(upper.cross(lower).angle_between(upper_turn * at_rest[0].cross(folds_towards)));
            }
            for relative in [upper_turn.inverse() * lower_turn, lower_turn.inverse() * end_turn] {
                worst_twist = worst_twist.max(2.0 * (relative.xyz().dot(at_rest[1]) / relative.w).atan().abs());
            }
        }
    }
    println!("hinges within {:.1}°, twist within {:.1}°", worst_hinge.to_degrees(), worst_twist.to_degrees());
    assert!(worst_hinge < 15f32.to_radians() && worst_twist < 30f32.to_radians());
}

#[test]
#[ignore = "needs the test data"]
fn every_captured_body_drives_the_limbs_of_the_same_side() {
    let model = load_data(QUATERNIUS);
    for path in files_under(&data(""), "bvh") {
        let source = Model::load(&path, &LoadOptions::default()).unwrap();
        if source.skeleton.joints().len() < 16 {
            continue;
        }
        let result =
            retarget(&source.clips[0], source.character(), model.character(), &RetargetOptions::default()).unwrap();
        let along_z = result.warnings.iter().any(|warning| warning.message.contains("Z up"));
        assert!(!(along_z && path.starts_with(data("locomotion"))), "{path:?} lies down, with Y up");
        for part in ["upper_arm", "forearm", "hand", "thigh", "shin", "foot"] {
            let joint = model.skeleton.find(&format!("DEF-{part}.L")).unwrap();
            let driver = &source.skeleton.joints()[result.pairs.iter().find(|pair| pair.1 == joint).unwrap().0].name;
            assert!(driver.starts_with(['L', 'l']) || driver.ends_with('L'), "{path:?}: {driver} drives {part}");
        }
    }
}
