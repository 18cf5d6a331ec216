//! Rigs with one fault each, from `planted.txt`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{audit, findings, names};
use crate::folder::Folder;

/// A sound helper that every rig also gets, and that no finding may name.
const BYSTANDER: &str = r#"<joint name="bystander" parent="forearm.L"/>
<source-rotate id="bystander.turn" joint="hand.R"/>
<target-rotate id="bystander" joint="bystander" quat="bystander.turn.quat" amount="0.5"/>"#;

struct Case {
    kinds: Vec<&'static str>,
    operator: &'static str,
    flags: String,
    text: &'static str,
}

fn cases() -> impl Iterator<Item = Case> {
    include_str!("planted.txt").split("\n== ").skip(1).map(|block| {
        let (head, text) = block.split_once('\n').unwrap();
        let words: Vec<&str> = head.split_whitespace().collect();
        Case { kinds: words[0].split('|').collect(), operator: words[1], flags: words[2..].join(" "), text }
    })
}

impl Case {
    fn rig(&self, has_fault: bool) -> String {
        let mut parts = self.text.split("[[");
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |rig, part| {
            let (choice, rest) = part.split_once("]]").unwrap();
            let (fault, meant) = choice.split_once("||").unwrap();
            rig + if has_fault { fault } else { meant }.trim() + rest
        })
    }

    fn audit(&self, folder: &Folder, rig: &str) -> Value {
        folder.write_rig("rig.xml", &format!("{rig}\n{BYSTANDER}"));
        folder.write("moves.kmdb", include_bytes!("../../../assets/moves.kmdb"));
        audit(folder, &format!("rig.xml --model hero.glb {}", self.flags), &[])
    }

    fn is_it(&self, finding: &Value) -> bool {
        self.kinds.contains(&finding["kind"].as_str().unwrap()) && names(finding, self.operator)
    }
}

#[test]
fn each_planted_fault_is_found_with_its_operator() {
    let folder = Folder::new();
    let mut kinds = BTreeSet::new();
    for case in cases() {
        let report = case.audit(&folder, &case.rig(true));
        let found = findings(&report).iter().find(|finding| case.is_it(finding));
        let found = found.unwrap_or_else(|| panic!("{}{:#}", case.text, report["findings"]));
        assert!(!findings(&report).iter().any(|finding| names(finding, "bystander")), "{}", case.text);
        assert!(["mm", "deg"].contains(&found["unit"].as_str().unwrap()) && found["size"].as_f64().unwrap() > 0.0);
        kinds.insert(found["kind"].to_string());
    }
    assert!(cases().count() >= 40);
    assert_eq!(kinds.len(), 12);
}

#[test]
fn the_same_rigs_without_their_faults_are_clean() {
    let folder = Folder::new();
    for case in cases() {
        let report = case.audit(&folder, &case.rig(false));
        assert!(findings(&report).is_empty(), "{}{:#}", case.text, report["findings"]);
    }
}

#[test]
fn each_kind_can_be_marked_as_meant() {
    let folder = Folder::new();
    let mut seen = BTreeSet::new();
    for case in cases().filter(|case| case.kinds.len() == 1 && seen.insert(case.kinds[0])) {
        let id = format!("id=\"{}\"", case.operator);
        let report = case.audit(&folder, &case.rig(true).replace(&id, &format!("{id} allow=\"{}\"", case.kinds[0])));
        assert!(!findings(&report).iter().any(|finding| case.is_it(finding)), "{}", case.text);
        assert!(report["allowed"].as_array().unwrap().iter().any(|finding| case.is_it(finding)), "{}", case.text);
    }
}
