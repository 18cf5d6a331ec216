//! A joint in the shown frame, and the operators that touch it.

use eframe::egui::Ui;
use kinerig::glam::{Quat, Vec3};
use kinerig::{OperatorInfo, Unit};

use crate::model::{Command, EditorState, blank_element, rest_axis_lengths};
use crate::ui::{graph, inputs, style};

fn operators(ui: &mut Ui, state: &EditorState, title: &str, touches: impl Fn(&OperatorInfo) -> bool) {
    let operators = state.playback.shown_character().rig().operators();
    let is_one = |key: &str| state.playback.operator(key).and_then(|index| operators.get(index)).is_some_and(&touches);
    let nodes = state.graph.nodes.iter().enumerate().filter(|(_, node)| node.stage.is_some() && is_one(&node.key));
    for (rank, (index, node)) in nodes.enumerate() {
        if rank == 0 {
            ui.label(style::faint(title));
        }
        if ui.link(node.title()).accessible_name(format!("{title} {}", node.title())).clicked() {
            state.send(Command::Reveal(index));
        }
    }
}

pub fn show(ui: &mut Ui, state: &EditorState, name: &str) {
    let character = state.playback.shown_character();
    let skeleton = character.rig().skeleton();
    let Some(index) = skeleton.find(name) else { return };
    let joint = &skeleton.joints()[index];
    let now = character.local_pose()[index];
    let turn = joint.rest.rotation().inverse() * now.rotation();
    let unit = state.resources.to_world.x_axis.length();
    let angle = 2.0 * turn.xyz().length().atan2(turn.w.abs());
    ui.label(format!("Turned {:.1}° from rest: {}", angle.to_degrees(), style::format_value(turn.into(), Unit::Angle)));
    let axis_lengths = joint.parent.map_or(Vec3::ONE, |parent| rest_axis_lengths(skeleton, parent));
    let moved = (now.translation() - joint.rest.translation()) * axis_lengths * unit;
    ui.label(format!("Moved {}", style::format_value(moved.into(), Unit::Length)));
    if !now.scale().abs_diff_eq(Vec3::ONE, 1e-4) {
        ui.label(format!("Scale {}", style::format_value(now.scale().into(), Unit::None)));
    }
    if index < character.rig().host_joints() && !character.rig().helpers().contains(&index) {
        ui.horizontal(|ui| {
            ui.label("Turn it").on_hover_text("Added to the host's pose, as by its rings. It is not saved in the rig.");
            let own = state.host.rotation_offsets.get(name).copied().unwrap_or(Quat::IDENTITY);
            inputs::drag_euler(ui, "Turn about", own)
                .into_iter()
                .for_each(|turn| state.send(Command::RotateJoint(name.to_owned(), turn)));
        });
    }
    if ui.button("Add a helper joint here").clicked() {
        state
            .graph
            .registry
            .describe("joint")
            .into_iter()
            .for_each(|joint| graph::add(state, (blank_element(joint), None)));
    }
    let names = |joints: &[String]| joints.iter().any(|joint| joint == name);
    operators(ui, state, "Driven by", |operator| names(&operator.writes));
    operators(ui, state, "Read by", |operator| names(&operator.reads));
}
