//! Following a jump in a channel back to the operator where it starts.

use std::collections::BTreeSet;

use glam::{Vec3, Vec4};
use kinerig_anim::{CollectVec, MapEach, Value};
use kinerig_host::Character;
use kinerig_runtime::ReadingRole;

use super::pose::{Channel, outlier, padded, rotation_between};
use super::subject::{Subject, port};

/// A smaller change of a value may be rounding.
const ROUNDING: f32 = 1e-5;

/// Four frames or poses in a row. The jump is between the second and the third.
pub(super) type Window<'a> = [&'a Character; 4];

pub(super) fn changes<T: Copy>(values: [T; 4], difference: impl Fn(T, T) -> Vec3) -> [Vec3; 3] {
    [0, 1, 2].map_each(|index| difference(values[index], values[index + 1]))
}

/// Whether the middle change is far larger than one beside it. Only one, since a brief jump comes back at once.
fn is_abrupt(changes: [Vec3; 3]) -> bool {
    let [before, change, after] = changes.map_each(Vec3::length);
    change > 3.0 * before.min(after) + ROUNDING
}

pub(super) fn value_changes(values: [Value; 4]) -> [Vec3; 3] {
    changes(values, |from, to| match (from, to) {
        (Value::Quat(from), Value::Quat(to)) => rotation_between(from, to),
        _ => (padded(to.floats()) - padded(from.floats())).truncate().clamp(Vec3::splat(-1e15), Vec3::splat(1e15)),
    })
}

/// Whether an operator's output port jumps. With no name it is the first.
pub(super) fn output_jumps(window: Window<'_>, operator: usize, name: Option<&str>) -> bool {
    let [Some(a), Some(b), Some(c), Some(d)] = window.map_each(|own| port(own, operator, ReadingRole::Output, name))
    else {
        return false;
    };
    is_abrupt(value_changes([a, b, c, d]))
}

/// Whether any of an operator's input ports jumps, or those of the elements inside it.
pub(super) fn input_jumps(window: Window<'_>, operator: usize) -> bool {
    let [a, b, c, d] =
        window.map_each(|own| own.readings(operator).filter(|reading| reading.role == ReadingRole::Input));
    a.zip(b).zip(c).zip(d).any(|(((a, b), c), d)| {
        let changes = value_changes([a, b, c, d].map_each(|reading| reading.value));
        outlier(changes) > 0.5 * changes[1].length() + ROUNDING
    })
}

/// A channel as one of the rig's writes left it.
fn after_write(character: &Character, index: usize) -> Vec4 {
    let writes = character.rig().driven();
    let channel = Channel::of(&writes[index]);
    let later = (index + 1..writes.len()).filter(|&later| Channel::of(&writes[later]) == channel);
    let replaced = later.filter_map(|later| character.replaced(later)).next();
    replaced.map_or_else(|| channel.read(character.local_pose(), character.morphs()), padded)
}

/// The first operator after which a channel jumps.
fn first_to_jump(subject: &Subject<'_>, window: Window<'_>, channel: Channel) -> Option<usize> {
    let writes = subject.rig.driven().iter().enumerate().filter(|(_, write)| Channel::of(write) == channel);
    let mut writes = writes.filter(|(_, write)| subject.is_added(write));
    let jumps = |index: usize| {
        is_abrupt(changes(window.map_each(|own| after_write(own, index)), |from, to| channel.difference(from, to)))
    };
    writes.find(|(index, _)| jumps(*index)).map(|(_, write)| write.operator)
}

/// The joints whose motion reaches an operator: those that it reads, and unless it reads them in their parents' spaces,
/// all above them.
pub(super) fn joints_read(subject: &Subject<'_>, operator: usize) -> BTreeSet<usize> {
    let skeleton = subject.skeleton();
    let info = subject.operator(operator);
    let is_local = ["source-", "target-"].iter().any(|prefix| info.kind.starts_with(prefix))
        && subject.elements[operator].attribute("base").is_none_or(|base| base.trim() == "parent");
    let joints = info.reads.iter().filter_map(|name| skeleton.find(name));
    joints.flat_map(|joint| skeleton.ancestry(joint).take(if is_local { 1 } else { usize::MAX })).collect()
}

/// The operators through which a jump reaches a channel, from where it starts.
pub(super) fn jump_path(subject: &Subject<'_>, window: Window<'_>, channel: Channel) -> Vec<usize> {
    let last = first_to_jump(subject, window, channel).or_else(|| subject.writers(channel).next_back());
    with_jumping_sources(subject, window, last.into_iter().collect_vec())
}

/// These operators, after those whose jumps reach them.
pub(super) fn with_jumping_sources(subject: &Subject<'_>, window: Window<'_>, mut path: Vec<usize>) -> Vec<usize> {
    let given = path.len();
    let mut next = 0;
    while let Some(&operator) = path.get(next) {
        next += 1;
        let info = subject.operator(operator);
        let wires = info.connections.iter().filter_map(|wire| Some((subject.operator_by_id(&wire.source)?, wire)));
        let wires = wires.filter(|(source, wire)| output_jumps(window, *source, wire.output.as_deref()));
        let weights = subject.stage_weight_sources(info.stage).into_iter();
        let weights = weights.filter(|&source| output_jumps(window, source, None));
        let read = joints_read(subject, operator).into_iter().flat_map(Channel::of_joint);
        let read = read.filter(|channel| subject.channels.binary_search(channel).is_ok());
        let writers = read.filter_map(|channel| first_to_jump(subject, window, channel));
        let writers = writers.filter(|&writer| runs_before(subject, writer, operator));
        for source in wires.map(|(source, _)| source).chain(weights).chain(writers).collect_vec() {
            if !path.contains(&source) {
                path.push(source);
            }
        }
    }
    let mut sources = path.split_off(given);
    sources.reverse();
    sources.append(&mut path);
    sources
}

fn runs_before(subject: &Subject<'_>, writer: usize, reader: usize) -> bool {
    let place = |operator: usize| {
        let first_write = subject.rig.driven().iter().position(|write| write.operator == operator);
        (subject.operator(operator).stage, first_write.unwrap_or(usize::MAX))
    };
    place(writer) < place(reader)
}

/// The name of the operator's stage, if that starts or stops at the jump.
pub(super) fn switched_stage<'a>(subject: &'a Subject<'_>, window: Window<'_>, operator: usize) -> Option<&'a str> {
    let write = subject.rig.driven().iter().position(|write| write.operator == operator)?;
    let has_switched = window[1].replaced(write).is_some() != window[2].replaced(write).is_some();
    subject.rig.stages().nth(subject.operator(operator).stage).filter(|_| has_switched)
}
