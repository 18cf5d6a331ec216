//! A humanoid with its reference pose and its axes.

use glam::{Quat, Vec3};

use super::motion::{Motion, Posed, unit};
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

/// Where a reference pose comes from, which decides what in it can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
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
    pub reference: Posed,
    pub origin: Origin,
    /// From body space to the model space of its clips.
    pub axes: Quat,
}

impl<'a> Body<'a> {
    pub fn source(
        parts: Humanoid,
        character: &RetargetModel<'a>,
        clip: &Clip,
        motion: &Motion,
        options: &RetargetOptions,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut body = Self::at_rest(parts, character)?;
        let rest_stands = body.parts.can_stand_in(&body.reference);
        body.find_axes(motion, rest_stands);
        if body.up().y < 0.5 {
            warnings
                .push(Diagnostic::warning(format!("clip `{}` has Z up, and is turned to suit the model", clip.name)));
        }
        match &options.reference {
            Reference::Rest => {}
            Reference::Auto if rest_stands => {}
            Reference::Auto => body.stand_as_in(motion),
            Reference::Clip(other) => body.stand_as_in(&Motion::sample(other, body.skeleton, 0, &options.limits)?),
            Reference::Time(time) => {
                let pose = Posed::sample(clip, body.skeleton, *time);
                body.reference = pose.turned(basis(body.up(), body.parts.leftwards(&pose)).conjugate());
                body.origin = Origin::Frame;
            }
        }
        if body.origin == Origin::NotUpright {
            let message =
                format!("the source of clip `{}` never stands, so its head, feet and back may be off", clip.name);
            warnings.push(Diagnostic::warning(message).with_help("give a reference clip in which it stands"));
        }
        Ok(body)
    }

    pub fn target(
        parts: Humanoid,
        character: &RetargetModel<'a>,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut body = Self::at_rest(parts, character)?;
        if body.parts.can_stand_in(&body.reference) {
            return Ok(body);
        }
        if let Some(clip) = character.clips.first() {
            let motion = Motion::sample(clip, body.skeleton, 0, limits)?;
            body.find_axes(&motion, false);
            body.stand_as_in(&motion);
        }
        if body.origin != Origin::Upright {
            let message =
                "the model does not stand upright at rest or in its first clip, so the result may be distorted";
            warnings.push(Diagnostic::warning(message));
        }
        Ok(body)
    }

    fn at_rest(parts: Humanoid, character: &RetargetModel<'a>) -> Result<Self> {
        let RetargetModel { skeleton, meshes, .. } = *character;
        let rest = Posed::rest(skeleton);
        if !parts.leg_length(&rest).is_normal() {
            let name = &skeleton.joints()[parts.legs[0].upper].name;
            return Err(Diagnostic::error(format!("the leg at joint `{name}` has no usable length at rest")).into());
        }
        let axes = parts.standing_axes(&rest);
        let reference = rest.turned(axes.conjugate());
        Ok(Self { parts, skeleton, meshes, tree: Tree::new(skeleton), reference, origin: Origin::Rest, axes })
    }

    /// The direction against gravity in its clips.
    pub fn up(&self) -> Vec3 {
        self.axes * Vec3::Y
    }

    pub fn leg_length(&self) -> f32 {
        self.parts.leg_length(&self.reference)
    }

    /// Motion has Y up, unless the body mostly points along Z and either rests so or stands on zero of Z.
    /// It keeps the rest pose's facing if that pose stands the same way up.
    fn find_axes(&mut self, motion: &Motion, rest_stands: bool) {
        let along_z: Vec<&Posed> = motion.frames.iter().filter(|frame| self.parts.long_axis(frame).z > 0.8).collect();
        let is_lying = |frame: &Posed| (0.04..0.5).contains(&(self.parts.hip_centre(frame).y / self.leg_length()));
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

    fn stand_as_in(&mut self, motion: &Motion) {
        let Stance { pose, upright } = stance::from_motion(&self.parts, self.skeleton, motion, self.up());
        self.reference = pose;
        self.origin = if upright { Origin::Upright } else { Origin::NotUpright };
    }

    /// The reference pose as local transforms.
    pub fn local_reference(&self) -> Vec<Transform> {
        let mut local_pose = self.skeleton.rest_pose();
        if self.origin != Origin::Rest {
            for joint in self.tree.below(self.parts.root) {
                let above = self.tree.parent(joint).map_or(Quat::IDENTITY, |parent| self.reference.rotations[parent]);
                local_pose[joint] =
                    local_pose[joint].with_rotation(unit(above.conjugate() * self.reference.rotations[joint]));
            }
        }
        local_pose
    }

    /// The descendant that is farthest from a joint, if any is away from it.
    pub fn tip(&self, joint: usize) -> Option<usize> {
        let distance = |&other: &usize| self.reference.positions[other].distance(self.reference.positions[joint]);
        let farthest = self.tree.below(joint).max_by(|a, b| distance(a).total_cmp(&distance(b)));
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
        let is_tilted = self.origin == Origin::Rest && shin.x.abs() > SPREAD;
        let normal = if is_tilted { shin.with_z(0.0).normalize() } else { Vec3::Y };
        (normal, self.foot_direction(side).filter(|toes| toes.z > 0.3).unwrap_or(Vec3::Z))
    }
}
