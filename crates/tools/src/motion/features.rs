//! Measures each pose's features. Past an end, a clip goes on as its loop, its lead-in or follow-up, or as it went.

use kinerig_anim::Result;
use kinerig_anim::matching::{Channel, Quantity, Schema};
use kinerig_anim::playback::{CharacterAxes, Placed, RootMotionDelta, RootPlacement};
use kinerig_math::{Affine, V3};

use super::body::{BodyInfo, find_joint};
use super::plan::{Plan, UnresolvedChannel};
use super::root_split::RootSplitClip;
use super::track;

/// The time over which bones' rates are taken, each way.
const MOMENT: f32 = 1.0 / 30.0;

fn default_channels(figure: &BodyInfo) -> Vec<UnresolvedChannel> {
    let wanted = |name: String, quantity, joint, offsets: &[f32], weight| UnresolvedChannel {
        channel: Channel { name, quantity, joint, axis: [0.0; 3], offsets: offsets.to_vec(), by_distance: false },
        joint: None,
        sample_weights: vec![1.0; offsets.len()],
        is_normalized: true,
        weight,
    };
    let bone = |joint: usize, word: &str, quantity, weight| {
        wanted(format!("{} {word}", figure.name(joint)), quantity, joint, &[0.0], weight)
    };
    let ahead = [1.0 / 3.0, 2.0 / 3.0, 1.0];
    let share = 1.0 / figure.ankles.len().max(2) as f32;
    let mut all: Vec<UnresolvedChannel> =
        figure.ankles.iter().map(|&foot| bone(foot, "position", Quantity::Position, 2.0 * share)).collect();
    all.extend(figure.ankles.iter().map(|&foot| bone(foot, "velocity", Quantity::Velocity, 2.0 * share)));
    all.push(bone(figure.hips, "velocity", Quantity::Velocity, 1.0));
    all.push(wanted("trajectory-position".to_owned(), Quantity::TrajectoryPosition, 0, &ahead, 5.0));
    all.push(wanted("trajectory-facing".to_owned(), Quantity::TrajectoryFacing, 0, &ahead, 1.0));
    all
}

/// A moment of a reel, in poses from its start. It lies outside the reel where that is extrapolated.
#[derive(Clone, Copy)]
struct Moment {
    root: RootPlacement,
    reel: usize,
    pose: f32,
}

struct Timeline<'a> {
    reels: &'a [RootSplitClip],
    /// For each reel, its lead-in and its follow-up.
    links: &'a [[Option<usize>; 2]],
}

/// The pose before a moment, and the way to the next, which goes on for one pose past the ends.
fn bracket(pose: f32, poses: usize) -> (usize, f32) {
    let before = (pose as usize).min(poses - 2);
    (before, (pose - before as f32).clamp(-1.0, 2.0))
}

impl Timeline<'_> {
    fn at(&self, mut index: usize, mut time: f32) -> Moment {
        // A place in the first reel's axes, and the same in the present reel's.
        let mut joint: Option<(RootPlacement, RootPlacement)> = None;
        loop {
            let reel = &self.reels[index];
            let is_late = time > 0.0;
            let last = reel.poses.len() - 1;
            let outer = |place| joint.map_or(place, |(outer, own)| track::moved(outer, own, place));
            let pose = time / reel.interval;
            let excess = if is_late { time - reel.length() } else { time };
            if (-1e-3..=last as f32 + 1e-3).contains(&pose) {
                let (before, t) = bracket(pose, last + 1);
                return Moment {
                    root: outer(track::mixed(reel.places[before], reel.places[before + 1], t)),
                    reel: index,
                    pose,
                };
            }
            let end = outer(reel.places[if is_late { last } else { 0 }]);
            let Some(next) = reel.is_loop.then_some(index).or(self.links[index][usize::from(is_late)]) else {
                return Moment { root: track::after(end, Self::drift(reel, is_late) * excess), reel: index, pose };
            };
            let places = &self.reels[next].places;
            index = next;
            joint = Some((end, places[if is_late { 0 } else { places.len() - 1 }]));
            time = if is_late { excess } else { excess + self.reels[next].length() };
        }
    }

    /// The root's velocity past an end.
    fn drift(reel: &RootSplitClip, is_late: bool) -> RootMotionDelta {
        let last = reel.poses.len() - 1;
        let [speed, turn] = reel.treatment.thresholds;
        let count = ((0.1 / reel.interval).round() as usize).clamp(1, last);
        let steps = if is_late { last - count..last } else { 0..count };
        let mean = steps.fold(RootMotionDelta::ZERO, |sum, pose| sum + reel.step(pose))
            * (1.0 / (count as f32 * reel.interval));
        RootMotionDelta {
            yaw: mean.yaw * f32::from(mean.yaw.abs() >= turn),
            ..mean * f32::from(mean.distance() >= speed)
        }
    }
}

/// One joint in each pose of each reel, in the axes of that pose's root.
struct Bone(Vec<Vec<Affine<f32>>>);

impl Bone {
    fn at(&self, moment: Moment) -> Affine<f32> {
        let (before, t) = bracket(moment.pose, self.0[moment.reel].len());
        let [a, b] = [before, before + 1].map(|pose| self.0[moment.reel][pose]);
        Affine { x: a.x.mix(b.x, t), y: a.y.mix(b.y, t), z: a.z.mix(b.z, t), origin: a.origin.mix(b.origin, t) }
    }

    fn seen_from(&self, now: RootPlacement, moment: Moment) -> Affine<f32> {
        let [x, y, z, yaw] = track::moved([0.0; 4], now, moment.root);
        Affine::rigid(V3::new(x, y, z), CharacterAxes::OWN.turn(yaw)) * self.at(moment)
    }

    /// Its forward offset from its mean, and the rate of that, each over its own size nearby, lie on a circle.
    fn phase(&self, at: impl Fn(f32) -> Moment, size: f32) -> [f32; 2] {
        let swing = |time: f32| {
            let [before, now, after] = [time - MOMENT, time, time + MOMENT].map(|time| self.at(at(time)).origin.z);
            [now, after - before]
        };
        let is_real = |time: f32| (-1e-3..self.0[at(time).reel].len() as f32 - 0.999).contains(&at(time).pose);
        let mut window: Vec<[f32; 2]> =
            (-10..=10).map(|step| step as f32 * 0.06).filter(|&time| is_real(time)).map(swing).collect();
        window.push(swing(0.0));
        let mean = window.iter().map(|sample| sample[0]).sum::<f32>() / window.len() as f32;
        let centred = |[offset, rate]: [f32; 2]| [offset - mean, rate];
        let spreads = [0, 1].map(|i| {
            (window.iter().map(|&sample| centred(sample)[i] * centred(sample)[i]).sum::<f32>() / window.len() as f32)
                .sqrt()
        });
        let [sine, cosine] = [0, 1].map(|i| centred(swing(0.0))[i] / spreads[i].max(1e-9));
        let radius = (spreads[0] / (0.05 * size)).min(1.0) / (sine * sine + cosine * cosine).sqrt().max(1e-9);
        [sine * radius, cosine * radius]
    }
}

/// One channel's columns, for one pose after another.
fn measured(channel: &Channel, timeline: &Timeline<'_>, figure: &BodyInfo) -> Vec<f32> {
    let unscaled = |placed: Placed| Affine::rigid(placed.matrix.origin, placed.rotation);
    let follow = |reel: &RootSplitClip| {
        reel.poses.iter().map(|pose| unscaled(figure.skeleton_info.place(pose)[channel.joint])).collect()
    };
    let bone = (!channel.quantity.is_trajectory()).then(|| Bone(timeline.reels.iter().map(follow).collect()));
    let mut values = Vec::new();
    let mut row = vec![0.0; channel.width()];
    for (index, reel) in timeline.reels.iter().enumerate() {
        for (pose, &now) in reel.places.iter().enumerate() {
            let at = |time: f32| timeline.at(index, pose as f32 * reel.interval + time);
            let samples = channel.offsets.iter().zip(row.chunks_mut(channel.quantity.components().len()));
            match &bone {
                None => channel.measure_trajectory(&|time| track::between(now, at(time).root), &mut row),
                Some(bone) if channel.quantity == Quantity::Phase => {
                    samples.for_each(|(offset, columns)| {
                        columns.copy_from_slice(&bone.phase(|time| at(offset + time), figure.size))
                    });
                }
                Some(bone) => samples.for_each(|(offset, columns)| {
                    channel.measure_bone(
                        [-MOMENT, 0.0, MOMENT].map(|time| bone.seen_from(now, at(offset + time))),
                        MOMENT,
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
    reels: &[RootSplitClip],
    links: &[[Option<usize>; 2]],
    counts: &[bool],
    figure: &BodyInfo,
    plan: &Plan,
) -> Result<(Schema, Vec<f32>)> {
    /// A channel that hardly varies is not blown up to match the others.
    const LEAST_VARIANCE: f64 = 1e-4;
    let defaults = default_channels(figure);
    let mut schema = Schema::default();
    let mut parts = Vec::new();
    for wanted in if plan.channels.is_empty() { &defaults } else { &plan.channels } {
        let named = wanted.joint.as_ref().map(|name| find_joint(&figure.skeleton_info.skeleton, name)).transpose()?;
        let channel = Channel { joint: named.unwrap_or(wanted.channel.joint), ..wanted.channel.clone() };
        let values = measured(&channel, &Timeline { reels, links }, figure);
        let width = channel.width();
        let column = |column: usize| {
            values.chunks(width).zip(counts).filter(|(_, counts)| **counts).map(move |(row, _)| f64::from(row[column]))
        };
        let count = column(0).count() as f64;
        let means: Vec<f64> = (0..width).map(|at| column(at).sum::<f64>() / count).collect();
        let share = |at: usize| f64::from(wanted.sample_weights[at / channel.quantity.components().len()]);
        let variance: f64 = (0..width)
            .map(|at| share(at) * column(at).map(|x| (x - means[at]) * (x - means[at])).sum::<f64>() / count)
            .sum();
        let mean_share = (0..width).map(share).sum::<f64>() / width as f64;
        let divisor = if wanted.is_normalized { variance.max(LEAST_VARIANCE * mean_share) } else { 1.0 };
        schema.scales.extend((0..width).map(|at| (f64::from(wanted.weight) * share(at) / divisor).sqrt() as f32));
        schema.means.extend(means.iter().map(|&mean| mean as f32));
        schema.channels.push(channel);
        parts.push((values, width));
    }
    let mut rows: Vec<f32> = (0..counts.len())
        .flat_map(|pose| parts.iter().flat_map(move |(values, width)| &values[pose * width..][..*width]))
        .copied()
        .collect();
    rows.chunks_mut(schema.width()).for_each(|row| schema.normalize(row));
    Ok((schema, rows))
}
