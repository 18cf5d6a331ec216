//! Measures each pose's features. Past an end, a clip goes on as its loop, its lead-in or follow-up, or as it went.

use kinerig_anim::{CollectVec, MapEach, Result};
use kinerig_math::{Affine, V3};
use kinerig_playback::matching::{Channel, Quantity, Schema};
use kinerig_playback::{CharacterAxes, ModelTransform, RootMotionDelta, RootPlacement};

use super::body::{BodyInfo, find_joint};
use super::plan::{Plan, UnresolvedChannel};
use super::root_split::RootSplitClip;
use super::track;

/// The half-width, in seconds, of the finite differences that give bones' velocities.
const DERIVATIVE_STEP: f32 = 1.0 / 30.0;

fn default_channels(body: &BodyInfo) -> Vec<UnresolvedChannel> {
    let unresolved = |name: String, quantity, joint, offsets: &[f32], weight| UnresolvedChannel {
        channel: Channel { name, quantity, joint, axis: [0.0; 3], offsets: offsets.to_vec(), by_distance: false },
        joint: None,
        sample_weights: vec![1.0; offsets.len()],
        is_normalized: true,
        weight,
    };
    let bone = |joint: usize, word: &str, quantity, weight| {
        unresolved(format!("{} {word}", body.name(joint)), quantity, joint, &[0.0], weight)
    };
    let ahead = [1.0 / 3.0, 2.0 / 3.0, 1.0];
    let share = 1.0 / body.ankles.len().max(2) as f32;
    let mut all: Vec<UnresolvedChannel> =
        body.ankles.iter().map(|&foot| bone(foot, "position", Quantity::Position, 2.0 * share)).collect_vec();
    all.extend(body.ankles.iter().map(|&foot| bone(foot, "velocity", Quantity::Velocity, 2.0 * share)));
    all.push(bone(body.hips, "velocity", Quantity::Velocity, 1.0));
    all.push(unresolved("trajectory-position".to_owned(), Quantity::TrajectoryPosition, 0, &ahead, 5.0));
    all.push(unresolved("trajectory-facing".to_owned(), Quantity::TrajectoryFacing, 0, &ahead, 1.0));
    all
}

/// The least that a sample's columns are taken to vary by, together. Clips that all go straight, or at one speed, vary
/// less, and scaling that up would make noise decide each search.
fn least_spread(channel: &Channel, offset: f32, size: f32) -> f32 {
    let seconds = if channel.by_distance { 1.0 } else { offset.abs() };
    match channel.quantity {
        Quantity::TrajectoryPosition if channel.by_distance => 0.3 * offset.abs(),
        Quantity::TrajectoryPosition => size * seconds,
        Quantity::TrajectoryFacing => 0.35 * seconds.min(1.0),
        Quantity::TrajectoryVelocity | Quantity::Velocity => size,
        _ => 0.0,
    }
}

/// A time in a clip, counted in poses from its start. It lies outside the clip where that is extrapolated.
#[derive(Clone, Copy)]
struct ClipTime {
    root: RootPlacement,
    clip: usize,
    pose: f32,
}

struct Timeline<'a> {
    clips: &'a [RootSplitClip],
    /// For each clip, its lead-in and its follow-up.
    links: &'a [[Option<usize>; 2]],
}

/// The pose before a moment, and the way to the next, which goes on for one pose past the ends.
fn bracket(pose: f32, poses: usize) -> (usize, f32) {
    let before = (pose as usize).min(poses - 2);
    (before, (pose - before as f32).clamp(-1.0, 2.0))
}

impl Timeline<'_> {
    fn at(&self, mut index: usize, mut time: f32) -> ClipTime {
        // A place in the first clip's axes, and the same in the present clip's.
        let mut joint: Option<(RootPlacement, RootPlacement)> = None;
        loop {
            let clip = &self.clips[index];
            let is_late = time > 0.0;
            let last = clip.poses.len() - 1;
            let outer = |place| joint.map_or(place, |(outer, own)| track::move_by(outer, own, place));
            let pose = time / clip.interval;
            let excess = if is_late { time - clip.length() } else { time };
            if (-1e-3..=last as f32 + 1e-3).contains(&pose) {
                let (before, t) = bracket(pose, last + 1);
                return ClipTime {
                    root: outer(track::lerp(clip.placements[before], clip.placements[before + 1], t)),
                    clip: index,
                    pose,
                };
            }
            let end = outer(clip.placements[if is_late { last } else { 0 }]);
            let Some(next) = clip.is_loop.then_some(index).or(self.links[index][usize::from(is_late)]) else {
                return ClipTime {
                    root: track::advance(end, Self::extrapolated_velocity(clip, is_late) * excess),
                    clip: index,
                    pose,
                };
            };
            let placements = &self.clips[next].placements;
            index = next;
            joint = Some((end, placements[if is_late { 0 } else { placements.len() - 1 }]));
            time = if is_late { excess } else { excess + self.clips[next].length() };
        }
    }

    /// The root's velocity past an end.
    fn extrapolated_velocity(clip: &RootSplitClip, is_late: bool) -> RootMotionDelta {
        let last = clip.poses.len() - 1;
        let [speed, turn] = clip.options.thresholds;
        let count = ((0.1 / clip.interval).round() as usize).clamp(1, last);
        let steps = if is_late { last - count..last } else { 0..count };
        let mean = steps.fold(RootMotionDelta::ZERO, |sum, pose| sum + clip.step(pose))
            * (1.0 / (count as f32 * clip.interval));
        RootMotionDelta {
            yaw: mean.yaw * f32::from(mean.yaw.abs() >= turn),
            ..mean * f32::from(mean.distance() >= speed)
        }
    }
}

/// One joint in each pose of each clip, in the axes of that pose's root.
struct JointTrack(Vec<Vec<Affine<f32>>>);

impl JointTrack {
    fn at(&self, clip_time: ClipTime) -> Affine<f32> {
        let (before, t) = bracket(clip_time.pose, self.0[clip_time.clip].len());
        let [a, b] = [before, before + 1].map_each(|pose| self.0[clip_time.clip][pose]);
        Affine { x: a.x.mix(b.x, t), y: a.y.mix(b.y, t), z: a.z.mix(b.z, t), origin: a.origin.mix(b.origin, t) }
    }

    fn seen_from(&self, now: RootPlacement, clip_time: ClipTime) -> Affine<f32> {
        let [x, y, z, yaw] = track::move_by([0.0; 4], now, clip_time.root);
        Affine::rigid(V3::new(x, y, z), CharacterAxes::CANONICAL.turn(yaw)) * self.at(clip_time)
    }

    /// The gait phase as a point on a circle: the joint's forward offset from its mean, and the rate of that, each
    /// divided by its spread nearby.
    fn phase(&self, at: impl Fn(f32) -> ClipTime, size: f32) -> [f32; 2] {
        let swing = |time: f32| {
            let [before, now, after] =
                [time - DERIVATIVE_STEP, time, time + DERIVATIVE_STEP].map_each(|time| self.at(at(time)).origin.z);
            [now, after - before]
        };
        let is_real = |time: f32| (-1e-3..self.0[at(time).clip].len() as f32 - 0.999).contains(&at(time).pose);
        let mut window: Vec<[f32; 2]> =
            (-10..=10).map(|step| step as f32 * 0.06).filter(|&time| is_real(time)).map(swing).collect_vec();
        window.push(swing(0.0));
        let mean = window.iter().map(|sample| sample[0]).sum::<f32>() / window.len() as f32;
        let centred = |[offset, rate]: [f32; 2]| [offset - mean, rate];
        let spreads = [0, 1].map_each(|i| {
            (window.iter().map(|&sample| centred(sample)[i] * centred(sample)[i]).sum::<f32>() / window.len() as f32)
                .sqrt()
        });
        let [sine, cosine] = [0, 1].map_each(|i| centred(swing(0.0))[i] / spreads[i].max(1e-9));
        let radius = (spreads[0] / (0.05 * size)).min(1.0) / (sine * sine + cosine * cosine).sqrt().max(1e-9);
        [sine * radius, cosine * radius]
    }
}

/// One channel's columns, for one pose after another.
fn measure_channel(channel: &Channel, timeline: &Timeline<'_>, body: &BodyInfo) -> Vec<f32> {
    let unscaled = |placed: ModelTransform| Affine::rigid(placed.matrix.origin, placed.rotation);
    let follow = |clip: &RootSplitClip| {
        clip.poses.iter().map(|pose| unscaled(body.skeleton_info.model_pose(pose)[channel.joint])).collect_vec()
    };
    let bone = (!channel.quantity.is_trajectory()).then(|| JointTrack(timeline.clips.iter().map(follow).collect_vec()));
    let mut values = Vec::new();
    let mut row = vec![0.0; channel.width()];
    for (index, clip) in timeline.clips.iter().enumerate() {
        for (pose, &now) in clip.placements.iter().enumerate() {
            let at = |time: f32| timeline.at(index, pose as f32 * clip.interval + time);
            let samples = channel.offsets.iter().zip(row.chunks_mut(channel.quantity.components().len()));
            match &bone {
                None => channel.measure_trajectory(&|time| track::delta_between(now, at(time).root), &mut row),
                Some(bone) if channel.quantity == Quantity::Phase => {
                    samples.for_each(|(offset, columns)| {
                        columns.copy_from_slice(&bone.phase(|time| at(offset + time), body.size))
                    });
                }
                Some(bone) => samples.for_each(|(offset, columns)| {
                    channel.measure_bone(
                        [-DERIVATIVE_STEP, 0.0, DERIVATIVE_STEP]
                            .map_each(|time| bone.seen_from(now, at(offset + time))),
                        DERIVATIVE_STEP,
                        columns,
                    );
                }),
            }
            values.extend(&row);
        }
    }
    values
}

/// The schema, and each pose's features. The poses that `counts` marks set the means and the variances.
pub(super) fn features(
    clips: &[RootSplitClip],
    links: &[[Option<usize>; 2]],
    counts: &[bool],
    body: &BodyInfo,
    plan: &Plan,
) -> Result<(Schema, Vec<f32>)> {
    /// A channel that hardly varies is not blown up to match the others.
    const MIN_VARIANCE: f64 = 1e-4;
    let defaults = default_channels(body);
    let mut schema = Schema::default();
    let mut parts = Vec::new();
    for unresolved in if plan.channels.is_empty() { &defaults } else { &plan.channels } {
        let named = unresolved.joint.as_ref().map(|name| find_joint(&body.skeleton_info.skeleton, name)).transpose()?;
        let channel = Channel { joint: named.unwrap_or(unresolved.channel.joint), ..unresolved.channel.clone() };
        let values = measure_channel(&channel, &Timeline { clips, links }, body);
        let width = channel.width();
        let column = |column: usize| {
            values.chunks(width).zip(counts).filter(|(_, counts)| **counts).map(move |(row, _)| f64::from(row[column]))
        };
        let count = column(0).count() as f64;
        let means: Vec<f64> = (0..width).map(|at| column(at).sum::<f64>() / count).collect_vec();
        let share = |at: usize| f64::from(unresolved.sample_weights[at / channel.quantity.components().len()]);
        let variance: f64 = (0..width)
            .map(|at| share(at) * column(at).map(|x| (x - means[at]) * (x - means[at])).sum::<f64>() / count)
            .sum();
        let mean_share = (0..width).map(share).sum::<f64>() / width as f64;
        let samples = channel.offsets.iter().zip(&unresolved.sample_weights);
        let least: f32 = samples
            .map(|(&offset, weight)| {
                let spread = least_spread(&channel, offset, body.size);
                weight * (spread * spread)
            })
            .sum();
        let least = f64::from(least).max(MIN_VARIANCE * mean_share);
        let divisor = if unresolved.is_normalized { variance.max(least) } else { 1.0 };
        schema.scales.extend((0..width).map(|at| (f64::from(unresolved.weight) * share(at) / divisor).sqrt() as f32));
        schema.means.extend(means.iter().map(|&mean| mean as f32));
        schema.channels.push(channel);
        parts.push((values, width));
    }
    let mut rows: Vec<f32> = (0..counts.len())
        .flat_map(|pose| parts.iter().flat_map(move |(values, width)| &values[pose * width..][..*width]))
        .copied()
        .collect_vec();
    rows.chunks_mut(schema.width()).for_each(|row| schema.normalize(row));
    Ok((schema, rows))
}
