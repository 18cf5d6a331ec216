//! Every value of the shown frame.

use eframe::egui::{ScrollArea, TextEdit, Ui};
use kinerig::{Reading, ReadingRole, Unit};

use super::table::{cell, link};
use crate::model::{EditorState, Probe};
use crate::ui::inputs::plot_button;
use crate::ui::style;

enum Row<'a> {
    Port(usize, Reading<'a>),
    /// What the host gets: its kind, its name and its value.
    Result(&'static str, &'a str, String),
}

pub fn filter(ui: &mut Ui, text: &mut String) {
    ui.add(TextEdit::singleline(text).hint_text("Narrow by name").desired_width(220.0))
        .accessible_name("Narrow the values");
}

pub fn show(ui: &mut Ui, state: &EditorState, filter: &str) {
    let character = state.playback.shown_character();
    let filter = filter.to_lowercase();
    let rig = character.rig();
    let passes = |texts: [&str; 3]| {
        filter.split_whitespace().all(|word| texts.iter().any(|text| text.to_lowercase().contains(word)))
    };

    let mut rows = Vec::from_iter(character.states().map(|name| Row::Result("state", name, String::new())));
    let outputs = rig.outputs().iter().zip(character.outputs());
    rows.extend(
        outputs.map(|(output, value)| Row::Result("output", &output.name, style::format_value(value, Unit::None))),
    );
    for (index, node) in state.graph.nodes.iter().enumerate() {
        let readings =
            state.readings(node).filter(|reading| matches!(reading.role, ReadingRole::Input | ReadingRole::Output));
        rows.extend(readings.map(|reading| Row::Port(index, reading)));
    }
    let morphs = rig.skeleton().morphs().iter().zip(character.morphs());
    rows.extend(morphs.map(|(morph, weight)| Row::Result("morph", &morph.name, style::format_number(*weight))));
    let fired = |event: &str| character.events().any(|fired| fired == event).to_string();
    rows.extend(rig.events().map(|event| Row::Result("event", event, fired(event))));
    rows.retain(|row| match row {
        Row::Port(node, reading) => {
            passes([state.graph.nodes[*node].kind(), state.graph.nodes[*node].name(), reading.name])
        }
        Row::Result(kind, name, _) => passes([kind, name, ""]),
    });

    let height = ui.spacing().interact_size.y;
    ScrollArea::vertical().id_salt("values").auto_shrink(false).show_rows(ui, height, rows.len(), |ui, shown| {
        for row in &rows[shown] {
            ui.horizontal(|ui| match row {
                Row::Port(node, reading) => {
                    link(ui, state, *node);
                    cell(ui, 26.0, |ui| {
                        ui.label(style::faint(if reading.role == ReadingRole::Input { "in" } else { "out" }))
                    });
                    cell(ui, 140.0, |ui| ui.label(reading.name));
                    cell(ui, 200.0, |ui| ui.monospace(style::format_value(reading.value, reading.unit)));
                    plot_button(ui, state, Probe::of(&state.graph.nodes[*node].key, reading));
                }
                Row::Result(kind, name, value) => {
                    cell(ui, 448.0, |ui| ui.label(format!("{kind} {name}")));
                    ui.monospace(value);
                }
            });
        }
    });
}
