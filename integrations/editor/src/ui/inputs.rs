//! A control for each thing that the host gives the rig.

use eframe::egui::{Checkbox, ComboBox, DragValue, Grid, ScrollArea, Slider, SliderClamping, Ui};
use kinerig::glam::{EulerRot, Quat, Vec3};
use kinerig::{Input, InputKind, Unit, Value};

use super::fields::{Choice, Field, FieldKind, picker};
use super::files::{FileMenu, PathPurpose};
use super::style;
use crate::model::{Command, EditorState, Probe};

/// Three draggable numbers. Returns the vector if one has changed.
pub fn drag_vec3(ui: &mut Ui, name: &str, mut numbers: Vec3, (speed, suffix): (f32, &str)) -> Option<Vec3> {
    let mut has_changed = false;
    for (index, axis) in ["x", "y", "z"].into_iter().enumerate() {
        let drag = DragValue::new(&mut numbers[index]).speed(speed).max_decimals(2).suffix(suffix);
        has_changed |= ui.add_sized([58.0, 18.0], drag).accessible_name(format!("{name} {axis}")).changed();
    }
    (has_changed && numbers.is_finite()).then_some(numbers)
}

/// Draggable Euler angles. Returns the rotation if one has changed.
pub fn drag_euler(ui: &mut Ui, name: &str, rotation: Quat) -> Option<Quat> {
    let degrees = Vec3::from_slice(&style::components(rotation.into(), Unit::Angle).0) + 0.0;
    let [x, y, z] = drag_vec3(ui, name, degrees, (0.5, "°"))?.to_array().map(f32::to_radians);
    Some(Quat::from_euler(EulerRot::XYZEx, x, y, z))
}

/// A button that starts and stops plotting a value.
pub fn plot_button(ui: &mut Ui, state: &EditorState, probe: Probe) {
    let button = ui.selectable_label(state.playback.plotted.contains(&probe), "📈").on_hover_text("Plot over time");
    if button.accessible_name(format!("Plot {}", probe.label())).clicked() {
        state.send(Command::Plot(probe));
    }
}

/// Gives the input's new value.
fn control(ui: &mut Ui, state: &EditorState, input: &Input, value: Value) -> Option<Value> {
    let name = input.name.as_str();
    match (input.kind, value) {
        (InputKind::Trigger, _) => {
            ui.button("Fire").accessible_name(format!("Fire {name}")).clicked().then_some(true.into())
        }
        (InputKind::Choice, _) => {
            let was = value.floats()[0] as usize;
            let mut index = value.floats()[0] as usize;
            let option = |index: usize| input.options.get(index).cloned().unwrap_or_default();
            ComboBox::from_id_salt(name).show_index(ui, &mut index, input.options.len(), option).accessible_name(name);
            (index != was).then_some((index as f32).into())
        }
        (_, Value::Bool(mut is_on)) => {
            ui.add(Checkbox::without_text(&mut is_on)).accessible_name(name).changed().then_some(is_on.into())
        }
        (_, Value::Vec3(vector)) => {
            let unit = if matches!(input.kind, InputKind::Position | InputKind::Direction) {
                state.resources.to_world.x_axis.length()
            } else {
                1.0
            };
            drag_vec3(ui, name, vector, (0.01 / unit, "")).map(Value::from)
        }
        (_, Value::Quat(rotation)) => drag_euler(ui, name, rotation).map(Value::from),
        _ => {
            // Inputs declare no range, so the slider guesses one. The number field beside it is unbounded.
            let mut x = value.floats()[0];
            let default = input.default.floats()[0];
            let limit = if name == "speed" { 5.0 } else { (2.0 * default.abs()).max(1.0).ceil() };
            let range = if default < 0.0 || name == "turn" { -limit } else { 0.0 }..=limit;
            ui.spacing_mut().slider_width = 122.0;
            let slider = ui.add(Slider::new(&mut x, range).clamping(SliderClamping::Never).show_value(false));
            let number = ui.add_sized([58.0, 18.0], DragValue::new(&mut x).speed(0.01).max_decimals(3));
            let has_changed =
                slider.accessible_name(name).changed() | number.accessible_name(format!("{name} value")).changed();
            (has_changed && x.is_finite()).then_some(x.into())
        }
    }
}

fn asset(ui: &mut Ui, state: &EditorState, files: &FileMenu, name: &str) {
    let file = state.host.assets.get(name).and_then(|path| path.file_name());
    if ui.button(file.map_or("Choose a file…".into(), |file| file.to_string_lossy())).clicked() {
        files.browse(PathPurpose::Asset(name.to_owned()));
    }
    if file.is_some() && ui.button("✖").accessible_name(format!("Clear {name}")).clicked() {
        state.send(Command::Asset(name.to_owned(), None));
    }
}

fn host(ui: &mut Ui, state: &EditorState, files: &FileMenu) {
    let choice = |label: &str, value| Choice { label: label.to_owned(), help: String::new(), value };
    let clips = || {
        let own = state.resources.options().clips.iter().map(|clip| choice(&clip.name, Some(Some(clip.name.clone()))));
        [choice("Rest pose", Some(None))].into_iter().chain(own).chain([choice("From a file…", None)]).collect()
    };
    let caption = format!("Clip: {} ⏷", state.host.clip.as_ref().map_or("none", |clip| &clip.name));
    match picker(ui, (&caption, "Clip"), clips) {
        Some(Some(clip)) => state.send(Command::Clip(clip)),
        Some(None) => files.browse(PathPurpose::Clip),
        None => {}
    }
    let mut lod = state.playback.shown_character().lod();
    let drag = ui.add(DragValue::new(&mut lod).range(0..=15).clamp_existing_to_range(false).speed(0.05).prefix("LOD "));
    if drag.accessible_name("Level of detail").changed() {
        state.send(Command::Lod(lod));
    }
    if state.resources.is_recorded() {
        return;
    }
    let grounds = || {
        let kinds = [("Level", ""), ("Slope", "slope:15"), ("Stairs", "stairs:0.15,0.3")];
        let kinds = kinds.into_iter().map(|(label, text)| choice(label, Some(Some(text.to_owned()))));
        kinds.chain([choice("From a file…", None)]).collect()
    };
    match picker(ui, ("Ground ⏷", "Kinds of ground"), grounds) {
        Some(Some(text)) => state.send(Command::Ground(text.unwrap_or_default())),
        Some(None) => files.browse(PathPurpose::Ground),
        None => {}
    }
    let text = state.host.ground.as_ref().map_or("", |(text, _)| text);
    Field { name: "Ground", text, hint: "level", kind: FieldKind::Line }.show(ui, Command::Ground);
}

pub fn show(ui: &mut Ui, state: &EditorState, files: &FileMenu) {
    ui.horizontal(|ui| host(ui, state, files));
    ui.separator();
    let character = state.playback.shown_character();
    let rig = character.rig();
    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
        if rig.inputs().is_empty() {
            ui.label(style::faint("This rig has no inputs."));
        }
        Grid::new("inputs").striped(true).min_col_width(20.0).show(ui, |ui| {
            for input in rig.inputs() {
                let name = &input.name;
                let is_asset = input.kind == InputKind::Asset;
                let value = rig.input(name).or(rig.curve(name)).and_then(|id| character.input(id).ok());
                ui.label(name);
                ui.horizontal(|ui| match value.filter(|_| !is_asset) {
                    Some(value) => control(ui, state, input, value)
                        .into_iter()
                        .for_each(|new| state.send(Command::Input(name.clone(), new))),
                    None => asset(ui, state, files, name),
                });
                ui.label(style::faint(input.kind.name()));
                if !is_asset {
                    plot_button(ui, state, Probe::Input(name.clone()));
                    if ui
                        .small_button("↺")
                        .on_hover_text("Back to its default")
                        .accessible_name(format!("Reset {name}"))
                        .clicked()
                    {
                        state.send(Command::Input(name.clone(), input.default));
                    }
                }
                ui.end_row();
            }
        });
    });
}
