//! The lines through a rig's drivers that are swept.

use glam::Vec3;
use kinerig_anim::{CollectVec, MapEach, Type, Value};
use kinerig_runtime::InputKind;

use crate::audit::drivers::{Driver, Line, Move, Space, Target};

/// Degrees between poses along a driver's own axes, and along all other lines.
const FINE_STEP: f32 = 0.1;
const COARSE_STEP: f32 = 0.4;
/// The lines that cross a driver's range at a slant.
const CHORDS: usize = 12;
/// The lines on which all drivers move at once.
const COMBINED_LINES: usize = 24;
/// The share of its range that a joint covers on those. No body has all its joints at their limits.
const COMBINED_SHARE: f32 = 0.75;

/// A line, with the degrees between its poses.
pub(super) type Planned = (Line, f32);

/// Points of the unit cube that spread evenly, however many are taken.
fn spread(index: usize) -> Vec3 {
    // The inverse powers of the root of x⁴ = x + 1.
    const STRIDES: [f64; 3] = [0.819_172_513_396_164_4, 0.671_043_606_703_789_2, 0.549_700_477_901_970_1];
    Vec3::from_array(STRIDES.map_each(|stride| (0.5 + stride * index as f64).fract() as f32))
}

fn within(driver: &Driver, shares: Vec3) -> Vec3 {
    driver.low + (driver.high - driver.low) * shares
}

/// The lines on which one driver moves alone.
pub(super) fn single(index: usize, driver: &Driver) -> Vec<Planned> {
    let line = |from: Vec3, to: Vec3| Line { moves: vec![Move { driver: index, from, to }], switches: Vec::new() };
    let axes: Vec<usize> = (0..3).filter(|&axis| driver.high[axis] > driver.low[axis]).collect_vec();
    let along = |&axis: &usize| {
        let [mut from, mut to] = [driver.rest; 2];
        from[axis] = driver.low[axis];
        to[axis] = driver.high[axis];
        (line(from, to), FINE_STEP)
    };
    // From one face of the range to the opposite one.
    let chord = |number: usize| {
        let [mut from, mut to] = [spread(number), spread(7 * CHORDS + 5 * number)];
        from[number % 3] = 0.0;
        to[number % 3] = 1.0;
        (line(within(driver, from), within(driver, to)), COARSE_STEP)
    };
    let diagonals = [(0.0, 1.0), (1.0, 0.0)].map_each(|(first, last)| {
        let [from, to] =
            [Vec3::new(0.0, first, 0.0), Vec3::new(1.0, last, 1.0)].map_each(|corner| within(driver, corner));
        (line(from.with_z(driver.rest.z), to.with_z(driver.rest.z)), COARSE_STEP)
    });
    let slanted = (0..CHORDS).map(chord).chain(diagonals).filter(|_| axes.len() > 1);
    axes.iter().map(along).chain(slanted).collect_vec()
}

/// The lines on which all drivers move, each with other settings of the bool and choice inputs.
pub(super) fn combined(space: &Space<'_>) -> Vec<Planned> {
    let rig = &space.subject.rig;
    let random = |line: usize, item: usize, salt: usize| {
        let bits = kinerig_math::mix64((line as u64) << 40 | (item as u64) << 8 | salt as u64);
        (bits >> 40) as f32 / (1 << 24) as f32
    };
    let line = |number: usize| {
        let moving = space.drivers.iter().enumerate().filter_map(|(index, driver)| {
            let point = |end: usize| Vec3::from_array([0, 1, 2].map_each(|axis| random(number, index, 3 * end + axis)));
            let [from, to] = [0, 1].map_each(|end| within(driver, point(end)));
            match driver.target {
                _ if driver.has_guessed_range() => None,
                Target::Joint(joint, _) if Some(joint) == space.subject.body.hips => None,
                Target::Joint(..) => Some(Move { driver: index, from: from * COMBINED_SHARE, to: to * COMBINED_SHARE }),
                _ => Some(Move { driver: index, from, to }),
            }
        });
        let switches = rig.inputs().iter().enumerate().filter_map(|(index, input)| {
            let share = random(number, index, 6);
            let value = match input.kind {
                InputKind::Plain(Type::Bool) => Value::Bool(share < 0.5),
                InputKind::Choice => Value::Float((share * input.options.len() as f32).floor()),
                _ => return None,
            };
            Some((rig.input_at(index), value))
        });
        Line { moves: moving.collect_vec(), switches: switches.collect_vec() }
    };
    let lines = (1..=COMBINED_LINES).map(line).filter(|line| line.moves.len() + line.switches.len() > 1);
    lines.map(|line| (line, COARSE_STEP)).collect_vec()
}
