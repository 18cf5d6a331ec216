//! The closed form for a limb of two bones. It needs no trigonometry.

use kinerig_math::{Q, Real, V3};

use super::ramp;

/// The sine of the most that a knee or an elbow goes past straight.
pub const OVERSTRETCHED_SINE: f32 = 0.25;

/// A limb as it is posed, in the axes of its root joint.
#[derive(Clone, Copy)]
pub struct Limb<R> {
    /// From the root to the middle joint.
    pub upper: V3<R>,
    /// From the middle joint to the tip.
    pub lower: V3<R>,
    /// The way that the lower bone swings if the pose is too straight to say.
    pub fold: V3<R>,
}

/// A limb bent to a new reach, in the same axes.
#[derive(Clone, Copy)]
pub struct Bend<R> {
    /// What turns the lower bone.
    pub turn: Q<R>,
    /// The direction from the root to the tip.
    pub axis: V3<R>,
    /// The direction about which the limb is bent.
    pub hinge: V3<R>,
}

/// How a limb that is posed a little past straight gets to its fold, when it must bend further.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crossing {
    /// For a limb that is then turned to a pole. The pole places its middle joint, which so does not roll by half a turn.
    AtOnce,
    /// It comes round by the side, and its reach is exact.
    BySide,
    /// Within a few degrees it goes through straight, which is calmer, and reaches a few millimetres too far meanwhile.
    ThroughStraight,
}

/// Soft IK: the reach for a target at `distance`. It is that distance up to `start`, and from there approaches `length`
/// exponentially.
#[inline(always)]
pub fn soften_reach<R: Real>(distance: R, start: R, length: R) -> R {
    let zone = (length - start).max(R::splat(1e-12));
    let soft = length - zone * ((start - distance) / zone).min(R::splat(0.0)).exp();
    R::select(start.lt(distance), soft, distance)
}

impl<R: Real> Limb<R> {
    /// Bends the limb so that its tip is `reach` from its root. It bends the way that it is posed if the sine of the
    /// posed bend is above `straight`, and otherwise towards `fold`.
    #[inline(always)]
    pub fn bend_to(self, reach: R, straight: f32, crossing: Crossing) -> Bend<R> {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let two = R::splat(2.0);
        let a = self.upper.length();
        let b = self.lower.length();
        let has_both_bones = (a * b).above(1e-12);
        let upper = V3::select(a.above(1e-9), self.upper * (one / a), V3::splat(V3::new(0.0, 1.0, 0.0)));
        let lower = V3::select(has_both_bones, self.lower * (one / b), upper);

        // The law of cosines, in factors that keep their precision at either end.
        let longest = a + b;
        let shortest = (a - b).abs();
        let factor = R::select(has_both_bones, R::splat(0.5) / (a * b), zero);
        let reach = reach.clamp(shortest, longest);
        let closed = (longest - reach) * (longest + reach) * factor;
        let open = (reach - shortest) * (reach + shortest) * factor;

        let posed = lower.reject_from_normalized(upper);
        let posed_sine = posed.length();
        let fold_weight = one - ramp(posed_sine, R::splat(0.5 * straight), R::splat(straight));
        let fold = self.fold.reject_from_normalized(upper);
        let fold = V3::select(fold.dot(fold).above(1e-6), fold, upper.perpendicular());
        let fold = fold * (one / fold.length());
        // A limb that is bent a little the wrong way stays so until it must bend further.
        let wrong_way_bend = (-posed.dot(fold)).max(zero);
        let added = ((closed * two).sqrt() - posed_sine * 1.01).max(zero);
        let directly = match crossing {
            Crossing::ThroughStraight => one - ramp(wrong_way_bend, R::splat(0.09), R::splat(0.15)),
            _ => zero,
        };
        let crossover = match crossing {
            Crossing::AtOnce => one,
            _ => ramp(added, zero, wrong_way_bend + wrong_way_bend * directly),
        };
        let along = wrong_way_bend * crossover * 2.0 + added;
        let aside = wrong_way_bend * crossover * (one - crossover) * (one - directly) * 4.0;
        let pull = fold * (along + 1e-5) + upper.cross(fold) * aside;
        let side = (posed + pull * fold_weight).reject_from_normalized(upper).normalized_or(fold);
        // Going straight through, it lacks the difference between the squares of the wanted bend and the shown one.
        // That includes the margin on the posed bend, which would otherwise leave a gap on each side of straight.
        let margin = wrong_way_bend * (crossover * 8.0).min(one) * 0.0125;
        let lacking = (along + added + margin) * (wrong_way_bend * (one - crossover)) * directly * fold_weight;
        let closed = (closed - lacking).max(zero);
        let open = open + lacking;
        let sine = (closed * open).sqrt();
        let cosine = (open - closed) * 0.5;

        let hinge = upper.cross(side);
        let goal = upper * cosine + side * sine;
        let turn = Q::select(has_both_bones, Q::arc(lower, goal, hinge), Q::identity());
        let tip = self.upper + V3::select(has_both_bones, goal * b, self.lower);
        Bend { turn, axis: tip.normalized_or(side), hinge }
    }
}

/// The turn about the unit vector `axis` that takes the middle joint of a limb bent about `hinge` towards `pole`.
#[inline(always)]
pub fn towards_pole<R: Real>(axis: V3<R>, hinge: V3<R>, pole: V3<R>) -> Q<R> {
    let sine = -hinge.dot(pole);
    let cosine = hinge.dot(pole.cross(axis));
    let size = (sine * sine + cosine * cosine).sqrt();
    let is_far = cosine.below(0.0);
    Q::new(axis * R::select(is_far, size - cosine, sine), R::select(is_far, sine, size + cosine)).normalized()
}
