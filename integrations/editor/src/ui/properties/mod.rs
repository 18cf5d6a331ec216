//! Whatever is selected, with a field for each of its attributes.

mod curve;
mod form;
mod joint;
mod scrub;

use eframe::egui::{Grid, RichText, ScrollArea, Slider, Ui};
use kinerig::ReadingRole;

use self::form::Form;
use super::fields::{Choice, picker};
use super::inputs::plot_button;
use super::style;
use crate::model::{Command, Edit, EditorState, Node, Probe, Selection, is_mirrored};

const GUIDE: &str = "Click a node, a stage or a joint to edit it.\n\nDrag from an output to a port to wire them. Drag the \
    name of a field to change its number.\n\nW, A, S and D steer, and Shift runs. Space pauses, and the arrow keys step.";

#[derive(Default)]
pub struct Properties {
    curve: curve::Curve,
}

fn heading(ui: &mut Ui, title: &str, help: &str) {
    ui.label(RichText::new(title).size(16.0).strong());
    if !help.is_empty() {
        ui.label(style::faint(help.replace('`', "")));
    }
    ui.add_space(2.0);
}

/// What can be done to a node as a whole.
fn actions(ui: &mut Ui, state: &EditorState, node: &Node) {
    let graph = &state.graph;
    if let Some(group) = node.group
        && ui.button(format!("From {}", graph.nodes[group].title())).clicked()
    {
        state.send(Command::Select(Selection::Node(graph.nodes[group].handle.clone())));
    }
    let Some(address) = &node.address else { return };
    let is_mirrored = graph.source_element(&[]).is_some_and(|root| is_mirrored(root, address));
    let can_mirror = !is_mirrored && (node.stage.is_some() || matches!(node.kind(), "joint" | "use"));
    if can_mirror && ui.button("Mirror").on_hover_text("Have it on the other side too").clicked() {
        state.send(Command::Edit(Edit::Mirror(address.clone())));
    }
    if node.stage.is_some() && node.group.is_none() && graph.stages.len() > 1 {
        let others = || {
            graph
                .stages
                .iter()
                .filter(|name| !name.is_empty() && Some(*name) != node.stage.as_ref())
                .map(Choice::plain)
                .collect()
        };
        let stage = picker(ui, ("Move to ⏷", "Move to a stage"), others);
        stage.into_iter().for_each(|stage| state.send(Command::Edit(Edit::Move(address.clone(), stage))));
    }
    if ui.button("Delete").clicked() {
        state.send(Command::Edit(Edit::Delete(address.clone())));
    }
}

fn readings(ui: &mut Ui, state: &EditorState, node: &Node) {
    let mut readings = state.readings(node).filter(|reading| reading.role == ReadingRole::Output).peekable();
    if readings.peek().is_some() {
        ui.separator();
    }
    Grid::new("readings").striped(true).min_col_width(20.0).show(ui, |ui| {
        for reading in readings {
            plot_button(ui, state, Probe::of(&node.key, &reading));
            ui.label(reading.name);
            ui.label(
                style::faint(style::format_value(reading.value, reading.unit))
                    .color(style::type_color(reading.value.ty())),
            );
            ui.end_row();
        }
    });
}

fn stage(ui: &mut Ui, state: &EditorState, name: &str) {
    let graph = &state.graph;
    let character = state.playback.shown_character();
    heading(ui, &format!("stage {name}"), graph.registry.describe("stage").map_or("", |own| own.help));
    if let Some((stage, mut weight)) =
        character.rig().stage(name).and_then(|stage| Some((stage, character.stage_weight(stage).ok()?)))
    {
        let slider = ui
            .add(Slider::new(&mut weight, 0.0..=1.0).text("host's weight"))
            .on_hover_text("It is not saved in the rig.");
        if slider.changed() {
            state.send(Command::StageWeight(stage, weight));
        }
    }
    let is_this_stage = |address: &&Vec<usize>| {
        graph.source_element(address).is_some_and(|e| e.name() == "stage" && e.attribute("name") == Some(name))
    };
    for address in graph.starts.values().filter(is_this_stage) {
        ui.separator();
        Form::editable(state, address, None).into_iter().for_each(|form| form.show(ui));
        if ui.button("Delete, with all that it holds").clicked() {
            state.send(Command::Edit(Edit::Delete(address.clone())));
        }
    }
}

impl Properties {
    fn node(&mut self, ui: &mut Ui, state: &EditorState, index: usize) {
        let node = &state.graph.nodes[index];
        heading(ui, &node.title(), node.descriptor.map_or("", |own| own.help));
        ui.horizontal_wrapped(|ui| actions(ui, state, node));
        let note = match (&node.address, node.places.first()) {
            (None, Some(place)) => {
                format!("It is written in {}, line {}, and is edited there.", place.file, place.line)
            }
            _ if node.is_mirror_copy => "This is a mirrored copy. The fields are those of its original.".to_owned(),
            _ if node.group.is_some() => "It is part of a template, whose every use follows these fields.".to_owned(),
            _ => String::new(),
        };
        if !note.is_empty() {
            ui.colored_label(style::WARNING, note);
        }
        let written = node.address.as_ref().and_then(|address| Form::editable(state, address, Some(node)));
        let form = written.unwrap_or_else(|| Form::read_only(state, node));
        for problem in
            state.graph.problems.iter().filter(|problem| problem.nodes.contains(&index) && !form.shows(problem))
        {
            form::show_problem(ui, problem);
        }
        ui.separator();
        if node.kind() == "curve" {
            self.curve.show(ui, state, node);
        }
        form.show(ui);
        readings(ui, state, node);
        if node.kind() == "joint" {
            ui.separator();
            joint::show(ui, state, node.name());
        }
    }

    pub fn show(&mut self, ui: &mut Ui, state: &EditorState) {
        let salt = if let Selection::Node(name) | Selection::Stage(name) | Selection::Joint(name) = &state.selection {
            name
        } else {
            ""
        };
        ui.push_id(salt, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| match (&state.selection, state.selected_node()) {
                (_, Some(node)) => self.node(ui, state, node),
                (Selection::Stage(name), _) => stage(ui, state, name),
                (Selection::Joint(name), _) => {
                    heading(ui, &format!("bone {name}"), "");
                    joint::show(ui, state, name);
                }
                _ => {
                    heading(ui, "rig", GUIDE);
                    ui.separator();
                    Form::editable(state, &[], None).into_iter().for_each(|form| form.attributes(ui));
                }
            })
        });
    }
}
