//! Lengthens or shortens a pose's steps, with its root motion.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, Limb, MapEach, Type};
use kinerig_math::{Q, Real, V3};
use kinerig_playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta, SkeletonInfo};
use kinerig_runtime::pose_tree::{
    Child, EvalContext, Node, OutputSlot, Port, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, Descriptor, Output, Role, Unit};
use kinerig_solve::ik::ramp;
use kinerig_solve::ik::two_bone::{self, Crossing, OVERSTRETCHED_SINE};
use kinerig_solve::spring::lag_fraction;

use super::MeanVelocity;
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::non_negative;
use crate::registry::PoseBuiltin;

pub(crate) const STRIDE_WARP: PoseBuiltin = (
    &Descriptor::new(
        "stride-warp",
        "Scales a pose's steps and its root motion alike, so that it goes at another speed with the same cadence and its \
         feet do not slide. The hips sink where a leg could not reach.",
        &[&[
            Attribute::pose("pose", "The pose.").required(),
            Attribute::port("speed", Type::Float, "The goal, in metres a second. The pose needs root motion."),
            Attribute::port("scale", Type::Float, "In place of `speed`: a factor on the length of a step."),
            Attribute::constant("min-scale", Type::Float, "The least factor.").or("0.4"),
            Attribute::constant("max-scale", Type::Float, "The greatest.").or("1.5"),
            Attribute::constant("half-life", Type::Float, "The time in which the factor goes half of the way to a new one.")
                .or("100ms")
                .unit(Unit::Time),
        ]],
    )
    .role(Role::Pose)
    .outputs(&[
        Output::new("scale", Type::Float, "The factor.").resting_at(1.0),
        Output::new("gap", Type::Float, "How much faster the goal is than the limits allow, or minus how much slower."),
    ])
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>
<stride-warp id="paced" pose="walk" scale="1.2 + 0.2 * sin(time)"/>
<set-pose pose="paced"/>"#,
    ),
    stride_warp,
);

/// Between these speeds of the pose, in legs a second, it goes from standing to taking steps.
const STEPPING_SPEEDS: [f32; 2] = [0.1, 0.4];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    velocity: MeanVelocity,
    /// The factor less 1.
    excess: f32,
}

struct Leg {
    /// To the hip, the knee and the ankle.
    chains: [Chain; 3],
    /// To its toes, which stay still for the longest while it is planted.
    tip: Chain,
    /// Where its hip is at rest, which is what a step is scaled about.
    centre: V3<f32>,
    /// The way that its shin swings from straight, in the thigh's axes.
    fold: V3<f32>,
}

struct StrideWarp {
    pose: Child,
    goal: Port,
    is_speed: bool,
    scales: [f32; 2],
    half_life: f32,
    hips: Option<Chain>,
    legs: Vec<Leg>,
    axes: CharacterAxes,
    /// In metres.
    leg_length: f32,
    state: StateHandle<State>,
    outputs: [OutputSlot; 2],
}

fn stride_warp(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let pose = cx.pose(item, "pose");
    let [speed, scale] = ["speed", "scale"].map_each(|name| cx.optional_port(item, name));
    if speed.is_some() == scale.is_some() {
        cx.read.report(item.element.error("`<stride-warp>` needs either `speed` or `scale`"));
    }
    let scales = ["min-scale", "max-scale"].map_each(|name| cx.read.float(item, name).unwrap_or(1.0));
    if !(0.0..=1.0).contains(&scales[0]) || !(1.0..=4.0).contains(&scales[1]) {
        cx.read.report(item.element.error("`min-scale` must lie within 0…1, and `max-scale` within 1…4"));
    }
    let host = cx.skeleton_info();
    let body = host.body();
    Arc::new(StrideWarp {
        pose,
        is_speed: speed.is_some(),
        goal: speed.or(scale).unwrap_or_default(),
        scales,
        half_life: non_negative(cx, item, "half-life"),
        hips: host.hips().map(|hips| Chain::new(&host.skeleton, hips)),
        legs: body.legs.iter().map(|leg| Leg::new(host, leg)).collect_vec(),
        axes: host.axes,
        leg_length: Some(body.leg_length * host.axes.unit).filter(|length| length.is_normal()).unwrap_or(1.0),
        state: cx.state("stride"),
        outputs: ["scale", "gap"].map_each(|name| cx.output_slot(name)),
    })
}

impl Leg {
    fn new(host: &SkeletonInfo, leg: &Limb) -> Self {
        let joints = [leg.upper, leg.lower, leg.end];
        let [hip, knee, ankle] = joints.map_each(|joint| host.rest[joint].matrix.origin);
        let bend = (ankle - knee).normalized_or(V3::ZERO).reject_from_normalized((knee - hip).normalized_or(V3::ZERO));
        let fold = if bend.length() > OVERSTRETCHED_SINE { bend } else { (-host.body().forward).into() };
        Self {
            chains: joints.map_each(|joint| Chain::new(&host.skeleton, joint)),
            tip: Chain::new(&host.skeleton, leg.tip()),
            centre: hip,
            fold: host.rest[leg.upper].matrix.inverse_vector(fold),
        }
    }

    fn places(&self, pose: &PoseRows) -> [V3<f32>; 3] {
        [0, 1, 2].map_each(|joint| self.chains[joint].origin(pose))
    }

    /// Moves the ankle by `shift`, and leaves the foot turned as it is.
    fn move_foot(&self, pose: &mut PoseRows, shift: V3<f32>) {
        let [hip, knee, ankle] = self.places(pose);
        let fold = self.chains[0].model_transform(pose).matrix.vector(self.fold).normalized_or(V3::ZERO);
        let target = ankle + shift - hip;
        let limb = two_bone::Limb { upper: knee - hip, lower: ankle - knee, fold };
        let bend = limb.bend_to(target.length(), OVERSTRETCHED_SINE, Crossing::ThroughStraight);
        let swing = Q::arc(bend.axis, target.normalized_or(bend.axis), bend.hinge);
        self.chains[1].turn(pose, bend.turn);
        self.chains[0].turn(pose, swing);
        self.chains[2].turn(pose, (swing * bend.turn).conjugate());
    }
}

impl StrideWarp {
    /// How far the hips must sink for a leg to reach an ankle that has moved by `shift` with no straighter a knee.
    fn sinking(&self, [hip, knee, ankle]: [V3<f32>; 3], shift: V3<f32>) -> f32 {
        let reach = ankle - hip;
        let height = -reach.dot(self.axes.up);
        let growth = (reach + shift).dot(reach + shift) - reach.dot(reach);
        let needed = height - (height * height - growth).max(0.0).sqrt();
        // A leg that is well bent has length to spare.
        let straightness = reach.length() * ((knee - hip).length() + (ankle - knee).length()).reciprocal_or(0.0);
        needed.max(0.0) * ramp(straightness, 0.7, 0.95)
    }
}

impl Node for StrideWarp {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut update = self.pose.advance(eval, tick);
        let mut state = if tick.start.is_some() { State::zeroed() } else { eval.get(&self.state) };
        let is_first = state.velocity.elapsed == 0.0;
        state.velocity.observe(update.step, tick.dt as f32);
        let goal = Real::max(eval.float(&self.goal), 0.0).min(1e6);
        let speed = state.velocity.get().distance();
        let unit = if self.is_speed { speed * eval.scale } else { 1.0 };
        let scale = Real::clamp(goal / unit.max(1e-6), self.scales[0], self.scales[1]);
        let stepping = ramp(speed / self.leg_length, STEPPING_SPEEDS[0], STEPPING_SPEEDS[1]);
        let excess = (scale - 1.0) * if self.is_speed { stepping } else { 1.0 };
        state.excess =
            state.excess.mix(excess, if is_first { 1.0 } else { lag_fraction(tick.dt as f32, self.half_life) });
        eval.put(&self.state, state);
        eval.set_output(self.outputs[0], 1.0 + state.excess);
        eval.set_output(self.outputs[1], goal - (1.0 + excess) * unit);
        update.step = scaled(update.step, &state);
        update
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let velocity = self.pose.sample(eval, ahead, out);
        let state = eval.get(&self.state);
        let Some(hips) = self.hips.as_ref().filter(|_| state.excess != 0.0) else { return velocity };
        let direction = self.axes.vector(direction(&state)) * self.axes.unit;
        let shift = |leg: &Leg, pose: &PoseRows| {
            direction * ((leg.tip.origin(pose) - leg.centre).dot(direction) * state.excess)
        };
        // The root of the squares rounds the corner where one leg takes over from another.
        let mut squares = 0.0;
        for leg in &self.legs {
            let sinking = self.sinking(leg.places(out), shift(leg, out));
            squares += sinking * sinking;
        }
        let rise = self.axes.up * squares.sqrt();
        hips.shift(out, -rise);
        for leg in &self.legs {
            let shift = shift(leg, out) + rise;
            leg.move_foot(out, shift);
        }
        scaled(velocity, &state)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.pose.status(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.pose.typical_clip()
    }
}

/// The way that the pose travels, to the left and forward. One that plays in place is taken to go forward.
fn direction(state: &State) -> V3<f32> {
    let RootMotionDelta { x, z, .. } = state.velocity.get();
    V3::new(x, 0.0, z + 0.02).normalized_or(V3::axis(2))
}

/// Root motion, scaled as the steps are.
fn scaled(step: RootMotionDelta, state: &State) -> RootMotionDelta {
    let direction = direction(state);
    let added = direction * ((step.x * direction.x + step.z * direction.z) * state.excess);
    RootMotionDelta { x: step.x + added.x, z: step.z + added.z, ..step }
}
