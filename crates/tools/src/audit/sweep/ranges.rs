//! Finding a rig's drivers, and the range of each.

use std::collections::BTreeSet;

use glam::Vec3;
use kinerig_anim::anatomy::Anatomy;
use kinerig_anim::{BodyKind, Clip, MapEach, Result, Type, Value};
use kinerig_host::Instance;
use kinerig_runtime::{AttributeKind, Input, InputId, InputKind, Unit};

use crate::audit::blame::joints_read;
use crate::audit::drivers::{Driver, Line, Move, Space, Target};
use crate::audit::pose::{Channel, Pose, padded};
use crate::audit::subject::Subject;
use crate::formula::parse_value;

/// The degrees that the whole range of a number counts as.
const NUMBER_DEGREES: f32 = 120.0;
/// How far an angle input is swept each way, in radians.
const ANGLE_RANGE: f32 = 120.0 * std::f32::consts::PI / 180.0;
/// The factors that a joint's scale is swept through.
const SCALE_RANGE: [f32; 2] = [0.5, 2.0];

/// What the host did with one input during the runs.
#[derive(Clone, Copy)]
pub(in crate::audit) struct InputUse {
    pub first: Value,
    pub low: Vec3,
    pub high: Vec3,
}

impl InputUse {
    pub fn new(first: Value) -> Self {
        let point = padded(first.floats()).truncate();
        Self { first, low: point, high: point }
    }

    pub fn include(&mut self, value: Value) {
        let point = padded(value.floats()).truncate();
        self.low = self.low.min(point);
        self.high = self.high.max(point);
    }
}

/// `uses` has each input of the whole rig, and `ranges` what the user has set.
pub(in crate::audit) fn space<'a>(
    subject: &'a Subject<'a>,
    clips: &[&Clip],
    uses: &[(InputId, InputUse)],
    ranges: &[(String, [f32; 2])],
) -> Result<Space<'a>> {
    let rig = &subject.rig;
    let rest = subject.skeleton().rest_pose()[..rig.host_joints()].to_vec();
    let mut space = Space { subject, drivers: Vec::new(), inputs: Vec::new(), rest };
    for (index, input) in rig.inputs().iter().enumerate() {
        let id = rig.input_at(index);
        let used = uses.iter().find(|(own, _)| *own == id).map_or_else(|| InputUse::new(input.default), |own| own.1);
        if !matches!(input.kind, InputKind::Asset | InputKind::Trigger) {
            space.inputs.push((id, used.first));
            space.drivers.extend(input_driver(subject, id, input, used, ranges));
        }
    }
    for operator in subject.of_kind("source-morph") {
        let morphs = subject.skeleton().morphs().iter().enumerate();
        for (index, morph) in morphs.filter(|(_, morph)| subject.operator(operator).reads.contains(&morph.name)) {
            if !space.drivers.iter().any(|driver| matches!(driver.target, Target::Morph(own) if own == index)) {
                space.drivers.push(number_driver(
                    &morph.name,
                    Target::Morph(index),
                    morph.rest * Vec3::X,
                    Vec3::ZERO,
                    Vec3::X,
                ));
            }
        }
    }
    add_joints(&mut space, &Anatomy::new(subject.skeleton(), rig.host_joints(), subject.body, clips))?;
    add_translations_and_scales(&mut space);
    Ok(space)
}

/// Adds the translation of each host's joint that a `source-translate` reads, and the scale for a `source-scale`.
fn add_translations_and_scales(space: &mut Space<'_>) {
    let subject = space.subject;
    let skeleton = subject.skeleton();
    let declared = subject.declared_joints();
    let read_by = |kind: &'static str, channel: fn(usize) -> Channel| -> BTreeSet<usize> {
        let sources = subject.of_kind(kind).map(|operator| &subject.elements[operator]);
        let names = sources.flat_map(|own| own.children().chain([own])).filter_map(|own| own.attribute("joint"));
        let is_hosts = |&joint: &usize| {
            joint < subject.rig.host_joints()
                && !declared.contains(&joint)
                && subject.writers(channel(joint)).all(|writer| subject.operator(writer).kind.contains("-limit"))
        };
        names.filter_map(|name| skeleton.find(name.trim())).filter(is_hosts).collect()
    };
    for joint in read_by("source-translate", Channel::Translation) {
        let size = subject.extents.size;
        let metres = subject.extents.metres(Channel::Translation(joint));
        let bone = skeleton.joints()[joint].rest.translation().length() * metres;
        let most = Vec3::splat((0.5 * bone).max(0.03 * size).min(0.15 * size));
        let target = Target::Translation(joint, metres.max(1e-12).recip());
        space.drivers.push(number_driver(subject.joint_name(joint), target, Vec3::ZERO, -most, most));
    }
    for joint in read_by("source-scale", Channel::Scale) {
        let [low, high] = SCALE_RANGE.map_each(Vec3::splat);
        space.drivers.push(number_driver(subject.joint_name(joint), Target::Scale(joint), Vec3::ONE, low, high));
    }
}

fn number_driver(name: &str, target: Target, rest: Vec3, low: Vec3, high: Vec3) -> Driver {
    let degrees = NUMBER_DEGREES / (high - low).max_element().max(1e-9);
    Driver { name: name.to_owned(), target, rest, low, high, degrees }
}

/// `None` for an input that nothing reads, or that has no values between its values.
pub(in crate::audit) fn input_driver(
    subject: &Subject<'_>,
    id: InputId,
    input: &Input,
    used: InputUse,
    ranges: &[(String, [f32; 2])],
) -> Option<Driver> {
    if !subject.reads_input(&Vec::from_iter(0..subject.elements.len()), input) {
        return None;
    }
    let given = ranges.iter().rfind(|(name, _)| *name == input.name).map(|(_, range)| *range);
    let target = Target::Input(id, used.first);
    let rest = padded(used.first.floats()).truncate();
    let around = |distance: f32| [used.low - distance, used.high + distance];
    let size = subject.extents.size;
    let [low, high] = match (input.kind, input.kind.ty(), given) {
        (InputKind::Choice, ..) | (_, Type::Bool, _) => return None,
        (_, Type::Quat, _) => {
            let most = Vec3::splat(ANGLE_RANGE);
            let name = input.name.clone();
            return Some(Driver { name, target, rest: Vec3::ZERO, low: -most, high: most, degrees: 1f32.to_degrees() });
        }
        (_, Type::Float, Some(range)) => range.map_each(|end| end * Vec3::X),
        (_, _, Some(range)) => range.map_each(Vec3::splat),
        (_, Type::Float, None) => {
            let values = usual_values(subject, input).into_iter().chain([used.low.x, used.high.x]);
            let [low, high] = values.fold([0.0, 1.0], |[low, high], x| [x.min(low), x.max(high)]);
            [low * Vec3::X, high * Vec3::X]
        }
        (InputKind::Position, ..) => around(0.15 * size / subject.model.unit),
        (InputKind::Direction, ..) => around(0.5 * rest.length().max(1.0 / subject.model.unit)),
        _ => around(0.15 * size),
    };
    Some(number_driver(&input.name, target, rest, low, high))
}

/// The values that the rig expects of a float input: twice its default, the keys of curves and RBFs that read it as it
/// is, and the range of an angle if it is used as one.
fn usual_values(subject: &Subject<'_>, input: &Input) -> Vec<f32> {
    let is_input = |text: Option<&str>| text.is_some_and(|text| text.trim() == input.name);
    let mut values = vec![2.0 * input.default.floats()[0]];
    for element in &subject.elements {
        let ins = element.children().filter(|child| child.name() == "in" && is_input(child.attribute("value")));
        let names =
            ins.filter_map(|child| child.attribute("name")).chain(is_input(element.attribute("x")).then_some("x"));
        for name in names {
            let keys = element.children().filter(|child| child.name() == "key").filter_map(|key| key.attribute(name));
            values.extend(keys.filter_map(|text| Some(parse_value(text, &Default::default()).ok()?.floats()[0])));
        }
        let attributes = subject.registry.describe(element.name()).into_iter().flat_map(|own| own.attributes());
        let mut angles = attributes.filter(|own| own.unit == Unit::Angle && matches!(own.kind, AttributeKind::Port(_)));
        if angles.any(|attribute| is_input(element.attribute(attribute.name))) {
            values.extend([-ANGLE_RANGE, ANGLE_RANGE]);
        }
    }
    values
}

/// Adds the host's joints that operators read, and those above them whose turning changes the result.
fn add_joints(space: &mut Space<'_>, anatomy: &Anatomy<'_>) -> Result<()> {
    let subject = space.subject;
    let skeleton = subject.skeleton();
    let operators = 0..subject.elements.len();
    let names = operators.clone().flat_map(|operator| &subject.operator(operator).reads);
    let read: BTreeSet<usize> = names.filter_map(|name| skeleton.find(name)).collect();
    let reaching: BTreeSet<usize> = operators.flat_map(|operator| joints_read(subject, operator)).collect();
    let declared = subject.declared_joints();
    let mut character = Instance::new(&subject.rig);
    let at_rest = Pose::of(&space.character_at(&mut character, &Line::default(), 0.0)?);
    for joint in reaching.into_iter().filter(|joint| *joint < subject.rig.host_joints() && !declared.contains(joint)) {
        let writers = || Channel::of_joint(joint).into_iter().flat_map(|channel| subject.writers(channel));
        let is_helper = !anatomy.is_known(joint)
            && writers().any(|writer| !subject.operator(writer).kind.contains("-limit"))
            && !subject.body.parts().any(|(_, part)| part == joint);
        let is_below_hips = skeleton.ancestry(joint).skip(1).any(|above| Some(above) == subject.body.hips);
        let is_animated = is_below_hips && (anatomy.is_known(joint) || subject.body.kind != BodyKind::Humanoid);
        if is_helper || !(read.contains(&joint) || is_animated) {
            continue;
        }
        let range = anatomy.range(joint);
        let (low, high) = (range.low, range.high);
        let name = subject.joint_name(joint).to_owned();
        let target = Target::Joint(joint, range);
        space.drivers.push(Driver { name, target, rest: Vec3::ZERO, low, high, degrees: 1f32.to_degrees() });
        if read.contains(&joint) {
            continue;
        }
        let moves = vec![Move { driver: space.drivers.len() - 1, from: 0.5 * low, to: 0.6 * high }];
        let line = Line { moves, switches: Vec::new() };
        let mut matters = false;
        for at in [0.0, 1.0] {
            let pose = Pose::of(&space.character_at(&mut character, &line, at)?);
            let differs = |&own: &Channel| own.difference(at_rest.get(own), pose.get(own)).length() > 1e-4;
            matters |= subject.channels.iter().any(differs);
        }
        space.drivers.truncate(space.drivers.len() - usize::from(!matters));
    }
    Ok(())
}
