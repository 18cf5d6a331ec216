//! Where the character has been, and where it is asked to go.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::MapEach;
use kinerig_math::{Real, V3};
use kinerig_playback::RootMotionDelta;
use kinerig_runtime::pose_tree::{EvalContext, Port, StateHandle};
use kinerig_solve::spring;
use kinerig_solve::steering::{DesiredMotion, SimulationState, relative_to_yaw, wrap_angle};

use super::library::{Pace, Wish};
use crate::bind::{PointPort, PoseNodeContext, TypedElement};
use crate::operators::motion::non_negative;

const MAX_POINTS: usize = 16;
/// The past is kept in steps of this many seconds, for up to this many steps.
const TICK: f32 = 1.0 / 30.0;
const MAX_TICKS: usize = 96;
/// Below this speed, in metres a second, a velocity gives no facing.
const MIN_FACING_SPEED: f32 = 0.05;

struct Point {
    time: f32,
    position: PointPort,
    facing: Option<Port>,
}

/// The operator's ports that say where to go.
pub(super) struct Goals {
    velocity: Port,
    facing: Option<Port>,
    position: Option<PointPort>,
    points: Vec<Point>,
    stiffness: [f32; 2],
}

/// One frame's goals, in the root's axes and at the character's own size.
#[derive(Clone, Copy)]
pub(super) struct Trajectory {
    velocity: [f32; 2],
    /// The wanted facing, or `None` to keep the present one.
    yaw: Option<f32>,
    /// Whether the facing only follows from the velocity.
    pub faces_travel: bool,
    pub position: Option<[f32; 2]>,
    /// The host's points: each one's time, distance to the left, distance forward, and yaw.
    points: [[f32; 4]; MAX_POINTS],
    count: usize,
    stiffness: [f32; 2],
    /// The wanted velocity and facing in the world, to tell when they change.
    pub world_goals: [f32; 4],
    pub pace: Pace,
}

fn bearing([x, z]: [f32; 2]) -> Option<f32> {
    (x * x + z * z > MIN_FACING_SPEED * MIN_FACING_SPEED).then(|| Real::atan2(x, z))
}

impl Goals {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Self {
        let mut points = Vec::<Point>::new();
        for point in item.children("point") {
            let time = non_negative(cx, point, "time");
            if time <= points.last().map_or(0.0, |last| last.time) || points.len() >= MAX_POINTS {
                cx.read
                    .report(point.error_at("time", "up to 16 points must lie ahead, each later than the one before"));
            }
            points.push(Point {
                time,
                position: cx.point_port(point, "position"),
                facing: cx.optional_port(point, "facing"),
            });
        }
        let facing = cx.optional_port(item, "facing");
        let position = item.has("position").then(|| cx.point_port(item, "position"));
        let stiffness = ["half-life", "turn-half-life"]
            .map_each(|name| spring::stiffness(non_negative(cx, item, name).clamp(1e-3, 10.0)));
        Self { velocity: cx.port(item, "velocity"), facing, position, points, stiffness }
    }

    pub fn read(&self, eval: &mut EvalContext<'_>) -> Trajectory {
        let bounded = |v: V3<f32>| [v.x, v.z].map_each(|x| if x.is_nan() { 0.0 } else { x.clamp(-1e4, 1e4) });
        let direction = |eval: &mut EvalContext<'_>, port: &Port| {
            let world = eval.vector(port);
            (bounded(world), bounded(eval.to_root(world, false)))
        };
        let position_of = |eval: &mut EvalContext<'_>, port: &PointPort| {
            let world = port.point(eval);
            bounded(eval.to_root(world, true))
        };
        let (world_goals, velocity) = direction(eval, &self.velocity);
        let (world_facing, facing) = self.facing.as_ref().map_or(([0.0; 2], [0.0; 2]), |port| direction(eval, port));
        let mut trajectory = Trajectory {
            velocity,
            yaw: bearing(facing).or(bearing(velocity)),
            faces_travel: bearing(facing).is_none(),
            position: self.position.as_ref().map(|port| position_of(eval, port)),
            points: [[0.0; 4]; MAX_POINTS],
            count: self.points.len().min(MAX_POINTS),
            stiffness: self.stiffness,
            world_goals: [world_goals[0], world_goals[1], world_facing[0], world_facing[1]],
            pace: Pace::zeroed(),
        };
        let start = trajectory.position.unwrap_or_default();
        let mut last = [0.0, start[0], start[1], 0.0];
        for (point, slot) in self.points.iter().zip(&mut trajectory.points) {
            let [x, z] = position_of(eval, &point.position);
            let span = point.time - last[0];
            let segment_velocity = [(x - last[1]) / span, (z - last[2]) / span];
            let world_facing = point.facing.as_ref().and_then(|port| bearing(direction(eval, port).1));
            *slot = [
                point.time,
                x,
                z,
                last[3] + world_facing.or(bearing(segment_velocity)).map_or(0.0, |yaw| wrap_angle(yaw - last[3])),
            ];
            // The rate and turn adjustments follow the first segment of the host's trajectory.
            if last[0] == 0.0 {
                trajectory.velocity = segment_velocity;
                trajectory.yaw = Some(slot[3]);
                trajectory.faces_travel = world_facing.is_none();
            }
            last = *slot;
        }
        trajectory
    }
}

impl Trajectory {
    /// The same trajectory, relative to where the root is after `step`.
    pub fn after(mut self, step: RootMotionDelta) -> Self {
        let chord = step.chord();
        let to_new_root = |x: f32, z: f32| relative_to_yaw([x - chord.x, z - chord.z], step.yaw);
        for point in &mut self.points[..self.count] {
            let [x, z] = to_new_root(point[1], point[2]);
            *point = [point[0], x, z, point[3] - step.yaw];
        }
        let yaw = self.yaw.map(|yaw| yaw - step.yaw);
        let position = self.position.map(|[x, z]| to_new_root(x, z));
        Self { velocity: relative_to_yaw(self.velocity, step.yaw), yaw, position, ..self }
    }

    pub fn desired_motion(&self) -> DesiredMotion {
        let yaw = self.yaw.map_or(0.0, |yaw| yaw + self.pace.turn);
        DesiredMotion { velocity: self.velocity, yaw, stiffness: self.stiffness }
    }

    pub fn speed(&self) -> f32 {
        V3::new(self.velocity[0], 0.0, self.velocity[1]).length()
    }

    pub fn wish(&self) -> Wish {
        let yaw = self.yaw.unwrap_or(0.0);
        Wish { velocity: relative_to_yaw(self.velocity, yaw), yaw }
    }

    /// The root's predicted motion from now to a time ahead.
    pub fn predict(&self, simulation: SimulationState, time: f32) -> RootMotionDelta {
        let start = self.position.unwrap_or_default();
        let points = &self.points[..self.count];
        if points.is_empty() {
            return simulation.predict(self.desired_motion(), start, time);
        }
        // Past the last point, the last segment is extrapolated.
        let next = points.partition_point(|point| point[0] < time).min(points.len() - 1);
        let from = next.checked_sub(1).map_or([0.0, start[0], start[1], 0.0], |last| points[last]);
        let to = points[next];
        let t = (time - from[0]) / (to[0] - from[0]);
        RootMotionDelta::along(
            V3::new(from[1].mix(to[1], t), 0.0, from[2].mix(to[2], t)),
            0.0,
            wrap_angle(from[3].mix(to[3], t.min(1.0)) + self.pace.turn),
        )
    }
}

/// The root's motion in the tick that has not ended yet.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PartialTick {
    step: RootMotionDelta,
    elapsed: f32,
}

/// The root's recent steps, newest first. They are relative, so they stay valid through a teleport and far from the
/// origin.
pub(super) struct History {
    steps: Range<usize>,
    partial: StateHandle<PartialTick>,
}

impl History {
    pub fn new(cx: &PoseNodeContext<'_>, seconds: f32) -> Self {
        let ticks = ((seconds / TICK).ceil() as usize).min(MAX_TICKS);
        Self { steps: cx.floats("history", 4 * ticks), partial: cx.state("recent") }
    }

    /// Fills the history as if the root had always moved at `velocity`.
    pub fn restart(&self, eval: &mut EvalContext<'_>, velocity: RootMotionDelta) {
        bytemuck::cast_slice_mut(&mut eval.data[self.steps.clone()]).fill((velocity * TICK).finite_or_zero());
        eval.put(&self.partial, PartialTick::zeroed());
    }

    pub fn record(&self, eval: &mut EvalContext<'_>, step: RootMotionDelta, dt: f32) {
        if self.steps.is_empty() {
            return;
        }
        let mut partial = eval.get(&self.partial);
        let steps = bytemuck::cast_slice_mut::<_, RootMotionDelta>(&mut eval.data[self.steps.clone()]);
        let mut left = dt;
        for _ in 0..=steps.len() {
            let due = (TICK - partial.elapsed).max(0.0);
            if due > left || dt == 0.0 {
                break;
            }
            steps.rotate_right(1);
            steps[0] = partial.step.then(step * (due / dt)).finite_or_zero();
            partial = PartialTick::zeroed();
            left -= due;
        }
        let left = left.min(TICK);
        eval.put(
            &self.partial,
            PartialTick {
                step: partial.step.then(if dt > 0.0 { step * (left / dt) } else { step }),
                elapsed: partial.elapsed + left,
            },
        );
    }

    /// Returns a function that gives the root's motion from now to a time in the past.
    pub fn recall(&self, eval: &EvalContext<'_>) -> impl Fn(f32) -> RootMotionDelta + use<> {
        let partial = eval.get(&self.partial);
        let steps = bytemuck::cast_slice::<_, RootMotionDelta>(&eval.data[self.steps.clone()]);
        let mut moves = [partial.step * -1.0; MAX_TICKS + 1];
        let count = steps.len();
        for (age, &step) in steps.iter().enumerate() {
            moves[age + 1] = moves[age].then(step * -1.0);
        }
        move |time: f32| match (-time - partial.elapsed) / TICK {
            ticks if ticks < 0.0 => moves[0] * (-time / partial.elapsed),
            ticks => moves[(ticks as usize).min(count)]
                .mix(moves[(ticks as usize).saturating_add(1).min(count)], ticks.fract()),
        }
    }
}
