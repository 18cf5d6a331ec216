//! The state machine.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_playback::{PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{
    Child, Clock, EvalContext, Node, OutputSlot, Port, Start, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};

use super::gait;
use super::switch::{BLEND, Choices, DURATION, Switch, TransitionStyle};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const STATE_MACHINE: PoseBuiltin = (
    &Descriptor::new(
        "state-machine",
        "Plays one state at a time, starting in the first. Of the transitions out of that state, the first true one wins.",
        &[],
    )
    .role(Role::Pose)
    .children(&[
        Descriptor::new(
            "state",
            "A state.",
            &[&[
                Attribute::new("name", Kind::Name, "Its name, for the host and as a port.").required(),
                Attribute::pose("pose", "What it plays.").required(),
            ]],
        )
        .naming_output(),
        Descriptor::new(
            "transition",
            "A way from one state to another. It may interrupt one that is under way.",
            &[&[
                Attribute::new("from", Kind::Name, "A state, or `*` for any. From `*` a state restarts itself only \
                     when the condition turns true anew.").required(),
                Attribute::new("to", Kind::Name, "A state.").required(),
                Attribute::port("when", Type::Bool, "The condition. It may read `state_time`, and `finished`, which is true \
                     at the end of the state's clip or of each of its cycles.").required(),
                DURATION,
                BLEND,
                Attribute::new("start", Kind::Choice(&["beginning", "phase", "resume"]), "Where the new state starts: at its beginning, \
                     at the phase of the old one, or where it was left.").or("beginning"),
            ]],
        ),
    ])
    .outputs(&[
        Output::new("state_time", Type::Float, "How long it has been in its state.").unit(Unit::Time),
        Output::new("NAME", Type::Bool, "Whether it is in this state."),
    ])
    .example(
        r#"<source-rotate id="elbow" joint="forearm" read="input"/>
<clip id="idle" clip="idle" loop="true"/>
<clip id="wave" clip="wave"/>
<state-machine id="body">
  <state name="idle" pose="idle"/>
  <state name="wave" pose="wave"/>
  <transition from="*" to="wave" when="elbow.bend_angle gt 150deg" duration="100ms"/>
  <transition from="wave" to="idle" when="finished" blend="fade"/>
</state-machine>
<set-pose pose="body"/>"#,
    ),
    machine,
);

/// Times this close to each other count as one, since time steps are rounded.
const TIME_EPSILON: f64 = 2e-6;

struct Transition {
    /// Its index in the file, which is its priority.
    priority: usize,
    to: usize,
    when: Port,
    style: TransitionStyle,
    start: &'static str,
    /// For a transition from any state: the data offset of whether its condition was true when last checked from its
    /// own target state.
    was_true_offset: Option<usize>,
}

struct State {
    pose: Child,
    output: OutputSlot,
    transitions: Vec<Transition>,
    /// Whether any transition out of it reads `state_time`, and whether any reads `finished`.
    reads: [bool; 2],
    /// How many strides its loop holds, if it has a gait and a transition keeps the phase.
    strides: Option<u32>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Progress {
    time: Clock,
    is_finished: f32,
    /// The frame in which it last changed state.
    changed_in: f32,
}

struct Machine {
    states: Vec<State>,
    from_any: Vec<Transition>,
    switch: Switch,
    progress: StateHandle<Progress>,
    state_time: OutputSlot,
    active: OutputSlot,
}

fn machine(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    super::require_child(cx, item, "state");
    let mut states = Vec::new();
    let mut names = Vec::new();
    let mut by_name = HashMap::new();
    for child in item.children("state") {
        let pose = cx.pose(child, "pose");
        let Some((name, output)) = cx.named_output(child) else { continue };
        if name == "*" {
            cx.read.report(child.error_at("name", "`*` stands for any state, and cannot name one"));
        } else if by_name.insert(name, states.len()).is_some() {
            cx.read.report(child.error_at("name", format!("two states are named `{name}`")));
        }
        names.push(name.to_owned());
        states.push(State { pose, output, transitions: Vec::new(), reads: [false; 2], strides: None });
    }
    let mut from_any = Vec::new();
    for (priority, child) in item.children("transition").enumerate() {
        let find = |attribute: &str| {
            let name = cx.read.name(child, attribute).filter(|name| (attribute, *name) != ("from", "*"))?;
            if !by_name.contains_key(name) {
                let error = child.error_at(attribute, format!("no state named `{name}`"));
                cx.read.report(error.suggesting(name, "the machine", names.iter().map(String::as_str)));
            }
            by_name.get(name).copied()
        };
        let from = find("from");
        let to = find("to");
        let when = cx.condition(child, "when");
        let style = TransitionStyle::read(cx, child, "duration");
        let start = cx.read.word(child, "start");
        let Some((to, when)) = to.zip(when) else { continue };
        let was_true_offset = from.is_none().then(|| cx.floats(&format!("held {}", names[to]), 1).start);
        from.map_or(&mut from_any, |from| &mut states[from].transitions).push(Transition {
            priority,
            to,
            when,
            style,
            start,
            was_true_offset,
        });
    }
    if states.is_empty() {
        return cx.pose(item, "");
    }
    let reads = |transitions: &[Transition]| {
        [0, 1].map_each(|local| transitions.iter().any(|transition| transition.when.reads[local]))
    };
    let from_all = reads(&from_any);
    states.iter_mut().for_each(|state| state.reads = [0, 1].map_each(|i| from_all[i] || reads(&state.transitions)[i]));
    if states.iter().flat_map(|state| &state.transitions).chain(&from_any).any(|t| t.start == "phase") {
        let moving = gait::moving(&states.iter().map(|state| gait::signature(cx, &state.pose, 1)).collect_vec());
        for (state, _) in states.iter_mut().zip(moving).filter(|(_, is_moving)| *is_moving) {
            state.strides = gait::strides(cx, &state.pose);
        }
    }
    let switch = Switch::new(cx, &names);
    let progress = cx.state("progress");
    Arc::new(Machine {
        states,
        from_any,
        switch,
        progress,
        state_time: cx.output_slot("state_time"),
        active: cx.states(names),
    })
}

impl Choices for Vec<State> {
    #[inline]
    fn advance(&self, eval: &mut EvalContext<'_>, choice: usize, tick: Tick) -> UpdateResult {
        self[choice].pose.advance(eval, tick)
    }

    #[inline]
    fn sample(&self, eval: &mut EvalContext<'_>, choice: usize, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self[choice].pose.sample(eval, ahead, out)
    }
}

impl Machine {
    /// The transitions out of a state, including those from any state, in the file's order.
    fn transitions_from(&self, state: usize) -> impl Iterator<Item = &Transition> {
        let mut own = self.states[state].transitions.as_slice();
        let mut shared = self.from_any.as_slice();
        std::iter::from_fn(move || match (own.first(), shared.first()) {
            (Some(a), Some(b)) if b.priority < a.priority => shared.split_off_first(),
            (Some(_), _) => own.split_off_first(),
            _ => shared.split_off_first(),
        })
    }

    /// Takes the first true transition. Inputs hold for a whole frame, so after one change only time can cause another.
    fn take_transition(&self, eval: &mut EvalContext<'_>, tick: Tick) -> bool {
        let current = self.switch.current(eval);
        let progress = eval.get(&self.progress);
        eval.set_locals(progress.time.get() as f32, progress.is_finished != 0.0);
        let has_changed = progress.changed_in == eval.frame;
        let mut winner = None;
        for transition in
            self.transitions_from(current).filter(|transition| !has_changed || transition.when.reads != [false; 2])
        {
            let is_true = eval.is_true(&transition.when);
            let offset = transition.was_true_offset.filter(|_| transition.to == current);
            if offset.is_some_and(|offset| std::mem::replace(&mut eval.data[offset], is_true.into()) != 0.0) && is_true
            {
                return false;
            }
            if is_true {
                winner = Some(transition);
                break;
            }
        }
        let Some(transition) = winner else { return false };
        let start = match transition.start {
            "phase" => {
                let phase = self.states[current].pose.status(eval).phase;
                let strides = self.states[current].strides.zip(self.states[transition.to].strides);
                Some(Start::Phase(strides.map_or(phase, |(from, to)| gait::corresponding_phase(phase, from, to))))
            }
            "resume" if self.states[transition.to].pose.status(eval).phase > 0.0 => None,
            _ => Some(Start::Beginning),
        };
        // The node that is entering this machine already blends the jump.
        let style = if eval.outgoing_pose.is_some() { TransitionStyle::CUT } else { transition.style };
        self.switch.change(eval, &self.states, transition.to, style, tick, start);
        let restarts = self.from_any.iter().filter(|other| other.to == transition.to);
        restarts.filter_map(|other| other.was_true_offset).for_each(|offset| eval.data[offset] = 1.0);
        eval.put(&self.progress, Progress { changed_in: eval.frame, ..Progress::zeroed() });
        true
    }

    /// How much of `dt` passes before a condition on `state_time` turns true.
    fn until_timeout(&self, eval: &mut EvalContext<'_>, current: usize, progress: Progress, mut dt: f64) -> f64 {
        for transition in self.transitions_from(current).filter(|transition| transition.when.reads[0]) {
            let mut is_true = |after: f64| {
                eval.set_locals((progress.time.get() + after) as f32, progress.is_finished != 0.0);
                eval.is_true(&transition.when)
            };
            if is_true(dt) && !is_true(0.0) {
                let mut early = 0.0;
                while dt - early > TIME_EPSILON {
                    let middle = (early + dt) * 0.5;
                    if is_true(middle) { dt = middle } else { early = middle }
                }
            }
        }
        dt
    }
}

impl Node for Machine {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        if let Some(start) = tick.start {
            eval.put(&self.progress, Progress::zeroed());
            self.from_any
                .iter()
                .filter_map(|transition| transition.was_true_offset)
                .for_each(|offset| eval.data[offset] = 0.0);
            self.switch.cut(eval, &self.states, 0, tick.entering(start));
        }
        // The frame is cut where a clip ends or a time runs out, so that the frame rate does not change those times.
        let mut moved = UpdateResult::default();
        let mut left = tick.dt;
        loop {
            moved.replaced_share += f32::from(self.take_transition(eval, tick.last(left)));
            let current = self.switch.current(eval);
            let mut progress = eval.get(&self.progress);
            let State { pose, reads, .. } = &self.states[current];
            let remaining = if reads[1] { pose.status(eval).remaining } else { f64::INFINITY };
            let mut dt = if remaining > 0.0 && remaining < left - TIME_EPSILON { remaining } else { left };
            if reads[0] {
                dt = self.until_timeout(eval, current, progress, dt);
            }
            let is_last = dt >= left - TIME_EPSILON || !eval.may_split_frame();
            let dt = if is_last { left } else { dt };
            moved = moved.then(self.switch.advance(eval, &self.states, tick.last(left).slice(dt)));
            progress.time = Clock::new(progress.time.get() + dt);
            if reads[1] && dt > 0.0 {
                // A clip's speed may have changed since it was asked.
                let status = pose.status(eval);
                progress.is_finished =
                    f32::from(if status.is_loop { remaining <= dt + TIME_EPSILON } else { status.remaining == 0.0 });
            }
            eval.put(&self.progress, progress);
            left -= dt;
            if is_last {
                // Of several slices of a frame, the last counts.
                if let Some(earlier) = self.states.get((eval.output(self.active) as usize).wrapping_sub(1)) {
                    eval.set_output(earlier.output, false);
                }
                eval.set_output(self.states[current].output, true);
                eval.set_output(self.active, current as f32 + 1.0);
                eval.set_output(self.state_time, progress.time.get() as f32);
                return moved;
            }
        }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.switch.sample(eval, &self.states, ahead, out)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.states[self.switch.current(eval)].pose.status(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.states[0].pose.typical_clip()
    }
}
