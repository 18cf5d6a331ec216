//! A database as examples to learn from.

use std::f32::consts::PI;

use kinerig_anim::{CollectVec, MapEach, Transform};
use kinerig_math::{InstructionSet, Q, Random};
use kinerig_playback::matching::{Database, PoseReader, PoseUsage};
use kinerig_playback::{RootMotionDelta, SkeletonInfo};
use kinerig_solve::search::{Entry, PoseIndex, Query, SearchMode};
use kinerig_solve::spring;
use kinerig_solve::steering::{DesiredMotion, SimulationState, relative_to_yaw};

/// The operator's defaults, which the projector learns.
const CONTACT_BIAS: f32 = 0.5;
const IDLE_BIAS: f32 = -0.2;

pub(super) struct TrainingSet<'a> {
    pub database: &'a Database,
    pub skeleton_info: SkeletonInfo,
    pub poses: Vec<Vec<Transform>>,
    pub index: PoseIndex,
    /// Brings the features to a mean variance of 1.
    pub gain: f32,
    /// For each pose, what the decompressor is to give, less each column's mean and over its spread.
    pub targets: Vec<Vec<f32>>,
    /// Each such column's spread and mean, and how much an error of one spread in it counts.
    pub ranges: Vec<[f32; 2]>,
    pub weights: Vec<f32>,
    /// The poses that play on into the next.
    pub playable: Vec<usize>,
    velocities: Vec<RootMotionDelta>,
}

fn spread_and_mean(values: impl Iterator<Item = f32> + Clone) -> [f32; 2] {
    let count = values.clone().count() as f64;
    let mean = values.clone().map(f64::from).sum::<f64>() / count;
    [(values.map(|x| (f64::from(x) - mean) * (f64::from(x) - mean)).sum::<f64>() / count).sqrt() as f32, mean as f32]
}

/// Of q and -q, each rotation becomes the one nearer to its joint's mean.
fn align_signs(poses: &mut [Vec<Transform>]) {
    for joint in 0..poses[0].len() {
        let towards = |mean: Q<f32>, local: &Transform| {
            Q::from(local.rotation()).scaled(1f32.copysign(mean.dot(local.rotation().into())))
        };
        let mean = poses.iter().fold(Q::IDENTITY.scaled(0.0), |sum, pose| sum.plus(towards(sum, &pose[joint])));
        poses.iter_mut().for_each(|pose| pose[joint] = pose[joint].with_rotation(towards(mean, &pose[joint]).into()));
    }
}

/// The metres, over all joints, by which a change of 1 in each moving float moves the body.
fn lever_arms(database: &Database, skeleton_info: &SkeletonInfo, pose: &[Transform]) -> Vec<f32> {
    let placed = skeleton_info.model_pose(pose);
    let joints = skeleton_info.skeleton.joints();
    // Skin lies a little way from even a leaf joint.
    let mut squares = vec![0.01f32; joints.len()];
    let mut counts = vec![1f32; joints.len()];
    for joint in 0..joints.len() {
        for above in skeleton_info.skeleton.ancestry(joint).skip(1) {
            let reach = (placed[joint].matrix.origin - placed[above].matrix.origin).length();
            squares[above] += reach * reach;
            counts[above] += 1.0;
        }
    }
    let lever = |&float: &usize| match (float / 10, float % 10) {
        (joint, 0..3) => skeleton_info.parent_transform(&placed, joint).matrix.x.length() * counts[joint].sqrt(),
        (joint, 3..7) => 1.6 * squares[joint].sqrt(),
        (joint, _) => squares[joint].sqrt(),
    };
    database.body.moving.iter().map(lever).collect_vec()
}

impl<'a> TrainingSet<'a> {
    pub fn new(database: &'a Database) -> Self {
        let body = &database.body;
        let marks = &database.marks;
        let mut reader = PoseReader::new(database);
        let mut poses = (0..marks.len()).map(|pose| reader.pose(pose)).collect_vec();
        align_signs(&mut poses);
        let intervals = database.clips.iter().flat_map(|take| std::iter::repeat_n(take.interval, take.poses));
        let steps = database.steps.values();
        let velocities: Vec<RootMotionDelta> = bytemuck::cast_slice::<_, RootMotionDelta>(&steps)
            .iter()
            .zip(intervals)
            .map(|(&step, interval)| step * (1.0 / interval))
            .collect_vec();
        let target = |pose: usize| -> Vec<f32> {
            let floats = body.moving.iter().map(|float| poses[pose][float / 10].0[float % 10]);
            let contacts = (0..body.feet.len()).map(|foot| f32::from(marks[pose].contacts >> foot & 1));
            floats
                .chain(bytemuck::cast::<_, [f32; 4]>(velocities[pose] * (1.0 / database.rate)))
                .chain(contacts)
                .collect_vec()
        };
        let mut targets: Vec<Vec<f32>> = (0..poses.len()).map(target).collect_vec();
        let ranges: Vec<[f32; 2]> = (0..targets[0].len())
            .map(|column| spread_and_mean(targets.iter().map(move |row| row[column])))
            .collect_vec();
        for (value, [spread, mean]) in targets.iter_mut().flat_map(|row| row.iter_mut().zip(&ranges)) {
            *value = (*value - mean) / spread.max(1e-6);
        }
        let skeleton_info = body.skeleton_info();
        let mut lever_arms = lever_arms(database, &skeleton_info, &poses[database.stillest]);
        let whole = (skeleton_info.rest.len() as f32).sqrt();
        lever_arms.extend(
            [0.15 * database.rate * whole; 4].into_iter().chain(std::iter::repeat_n(0.02 * whole, body.feet.len())),
        );
        let weights: Vec<f32> = lever_arms.iter().zip(&ranges).map(|(lever, [spread, _])| lever * spread).collect_vec();
        let norm = weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt().max(1e-9);

        let features = database.features.values();
        let width = database.schema.width();
        let free = marks.iter().zip(0..).filter(|(mark, _)| mark.usage == PoseUsage::Free);
        let idles = database.idles();
        let idle = |pose: u32| f32::from(idles[pose as usize] == Some(true)) * IDLE_BIAS;
        let entries = free
            .map(|(mark, pose)| Entry { pose, bias: mark.base_bias.unwrap_or(0.0) + idle(pose), tags: 0 })
            .collect_vec();
        let runs = database.clips.iter().zip(database.starts()).flat_map(|(take, start)| start..start + take.poses - 1);
        Self {
            gain: 1.0 / spread_and_mean(features.iter().copied())[0].max(1e-3),
            index: PoseIndex::of(features, width, entries, SearchMode::Exact),
            weights: weights.iter().map(|weight| weight / norm).collect_vec(),
            playable: runs
                .filter(|&pose| marks[pose..=pose + 1].iter().all(|mark| mark.usage != PoseUsage::Excluded))
                .collect_vec(),
            database,
            skeleton_info,
            poses,
            targets,
            ranges,
            velocities,
        }
    }

    pub fn random_playable_pose(&self, random: &mut Random) -> usize {
        self.playable[random.below(self.playable.len())]
    }

    /// A simulated character that moved as `pose` does, and was asked for a random other motion a moment ago.
    fn random_steering(&self, pose: usize, random: &mut Random) -> (SimulationState, DesiredMotion) {
        let own = self.velocities[pose];
        let other = self.velocities[self.random_playable_pose(random)];
        let turn = PI * (2.0 * random.uniform() - 1.0) * [0.0, 0.05, 0.3, 1.0][random.below(4)];
        let factor = 0.7 + 0.6 * random.uniform();
        let (velocity, yaw) = match random.below(8) {
            0 => ([0.0; 2], 0.0),
            1 => ([0.0; 2], turn),
            2 => (relative_to_yaw([other.x * factor, other.z * factor], -turn), turn),
            3 | 4 => (relative_to_yaw([own.x * factor, own.z * factor], -turn), turn),
            _ => (relative_to_yaw([0.0, other.distance() * factor], -turn), turn),
        };
        let desired = DesiredMotion {
            velocity,
            yaw,
            stiffness: [0; 2].map_each(|_| spring::stiffness(0.15 + 0.25 * random.uniform())),
        };
        let simulation = SimulationState { velocity: [[own.x, 0.0], [own.z, 0.0]], yaw: [0.0, own.yaw] };
        (simulation.after(desired, 1.5 * random.uniform() * random.uniform()).0, desired)
    }

    /// Fills in a query such as steering makes, and gives the pose that a search finds for it.
    pub fn random_query(&self, set: InstructionSet, random: &mut Random, query: &mut [f32]) -> usize {
        let schema = &self.database.schema;
        let pose = self.random_playable_pose(random);
        query.copy_from_slice(self.index.features(pose));
        let (simulation, desired) = self.random_steering(pose, random);
        let mut steered = query.to_vec();
        let is_steered = random.below(5) > 0;
        for (channel, columns) in schema.spans().filter(|(channel, _)| is_steered && channel.quantity.is_trajectory()) {
            channel.measure_trajectory(
                &|time| simulation.predict(desired, [0.0; 2], time.max(0.0)),
                &mut steered[columns.clone()],
            );
            for column in columns.clone().filter(|column| channel.offsets[(column - columns.start) / 2] > 0.0) {
                query[column] = (steered[column] - schema.means[column]) * schema.scales[column];
            }
        }
        let noise = 0.3 * random.uniform() * random.uniform() / self.gain;
        query.iter_mut().for_each(|feature| *feature += noise * random.normal());
        let marks = &self.database.marks;
        let extra_bias = &|other: usize| Some(CONTACT_BIAS * marks[other].landings(&marks[pose]));
        let search = Query { features: query, to_beat: f32::INFINITY, tags: 0, extra_bias, least_bias: 0.0 };
        self.index.search(set, &search).map_or(pose, |(nearest, _)| nearest)
    }
}
