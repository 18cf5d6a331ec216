//! Transitions between poses, by inertialization or by a cross-fade, for every operator that has them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{MapEach, Type};
use kinerig_math::WideRow;
use kinerig_playback::{PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{EvalContext, Start, StateHandle, Tick, UpdateResult};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Unit};
use kinerig_solve::inertialization;
use kinerig_solve::inertialization::{Decay, VELOCITY_DT};

use super::non_negative;
use crate::bind::{PoseNodeContext, TypedElement};

pub(super) const DURATION: Attribute =
    Attribute::constant("duration", Type::Float, "How long the change takes, in real time. At 0 it is a cut.")
        .or("200ms")
        .unit(Unit::Time);
pub(super) const BLEND: Attribute = Attribute::new(
    "blend",
    Kind::Choice(&["inertial", "spring", "fade"]),
    "`inertial` never overshoots; `spring` keeps all velocity; `fade` plays both poses meanwhile.",
)
.or("inertial");

/// How one transition is blended.
#[derive(Clone, Copy)]
pub(super) struct TransitionStyle {
    pub decay: Decay,
    pub fades: bool,
}

impl TransitionStyle {
    pub const CUT: Self = Self { decay: Decay { is_spring: false, duration: 0.0 }, fades: false };

    /// Reads [`BLEND`], and the time in the attribute that `duration` names.
    pub fn read(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, duration: &str) -> Self {
        let blend = cx.read.word(item, "blend");
        let decay = Decay { is_spring: blend == "spring", duration: non_negative(cx, item, duration) };
        Self { decay, fades: blend == "fade" }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DecayState {
    /// The decay's duration, or 0 once it has ended.
    duration: f32,
    is_spring: f32,
    elapsed: f32,
    /// The old root velocity less the new.
    velocity: RootMotionDelta,
}

impl DecayState {
    fn decay(&self) -> Option<Decay> {
        (self.duration > 0.0).then_some(Decay { is_spring: self.is_spring != 0.0, duration: self.duration })
    }
}

/// Samples a pose now and a `moment` from now, and its root's velocity. The caller must give both poses back to `eval`.
pub(crate) fn measure_pose(
    eval: &mut EvalContext<'_>,
    moment: f32,
    sample: impl Fn(&mut EvalContext<'_>, f32, &mut PoseRows) -> RootMotionDelta,
) -> ([PoseRows; 2], RootMotionDelta) {
    let mut poses = [eval.take_pose(), eval.take_pose()];
    let was_capturing = eval.is_capturing;
    eval.is_capturing = true;
    let velocities = [0, 1].map_each(|index| {
        eval.begin_sampling(&mut poses[index]);
        sample(eval, moment * index as f32, &mut poses[index])
    });
    eval.is_capturing = was_capturing;
    (poses, velocities[0])
}

/// Sets the contacts from which a jump's offsets are measured. A foot that the new pose lifts is let go at once, and one
/// that it plants counts as planted only as it arrives. Contacts have no velocity to keep.
fn hand_over_contacts([old, earlier]: &mut [PoseRows; 2], [new, later]: &mut [PoseRows; 2]) {
    for (old, &new) in old.contacts_mut().iter_mut().zip(new.contacts()) {
        *old = old.min(new);
    }
    earlier.contacts_mut().copy_from_slice(old.contacts());
    later.contacts_mut().copy_from_slice(new.contacts());
}

/// Inertializes a jump, with decaying offsets for the pose, its scalars and the root's velocity.
pub(crate) struct Inertializer {
    /// How much faster each joint's offset decays; empty if all are alike.
    profile: Box<[WideRow]>,
    state: StateHandle<DecayState>,
    offsets: Range<usize>,
}

impl Inertializer {
    pub fn new(cx: &PoseNodeContext<'_>) -> Self {
        let (blocks, scalar_rows, key) = cx.pose_shape();
        let state = cx.state(&format!("inertia {key}"));
        Self {
            state,
            profile: Box::default(),
            offsets: cx.floats(&format!("offsets {key}"), inertialization::offset_floats(blocks, scalar_rows)),
        }
    }

    pub fn with_profile(self, profile: Box<[WideRow]>) -> Self {
        Self { profile, ..self }
    }

    pub fn profile(&self) -> &[WideRow] {
        &self.profile
    }

    pub fn clear(&self, eval: &mut EvalContext<'_>) {
        eval.put(&self.state, DecayState::zeroed());
    }

    /// The seconds since the jump, while its offsets decay.
    pub fn elapsed(&self, eval: &EvalContext<'_>) -> Option<f32> {
        let state = eval.get(&self.state);
        state.decay().map(|_| state.elapsed)
    }

    /// Runs `change`, which alters what `sample` gives, and inertializes the jump. The outgoing pose includes any decay
    /// that is under way.
    pub fn inertialize(
        &self,
        eval: &mut EvalContext<'_>,
        decay: Decay,
        sample: impl Fn(&mut EvalContext<'_>, f32, &mut PoseRows) -> RootMotionDelta,
        change: impl FnOnce(&mut EvalContext<'_>),
    ) {
        let blended = |eval: &mut EvalContext<'_>, ahead, out: &mut PoseRows| {
            sample(eval, ahead, out) + self.apply(eval, ahead, out)
        };
        let outgoing = measure_pose(eval, -VELOCITY_DT, blended);
        let outer = eval.outgoing_pose.replace(outgoing);
        self.clear(eval);
        change(eval);
        let Some((mut old, old_velocity)) = std::mem::replace(&mut eval.outgoing_pose, outer) else { return };
        if decay.duration > 0.0 {
            let (mut new, new_velocity) = measure_pose(eval, VELOCITY_DT, blended);
            hand_over_contacts(&mut old, &mut new);
            inertialization::capture(eval.set, &mut eval.data[self.offsets.clone()], &old, &new, decay, &self.profile);
            let is_spring = decay.is_spring.into();
            let velocity = old_velocity - new_velocity;
            eval.put(&self.state, DecayState { duration: decay.duration, is_spring, elapsed: 0.0, velocity });
            new.into_iter().for_each(|pose| eval.return_pose(pose));
        }
        old.into_iter().for_each(|pose| eval.return_pose(pose));
    }

    /// Adds what is left of the old root velocity to what the new animation did in `dt`.
    #[inline]
    pub fn advance(&self, eval: &mut EvalContext<'_>, dt: f64, moved: UpdateResult) -> UpdateResult {
        let mut state = eval.get(&self.state);
        let Some(decay) = state.decay() else { return moved };
        inertialization::prefetch(&eval.data[self.offsets.clone()]);
        let before = decay.remaining(state.elapsed.into());
        let after = decay.remaining(f64::from(state.elapsed) + dt);
        state.elapsed += dt as f32;
        eval.put(&self.state, if state.elapsed < decay.end() { state } else { DecayState::zeroed() });
        let step = moved.step + state.velocity * (after.1 - before.1) as f32;
        // Until the old velocity has gone, the motion is no measure of the new animation.
        UpdateResult { step, replaced_share: moved.replaced_share + f32::from(before.0 > 0.05 && dt > 0.0) }
    }

    /// Adds the offsets to a pose, and gives the offset of the root's velocity.
    #[inline]
    pub fn apply(&self, eval: &EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let state = eval.get(&self.state);
        let Some(decay) = state.decay() else { return RootMotionDelta::ZERO };
        inertialization::apply(
            eval.set,
            &eval.data[self.offsets.clone()],
            decay,
            state.elapsed + ahead,
            &self.profile,
            out,
        );
        if eval.is_capturing {
            state.velocity * decay.remaining(state.elapsed.into()).0 as f32
        } else {
            RootMotionDelta::ZERO
        }
    }
}

/// Poses of which one is current.
pub(super) trait Choices {
    fn advance(&self, eval: &mut EvalContext<'_>, choice: usize, tick: Tick) -> UpdateResult;
    fn sample(&self, eval: &mut EvalContext<'_>, choice: usize, ahead: f32, out: &mut PoseRows) -> RootMotionDelta;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SwitchState {
    current: f32,
    outgoing: f32,
    /// The duration of the fade from `outgoing`; 0 if there is none.
    duration: f32,
    elapsed: f32,
}

impl SwitchState {
    /// The weight of the current choice, `ahead` seconds from now.
    fn weight(&self, ahead: f32) -> f32 {
        let t = ((self.elapsed + ahead) / self.duration).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    }
}

/// Plays one of some [`Choices`] at a time.
pub(super) struct Switch {
    state: StateHandle<SwitchState>,
    inertializer: Inertializer,
    count: usize,
}

impl Switch {
    /// `names` tell the choices apart. There must be at least one.
    pub fn new(cx: &PoseNodeContext<'_>, names: &[String]) -> Self {
        Self { state: cx.state(&format!("switch {names:?}")), inertializer: Inertializer::new(cx), count: names.len() }
    }

    fn index(&self, number: f32) -> usize {
        (number as usize).min(self.count - 1)
    }

    #[inline]
    pub fn current(&self, eval: &EvalContext<'_>) -> usize {
        self.index(eval.get(&self.state).current)
    }

    /// Makes a choice current at once, and enters it with `tick`.
    pub fn cut(&self, eval: &mut EvalContext<'_>, choices: &impl Choices, choice: usize, tick: Tick) {
        self.inertializer.clear(eval);
        eval.put(&self.state, SwitchState { current: choice as f32, ..SwitchState::zeroed() });
        choices.advance(eval, choice, tick);
    }

    /// Makes a choice current, and starts it. Only one other choice can fade out, so anything else in the blended pose
    /// is inertialized.
    pub fn change(
        &self,
        eval: &mut EvalContext<'_>,
        choices: &impl Choices,
        choice: usize,
        style: TransitionStyle,
        tick: Tick,
        start: Option<Start>,
    ) {
        let outgoing = self.current(eval);
        let sample =
            |eval: &mut EvalContext<'_>, ahead, out: &mut PoseRows| self.sample_choices(eval, choices, ahead, out);
        let fades = style.fades && outgoing != choice;
        let is_mixed = eval.get(&self.state).duration > 0.0 || eval.get(&self.inertializer.state).duration > 0.0;
        let decay = if fades && !is_mixed { TransitionStyle::CUT.decay } else { style.decay };
        self.inertializer.inertialize(eval, decay, sample, |eval| {
            let duration = if fades { style.decay.duration } else { 0.0 };
            eval.put(
                &self.state,
                SwitchState { current: choice as f32, outgoing: outgoing as f32, duration, elapsed: 0.0 },
            );
            choices.advance(eval, choice, Tick { start, ..tick.slice(0.0) });
        });
    }

    #[inline]
    pub fn advance(&self, eval: &mut EvalContext<'_>, choices: &impl Choices, tick: Tick) -> UpdateResult {
        let mut state = eval.get(&self.state);
        let mut moved = choices.advance(eval, self.index(state.current), tick);
        if state.duration > 0.0 {
            let outgoing = choices.advance(eval, self.index(state.outgoing), tick.firing_events_if(false));
            // Simpson's rule is exact for the fade's cubic.
            let dt = tick.dt as f32;
            let span = (tick.dt as f32).min(state.duration - state.elapsed);
            let mean = (state.weight(0.0) + 4.0 * state.weight(span * 0.5) + state.weight(span)) / 6.0;
            moved = moved.mix(outgoing, if dt > 0.0 { (1.0 - mean) * span / dt } else { 0.0 });
            moved.replaced_share += f32::from(dt > 0.0);
            state.elapsed += dt;
            eval.put(
                &self.state,
                SwitchState { duration: state.duration * f32::from(state.elapsed < state.duration), ..state },
            );
        }
        self.inertializer.advance(eval, tick.dt, moved)
    }

    #[inline]
    fn sample_choices(
        &self,
        eval: &mut EvalContext<'_>,
        choices: &impl Choices,
        ahead: f32,
        out: &mut PoseRows,
    ) -> RootMotionDelta {
        let state = eval.get(&self.state);
        if state.duration <= 0.0 {
            return choices.sample(eval, self.index(state.current), ahead, out);
        }
        eval.with_pose(|eval, incoming| {
            incoming.copy_scalars(out);
            let old = choices.sample(eval, self.index(state.outgoing), ahead, out);
            let new = choices.sample(eval, self.index(state.current), ahead, incoming);
            pose::mix(eval.set, out, incoming, state.weight(ahead), true);
            old.mix(new, state.weight(ahead))
        })
    }

    #[inline]
    pub fn sample(
        &self,
        eval: &mut EvalContext<'_>,
        choices: &impl Choices,
        ahead: f32,
        out: &mut PoseRows,
    ) -> RootMotionDelta {
        self.sample_choices(eval, choices, ahead, out) + self.inertializer.apply(eval, ahead, out)
    }
}
