//! The component that makes an entity a character.

use std::sync::Arc;

use bevy::asset::AssetLoadError;
use bevy::prelude::*;

use crate::asset::RigAsset;
use crate::controls::{RigInputs, RigLod, RigSeed, RigStageWeights};
use crate::results::{RigEvents, RigOutputs, RigStates, RigStatus, RootMotion};

/// Runs a rig on the entities below this one, whose own space is the rig's model space.
///
/// The joints are the descendants that have a `Name`, with their ancestors, and the morphs are those of every
/// `MorphWeights` here or below. The rig starts once its file has loaded and the scene has spawned, in either order.
/// Removing this component gives the scene back as it was.
#[derive(Component, Clone, Debug, Default)]
#[require(Transform, LoadedRevision, RigStatus)]
#[require(RigInputs, RigStageWeights, RigLod, RigSeed, RigOutputs, RigEvents, RigStates, RootMotion)]
pub struct Rigged(pub Handle<RigAsset>);

/// The last seen revision or load failure of a character's rig file.
#[derive(Component, Default)]
pub(crate) struct LoadedRevision {
    pub revision: Option<u64>,
    pub failure: Option<Arc<AssetLoadError>>,
}
