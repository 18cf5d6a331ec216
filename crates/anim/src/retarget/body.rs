//! A humanoid with its reference pose and its axes.

use glam::{Quat, Vec3};

use super::motion::{ModelPose, Motion, normalize_rotation};
use super::options::{Reference, RetargetModel, RetargetOptions};
use super::stance;
use super::stance::{Stance, basis};
use crate::clip::Clip;
use crate::diagnostic::{Diagnostic, Result};
use crate::humanoid::{Humanoid, Tree};
use crate::limits::Limits;
use crate::mesh::Mesh;
use crate::skeleton::Skeleton;
use crate::transform::Transform;

/// Where a reference pose comes from, which decides which parts of it can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReferenceKind {
    Rest,
    /// A frame that the user chose.
    Frame,
    /// A mean of upright frames, which may lean.
    Upright,
    /// A mean of frames in which the body lies, sits or crawls.
    NotUpright,
}

pub(super) struct Body<'a> {
    pub parts: Humanoid,
    pub skeleton: &'a Skeleton,
    pub meshes: &'a [Mesh],
    pub tree: Tree<'a>,
    /// The reference pose, in body space.
    pub reference: ModelPose,
    pub reference_kind: ReferenceKind,
    /// From body space to the model space of its clips.
    pub axes: Quat,
}

impl<'a> Body<'a> {
    pub fn source(
        parts: Humanoid,
        model: &RetargetModel<'a>,
        clip: &Clip,
        motion: &Motion,
        options: &RetargetOptions,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut body = Self::at_rest(parts, model)?;
        let rest_stands = body.parts.is_standing_pose(&body.reference);
        body.find_axes(motion, rest_stands);
        if body.up().y < 0.5 {
            warnings
                .push(Diagnostic::warning(format!("clip `{}` has Z up, and is turned to suit the model", clip.name)));
        }
        match &options.reference {
            Reference::Rest => {}
            Reference::Auto if rest_stands => {}
            Reference::Auto => body.set_reference_from(motion),
            Reference::Clip(other) => {
                body.set_reference_from(&Motion::sample(other, body.skeleton, 0, &options.limits)?)
            }
            Reference::Time(time) => {
                let pose = ModelPose::sample(clip, body.skeleton, *time);
                body.reference = pose.rotated(basis(body.up(), body.parts.left_direction(&pose)).conjugate());
                body.reference_kind = ReferenceKind::Frame;
            }
        }
        if body.reference_kind == ReferenceKind::NotUpright {
            let message =
                format!("the source of clip `{}` never stands, so its head, feet and back may be off", clip.name);
            warnings.push(Diagnostic::warning(message).with_help("give a reference clip in which it stands"));
        }
        Ok(body)
    }

    pub fn target(
        parts: Humanoid,
        model: &RetargetModel<'a>,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut body = Self::at_rest(parts, model)?;
        if body.parts.is_standing_pose(&body.reference) {
            return Ok(body);
        }
        if let Some(clip) = model.clips.first() {
            let motion = Motion::sample(clip, body.skeleton, 0, limits)?;
            body.find_axes(&motion, false);
            body.set_reference_from(&motion);
        }
        if body.reference_kind != ReferenceKind::Upright {
            let message =
                "the model does not stand upright at rest or in its first clip, so the result may be distorted";
            warnings.push(Diagnostic::warning(message));
        }
        Ok(body)
    }

    fn at_rest(parts: Humanoid, model: &RetargetModel<'a>) -> Result<Self> {
        let RetargetModel { skeleton, meshes, .. } = *model;
        let rest = ModelPose::rest(skeleton);
        if !parts.leg_length(&rest).is_normal() {
            let name = &skeleton.joints()[parts.legs[0].upper].name;
            return Err(Diagnostic::error(format!("the leg at joint `{name}` has no usable length at rest")).into());
        }
        let axes = parts.standing_axes(&rest);
        let reference = rest.rotated(axes.conjugate());
        Ok(Self {
            parts,
            skeleton,
            meshes,
            tree: Tree::new(skeleton),
            reference,
            reference_kind: ReferenceKind::Rest,
            axes,
        })
    }

    /// The direction against gravity in its clips.
    pub fn up(&self) -> Vec3 {
        self.axes * Vec3::Y
    }

    pub fn leg_length(&self) -> f32 {
        self.parts.leg_length(&self.reference)
    }

    /// Finds which way is up in the motion. It is Y, unless the body mostly points along Z and either does so at rest
    /// or stands at Z = 0. The rest pose's facing is kept if that pose has the same up axis.
    fn find_axes(&mut self, motion: &Motion, rest_stands: bool) {
        let along_z: Vec<&ModelPose> =
            motion.frames.iter().filter(|frame| self.parts.long_axis(frame).z > 0.8).collect();
        let is_lying = |frame: &ModelPose| (0.04..0.5).contains(&(self.parts.hip_centre(frame).y / self.leg_length()));
        let lies_on_y_floor = 2 * along_z.iter().filter(|frame| is_lying(frame)).count() > along_z.len();
        let ankles = motion.frames.iter().flat_map(|frame| self.parts.legs.map(|leg| frame.positions[leg.end].z));
        let on_z_floor = ankles.fold(f32::INFINITY, f32::min).abs() < 0.25 * self.leg_length();
        let rests_along = |axis: Vec3| rest_stands && self.up().dot(axis) > 0.9;
        let z_up =
            2 * along_z.len() > motion.frames.len() && (rests_along(Vec3::Z) || (on_z_floor && !lies_on_y_floor));
        let up = if z_up { Vec3::Z } else { Vec3::Y };
        if !rests_along(up) {
            self.axes = basis(up, Vec3::X);
        }
    }

    /// Takes the reference pose from the most upright frames of `motion`.
    fn set_reference_from(&mut self, motion: &Motion) {
        let Stance { pose, upright } = stance::from_motion(&self.parts, self.skeleton, motion, self.up());
        self.reference = pose;
        self.reference_kind = if upright { ReferenceKind::Upright } else { ReferenceKind::NotUpright };
    }

    /// The reference pose as local transforms.
    pub fn local_reference(&self) -> Vec<Transform> {
        let mut local_pose = self.skeleton.rest_pose();
        if self.reference_kind != ReferenceKind::Rest {
            for joint in self.tree.descendants(self.parts.root) {
                let parent_rotation =
                    self.tree.parent(joint).map_or(Quat::IDENTITY, |parent| self.reference.rotations[parent]);
                local_pose[joint] = local_pose[joint]
                    .with_rotation(normalize_rotation(parent_rotation.conjugate() * self.reference.rotations[joint]));
            }
        }
        local_pose
    }

    /// The descendant that is farthest from a joint, if any is away from it.
    pub fn tip(&self, joint: usize) -> Option<usize> {
        let distance = |&other: &usize| self.reference.positions[other].distance(self.reference.positions[joint]);
        let farthest = self.tree.descendants(joint).max_by(|a, b| distance(a).total_cmp(&distance(b)));
        farthest.filter(|tip| distance(tip) > 1e-3 * self.leg_length())
    }

    pub fn foot_direction(&self, side: usize) -> Option<Vec3> {
        let foot = self.parts.legs[side].end;
        self.tip(foot).map(|tip| self.reference.direction(foot, tip))
    }

    /// The normal of a sole in the reference pose, and the way that its toes point.
    pub fn sole(&self, side: usize) -> (Vec3, Vec3) {
        /// The sine of 15°. A zero pose that spreads the legs further, as CMU's does, tilts the feet with them.
        const SPREAD: f32 = 0.26;
        let leg = self.parts.legs[side];
        let shin = self.reference.direction(leg.end, leg.lower);
        let is_tilted = self.reference_kind == ReferenceKind::Rest && shin.x.abs() > SPREAD;
        let normal = if is_tilted { shin.with_z(0.0).normalize() } else { Vec3::Y };
        (normal, self.foot_direction(side).filter(|toes| toes.z > 0.3).unwrap_or(Vec3::Z))
    }
}
