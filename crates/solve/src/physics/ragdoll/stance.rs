//! The ground, and the steps that keep the body up while it staggers.

use std::f32::consts::PI;

use kinerig_math::{Lane, V3};

use super::rows::{body as b, extremity, head};
use super::{Simulation, between, nudged};
use crate::physics::{any, never, positive, saturated, split};

/// The seconds that a step takes, and how high it goes, in metres.
const STEP: (f32, f32) = (0.24, 0.07);
/// The angular frequencies of what holds up the hips, keeps them upright, and places the feet. Each acts on one body,
/// which carries the others.
const SUPPORT: [f32; 3] = [70.0, 110.0, 90.0];
/// How fast a body comes out of the ground, in metres a second.
const RISING: f32 = 0.5;

impl<L: Lane> Simulation<'_, L> {
    /// Forces from outside, which fade with `balance`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn stand(&mut self, h: L, balance: L) {
        let one = L::splat(1.0);
        let age = self.head.get(0, head::AGE);
        let runs = self.runs;
        let mut springs = [one; 3];
        for (spring, rate) in springs.iter_mut().zip(SUPPORT) {
            *spring = h * h * balance * balance * (rate * rate);
            *spring = *spring / (*spring + one);
        }
        let up = -self.head.get(0, head::GRAVITY).normalized_or(-self.bodies.get(0, b::UP));
        let posed = self.posed_centre(0);
        let at = self.bodies.get(0, b::AT);
        let drift = (at - posed).across(up);
        let velocity = self.bodies.get(0, b::VELOCITY).across(up);
        // The hips follow the ground's slope, and sink as the legs give way.
        let normal = self.bodies.get(0, b::UP);
        let sunk = saturated(age * 2.0) * self.size * 0.06;
        let rise = (posed - at).dot(normal) - sunk;
        // As much as the animation shows through, the first body keeps to it.
        let weight = self.bodies.get(0, b::WEIGHT);
        let tie = h * h * (one - weight) * 4e3;
        let tie = tie / (tie + weight * weight + 1e-12);
        self.bodies.put(runs, 0, b::AT, (at + up * (rise * springs[0])).mix(posed, tie));
        let turn = self.bodies.get(0, b::TURN);
        let upright = between(turn, self.bodies.get(0, b::POSED_TURN)) * springs[1].max(tie);
        self.put_turn(runs, 0, b::TURN, nudged(turn, upright));

        let steps = age * (1.0 / STEP.0);
        let count = self.doll.feet.len() as f32;
        let step = steps.floor();
        let phase = steps - steps.floor();
        let stepper = step - (step * (1.0 / count) + 0.01).floor() * count;
        for (index, &(foot, height)) in self.doll.feet.iter().enumerate() {
            let is_stepping = stepper.equals(L::splat(index as f32));
            let footing = self.bodies.get(foot, b::FOOTING);
            let goal = self.posed_centre(foot) + drift + velocity * (L::splat(1.2) - phase) * L::splat(STEP.0);
            let share = (h * (2.0 / STEP.0) / (one - phase)).min(one) * saturated(phase * 4.0);
            let footing = V3::select(is_stepping, footing.mix(goal, share), footing);
            self.bodies.put(runs, foot, b::FOOTING, footing);
            let lift = L::select(is_stepping, (phase * PI).sin_cos().0 * STEP.1, L::splat(0.0)) + height;
            let normal = self.bodies.get(foot, b::UP);
            let place =
                footing + normal * ((self.bodies.get(foot, b::GROUND) - footing).dot(normal) + lift * self.size);
            self.bodies.put(runs, foot, b::AT, self.bodies.get(foot, b::AT).mix(place, springs[2]));
            let turn = self.bodies.get(foot, b::TURN);
            self.put_turn(
                runs,
                foot,
                b::TURN,
                nudged(turn, between(turn, self.bodies.get(foot, b::POSED_TURN)) * springs[2]),
            );
        }
    }

    #[inline(always)]
    fn posed_centre(&self, body: usize) -> V3<L> {
        let half = self.bodies.get(body, b::BONE) * L::splat(0.5);
        self.bodies.get(body, b::POSED_AT) + self.bodies.get(body, b::POSED_TURN).rotate(half)
    }

    /// The body, the place from its joint and the radius of each ball that meets the ground.
    #[inline(always)]
    fn sole(&self, index: usize) -> (usize, V3<L>, f32) {
        match index.checked_sub(2 * self.doll.bodies.len()) {
            Some(index) => {
                let (body, radius) = self.doll.extremities[index];
                (body, self.extremities.get(index, extremity::OFFSET), radius)
            }
            None => {
                let body = index / 2;
                let end = index % 2;
                (body, self.bodies.get(body, b::BONE) * L::splat(end as f32), self.doll.bodies[body].soles[end])
            }
        }
    }

    /// Gives the lanes that touch it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn meet_ground(&mut self, h: L) -> L::Mask {
        let mut is_touching = never::<L>();
        let friction = positive(self.head.get(0, head::FRICTION));
        for index in 0..2 * self.doll.bodies.len() + self.doll.extremities.len() {
            let (body, offset, radius) = self.sole(index);
            let up = self.bodies.get(body, b::UP);
            let radius = self.size * radius;
            let arm = self.bodies.get(body, b::TURN).rotate(offset - self.bodies.get(body, b::BONE) * L::splat(0.5));
            let depth = radius - (self.bodies.get(body, b::AT) + arm - self.bodies.get(body, b::GROUND)).dot(up);
            let is_deep = self.runs & depth.above(0.0);
            if !any::<L>(is_deep) {
                continue;
            }
            let arm = arm - up * radius;
            let travel = self.travel(body, arm);
            let push = depth.min(positive(-travel.dot(up)) + h * self.size * RISING) / self.mobility(body, arm, up);
            let (way, slide) = split(travel.across(up));
            let grip = (slide / self.mobility(body, arm, way)).min(push * friction);
            self.shove(is_deep, body, arm, up * push - way * grip);
            is_touching = is_touching | is_deep;
        }
        is_touching
    }

    /// How far the output must rise to keep half of each ball's radius above the ground.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn shown_depth(&self) -> L {
        let mut most = L::splat(0.0);
        for index in 0..2 * self.doll.bodies.len() + self.doll.extremities.len() {
            let (body, offset, radius) = self.sole(index);
            let at = self.bodies.get(body, b::SHOWN_AT) + self.bodies.get(body, b::SHOWN_TURN).rotate(offset);
            let height = (at - self.bodies.get(body, b::GROUND)).dot(self.bodies.get(body, b::UP));
            most = (self.size * (0.5 * radius) - height).max(most);
        }
        most
    }
}
