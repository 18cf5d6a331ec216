//! Someone at the editor, who knows only what the screen shows.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use eframe::egui::{Key, Modifiers, Pos2, Vec2, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use kinerig_editor::{Editor, Launch};

pub const ARM: &str = r#"<!-- An arm. -->
<rig version="2">
  <input name="effort" type="float" default="0.5"/>

  <stage name="helpers">
    <!-- The wrist comes first. -->
    <source-rotate id="wrist" joint="hand.L" aim="+y"/>
    <expr id="double">effort * 2</expr>
    <output name="strain" value="double"/>
  </stage>
</rig>
"#;

pub fn project(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A folder with a rig in it, and the path of that.
pub fn folder_with(rig: &str) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("arm.xml");
    std::fs::write(&path, rig).unwrap();
    (folder, path)
}

/// Runs the `kinerig` command, which `KINERIG_COMMAND` may name so that it need not be built.
pub fn kinerig(folder: &Path, arguments: &[&str]) {
    let mut command = std::env::var_os("KINERIG_COMMAND").map(Command::new).unwrap_or_else(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--manifest-path", &project("Cargo.toml"), "--"]);
        cargo
    });
    let output = command.args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

pub struct User(pub Harness<'static, Editor>);

impl User {
    pub fn opens(arguments: &[&str]) -> Self {
        let editor = Editor::new(&Launch::parse_from(["kinerig-editor"].iter().chain(arguments))).unwrap();
        let builder = Harness::builder().with_size([1600.0, 960.0]).with_step_dt(1.0 / 60.0);
        let mut user = Self(builder.build_ui_state(|ui, editor: &mut Editor| editor.show(ui), editor));
        user.waits(3);
        user
    }

    pub fn edits(path: &Path) -> Self {
        Self::opens(&[path.to_str().unwrap()])
    }

    pub fn waits(&mut self, frames: usize) {
        self.0.run_steps(frames);
    }

    /// Every name and value on the screen, in order.
    pub fn screen(&self) -> Vec<String> {
        let nodes = self.0.root().children_recursive().map(|node| node.accesskit_node());
        let nodes = nodes.filter(|node| node.role() != eframe::egui::accesskit::Role::TextRun);
        nodes.flat_map(|node| [node.label(), node.value()]).flatten().collect()
    }

    pub fn sees(&self, part: &str) -> bool {
        self.screen().iter().any(|text| text.contains(part))
    }

    #[track_caller]
    pub fn reads(&self, part: &str) -> String {
        let screen = self.screen();
        screen.iter().find(|text| text.contains(part)).cloned().unwrap_or_else(|| panic!("no `{part}` in {screen:?}"))
    }

    /// The number that follows these words.
    #[track_caller]
    pub fn number_after(&self, words: &str) -> f32 {
        let text = self.reads(words);
        let rest = text.split_once(words).unwrap().1.trim_start();
        rest.split(|c: char| !c.is_ascii_digit() && c != '.' && c != '-')
            .next()
            .unwrap()
            .trim_end_matches('.')
            .parse()
            .unwrap()
    }

    /// The seconds beside the timeline.
    pub fn clock(&self) -> f32 {
        self.screen().iter().find_map(|text| text.strip_prefix(' ')?.strip_suffix(" s")?.trim().parse().ok()).unwrap()
    }

    /// The topmost widget of this name that does more than show it.
    #[track_caller]
    pub fn finds<'a>(&'a self, name: &'a str) -> Node<'a> {
        let all = Vec::from_iter(self.0.query_all_by_label(name));
        let active = all.iter().rfind(|node| node.accesskit_node().role() != eframe::egui::accesskit::Role::Label);
        active.or(all.last()).copied().unwrap_or_else(|| panic!("no `{name}` in {:?}", self.screen()))
    }

    #[track_caller]
    pub fn clicks(&mut self, name: &str) {
        self.finds(name).click();
        self.waits(4);
    }

    pub fn presses(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.waits(5);
    }

    /// Replaces a field's text, and stays in it.
    #[track_caller]
    pub fn types(&mut self, field: &str, text: &str) {
        self.clicks(field);
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.finds(field).type_text(text);
        self.waits(2);
    }

    #[track_caller]
    pub fn enters(&mut self, field: &str, text: &str) {
        self.types(field, text);
        self.presses(Modifiers::NONE, Key::Enter);
    }

    /// From a menu with a filter.
    #[track_caller]
    pub fn picks(&mut self, menu: &str, choice: &str) {
        self.clicks(menu);
        self.enters("Filter", choice);
    }

    #[track_caller]
    pub fn position_of(&self, name: &str) -> Pos2 {
        self.finds(name).rect().center()
    }

    pub fn drags(&mut self, from: Pos2, offset: Vec2) {
        self.0.hover_at(from);
        self.waits(2);
        self.0.drag_at(from);
        (1..=4).for_each(|step| self.0.hover_at(from + offset * step as f32 / 4.0));
        self.0.drop_at(from + offset);
        self.waits(4);
    }

    #[track_caller]
    pub fn drags_to(&mut self, from: &str, to: &str) {
        self.drags(self.position_of(from), self.position_of(to) - self.position_of(from));
    }

    /// To a share of the timeline's length.
    pub fn scrubs(&mut self, share: f32) {
        let strip = self.finds("Timeline").rect();
        self.drags(strip.center(), vec2((share - 0.5) * (strip.width() - 8.0), 0.0));
    }

    /// The rig's text.
    pub fn source(&mut self) -> String {
        self.clicks("Source");
        self.finds("The rig's text").value().unwrap()
    }

    /// One of the rows of the values that these words narrow them to.
    pub fn value(&mut self, row: &str) -> String {
        self.clicks("Values");
        self.enters("Narrow the values", row);
        self.screen()
            .into_iter()
            .skip_while(|text| text != row)
            .filter(|text| text != row)
            .find(|text| text.parse::<f32>().is_ok())
            .unwrap()
    }
}
