//! What an engine would do for the character: pose it, put it on the ground, and run its frames.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use kinerig::anim::{Clip, Take};
use kinerig::glam::{Quat, Vec3};
use kinerig::io::{Terrain, read_text};
use kinerig::{Diagnostic, Ground, InputKind, Instance, Limits, Result, Rig, Transform, UsageError};

use super::resources::Resources;

#[derive(Default)]
pub struct Host {
    /// The clip that poses the character, played in a loop.
    pub clip: Option<Clip>,
    pub clip_time: f32,
    /// Replaces the rest pose: the last input pose of an opened recording.
    pub base_pose: Option<Vec<Transform>>,
    /// What the user has added to joints' local rotations.
    pub rotation_offsets: HashMap<String, Quat>,
    /// The terrain, with the text that it was loaded from.
    pub ground: Option<(String, Terrain)>,
    /// The file assigned to each asset input.
    pub assets: BTreeMap<String, PathBuf>,
}

/// The first stage after those that set the pose. The user's rotation offsets are applied before it, and the "Rig off"
/// view shows the pose that enters it.
pub fn first_posed_stage(rig: &Rig) -> usize {
    rig.operators().iter().filter(|operator| operator.kind == "set-pose").map(|o| o.stage + 1).max().unwrap_or(0)
}

impl Host {
    pub fn step(&mut self, character: &mut Instance, resources: &Resources, dt: f32) -> Result<(), UsageError> {
        let rig = character.rig().clone();
        let rest = || rig.skeleton().joints()[..rig.host_joints()].iter().map(|joint| joint.rest).collect();
        let mut pose =
            self.base_pose.clone().filter(|base_pose| base_pose.len() == rig.host_joints()).unwrap_or_else(rest);
        if let Some(clip) = &self.clip {
            let mut morphs = rig.skeleton().rest_morphs();
            self.clip_time = (self.clip_time + dt) % clip.duration().max(1e-3);
            clip.sample(self.clip_time, &mut pose, &mut morphs);
            character.set_morphs(&morphs)?;
            for (curve, track) in
                rig.inputs().iter().filter_map(|input| rig.curve(&input.name).zip(clip.curve(&input.name)))
            {
                character.set_input(curve, track.sample(self.clip_time).x)?;
            }
        }
        let unit = resources.model.unit;
        let root = character.root();
        if let Some((_, terrain)) = &self.ground {
            // The ray starts a metre above the root, so that the character can pass under a bridge.
            let from = |height: f32| terrain.under((root.translation() * unit).with_y(height));
            let (height, _) =
                from(root.translation().y * unit + 1.0).or_else(|| from(f32::MAX)).unwrap_or((0.0, Vec3::Y));
            character.set_root(root.with_translation(root.translation().with_y(height / unit)));
        }
        let ground = self.ground.as_ref().map(|(_, terrain)| terrain.ground(unit));
        let ground = ground.as_ref().map(|ground| ground as &dyn Ground);
        let mut first = first_posed_stage(&rig);
        if first > 0 && first < rig.stages().len() && !self.rotation_offsets.is_empty() {
            character.evaluate_on(ground, ..first, dt, &pose)?;
            pose.copy_from_slice(&character.local_pose()[..rig.host_joints()]);
        } else {
            first = 0;
        }
        for (local, joint) in pose.iter_mut().zip(rig.skeleton().joints()) {
            *local = self
                .rotation_offsets
                .get(&joint.name)
                .map_or(*local, |turn| local.with_rotation(local.rotation() * *turn));
        }
        character.evaluate_on(ground, first.., dt, &pose)
    }

    /// Gives an asset input a take or the clips of a file, or with `None` clears it.
    pub fn set_asset_file(
        character: &mut Instance,
        resources: &Resources,
        name: &str,
        path: Option<&Path>,
    ) -> Result<()> {
        let rig = character.rig().clone();
        let is_asset = rig.inputs().iter().any(|input| input.name == name && input.kind == InputKind::Asset);
        let Some(input) = rig.input(name).filter(|_| is_asset) else { return Ok(()) };
        let prepare =
            |path: &Path| match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                true => rig.prepare_take(
                    input,
                    Take::parse(&path.to_string_lossy(), &read_text(path, None, &Limits::default())?)?,
                ),
                false => rig.prepare_clips(input, &resources.clips_from(path)?),
            };
        let asset = path.map(prepare).transpose()?;
        Ok(character.set_asset(input, asset.as_ref()).map_err(|misuse| Diagnostic::error(misuse.to_string()))?)
    }
}
