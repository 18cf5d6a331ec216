//! What can be dragged in the viewport: targets, and the rings of the selected joint.

use std::f32::consts::TAU;

use eframe::egui::accesskit::Role;
use eframe::egui::{Color32, Pos2, Rect, Response, Sense, Shape, Ui, Vec2, WidgetInfo, vec2};
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::tools::parse_value;
use kinerig::{InputKind, Limits, Reading, ReadingRole, Value};

use super::figure::Figure;
use super::overlays::Pen;
use crate::model::{Command, Desk, Edit, Node};
use crate::ui::look;

/// A ring's radius on the screen.
const RING: f32 = 46.0;
const RING_STEPS: usize = 64;

#[derive(Default)]
pub struct Handles {
    /// The axis of the ring in hand, and the radians for each point of a drag.
    ring: Option<(usize, Vec2)>,
}

fn knob(ui: &Ui, at: Pos2, name: &str) -> Response {
    let response = ui.interact(Rect::from_center_size(at, Vec2::splat(16.0)), ui.scope_id().with(name), Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    response
}

fn diamond(pen: &Pen, at: Pos2, radius: f32, (fill, edge): (Color32, Color32)) {
    let corners = [vec2(radius, 0.0), vec2(0.0, radius), vec2(-radius, 0.0), vec2(0.0, -radius)];
    pen.painter.add(Shape::convex_polygon(corners.map(|corner| at + corner).into(), fill, (1.3, edge)));
}

/// Gives how far the point has been dragged. One that is out of sight waits at the edge.
fn movable(ui: &Ui, pen: &Pen, point: Vec3, name: &str) -> Option<Vec3> {
    let seen = pen.lens.project(point).filter(|at| pen.lens.rect.contains(*at));
    let towards = || {
        pen.lens.project(
            pen.lens.focus + (point - pen.lens.focus).clamp_length_max(0.8 * pen.lens.eye.distance(pen.lens.focus)),
        )
    };
    let at = seen.or_else(|| towards().map(|at| pen.lens.rect.shrink(10.0).clamp(at)))?;
    let response = knob(ui, at, &format!("Move {name}"));
    let color = if response.hovered() || response.dragged() { look::SELECTED } else { look::PINK };
    diamond(pen, at, 7.0, (if seen.is_some() { color } else { Color32::TRANSPARENT }, color));
    pen.label(pen.lens.rect.with_max_x(pen.lens.rect.right() - 60.0).clamp(at), name, color);
    let drag = Some(response.drag_delta()).filter(|drag| *drag != Vec2::ZERO)?;
    // Taking hold of one at the edge fetches it.
    let start = if seen.is_some() {
        point
    } else {
        pen.lens.focus + pen.lens.across(pen.lens.focus, at - pen.lens.rect.center())
    };
    Some(start - point + pen.lens.across(start, drag))
}

/// A target that is written as a constant, and the space that it is in.
fn constant(desk: &Desk, figure: &Figure, node: &Node, target: &Reading<'_>) -> Option<(Vec3, Affine3A)> {
    let is_plain = node.group.is_none() && !node.is_twin && node.element.attribute("before").is_none();
    let text = desk.outline.written(node.address.as_ref().filter(|_| is_plain)?)?.attribute(target.name)?;
    let Ok(Value::Vec3(point)) = parse_value(text, &Limits::default()) else { return None };
    let space = match node.element.attribute(&format!("{}-joint", target.name)) {
        Some(joint) => {
            figure.joints[desk.theatre.shown().rig().skeleton().find(joint)?] * desk.subject.to_world.inverse()
        }
        None => Affine3A::IDENTITY,
    };
    Some((point, space))
}

fn targets(ui: &Ui, pen: &Pen, desk: &Desk, figure: &Figure) {
    let (character, to_world) = (desk.theatre.shown(), desk.subject.to_world);
    let is_off = |own: Reading<'_>| own.name == "weight" && own.child.is_empty() && own.value == Value::Float(0.0);
    for node in desk.outline.nodes.iter().filter(|node| !desk.readings(node).any(is_off)) {
        for target in desk.readings(node).filter(|reading| reading.role == ReadingRole::Target) {
            let point = figure.placement.transform_point3(Vec3::from_slice(target.value.floats()));
            let Some(((written, space), address)) = constant(desk, figure, node, &target).zip(node.address.clone())
            else {
                pen.lens
                    .project(point)
                    .into_iter()
                    .for_each(|at| diamond(pen, at, 5.0, (Color32::TRANSPARENT, look::PINK)));
                continue;
            };
            if let Some(shift) = movable(ui, pen, point, &format!("{} {}", node.name(), target.name)) {
                let new = (written + space.inverse().transform_vector3(shift))
                    .to_array()
                    .map(|x| format!("{}", (x * 1e3).round() / 1e3 + 0.0));
                desk.send(Command::Drag(Edit::Set(address, target.name.to_owned(), new.join(" "))));
            }
        }
    }
    for input in character.rig().inputs().iter().filter(|input| input.kind == InputKind::Position) {
        let Some(Ok(Value::Vec3(point))) = character.rig().input(&input.name).map(|id| character.input(id)) else {
            continue;
        };
        if let Some(shift) = movable(ui, pen, to_world.transform_point3(point), &input.name) {
            desk.send(Command::Input(input.name.clone(), (point + to_world.inverse().transform_vector3(shift)).into()));
        }
    }
}

impl Handles {
    fn rings(&mut self, ui: &Ui, pen: &Pen, desk: &Desk, (name, matrix): (&str, Affine3A)) {
        let (centre, pointer) = (Vec3::from(matrix.translation), ui.input(|input| input.pointer.hover_pos()));
        let axes = [0, 1, 2]
            .map(|axis| Vec3::from(matrix.matrix3.col(axis)).normalize_or_zero() * RING / pen.lens.scale(centre));
        for axis in 0..3 {
            let point = |step: usize| {
                let (sin, cos) = (step as f32 * TAU / RING_STEPS as f32).sin_cos();
                centre + axes[(axis + 1) % 3] * cos + axes[(axis + 2) % 3] * sin
            };
            let place = |step: usize| pen.lens.project(point(step)).unwrap_or_default();
            let least =
                |by: &dyn Fn(usize) -> f32| (0..RING_STEPS).min_by(|&a, &b| by(a).total_cmp(&by(b))).unwrap_or(0);
            // The knob goes to the pointer when that is on the ring, so that all of it can be taken hold of.
            let near = pointer.map(|pointer| (least(&|step| place(step).distance(pointer)), pointer));
            let near = near.filter(|(step, pointer)| place(*step).distance(*pointer) < 7.0).map(|(step, _)| step);
            let step = near.unwrap_or_else(|| least(&|step| point(step).distance(pen.lens.eye)));
            let response = knob(ui, place(step), &format!("Ring {}", ["x", "y", "z"][axis]));
            let width = if response.hovered() || response.dragged() { 3.0 } else { 1.4 };
            pen.line((0..=RING_STEPS).map(point), (width, look::AXES[axis]));
            if response.drag_started() {
                self.ring = Some((axis, (place(step + 1) - place(step)).normalized() / RING));
            }
            let angle =
                self.ring.filter(|ring| ring.0 == axis).map_or(0.0, |(_, pace)| response.drag_delta().dot(pace));
            if angle != 0.0 {
                let was = desk.host.turns.get(name).copied().unwrap_or(Quat::IDENTITY);
                desk.send(Command::Turn(
                    name.to_owned(),
                    (was * Quat::from_axis_angle(Vec3::AXES[axis], angle)).normalize(),
                ));
            }
        }
    }

    pub fn work(
        &mut self,
        ui: &Ui,
        pen: &Pen,
        desk: &Desk,
        figure: &Figure,
        (selected, has_targets): (Option<usize>, bool),
    ) {
        let rig = desk.theatre.shown().rig();
        if let Some(joint) = selected.filter(|joint| *joint < rig.host_joints() && !rig.helpers().contains(joint)) {
            self.rings(ui, pen, desk, (&rig.skeleton().joints()[joint].name, figure.joints[joint]));
        }
        if has_targets {
            targets(ui, pen, desk, figure);
        }
    }
}
