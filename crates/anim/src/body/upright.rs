//! Which way is up in a clip, which need not be the way that it is at rest.

use std::ops::Range;

use glam::Vec3;

use super::description::Body;
use super::limb::Limb;
use super::rest::AXES;
use crate::collect::CollectVec;

impl Body {
    /// The axis that is up in a clip, given its frames as the model-space positions of all joints.
    ///
    /// It is the body's own up, unless the body is off that floor and stands along another axis on a floor through the
    /// origin, or walks along one on any floor. So a body that lies down, swims or stands on its hands is left as it is.
    ///
    /// # Panics
    /// If a frame has fewer positions than the skeleton has joints.
    pub fn up_in<'a>(&self, frames: impl IntoIterator<Item = &'a [Vec3]>) -> Vec3 {
        if self.legs.is_empty() || !self.leg_length.is_normal() {
            return self.up;
        }
        let frames: Vec<&[Vec3]> = frames.into_iter().collect_vec();
        let share = |test: &dyn Fn(&[Vec3]) -> bool| {
            frames.iter().filter(|frame| test(frame)).count() as f32 / frames.len().max(1) as f32
        };
        let standing = |up: Vec3| share(&|frame| self.rise(frame).dot(up) > 0.8);
        let touching = |up: Vec3, gap: Range<f32>| share(&|frame| self.is_on_floor(frame, up, &gap));
        if standing(self.up) > 0.5 {
            return self.up;
        }
        // A clip that is tipped over may pass near the body's own floor by chance, but keeps to its true one better.
        let rival = AXES.into_iter().find(|&axis| standing(axis) > 0.9);
        let on_rival = |gap: Range<f32>| rival.map_or(0.0, |axis| touching(axis, gap));
        let is_near = touching(self.up, -0.1..0.2) > (on_rival(-0.1..0.2) - 0.1).max(0.5);
        // A joint lies inside its limb, so it is never under the true floor.
        let is_sunk = on_rival(0.0..0.12) > touching(self.up, 0.0..0.2) + 0.5;
        if is_near && !is_sunk {
            return self.up;
        }
        if let Some(axis) = rival.filter(|&axis| self.walks(&frames, axis)) {
            return axis;
        }
        // Y is up in most files, wherever their floor is.
        if standing(Vec3::Y) > 0.5 {
            return Vec3::Y;
        }
        let floors = AXES.into_iter().rev().filter(|&axis| touching(axis, -0.25..0.35) > 0.5);
        let best = floors.max_by(|&a, &b| standing(a).total_cmp(&standing(b)));
        best.filter(|&axis| !self.stands_at_rest || standing(axis) > standing(self.up).max(0.1)).unwrap_or(self.up)
    }

    /// The direction from the ankles to the shoulders, or to the tops of the legs if there are no arms.
    fn rise(&self, frame: &[Vec3]) -> Vec3 {
        let tops = if self.arms.is_empty() { &self.legs } else { &self.arms };
        (mean(frame, tops, |limb| limb.upper) - mean(frame, &self.legs, |leg| leg.end)).normalize_or_zero()
    }

    /// Whether the feet stride, and the lower one mostly lies flat on a floor with this normal. A swimmer points them.
    fn walks(&self, frames: &[&[Vec3]], up: Vec3) -> bool {
        let [left, right] = self.legs[..] else { return false };
        let mut flat = 0;
        let mut spreads = [f32::MAX, 0.0];
        for frame in frames {
            let across = frame[left.end] - frame[right.end];
            let lower = if across.dot(up) < 0.0 { left } else { right };
            let foot = (frame[lower.end] - frame[lower.tip()]).normalize_or(up);
            flat += usize::from(foot.dot(up).abs() < 0.75);
            let spread = across.reject_from_normalized(up).length() / self.leg_length;
            spreads = [spreads[0].min(spread), spreads[1].max(spread)];
        }
        4 * flat > 3 * frames.len() && spreads[1] - spreads[0] > 0.3
    }

    /// Whether the hips are above the floor, and the lowest joint of a limb is within `gap` of it, in leg lengths.
    fn is_on_floor(&self, frame: &[Vec3], up: Vec3, gap: &Range<f32>) -> bool {
        let height = |point: Vec3| point.dot(up) / self.leg_length;
        let joints = self.legs.iter().chain(&self.arms).flat_map(|limb| [limb.upper, limb.lower, limb.end, limb.tip()]);
        let lowest = joints.map(|joint| height(frame[joint])).fold(f32::INFINITY, f32::min);
        gap.contains(&lowest) && height(mean(frame, &self.legs, |leg| leg.upper)) > 0.04
    }
}

fn mean(frame: &[Vec3], limbs: &[Limb], joint: impl Fn(&Limb) -> usize) -> Vec3 {
    limbs.iter().map(|limb| frame[joint(limb)]).sum::<Vec3>() / limbs.len() as f32
}
