//! Reads a file of jobs, orders them by their files, and refuses those that would destroy one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};
use kinerig_compiler::document::{Document, Element};
use kinerig_formats::folder_of;
use kinerig_tools::FileUse;

use super::declaration::{COMMANDS, Input, InputFinder, Role, needs_phonemiser, role};
use super::job::Job;
use crate::paths::{is_model_path, path_key};
use crate::session::Session;

/// A job, and the indices of the earlier ones whose outputs it reads.
pub struct PlannedJob {
    pub job: Job,
    pub needs: Vec<usize>,
}

/// `commands` is the command's definition, built. Paths in the file are relative to its folder.
pub fn read(file: &Path, commands: &clap::Command, session: &Session) -> Result<Vec<PlannedJob>> {
    let document = Document::parse_batch(&file.to_string_lossy(), &session.read_text(file)?, &session.limits)?;
    let root = document.root();
    if root.attributes().any(|attribute| attribute != ("version", "1")) {
        return Err(root.error("`<batch>` takes only `version=\"1\"`").into());
    }
    let mut planner = Planner {
        file,
        real_file: path_key(file),
        commands,
        finder: InputFinder::new(session.load_options()),
        readers: HashMap::new(),
        clip_folder_readers: HashMap::new(),
        writers: HashMap::new(),
        clip_writers_below: HashMap::new(),
    };
    Ok(root.children().enumerate().map(|(index, element)| planner.plan(index, element)).collect())
}

/// The keys of its maps are from [`path_key`], and the values indices of the jobs planned so far.
struct Planner<'a> {
    file: &'a Path,
    real_file: PathBuf,
    commands: &'a clap::Command,
    finder: InputFinder,
    readers: HashMap<PathBuf, usize>,
    clip_folder_readers: HashMap<PathBuf, usize>,
    writers: HashMap<PathBuf, usize>,
    /// For each folder, the jobs that write a model or a clip in it or in a subfolder.
    clip_writers_below: HashMap<PathBuf, Vec<usize>>,
}

impl Planner<'_> {
    fn plan(&mut self, index: usize, element: &Element) -> PlannedJob {
        let mut job = self.new_job(index, element);
        let mut outputs = Vec::new();
        let flags = self.read_flags(element, &mut job, &mut outputs);
        let outputs: Vec<PathBuf> = outputs.iter().map(|output| path_key(output)).collect();
        let conflict = outputs.iter().find_map(|output| self.conflict(output));

        let mut needs = Vec::new();
        for (input, real) in self.finder.follow(&job.inputs) {
            needs.extend(self.writers.get(&real));
            if input.usage == FileUse::Clips {
                needs.extend(self.clip_writers_below.get(&real).into_iter().flatten());
                self.clip_folder_readers.entry(real.clone()).or_insert(index);
            }
            self.readers.entry(real).or_insert(index);
        }
        needs.sort_unstable();
        needs.dedup();
        for output in outputs {
            for folder in output.ancestors().skip(1).filter(|_| is_model_path(&output)) {
                self.clip_writers_below.entry(folder.to_owned()).or_default().push(index);
            }
            self.writers.entry(output).or_insert(index);
        }
        job.error = flags.err().or(conflict.map(|cause| element.error(cause))).map(|error| error.to_string());
        PlannedJob { job, needs }
    }

    /// Why a job may not write this file. The job's session guards its own inputs.
    fn conflict(&self, output: &Path) -> Option<String> {
        let name = output.file_name().unwrap_or_default().display();
        let clip_folders = output.ancestors().skip(1).filter(|_| is_model_path(output));
        if output == self.real_file {
            Some(format!("the output `{name}` would replace this file of jobs"))
        } else if let Some(earlier) = self.writers.get(output) {
            Some(format!("an earlier job has the same `output`: job {} writes `{name}`", earlier + 1))
        } else if let Some(earlier) = self.readers.get(output) {
            Some(format!("the output `{name}` would replace an input of job {}", earlier + 1))
        } else {
            let earlier = clip_folders.filter_map(|folder| self.clip_folder_readers.get(folder)).next()?;
            Some(format!("the output `{name}` would become an input of job {}, which reads its folder", earlier + 1))
        }
    }

    fn new_job(&self, index: usize, element: &Element) -> Job {
        let attributes: Vec<_> = element.attributes().filter(|(name, _)| *name != "threads").collect();
        let children: String = element.children().map(|child| format!(" {} {}", child.name(), child.text())).collect();
        let text = format!("{} {attributes:?}{children}", element.name());
        let output = element.attribute("output");
        let mut hasher = DefaultHasher::new();
        hasher.write(output.unwrap_or(&text).as_bytes());
        let folder = folder_of(self.file);
        let stamps = format!(".{}.done", self.file.file_name().unwrap_or_default().display());
        Job {
            label: format!("{} {}", element.name(), output.map_or(format!("#{}", index + 1), str::to_owned)),
            place: element.span.to_string(),
            stamp: folder.join(stamps).join(format!("{:016x}.json", hasher.finish())),
            folder: folder.to_owned(),
            text,
            ..Job::default()
        }
    }

    /// Fills in the job's command line and what it reads. Attributes are flags, and so are child elements, which can
    /// repeat one. It goes on past a faulty flag, so that the jobs that need this one are known.
    fn read_flags(&self, element: &Element, job: &mut Job, outputs: &mut Vec<PathBuf>) -> Result<(), Diagnostic> {
        let name = element.name();
        let unknown = || {
            let error = element.error(format!("a job cannot be `<{name}>`"));
            error.with_help(format!("it is one of {}", COMMANDS.join(", ")))
        };
        let command = name.split('-').try_fold(self.commands, |outer, word| outer.find_subcommand(word));
        let command = command.filter(|_| COMMANDS.contains(&name)).ok_or_else(unknown)?;
        let arguments = || command.get_arguments().filter(|argument| !["help", "json"].contains(&flag_of(argument)));
        job.line.extend(["kinerig"].into_iter().chain(name.split('-')).map(Into::into));
        let mut positional = Vec::new();
        let mut fault = None;
        let attributes = element.attributes().map(|(flag, value)| (flag, value.to_owned()));
        let children = element.children().map(|child| (child.name(), child.text().trim().to_owned()));
        for (flag, value) in attributes.chain(children) {
            let Some(argument) = arguments().find(|argument| flag_of(argument) == flag) else {
                let error = element.error(format!("`{name}` has no flag `{flag}`"));
                fault.get_or_insert(error.suggesting(flag, "it", arguments().map(flag_of)));
                continue;
            };
            job.needs_phonemiser |= needs_phonemiser(name, flag);
            let value = self.rebase(value, role(name, flag, argument), &mut job.inputs, outputs);
            match (argument.get_action().takes_values(), value.trim().to_ascii_lowercase().as_str()) {
                _ if argument.is_positional() => positional.push(value),
                (true, _) => job.line.push(format!("--{flag}={value}")),
                (false, "true") => job.line.push(format!("--{flag}")),
                (false, "false") => {}
                (false, _) => _ = fault.get_or_insert(element.error(format!("`{flag}` is `true` or `false`"))),
            }
        }
        job.line.push("--".to_owned());
        job.line.extend(positional);
        fault.map_or(Ok(()), Err)
    }

    /// The value with its path joined to the batch file's folder. Adds that path to the inputs or the outputs.
    fn rebase(&self, value: String, role: Role, inputs: &mut Vec<Input>, outputs: &mut Vec<PathBuf>) -> String {
        let start = if matches!(role, Role::Assigns(_)) { value.find('=').map_or(0, |at| at + 1) } else { 0 };
        let (name, file) = value.split_at(start);
        if role == Role::None || file.starts_with("kinerig:") {
            return value;
        }
        let path = folder_of(self.file).join(if start > 0 { file.trim() } else { file }.replace('\\', "/"));
        match role {
            Role::NameOrFile(_) if !path.is_file() && !self.writers.contains_key(&path_key(&path)) => return value,
            Role::Reads(usage) | Role::NameOrFile(usage) | Role::Assigns(usage) => {
                inputs.push(Input::new(&path, usage))
            }
            Role::Writes => outputs.push(path.clone()),
            Role::WritesInto(names) => outputs.extend(names.iter().map(|name| path.join(name))),
            Role::Path | Role::None => {}
        }
        format!("{name}{}", path.display())
    }
}

fn flag_of(argument: &clap::Arg) -> &str {
    argument.get_long().unwrap_or(argument.get_id().as_str())
}
