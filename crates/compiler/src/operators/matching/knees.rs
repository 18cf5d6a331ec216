//! Keeps a blend from bending a knee backwards.
//!
//! The offset of a jump decays at its own pace. If the new clip straightens a knee sooner than that, what is left of the
//! offset would take the knee past straight.

use kinerig_anim::{BodyKind, Limb, MapEach};
use kinerig_math::{Q, Real, V3};
use kinerig_playback::{PoseRows, SkeletonInfo};
use kinerig_runtime::pose_tree::{EvalContext, StateHandle};
use kinerig_solve::ik::ramp;
use kinerig_solve::ik::two_bone::soften_reach;

use crate::bind::PoseNodeContext;

/// The sine of how far a blend may freely take a knee past straight, or past where the playing clip has it, and that of
/// the further zone in which it is stopped.
const FREE_SINE: f32 = 0.01;
const ZONE_SINE: f32 = 0.03;
/// The seconds in which a knee's limit goes over from what it was before a jump to that of the new clip.
const HANDOVER_TIME: f32 = 0.2;

pub(super) struct Knees {
    knees: [Knee; 2],
    /// Each one's limit at the last jump.
    limits: StateHandle<[f32; 2]>,
}

impl Knees {
    /// Those of a person who stands at rest. Nothing says which way any other knee folds.
    pub fn new(cx: &PoseNodeContext<'_>) -> Option<Self> {
        let host = cx.skeleton_info();
        let body = host.body();
        let [left, right] = body.legs[..] else { return None };
        (body.kind == BodyKind::Humanoid && body.stands_at_rest).then(|| Self {
            knees: [left, right].map_each(|leg| Knee::new(host, leg)),
            limits: cx.state("knee limits"),
        })
    }

    pub fn joints(&self) -> [usize; 2] {
        [self.knees[0].joint, self.knees[1].joint]
    }

    /// The sine of each one's bend, which is negative past straight.
    pub fn bends(&self, pose: &PoseRows) -> [f32; 2] {
        [self.knees[0].bend(pose), self.knees[1].bend(pose)]
    }

    /// How far past straight each may freely be, `elapsed` seconds after a jump.
    fn limits(&self, eval: &EvalContext<'_>, playing: [f32; 2], elapsed: f32) -> [f32; 2] {
        let before = eval.get(&self.limits);
        let handover = ramp(elapsed, 0.0, HANDOVER_TIME);
        [0, 1].map_each(|side| before[side].mix((-playing[side]).max(0.0) + FREE_SINE, handover))
    }

    /// Keeps the limits that hold just before a jump, so that the jump does not snap a knee to other ones.
    pub fn note_jump(&self, eval: &mut EvalContext<'_>, playing: &PoseRows, elapsed: Option<f32>) {
        let limits = self.limits(eval, self.bends(playing), elapsed.unwrap_or(HANDOVER_TIME));
        eval.put(&self.limits, limits);
    }

    /// Limits a blended pose, given the [`Knees::bends`] of the playing one.
    pub fn limit(&self, eval: &EvalContext<'_>, pose: &mut PoseRows, playing: [f32; 2], elapsed: f32) {
        for (knee, limit) in self.knees.iter().zip(self.limits(eval, playing, elapsed)) {
            knee.limit(pose, limit);
        }
    }
}

/// A knee, with unit vectors in the axes of its parent.
struct Knee {
    joint: usize,
    /// The way that the shin swings as it bends, and the axis of that swing.
    fold: V3<f32>,
    hinge: V3<f32>,
    /// The shin, before the knee's rotation.
    shin: V3<f32>,
}

impl Knee {
    fn new(host: &SkeletonInfo, leg: Limb) -> Self {
        let parent = host.parent_transform(&host.rest, leg.lower).matrix;
        let direction = |vector: V3<f32>| parent.inverse_vector(vector).normalized_or(V3::ZERO);
        let [hip, knee, ankle] = [leg.upper, leg.lower, leg.end].map_each(|joint| host.rest[joint].matrix.origin);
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

    fn bend(&self, pose: &PoseRows) -> f32 {
        pose.rotation(self.joint).rotate(self.shin).dot(self.fold)
    }

    /// Stops it softly, from the sine `start` past straight on.
    fn limit(&self, pose: &mut PoseRows, start: f32) {
        let past = -self.bend(pose);
        if past <= start {
            return;
        }
        let allowed = soften_reach(past, start, start + ZONE_SINE);
        let shin_at = |past: f32| self.fold.cross(self.hinge) * (1.0 - past * past).max(0.0).sqrt() - self.fold * past;
        let rotation = Q::arc(shin_at(past), shin_at(allowed), self.hinge) * pose.rotation(self.joint);
        for (float, value) in (3..7).zip([rotation.x, rotation.y, rotation.z, rotation.w]) {
            pose.floats_mut()[PoseRows::index(self.joint, float)] = value;
        }
    }
}
