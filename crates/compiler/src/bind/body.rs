//! What an operator knows of the character's body.

use kinerig_anim::Body;
use kinerig_math::{Affine, V3};

use super::context::Context;
use super::skeleton::JointId;

impl Context<'_> {
    /// The model's body as the rig overrides it, in the wires' axes and unit. Empty if there is no model.
    pub fn body(&self) -> &Body {
        &self.binder.bound_skeleton.body
    }

    /// A joint of [`Context::body`].
    pub fn body_joint(&self, joint: usize) -> JointId {
        JointId(Some(joint))
    }

    /// The body's left, up and forward at rest, in model space. A mirrored operator sees the same, since it sees each
    /// side where the other is.
    pub fn body_axes(&self) -> Affine<f32> {
        let body = self.body();
        Affine { x: body.left.into(), y: body.up.into(), z: body.forward.into(), origin: V3::ZERO }
    }
}
