//! Where poses enter a tree, are shared, and leave it.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::Type;
use kinerig_anim::playback::{PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{AssetInput, Child, EvalContext, Node, StateHandle, Status, Tick, UpdateResult};
use kinerig_runtime::{Attribute, Descriptor, Role, Unit};
use kinerig_solve::inertialization::Decay;

use super::amount;
use super::switch::Inertia;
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

/// Hides the changes of asset inputs, for all the clips below it at once.
struct Swapper {
    pose: Child,
    inputs: Vec<AssetInput>,
    inertia: Inertia,
    duration: f32,
}

fn set_pose(grow: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let pose = grow.pose(item, "pose");
    let inputs = grow.assets();
    if inputs.is_empty() {
        return pose;
    }
    Arc::new(Swapper { pose, inputs, inertia: Inertia::new(grow), duration: amount(grow, item, "swap") })
}

impl Node for Swapper {
    fn advance(&self, play: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        if tick.start.is_some() {
            self.inertia.clear(play);
        } else if self.inputs.iter().any(|&input| play.is_swapped(input)) {
            play.sees_old_assets = true;
            let sample = |play: &mut EvalContext<'_>, ahead, out: &mut PoseRows| self.pose.sample(play, ahead, out);
            let decay = Decay { is_spring: false, duration: self.duration };
            self.inertia.bridge(play, decay, sample, |play| play.sees_old_assets = false);
        }
        let moved = self.pose.advance(play, tick);
        self.inertia.advance(play, tick.dt, moved)
    }

    fn sample(&self, play: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.pose.sample(play, ahead, out) + self.inertia.apply(play, ahead, out)
    }

    fn status(&self, play: &mut EvalContext<'_>) -> Status {
        self.pose.status(play)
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
    |grow, _| {
        grow.use_input_pose();
        let (blocks, _, key) = grow.pose_shape();
        let poses = grow.floats(&format!("poses {key}"), 2 * blocks * size_of::<pose::Block>() / 4);
        Arc::new(InputPose { poses, state: grow.state(&format!("frames {key}")) })
    },
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Seen {
    /// The frame of the newer pose, which half of the floats holds it, and the time since the older one.
    frame: f32,
    half: f32,
    dt: f32,
}

/// It keeps the last two poses, so that a transition from it knows its velocity.
struct InputPose {
    poses: Range<usize>,
    state: StateHandle<Seen>,
}

impl InputPose {
    fn half(&self, is_second: bool) -> Range<usize> {
        let middle = self.poses.start + self.poses.len() / 2;
        if is_second { middle..self.poses.end } else { self.poses.start..middle }
    }
}

impl Node for InputPose {
    fn advance(&self, play: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut seen = play.get(&self.state);
        if tick.start.is_some() || seen.frame == 0.0 {
            seen.dt = 0.0;
        } else if seen.frame != play.frame && play.dt > 0.0 {
            seen.half = f32::from(seen.half == 0.0);
            seen.dt = play.dt;
        }
        play.put(&self.state, Seen { frame: play.frame, ..seen });
        play.with_pose(|play, input| {
            play.read_input(input);
            let newer = &mut play.data[self.half(seen.half != 0.0)];
            newer.copy_from_slice(&input.floats()[..newer.len()]);
        });
        UpdateResult::default()
    }

    fn sample(&self, play: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let seen = play.get(&self.state);
        let count = self.poses.len() / 2;
        if seen.frame == 0.0 {
            play.read_input(out);
            return RootMotionDelta::ZERO;
        }
        out.floats_mut()[..count].copy_from_slice(&play.data[self.half(seen.half != 0.0)]);
        if ahead != 0.0 && seen.dt > 0.0 {
            play.with_pose(|play, older| {
                older.floats_mut()[..count].copy_from_slice(&play.data[self.half(seen.half == 0.0)]);
                older.copy_scalars(out);
                pose::mix(play.set, out, older, (-ahead / seen.dt).clamp(-8.0, 8.0), true);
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
    |grow, item| Arc::new(Cache { pose: grow.pose(item, "pose"), cache: grow.cache(), state: grow.state("shared") }),
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Shared {
    /// The frame in which it last advanced, and what that gave.
    frame: f32,
    step: RootMotionDelta,
    phase: f32,
    /// Negative for never.
    remaining: f32,
    is_loop: f32,
}

struct Cache {
    pose: Child,
    cache: usize,
    state: StateHandle<Shared>,
}

impl Node for Cache {
    fn advance(&self, play: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut shared = play.get(&self.state);
        let is_running = shared.frame != 0.0 && play.is_this_or_last_frame(shared.frame);
        let is_due = shared.frame != play.frame && (tick.dt > 0.0 || play.dt == 0.0) && !play.is_probing;
        // Entering takes no time, so the frame's step waits for the first consumer that moves on.
        if is_due || !is_running {
            let own = Tick::frame(if is_due { play.dt.into() } else { 0.0 }, !is_running);
            let step = self.pose.advance(play, own).step;
            let status = self.pose.status(play);
            let remaining = if status.remaining.is_finite() { status.remaining as f32 } else { -1.0 };
            let frame = if is_due { play.frame } else { play.last_frame() };
            shared = Shared { frame, step, phase: status.phase as f32, remaining, is_loop: status.is_loop.into() };
            play.put(&self.state, shared);
        }
        UpdateResult { step: (shared.step * (tick.dt as f32 / play.dt)).finite_or_zero(), novelty: 0.0 }
    }

    fn sample(&self, play: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        play.cached(self.cache, out, |play, out| self.pose.sample(play, ahead, out))
    }

    fn status(&self, play: &mut EvalContext<'_>) -> Status {
        let Shared { phase, remaining, is_loop, .. } = play.get(&self.state);
        let remaining = if remaining < 0.0 { f64::INFINITY } else { remaining.into() };
        Status { period: 0.0, phase: f64::from(phase).clamp(0.0, 1.0), remaining, is_loop: is_loop != 0.0 }
    }
}
