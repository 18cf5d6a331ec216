//! Motion matching. `node` steers and blends; a `Library` holds the motion, as databases or as a learned model.

mod adjustment;
mod anchor;
mod databases;
mod descriptor;
mod drift;
pub mod explain;
mod goal;
mod knees;
mod learned;
mod library;
mod node;
mod orientation;
mod query;
mod search;
mod skeleton_map;
mod standing;
mod tables;
mod trajectory;
pub mod travel;

use std::sync::Arc;

use bytes::Bytes;
use kinerig_anim::CollectVec;
use kinerig_playback::matching::{Database, Learned, Stored};
use kinerig_runtime::pose_tree::Child;

use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(super) const MOTION_MATCHING: PoseBuiltin = (&descriptor::MOTION_MATCHING, motion_matching);

fn motion_matching(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let own = item.has("database").then_some((item, "database"));
    let sources = own.into_iter().chain(item.children("database").map(|child| (child, "src"))).collect_vec();
    if !(1..=databases::MAX_DATABASES).contains(&sources.len()) {
        cx.read.report(item.element.error("`<motion-matching>` needs a `database`, and takes up to 16"));
    }
    let files: Vec<Option<Bytes>> = sources.iter().map(|&(item, attribute)| cx.file(item, attribute)).collect_vec();
    let report = |(item, attribute): (TypedElement<'_>, &str), error: kinerig_anim::Diagnostic| {
        let file = item.element.attribute(attribute).unwrap_or_default();
        let mut diagnostic = item.error_at(attribute, format!("cannot use `{file}`: {}", error.message));
        diagnostic.help = error.help;
        cx.read.report(diagnostic);
    };
    if let [Some(bytes)] = files.as_slice()
        && Learned::is_one(bytes)
    {
        // The file ends with its checksum.
        cx.note_database(u64::from_le_bytes(bytes.last_chunk().copied().unwrap_or_default()));
        let model = Learned::decode(bytes).and_then(|model| learned::Model::new(cx, item, &model));
        return match model.map_err(|error| report(sources[0], error)) {
            Ok(model) => Arc::new(node::Matcher::new(cx, item, model)),
            Err(()) => cx.pose(item, ""),
        };
    }
    let decode = |(bytes, &source): (&Option<Bytes>, &(TypedElement<'_>, &str))| {
        let decoded = match bytes.as_ref()? {
            bytes if Learned::is_one(bytes) => {
                Err(kinerig_anim::Diagnostic::error("a learned model is searched alone"))
            }
            // A cooked file has a checksum of its own.
            bytes => Database::read(bytes.clone(), !cx.is_cooked()).and_then(|database| {
                cx.note_database(database.id);
                Ok((skeleton_map::SkeletonMap::new(cx, source.0, &database.body, &database.schema)?, database))
            }),
        };
        decoded.map_err(|error| report(source, error)).ok()
    };
    let decoded = files.iter().zip(&sources).map(decode).collect_vec();
    // Without a model, or with a faulty file, the attributes are still read and checked.
    let library = databases::DatabaseLibrary::new(cx, item, &sources, decoded);
    let is_complete = library.is_complete;
    let matcher = node::Matcher::new(cx, item, library);
    if is_complete { Arc::new(matcher) } else { cx.pose(item, "") }
}
