//! Where poses enter a pose tree, are shared within it, and leave it.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::Type;
use kinerig_playback::{PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{AssetInput, Child, EvalContext, Node, StateHandle, Status, Tick, UpdateResult};
use kinerig_runtime::{Attribute, Descriptor, Role, Unit};
use kinerig_solve::inertialization::Decay;

use super::non_negative;
use super::switch::Inertializer;
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const SET_POSE: PoseBuiltin = (
    &Descriptor::new(
        "set-pose",
        "Makes a pose the character's, and moves the root by its root motion. It lies beneath every other writer of its \
         stage. Morphs and curves that no playing clip has stay as they are.",
        &[&[
            Attribute::pose("pose", "The pose.").required(),
            Attribute::constant("swap", Type::Float, "How long the change takes when the host sets other clips.")
                .or("200ms")
                .unit(Unit::Time),
        ]],
    )
    .role(Role::Root)
    .example(
        r#"<clip id="run" clip="run" loop="true" root-motion="true"/>
<set-pose pose="run"/>"#,
    ),
    set_pose,
);

/// Inertializes the jump when the host changes an asset input, for all the clips below it at once.
struct AssetSwap {
    pose: Child,
    inputs: Vec<AssetInput>,
    inertializer: Inertializer,
    duration: f32,
}

fn set_pose(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let pose = cx.pose(item, "pose");
    let inputs = cx.assets();
    if inputs.is_empty() {
        return pose;
    }
    Arc::new(AssetSwap { pose, inputs, inertializer: Inertializer::new(cx), duration: non_negative(cx, item, "swap") })
}

impl Node for AssetSwap {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        if tick.start.is_some() {
            self.inertializer.clear(eval);
        } else if self.inputs.iter().any(|&input| eval.is_asset_swapped(input)) {
            eval.sees_old_assets = true;
            let sample = |eval: &mut EvalContext<'_>, ahead, out: &mut PoseRows| self.pose.sample(eval, ahead, out);
            let decay = Decay { is_spring: false, duration: self.duration };
            self.inertializer.inertialize(eval, decay, sample, |eval| eval.sees_old_assets = false);
        }
        let moved = self.pose.advance(eval, tick);
        self.inertializer.advance(eval, tick.dt, moved)
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.pose.sample(eval, ahead, out) + self.inertializer.apply(eval, ahead, out)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.pose.status(eval)
    }
}

pub(crate) const INPUT_POSE: PoseBuiltin = (
    &Descriptor::new(
        "input-pose",
        "The pose as it entered the stage: the host's, or what earlier stages made of it.",
        &[],
    )
    .role(Role::Pose)
    .example(
        r#"<input-pose id="host"/>
<clip id="wave" clip="wave" loop="true"/>
<layer id="waving" pose="host" over="wave" weight="0.5"/>
<set-pose pose="waving"/>"#,
    ),
    |cx, _| {
        cx.use_input_pose();
        let (blocks, _, key) = cx.pose_shape();
        let poses = cx.floats(&format!("poses {key}"), 2 * blocks * size_of::<pose::Block>() / 4);
        Arc::new(InputPose { poses, state: cx.state(&format!("frames {key}")) })
    },
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct InputHistory {
    /// The frame of the newer pose, which half of the floats holds it, and the time since the older one.
    frame: f32,
    half: f32,
    dt: f32,
}

/// Plays the stage's input pose. It keeps the last two poses, so that a transition from it knows its velocity.
struct InputPose {
    poses: Range<usize>,
    state: StateHandle<InputHistory>,
}

impl InputPose {
    fn half(&self, is_second: bool) -> Range<usize> {
        let middle = self.poses.start + self.poses.len() / 2;
        if is_second { middle..self.poses.end } else { self.poses.start..middle }
    }
}

impl Node for InputPose {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut history = eval.get(&self.state);
        if tick.start.is_some() || history.frame == 0.0 {
            history.dt = 0.0;
        } else if history.frame != eval.frame && eval.dt > 0.0 {
            history.half = f32::from(history.half == 0.0);
            history.dt = eval.dt;
        }
        eval.put(&self.state, InputHistory { frame: eval.frame, ..history });
        eval.with_pose(|eval, input| {
            eval.read_input(input);
            let newer = &mut eval.data[self.half(history.half != 0.0)];
            newer.copy_from_slice(&input.floats()[..newer.len()]);
        });
        UpdateResult::default()
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let history = eval.get(&self.state);
        let count = self.poses.len() / 2;
        if history.frame == 0.0 {
            eval.read_input(out);
            return RootMotionDelta::ZERO;
        }
        out.floats_mut()[..count].copy_from_slice(&eval.data[self.half(history.half != 0.0)]);
        if ahead != 0.0 && history.dt > 0.0 {
            eval.with_pose(|eval, older| {
                older.floats_mut()[..count].copy_from_slice(&eval.data[self.half(history.half == 0.0)]);
                older.copy_scalars(out);
                pose::mix(eval.set, out, older, (-ahead / history.dt).clamp(-8.0, 8.0), true);
            });
        }
        RootMotionDelta::ZERO
    }

    fn status(&self, _: &mut EvalContext<'_>) -> Status {
        Status::ENDLESS
    }
}

pub(crate) const CACHE_POSE: PoseBuiltin = (
    &Descriptor::new(
        "cache-pose",
        "Lets any number of operators read one pose, which is played once. It keeps its own time: it takes no rate or \
         phase from them, and starts afresh only after a frame in which none was active.",
        &[&[Attribute::pose("pose", "The pose.").required()]],
    )
    .role(Role::Shared)
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>
<cache-pose id="legs" pose="walk"/>
<clip id="wave" clip="wave"/>
<layer id="waving" pose="legs" over="wave"><mask joint="arm"/></layer>
<blend id="half"><sample pose="legs"/><sample pose="waving"/></blend>
<set-pose pose="half"/>"#,
    ),
    |cx, item| Arc::new(Cache { pose: cx.pose(item, "pose"), cache: cx.cache(), state: cx.state("shared") }),
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CacheState {
    /// The frame in which it last advanced, and what that gave.
    frame: f32,
    step: RootMotionDelta,
    phase: f32,
    /// The seconds until the pose ends; negative if it never does.
    remaining: f32,
    is_loop: f32,
}

struct Cache {
    pose: Child,
    cache: usize,
    state: StateHandle<CacheState>,
}

impl Node for Cache {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut shared = eval.get(&self.state);
        let is_running = shared.frame != 0.0 && eval.is_this_or_last_frame(shared.frame);
        let is_due = shared.frame != eval.frame && (tick.dt > 0.0 || eval.dt == 0.0) && !eval.is_probing;
        // Entering takes no time, so the frame's step waits for the first consumer that moves on.
        if is_due || !is_running {
            let own = Tick::frame(if is_due { eval.dt.into() } else { 0.0 }, !is_running);
            let step = self.pose.advance(eval, own).step;
            let status = self.pose.status(eval);
            let remaining = if status.remaining.is_finite() { status.remaining as f32 } else { -1.0 };
            let frame = if is_due { eval.frame } else { eval.last_frame() };
            shared = CacheState { frame, step, phase: status.phase as f32, remaining, is_loop: status.is_loop.into() };
            eval.put(&self.state, shared);
        }
        UpdateResult { step: (shared.step * (tick.dt as f32 / eval.dt)).finite_or_zero(), replaced_share: 0.0 }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        eval.cached(self.cache, out, |eval, out| self.pose.sample(eval, ahead, out))
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        let CacheState { phase, remaining, is_loop, .. } = eval.get(&self.state);
        let remaining = if remaining < 0.0 { f64::INFINITY } else { remaining.into() };
        Status { period: 0.0, phase: f64::from(phase).clamp(0.0, 1.0), remaining, is_loop: is_loop != 0.0 }
    }
}
