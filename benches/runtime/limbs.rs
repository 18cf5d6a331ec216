//! Two-bone IK in a crowd, against plain scalar code.

use std::hint::black_box;

use criterion::Criterion;
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::io::Model;
use kinerig::{Crowd, InstructionSet, Joint, Skeleton, Transform};

use crate::ratio::compare;
use crate::{CROWD, DT, subject, together};

const LIMBS: [(&str, &str, Vec3); 4] = [
    ("upper_arm.L", "hand.L", Vec3::new(0.3, 1.2, 0.3)),
    ("upper_arm.R", "hand.R", Vec3::new(-0.3, 1.2, 0.3)),
    ("thigh.L", "foot.L", Vec3::new(0.1, 0.3, 0.1)),
    ("thigh.R", "foot.R", Vec3::new(-0.1, 0.3, 0.1)),
];

/// The textbook solver. It works out no model matrix but those of the limbs' ancestors, and each of them once.
struct Plain {
    /// Each with its parent, parents first.
    ancestors: Vec<(usize, Option<usize>)>,
    /// The parent, root, middle and tip of each limb, and its target in the world.
    limbs: Vec<([usize; 4], Vec3)>,
    matrices: Vec<Affine3A>,
}

impl Plain {
    fn new(skeleton: &Skeleton) -> Self {
        let above = |joint: usize| std::iter::successors(Some(joint), |&joint| skeleton.joints()[joint].parent);
        let limb = |&(_, tip, target): &(&str, &str, Vec3)| {
            let line: Vec<usize> = above(skeleton.find(tip).unwrap()).collect();
            ([line[3], line[2], line[1], line[0]], target)
        };
        let limbs: Vec<_> = LIMBS.iter().map(limb).collect();
        let is_needed = |joint: &usize| limbs.iter().any(|limb| above(limb.0[0]).any(|other| other == *joint));
        let ancestors =
            (0..skeleton.joints().len()).filter(is_needed).map(|j| (j, skeleton.joints()[j].parent)).collect();
        Self { ancestors, limbs, matrices: vec![Affine3A::IDENTITY; skeleton.joints().len()] }
    }

    fn solve(&mut self, root: &Transform, pose: &[Transform], result: &mut [Transform]) {
        let matrix = |local: &Transform| {
            Affine3A::from_scale_rotation_translation(local.scale(), local.rotation(), local.translation())
        };
        result.copy_from_slice(pose);
        for &(joint, parent) in &self.ancestors {
            self.matrices[joint] =
                parent.map_or_else(|| matrix(root), |parent| self.matrices[parent]) * matrix(&pose[joint]);
        }
        for &([parent, top, middle, tip], target) in &self.limbs {
            let target = self.matrices[parent].inverse().transform_point3(target) - pose[top].translation();
            let upper_turn = pose[top].rotation();
            let lower_turn = pose[middle].rotation();
            let upper = pose[top].scale() * pose[middle].translation();
            let lower = pose[top].scale() * (lower_turn * (pose[middle].scale() * pose[tip].translation()));
            let a = upper.length();
            let b = lower.length();
            let posed = (upper.dot(lower) / (a * b)).clamp(-1.0, 1.0).acos();
            let wanted = ((target.length_squared() - a * a - b * b) / (2.0 * a * b)).clamp(-1.0, 1.0).acos();
            let bend = Quat::from_axis_angle(upper.cross(lower).normalize_or(Vec3::X), wanted - posed);
            let swing = Quat::from_rotation_arc((upper_turn * (upper + bend * lower)).normalize(), target.normalize());
            result[top] = pose[top].with_rotation(swing * upper_turn);
            result[middle] = pose[middle].with_rotation(bend * lower_turn);
        }
    }
}

/// The model and its poses with no joints but the limbs' and their ancestors, so that copying poses weighs little.
fn pruned(model: &Model, poses: &[Transform]) -> (Model, Vec<Transform>) {
    let joints = model.skeleton.joints();
    let mut small = model.clone();
    let above = |tip: &str| std::iter::successors(model.skeleton.find(tip), |&joint| joints[joint].parent);
    let kept: Vec<usize> =
        (0..joints.len()).filter(|&joint| LIMBS.iter().any(|limb| above(limb.1).any(|j| j == joint))).collect();
    let renumbered = |&joint: &usize| {
        Joint::new(
            &joints[joint].name,
            kept.iter().position(|&other| Some(other) == joints[joint].parent),
            joints[joint].rest,
        )
    };
    small.skeleton = Skeleton::new(kept.iter().map(renumbered).collect(), Vec::new()).unwrap();
    small.clips = Vec::new();
    (small, poses.chunks(joints.len()).flat_map(|pose| kept.iter().map(|&joint| pose[joint])).collect())
}

pub fn run(criterion: &mut Criterion, model: &Model, poses: &[Transform]) {
    let small = pruned(model, poses);
    for (model, poses) in [(&small.0, &small.1[..]), (model, poses)] {
        let skeleton = &model.skeleton;
        let joints = model.skeleton.joints().len();
        let limb = |(index, (root, tip, at)): (usize, &(&str, &str, Vec3))| {
            format!(
                r#"<input name="goal{index}" type="position" default="{} {} {}"/><two-bone-ik root="{root}" tip="{tip}" target="goal{index}"/>"#,
                at.x, at.y, at.z
            )
        };
        let body: String = LIMBS.iter().enumerate().map(limb).collect();
        let rig = subject::bind(&format!(r#"<rig version="2">{body}</rig>"#), model);
        let mut plain = Plain::new(skeleton);
        let mut results = poses.to_vec();
        let mut crowd = Crowd::new(&rig, CROWD);
        crowd.evaluate(DT, poses).unwrap();
        for (character, pose) in crowd.iter().zip(poses.chunks(joints)) {
            plain.solve(&Transform::IDENTITY, pose, &mut results[..joints]);
            let [ours, theirs] = [character.local_pose(), &results[..joints]].map(|pose| skeleton.model_matrices(pose));
            assert!(
                plain
                    .limbs
                    .iter()
                    .all(|([.., tip], _)| ours[*tip].translation.distance(theirs[*tip].translation) < 1e-3)
            );
        }
        for set in InstructionSet::available() {
            let baseline = || {
                for (pose, result) in poses.chunks(joints).zip(results.chunks_mut(joints)) {
                    plain.solve(black_box(&Transform::IDENTITY), pose, black_box(result));
                }
            };
            compare(
                criterion,
                &format!("limbs/{joints} joints/{}", set.name()),
                [CROWD; 2],
                together(&rig, poses, set, 1),
                baseline,
            );
        }
    }
}
