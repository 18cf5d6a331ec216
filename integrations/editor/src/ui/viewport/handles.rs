//! What can be dragged in the viewport: targets, and the rings of the selected joint.

use std::f32::consts::TAU;

use eframe::egui::accesskit::Role;
use eframe::egui::{Color32, Pos2, Rect, Response, Sense, Shape, Ui, Vec2, WidgetInfo, vec2};
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::tools::parse_value;
use kinerig::{InputKind, Limits, Reading, ReadingRole, Value};

use super::overlays::Gizmos;
use super::posed::PosedCharacter;
use crate::model::{Command, Edit, EditorState, Node, rest_axis_lengths};
use crate::ui::style;

/// A ring's radius on the screen.
const RING_RADIUS: f32 = 46.0;
const RING_STEPS: usize = 64;

#[derive(Default)]
pub struct Handles {
    /// The axis of the ring being dragged, and the radians per screen point of the drag.
    ring: Option<(usize, Vec2)>,
}

fn hit_area(ui: &Ui, at: Pos2, name: &str) -> Response {
    let response = ui.interact(Rect::from_center_size(at, Vec2::splat(16.0)), ui.scope_id().with(name), Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    response
}

fn diamond(gizmos: &Gizmos, at: Pos2, radius: f32, (fill, edge): (Color32, Color32)) {
    let corners = [vec2(radius, 0.0), vec2(0.0, radius), vec2(-radius, 0.0), vec2(0.0, -radius)];
    gizmos.painter.add(Shape::convex_polygon(corners.map(|corner| at + corner).into(), fill, (1.3, edge)));
}

/// A draggable handle for a point. Returns how far it was dragged. An off-screen handle is drawn at the edge.
fn drag_handle(ui: &Ui, gizmos: &Gizmos, point: Vec3, name: &str) -> Option<Vec3> {
    let seen = gizmos.view.project(point).filter(|at| gizmos.view.rect.contains(*at));
    let towards = || {
        gizmos.view.project(
            gizmos.view.focus
                + (point - gizmos.view.focus).clamp_length_max(0.8 * gizmos.view.eye.distance(gizmos.view.focus)),
        )
    };
    let at = seen.or_else(|| towards().map(|at| gizmos.view.rect.shrink(10.0).clamp(at)))?;
    let response = hit_area(ui, at, &format!("Move {name}"));
    let color = if response.hovered() || response.dragged() { style::SELECTED } else { style::PINK };
    diamond(gizmos, at, 7.0, (if seen.is_some() { color } else { Color32::TRANSPARENT }, color));
    gizmos.label(gizmos.view.rect.with_max_x(gizmos.view.rect.right() - 60.0).clamp(at), name, color);
    let drag = Some(response.drag_delta()).filter(|drag| *drag != Vec2::ZERO)?;
    // Dragging an off-screen handle moves its point into view.
    let start = if seen.is_some() {
        point
    } else {
        gizmos.view.focus + gizmos.view.drag_to_world(gizmos.view.focus, at - gizmos.view.rect.center())
    };
    Some(start - point + gizmos.view.drag_to_world(start, drag))
}

/// A target that is written as a constant, and the space that it is in.
fn constant(
    state: &EditorState,
    posed: &PosedCharacter,
    node: &Node,
    target: &Reading<'_>,
) -> Option<(Vec3, Affine3A)> {
    let is_plain = node.group.is_none() && !node.is_mirror_copy && node.element.attribute("before").is_none();
    let text = state.graph.source_element(node.address.as_ref().filter(|_| is_plain)?)?.attribute(target.name)?;
    let Ok(Value::Vec3(point)) = parse_value(text, &Limits::default()) else { return None };
    let space = match node.element.attribute(&format!("{}-joint", target.name)) {
        Some(joint) => {
            let skeleton = state.playback.shown_character().rig().skeleton();
            let joint = skeleton.find(joint)?;
            let is_local =
                node.element.attribute("lengths").is_some_and(|word| word.trim().eq_ignore_ascii_case("local"));
            let lengths = if is_local { Vec3::ONE } else { rest_axis_lengths(skeleton, joint) };
            posed.joints[joint] * Affine3A::from_scale(lengths.recip()) * state.resources.to_world.inverse()
        }
        None => Affine3A::IDENTITY,
    };
    Some((point, space))
}

fn targets(ui: &Ui, gizmos: &Gizmos, state: &EditorState, posed: &PosedCharacter) {
    let character = state.playback.shown_character();
    let to_world = state.resources.to_world;
    let is_off = |own: Reading<'_>| own.name == "weight" && own.child.is_empty() && own.value == Value::Float(0.0);
    for node in state.graph.nodes.iter().filter(|node| !state.readings(node).any(is_off)) {
        for target in state.readings(node).filter(|reading| reading.role == ReadingRole::Target) {
            let point = posed.placement.transform_point3(Vec3::from_slice(target.value.floats()));
            let Some(((written, space), address)) = constant(state, posed, node, &target).zip(node.address.clone())
            else {
                gizmos
                    .view
                    .project(point)
                    .into_iter()
                    .for_each(|at| diamond(gizmos, at, 5.0, (Color32::TRANSPARENT, style::PINK)));
                continue;
            };
            if let Some(shift) = drag_handle(ui, gizmos, point, &format!("{} {}", node.name(), target.name)) {
                let new = (written + space.inverse().transform_vector3(shift))
                    .to_array()
                    .map(|x| format!("{}", (x * 1e3).round() / 1e3 + 0.0));
                state.send(Command::Drag(Edit::Set(address, target.name.to_owned(), new.join(" "))));
            }
        }
    }
    for input in character.rig().inputs().iter().filter(|input| input.kind == InputKind::Position) {
        let Some(Ok(Value::Vec3(point))) = character.rig().input(&input.name).map(|id| character.input(id)) else {
            continue;
        };
        if let Some(shift) = drag_handle(ui, gizmos, to_world.transform_point3(point), &input.name) {
            state
                .send(Command::Input(input.name.clone(), (point + to_world.inverse().transform_vector3(shift)).into()));
        }
    }
}

impl Handles {
    fn rings(&mut self, ui: &Ui, gizmos: &Gizmos, state: &EditorState, (name, matrix): (&str, Affine3A)) {
        let centre = Vec3::from(matrix.translation);
        let pointer = ui.input(|input| input.pointer.hover_pos());
        let axes = [0, 1, 2].map(|axis| {
            Vec3::from(matrix.matrix3.col(axis)).normalize_or_zero() * RING_RADIUS / gizmos.view.scale(centre)
        });
        for axis in 0..3 {
            let point = |step: usize| {
                let (sin, cos) = (step as f32 * TAU / RING_STEPS as f32).sin_cos();
                centre + axes[(axis + 1) % 3] * cos + axes[(axis + 2) % 3] * sin
            };
            let place = |step: usize| gizmos.view.project(point(step)).unwrap_or_default();
            let least =
                |by: &dyn Fn(usize) -> f32| (0..RING_STEPS).min_by(|&a, &b| by(a).total_cmp(&by(b))).unwrap_or(0);
            // The hit area follows the pointer along the ring, so that the whole ring can be grabbed.
            let near = pointer.map(|pointer| (least(&|step| place(step).distance(pointer)), pointer));
            let near = near.filter(|(step, pointer)| place(*step).distance(*pointer) < 7.0).map(|(step, _)| step);
            let step = near.unwrap_or_else(|| least(&|step| point(step).distance(gizmos.view.eye)));
            let response = hit_area(ui, place(step), &format!("Ring {}", ["x", "y", "z"][axis]));
            let width = if response.hovered() || response.dragged() { 3.0 } else { 1.4 };
            gizmos.line((0..=RING_STEPS).map(point), (width, style::AXES[axis]));
            if response.drag_started() {
                self.ring = Some((axis, (place(step + 1) - place(step)).normalized() / RING_RADIUS));
            }
            let angle = self
                .ring
                .filter(|ring| ring.0 == axis)
                .map_or(0.0, |(_, radians_per_point)| response.drag_delta().dot(radians_per_point));
            if angle != 0.0 {
                let was = state.host.rotation_offsets.get(name).copied().unwrap_or(Quat::IDENTITY);
                state.send(Command::RotateJoint(
                    name.to_owned(),
                    (was * Quat::from_axis_angle(Vec3::AXES[axis], angle)).normalize(),
                ));
            }
        }
    }

    pub fn update(
        &mut self,
        ui: &Ui,
        gizmos: &Gizmos,
        state: &EditorState,
        posed: &PosedCharacter,
        (selected, has_targets): (Option<usize>, bool),
    ) {
        let rig = state.playback.shown_character().rig();
        if let Some(joint) = selected.filter(|joint| *joint < rig.host_joints() && !rig.helpers().contains(joint)) {
            self.rings(ui, gizmos, state, (&rig.skeleton().joints()[joint].name, posed.joints[joint]));
        }
        if has_targets {
            targets(ui, gizmos, state, posed);
        }
    }
}
