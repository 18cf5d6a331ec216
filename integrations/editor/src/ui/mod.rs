//! The window's panels.

mod dialogs;
mod fields;
mod files;
mod graph;
mod inputs;
mod look;
mod properties;
mod tabs;
mod timeline;
mod viewport;

use std::time::Duration;

use eframe::egui::{CentralPanel, Frame, Key, Modifiers, Panel, Ui};

use crate::model::{Command, Desk, Edit, Launch};

/// The seconds between looks at the disk.
const POLL: f64 = 0.5;
/// A frame that took longer, as after a dialog of the system, counts as this.
const LONGEST_FRAME: f32 = 0.1;

/// What the panels remember about one rig.
#[derive(Default)]
struct Panels {
    viewport: viewport::Viewport,
    graph: graph::Graph,
    properties: properties::Properties,
    tabs: tabs::Tabs,
}

/// The whole program, but for its window.
pub struct Editor {
    desk: Desk,
    panels: Panels,
    files: files::Files,
    polled: Option<f64>,
}

impl Editor {
    /// Opens what the command line names.
    pub fn new(launch: &Launch) -> kinerig::Result<Self> {
        Ok(Self { desk: launch.open()?, panels: Panels::default(), files: files::Files::default(), polled: None })
    }

    /// Draws one frame, and then carries out what the user did in it.
    pub fn show(&mut self, ui: &mut Ui) {
        let (now, dt) = ui.input(|input| (input.time, input.stable_dt.min(LONGEST_FRAME)));
        if self.polled.is_none() {
            look::apply(ui.ctx());
        }
        // What is being typed is for the text as it was.
        if self.polled.is_none_or(|then| now - then >= POLL) && !fields::has_draft(ui.ctx()) {
            let outcome = self.desk.poll();
            self.desk.report(outcome);
            self.polled = Some(now);
        }
        let has_keys = !ui.ctx().text_edit_focused() && !self.files.is_asking(&self.desk);
        if has_keys {
            self.shortcuts(ui);
        }
        self.lay_out(ui, has_keys);

        if let Some(command) = fields::finished(ui.ctx()) {
            self.desk.send_first(command);
        }
        let is_busy = self.desk.update(dt);
        self.desk.sheet.is_dragging &= ui.input(|input| input.pointer.any_down());
        if self.files.attend(ui.ctx(), &mut self.desk) {
            self.panels = Panels::default();
        }
        ui.ctx().request_repaint_after(Duration::from_secs_f64(if is_busy { 0.0 } else { POLL }));
    }

    fn shortcuts(&self, ui: &Ui) {
        let (desk, pressed) = (&self.desk, |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key)));
        if pressed(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z) || pressed(Modifiers::COMMAND, Key::Y) {
            desk.send(Command::Redo);
        } else if pressed(Modifiers::COMMAND, Key::Z) {
            desk.send(Command::Undo);
        }
        // These keys also work the widget that Tab has reached.
        if ui.memory(|memory| memory.focused().is_some()) {
            return;
        }
        let selected = desk.selected_node().and_then(|node| desk.outline.nodes[node].address.clone());
        let keys = [
            (Key::Space, Some(Command::Play(!desk.is_playing))),
            (Key::ArrowLeft, Some(Command::Step(-1))),
            (Key::ArrowRight, Some(Command::Step(1))),
            (Key::Delete, selected.map(|address| Command::Edit(Edit::Delete(address)))),
        ];
        let commands = keys.into_iter().filter(|(key, _)| pressed(Modifiers::NONE, *key));
        commands.filter_map(|(_, command)| command).for_each(|command| desk.send(command));
    }

    fn lay_out(&mut self, ui: &mut Ui, has_keys: bool) {
        let (desk, Panels { viewport, graph, properties, tabs }) = (&self.desk, &mut self.panels);
        let (size, bare) = (ui.available_size(), Frame::new().fill(look::PANEL));
        let padded = bare.inner_margin(8);
        Panel::top("menu").frame(bare.inner_margin(4)).show(ui, |ui| self.files.show(ui, desk));
        let left = Panel::left("character").default_size(0.3 * size.x).size_range(280.0..=(0.6 * size.x).max(280.0));
        left.resizable(true).frame(bare).show(ui, |ui| {
            let inputs = Panel::bottom("inputs").default_size(0.3 * size.y).size_range(60.0..=(0.6 * size.y).max(60.0));
            inputs.resizable(true).frame(padded).show(ui, |ui| inputs::show(ui, desk, &self.files));
            CentralPanel::default().frame(bare).show(ui, |ui| viewport.show(ui, desk, has_keys));
        });
        let past = Panel::bottom("past").default_size(0.3 * size.y).size_range(110.0..=(0.8 * size.y).max(110.0));
        past.resizable(true).frame(padded).show(ui, |ui| {
            timeline::show(ui, desk);
            tabs.show(ui, desk);
        });
        let right = Panel::right("properties").default_size(310.0).size_range(260.0..=640.0);
        right.resizable(true).frame(padded).show(ui, |ui| properties.show(ui, desk));
        CentralPanel::default().frame(bare).show(ui, |ui| graph.show(ui, desk));
    }
}
