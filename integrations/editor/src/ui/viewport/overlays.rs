//! Lines over the character: its joints, helpers, colliders, targets and trajectories.

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{Align2, Color32, FontId, Painter, PopupCloseBehavior, Pos2, Shape, Ui, vec2};
use kinerig::glam::Vec3;
use kinerig::{Collider, ReadingRole};

use super::camera::Lens;
use super::figure::Figure;
use crate::model::Desk;
use crate::ui::look;

/// The seconds of the past that the trail shows.
const TRAIL: f64 = 2.0;

pub struct Pen {
    pub painter: Painter,
    pub lens: Lens,
}

impl Pen {
    pub fn line(&self, points: impl IntoIterator<Item = Vec3>, stroke: (f32, Color32)) {
        self.painter
            .add(Shape::line(points.into_iter().filter_map(|point| self.lens.project(point)).collect(), stroke));
    }

    pub fn dot(&self, at: Vec3, radius: f32, color: Color32) {
        self.lens
            .project(at)
            .into_iter()
            .for_each(|at| _ = self.painter.circle(at, radius, color, (1.0, Color32::from_black_alpha(140))));
    }

    pub fn label(&self, at: Pos2, text: &str, color: Color32) {
        for (shift, color) in [(1.0, Color32::BLACK), (0.0, color)] {
            self.painter.text(
                at + vec2(10.0 + shift, shift - 8.0),
                Align2::LEFT_CENTER,
                text,
                FontId::proportional(12.0),
                color,
            );
        }
    }

    /// The outline of two balls and of what lies between them.
    fn capsule(&self, ends: [Vec3; 2], radii: [f32; 2], stroke: (f32, Color32)) {
        let [Some(a), Some(b)] = ends.map(|end| self.lens.project(end)) else { return };
        let [ra, rb] = [0, 1].map(|end| radii[end] * self.lens.scale(ends[end]));
        let outermost = |step: u8| {
            let way = eframe::egui::Vec2::angled(f32::from(step) * std::f32::consts::TAU / 40.0);
            if (b - a).dot(way) + rb > ra { b + way * rb } else { a + way * ra }
        };
        self.painter.add(Shape::closed_line((0..40).map(outermost).collect(), stroke));
    }

    fn collider(&self, collider: Collider, figure: &Figure) {
        let (stroke, place) = ((1.2, look::TEAL), |point| figure.placement.transform_point3(point));
        let square = |centre: Vec3, u: Vec3, v: Vec3| {
            self.line([u + v, u - v, -u - v, v - u, u + v].map(|corner| place(centre + corner)), stroke)
        };
        let scale = figure.placement.x_axis.length();
        match collider {
            Collider::Capsule { ends, radii } => {
                self.capsule(ends.map(place), radii.map(|radius| radius * scale), stroke)
            }
            Collider::Plane { point, normal } => {
                let (u, v) = normal.any_orthonormal_pair();
                square(point, u * (0.4 * self.lens.size / scale), v * (0.4 * self.lens.size / scale));
            }
            Collider::Box { centre, half_axes: [x, y, z] } => {
                [(x, y, z), (-x, y, z), (y, x, z), (-y, x, z)]
                    .into_iter()
                    .for_each(|(face, u, v)| square(centre + face, u, v));
            }
            _ => {}
        }
    }

    fn axes(&self, figure: &Figure, joint: usize, points: f32) {
        let (at, matrix) = (figure.at(joint), figure.joints[joint].matrix3);
        for (axis, color) in look::AXES.into_iter().enumerate() {
            self.line(
                [at, at + Vec3::from(matrix.col(axis)).normalize_or_zero() * points / self.lens.scale(at)],
                (1.5, color),
            );
        }
    }
}

pub struct Overlays {
    joints: bool,
    helpers: bool,
    colliders: bool,
    pub targets: bool,
    trajectories: bool,
}

impl Default for Overlays {
    fn default() -> Self {
        Self { joints: false, helpers: false, colliders: false, targets: true, trajectories: true }
    }
}

impl Overlays {
    pub fn menu(&mut self, ui: &mut Ui) {
        let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
        let (button, _) = MenuButton::new("Show ⏷").config(config).ui(ui, |ui| {
            ui.checkbox(&mut self.joints, "Joints");
            ui.checkbox(&mut self.helpers, "Helpers");
            ui.checkbox(&mut self.colliders, "Colliders");
            ui.checkbox(&mut self.targets, "Targets");
            ui.checkbox(&mut self.trajectories, "Trajectories");
        });
        button.accessible_name("Overlays");
    }

    fn trajectories(pen: &Pen, desk: &Desk, figure: &Figure) {
        let (theatre, character) = (&desk.theatre, desk.theatre.shown());
        let past = theatre.marks().take(theatre.position() + 1).filter(|mark| mark.time >= character.time() - TRAIL);
        pen.line(past.map(|mark| desk.subject.to_world.transform_point3(mark.root)), (1.5, look::FAINT));
        for operator in 0..character.rig().operators().len() {
            let path = character.readings(operator).filter(|reading| reading.role == ReadingRole::Path);
            let points = Vec::from_iter(
                path.map(|reading| figure.placement.transform_point3(Vec3::from_slice(reading.value.floats()))),
            );
            pen.line(points.iter().copied(), (2.0, look::SELECTED));
            points.into_iter().for_each(|point| pen.dot(point, 3.5, look::SELECTED));
        }
    }

    pub fn draw(&self, pen: &Pen, desk: &Desk, figure: &Figure, selected: Option<usize>) {
        let character = desk.theatre.shown();
        let rig = character.rig();
        if self.trajectories {
            Self::trajectories(pen, desk, figure);
        }
        if self.joints || desk.subject.model.meshes.is_empty() {
            let joints =
                || rig.skeleton().joints().iter().enumerate().filter(|(index, _)| !rig.helpers().contains(index));
            joints().for_each(|(index, joint)| {
                pen.line(joint.parent.into_iter().chain([index]).map(|end| figure.at(end)), (1.8, look::TEXT))
            });
            joints().for_each(|(index, _)| pen.dot(figure.at(index), 2.8, Color32::WHITE));
        }
        for &helper in rig.helpers().iter().filter(|_| self.helpers && figure.is_rigged) {
            // From afar their axes would be a tangle.
            if pen.lens.scale(figure.at(helper)) * pen.lens.size > 420.0 {
                pen.axes(figure, helper, 18.0);
            }
            pen.dot(figure.at(helper), 2.8, look::ORANGE);
        }
        character
            .colliders()
            .filter(|_| self.colliders && figure.is_rigged)
            .for_each(|collider| pen.collider(collider, figure));
        if let Some((joint, at)) = selected.and_then(|joint| Some((joint, pen.lens.project(figure.at(joint))?))) {
            pen.axes(figure, joint, 30.0);
            pen.dot(figure.at(joint), 4.5, look::SELECTED);
            pen.label(at, &rig.skeleton().joints()[joint].name, look::SELECTED);
        }
    }

    /// Marks the joint near the pointer, and gives its name. Of several in one place, it is the host's own.
    pub fn point_out(&self, pen: &Pen, desk: &Desk, figure: &Figure, pointer: Pos2) -> Option<String> {
        let rig = desk.theatre.shown().rig();
        let is_helper = |joint: &usize| rig.helpers().contains(joint);
        let joints = (0..figure.joints.len()).filter(|joint| self.helpers || !is_helper(joint));
        let placed = joints.filter_map(|joint| Some((joint, pen.lens.project(figure.at(joint))?)));
        let distance = |(joint, at): &(usize, Pos2)| at.distance(pointer) + if is_helper(joint) { 1.0 } else { 0.0 };
        let (joint, at) =
            placed.filter(|found| distance(found) < 16.0).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let name = &rig.skeleton().joints()[joint].name;
        pen.dot(figure.at(joint), 4.5, Color32::WHITE);
        pen.label(at, name, Color32::WHITE);
        Some(name.clone())
    }
}
