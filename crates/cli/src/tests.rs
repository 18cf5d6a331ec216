//! Errors come back as values. An exit would end the test process, and so fail these tests.

use std::ffi::OsString;

use clap::error::ErrorKind;
use tempfile::TempDir;

use crate::{Error, main, report};

/// A folder with an empty rig as `rig.xml`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rig.xml"), r#"<rig version="2"/>"#).unwrap();
    folder
}

/// `line` is split at spaces, and each word with a dot is a file in `folder`.
fn arguments(folder: &TempDir, line: &str) -> Vec<OsString> {
    let argument = |word: &str| if word.contains('.') { folder.path().join(word).into() } else { word.into() };
    std::iter::once("kinerig").chain(line.split_whitespace()).map(argument).collect()
}

#[test]
fn a_missing_model_is_a_usage_error() {
    let folder = folder();
    for line in [
        "run rig.xml -o out.json",
        "bench rig.xml",
        "audit rig.xml",
        "verify rig.xml --against a.glb",
        "motion explain rig.xml",
    ] {
        let Err(Error::Usage(usage)) = report(arguments(&folder, line)) else { panic!("`{line}` is no usage error") };
        assert_eq!(usage.kind(), ErrorKind::MissingRequiredArgument, "{line}");
        assert!(usage.to_string().contains("`--model <FILE>` is required"), "{line}: {usage}");
        assert_eq!(main(arguments(&folder, line)), 2, "{line}");
    }
}

#[test]
fn wrong_arguments_and_requests_for_help_are_returned() {
    let folder = folder();
    for (line, status) in [("rnu", 2), ("check", 2), ("ops --limit size=1", 2), ("--help", 0), ("--version", 0)] {
        let Err(Error::Usage(usage)) = report(arguments(&folder, line)) else { panic!("`{line}` is no usage error") };
        assert_eq!(usage.exit_code(), status, "{line}");
    }
}

#[test]
fn a_missing_file_is_an_input_error() {
    let line = arguments(&folder(), "check absent.xml");
    assert!(matches!(report(line.clone()), Err(Error::Input(_))));
    assert_eq!(main(line), 1);
}

#[test]
fn a_batch_goes_on_after_a_job_with_a_usage_error() {
    let folder = folder();
    let jobs = r#"<batch version="1"><run rig="rig.xml" output="out.json"/><check rig="rig.xml"/></batch>"#;
    std::fs::write(folder.path().join("jobs.xml"), jobs).unwrap();
    let json = report(arguments(&folder, "batch jobs.xml")).unwrap();
    assert_eq!(json["ok"], false);
    assert_eq!(json["jobs"][0]["status"], "failed");
    assert!(json["jobs"][0]["messages"][0].as_str().unwrap().contains("`--model <FILE>` is required"), "{json}");
    assert_eq!(json["jobs"][1]["status"], "done");
}
