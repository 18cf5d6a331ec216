//! How the root moves through a database: its velocity at each pose, and the speeds that it keeps up.

use std::f32::consts::FRAC_PI_4;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::CollectVec;
use kinerig_math::{Real, V3};
use kinerig_playback::RootMotionDelta;
use kinerig_playback::matching::{Body, Database, PoseUsage};
use kinerig_playback::storage::{Reader, SharedArray, Writer};
use kinerig_solve::search::is_moderate;

/// Below this speed, in metres a second for a grown human, a pose stands.
const STANDING_SPEED: f32 = 0.2;
/// An idle that sways faster than this does not hold still.
const CALM_SPEED: f32 = 0.05;
/// A loop up to this long, in seconds, is taken to be one gait cycle.
pub const MAX_CYCLE: f32 = 2.0;
/// Motion is steady if it stays within this share of its mean velocity for this many seconds.
const STEADY_TOLERANCE: f32 = 0.1;
const STEADY_TIME: f32 = 0.6;
/// A capture that turns faster, in radians a second, travels sideways only by the way.
const MAX_GAIT_TURN_RATE: f32 = 0.7;
/// Steady speeds that differ by less than this factor are one range.
const MAX_SPEED_GAP: f32 = 1.15;

/// A clip holds its course while its speed stays within this share, and its facing within this angle. That is followed for
/// up to [`MAX_COURSE_TIME`] seconds.
const COURSE_TOLERANCE: f32 = 0.2;
const MAX_COURSE_TURN: f32 = 0.25;
pub const MAX_COURSE_TIME: f32 = 3.0;
/// The seconds between the poses that are looked at on the way.
pub const COURSE_STEP: f32 = 0.1;

/// How a clip goes on from a pose with no turn and no change of speed.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Course {
    pub seconds: f32,
    /// The mean, to the left and forward.
    pub velocity: [f32; 2],
}

/// Poses that play one after another without a break.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    last: usize,
    interval: f32,
    is_loop: bool,
}

/// A range of speeds that the data keeps up in one direction. An idle is a gait whose speeds are 0.
#[derive(Clone, Copy)]
pub struct Gait {
    /// The direction of travel, as an angle to the left of the facing.
    pub bearing: f32,
    /// The slowest and the fastest, in metres a second.
    pub speeds: [f32; 2],
    /// False if the data only has a few steps in this direction, such as a side step.
    pub is_steady: bool,
    /// One of its poses. All of them have the same tags.
    pub pose: usize,
}

impl Gait {
    pub fn is_idle(&self) -> bool {
        self.speeds[1] == 0.0
    }

    /// Its direction in eighths of a turn to the left, within 0…7.
    pub fn octant(&self) -> usize {
        (Real::round_ties_even(self.bearing / FRAC_PI_4) as i32).rem_euclid(8) as usize
    }
}

/// The root's motion through one database.
pub struct Travel {
    /// The body's scale relative to a grown human.
    pub size: f32,
    /// For each pose, the velocity in the root's own axes, without the surge within a step.
    pub velocities: SharedArray<RootMotionDelta>,
    /// For each pose, 1 if it is in an idle.
    idles: SharedArray<u8>,
    pub gaits: Vec<Gait>,
    /// For each pose.
    pub courses: SharedArray<Course>,
    runs: Vec<Run>,
    run_of: SharedArray<u32>,
}

/// By the bones from the hips to the first foot, which measure about a metre in a grown human.
fn body_size(body: &Body) -> f32 {
    let rest = body.skeleton_info().rest;
    let joints = std::iter::successors(body.feet.first().copied(), |&joint| body.joints[joint].1);
    let bone = |joint: usize| Some((rest[joint].matrix.origin - rest[body.joints[joint].1?].matrix.origin).length());
    let length: f32 = joints.take_while(|&joint| joint != body.hips).filter_map(bone).sum();
    if (1e-3..1e3).contains(&length) { length / 1.08 } else { 1.0 }
}

impl Travel {
    /// `steps` are the root's moves from each pose to the next.
    pub fn of(database: &Database, steps: &[RootMotionDelta]) -> Self {
        let mut runs = Vec::new();
        let mut run_of = Vec::new();
        for (clip, start) in database.clips.iter().zip(database.starts()) {
            let marks = &database.marks[start..][..clip.poses];
            for run in marks.chunk_by(|a, b| a.usage != PoseUsage::Excluded && b.usage != PoseUsage::Excluded) {
                let first = run_of.len();
                run_of.resize(first + run.len(), runs.len() as u32);
                let is_loop = clip.is_loop && run.len() == clip.poses;
                runs.push(Run { first, last: run_of.len() - 1, interval: clip.interval, is_loop });
            }
        }
        let mut travel = Self {
            size: body_size(&database.body),
            velocities: SharedArray::default(),
            idles: SharedArray::new(&database.idles().iter().map(|idle| idle.is_some().into()).collect_vec()),
            gaits: Vec::new(),
            courses: SharedArray::default(),
            runs,
            run_of: SharedArray::new(&run_of),
        };
        travel.velocities = SharedArray::new(&travel.mean_velocities(steps));
        travel.gaits = travel.find_gaits(database);
        travel.courses = SharedArray::new(&(0..steps.len()).map(|pose| travel.course(pose)).collect_vec());
        travel
    }

    pub(super) fn write(&self, out: &mut Writer) {
        out.array(&[self.size]);
        out.array(&self.velocities);
        out.array(&self.idles);
        out.array(&self.courses);
        out.array(&self.run_of);
        let run = |run: &Run| [run.first as u32, run.last as u32, run.interval.to_bits(), run.is_loop.into()];
        out.array(&self.runs.iter().map(run).collect_vec());
        let gait =
            |gait: &Gait| [gait.bearing, gait.speeds[0], gait.speeds[1], gait.is_steady.into(), gait.pose as f32];
        out.array(&self.gaits.iter().map(gait).collect_vec());
    }

    /// `None` unless the bytes hold the travel of so many poses.
    pub(super) fn read(input: &mut Reader, poses: usize) -> Option<Self> {
        let size = *input.array::<f32>()?.first().filter(|size| (1e-4..1e4).contains(*size))?;
        let velocities = input.array().filter(|all| all.len() == poses && is_moderate(bytemuck::cast_slice(all)))?;
        let idles = input.array().filter(|all| all.len() == poses)?;
        let courses = input.array().filter(|all| all.len() == poses && is_moderate(bytemuck::cast_slice(all)))?;
        let run_of = input.array::<u32>().filter(|all| all.len() == poses)?;
        let mut runs = Vec::new();
        let mut end = 0;
        for &[first, last, interval, is_loop] in &*input.array::<[u32; 4]>()? {
            let run = Run {
                first: first as usize,
                last: last as usize,
                interval: f32::from_bits(interval),
                is_loop: is_loop == 1,
            };
            let is_own = run_of.get(run.first..=run.last)?.iter().all(|&index| index as usize == runs.len());
            let is_sound =
                run.first == end && run.last >= end + usize::from(run.is_loop) && (1e-4..1e4).contains(&run.interval);
            end = run.last + 1;
            runs.push((is_own && is_sound).then_some(run)?);
        }
        let mut gaits = Vec::new();
        for floats @ &[bearing, slowest, fastest, is_steady, pose] in &*input.array::<[f32; 5]>()? {
            let gait = Gait { bearing, speeds: [slowest, fastest], is_steady: is_steady == 1.0, pose: pose as usize };
            gaits.push(
                (is_moderate(floats) && (0.0..=fastest).contains(&slowest) && gait.pose < poses).then_some(gait)?,
            );
        }
        (end == poses).then_some(Self { size, velocities, idles, gaits, courses, runs, run_of })
    }

    pub fn is_idle(&self, pose: usize) -> bool {
        self.idles[pose] == 1
    }

    fn run(&self, pose: usize) -> Run {
        self.runs[self.run_of[pose] as usize]
    }

    fn mean_velocities(&self, steps: &[RootMotionDelta]) -> Vec<RootMotionDelta> {
        let mut velocities = Vec::new();
        for run in &self.runs {
            let mean = |poses: &mut dyn ExactSizeIterator<Item = usize>| {
                let seconds = poses.len() as f32 * run.interval;
                poses.fold(RootMotionDelta::ZERO, |sum, pose| sum + steps[pose]) * (1.0 / seconds)
            };
            if run.is_loop && (run.last - run.first) as f32 * run.interval <= MAX_CYCLE {
                velocities.resize(run.last + 1, mean(&mut (run.first..run.last)));
                continue;
            }
            let around = |pose: usize| mean(&mut (-3..4).map(|step| self.later(pose, step as f32 * 0.05)));
            velocities.extend((run.first..=run.last).map(around));
        }
        velocities
    }

    /// The pose that plays some seconds later, or the last that does.
    pub fn later(&self, pose: usize, seconds: f32) -> usize {
        let run = self.run(pose);
        let steps = (run.last - run.first) as i64;
        let wanted = (pose - run.first) as i64 + Real::round_ties_even(seconds / run.interval) as i64;
        run.first + if run.is_loop { wanted.rem_euclid(steps) } else { wanted.clamp(0, steps) } as usize
    }

    /// For how many seconds a pose plays on.
    pub fn remaining(&self, pose: usize) -> f32 {
        let run = self.run(pose);
        if run.is_loop { f32::INFINITY } else { (run.last - pose) as f32 * run.interval }
    }

    pub fn standing_speed(&self) -> f32 {
        STANDING_SPEED * self.size
    }

    pub fn stands(&self, pose: usize) -> bool {
        self.velocities[pose].distance() < self.standing_speed()
    }

    /// The furthest that the root turns to the right, which is negative, and to the left in the next seconds.
    pub fn turns_within(&self, pose: usize, seconds: f32) -> [f32; 2] {
        let mut yaw = 0.0;
        let mut furthest = [0f32; 2];
        for step in 0..(seconds.min(self.remaining(pose)) / COURSE_STEP) as usize {
            yaw += self.velocities[self.later(pose, (step as f32 + 0.5) * COURSE_STEP)].yaw * COURSE_STEP;
            furthest = [furthest[0].min(yaw), furthest[1].max(yaw)];
        }
        furthest
    }

    fn course(&self, pose: usize) -> Course {
        let mut sum = self.velocities[pose];
        let mut count = 1.0;
        while count * COURSE_STEP <= self.remaining(pose).min(MAX_COURSE_TIME) {
            let later = self.later(pose, count * COURSE_STEP);
            let velocity = self.velocities[later];
            let mean = sum * (1.0 / count);
            let holds = match self.is_idle(pose) {
                true => self.is_idle(later) && velocity.distance() < CALM_SPEED * self.size,
                false => {
                    (velocity - mean).distance() < COURSE_TOLERANCE * mean.distance()
                        && (sum.yaw * COURSE_STEP).abs() < MAX_COURSE_TURN
                }
            };
            if !holds {
                break;
            }
            sum = sum + velocity;
            count += 1.0;
        }
        Course { seconds: (count - 1.0) * COURSE_STEP, velocity: [sum.x / count, sum.z / count] }
    }

    /// How the root travels from a pose on, unless it turns sharply, hardly moves or is about to end.
    fn gait_from(&self, pose: usize) -> Option<Gait> {
        if self.is_idle(pose) {
            return Some(Gait { bearing: 0.0, speeds: [0.0; 2], is_steady: true, pose });
        }
        let samples = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| self.velocities[self.later(pose, share * STEADY_TIME)]);
        let mean = samples.iter().fold(RootMotionDelta::ZERO, |sum, &sample| sum + sample) * 0.2;
        let speed = mean.distance();
        let is_steady = samples.iter().all(|&sample| (sample - mean).distance() < STEADY_TOLERANCE * speed);
        let is_straight = samples.iter().all(|sample| sample.yaw.abs() < MAX_GAIT_TURN_RATE);
        let is_loop = self.run(pose).is_loop;
        let least_speed = if is_loop { self.standing_speed() } else { 2.0 * self.standing_speed() };
        let gait = Gait { bearing: Real::atan2(mean.x, mean.z), speeds: [speed; 2], is_steady, pose };
        ((is_straight || is_loop) && speed >= least_speed && self.remaining(pose) >= STEADY_TIME).then_some(gait)
    }

    fn find_gaits(&self, database: &Database) -> Vec<Gait> {
        let marks = &database.marks;
        let free = (0..marks.len()).filter(|&pose| marks[pose].usage == PoseUsage::Free);
        let mut samples: Vec<Gait> = free.filter_map(|pose| self.gait_from(pose)).collect_vec();
        let kind = |gait: &Gait| (marks[gait.pose].tags, gait.is_idle(), gait.octant());
        tiny_sort::stable::sort_by(&mut samples, |a, b| {
            kind(a).cmp(&kind(b)).then(a.speeds[0].total_cmp(&b.speeds[0]))
        });
        let mut gaits = Vec::new();
        for samples in samples.chunk_by(|a, b| kind(a) == kind(b)) {
            let steady: Vec<Gait> = samples.iter().copied().filter(|gait| gait.is_steady).collect_vec();
            gaits.extend(steady.chunk_by(|a, b| b.speeds[0] <= MAX_SPEED_GAP * a.speeds[0]).map(merge));
            // Diagonal steps are parts of turns.
            if steady.is_empty() && samples[0].octant() % 2 == 0 {
                gaits.push(merge(samples));
            }
        }
        gaits
    }
}

/// One gait for samples that are sorted by speed.
fn merge(samples: &[Gait]) -> Gait {
    let direction = |gait: &Gait| {
        let (sine, cosine) = Real::sin_cos(gait.bearing);
        V3::new(sine, 0.0, cosine)
    };
    let sum = samples.iter().map(direction).fold(V3::ZERO, |sum, direction| sum + direction);
    let speeds = [samples[0].speeds[0], samples[samples.len() - 1].speeds[0]];
    Gait { bearing: Real::atan2(sum.x, sum.z), speeds, ..samples[0] }
}
