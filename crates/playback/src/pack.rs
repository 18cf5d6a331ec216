//! Chooses and packs a clip's keys so that no point near a joint strays further than a bound.

use bytemuck::Zeroable;
use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{InstructionSet, Q, V3, WIDTH, WideRow};

use super::keys::Keys;
use super::pose::PoseRows;
use super::skeleton_info::{ModelTransform, SkeletonInfo};

/// How far from its joint the skin is taken to be, in metres.
const SKIN_DISTANCE: f32 = 0.05;
/// No span is halved below this many seconds.
const MIN_KEY_INTERVAL: f32 = 1e-3;
/// With fewer changing floats than this, a row takes less memory as sparse values, and no more time.
const MIN_DENSE_FLOATS: usize = 4;

type Key = (f32, Vec<Transform>);

pub(super) struct Packer<'a> {
    pub skeleton_info: &'a SkeletonInfo,
    pub pose_at: &'a dyn Fn(f32) -> Vec<Transform>,
    /// The error bound in metres. Half goes to leaving keys out, and half to quantisation.
    pub bound: f32,
    pub max_keys: usize,
}

impl Packer<'_> {
    /// `times` are those between which the source is smooth. `None` if the bound takes too many keys.
    pub fn pack(&self, times: &[f32]) -> Option<Keys> {
        let mut keys = vec![(times[0], (self.pose_at)(times[0]))];
        let mut ends = Vec::from_iter(times[1..].last().map(|&time| (time, (self.pose_at)(time))));
        while let (Some(start), Some(end)) = (keys.last(), ends.last_mut()) {
            align_hemispheres(&mut end.1, &start.1);
            match self.split_time(start, end, times) {
                Some(time) => ends.push((time, (self.pose_at)(time))),
                None => keys.extend(ends.pop()),
            }
            if keys.len() > self.max_keys {
                return None;
            }
        }
        // Translations far from their range's middle are the first to lose too much in 16 bits.
        let choices: [&[usize]; 2] = [&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], &[3, 4, 5, 6]];
        let mut quantized = choices.into_iter().map(|components| Keys::from_keys(&keys, components));
        Some(
            quantized.find(|packed| self.is_within_bound(packed, &keys)).unwrap_or_else(|| Keys::from_keys(&keys, &[])),
        )
    }

    /// The time of a further key, if a straight line from `start` to `end` strays too far.
    fn split_time(&self, start: &Key, end: &Key, times: &[f32]) -> Option<f32> {
        let inner = &times[times.partition_point(|&t| t <= start.0)..times.partition_point(|&t| t < end.0)];
        let middle = inner.get(inner.len() / 2).copied().unwrap_or((start.0 + end.0) * 0.5);
        if inner.is_empty() && (end.0 - start.0 < MIN_KEY_INTERVAL || middle <= start.0 || middle >= end.0) {
            return None;
        }
        let exceeds_bound = |time: f32| {
            let t = (time - start.0) / (end.0 - start.0);
            let mixed = start.1.iter().zip(&end.1).map(|(a, b)| {
                let local = Transform(std::array::from_fn(|i| a.0[i] + (b.0[i] - a.0[i]) * t));
                local.with_rotation(Q::from(local.rotation()).normalized().into())
            });
            self.skin_error(&mixed.collect_vec(), &(self.pose_at)(time)) > self.bound * 0.5
        };
        // A straight line between rotations is exact half way, and furthest off near a fifth of the way.
        let corners: Vec<f32> = [start.0].iter().chain(inner).chain([&end.0]).copied().collect_vec();
        let between = corners.windows(2).flat_map(|span| [0.21, 0.5, 0.79].map(|t| span[0] + (span[1] - span[0]) * t));
        [middle].into_iter().chain(inner.iter().copied()).chain(between).any(exceeds_bound).then_some(middle)
    }

    /// The farthest that a point of the skin is from one pose to the other, in metres.
    fn skin_error(&self, a: &[Transform], b: &[Transform]) -> f32 {
        let skeleton_info = self.skeleton_info;
        let mut farthest = 0f32;
        for ((a, b), rest) in
            skeleton_info.model_pose(a).iter().zip(skeleton_info.model_pose(b)).zip(&skeleton_info.rest)
        {
            let axes = |joint: &ModelTransform| [joint.matrix.x, joint.matrix.y, joint.matrix.z];
            let size = axes(rest).map(V3::length).into_iter().fold(1e-12, f32::max);
            let turned = axes(a).iter().zip(axes(&b)).map(|(a, b)| (*a - b).length()).fold(0.0, f32::max);
            let moved = (a.matrix.origin - b.matrix.origin).length() * skeleton_info.axes.unit;
            // Far from the origin a float is coarser than any bound.
            let float_precision = a.matrix.origin.length() * skeleton_info.axes.unit * 4.0 * f32::EPSILON;
            farthest = farthest.max(moved - float_precision + SKIN_DISTANCE * turned / size);
        }
        farthest
    }

    fn is_within_bound(&self, packed: &Keys, keys: &[Key]) -> bool {
        let mut rows = packed.base.clone();
        keys.iter().all(|(time, pose)| {
            packed.sample(InstructionSet::BASELINE, *time, &mut rows);
            let unpacked: Vec<Transform> = (0..pose.len()).map(|joint| rows.local(joint)).collect_vec();
            self.skin_error(&unpacked, pose) <= self.bound * 0.5
        })
    }
}

/// Puts each rotation in the hemisphere of the one before, so that a straight line between them is the short way.
fn align_hemispheres(pose: &mut [Transform], earlier: &[Transform]) {
    for (local, before) in pose.iter_mut().zip(earlier) {
        let q = Q::from(local.rotation());
        *local = local.with_rotation(q.scaled(1f32.copysign(q.dot(before.rotation().into()))).into());
    }
}

impl Keys {
    /// A key for each pose, of which there must be one, with rotations in 16 bits.
    pub fn of_poses(poses: Vec<Vec<Transform>>) -> Self {
        let mut keys = Vec::<Key>::with_capacity(poses.len());
        for mut pose in poses {
            keys.last().into_iter().for_each(|last| align_hemispheres(&mut pose, &last.1));
            keys.push((keys.len() as f32, pose));
        }
        Self::from_keys(&keys, &[3, 4, 5, 6])
    }

    /// Packs the keys. Rows of the `quantized` components may be quantised to 16 bits.
    fn from_keys(keys: &[Key], quantized: &[usize]) -> Self {
        let joints = keys[0].1.len();
        let times = keys.iter().map(|key| key.0).collect_vec();
        let mut packed = Keys { times, base: PoseRows::new(&keys[0].1, 0), ..Keys::default() };
        let mut dense = Vec::new();
        let mut sparse = Vec::new();
        for row in 0..packed.base.rows.len() {
            let first = row / 10 * WIDTH;
            let component = row % 10;
            let ranges = (first..joints.min(first + WIDTH)).map(|joint| {
                let values = keys.iter().map(|key| key.1[joint].0[component]);
                (joint, values.fold((f32::MAX, f32::MIN), |(low, high), x| (low.min(x), high.max(x))))
            });
            // Exporters leave noise in the last bits of channels that do not move.
            let noise = |joint: usize| match (component, quantized) {
                (_, []) => 0.0,
                (0..3, _) => 2e-6 * V3::from(keys[0].1[joint].translation()).length(),
                _ => 2e-6,
            };
            let changing = ranges.filter(|(joint, (low, high))| high - low > noise(*joint)).collect_vec();
            if (3..7).contains(&component)
                && !changing.is_empty()
                && packed.rotating_blocks.last() != Some(&(row as u32 / 10))
            {
                packed.rotating_blocks.push(row as u32 / 10);
            }
            if changing.len() < MIN_DENSE_FLOATS || !quantized.contains(&component) {
                sparse.extend(changing.iter().map(|(joint, _)| (*joint, component)));
                continue;
            }
            let mut step = [0f32; WIDTH];
            for &(joint, (low, high)) in &changing {
                packed.base.floats_mut()[PoseRows::index(joint, component)] = low * 0.5 + high * 0.5;
                step[joint - first] = (high * 0.5 - low * 0.5) / f32::from(i16::MAX);
            }
            packed.rows.push(row as u32);
            packed.steps.push(bytemuck::cast::<_, WideRow>(step));
            dense.push((first, component, step));
        }
        packed.sparse_indices =
            sparse.iter().map(|&(joint, component)| PoseRows::index(joint, component) as u32).collect_vec();
        for (_, pose) in keys {
            packed.values.extend(sparse.iter().map(|&(joint, component)| pose[joint].0[component]));
            for &(first, component, step) in &dense {
                let mut levels = <[i16; WIDTH]>::zeroed();
                for lane in (0..WIDTH).filter(|&lane| step[lane] > 0.0) {
                    let middle = packed.base.floats()[PoseRows::index(first + lane, component)];
                    levels[lane] = ((pose[first + lane].0[component] - middle) / step[lane]).round() as i16;
                }
                packed.levels.push(levels);
            }
        }
        packed
    }
}
