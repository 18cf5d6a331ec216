//! W, A, S and D as a game's stick.

use eframe::egui::{Key, Ui};
use kinerig::InputKind;
use kinerig::glam::{Quat, Vec3};

use super::camera::Camera;
use crate::model::{Command, EditorState};

/// Metres a second, without Shift and with it.
const SPEEDS: [f32; 2] = [1.3, 3.8];
/// Radians a second.
const TURN_RATE: f32 = 6.0;

#[derive(Default)]
pub struct Steering {
    /// Whether a key was down in the last frame. Until one is, the inputs are left to their controls.
    was_held: bool,
}

/// The input that is wired to a velocity, or is named so.
fn velocity_input(state: &EditorState) -> Option<&str> {
    let wires = state.graph.nodes.iter().flat_map(|node| &node.wires).filter(|wire| wire.port == "velocity");
    let wired =
        wires.map(|wire| &state.graph.nodes[wire.source]).filter(|node| node.kind() == "input").map(|node| node.name());
    let is_vector = |name: &&str| {
        state.playback.rig.inputs().iter().any(|input| input.name == *name && input.kind.ty() == kinerig::Type::Vec3)
    };
    wired.chain(["velocity"]).find(is_vector)
}

impl Steering {
    /// Sets the rig's velocity input, else its `speed` and `turn`. With neither, it moves the root directly.
    pub fn steer(&mut self, ui: &Ui, state: &EditorState, camera: &Camera, has_keyboard: bool) {
        let (stick, speed, dt) = ui.input(|input| {
            let down = |key| f32::from(has_keyboard && !input.modifiers.command && input.key_down(key));
            let stick = Vec3::new(down(Key::D) - down(Key::A), 0.0, down(Key::S) - down(Key::W));
            (stick, SPEEDS[usize::from(input.modifiers.shift)], input.stable_dt.min(0.1) * state.speed)
        });
        let is_held = stick != Vec3::ZERO;
        let was_held = std::mem::replace(&mut self.was_held, stick != Vec3::ZERO);
        if is_held && !was_held {
            state.send(Command::Play(true));
        } else if !was_held || !state.playback.is_live() {
            return;
        }
        let to_host = state.resources.to_world.inverse();
        let world = camera.heading() * stick.normalize_or_zero() * speed;
        let has = |name: &str| {
            state.playback.rig.inputs().iter().any(|input| {
                input.name == name && input.kind != InputKind::Asset && input.kind.ty() == kinerig::Type::Float
            })
        };
        if let Some(name) = velocity_input(state) {
            // Only a direction is in the host's unit and axes.
            let is_hosts = state
                .playback
                .rig
                .inputs()
                .iter()
                .any(|input| input.name == name && input.kind == InputKind::Direction);
            state.send(Command::Input(
                name.to_owned(),
                if is_hosts { to_host.transform_vector3(world) } else { world }.into(),
            ));
        } else if has("speed") {
            state.send(Command::Input("speed".into(), (speed * f32::from(stick.z < 0.0)).into()));
            has("turn").then(|| state.send(Command::Input("turn".into(), (0.0 - stick.x).into())));
        } else if is_held {
            let ahead = state.resources.to_world.transform_vector3(
                state.playback.shown_character().root().rotation() * to_host.transform_vector3(Vec3::Z),
            );
            let angle = ahead.cross(world).y.atan2(ahead.dot(world)).clamp(-TURN_RATE * dt, TURN_RATE * dt);
            let up = to_host.transform_vector3(Vec3::Y).normalize() * to_host.matrix3.determinant().signum();
            state.send(Command::MoveRoot(to_host.transform_vector3(world * dt), Quat::from_axis_angle(up, angle)));
        }
    }
}
