//! The motion matching node: when to search, how a jump is blended, and how the root is adjusted.

use bytemuck::{Pod, Zeroable};
use kinerig_anim::matching::MAX_FEET;
use kinerig_anim::playback::pose::Blocks;
use kinerig_anim::playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta};
use kinerig_math::{Real, V3, WideRow};
use kinerig_runtime::pose_tree::{EvalContext, Node, OutputSlot, StateHandle, Status, Tick, UpdateResult};
use kinerig_solve::inertialization::{Decay, VELOCITY_DT};
use kinerig_solve::spring::lag_fraction;
use kinerig_solve::steering::{SimulationState, wrap_angle};

use super::library::{Advance, Library};
use super::query::{MeasuredPose, QueryInput};
use super::trajectory::{Goals, History, Trajectory};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::mask::per_joint_values;
use crate::operators::motion::non_negative;
use crate::operators::motion::switch::{Inertializer, measure_pose};

/// In a longer frame, searches run only during this many seconds.
const MAX_SEARCHED_TIME: f64 = 2.0;
/// The fraction of its facing error by which the root turns in a second, and the limit on that in radians a second.
const TURN_GAIN: f32 = 4.0;
const MAX_TURN_RATE: f32 = 1.5;
const RATE_HALF_LIFE: f32 = 0.25;
/// Tools get the predicted path as this many points, spread over the next second.
const PATH_POINTS: usize = 6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// The frame in which it last advanced; 0 before it has started.
    frame: f32,
    simulation: SimulationState,
    until_search: f32,
    /// [`Trajectory::world_goals`] at the last search.
    world_goals: [f32; 4],
    /// The adjusted playback rate and turn rate, which hold from one regular search to the next.
    rate: f32,
    turn: f32,
    /// `rate` times the parent node's rate.
    speed: f32,
    /// How far each foot of the blended pose is from that of the playing pose, to the left and forward.
    offsets: [[f32; 2]; MAX_FEET],
    /// 1 if `offsets` have not been kept up to date.
    offsets_are_stale: f32,
    cost: f32,
}

struct Adjustment {
    rates: [f32; 2],
    turn: f32,
    max_angle: Option<f32>,
    position_half_life: f32,
    max_distance: Option<f32>,
    /// Planted feet are anchored at the levels of detail below this one.
    anchored_lods: u32,
}

struct Outputs {
    /// For the left foot and the right.
    planted: [OutputSlot; 2],
    searched: OutputSlot,
    jumped: OutputSlot,
    cost: OutputSlot,
    time: OutputSlot,
    rate: OutputSlot,
}

pub(super) struct Matcher<L> {
    library: L,
    /// The blocks of joints that must be sampled to place the feet.
    legs: Blocks,
    goals: Goals,
    history: History,
    inertializer: Inertializer,
    is_spring: bool,
    adjust: Adjustment,
    interval: f32,
    lod_factor: f32,
    sharp_change: f32,
    queries_character: bool,
    axes: CharacterAxes,
    /// The data offset of a number within 0…1, from the character's seed, which staggers a crowd's searches.
    stagger: usize,
    state: StateHandle<State>,
    outputs: Outputs,
    /// The data offset of the predicted path's points, if the rig is inspectable.
    path: Option<usize>,
}

fn profile(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Box<[WideRow]> {
    let speed = |profile: TypedElement<'_>| {
        let share = cx.read.float(profile, "share").unwrap_or(1.0);
        if !(0.01..=1.0).contains(&share) {
            cx.read.report(profile.error_at("share", "`share` must lie within 0.01…1"));
        }
        1.0 / share
    };
    item.children("profile").next().map(|_| per_joint_values(cx, item, "profile", 1.0, speed)).unwrap_or_default()
}

impl<L: Library> Matcher<L> {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, library: L) -> Self {
        let number = |name| non_negative(cx, item, name);
        let optional = |name| item.has(name).then(|| non_negative(cx, item, name));
        let rates = ["min-rate", "max-rate"].map(number);
        if !(0.1 <= rates[0] && rates[0] <= 1.0 && 1.0 <= rates[1] && rates[1] <= 10.0) {
            cx.read.report(item.element.error("`min-rate` must lie within 0.1…1, and `max-rate` within 1…10"));
        }
        let follows = item.has("position");
        let adjust = Adjustment {
            rates,
            turn: number("turn-adjust"),
            max_angle: optional("max-angle"),
            position_half_life: if follows { number("position-half-life") } else { 0.0 },
            max_distance: follows.then(|| optional("max-distance")).flatten(),
            anchored_lods: match (cx.read.flag(item, "anchor"), cx.read.integer(item, "anchor-lod")) {
                (true, lod) => lod.map_or(u32::MAX, |lod| lod.saturating_add(1).max(0) as u32),
                (false, _) => 0,
            },
        };
        Self {
            legs: Blocks::containing(library.feet().iter().flat_map(Chain::joints)),
            goals: Goals::new(cx, item),
            history: History::new(cx, library.history_duration()),
            inertializer: Inertializer::new(cx).with_profile(profile(cx, item)),
            is_spring: cx.read.word(item, "blend") != "inertial",
            adjust,
            interval: number("interval").max(1.0 / 240.0),
            lod_factor: number("lod-factor").max(1.0),
            sharp_change: number("sharp-change"),
            queries_character: cx.read.word(item, "query") == "character",
            axes: cx.skeleton_info().axes,
            stagger: cx.seeded_offset(item) as usize,
            state: cx.state("steering"),
            outputs: Outputs {
                planted: ["left_planted", "right_planted"].map(|name| cx.output_slot(name)),
                searched: cx.output_slot("searched"),
                jumped: cx.output_slot("jumped"),
                cost: cx.output_slot("cost"),
                time: cx.output_slot("time"),
                rate: cx.output_slot("rate"),
            },
            path: cx.path(PATH_POINTS),
            library,
        }
    }

    fn interval(&self, eval: &EvalContext<'_>) -> f32 {
        (0..eval.lod.min(8)).fold(self.interval, |interval, _| (interval * self.lod_factor).min(60.0))
    }

    fn sample_faded(&self, eval: &mut EvalContext<'_>, speed: f32, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.library.sample_faded(eval, ahead, speed, self.inertializer.profile(), out);
        if eval.is_capturing { self.library.velocity(eval) * speed } else { RootMotionDelta::ZERO }
    }

    fn search(&self, eval: &mut EvalContext<'_>, state: &mut State, trajectory: &Trajectory, is_start: bool) {
        let speed = state.speed;
        let faded = |eval: &mut EvalContext<'_>, ahead, out: &mut PoseRows| self.sample_faded(eval, speed, ahead, out);
        let blended: Option<MeasuredPose> = match is_start {
            true => eval.outgoing_pose.take(),
            false if self.queries_character || self.library.measures_bones() => {
                Some(measure_pose(eval, -VELOCITY_DT, |eval, ahead, out| {
                    faded(eval, ahead, out) + self.inertializer.apply(eval, ahead, out)
                }))
            }
            false => None,
        };
        let playing = (self.queries_character && !is_start).then(|| {
            measure_pose(eval, -VELOCITY_DT, |eval, ahead, out| {
                self.library.sample(eval, ahead * speed, out);
                self.library.velocity(eval) * speed
            })
        });
        let past = self.history.recall(eval);
        let root_at = &|time: f32| if time < 0.0 { past(time) } else { trajectory.predict(state.simulation, time) };
        let choice = self.library.search(
            eval,
            &QueryInput { root_at, blended: blended.as_ref(), playing: playing.as_ref(), axes: self.axes, is_start },
        );
        let used = if is_start { std::mem::replace(&mut eval.outgoing_pose, blended) } else { blended };
        [used, playing].into_iter().flatten().flat_map(|(poses, _)| poses).for_each(|pose| eval.return_pose(pose));

        state.world_goals = trajectory.world_goals;
        state.cost = choice.cost;
        eval.set_output(self.outputs.searched, true);
        let Some(jump) = choice.jump else { return };
        eval.set_output(self.outputs.jumped, true);
        if choice.inertializes && !is_start {
            let decay = Decay { is_spring: self.is_spring, duration: choice.duration };
            self.inertializer.inertialize(eval, decay, faded, |eval| self.library.jump(eval, jump, false));
        } else {
            self.library.jump(eval, jump, is_start);
        }
        if self.anchors(eval) {
            state.offsets = self.feet(eval, speed).1;
        }
    }

    fn anchors(&self, eval: &EvalContext<'_>) -> bool {
        eval.lod.min(u32::MAX - 1) < self.adjust.anchored_lods
    }

    /// Where each foot is in the blended pose, and how far that is from where the playing pose has it.
    fn feet(&self, eval: &mut EvalContext<'_>, speed: f32) -> ([[f32; 2]; MAX_FEET], [[f32; 2]; MAX_FEET]) {
        let positions = |pose: &PoseRows| {
            std::array::from_fn(|foot| {
                let V3 { x, z, .. } =
                    self.library.feet().get(foot).map_or(V3::ZERO, |foot| self.axes.measure(foot.origin(pose)));
                [x, z]
            })
        };
        eval.with_pose(|eval, pose| {
            pose.wanted = self.legs;
            self.library.sample(eval, 0.0, pose);
            let playing: [[f32; 2]; MAX_FEET] = positions(pose);
            if self.library.is_fading(eval) {
                self.sample_faded(eval, speed, 0.0, pose);
            }
            self.inertializer.apply(eval, 0.0, pose);
            pose.wanted = Blocks::default();
            let blended = positions(pose);
            (blended, std::array::from_fn(|foot| [0, 1].map(|i| blended[foot][i] - playing[foot][i])))
        })
    }

    /// Sets the playback rate and the turn that make up for what the chosen motion lacks.
    fn adjust_rate_and_turn(&self, eval: &EvalContext<'_>, state: &mut State, trajectory: &Trajectory, elapsed: f32) {
        let own = self.library.velocity(eval);
        let [min_rate, max_rate] = self.adjust.rates;
        let speed = own.distance();
        let wanted = state.simulation.speed();
        // Near a standstill the ratio of the speeds is meaningless, so the rate goes back to 1.
        let ratio = 1f32
            .mix((wanted / speed.max(1e-3)).clamp(min_rate, max_rate), (2.0 * speed.min(wanted) - 0.4).clamp(0.0, 1.0));
        state.rate = state.rate.mix(ratio, lag_fraction(elapsed, RATE_HALF_LIFE)).clamp(min_rate, max_rate);
        // An actor seldom faces exactly along the direction of travel, and that direction is what was asked for.
        let skew = Real::atan2(own.x, own.z);
        let skew = if trajectory.faces_travel && speed > 0.5 && skew.abs() < 0.35 { skew } else { 0.0 };
        // A character that stands still, because no clip sets off in the wanted direction, is turned faster.
        let max_turn = (self.adjust.turn * speed.max(2.0 * (wanted - speed))
            + 0.5 * own.yaw.abs() * f32::from(self.adjust.turn > 0.0))
        .min(MAX_TURN_RATE);
        state.turn =
            (wrap_angle(state.simulation.yaw[0] - skew) * TURN_GAIN.min(1.0 / elapsed)).max(-max_turn).min(max_turn);
    }

    /// The root's motion in one slice of a frame.
    fn travel(
        &self,
        eval: &mut EvalContext<'_>,
        state: &mut State,
        trajectory: &Trajectory,
        dt: f64,
    ) -> (RootMotionDelta, [f32; MAX_FEET]) {
        let Advance { own, fading, contacts } = self.library.advance(eval, dt, state.speed.into());
        let simulation = state.simulation.after(trajectory.desired_motion(), dt as f32).0;
        let mut extra = fading + self.inertializer.advance(eval, dt, UpdateResult::default()).step;
        extra.yaw += state.turn * dt as f32;
        if let Some(max_angle) = self.adjust.max_angle {
            let gap = wrap_angle(simulation.yaw[0] - own.yaw - extra.yaw);
            extra.yaw += gap - gap.clamp(-max_angle, max_angle);
        }
        if !self.anchors(eval) {
            state.offsets_are_stale = 1.0;
        } else if dt > 0.0 {
            let (positions, offsets) = self.feet(eval, state.speed);
            let total = contacts.iter().map(|contact| contact * contact).sum::<f32>().max(0.25);
            let pushed = extra;
            if std::mem::take(&mut state.offsets_are_stale) != 0.0 {
                state.offsets = offsets;
            }
            for (foot, [x, z]) in positions.into_iter().enumerate() {
                let anchor_weight = contacts[foot] * contacts[foot] / total;
                extra.x -= anchor_weight * (pushed.x + pushed.yaw * z + (offsets[foot][0] - state.offsets[foot][0]));
                extra.z -= anchor_weight * (pushed.z - pushed.yaw * x + (offsets[foot][1] - state.offsets[foot][1]));
            }
            state.offsets = offsets;
        }
        let mut step = (own + extra).finite_or_zero();
        if let Some([x, z]) = trajectory.position.filter(|_| dt > 0.0) {
            let gap = V3::new(x, 0.0, z) - step.chord();
            let length = V3::new(gap.x, 0.0, gap.z).length();
            let eased = (length * lag_fraction(dt as f32, self.adjust.position_half_life)).min(0.5 * own.distance());
            let pull = eased.max(length - self.adjust.max_distance.unwrap_or(f32::INFINITY)) / length.max(1e-9);
            step = RootMotionDelta::along(step.chord() + V3::new(gap.x, 0.0, gap.z) * pull, 0.0, step.yaw)
                .finite_or_zero();
        }
        state.simulation = simulation.relative_to_yaw(step.yaw);
        self.history.record(eval, step, dt as f32);
        (step, contacts)
    }

    #[cold]
    fn write_path(&self, points: &mut [f32], trajectory: Trajectory, simulation: SimulationState) {
        for (index, point) in points.chunks_mut(3).take(PATH_POINTS).enumerate() {
            let motion = trajectory.predict(simulation, (index + 1) as f32 / PATH_POINTS as f32).finite_or_zero();
            point.copy_from_slice(&self.axes.vector(motion.chord()).to_array());
        }
    }

    fn start(&self, eval: &mut EvalContext<'_>, trajectory: &Trajectory, rate: f64) -> State {
        let velocity = eval.outgoing_pose.as_ref().map_or(RootMotionDelta::ZERO, |(_, velocity)| *velocity);
        let simulation = SimulationState { velocity: [[velocity.x, 0.0], [velocity.z, 0.0]], yaw: [0.0, velocity.yaw] };
        let until_search = self.interval(eval) * (1.0 - eval.data[self.stagger]);
        let mut state = State { simulation, until_search, rate: 1.0, speed: rate as f32, ..State::zeroed() };
        self.history.restart(eval, velocity);
        self.inertializer.clear(eval);
        self.search(eval, &mut state, trajectory, true);
        state
    }
}

impl<L: Library> Node for Matcher<L> {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut state = eval.get(&self.state);
        let mut trajectory = self.goals.read(eval);
        let rate = tick.rate.clamp(0.01, 100.0);
        if tick.start.is_some() || state.frame == 0.0 {
            state = self.start(eval, &trajectory, rate);
        } else if state.frame != eval.frame {
            let slip = eval.host_root_delta * eval.scale.reciprocal_or(0.0);
            state.simulation = state.simulation.relative_to_yaw(slip.yaw);
            self.history.record(eval, slip, 0.0);
        }
        let change = |pair: usize| {
            V3::new(
                trajectory.world_goals[pair] - state.world_goals[pair],
                0.0,
                trajectory.world_goals[pair + 1] - state.world_goals[pair + 1],
            )
            .length()
        };
        let mut is_forced = change(0).max(change(2)) > self.sharp_change || self.library.is_filtered_out(eval);

        // The frame is cut where a search falls due or a clip ends, so that the frame rate does not change those times.
        let mut moved = UpdateResult::default();
        let mut left = tick.dt;
        let contacts = loop {
            let is_searched = left > 0.0 && tick.dt - left < MAX_SEARCHED_TIME && eval.may_split_frame();
            let is_due = state.until_search < 1e-6;
            if is_searched && (is_due || std::mem::take(&mut is_forced) || self.library.remaining(eval) <= 0.0) {
                self.search(eval, &mut state, &trajectory, false);
                is_forced = false;
            }
            if is_searched && is_due {
                state.until_search = self.interval(eval);
                let elapsed = state.until_search;
                self.adjust_rate_and_turn(eval, &mut state, &trajectory, elapsed);
            }
            state.speed = state.rate.clamp(0.1, 10.0) * rate as f32;
            let remaining = Some(self.library.remaining(eval) / f64::from(state.speed)).filter(|time| *time > 0.0);
            let dt = f64::from(state.until_search).min(remaining.unwrap_or(left));
            let dt = if is_searched && dt < left - 1e-6 { dt } else { left };
            let (step, contacts) = self.travel(eval, &mut state, &trajectory, dt);
            moved.step = moved.step.then(step);
            left -= dt;
            state.until_search = (state.until_search - dt as f32).clamp(0.0, 60.0);
            if left <= 0.0 {
                self.path
                    .into_iter()
                    .for_each(|path| self.write_path(&mut eval.data[path..], trajectory.after(step), state.simulation));
                break contacts;
            }
            trajectory = trajectory.after(step);
        };
        eval.put(&self.state, State { frame: eval.frame, ..state });
        let time = self.library.publish_state(eval);
        [0, 1].into_iter().for_each(|foot| eval.set_output(self.outputs.planted[foot], contacts[foot] > 0.5));
        eval.set_output(self.outputs.cost, state.cost);
        eval.set_output(self.outputs.time, time);
        eval.set_output(self.outputs.rate, state.rate);
        moved
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.sample_faded(eval, eval.get(&self.state).speed, ahead, out) + self.inertializer.apply(eval, ahead, out)
    }

    fn status(&self, _: &mut EvalContext<'_>) -> Status {
        Status::ENDLESS
    }
}
