//! `kinerig audit` with its defaults finds nothing in the matrix, but for a few known faults.

use super::matrix::{Cell, Check, for_each_animal_cell, for_each_human_cell};

/// True faults that are not mended yet, each with its cell, its kind and its size in millimetres. In the pops, `foot-ik`
/// turns a knee by up to 5° at once. None may grow.
const KNOWN: [(&str, &str, f64); 9] = [
    ("Fox on Walk as a clip", "pop", 16.0),
    ("Fox on Walk from the host", "pop", 16.0),
    ("White_M_1_Casual on O3DE matched", "pop", 42.0),
    ("human-male on own matched", "pop", 46.0),
    ("CesiumMan on own run as a clip", "pop", 11.0),
    ("CesiumMan on own run from the host", "pop", 11.0),
    ("CesiumMan on own matched", "pop", 12.0),
    ("RiggedFigure on own run from the host", "pop", 16.0),
    ("RiggedFigure on O3DE matched", "hips-drag", 49.0),
];

/// A line for each other finding in a cell.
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
    let is_known = |found: &serde_json::Value| {
        let size = found["size"].as_f64().unwrap().round();
        let mut known = KNOWN.iter().filter(|(name, kind, _)| cell.name == *name && found["kind"] == *kind);
        known.any(|(.., millimetres)| found["unit"] == "mm" && size <= *millimetres)
    };
    findings.iter().filter(|found| !is_known(found)).map(line).collect()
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
