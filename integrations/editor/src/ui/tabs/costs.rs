//! The time that each operator took.

use eframe::egui::{ScrollArea, Sense, Ui, vec2};

use super::table::{cell, link};
use crate::model::Desk;
use crate::ui::look;

pub fn total(ui: &mut Ui, desk: &Desk) {
    let total = look::cost(desk.theatre.costs.iter().sum());
    ui.label(format!("{total} in all"))
        .on_hover_text("Operators are timed one by one, so a frame in a game costs less.");
}

pub fn show(ui: &mut Ui, desk: &Desk) {
    let operators = desk.outline.nodes.iter().enumerate().filter(|(_, node)| node.stage.is_some());
    let mut rows = Vec::from_iter(operators.map(|(index, node)| (index, desk.cost(node))));
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (most, height) = (rows.first().map_or(0.0, |row| row.1).max(1e-9), ui.spacing().interact_size.y);
    ScrollArea::vertical().id_salt("costs").auto_shrink(false).show_rows(ui, height, rows.len(), |ui, shown| {
        for &(node, cost) in &rows[shown] {
            ui.horizontal(|ui| {
                link(ui, desk, node);
                cell(ui, 110.0, |ui| {
                    ui.label(look::faint(desk.outline.nodes[node].stage.as_deref().unwrap_or_default()))
                });
                cell(ui, 80.0, |ui| ui.monospace(look::cost(cost)));
                let (bar, _) = ui.allocate_exact_size(
                    vec2((ui.available_width() - 16.0).max(0.0) * cost / most, 10.0),
                    Sense::hover(),
                );
                ui.painter().rect_filled(bar, 2.0, look::BLUE);
            });
        }
    });
}
