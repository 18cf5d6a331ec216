//! Builds motion databases, trains networks on them, and reports on both.

mod body;
mod build;
mod coverage;
pub(crate) mod describe;
mod descriptor;
mod facing;
mod features;
mod grid;
mod ground;
pub(crate) mod options;
mod plan;
mod prune;
mod root_split;
mod sources;
pub(crate) mod trace;
mod track;
pub(crate) mod train;

use std::path::{Path, PathBuf};

use kinerig_anim::{CollectVec, Diagnostic, Result};
use kinerig_formats::{LoadOptions, read_text};
use kinerig_math::{hash, with_standard_floats};
use kinerig_runtime::Descriptor;

use coverage::Coverage;
use options::MotionOptions;
use plan::Plan;
use sources::Sources;

pub const DATABASE_XML: &Descriptor = &descriptor::DATABASE;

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
    build_plan(plan, xml, output, options)
}

/// Like [`build_motion`], of these files. Each comes with the name of the clip to take, or with none for all of them.
pub fn build_motion_of(
    clips: &[(PathBuf, Option<String>)],
    output: &Path,
    options: &MotionOptions,
) -> Result<BuiltMotion> {
    let mut plan = Plan::of_paths(&clips.iter().map(|(file, _)| file.clone()).collect_vec(), &options.load.limits)?;
    for ((source, _), (_, name)) in plan.clips.iter_mut().zip(clips) {
        source.clip.clone_from(name);
    }
    build_plan(plan, None, output, options)
}

/// `xml` is the file that the plan is from.
fn build_plan(mut plan: Plan, xml: Option<&PathBuf>, output: &Path, options: &MotionOptions) -> Result<BuiltMotion> {
    plan.prunes |= options.prune;
    let mut sources = Sources::new(&plan, options)?;
    let mut database = with_standard_floats(|| build::database(&plan, &mut sources))?;
    if with_standard_floats(|| Coverage::of(&database)).lacks_idle() {
        let warning = Diagnostic::warning("the database has no idle, so the character will stand in one still pose");
        sources.warnings.push(warning.with_help("add a loop that stands, or a clip that stands for three seconds"));
    }
    database.id = hash(&database.encode());
    let files: Vec<PathBuf> = xml.cloned().into_iter().chain(sources.files).collect_vec();
    database.sources = sources::stamps(&files, output, &options.load.limits);
    Ok(BuiltMotion { bytes: database.encode(), files, warnings: [sources.warnings, plan.warnings].concat() })
}
