//! Keeps a blend from bending a knee backwards.
//!
//! The offset of a jump decays at its own pace. If the new clip straightens a knee sooner than that, what is left of the
//! offset would take the knee past straight.

use kinerig_anim::{BodyKind, Limb};
use kinerig_math::{Q, V3};
use kinerig_playback::{PoseRows, SkeletonInfo};
use kinerig_solve::ik::ramp;
use kinerig_solve::ik::two_bone::soften_reach;

/// The sine of how far a blend may freely take a knee past straight, or past where the playing clip has it, and that of
/// the further zone in which it is stopped.
const FREE_SINE: f32 = 0.07;
const ZONE_SINE: f32 = 0.03;
/// The offsets, as sines, over which that freedom ends. A large offset would hold the knee at its limit for long.
const LARGE_OFFSETS: [f32; 2] = [0.3, 0.5];

/// A knee, with unit vectors in the axes of its parent.
pub(super) struct Knee {
    joint: usize,
    /// The way that the shin swings as it bends, and the axis of that swing.
    fold: V3<f32>,
    hinge: V3<f32>,
    /// The shin, before the knee's rotation.
    shin: V3<f32>,
}

impl Knee {
    /// Those of a person who stands at rest. Nothing says which way any other knee folds.
    pub fn all(host: &SkeletonInfo) -> Option<[Self; 2]> {
        let body = host.body();
        let [left, right] = body.legs[..] else { return None };
        (body.kind == BodyKind::Humanoid && body.stands_at_rest).then(|| [left, right].map(|leg| Self::new(host, leg)))
    }

    fn new(host: &SkeletonInfo, leg: Limb) -> Self {
        let parent = host.parent_transform(&host.rest, leg.lower).matrix;
        let direction = |vector: V3<f32>| parent.inverse_vector(vector).normalized_or(V3::ZERO);
        let [hip, knee, ankle] = [leg.upper, leg.lower, leg.end].map(|joint| host.rest[joint].matrix.origin);
        let thigh = direction(knee - hip);
        let fold = direction((-host.body().forward).into()).reject_from_normalized(thigh).normalized_or(V3::ZERO);
        let rest = Q::from(host.skeleton.joints()[leg.lower].rest.rotation());
        Self {
            joint: leg.lower,
            fold,
            hinge: thigh.cross(fold),
            shin: rest.conjugate().rotate(direction(ankle - knee)),
        }
    }

    fn rotation(&self, pose: &PoseRows) -> Q<f32> {
        pose.local(self.joint).rotation().into()
    }

    /// The sine of its bend, which is negative past straight.
    pub fn bend(&self, pose: &PoseRows) -> f32 {
        self.rotation(pose).rotate(self.shin).dot(self.fold)
    }

    /// Limits a blended pose, given the knee's [`Knee::bend`] in the playing one.
    pub fn limit(&self, pose: &mut PoseRows, playing: f32) {
        let past = -self.bend(pose);
        let free = FREE_SINE * (1.0 - ramp(playing + past, LARGE_OFFSETS[0], LARGE_OFFSETS[1]));
        let start = (-playing).max(0.0) + free;
        if past <= start {
            return;
        }
        let allowed = soften_reach(past, start, start + ZONE_SINE);
        let shin_at = |past: f32| self.fold.cross(self.hinge) * (1.0 - past * past).max(0.0).sqrt() - self.fold * past;
        let rotation = Q::arc(shin_at(past), shin_at(allowed), self.hinge) * self.rotation(pose);
        for (float, value) in (3..7).zip([rotation.x, rotation.y, rotation.z, rotation.w]) {
            pose.floats_mut()[PoseRows::index(self.joint, float)] = value;
        }
    }
}
