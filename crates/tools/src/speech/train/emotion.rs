//! The model of emotion: a logistic regression on parts of lines, in which each class counts alike.

use kinerig_anim::{CollectVec, Diagnostic, MapEach, Result};
use kinerig_math::Random;
use kinerig_voice::emotion::{CLASSES, EmotionModel, FEATURES, Features, HISTORY_FRAMES, Timbre, features, softmax};

use super::augment::change_voice;
use super::corpus::Line;

/// Our name for each class, and EmoDB's.
const NAMES: [[&str; 2]; CLASSES] =
    [["joy", "happiness"], ["anger", "anger"], ["sorrow", "sadness"], ["calm", "neutral"]];
const PARTS: usize = 16;
/// The penalty on the weights' squares.
const RIDGE: f32 = 0.03;

pub(super) fn train(lines: &[Line], seed: u64) -> Result<EmotionModel> {
    let mut random = Random(seed);
    let mut examples = Vec::<(Features, usize)>::new();
    let mut counts = [0.0; CLASSES];
    for line in lines {
        let Some(class) = NAMES.iter().position(|names| names.contains(&&*line.emotion)) else {
            let error = Diagnostic::error(format!("no emotion named `{}`", line.emotion)).at(&line.span);
            return Err(error.suggesting(&line.emotion, "the model", NAMES.map_each(|names| names[0])).into());
        };
        for _ in 0..PARTS {
            let length = (HISTORY_FRAMES - random.below(HISTORY_FRAMES / 3)).min(line.audio_frames.len());
            let part = change_voice(
                &line.audio_frames[random.below(line.audio_frames.len() - length + 1)..][..length],
                &mut random,
            );
            examples.push((features(&part.iter().map(Timbre::from_frame).collect_vec()).0, class));
            counts[class] += 1.0;
        }
    }
    if let Some(class) = counts.iter().position(|&count| count == 0.0) {
        return Err(Diagnostic::error(format!("no line has the `emotion` {}", NAMES[class][0])).into());
    }
    let feature = |index: usize| {
        let values = examples.iter().map(|example| example.0[index]);
        let count = examples.len() as f32;
        let mean = values.clone().sum::<f32>() / count;
        (mean, 1.0 / (values.map(|x| (x - mean) * (x - mean)).sum::<f32>() / count + 1e-8).sqrt(), [0.0; CLASSES])
    };
    let mut model = EmotionModel { features: (0..FEATURES).map(feature).collect_vec(), biases: [0.0; CLASSES] };
    examples.iter_mut().for_each(|example| example.0 = model.standardise(&example.0));
    // Gradient descent with momentum. The loss is convex, and its features are of one size.
    let mut velocity = [[0.0; CLASSES]; FEATURES + 1];
    for _ in 0..400 {
        velocity = velocity.map(|row| row.map_each(|x| 0.9 * x));
        for (features, class) in &examples {
            let mut gradient = model.logits(features);
            softmax(&mut gradient);
            gradient[*class] -= 1.0;
            for (row, x) in velocity.iter_mut().zip(features.iter().chain([&1.0])) {
                for (velocity, gradient) in row.iter_mut().zip(&gradient) {
                    *velocity += gradient * x / (CLASSES as f32 * counts[*class]);
                }
            }
        }
        let weights =
            model.features.iter_mut().map(|feature| (&mut feature.2, RIDGE)).chain([(&mut model.biases, 0.0)]);
        for ((weights, ridge), row) in weights.zip(&mut velocity) {
            *row = std::array::from_fn(|class| row[class] + ridge * weights[class]);
            *weights = std::array::from_fn(|class| weights[class] - 0.1 * row[class]);
        }
    }
    Ok(model)
}
