//! Parts, axes and size from a table, from names and from shape.

use glam::Vec3;
use kinerig::anim::{Body, BodyKind, BodySource, Part, Side};
use kinerig::io::{LoadOptions, Model};
use kinerig::{Joint, Skeleton, Transform};
use serde_json::json;

use super::{HERO, NUMBERED, all_tops, anonymous, edited, has_axes_under, name_of, under, visible_parts, without};

#[test]
fn the_embedded_character_is_described_by_its_names() {
    let body = Body::of(&HERO.skeleton);
    assert_eq!((body.kind, body.source, body.is_mirrored), (BodyKind::Humanoid, BodySource::Names, false));
    assert_eq!([body.left, body.up, body.forward], Vec3::AXES);
    let parts = "hips=hips spine=spine chest=upper_chest neck=neck head=head left-eye=eye.L right-shoulder=shoulder.R \
        left-upper-arm=upper_arm.L left-lower-arm=forearm.L right-hand=hand.R left-upper-leg=thigh.L \
        right-lower-leg=shin.R left-foot=foot.L right-toes=toe.R left-thumb-metacarpal=thumb1.L right-ring-distal=ring3.R";
    for (part, name) in parts.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        assert_eq!(name_of(&HERO.skeleton, &body, part).as_deref(), Some(name), "{part}");
    }
    assert!((body.leg_length - 0.85).abs() < 0.01 && (body.height - 1.56).abs() < 0.01, "{body:?}");
}

#[test]
fn a_shape_gives_the_parts_that_names_or_a_table_give_in_any_axes() {
    for skeleton in [&HERO.skeleton, &NUMBERED.skeleton] {
        let body = Body::of(skeleton);
        for top in all_tops() {
            let [known, nameless] = [skeleton.clone(), anonymous(skeleton)].map(|own| Body::of(&under(&own, top)));
            assert_eq!((known.source, nameless.source), (body.source, BodySource::Shape));
            for found in [known, nameless] {
                assert_eq!(visible_parts(&found), visible_parts(&body), "{top:?}");
                assert!(has_axes_under(&found, &body, top), "{top:?}: {found:?}");
            }
        }
    }
}

#[test]
fn a_table_comes_before_names() {
    let stated = Vec::from_iter(NUMBERED.skeleton.joints().iter().map(|joint| joint.part));
    let misleading = edited(&NUMBERED.skeleton, |_, joint| {
        let name = joint.part.map_or_else(String::new, |part| part.to_string());
        joint.name = name.replace("left", "RIGHT").replace("right", "left").replace("index", "ring");
    });
    let body = Body::of(&misleading);
    assert_eq!((body.source, body.parts().count()), (BodySource::Table, 53));
    assert!(body.parts().all(|(part, joint)| stated[joint] == Some(part)));
}

#[test]
fn vrm_0_has_its_own_names_for_the_thumb_and_faulty_entries_are_left_out() {
    let bones = [
        ("leftThumbProximal", 0),
        ("leftThumbIntermediate", 1),
        ("chest", 2),
        ("upperChest", 3),
        ("jaw", -1),
        ("head", 9),
    ];
    let bones = bones.map(|(bone, node)| json!({ "bone": bone, "node": node }));
    let extensions = json!({ "VRM": { "humanoid": { "humanBones": bones } } });
    let file = json!({ "asset": { "version": "2.0" }, "nodes": [{}, {}, {}, {}], "extensions": extensions });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.gltf");
    std::fs::write(&path, file.to_string()).unwrap();
    let model = Model::load(&path, &LoadOptions::default()).unwrap();
    let parts = Vec::from_iter(model.skeleton.joints().iter().map(|joint| joint.part));
    let thumb = |segment| Some(Part::Finger(Side::Left, 0, segment));
    assert_eq!(parts, [thumb(0), thumb(1), None, Some(Part::Chest)]);
    assert!(
        matches!(&model.warnings[..], [only] if only.message.contains("humanBones[5].node")),
        "{:?}",
        model.warnings
    );
}

#[test]
fn a_body_may_lack_a_neck_a_chest_and_toes() {
    let skeleton = without(&HERO.skeleton, &["neck", "chest", "upper_chest", "toe.L", "toe.R"]);
    for skeleton in [anonymous(&skeleton), skeleton] {
        let body = Body::of(&skeleton);
        let has = |part| name_of(&skeleton, &body, part).is_some();
        assert_eq!(["spine", "head", "chest", "neck", "left-toes"].map(has), [true, true, false, false, false]);
        assert_eq!((body.kind, body.forward), (BodyKind::Humanoid, Vec3::Z));
    }
}

/// An animal that faces +Z. Each line is a joint's name, its parent's and its place; `*` makes one on each side.
pub fn dog() -> Skeleton {
    const JOINTS: &str = "pelvis - 0 60 -30, back pelvis 0 62 0, withers back 0 62 30, nape withers 0 70 42, \
        skull nape 0 80 52, tail1 pelvis 0 62 -38, tail2 tail1 0 55 -55, \
        a* pelvis 8 56 -32, b* a* 9 38 -22, c* b* 9 20 -38, d* c* 9 5 -35, e* d* 9 1 -29, \
        p* withers 3 62 30, q* p* 9 50 36, u* q* 9 30 28, s* u* 9 7 30, t* s* 9 1 36";
    let mut joints: Vec<Joint> = Vec::new();
    let mut places: Vec<Vec3> = Vec::new();
    for line in JOINTS.split(',') {
        for (mark, sign) in [("1", 1.0), ("2", -1.0)].into_iter().take(1 + usize::from(line.contains('*'))) {
            let words = Vec::from_iter(line.split_whitespace().map(|word| word.replace('*', mark)));
            let place =
                Vec3::from_array([2, 3, 4].map(|at| words[at].parse().unwrap())) * Vec3::new(sign, 1.0, 1.0) / 100.0;
            let parent = joints.iter().position(|joint| joint.name == words[1]);
            let offset = place - parent.map_or(Vec3::ZERO, |parent| places[parent]);
            joints.push(Joint::new(&words[0], parent, Transform::IDENTITY.with_translation(offset)));
            places.push(place);
        }
    }
    Skeleton::new(joints, Vec::new()).unwrap()
}

#[test]
fn a_quadruped_has_four_legs_in_any_axes() {
    let dog = dog();
    let body = Body::of(&dog);
    let name = |joint: usize| dog.joints()[joint].name.as_str();
    let legs = Vec::from_iter(body.legs.iter().map(|leg| [leg.upper, leg.end, leg.tip()].map(name).concat()));
    assert_eq!(legs, ["a1d1e1", "a2d2e2", "q1s1t1", "q2s2t2"]);
    let trunk = ["hips", "chest", "neck", "head", "tail"].map(|part| name_of(&dog, &body, part).unwrap());
    assert_eq!(trunk, ["pelvis", "withers", "nape", "skull", "tail1"]);
    assert_eq!((body.kind, [body.left, body.up, body.forward]), (BodyKind::Quadruped, Vec3::AXES));
    for top in all_tops() {
        let found = Body::of(&under(&anonymous(&dog), top));
        assert_eq!((visible_parts(&found), &found.legs), (visible_parts(&body), &body.legs), "{top:?}");
        assert!(has_axes_under(&found, &body, top), "{top:?}: {found:?}");
    }
}

#[test]
fn any_tree_has_hips_and_axes_at_right_angles() {
    assert_eq!(Body::of(&Skeleton::default()), Body::default());
    let mut state = 7u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let parts = Vec::from_iter(Part::all());
    for round in 0..400 {
        let mut joints =
            [&HERO.skeleton, &NUMBERED.skeleton, &anonymous(&HERO.skeleton), &dog()][round % 4].joints().to_vec();
        for _ in 0..below(10) {
            let [joint, other] = [below(joints.len()), below(joints.len())];
            let size = [0.0, 1e-30, -1.0, 3.0, 1e30][below(5)];
            let rest = joints[joint].rest;
            match below(4) {
                0 => joints[joint].rest = rest.with_scale(Vec3::splat(size)),
                1 => joints[joint].rest = rest.with_translation(Vec3::AXES[below(3)] * size),
                2 => joints[joint].part = Some(parts[below(parts.len())]),
                _ => joints[joint].parent = Some(other).filter(|_| below(4) > 0),
            }
        }
        let Ok(skeleton) = Skeleton::new(joints, Vec::new()) else { continue };
        let body = Body::of(&skeleton);
        assert!(body.hips.is_some() && body.height.is_finite() && body.leg_length.is_finite(), "{body:?}");
        assert!((body.left.cross(body.up).dot(body.forward).abs() - 1.0).abs() < 1e-4, "{body:?}");
    }
}
