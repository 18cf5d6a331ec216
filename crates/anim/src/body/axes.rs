//! Which way a body faces at rest, and which of its sides is the left.

use glam::Vec3;

use super::limb::{Limb, Limbs};
use super::rest::{AXES, RestPose};
use crate::collect::MapEach;
use crate::side::{SIDES, Side};

/// Directions of unit length at right angles to each other, in model space.
#[derive(Clone, Copy)]
pub(super) struct Axes {
    pub left: Vec3,
    pub up: Vec3,
    pub forward: Vec3,
}

impl Axes {
    /// Axes that are as near as can be to `forward`, with this up.
    pub fn new(up: Vec3, forward: Vec3, is_mirrored: bool) -> Self {
        let level = |direction: Vec3| direction.reject_from_normalized(up).try_normalize();
        let forward = [forward, Vec3::Z, Vec3::NEG_Y * up.z].into_iter().find_map(level).unwrap_or(Vec3::Z);
        let left = if is_mirrored { forward.cross(up) } else { up.cross(forward) };
        // Adding 0 turns −0 into 0.
        Self { left: left + 0.0, up: up + 0.0, forward: forward + 0.0 }
    }

    pub fn is_mirrored(&self) -> bool {
        self.up.cross(self.forward).dot(self.left) < 0.0
    }
}

/// The signed axis whose cosine with `direction` is above `cosine`, or else the direction itself.
fn snapped(direction: Vec3, cosine: f32) -> Option<Vec3> {
    let direction = direction.try_normalize()?;
    Some(AXES.into_iter().find(|axis| axis.dot(direction) > cosine).unwrap_or(direction))
}

/// The axes of a body that stands at rest. If `has_sides` is false, the first limb of a pair may be on either side.
pub(super) fn standing(rest: &RestPose, limbs: &Limbs, has_sides: bool) -> Option<Axes> {
    /// The cosines of 35° and 20°. A rest pose may lean and twist that far from the axes that its author meant.
    const UPRIGHT: f32 = 0.82;
    const SQUARE: f32 = 0.94;
    let hind = *limbs.legs.first()?;
    let top = |pair: [Limb; 2]| rest.middle(pair.map_each(|limb| limb.upper));
    let across = |pair: [Limb; 2]| rest.direction(pair[1].upper, pair[0].upper);
    let rise = |pair: [Limb; 2]| top(pair) - rest.middle(pair.map_each(|limb| limb.end));
    let mut up: Vec3 = limbs.legs.iter().copied().map(rise).sum();
    if let Some(arms) = limbs.arms {
        let trunk = top(arms) - top(hind);
        let legs_hang = hind.iter().all(|leg| rest.direction(leg.end, leg.upper).dot(trunk.normalize_or_zero()) > 0.7);
        if !legs_hang || across(arms).dot(across(hind)).abs() < 0.7 {
            return None;
        }
        up += trunk;
    }
    let up = snapped(up, UPRIGHT)?;
    let shoulders = limbs.front().map_or(Vec3::ZERO, across);
    let sideways = across(hind) + shoulders * shoulders.dot(across(hind)).signum();
    let sideways = snapped(sideways.reject_from_normalized(up), SQUARE)?;

    // The way that it faces if the first leg is the left one and nothing is mirrored.
    let ahead = sideways.cross(up);
    let is_reflected = rest.is_reflected[hind[0].upper] && rest.is_reflected[hind[1].upper];
    let shown = match limbs.legs[..] {
        [_, .., front] => Some((top(front) - top(hind)).dot(ahead)),
        _ => toe_reach(rest, hind, ahead, has_sides),
    };
    let sign = match shown {
        Some(reach) => reach.signum(),
        None if has_sides && is_reflected => -1.0,
        None if has_sides => 1.0,
        None => {
            knee_bend(rest, hind, ahead).unwrap_or_else(|| ahead.dot(Axes::new(up, Vec3::Z, false).forward)).signum()
        }
    };
    Some(Axes::new(up, ahead * sign, if has_sides { sign < 0.0 } else { is_reflected }))
}

/// How far the toes are along `ahead` from the ankles, if both feet clearly point along that line. Where names tell the
/// sides, only joints that are known to be toes may contradict them.
fn toe_reach(rest: &RestPose, legs: [Limb; 2], ahead: Vec3, has_sides: bool) -> Option<f32> {
    let reach = |leg: Limb| {
        let farthest = || rest.longest_chain(leg.end).pop().filter(|_| !has_sides);
        Some(rest.direction(leg.end, leg.toes.or_else(farthest)?).dot(ahead)).filter(|reach| reach.abs() > 0.25)
    };
    let [first, second] = [reach(legs[0])?, reach(legs[1])?];
    (first * second > 0.0).then_some(first)
}

/// How far the knees stand out along `ahead`, if they are bent at all.
fn knee_bend(rest: &RestPose, legs: [Limb; 2], ahead: Vec3) -> Option<f32> {
    let bend = |leg: &Limb| (rest.direction(leg.upper, leg.lower) - rest.direction(leg.lower, leg.end)).dot(ahead);
    Some(legs.iter().map(bend).sum::<f32>()).filter(|bend| bend.abs() > 0.1)
}

/// Puts the left limb of each pair first, if the names of all pairs tell. Gives whether they did.
pub(super) fn order_by_names(rest: &RestPose, limbs: &mut Limbs) -> bool {
    let side = |limb: &Limb| [limb.upper, limb.lower, limb.end].into_iter().find_map(|joint| rest.names.side(joint));
    let is_sided = |pair: &[Limb; 2]| side(&pair[0]).zip(side(&pair[1])).is_some_and(|(a, b)| a != b);
    let has_sides = limbs.legs.iter().chain(&limbs.arms).all(is_sided);
    if has_sides {
        order(limbs, |pair| side(&pair[0]) == Some(Side::Left));
    }
    has_sides
}

/// Puts first the limb of each pair that lies further along `left`.
pub(super) fn order_by_position(rest: &RestPose, limbs: &mut Limbs, left: Vec3) {
    order(limbs, |pair| rest.offset(pair[1].lower, pair[0].lower).dot(left) >= 0.0);
}

fn order(limbs: &mut Limbs, starts_left: impl Fn(&[Limb; 2]) -> bool) {
    for pair in limbs.legs.iter_mut().chain(&mut limbs.arms) {
        if !starts_left(pair) {
            pair.swap(0, 1);
        }
        pair.iter_mut().zip(SIDES).for_each(|(limb, side)| limb.side = side);
    }
}
