//! Finds the clips that pose operators name, and compresses each once.

use std::sync::Arc;

use bytes::Bytes;
use kinerig_anim::{
    Clip, CollectVec, Diagnostic, Result, RetargetModel, RetargetOptions, Track, TrackTarget, Transform, retarget,
};
use kinerig_playback::{ClipSettings, CompressedClip};
use kinerig_runtime::pose_tree::{AssetInput, ClipBuildId, ClipBuildSettings};

use super::anatomy::in_wire_axes;
use super::pose_node_context::PoseNodeContext;
use super::reader::TypedElement;
use super::space::Space;
use crate::assets::ClipFile;
use crate::cooked::{CookedClips, SectionKey};
use crate::document::Text;

impl PoseNodeContext<'_> {
    /// The clip that `src` and `clip` name. `None` if it is faulty, if there is no model, or if `is_optional` and the
    /// model has no such clip.
    pub fn compressed_clip(
        &self,
        item: TypedElement<'_>,
        settings: &ClipSettings,
        is_optional: bool,
    ) -> Option<Arc<CompressedClip>> {
        let name = self.read.name(item, "clip");
        let src = self.read.name(item, "src").and(item.element.value("src"));
        let unit = src.and_then(|_| self.read.float(item, "unit"));
        if !self.has_model() {
            return None;
        }
        let path = src.map(Text::path).unwrap_or_default();
        let key = SectionKey::clip(&path, name, unit, settings, &self.skeleton_info().skeleton);
        let mut compressed_clips = self.pose_graph.compressed_clips.borrow_mut();
        if let Some(known) = compressed_clips.get(&key) {
            return Some(Arc::clone(known));
        }
        let compressed = match self.cooked_clip(item, &key) {
            Some(cooked) => cooked.ok()?,
            None => self.compress(item, src.map(|src| (src, unit)), settings, is_optional)?,
        };
        if !self.is_cooked() {
            self.keep_section(&key, &|out| compressed.write(out));
        }
        Some(Arc::clone(compressed_clips.entry(key).or_insert(compressed.into())))
    }

    /// `file` is the clip's `src` with its `unit`, unless it is one of the model's.
    fn compress(
        &self,
        item: TypedElement<'_>,
        file: Option<(&Text, Option<f32>)>,
        settings: &ClipSettings,
        is_optional: bool,
    ) -> Option<CompressedClip> {
        let name = item.element.attribute("clip").filter(|name| !name.is_empty());
        let from_file = file.map(|(src, unit)| {
            let key = format!("{:?}", (src.path(), name, unit));
            self.pose_graph
                .files
                .borrow_mut()
                .entry(key)
                .or_insert_with(|| self.read_file(item, src, name, unit))
                .clone()
        });
        let clip = match &from_file {
            Some(clip) => clip.as_deref()?,
            None => self.model_clip(item, name?, is_optional)?,
        };
        let refuse = |error: Diagnostic| self.read.report(error.at(&item.element.span));
        let settings = ClipSettings { overwritten: self.binder.overwritten.clone(), ..settings.clone() };
        self.pose_graph.clip_library.compress(clip, &settings).map_err(refuse).ok()
    }

    /// `None` if the rig is not cooked or has no such clip. A fault is reported.
    fn cooked_clip(&self, item: TypedElement<'_>, key: &SectionKey) -> Option<Result<CompressedClip, ()>> {
        let report = |problem: Diagnostic| self.read.report(problem.at(&item.element.span));
        let settings = self.binder.settings;
        let cooked = settings.cooked?;
        let library = &self.pose_graph.clip_library;
        let clips =
            self.pose_graph.cooked_clips.get_or_init(|| CookedClips::new(cooked, library, &settings.conventions));
        Some(clips.get(key, library, &report)?.map_err(report))
    }

    /// Registers a clip to be built, with these settings, from each asset that the host supplies for `input`.
    pub fn clip_build(&self, input: AssetInput, name: Option<&str>, settings: &ClipSettings) -> ClipBuildId {
        let clip_builds = &mut self.pose_graph.clip_builds.borrow_mut()[input.index];
        let index = clip_builds
            .iter()
            .position(|clip_build| clip_build.name.as_deref() == name && clip_build.settings == *settings);
        let index = index.unwrap_or_else(|| {
            clip_builds.push(ClipBuildSettings { name: name.map(str::to_owned), settings: settings.clone() });
            clip_builds.len() - 1
        });
        ClipBuildId { input, index }
    }

    fn model_clip(&self, item: TypedElement<'_>, name: &str, is_optional: bool) -> Option<&Clip> {
        let clips = self.binder.settings.clips;
        let found = clips.iter().find(|clip| clip.name == name);
        if found.is_none() && !is_optional {
            let error = item.error_at("clip", format!("no clip named `{name}`"));
            let mut error = error.suggesting(name, "the model", clips.iter().map(|clip| clip.name.as_str()));
            error.help.get_or_insert_with(|| match clips.len() {
                0 => "the model has no clips, or the host did not bind with them; `src` names a file".to_owned(),
                count => format!("`kinerig inspect` lists the model's {count} clips"),
            });
            self.read.report(error);
        }
        found
    }

    /// The bytes of the file that an attribute names. `None` if that is faulty, or if there is no model.
    pub fn file(&self, item: TypedElement<'_>, attribute: &str) -> Option<Bytes> {
        let src = self.read.name(item, attribute).and(item.element.value(attribute)).filter(|_| self.has_model())?;
        self.fetch(src, |assets, path| match self.binder.settings.cooked {
            Some(cooked) => cooked.file(path).cloned(),
            None => assets.bytes(path).map(Bytes::from),
        })
    }

    fn read_file(
        &self,
        item: TypedElement<'_>,
        src: &Text,
        name: Option<&str>,
        unit: Option<f32>,
    ) -> Option<Arc<Clip>> {
        self.fetch(src, |assets, path| {
            let file = assets.clips(path, unit)?;
            let names = || file.clips.iter().map(|clip| clip.name.as_str());
            let clip = match (name, file.clips.as_slice()) {
                (Some(name), clips) => clips.iter().find(|clip| clip.name == name).ok_or_else(|| {
                    item.error_at("clip", format!("no clip named `{name}`")).suggesting(name, "the file", names())
                })?,
                (None, [only]) => only,
                (None, []) => return Err(Diagnostic::error("the file has no clip").into()),
                (None, [first, ..]) => {
                    let help = format!("choose one, as in `clip=\"{}\"`", first.name);
                    return Err(Diagnostic::error("the file has several clips").with_help(help).into());
                }
            };
            self.retargeted(clip, &file, src).map(Arc::new)
        })
    }

    /// Retargets a file's clip to the host's skeleton. Retargeting works in the wires' axes.
    fn retargeted(&self, clip: &Clip, file: &ClipFile, src: &Text) -> Result<Clip> {
        let host = &self.skeleton_info().skeleton;
        let from_host = self.binder.bound_skeleton.from_host;
        if file.skeleton == *host {
            return Ok(clip.clone());
        }
        let bound_skeleton = &self.binder.bound_skeleton;
        let target = in_wire_axes(host, from_host)?;
        let first = self.binder.settings.clips.first().filter(|clip| clip.fits(host));
        let own = Vec::from_iter(first.map(|clip| converted(clip, from_host)).transpose()?);
        let mut source = RetargetModel::new(&file.skeleton, file.unit);
        source.clips = &file.clips;
        let mut destination = RetargetModel::new(&target, 1.0);
        destination.clips = &own;
        destination.body = Some(&bound_skeleton.body);
        let mut options = RetargetOptions::default();
        options.limits = self.read.limits.clone();
        let result = retarget(clip, source, destination, &options)?;
        result.warnings.into_iter().for_each(|warning| self.read.report(warning.at(&src.span)));
        converted(&result.clip, from_host.inverse())
    }
}

/// The same motion in other axes.
fn converted(clip: &Clip, space: Space) -> Result<Clip> {
    let convert = |track: &Track| {
        let floats = match track.target() {
            TrackTarget::Translation(_) => 0..3,
            TrackTarget::Rotation(_) => 3..7,
            TrackTarget::Scale(_) => 7..10,
            _ => return Ok(track.clone()),
        };
        let values = track.values().chunks(floats.len()).flat_map(|value| {
            let mut local = Transform::IDENTITY;
            local.0[floats.clone()].copy_from_slice(value);
            space.transform(&local).0[floats.clone()].to_vec()
        });
        Track::new(track.target().clone(), track.interpolation(), track.times().to_vec(), values.collect_vec())
    };
    Ok(Clip::new(&clip.name, clip.tracks.iter().map(convert).collect::<Result<_>>()?))
}
