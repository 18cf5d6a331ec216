//! Every value of the shown frame.

use eframe::egui::{ScrollArea, TextEdit, Ui};
use kinerig::{Reading, ReadingRole, Unit};

use super::table::{cell, link};
use crate::model::{Desk, Probe};
use crate::ui::inputs::plot_button;
use crate::ui::look;

enum Row<'a> {
    Port(usize, Reading<'a>),
    /// What the host gets: its kind, its name and its value.
    Result(&'static str, &'a str, String),
}

pub fn filter(ui: &mut Ui, text: &mut String) {
    ui.add(TextEdit::singleline(text).hint_text("Narrow by name").desired_width(220.0))
        .accessible_name("Narrow the values");
}

pub fn show(ui: &mut Ui, desk: &Desk, filter: &str) {
    let (character, filter) = (desk.theatre.shown(), filter.to_lowercase());
    let rig = character.rig();
    let passes = |texts: [&str; 3]| {
        filter.split_whitespace().all(|word| texts.iter().any(|text| text.to_lowercase().contains(word)))
    };

    let mut rows = Vec::from_iter(character.states().map(|state| Row::Result("state", state, String::new())));
    let outputs = rig.outputs().iter().zip(character.outputs());
    rows.extend(outputs.map(|(output, value)| Row::Result("output", &output.name, look::value(value, Unit::None))));
    for (index, node) in desk.outline.nodes.iter().enumerate() {
        let readings =
            desk.readings(node).filter(|reading| matches!(reading.role, ReadingRole::Input | ReadingRole::Output));
        rows.extend(readings.map(|reading| Row::Port(index, reading)));
    }
    let morphs = rig.skeleton().morphs().iter().zip(character.morphs());
    rows.extend(morphs.map(|(morph, weight)| Row::Result("morph", &morph.name, look::number(*weight))));
    let fired = |event: &str| character.events().any(|fired| fired == event).to_string();
    rows.extend(rig.events().map(|event| Row::Result("event", event, fired(event))));
    rows.retain(|row| match row {
        Row::Port(node, reading) => {
            passes([desk.outline.nodes[*node].kind(), desk.outline.nodes[*node].name(), reading.name])
        }
        Row::Result(kind, name, _) => passes([kind, name, ""]),
    });

    let height = ui.spacing().interact_size.y;
    ScrollArea::vertical().id_salt("values").auto_shrink(false).show_rows(ui, height, rows.len(), |ui, shown| {
        for row in &rows[shown] {
            ui.horizontal(|ui| match row {
                Row::Port(node, reading) => {
                    link(ui, desk, *node);
                    cell(ui, 26.0, |ui| {
                        ui.label(look::faint(if reading.role == ReadingRole::Input { "in" } else { "out" }))
                    });
                    cell(ui, 140.0, |ui| ui.label(reading.name));
                    cell(ui, 200.0, |ui| ui.monospace(look::value(reading.value, reading.unit)));
                    plot_button(ui, desk, Probe::of(&desk.outline.nodes[*node].key, reading));
                }
                Row::Result(kind, name, value) => {
                    cell(ui, 448.0, |ui| ui.label(format!("{kind} {name}")));
                    ui.monospace(value);
                }
            });
        }
    });
}
