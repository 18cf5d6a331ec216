//! The motion matching node: when to search, how a jump is blended, and how the root is adjusted.

use std::cell::Cell;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::MapEach;
use kinerig_math::{Real, V3, WideRow};
use kinerig_playback::pose::Blocks;
use kinerig_playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{EvalContext, Node, OutputSlot, StateHandle, Status, Tick, UpdateResult};
use kinerig_solve::inertialization::{Decay, VELOCITY_DT};
use kinerig_solve::spring::lag_fraction;
use kinerig_solve::steering::{SimulationState, wrap_angle};

use super::adjustment::{Adjustment, MIN_STRIDE_SPEED};
use super::anchor::{Anchor, Feet, FootPlaces, Hips, Stride};
use super::drift::{Drift, stands};
use super::knees::Knees;
use super::library::{Advance, Library, Pace};
use super::query::{MeasuredPose, QueryInput};
use super::trajectory::{Goals, History, Trajectory};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::mask::per_joint_values;
use crate::operators::motion::non_negative;
use crate::operators::motion::switch::{Inertializer, measure_pose};

/// In a longer frame, searches run only during this many seconds.
const MAX_SEARCHED_TIME: f64 = 2.0;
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
    offsets: FootPlaces,
    /// 1 if `offsets` have not been kept up to date.
    offsets_are_stale: f32,
    cost: f32,
}

/// How the root is held to the host's character.
struct HostLimits {
    max_angle: Option<f32>,
    position_half_life: f32,
    max_distance: Option<f32>,
}

struct Outputs {
    /// For the left foot and the right.
    planted: [OutputSlot; 2],
    searched: OutputSlot,
    jumped: OutputSlot,
    cost: OutputSlot,
    time: OutputSlot,
    rate: OutputSlot,
    /// To the left and forward.
    correction: [OutputSlot; 2],
}

pub(super) struct Matcher<L> {
    library: L,
    /// The blocks of joints that must be sampled to place the feet, the knees and the hips.
    legs: Blocks,
    knees: Option<Knees>,
    goals: Goals,
    history: History,
    inertializer: Inertializer,
    is_spring: bool,
    adjustment: Adjustment,
    anchor: Anchor,
    drift: Option<Drift>,
    limits: HostLimits,
    interval: f32,
    lod_factor: f32,
    sharp_change: f32,
    queries_character: bool,
    axes: CharacterAxes,
    /// The data offset of a number within 0…1, from the character's seed, which staggers a crowd's searches.
    stagger: usize,
    state: StateHandle<State>,
    pace: StateHandle<Pace>,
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
        let follows = item.has("position");
        let limits = HostLimits {
            max_angle: optional("max-angle"),
            position_half_life: if follows { number("position-half-life") } else { 0.0 },
            max_distance: follows.then(|| optional("max-distance")).flatten(),
        };
        let knees = Knees::new(cx);
        let host = cx.skeleton_info();
        let mut legs = knees.as_ref().map_or(Vec::new(), |knees| knees.joints().to_vec());
        for chain in library.feet().iter().chain(&host.hips().map(|hips| Chain::new(&host.skeleton, hips))) {
            legs.extend(chain.joints());
        }
        Self {
            legs: Blocks::containing(legs.into_iter()),
            knees,
            goals: Goals::new(cx, item),
            history: History::new(cx, library.history_duration()),
            inertializer: Inertializer::new(cx).with_profile(profile(cx, item)),
            is_spring: cx.read.word(item, "blend") != "inertial",
            adjustment: Adjustment::new(cx, item),
            anchor: Anchor::new(cx, item),
            drift: L::DRIFTS.then(|| Drift::new(cx)),
            limits,
            interval: number("interval").max(1.0 / 240.0),
            lod_factor: number("lod-factor").max(1.0),
            sharp_change: number("sharp-change"),
            queries_character: cx.read.word(item, "query") == "character",
            axes: cx.skeleton_info().axes,
            stagger: cx.seeded_offset(item) as usize,
            state: cx.state("steering"),
            pace: cx.state("pace"),
            outputs: Outputs {
                planted: ["left_planted", "right_planted"].map_each(|name| cx.output_slot(name)),
                searched: cx.output_slot("searched"),
                jumped: cx.output_slot("jumped"),
                cost: cx.output_slot("cost"),
                time: cx.output_slot("time"),
                rate: cx.output_slot("rate"),
                correction: ["correction_left", "correction_forward"].map_each(|name| cx.output_slot(name)),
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

    /// Adds what is left of the last jump to a pose, and gives what that adds to the root's velocity.
    fn add_offsets(&self, eval: &EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let Some((knees, elapsed)) = self.knees.as_ref().zip(self.inertializer.elapsed(eval)) else {
            return self.inertializer.apply(eval, ahead, out);
        };
        let playing = knees.bends(out);
        let velocity = self.inertializer.apply(eval, ahead, out);
        knees.limit(eval, out, playing, elapsed + ahead);
        velocity
    }

    /// `elapsed` is the time that counts as played since the last search, or `None` at the start.
    fn search(&self, eval: &mut EvalContext<'_>, state: &mut State, trajectory: &mut Trajectory, elapsed: Option<f32>) {
        let is_start = elapsed.is_none();
        trajectory.pace = self.library.aim(eval, trajectory.wish(), elapsed);
        eval.put(&self.pace, trajectory.pace);
        let trajectory = &*trajectory;
        let speed = Cell::new(state.speed);
        let faded =
            |eval: &mut EvalContext<'_>, ahead, out: &mut PoseRows| self.sample_faded(eval, speed.get(), ahead, out);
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
                self.library.sample(eval, ahead * speed.get(), out);
                self.library.velocity(eval) * speed.get()
            })
        });
        let past = self.history.recall(eval);
        let simulation = state.simulation;
        // The query asks for the speed that the clips have, and the rate makes up the rest.
        let root_at = &|time: f32| {
            let moved = if time < 0.0 { past(time) } else { trajectory.predict(simulation, time) };
            RootMotionDelta { yaw: moved.yaw, ..moved * (1.0 / trajectory.pace.stretch()) }
        };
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
        let take_jump = |eval: &mut EvalContext<'_>, is_cut: bool| {
            let before = if is_cut { f32::INFINITY } else { self.library.velocity(eval).distance() };
            self.library.jump(eval, jump, is_cut);
            let own_speed = self.library.velocity(eval).distance();
            let rate = self.adjustment.rate_after_jump(state.rate, [before, own_speed], trajectory, simulation);
            speed.set(speed.get() * (rate / state.rate.max(0.1)));
            state.rate = rate;
        };
        if choice.inertializes && !is_start {
            let decay = Decay { is_spring: self.is_spring, duration: choice.duration };
            if let Some(knees) = &self.knees {
                eval.with_pose(|eval, pose| {
                    pose.wanted = self.legs;
                    faded(eval, 0.0, pose);
                    pose.wanted = Blocks::default();
                    knees.note_jump(eval, pose, self.inertializer.elapsed(eval));
                });
            }
            self.inertializer.inertialize(eval, decay, faded, |eval| take_jump(eval, false));
        } else {
            take_jump(eval, is_start);
        }
        state.speed = speed.get();
        if self.anchor.is_on(eval) {
            state.offsets = self.feet(eval, state.speed).1;
        }
        if !is_start {
            self.anchor.note_jump(eval);
        }
    }

    /// Where each foot is in the blended pose, how far that is from where the playing pose has it, and the hips.
    fn feet(&self, eval: &mut EvalContext<'_>, speed: f32) -> (FootPlaces, FootPlaces, Hips) {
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
            let playing: FootPlaces = positions(pose);
            let is_fading = self.library.is_fading(eval);
            if is_fading {
                self.sample_faded(eval, speed, 0.0, pose);
            }
            self.add_offsets(eval, 0.0, pose);
            pose.wanted = Blocks::default();
            let blended =
                if is_fading || self.inertializer.elapsed(eval).is_some() { positions(pose) } else { playing };
            let offsets = std::array::from_fn(|foot| [0, 1].map_each(|i| blended[foot][i] - playing[foot][i]));
            (blended, offsets, self.anchor.hips(eval, pose, self.axes))
        })
    }

    /// Sets the playback rate and the turn that make up for what the chosen motion lacks.
    fn adjust_rate_and_turn(&self, eval: &EvalContext<'_>, state: &mut State, trajectory: &Trajectory, elapsed: f32) {
        let own = self.library.velocity(eval);
        let outlook = self.library.outlook(eval);
        let aim = self.drift.as_ref().map_or(state.simulation, |drift| drift.aim(eval, state.simulation));
        state.rate = self.adjustment.next_rate(state.rate, own, outlook, trajectory, aim, elapsed);
        state.turn = self.adjustment.next_turn(state.turn, own, outlook, trajectory, aim, elapsed);
    }

    /// The root's motion in one slice of a frame.
    fn travel(
        &self,
        eval: &mut EvalContext<'_>,
        state: &mut State,
        trajectory: &Trajectory,
        dt: f64,
    ) -> (RootMotionDelta, Advance) {
        let advance = self.library.advance(eval, dt, state.speed.into());
        let Advance { own, fading, contacts } = advance;
        let simulation = state.simulation.after(trajectory.desired_motion(), dt as f32).0;
        let mut extra = fading + self.inertializer.advance(eval, dt, UpdateResult::default()).step;
        // A biped can pivot on one foot, so in a stride the added turn waits while both are down.
        let is_striding = self.library.feet().len() == 2 && own.distance() > MIN_STRIDE_SPEED * dt as f32;
        let double_support = if is_striding { contacts[0].min(contacts[1]) } else { 0.0 };
        extra.yaw += state.turn * dt as f32 * (1.0 - double_support);
        if let Some(max_angle) = self.limits.max_angle {
            let gap = wrap_angle(simulation.yaw[0] - own.yaw - extra.yaw);
            extra.yaw += gap - gap.clamp(-max_angle, max_angle);
        }
        if !self.anchor.is_on(eval) {
            state.offsets_are_stale = 1.0;
        } else if dt > 0.0 {
            let (places, offsets, hips) = self.feet(eval, state.speed);
            let before = std::mem::replace(&mut state.offsets, offsets);
            let before = if std::mem::take(&mut state.offsets_are_stale) != 0.0 { offsets } else { before };
            let drifts = std::array::from_fn(|foot| [0, 1].map_each(|i| offsets[foot][i] - before[foot][i]));
            let [wanted, simulated] =
                [trajectory.desired_motion().velocity, simulation.velocity.map_each(|axis| axis[0])]
                    .map_each(|[x, z]| V3::new(x, 0.0, z) * dt as f32);
            let stride = Stride { dt: dt as f32, own, added: extra, wanted, simulated };
            let pull = self.anchor.pull(eval, &Feet { places, drifts, contacts, hips }, &stride);
            extra.x += pull.x;
            extra.z += pull.z;
        }
        let mut step = (own + extra).finite_or_zero();
        if let Some(drift) = &self.drift {
            if stands(self.library.velocity(eval), trajectory, simulation) {
                step = RootMotionDelta { x: 0.0, z: 0.0, ..step };
            }
            drift.record(eval, step, trajectory, simulation, dt as f32);
        }
        if let Some([x, z]) = trajectory.position.filter(|_| dt > 0.0) {
            let gap = V3::new(x, 0.0, z) - step.chord();
            let length = V3::new(gap.x, 0.0, gap.z).length();
            let eased = (length * lag_fraction(dt as f32, self.limits.position_half_life)).min(0.5 * own.distance());
            let pull = eased.max(length - self.limits.max_distance.unwrap_or(f32::INFINITY)) / length.max(1e-9);
            step = RootMotionDelta::along(step.chord() + V3::new(gap.x, 0.0, gap.z) * pull, 0.0, step.yaw)
                .finite_or_zero();
        }
        state.simulation = simulation.relative_to_yaw(step.yaw);
        self.history.record(eval, step, dt as f32);
        (step, advance)
    }

    #[cold]
    fn write_path(&self, points: &mut [f32], trajectory: Trajectory, simulation: SimulationState) {
        for (index, point) in points.chunks_mut(3).take(PATH_POINTS).enumerate() {
            let motion = trajectory.predict(simulation, (index + 1) as f32 / PATH_POINTS as f32).finite_or_zero();
            point.copy_from_slice(&self.axes.vector(motion.chord()).to_array());
        }
    }

    fn start(&self, eval: &mut EvalContext<'_>, trajectory: &mut Trajectory, rate: f64) -> State {
        let velocity = eval.outgoing_pose.as_ref().map_or(RootMotionDelta::ZERO, |(_, velocity)| *velocity);
        let simulation = SimulationState { velocity: [[velocity.x, 0.0], [velocity.z, 0.0]], yaw: [0.0, velocity.yaw] };
        let until_search = self.interval(eval) * (1.0 - eval.data[self.stagger]);
        let mut state = State { simulation, until_search, rate: 1.0, speed: rate as f32, ..State::zeroed() };
        self.history.restart(eval, velocity);
        self.inertializer.clear(eval);
        self.anchor.restart(eval);
        self.drift.iter().for_each(|drift| drift.restart(eval));
        self.search(eval, &mut state, trajectory, None);
        state
    }
}

impl<L: Library> Node for Matcher<L> {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let mut state = eval.get(&self.state);
        let mut trajectory = self.goals.read(eval);
        trajectory.pace = eval.get(&self.pace);
        let rate = tick.rate.clamp(0.01, 100.0);
        if tick.start.is_some() || state.frame == 0.0 {
            state = self.start(eval, &mut trajectory, rate);
        } else if state.frame != eval.frame {
            // The root's scale lengthens a step, and leaves its turn as it is.
            let moved = eval.host_root_delta;
            let slip = RootMotionDelta { yaw: moved.yaw, ..moved * eval.scale.reciprocal_or(0.0) };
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
        let mut correction = RootMotionDelta::ZERO;
        let mut left = tick.dt;
        let contacts = loop {
            let is_searched = left > 0.0 && tick.dt - left < MAX_SEARCHED_TIME && eval.may_split_frame();
            let is_due = state.until_search < 1e-6;
            if is_searched && (is_due || std::mem::take(&mut is_forced) || self.library.remaining(eval) <= 0.0) {
                let elapsed = if is_due { self.interval(eval) } else { 0.0 };
                self.search(eval, &mut state, &mut trajectory, Some(elapsed));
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
            let (step, advance) = self.travel(eval, &mut state, &trajectory, dt);
            correction = correction + (step - advance.own);
            moved.step = moved.step.then(step);
            left -= dt;
            state.until_search = (state.until_search - dt as f32).clamp(0.0, 60.0);
            if left <= 0.0 {
                self.path
                    .into_iter()
                    .for_each(|path| self.write_path(&mut eval.data[path..], trajectory.after(step), state.simulation));
                break advance.contacts;
            }
            trajectory = trajectory.after(step);
        };
        eval.put(&self.state, State { frame: eval.frame, ..state });
        let time = self.library.publish_state(eval);
        [0, 1].into_iter().for_each(|foot| eval.set_output(self.outputs.planted[foot], contacts[foot] > 0.5));
        eval.set_output(self.outputs.cost, state.cost);
        eval.set_output(self.outputs.time, time);
        eval.set_output(self.outputs.rate, state.rate);
        let correction = (correction * (tick.dt as f32).reciprocal_or(0.0)).finite_or_zero();
        eval.set_output(self.outputs.correction[0], correction.x);
        eval.set_output(self.outputs.correction[1], correction.z);
        moved
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.sample_faded(eval, eval.get(&self.state).speed, ahead, out) + self.add_offsets(eval, ahead, out)
    }

    fn status(&self, _: &mut EvalContext<'_>) -> Status {
        Status::ENDLESS
    }
}
