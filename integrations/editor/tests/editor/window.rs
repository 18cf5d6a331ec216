//! The program in a real window.

use std::process::{Child, Command};
use std::time::Duration;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
    }
}

fn output(program: &str, arguments: &[&str]) -> Vec<u8> {
    Command::new(program).args(arguments).output().unwrap().stdout
}

/// Tries for a minute.
fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    (0..300).find_map(|_| attempt().or_else(|| (std::thread::sleep(Duration::from_millis(200)), None).1)).expect(what)
}

#[test]
#[ignore = "needs a display, xdotool and ImageMagick: run it under `xvfb-run`"]
fn it_draws_the_character_and_quits() {
    let mut editor = Running(Command::new(env!("CARGO_BIN_EXE_kinerig-editor")).spawn().unwrap());
    let find =
        || String::from_utf8(output("xdotool", &["search", "--onlyvisible", "--name", "hero.xml - Kinerig"])).ok();
    let window = eventually("a window", || find().filter(|id| !id.is_empty())).trim().to_owned();
    // Sky and ground are bluish, and the overlays are thin. Skin and clothes are the only large warm areas.
    eventually("a skinned character", || {
        let pixels = output("import", &["-window", &window, "-crop", "400x560+40+80", "-depth", "8", "rgb:-"]);
        (pixels.chunks(3).filter(|pixel| pixel[0] > pixel[2].saturating_add(20)).count() > 8000).then_some(())
    });
    output("xdotool", &["windowfocus", "--sync", &window, "key", "ctrl+q"]);
    assert!(eventually("an exit", || editor.0.try_wait().unwrap()).success());
}

#[test]
fn a_missing_file_is_named() {
    let output = Command::new(env!("CARGO_BIN_EXE_kinerig-editor")).arg("nowhere.xml").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("nowhere.xml"));
}
