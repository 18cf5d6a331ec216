//! The time that each operator took.

use eframe::egui::{ScrollArea, Sense, Ui, vec2};

use super::table::{cell, link};
use crate::model::EditorState;
use crate::ui::style;

pub fn total(ui: &mut Ui, state: &EditorState) {
    let total = style::format_cost(state.playback.costs.iter().sum());
    ui.label(format!("{total} in all"))
        .on_hover_text("Operators are timed one by one, so a frame in a game costs less.");
}

pub fn show(ui: &mut Ui, state: &EditorState) {
    let operators = state.graph.nodes.iter().enumerate().filter(|(_, node)| node.stage.is_some());
    let mut rows = Vec::from_iter(operators.map(|(index, node)| (index, state.cost(node))));
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    let max_cost = rows.first().map_or(0.0, |row| row.1).max(1e-9);
    let height = ui.spacing().interact_size.y;
    ScrollArea::vertical().id_salt("costs").auto_shrink(false).show_rows(ui, height, rows.len(), |ui, shown| {
        for &(node, cost) in &rows[shown] {
            ui.horizontal(|ui| {
                link(ui, state, node);
                cell(ui, 110.0, |ui| {
                    ui.label(style::faint(state.graph.nodes[node].stage.as_deref().unwrap_or_default()))
                });
                cell(ui, 80.0, |ui| ui.monospace(style::format_cost(cost)));
                let (bar, _) = ui.allocate_exact_size(
                    vec2((ui.available_width() - 16.0).max(0.0) * cost / max_cost, 10.0),
                    Sense::hover(),
                );
                ui.painter().rect_filled(bar, 2.0, style::BLUE);
            });
        }
    });
}
