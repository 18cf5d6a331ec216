//! Turns a pose's legs and its root motion away from where its chest faces.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{BodyKind, CollectVec, MapEach, Type};
use kinerig_math::{Real, V3};
use kinerig_playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{
    Child, EvalContext, Node, OutputSlot, Port, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, Descriptor, Output, Role, Unit};
use kinerig_solve::ik::ramp;
use kinerig_solve::spring;
use kinerig_solve::steering::wrap_angle;

use super::{MeanVelocity, bearing, turned};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::non_negative;
use crate::registry::PoseBuiltin;

pub(crate) const ORIENTATION_WARP: PoseBuiltin = (
    &Descriptor::new(
        "orientation-warp",
        "Turns a pose's legs and its root motion to one side, while its root and its chest face on.",
        &[&[
            Attribute::pose("pose", "The pose.").required(),
            Attribute::port("direction", Type::Vec3, "The way to travel, in world space. At zero the legs turn back."),
            Attribute::port(
                "facing",
                Type::Vec3,
                "In place of `direction`, for a pose that steers itself: the way that the root is to face, in world \
                 space. The pose's own turn away from that goes to the legs.",
            ),
            Attribute::constant("max-angle", Type::Float, "The most that the legs turn.")
                .or("100deg")
                .unit(Unit::Angle),
            Attribute::constant(
                "hips",
                Type::Float,
                "The share of that which a person's hips take; the thighs add the rest.",
            )
            .or("0.6"),
            Attribute::constant(
                "half-life",
                Type::Float,
                "The time in which it goes half of the way to a new direction.",
            )
            .or("120ms")
            .unit(Unit::Time),
        ]],
    )
    .role(Role::Pose)
    .outputs(&[
        Output::new("angle", Type::Float, "How far the legs are turned to the left.").unit(Unit::Angle),
        Output::new("gap", Type::Float, "How much further to the left they would have to turn.").unit(Unit::Angle),
    ])
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>
<orientation-warp id="strafe" pose="walk" direction="vec3(sin(time), 0, 1)"/>
<set-pose pose="strafe"/>"#,
    ),
    orientation_warp,
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    velocity: MeanVelocity,
    /// How far the legs are turned to the left.
    angle: f32,
    /// The rate of what follows its goal: that angle, or with `facing` the root's yaw.
    rate: f32,
    /// The last frame in which it advanced, and how far it has turned the root in that.
    frame: f32,
    yaw: f32,
    /// 1 once it has advanced.
    has_started: f32,
}

struct OrientationWarp {
    pose: Child,
    goal: Port,
    holds_facing: bool,
    max_angle: f32,
    stiffness: f32,
    hips: Option<Chain>,
    /// Joints in their order down the skeleton, each with its share of the angle.
    turns: Vec<(Chain, f32)>,
    axes: CharacterAxes,
    state: StateHandle<State>,
    outputs: [OutputSlot; 2],
}

fn orientation_warp(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let pose = cx.pose(item, "pose");
    let [direction, facing] = ["direction", "facing"].map_each(|name| cx.optional_port(item, name));
    if direction.is_some() == facing.is_some() {
        cx.read.report(item.element.error("`<orientation-warp>` needs either `direction` or `facing`"));
    }
    let share = cx.read.float(item, "hips").unwrap_or(1.0);
    if !(0.0..=1.0).contains(&share) {
        cx.read.report(item.error_at("hips", "`hips` must lie within 0…1"));
    }
    let host = cx.skeleton_info();
    let body = host.body();
    let chain = |joint: usize| Chain::new(&host.skeleton, joint);
    // An animal's legs are far apart, so all of it turns but for its neck.
    let is_human = body.kind == BodyKind::Humanoid && !body.spine.is_empty();
    let share = if is_human { share } else { 1.0 };
    let twisted = if is_human { &body.spine } else { &body.neck };
    let mut turns = Vec::from_iter(host.hips().map(|hips| (chain(hips), share)));
    // Some skeletons hang their legs from the spine.
    let twisted = twisted.iter().filter(|&&joint| {
        !is_human || !body.legs.iter().any(|leg| host.skeleton.ancestry(leg.upper).any(|above| above == joint))
    });
    let twisted = twisted.collect_vec();
    turns.extend(twisted.iter().map(|&&joint| (chain(joint), -share / twisted.len() as f32)));
    turns.extend(body.legs.iter().filter(|_| is_human).map(|leg| (chain(leg.upper), 1.0 - share)));
    Arc::new(OrientationWarp {
        pose,
        holds_facing: facing.is_some(),
        goal: direction.or(facing).unwrap_or_default(),
        max_angle: non_negative(cx, item, "max-angle"),
        stiffness: spring::stiffness(non_negative(cx, item, "half-life").max(1e-3)),
        hips: host.hips().map(chain),
        turns,
        axes: host.axes,
        state: cx.state("turn"),
        outputs: ["angle", "gap"].map_each(|name| cx.output_slot(name)),
    })
}

impl OrientationWarp {
    /// Turns the legs towards `direction`. Gives the angle that is wanted too.
    fn follow_direction(&self, eval: &mut EvalContext<'_>, tick: Tick, state: &mut State) -> (UpdateResult, f32) {
        let mut update = self.pose.advance(eval, tick);
        state.velocity.observe(update.step, tick.dt as f32);
        // A pose that plays in place is taken to go forward.
        let own = state.velocity.get();
        let own_bearing = Real::atan2(own.x, own.z) * ramp(own.distance(), 0.05, 0.3);
        let wanted = bearing(eval, &self.goal).map_or(0.0, |goal| wrap_angle(goal - state.yaw - own_bearing));
        // Straight back either side would do, so the legs stay on theirs.
        let is_behind = wanted.abs() > 0.9 * std::f32::consts::PI && state.angle != 0.0;
        let goal =
            Real::clamp(if is_behind { wanted.copysign(state.angle) } else { wanted }, -self.max_angle, self.max_angle);
        let before = if state.has_started == 0.0 { goal } else { state.angle };
        let (offset, rate) = spring::advance((before - goal, state.rate), self.stiffness, tick.dt as f32);
        state.angle = goal + offset;
        state.rate = rate;
        update.step = turned(update.step, 0.5 * (before + state.angle));
        (update, wanted)
    }

    /// Turns the root towards `facing`, and leaves the rest of the pose's turn to the legs. The pose sees a root that
    /// faces as they do.
    fn hold_facing(&self, eval: &mut EvalContext<'_>, tick: Tick, state: &mut State) -> (UpdateResult, f32) {
        let before = state.angle;
        let host_root_delta = eval.host_root_delta;
        let root_yaw = eval.root_yaw;
        eval.host_root_delta = turned(host_root_delta, -before);
        eval.root_yaw += state.yaw + before;
        let mut update = self.pose.advance(eval, tick);
        eval.host_root_delta = host_root_delta;
        eval.root_yaw = root_yaw;

        let legs = before + update.step.yaw;
        let goal = bearing(eval, &self.goal).map_or(legs, |goal| wrap_angle(goal - state.yaw));
        let (offset, rate) = spring::advance((-goal, state.rate), self.stiffness, tick.dt as f32);
        state.angle = Real::clamp(legs - goal - offset, -self.max_angle, self.max_angle);
        state.rate = rate;
        let chord = update.step.chord();
        update.step = RootMotionDelta::along(chord, -before, legs - state.angle).finite_or_zero();
        (update, legs - goal)
    }
}

impl Node for OrientationWarp {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut state = if tick.start.is_some() { State::zeroed() } else { eval.get(&self.state) };
        if state.frame != eval.frame {
            state = State { frame: eval.frame, yaw: 0.0, ..state };
        }
        let (update, wanted) = match self.holds_facing {
            true => self.hold_facing(eval, tick, &mut state),
            false => self.follow_direction(eval, tick, &mut state),
        };
        eval.put(&self.state, State { yaw: state.yaw + update.step.yaw, has_started: 1.0, ..state });
        eval.set_output(self.outputs[0], state.angle);
        eval.set_output(self.outputs[1], wanted - Real::clamp(wanted, -self.max_angle, self.max_angle));
        update
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let velocity = self.pose.sample(eval, ahead, out);
        let angle = eval.get(&self.state).angle;
        let Some(hips) = self.hips.as_ref().filter(|_| angle != 0.0) else { return velocity };
        let place: V3<f32> = hips.origin(out);
        hips.shift(out, self.axes.turn(angle).rotate(place) - place);
        for (chain, share) in &self.turns {
            chain.turn(out, self.axes.turn(angle * share));
        }
        turned(velocity, angle)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.pose.status(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.pose.typical_clip()
    }
}
