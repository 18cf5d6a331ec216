//! A file of jobs, and the stamps that tell whether a job must run again.

use std::any::TypeId;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};
use kinerig_compiler::document::{Document, Element};
use kinerig_formats::{folder_of, relative, resolved, write_whole};
use serde_json::{Value, json};

use crate::error::{Error, usage_summary};
use crate::flags::extension;
use crate::invocation::{CommandParser, Invocation};
use crate::paths::is_model_path;
use crate::session::Session;

const COMMANDS: [&str; 10] =
    ["helpers", "decompose", "motion-build", "motion-train", "speech", "run", "convert", "mirror", "check", "verify"];

pub struct Job {
    /// The job's subcommand, followed by its output or its number.
    pub label: String,
    /// The earlier jobs whose outputs it reads.
    pub needs: Vec<usize>,
    /// The job's command line, or why its element makes none.
    line: Result<Vec<OsString>, Diagnostic>,
    /// The job's element as text, without `threads`, which cannot change the result.
    text: String,
    paths: Vec<PathBuf>,
    output: Option<PathBuf>,
    folder: PathBuf,
    stamp: PathBuf,
}

/// Reads a file of jobs. Paths in it are relative to its folder.
pub fn read(file: &Path, parser: CommandParser, session: &Session) -> Result<Vec<Job>> {
    let document = Document::parse_batch(&file.to_string_lossy(), &session.read_text(file)?, &session.limits)?;
    let root = document.root();
    if root.attributes().any(|attribute| attribute != ("version", "1")) {
        return Err(root.error("`<batch>` takes only `version=\"1\"`").into());
    }
    let mut jobs: Vec<Job> = Vec::new();
    for (number, element) in (1..).zip(root.children()) {
        let mut job = Job::new(file, number, element, parser);
        let read: Vec<PathBuf> = job.paths.iter().map(|path| resolved(path)).collect();
        let is_read = |output: &PathBuf| read.iter().any(|path| path.starts_with(output));
        job.needs = (0..jobs.len()).filter(|&earlier| jobs[earlier].output.iter().any(is_read)).collect();
        if job.output.is_some() && jobs.iter().any(|earlier| earlier.output == job.output) {
            job.line = Err(element.error("an earlier job has the same `output`"));
        }
        jobs.push(job);
    }
    Ok(jobs)
}

/// Hashes a file's content. For a folder it hashes the names of the clip files, or else of the OBJ files.
fn digest(path: &Path, is_of_clips: bool) -> Option<String> {
    let mut hasher = DefaultHasher::new();
    if let Ok(entries) = path.read_dir() {
        let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        names.retain(|name| if is_of_clips { is_model_path(name.as_ref()) } else { extension(name.as_ref()) == "obj" });
        names.sort();
        names.iter().for_each(|name| hasher.write(name.as_encoded_bytes()));
    } else {
        let mut file = std::fs::File::open(path).ok()?;
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = file.read(&mut buffer).ok()? {
            hasher.write(&buffer[..count]);
        }
    }
    Some(format!("{:016x}", hasher.finish()))
}

impl Job {
    fn new(file: &Path, number: usize, element: &Element, parser: CommandParser) -> Self {
        let folder = folder_of(file);
        let mut paths = Vec::new();
        let line = command_line(element, folder, parser, &mut paths);
        let attributes_text = |element: &Element| {
            format!("{:?}", element.attributes().filter(|(name, _)| *name != "threads").collect::<Vec<_>>())
        };
        let children: String = element.children().map(|child| format!(" {} {}", child.name(), child.text())).collect();
        let text = format!("{} {}{children}", element.name(), attributes_text(element));
        let mut hasher = DefaultHasher::new();
        hasher.write(element.attribute("output").unwrap_or(&text).as_bytes());
        let stamps = format!(".{}.done", file.file_name().unwrap_or_default().to_string_lossy());
        Self {
            label: format!(
                "{} {}",
                element.name(),
                element.attribute("output").map_or(format!("#{number}"), str::to_owned)
            ),
            needs: Vec::new(),
            output: element.attribute("output").map(|output| resolved(&folder.join(output.replace('\\', "/")))),
            stamp: folder.join(stamps).join(format!("{:016x}.json", hasher.finish())),
            folder: folder.to_owned(),
            line,
            text,
            paths,
        }
    }

    /// What a stamp stores: the release, the job's element, and a hash of each file that the job read or wrote.
    fn stamp_content(&self, files: impl Iterator<Item = String>, is_flagged: bool) -> Value {
        let is_of_clips = self.label.starts_with("motion");
        let with_digest = |file: String| {
            let digest = digest(&self.folder.join(&file), is_of_clips);
            (file, Value::from(digest))
        };
        let files: serde_json::Map<_, _> = files.map(with_digest).collect();
        json!({ "version": env!("CARGO_PKG_VERSION"), "job": self.text, "files": files, "flagged": is_flagged })
    }

    /// `None` if the job must run. Otherwise, whether its last run was flagged.
    fn up_to_date(&self) -> Option<bool> {
        let stamp: Value = serde_json::from_slice(&std::fs::read(&self.stamp).ok()?).ok()?;
        let is_flagged = stamp["flagged"] == true;
        (self.stamp_content(stamp["files"].as_object()?.keys().cloned(), is_flagged) == stamp).then_some(is_flagged)
    }

    /// Runs the job unless it is up to date. The result has the keys `job`, `status` (`done`, `skipped` or `failed`),
    /// `messages`, and `flagged`, which marks a line of speech whose text and audio disagree.
    pub fn run(&self, is_forced: bool, parser: CommandParser, outer: &Session) -> Value {
        let up_to_date = if is_forced { None } else { self.up_to_date() };
        let is_flagged = std::cell::Cell::new(up_to_date == Some(true));
        let result = |status: &str, messages: Vec<String>| {
            let job = &self.label;
            let flagged = is_flagged.get();
            json!({ "job": job, "status": status, "messages": messages, "flagged": flagged })
        };
        let Invocation { settings, run } = match &self.line {
            Ok(_) if up_to_date.is_some() => return result("skipped", Vec::new()),
            Ok(line) => match (parser.parse)(line) {
                Ok(invocation) => invocation,
                Err(usage) => return result("failed", vec![usage.to_string()]),
            },
            Err(error) => return result("failed", vec![error.to_string()]),
        };
        let session = outer.for_job(settings);
        let outcome = run(&session).map_err(Error::into_input_error).and_then(|report| {
            let (read, written) = session.files();
            is_flagged.set(report.json["flagged"] == true);
            if !session.has_failed() {
                let relative_path =
                    |file: &PathBuf| relative(&self.folder, folder_of(file)).join(file.file_name().unwrap_or_default());
                let stamp_content = self.stamp_content(
                    read.iter().chain(&written).map(|file| relative_path(file).to_string_lossy().into_owned()),
                    is_flagged.get(),
                );
                write_whole(&self.stamp, |out| writeln!(out, "{stamp_content:#}"))?;
                written.iter().chain([&self.stamp]).for_each(|file| remove_temporary_files(file));
            }
            Ok(report.text)
        });
        let text = outcome.inspect_err(|error| session.warn(error.diagnostics())).ok();
        let status = if text.is_some() && !session.has_failed() { "done" } else { "failed" };
        let messages = session
            .diagnostics()
            .iter()
            .map(Diagnostic::to_string)
            .chain(text.filter(|text| !text.is_empty()))
            .collect();
        result(status, messages)
    }

    pub fn blocked_result(&self) -> Value {
        json!({ "job": self.label, "status": "failed", "messages": ["error: a job that it needs has failed"] })
    }
}

/// Removes the temporary files that a killed run left beside `file`.
fn remove_temporary_files(file: &Path) {
    let prefix = format!(".{:.56}.kinerig", file.file_name().unwrap_or_default().to_string_lossy());
    let siblings = resolved(folder_of(file)).read_dir().into_iter().flatten().flatten();
    siblings
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        .for_each(|temporary| _ = std::fs::remove_file(temporary.path()));
}

/// Attributes are flags, and so are child elements, which can repeat one. Adds the paths that it reads to `paths`.
fn command_line(
    element: &Element,
    folder: &Path,
    parser: CommandParser,
    paths: &mut Vec<PathBuf>,
) -> Result<Vec<OsString>, Diagnostic> {
    let name = element.name();
    let mut all = (parser.definition)();
    all.build();
    let unknown = || {
        element.error(format!("a job cannot be `<{name}>`")).with_help(format!("it is one of {}", COMMANDS.join(", ")))
    };
    let command = name
        .split('-')
        .try_fold(&all, |outer, word| outer.find_subcommand(word))
        .filter(|_| COMMANDS.contains(&name))
        .ok_or_else(unknown)?;
    let flag_of = |argument: &'_ clap::Arg| argument.get_long().unwrap_or(argument.get_id().as_str()).to_owned();
    let flags: Vec<(String, &clap::Arg)> = (command.get_arguments().map(|argument| (flag_of(argument), argument)))
        .filter(|(flag, _)| !["help", "json"].contains(&flag.as_str()))
        .collect();
    let mut line = Vec::from_iter(["kinerig"].into_iter().chain(name.split('-')).map(OsString::from));
    let mut positional = vec![OsString::from("--")];
    let attributes = element.attributes().map(|(flag, value)| (flag, value.to_owned()));
    for (flag, value) in
        attributes.chain(element.children().map(|child| (child.name(), child.text().trim().to_owned())))
    {
        let missing = || {
            element.error(format!("`{name}` has no flag `{flag}`")).suggesting(flag, "it", flags.iter().map(|f| &*f.0))
        };
        let (_, argument) = flags.iter().find(|(known, _)| known == flag).ok_or_else(missing)?;
        let path = folder.join(value.replace('\\', "/"));
        let may_be_file = ["clip", "reference", "emotion"].contains(&flag) && path.is_file();
        let is_path = may_be_file
            || argument.get_value_parser().type_id() == TypeId::of::<PathBuf>() && !value.starts_with("kinerig:");
        paths.extend((is_path && flag != "output").then(|| path.clone()));
        let argument_value = if is_path { path.into_os_string() } else { value.clone().into() };
        match (argument.get_action().takes_values(), value.trim()) {
            _ if argument.is_positional() => positional.push(argument_value),
            (true, _) => line.push([format!("--{flag}=").into(), argument_value].into_iter().collect()),
            (false, "true") => line.push(format!("--{flag}").into()),
            (false, "false") => {}
            (false, _) => return Err(element.error(format!("`{flag}` is `true` or `false`"))),
        }
    }
    line.extend(positional);
    (parser.parse)(&line).map_err(|usage| element.error(usage_summary(&usage)))?;
    Ok(line)
}
