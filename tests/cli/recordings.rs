//! `run --record`, and `inspect` on what it writes.

use std::path::Path;

use crate::folder::Folder;

#[test]
fn a_recorded_run_replays_without_its_files() {
    let folder = Folder::new();
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    folder.write("model.glb", std::fs::read(top.join("assets/character.glb")).unwrap());
    folder.write("line.json", r#"{"fps": 2, "visemes": {"oh": [0, 1, 0]}}"#);
    let line = "run % --model model.glb --inputs % --seconds 6 --ground stairs:8cm,40cm --asset voice@1s=line.json";
    let files = ["graphs/hero.xml", "graphs/hero.csv"].map(|name| top.join(name));
    folder.run_on(&format!("{line} -o out.csv --record takes/run.krec"), &[&files[0], &files[1]]);
    ["model.glb", "line.json"].into_iter().for_each(|name| std::fs::remove_file(folder.path(name)).unwrap());

    let report = folder.report("inspect takes/run.krec");
    assert!(report["frames"] == 361 && report["first_difference"].is_null(), "{report}");
    assert_eq!(Path::new(report["model"].as_str().unwrap()), Path::new("../model.glb"));
    folder.write("cut.krec", &folder.bytes("takes/run.krec")[..5000]);
    folder.refuses("inspect cut.krec", &["cut.krec", "the recording is damaged"]);
}
