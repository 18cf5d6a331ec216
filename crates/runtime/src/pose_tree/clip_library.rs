//! Clips and takes that the host supplies while a rig runs.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytes::Bytes;
use kinerig_anim::{Clip, Diagnostic, Limits, Result, Take};
use kinerig_playback::{ClipSettings, CompressedClip, ContactLeg, SkeletonInfo};

use crate::executor::Takes;

/// What tells assets apart in a character's data: 48 bits of a hash of their content. Zeros stand for none.
pub(crate) type AssetId = [f32; 2];

/// An input of type `asset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AssetInput {
    /// Its index among the asset inputs.
    pub index: usize,
    /// The offset of two ids: that of the asset which the host has set, and then that of the last frame's asset.
    pub ids: u32,
}

impl AssetInput {
    #[inline]
    pub fn id(self, data: &[f32], of_last_frame: bool) -> AssetId {
        let at = self.ids as usize + 2 * usize::from(of_last_frame);
        [data[at], data[at + 1]]
    }
}

/// Which clip one operator takes from a supplied set, and how that is compressed.
pub struct ClipBuildSettings {
    /// The clip that it plays; else the first.
    pub name: Option<String>,
    pub settings: ClipSettings,
}

impl ClipBuildSettings {
    /// The clip that it takes from a set.
    pub fn source<'a>(&self, clips: &'a [Clip]) -> Option<&'a Clip> {
        clips.iter().find(|clip| self.name.as_ref().is_none_or(|name| *name == clip.name))
    }
}

/// What an asset was made from, which a recording stores and a reload prepares again.
#[derive(Clone)]
pub enum AssetSource {
    Clips(Vec<Clip>),
    /// The bytes of a cooked set.
    Cooked(Bytes),
    Take(Take),
}

#[derive(Clone, Copy)]
pub struct ClipBuildId {
    pub input: AssetInput,
    pub index: usize,
}

/// What a bound rig needs to compress the clips that a host supplies later.
pub struct ClipLibrary {
    pub skeleton_info: SkeletonInfo,
    /// The curves that the rig reads.
    pub curves: Vec<String>,
    /// The legs whose contacts it reads.
    pub contact_legs: Vec<ContactLeg>,
    pub limits: Limits,
    /// For each asset input, the clips that operators want built from its assets.
    pub clip_builds: Vec<Vec<ClipBuildSettings>>,
    /// The indices of the asset inputs that a `<lip-sync>` reads, and which therefore accept takes.
    pub take_inputs: Vec<usize>,
    /// The assets of other rigs that a reload could not prepare for this one, so that a crowd tries each once.
    pub refused: Mutex<Vec<(usize, AssetId)>>,
    /// Every prepared asset, so that restoring a snapshot can find it by id for as long as anyone holds it.
    pub prepared: Mutex<Vec<Weak<PreparedAsset>>>,
}

pub struct PreparedAsset {
    id: AssetId,
    input: usize,
    clip_library: Arc<ClipLibrary>,
    /// One for each of the input's [`ClipBuildSettings`]; `None` where the set has no such clip.
    clips: Vec<Option<CompressedClip>>,
    source: AssetSource,
}

/// Clips or a take, made ready for one `asset` input of one rig by `Rig::prepare_clips`, `prepare_cooked` or `prepare_take`. Any
/// number of characters can share it, and a clone is another handle to the same one.
#[derive(Clone)]
pub struct Asset(Arc<PreparedAsset>);

impl Asset {
    #[doc(hidden)]
    pub fn id(&self) -> AssetId {
        self.0.id
    }

    #[doc(hidden)]
    pub fn is_for(&self, clip_library: &Arc<ClipLibrary>, input: AssetInput) -> bool {
        Arc::ptr_eq(&self.0.clip_library, clip_library) && self.0.input == input.index
    }

    /// The index of its input among the asset inputs, and what it was made of.
    #[doc(hidden)]
    pub fn source_data(&self) -> (usize, AssetSource) {
        (self.0.input, self.0.source.clone())
    }

    #[doc(hidden)]
    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    #[doc(hidden)]
    #[inline]
    pub fn clip(&self, clip_build: usize) -> Option<&CompressedClip> {
        self.0.clips.get(clip_build)?.as_ref()
    }
}

impl fmt::Debug for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Asset").field("clips", &self.0.clips.iter().flatten().count()).finish_non_exhaustive()
    }
}

/// What keeps a character's assets for one input alive: the one that is set, and the one that played last.
#[derive(Clone, Default)]
pub struct AssetSlot(pub [Option<Asset>; 2]);

impl AssetSlot {
    #[inline]
    pub fn find(&self, id: AssetId) -> Option<&Asset> {
        self.0.iter().flatten().find(|asset| asset.id() == id)
    }
}

/// Each lane's asset slots, and its level of detail.
impl<const WIDTH: usize> Takes for [(&[AssetSlot], u32); WIDTH] {
    fn find(&self, lane: usize, input: usize, id: AssetId) -> Option<&Take> {
        match &self.get(lane)?.0.get(input)?.find(id)?.0.source {
            AssetSource::Take(take) => Some(take),
            _ => None,
        }
    }
}

fn id_of(hash: u64) -> AssetId {
    [(hash >> 40) as f32 + 1.0, (hash >> 16 & 0xff_ffff) as f32]
}

impl ClipLibrary {
    /// Compresses a clip. It fails if the clip is for another skeleton, or ends before the range in `settings`.
    pub fn compress(&self, clip: &Clip, settings: &ClipSettings) -> Result<CompressedClip, Diagnostic> {
        let name = &clip.name;
        let duration = clip.duration();
        if !clip.fits(&self.skeleton_info.skeleton) {
            return Err(Diagnostic::error(format!("clip `{name}` has tracks for another skeleton")));
        }
        // Times are typed with fewer digits than keys have.
        if settings.to.unwrap_or(settings.from) > duration + 1e-3 {
            return Err(Diagnostic::error(format!("the range goes past the end of clip `{name}`, at {duration} s")));
        }
        let settings = ClipSettings { to: settings.to.map(|to| to.min(duration)), ..settings.clone() };
        CompressedClip::new(clip, &settings, &self.skeleton_info, &self.curves, &self.contact_legs, &self.limits)
    }

    /// Builds an asset from a set of clips, or finds the one that was built from the same set. `hash` is that of the
    /// set, and `make` gives its clip for one operator, if it has one.
    pub fn prepare(
        self: &Arc<Self>,
        input: AssetInput,
        source: AssetSource,
        hash: u64,
        make: &dyn Fn(&ClipBuildSettings) -> Option<Result<CompressedClip, Diagnostic>>,
    ) -> Result<Asset> {
        if let Some(known) = self.find(input, id_of(hash)) {
            return Ok(known);
        }
        let clip_builds = &self.clip_builds[input.index];
        let mut clips = Vec::new();
        for clip_build in clip_builds {
            clips.push(make(clip_build).transpose()?);
        }
        if clips.iter().all(Option::is_none) {
            let names: Vec<&str> = clip_builds.iter().filter_map(|clip_build| clip_build.name.as_deref()).collect();
            let mut error = Diagnostic::error("the rig plays none of these clips through this input");
            error.help = (!names.is_empty()).then(|| format!("it looks for `{}`", names.join("`, `")));
            return Err(error.into());
        }
        Ok(self.register(PreparedAsset {
            id: id_of(hash),
            input: input.index,
            clip_library: Arc::clone(self),
            clips,
            source,
        }))
    }

    pub fn prepare_take(self: &Arc<Self>, input: AssetInput, take: Take, hash: u64) -> Result<Asset> {
        if !self.take_inputs.contains(&input.index) {
            return Err(Diagnostic::error("no `<lip-sync>` has this input as its `asset`").into());
        }
        let id = id_of(hash);
        let clip_library = Arc::clone(self);
        let prepared =
            PreparedAsset { id, input: input.index, clip_library, clips: Vec::new(), source: AssetSource::Take(take) };
        Ok(self.find(input, id).unwrap_or_else(|| self.register(prepared)))
    }

    fn register(&self, asset: PreparedAsset) -> Asset {
        let asset = Arc::new(asset);
        let mut prepared = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        prepared.retain(|other| other.strong_count() > 0);
        prepared.push(Arc::downgrade(&asset));
        Asset(asset)
    }

    pub fn find(&self, input: AssetInput, id: AssetId) -> Option<Asset> {
        let prepared = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        prepared.iter().filter_map(Weak::upgrade).find(|asset| asset.id == id && asset.input == input.index).map(Asset)
    }
}
