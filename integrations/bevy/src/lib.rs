#![doc = include_str!("../README.md")]

mod asset;
mod bind;
mod clips;
mod controls;
mod crowds;
mod frame;
mod ground;
mod options;
mod results;
mod rig_entities;
mod rigged;
mod scene_skeleton;
mod value;

use bevy::app::AnimationSystems;
use bevy::prelude::*;
use kinerig::{Conventions, Limits, Registry};

pub use asset::RigAsset;
pub use clips::RigClips;
pub use controls::{RigInputs, RigLod, RigSeed, RigStageWeights, RigTeleport};
pub use crowds::Crowds;
pub use ground::RigGround;
pub use kinerig;
pub use results::{RigEvents, RigOutputs, RigStates, RigStatus, RootMotion};
pub use rigged::Rigged;
pub use scene_skeleton::{NotAJoint, RestPose};
pub use value::RigValue;

/// Loads [`RigAsset`]s and runs them on [`Rigged`] entities. Add it after Bevy's `AssetPlugin`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct KinerigPlugin {
    /// The unit and axes of the characters. The default is glTF's, which Bevy's loader keeps unless told otherwise.
    pub conventions: Conventions,
    /// The operators that rigs may use, to which a game can add its own.
    pub registry: Registry,
    /// Bounds on the size of a rig.
    pub limits: Limits,
    /// Whether characters can [record](Crowds::record). Each rig then keeps a copy of its files.
    pub recordable: bool,
}

/// The plugin's systems, in the order in which they run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KinerigSystems {
    /// In `First`: gives driven joints and morphs back the values that they had before the rig ran, so that the rig
    /// never reads its own result. Pose them between this and [`Evaluate`](Self::Evaluate).
    Restore,
    /// In `PostUpdate`, before animation: binds new characters, edited rigs and respawned scenes.
    Bind,
    /// In `PostUpdate`, after animation and before transform propagation: runs every rig.
    Evaluate,
}

impl Plugin for KinerigPlugin {
    fn build(&self, app: &mut App) {
        use KinerigSystems::{Bind, Evaluate, Restore};

        let Self { conventions, registry, limits, recordable } = self.clone();
        let options = options::Options { conventions, registry, limits, recordable };
        let bind = (asset::reload_includers, bind::find_changes, bind::refresh.run_if(bind::has_work));
        app.init_asset::<RigAsset>()
            .init_asset::<asset::IncludedFile>()
            .register_asset_loader(asset::RigLoader(options.clone()))
            .register_asset_loader(asset::IncludedFileLoader)
            .insert_resource(options)
            .init_resource::<Crowds>()
            .init_resource::<bind::PendingBinds>()
            .configure_sets(PostUpdate, (Bind, Evaluate).chain().before(TransformSystems::Propagate))
            .configure_sets(PostUpdate, (Bind.before(AnimationSystems), Evaluate.after(AnimationSystems)))
            .add_systems(First, frame::restore.in_set(Restore))
            .add_systems(PostUpdate, (bind.chain().in_set(Bind), frame::evaluate.in_set(Evaluate)));
    }
}
