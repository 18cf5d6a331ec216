//! Hosts with their own axes, unit and order of joints.

use kinerig::glam::{Mat3, Mat4, Quat, Vec3};
use kinerig::{Axis, BindOptions, Character, Document, Instance, Joint, Rig, Skeleton, Transform, skinning_matrices};

use crate::fixture::Random;
use crate::pinned::history::{Frame, RIG, history, skeleton};

const AXES: [(Axis, Vec3); 6] = [
    (Axis::X, Vec3::X),
    (Axis::Y, Vec3::Y),
    (Axis::Z, Vec3::Z),
    (Axis::NegativeX, Vec3::NEG_X),
    (Axis::NegativeY, Vec3::NEG_Y),
    (Axis::NegativeZ, Vec3::NEG_Z),
];

/// The fixture's joint at each place of the host's skeleton, among five joints of the host's own.
const SHUFFLED: [Option<usize>; 9] = [None, Some(3), None, Some(1), Some(0), None, None, Some(2), None];

/// A transform in centimetres and other axes, converted through matrices as an importer would.
fn converted(axes: Mat3, local: Transform) -> Transform {
    let rotation = Quat::from_mat3(&(axes * Mat3::from_quat(local.rotation()) * axes.transpose()));
    Transform::new(axes * local.translation() * 100.0, rotation, axes.abs() * local.scale())
}

fn host_pose(axes: Mat3, pose: &[Transform]) -> Vec<Transform> {
    SHUFFLED
        .map(|joint| joint.map_or_else(|| Random(1).pose(&skeleton())[0], |joint| converted(axes, pose[joint])))
        .into()
}

fn host_skeleton(axes: Mat3) -> Skeleton {
    let own = skeleton();
    let place = |joint| SHUFFLED.iter().position(|&other| other == Some(joint));
    let joints = host_pose(axes, &own.rest_pose()).into_iter().enumerate().map(|(index, rest)| match SHUFFLED[index] {
        Some(joint) => Joint::new(&own.joints()[joint].name, own.joints()[joint].parent.and_then(place), rest),
        None => Joint::new(format!("extra {index}"), place(index % 4), rest),
    });
    Skeleton::new(joints.collect(), own.morphs().to_vec()).unwrap()
}

fn world_matrix(character: &Character, joint: &str) -> Mat4 {
    let mut model_pose = vec![[0.0; 16]; character.local_pose().len()];
    character.model_pose(&mut model_pose).unwrap();
    let joint = character.rig().skeleton().find(joint).unwrap();
    Mat4::from(character.root().to_affine()) * Mat4::from_cols_array(&model_pose[joint])
}

/// The farthest, in millimetres, that the host puts a point near a joint from where the default conventions do.
fn worst_error(options: &BindOptions<'_>, axes: Mat3) -> f32 {
    let document = Document::parse("rig.xml", RIG).unwrap();
    let rig = Rig::bind(&document, &skeleton(), &BindOptions::default()).unwrap();
    let mut plain = Instance::new(&rig);
    let mut host = Instance::new(&Rig::bind(&document, &host_skeleton(axes), options).unwrap());
    let root = Transform::new(Vec3::new(0.3, 0.1, -0.5), Quat::from_rotation_y(0.4), Vec3::ONE);
    plain.set_root(root);
    host.set_root(converted(axes, root));
    let mut worst = 0f32;
    for frame in history() {
        let mut theirs: Frame = frame.clone();
        theirs.goal = axes * frame.goal * 100.0;
        theirs.pose = host_pose(axes, &frame.pose);
        frame.play(&mut plain);
        theirs.play(&mut host);
        assert_eq!(host.local_pose()[0], theirs.pose[0]);
        assert!(host.events().eq(plain.events()));
        for (a, b) in host.outputs().zip(plain.outputs()) {
            assert!(a.floats().iter().zip(b.floats()).all(|(a, b)| (a - b).abs() < 1e-5), "{a} {b}");
        }
        let step = converted(axes, plain.root_motion()).translation().distance(host.root_motion().translation());
        worst = worst.max(step * 10.0);
        for joint in rig.skeleton().joints() {
            for point in [Vec3::ZERO, Vec3::X * 0.3, Vec3::Y * 0.3, Vec3::Z * 0.3] {
                let expected = axes * world_matrix(&plain, &joint.name).transform_point3(point) * 100.0;
                let found = world_matrix(&host, &joint.name).transform_point3(axes * point * 100.0);
                worst = worst.max(expected.distance(found) * 10.0);
            }
        }
    }
    worst
}

#[test]
fn every_centimetre_host_with_shuffled_and_extra_joints_is_within_a_hundredth_of_a_millimetre() {
    let pairs = AXES.into_iter().flat_map(|up| AXES.map(|forward| (up, forward)));
    for (up, forward) in pairs.filter(|(up, forward)| up.1.dot(forward.1) == 0.0) {
        for left_handed in [false, true] {
            let mut options = BindOptions::default();
            let host = &mut options.conventions;
            host.unit = 0.01;
            host.up = up.0;
            host.forward = forward.0;
            host.left_handed = left_handed;
            let left = if left_handed { forward.1.cross(up.1) } else { up.1.cross(forward.1) };
            let error = worst_error(&options, Mat3::from_cols(left, up.1, forward.1));
            assert!(error < 0.01, "{error} mm with {:?}", options.conventions);
        }
    }
}

#[test]
fn all_missing_names_are_listed_at_once() {
    let only_hips = Skeleton::new(vec![Joint::new("hips", None, Transform::IDENTITY)], Vec::new()).unwrap();
    let error = Rig::bind(&Document::parse("rig.xml", RIG).unwrap(), &only_hips, &BindOptions::default()).unwrap_err();
    for missing in ["joint named `forearm`", "joint named `hand`", "morph named `bulge`"] {
        assert!(error.to_string().contains(missing), "{error}");
    }
}

#[test]
fn skinning_matrices_are_products_in_the_skins_order() {
    let mut random = Random(3);
    let matrices = [(); 4].map(|()| Mat4::from_rotation_translation(random.rotation(), random.vector()));
    let columns = matrices.map(|matrix| matrix.to_cols_array());
    let mut skin = [[0.0; 16]; 2];
    skinning_matrices(&columns[..2], &[1, 0], &columns[2..], &mut skin).unwrap();
    assert!(Mat4::from_cols_array(&skin[0]).abs_diff_eq(matrices[1] * matrices[2], 1e-6));
    assert!(Mat4::from_cols_array(&skin[1]).abs_diff_eq(matrices[0] * matrices[3], 1e-6));
    assert!(skinning_matrices(&columns[..2], &[2, 0], &columns[2..], &mut skin).is_err());
}
