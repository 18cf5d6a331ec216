//! A take's timeline of emotion.

use std::path::Path;

use kinerig_anim::{CollectVec, Diagnostic, MapEach, Result, Take};
use kinerig_formats::{InputColumn, InputKind, Inputs, LoadOptions};
use kinerig_math::Real;
use kinerig_voice::RATE;
use kinerig_voice::emotion::{CALM, Emotion, EmotionModel, HISTORY_FRAMES, Timbre};
use kinerig_voice::features::AudioFrame;

use super::table::VisemeWeights;

/// The frames between two estimates.
const ESTIMATE_INTERVAL: usize = 25;

/// Each estimate hears the seconds around it. Where the mouth rests throughout those, it is calm.
pub(super) fn estimate_track(
    model: &EmotionModel,
    audio_frames: &[AudioFrame],
    shapes: &[VisemeWeights],
) -> Vec<Emotion> {
    let timbres: Vec<Timbre> = audio_frames.iter().map(Timbre::from_frame).collect_vec();
    let estimate = |index: usize| {
        let first = (index * ESTIMATE_INTERVAL).saturating_sub(HISTORY_FRAMES / 2);
        let mut near = shapes.iter().take(index * ESTIMATE_INTERVAL + HISTORY_FRAMES / 2).skip(first);
        let first = first.min(timbres.len().saturating_sub(HISTORY_FRAMES));
        let heard = first..(first + HISTORY_FRAMES).min(timbres.len());
        if near.any(|shape| shape[0] < 0.5) { model.estimate(&timbres[heard]) } else { CALM }
    };
    let estimates: Vec<Emotion> = (0..shapes.len() / ESTIMATE_INTERVAL + 2).map(estimate).collect_vec();
    let frame = |frame: usize| {
        let [from, to] = [0, 1].map_each(|next| estimates[frame / ESTIMATE_INTERVAL + next]);
        let share = (frame % ESTIMATE_INTERVAL) as f32 / ESTIMATE_INTERVAL as f32;
        std::array::from_fn(|index| from[index].mix(to[index], share))
    };
    (0..shapes.len()).map(frame).collect_vec()
}

/// From an emotion's name, or a table. Without a column of its own, calm is what joy, anger and sorrow leave.
pub(super) fn read_track(
    given: &Path,
    frames: usize,
    load: &LoadOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Emotion>> {
    let fill_in_calm = |values: [Option<f32>; 5]| {
        let mut emotion = values.map(|value| value.unwrap_or(0.0));
        emotion[3] = values[3].unwrap_or((1.0 - emotion[..3].iter().sum::<f32>()).max(0.0));
        emotion
    };
    let name = given.to_string_lossy();
    if Take::EMOTIONS.contains(&&*name) {
        return Ok(vec![fill_in_calm(Take::EMOTIONS.map(|own| (own == name).then_some(1.0))); frames]);
    } else if given.extension().is_none() && !given.exists() {
        return Err(Diagnostic::error(format!("no emotion or file named `{name}`"))
            .suggesting(&name, "a take", Take::EMOTIONS)
            .into());
    }
    let columns = Take::EMOTIONS.map(|name| InputColumn::new(name, InputKind::Number));
    let table = Inputs::load(given, &columns, load.encoding.as_deref(), &load.limits)?;
    warnings.extend_from_slice(table.warnings());
    let frame = |frame: usize| {
        let values: [Option<f32>; 5] = std::array::from_fn(|column| table.value(column, 0, frame, RATE.into()));
        match values.iter().position(|value| value.is_some_and(|x| !(-1e-3..=1.001).contains(&x))) {
            None => Ok(fill_in_calm(values)),
            Some(column) => {
                let column = Take::EMOTIONS[column];
                let time = frame as f32 / RATE;
                Err(Diagnostic::error(format!("`{column}` leaves 0…1 at {time} s")).in_file(&name).into())
            }
        }
    };
    (0..frames).map(frame).collect()
}
