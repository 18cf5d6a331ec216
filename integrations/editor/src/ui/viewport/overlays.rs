//! Lines over the character: its joints, helpers, colliders, targets and trajectories.

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{Align2, Color32, FontId, Painter, PopupCloseBehavior, Pos2, Shape, Ui, vec2};
use kinerig::glam::Vec3;
use kinerig::{Collider, ReadingRole};

use super::camera::CameraView;
use super::posed::PosedCharacter;
use crate::model::EditorState;
use crate::ui::style;

/// The seconds of the past that the trail shows.
const TRAIL_SECONDS: f64 = 2.0;

pub struct Gizmos {
    pub painter: Painter,
    pub view: CameraView,
}

impl Gizmos {
    pub fn line(&self, points: impl IntoIterator<Item = Vec3>, stroke: (f32, Color32)) {
        self.painter
            .add(Shape::line(points.into_iter().filter_map(|point| self.view.project(point)).collect(), stroke));
    }

    pub fn dot(&self, at: Vec3, radius: f32, color: Color32) {
        self.view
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

    /// The silhouette of a tapered capsule.
    fn capsule(&self, ends: [Vec3; 2], radii: [f32; 2], stroke: (f32, Color32)) {
        let [Some(a), Some(b)] = ends.map(|end| self.view.project(end)) else { return };
        let [ra, rb] = [0, 1].map(|end| radii[end] * self.view.scale(ends[end]));
        let outermost = |step: u8| {
            let direction = eframe::egui::Vec2::angled(f32::from(step) * std::f32::consts::TAU / 40.0);
            if (b - a).dot(direction) + rb > ra { b + direction * rb } else { a + direction * ra }
        };
        self.painter.add(Shape::closed_line((0..40).map(outermost).collect(), stroke));
    }

    fn collider(&self, collider: Collider, posed: &PosedCharacter) {
        let stroke = (1.2, style::TEAL);
        let place = |point| posed.placement.transform_point3(point);
        let square = |centre: Vec3, u: Vec3, v: Vec3| {
            self.line([u + v, u - v, -u - v, v - u, u + v].map(|corner| place(centre + corner)), stroke)
        };
        let scale = posed.placement.x_axis.length();
        match collider {
            Collider::Capsule { ends, radii } => {
                self.capsule(ends.map(place), radii.map(|radius| radius * scale), stroke)
            }
            Collider::Plane { point, normal } => {
                let (u, v) = normal.any_orthonormal_pair();
                square(point, u * (0.4 * self.view.size / scale), v * (0.4 * self.view.size / scale));
            }
            Collider::Box { centre, half_axes: [x, y, z] } => {
                [(x, y, z), (-x, y, z), (y, x, z), (-y, x, z)]
                    .into_iter()
                    .for_each(|(face, u, v)| square(centre + face, u, v));
            }
            _ => {}
        }
    }

    fn axes(&self, posed: &PosedCharacter, joint: usize, points: f32) {
        let at = posed.joint_position(joint);
        let matrix = posed.joints[joint].matrix3;
        for (axis, color) in style::AXES.into_iter().enumerate() {
            self.line(
                [at, at + Vec3::from(matrix.col(axis)).normalize_or_zero() * points / self.view.scale(at)],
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

    fn trajectories(gizmos: &Gizmos, state: &EditorState, posed: &PosedCharacter) {
        let playback = &state.playback;
        let character = state.playback.shown_character();
        let past = playback
            .summaries()
            .take(playback.position() + 1)
            .filter(|summary| summary.time >= character.time() - TRAIL_SECONDS);
        gizmos.line(past.map(|summary| state.resources.to_world.transform_point3(summary.root)), (1.5, style::FAINT));
        for operator in 0..character.rig().operators().len() {
            let path = character.readings(operator).filter(|reading| reading.role == ReadingRole::Path);
            let points = Vec::from_iter(
                path.map(|reading| posed.placement.transform_point3(Vec3::from_slice(reading.value.floats()))),
            );
            gizmos.line(points.iter().copied(), (2.0, style::SELECTED));
            points.into_iter().for_each(|point| gizmos.dot(point, 3.5, style::SELECTED));
        }
    }

    pub fn draw(&self, gizmos: &Gizmos, state: &EditorState, posed: &PosedCharacter, selected: Option<usize>) {
        let character = state.playback.shown_character();
        let rig = character.rig();
        if self.trajectories {
            Self::trajectories(gizmos, state, posed);
        }
        if self.joints || state.resources.model.meshes.is_empty() {
            let joints =
                || rig.skeleton().joints().iter().enumerate().filter(|(index, _)| !rig.helpers().contains(index));
            joints().for_each(|(index, joint)| {
                gizmos.line(
                    joint.parent.into_iter().chain([index]).map(|end| posed.joint_position(end)),
                    (1.8, style::TEXT),
                )
            });
            joints().for_each(|(index, _)| gizmos.dot(posed.joint_position(index), 2.8, Color32::WHITE));
        }
        for &helper in rig.helpers().iter().filter(|_| self.helpers && posed.is_rigged) {
            // From afar their axes would be a tangle.
            if gizmos.view.scale(posed.joint_position(helper)) * gizmos.view.size > 420.0 {
                gizmos.axes(posed, helper, 18.0);
            }
            gizmos.dot(posed.joint_position(helper), 2.8, style::ORANGE);
        }
        character
            .colliders()
            .filter(|_| self.colliders && posed.is_rigged)
            .for_each(|collider| gizmos.collider(collider, posed));
        if let Some((joint, at)) =
            selected.and_then(|joint| Some((joint, gizmos.view.project(posed.joint_position(joint))?)))
        {
            gizmos.axes(posed, joint, 30.0);
            gizmos.dot(posed.joint_position(joint), 4.5, style::SELECTED);
            gizmos.label(at, &rig.skeleton().joints()[joint].name, style::SELECTED);
        }
    }

    /// Highlights the joint near the pointer and returns its name. Host joints win over helpers in the same place.
    pub fn pick_joint(
        &self,
        gizmos: &Gizmos,
        state: &EditorState,
        posed: &PosedCharacter,
        pointer: Pos2,
    ) -> Option<String> {
        let rig = state.playback.shown_character().rig();
        let is_helper = |joint: &usize| rig.helpers().contains(joint);
        let joints = (0..posed.joints.len()).filter(|joint| self.helpers || !is_helper(joint));
        let placed = joints.filter_map(|joint| Some((joint, gizmos.view.project(posed.joint_position(joint))?)));
        let distance = |(joint, at): &(usize, Pos2)| at.distance(pointer) + if is_helper(joint) { 1.0 } else { 0.0 };
        let (joint, at) =
            placed.filter(|found| distance(found) < 16.0).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let name = &rig.skeleton().joints()[joint].name;
        gizmos.dot(posed.joint_position(joint), 4.5, Color32::WHITE);
        gizmos.label(at, name, Color32::WHITE);
        Some(name.clone())
    }
}
