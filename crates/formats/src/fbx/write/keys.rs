//! A track as FBX's keys, which are straight lines or steps in each of three numbers.

use glam::{DQuat, DVec3, Quat};
use kinerig_anim::{Interpolation, Track, TrackTarget};

use crate::euler::{from_zyx, zyx_nearest};

const TICKS_A_SECOND: f64 = 46_186_158_000.0;

/// FBX's time. One within rounding of a frame at this rate becomes that frame's.
pub(super) fn ticks(seconds: f32, rate: f64) -> i64 {
    let frame = f64::from(seconds) * rate;
    let is_on_frame = (frame - frame.round()).abs() < 1e-4 + 2e-7 * frame;
    ((if is_on_frame { frame.round() } else { frame }) / rate * TICKS_A_SECOND).round() as i64
}

pub(super) struct Keys {
    pub ticks: Vec<i64>,
    /// A rotation's are Euler angles in degrees, from its rest.
    pub values: Vec<DVec3>,
    pub is_stepped: bool,
}

struct Sampler<'a> {
    track: &'a Track,
    /// For a rotation, the inverse of its rest.
    from_rest: Option<DQuat>,
    rate: f64,
    keys: Vec<(f32, DVec3)>,
}

impl Keys {
    /// `rest` is the rotation that a rotation's keys start from.
    pub fn new(track: &Track, rest: Quat, rate: f64) -> Self {
        /// Seconds before a step at which the old value is repeated, for readers that join all keys with lines.
        const HOLD: f32 = 5e-4;
        let is_rotation = matches!(track.target(), TrackTarget::Rotation(_));
        let from_rest = is_rotation.then(|| rest.as_dquat().normalize().conjugate());
        let mut sampler = Sampler { track, from_rest, rate, keys: Vec::new() };
        let is_stepped = track.interpolation() == Interpolation::Step;
        let is_curved = !is_stepped && (is_rotation || track.interpolation() != Interpolation::Linear);
        for &time in track.times() {
            match sampler.keys.last() {
                Some(&(before, value)) if is_stepped && time - HOLD > before => sampler.keys.push((time - HOLD, value)),
                Some(_) if is_curved => sampler.approach(time),
                _ => {}
            }
            sampler.keys.push((time, sampler.at(time)));
        }
        let mut keys = Self { ticks: Vec::new(), values: Vec::new(), is_stepped };
        for (time, value) in sampler.keys {
            keys.ticks.push(ticks(time, rate).max(keys.ticks.last().map_or(0, |last| last.saturating_add(1))));
            keys.values.push(if is_rotation { value.map(f64::to_degrees) } else { value });
        }
        keys
    }

    /// One value from the start to an end.
    pub fn constant(value: DVec3, end: i64) -> Self {
        let ticks = if end > 0 { vec![0, end] } else { vec![0] };
        Self { values: vec![value; ticks.len()], ticks, is_stepped: false }
    }
}

impl Sampler<'_> {
    fn rotation_at(&self, time: f32) -> Option<DQuat> {
        self.from_rest.map(|from_rest| (from_rest * DQuat::from_vec4(self.track.sample(time).as_dvec4())).normalize())
    }

    /// Angles run on from the last key's.
    fn at(&self, time: f32) -> DVec3 {
        match self.rotation_at(time) {
            Some(rotation) => zyx_nearest(rotation, self.keys.last().map_or(DVec3::ZERO, |last| last.1)),
            None => self.track.sample(time).truncate().as_dvec3(),
        }
    }

    /// Adds keys on frames before `end`, until a line from the last of them to the value there follows the track.
    fn approach(&mut self, end: f32) {
        const TOLERANCE: f64 = 2e-5;
        /// This bounds the keys that one long stretch can become.
        const MAX_HALVINGS: usize = 9;
        let mut ends = vec![(end, 0)];
        while let (Some(&(end, depth)), Some(&(start, from))) = (ends.last(), self.keys.last()) {
            let middle = ((f64::from(start.midpoint(end)) * self.rate).round() / self.rate) as f32;
            let margin = (0.1 / self.rate) as f32;
            let to = self.at(end);
            let deviates = |t: f32| {
                let (time, line) = (start + (end - start) * t, from.lerp(to, t.into()));
                match self.rotation_at(time) {
                    Some(rotation) => 2.0 * (rotation.conjugate() * from_zyx(line)).xyz().length() > TOLERANCE,
                    None => self.at(time).distance(line) > TOLERANCE * line.length().max(1.0),
                }
            };
            let has_room = depth < MAX_HALVINGS && start + margin < middle && middle < end - margin;
            if has_room && [0.25, 0.5, 0.75].into_iter().any(deviates) {
                ends.pop();
                ends.extend([(end, depth + 1), (middle, depth + 1)]);
            } else if ends.pop().is_some() && !ends.is_empty() {
                self.keys.push((end, to));
            }
        }
    }
}
