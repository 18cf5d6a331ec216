//! `kinerig audit`.

mod command;
mod planted;
mod sound;

use std::path::Path;

use serde_json::Value;

use crate::folder::Folder;

/// The report of `kinerig audit LINE`, whose exit status must say whether it has findings.
#[track_caller]
pub fn audit(folder: &Folder, line: &str, paths: &[&Path]) -> Value {
    let output = folder.output(&format!("audit {line} --json"), paths);
    let report: Value = serde_json::from_slice(&output.stdout).expect(line);
    assert!(report["findings"].is_array(), "{line}: {report:#}");
    assert_eq!(output.status.code(), Some(i32::from(!findings(&report).is_empty())), "{line}");
    report
}

pub fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

fn names(finding: &Value, operator: &str) -> bool {
    finding["operators"].as_array().unwrap().iter().any(|id| id == operator)
}
