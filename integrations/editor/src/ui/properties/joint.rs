//! A joint in the shown frame, and the operators that touch it.

use eframe::egui::Ui;
use kinerig::glam::{Quat, Vec3};
use kinerig::{OperatorInfo, Unit};

use crate::model::{Command, Desk, blank};
use crate::ui::{graph, inputs, look};

fn operators(ui: &mut Ui, desk: &Desk, title: &str, touches: impl Fn(&OperatorInfo) -> bool) {
    let operators = desk.theatre.shown().rig().operators();
    let is_one = |key: &str| desk.theatre.operator(key).and_then(|index| operators.get(index)).is_some_and(&touches);
    let nodes = desk.outline.nodes.iter().enumerate().filter(|(_, node)| node.stage.is_some() && is_one(&node.key));
    for (rank, (index, node)) in nodes.enumerate() {
        if rank == 0 {
            ui.label(look::faint(title));
        }
        if ui.link(node.title()).accessible_name(format!("{title} {}", node.title())).clicked() {
            desk.send(Command::Reveal(index));
        }
    }
}

pub fn show(ui: &mut Ui, desk: &Desk, name: &str) {
    let character = desk.theatre.shown();
    let skeleton = character.rig().skeleton();
    let Some(index) = skeleton.find(name) else { return };
    let (joint, now) = (&skeleton.joints()[index], character.local_pose()[index]);
    let (turn, unit) = (joint.rest.rotation().inverse() * now.rotation(), desk.subject.to_world.x_axis.length());
    let angle = 2.0 * turn.xyz().length().atan2(turn.w.abs());
    ui.label(format!("Turned {:.1}° from rest: {}", angle.to_degrees(), look::value(turn.into(), Unit::Angle)));
    ui.label(format!(
        "Moved {}",
        look::value(((now.translation() - joint.rest.translation()) * unit).into(), Unit::Length)
    ));
    if !now.scale().abs_diff_eq(Vec3::ONE, 1e-4) {
        ui.label(format!("Scale {}", look::value(now.scale().into(), Unit::None)));
    }
    if index < character.rig().host_joints() && !character.rig().helpers().contains(&index) {
        ui.horizontal(|ui| {
            ui.label("Turn it").on_hover_text("Added to the host's pose, as by its rings. It is not saved in the rig.");
            let own = desk.host.turns.get(name).copied().unwrap_or(Quat::IDENTITY);
            inputs::angles(ui, "Turn about", own)
                .into_iter()
                .for_each(|turn| desk.send(Command::Turn(name.to_owned(), turn)));
        });
    }
    if ui.button("Add a helper joint here").clicked() {
        desk.outline.registry.describe("joint").into_iter().for_each(|joint| graph::add(desk, (blank(joint), None)));
    }
    let names = |joints: &[String]| joints.iter().any(|joint| joint == name);
    operators(ui, desk, "Driven by", |operator| names(&operator.writes));
    operators(ui, desk, "Read by", |operator| names(&operator.reads));
}
