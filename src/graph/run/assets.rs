//! Inputs of type `asset`.

use std::sync::Arc;

use super::rig::by_handle;
use super::{Character, InputId, Misuse, Program, Rig};
use crate::anim::{Clip, Take};
use crate::graph::tree::{Asset, AssetInput, Holder, Stock};
use crate::math::hash;
use crate::{Diagnostic, Result};

impl Program {
    /// The input and the offset of its value, which tells whether it has an asset.
    fn asset_input(&self, input: InputId) -> Result<(AssetInput, u32), Misuse> {
        let input = by_handle(&self.inputs, input.0, |input| input.key).ok_or(Misuse::Handle)?;
        Ok((input.asset.ok_or(Misuse::Handle)?, input.offset))
    }

    /// Holders for the assets that `id_of` names, if all are still alive. It takes an input, and whether the last
    /// frame's asset is meant.
    pub(in crate::graph) fn find_assets(
        &self,
        holders: &mut [Holder],
        id_of: impl Fn(AssetInput, bool) -> [f32; 2],
    ) -> Result<(), Diagnostic> {
        let Some(stock) = &self.stock else { return Ok(()) };
        let inputs = || self.inputs.iter().filter_map(|input| Some((&input.name, input.asset?)));
        let find =
            |input: AssetInput| [false, true].map(|old| (id_of(input, old), stock.find(input, id_of(input, old))));
        let is_lost = |(id, asset): &([f32; 2], Option<Asset>)| *id != [0.0; 2] && asset.is_none();
        if let Some((name, _)) = inputs().find(|(_, input)| find(*input).iter().any(is_lost)) {
            let error = Diagnostic::error(format!("cannot restore the snapshot: its asset for `{name}` is gone"));
            return Err(
                error.with_help("prepare the same clips or take again, and keep the result until you have restored")
            );
        }
        inputs().for_each(|(_, input)| holders[input.index] = Holder(find(input).map(|(_, asset)| asset)));
        Ok(())
    }
}

impl Rig {
    /// Packs clips of the host's skeleton for an `asset` input, as the operators that read it will play them.
    ///
    /// This is slow, and may be done on any thread. [`Character::set_asset`] then costs next to nothing.
    pub fn prepare_clips(&self, input: InputId, clips: &[Clip]) -> Result<Asset> {
        let ((input, stock), mut digests) = (self.stock_for(input)?, Vec::new());
        for clip in clips {
            digests.push(hash(clip.name.as_bytes()));
            for track in &clip.tracks {
                digests.push(hash(format!("{:?}{:?}", track.target(), track.interpolation()).as_bytes()));
                digests.extend([track.times(), track.values()].map(|floats| hash(bytemuck::cast_slice(floats))));
            }
        }
        stock.prepare(input, clips, hash(bytemuck::cast_slice(&digests)))
    }

    /// Readies a take for an `asset` input that a `<lip-sync>` reads. This allocates, and may be done on any thread.
    pub fn prepare_take(&self, input: InputId, take: Take) -> Result<Asset> {
        let (input, stock) = self.stock_for(input)?;
        let digests = [hash(&take.fps().to_le_bytes()), hash(bytemuck::cast_slice(take.frames()))];
        stock.prepare_take(input, take, hash(bytemuck::cast_slice(&digests)))
    }

    fn stock_for(&self, input: InputId) -> Result<(AssetInput, &Arc<Stock>), Diagnostic> {
        let found = self.0.asset_input(input).ok().map(|found| found.0).zip(self.0.stock.as_ref());
        found.ok_or_else(|| Diagnostic::error("the input is not of type `asset`"))
    }
}

impl Character {
    /// Sets an `asset` input, or with `None` clears it. What is playing changes over smoothly: a clip at the same
    /// phase, and a take from its start.
    ///
    /// The asset must have been prepared for this input of this rig. A reload clears it.
    pub fn set_asset(&mut self, input: InputId, asset: Option<&Asset>) -> Result<(), Misuse> {
        let (input, offset) = self.rig.0.asset_input(input)?;
        if asset.zip(self.rig.0.stock.as_ref()).is_some_and(|(asset, stock)| !asset.is_for(stock, input)) {
            return Err(Misuse::Handle);
        }
        let holder = &mut self.assets[input.index];
        *holder = Holder([asset.cloned(), holder.find(input.id(&self.data, true)).cloned()]);
        self.data[input.ids as usize..][..2].copy_from_slice(&asset.map_or([0.0; 2], Asset::id));
        self.data[offset as usize] = asset.is_some().into();
        Ok(())
    }
}
