//! Flips and steps: where a channel jumps although its drivers move smoothly.

use std::collections::BTreeMap;

use glam::{Vec3, Vec4};
use kinerig_anim::{CollectVec, MapEach, Result, Transform, portable};
use kinerig_host::Instance;

use super::lanes::{Lanes, evenly};
use crate::audit::blame::{input_jumps, jump_path, switched_stage};
use crate::audit::drivers::{Line, Move, Space};
use crate::audit::fault::{Comparison, Fault, Faults, Scene};
use crate::audit::pose::{Channel, Pose};
use crate::audit::report::FindingKind;
use crate::audit::subject::POSING;

/// A turn of this many degrees is a flip, and within a degree of its driver it is one however it starts and ends.
const FLIP_DEGREES: f32 = 45.0;
/// A continuous change counts as a step if it is this many thresholds for each degree of its width…
const RAMP_STEEPNESS: f32 = 3.0;
/// …and the stretches beside it change by less than this share of that. A limb that straightens has 0.41.
const RAMP_ISOLATION: f32 = 0.25;
const RAMP_WIDTHS: [f32; 2] = [1.0, 4.0];
/// A narrower jump is as sharp as single precision can show.
const DISCONTINUITY_DEGREES: f32 = 0.01;
/// A joint that turns this many times as fast as its driver may be near a singular pose.
const SUSPECT_GAIN: f32 = 2.5;
/// The most places that are examined for one channel and one driver.
const MAX_ATTEMPTS: usize = 16;

pub(super) struct JumpCheck<'a> {
    space: &'a Space<'a>,
    pub lanes: Lanes<'a>,
    character: Instance,
    /// The largest jump that each channel has been reported for.
    reported: BTreeMap<Channel, f32>,
    attempts: BTreeMap<Channel, usize>,
    /// For each joint that turns fast, how fast, and the driver's coordinates there.
    steepest: BTreeMap<Channel, (f32, Vec3)>,
}

impl<'a> JumpCheck<'a> {
    pub fn new(space: &'a Space<'a>, lanes: Lanes<'a>) -> Self {
        let (reported, attempts, steepest) = Default::default();
        Self { space, lanes, character: Instance::new(&space.subject.rig), reported, attempts, steepest }
    }

    /// Sweeps a line with `step` degrees between poses. Gives the shares of the way at which channels are furthest
    /// from where they start, which may lie between the poses of a coarser sweep.
    pub fn sweep(&mut self, line: &Line, step: f32, faults: &mut Faults<'a>) -> Result<Vec<f32>> {
        let degrees = self.space.degrees(line);
        let shares = evenly([0.0, 1.0], (degrees / step).ceil().max(4.0) as usize);
        let step = degrees / (shares.len() - 1) as f32;
        let mut extremes = Vec::new();
        for (channel, values) in self.lanes.changing(line, &shares)? {
            let changes: Vec<f32> = values.windows(2).map(|pair| distance(channel, pair[0], pair[1])).collect_vec();
            if changes.iter().sum::<f32>() < self.space.subject.step_threshold(channel) {
                continue;
            }
            let fastest = largest(&changes);
            if let ([only], true) = (&line.moves[..], channel.is_rotation()) {
                let gain = changes[fastest].to_degrees() / step;
                if gain > self.steepest.get(&channel).map_or(SUSPECT_GAIN, |known| known.0) {
                    self.steepest.insert(channel, (gain, only.from.lerp(only.to, shares[fastest])));
                }
            }
            if !channel.is_rotation() {
                extremes
                    .push(shares[largest(&values.iter().map(|own| portable::length(own - values[0])).collect_vec())]);
            }
            let mut has_step = false;
            for index in self.sudden_changes(channel, &changes) {
                if self.is_worth_examining(channel, changes[index]) {
                    let ends = self.bisect(line, channel, [shares[index], shares[index + 1]])?;
                    has_step |= self.examine(line, channel, ends, faults)?;
                }
            }
            // With many drivers moving, a degree of one says little about how fast their sum moves.
            if !has_step && line.moves.len() == 1 {
                for [from, to] in self.ramps(channel, &values, &changes, step) {
                    if self.is_worth_examining(channel, distance(channel, values[from], values[to])) {
                        self.examine(line, channel, [shares[from], shares[to]], faults)?;
                    }
                }
            }
        }
        Ok(extremes)
    }

    fn is_worth_examining(&mut self, channel: Channel, change: f32) -> bool {
        if self.reported.get(&channel).is_some_and(|reported| change < 1.5 * reported) {
            return false;
        }
        let attempts = self.attempts.entry(channel).or_default();
        *attempts += 1;
        *attempts <= MAX_ATTEMPTS
    }

    /// The largest few changes between two poses that pass the threshold and stand out from one beside them.
    fn sudden_changes(&self, channel: Channel, changes: &[f32]) -> Vec<usize> {
        let threshold = self.space.subject.step_threshold(channel);
        let beside = |index: usize| {
            let neighbours = [index.wrapping_sub(1), index + 1].into_iter().filter_map(|index| changes.get(index));
            neighbours.fold(f32::INFINITY, |least, change| least.min(*change))
        };
        let is_sudden = |&index: &usize| changes[index] >= threshold && changes[index] > 1.5 * beside(index);
        let mut indices: Vec<usize> = (0..changes.len()).filter(is_sudden).collect_vec();
        tiny_sort::stable::sort_by(&mut indices, |&a, &b| changes[b].total_cmp(&changes[a]));
        indices.truncate(4);
        indices
    }

    /// For each of [`RAMP_WIDTHS`], the steepest stretch that counts as a jump, as its two most different poses.
    fn ramps(&self, channel: Channel, values: &[Vec4], changes: &[f32], step: f32) -> Vec<[usize; 2]> {
        let mut travelled = vec![0.0; values.len()];
        (0..changes.len()).for_each(|index| travelled[index + 1] = travelled[index] + f64::from(changes[index]));
        let between = |from: usize, to: usize| (travelled[to.min(changes.len())] - travelled[from]) as f32;
        let steepest = |degrees: f32| {
            let width = ((degrees / step).round() as usize).max(1);
            let least = RAMP_STEEPNESS * degrees * self.space.subject.step_threshold(channel);
            let counts = |&start: &usize| {
                let change = between(start, start + width);
                let beside = between(start - width, start).max(between(start + width, start + 2 * width));
                let is_flip = channel.is_rotation() && degrees <= 1.0 && change.to_degrees() >= FLIP_DEGREES;
                change >= least && (is_flip || beside < RAMP_ISOLATION * change)
            };
            let starts = (width..values.len().saturating_sub(2 * width)).filter(counts);
            let start = starts.max_by(|&a, &b| between(a, a + width).total_cmp(&between(b, b + width)))?;
            let stretch = values[start..=start + width].iter();
            let distances: Vec<f32> = stretch.map(|value| distance(channel, values[start], *value)).collect_vec();
            let farthest = largest(&distances);
            (distances[farthest] >= least).then_some([start, start + farthest])
        };
        RAMP_WIDTHS.into_iter().filter_map(steepest).take(1).collect_vec()
    }

    /// Narrows a stretch of a line to where a channel changes most, until single precision ends it.
    fn bisect(&mut self, line: &Line, channel: Channel, mut ends: [f32; 2]) -> Result<[f32; 2]> {
        const PARTS: usize = 15;
        const FINEST: f32 = 4e-6;
        while ends[1] - ends[0] > FINEST {
            let shares = evenly(ends, PARTS.min(((ends[1] - ends[0]) / FINEST).ceil() as usize + 1));
            let values = self.lanes.values(line, &shares, channel)?;
            let part = largest(&values.windows(2).map(|pair| distance(channel, pair[0], pair[1])).collect_vec());
            ends = [shares[part], shares[part + 1]];
        }
        Ok(ends)
    }

    /// The change of a channel as a character crosses a stretch in an instant, having come up to it slowly. Whatever
    /// remembers earlier frames, such as `smooth` or an unwrapped roll, then has its say.
    fn change_in_motion(&mut self, line: &Line, channel: Channel, [from, to]: [f32; 2]) -> Result<f32> {
        const APPROACH_DEGREES: f32 = 3.0;
        let start = (from - APPROACH_DEGREES / self.space.degrees(line)).max(0.0);
        let character = &mut self.character;
        character.reset();
        for at in evenly([start, from], 20) {
            self.space.evaluate(character, line, at, 1.0 / 60.0)?;
        }
        let before = Pose::of(character).get(channel);
        // Two frames, so that a `delay` passes it on.
        (0..2).try_for_each(|_| self.space.evaluate(character, line, to, 1e-3))?;
        Ok(distance(channel, before, Pose::of(character).get(channel)))
    }

    /// Reports the jump between two shares of the way along a line, if there is one.
    fn examine(&mut self, line: &Line, channel: Channel, ends: [f32; 2], faults: &mut Faults<'a>) -> Result<bool> {
        let space = self.space;
        let subject = space.subject;
        let width = ends[1] - ends[0];
        let mut at = |share: f32| space.character_at(&mut self.character, line, share);
        let characters = [at(ends[0] - width)?, at(ends[0])?, at(ends[1])?, at(ends[1] + width)?];
        let poses = [&characters[1], &characters[2]].map_each(Pose::of);
        let change = distance(channel, poses[0].get(channel), poses[1].get(channel));
        let threshold = self.space.subject.step_threshold(channel);
        if change < threshold || self.change_in_motion(line, channel, ends)? < 0.5 * change {
            return Ok(false);
        }
        let path = jump_path(subject, characters.each_ref(), channel);
        let stage = path.last().and_then(|&writer| switched_stage(subject, characters.each_ref(), writer));
        let degrees = width * space.degrees(line);
        let is_flip = channel.is_rotation() && change.to_degrees() >= FLIP_DEGREES;
        let solver = path.first().copied().filter(|&origin| POSING.contains(&subject.operator(origin).kind));
        if let Some(solver) = solver.filter(|&solver| stage.is_none() && !input_jumps(characters.each_ref(), solver)) {
            // A limb speeds up as it straightens, and the pose of its own joints is only a hint to its solver.
            let is_own = |own: &Move| subject.operator(solver).writes.contains(&space.drivers[own.driver].name);
            if degrees > DISCONTINUITY_DEGREES && !is_flip || line.moves.iter().any(is_own) {
                return Ok(false);
            }
        }
        let how = match stage {
            Some(stage) => format!(" as the stage `{stage}` starts or stops"),
            None if degrees > DISCONTINUITY_DEGREES => format!(" within {degrees:.1}° of its driver"),
            None => String::new(),
        };
        let fault = Fault {
            kind: if is_flip { FindingKind::Flip } else { FindingKind::Step },
            size: subject.size_of(channel, change),
            severity: change / threshold,
            message: format!("{} jumps{how}", subject.channel_name(channel)),
            culprits: subject.culprits(&path),
            stage: stage.map(str::to_owned),
            scene: Scene::Sweep(space, line.clone(), ends[1]),
            comparison: Comparison::over_time(poses, [Transform::IDENTITY; 2], channel.joint()),
        };
        if !fault.is_allowed() {
            self.reported.insert(channel, change);
        }
        faults.add(fault);
        Ok(true)
    }

    /// Ends the sweeps of one driver, or of all together. A singular pose is a point that lines only pass near, so it
    /// climbs from where each joint turned fastest, and sweeps through the top.
    pub fn finish_driver(&mut self, driver: Option<usize>, faults: &mut Faults<'a>) -> Result<()> {
        let subject = self.space.subject;
        self.attempts.clear();
        for (channel, (_, start)) in std::mem::take(&mut self.steepest) {
            // A limb has to spin where its goal passes through its root.
            let has_goal = subject.writers(channel).any(|writer| POSING.contains(&subject.operator(writer).kind));
            if let Some(driver) = driver.filter(|_| !has_goal && !self.reported.contains_key(&channel)) {
                let line = self.climb(driver, channel, start)?;
                self.sweep(&line, 0.05, faults)?;
            }
        }
        self.attempts.clear();
        self.steepest.clear();
        Ok(())
    }

    /// A short line through the pose near `start` at which a joint turns fastest.
    fn climb(&mut self, index: usize, channel: Channel, start: Vec3) -> Result<Line> {
        let driver = &self.space.drivers[index];
        let degree = driver.degrees.recip();
        let inside = |point: Vec3| point.clamp(driver.low, driver.high);
        let through = |point: Vec3, axis: Vec3, degrees: f32| {
            let [from, to] = [-0.5, 0.5].map_each(|side| inside(point + axis * (side * degrees * degree)));
            Line { moves: vec![Move { driver: index, from, to }], switches: Vec::new() }
        };
        let mut steepness = |point: Vec3| -> Result<(f32, Vec3)> {
            let mut best = (0.0, Vec3::X);
            for axis in Vec3::AXES {
                let values = self.lanes.values(&through(point, axis, 0.5), &[0.0, 1.0], channel)?;
                let change = distance(channel, values[0], values[1]);
                best = if change > best.0 { (change, axis) } else { best };
            }
            Ok(best)
        };
        let mut top = start;
        let mut best = steepness(top)?;
        let mut stride = 4.0;
        for _ in 0..40 {
            let from = top;
            for direction in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
                let point = inside(from + direction * (stride * degree));
                let there = steepness(point)?;
                if there.0 > 1.01 * best.0 {
                    (top, best) = (point, there);
                }
            }
            stride *= if top == from { 0.5 } else { 1.0 };
            if stride < 0.1 {
                break;
            }
        }
        Ok(through(top, best.1, 16.0))
    }
}

fn distance(channel: Channel, from: Vec4, to: Vec4) -> f32 {
    // Between near rotations the chord is exact enough, and far cheaper.
    let chord = portable::length(from - to);
    match channel {
        Channel::Rotation(_) if chord < 0.05 => 2.0 * chord,
        Channel::Rotation(_) => channel.difference(from, to).length(),
        _ => chord.min(1e15),
    }
}

fn largest(values: &[f32]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}
