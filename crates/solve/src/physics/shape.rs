//! Colliders, and how near a point or a link is to one.

use kinerig_math::{Q, Real, V3};

use super::{positive, saturated};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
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
    pub form: Form,
    /// Whether it keeps things in, not out.
    pub is_inside: bool,
}

impl Kind {
    /// Whether a link is clear of it whenever both ends are, and nothing can pass through it.
    #[inline(always)]
    pub fn is_wall(self) -> bool {
        self.is_inside || self.form == Form::Plane
    }

    /// Whether it is all that lies within one distance of a point or a segment.
    #[inline(always)]
    pub fn is_round(self) -> bool {
        !self.is_inside && matches!(self.form, Form::Sphere | Form::Capsule)
    }

    #[inline(always)]
    pub fn is_long(self) -> bool {
        matches!(self.form, Form::Capsule | Form::Cone)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Shape<R> {
    /// The centre, a capsule's first end, or a point of a plane.
    pub origin: V3<R>,
    /// From a capsule's first end to its second, or a plane's normal.
    pub axis: V3<R>,
    /// A box's half sizes; else the radii at the two ends.
    pub size: V3<R>,
    pub rotation: Q<R>,
}

/// The place where a link is nearest to a collider, or deepest in it.
#[derive(Clone, Copy)]
pub(super) struct Contact<R> {
    /// From the surface; negative on its wrong side.
    pub gap: R,
    /// The way to more room.
    pub normal: V3<R>,
    /// The share of the way along the link.
    pub along: R,
    /// The share of the way along a capsule.
    pub across: R,
}

impl<R: Real> Contact<R> {
    /// Of a point that is `from` a ball's centre.
    #[inline(always)]
    pub fn of_ball(from: V3<R>, radius: R, across: R) -> Self {
        let distance = from.length();
        let along = R::splat(1.0);
        let normal = V3::select(distance.above(1e-9), from * (along / distance), V3::splat(V3::new(0.0, 0.6, 0.8)));
        Self { gap: distance - radius, normal, along, across }
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        Self {
            gap: R::select(mask, yes.gap, no.gap),
            normal: V3::select(mask, yes.normal, no.normal),
            along: R::select(mask, yes.along, no.along),
            across: R::select(mask, yes.across, no.across),
        }
    }
}

/// The shares of the way along two segments at which they are nearest. Each is a start and the way to its end.
#[inline(always)]
pub fn nearest<R: Real>((p, u): (V3<R>, V3<R>), (q, v): (V3<R>, V3<R>)) -> (R, R) {
    let w = p - q;
    let tiny = R::splat(1e-20);
    let uu = u.dot(u).max(tiny);
    let uv = u.dot(v);
    let vv = v.dot(v).max(tiny);
    let uw = u.dot(w);
    let vw = v.dot(w);
    // Parallel segments are nearest all along, and the small terms choose the first one's end.
    let bias = uu * vv * 1e-5;
    let s = saturated((uv * vw - uw * vv + bias) / (positive(uu * vv - uv * uv) + bias));
    let t = saturated((uv * s + vw) / vv);
    (R::select(t.above(0.0) & t.below(1.0), s, saturated((uv * t - uw) / uu)), t)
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

    /// A share of the way to another.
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

    /// How far it reaches from its centre or its axis.
    #[inline(always)]
    pub fn reach(&self, kind: Kind) -> R {
        if kind.form == Form::Box { self.size.length() } else { self.size.x.max(self.size.y) }
    }

    /// Half of its least thickness.
    #[inline(always)]
    pub fn thickness(&self, kind: Kind) -> R {
        let least = self.size.x.min(self.size.y);
        if kind.form == Form::Box { least.min(self.size.z) } else { least }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn point(&self, kind: Kind, point: V3<R>) -> Contact<R> {
        let from = point - self.origin;
        let one = R::splat(1.0);
        let (gap, normal, across) = match kind.form {
            Form::Plane => (from.dot(self.axis), self.axis, one),
            Form::Box => {
                let (gap, normal) = self.in_box(self.rotation.conjugate().rotate(from));
                (gap, self.rotation.rotate(normal), one)
            }
            form => {
                let across = if form == Form::Sphere { R::splat(0.0) } else { self.foot(form, from) };
                let ball = Contact::of_ball(from - self.axis * across, self.size.x.mix(self.size.y, across), across);
                (ball.gap, ball.normal, across)
            }
        };
        let (gap, normal) = if kind.is_inside { (-gap, -normal) } else { (gap, normal) };
        Contact { gap, normal, along: one, across }
    }

    /// Where along a capsule the ball is whose surface is nearest to a point.
    #[inline(always)]
    fn foot(&self, form: Form, from: V3<R>) -> R {
        let squared = self.axis.dot(self.axis).max(R::splat(1e-20));
        let level = from.dot(self.axis) / squared;
        if form == Form::Capsule {
            return saturated(level);
        }
        let aside = from - self.axis * level;
        let growth = self.size.y - self.size.x;
        let slant = (squared * (squared - growth * growth)).max(R::splat(1e-30));
        saturated(level + growth * (aside.dot(aside) / slant).sqrt())
    }

    /// The gap and the normal of a point in a box's own axes.
    #[inline(always)]
    fn in_box(&self, p: V3<R>) -> (R, V3<R>) {
        let over = V3::new(p.x.abs(), p.y.abs(), p.z.abs()) - self.size;
        let outside = V3::new(positive(over.x), positive(over.y), positive(over.z));
        let most = over.x.max(over.y).max(over.z);
        let on_x = over.x.equals(most);
        let on_y = over.y.equals(most);
        let face = V3::new(R::from_mask(on_x), R::from_mask(on_y & !on_x), R::from_mask(!(on_x | on_y)));
        let is_outside = most.above(1e-9);
        let distance = outside.length();
        let n = V3::select(is_outside, outside * (R::splat(1.0) / distance), face);
        let normal = V3::new(n.x.times_sign_of(p.x), n.y.times_sign_of(p.y), n.z.times_sign_of(p.z));
        (R::select(is_outside, distance, most), normal)
    }

    /// The link goes from `start` by `span`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn link(&self, kind: Kind, start: V3<R>, span: V3<R>) -> Contact<R> {
        let along = match kind.form {
            _ if kind.is_wall() => R::splat(1.0),
            Form::Sphere => saturated((self.origin - start).dot(span) / span.dot(span).max(R::splat(1e-20))),
            Form::Box => self.along_box(start, span),
            Form::Cone => {
                // Seen along the link, it is a point.
                let gradient = span * span.dot(span).reciprocal_or(0.0);
                let from = start - self.origin;
                let seen = Self { axis: self.axis - span * self.axis.dot(gradient), ..*self };
                saturated((self.axis * seen.foot(Form::Cone, from - span * from.dot(gradient)) - from).dot(gradient))
            }
            _ => nearest((start, span), (self.origin, self.axis)).0,
        };
        Contact { along, ..self.point(kind, start + span * along) }
    }

    /// The distance from a convex body is convex along a line, so its slope can be bisected.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn along_box(&self, start: V3<R>, span: V3<R>) -> R {
        let back = self.rotation.conjugate();
        let start = back.rotate(start - self.origin);
        let span = back.rotate(span);
        let mut along = R::splat(1.0);
        let mut step = 0.5;
        for _ in 0..9 {
            let rises = self.in_box(start + span * along).1.dot(span).above(0.0);
            along = (along + R::splat(step).negated_if(rises)).min(R::splat(1.0));
            step *= 0.5;
        }
        along
    }

    /// How far the surface at a touch has come since it was `earlier`.
    #[inline(always)]
    pub(super) fn moved_since(&self, earlier: &Self, kind: Kind, point: V3<R>, across: R) -> V3<R> {
        let shift = self.origin - earlier.origin;
        if kind.is_long() {
            return shift + (self.axis - earlier.axis) * across;
        }
        let arm = point - self.origin;
        shift + arm - (earlier.rotation * self.rotation.conjugate()).rotate(arm)
    }
}
