//! Weighted means of poses.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_playback::{PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{
    Child, Clock, EvalContext, Node, OutputSlot, Port, Start, StateHandle, Status, Tick, TypicalClip, UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};
use kinerig_solve::blend_space::BlendSpace;
use kinerig_solve::spring;

use super::{gait, non_negative, require_child};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

const POSE: Attribute = Attribute::pose("pose", "The pose.").required();
const PHASE: Attribute = Attribute::constant(
    "phase",
    Type::Float,
    "The share of its cycle that goes with the shared start. Else loops are lined up by how their feet swing.",
);
const STRIDES: Attribute = Attribute::new(
    "strides",
    Kind::Integer,
    "How many strides its loop holds, which keeps it in step with loops that hold more or fewer. Else they are counted.",
);
const SYNC: Attribute = Attribute::new(
    "sync",
    Kind::Flag,
    "Keeps the samples in phase, with a cycle as long as the weighted mean of theirs.",
);
const OUTPUTS: &[Output] = &[Output::new("phase", Type::Float, "The share of the cycle that has passed.")];

pub(crate) const BLEND: PoseBuiltin = (
    &Descriptor::new(
        "blend",
        "The weighted mean of poses and of their root motion. A pose with no weight is inactive. Only the heaviest tells \
         the host of its events.",
        &[&[SYNC.or("false")]],
    )
    .role(Role::Pose)
    .children(&[Descriptor::new(
        "sample",
        "One pose.",
        &[&[
            POSE,
            Attribute::port("weight", Type::Float, "Its weight, which is divided by the sum. If none is above 0, the first pose plays.").or("1"),
            PHASE,
            STRIDES,
        ]],
    )])
    .outputs(OUTPUTS)
    .example(
        r#"<clip id="idle" clip="idle" loop="true"/>
<clip id="wave" clip="wave" loop="true"/>
<blend id="both">
  <sample pose="idle" weight="1"/>
  <sample pose="wave" weight="3 * sin(time)"/>
</blend>
<set-pose pose="both"/>"#,
    ),
    |cx, item| {
        let weights = item.children("sample").map(|sample| cx.port(sample, "weight")).collect_vec();
        mixer(cx, item, Weights::Ports(weights))
    },
);

pub(crate) const BLEND_SPACE: PoseBuiltin = (
    &Descriptor::new(
        "blend-space",
        "Blends the two or three samples around a point, on a line or in a plane. A point outside them counts as the \
         nearest inside. Only the heaviest tells the host of its events.",
        &[&[
            Attribute::port("x", Type::Float, "The point, such as a speed.").required(),
            Attribute::port("y", Type::Float, "Its second coordinate, for a plane."),
            Attribute::constant(
                "half-life",
                Type::Float,
                "The point follows its ports on a spring that closes half of a step in this time.",
            )
            .or("100ms")
            .unit(Unit::Time),
            SYNC.or("true"),
        ]],
    )
    .role(Role::Pose)
    .children(&[Descriptor::new(
        "sample",
        "One pose, at a place.",
        &[&[
            POSE,
            Attribute::constant("x", Type::Float, "Its place.").required(),
            Attribute::constant("y", Type::Float, "Its second coordinate.").or("0"),
            PHASE,
            STRIDES,
        ]],
    )])
    .outputs(OUTPUTS)
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>
<clip id="run" clip="run" loop="true" root-motion="true"/>
<blend-space id="move" x="time">
  <sample pose="walk" x="1.3"/>
  <sample pose="run" x="3.6"/>
</blend-space>
<set-pose pose="move"/>"#,
    ),
    blend_space,
);

enum Weights {
    Ports(Vec<Port>),
    /// The state is the point and its velocity.
    Space {
        space: BlendSpace,
        ports: [Port; 2],
        half_life: f32,
        state: StateHandle<[[f32; 2]; 2]>,
    },
}

fn blend_space(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let mut places = Vec::new();
    for sample in item.children("sample") {
        let place = ["x", "y"].map_each(|name| cx.read.float(sample, name).unwrap_or(f32::NAN));
        if places.contains(&place) {
            cx.read.report(sample.element.error("two samples are at the same place"));
        }
        if sample.has("y") && !item.has("y") {
            cx.read.report(sample.error_at("y", "a sample has a `y`, and the `<blend-space>` has no `y` port"));
        }
        places.push(place);
    }
    if places.is_empty() || places.as_flattened().iter().any(|x| x.is_nan()) {
        places = (0..places.len().max(1)).map(|index| [index as f32, 0.0]).collect_vec();
    }
    let ports = ["x", "y"].map_each(|name| cx.port(item, name));
    let half_life = non_negative(cx, item, "half-life");
    mixer(cx, item, Weights::Space { space: BlendSpace::new(&places), ports, half_life, state: cx.state("point") })
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cycle {
    phase: Clock,
    /// Cycles a second.
    tempo: f32,
    heaviest: f32,
}

struct Sample {
    pose: Child,
    /// Its phase at the start of the shared cycle.
    start: f64,
    /// How many shared cycles its own lasts.
    cycles: u32,
}

struct Mixer {
    samples: Vec<Sample>,
    /// The sample that the others are lined up with.
    lead: usize,
    /// The first sample whose time a port sets, which the others then follow if they are kept in phase.
    driver: Option<usize>,
    weights: Weights,
    is_synced: bool,
    /// Where the weights are stored, followed by those from before the last advance.
    weight_offsets: Range<usize>,
    cycle: StateHandle<Cycle>,
    phase_output: OutputSlot,
}

/// Puts the samples' poses in step with the first that really moves, and gives the index of that one.
fn lined_up(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, poses: Vec<Child>) -> (Vec<Sample>, usize) {
    let moving = gait::moving(&poses.iter().map(|pose| gait::signature(cx, pose, 1)).collect_vec());
    let strides = item.children("sample").zip(&poses).zip(&moving).map(|((sample, pose), &is_moving)| {
        let stated = cx.read.integer(sample, "strides");
        if stated.is_some_and(|strides| strides < 1) {
            cx.read.report(sample.error_at("strides", "`strides` must be at least 1"));
        }
        stated.map(|strides| strides.max(1) as u32).or_else(|| is_moving.then(|| gait::strides(cx, pose))?)
    });
    let cycles = gait::shared_cycles(&strides.collect_vec());
    let gaits = poses.iter().zip(&cycles).map(|(pose, &cycles)| gait::signature(cx, pose, cycles)).collect_vec();
    let lead = moving.iter().position(|&is_moving| is_moving);
    let samples = item.children("sample").zip(poses).enumerate().map(|(index, (sample, pose))| {
        let stated = cx.read.float(sample, "phase").map(|phase| f64::from(phase).rem_euclid(1.0));
        let found = || Some(gaits[lead?].as_ref()?.offset_of(gaits[index].as_ref()?) / f64::from(cycles[index]));
        Sample { pose, start: stated.or_else(found).unwrap_or(0.0), cycles: cycles[index] }
    });
    (samples.collect_vec(), lead.unwrap_or(0))
}

fn mixer(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, weights: Weights) -> Child {
    require_child(cx, item, "sample");
    let is_synced = cx.read.flag(item, "sync");
    let poses: Vec<Child> = item.children("sample").map(|sample| cx.pose(sample, "pose")).collect_vec();
    if poses.is_empty() {
        return cx.pose(item, "");
    }
    let (samples, lead) = match is_synced {
        true => lined_up(cx, item, poses),
        false => (poses.into_iter().map(|pose| Sample { pose, start: 0.0, cycles: 1 }).collect_vec(), 0),
    };
    let weight_offsets = cx.floats("weights", 2 * samples.len());
    Arc::new(Mixer {
        driver: samples.iter().position(|sample| is_synced && sample.pose.is_driven()),
        samples,
        lead,
        weights,
        is_synced,
        weight_offsets,
        cycle: cx.state("cycle"),
        phase_output: cx.output_slot("phase"),
    })
}

impl Mixer {
    /// A sample's weight now, and before the last advance.
    #[inline]
    fn weights_of(&self, eval: &EvalContext<'_>, index: usize) -> (f32, f32) {
        (
            eval.data[self.weight_offsets.start + index],
            eval.data[self.weight_offsets.start + self.samples.len() + index],
        )
    }

    /// Updates and normalises the weights, and gives the index of the heaviest sample.
    fn update_weights(&self, eval: &mut EvalContext<'_>, tick: Tick) -> usize {
        let first = self.weight_offsets.start;
        let count = self.samples.len();
        for index in first..first + count {
            eval.data[index + count] = std::mem::take(&mut eval.data[index]) * f32::from(tick.start.is_none());
        }
        match &self.weights {
            Weights::Ports(ports) => {
                for (index, port) in ports.iter().enumerate() {
                    eval.data[first + index] = eval.float(port).clamp(0.0, 1e18);
                }
            }
            Weights::Space { space, ports, half_life, state } => {
                let goal = space.normalized([eval.float(&ports[0]), eval.float(&ports[1])]);
                let [mut point, mut velocity] = eval.get(state);
                for i in 0..2 {
                    let mut offset = (point[i] - goal[i], velocity[i]);
                    // The point snaps to its goal once it is near, so that the other samples can become inactive.
                    offset = match tick.start.is_none()
                        && *half_life > 0.0
                        && offset.0.abs() + offset.1.abs() * half_life > 1e-5
                    {
                        true => spring::advance(offset, spring::stiffness(*half_life), tick.dt as f32),
                        false => (0.0, 0.0),
                    };
                    point[i] = goal[i] + offset.0;
                    velocity[i] = offset.1;
                }
                eval.put(state, [point, velocity]);
                let weights = space.weights(eval.get(state)[0]);
                weights
                    .into_iter()
                    .filter(|(_, weight)| *weight > 1e-6)
                    .for_each(|(index, weight)| eval.data[first + index] += weight);
            }
        }
        let weights = &mut eval.data[first..first + count];
        let total: f32 = weights.iter().sum();
        if total > 1e-18 && total.is_finite() {
            weights.iter_mut().for_each(|weight| *weight /= total);
        } else {
            weights.fill(0.0);
            weights[0] = 1.0;
        }
        (1..count).fold(0, |best, index| if weights[index] > weights[best] { index } else { best })
    }

    /// The weighted mean of the samples' periods, and whether the heaviest loops. `share` combines a sample's present
    /// and previous weights.
    fn period(&self, eval: &mut EvalContext<'_>, heaviest: usize, share: impl Fn((f32, f32)) -> f32) -> (f64, bool) {
        let mut sum = 0.0;
        let mut total = 0.0;
        let mut is_loop = true;
        for (index, Sample { pose, cycles, .. }) in self.samples.iter().enumerate() {
            let weight = f64::from(share(self.weights_of(eval, index)));
            if weight > 0.0 {
                let status = pose.status(eval);
                sum += weight * status.period / f64::from(*cycles);
                total += weight * f64::from(status.period > 0.0);
                is_loop = if index == heaviest { status.is_loop || status.period == 0.0 } else { is_loop };
            }
        }
        (if total > 0.0 { sum / total } else { 0.0 }, is_loop)
    }
}

impl Node for Mixer {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        let heaviest = self.update_weights(eval, tick);
        // A point that moves smoothly is, on average over the step, half way.
        let is_smooth =
            tick.start.is_none() && matches!(self.weights, Weights::Space { half_life, .. } if half_life > 0.0);
        let is_smooth = is_smooth && (0..self.samples.len()).any(|index| self.weights_of(eval, index).1 > 0.0);
        let share = |(now, before): (f32, f32)| if is_smooth { (now + before) * 0.5 } else { now };
        let mut phase = match tick.start {
            None => eval.get(&self.cycle).phase.get().clamp(0.0, 1.0),
            Some(Start::Beginning) => self.given_phase(eval).unwrap_or(0.0),
            Some(Start::Phase(phase)) => phase,
        };
        let (period, is_loop) = if self.is_synced { self.period(eval, heaviest, share) } else { (0.0, true) };
        let mut tempo = tick.tempo.or((period > 0.0).then(|| tick.rate / period));
        let mut has_jumped = false;
        let mut goes_back = false;
        if let Some(goal) = self.driver.and_then(|_| self.given_phase(eval)) {
            let gap = if is_loop { goal - phase - (goal - phase).round() } else { goal - phase };
            let has_time = tick.dt > 0.0 && tick.start.is_none();
            tempo = Some(if has_time { gap / tick.dt } else { 0.0 });
            // With no time to get there, the samples start again at the new phase.
            has_jumped = !has_time && gap.abs() > 1e-9;
            goes_back = gap < 0.0;
            phase = if has_time { phase } else { goal };
        }

        let mut moved = UpdateResult::default();
        for (index, sample) in self.samples.iter().enumerate() {
            let (now, before) = self.weights_of(eval, index);
            moved.replaced_share += (now - before).abs() * 0.5;
            let weight = share((now, before));
            if weight > 0.0 {
                let cycles = f64::from(sample.cycles);
                let start = match (before > 0.0 && (!has_jumped || sample.pose.is_driven()), self.is_synced) {
                    (true, _) => None,
                    (false, true) => {
                        let own = phase / cycles + sample.start;
                        Some(Start::Phase(if own > 1.0 { own - 1.0 } else { own }))
                    }
                    (false, false) => tick.start.or(Some(Start::Beginning)),
                };
                let tempo = tempo.map(|tempo| tempo / cycles);
                let fires_events = index == heaviest && (!goes_back || sample.pose.is_driven());
                let own = sample.pose.advance(eval, Tick { tempo, start, ..tick }.firing_events_if(fires_events));
                moved = UpdateResult {
                    step: moved.step + own.step * weight,
                    replaced_share: moved.replaced_share + own.replaced_share * weight,
                };
            }
        }
        let phase = phase + tempo.unwrap_or(0.0) * tick.dt;
        let phase = if is_loop && !(0.0..1.0).contains(&phase) { phase - phase.floor() } else { phase.min(1.0) };
        eval.put(
            &self.cycle,
            Cycle { phase: Clock::new(phase), tempo: tempo.unwrap_or(0.0) as f32, heaviest: heaviest as f32 },
        );
        let output_phase = if self.is_synced { phase } else { self.samples[heaviest].pose.status(eval).phase };
        eval.set_output(self.phase_output, output_phase as f32);
        moved
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let is_active = |index: &usize| self.weights_of(eval, *index).0 > 0.0;
        let first = (0..self.samples.len()).find(is_active).unwrap_or(0);
        let last = (0..self.samples.len()).rfind(is_active).unwrap_or(0);
        if first == last {
            return self.samples[first].pose.sample(eval, ahead, out);
        }
        let mut other = eval.take_pose();
        let mut beneath = eval.take_pose();
        beneath.copy_scalars(out);
        let mut velocity = self.samples[first].pose.sample(eval, ahead, out);
        let mut total = self.weights_of(eval, first).0;
        for index in first + 1..=last {
            let weight = self.weights_of(eval, index).0;
            if weight > 0.0 {
                other.copy_scalars(&beneath);
                total += weight;
                velocity = velocity.mix(self.samples[index].pose.sample(eval, ahead, &mut other), weight / total);
                pose::mix(eval.set, out, &other, weight / total, index == last);
            }
        }
        eval.return_pose(beneath);
        eval.return_pose(other);
        velocity
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        let Cycle { phase, tempo, heaviest } = eval.get(&self.cycle);
        let heaviest = (heaviest as usize).min(self.samples.len() - 1);
        let phase = phase.get().clamp(0.0, 1.0);
        let (period, is_loop) = if self.is_synced { self.period(eval, heaviest, |(now, _)| now) } else { (0.0, true) };
        if period == 0.0 {
            return self.samples[heaviest].pose.status(eval);
        }
        let remaining = if phase < 1.0 - 1e-9 { (1.0 - phase) / f64::from(tempo.abs()) } else { 0.0 };
        Status { period, phase, remaining, is_loop }
    }

    fn is_driven(&self) -> bool {
        self.driver.is_some()
    }

    fn given_phase(&self, eval: &mut EvalContext<'_>) -> Option<f64> {
        let samples = self.driver.map_or(&self.samples[..], |driver| &self.samples[driver..=driver]);
        samples.iter().filter(|_| self.is_synced).find_map(|sample| {
            let shared = (sample.pose.given_phase(eval)? - sample.start) * f64::from(sample.cycles);
            Some(if (0.0..=1.0).contains(&shared) { shared } else { shared - shared.floor() })
        })
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        let sample = self.samples[self.lead..].iter().chain(&self.samples).find(|sample| sample.start == 0.0)?;
        let typical = sample.pose.typical_clip()?;
        Some(TypicalClip { cycles: typical.cycles.saturating_mul(sample.cycles), ..typical })
    }
}
