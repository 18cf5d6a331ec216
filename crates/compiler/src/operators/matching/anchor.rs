//! Moves the root so that blends and added turns do not drag a planted foot.

use bytemuck::{Pod, Zeroable};
use kinerig_anim::MapEach;
use kinerig_math::V3;
use kinerig_playback::matching::MAX_FEET;
use kinerig_playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{EvalContext, StateHandle};
use kinerig_solve::ik::{clamp_length, horizontal_part};
use kinerig_solve::steering::relative_to_yaw;

use crate::bind::{PoseNodeContext, TypedElement};

/// The clip's stride is settled if its velocity is within this share of the wanted one, and has been for this many
/// metres.
const SETTLED_SHARE: f32 = 0.35;
const SETTLING_DISTANCE: f32 = 1.0;
/// In metres a second.
const MAX_SPEED: f32 = 3.0;
/// The hips turn about from when their way has the first cosine to the wanted one, until it has the second.
const TURNING_ABOUT: [f32; 2] = [-0.3, 0.5];

/// How hard the root may be pulled.
struct Bounds {
    /// In metres a second squared.
    acceleration: f32,
    /// The legs that the hips may be taken back, and the seconds in which they come to a halt there.
    retreat: f32,
    halting_time: f32,
}

/// Starts, turns and stops join poses that are far apart, and holding a foot through that would throw the body about. The
/// hips change their speed as fast as a runner's do, and go back by less than they sway.
const IN_MANOEUVRE: Bounds = Bounds { acceleration: 25.0, retreat: 0.01, halting_time: 0.03 };
/// In a settled stride a short hitch shows less than a foot that slips.
const IN_STRIDE: Bounds = Bounds { acceleration: 1e4, retreat: 0.061, halting_time: 0.0 };
/// The seconds in which a foot comes to be held that a jump plants, outside a settled stride.
const ARRIVAL_TIME: f32 = 0.3;

/// For each foot, to the left and forward of the root.
pub(super) type FootPlaces = [[f32; 2]; MAX_FEET];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// For each direction that is guarded, how far the hips are behind the furthest that they have been.
    retreats: [f32; 3],
    is_turning_about: f32,
    /// The metres to go until the stride is settled.
    until_settled: f32,
    /// The velocity of the pull, and where the hips are, to the left of the root and forward.
    velocity: [f32; 2],
    hips: [f32; 2],
    /// How firmly each foot is held, and how far it still is from arriving where a jump has planted it, within 0…1.
    holds: [f32; MAX_FEET],
    arrivals: [f32; MAX_FEET],
}

pub(super) struct Anchor {
    /// Planted feet are anchored at the levels of detail below this one.
    lods: u32,
    /// The hips, and the direction to their left in their own axes.
    hips: Option<(Chain, V3<f32>)>,
    /// The length of a leg, in metres.
    size: f32,
    state: StateHandle<State>,
}

/// Where the hips are over the ground, and the direction that they face.
#[derive(Clone, Copy)]
pub(super) struct Hips {
    place: V3<f32>,
    facing: V3<f32>,
}

/// The feet and the hips in one slice of a frame.
pub(super) struct Feet {
    pub places: FootPlaces,
    /// How far the blend has moved each in this slice.
    pub drifts: FootPlaces,
    pub contacts: [f32; MAX_FEET],
    pub hips: Hips,
}

/// The root's motion in one slice of a frame.
pub(super) struct Stride {
    pub dt: f32,
    /// The playing clip's own, and what blends and turns add to it.
    pub own: RootMotionDelta,
    pub added: RootMotionDelta,
    /// Over the ground: the move at the wanted velocity, and that of the simulated body, which lags it.
    pub wanted: V3<f32>,
    pub simulated: V3<f32>,
}

pub(super) fn over_ground([x, z]: [f32; 2]) -> V3<f32> {
    V3::new(x, 0.0, z)
}

impl Anchor {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Self {
        let lods = match (cx.read.flag(item, "anchor"), cx.read.integer(item, "anchor-lod")) {
            (true, lod) => lod.map_or(u32::MAX, |lod| lod.saturating_add(1).max(0) as u32),
            (false, _) => 0,
        };
        let host = cx.skeleton_info();
        let left = match host.body().legs[..] {
            [left, right, ..] => host.rest[left.upper].matrix.origin - host.rest[right.upper].matrix.origin,
            _ => host.axes.vector(V3::axis(0)),
        };
        let hips = |joint| (Chain::new(&host.skeleton, joint), host.rest[joint].matrix.inverse_vector(left));
        let size = Some(host.body().leg_length * host.axes.unit).filter(|size| size.is_normal()).unwrap_or(1.0);
        Self { lods, hips: host.hips().map(hips), size, state: cx.state("anchor") }
    }

    /// Those of a pose. The root stands in for them in a settled stride, where they keep near it, or if none are known.
    pub fn hips(&self, eval: &mut EvalContext<'_>, pose: &PoseRows, axes: CharacterAxes) -> Hips {
        let is_settled = eval.edit(&self.state).until_settled == 0.0;
        let Some((chain, left)) = self.hips.as_ref().filter(|_| !is_settled) else {
            return Hips { place: V3::ZERO, facing: V3::axis(2) };
        };
        let matrix = chain.model_transform(pose).matrix;
        let facing = axes.measure(matrix.vector(*left)).cross(V3::axis(1));
        Hips { place: horizontal_part(axes.measure(matrix.origin)), facing }
    }

    pub fn is_on(&self, eval: &EvalContext<'_>) -> bool {
        eval.lod.min(u32::MAX - 1) < self.lods
    }

    pub fn restart(&self, eval: &mut EvalContext<'_>) {
        eval.put(&self.state, State::zeroed());
    }

    /// A foot that a jump plants was in the air, and is held only as it arrives.
    pub fn note_jump(&self, eval: &mut EvalContext<'_>) {
        let state = eval.edit(&self.state);
        state.arrivals = state.holds.map_each(|hold| 1.0 - hold);
    }

    /// The move of the root that keeps the planted feet as still as the clip has them, as far as a body could make it.
    pub fn pull(&self, eval: &mut EvalContext<'_>, feet: &Feet, stride: &Stride) -> V3<f32> {
        let Stride { dt, own, added, .. } = *stride;
        let state = eval.edit(&self.state);
        let error = over_ground([own.x, own.z]) - stride.wanted;
        state.until_settled = match error.length() < SETTLED_SHARE * stride.wanted.length() {
            true => (state.until_settled - own.distance()).max(0.0),
            false => SETTLING_DISTANCE,
        };
        let mut dragged = V3::ZERO;
        let mut total = 0.0;
        for (foot, contact) in feet.contacts.into_iter().enumerate() {
            state.arrivals[foot] =
                if contact > 0.0 { (state.arrivals[foot] - dt / ARRIVAL_TIME).max(0.0) } else { 0.0 };
            state.holds[foot] =
                if state.until_settled > 0.0 { contact.min(1.0 - state.arrivals[foot]) } else { contact };
            let weight = state.holds[foot] * state.holds[foot];
            let [x, z] = feet.places[foot];
            let turned = over_ground([added.x + added.yaw * z, added.z - added.yaw * x]);
            dragged = dragged + (turned + over_ground(feet.drifts[foot])) * weight;
            total += weight;
        }
        let wanted = dragged * (-1.0 / (total.max(0.25) * dt));
        let last = over_ground(state.velocity);
        let change = clamp_length(wanted - last, state.bounds().acceleration * dt);
        let velocity = clamp_length(last + change, MAX_SPEED);
        let pull = state.limit(velocity * dt, feet.hips, stride, self.size);
        let velocity = relative_to_yaw([pull.x / dt, pull.z / dt], own.yaw + added.yaw);
        state.velocity = if (velocity[0] + velocity[1]).is_finite() { velocity } else { [0.0; 2] };
        pull
    }
}

impl State {
    fn bounds(&self) -> Bounds {
        if self.until_settled > 0.0 { IN_MANOEUVRE } else { IN_STRIDE }
    }

    /// The pull may halt the hips, but not take them back from where they were going, are asked to go, or face,
    /// beyond what the clip does.
    fn limit(&mut self, mut pull: V3<f32>, hips: Hips, stride: &Stride, size: f32) -> V3<f32> {
        let moved = stride.own + stride.added;
        let before = over_ground(std::mem::replace(&mut self.hips, [hips.place.x, hips.place.z]));
        let sway = if before == V3::ZERO || hips.place == V3::ZERO { V3::ZERO } else { hips.place - before };
        let travel = over_ground([moved.x, moved.z]);
        let free = travel + sway + V3::axis(1).cross(hips.place) * moved.yaw;
        let own = over_ground([stride.own.x, stride.own.z]);
        let bounds = self.bounds();
        // A body that turns about goes against the wanted direction for a while.
        let cosine = TURNING_ABOUT[usize::from(self.is_turning_about != 0.0)];
        let is_turning_about = travel.dot(stride.wanted) < cosine * travel.length() * stride.wanted.length();
        self.is_turning_about = is_turning_about.into();
        let steered = f32::from(!is_turning_about);
        let ways = [stride.simulated * steered, stride.wanted * steered, hips.facing];
        for (way, retreat) in ways.into_iter().zip(&mut self.retreats) {
            let way = way.normalized_or(V3::ZERO);
            let progress = (free.dot(way) - own.dot(way).min(0.0)).max(0.0);
            let room = progress
                + (size * bounds.retreat - *retreat).max(0.0) * (stride.dt / (stride.dt + bounds.halting_time));
            pull = pull - way * (pull.dot(way) + room).min(0.0);
            // Unlike `clamp`, `max` turns a NaN into 0.
            let behind = (*retreat - progress - pull.dot(way)).max(0.0);
            *retreat = behind.min(size * IN_STRIDE.retreat);
        }
        pull
    }
}
