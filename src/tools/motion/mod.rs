//! Builds motion databases, trains networks on them, and reports on both.

mod build;
mod describe;
mod descriptor;
mod features;
mod figure;
mod grid;
mod ground;
mod plan;
mod reel;
mod signal;
mod sources;
mod trace;
mod track;
mod train;

use std::path::{Path, PathBuf};

pub use describe::{describe_motion, motion_features};
pub use trace::{MotionTrace, MotionUsage, trace_motion};
pub use train::{TrainOptions, train_motion};

use crate::anim::matching::Stored;
use crate::io::{LoadOptions, read_text};
use crate::math::with_standard_floats;
use crate::{Descriptor, Diagnostic, Result};
use plan::Plan;
use sources::Sources;

pub(super) const DATABASE_XML: &Descriptor = &descriptor::DATABASE;

/// What [`build_motion`] takes beside its inputs. Each comes before what a database XML says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MotionOptions {
    /// How clips are read.
    pub load: LoadOptions,
    /// The character that the clips are retargeted to. Default the first clip's.
    pub model: Option<PathBuf>,
    /// Metres in one unit of that character's lengths. Default what its file says.
    pub model_unit: Option<f32>,
}

/// What [`build_motion`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BuiltMotion {
    /// The content of the `.kmdb`.
    pub bytes: Vec<u8>,
    /// The files and folders that were read.
    pub files: Vec<PathBuf>,
    /// What was guessed or left out.
    pub warnings: Vec<Diagnostic>,
}

/// Builds a motion database of clip files and folders of them, or of one database XML. It writes nothing: `output` is
/// where the result will be, since that names its sources relative to itself.
pub fn build_motion(inputs: &[PathBuf], output: &Path, options: &MotionOptions) -> Result<BuiltMotion> {
    let LoadOptions { limits, encoding, .. } = &options.load;
    let xml =
        inputs.iter().find(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")));
    let plan = match xml {
        None if inputs.is_empty() => {
            return Err(Diagnostic::error("a motion database needs clips, and none are given").into());
        }
        None => Plan::of_paths(inputs, limits)?,
        Some(path) if inputs.len() == 1 => {
            Plan::read(&path.to_string_lossy(), &read_text(path, encoding.as_deref(), limits)?, limits)?
        }
        Some(path) => {
            return Err(Diagnostic::error("a database XML names its own clips, and is given alone")
                .in_file(path.display())
                .into());
        }
    };
    let mut sources = Sources::new(&plan, options)?;
    let mut database = with_standard_floats(|| build::database(&plan, &mut sources))?;
    let files: Vec<PathBuf> = xml.cloned().into_iter().chain(sources.files).collect();
    database.sources = sources::stamps(&files, output, limits);
    Ok(BuiltMotion { bytes: database.encode(), files, warnings: [sources.warnings, plan.warnings].concat() })
}
