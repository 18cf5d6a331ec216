//! A humanoid with its reference pose and its axes.

use glam::{Quat, Vec3};

use super::motion::{ModelPose, Motion};
use super::options::{Reference, RetargetOptions};
use super::stance;
use super::stance::{Stance, basis};
use super::subject::Subject;
use crate::body::{Body, Humanoid, Tree};
use crate::clip::Clip;
use crate::diagnostic::{Diagnostic, Result};
use crate::limits::Limits;
use crate::portable;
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

pub(super) struct StandingBody<'a> {
    pub parts: Humanoid,
    pub skeleton: &'a Skeleton,
    pub subject: &'a Subject<'a>,
    pub tree: Tree<'a>,
    /// The reference pose, in body space.
    pub reference: ModelPose,
    pub reference_kind: ReferenceKind,
    /// From body space to the model space of its clips.
    pub axes: Quat,
}

impl<'a> StandingBody<'a> {
    pub fn source(
        parts: Humanoid,
        model: &'a Subject<'a>,
        clip: &Clip,
        motion: &Motion,
        options: &RetargetOptions,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut body = Self::at_rest(parts, model)?;
        let rest_stands = body.parts.is_standing_pose(&body.reference);
        body.axes = clip_axes(&model.body, motion);
        warnings.extend(up_warning(clip, body.up()));
        match &options.reference {
            Reference::Rest => {}
            Reference::Auto if rest_stands => {}
            Reference::Auto => body.set_reference_from(motion),
            Reference::Clip(other) => {
                body.set_reference_from(&Motion::sample(&*model.converted(other)?, body.skeleton, 0, &options.limits)?)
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
        model: &'a Subject<'a>,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut body = Self::at_rest(parts, model)?;
        if body.parts.is_standing_pose(&body.reference) {
            return Ok(body);
        }
        if let Some(clip) = model.clips.first() {
            let motion = Motion::sample(&*model.converted(clip)?, body.skeleton, 0, limits)?;
            body.axes = clip_axes(&model.body, &motion);
            body.set_reference_from(&motion);
        }
        if body.reference_kind != ReferenceKind::Upright {
            let message =
                "the model does not stand upright at rest or in its first clip, so the result may be distorted";
            warnings.push(Diagnostic::warning(message));
        }
        Ok(body)
    }

    fn at_rest(parts: Humanoid, model: &'a Subject<'a>) -> Result<Self> {
        let skeleton = &*model.skeleton;
        let rest = ModelPose::rest(skeleton);
        if !parts.leg_length(&rest).is_normal() {
            let name = &skeleton.joints()[parts.legs[0].upper].name;
            return Err(Diagnostic::error(format!("the leg at joint `{name}` has no usable length at rest")).into());
        }
        let axes = basis(model.body.up, model.body.left);
        let reference = rest.rotated(axes.conjugate());
        Ok(Self {
            parts,
            skeleton,
            subject: model,
            tree: Tree::new(skeleton),
            reference,
            reference_kind: ReferenceKind::Rest,
            axes,
        })
    }

    /// The direction against gravity in its clips.
    pub fn up(&self) -> Vec3 {
        portable::rotate(self.axes, Vec3::Y)
    }

    pub fn leg_length(&self) -> f32 {
        self.parts.leg_length(&self.reference)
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
                    .with_rotation(portable::normalize(parent_rotation.conjugate() * self.reference.rotations[joint]));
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

/// From body space to the model space of a clip. The rest pose's facing is kept if that pose has the same up.
pub(super) fn clip_axes(body: &Body, motion: &Motion) -> Quat {
    let up = body.up_in(motion.frames.iter().map(|frame| frame.positions.as_slice()));
    // With another up, the clip is taken to be tipped over from Y up by the shortest way.
    let left = if up.dot(body.up) > 0.9 { body.left } else { Vec3::X.reject_from_normalized(up) - Vec3::Y * up.x };
    basis(up, left)
}

pub(super) fn up_warning(clip: &Clip, up: Vec3) -> Option<Diagnostic> {
    let axis = up.abs().max_position();
    let name = format!("{}{}", if up[axis] < 0.0 { "-" } else { "" }, ["X", "Y", "Z"][axis]);
    (name != "Y")
        .then(|| Diagnostic::warning(format!("clip `{}` has {name} up, and is turned to suit the model", clip.name)))
}
