//! Collider shapes, and their closest points to a point or a segment.

use kinerig_math::{Affine, Q, Real, V3};

use super::{non_negative, saturate};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShapeType {
    Sphere,
    Capsule,
    /// A capsule whose radii may differ.
    Cone,
    /// Solid on the side away from its normal.
    Plane,
    Box,
}

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub shape_type: ShapeType,
    /// Whether the collider keeps particles inside itself instead of outside.
    pub is_inside: bool,
}

/// What the broad phase takes a collider for.
#[derive(Clone, Copy, Debug)]
pub enum Bounds {
    Sphere,
    Capsule,
    HalfSpace,
}

impl Kind {
    pub fn bounds(self) -> Bounds {
        match self.shape_type {
            ShapeType::Plane if !self.is_inside => Bounds::HalfSpace,
            _ if self.has_axis() => Bounds::Capsule,
            _ => Bounds::Sphere,
        }
    }

    /// Whether the collider bounds a convex free region. A link is then clear of it whenever both ends are, and nothing
    /// can tunnel through it.
    #[inline(always)]
    pub fn is_boundary(self) -> bool {
        self.is_inside || self.shape_type == ShapeType::Plane
    }

    /// Whether the collider is a solid sphere, or one that is swept along an axis.
    #[inline(always)]
    pub fn is_round(self) -> bool {
        !self.is_inside && matches!(self.shape_type, ShapeType::Sphere | ShapeType::Capsule | ShapeType::Cone)
    }

    #[inline(always)]
    pub fn has_axis(self) -> bool {
        matches!(self.shape_type, ShapeType::Capsule | ShapeType::Cone)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Shape<R> {
    /// The centre, a capsule's first end, or a point of a plane.
    pub origin: V3<R>,
    /// From a capsule's first end to its second, or a plane's normal.
    pub axis: V3<R>,
    /// A box's half extents. For spheres, capsules and cones, `x` and `y` are the radii at the two ends.
    pub size: V3<R>,
    pub rotation: Q<R>,
}

/// The place where a link is nearest to a collider, or deepest in it.
#[derive(Clone, Copy)]
pub(super) struct Contact<R> {
    /// The signed distance from the collider's surface, which is negative when penetrating.
    pub gap: R,
    /// The unit direction in which the gap grows.
    pub normal: V3<R>,
    /// The contact's position along the link, from 0 at its start to 1 at its end.
    pub link_fraction: R,
    /// The contact's position along a capsule's axis, from 0 to 1.
    pub axis_fraction: R,
}

impl<R: Real> Contact<R> {
    /// The contact with a sphere of a point at `offset` from its centre.
    #[inline(always)]
    pub fn with_sphere(offset: V3<R>, radius: R, axis_fraction: R) -> Self {
        let distance = offset.length();
        let link_fraction = R::splat(1.0);
        let normal =
            V3::select(distance.above(1e-9), offset * (link_fraction / distance), V3::splat(V3::new(0.0, 0.6, 0.8)));
        Self { gap: distance - radius, normal, link_fraction, axis_fraction }
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        Self {
            gap: R::select(mask, yes.gap, no.gap),
            normal: V3::select(mask, yes.normal, no.normal),
            link_fraction: R::select(mask, yes.link_fraction, no.link_fraction),
            axis_fraction: R::select(mask, yes.axis_fraction, no.axis_fraction),
        }
    }
}

/// The closest points of two segments, as a fraction along each. A segment is given as its start and the vector to its
/// end.
#[inline(always)]
pub fn closest_segment_fractions<R: Real>((p, u): (V3<R>, V3<R>), (q, v): (V3<R>, V3<R>)) -> (R, R) {
    let w = p - q;
    let tiny = R::splat(1e-20);
    let uu = u.dot(u).max(tiny);
    let uv = u.dot(v);
    let vv = v.dot(v).max(tiny);
    let uw = u.dot(w);
    let vw = v.dot(w);
    // Parallel segments have no unique closest points, and the bias chooses the first segment's end.
    let bias = uu * vv * 1e-5;
    let s = saturate((uv * vw - uw * vv + bias) / (non_negative(uu * vv - uv * uv) + bias));
    let t = saturate((uv * s + vw) / vv);
    (R::select(t.above(0.0) & t.below(1.0), s, saturate((uv * t - uw) / uu)), t)
}

impl<R: Real> Shape<R> {
    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        Self {
            origin: V3::select(mask, yes.origin, no.origin),
            axis: V3::select(mask, yes.axis, no.axis),
            size: V3::select(mask, yes.size, no.size),
            rotation: Q::select(mask, yes.rotation, no.rotation),
        }
    }

    /// The shape after a rigid motion, whose rotation is given too.
    #[inline(always)]
    pub fn moved(self, motion: Affine<R>, rotation: Q<R>) -> Self {
        Self {
            origin: motion.point(self.origin),
            axis: motion.vector(self.axis),
            rotation: rotation * self.rotation,
            ..self
        }
    }

    /// Interpolates towards another shape.
    #[inline(always)]
    pub fn mix(self, other: Self, t: R) -> Self {
        let a = self.rotation;
        let b = other.rotation;
        Self {
            origin: self.origin.mix(other.origin, t),
            axis: self.axis.mix(other.axis, t),
            size: self.size.mix(other.size, t),
            rotation: a.scaled(R::splat(1.0) - t).plus(b.scaled(t.times_sign_of(a.dot(b)))).normalized(),
        }
    }

    /// The radius around the shape's centre or axis that encloses it.
    #[inline(always)]
    pub fn bounding_radius(&self, kind: Kind) -> R {
        if kind.shape_type == ShapeType::Box { self.size.length() } else { self.size.x.max(self.size.y) }
    }

    /// Half of the shape's thickness where it is thinnest.
    #[inline(always)]
    pub fn min_half_thickness(&self, kind: Kind) -> R {
        let least = self.size.x.min(self.size.y);
        if kind.shape_type == ShapeType::Box { least.min(self.size.z) } else { least }
    }

    #[inline(always)]
    pub(super) fn point_contact(&self, kind: Kind, point: V3<R>) -> Contact<R> {
        let offset = point - self.origin;
        let one = R::splat(1.0);
        let (gap, normal, axis_fraction) = match kind.shape_type {
            ShapeType::Plane => (offset.dot(self.axis), self.axis, one),
            ShapeType::Box => {
                let (gap, normal) = self.box_distance(self.rotation.conjugate().rotate(offset));
                (gap, self.rotation.rotate(normal), one)
            }
            shape_type => {
                let axis_fraction = if shape_type == ShapeType::Sphere {
                    R::splat(0.0)
                } else {
                    self.closest_axis_fraction(shape_type, offset)
                };
                let sphere = Contact::with_sphere(
                    offset - self.axis * axis_fraction,
                    self.size.x.mix(self.size.y, axis_fraction),
                    axis_fraction,
                );
                (sphere.gap, sphere.normal, axis_fraction)
            }
        };
        let (gap, normal) = if kind.is_inside { (-gap, -normal) } else { (gap, normal) };
        Contact { gap, normal, link_fraction: one, axis_fraction }
    }

    /// A capsule or cone is a sphere swept along its axis. Returns the fraction along the axis of the sphere whose
    /// surface is nearest to the point at `offset` from the origin.
    #[inline(always)]
    fn closest_axis_fraction(&self, shape_type: ShapeType, offset: V3<R>) -> R {
        let length_squared = self.axis.dot(self.axis).max(R::splat(1e-20));
        let projection = offset.dot(self.axis) / length_squared;
        if shape_type == ShapeType::Capsule {
            return saturate(projection);
        }
        let radial = offset - self.axis * projection;
        let radius_change = self.size.y - self.size.x;
        let slant = (length_squared * (length_squared - radius_change * radius_change)).max(R::splat(1e-30));
        saturate(projection + radius_change * (radial.dot(radial) / slant).sqrt())
    }

    /// The gap and the normal of a point in a box's own axes.
    #[inline(always)]
    fn box_distance(&self, p: V3<R>) -> (R, V3<R>) {
        let excess = V3::new(p.x.abs(), p.y.abs(), p.z.abs()) - self.size;
        let outside = V3::new(non_negative(excess.x), non_negative(excess.y), non_negative(excess.z));
        let max_excess = excess.x.max(excess.y).max(excess.z);
        let on_x = excess.x.equals(max_excess);
        let on_y = excess.y.equals(max_excess);
        let face = V3::new(R::from_mask(on_x), R::from_mask(on_y & !on_x), R::from_mask(!(on_x | on_y)));
        let is_outside = max_excess.above(1e-9);
        let distance = outside.length();
        let n = V3::select(is_outside, outside * (R::splat(1.0) / distance), face);
        let normal = V3::new(n.x.times_sign_of(p.x), n.y.times_sign_of(p.y), n.z.times_sign_of(p.z));
        (R::select(is_outside, distance, max_excess), normal)
    }

    /// The contact with the segment from `start` to `start + span`.
    #[inline(always)]
    pub(super) fn segment_contact(&self, kind: Kind, start: V3<R>, span: V3<R>) -> Contact<R> {
        let link_fraction = self.closest_link_fraction(kind, start, span);
        Contact { link_fraction, ..self.point_contact(kind, start + span * link_fraction) }
    }

    /// The fraction along that segment at which the contact lies.
    #[inline(always)]
    pub(super) fn closest_link_fraction(&self, kind: Kind, start: V3<R>, span: V3<R>) -> R {
        match kind.shape_type {
            _ if kind.is_boundary() => R::splat(1.0),
            ShapeType::Sphere => saturate((self.origin - start).dot(span) / span.dot(span).max(R::splat(1e-20))),
            ShapeType::Box => self.closest_fraction_to_box(start, span),
            ShapeType::Cone => {
                // Project along the link, which reduces the link to a point.
                let gradient = span * span.dot(span).reciprocal_or(0.0);
                let offset = start - self.origin;
                let projected = Self { axis: self.axis - span * self.axis.dot(gradient), ..*self };
                let axis_fraction =
                    projected.closest_axis_fraction(ShapeType::Cone, offset - span * offset.dot(gradient));
                saturate((self.axis * axis_fraction - offset).dot(gradient))
            }
            _ => closest_segment_fractions((start, span), (self.origin, self.axis)).0,
        }
    }

    /// The fraction along a segment at which it is closest to a box. The distance from a convex body is convex along a
    /// line, so bisection on its slope finds the minimum.
    #[inline(always)]
    fn closest_fraction_to_box(&self, start: V3<R>, span: V3<R>) -> R {
        let to_local = self.rotation.conjugate();
        let start = to_local.rotate(start - self.origin);
        let span = to_local.rotate(span);
        let mut link_fraction = R::splat(1.0);
        let mut step = 0.5;
        for _ in 0..9 {
            let rises = self.box_distance(start + span * link_fraction).1.dot(span).above(0.0);
            link_fraction = (link_fraction + R::splat(step).negated_if(rises)).min(R::splat(1.0));
            step *= 0.5;
        }
        link_fraction
    }

    /// How far the surface at a contact point has moved since the shape was `earlier`.
    #[inline(always)]
    pub(super) fn surface_displacement(&self, earlier: &Self, kind: Kind, point: V3<R>, axis_fraction: R) -> V3<R> {
        let shift = self.origin - earlier.origin;
        if kind.has_axis() {
            return shift + (self.axis - earlier.axis) * axis_fraction;
        }
        let arm = point - self.origin;
        shift + arm - (earlier.rotation * self.rotation.conjugate()).rotate(arm)
    }
}
