//! Components through which a game steers a rig. All can be set before the rig has loaded, and outlive its reloads.

use bevy::prelude::*;
use kinerig::{Asset, Character, Diagnostic, InputId, InputKind};

use crate::results::RigStatus;
use crate::value::RigValue;

/// The values of the rig's `<input>`s, by name. Each holds until it is set again. Only the first use of a name
/// allocates.
///
/// A name or a type that the rig does not take is logged once and listed in [`RigStatus::warnings`].
#[derive(Component, Clone, Debug, Default)]
pub struct RigInputs(Vec<InputSetting>);

#[derive(Clone, Debug)]
struct InputSetting {
    name: String,
    is_curve: bool,
    /// `None` when `option` holds the value.
    value: Option<RigValue>,
    option: String,
    /// What an `asset` input is set to, or cleared by.
    asset: Option<Option<Asset>>,
    /// The input's handle, and its index among the inputs of the rig that this was last applied to.
    target: Option<(InputId, usize)>,
    is_reported: bool,
}

impl RigInputs {
    /// Sets an input. Positions, directions and rotations are in world space. `true` fires a trigger for one frame.
    pub fn set(&mut self, name: &str, value: impl Into<RigValue>) -> &mut Self {
        self.setting(name, false).value = Some(value.into());
        self
    }

    /// Sets a `choice` input to the option of this name.
    pub fn choose(&mut self, name: &str, option: &str) -> &mut Self {
        let setting = self.setting(name, false);
        setting.value = None;
        option.clone_into(&mut setting.option);
        self
    }

    /// Sets an `asset` input to clips or a take that [`RigStatus::rig`] has prepared, or with `None` clears it.
    pub fn set_asset(&mut self, name: &str, asset: Option<Asset>) -> &mut Self {
        self.setting(name, false).asset = Some(asset);
        self
    }

    /// Sets a curve that the rig reads from the game's clips.
    pub fn set_curve(&mut self, name: &str, value: f32) -> &mut Self {
        self.setting(name, true).value = Some(value.into());
        self
    }

    fn setting(&mut self, name: &str, is_curve: bool) -> &mut InputSetting {
        let found = self.0.iter().position(|setting| setting.name == name && setting.is_curve == is_curve);
        let index = found.unwrap_or_else(|| {
            let name = name.to_owned();
            let option = String::new();
            self.0.push(InputSetting {
                name,
                is_curve,
                value: None,
                option,
                asset: None,
                target: None,
                is_reported: false,
            });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// `is_new` says that these settings have not been applied to this rig yet.
    pub(crate) fn apply(&mut self, character: &mut Character, is_new: bool, status: &mut Mut<RigStatus>) {
        for setting in &mut self.0 {
            if is_new {
                setting.target = None;
                setting.is_reported = false;
            }
            if setting.apply(character).is_none() && !std::mem::replace(&mut setting.is_reported, true) {
                status.warn(setting.warning(character));
            }
        }
    }
}

impl InputSetting {
    fn look_up(&self, character: &Character) -> Option<(InputId, usize)> {
        let rig = character.rig();
        let id = if self.is_curve { rig.curve(&self.name) } else { rig.input(&self.name) }?;
        let mut inputs = rig.inputs().iter();
        let index = inputs.position(|i| i.name == self.name && (i.kind == InputKind::Curve) == self.is_curve)?;
        Some((id, index))
    }

    fn apply(&mut self, character: &mut Character) -> Option<()> {
        let inputs = character.rig().inputs();
        let is_current = |&(_, index): &(InputId, usize)| inputs.get(index).is_some_and(|i| i.name == self.name);
        self.target = self.target.filter(is_current).or_else(|| self.look_up(character));
        let (id, index) = self.target?;
        let input = &inputs[index];
        if input.kind == InputKind::Asset && self.value.is_none() {
            // It is set once, since the character carries it through reloads and the old handle does not fit a new rig.
            return self.asset.take().map_or(Some(()), |asset| character.set_asset(id, asset.as_ref()).ok());
        }
        let chosen = || input.options.iter().position(|option| *option == self.option);
        let value = self.value.or_else(|| Some(RigValue::Float(chosen()? as f32)))?;
        let is_trigger = input.kind == InputKind::Trigger;
        character.set_input(id, value.to_rig()).ok()?;
        if is_trigger {
            self.value = Some(false.into());
        }
        Some(())
    }

    fn warning(&self, character: &Character) -> Diagnostic {
        let name = &self.name;
        let inputs = character.rig().inputs();
        let Some((_, index)) = self.target else {
            let what = if self.is_curve { "curve" } else { "input" };
            let peers = inputs.iter().filter(|input| (input.kind == InputKind::Curve) == self.is_curve);
            let warning = Diagnostic::warning(format!("the rig has no {what} named `{name}`"));
            return warning.suggesting(name, "the rig", peers.map(|input| input.name.as_str()));
        };
        let input = &inputs[index];
        if input.kind == InputKind::Asset && self.value.is_none() {
            return Diagnostic::warning(format!("the asset for `{name}` was prepared for another input or rig"));
        }
        let given = self.value.map_or_else(|| self.option.clone(), |value| value.to_rig().to_string());
        let warning = Diagnostic::warning(format!("`{name}` is a {} and cannot be `{given}`", input.kind.name()));
        warning.suggesting(&given, "the choice", input.options.iter().map(String::as_str))
    }
}

/// Factors, within 0…1, on the weights of the rig's stages, by name. A stage that is not named has 1.
#[derive(Component, Clone, Debug, Default)]
pub struct RigStageWeights(Vec<StageWeight>);

#[derive(Clone, Debug)]
struct StageWeight {
    stage: String,
    weight: f32,
    is_reported: bool,
}

impl RigStageWeights {
    /// Sets a stage's factor. At 0 the stage costs nothing.
    pub fn set(&mut self, stage: &str, weight: f32) -> &mut Self {
        match self.0.iter_mut().find(|known| known.stage == stage) {
            Some(known) => known.weight = weight,
            None => self.0.push(StageWeight { stage: stage.to_owned(), weight, is_reported: false }),
        }
        self
    }

    pub(crate) fn apply(&mut self, character: &mut Character, is_new: bool, status: &mut Mut<RigStatus>) {
        let rig = character.rig().clone();
        for (index, name) in rig.stages().enumerate() {
            let weight = self.0.iter().find(|known| known.stage == name).map_or(1.0, |known| known.weight);
            character.set_stage_weight(index, weight).expect("the index is one of this rig's");
        }
        for StageWeight { stage, is_reported, .. } in &mut self.0 {
            if (is_new || !*is_reported) && rig.stage(stage).is_none() {
                *is_reported = true;
                let warning = Diagnostic::warning(format!("the rig has no stage named `{stage}`"));
                status.warn(warning.suggesting(stage, "the rig", rig.stages()));
            }
        }
    }
}

/// The level of detail. Stages whose `lod` is lower stop. Default 0, the most detailed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RigLod(pub u32);

/// The number from which all of the character's randomness follows. Default 0.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RigSeed(pub u64);

/// Insert it when the character's `Transform` jumps: whatever follows motion over time starts afresh, with no kick.
/// The plugin removes it in the frame that it acts on.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(storage = "SparseSet")]
pub struct RigTeleport;
