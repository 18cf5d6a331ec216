//! `kinerig audit` with its defaults finds nothing in the matrix.

use super::matrix::{Cell, Check, for_each_animal_cell, for_each_human_cell};

/// A line for each finding in a cell.
fn findings(cell: &Cell<'_>) -> Vec<String> {
    let mut command = std::process::Command::new(crate::folder::KINERIG);
    let output = command.args(["audit", "--json"]).args(cell.arguments()).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let findings = report["findings"].as_array().unwrap_or_else(|| panic!("{}: {output:?}", cell.name));
    let line = |found: &serde_json::Value| {
        let [kind, unit, message, when] = ["kind", "unit", "message", "when"].map(|key| found[key].as_str().unwrap());
        let size = found["size"].as_f64().unwrap();
        format!("{}: {kind}, {size:.0} {unit}, {}: {message} {when}", cell.name, found["operators"])
    };
    findings.iter().map(line).collect()
}

fn assert_clean(for_each_cell: fn(&mut Check<'_>)) {
    let mut all = Vec::new();
    for_each_cell(&mut |cell| all.extend(findings(cell)));
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
#[ignore = "needs the test data"]
fn humans() {
    assert_clean(for_each_human_cell);
}

#[test]
#[ignore = "needs the test data"]
fn animals() {
    assert_clean(for_each_animal_cell);
}
