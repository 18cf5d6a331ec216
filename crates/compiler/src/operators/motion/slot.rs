//! One-off actions over a pose that plays on.

use std::sync::Arc;

use kinerig_anim::{MapEach, Type};
use kinerig_playback::{PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{
    Child, EvalContext, Node, OutputSlot, Port, Start, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};

use super::mask::{MASK, Mask};
use super::switch::{BLEND, Choices, Switch, TransitionStyle};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const ACTION_SLOT: PoseBuiltin = (
    &Descriptor::new(
        "action-slot",
        "Plays at most one action over a pose, which keeps time beneath it. A new action interrupts and replaces the \
         one that is playing. Chain slots with different masks for actions that go together.",
        &[&[Attribute::pose("pose", "What shows when and where no action does.").required()]],
    )
    .role(Role::Pose)
    .children(&[
        Descriptor::new(
            "action",
            "An action. Of several that begin in one frame, the first wins.",
            &[&[
                Attribute::new("name", Kind::Name, "Its name, for the host and as a port.").required(),
                Attribute::pose("pose", "What it plays.").required(),
                Attribute::port("when", Type::Bool, "It begins, or begins again, when this turns true.").required(),
                Attribute::port(
                    "until",
                    Type::Bool,
                    "It ends when this is true, or at the end of a clip that does not loop.",
                ),
                Attribute::constant("enter", Type::Float, "How long the change to it takes.")
                    .or("100ms")
                    .unit(Unit::Time),
                Attribute::constant("leave", Type::Float, "How long the change back takes.")
                    .or("250ms")
                    .unit(Unit::Time),
                BLEND,
                Attribute::new("lod", Kind::Integer, "The highest level of detail number at which it plays; else any."),
            ]],
        )
        .naming_output(),
        MASK,
    ])
    .outputs(&[
        Output::new("busy", Type::Bool, "Whether an action is playing."),
        Output::new("NAME", Type::Bool, "Whether this action is."),
    ])
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>
<clip id="wave" clip="wave"/>
<action-slot id="arms" pose="walk">
  <action name="wave" pose="wave" when="time % 2 gt 0.5"/>
  <mask joint="arm"/>
</action-slot>
<set-pose pose="arms"/>"#,
    ),
    slot,
);

struct Action {
    pose: Child,
    when: Port,
    until: Port,
    enter: TransitionStyle,
    leave: TransitionStyle,
    lod: i64,
    output: OutputSlot,
    /// The data offset of whether `when` was true when last checked.
    was_true_offset: usize,
}

/// The node of an `action-slot`. Choice 0 of its switch is no action, and choice `n` is action `n − 1`.
struct Slot {
    below: Child,
    actions: Vec<Action>,
    mask: Mask,
    switch: Switch,
    /// The frame in which it last read its conditions.
    checked_in: StateHandle<f32>,
    /// What the lower pose did in the slice of time that is being advanced.
    step: StateHandle<RootMotionDelta>,
    busy: OutputSlot,
    active: OutputSlot,
}

fn slot(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    super::require_child(cx, item, "action");
    let below = cx.pose(item, "pose");
    let mut actions = Vec::new();
    let mut names = Vec::new();
    for child in item.children("action") {
        let pose = cx.pose(child, "pose");
        let when = cx.port(child, "when");
        let until = cx.port(child, "until");
        let [enter, leave] = ["enter", "leave"].map_each(|duration| TransitionStyle::read(cx, child, duration));
        let Some((name, output)) = cx.named_output(child) else { continue };
        if actions.iter().any(|action: &Action| action.output == output) {
            cx.read.report(child.error_at("name", format!("two actions are named `{name}`")));
        }
        names.push(name.to_owned());
        actions.push(Action {
            pose,
            when,
            until,
            enter,
            leave,
            lod: cx.read.integer(child, "lod").map_or(i64::MAX, i64::from),
            output,
            was_true_offset: cx.floats(&format!("held {name}"), 1).start,
        });
    }
    Arc::new(Slot {
        below,
        actions,
        mask: Mask::new(cx, item),
        switch: Switch::new(cx, &[&[String::new()], names.as_slice()].concat()),
        checked_in: cx.state("asked"),
        step: cx.state("step"),
        busy: cx.output_slot("busy"),
        active: cx.states(names),
    })
}

impl Choices for Slot {
    fn advance(&self, eval: &mut EvalContext<'_>, choice: usize, tick: Tick) -> UpdateResult {
        let below = UpdateResult { step: eval.get(&self.step), replaced_share: 0.0 };
        let Some(action) = self.action(choice) else { return below };
        below.mix(action.pose.advance(eval, Tick { tempo: None, ..tick }), self.mask.root)
    }

    fn sample(&self, eval: &mut EvalContext<'_>, choice: usize, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        match self.action(choice) {
            Some(action) if self.mask.is_whole_body => action.pose.sample(eval, ahead, out),
            Some(action) => {
                let below = self.below.sample(eval, ahead, out);
                self.mask.blend_over(eval, (&action.pose, None), 1.0, ahead, (out, below))
            }
            None => self.below.sample(eval, ahead, out),
        }
    }
}

impl Slot {
    fn action(&self, choice: usize) -> Option<&Action> {
        self.actions.get(choice.wrapping_sub(1))
    }

    fn begin_new_action(&self, eval: &mut EvalContext<'_>, tick: Tick) -> bool {
        let mut winner = None;
        for (index, action) in self.actions.iter().enumerate().rev() {
            let is_true = eval.is_true(&action.when);
            let was_true = std::mem::replace(&mut eval.data[action.was_true_offset], is_true.into()) != 0.0
                && tick.start.is_none();
            winner = if is_true && !was_true && i64::from(eval.lod) <= action.lod { Some(index) } else { winner };
        }
        let Some(index) = winner else { return false };
        self.switch.change(eval, self, index + 1, self.actions[index].enter, tick, Some(Start::Beginning));
        true
    }

    fn advance_slice(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let is_covered = self.mask.is_whole_body && self.switch.current(eval) > 0;
        let below = self.below.advance(eval, tick.firing_events_if(!is_covered));
        eval.put(&self.step, below.step);
        let moved = self.switch.advance(eval, self, tick);
        UpdateResult { replaced_share: below.replaced_share + moved.replaced_share * self.mask.root, ..moved }
    }
}

impl Node for Slot {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        if let Some(start) = tick.start {
            self.below.advance(eval, tick.entering(start));
            self.switch.cut(eval, self, 0, tick.entering(start));
        }
        let is_new_frame = eval.get(&self.checked_in) != eval.frame || tick.start.is_some();
        eval.put(&self.checked_in, eval.frame);
        let has_begun = is_new_frame && self.begin_new_action(eval, tick);
        let mut moved = UpdateResult::default();
        let mut left = tick.dt;
        if let Some(action) = self.action(self.switch.current(eval)) {
            let Status { remaining, is_loop, .. } = action.pose.status(eval);
            let is_stopped =
                is_new_frame && !has_begun && (eval.is_true(&action.until) || i64::from(eval.lod) > action.lod);
            // The frame is cut where the clip ends, so that the frame rate does not change that time.
            if is_stopped || (!is_loop && remaining < left) {
                let played = if is_stopped { 0.0 } else { remaining };
                moved = self.advance_slice(eval, tick.slice(played));
                left -= played;
                self.switch.change(eval, self, 0, action.leave, tick.last(left), None);
            }
        }
        let moved = moved.then(self.advance_slice(eval, tick.last(left).slice(left)));
        let current = self.switch.current(eval);
        // Of several slices of a frame, the last counts.
        self.action(eval.output(self.active) as usize)
            .into_iter()
            .for_each(|earlier| eval.set_output(earlier.output, false));
        self.action(current).into_iter().for_each(|action| eval.set_output(action.output, true));
        eval.set_output(self.busy, current > 0);
        eval.set_output(self.active, current as f32);
        moved
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.switch.sample(eval, self, ahead, out)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.below.status(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.below.typical_clip()
    }
}
