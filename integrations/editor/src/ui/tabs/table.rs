//! Table cells that several tabs share.

use eframe::egui::{TextWrapMode, Ui, vec2};

use crate::model::{Command, EditorState};

/// A cell of a table whose columns have fixed widths.
pub fn cell<T>(ui: &mut Ui, width: f32, add: impl FnOnce(&mut Ui) -> T) -> T {
    let size = vec2(width, ui.spacing().interact_size.y);
    let cell = ui.allocate_ui_with_layout(size, *ui.layout(), |ui| {
        ui.set_min_size(size);
        ui.style_mut().wrap_mode = Some(TextWrapMode::Truncate);
        add(ui)
    });
    cell.inner
}

/// A node's title, which leads to it in the graph.
pub fn link(ui: &mut Ui, state: &EditorState, node: usize) {
    let title = state.graph.nodes[node].title();
    if cell(ui, 270.0, |ui| ui.link(&title).accessible_name(format!("Show {title}"))).clicked() {
        state.send(Command::Reveal(node));
    }
}
