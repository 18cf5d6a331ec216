//! What a job reads and writes, by its subcommand and flags. Its paths, the jobs that it waits for, whether it is up to
//! date and what it may overwrite all follow from this.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use kinerig_formats::LoadOptions;
use kinerig_tools::{FileUse, named_files};

use crate::paths::path_key;
use crate::{helpers, setup};

/// The subcommands that a job can be.
pub const COMMANDS: [&str; 13] = [
    "setup",
    "audit",
    "helpers",
    "decompose",
    "motion-build",
    "motion-train",
    "speech",
    "run",
    "cook",
    "convert",
    "mirror",
    "check",
    "verify",
];

/// What a flag's value has to do with files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Reads(FileUse),
    /// A name, unless there is such a file or an earlier job writes it.
    NameOrFile(FileUse),
    /// `NAME=FILE`.
    Assigns(FileUse),
    Writes,
    /// A folder, in which it writes these files.
    WritesInto(&'static [&'static str]),
    /// A path that is neither read nor written itself.
    Path,
    None,
}

pub fn role(command: &str, flag: &str, argument: &clap::Arg) -> Role {
    match (command, flag) {
        ("helpers", "output") => Role::WritesInto(&helpers::OUTPUTS),
        ("setup", "output") => Role::WritesInto(&setup::OUTPUTS),
        (_, "output" | "record") => Role::Writes,
        (_, "allow-folder") => Role::Path,
        (_, "rig") => Role::Reads(FileUse::Rig),
        ("motion-build" | "setup", "clips") => Role::Reads(FileUse::Clips),
        ("helpers", "examples") => Role::Reads(FileUse::Examples),
        (_, "model" | "against" | "rest" | "frames") => Role::Reads(FileUse::Meshes),
        ("run" | "audit" | "helpers", "clip" | "reference" | "ground") => Role::NameOrFile(FileUse::Meshes),
        ("speech", "emotion") => Role::NameOrFile(FileUse::Plain),
        (_, "asset") => Role::Assigns(FileUse::Meshes),
        _ if argument.get_value_parser().type_id() == TypeId::of::<PathBuf>() => Role::Reads(FileUse::Plain),
        _ => Role::None,
    }
}

/// Whether a flag makes the job run the programs that pronounce text.
pub fn needs_phonemiser(command: &str, flag: &str) -> bool {
    command == "speech" && ["text", "text-file", "cues"].contains(&flag)
}

/// A file or folder that is read.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Input {
    pub path: PathBuf,
    pub usage: FileUse,
}

impl Input {
    pub fn new(path: &Path, usage: FileUse) -> Self {
        // `cloth.npz:NAME` is an array in `cloth.npz`.
        let archive = path.to_str().and_then(|text| text.rsplit_once(':')).map(|(file, _)| file);
        let archive = archive.filter(|file| file.to_lowercase().ends_with(".npz"));
        Self { path: archive.map_or(path, Path::new).to_owned(), usage }
    }
}

/// Follows inputs to the files that they name. It reads each file once, however many jobs share it.
pub struct InputFinder {
    options: LoadOptions,
    known: HashMap<Input, (PathBuf, Rc<[Input]>)>,
}

impl InputFinder {
    pub fn new(options: LoadOptions) -> Self {
        Self { options, known: HashMap::new() }
    }

    /// These inputs and all that they lead to, each with its [`path_key`].
    pub fn follow(&mut self, inputs: &[Input]) -> Vec<(Input, PathBuf)> {
        let mut pending = inputs.to_vec();
        let mut seen = HashSet::new();
        let mut all = Vec::new();
        while let Some(input) = pending.pop() {
            let (real, named) = self.known.entry(input.clone()).or_insert_with(|| {
                let named = named_files(&input.path, input.usage, &self.options);
                (path_key(&input.path), named.iter().map(|(path, usage)| Input::new(path, *usage)).collect())
            });
            if seen.insert((real.clone(), input.usage)) {
                pending.extend_from_slice(named);
                all.push((input, real.clone()));
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_whose_help_shows_a_file_has_a_role() {
        let all = (crate::PARSER.definition)();
        for name in COMMANDS {
            let command = name.split('-').fold(&all, |outer, word| outer.find_subcommand(word).unwrap());
            for argument in command.get_arguments().filter(|argument| argument.get_action().takes_values()) {
                let flag = argument.get_long().unwrap_or(argument.get_id().as_str());
                let shown = format!("{:?}", argument.get_value_names());
                let is_file = ["FILE", "DIR", "OUT", "MESH", "GROUND", "POSE"].iter().any(|word| shown.contains(word));
                assert!(!is_file || role(name, flag, argument) != Role::None, "{name} --{flag}");
            }
        }
    }
}
