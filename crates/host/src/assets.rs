//! Inputs of type `asset`.

use std::sync::{Arc, PoisonError};

use kinerig_anim::{Clip, Diagnostic, MapEach, Result, Take};
use kinerig_compiler::cooked::{Cooked, CookedClips};
use kinerig_math::hash;
use kinerig_runtime::InputId;
use kinerig_runtime::pose_tree::{Asset, AssetInput, AssetSlot, AssetSource, ClipBuildSettings, ClipLibrary};

use crate::character::Character;
use crate::rig::Rig;
use crate::usage_error::UsageError;

impl Rig {
    /// Compresses clips of the host's skeleton for an `asset` input, with the settings of each operator that reads it.
    ///
    /// This is slow, and may be done on any thread. [`Character::set_asset`] then costs next to nothing.
    pub fn prepare_clips(&self, input: InputId, clips: &[Clip]) -> Result<Asset> {
        let (input, clip_library) = self.clip_library_for(input)?;
        let mut digests = Vec::new();
        for clip in clips {
            digests.push(hash(clip.name.as_bytes()));
            for track in &clip.tracks {
                digests.push(hash(format!("{:?}{:?}", track.target(), track.interpolation()).as_bytes()));
                digests.extend([track.times(), track.values()].map_each(|floats| hash(bytemuck::cast_slice(floats))));
            }
        }
        let source = AssetSource::Clips(clips.to_vec());
        let make = |build: &ClipBuildSettings| Some(clip_library.compress(build.source(clips)?, &build.settings));
        clip_library.prepare(input, source, hash(bytemuck::cast_slice(&digests)), &make)
    }

    /// Readies a cooked set of clips for an `asset` input. This is quick, and the clips play from the file's own bytes.
    pub fn prepare_cooked(&self, input: InputId, set: &Cooked) -> Result<Asset> {
        let (input, clip_library) = self.clip_library_for(input)?;
        let clips = CookedClips::new(set, clip_library, &self.conventions);
        let make = |build: &ClipBuildSettings| clips.for_operator(build, clip_library);
        clip_library.prepare(input, AssetSource::Cooked(set.shared_bytes()), hash(set.header()), &make)
    }

    /// Readies a take for an `asset` input that a `<lip-sync>` reads. This allocates, and may be done on any thread.
    pub fn prepare_take(&self, input: InputId, take: Take) -> Result<Asset> {
        let (input, clip_library) = self.clip_library_for(input)?;
        let digests = [hash(&take.fps().to_le_bytes()), hash(bytemuck::cast_slice(take.frames()))];
        clip_library.prepare_take(input, take, hash(bytemuck::cast_slice(&digests)))
    }

    pub(crate) fn prepare_source(&self, input: InputId, source: &AssetSource) -> Result<Asset> {
        match source {
            AssetSource::Clips(clips) => self.prepare_clips(input, clips),
            AssetSource::Cooked(bytes) => self.prepare_cooked(input, &Cooked::parse("a set of clips", bytes.clone())?),
            AssetSource::Take(take) => self.prepare_take(input, take.clone()),
        }
    }

    /// Another rig's asset as this one's, unless the input has no use for it.
    fn adopt(&self, input: InputId, asset: &Asset) -> Option<Asset> {
        let (own, clip_library) = self.clip_library_for(input).ok()?;
        let refused = || clip_library.refused.lock().unwrap_or_else(PoisonError::into_inner);
        let known = clip_library.find(own, asset.id());
        if known.is_some() || refused().contains(&(own.index, asset.id())) {
            return known;
        }
        let adopted = self.prepare_source(input, &asset.source_data().1).ok();
        if adopted.is_none() {
            refused().push((own.index, asset.id()));
        }
        adopted
    }

    pub(crate) fn clip_library_for(&self, input: InputId) -> Result<(AssetInput, &Arc<ClipLibrary>), Diagnostic> {
        let found = self.program.asset_input(input).map(|found| found.0).zip(self.program.clip_library.as_ref());
        found.ok_or_else(|| Diagnostic::error("the input is not of type `asset`"))
    }
}

impl Character {
    /// Sets an `asset` input, or with `None` clears it. What is playing changes over smoothly: a clip at the same
    /// phase, and a take from its start.
    ///
    /// The asset must have been prepared for this input of this rig. A reload prepares those that are playing again, and
    /// their old handles serve for as long as they do.
    pub fn set_asset(&mut self, input: InputId, asset: Option<&Asset>) -> Result<(), UsageError> {
        let (input, offset) = self.rig.program.asset_input(input).ok_or(UsageError::Handle)?;
        let adopted;
        let asset = match asset.zip(self.rig.program.clip_library.as_ref()) {
            Some((asset, clip_library)) if !asset.is_for(clip_library, input) => {
                adopted = clip_library.find(input, asset.id()).ok_or(UsageError::Handle)?;
                Some(&adopted)
            }
            _ => asset,
        };
        let slot = &mut self.assets[input.index];
        *slot = AssetSlot([asset.cloned(), slot.find(input.id(&self.data, true)).cloned()]);
        self.data[input.ids as usize..][..2].copy_from_slice(&asset.map_or([0.0; 2], Asset::id));
        self.data[offset as usize] = asset.is_some().into();
        Ok(())
    }

    /// Takes over the assets that a character of another rig has in the inputs of the same names.
    pub(crate) fn adopt_assets(&mut self, old: &Self) {
        for (index, input) in self.rig.inputs().iter().enumerate() {
            let Some(own) = input.asset else { continue };
            let handle = self.rig.input_at(index);
            let adopt = |of_last_frame: bool| {
                let (theirs, _) = old.rig.program.asset_input(handle)?;
                self.rig.adopt(handle, old.assets[theirs.index].find(theirs.id(&old.data, of_last_frame))?)
            };
            let slot = [adopt(false), adopt(true)];
            let ids = [0, 1].map_each(|which| slot[which].as_ref().map_or([0.0; 2], Asset::id));
            self.data[own.ids as usize..][..4].copy_from_slice(ids.as_flattened());
            self.data[input.offset as usize] = slot[0].is_some().into();
            self.assets[own.index] = AssetSlot(slot);
        }
    }
}
