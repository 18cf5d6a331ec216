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
use super::look;
use crate::model::{Command, Desk, Edit, Node, Probe, Selection, is_mirrored};

const GUIDE: &str = "Click a node, a stage or a joint to edit it.\n\nDrag from an output to a port to wire them. Drag the \
    name of a field to change its number.\n\nW, A, S and D steer, and Shift runs. Space pauses, and the arrow keys step.";

#[derive(Default)]
pub struct Properties {
    curve: curve::Curve,
}

fn heading(ui: &mut Ui, title: &str, help: &str) {
    ui.label(RichText::new(title).size(16.0).strong());
    if !help.is_empty() {
        ui.label(look::faint(help.replace('`', "")));
    }
    ui.add_space(2.0);
}

/// What can be done to a node as a whole.
fn actions(ui: &mut Ui, desk: &Desk, node: &Node) {
    let outline = &desk.outline;
    if let Some(group) = node.group
        && ui.button(format!("From {}", outline.nodes[group].title())).clicked()
    {
        desk.send(Command::Select(Selection::Node(outline.nodes[group].handle.clone())));
    }
    let Some(address) = &node.address else { return };
    let is_mirrored = outline.written(&[]).is_some_and(|root| is_mirrored(root, address));
    let can_mirror = !is_mirrored && (node.stage.is_some() || matches!(node.kind(), "joint" | "use"));
    if can_mirror && ui.button("Mirror").on_hover_text("Have it on the other side too").clicked() {
        desk.send(Command::Edit(Edit::Mirror(address.clone())));
    }
    if node.stage.is_some() && node.group.is_none() && outline.stages.len() > 1 {
        let others = || {
            outline
                .stages
                .iter()
                .filter(|name| !name.is_empty() && Some(*name) != node.stage.as_ref())
                .map(Choice::plain)
                .collect()
        };
        let stage = picker(ui, ("Move to ⏷", "Move to a stage"), others);
        stage.into_iter().for_each(|stage| desk.send(Command::Edit(Edit::Move(address.clone(), stage))));
    }
    if ui.button("Delete").clicked() {
        desk.send(Command::Edit(Edit::Delete(address.clone())));
    }
}

fn readings(ui: &mut Ui, desk: &Desk, node: &Node) {
    let mut readings = desk.readings(node).filter(|reading| reading.role == ReadingRole::Output).peekable();
    if readings.peek().is_some() {
        ui.separator();
    }
    Grid::new("readings").striped(true).min_col_width(20.0).show(ui, |ui| {
        for reading in readings {
            plot_button(ui, desk, Probe::of(&node.key, &reading));
            ui.label(reading.name);
            ui.label(look::faint(look::value(reading.value, reading.unit)).color(look::of_type(reading.value.ty())));
            ui.end_row();
        }
    });
}

fn stage(ui: &mut Ui, desk: &Desk, name: &str) {
    let (outline, character) = (&desk.outline, desk.theatre.shown());
    heading(ui, &format!("stage {name}"), outline.registry.describe("stage").map_or("", |own| own.help));
    if let Some((stage, mut weight)) =
        character.rig().stage(name).and_then(|stage| Some((stage, character.stage_weight(stage).ok()?)))
    {
        let slider = ui
            .add(Slider::new(&mut weight, 0.0..=1.0).text("host's weight"))
            .on_hover_text("It is not saved in the rig.");
        if slider.changed() {
            desk.send(Command::StageWeight(stage, weight));
        }
    }
    let is_it = |address: &&Vec<usize>| {
        outline.written(address).is_some_and(|e| e.name() == "stage" && e.attribute("name") == Some(name))
    };
    for address in outline.starts.values().filter(is_it) {
        ui.separator();
        Form::written(desk, address, None).into_iter().for_each(|form| form.show(ui));
        if ui.button("Delete, with all that it holds").clicked() {
            desk.send(Command::Edit(Edit::Delete(address.clone())));
        }
    }
}

impl Properties {
    fn node(&mut self, ui: &mut Ui, desk: &Desk, index: usize) {
        let node = &desk.outline.nodes[index];
        heading(ui, &node.title(), node.descriptor.map_or("", |own| own.help));
        ui.horizontal_wrapped(|ui| actions(ui, desk, node));
        let note = match (&node.address, node.places.first()) {
            (None, Some(place)) => {
                format!("It is written in {}, line {}, and is edited there.", place.file, place.line)
            }
            _ if node.is_twin => "This is a mirrored copy. The fields are those of its original.".to_owned(),
            _ if node.group.is_some() => "It is part of a template, whose every use follows these fields.".to_owned(),
            _ => String::new(),
        };
        if !note.is_empty() {
            ui.colored_label(look::WARNING, note);
        }
        let written = node.address.as_ref().and_then(|address| Form::written(desk, address, Some(node)));
        let form = written.unwrap_or_else(|| Form::fixed(desk, node));
        for problem in
            desk.outline.problems.iter().filter(|problem| problem.nodes.contains(&index) && !form.shows(problem))
        {
            form::complain(ui, problem);
        }
        ui.separator();
        if node.kind() == "curve" {
            self.curve.show(ui, desk, node);
        }
        form.show(ui);
        readings(ui, desk, node);
        if node.kind() == "joint" {
            ui.separator();
            joint::show(ui, desk, node.name());
        }
    }

    pub fn show(&mut self, ui: &mut Ui, desk: &Desk) {
        let salt = if let Selection::Node(name) | Selection::Stage(name) | Selection::Joint(name) = &desk.selection {
            name
        } else {
            ""
        };
        ui.push_id(salt, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| match (&desk.selection, desk.selected_node()) {
                (_, Some(node)) => self.node(ui, desk, node),
                (Selection::Stage(name), _) => stage(ui, desk, name),
                (Selection::Joint(name), _) => {
                    heading(ui, &format!("bone {name}"), "");
                    joint::show(ui, desk, name);
                }
                _ => {
                    heading(ui, "rig", GUIDE);
                    ui.separator();
                    Form::written(desk, &[], None).into_iter().for_each(|form| form.attributes(ui));
                }
            })
        });
    }
}
