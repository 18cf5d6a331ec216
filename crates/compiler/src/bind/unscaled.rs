//! Shows an operator the skeleton without its scale at rest, so that its lengths are true ones and its rotations hold
//! under a mirror. On a skeleton with no such scale, nothing here emits a step.

use kinerig_kernels::algebra;
use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::{Matrix, Quat, Slot, Vec3};

use super::context::Context;
use super::rest_scale::RestScale;
use super::schedule::Channel;
use super::skeleton::JointId;

impl Context<'_> {
    fn rest_scale(&self, joint: Option<usize>) -> RestScale {
        let scale = self.binder.bound_skeleton.rest_scale(joint);
        if self.plan.has_local_lengths { scale.with_local_lengths() } else { scale }
    }

    /// That of the joint which the operator takes this one for: for a mirrored operator, its twin.
    fn seen_rest_scale(&self, joint: JointId) -> RestScale {
        let twin = |joint: usize| self.binder.bound_skeleton.twin(joint).unwrap_or(joint);
        self.rest_scale(if self.plan.is_mirrored { joint.0.map(twin) } else { joint.0 })
    }

    /// Whether the operator has `lengths="local"`.
    pub fn has_local_lengths(&self) -> bool {
        self.plan.has_local_lengths
    }

    /// −1 if a joint's axes are a mirror image at rest, else 1. Its model matrix turns a vector as its model rotation
    /// does, times this.
    pub fn handedness(&self, joint: JointId) -> f32 {
        let reflections = self.mirror_space(None).zip(self.mirror_space(joint.0));
        self.rest_scale(joint.0).handedness * reflections.map_or(1.0, |(model, own)| model.sign() * own.sign())
    }

    /// The half turn that [`Context::rotation`] has taken over from a joint's scale at rest, or the identity.
    pub fn half_turn(&self, joint: JointId) -> Q<f32> {
        self.seen_rest_scale(joint).half_turn
    }

    /// The half turn about the axis from right to left, which is the rotation in the reflection of model space.
    pub fn mirror_half_turn(&self) -> Q<f32> {
        self.binder.bound_skeleton.mirror.rotation
    }

    /// From the scale that a joint really has in `base`, or with none in its parent, to the one that operators see.
    pub fn scale_factors(&self, joint: JointId, base: Option<JointId>) -> V3<f32> {
        let own = self.seen_rest_scale(joint);
        let in_base = |base: JointId| {
            let factors = own.scale_factors();
            factors * (self.seen_rest_scale(base).size / own.size / factors.x.abs())
        };
        base.map_or_else(|| own.scale_factors(), in_base)
    }

    /// The true lengths of a joint's axes as the operator sees them. They differ from 1 only under an uneven scale.
    pub fn unevenness(&self, joint: JointId) -> V3<f32> {
        let unevenness = self.rest_scale(joint.0).unevenness;
        self.mirror_space(joint.0).map_or(unevenness, |own| own.scales().vector(unevenness))
    }

    /// The point of a joint's space that lies these true lengths along its axes at rest.
    pub fn along_axes(&self, joint: JointId, lengths: Vec3) -> Vec3 {
        self.times_constant(self.unevenness(joint).inverse_scale(), lengths)
    }

    fn times_constant(&self, factors: V3<f32>, v: Vec3) -> Vec3 {
        algebra::transform_by_constant(self, Affine::identity().scaled(factors), v)
    }

    /// A channel's value as operators see it.
    pub(super) fn without_rest_scale(&self, channel: Channel, row: u32) -> u32 {
        self.rescaled(channel, row, |factors| factors, |half_turn| half_turn)
    }

    /// The inverse of [`Context::without_rest_scale`].
    pub(super) fn with_rest_scale(&self, channel: Channel, row: u32) -> u32 {
        self.rescaled(channel, row, V3::inverse_scale, Q::conjugate)
    }

    fn rescaled(&self, channel: Channel, row: u32, scale: fn(V3<f32>) -> V3<f32>, turn: fn(Q<f32>) -> Q<f32>) -> u32 {
        match channel {
            Channel::Translation(joint) => {
                let size = self.rest_scale(self.binder.bound_skeleton.parent(joint)).size;
                self.times_constant(scale(V3::ONE * size), Vec3::at(row)).row()
            }
            Channel::Rotation(joint) => {
                let RestScale { half_turn, undone_half_turn, .. } = self.rest_scale(Some(joint));
                algebra::sandwich(self, turn(undone_half_turn.conjugate()), Quat::at(row), turn(half_turn)).row()
            }
            Channel::Scale(joint) => {
                self.times_constant(scale(self.rest_scale(Some(joint)).scale_factors()), Vec3::at(row)).row()
            }
            Channel::Morph(_) => row,
        }
    }

    /// A joint's model matrix as operators see it.
    pub(super) fn matrix_without_rest_scale(&self, joint: usize, matrix: Matrix) -> Matrix {
        match self.rest_scale(Some(joint)).size {
            1.0 => matrix,
            size => algebra::scaled(self, matrix, self.constant(V3::ONE * (1.0 / size))),
        }
    }
}
