//! The ground around a character, as planes in upright space.

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::terrain::{
    PlaneSlots, fit_slope, floor_plane, ground_ray, halve, hit_plane, points_around, slope_of_angle,
    update_smoothing_spring, upright_hit,
};
use kinerig_runtime::executor::{Bool, Float, Matrix, Vec3};
use kinerig_runtime::{Attribute, Unit};

use crate::bind::{Context, PointSpace, TypedElement};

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

/// A vector that follows `goal` on a spring.
pub(super) fn smoothed(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    goal: Vec3,
    has_started: Bool,
    half_life: Float,
) -> Vec3 {
    let (_, spring) =
        cx.stateful(item, "smoothed", |last| update_smoothing_spring(cx, last, goal, has_started, half_life, cx.dt()));
    algebra::add(cx, goal, spring.offset)
}

pub(super) struct Terrain<'a> {
    cx: &'a Context<'a>,
    /// From model space to upright space.
    pub root: Matrix,
    /// Model space's plane y = 0.
    floor: PlaneSlots,
    max_step: Float,
    max_slope: Float,
}

impl<'a> Terrain<'a> {
    /// Reads the operator's limits on the ground. `size` is about the height of the hips.
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'_>, size: Float) -> Self {
        let root = cx.model_to(PointSpace::Upright);
        let max_step = cx.optional_port(item, "max-step").unwrap_or_else(|| halve(cx, size));
        Self {
            cx,
            root,
            floor: floor_plane(cx, root),
            max_step,
            max_slope: slope_of_angle(cx, cx.port(item, "max-slope")),
        }
    }

    /// The plane at a point whose ground height and normal are known. A zero normal gives the floor.
    pub fn plane_at(&self, at: Vec3, height: Float, normal: Vec3) -> PlaneSlots {
        hit_plane(self.cx, at, height, normal, self.floor, self.max_slope)
    }

    /// Like [`Terrain::plane_at`], for a height and a normal that are given in the world.
    pub fn given_plane(&self, at: Vec3, height: Float, normal: Vec3) -> PlaneSlots {
        let (height, normal) = upright_hit(self.cx, self.cx.tilt(), self.root, at, height, normal);
        self.plane_at(at, height, normal)
    }

    /// Asks the host for the ground under each point.
    pub fn under(&self, points: &[Vec3]) -> Vec<PlaneSlots> {
        let rays =
            points.iter().map(|&at| ground_ray(self.cx, at, self.floor, self.max_step, self.max_slope)).collect_vec();
        let hits = if rays.is_empty() { Vec::new() } else { self.cx.ground(PointSpace::Upright, &rays) };
        points.iter().zip(hits).map(|(&at, hit)| self.plane_at(at, hit.height, hit.normal)).collect_vec()
    }

    /// The ground's rise along x and z. It is fitted to four heights around `centre`, so that stairs have a slope too.
    pub fn slope_around(&self, centre: Vec3, radius: Float) -> Vec3 {
        let planes = self.under(&<[Vec3; 4]>::from(points_around(self.cx, self.root, centre, radius)));
        fit_slope(self.cx, planes[0].point, planes[1].point, planes[2].point, planes[3].point, self.max_slope)
    }
}
