//! Moves the root so that blends and added turns do not drag a planted foot.

use bytemuck::{Pod, Zeroable};
use kinerig_math::V3;
use kinerig_playback::RootMotionDelta;
use kinerig_playback::matching::MAX_FEET;
use kinerig_runtime::pose_tree::{EvalContext, StateHandle};

use crate::bind::{PoseNodeContext, TypedElement};

/// The clip's stride is settled if its velocity is within this share of the wanted one, and has been for this many
/// metres.
const SETTLED_SHARE: f32 = 0.35;
const SETTLING_DISTANCE: f32 = 1.0;
/// The metres that the root may be taken back: less than the hips sway, or more in a settled stride, where a short hitch
/// shows less than a foot that slips.
const MAX_RETREAT: f32 = 0.008;
const MAX_SETTLED_RETREAT: f32 = 0.055;
/// The cosine beyond which the root is going against a direction of its own accord, as it is before it turns about.
const OPPOSED: f32 = -0.3;

/// For each foot, to the left and forward of the root.
pub(super) type FootPlaces = [[f32; 2]; MAX_FEET];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// For each direction that is guarded, how far the root is behind the furthest that it has been.
    retreats: [f32; 3],
    /// The metres to go until the stride is settled.
    until_settled: f32,
}

pub(super) struct Anchor {
    /// Planted feet are anchored at the levels of detail below this one.
    lods: u32,
    state: StateHandle<State>,
}

/// The feet in one slice of a frame.
pub(super) struct Feet {
    pub places: FootPlaces,
    /// How far the blend has moved each in this slice.
    pub drifts: FootPlaces,
    pub contacts: [f32; MAX_FEET],
}

/// The root's motion in one slice of a frame.
pub(super) struct Stride {
    /// The playing clip's own, and what blends and turns add to it.
    pub own: RootMotionDelta,
    pub added: RootMotionDelta,
    /// Over the ground: the move at the wanted velocity, and that of the simulated body, which lags it.
    pub wanted: V3<f32>,
    pub simulated: V3<f32>,
}

fn over_ground(step: RootMotionDelta) -> V3<f32> {
    V3::new(step.x, 0.0, step.z)
}

impl Anchor {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Self {
        let lods = match (cx.read.flag(item, "anchor"), cx.read.integer(item, "anchor-lod")) {
            (true, lod) => lod.map_or(u32::MAX, |lod| lod.saturating_add(1).max(0) as u32),
            (false, _) => 0,
        };
        Self { lods, state: cx.state("anchor") }
    }

    pub fn is_on(&self, eval: &EvalContext<'_>) -> bool {
        eval.lod.min(u32::MAX - 1) < self.lods
    }

    pub fn restart(&self, eval: &mut EvalContext<'_>) {
        eval.put(&self.state, State::zeroed());
    }

    /// The move of the root that keeps the planted feet as still as the clip has them.
    pub fn pull(&self, eval: &mut EvalContext<'_>, feet: &Feet, stride: &Stride) -> V3<f32> {
        let added = stride.added;
        let total = feet.contacts.iter().map(|contact| contact * contact).sum::<f32>().max(0.25);
        let mut pull = V3::ZERO;
        for (([x, z], drift), contact) in feet.places.into_iter().zip(feet.drifts).zip(feet.contacts) {
            let dragged = V3::new(added.x + added.yaw * z + drift[0], 0.0, added.z - added.yaw * x + drift[1]);
            pull = pull - dragged * (contact * contact / total);
        }
        self.limit(eval, pull, stride)
    }

    /// The pull may halt the root, but not take it back from where it faces, was going, or is asked to go.
    fn limit(&self, eval: &mut EvalContext<'_>, mut pull: V3<f32>, stride: &Stride) -> V3<f32> {
        let free = over_ground(stride.own + stride.added);
        let is_as_wanted = (over_ground(stride.own) - stride.wanted).length() < SETTLED_SHARE * stride.wanted.length();
        let state = eval.edit(&self.state);
        state.until_settled =
            if is_as_wanted { (state.until_settled - stride.own.distance()).max(0.0) } else { SETTLING_DISTANCE };
        let most = if state.until_settled > 0.0 { MAX_RETREAT } else { MAX_SETTLED_RETREAT };
        for (way, retreat) in [V3::axis(2), stride.simulated, stride.wanted].into_iter().zip(&mut state.retreats) {
            let way = way.normalized_or(V3::ZERO);
            if free.dot(way) < OPPOSED * free.length() && stride.wanted != V3::ZERO {
                continue;
            }
            let progress = free.dot(way).max(0.0);
            let room = progress + (most - *retreat).max(0.0);
            pull = pull - way * (pull.dot(way) + room).min(0.0);
            // Unlike `clamp`, `max` turns a NaN into 0.
            let behind = (*retreat - progress - pull.dot(way)).max(0.0);
            *retreat = behind.min(MAX_SETTLED_RETREAT);
        }
        pull
    }
}
