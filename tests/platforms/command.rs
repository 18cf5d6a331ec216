//! The program that `KINERIG_COMMAND` names, on Windows. It also makes the files that `hashes.rs` reads.

// It uses only a part of what it shares with `tests/rig`.
#![allow(dead_code)]

#[path = "../rig/fixture.rs"]
mod fixture;
#[path = "../rig/pinned/history.rs"]
mod history;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kinerig::io::{Files, Model, write_glb};
use kinerig::{BindOptions, Instance, Recording, Rig};

use fixture::{Random, arm, clips};
use history::{RETARGET_SKELETON, parse_skeleton};

const WALK: &str = include_str!("../../integrations/fixture/retarget/walk.bvh");
const RIG: &str = "<rig version=\"2\">\r\n  <include src=\"..\\Teile\\左腕.xml\"/>\r\n</rig>\r\n";
const PART: &str = r#"<rig version="2"><clip id="c" src="..\clips\Gehen ü.bvh"/><set-pose pose="c"/></rig>"#;

fn variable(name: &str) -> PathBuf {
    std::path::absolute(std::env::var_os(name).expect("`.ci/platforms` runs this test")).unwrap()
}

fn in_repository(path: &str) -> PathBuf {
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

/// All that the command printed, as an error if it failed.
fn run_in(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(variable("KINERIG_COMMAND")).current_dir(folder).args(arguments).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {printed}", output.status);
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

/// A folder with a rig, a file that it includes, and a clip that serves as the model too.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::Builder::new().prefix("Mein Spiel é").tempdir().unwrap());
        for (name, text) in [(r"Rigs\Held.xml", RIG), (r"Teile\左腕.xml", PART), (r"clips\Gehen ü.bvh", WALK)] {
            project.write(name, text);
        }
        project
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(Path::new(&self.path(name)).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Result<String, String> {
        run_in(self.0.path(), arguments)
    }

    fn cook(&self, rig: &str, output: &str) -> Result<String, String> {
        self.run(&["cook", rig, "--model", r"clips\Gehen ü.bvh", "-o", output])
    }
}

#[test]
fn it_makes_the_files_that_each_platform_loads() {
    let folder = variable("KINERIG_PLATFORM_FILES");
    fs::create_dir_all(&folder).unwrap();
    let [rig, model] = ["graphs/hero.xml", "assets/character.glb"].map(in_repository);
    run_in(&folder, &["cook", rig.to_str().unwrap(), "--model", model.to_str().unwrap(), "-o", "hero.krig"]).unwrap();

    // The database of the example of `motion-matching`.
    let skeleton = arm(&mut Random(7));
    let model = Model::new(skeleton.clone(), Vec::new(), clips(&mut Random(3), &skeleton));
    fs::write(folder.join("character.glb"), write_glb(&model, None).unwrap()).unwrap();
    fs::write(folder.join("moves.xml"), r#"<database version="1"><clip src="character.glb"/></database>"#).unwrap();
    run_in(&folder, &["motion", "build", "moves.xml", "-o", "moves.kmdb"]).unwrap();

    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.recordable = true;
    let document = files.document(&in_repository("integrations/fixture/retarget/rig.xml")).unwrap();
    let mut character = Instance::new(&Rig::bind(&document, &parse_skeleton(RETARGET_SKELETON), &options).unwrap());
    character.record(1 << 20).unwrap();
    character.evaluate(0.0, &[]).unwrap();
    fs::write(folder.join("retarget.krec"), character.recording().unwrap().to_bytes()).unwrap();
}

#[test]
fn every_spelling_of_a_rigs_path_cooks_to_the_same_bytes() {
    let project = Project::new();
    let absolute = project.path(r"Rigs\Held.xml");
    let spellings = ["Rigs/Held.xml", r".\rIGS\Held.xml", &absolute, &absolute[2..], &format!(r"\\?\{absolute}")];
    let cooked = spellings.map(|rig| {
        project.cook(rig, r"Ausgabe\新しい\held.krig").unwrap();
        fs::read(project.path(r"Ausgabe\新しい\held.krig")).unwrap()
    });
    assert!(cooked.iter().all(|bytes| *bytes == cooked[0]));
    assert!(!String::from_utf8_lossy(&cooked[0]).contains("Mein Spiel"));
}

#[test]
fn no_spelling_of_an_input_is_taken_as_the_output() {
    let project = Project::new();
    let absolute = project.path(r"Rigs\Held.xml");
    let spellings = ["RIGS/held.XML", r"new\..\Rigs\Held.xml.", &absolute.to_lowercase(), &format!(r"\\?\{absolute}")];
    for output in spellings {
        let error = project.run(&["convert", r"Rigs\Held.xml", "-o", output]).unwrap_err();
        assert!(error.contains("would replace the input"), "{output}: {error}");
    }
    let stream = project.run(&["convert", r"Rigs\Held.xml", "-o", r"Rigs\Held.xml:new.xml"]).unwrap_err();
    assert!(stream.contains("cannot hold `:`"), "{stream}");
    assert_eq!(fs::read_to_string(absolute).unwrap(), RIG);
}

#[test]
fn written_paths_have_slashes_and_lead_to_their_files() {
    let project = Project::new();
    project.run(&["convert", r"Rigs\Held.xml", "-o", r"a\b\moved.xml"]).unwrap();
    assert!(fs::read_to_string(project.path(r"a\b\moved.xml")).unwrap().contains(r#""../../Teile/左腕.xml""#));

    let model = r"clips\Gehen ü.bvh";
    project.run(&["run", r"a\b\moved.xml", "--model", model, "--record", r"a\take.krec", "-o", "a.csv"]).unwrap();
    let recording = Recording::parse("take.krec", &fs::read(project.path(r"a\take.krec")).unwrap()).unwrap();
    assert_eq!(recording.model.as_deref(), Some("../clips/Gehen ü.bvh"));

    // Under Wine, this folder is on another drive than the temporary one.
    let far = variable("KINERIG_PLATFORM_FILES").join("far.xml");
    project.run(&["convert", r"Rigs\Held.xml", "-o", far.to_str().unwrap()]).unwrap();
    assert!(!fs::read_to_string(&far).unwrap().contains(['\\', '?']));
    project.cook(far.to_str().unwrap(), "far.krig").unwrap();
}

#[test]
#[cfg(windows)]
fn an_output_that_another_program_holds_is_kept_and_then_replaced() {
    use std::os::windows::fs::OpenOptionsExt;

    let project = Project::new();
    project.write(r"out\held.krig", "old");
    let held = fs::File::options().read(true).share_mode(1).open(project.path(r"out\held.krig")).unwrap();
    let error = project.cook(r"Rigs\Held.xml", r"out\held.krig").unwrap_err();
    assert!(error.contains("another program has it open"), "{error}");
    assert_eq!(fs::read(project.path(r"out\held.krig")).unwrap(), b"old");
    drop(held);
    project.cook(r"Rigs\Held.xml", r"out\held.krig").unwrap();
    assert_ne!(fs::read(project.path(r"out\held.krig")).unwrap(), b"old");
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 1, "a temporary file is left");
}

#[test]
fn a_batch_knows_a_file_in_either_case() {
    let project = Project::new();
    let job = |output: &str| format!(r#"<convert rig="Rigs\Held.xml" output="{output}"/>"#);
    project.write("jobs.xml", &format!(r#"<batch version="1">{}{}</batch>"#, job(r"out\ä.xml"), job("OUT/Ä.xml")));
    let error = project.run(&["batch", "jobs.xml"]).unwrap_err();
    assert!(error.contains("an earlier job has the same `output`"), "{error}");
}

#[test]
fn wildcards_are_expanded_and_messages_are_utf8() {
    let project = Project::new();
    let printed = project.run(&["inspect", r"clips\*.BVH"]).unwrap();
    assert!(printed.contains(r"clips\Gehen ü.bvh"), "{printed}");
    project.write(r"Teile\左腕.xml", r#"<rig version="2"><腕/></rig>"#);
    let error = project.run(&["check", r"Rigs\Held.xml"]).unwrap_err();
    assert!(error.contains("左腕.xml:1:") && error.contains("<腕/>") && !error.contains('\x1b'), "{error}");
}
