//! A scratch folder to run the command in. It starts with the embedded character, as `hero.glb`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use kinerig::io::{LoadOptions, Model};
use serde_json::Value;

pub const KINERIG: &str = env!("CARGO_BIN_EXE_kinerig");

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("hero.glb", include_bytes!("../../assets/character.glb"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// A rig file whose `body` starts on line 2.
    pub fn write_rig(&self, name: &str, body: &str) {
        self.write(name, format!("<rig version=\"2\">\n{body}\n</rig>\n"));
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path());
        command
    }

    /// `line` is split at spaces, and each `%` in it is the next of `paths`.
    pub fn output(&self, line: &str, paths: &[&Path]) -> Output {
        let mut paths = paths.iter();
        let words =
            line.split_whitespace().map(|word| if word == "%" { paths.next().unwrap() } else { Path::new(word) });
        self.program(KINERIG).args(words).output().unwrap()
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    pub fn run_on(&self, line: &str, paths: &[&Path]) -> String {
        let output = self.output(line, paths);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.run_on(line, &[])
    }

    #[track_caller]
    pub fn report(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Asserts that a command exits with 1, says each of `phrases`, and leaves no new file.
    #[track_caller]
    pub fn refuses(&self, line: &str, phrases: &[&str]) {
        let before = self.files();
        let output = self.output(line, &[]);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), self.files()), (Some(1), before), "{line}: {message}");
        assert!(output.stdout.is_empty() && phrases.iter().all(|phrase| message.contains(phrase)), "{line}: {message}");
    }
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// One of the small files that other tools wrote.
pub fn sample(name: &str) -> PathBuf {
    project("tests/samples").join(name)
}

pub fn load(path: &Path) -> Model {
    Model::load(path, &LoadOptions::default()).unwrap()
}

/// The numbers of a JSON array.
pub fn numbers(array: &Value) -> Vec<f64> {
    array.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// The frames of a JSON bake.
pub fn frames(bake: &Value) -> &[Value] {
    bake["frames"].as_array().unwrap()
}

/// A joint's index in a JSON bake.
pub fn joint(bake: &Value, name: &str) -> usize {
    bake["joints"].as_array().unwrap().iter().position(|joint| joint == name).expect(name)
}
