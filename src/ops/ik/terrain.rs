//! The ground around a character, as planes in the world.

use super::Spring;
use crate::anim::Type;
use crate::graph::bind::{Context, Item};
use crate::graph::code::{Bool, Float, Matrix, Quat, Vec3, algebra, kernel, record};
use crate::graph::{Attribute, Unit};
use crate::math::{Q, V3};
use crate::solve::ik::foothold::Plane;
use crate::solve::ik::{at_most, level};
use crate::solve::spring::{Follower, stiffness};

pub(super) const RANGE: &[Attribute] = &[
    Attribute::port("max-slope", Type::Float, "Steeper ground counts as this steep.").or("45deg").unit(Unit::Angle),
    Attribute::port(
        "max-step",
        Type::Float,
        "Ground counts if it is within this height of the root, plus what `max-slope` rises on the way from there. Else \
         the root's own floor stands in. Left out, it is half of the hips' height.",
    )
    .unit(Unit::Length),
];

record! {
    pub(super) struct PlaneSlots for Plane { point: Vec3, slope: Vec3 }
}

kernel! {
    pub(super) fn floor_of(root: Matrix) -> PlaneSlots { Plane::new(root.origin, root.y, L::splat(20.0)) }
    fn tangent(angle: Float) -> Float {
        let (sine, cosine) = angle.between(L::splat(0.0), L::splat(1.5)).sine_cosine();
        sine / cosine
    }
    fn halved(x: Float) -> Float { x * 0.5 }
    fn ray(at: Vec3, floor: PlaneSlots, step: Float, steepest: Float) -> (Vec3, Float) {
        let range = step.greater(L::splat(0.0)) + level(at - floor.point).length() * steepest;
        (V3 { y: floor.height_at(at) + range, ..at }, range + range)
    }
    fn met(at: Vec3, height: Float, normal: Vec3, floor: PlaneSlots, steepest: Float) -> PlaneSlots {
        let (is_hit, plane) = (normal.dot(normal).above(0.0), Plane::new(V3 { y: height, ..at }, normal, steepest));
        let point = V3 { y: L::select(is_hit, height, floor.height_at(at)), ..at };
        Plane { point, slope: V3::select(is_hit, plane.slope, floor.slope) }
    }
    fn around(root: Matrix, centre: Vec3, radius: Float) -> (Vec3, Vec3, Vec3, Vec3) {
        let ahead = level(root.z).normalized_or(V3::splat(V3::new(0.0, 0.0, 1.0))) * radius;
        let aside = V3::new(ahead.z, ahead.y, -ahead.x);
        (centre + ahead, centre - ahead, centre + aside, centre - aside)
    }
    fn fitted(front: Vec3, back: Vec3, left: Vec3, right: Vec3, steepest: Float) -> Vec3 {
        let (along, across) = (front - back, left - right);
        at_most((level(along) * along.y + level(across) * across.y) * level(along).dot(along).reciprocal_or(0.0), steepest)
    }
    fn followed(last: (Vec3, Spring), goal: Vec3, has_started: Bool, half_life: Float, dt: Float) -> (Vec3, Spring) {
        let Follower { offset, velocity } = last.1.next(goal - V3::select(has_started, last.0, goal), stiffness(half_life), dt);
        (goal, Follower { offset: at_most(offset, L::splat(1e3)), velocity: at_most(velocity, L::splat(1e5)) })
    }
    pub(super) fn normal_of(slope: Vec3) -> Vec3 { Plane { point: slope, slope }.normal() }
    /// The turn in model space from its up to a direction of the world.
    pub(super) fn tilt_to(root: Matrix, normal: Vec3) -> Quat {
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        Q::arc(up, root.inverse_vector(normal).normalized_or(up), V3::splat(V3::new(1.0, 0.0, 0.0)))
    }
}

/// A vector that follows `goal` on a spring.
pub(super) fn smoothed(cx: &Context<'_>, item: Item<'_>, goal: Vec3, has_started: Bool, half_life: Float) -> Vec3 {
    let (_, spring) = cx.evolve(item, "smoothed", |last| followed(cx, last, goal, has_started, half_life, cx.dt()));
    algebra::add(cx, goal, spring.offset)
}

pub(super) struct Terrain<'a> {
    cx: &'a Context<'a>,
    /// From model space to the world.
    pub root: Matrix,
    /// Model space's plane y = 0.
    floor: PlaneSlots,
    step: Float,
    steepest: Float,
}

impl<'a> Terrain<'a> {
    /// `size` is about the height of the hips.
    pub fn new(cx: &'a Context<'a>, item: Item<'_>, size: Float) -> Self {
        let (root, step) =
            (cx.model_to_world(), cx.optional_port(item, "max-step").unwrap_or_else(|| halved(cx, size)));
        Self { cx, root, floor: floor_of(cx, root), step, steepest: tangent(cx, cx.port(item, "max-slope")) }
    }

    /// The ground that the host has said is under a point.
    pub fn given(&self, at: Vec3, height: Float, normal: Vec3) -> PlaneSlots {
        met(self.cx, at, height, normal, self.floor, self.steepest)
    }

    /// Asks the host for the ground under each point.
    pub fn under(&self, points: &[Vec3]) -> Vec<PlaneSlots> {
        let rays: Vec<_> = points.iter().map(|&at| ray(self.cx, at, self.floor, self.step, self.steepest)).collect();
        let hits = if rays.is_empty() { Vec::new() } else { self.cx.ground(&rays) };
        points.iter().zip(hits).map(|(&at, hit)| self.given(at, hit.height, hit.normal)).collect()
    }

    /// The rise along x and z, from four heights around `centre`, so that stairs have one too.
    pub fn slope_around(&self, centre: Vec3, radius: Float) -> Vec3 {
        let planes = self.under(&<[Vec3; 4]>::from(around(self.cx, self.root, centre, radius)));
        fitted(self.cx, planes[0].point, planes[1].point, planes[2].point, planes[3].point, self.steepest)
    }
}
