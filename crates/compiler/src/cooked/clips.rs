//! A cooked file's clips, for the host's skeleton.

use std::cell::Cell;

use kinerig_anim::{CollectVec, Diagnostic};
use kinerig_playback::storage::Reader;
use kinerig_playback::{CompressedClip, JointMap};
use kinerig_runtime::pose_tree::{ClipBuildSettings, ClipLibrary};

use super::file::{Cooked, damaged};
use super::joint_map::Correspondence;
use super::section::SectionKey;
use crate::conventions::Conventions;

/// The share by which bones may differ without a warning.
const MAX_DIFFERENCE: f32 = 0.05;
const COOK_AGAIN: &str = "cook it for this model, with `kinerig cook --model FILE`";

pub struct CookedClips {
    cooked: Cooked,
    correspondence: Correspondence,
    map: JointMap,
    has_warned: Cell<bool>,
}

impl CookedClips {
    pub fn new(cooked: &Cooked, library: &ClipLibrary, conventions: &Conventions) -> Self {
        let host = &library.skeleton_info.skeleton;
        let correspondence = Correspondence::new(cooked.skeleton(), &cooked.conventions(), host, conventions);
        let Correspondence { joints, morphs, components, rotations, .. } = &correspondence;
        let mut rest = library.skeleton_info.rest_pose();
        for &(joint, rotation) in rotations {
            rest[joint] = rest[joint].with_rotation(rotation);
        }
        let map = JointMap::new(joints, morphs, *components, &JointMap::identity(&rest, host.morphs().len()));
        Self { cooked: cooked.clone(), correspondence, map, has_warned: Cell::new(false) }
    }

    /// `None` if the file has no such clip. `warn` is told once if the skeleton differs from the cooked one.
    pub(crate) fn get(
        &self,
        key: &SectionKey,
        library: &ClipLibrary,
        warn: &dyn Fn(Diagnostic),
    ) -> Option<Result<CompressedClip, Diagnostic>> {
        let similar = || {
            let any_error = key.without_error();
            self.cooked.section_from(&any_error).filter(|found| found.key.without_error() == any_error)
        };
        let bytes = self.cooked.section(key).or_else(|| Some(&similar()?.bytes))?;
        let clip =
            CompressedClip::read(&mut Reader::new(bytes.clone()), &self.map, &library.curves, &library.contact_legs);
        let clip = clip.ok_or_else(|| damaged(&format!("the clip `{}{}` is faulty", key.path, key.name)));
        Some(clip.and_then(|clip| self.check(&|joint| clip.moves(joint), warn).map(|()| clip)))
    }

    /// A set's clip for one operator. `None` if the set has none of that name.
    pub fn for_operator(
        &self,
        build: &ClipBuildSettings,
        library: &ClipLibrary,
    ) -> Option<Result<CompressedClip, Diagnostic>> {
        let key = SectionKey::clip("", build.name.as_deref(), None, &build.settings, &library.skeleton_info.skeleton);
        let clip = self.get(&key, library, &drop).or_else(|| {
            let other = self
                .cooked
                .sections()
                .iter()
                .find(|section| section.key.kind == key.kind && section.key.name == key.name)?;
            let cause = format!(
                "the set's clip `{}` was cooked with `{}`, and the rig wants `{}`",
                key.name, other.key.settings, key.settings
            );
            Some(Err(Diagnostic::error(cause).with_help("cook the set for this rig")))
        });
        Some(clip?.map_err(|error| error.in_file(self.cooked.name())))
    }

    /// Fails if the clip would look wrong on the host's skeleton.
    fn check(&self, moves: &dyn Fn(usize) -> bool, warn: &dyn Fn(Diagnostic)) -> Result<(), Diagnostic> {
        let Correspondence { joints, faults, difference, .. } = &self.correspondence;
        if faults.is_empty() && *difference <= MAX_DIFFERENCE && !joints.contains(&None) {
            return Ok(());
        }
        let moved = (0..joints.len()).filter(|&joint| moves(joint)).collect_vec();
        let missing = moved.iter().filter(|&&joint| joints[joint].is_none()).collect_vec();
        let lacks = missing.first().map(|&&joint| {
            let more = if missing.len() > 1 { format!(" and {} more", missing.len() - 1) } else { String::new() };
            format!(
                "the skeleton lacks `{}`{more}, which the cooked clip moves",
                self.cooked.skeleton().joints()[joint].name
            )
        });
        let fault = faults
            .iter()
            .rev()
            .find(|fault| moves(fault.0))
            .map(|fault| format!("{}, and the cooked clip moves that", fault.1));
        if let Some(cause) = lacks.clone().filter(|_| missing.len() == moved.len()).or(fault) {
            return Err(Diagnostic::error(cause).with_help(COOK_AGAIN));
        }
        let differs = (*difference > MAX_DIFFERENCE)
            .then(|| format!("the skeleton's bones differ from the cooked ones by {:.0}%", 100.0 * difference));
        if let Some(cause) = differs.or(lacks).filter(|_| !self.has_warned.replace(true)) {
            warn(Diagnostic::warning(cause).with_help(COOK_AGAIN));
        }
        Ok(())
    }
}
