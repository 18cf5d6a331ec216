//! What is written stays well-formed whatever the names, and whole whatever happens.

use kinerig::Document;
use quick_xml::Reader;
use quick_xml::events::Event;

use crate::folder::{Folder, KINERIG};

const NAME: &str = "=<b>&\"x\",'y'\\N]]>";

/// A folder whose model has [`NAME`] for its left forearm, and whose rig has it for a stage, a joint and an output.
fn folder() -> Folder {
    let folder = Folder::new();
    let glb = include_bytes!("../../assets/character.glb");
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut json =
        str::from_utf8(&glb[20..20 + length]).unwrap().replace("\"forearm.L\"", &serde_json::to_string(NAME).unwrap());
    json += &" ".repeat(json.len().next_multiple_of(4) - json.len());
    let [total, own] = [glb.len() - length + json.len(), json.len()].map(|size| (size as u32).to_le_bytes());
    folder.write("odd.glb", [&glb[..8], &total, &own, b"JSON", json.as_bytes(), &glb[20 + length..]].concat());
    let name = quick_xml::escape::escape(NAME);
    let operators = format!(
        r#"<source-rotate id="s" joint="{name}"/><target-rotate joint="{name}2" quat="s"/><output name="{name}" value="s.roll"/>"#
    );
    folder.write_rig(
        "rig.xml",
        &format!(r#"<joint name="{name}2" parent="{name}"/><stage name="{name}">{operators}</stage>"#),
    );
    folder
}

/// The text of an SVG, which must hold no element of a name's making.
fn text_of(svg: &str) -> String {
    let mut reader = Reader::from_str(svg);
    let mut text = String::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(start) => assert_ne!(start.name().as_ref(), "b"),
            Event::Text(part) => text += part.as_ref(),
            Event::GeneralRef(entity) => {
                text += &quick_xml::escape::unescape(&format!("&{};", entity.as_ref())).unwrap()
            }
            Event::Eof => return text,
            _ => {}
        }
    }
}

#[test]
fn names_stay_text_in_svg_xml_and_csv() {
    let folder = folder();
    folder.run("graph rig.xml --model odd.glb -o graph.svg");
    assert!(text_of(&folder.text("graph.svg")).matches(NAME).count() >= 4);

    let expanded = Document::parse("rig.xml", &folder.run("convert rig.xml --expand --model odd.glb")).unwrap();
    assert_eq!(expanded.root().children().next().unwrap().attribute("parent"), Some(NAME));

    folder.run("run rig.xml --model odd.glb --seconds 0.1 -o bake.csv");
    let mut table = csv::Reader::from_path(folder.path("bake.csv")).unwrap();
    let headers = table.headers().unwrap().clone();
    assert!(table.records().all(|row| row.unwrap().len() == headers.len()));
    assert_eq!(&headers[1], format!("'{NAME}"));
    assert!(headers.iter().all(|header| !header.starts_with('=')));
}

#[test]
#[ignore = "needs Graphviz"]
fn names_stay_text_in_dot() {
    let folder = folder();
    folder.run("graph rig.xml --model odd.glb -o graph.dot");
    let output = folder.program("dot").args(["-Tsvg", "graph.dot"]).output().unwrap();
    assert!(output.status.success() && text_of(str::from_utf8(&output.stdout).unwrap()).matches(NAME).count() >= 4);
}

#[test]
#[ignore = "takes some seconds"]
fn names_stay_text_in_html() {
    let folder = folder();
    folder.run("helpers --model odd.glb --target dual-quaternion --count 8 -o out");
    let page = folder.text("out/report.html");
    assert!(page.contains(&*quick_xml::escape::escape(NAME)) && !page.contains("<b>&"));
    folder.run("check out/rig.xml --model out/model.glb");
}

/// A limit on the size of files kills a process in the middle of a write. With the signal ignored the write fails
/// instead, as on a full disk.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_a_kill_leaves_what_was_there_and_nothing_else() {
    let folder = Folder::new();
    folder.write_rig("rig.xml", "");
    for extension in ["glb", "bvh", "csv", "json", "gif", "png"] {
        let name = format!("old.{extension}");
        folder.write(&name, "as it was");
        let before = folder.files();
        for (trap, status) in [("trap '' XFSZ;", Some(1)), ("", None)] {
            let script = format!(
                "{trap} ulimit -c 0; ulimit -f 4; exec \"$0\" run rig.xml --model hero.glb --seconds 0.1 -o {name}"
            );
            let output = folder.program("sh").args(["-c", &script, KINERIG]).output().unwrap();
            assert_eq!(
                (output.status.code(), folder.text(&name), folder.files()),
                (status, "as it was".into(), before.clone())
            );
            assert!(status.is_none() || String::from_utf8_lossy(&output.stderr).contains(&name));
        }
    }
}
