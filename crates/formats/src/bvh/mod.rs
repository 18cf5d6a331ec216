//! Biovision hierarchy files.

mod fold;
mod hierarchy;
mod motion;
mod tokenizer;
mod unit;
pub(crate) mod write;

use std::path::Path;

use kinerig_anim::{Clip, Diagnostic, Error, Result, Skeleton, Transform};

use crate::model::Model;
use crate::options::{HOW_TO_GIVE_UNIT, LoadOptions};
use crate::text::decode_source;

/// The model in the bytes of the BVH file at `path`. Its clip is named after the file.
pub(crate) fn read(bytes: &[u8], path: &Path, options: &LoadOptions) -> Result<Model> {
    let source = decode_source(bytes, &path.display().to_string(), options.encoding.as_deref());
    // Until the first word has been read, this may be a private file of another kind, which no message may quote.
    let source = source.map_err(Error::without_excerpts)?;
    let mut tokenizer = tokenizer::Tokenizer::new(&source);
    let mut warnings = Vec::new();
    let (joints, channels) = hierarchy::read(&mut tokenizer, &options.limits)?;
    let tracks = motion::read(&mut tokenizer, &joints, &channels, &options.limits, &mut warnings)?;
    let (joints, tracks) = fold::fold_offsets(joints, tracks)?;
    let skeleton = Skeleton::new(joints, Vec::new())?;
    let clip = Clip::new(path.file_stem().unwrap_or_default().to_string_lossy(), tracks);

    let mut first_pose = skeleton.rest_pose();
    clip.sample(0.0, &mut first_pose, &mut []);
    warnings.extend(collapsed_bones(&skeleton, &first_pose).map(|warning| warning.in_file(&source.name)));

    let unit = options.unit.unwrap_or_else(|| {
        // Some exporters leave OFFSET at zero where position channels replace it.
        let poses = [skeleton.rest_pose(), first_pose];
        let length = |joint: usize| poses[0][joint].translation().length().max(poses[1][joint].translation().length());
        let guess = unit::guess(&skeleton, length);
        let message = format!("BVH has no unit; from the skeleton's size, lengths are taken as {}", guess.name);
        warnings.push(Diagnostic::warning(message).in_file(&source.name).with_help(HOW_TO_GIVE_UNIT));
        guess.metres
    });
    let clips = if clip.tracks.is_empty() { Vec::new() } else { vec![clip] };
    let mut model = Model::new(skeleton, Vec::new(), clips);
    model.unit = unit;
    model.warnings = warnings;
    Ok(model)
}

/// A warning for files whose position channels seem meant to add to OFFSET.
fn collapsed_bones(skeleton: &Skeleton, pose: &[Transform]) -> Option<Diagnostic> {
    let mut collapsed = skeleton.joints().iter().zip(pose).filter(|(joint, local)| {
        joint.parent.is_some() && local.translation().length() < 1e-3 * joint.rest.translation().length()
    });
    let (first, _) = collapsed.next()?;
    let message = format!(
        "position channels of zero put `{}` and {} more joints on their parents",
        first.name,
        collapsed.count()
    );
    Some(Diagnostic::warning(message).with_note("position channels replace OFFSET, but this file may mean them to add"))
}
