//! What a model or a rig from elsewhere can read, and what outputs keep and give away.

use serde_json::json;

use crate::folder::Folder;
use crate::speech::{noise, wav};

const SECRET: &str = "hunter2";

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// With `notes.txt`, beside a folder whose name starts the same as that of the model's.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write_rig("empty.xml", "");
    for name in ["notes.txt", "model-private/notes.txt", "model/parts/own.bin"] {
        folder.write(name, format!("{SECRET}!"));
    }
    folder
}

fn write_model(folder: &Folder, list: &str, uri: &str) {
    let model = json!({"asset": {"version": "2.0"}, "nodes": [{}], list: [{"uri": uri, "byteLength": 8}]});
    folder.write("model/a.gltf", model.to_string());
}

const RUN: &str = "run empty.xml --model model/a.gltf --seconds 0 -o out.glb";

#[test]
fn a_model_reads_nothing_outside_its_folder_by_any_spelling() {
    let folder = folder();
    let absolute = folder.path("notes.txt").display().to_string();
    let mut uris = vec![
        "../notes.txt",
        "..%2Fnotes.txt",
        "%2e%2e/notes.txt",
        "..\\notes.txt",
        "parts/../../notes.txt",
        "../model-private/notes.txt",
        "../absent.txt",
        &absolute,
    ];
    #[cfg(unix)]
    for (target, link, uri) in [("../notes.txt", "model/a.bin", "a.bin"), ("..", "model/up", "up/notes.txt")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
        uris.push(uri);
    }
    for uri in uris {
        write_model(&folder, "buffers", uri);
        folder.refuses(RUN, &["`buffers[0].uri`", "outside the model's folder", "--allow-folder"]);
    }
    for (uri, flags) in [("parts/own.bin", ""), ("../model/parts/own.bin", ""), ("../notes.txt", "--allow-folder .")] {
        write_model(&folder, "buffers", uri);
        folder.run(&format!("{RUN} {flags}"));
        assert!(holds(&folder.bytes("out.glb"), SECRET), "{uri}");
    }
}

#[test]
fn an_image_outside_the_folder_is_left_out() {
    let folder = folder();
    folder.write("scan.png", [b"\x89PNG", SECRET.as_bytes()].concat());
    write_model(&folder, "images", "../scan.png");
    assert!(folder.report(RUN)["diagnostics"].to_string().contains("--allow-folder"));
    assert!(!holds(&folder.bytes("out.glb"), SECRET));
}

#[test]
fn a_rig_neither_quotes_nor_copies_a_file_of_another_kind() {
    let folder = Folder::new();
    let contents = [
        format!("{SECRET} = 1").into_bytes(),
        format!("# {SECRET}\n").into_bytes(),
        format!("<{SECRET} key='{SECRET}'/>").into_bytes(),
        format!("{{\"{SECRET}\": \"{SECRET}\"}}").into_bytes(),
        [SECRET.as_bytes(), b"\xff"].concat(),
    ];
    let uses = [
        (r#"<include src="@"/>"#, ["txt", "xml", "expr"]),
        (r#"<lip-sync id="a" take="@"/>"#, ["txt", "json", "xml"]),
        (r#"<clip id="a" src="@"/><set-pose pose="a"/>"#, ["bvh", "gltf", "fbx"]),
        (r#"<motion-matching id="a" database="@"/><set-pose pose="a"/>"#, ["txt", "kmdb", "kmlm"]),
    ];
    let mut rig = String::new();
    for (element, extensions) in uses {
        for (index, content) in contents.iter().enumerate() {
            for extension in extensions {
                let name = format!("{index}.{extension}");
                folder.write(&name, content);
                rig +=
                    &element.replace('@', &format!("../{name}")).replace("\"a\"", &format!("\"{extension}{index}\""));
            }
        }
        folder.write_rig("rigs/a.xml", &std::mem::take(&mut rig));
        let output = folder.output("convert rigs/a.xml --model hero.glb --expand --json", &[]);
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(1) && said.contains("4.") && !said.contains(SECRET), "{said}");
    }
    folder.write_rig("rigs/a.xml", r#"<include src="../1.txt"/>"#);
    assert!(!folder.run("convert rigs/a.xml --expand").contains(SECRET));
}

#[test]
fn a_recording_does_not_tell_where_it_was_made() {
    let folder = Folder::new();
    folder.write_rig("project/rig.xml", r#"<include src="parts/a.xml"/>"#);
    folder
        .write_rig("project/parts/a.xml", r#"<include src="../../shared.expr"/><output name="a" value="half(time)"/>"#);
    folder.write("shared.expr", "fn half(x) = x / 2;");
    let line = "run % --model % --seconds 0.1 -o out.csv --record out.krec";
    let [rig, model, shared] = ["project/rig.xml", "hero.glb", "project/parts/a.xml"].map(|name| folder.path(name));
    folder.run_on(line, &[&rig, &model]);
    let own_name = model.parent().unwrap().file_name().unwrap().to_str().unwrap();
    assert!(!holds(&folder.bytes("out.krec"), own_name) && !holds(&folder.bytes("out.krec"), "project"));
    assert!(folder.run("inspect out.krec").contains("same bits"));

    // A path that the rig itself spells out must still replay.
    folder.write_rig("project/rig.xml", &format!(r#"<include src="{}"/>"#, shared.display()));
    folder.run_on(line, &[&rig, &model]);
    assert!(folder.run("inspect out.krec").contains("same bits"));
}

#[test]
#[cfg(unix)]
fn an_output_keeps_its_mode_and_is_refused_if_read_only() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder();
    let path = folder.path("out.xml");
    for mode in [0o600, 0o664] {
        folder.write("out.xml", "old");
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        folder.run("convert empty.xml -o out.xml");
        assert_eq!(
            (path.metadata().unwrap().permissions().mode() & 0o777, folder.text("out.xml")),
            (mode, folder.text("empty.xml"))
        );
    }
    folder.write("out.xml", "old");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o444)).unwrap();
    folder.refuses("convert empty.xml -o out.xml", &["read-only"]);
    assert!(kinerig::io::write_whole(&path, |_| Ok(())).unwrap_err().to_string().contains("read-only"));
    assert_eq!(folder.text("out.xml"), "old");
}

#[test]
fn training_replaces_no_file_that_its_table_lists() {
    let folder = Folder::new();
    folder.write("voices/a.wav", wav(noise(4000)));
    folder.write("voices/a.TextGrid", "");
    folder.write("voices/lines.csv", "file,phone_labels\na.wav,a.TextGrid\n");
    for name in ["a.wav", "a.TextGrid", "lines.csv"] {
        folder.refuses(&format!("speech-train sounds voices/lines.csv -o voices/{name}"), &["would replace the input"]);
    }
}
