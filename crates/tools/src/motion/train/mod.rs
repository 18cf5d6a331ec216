//! Trains the networks of learned motion matching (Holden and others, 2020): a compressor with its decompressor, then
//! a stepper, then a projector. Each step's examples follow from its number, so a resumed run ends in the same bits.

mod losses;
mod training_set;

use std::f32::consts::PI;
use std::path::{Path, PathBuf};

use kinerig_anim::{CollectVec, Diagnostic, Limits, MapEach, Result};
use kinerig_fitting::neural::{Matrix, Net};
use kinerig_fitting::parallel::Workers;
use kinerig_formats::{read_bytes, write_whole};
use kinerig_math::{InstructionSet, Random, Real, hash, mix64, with_standard_floats};
use kinerig_playback::matching::{Database, Kind, Learned, MAX_LAYER_WIDTH, Stored};
use kinerig_solve::network::Network;
use serde::{Deserialize, Serialize};

use super::sources::stamps;
use losses::{LATENTS, STEP_SIZE};
use training_set::TrainingSet;

/// What each phase trains, in how many steps.
const PHASES: [(&str, usize); 3] =
    [("compressor and decompressor", 20_000), ("stepper", 20_000), ("projector", 24_000)];
/// Checkpoints in each phase.
const CHECKPOINTS_PER_PHASE: usize = 8;

/// How [`train_motion`] runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainOptions {
    /// A factor on the number of steps, within 0.001…100. Default 1.
    pub effort: f32,
    /// A file that keeps the progress, and from which a stopped run goes on. The caller removes it. Default none.
    pub checkpoint: Option<PathBuf>,
    /// The most threads; two can be used. The result does not depend on it. Default 1.
    pub threads: usize,
    /// The random seed. Default 0.
    pub seed: u64,
    /// Bounds on the files.
    pub limits: Limits,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self { effort: 1.0, checkpoint: None, threads: 1, seed: 0, limits: Limits::default() }
    }
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    /// A hash of the database, the options and the release.
    run: u64,
    /// The steps done in each phase.
    done: [usize; 3],
    /// The compressor, the decompressor, the stepper and the projector.
    nets: [Net; 4],
}

impl Stored for Checkpoint {
    const KIND: Kind = Kind { magic: b"KINEMOCP", version: 1, name: "training checkpoint" };

    fn check(&self) -> Result<(), &'static str> {
        Ok(())
    }
}

impl Checkpoint {
    fn new(run: u64, training_set: &TrainingSet<'_>, seed: u64) -> Self {
        let features = training_set.index.width();
        let outputs = training_set.ranges.len();
        let random = &mut Random(seed);
        let code = features + LATENTS;
        let widths: [&[usize]; 4] = [
            &[outputs, 256, LATENTS],
            &[code, 256, 256, outputs],
            &[code, 256, 256, code],
            &[features, 320, 320, 320, code],
        ];
        Self { run, done: [0; 3], nets: widths.map_each(|widths| Net::new(widths, random)) }
    }

    fn resume(self, path: &Path, limits: &Limits) -> Result<Self> {
        let refuse = |error: Diagnostic| error.in_file(path.display()).with_help("remove it to start again");
        let saved = Self::decode(&read_bytes(path, limits)?).map_err(refuse)?;
        if saved.run != self.run || !saved.nets.iter().map(Net::shapes).eq(self.nets.iter().map(Net::shapes)) {
            return Err(
                refuse(Diagnostic::error("the checkpoint is of another database, effort, seed or release")).into()
            );
        }
        Ok(saved)
    }

    /// Each pose's code.
    fn codes(&self, set: InstructionSet, training_set: &TrainingSet<'_>) -> Matrix {
        training_set.compress(&self.nets[0].prepare(set), &Vec::from_iter(0..training_set.poses.len())).1
    }

    fn step(
        &mut self,
        phase: usize,
        steps: usize,
        training_set: &TrainingSet<'_>,
        codes: &Matrix,
        seed: u64,
        workers: &Workers,
    ) {
        let set = InstructionSet::best();
        let step = self.done[phase];
        let nets = &mut self.nets[[0..2, 2..3, 3..4][phase].clone()];
        let prepared = nets.iter().map(|net| net.prepare(set)).collect_vec();
        let shards = workers.map(0..2, |shard| {
            let random = &mut Random(mix64(mix64(seed) ^ (step * 8 + phase * 2 + shard) as u64));
            with_standard_floats(|| match phase {
                0 => training_set.autoencoder_gradients([&prepared[0], &prepared[1]], random),
                1 => training_set.stepper_gradients(&prepared[0], codes, random),
                _ => training_set.projector_gradients(set, &prepared[0], codes, random),
            })
        });
        // The rate rises over the first fiftieth, and then falls as a cosine.
        let share = (step + 1) as f32 / steps as f32;
        let rate = 1e-3 * (50.0 * share).min(1.0) * (1.01 + Real::sin_cos(PI * share).1);
        nets.iter_mut()
            .enumerate()
            .for_each(|(index, net)| net.adam_step(set, [&shards[0][index], &shards[1][index]], rate, step + 1));
        self.done[phase] += 1;
    }

    fn model(&self, set: InstructionSet, training_set: &TrainingSet<'_>, codes: &Matrix) -> Learned {
        let database = training_set.database;
        let gain = training_set.gain;
        let features = training_set.index.width();
        let code = |pose: usize| codes.row(pose)[..features + LATENTS].iter().map(|x| x / gain).collect_vec();
        let mut model = Learned {
            body: database.body.clone(),
            schema: database.schema.clone(),
            rate: database.rate,
            decompressor: self.nets[1].quantize(features + LATENTS, gain, &training_set.ranges),
            stepper: self.nets[2].quantize(
                features + LATENTS,
                gain,
                &vec![[STEP_SIZE / gain, 0.0]; features + LATENTS],
            ),
            projector: self.nets[3].quantize(features, gain, &vec![[1.0 / gain, 0.0]; features + LATENTS]),
            stillest: code(database.stillest),
            error: 0.0,
            sources: Vec::new(),
        };
        let network = Network::new(&model.decompressor);
        let mut output = vec![0.0; model.outputs()];
        let body = &database.body;
        let is_of_body = |&joint: &usize| {
            std::iter::successors(Some(joint), |&joint| body.joints[joint].1).any(|above| above == body.hips)
        };
        let joints: Vec<usize> = (0..body.joints.len()).filter(is_of_body).collect_vec();
        let error = |&pose: &usize| {
            network.run(set, &code(pose), &mut output);
            let [got, wanted] = [&body.pose(&output), &training_set.poses[pose]]
                .map_each(|pose| training_set.skeleton_info.model_pose(pose));
            joints
                .iter()
                .map(|&joint| f64::from((got[joint].matrix.origin - wanted[joint].matrix.origin).length()))
                .sum::<f64>()
        };
        model.error = (training_set.playable.iter().map(error).sum::<f64>()
            / (training_set.playable.len() * joints.len()) as f64) as f32;
        model
    }
}

/// Trains a learned model on a motion database, and gives the content of its `.kmlm`, which is to be stored at
/// `output`. `progress` is told what is being trained, and the share of that which is done.
pub fn train_motion(
    database: &Path,
    output: &Path,
    options: &TrainOptions,
    progress: &dyn Fn(&str, f32),
) -> Result<Vec<u8>> {
    let refuse = |cause: &str| Diagnostic::error(cause).in_file(database.display());
    if !(0.001..=100.0).contains(&options.effort) {
        return Err(Diagnostic::error("the effort must lie within 0.001…100").into());
    }
    let bytes = read_bytes(database, &options.limits)?;
    let run =
        hash(format!("{} {} {} {}", hash(&bytes), options.effort, options.seed, env!("CARGO_PKG_VERSION")).as_bytes());
    let decoded = Database::decode(&bytes).map_err(|error| error.in_file(database.display()))?;
    with_standard_floats(|| {
        let training_set = TrainingSet::new(&decoded);
        let set = InstructionSet::best();
        if training_set.ranges.len() > MAX_LAYER_WIDTH {
            return Err(refuse(&format!(
                "a pose has {} moving numbers, and a learned model takes {MAX_LAYER_WIDTH}",
                training_set.ranges.len()
            ))
            .into());
        } else if training_set.playable.is_empty() {
            return Err(refuse("no pose of the database plays on into another").into());
        }
        let mut state = Checkpoint::new(run, &training_set, options.seed);
        if let Some(path) = options.checkpoint.as_ref().filter(|path| path.exists()) {
            state = state.resume(path, &options.limits)?;
        }
        // A step has two shards.
        let workers = Workers::new(options.threads.min(2));
        let mut codes = Matrix::zeros(0, 1);
        for (phase, (name, steps)) in PHASES.into_iter().enumerate() {
            let steps = (steps as f32 * options.effort).ceil() as usize;
            while state.done[phase] < steps {
                state.step(phase, steps, &training_set, &codes, options.seed, &workers);
                if let Some(path) = options
                    .checkpoint
                    .as_ref()
                    .filter(|_| state.done[phase].is_multiple_of(steps.div_ceil(CHECKPOINTS_PER_PHASE)))
                {
                    write_whole(path, |out| out.write_all(&state.encode()))?;
                }
                progress(name, state.done[phase] as f32 / steps as f32);
            }
            if phase == 0 {
                codes = state.codes(set, &training_set);
            }
        }
        let model = Learned {
            sources: stamps(&[database.to_owned()], output, &options.limits),
            ..state.model(set, &training_set, &codes)
        };
        model.check().map_err(|_| refuse("training diverged; try another seed"))?;
        Ok(model.encode())
    })
}
