//! Bends a clip's root motion so that it ends at a target.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_math::{V3, WIDTH};
use kinerig_playback::{Chain, CompressedClip, PoseRows, RootMotionDelta, Sampler};
use kinerig_runtime::pose_tree::{
    Child, EvalContext, Node, OutputSlot, Port, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, Descriptor, Output, Role, Unit};
use kinerig_solve::ik::{clamp_length, ramp};
use kinerig_solve::steering::{relative_to_yaw, wrap_angle};

use super::bearing;
use crate::bind::{PointPort, PoseNodeContext, TypedElement};
use crate::operators::motion::non_negative;
use crate::registry::PoseBuiltin;

pub(crate) const MOTION_WARP: PoseBuiltin = (
    &Descriptor::new(
        "motion-warp",
        "Bends a clip's root motion over a window, so that the root is at a target when that ends. It spends the \
         correction where the feet are in the air.",
        &[&[
            Attribute::pose("pose", "A clip with root motion, or a pose that is led by one.").required(),
            Attribute::port("target", Type::Vec3, "Where the root ends, in world space. It may move.")
                .required()
                .unit(Unit::Length),
            Attribute::port(
                "facing",
                Type::Vec3,
                "The way that it then faces; left out or zero, as the clip turns it.",
            ),
            Attribute::constant("from", Type::Float, "The clip's time at which the window starts; else its start.")
                .unit(Unit::Time),
            Attribute::constant("to", Type::Float, "That at which it ends; else its end.").unit(Unit::Time),
            Attribute::constant(
                "max-speed",
                Type::Float,
                "The most that it adds to the root's speed, in metres a second.",
            )
            .or("30"),
            Attribute::port("active", Type::Bool, "While it is false, the clip plays as it is.").or("true"),
        ]],
    )
    .role(Role::Pose)
    .outputs(&[Output::new(
        "gap",
        Type::Float,
        "The correction that is still to be made. After the window, how far from the target it ended.",
    )
    .unit(Unit::Length)])
    .example(
        r#"<clip id="walk" clip="walk" root-motion="true"/>
<motion-warp id="warped" pose="walk" target="0.5 0.2 1.8" facing="1 0 1" from="0.1s"/>
<set-pose pose="warped"/>"#,
    ),
    motion_warp,
);

/// The feet are looked at this many times a second, and at most this often in all.
const SAMPLE_RATE: f64 = 60.0;
const MAX_SAMPLES: usize = 2048;
/// A foot is planted below the first speed and in the air above the second, in legs a second.
const FOOT_SPEEDS: [f32; 2] = [0.4, 1.0];
/// A flight of this many seconds takes nearly all of the correction.
const FULL_FLIGHT: f32 = 0.15;
/// Beside such a flight, the shares of a moment with some foot in the air, and with none.
const STEP_SHARE: f32 = 0.005;
const STANDING_SHARE: f32 = 1e-4;
/// The rest of the window is predicted in this many arcs.
const ARCS: usize = 6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// The last frame in which it moved the root, and how far.
    frame: f32,
    moved: RootMotionDelta,
    gap: f32,
}

struct MotionWarp {
    pose: Child,
    target: PointPort,
    facing: Option<Port>,
    active: Port,
    /// In seconds from the start of the clip's range.
    window: [f64; 2],
    /// At even times through the window, the share of the correction that is left.
    shares_left: Vec<f32>,
    max_speed: f32,
    state: StateHandle<State>,
    gap: OutputSlot,
}

/// For each of `count` even spans of the window, how far each foot is in the air, within 0…1.
fn feet_in_air(cx: &PoseNodeContext<'_>, clip: &CompressedClip, window: [f64; 2], count: usize) -> Vec<Vec<f32>> {
    let host = cx.skeleton_info();
    let body = host.body();
    let feet = body.legs.iter().map(|leg| [leg.end, leg.tip()].map_each(|joint| Chain::new(&host.skeleton, joint)));
    let feet = feet.collect_vec();
    let span = (window[1] - window[0]) / count as f64;
    let mut pose = PoseRows::new(&host.rest_pose(), cx.pose_shape().1 * WIDTH);
    let mut sampler = Sampler::default();
    let mut places_at = |time: f64| {
        clip.sample(&mut sampler, time, &mut pose);
        feet.iter().map(|foot| [0, 1].map_each(|part| host.axes.measure(foot[part].origin(&pose)))).collect_vec()
    };
    let mut before = places_at(window[0]);
    let in_air = |index: usize| {
        let time = window[0] + span * index as f64;
        let step = clip.travel(time, time + span);
        let after = places_at(time + span);
        let speed = |from: V3<f32>, to: V3<f32>| {
            let [x, z] = relative_to_yaw([to.x, to.z], -step.yaw);
            (step.chord() + V3::new(x, to.y, z) - from).length() / (span as f32 * body.leg_length * host.axes.unit)
        };
        let slowest = |(from, to): (&[V3<f32>; 2], &[V3<f32>; 2])| speed(from[0], to[0]).min(speed(from[1], to[1]));
        let speeds = before.iter().zip(&after).map(slowest);
        let in_air = speeds.map(|speed| ramp(speed, FOOT_SPEEDS[0], FOOT_SPEEDS[1])).collect_vec();
        before = after;
        in_air
    };
    (0..count).map(in_air).collect_vec()
}

/// See [`MotionWarp::shares_left`].
fn shares_left(cx: &PoseNodeContext<'_>, clip: &CompressedClip, window: [f64; 2]) -> Vec<f32> {
    /// The spans to each side over which the correction sets in and dies away.
    const EASING: usize = 2;
    let seconds = window[1] - window[0];
    let count = ((seconds * SAMPLE_RATE) as usize).clamp(1, MAX_SAMPLES);
    let feet = feet_in_air(cx, clip, window, count);
    let flights = feet.iter().map(|feet| feet.iter().copied().fold(1.0, f32::min)).collect_vec();
    let flight_time = flights.iter().sum::<f32>() * seconds as f32 / count as f32;
    let step_share = STEP_SHARE + 1.0 - ramp(flight_time, 0.0, FULL_FLIGHT);
    let share = |index: usize| {
        let near = index.saturating_sub(EASING)..(index + EASING + 1).min(count);
        let flight = flights[near.clone()].iter().sum::<f32>() / near.len() as f32 * flights[index];
        let step = feet[near.clone()].iter().map(|feet| feet.iter().copied().fold(0.0, f32::max)).sum::<f32>();
        flight + step_share * step / near.len() as f32 + STANDING_SHARE
    };
    let mut left = vec![0.0; count + 1];
    for index in (0..count).rev() {
        left[index] = left[index + 1] + share(index);
    }
    left
}

/// The window, within the clip. A time outside it is reported.
fn window(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, clip: Option<&CompressedClip>) -> [f64; 2] {
    let (start, length) = clip.map_or((0.0, f64::INFINITY), |clip| (clip.from, clip.length));
    let window = [("from", 0.0), ("to", length)].map_each(|(name, default)| {
        let Some(time) = cx.read.float(item, name).map(|time| f64::from(time - start)) else { return default };
        if !(-1e-3..=length + 1e-3).contains(&time) {
            let range = format!("{start} s to {} s", start + length as f32);
            let error = item.error_at(name, format!("`{name}` lies outside the clip's range, {range}"));
            cx.read.report(error.with_help("times count from the clip's own start, whatever its `from` is"));
        }
        time.clamp(0.0, length)
    });
    if window[1] - window[0] < 1e-3 && !cx.read.has_errors() {
        cx.read.report(item.element.error("the window is empty: `to` must lie after `from`"));
    }
    window
}

fn motion_warp(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let pose = cx.pose(item, "pose");
    let clip = pose.typical_clip().filter(|typical| typical.cycles == 1).map(|typical| typical.clip);
    if clip.is_none() && cx.has_model() && !cx.read.has_errors() {
        let error = item.error_at("pose", "this pose is led by no clip, so it has no end to bring to the target");
        cx.read.report(error.with_help("give a `<clip>` that names one of the model's clips or a `src`"));
    }
    let window = window(cx, item, clip);
    let shares_left = clip.filter(|_| window[1] > window[0]).map(|clip| shares_left(cx, clip, window));
    Arc::new(MotionWarp {
        target: cx.point_port(item, "target"),
        facing: cx.optional_port(item, "facing"),
        active: cx.port(item, "active"),
        window,
        shares_left: shares_left.unwrap_or_default(),
        max_speed: non_negative(cx, item, "max-speed"),
        state: cx.state("warp"),
        gap: cx.output_slot("gap"),
        pose,
    })
}

impl MotionWarp {
    fn share_left(&self, time: f64) -> f32 {
        let spans = self.shares_left.len() - 1;
        let place = ((time - self.window[0]) / (self.window[1] - self.window[0])).clamp(0.0, 1.0) * spans as f64;
        let index = (place as usize).min(spans - 1);
        kinerig_math::Real::mix(self.shares_left[index], self.shares_left[index + 1], (place - index as f64) as f32)
    }

    /// The clip's own `step` between two of its times, with its share of the correction, and the gap that is then left.
    /// `moved` is how far the root has come in this frame.
    fn warp(
        &self,
        eval: &mut EvalContext<'_>,
        clip: &CompressedClip,
        [before, now]: [f64; 2],
        [moved, step]: [RootMotionDelta; 2],
        dt: f32,
    ) -> (RootMotionDelta, f32) {
        let end = self.window[1];
        let left = self.share_left(before);
        let share = |from: f64, to: f64| (self.share_left(from) - self.share_left(to)) / left;
        // Past the window's end, the arcs lead back to it.
        let time_of = |arc: usize| now + (end - now) * arc as f64 / ARCS as f64;
        let arcs: [RootMotionDelta; ARCS] = std::array::from_fn(|arc| clip.travel(time_of(arc), time_of(arc + 1)));
        let yaw = arcs.iter().fold(moved.yaw + step.yaw, |yaw, arc| yaw + arc.yaw);
        let facing = self.facing.as_ref().and_then(|port| bearing(eval, port));
        let turn = facing.map_or(0.0, |facing| wrap_angle(facing - yaw));

        let step = RootMotionDelta { yaw: step.yaw + turn * share(before, now), ..step };
        let mut place = V3::ZERO;
        let mut heading = 0.0;
        let mut follow = |arc: RootMotionDelta| {
            let chord = arc.chord();
            let [x, z] = relative_to_yaw([chord.x, chord.z], -heading);
            place = place + V3::new(x, chord.y, z);
            heading += arc.yaw;
        };
        follow(moved);
        follow(step);
        for (index, arc) in arcs.into_iter().enumerate() {
            follow(RootMotionDelta { yaw: arc.yaw + turn * share(time_of(index), time_of(index + 1)), ..arc });
        }
        let target = self.target.point(eval);
        let error = eval.to_root(target, true) - place;
        let correction = clamp_length(error * share(before, now), self.max_speed * dt);
        let warped = step + RootMotionDelta::along(correction, moved.yaw, step.yaw);
        (RootMotionDelta { yaw: step.yaw, ..warped }, (error - correction).length() * eval.scale)
    }
}

impl Node for MotionWarp {
    fn advance(&self, eval: &mut EvalContext<'_>, mut tick: Tick) -> UpdateResult {
        let Some(TypicalClip { clip, .. }) = self.pose.typical_clip() else { return self.pose.advance(eval, tick) };
        let mut state = eval.get(&self.state);
        if let Some(start) = tick.start.take() {
            self.pose.advance(eval, tick.entering(start));
            state = State::zeroed();
        }
        if state.frame != eval.frame {
            state = State { frame: eval.frame, moved: RootMotionDelta::ZERO, ..state };
        }
        let before = self.pose.status(eval).phase * clip.length;
        let mut update = self.pose.advance(eval, tick);
        let Status { phase, is_loop, .. } = self.pose.status(eval);
        let mut now = phase * clip.length;
        if is_loop && now < before - 0.5 * clip.length {
            now += clip.length;
        }
        if before < self.window[1] && before <= now && self.share_left(before) > 0.0 && eval.is_true(&self.active) {
            let (step, gap) = self.warp(eval, clip, [before, now], [state.moved, update.step], tick.dt as f32);
            if (step.x + step.y + step.z + step.yaw).is_finite() {
                update.step = step;
            }
            state.gap = gap;
        }
        eval.put(&self.state, State { moved: state.moved.then(update.step), ..state });
        eval.set_output(self.gap, state.gap);
        update
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.pose.sample(eval, ahead, out)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.pose.status(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.pose.typical_clip()
    }
}
