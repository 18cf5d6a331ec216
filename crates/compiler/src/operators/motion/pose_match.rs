//! Starts the clip, at the time, that is nearest to the outgoing pose.

use std::sync::Arc;

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_math::{Real, V3};
use kinerig_playback::{Chain, PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::{
    Child, EvalContext, Node, OutputSlot, Port, Start, StateHandle, Status, Tick, UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};
use kinerig_solve::inertialization::VELOCITY_DT;

use super::{non_negative, require_child};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const POSE_MATCH: PoseBuiltin = (
    &Descriptor::new(
        "pose-match",
        "When it becomes active, it chooses the candidate and the start time nearest to the pose that a transition is \
         leaving, or with no transition to the pose that entered the stage.",
        &[&[Attribute::constant(
            "horizon",
            Type::Float,
            "Velocities count as much as the distance that they cover in this time.",
        )
        .or("100ms")
        .unit(Unit::Time)]],
    )
    .role(Role::Pose)
    .children(&[
        Descriptor::new(
            "candidate",
            "A pose that may be chosen.",
            &[&[
                Attribute::pose("pose", "The pose.").required(),
                Attribute::port(
                    "when",
                    Type::Bool,
                    "Whether it takes part, such as while an event lasts. If none does, the first is taken.",
                )
                .or("true"),
                Attribute::constant("earliest", Type::Float, "The first share of its length at which it may start.")
                    .or("0"),
                Attribute::constant("latest", Type::Float, "The last; else 1 for a loop and 0.5 for any other."),
                Attribute::constant("bias", Type::Float, "A distance that is added to its own.")
                    .or("0")
                    .unit(Unit::Length),
            ]],
        ),
        Descriptor::new(
            "bone",
            "A joint to compare, in model space; up to 16. With none they are the body's feet.",
            &[&[
                Attribute::new("joint", Kind::Joint, "The joint.").required(),
                Attribute::constant("weight", Type::Float, "Its weight.").or("1"),
            ]],
        ),
    ])
    .outputs(&[
        Output::new("choice", Type::Float, "The number of the chosen candidate, from 0."),
        Output::new("distance", Type::Float, "How far off it was, as a root mean square.").unit(Unit::Length),
    ])
    .example(
        r#"<clip id="walk" clip="walk" loop="true"/>
<clip id="run" clip="run" loop="true"/>
<pose-match id="nearest">
  <candidate pose="walk"/>
  <candidate pose="run" when="time gt 1"/>
  <bone joint="hand"/>
</pose-match>
<set-pose pose="nearest"/>"#,
    ),
    pose_match,
);

const MAX_BONES: usize = 16;
/// How many start times are tried for each second of a candidate, and at most in the whole of one.
const TRIES_PER_SECOND: f64 = 30.0;
const MAX_TRIES: f64 = 256.0;

struct Candidate {
    pose: Child,
    when: Port,
    earliest: f64,
    latest: Option<f64>,
    bias: f32,
}

struct Bone {
    chain: Chain,
    /// The square root of its fraction of the weights, times the metres in a unit.
    factor: f32,
}

struct Matcher {
    candidates: Vec<Candidate>,
    bones: Vec<Bone>,
    horizon: f32,
    /// The choice and its distance.
    state: StateHandle<[f32; 2]>,
    outputs: [OutputSlot; 2],
}

fn pose_match(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    require_child(cx, item, "candidate");
    let candidates: Vec<Candidate> = item.children("candidate").map(|child| candidate(cx, child)).collect_vec();
    let skeleton_info = cx.skeleton_info();
    let named = |bone: TypedElement<'_>| (cx.host_joint(bone, "joint"), non_negative(cx, bone, "weight"));
    let mut joints: Vec<(usize, f32)> =
        item.children("bone").map(named).filter_map(|(j, weight)| Some((j?, weight))).collect_vec();
    if item.children("bone").next().is_none() {
        joints.extend(skeleton_info.body().legs.iter().map(|leg| (leg.end, 1.0)));
        if joints.is_empty() && cx.has_model() {
            cx.read.report(item.element.error("the model has no legs, so `<pose-match>` needs at least one `<bone>`"));
        }
    }
    if joints.len() > MAX_BONES {
        cx.read.report(item.element.error(format!("`<pose-match>` compares up to {MAX_BONES} bones")));
    }
    if candidates.is_empty() {
        return cx.pose(item, "");
    }
    let total = joints.iter().map(|(_, weight)| weight).sum::<f32>().max(1e-12);
    let bones = joints.into_iter().take(MAX_BONES).map(|(joint, weight)| Bone {
        chain: Chain::new(&skeleton_info.skeleton, joint),
        factor: (weight / total).sqrt() * skeleton_info.axes.unit,
    });
    let horizon = non_negative(cx, item, "horizon");
    let outputs = ["choice", "distance"].map_each(|name| cx.output_slot(name));
    Arc::new(Matcher {
        bones: bones.collect_vec(),
        horizon,
        state: cx.state(&format!("of {}", candidates.len())),
        candidates,
        outputs,
    })
}

fn candidate(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Candidate {
    let [earliest, latest] = ["earliest", "latest"].map_each(|name| {
        let share = cx.read.float(item, name)?;
        if !(0.0..=1.0).contains(&share) {
            cx.read.report(item.error_at(name, format!("`{name}` is a share of the length, within 0…1")));
        }
        Some(f64::from(share.clamp(0.0, 1.0)))
    });
    if earliest.zip(latest).is_some_and(|(earliest, latest)| latest < earliest) {
        cx.read.report(item.error_at("latest", "`latest` lies before `earliest`"));
    }
    let pose = cx.pose(item, "pose");
    let when = cx.port(item, "when");
    let bias = cx.read.float(item, "bias");
    Candidate { pose, when, earliest: earliest.unwrap_or(0.0), latest, bias: bias.unwrap_or(0.0) }
}

type Points = [V3<f32>; MAX_BONES];

impl Matcher {
    fn points(&self, pose: &PoseRows) -> Points {
        let mut points = [V3::ZERO; MAX_BONES];
        for (point, bone) in points.iter_mut().zip(&self.bones) {
            *point = bone.chain.origin(pose) * bone.factor;
        }
        points
    }

    /// The phase at which a candidate is nearest to `now` and its velocities, and the squared distance there.
    fn search(
        &self,
        eval: &mut EvalContext<'_>,
        candidate: &Candidate,
        tick: Tick,
        [now, velocity]: &[Points; 2],
    ) -> (f64, f32) {
        let at = |eval: &mut EvalContext<'_>, phase: f64| {
            candidate.pose.advance(eval, tick.entering(Start::Phase(phase)));
            eval.with_pose(|eval, pose| {
                eval.begin_sampling(pose);
                candidate.pose.sample(eval, 0.0, pose);
                self.points(pose)
            })
        };
        let mut from = at(eval, candidate.earliest);
        let Status { period, is_loop, .. } = candidate.pose.status(eval);
        let span = (candidate.latest.unwrap_or(if is_loop { 1.0 } else { 0.5 }) - candidate.earliest).max(0.0);
        let tries = (span * period * TRIES_PER_SECOND).ceil().clamp(1.0, MAX_TRIES);
        // With one place to start at, a step past it still gives a velocity.
        let step = if span > 0.0 { span / tries } else { 1.0 / (TRIES_PER_SECOND * period).max(1.0) };
        let per_second = if period > 0.0 { (tick.rate / (step * period)) as f32 } else { 0.0 };
        let mut best = (candidate.earliest, f32::INFINITY);
        for index in 0..tries as usize {
            let phase = candidate.earliest + step * index as f64;
            let to = at(eval, (phase + step).min(1.0));
            let sum = |term: &dyn Fn(usize) -> f32| (0..self.bones.len()).map(term).sum::<f32>();
            let square = |v: V3<f32>| v.dot(v);
            let along = sum(&|i| (now[i] - from[i]).dot(to[i] - from[i])) / sum(&|i| square(to[i] - from[i]));
            let t = if span > 0.0 { Real::clamp(along, 0.0, 1.0) } else { 0.0 };
            let cost = sum(&|i| {
                square(from[i].mix(to[i], t) - now[i])
                    + square(((to[i] - from[i]) * per_second - velocity[i]) * self.horizon)
            });
            best = if cost < best.1 { (phase + step * f64::from(t), cost) } else { best };
            from = to;
        }
        best
    }

    /// Chooses a candidate, and gives the phase to start it at.
    fn choose(&self, eval: &mut EvalContext<'_>, tick: Tick) -> f64 {
        let goal = match &eval.outgoing_pose {
            Some(([now, earlier], _)) => {
                let now = self.points(now);
                let earlier = self.points(earlier);
                [now, std::array::from_fn(|i| (now[i] - earlier[i]) * (1.0 / VELOCITY_DT))]
            }
            None => eval.with_pose(|eval, input| {
                eval.read_input(input);
                [self.points(input), [V3::ZERO; MAX_BONES]]
            }),
        };
        let was_probing = std::mem::replace(&mut eval.is_probing, true);
        let has_any = self.candidates.iter().any(|candidate| eval.is_true(&candidate.when));
        let mut best = (0, 0.0, f32::INFINITY);
        for (index, candidate) in self.candidates.iter().enumerate() {
            let is_eligible = if has_any { eval.is_true(&candidate.when) } else { index == 0 };
            if is_eligible {
                let (phase, cost) = self.search(eval, candidate, tick, &goal);
                best = if cost.sqrt() + candidate.bias < best.2 {
                    (index, phase, cost.sqrt() + candidate.bias)
                } else {
                    best
                };
            }
        }
        eval.is_probing = was_probing;
        eval.put(&self.state, [best.0 as f32, best.2]);
        best.1
    }

    fn chosen(&self, eval: &EvalContext<'_>) -> &Child {
        &self.candidates[(eval.get(&self.state)[0] as usize).min(self.candidates.len() - 1)].pose
    }
}

impl Node for Matcher {
    fn advance(&self, eval: &mut EvalContext<'_>, mut tick: Tick) -> UpdateResult {
        if tick.start.is_some() && !eval.is_probing {
            tick.start = Some(Start::Phase(self.choose(eval, tick)));
        }
        self.outputs.into_iter().zip(eval.get(&self.state)).for_each(|(output, value)| eval.set_output(output, value));
        self.chosen(eval).advance(eval, tick)
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        self.chosen(eval).sample(eval, ahead, out)
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.chosen(eval).status(eval)
    }
}
