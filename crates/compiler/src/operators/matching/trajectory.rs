//! Where the character has been, and where it is asked to go.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::playback::RootMotionDelta;
use kinerig_math::{Real, V3};
use kinerig_runtime::pose_tree::{EvalContext, Port, StateHandle};
use kinerig_solve::spring;
use kinerig_solve::steering::{DesiredMotion, SimulationState, seen_from, wrapped};

use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::amount;

const MOST_POINTS: usize = 16;
/// The past is kept in steps of this many seconds, for up to this many steps.
const TICK: f32 = 1.0 / 30.0;
const MOST_TICKS: usize = 96;
/// Below this many metres a second, a velocity gives no facing.
const AIMLESS: f32 = 0.05;

struct Point {
    time: f32,
    position: Port,
    facing: Option<Port>,
}

/// The operator's ports that say where to go.
pub(super) struct Goals {
    velocity: Port,
    facing: Option<Port>,
    position: Option<Port>,
    points: Vec<Point>,
    stiffness: [f32; 2],
}

/// One frame's goals, in the root's axes and at the character's own size.
#[derive(Clone, Copy)]
pub(super) struct Trajectory {
    velocity: [f32; 2],
    /// `None` to keep the facing that it has.
    yaw: Option<f32>,
    /// Whether the facing only follows from the velocity.
    pub faces_travel: bool,
    pub position: Option<[f32; 2]>,
    /// Time, left, forward and yaw.
    points: [[f32; 4]; MOST_POINTS],
    count: usize,
    stiffness: [f32; 2],
    /// The wanted velocity and facing in the world, to tell when they change.
    pub asked: [f32; 4],
}

fn bearing([x, z]: [f32; 2]) -> Option<f32> {
    (x * x + z * z > AIMLESS * AIMLESS).then(|| Real::atan2(x, z))
}

impl Goals {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Self {
        let mut points = Vec::<Point>::new();
        for point in item.children("point") {
            let time = amount(cx, point, "time");
            if time <= points.last().map_or(0.0, |last| last.time) || points.len() >= MOST_POINTS {
                cx.read
                    .report(point.error_at("time", "up to 16 points must lie ahead, each later than the one before"));
            }
            points.push(Point {
                time,
                position: cx.port(point, "position"),
                facing: cx.optional_port(point, "facing"),
            });
        }
        let [facing, position] = ["facing", "position"].map(|name| cx.optional_port(item, name));
        let stiffness =
            ["half-life", "turn-half-life"].map(|name| spring::stiffness(amount(cx, item, name).clamp(1e-3, 10.0)));
        Self { velocity: cx.port(item, "velocity"), facing, position, points, stiffness }
    }

    pub fn read(&self, eval: &mut EvalContext<'_>) -> Trajectory {
        let bounded = |v: V3<f32>| [v.x, v.z].map(|x| if x.is_nan() { 0.0 } else { x.clamp(-1e4, 1e4) });
        let direction = |eval: &mut EvalContext<'_>, port: &Port| {
            let world = eval.vector(port);
            (bounded(world), bounded(eval.to_root(world, false)))
        };
        let place = |eval: &mut EvalContext<'_>, port: &Port| {
            let world = eval.vector(port);
            bounded(eval.to_root(world, true))
        };
        let (asked, velocity) = direction(eval, &self.velocity);
        let (faced, facing) = self.facing.as_ref().map_or(([0.0; 2], [0.0; 2]), |port| direction(eval, port));
        let mut course = Trajectory {
            velocity,
            yaw: bearing(facing).or(bearing(velocity)),
            faces_travel: bearing(facing).is_none(),
            position: self.position.as_ref().map(|port| place(eval, port)),
            points: [[0.0; 4]; MOST_POINTS],
            count: self.points.len().min(MOST_POINTS),
            stiffness: self.stiffness,
            asked: [asked[0], asked[1], faced[0], faced[1]],
        };
        let start = course.position.unwrap_or_default();
        let mut last = [0.0, start[0], start[1], 0.0];
        for (point, slot) in self.points.iter().zip(&mut course.points) {
            let [x, z] = place(eval, &point.position);
            let span = point.time - last[0];
            let way = [(x - last[1]) / span, (z - last[2]) / span];
            let faced = point.facing.as_ref().and_then(|port| bearing(direction(eval, port).1));
            *slot = [point.time, x, z, last[3] + faced.or(bearing(way)).map_or(0.0, |yaw| wrapped(yaw - last[3]))];
            // The adjustments go by the first leg of the host's trajectory.
            if last[0] == 0.0 {
                course.velocity = way;
                course.yaw = Some(slot[3]);
                course.faces_travel = faced.is_none();
            }
            last = *slot;
        }
        course
    }
}

impl Trajectory {
    /// From where the root is after a move.
    pub fn after(mut self, step: RootMotionDelta) -> Self {
        let chord = step.chord();
        let seen = |x: f32, z: f32| seen_from([x - chord.x, z - chord.z], step.yaw);
        for point in &mut self.points[..self.count] {
            let [x, z] = seen(point[1], point[2]);
            *point = [point[0], x, z, point[3] - step.yaw];
        }
        let yaw = self.yaw.map(|yaw| yaw - step.yaw);
        let position = self.position.map(|[x, z]| seen(x, z));
        Self { velocity: seen_from(self.velocity, step.yaw), yaw, position, ..self }
    }

    pub fn wish(&self) -> DesiredMotion {
        DesiredMotion { velocity: self.velocity, yaw: self.yaw.unwrap_or(0.0), stiffness: self.stiffness }
    }

    /// The move from now to a time ahead.
    pub fn predict(&self, pilot: SimulationState, time: f32) -> RootMotionDelta {
        let start = self.position.unwrap_or_default();
        let points = &self.points[..self.count];
        if points.is_empty() {
            return pilot.predict(self.wish(), start, time);
        }
        // Past the last point it goes on as it went.
        let next = points.partition_point(|point| point[0] < time).min(points.len() - 1);
        let from = next.checked_sub(1).map_or([0.0, start[0], start[1], 0.0], |last| points[last]);
        let to = points[next];
        let t = (time - from[0]) / (to[0] - from[0]);
        RootMotionDelta::along(
            V3::new(from[1].mix(to[1], t), 0.0, from[2].mix(to[2], t)),
            0.0,
            wrapped(from[3].mix(to[3], t.min(1.0))),
        )
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Open {
    step: RootMotionDelta,
    elapsed: f32,
}

/// The root's recent steps, newest first. Being steps, they hold through a teleport and far from the origin.
pub(super) struct History {
    steps: Range<usize>,
    open: StateHandle<Open>,
}

impl History {
    pub fn new(cx: &PoseNodeContext<'_>, seconds: f32) -> Self {
        let ticks = ((seconds / TICK).ceil() as usize).min(MOST_TICKS);
        Self { steps: cx.floats("history", 4 * ticks), open: cx.state("recent") }
    }

    /// Takes the past to have been steady.
    pub fn restart(&self, eval: &mut EvalContext<'_>, velocity: RootMotionDelta) {
        bytemuck::cast_slice_mut(&mut eval.data[self.steps.clone()]).fill((velocity * TICK).finite_or_zero());
        eval.put(&self.open, Open::zeroed());
    }

    pub fn record(&self, eval: &mut EvalContext<'_>, step: RootMotionDelta, dt: f32) {
        if self.steps.is_empty() {
            return;
        }
        let mut open = eval.get(&self.open);
        let steps = bytemuck::cast_slice_mut::<_, RootMotionDelta>(&mut eval.data[self.steps.clone()]);
        let mut left = dt;
        for _ in 0..=steps.len() {
            let due = (TICK - open.elapsed).max(0.0);
            if due > left || dt == 0.0 {
                break;
            }
            steps.rotate_right(1);
            steps[0] = open.step.then(step * (due / dt)).finite_or_zero();
            open = Open::zeroed();
            left = left - due;
        }
        let left = left.min(TICK);
        eval.put(
            &self.open,
            Open {
                step: open.step.then(if dt > 0.0 { step * (left / dt) } else { step }),
                elapsed: open.elapsed + left,
            },
        );
    }

    /// Gives the move from now to a time behind.
    pub fn recall(&self, eval: &EvalContext<'_>) -> impl Fn(f32) -> RootMotionDelta + use<> {
        let open = eval.get(&self.open);
        let steps = bytemuck::cast_slice::<_, RootMotionDelta>(&eval.data[self.steps.clone()]);
        let mut moves = [open.step * -1.0; MOST_TICKS + 1];
        let count = steps.len();
        for (age, &step) in steps.iter().enumerate() {
            moves[age + 1] = moves[age].then(step * -1.0);
        }
        move |time: f32| match (-time - open.elapsed) / TICK {
            ticks if ticks < 0.0 => moves[0] * (-time / open.elapsed),
            ticks => moves[(ticks as usize).min(count)]
                .mix(moves[(ticks as usize).saturating_add(1).min(count)], ticks.fract()),
        }
    }
}
