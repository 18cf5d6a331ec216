//! Colours. The surface is cut along each border, so that vertex colours alone give crisp stripes.

use crate::bones::Bones;
use crate::math::{DVec3, dvec3, smoothstep};
use crate::solid::Solid;
use crate::surface::{Surface, with_corner_replaced};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Material {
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
    PendingStripe,
}

impl Material {
    /// Linear RGB.
    pub fn color(self) -> [f32; 3] {
        match self {
            Self::Skin => [0.72, 0.46, 0.32],
            Self::Top | Self::Sleeve => [0.02, 0.3, 0.42],
            Self::Hair => [0.06, 0.032, 0.022],
            Self::Leggings | Self::OuterLeg => [0.035, 0.065, 0.15],
            Self::Stripe | Self::PendingStripe => [0.95, 0.56, 0.08],
            Self::Skirt => [0.5, 0.045, 0.07],
            Self::Shoe => [0.72, 0.74, 0.78],
        }
    }
}

/// Cuts the surface along the colour borders, and returns the material of each triangle.
pub fn assign_materials(surface: &mut Surface, solid: &Solid, bones: &Bones) -> Vec<Material> {
    let arm = bones.frame("upper_arm");
    let forearm = bones.frame("forearm");
    let hand = bones.frame("hand");
    let fixed = (0..surface.points.len()).map(|point| surface.on_seam(point)).collect();
    let mut painter = Painter { materials: vec![Material::Top; surface.triangles.len()], fixed, surface, solid };
    painter.paint(Material::Top, Material::Skin, |p| 1.488 - 0.45 * p.z + 2.0 * p.x * p.x - p.y);
    painter.paint(Material::Top, Material::Sleeve, |p| (dvec3(0.166, 1.4, 0.0) - p).dot(dvec3(1.0, 0.06, 0.0)));
    painter.paint(Material::Top, Material::Leggings, |p| p.y - 1.035 + 0.12 * p.z);
    // The sleeves reach over the wrists, so that their stripes show how the whole arm twists.
    painter.paint(Material::Sleeve, Material::Skin, |p| 0.026 - hand.to_local(p).y);
    let half_width = |p| 0.011 - 0.011 * arm.to_local(p).y;
    let forward = |p| forearm.to_local(p).z * smoothstep(-0.04, 0.04, forearm.to_local(p).y);
    let forward = |p| forward(p) + arm.to_local(p).z * smoothstep(0.04, -0.04, forearm.to_local(p).y);
    painter.stripe(Material::Sleeve, |p| arm.to_local(p).x / half_width(p));
    painter.stripe(Material::Sleeve, |p| forward(p) / half_width(p));
    painter.paint(Material::Leggings, Material::Shoe, |p| p.y - 0.088 - 0.15 * p.z);
    painter.paint(Material::Leggings, Material::OuterLeg, |p| 0.118 - 0.03 * p.y - p.x);
    painter.stripe(Material::OuterLeg, |p| (p.z - 0.008 + 0.03 * smoothstep(0.55, 0.1, p.y)) / (0.008 + 0.009 * p.y));
    painter.paint(Material::Shoe, Material::Stripe, |p| p.y - 0.017);
    painter.paint(Material::Skin, Material::Hair, |p| {
        let hairline = 1.588 + 0.078 * smoothstep(-0.06, -0.005, p.z) + 0.034 * smoothstep(0.025, 0.085, p.z);
        hairline - p.y
    });
    painter.materials
}

struct Painter<'a> {
    surface: &'a mut Surface,
    solid: &'a Solid,
    materials: Vec<Material>,
    /// Whether each point is on the seam or on a border, and so must stay where it is.
    fixed: Vec<bool>,
}

impl Painter<'_> {
    /// Changes `from` to `to` wherever `field` is negative.
    fn paint(&mut self, from: Material, to: Material, field: impl Fn(DVec3) -> f64) {
        let mut values: Vec<f64> = self.surface.points.iter().map(|&point| field(point)).collect();
        let mut edges = self.surface.edges();
        edges
            .retain(|&edge| self.surface.edge_triangles(edge).iter().any(|&triangle| self.materials[triangle] == from));
        // Points near the border move onto it first, since cutting beside them would leave slivers.
        for is_cutting in [false, true] {
            for &[a, b] in &edges {
                if values[a] * values[b] >= 0.0 {
                    continue;
                }
                let ends = [a, b].map(|point| self.surface.points[point]);
                let t = find_root(|t| field(ends[0].lerp(ends[1], t)) * values[a]);
                let nearest = if t < 0.5 { a } else { b };
                let border = ends[0].lerp(ends[1], t);
                let point = if is_cutting {
                    values.push(0.0);
                    self.split([a, b], border)
                } else if t.min(1.0 - t) < 0.35 && !self.fixed[nearest] {
                    nearest
                } else {
                    continue;
                };
                self.surface.project_point(point, border, self.solid);
                values[point] = 0.0;
                self.fixed[point] = true;
            }
        }
        for (corners, material) in
            self.surface.triangles.iter().zip(&mut self.materials).filter(|(_, material)| **material == from)
        {
            let sum: f64 = corners.iter().map(|&corner| values[corner]).sum();
            let middle = || corners.iter().map(|&corner| self.surface.points[corner]).sum::<DVec3>() / 3.0;
            if sum < 0.0 || (sum == 0.0 && field(middle()) < 0.0) {
                *material = to;
            }
        }
    }

    /// Turns `base` into a stripe where `across` is between -1 and 1.
    fn stripe(&mut self, base: Material, across: impl Fn(DVec3) -> f64) {
        // One border at a time, since a single edge may cross both.
        self.paint(base, Material::PendingStripe, |p| across(p) - 1.0);
        self.paint(Material::PendingStripe, Material::Stripe, |p| -across(p) - 1.0);
        self.paint(Material::PendingStripe, base, |_| -1.0);
    }

    /// Puts a new point on an edge.
    fn split(&mut self, [a, b]: [usize; 2], at: DVec3) -> usize {
        let point = self.surface.add_point(at);
        self.fixed.push(true);
        for triangle in self.surface.edge_triangles([a, b]) {
            self.surface.add_triangle(with_corner_replaced(self.surface.triangles[triangle], a, point));
            self.materials.push(self.materials[triangle]);
            self.surface.replace_corner(triangle, b, point);
        }
        point
    }
}

/// Where a function that is positive at 0 and negative at 1 changes sign.
fn find_root(function: impl Fn(f64) -> f64) -> f64 {
    let bisect = |(t, step): (f64, f64), _| (if function(t) > 0.0 { t + step } else { t - step }, step / 2.0);
    (0..16).fold((0.5, 0.25), bisect).0
}
