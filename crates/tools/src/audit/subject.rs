//! A bound rig on its model, and what the checks ask about its graph.

use std::collections::{BTreeSet, HashMap};

use kinerig_anim::{Body, CollectVec, Skeleton, Value};
use kinerig_compiler::Registry;
use kinerig_compiler::document::{Document, Element};
use kinerig_formats::Model;
use kinerig_host::{Character, Rig};
use kinerig_runtime::{Driven, Input, InputKind, OperatorInfo, ReadingRole, Role};

use super::extent::Extents;
use super::options::Thresholds;
use super::pose::{Channel, Pose};
use super::report::{Culprit, Size};

/// Operators that simulate, and so move suddenly by right.
pub(super) const SIMULATING: [&str; 4] = ["dynamics", "knock-down", "hit-reaction", "follow-path"];
/// Operators that turn the body's own joints towards a goal, as an animator would.
pub(super) const POSING: [&str; 7] = ["two-bone-ik", "fabrik", "look-at", "aim", "foot-ik", "balance", "lean"];

/// What all variants of a rig have in common.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub model: &'a Model,
    pub body: &'a Body,
    pub extents: &'a Extents,
    pub thresholds: &'a Thresholds,
    pub registry: &'a Registry,
}

pub(super) struct Subject<'a> {
    /// It is inspectable.
    pub rig: Rig,
    /// Expanded.
    pub document: Document,
    pub model: &'a Model,
    pub body: &'a Body,
    pub extents: &'a Extents,
    pub thresholds: &'a Thresholds,
    pub registry: &'a Registry,
    /// Each operator's element.
    pub elements: Vec<Element>,
    /// The channels that it writes.
    pub channels: Vec<Channel>,
    by_id: HashMap<String, usize>,
    /// The last stage that plays a pose.
    pub played_stage: Option<usize>,
}

pub(super) fn is_operator(registry: &Registry, element: &Element) -> bool {
    registry.descriptors().any(|descriptor| descriptor.name == element.name())
}

/// The elements of an expanded rig and of its stages, in the file's order.
fn members(element: &Element) -> Vec<&Element> {
    element
        .children()
        .flat_map(|child| if child.name() == "stage" { members(child) } else { vec![child] })
        .collect_vec()
}

impl<'a> Subject<'a> {
    pub fn new(rig: Rig, document: Document, setting: Setting<'a>) -> Self {
        let Setting { model, body, extents, thresholds, registry } = setting;
        let operators = rig.operators();
        // Binding may drop an operator for a part that the body lacks.
        let mut candidates = members(document.root()).into_iter();
        let element_of = |operator: &OperatorInfo| {
            let is_its = |element: &&Element| {
                element.name() == operator.kind
                    && element.attribute("id") == operator.id.as_deref()
                    && element.span.to_string() == operator.place
            };
            candidates.find(is_its).cloned().unwrap_or_else(|| Element::new(operator.kind))
        };
        let elements = operators.iter().map(element_of).collect_vec();
        let channels = rig.driven().iter().map(Channel::of).collect_sorted_set();
        let by_id = operators.iter().enumerate().filter_map(|(index, own)| Some((own.id.clone()?, index))).collect();
        let played_stage = operators.iter().filter(|own| own.kind == "set-pose").map(|own| own.stage).max();
        Self { rig, document, model, body, extents, thresholds, registry, elements, channels, by_id, played_stage }
    }

    pub fn setting(&self) -> Setting<'a> {
        let Self { model, body, extents, thresholds, registry, .. } = *self;
        Setting { model, body, extents, thresholds, registry }
    }

    pub fn skeleton(&self) -> &Skeleton {
        self.rig.skeleton()
    }

    pub fn operator(&self, index: usize) -> &OperatorInfo {
        &self.rig.operators()[index]
    }

    pub fn operator_by_id(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = usize> {
        (0..self.elements.len()).filter(move |&index| self.operator(index).kind == kind)
    }

    pub fn is_pose_operator(&self, index: usize) -> bool {
        self.registry.describe(self.operator(index).kind).is_some_and(|descriptor| descriptor.role != Role::Value)
    }

    /// The joints that `<joint>` elements add or reuse.
    pub fn declared_joints(&self) -> BTreeSet<usize> {
        let joints = members(self.document.root()).into_iter().filter(|element| element.name() == "joint");
        joints.filter_map(|element| self.skeleton().find(element.attribute("name")?)).collect()
    }

    /// The operators that write a channel, in the order in which they run.
    pub fn writers(&self, channel: Channel) -> impl DoubleEndedIterator<Item = usize> {
        self.rig.driven().iter().filter(move |write| Channel::of(write) == channel).map(|write| write.operator)
    }

    /// These operators, and then all that they have wires from, nearest first.
    pub fn with_upstream(&self, mut operators: Vec<usize>) -> Vec<usize> {
        let mut seen = BTreeSet::new();
        operators.retain(|&operator| seen.insert(operator));
        let mut next = 0;
        while let Some(&operator) = operators.get(next) {
            let sources =
                self.operator(operator).connections.iter().filter_map(|wire| self.operator_by_id(&wire.source));
            operators.extend(sources.filter(|&source| seen.insert(source)));
            next += 1;
        }
        operators
    }

    /// Whether any of these operators reads an input, itself or through its stage's weight.
    pub fn reads_input(&self, operators: &[usize], input: &Input) -> bool {
        operators.iter().map(|&operator| self.operator(operator)).any(|operator| {
            operator.connections.iter().any(|wire| wire.source == input.name)
                || self.stage_weight(operator.stage).is_some_and(|weight| weight.contains(&input.name))
                || operator.kind == "source-curve" && input.kind == InputKind::Curve
        })
    }

    /// The text of a stage's `weight`.
    pub fn stage_weight(&self, stage: usize) -> Option<&str> {
        let name = self.rig.stages().nth(stage);
        let parts = self.document.root().children().filter(|child| child.name() == "stage");
        parts.filter(|part| part.attribute("name") == name).find_map(|part| part.attribute("weight"))
    }

    /// The operators that a stage's `weight` reads.
    pub fn stage_weight_sources(&self, stage: usize) -> Vec<usize> {
        let text = self.stage_weight(stage).unwrap_or_default().replace('`', "");
        let names = text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '.'));
        let operator_of = |name: &str| {
            let ends = name.match_indices('.').map(|(end, _)| end).chain([name.len()]);
            ends.rev().find_map(|end| self.operator_by_id(&name[..end]))
        };
        names.filter_map(operator_of).collect_vec()
    }

    /// Whether a write changes the motion that the rig was given, and is not overwritten by a pose that it plays.
    pub fn is_added(&self, write: &Driven) -> bool {
        self.played_stage.is_none_or(|stage| self.operator(write.operator).stage >= stage)
            || write.joint.is_none_or(|joint| joint >= self.rig.host_joints())
    }

    /// The pose that the rig was given: the host's, or the one that its pose operators play.
    pub fn given_pose(&self, character: &Character) -> Pose {
        Pose::without(character, |write| self.is_added(write))
    }

    /// The least change of a channel that shows.
    pub fn step_threshold(&self, channel: Channel) -> f32 {
        match channel {
            Channel::Rotation(_) => self.thresholds.step_angle,
            _ => self.thresholds.step / self.extents.metres(channel).max(1e-12),
        }
    }

    /// A change in a channel, in degrees for a rotation and else in millimetres.
    pub fn size_of(&self, channel: Channel, change: f32) -> Size {
        if channel.is_rotation() { Size::angle(change) } else { Size::length(change * self.extents.metres(channel)) }
    }

    pub fn joint_name(&self, joint: usize) -> &str {
        &self.skeleton().joints()[joint].name
    }

    pub fn channel_name(&self, channel: Channel) -> String {
        match channel {
            Channel::Translation(joint) => format!("the position of `{}`", self.joint_name(joint)),
            Channel::Rotation(joint) => format!("the rotation of `{}`", self.joint_name(joint)),
            Channel::Scale(joint) => format!("the scale of `{}`", self.joint_name(joint)),
            Channel::Morph(morph) => format!("the morph `{}`", self.skeleton().morphs()[morph].name),
        }
    }

    pub fn culprits(&self, operators: &[usize]) -> Vec<Culprit> {
        let culprit = |&index: &usize| {
            let operator = self.operator(index);
            let element = &self.elements[index];
            let places = element.places();
            let allows = element.attribute("allow").unwrap_or_default().split_whitespace();
            Culprit {
                id: operator.id.clone().unwrap_or_else(|| format!("{} at {}", operator.label, operator.place)),
                label: operator.label.clone(),
                file: places.first().map(|place| place.file.clone()).unwrap_or_default(),
                line: places.first().map_or(0, |place| place.line),
                uses: places.iter().skip(1).map(|place| format!("{}:{}", place.file, place.line)).collect_vec(),
                allows: allows.map(str::to_owned).collect_vec(),
            }
        };
        operators.iter().map(culprit).collect_vec()
    }
}

/// The value of one of an operator's own ports in the last frame. With no name, it is the first of that role.
pub(super) fn port(character: &Character, operator: usize, role: ReadingRole, name: Option<&str>) -> Option<Value> {
    let mut ports = character.readings(operator).filter(|reading| reading.role == role && reading.child.is_empty());
    ports.find(|reading| name.is_none_or(|name| reading.name == name)).map(|reading| reading.value)
}
