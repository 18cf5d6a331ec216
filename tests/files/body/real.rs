//! The characters and captures of the test data, with the parts that their own names and shapes show.

use glam::Vec3;
use kinerig::anim::{Body, BodyKind, Clip, retarget};
use kinerig::io::{LoadOptions, Model};

use super::{all_tops, anonymous, has_axes_under, name_of, positions, under};
use crate::common::data;

/// A file, the way that it faces (`?` if its rest pose does not stand), and its head, left hand and left foot.
const BODIES: &str = "
    gltf/kaykit/Knight.glb +z head wrist.l foot.l
    gltf/khronos/CesiumMan.glb +x node_20 node_18 node_9
    gltf/khronos/RiggedFigure.glb +z node_20 node_18 node_9
    gltf/khronos/Fox.glb +z b_Head_05 b_LeftHand_011 b_LeftFoot01_017
    gltf/mesh2motion/dragon-animations.glb +z head front_foot_l back_foot_l
    gltf/mesh2motion/horse-animations.glb +z head front_leg_ankle_l back_leg_foot_l
    gltf/mesh2motion/human-bunny.glb +z head hand_l foot_l
    gltf/mesh2motion/human-female.glb +z head hand_l foot_l
    gltf/mesh2motion/human-male.glb +z head hand_l foot_l
    gltf/mesh2motion/human-sintel.glb +z head hand_l foot_l
    gltf/quaternius/AnimationLibrary_Godot_Standard.gltf +z DEF-head DEF-hand.L DEF-foot.L
    gltf/valid/White_M_1_Casual.glb +z Head LeftHand LeftFoot
    vrm/basic_armature_vrm1.vrm +z head hand.L foot.L
    vrm/godette/Godette_vrm_v4.vrm -z head_Armature hand.l_Armature foot.l_Armature
    vrm/three-vrm/test.vrma +z head leftHand leftFoot
    bvh/cmu-cgspeed-motionbuilder_01_01.bvh +z Head LeftHand LeftFoot
    bvh/cmu-daz-friendly_05_20.bvh +z head lHand lFoot
    bvh/cmu1_jumping_jacks.bvh +z Head LeftWrist LeftAnkle
    bvh/fair1_dab.bvh -y Head LeftHand LeftFoot
    bvh/jlpm_tpose.bvh +z Head LeftWrist LeftAnkle
    bvh/makehuman_benchmark.bvh -y head wrist.L foot.L
    bvh/makehuman_walk1.bvh -y Head Hand_L Foot_L
    bvh/pybvh_bvh_test1.bvh +y Head LeftHand LeftFoot
    bvh/pybvh_bvh_test2.bvh +z Head LeftWrist LeftAnkle
    bvh/pybvh_bvh_test3.bvh +z Head LeftHand LeftFoot
    bvh/rokoko_jesse_dance.bvh ? Head LeftHand LeftFoot
    bvh/univrm_test_motion.bvh +z Head LeftHand LeftFoot
    locomotion/accad-male1/Male1_B3_Walk.bvh ? Head LeftHand LeftFoot
    ../fbx/o3de/RunPivotTurn1.fbx +z C_head_JNT L_wrist_JNT L_foot_JNT
    ../fbx/ozz_run.fbx +z Head Lefthand LeftFoot";

#[test]
#[ignore = "needs the test data"]
fn each_body_is_found_also_with_no_names_and_in_other_axes() {
    for line in BODIES.trim().lines() {
        let words = Vec::from_iter(line.split_whitespace());
        let model = Model::load(data(words[0]), &LoadOptions::default()).unwrap();
        let body = Body::of(&model.skeleton);
        let names = ["head", "left-hand", "left-foot"].map(|part| name_of(&model.skeleton, &body, part).unwrap());
        assert_eq!(names, words[2..], "{line}");
        let is_animal = ["Fox", "horse", "dragon"].iter().any(|animal| line.contains(animal));
        assert_eq!(body.kind, if is_animal { BodyKind::Quadruped } else { BodyKind::Humanoid }, "{line}");
        let forward = ["x", "y", "z"].iter().position(|axis| words[1].ends_with(axis));
        let forward = forward.map(|axis| Vec3::AXES[axis] * if words[1].starts_with('-') { -1.0 } else { 1.0 });
        assert_eq!(body.stands_at_rest.then_some(body.forward), forward, "{line}");

        let limbs = |body: &Body| {
            Vec::from_iter(body.legs.iter().chain(&body.arms).map(|limb| [limb.upper, limb.lower, limb.end]))
        };
        for top in all_tops() {
            for skeleton in [model.skeleton.clone(), anonymous(&model.skeleton)] {
                let found = Body::with_clips(&under(&skeleton, top), &model.clips);
                assert_eq!(limbs(&found), limbs(&body), "{line}: {top:?}");
                assert!(!body.stands_at_rest || has_axes_under(&found, &body, top), "{line}: {top:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the test data"]
fn planted_toes_stay_put_on_any_proportions() {
    let load = |path: &str| Model::load(data(path), &LoadOptions::default()).unwrap();
    let walk = load("locomotion/accad-male1/Male1_B3_Walk.bvh");
    let steps = |model: &Model, clip: &Clip| {
        let body = Body::of(&model.skeleton);
        let at = |&time: &f32| {
            let mut pose = model.skeleton.rest_pose();
            clip.sample(time, &mut pose, &mut []);
            let places = positions(&model.skeleton, &pose);
            [places[body.hips.unwrap()], places[body.legs[0].tip()]]
        };
        let frames = Vec::from_iter(walk.clips[0].tracks[0].times().iter().map(at));
        Vec::from_iter(frames.windows(2).map(|pair| [0, 1].map(|joint| pair[1][joint] - pair[0][joint])))
    };
    let planted =
        Vec::from_iter(steps(&walk, &walk.clips[0]).iter().map(|[hips, toes]| toes.length() < 0.1 * hips.length()));
    for path in ["gltf/kaykit/Knight.glb", "gltf/mesh2motion/human-bunny.glb", "vrm/godette/Godette_vrm_v4.vrm"] {
        let model = load(path);
        let clip = retarget(&walk.clips[0], walk.character(), model.character(), &Default::default()).unwrap().clip;
        let stance =
            Vec::from_iter(steps(&model, &clip).into_iter().zip(&planted).filter(|own| *own.1).map(|own| own.0));
        let [hips, toes] = [0, 1].map(|joint| stance.iter().map(|step| step[joint]).sum::<Vec3>().with_y(0.0));
        let slide = toes.dot(hips) / hips.length_squared();
        assert!(slide.abs() < 0.06, "{path}: {slide}");
        let bob =
            stance.iter().map(|[_, toes]| toes.y.abs()).fold(0.0, f32::max) / Body::of(&model.skeleton).leg_length;
        assert!(bob < 0.04, "{path}: a planted toe moves by {bob} leg lengths in a frame");
    }
}
