//! Cooking: a bind that keeps every file that it reads, and all that it derives from them.

use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use kinerig_anim::{Clip, CollectVec, Diagnostic, Result, Skeleton};
use kinerig_compiler::cooked::{Section, SectionKey, SectionKind, write_cooked};
use kinerig_compiler::document::Document;
use kinerig_compiler::{BindOptions, compile};
use kinerig_math::with_standard_floats;
use kinerig_playback::matching::Database;
use kinerig_playback::storage::Writer;
use kinerig_runtime::InputId;

use crate::rig::Rig;
use crate::sources::{RecordingResolver, relative_to};

/// The content of a `.krig` file: the rig with its includes, takes and motion databases, and the clips that it names,
/// retargeted to `skeleton` and compressed. Also gives what binding found suspect.
///
/// A document that is cooked already keeps its data and its skeleton, and gets this release's caches.
pub fn cook(document: &Document, skeleton: &Skeleton, options: &BindOptions<'_>) -> Result<(Vec<u8>, Vec<Diagnostic>)> {
    let made = Mutex::default();
    let mut options = options.clone();
    options.recordable = true;
    options.cooking = Some(&made);
    let resolver = RecordingResolver::new(&options);
    let (program, expanded) = compile(document, Some(skeleton), &resolver.options())?;
    let (sources, folder) = resolver.sources(document, &expanded, skeleton);

    let mut sections = std::mem::take(&mut *made.lock().unwrap_or_else(PoisonError::into_inner));
    sections.iter_mut().for_each(|section| section.key.path = relative_to(&folder, &section.key.path));
    let mut add = |kind: SectionKind, path: &str, bytes: Vec<u8>| {
        sections.push(Section { key: SectionKey::new(kind, path), bytes: Bytes::from(bytes) });
    };
    add(SectionKind::Rig, &sources.file, sources.text.into_bytes());
    for (path, bytes) in sources.files.bytes {
        add(SectionKind::File, &path, with_standard_floats(|| shipped_database(&bytes)).unwrap_or(bytes));
    }
    let Some(cooked) = document.cooked() else {
        // Clips are stored against the rest pose as the rig's `<joint>`s leave it.
        let mut joints = skeleton.joints().to_vec();
        joints.iter_mut().zip(program.skeleton.joints()).for_each(|(joint, bound)| joint.rest = bound.rest);
        let skeleton = Skeleton::new(joints, skeleton.morphs().to_vec())?;
        return Ok((write_cooked(&skeleton, &options.conventions, sections), program.warnings));
    };
    sections.retain(|section| section.key.kind != SectionKind::Clip);
    sections.extend(cooked.sections().iter().filter(|section| !section.key.is_stale()).cloned());
    Ok((write_cooked(cooked.skeleton(), &cooked.conventions(), sections), program.warnings))
}

/// A database in this release's version, without the names of the files that it was built from. `None` for other bytes.
fn shipped_database(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut database = Database::decode(bytes).ok()?;
    database.sources.clear();
    database.notes.clear();
    Some(database.encode())
}

/// The content of a `.krig` file that holds a set of clips, compressed as the operators that read this `asset` input
/// want them. The clips are for the rig's skeleton, and only those that it plays are kept.
pub fn cook_clips(rig: &Rig, input: InputId, clips: &[Clip]) -> Result<Vec<u8>> {
    let asset = rig.prepare_clips(input, clips)?;
    let (input, library) = rig.clip_library_for(input)?;
    let skeleton = &library.skeleton_info.skeleton;
    let sections = library.clip_builds[input.index].iter().enumerate().filter_map(|(index, build)| {
        let key = SectionKey::clip("", build.name.as_deref(), None, &build.settings, skeleton);
        let mut out = Writer::default();
        asset.clip(index)?.write(&mut out);
        Some(Section { key, bytes: out.into_bytes() })
    });
    Ok(write_cooked(skeleton, &rig.conventions, sections.collect_vec()))
}
