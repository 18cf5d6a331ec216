//! Saving, closing, and files that change.

use std::fs;

use eframe::egui::{Key, Modifiers, ViewportCommand, ViewportEvent, ViewportId};

use crate::user::{ARM, User, folder_with, kinerig};

/// Whether the window is told to close in the next frames.
fn closes(user: &mut User) -> bool {
    (0..8).any(|_| {
        user.0.step();
        user.0.output().viewport_output[&ViewportId::ROOT].commands.contains(&ViewportCommand::Close)
    })
}

fn asks_to_close(user: &mut User) -> bool {
    user.0.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
    closes(user)
}

#[test]
fn closing_asks_about_edits_even_those_still_being_typed() {
    let (_folder, path) = folder_with(ARM);
    assert!(asks_to_close(&mut User::edits(&path)));

    let mut user = User::edits(&path);
    user.clicks("expr double");
    user.types("text", "effort * 5");
    assert!(!asks_to_close(&mut user));
    user.clicks("Cancel");
    assert!(!closes(&mut user) && !asks_to_close(&mut user));
    assert_eq!(fs::read_to_string(&path).unwrap(), ARM);
    user.finds("Save them").click();
    assert!(closes(&mut user));
    assert_eq!(fs::read_to_string(&path).unwrap(), ARM.replace("* 2", "* 5"));
}

#[test]
fn a_failed_save_loses_nothing() {
    let (folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.clicks("expr double");
    user.enters("text", "effort * 5");
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    asks_to_close(&mut user);
    user.finds("Save them").click();
    assert!(!closes(&mut user));
    assert!(user.reads("error:").contains("arm.xml"));
    user.clicks("OK");
    user.reads("not saved");

    let other = folder.path().join("other.xml");
    fs::write(&other, "mine").unwrap();
    user.clicks("File");
    user.clicks("Save as…");
    user.enters("Path", other.to_str().unwrap());
    assert_eq!(fs::read_to_string(&other).unwrap(), "mine");
    user.clicks("Replace");
    assert_eq!(fs::read_to_string(&other).unwrap(), ARM.replace("* 2", "* 5"));
    assert!(!user.sees("not saved"));
}

#[test]
fn a_changed_file_reloads_unless_that_would_drop_edits() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    fs::write(&path, ARM.replace("* 2", "* 10")).unwrap();
    user.waits(40);
    assert_eq!(user.value("output strain"), "5.00");

    user.clicks("expr double");
    user.enters("text", "effort * 4");
    fs::write(&path, windows(&ARM.replace("* 2", "* 600"))).unwrap();
    user.waits(40);
    user.reads("The file has changed on disk");
    assert_eq!(user.value("output strain"), "2.00");
    user.clicks("Take the file's text");
    assert_eq!(user.value("output strain"), "300");
    user.clicks("Undo");
    user.presses(Modifiers::COMMAND, Key::S);
    assert_eq!(fs::read_to_string(&path).unwrap(), windows(&ARM.replace("* 2", "* 4")));
}

#[test]
fn an_included_file_reloads_and_is_still_found_from_another_folder() {
    let (folder, path) = folder_with(
        &ARM.replace("effort * 2", "gain(effort)").replace("  <input", "  <include src=\"gain.expr\"/>\n  <input"),
    );
    let functions = folder.path().join("gain.expr");
    fs::write(&functions, "fn gain(x) = 2 * x;").unwrap();
    let mut user = User::edits(&path);
    fs::write(&functions, "fn gain(x) = 14 * x;").unwrap();
    user.waits(40);
    assert_eq!(user.value("output strain"), "7.00");

    fs::create_dir(folder.path().join("below")).unwrap();
    user.clicks("File");
    user.clicks("Save as…");
    user.enters("Path", folder.path().join("below/arm.xml").to_str().unwrap());
    kinerig(&folder.path().join("below"), &["check", "arm.xml", "--model", "character.glb"]);
}

#[test]
fn the_embedded_character_is_saved_with_all_that_the_command_needs() {
    let folder = tempfile::tempdir().unwrap();
    let mut user = User::opens(&[]);
    user.presses(Modifiers::COMMAND, Key::S);
    user.enters("Path", folder.path().join("mine.xml").to_str().unwrap());
    assert!(!user.sees("error"));
    kinerig(folder.path(), &["run", "mine.xml", "--model", "character.glb", "--seconds", "1", "-o", "out.json"]);

    user.presses(Modifiers::COMMAND, Key::O);
    user.enters("Path", folder.path().join("out.json.krec").to_str().unwrap());
    assert!(user.reads("error:").contains("out.json.krec"));
    user.clicks("OK");
    user.reads("mine.xml");
}
