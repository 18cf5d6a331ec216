//! What a database or a learned model holds.

use std::path::Path;

use kinerig_anim::{CollectVec, Diagnostic, Limits, Result};
use kinerig_playback::matching::{Body, Database, DatabaseClip, Learned, PoseUsage, Schema, Stored};
use serde_json::{Value, json};

use super::coverage::Coverage;
use super::sources::changed_sources;

/// Describes the bytes of a `.kmdb` or a `.kmlm` as `kinerig inspect --json` does. `path` is where they are stored,
/// from which their sources are found.
pub fn describe_motion(path: &Path, bytes: &[u8], limits: &Limits) -> Result<Value> {
    let placed = |error: Diagnostic| error.in_file(path.display());
    let (mut json, body, schema, sources) = if Learned::is_one(bytes) {
        let Learned { body, schema, rate, stillest, error, sources, .. } = Learned::decode(bytes).map_err(placed)?;
        (
            json!({ "kind": "learned", "rate": rate, "latents": stillest.len() - schema.width(), "error": error }),
            body,
            schema,
            sources,
        )
    } else {
        let database = Database::decode(bytes).map_err(placed)?;
        (of_database(&database), database.body, database.schema, database.sources)
    };
    let Body { joints, hips, feet, .. } = &body;
    json["bytes"] = bytes.len().into();
    json["joints"] = joints.len().into();
    json["hips"] = json!(joints[*hips].0);
    json["feet"] = feet.iter().map(|&foot| json!(joints[foot].0)).collect();
    json["columns"] = columns(&schema);
    json["sources"] = sources.iter().map(|(name, _)| json!(name)).collect();
    let changed = changed_sources(&sources, path, limits);
    json["stale"] = json!(!changed.is_empty());
    json["changed"] = json!(changed);
    Ok(json)
}

fn columns(schema: &Schema) -> Value {
    let column =
        |(at, label): (usize, String)| json!({ "label": label, "mean": schema.means[at], "scale": schema.scales[at] });
    schema.labels().into_iter().enumerate().map(column).collect()
}

fn of_database(database: &Database) -> Value {
    let steps = database.steps.values();
    let clip = |(clip, start): (&DatabaseClip, usize)| {
        let marks = &database.marks[start..][..clip.poses];
        let seconds = (clip.poses - 1) as f32 * clip.interval;
        let displacement: f32 = steps.as_chunks::<4>().0[start..][..clip.poses - 1]
            .iter()
            .map(|step| (step[0] * step[0] + step[2] * step[2]).sqrt())
            .sum();
        let planted =
            |foot: usize| marks.iter().map(|mark| char::from(b'0' + (mark.contacts >> foot & 1))).collect::<String>();
        json!({
            "name": clip.label(), "from": clip.from, "seconds": seconds, "poses": clip.poses, "loop": clip.is_loop,
            "choosable": marks.iter().filter(|mark| mark.usage == PoseUsage::Free).count(), "speed": displacement / seconds,
            "follow_up": clip.follow_up.map(|next| database.clips[next].label()),
            "contacts": (0..database.body.feet.len()).map(planted).collect_vec(),
        })
    };
    let clips: Value = database.clips.iter().zip(database.starts()).map(clip).collect();
    json!({
        "kind": "database", "rate": database.rate, "compression_error": database.error, "joint_bytes": database.keys.bytes(),
        "poses": database.marks.len(), "tags": database.tags,
        "assumed": database.notes, "clips": clips, "coverage": Coverage::of(database),
    })
}

/// Each pose's features, as they are searched, and how many a pose has.
pub fn motion_features(bytes: &[u8]) -> Result<(Vec<f32>, usize)> {
    let database = Database::decode(bytes)?;
    Ok((database.features.values(), database.schema.width()))
}
