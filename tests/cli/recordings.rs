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

/// The recording with another digest of its last frame's results, which ends `trailing` bytes before the checksum.
fn with_other_results(recording: &[u8], trailing: usize) -> Vec<u8> {
    let mut body = recording[..recording.len() - 8].to_vec();
    let digest = body.len() - trailing - 1;
    body[digest] ^= 1;
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    body.extend(body.iter().fold(0xcbf2_9ce4_8422_2325, mix).to_le_bytes());
    body
}

#[test]
fn a_replay_that_differs_fails_only_if_this_release_made_the_recording() {
    let folder = Folder::new();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/v1");
    folder.write("old.krec", with_other_results(&std::fs::read(samples.join("run.krec")).unwrap(), 0));
    assert!(folder.run("inspect old.krec").contains("Its replay differs"));
    assert_eq!(folder.report("inspect old.krec")["from_this_release"], false);

    folder.write_rig("rig.xml", r#"<output name="clock" value="time"/>"#);
    folder.run_on("run rig.xml --model % --seconds 1 -o out.csv --record new.krec", &[&samples.join("body.bvh")]);
    assert_eq!(folder.report("inspect new.krec")["from_this_release"], true);
    // The content ends with a tag, a length and the release's version, a list of one empty table of parts, no bookmark, and
    // a list of one empty cooked file.
    folder.write("new.krec", with_other_results(&folder.bytes("new.krec"), 7 + env!("CARGO_PKG_VERSION").len()));
    let output = folder.output("inspect new.krec", &[]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("Its replay differs"));
}
