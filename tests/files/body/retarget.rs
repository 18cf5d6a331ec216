//! Retargeting between variants of one body, where the right pose is the source's own.

use glam::{Quat, Vec3};
use kinerig::anim::{Body, Clip, Interpolation, RetargetModel, RetargetOptions, Track, TrackTarget, retarget};
use kinerig::{Skeleton, Transform};

use super::description::dog;
use super::{HERO, NUMBERED, anonymous, edited, positions, tips, turn, under, upright_tops};

fn retargeted(clip: &Clip, source: &Skeleton, target: &Skeleton) -> Clip {
    let [source, target] = [source, target].map(|skeleton| RetargetModel::new(skeleton, 1.0));
    retarget(clip, source, target, &RetargetOptions::default()).unwrap().clip
}

fn pose_at(skeleton: &Skeleton, clip: &Clip, time: f32) -> Vec<Transform> {
    let mut pose = skeleton.rest_pose();
    clip.sample(time, &mut pose, &mut []);
    pose
}

fn held(joint: usize, rotation: Quat) -> Track {
    Track::new(TrackTarget::Rotation(joint), Interpolation::Linear, vec![0.0], rotation.to_array().into()).unwrap()
}

/// The greatest distance of a part in `found` from where `top` puts that part in `wanted`.
fn error(found: (&Skeleton, &Clip), wanted: (&Skeleton, &Clip), top: Transform) -> f32 {
    let parts = Vec::from_iter(Body::of(wanted.0).parts());
    let at_time = |time: f32| {
        let [found, wanted] =
            [found, wanted].map(|(skeleton, clip)| positions(skeleton, &pose_at(skeleton, clip, time)));
        let distance =
            |&(_, joint): &(_, usize)| found[joint].distance(top.to_affine().transform_point3(wanted[joint]));
        parts.iter().map(distance).fold(0.0, f32::max)
    };
    [0.0, 0.3, 0.7].map(at_time).into_iter().fold(0.0, f32::max)
}

#[test]
fn a_body_that_is_turned_scaled_or_mirrored_plays_and_gives_the_same_motion() {
    let dog = dog();
    let bend = |(step, name): (usize, &str)| {
        held(dog.find(name).unwrap(), Quat::from_scaled_axis(Vec3::new(0.4, 0.1 * step as f32, 0.2)))
    };
    let trot = Clip::new("trot", ["pelvis", "a1", "u2", "nape", "tail1"].into_iter().enumerate().map(bend).collect());
    for (skeleton, clip) in [(&HERO.skeleton, HERO.clip("walk").unwrap()), (&dog, &trot)] {
        let plain = retargeted(clip, skeleton, &anonymous(skeleton));
        assert!(error((skeleton, &plain), (skeleton, clip), Transform::IDENTITY) < 0.02);
        for top in upright_tops() {
            let variant = under(&anonymous(skeleton), top);
            let onto = error((&variant, &retargeted(clip, skeleton, &variant)), (skeleton, &plain), top);
            let from =
                error((skeleton, &retargeted(clip, &variant, skeleton)), (skeleton, &plain), Transform::IDENTITY);
            assert!(onto < 1e-3 && from < 1e-3, "{top:?}: {onto} m, {from} m");
        }
    }
}

#[test]
fn a_clip_is_upright_whichever_axis_is_up() {
    let walk = HERO.clip("walk").unwrap();
    let source = anonymous(&HERO.skeleton);
    let plain = retargeted(walk, &source, &HERO.skeleton);
    for tip in tips() {
        let mut tipped = walk.clone();
        tipped.tracks.push(held(source.joints().len(), tip));
        // The rest pose has the clip's up, or has Y up.
        for (skeleton, clip) in [(under(&source, turn(tip)), walk), (under(&source, Transform::IDENTITY), &tipped)] {
            let result = retargeted(clip, &skeleton, &HERO.skeleton);
            let error = error((&HERO.skeleton, &result), (&HERO.skeleton, &plain), Transform::IDENTITY);
            assert!(error < 1e-3, "{tip}: {error} m");
        }
    }
}

#[test]
fn a_body_that_lies_on_the_floor_stays_lying() {
    let body = Body::of(&HERO.skeleton);
    let standing = positions(&HERO.skeleton, &HERO.skeleton.rest_pose());
    for heading in 0..4 {
        let lying = Quat::from_rotation_y(heading as f32 * std::f32::consts::FRAC_PI_2) * tips()[1];
        let frame = Vec::from_iter(standing.iter().map(|&position| lying * position + Vec3::Y * 0.11));
        assert_eq!(body.up_in([frame.as_slice()]), Vec3::Y);
    }
}

#[test]
fn a_tipped_clip_that_strays_over_the_bodys_own_floor_is_still_upright() {
    let standing = positions(&HERO.skeleton, &HERO.skeleton.rest_pose());
    // It steps back and forth, which takes it from lying on the plane y = 0 to hovering over that.
    let frames = [0.11, 0.11, 0.15, 0.2, 0.2, 0.5, 0.6]
        .map(|height| Vec::from_iter(standing.iter().map(|&position| tips()[1] * position + Vec3::Y * height)));
    assert_eq!(Body::of(&HERO.skeleton).up_in(frames.iter().map(Vec::as_slice)), Vec3::NEG_Z);
}

#[test]
fn a_tipped_body_that_would_lie_inside_its_own_floor_stands() {
    let standing = positions(&HERO.skeleton, &HERO.skeleton.rest_pose());
    let aslant = tips()[1] * Quat::from_rotation_y(0.25);
    let frame = Vec::from_iter(standing.iter().map(|&position| aslant * position + Vec3::Y * 0.11));
    assert_eq!(Body::of(&HERO.skeleton).up_in([frame.as_slice()]), Vec3::NEG_Z);
}

#[test]
fn with_no_floor_a_tipped_walk_is_upright_and_one_with_pointed_feet_swims() {
    let body = Body::of(&HERO.skeleton);
    let walk = HERO.clip("walk").unwrap();
    for tip in tips() {
        for is_pointed in [false, true] {
            let frame = |step: usize| {
                let mut at = positions(&HERO.skeleton, &pose_at(&HERO.skeleton, walk, step as f32 / 20.0));
                for leg in body.legs.iter().filter(|_| is_pointed) {
                    at[leg.tip()] = at[leg.end] + 0.3 * (at[leg.end] - at[leg.lower]);
                }
                Vec::from_iter(at.iter().map(|&position| tip * (position - at[body.hips.unwrap()])))
            };
            let frames = Vec::from_iter((0..20).map(frame));
            let up = body.up_in(frames.iter().map(Vec::as_slice));
            assert!(up.abs_diff_eq(if is_pointed { Vec3::Y } else { tip * Vec3::Y }, 1e-5), "{up} for {tip}");
        }
    }
}

/// The angle between each finger's bones in a pose, with the last bone along `axis` in its joint's own axes.
fn finger_bends(skeleton: &Skeleton, pose: &[Transform], axis: impl Fn(usize) -> Vec3) -> Vec<f32> {
    let at = positions(skeleton, pose);
    let rotations = skeleton.model_rotations(pose);
    let bends = |finger: &Vec<usize>| {
        let bones =
            [at[finger[1]] - at[finger[0]], at[finger[2]] - at[finger[1]], rotations[finger[2]] * axis(finger[2])];
        [bones[0].angle_between(bones[1]), bones[1].angle_between(bones[2])]
    };
    Body::of(skeleton).fingers.iter().flat_map(|hand| &hand[1..]).flat_map(bends).collect()
}

#[test]
fn flat_hands_are_flat_on_hands_that_rest_curled() {
    let fingers = Body::of(&HERO.skeleton).fingers.concat().concat();
    let curled = edited(&HERO.skeleton, |index, joint| {
        let curl = Quat::from_rotation_x(if fingers.contains(&index) { 0.6 } else { 0.0 });
        joint.rest = joint.rest.with_rotation(joint.rest.rotation() * curl);
    });
    assert!(finger_bends(&curled, &curled.rest_pose(), |_| Vec3::Y).iter().all(|&bend| bend > 0.3));
    let source = &NUMBERED.skeleton;
    let still = Clip::new("flat", vec![held(0, source.joints()[0].rest.rotation())]);
    let pose = pose_at(&curled, &retargeted(&still, source, &curled), 0.0);
    let bends = finger_bends(&curled, &pose, |_| Vec3::Y);
    assert!(bends.iter().all(|&bend| bend < 0.02), "{bends:?}");
}

#[test]
fn fingers_that_only_a_table_names_follow_the_source() {
    let fingers = Body::of(&HERO.skeleton).fingers.concat().concat();
    let curl = |&joint: &usize| held(joint, HERO.skeleton.joints()[joint].rest.rotation() * Quat::from_rotation_x(0.7));
    let fist = Clip::new("fist", fingers.iter().map(curl).collect());
    let wanted = finger_bends(&HERO.skeleton, &pose_at(&HERO.skeleton, &fist, 0.0), |_| Vec3::Y);
    let target = &NUMBERED.skeleton;
    let pose = pose_at(target, &retargeted(&fist, &HERO.skeleton, target), 0.0);
    let straight_on =
        |joint: usize| target.joints()[joint].rest.rotation().inverse() * target.joints()[joint].rest.translation();
    for (found, wanted) in finger_bends(target, &pose, straight_on).into_iter().zip(wanted) {
        assert!(wanted > 0.3 && (found - wanted).abs() < 0.01, "{found} for {wanted}");
    }
}
