//! An orbit camera that follows the character.

use eframe::egui::{PointerButton, Pos2, Rect, Response, Ui, Vec2, pos2};
use kinerig::anim::Body;
use kinerig::glam::camera::rh::{proj, view};
use kinerig::glam::{Mat4, Quat, Vec3};

use kinerig::io::Terrain;

use super::posed::PosedCharacter;
use crate::model::Resources;

/// The tangent of half the angle of view.
const TAN_HALF_FOV: f32 = 0.27;

pub struct Camera {
    yaw: f32,
    pitch: f32,
    /// Added to the pitch, so that rising ground does not hide the character.
    pitch_offset: f32,
    /// The radius that it shows, as a share of the character's.
    zoom: f32,
    /// The character's radius, and the height of its middle.
    pub size: f32,
    height: f32,
    /// The joint that the camera follows. `None` follows the whole character.
    joint: Option<usize>,
    followed: Option<Vec3>,
    pan: Vec3,
}

/// The camera's view and projection, for one rectangle of the screen.
#[derive(Clone, Copy)]
pub struct CameraView {
    pub rect: Rect,
    pub matrix: Mat4,
    pub eye: Vec3,
    pub focus: Vec3,
    /// The character's radius.
    pub size: f32,
    rotation: Quat,
    /// Points of the screen for each metre, at a depth of one.
    focal: f32,
}

impl Camera {
    pub fn new(resources: &Resources) -> Self {
        let model = &resources.model;
        let skeleton = resources.skeleton();
        let joints = skeleton.model_matrices(&skeleton.rest_pose());
        let own = model.skeleton.model_matrices(&model.skeleton.rest_pose());
        let skin = model.meshes.iter().flat_map(|mesh| mesh.deform(&own, &[]).0).map(|point| point * model.unit);
        let bones = joints.iter().map(|joint| resources.to_world.transform_point3(joint.translation.into()));
        let points = Vec::from_iter(if model.meshes.is_empty() { Vec::from_iter(bones) } else { skin.collect() });
        let (low, high) =
            points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &point| (low.min(point), high.max(point)));
        let size =
            Some((high - low).max_element() / 2.0).filter(|size| size.is_finite() && *size > 1e-4).unwrap_or(1.0);
        // The rest pose of motion capture has its hips at the origin, and its clips lift them.
        let height = if low.y < -0.3 * size && model.meshes.is_empty() { size } else { (low.y + high.y) / 2.0 };
        let front = Body::of(&model.skeleton).forward;
        Self {
            yaw: 0.5 + if front.y.abs() < 0.5 { front.x.atan2(front.z) } else { 0.0 },
            pitch: 0.16,
            pitch_offset: 0.0,
            zoom: 1.25,
            size,
            height,
            joint: None,
            followed: None,
            pan: Vec3::ZERO,
        }
    }

    pub fn frame(&mut self, joint: Option<usize>) {
        self.joint = joint;
        self.zoom = if joint.is_some() { 0.35 } else { 1.25 };
        self.followed = None;
        self.pan = Vec3::ZERO;
    }

    /// The camera's yaw, which maps right and back on the screen to world directions.
    pub fn heading(&self) -> Quat {
        Quat::from_rotation_y(self.yaw)
    }

    pub fn update(&mut self, ui: &Ui, response: &Response, posed: &PosedCharacter, terrain: Option<&Terrain>) {
        let middle = (0..posed.joints.len()).map(|joint| posed.joint_position(joint)).sum::<Vec3>()
            / posed.joints.len().max(1) as f32;
        let joint = self.joint.filter(|&joint| joint < posed.joints.len());
        let goal = joint.map_or(middle.with_y(posed.origin().y + self.height), |joint| posed.joint_position(joint));
        // A dead zone keeps the camera still while the character only sways.
        let lag = self.followed.map_or(Vec3::ZERO, |was| (was - goal).clamp_length_max(0.12 * self.size * self.zoom));
        self.followed = Some(goal + lag).filter(|followed| followed.is_finite()).or(self.followed);

        let rise = |reach: f32| {
            let above = posed.origin() + (self.heading() * Vec3::Z + Vec3::Y) * reach * self.size;
            Some((terrain?.under(above)?.0 - posed.origin().y).atan2(reach * self.size))
        };
        self.pitch_offset +=
            0.1 * ([2.0, 3.0, 4.5].into_iter().filter_map(rise).fold(0.0, f32::max) - self.pitch_offset);

        let drag = response.drag_delta();
        let view = self.view(response.rect);
        if response.dragged_by(PointerButton::Primary) && !ui.input(|input| input.modifiers.shift) {
            self.yaw -= 0.008 * drag.x;
            self.pitch = (self.pitch + 0.008 * drag.y).clamp(-1.5, 1.5);
        } else {
            self.pan -= view.drag_to_world(view.focus, drag);
        }
        if ui.rect_contains_pointer(response.rect) {
            let factor = ui.input(|input| (-0.003 * input.smooth_scroll_delta.y).exp() / input.zoom_delta());
            self.zoom = (self.zoom * factor).clamp(0.02, 30.0);
        }
    }

    pub fn view(&self, rect: Rect) -> CameraView {
        let aspect = rect.width().max(1.0) / rect.height().max(1.0);
        let rotation = self.heading() * Quat::from_rotation_x(-(self.pitch + self.pitch_offset).min(1.5));
        let distance = self.size * self.zoom / TAN_HALF_FOV / (1.7 * aspect).min(1.0);
        let focus = self.followed.unwrap_or_default() + self.pan;
        let eye = focus + rotation * Vec3::Z * distance;
        let angle = 2.0 * TAN_HALF_FOV.atan();
        let projection = proj::opengl::perspective(angle, aspect, 0.05 * distance, 2.0 * distance + 40.0 * self.size);
        let matrix = projection * view::look_at_mat4(eye, focus, Vec3::Y);
        CameraView {
            rect,
            matrix,
            eye,
            focus,
            size: self.size,
            rotation,
            focal: rect.height().max(1.0) / 2.0 / TAN_HALF_FOV,
        }
    }
}

impl CameraView {
    /// `None` behind the camera.
    pub fn project(&self, point: Vec3) -> Option<Pos2> {
        let clip = Some(self.matrix * point.extend(1.0)).filter(|clip| clip.w > 1e-3 && clip.is_finite())?;
        Some(self.rect.center() + pos2(clip.x, -clip.y).to_vec2() / clip.w * self.rect.size() / 2.0)
    }

    /// Screen points per metre at a world position.
    pub fn scale(&self, at: Vec3) -> f32 {
        self.focal / (self.eye - at).dot(self.rotation * Vec3::Z).max(1e-3)
    }

    /// Converts a drag on the screen to a world offset, at the depth of `at`.
    pub fn drag_to_world(&self, at: Vec3, drag: Vec2) -> Vec3 {
        self.rotation * Vec3::new(drag.x, -drag.y, 0.0) / self.scale(at)
    }
}
