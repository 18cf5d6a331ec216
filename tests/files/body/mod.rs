//! The description of a body, and what reads it. A variant of a skeleton must give the same variant of each result.

mod description;
mod real;
mod retarget;
mod rigs;

use std::f32::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use glam::{Quat, Vec3};
use kinerig::anim::{Body, Part};
use kinerig::io::{LoadOptions, Model};
use kinerig::{Joint, Skeleton, Transform};

fn load(path: &str) -> Model {
    Model::load(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path), &LoadOptions::default()).unwrap()
}

static HERO: LazyLock<Model> = LazyLock::new(|| load("assets/character.glb"));
/// Its joints are named `Bone.000` and so on, and its `humanBones` say what they are.
static NUMBERED: LazyLock<Model> = LazyLock::new(|| load("tests/samples/vrm1_numbered_bones.vrm"));

fn edited(skeleton: &Skeleton, edit: impl Fn(usize, &mut Joint)) -> Skeleton {
    let mut joints = skeleton.joints().to_vec();
    joints.iter_mut().enumerate().for_each(|(index, joint)| edit(index, joint));
    Skeleton::new(joints, skeleton.morphs().to_vec()).unwrap()
}

/// With no table, and names that tell nothing.
fn anonymous(skeleton: &Skeleton) -> Skeleton {
    edited(skeleton, |index, joint| {
        joint.name = format!("n{index}");
        joint.part = None;
    })
}

/// Under a further top joint, which comes last.
fn under(skeleton: &Skeleton, top: Transform) -> Skeleton {
    let count = skeleton.joints().len();
    let mut joints = skeleton.joints().to_vec();
    joints.iter_mut().for_each(|joint| joint.parent = joint.parent.or(Some(count)));
    joints.push(Joint::new("top", None, top));
    Skeleton::new(joints, skeleton.morphs().to_vec()).unwrap()
}

/// Without some joints. What hung from them stays where it was.
fn without(skeleton: &Skeleton, names: &[&str]) -> Skeleton {
    let joints = skeleton.joints();
    let matrices = skeleton.model_matrices(&skeleton.rest_pose());
    let kept = Vec::from_iter((0..joints.len()).filter(|&joint| !names.contains(&joints[joint].name.as_str())));
    let joint = |&index: &usize| {
        let above = std::iter::successors(joints[index].parent, |&joint| joints[joint].parent);
        let parent = above.into_iter().find(|joint| kept.contains(joint));
        let local = parent.map_or(matrices[index], |parent| matrices[parent].inverse() * matrices[index]);
        let (scale, rotation, translation) = local.to_scale_rotation_translation();
        let parent = kept.iter().position(|&joint| Some(joint) == parent);
        Joint::new(&joints[index].name, parent, Transform::new(translation, rotation, scale))
    };
    Skeleton::new(kept.iter().map(joint).collect(), Vec::new()).unwrap()
}

fn turn(rotation: Quat) -> Transform {
    Transform::IDENTITY.with_rotation(rotation)
}

/// Top joints that keep a body upright: facing −Z and +X, scaled, and mirrored in two ways.
fn upright_tops() -> Vec<Transform> {
    let turns = [0.0, PI, FRAC_PI_2].map(|yaw| turn(Quat::from_rotation_y(yaw)));
    let scales = [Vec3::splat(0.5), Vec3::new(-1.0, 1.0, 1.0), Vec3::new(1.0, 1.0, -1.0)];
    turns.into_iter().chain(scales.map(|scale| Transform::IDENTITY.with_scale(scale))).collect()
}

/// Rotations that take +Y to each other axis.
fn tips() -> [Quat; 5] {
    let [x, z] = [Quat::from_rotation_x, Quat::from_rotation_z];
    [x(FRAC_PI_2), x(-FRAC_PI_2), z(FRAC_PI_2), z(-FRAC_PI_2), x(PI)]
}

fn all_tops() -> Vec<Transform> {
    upright_tops().into_iter().chain(tips().map(turn)).collect()
}

fn positions(skeleton: &Skeleton, pose: &[Transform]) -> Vec<Vec3> {
    skeleton.model_matrices(pose).iter().map(|matrix| matrix.translation.into()).collect()
}

fn name_of(skeleton: &Skeleton, body: &Body, part: &str) -> Option<String> {
    body.joint(part.parse().unwrap()).map(|joint| skeleton.joints()[joint].name.clone())
}

/// The parts that a shape shows: all but the eyes and the jaw.
fn visible_parts(body: &Body) -> Vec<(Part, usize)> {
    body.parts().filter(|(part, _)| !matches!(part, Part::Eye(_) | Part::Jaw)).collect()
}

/// Whether `found` has the axes and the size of `body` under a top joint.
fn has_axes_under(found: &Body, body: &Body, top: Transform) -> bool {
    let moved = |vector: Vec3| top.to_affine().transform_vector3(vector);
    let axes = [(found.left, body.left), (found.up, body.up), (found.forward, body.forward)];
    axes.into_iter().all(|(found, own)| found.abs_diff_eq(moved(own).normalize(), 1e-4))
        && found.is_mirrored == (top.scale().element_product() < 0.0)
        && (found.leg_length / body.leg_length - top.scale().x.abs()).abs() < 1e-3
}
