//! Standing: a pose for it in a database that has no idle, and how far each pose is from it.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{Affine, Q, V3};
use kinerig_playback::matching::{Database, DatabaseClip, Marks, PoseMetadata, PoseReader, PoseUsage, Quantity};
use kinerig_playback::{Chain, PoseRows, RootMotionDelta, SkeletonInfo};

use super::travel::Travel;

fn mean_pose(poses: &[Vec<Transform>]) -> Vec<Transform> {
    let share = 1.0 / poses.len() as f32;
    let mean = |joint: usize| {
        let first = Q::from(poses[0][joint].rotation());
        let mut translation = V3::ZERO;
        let mut rotation = first.scaled(0.0);
        for local in poses.iter().map(|pose| pose[joint]) {
            let own = Q::from(local.rotation());
            translation = translation + V3::from(local.translation()) * share;
            rotation = rotation.plus(own.scaled(share.copysign(own.dot(first))));
        }
        Transform::new(translation.into(), rotation.normalized().into(), poses[0][joint].scale())
    };
    (0..poses[0].len()).map(mean).collect_vec()
}

/// A pose with all feet on the floor, of a clip that travels. Each leg is as it is in the middle of its stance, and the
/// rest is the mean of those poses.
fn from_stances(database: &Database, poses: &mut PoseReader, travel: &Travel) -> Option<Vec<Transform>> {
    let body = &database.body;
    let skeleton_info = body.skeleton_info();
    let nearby = || (-24..=24).map(|step| travel.later(database.stillest, step as f32 / 30.0));
    let ancestry = |joint: usize| std::iter::successors(Some(joint), |&joint| body.joints[joint].1);
    let is_in_leg = |joint: usize, foot: usize| {
        let carries = |above: usize, foot: usize| ancestry(foot).any(|other| other == above);
        let fork = ancestry(joint).find(|&above| carries(above, foot));
        fork.is_some_and(|fork| body.feet.iter().all(|&other| other == foot || !carries(fork, other)))
    };
    let mid_stance = |(bit, &foot): (usize, &usize)| {
        let hip = ancestry(foot).take_while(|&joint| is_in_leg(joint, foot)).last()?;
        // A foot's joint is at its ball, which is a little ahead of a standing body's hip.
        let with_lean = |pose: usize| {
            let pose = poses.pose(pose);
            let placed = skeleton_info.model_pose(&pose);
            ((placed[foot].matrix.origin.z - placed[hip].matrix.origin.z - 0.07 * travel.size).abs(), pose)
        };
        let planted = nearby().filter(|&pose| database.marks[pose].contacts >> bit & 1 == 1);
        planted.map(with_lean).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pose)| pose)
    };
    let stances: Vec<Vec<Transform>> = body.feet.iter().enumerate().map(mid_stance).collect::<Option<_>>()?;
    let mut standing = mean_pose(&stances);
    let mut floor = 0.0;
    for (&foot, stance) in body.feet.iter().zip(&stances) {
        // The hips tilt over a planted leg, so the leg keeps its rotation in model space and not that to the hips.
        let wanted = skeleton_info.model_pose(stance);
        let placed = skeleton_info.model_pose(&standing);
        for joint in (0..standing.len()).filter(|&joint| is_in_leg(joint, foot)) {
            standing[joint] = stance[joint];
            if let Some(parent) = body.joints[joint].1.filter(|&parent| !is_in_leg(parent, foot)) {
                let rotation = placed[parent].rotation.conjugate() * wanted[joint].rotation;
                standing[joint] = standing[joint].with_rotation(rotation.normalized().into());
            }
        }
        floor += wanted[foot].matrix.origin.y;
    }
    let placed = skeleton_info.model_pose(&standing);
    let height: f32 = body.feet.iter().map(|&foot| placed[foot].matrix.origin.y).sum();
    skeleton_info.remove_root_motion(
        &mut standing,
        body.hips,
        [0.0, (height - floor) / stances.len() as f32, 0.0, 0.0],
    );
    Some(standing)
}

/// The features of a pose that is held.
fn features(database: &Database, skeleton_info: &SkeletonInfo, pose: &[Transform]) -> Vec<f32> {
    let placed = skeleton_info.model_pose(pose);
    let mut values = vec![0.0; database.schema.width()];
    for (channel, columns) in database.schema.spans() {
        let columns = &mut values[columns];
        if channel.quantity.is_trajectory() {
            channel.measure_trajectory(&|_| RootMotionDelta::ZERO, columns);
        } else if channel.quantity != Quantity::Phase {
            let joint = Affine::rigid(placed[channel.joint].matrix.origin, placed[channel.joint].rotation);
            let samples = columns.chunks_mut(channel.quantity.components().len());
            samples.for_each(|sample| channel.measure_bone([joint; 3], 1.0, sample));
        }
    }
    database.schema.normalize(&mut values);
    values
}

/// The pose and its features: the stillest pose if that stands on all its feet, and otherwise one made of a stride.
/// `None` if no foot is ever planted.
fn standing_pose(database: &Database, poses: &mut PoseReader, travel: &Travel) -> Option<(Vec<Transform>, Vec<f32>)> {
    let stillest = database.stillest;
    let feet = database.body.feet.len() as u32;
    let pose = match database.marks[stillest].contacts.count_ones() {
        _ if feet == 0 => return None,
        planted if planted >= feet && travel.stands(stillest) => poses.pose(stillest),
        _ => from_stances(database, poses, travel)?,
    };
    let features = features(database, &database.body.skeleton_info(), &pose);
    pose.iter().all(Transform::is_finite).then_some((pose, features))
}

/// A database's tables as floats, with a row for each pose.
pub(super) struct Unpacked {
    pub features: Vec<f32>,
    pub steps: Vec<RootMotionDelta>,
}

impl Unpacked {
    pub fn of(database: &Database) -> Self {
        let steps = bytemuck::cast_slice(&database.steps.values()).to_vec();
        Self { features: database.features.values(), steps }
    }

    /// Adds a loop that holds a standing pose, here and to the database's clips and marks. Gives that pose.
    pub fn add_idle(&mut self, database: &mut Database, poses: &mut PoseReader) -> Option<Vec<Transform>> {
        let (pose, features) = standing_pose(database, poses, &Travel::of(database, &self.steps))?;
        let mark = PoseMetadata {
            usage: PoseUsage::Free,
            tags: database.marks[database.stillest].tags,
            contacts: (1 << database.body.feet.len()) - 1,
            base_bias: None,
            continuing_bias: None,
        };
        database.marks =
            Marks::new(&[&database.marks[..], &[mark, PoseMetadata { usage: PoseUsage::Trimmed, ..mark }]].concat());
        database.clips.push(idle_clip());
        self.features.extend(features.repeat(2));
        self.steps.extend([RootMotionDelta::ZERO; 2]);
        Some(pose)
    }
}

/// The loop that holds a standing pose.
pub(super) fn idle_clip() -> DatabaseClip {
    DatabaseClip {
        name: "standing".to_owned(),
        poses: 2,
        from: 0.0,
        interval: 1.0,
        is_loop: true,
        mirror_of: None,
        follow_up: None,
    }
}

/// For each of the first `count` poses, how far its feet are ahead of or behind those of the `standing` one, in sum.
pub(super) fn spreads(database: &Database, poses: &mut PoseReader, count: usize, standing: &[Transform]) -> Vec<f32> {
    let skeleton = database.body.skeleton().unwrap_or_default();
    let legs = database.body.feet.iter().map(|&foot| Chain::new(&skeleton, foot)).collect_vec();
    let standing = PoseRows::new(standing, 0);
    let places = legs.iter().map(|leg| leg.origin(&standing).z).collect_vec();
    let spread = |pose: usize| {
        let pose = poses.rows(pose);
        legs.iter().zip(&places).map(|(leg, place)| (leg.origin(pose).z - place).abs()).sum()
    };
    (0..count).map(spread).collect_vec()
}
