//! Components through which a rig answers. The plugin writes them in `KinerigSystems::Evaluate` and `Bind`.

use bevy::prelude::*;
use kinerig::{Character, Diagnostic, Error, Rig};

use crate::value::RigValue;

/// Whether a character's rig runs, and what is wrong if anything is. With neither a rig nor an error, the character
/// is waiting for its rig file or its scene.
#[derive(Component, Debug, Default)]
pub struct RigStatus {
    rig: Option<Rig>,
    joints: Vec<Option<Entity>>,
    warnings: Vec<Diagnostic>,
    pub(crate) error: Option<Error>,
}

impl RigStatus {
    pub(crate) fn running(rig: &Rig, joints: &[Option<Entity>]) -> Self {
        Self { rig: Some(rig.clone()), joints: joints.to_vec(), warnings: rig.warnings().to_vec(), error: None }
    }

    /// The rig that runs. After a failed reload it is the last one that bound.
    pub fn rig(&self) -> Option<&Rig> {
        self.rig.as_ref()
    }

    /// Why the newest version of the rig does not run.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// What binding found suspect, then the inputs and stage weights that the rig does not take.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The entity that was bound to the joint of this name, or spawned for it if the rig adds it.
    pub fn joint(&self, name: &str) -> Option<Entity> {
        self.joints[self.rig()?.skeleton().find(name)?]
    }

    pub(crate) fn warn(&mut self, warning: Diagnostic) {
        if !self.warnings.contains(&warning) {
            warn!("{warning}");
            self.warnings.push(warning);
        }
    }
}

/// The last frame's value of each of the rig's `<output>`s, in metres, radians and seconds.
#[derive(Component, Debug, Default)]
pub struct RigOutputs {
    rig: Option<Rig>,
    values: Vec<Option<RigValue>>,
}

impl RigOutputs {
    /// The output of this name, once the rig runs.
    pub fn get(&self, name: &str) -> Option<RigValue> {
        self.iter().find_map(|(own, value)| (own == name).then_some(value))
    }

    /// The output of this name, if it is a number.
    pub fn float(&self, name: &str) -> Option<f32> {
        if let RigValue::Float(number) = self.get(name)? { Some(number) } else { None }
    }

    /// Each output's name and value, in the file's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, RigValue)> {
        let names = self.rig.iter().flat_map(Rig::outputs).map(|output| output.name.as_str());
        names.zip(&self.values).filter_map(|(name, value)| Some((name, (*value)?)))
    }

    pub(crate) fn read(&mut self, character: &Character) {
        self.rig = Some(character.rig().clone());
        self.values.clear();
        self.values.extend(character.outputs().map(RigValue::from_rig));
    }
}

/// The rig's events that fired in the last frame.
#[derive(Component, Debug, Default)]
pub struct RigEvents {
    /// Every name that has ever fired, so that firing again does not allocate.
    names: Vec<(String, bool)>,
    /// The index in `names` and the time of each firing.
    firings: Vec<(usize, f32)>,
}

impl RigEvents {
    /// Whether the event of this name fired.
    pub fn fired(&self, name: &str) -> bool {
        self.iter().any(|fired| fired == name)
    }

    /// The names of those that fired.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter(|(_, fired)| *fired).map(|(name, _)| name.as_str())
    }

    /// Each firing in order, with its seconds from the frame's start. Two footsteps in one frame are two.
    pub fn timed(&self) -> impl Iterator<Item = (&str, f32)> {
        self.firings.iter().map(|&(index, time)| (self.names[index].0.as_str(), time))
    }

    pub(crate) fn read(&mut self, character: &Character) {
        self.names.iter_mut().for_each(|(_, fired)| *fired = false);
        self.firings.clear();
        for event in character.timed_events() {
            let index = self.names.iter().position(|(name, _)| name == event.name).unwrap_or_else(|| {
                self.names.push((event.name.to_owned(), false));
                self.names.len() - 1
            });
            self.names[index].1 = true;
            self.firings.push((index, event.time));
        }
    }
}

/// The states and actions that were active at the end of the last frame.
#[derive(Component, Debug, Default)]
pub struct RigStates {
    rig: Option<Rig>,
    /// For each of the rig's states.
    is_active: Vec<bool>,
}

impl RigStates {
    /// Whether the state or action of this name was active.
    pub fn is_active(&self, name: &str) -> bool {
        self.iter().any(|active| active == name)
    }

    /// The names of those that were active.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let names = self.rig.iter().flat_map(Rig::states);
        names.zip(&self.is_active).filter_map(|(name, is_active)| is_active.then_some(name))
    }

    pub(crate) fn read(&mut self, character: &Character) {
        // Both lists are in one order, and share their text.
        let mut active = character.states().peekable();
        let flags = character.rig().states().map(|name| active.next_if(|own| std::ptr::eq(*own, name)).is_some());
        self.is_active.clear();
        self.is_active.extend(flags);
        self.rig = Some(character.rig().clone());
    }
}

/// How the rig moves the whole character.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RootMotion {
    /// Whether the plugin moves the character's `Transform` by each step. Default true.
    pub apply: bool,
    /// The last frame's step, in the space that the character had before it.
    pub step: Transform,
}

impl RootMotion {
    /// Reports each step and leaves the character where it is, for a character controller to move.
    pub const REPORT_ONLY: Self = Self { apply: false, step: Transform::IDENTITY };
}

impl Default for RootMotion {
    fn default() -> Self {
        Self { apply: true, ..Self::REPORT_ONLY }
    }
}
