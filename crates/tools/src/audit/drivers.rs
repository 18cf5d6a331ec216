//! What a sweep moves, and the straight lines along which it moves them.

use glam::Vec3;
use kinerig_anim::anatomy::{JointRange, from_rotation_vector};
use kinerig_anim::{CollectVec, Diagnostic, Result, Transform, Type, Value};
use kinerig_host::recording::Recording;
use kinerig_host::{Character, Instance, UsageError};
use kinerig_runtime::InputId;

use super::run::recording_bytes;
use super::subject::Subject;

#[derive(Clone, Debug)]
pub(super) enum Target {
    Joint(usize, JointRange),
    /// An offset from a joint's translation at rest, in metres along its parent's axes, and the parent's units in a metre.
    Translation(usize, f32),
    /// Factors on a joint's scale at rest.
    Scale(usize),
    /// A quaternion input is swept as a rotation vector from its value.
    Input(InputId, Value),
    Morph(usize),
}

/// A joint, an input or a morph, with up to three coordinates.
#[derive(Clone, Debug)]
pub(super) struct Driver {
    pub name: String,
    pub target: Target,
    /// Where it is while it is not swept.
    pub rest: Vec3,
    pub low: Vec3,
    pub high: Vec3,
    /// The degrees that a change of 1 counts as. The whole range of a number counts as much as a joint's.
    pub degrees: f32,
}

impl Driver {
    /// Whether its range is only a guess, in which the rig must be smooth but need not look right.
    pub fn has_guessed_range(&self) -> bool {
        matches!(self.target, Target::Translation(..) | Target::Scale(_))
    }

    pub fn describe_range(&self) -> String {
        let in_degrees =
            |axis: usize| format!("{:.0}°…{:.0}°", self.low[axis].to_degrees(), self.high[axis].to_degrees());
        match self.target {
            Target::Joint(..) | Target::Input(_, Value::Quat(_)) => {
                format!("`{}`: swings {} and {}, twist {}", self.name, in_degrees(0), in_degrees(1), in_degrees(2))
            }
            Target::Translation(..) => format!("`{}`: moves by up to {:.0} mm", self.name, 1000.0 * self.high.x),
            Target::Scale(_) => format!("`{}`: scales by {}…{}", self.name, self.low.x, self.high.x),
            Target::Input(_, Value::Vec3(_)) => format!("`{}`: {:.2}…{:.2}", self.name, self.low, self.high),
            _ => format!("`{}`: {:.3}…{:.3}", self.name, self.low.x, self.high.x),
        }
    }

    fn describe(&self, point: Vec3) -> String {
        let name = &self.name;
        match &self.target {
            Target::Joint(_, range) => {
                let point = range.reachable(point).map(f32::to_degrees);
                let bend = point.truncate().length();
                let axis = range.rotation(point.with_z(0.0).map(f32::to_radians)).xyz().normalize_or_zero();
                match (bend >= 0.005, point.z.abs() >= 0.005) {
                    (true, true) => format!("`{name}` bent {bend:.2}° about {axis:.2} and rolled {:.2}°", point.z),
                    (true, false) => format!("`{name}` bent {bend:.2}° about {axis:.2}"),
                    (false, _) => format!("`{name}` rolled {:.2}°", point.z),
                }
            }
            Target::Translation(..) => format!("`{name}` moved by {:.2} mm", 1000.0 * point),
            Target::Scale(_) => format!("`{name}` scaled by {point:.4}"),
            Target::Input(_, Value::Quat(_)) => format!("`{name}` turned by {:.2}°", point.map(f32::to_degrees)),
            Target::Input(_, Value::Vec3(_)) => format!("`{name}` = {point:.4}"),
            _ => format!("`{name}` = {:.4}", point.x),
        }
    }
}

/// One driver's part of a [`Line`].
#[derive(Clone, Debug)]
pub(super) struct Move {
    pub driver: usize,
    pub from: Vec3,
    pub to: Vec3,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    pub moves: Vec<Move>,
    /// The values of bool and choice inputs.
    pub switches: Vec<(InputId, Value)>,
}

/// A rig's drivers.
pub(super) struct Space<'a> {
    pub subject: &'a Subject<'a>,
    pub drivers: Vec<Driver>,
    /// The value of each input while it is not swept.
    pub inputs: Vec<(InputId, Value)>,
    /// The host's rest pose.
    pub rest: Vec<Transform>,
}

pub(super) fn misfit(error: UsageError) -> Diagnostic {
    Diagnostic::error(format!("the rig does not fit the model: {error}"))
}

impl Space<'_> {
    /// How far the driver that moves most goes along a line.
    pub fn degrees(&self, line: &Line) -> f32 {
        let lengths = line.moves.iter().map(|own| own.from.distance(own.to) * self.drivers[own.driver].degrees);
        lengths.fold(1e-3, f32::max)
    }

    /// Sets a character's inputs for a share of the way along a line, and the joints that it moves in `pose`.
    pub fn apply(&self, line: &Line, at: f32, character: &mut Character, pose: &mut [Transform]) -> Result<()> {
        for &(input, value) in self.inputs.iter().chain(&line.switches) {
            character.set_input(input, value).map_err(misfit)?;
        }
        let mut morphs = None;
        for own in &line.moves {
            let point = own.from + (own.to - own.from) * at;
            match &self.drivers[own.driver].target {
                Target::Joint(joint, range) => {
                    pose[*joint] =
                        self.rest[*joint].with_rotation(self.rest[*joint].rotation() * range.rotation(point));
                }
                &Target::Translation(joint, units) => {
                    pose[joint] = self.rest[joint].with_translation(self.rest[joint].translation() + point * units);
                }
                &Target::Scale(joint) => pose[joint] = self.rest[joint].with_scale(self.rest[joint].scale() * point),
                &Target::Input(input, value) => {
                    let value = match value {
                        Value::Quat(rest) => {
                            let most = self.drivers[own.driver].high.x;
                            Value::Quat(rest * from_rotation_vector(point.clamp_length_max(most)))
                        }
                        _ if value.ty() == Type::Vec3 => Value::Vec3(point),
                        _ => Value::Float(point.x),
                    };
                    character.set_input(input, value).map_err(misfit)?;
                }
                Target::Morph(morph) => {
                    morphs.get_or_insert_with(|| self.subject.skeleton().rest_morphs())[*morph] = point.x;
                }
            }
        }
        morphs.map_or(Ok(()), |morphs| Ok(character.set_morphs(&morphs).map_err(misfit)?))
    }

    /// Runs a frame of `dt` seconds at a share of the way along a line.
    pub fn evaluate(&self, character: &mut Instance, line: &Line, at: f32, dt: f32) -> Result<()> {
        let mut pose = self.rest.clone();
        self.apply(line, at, character, &mut pose)?;
        Ok(character.evaluate(dt, &pose).map_err(misfit)?)
    }

    /// A character whose first frame is there.
    pub fn character_at(&self, character: &mut Instance, line: &Line, at: f32) -> Result<Character> {
        character.reset();
        self.evaluate(character, line, at, 0.0)?;
        Ok(Character::clone(character))
    }

    pub fn describe(&self, line: &Line, at: f32) -> String {
        const MAX_LISTED: usize = 3;
        let describe = |own: &Move| self.drivers[own.driver].describe(own.from + (own.to - own.from) * at);
        let mut parts: Vec<String> = line.moves.iter().take(MAX_LISTED).map(describe).collect_vec();
        if line.moves.len() > MAX_LISTED {
            parts.push(format!("{} more drivers moved", line.moves.len() - MAX_LISTED));
        }
        let rig = &self.subject.rig;
        for switch in line.switches.iter().filter(|switch| !self.inputs.contains(switch)) {
            let Some(index) = (0..rig.inputs().len()).find(|&index| rig.input_at(index) == switch.0) else { continue };
            let input = &rig.inputs()[index];
            let number = switch.1.floats()[0];
            let value = input.options.get(number as usize).cloned().unwrap_or_else(|| (number != 0.0).to_string());
            parts.push(format!("`{}` = {value}", input.name));
        }
        if parts.is_empty() { "at rest".to_owned() } else { format!("with {}", parts.join(", ")) }
    }

    /// A second's approach along the line and half a second's going on, with the bookmark between.
    pub fn record(&self, line: &Line, at: f32) -> Result<Option<Recording>> {
        const APPROACH: i32 = 60;
        const DEGREES_A_FRAME: f32 = 0.25;
        let step = DEGREES_A_FRAME / self.degrees(line);
        let mut character = Instance::new(&self.subject.rig);
        character.record(recording_bytes(self.subject))?;
        for frame in -APPROACH..=APPROACH / 2 {
            let dt = if frame == -APPROACH { 0.0 } else { 1.0 / 60.0 };
            self.evaluate(&mut character, line, (at + frame as f32 * step).clamp(0.0, 1.0), dt)?;
        }
        let mut recording = character.recording();
        recording.iter_mut().for_each(|recording| recording.bookmark = Some(APPROACH as u64));
        Ok(recording)
    }
}
