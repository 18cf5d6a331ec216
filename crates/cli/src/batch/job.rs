//! Runs one job, unless its stamp shows that it is up to date.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::{folder_of, relative, resolved, write_whole};
use kinerig_tools::{FileUse, digest, phonemiser_versions};
use serde::{Deserialize, Serialize};

use super::declaration::{Input, InputFinder};
use crate::error::{Error, usage_summary};
use crate::invocation::{CommandParser, Invocation};
use crate::session::Session;

/// All that is needed to run a job, on this machine or on a cluster's worker.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    /// The job's subcommand, followed by its output or its number.
    pub label: String,
    /// The file and line of its element.
    pub place: String,
    pub line: Vec<String>,
    /// Why it cannot run.
    pub error: Option<String>,
    /// Its element as text, without `threads`, which cannot change the result.
    pub text: String,
    /// The paths that its flags name for reading.
    pub inputs: Vec<Input>,
    pub needs_phonemiser: bool,
    /// The batch file's folder.
    pub folder: PathBuf,
    /// Where its [`Stamp`] is kept. That file is empty while the job runs.
    pub stamp: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Done,
    Skipped,
    Failed,
}

#[derive(Serialize)]
pub struct JobResult {
    pub job: String,
    pub status: Status,
    pub messages: Vec<String>,
    /// Whether it is a line of speech whose text and audio disagree.
    pub flagged: bool,
}

/// What a job that succeeded was made from, and what it made.
#[derive(Serialize, Deserialize)]
struct Stamp {
    version: String,
    job: String,
    /// The versions of the outside programs that it ran.
    programs: String,
    /// The use and the hash of each file, by its path from the batch file's folder. An input's hash is from before
    /// the job ran, so one that was saved meanwhile makes it run again.
    files: BTreeMap<String, (FileUse, Option<String>)>,
    flagged: bool,
}

/// What the jobs of one batch share.
pub struct Runner<'a> {
    commands: clap::Command,
    parser: CommandParser,
    session: &'a Session,
    is_forced: bool,
    phonemiser: LazyLock<String>,
}

impl Job {
    pub fn failure(&self, message: impl ToString) -> JobResult {
        JobResult {
            job: self.label.clone(),
            status: Status::Failed,
            messages: vec![message.to_string()],
            flagged: false,
        }
    }

    /// A file's path from the batch file's folder.
    fn key(&self, file: &Path) -> String {
        let name = file.file_name().unwrap_or_default();
        let key = if file.is_dir() {
            relative(&self.folder, file).join(".")
        } else {
            relative(&self.folder, folder_of(file)).join(name)
        };
        key.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}

impl<'a> Runner<'a> {
    pub fn new(commands: clap::Command, parser: CommandParser, session: &'a Session, is_forced: bool) -> Self {
        Self { commands, parser, session, is_forced, phonemiser: LazyLock::new(phonemiser_versions) }
    }

    pub fn run(&mut self, job: &Job) -> JobResult {
        if let Some(error) = &job.error {
            return job.failure(error);
        }
        let mut stamp = Stamp {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            job: job.text.clone(),
            programs: if job.needs_phonemiser { self.phonemiser.clone() } else { String::new() },
            files: BTreeMap::new(),
            flagged: false,
        };
        let stored = fs::read(&job.stamp).ok();
        let last = stored.as_ref().and_then(|bytes| serde_json::from_slice::<Stamp>(bytes).ok());
        if let Some(last) = last.filter(|last| !self.is_forced && last.is_current(&stamp, &job.folder)) {
            return JobResult {
                job: job.label.clone(),
                status: Status::Skipped,
                messages: vec![],
                flagged: last.flagged,
            };
        }
        let Invocation { settings, run } = match self.parser.parse_with(&mut self.commands, &job.line) {
            Ok(invocation) => invocation,
            Err(usage) => return job.failure(Diagnostic::error(usage_summary(&usage)).in_file(&job.place)),
        };
        let session = self.session.for_job(settings);
        for (input, _) in InputFinder::new(session.load_options()).follow(&job.inputs) {
            stamp.add(job, &input.path, input.usage);
        }

        let was_killed = stored.is_some_and(|bytes| bytes.is_empty());
        let _ = fs::create_dir_all(folder_of(&job.stamp)).and_then(|()| fs::write(&job.stamp, ""));
        let report = run(&session).map_err(Error::into_input_error);
        let report = report.inspect_err(|error| session.warn(error.diagnostics())).ok();
        stamp.flagged = report.as_ref().is_some_and(|report| report.json["flagged"] == true);
        let has_succeeded = report.is_some() && !session.has_failed();
        if has_succeeded {
            let (read, written) = session.files();
            read.iter().chain(&written).for_each(|file| stamp.add(job, file, FileUse::Plain));
            if let Err(error) = stamp.write(&job.stamp) {
                let warning = Diagnostic::warning("the job will run again next time, since its stamp cannot be kept");
                session.warn(&[warning.in_file(job.stamp.display()).with_note(&error.diagnostics()[0].message)]);
            }
            written.iter().chain([&job.stamp]).filter(|_| was_killed).for_each(|file| remove_temporary_files(file));
        } else if !was_killed {
            let _ = fs::remove_file(&job.stamp);
        }
        let mut messages: Vec<String> = session.diagnostics().iter().map(Diagnostic::to_string).collect();
        messages.extend(report.map(|report| report.text).filter(|text| !text.is_empty()));
        let status = if has_succeeded { Status::Done } else { Status::Failed };
        JobResult { job: job.label.clone(), status, messages, flagged: stamp.flagged }
    }
}

impl Stamp {
    /// Hashes a file, unless the stamp has it already.
    fn add(&mut self, job: &Job, file: &Path, usage: FileUse) {
        self.files.entry(job.key(file)).or_insert_with(|| (usage, digest(file, usage)));
    }

    /// Whether it is of the same job as `now`, and its files are as they were.
    fn is_current(&self, now: &Self, folder: &Path) -> bool {
        (&self.version, &self.job, &self.programs) == (&now.version, &now.job, &now.programs)
            && self.files.iter().all(|(file, (usage, hash))| digest(&folder.join(file), *usage) == *hash)
    }

    fn write(&self, path: &Path) -> Result<()> {
        write_whole(path, |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }
}

/// Removes the temporary files that a killed run left beside `file`.
fn remove_temporary_files(file: &Path) {
    let prefix = format!(".{:.56}.kinerig", file.file_name().unwrap_or_default().to_string_lossy());
    let siblings = resolved(folder_of(file)).read_dir().into_iter().flatten().flatten();
    siblings
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        .for_each(|temporary| _ = fs::remove_file(temporary.path()));
}
