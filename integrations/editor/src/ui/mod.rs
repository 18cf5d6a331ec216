//! The window's panels.

mod dialogs;
mod fields;
mod files;
mod graph;
mod inputs;
mod properties;
mod style;
mod tabs;
mod timeline;
mod viewport;

use std::time::Duration;

use eframe::egui::{CentralPanel, Frame, Key, Modifiers, Panel, Ui};

use crate::model::{Command, Edit, EditorState, Launch};

/// The seconds between checks for changed files.
const POLL_INTERVAL: f64 = 0.5;
/// The time step is clamped to this many seconds, for instance after a system dialog.
const MAX_FRAME_TIME: f32 = 0.1;

/// What the panels remember about one rig.
#[derive(Default)]
struct Panels {
    viewport: viewport::Viewport,
    graph: graph::GraphPanel,
    properties: properties::Properties,
    tabs: tabs::Tabs,
}

/// The whole editor, without its native window.
pub struct Editor {
    state: EditorState,
    panels: Panels,
    files: files::FileMenu,
    polled: Option<f64>,
}

impl Editor {
    /// Opens what the command line names.
    pub fn new(launch: &Launch) -> kinerig::Result<Self> {
        Ok(Self { state: launch.open()?, panels: Panels::default(), files: files::FileMenu::default(), polled: None })
    }

    /// Draws one frame, and then carries out what the user did in it.
    pub fn show(&mut self, ui: &mut Ui) {
        let (now, dt) = ui.input(|input| (input.time, input.stable_dt.min(MAX_FRAME_TIME)));
        if self.polled.is_none() {
            style::apply(ui.ctx());
        }
        // Do not reload during typing: the uncommitted edit refers to the current text.
        if self.polled.is_none_or(|then| now - then >= POLL_INTERVAL) && !fields::has_draft(ui.ctx()) {
            let outcome = self.state.poll();
            self.state.report(outcome);
            self.polled = Some(now);
        }
        let has_keyboard = !ui.ctx().text_edit_focused() && !self.files.has_dialog(&self.state);
        if has_keyboard {
            self.shortcuts(ui);
        }
        self.lay_out(ui, has_keyboard);

        if let Some(command) = fields::take_committed(ui.ctx()) {
            self.state.send_first(command);
        }
        let is_busy = self.state.update(dt);
        self.state.text_document.is_dragging &= ui.input(|input| input.pointer.any_down());
        if self.files.update(ui.ctx(), &mut self.state) {
            self.panels = Panels::default();
        }
        ui.ctx().request_repaint_after(Duration::from_secs_f64(if is_busy { 0.0 } else { POLL_INTERVAL }));
    }

    fn shortcuts(&self, ui: &Ui) {
        let state = &self.state;
        let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        if pressed(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z) || pressed(Modifiers::COMMAND, Key::Y) {
            state.send(Command::Redo);
        } else if pressed(Modifiers::COMMAND, Key::Z) {
            state.send(Command::Undo);
        }
        // The keys below also operate the focused widget, which takes priority.
        if ui.memory(|memory| memory.focused().is_some()) {
            return;
        }
        let selected = state.selected_node().and_then(|node| state.graph.nodes[node].address.clone());
        let keys = [
            (Key::Space, Some(Command::Play(!state.is_playing))),
            (Key::ArrowLeft, Some(Command::Step(-1))),
            (Key::ArrowRight, Some(Command::Step(1))),
            (Key::Delete, selected.map(|address| Command::Edit(Edit::Delete(address)))),
        ];
        let commands = keys.into_iter().filter(|(key, _)| pressed(Modifiers::NONE, *key));
        commands.filter_map(|(_, command)| command).for_each(|command| state.send(command));
    }

    fn lay_out(&mut self, ui: &mut Ui, has_keyboard: bool) {
        let state = &self.state;
        let Panels { viewport, graph, properties, tabs } = &mut self.panels;
        let size = ui.available_size();
        let bare = Frame::new().fill(style::PANEL);
        let padded = bare.inner_margin(8);
        Panel::top("menu").frame(bare.inner_margin(4)).show(ui, |ui| self.files.show(ui, state));
        let left = Panel::left("character").default_size(0.3 * size.x).size_range(280.0..=(0.6 * size.x).max(280.0));
        left.resizable(true).frame(bare).show(ui, |ui| {
            let inputs = Panel::bottom("inputs").default_size(0.3 * size.y).size_range(60.0..=(0.6 * size.y).max(60.0));
            inputs.resizable(true).frame(padded).show(ui, |ui| inputs::show(ui, state, &self.files));
            CentralPanel::default().frame(bare).show(ui, |ui| viewport.show(ui, state, has_keyboard));
        });
        let bottom = Panel::bottom("past").default_size(0.3 * size.y).size_range(110.0..=(0.8 * size.y).max(110.0));
        bottom.resizable(true).frame(padded).show(ui, |ui| {
            timeline::show(ui, state);
            tabs.show(ui, state);
        });
        let right = Panel::right("properties").default_size(310.0).size_range(260.0..=640.0);
        right.resizable(true).frame(padded).show(ui, |ui| properties.show(ui, state));
        CentralPanel::default().frame(bare).show(ui, |ui| graph.show(ui, state));
    }
}
