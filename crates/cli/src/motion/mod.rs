//! `kinerig motion`.

mod describe;
mod explain;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::write_whole;
use kinerig_tools::{MotionOptions, TrainOptions, build_motion, describe_motion, train_motion};

use crate::error::CommandResult;
use crate::flags;
use crate::flags::LengthUnit;
use crate::session::{Report, Session};

pub(crate) use describe::{inspect, inspect_plan};

/// Build a motion database, train a learned model on one, or explain a run's searches
#[derive(clap::Subcommand)]
pub enum Args {
    Build(Build),
    Train(Train),
    Explain(Box<explain::Args>),
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        match self {
            Self::Build(args) => Ok(args.run(session)?),
            Self::Train(args) => Ok(args.run(session)?),
            Self::Explain(args) => args.run(session),
        }
    }
}

/// Build a motion database, and say what was assumed, what its clips cover and what they lack
#[derive(clap::Args)]
pub struct Build {
    /// Clip files and folders of them, or one database XML
    #[arg(required = true)]
    clips: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "OUT.kmdb", value_parser = flags::path_ending(&["kmdb"]))]
    output: PathBuf,
    /// The character that the clips are retargeted to [default: the first clip's]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The unit of the model's lengths
    #[arg(long, value_name = "UNIT")]
    model_unit: Option<LengthUnit>,
    /// The unit of the clips' lengths [default: what each file says; for BVH, a guess]
    #[arg(long, value_name = "UNIT")]
    clip_unit: Option<LengthUnit>,
    /// Leave out the poses that can be neither chosen nor played
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    _compute: flags::Compute,
}

fn write_and_describe(path: &Path, output: &Path, bytes: &[u8], session: &Session) -> Result<Report> {
    write_whole(path, |out| out.write_all(bytes))?;
    let mut json = describe_motion(output, bytes, &session.limits)?;
    json["output"] = output.to_string_lossy().into();
    session.say(format_args!("wrote {}: {}", output.display(), describe::headline(&json)));
    Ok(Report { text: describe::summary(&json).trim_start().to_owned(), json })
}

impl Build {
    fn run(self, session: &Session) -> Result<Report> {
        let mut options = MotionOptions::default();
        options.load = session.load_options();
        options.model_unit = self.model_unit.map(LengthUnit::metres);
        // Without a model, the clips are the model.
        options.load.unit = self.clip_unit.or(self.model_unit.filter(|_| self.model.is_none())).map(LengthUnit::metres);
        options.model = self.model;
        options.prune = self.prune;
        let built = build_motion(&self.clips, &self.output, &options)?;
        built.files.iter().for_each(|file| _ = session.input(file));
        session.warn(&built.warnings);
        write_and_describe(&session.output(&self.output)?, &self.output, &built.bytes, session)
    }
}

/// Train networks that stand in for a database
///
/// Progress is kept in OUT.kmlm.checkpoint, and the same command goes on from there after it has been stopped.
#[derive(clap::Args)]
pub struct Train {
    /// A .kmdb from `motion build`
    database: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "OUT.kmlm")]
    output: PathBuf,
    /// A factor on the number of training steps, from 0.001 to 100
    #[arg(long, default_value_t = 1.0)]
    effort: f32,
    /// The most threads to use, of which two help. Results do not depend on it
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: u16,
    /// The number from which all randomness follows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Train {
    fn run(self, session: &Session) -> Result<Report> {
        session.read_motion_file(&self.database)?;
        let path = session.output(&self.output)?;
        let checkpoint = self.output.with_added_extension("checkpoint");
        if checkpoint.exists() {
            session.say(format_args!("resuming from {}", checkpoint.display()));
        }
        let mut options = TrainOptions::default();
        options.effort = self.effort;
        options.threads = self.threads.into();
        options.seed = self.seed;
        options.checkpoint = Some(checkpoint.clone());
        options.limits = session.limits.clone();
        let last = Cell::new(f32::MAX);
        let bytes = train_motion(&self.database, &self.output, &options, &|name, share| {
            let before = last.replace(share);
            if share < before {
                session.start_progress(name);
            }
            // Print every quarter too, since a log file shows no progress bar.
            if share < before || (4.0 * share).floor() > (4.0 * before).floor() {
                session.say(format_args!("training the {name}: {:.0}%", 100.0 * share));
            }
            session.progress(share);
        })?;
        let report = write_and_describe(&path, &self.output, &bytes, session)?;
        if let Err(error) = std::fs::remove_file(&checkpoint) {
            session.warn(&[
                Diagnostic::warning(format!("cannot remove the checkpoint: {error}")).in_file(checkpoint.display())
            ]);
        }
        Ok(report)
    }
}
