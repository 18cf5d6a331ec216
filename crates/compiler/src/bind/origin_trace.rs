//! Finds which of a rig's own values are points of the world, so that a shift of the origin can move them.
//!
//! A `<smooth>` does not say whether it holds a point or a direction. So the expressions between the rig's points and its
//! filters and outputs are noted, and run once more with all points moved.

use kinerig_anim::{CollectVec, MapEach, Type, Value};
use kinerig_expr::Bytecode;
use kinerig_math::V3;
use kinerig_runtime::executor::Emitter;
use kinerig_runtime::{Stage, WorldFloat};

/// Each combination of this many `<delay>`s in loops is tried as points.
const MAX_LOOPS: usize = 5;
/// The shifts that are tried: one along each axis, and one that tells whether a value follows in proportion.
const SHIFTS: [[f32; 3]; 4] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [-2.0, 3.0, -5.0]];
const TOLERANCE: f32 = 2e-3;

/// What is known of where a wire's value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Provenance {
    /// It has only the rig's own numbers and the time in it. As a point, it is one of the world before any shift.
    Fixed,
    /// It is the [`TracedValue`] with this index.
    Traced(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Traced(usize),
    Constant(Value),
    /// With its value at rest.
    Other(Value),
}

pub(super) enum TracedValue {
    Point,
    /// A vector from a `<delay>` that closes a loop, with the value that feeds it.
    Delayed(Option<usize>),
    Expression(Bytecode, Vec<Operand>),
}

/// For each float of a value, how it grows with a shift along each axis.
type Gradients = [[f32; 3]; 4];

const NONE: Gradients = [[0.0; 3]; 4];
const OF_POINT: Gradients = [SHIFTS[0], SHIFTS[1], SHIFTS[2], [0.0; 3]];

#[derive(Default)]
pub(super) struct OriginTrace {
    /// Each comes after those that it is computed from.
    pub values: Vec<TracedValue>,
    /// The values that a character's data keeps: the stage, the offset and the value's index.
    pub kept: Vec<(usize, u32, usize)>,
}

impl OriginTrace {
    pub fn add(&mut self, value: TracedValue) -> Provenance {
        self.values.push(value);
        Provenance::Traced(self.values.len() - 1)
    }

    /// Every value, with the points and the `moving` delays shifted, and with all conditions from elsewhere at `flag`.
    fn run(&self, shift: [f32; 3], moving: &[usize], flag: bool) -> Vec<Value> {
        let mut results: Vec<Value> = Vec::new();
        for (index, value) in self.values.iter().enumerate() {
            let place = glam::Vec3::new(0.3, 0.7, 0.2) * (1.0 + (index % 7) as f32);
            let code = Emitter::default();
            let wire_of = |operand: &Operand| {
                code.constant_wire(match *operand {
                    Operand::Traced(index) => results[index],
                    Operand::Other(Value::Bool(_)) => Value::Bool(flag),
                    // A time step or a weight is 0 at rest, which would hide what it multiplies.
                    Operand::Other(Value::Float(0.0)) => Value::Float(0.125),
                    Operand::Other(value) | Operand::Constant(value) => value,
                })
            };
            let result = match value {
                TracedValue::Delayed(_) if !moving.contains(&index) => Value::Vec3(place),
                TracedValue::Point | TracedValue::Delayed(_) => Value::Vec3(place + glam::Vec3::from(shift)),
                TracedValue::Expression(bytecode, operands) => {
                    code.wire_at_rest(code.expression(bytecode, &operands.iter().map(wire_of).collect_vec()))
                }
            };
            results.push(result);
        }
        results
    }

    /// Those of every value. One that does not follow a shift in proportion has none.
    fn gradients(&self, moving: &[usize]) -> Vec<Gradients> {
        let mut all = vec![NONE; self.values.len()];
        for flag in [true, false] {
            let before = self.run([0.0; 3], moving, flag);
            let after = SHIFTS.map_each(|shift| self.run(shift, moving, flag));
            for (index, gradients) in all.iter_mut().enumerate() {
                if *gradients != NONE || !matches!(before[index].ty(), Type::Float | Type::Vec3) {
                    continue;
                }
                for (float, old) in before[index].floats().iter().enumerate() {
                    let [x, y, z, mixed] = [0, 1, 2, 3].map_each(|shift| after[shift][index].floats()[float] - old);
                    if (V3::new(x, y, z).dot(V3::from_array(SHIFTS[3])) - mixed).abs() < TOLERANCE {
                        let rounded = |x: f32| if (x - x.round()).abs() < TOLERANCE { x.round() } else { x };
                        gradients[float] = [x, y, z].map_each(rounded);
                    }
                }
            }
        }
        all
    }

    /// Tells each stage which of its floats a shift moves.
    pub fn finish(&self, stages: &mut [Stage]) {
        if self.kept.is_empty() || !self.values.iter().any(|value| matches!(value, TracedValue::Point)) {
            return;
        }
        let mut gradients = self.gradients(&[]);
        let mut loops = Vec::new();
        for (index, value) in self.values.iter().enumerate() {
            if let TracedValue::Delayed(Some(feed)) = *value {
                loops.push((index, feed));
            }
        }
        // A delay holds a point if it is fed one. Of a spring's position and velocity, that is true of only one choice.
        for choice in 0..1usize << loops.len().min(MAX_LOOPS) {
            let chosen = loops.iter().take(MAX_LOOPS).enumerate().filter(|(bit, _)| choice >> bit & 1 != 0);
            let moving = chosen.map(|(_, &(delay, _))| delay).collect_vec();
            let tried = if choice == 0 { gradients.clone() } else { self.gradients(&moving) };
            if loops.iter().all(|&(delay, feed)| tried[feed] == if moving.contains(&delay) { OF_POINT } else { NONE }) {
                gradients = tried;
                break;
            }
        }
        for &(stage, offset, index) in &self.kept {
            for (offset, gradient) in (offset..).zip(gradients[index]) {
                if gradient != [0.0; 3] {
                    stages[stage].world_floats.push(WorldFloat { offset, gradient: V3::from_array(gradient) });
                }
            }
        }
    }
}
