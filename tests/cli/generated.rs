//! What is generated from the operators' descriptors, and what other programs make of it.

use std::path::Path;

use crate::folder::Folder;

#[test]
fn the_reference_and_the_schema_are_current() {
    let folder = Folder::new();
    for (flag, file) in [("--markdown", "docs/operators.md"), ("--schema", "docs/rig.xsd")] {
        let committed = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
        let is_current = folder.run(&format!("ops {flag}")) == committed.replace("\r\n", "\n");
        assert!(is_current, "run `cargo run -- ops {flag} -o {file}`");
    }
}

#[test]
#[ignore = "needs xmllint"]
fn the_schema_accepts_our_rigs_and_refuses_a_wrong_attribute() {
    let folder = Folder::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let validate = |rig: &Path| {
        folder
            .program("xmllint")
            .args(["--noout", "--schema"])
            .arg(root.join("docs/rig.xsd"))
            .arg(rig)
            .output()
            .unwrap()
    };
    let files = ["graphs", "graphs/lib"].into_iter().flat_map(|name| root.join(name).read_dir().unwrap());
    let mut rigs: Vec<_> =
        files.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("xml".as_ref())).collect();
    for descriptor in kinerig::Registry::default().descriptors() {
        folder.write_rig(descriptor.name, descriptor.example);
        rigs.push(folder.path(descriptor.name));
    }
    for output in rigs.iter().map(|rig| validate(rig)) {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    folder.write_rig("wrong.xml", r#"<target-rotate joint="a" amont="1"/>"#);
    assert!(!validate(&folder.path("wrong.xml")).status.success());
}

#[test]
#[ignore = "needs Graphviz and xmllint"]
fn drawings_are_well_formed_whatever_the_names() {
    let folder = Folder::new();
    let name = "a&quot;&lt;b&gt;\\{|}左";
    folder.write_rig(
        "rig.xml",
        &format!(r#"<source-rotate id="s" joint="{name}"/><output name="{name}" value="s.roll"/>"#),
    );
    for (file, checker, flag) in [("graph.dot", "dot", "-Tplain"), ("graph.svg", "xmllint", "--noout")] {
        folder.run(&format!("graph rig.xml -o {file}"));
        let output = folder.program(checker).args([flag, file]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
