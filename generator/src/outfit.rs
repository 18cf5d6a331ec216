//! Colours. The surface is cut along each border, so that vertex colours alone give crisp stripes.

use crate::bones::Bones;
use crate::math::{DVec3, dvec3, smoothstep};
use crate::solid::Solid;
use crate::surface::{Surface, replaced};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dye {
    Skin,
    Top,
    Sleeve,
    Leggings,
    Stripe,
    Shoe,
    Hair,
    Skirt,
    /// The side of the leggings that has a stripe.
    OuterLeg,
    /// Between the two cuts of a stripe.
    Unfinished,
}

impl Dye {
    /// Linear RGB.
    pub fn color(self) -> [f32; 3] {
        match self {
            Self::Skin => [0.72, 0.46, 0.32],
            Self::Top | Self::Sleeve => [0.02, 0.3, 0.42],
            Self::Hair => [0.06, 0.032, 0.022],
            Self::Leggings | Self::OuterLeg => [0.035, 0.065, 0.15],
            Self::Stripe | Self::Unfinished => [0.95, 0.56, 0.08],
            Self::Skirt => [0.5, 0.045, 0.07],
            Self::Shoe => [0.72, 0.74, 0.78],
        }
    }
}

/// The dye of each triangle.
pub fn dress(surface: &mut Surface, solid: &Solid, bones: &Bones) -> Vec<Dye> {
    let (arm, forearm, hand) = (bones.frame("upper_arm"), bones.frame("forearm"), bones.frame("hand"));
    let fixed = (0..surface.points.len()).map(|point| surface.on_seam(point)).collect();
    let mut dyer = Dyer { dyes: vec![Dye::Top; surface.triangles.len()], fixed, surface, solid };
    dyer.dye(Dye::Top, Dye::Skin, |p| 1.488 - 0.45 * p.z + 2.0 * p.x * p.x - p.y);
    dyer.dye(Dye::Top, Dye::Sleeve, |p| (dvec3(0.166, 1.4, 0.0) - p).dot(dvec3(1.0, 0.06, 0.0)));
    dyer.dye(Dye::Top, Dye::Leggings, |p| p.y - 1.035 + 0.12 * p.z);
    // The sleeves reach over the wrists, so that their stripes show how the whole arm twists.
    dyer.dye(Dye::Sleeve, Dye::Skin, |p| 0.026 - hand.to_local(p).y);
    let half_width = |p| 0.011 - 0.011 * arm.to_local(p).y;
    let forward = |p| forearm.to_local(p).z * smoothstep(-0.04, 0.04, forearm.to_local(p).y);
    let forward = |p| forward(p) + arm.to_local(p).z * smoothstep(0.04, -0.04, forearm.to_local(p).y);
    dyer.stripe(Dye::Sleeve, |p| arm.to_local(p).x / half_width(p));
    dyer.stripe(Dye::Sleeve, |p| forward(p) / half_width(p));
    dyer.dye(Dye::Leggings, Dye::Shoe, |p| p.y - 0.088 - 0.15 * p.z);
    dyer.dye(Dye::Leggings, Dye::OuterLeg, |p| 0.118 - 0.03 * p.y - p.x);
    dyer.stripe(Dye::OuterLeg, |p| (p.z - 0.008 + 0.03 * smoothstep(0.55, 0.1, p.y)) / (0.008 + 0.009 * p.y));
    dyer.dye(Dye::Shoe, Dye::Stripe, |p| p.y - 0.017);
    dyer.dye(Dye::Skin, Dye::Hair, |p| {
        let hairline = 1.588 + 0.078 * smoothstep(-0.06, -0.005, p.z) + 0.034 * smoothstep(0.025, 0.085, p.z);
        hairline - p.y
    });
    dyer.dyes
}

struct Dyer<'a> {
    surface: &'a mut Surface,
    solid: &'a Solid,
    dyes: Vec<Dye>,
    /// Whether each point is on the seam or on a border, and so must stay where it is.
    fixed: Vec<bool>,
}

impl Dyer<'_> {
    /// Changes `from` to `to` wherever `field` is negative.
    fn dye(&mut self, from: Dye, to: Dye, field: impl Fn(DVec3) -> f64) {
        let mut values: Vec<f64> = self.surface.points.iter().map(|&point| field(point)).collect();
        let mut edges = self.surface.edges();
        edges.retain(|&edge| self.surface.sides(edge).iter().any(|&triangle| self.dyes[triangle] == from));
        // Points near the border move onto it first, since cutting beside them would leave slivers.
        for is_cutting in [false, true] {
            for &[a, b] in &edges {
                if values[a] * values[b] >= 0.0 {
                    continue;
                }
                let ends = [a, b].map(|point| self.surface.points[point]);
                let t = crossing(|t| field(ends[0].lerp(ends[1], t)) * values[a]);
                let (nearest, border) = (if t < 0.5 { a } else { b }, ends[0].lerp(ends[1], t));
                let point = if is_cutting {
                    values.push(0.0);
                    self.split([a, b], border)
                } else if t.min(1.0 - t) < 0.35 && !self.fixed[nearest] {
                    nearest
                } else {
                    continue;
                };
                self.surface.settle(point, border, self.solid);
                (values[point], self.fixed[point]) = (0.0, true);
            }
        }
        for (corners, dye) in self.surface.triangles.iter().zip(&mut self.dyes).filter(|(_, dye)| **dye == from) {
            let sum: f64 = corners.iter().map(|&corner| values[corner]).sum();
            let middle = || corners.iter().map(|&corner| self.surface.points[corner]).sum::<DVec3>() / 3.0;
            if sum < 0.0 || (sum == 0.0 && field(middle()) < 0.0) {
                *dye = to;
            }
        }
    }

    /// Turns `ground` into a stripe where `across` is between -1 and 1.
    fn stripe(&mut self, ground: Dye, across: impl Fn(DVec3) -> f64) {
        // One border at a time, since a single edge may cross both.
        self.dye(ground, Dye::Unfinished, |p| across(p) - 1.0);
        self.dye(Dye::Unfinished, Dye::Stripe, |p| -across(p) - 1.0);
        self.dye(Dye::Unfinished, ground, |_| -1.0);
    }

    /// Puts a new point on an edge.
    fn split(&mut self, [a, b]: [usize; 2], at: DVec3) -> usize {
        let point = self.surface.add_point(at);
        self.fixed.push(true);
        for triangle in self.surface.sides([a, b]) {
            self.surface.add_triangle(replaced(self.surface.triangles[triangle], a, point));
            self.dyes.push(self.dyes[triangle]);
            self.surface.replace_corner(triangle, b, point);
        }
        point
    }
}

/// Where a function that is positive at 0 and negative at 1 changes sign.
fn crossing(function: impl Fn(f64) -> f64) -> f64 {
    let halve = |(t, step): (f64, f64), _| (if function(t) > 0.0 { t + step } else { t - step }, step / 2.0);
    (0..16).fold((0.5, 0.25), halve).0
}
