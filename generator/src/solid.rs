//! Solids as approximate signed distances, negative inside.

use crate::math::{DVec3, Frame, dvec3, mirrored};

/// An ellipse across a loft: its y, its half-widths along x and z, and its centre's x and z.
pub type Section = [f64; 5];

pub enum Solid {
    /// A smooth tube through sections of rising y, closed by domes of the heights `caps`.
    Loft { frame: Frame, sections: Vec<Section>, caps: [f64; 2] },
    /// Solids joined by fillets of about this width.
    Union(f64, Vec<Solid>),
    /// A solid joined with its mirror image.
    Pair(f64, Box<Solid>),
    /// The first without the second.
    Carved(f64, Box<[Solid; 2]>),
    /// Everything below y = 0.
    Ground,
}

impl Solid {
    pub fn loft(frame: Frame, caps: [f64; 2], sections: &[Section]) -> Self {
        Self::Loft { frame, sections: sections.to_vec(), caps }
    }

    pub fn ellipsoid(frame: Frame, [x, y, z]: [f64; 3]) -> Self {
        Self::loft(frame, [y, y], &[[0.0, x, z, 0.0, 0.0]])
    }

    pub fn paired(self, fillet: f64) -> Self {
        Self::Pair(fillet, Box::new(self))
    }

    pub fn without(self, hollow: Self, fillet: f64) -> Self {
        Self::Carved(fillet, Box::new([self, hollow]))
    }

    pub fn distance(&self, point: DVec3) -> f64 {
        match self {
            Self::Loft { frame, sections, caps } => loft_distance(frame.to_local(point), sections, *caps),
            Self::Union(fillet, parts) => {
                parts.iter().fold(f64::MAX, |nearest, part| smooth_min(nearest, part.distance(point), *fillet))
            }
            Self::Pair(fillet, part) => smooth_min(part.distance(point), part.distance(mirrored(point)), *fillet),
            Self::Carved(fillet, parts) => -smooth_min(-parts[0].distance(point), parts[1].distance(point), *fillet),
            Self::Ground => point.y,
        }
    }

    /// One Newton step from a point near the surface towards it.
    pub fn project(&self, point: DVec3) -> DVec3 {
        const STEP: f64 = 1e-6;
        let distance = self.distance(point);
        let slope = DVec3::from(DVec3::AXES.map(|axis| (self.distance(point + axis * STEP) - distance) / STEP));
        point - slope * (distance / slope.length_squared().max(0.1))
    }

    /// The outward direction, averaged over a couple of millimetres.
    pub fn normal(&self, point: DVec3) -> DVec3 {
        let slope = |axis: DVec3| self.distance(point + axis * 0.002) - self.distance(point - axis * 0.002);
        DVec3::from(DVec3::AXES.map(slope)).normalize()
    }
}

/// The minimum, rounded with continuous curvature where the two are within `width`.
fn smooth_min(a: f64, b: f64, width: f64) -> f64 {
    let overlap = (1.0 - (a - b).abs() / width).max(0.0);
    a.min(b) - overlap * overlap * overlap * width / 6.0
}

fn loft_distance(point: DVec3, sections: &[Section], caps: [f64; 2]) -> f64 {
    let y = point.y.clamp(sections[0][0], sections[sections.len() - 1][0]);
    let [_, width, depth, x, z] = section_at(sections, y);
    let radii = dvec3(width, caps[usize::from(point.y > y)], depth);
    // The ellipsoid's implicit function divided by its slope.
    let scaled = (point - dvec3(x, y, z)) / radii;
    let level = scaled.length();
    if level < 1e-9 { -radii.min_element() } else { level * (level - 1.0) / (scaled / radii).length() }
}

/// A Catmull-Rom spline through the sections, level at both ends so that it meets the domes without a crease.
fn section_at(sections: &[Section], y: f64) -> Section {
    let last = sections.len() - 1;
    let Some(next) = (1..=last).find(|&next| y <= sections[next][0]) else { return sections[0] };
    let from = sections[next - 1];
    let to = sections[next];
    let span = to[0] - from[0];
    let t = (y - from[0]) / span;
    std::array::from_fn(|k| {
        let slope = |at: usize| match at == 0 || at == last {
            true => 0.0,
            false => (sections[at + 1][k] - sections[at - 1][k]) / (sections[at + 1][0] - sections[at - 1][0]),
        };
        let bow = (slope(next - 1) * (1.0 - t) - slope(next) * t) * span * t * (1.0 - t);
        from[k] + (to[k] - from[k]) * t * t * (3.0 - 2.0 * t) + bow
    })
}
