//! RBFs whose outputs go far beyond the values of their keys.

use glam::{Quat, Vec3};
use kinerig_anim::{CollectVec, Limits, Value, portable};
use kinerig_compiler::document::Element;
use kinerig_host::Character;
use kinerig_runtime::ReadingRole;

use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::{Channel, Pose, padded, rotation_between};
use super::report::{FindingKind, Size};
use super::subject::{Subject, port};
use crate::formula::parse_value;

/// Outside its keys an RBF has to extrapolate. For each of their spans that it is outside, it may go this many of the
/// output's ranges further…
const EXTRAPOLATION_SLOPE: f32 = 5.0;
/// …up to this many.
const MAX_EXTRAPOLATION: f32 = 2.6;

/// The box around a port's values in all keys.
struct Bounds {
    low: Vec3,
    high: Vec3,
}

fn as_point(value: Value) -> Vec3 {
    match value {
        Value::Quat(rotation) => rotation_between(Quat::IDENTITY, portable::normalize(rotation)),
        _ => padded(value.floats()).truncate(),
    }
}

impl Bounds {
    /// `None` if a key calls a function of the rig.
    fn of(rbf: &Element, port: &Element) -> Option<Self> {
        let mut bounds = Self { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY };
        for key in rbf.children().filter(|child| child.name() == "key") {
            let point = as_point(parse_value(key.attribute(port.attribute("name")?)?, &Limits::default()).ok()?);
            bounds = Self { low: bounds.low.min(point), high: bounds.high.max(point) };
        }
        Some(bounds).filter(|bounds| bounds.span() > 0.0)
    }

    fn span(&self) -> f32 {
        (self.high - self.low).max_element()
    }

    fn distance(&self, point: Vec3) -> f32 {
        (point - point.clamp(self.low, self.high)).abs().max_element()
    }
}

struct Output<'a> {
    operator: usize,
    name: &'a str,
    bounds: Bounds,
    /// Its severity, the character and the scene.
    worst: Option<(f32, Character, Scene<'a>)>,
}

struct Rbf<'a> {
    operator: usize,
    /// Each with its index among the operator's children.
    inputs: Vec<(usize, Bounds)>,
    outputs: Vec<Output<'a>>,
}

pub(super) struct OvershootCheck<'a> {
    subject: &'a Subject<'a>,
    rbfs: Vec<Rbf<'a>>,
}

impl<'a> OvershootCheck<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let rbf = |operator: usize| {
            let element = &subject.elements[operator];
            let ports = |name: &'static str| element.children().enumerate().filter(move |(_, own)| own.name() == name);
            let inputs = ports("in").filter_map(|(index, own)| Some((index, Bounds::of(element, own)?))).collect_vec();
            let output = |(_, own): (usize, &'a Element)| {
                Some(Output { operator, name: own.attribute("name")?, bounds: Bounds::of(element, own)?, worst: None })
            };
            Rbf { operator, inputs, outputs: ports("out").filter_map(output).collect_vec() }
        };
        Self { subject, rbfs: subject.of_kind("rbf").map(rbf).collect_vec() }
    }

    pub fn is_idle(&self) -> bool {
        self.rbfs.is_empty()
    }

    pub fn observe(&mut self, character: &Character, scene: &dyn Fn() -> Scene<'a>) {
        for rbf in &mut self.rbfs {
            let inputs = character.readings(rbf.operator).filter(|reading| reading.role == ReadingRole::Input);
            let outside = inputs.filter_map(|reading| {
                let (_, bounds) = rbf.inputs.iter().find(|(child, _)| reading.child == [*child])?;
                Some(bounds.distance(as_point(reading.value)) / bounds.span())
            });
            let extrapolation = (EXTRAPOLATION_SLOPE * outside.fold(0.0, f32::max)).min(MAX_EXTRAPOLATION);
            let allowed = self.subject.thresholds.overshoot + extrapolation;
            for output in &mut rbf.outputs {
                let severity = output.bounds.distance(output.value(character)) / output.bounds.span() / allowed;
                if severity > output.worst.as_ref().map_or(1.0, |worst| worst.0) {
                    output.worst = Some((severity, character.clone(), scene()));
                }
            }
        }
    }

    pub fn finish(self, faults: &mut Faults<'a>) {
        let subject = self.subject;
        for mut output in self.rbfs.into_iter().flat_map(|rbf| rbf.outputs) {
            let Some((severity, character, scene)) = output.worst.take() else { continue };
            let value = output.value(&character);
            let excess = output.bounds.distance(value);
            let rigged = Pose::of(&character);
            let given = subject.given_pose(&character);
            // The excess is about the same share of what the output moves as it is of the output.
            let share = (excess / value.abs().max_element().max(1e-12)).min(1.0);
            let change =
                |channel: Channel| share * channel.difference(given.get(channel), rigged.get(channel)).length();
            let metres = |channel: &Channel| change(*channel) * subject.extents.metres(*channel);
            let moved = output.channels(subject).max_by(|a, b| metres(a).total_cmp(&metres(b)));
            if moved.is_some_and(|channel| change(channel) < subject.step_threshold(channel)) {
                continue;
            }
            let times = excess / output.bounds.span();
            faults.add(Fault {
                kind: FindingKind::Overshoot,
                size: moved.map_or(Size::Number(excess), |channel| subject.size_of(channel, change(channel))),
                severity,
                message: format!("the output `{}` goes beyond its keys by {times:.1} times their range", output.name),
                culprits: subject.culprits(&[output.operator]),
                stage: None,
                scene,
                comparison: Comparison::of_rig([given, rigged], character.root(), moved.and_then(Channel::joint)),
            });
        }
    }
}

impl Output<'_> {
    fn value(&self, character: &Character) -> Vec3 {
        let value = port(character, self.operator, ReadingRole::Output, Some(self.name));
        value.map_or(self.bounds.low, as_point).clamp(Vec3::splat(-1e15), Vec3::splat(1e15))
    }

    /// The channels that it has a part in.
    fn channels(&self, subject: &Subject<'_>) -> impl Iterator<Item = Channel> {
        let reads = move |operator: usize| {
            subject.operator(operator).connections.iter().any(|wire| {
                subject.operator_by_id(&wire.source) == Some(self.operator)
                    && wire.output.as_deref().is_none_or(|name| name == self.name)
            })
        };
        let writes = subject.rig.driven().iter();
        writes.filter(move |write| subject.with_upstream(vec![write.operator]).into_iter().any(reads)).map(Channel::of)
    }
}
