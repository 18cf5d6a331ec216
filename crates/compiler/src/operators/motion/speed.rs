//! Closed-loop control of speed and turn rate.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{Diagnostic, MapEach, Type};
use kinerig_playback::{PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{
    Child, Clock, EvalContext, Node, OutputSlot, Port, StateHandle, Status, Tick, UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};
use kinerig_solve::speed_control::{Goal, SpeedController, TICK};

use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const SPEED_CONTROL: PoseBuiltin = (
    &Descriptor::new(
        "speed-control",
        "Measures the root motion that its pose yields over a stride, with what the host did to the root, and adjusts \
         the playback rate and its `steer` output until speed and turn meet their goals. A pose that plays in place \
         goes back to rate 1.",
        &[&[
            Attribute::pose("pose", "The pose, whose clips have root motion.").required(),
            Attribute::port("speed", Type::Float, "The goal, in metres a second over the ground.").required(),
            Attribute::port("turn", Type::Float, "The goal, in radians a second to the left.").unit(Unit::Angle),
            Attribute::constant("min-rate", Type::Float, "The least playback rate.").or("0.5"),
            Attribute::constant("max-rate", Type::Float, "The greatest.").or("2"),
            Attribute::new("mirrored", Kind::Flag, "Counts turns to the right.").or("false"),
        ]],
    )
    .role(Role::Pose)
    .outputs(&[
        Output::new("rate", Type::Float, "The playback rate.").resting_at(1.0),
        Output::new("steer", Type::Float, "Within ±1. Wire it to a blend space of turning clips below this operator."),
        Output::new("speed", Type::Float, "The speed that it measures."),
        Output::new("turn", Type::Float, "The turn rate that it measures.").unit(Unit::Angle),
        Output::new("limited", Type::Bool, "Whether a goal is out of reach, as against a wall or on an in-place clip."),
    ])
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>
<speed-control id="paced" pose="walk" speed="1.6"/>
<set-pose pose="paced"/>"#,
    ),
    speed_control,
);

/// In a longer frame, the controller acts only during this many seconds.
const MAX_CONTROLLED_TIME: f64 = 2.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Timing {
    /// The seconds of animation since the last decision.
    since: Clock,
    /// The last frame in which it moved, for how long, and how far.
    frame: f32,
    dt: f32,
    step: RootMotionDelta,
}

struct SpeedControl {
    pose: Child,
    speed: Port,
    turn: Option<Port>,
    rates: [f32; 2],
    /// −1 if it is mirrored, else 1.
    side: f32,
    timing: StateHandle<Timing>,
    controller: StateHandle<SpeedController>,
    outputs: [OutputSlot; 5],
    steer: Option<usize>,
}

fn speed_control(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let pose = cx.pose(item, "pose");
    let rates = ["min-rate", "max-rate"].map_each(|name| cx.read.float(item, name).unwrap_or(1.0));
    if !(0.01 <= rates[0] && rates[0] <= rates[1] && rates[1] <= 100.0) {
        cx.read.report(item.element.error("`min-rate` and `max-rate` must be in that order, within 0.01…100"));
    }
    let turn = cx.optional_port(item, "turn");
    let steer = cx.live_output("steer");
    if turn.is_some() && steer.is_none() {
        let warning = Diagnostic::warning("`turn` has no effect, since nothing reads this operator's `steer`");
        cx.read.report(warning.at(&item.element.span).with_help("wire `steer` to a `<blend-space>` of turning clips"));
    }
    let outputs = ["rate", "steer", "speed", "turn", "limited"].map(|name| cx.output_slot(name));
    let speed = cx.port(item, "speed");
    let timing = cx.state("timing");
    let controller = cx.state("pace");
    let side = if cx.read.flag(item, "mirrored") { -1.0 } else { 1.0 };
    Arc::new(SpeedControl { pose, side, speed, turn, rates, timing, controller, outputs, steer })
}

impl Node for SpeedControl {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut timing = eval.get(&self.timing);
        if tick.start.is_some() || eval.edit(&self.controller).rate <= 0.0 {
            eval.edit(&self.controller).restart();
            timing = Timing::zeroed();
        }
        let unmirrored = |step: RootMotionDelta| RootMotionDelta { yaw: step.yaw * self.side, ..step };
        let slip = unmirrored(eval.host_root_delta);
        let scale = eval.scale;
        let [min_rate, max_rate] = self.rates;
        if timing.frame != eval.frame && tick.dt > 0.0 {
            if timing.dt > 0.0 {
                // The root's scale lengthens a step, and leaves its turn as it is.
                let own = RootMotionDelta { yaw: timing.step.yaw, ..timing.step * scale };
                eval.edit(&self.controller).observe_host(own, slip, timing.dt);
            }
            timing.frame = eval.frame;
            timing.dt = 0.0;
            timing.step = RootMotionDelta::ZERO;
        }
        let turn = self.turn.as_ref().map(|turn| eval.float(turn).clamp(-1e3, 1e3));
        let goal = Goal { speed: eval.float(&self.speed).clamp(0.0, 1e6), turn, rates: self.rates, scale };

        // Decisions fall at fixed times of the animation, so that the frame rate does not change them.
        let mut moved = UpdateResult::default();
        let mut left = tick.dt;
        let mut start = tick.start;
        loop {
            let controller = eval.edit(&self.controller);
            controller.rate = controller.rate.clamp(min_rate, max_rate);
            let rate = f64::from(controller.rate);
            let steer = controller.steer;
            self.steer.into_iter().for_each(|offset| eval.data[offset] = steer);
            let due = (TICK - timing.since.get()).max(0.0) / rate;
            let decides = due <= left && left > 0.0 && tick.dt - left < MAX_CONTROLLED_TIME && eval.may_split_frame();
            let dt = if decides { due } else { left };
            let slice = self.pose.advance(
                eval,
                Tick { dt, rate: tick.rate * rate, tempo: None, start: start.take(), ..tick.last(left) },
            );
            moved = moved.then(slice);
            left -= dt;
            timing.since = Clock::new(if decides { 0.0 } else { (timing.since.get() + dt * rate).min(TICK) });
            // A slice that outlasts its tick would pass for a burst of speed.
            let counted = if dt > due { (due / dt) as f32 } else { 1.0 };
            eval.edit(&self.controller).observe(unmirrored(slice.step) * counted, slice.replaced_share, dt as f32);
            if decides {
                let Status { period, is_loop, .. } = self.pose.status(eval);
                eval.edit(&self.controller).end_tick(goal, if is_loop { period / tick.rate } else { 0.0 });
            }
            if left <= 0.0 {
                break;
            }
        }
        eval.put(&self.timing, Timing { dt: timing.dt + tick.dt as f32, step: timing.step + moved.step, ..timing });
        let controller = eval.edit(&self.controller);
        let values = [controller.rate, controller.steer, controller.speed, controller.turn, controller.limited];
        self.outputs.into_iter().zip(values).for_each(|(output, value)| eval.set_output(output, value));
        moved
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.pose.sample(eval, ahead, out)
    }

    /// The status has no period, since no node above this one can set its speed.
    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        Status { period: 0.0, ..self.pose.status(eval) }
    }
}
