//! One pose over another.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::Type;
use kinerig_playback::{PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{
    Child, EvalContext, Node, OutputSlot, Port, Start, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};

use super::mask::{MASK, Mask};
use super::non_negative;
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const LAYER: PoseBuiltin = (
    &Descriptor::new(
        "layer",
        "Lays one pose over another: a tail that always plays, an additive flinch, or a cutscene. The upper pose starts \
         each time that its weight leaves 0. A lower pose that is wholly covered keeps time, unseen and unheard.",
        &[&[
            Attribute::pose("pose", "The lower pose.").required(),
            Attribute::pose("over", "The upper pose.").required(),
            Attribute::port("weight", Type::Float, "How much of it shows: within 0…1, or when adding within ±10.").or("1"),
            Attribute::constant("fade", Type::Float, "The time that the weight takes to change by 1, eased at both ends.")
                .or("0")
                .unit(Unit::Time),
            Attribute::new("mode", Kind::Choice(&["replace", "add"]), "`add` adds how `over` differs from `reference`.")
                .or("replace"),
            Attribute::pose("reference", "The pose that adds nothing, such as a clip with `to=\"0\"`; else the rest pose."),
        ]],
    )
    .role(Role::Pose)
    .children(&[MASK])
    .outputs(&[Output::new("weight", Type::Float, "The weight as it has faded.")])
    .example(
        r#"<clip id="walk" clip="walk" loop="true"/>
<clip id="wave" clip="wave"/>
<layer id="greeting" pose="walk" over="wave" weight="time gt 0.5 ? 1 : 0" fade="300ms">
  <mask joint="arm" weight="0.5"/>
  <mask joint="forearm"/>
</layer>
<set-pose pose="greeting"/>"#,
    ),
    layer,
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// The weight before it is eased, and how fast that is changing.
    level: f32,
    speed: f32,
    /// The weight that it is going to.
    goal: f32,
}

struct Layer {
    below: Child,
    over: Child,
    /// The reference pose of an additive layer.
    reference: Option<Child>,
    weight: Port,
    fade: f32,
    mask: Mask,
    state: StateHandle<State>,
    weight_output: OutputSlot,
}

fn layer(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let adds = cx.read.word(item, "mode") == "add";
    if !adds && item.has("reference") {
        cx.read.report(item.error_at("reference", "only a layer with `mode=\"add\"` has a `reference`"));
    }
    Arc::new(Layer {
        below: cx.pose(item, "pose"),
        over: cx.pose(item, "over"),
        reference: (adds || item.has("reference")).then(|| cx.pose(item, "reference")),
        weight: cx.port(item, "weight"),
        fade: non_negative(cx, item, "fade"),
        mask: Mask::new(cx, item),
        state: cx.state("weight"),
        weight_output: cx.output_slot("weight"),
    })
}

/// The inverse of the easing: the level that eases to `weight`, so that a steady weight is kept as it is.
fn level_of(weight: f32) -> f32 {
    if weight > 0.0 && weight < 1.0 { 0.5 - libm::sinf(libm::asinf(1.0 - 2.0 * weight) / 3.0) } else { weight }
}

impl Layer {
    fn weight(&self, state: State, ahead: f32) -> f32 {
        let t = state.level + state.speed * ahead;
        match state.speed == 0.0 {
            true => state.goal,
            false if (0.0..=1.0).contains(&state.level) => t * t * (3.0 - 2.0 * t),
            false => t,
        }
    }

    fn covers(&self, weight: f32) -> bool {
        weight >= 1.0 && self.mask.is_whole_body && self.reference.is_none()
    }
}

impl Node for Layer {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let old = eval.get(&self.state);
        let goal = eval.float(&self.weight);
        let goal = if self.reference.is_some() { goal.clamp(-10.0, 10.0) } else { goal.clamp(0.0, 1.0) };
        let mut state = State { level: old.level, speed: 0.0, goal };
        if self.fade > 0.0 && (goal != old.goal || old.speed != 0.0 || tick.start.is_some()) {
            let gap = level_of(goal) - old.level;
            let max_step = tick.dt as f32 / self.fade;
            state.level = level_of(goal);
            if gap.abs() > max_step && tick.start.is_none() {
                state =
                    State { level: old.level + max_step.copysign(gap), speed: (1.0 / self.fade).copysign(gap), goal };
            }
        }
        eval.put(&self.state, state);
        let weight = self.weight(state, 0.0);
        let before = if tick.start.is_some() { weight } else { self.weight(old, 0.0) };
        eval.set_output(self.weight_output, weight);

        let below = self.below.advance(eval, tick.firing_events_if(!self.covers(weight)));
        if weight == 0.0 && before == 0.0 {
            return below;
        }
        let start = tick.start.or((before == 0.0).then_some(Start::Beginning));
        let upper = Tick { start, tempo: None, ..tick };
        let over = self.over.advance(eval, upper);
        let share = self.mask.root * if self.fade > 0.0 { (before + weight) * 0.5 } else { weight };
        let moved = match &self.reference {
            Some(reference) => {
                let step = over.step - reference.advance(eval, upper.firing_events_if(false)).step;
                UpdateResult { step: below.step + step * share, ..below }
            }
            None => below.mix(over, share),
        };
        UpdateResult { replaced_share: moved.replaced_share + (weight - before).abs() * self.mask.root, ..moved }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let state = eval.get(&self.state);
        let weight = self.weight(state, 0.0);
        if self.covers(weight) {
            return self.over.sample(eval, ahead, out);
        }
        let below = self.below.sample(eval, ahead, out);
        if weight == 0.0 {
            return below;
        }
        let weight = self.weight(state, ahead);
        if self.mask.is_whole_body && self.reference.is_none() {
            // Scalars that only the lower pose has fade out too, since they are gone once it is covered.
            return eval.with_pose(|eval, top| {
                eval.read_scalars(top);
                let velocity = self.over.sample(eval, ahead, top);
                kinerig_playback::pose::mix(eval.set, out, top, weight, true);
                below.mix(velocity, weight)
            });
        }
        self.mask.blend_over(eval, (&self.over, self.reference.as_ref()), weight, ahead, (out, below))
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.below.status(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.below.typical_clip()
    }
}
