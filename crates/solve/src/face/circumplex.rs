//! Russell's circumplex (1980): emotion as a point of valence and arousal, among a character's expressions.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use kinerig_math::Real;

use super::{floats, smoothstep};
use crate::curve::Curve;
use crate::spring::lag_fraction;

pub type Point = [f32; 2];

/// Where joy, anger, sorrow, calm and excitement lie, unless a character says otherwise. Calm is the face at rest.
pub const DEFAULT_POSITIONS: [Point; 5] = [[0.9, 0.4], [-0.7, 0.7], [-0.8, -0.6], [0.0, 0.0], [0.2, 0.95]];

floats! {
    pub struct Inputs { dt: f32, has_started: f32, half_life: f32, emotions: [f32; 5], offset: Point }
    pub struct Mood { point: Point }
}

impl Mood {
    pub fn advance(&mut self, inputs: &Inputs, positions: &[Point; 5]) -> Point {
        let mut shares = inputs.emotions.map(|share| share.clamp(0.0, 1.0));
        // Joy and anger are excited already.
        shares[4] *= (1.0 - shares[0] - shares[1]).max(0.0);
        let progress = if inputs.has_started > 0.0 { lag_fraction(inputs.dt, inputs.half_life) } else { 1.0 };
        self.point = [0, 1].map(|axis| {
            let goal = inputs.offset[axis]
                + shares.iter().zip(positions).map(|(share, place)| share * place[axis]).sum::<f32>();
            self.point[axis].mix(goal.clamp(-1.0, 1.0), progress)
        });
        self.point
    }
}

pub struct Circumplex {
    /// Each expression's angle, and its distance from the centre.
    pub expressions: Vec<[f32; 2]>,
    /// Without one, the smooth step.
    pub curve: Option<Curve>,
}

pub fn polar([valence, arousal]: Point) -> [f32; 2] {
    [Real::atan2(arousal, valence), (valence * valence + arousal * arousal).sqrt()]
}

impl Circumplex {
    /// The weights of the expressions from `first` on. The two that a point lies between share it by angle, and it grows with the
    /// distance from the centre. An expression reaches at most a quarter turn into a gap of half a turn or more.
    pub fn weigh(&self, point: Point, first: usize, weights: &mut [f32]) {
        let [angle, distance] = polar(point);
        let shaped = |x: f32| self.curve.as_ref().map_or(smoothstep(x), |curve| curve.value(x));
        let [before, after] = [1.0, -1.0].map(|way| {
            let turn = |own: f32| (angle - own) * way + if (angle - own) * way < 0.0 { TAU } else { 0.0 };
            let turns = self.expressions.iter().map(|own| turn(own[0])).enumerate();
            turns.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
        });
        let gap = before.1 + after.1;
        let reach = |side: (usize, f32)| self.expressions[side.0][1];
        let shares = if (1e-6..PI - 1e-3).contains(&gap) {
            let strength = shaped((distance / reach(before).mix(reach(after), before.1 / gap)).min(1.0));
            let sum = (shaped(before.1 / gap) + shaped(after.1 / gap)).max(1e-6);
            [before, after].map(|side| strength * shaped(1.0 - side.1 / gap) / sum)
        } else {
            [before, after]
                .map(|side| shaped((1.0 - side.1 / FRAC_PI_2).max(0.0)) * shaped((distance / reach(side)).min(1.0)))
        };
        weights.fill(0.0);
        for (side, share) in [before, after].into_iter().zip(shares) {
            if let Some(weight) = weights.get_mut(side.0.wrapping_sub(first)) {
                *weight = f32::max(*weight, share);
            }
        }
    }
}
