//! What an operator sees of the world: the character's root, and the ground.

use kinerig_anim::{MapEach, Transform};
use kinerig_kernels::algebra;
use kinerig_kernels::pose::rotation_under_root;
use kinerig_math::{Affine, Q};
use kinerig_runtime::executor::{Float, Hit, Matrix, Quat, Slot, Vec3, cast};

use super::context::Context;
use super::schedule::Channel;
use super::skeleton::JointId;

impl Context<'_> {
    fn root_channel(&self, channel: Channel) -> u32 {
        let at = self.binder.tables.borrow().offsets.root + channel.place().map_or(0, |(_, floats)| floats.start);
        self.loaded(at, || self.load_from_host(channel, at, channel.of(&Transform::IDENTITY))).row
    }

    fn root(&self) -> Matrix {
        *self.pass.root.get_or_init(|| {
            let [translation, rotation, scale] =
                [Channel::Translation(0), Channel::Rotation(0), Channel::Scale(0)].map_each(|c| self.root_channel(c));
            algebra::matrix(self, Vec3::at(translation), Quat::at(rotation), Vec3::at(scale))
        })
    }

    /// The matrix from model space to the world. For a mirrored operator it includes the reflection.
    pub fn model_to_world(&self) -> Matrix {
        let reflected =
            |model: super::space::Space| algebra::compose(self, self.root(), self.constant(model.inverse().lengths()));
        self.mirror_space(None).map_or_else(|| self.root(), reflected)
    }

    /// From model space as the operator sees it to the host's.
    pub fn model_to_host(&self) -> Affine<f32> {
        let to_host = self.binder.bound_skeleton.from_host.inverse().lengths();
        self.mirror_space(None).map_or(to_host, |model| to_host * model.inverse().lengths())
    }

    /// A point of the world in model space.
    pub fn world_to_model(&self, point: Vec3) -> Vec3 {
        let point = algebra::inverse_point(self, self.root(), point);
        self.mirror_space(None).map_or(point, |model| model.translation(self, point))
    }

    fn rotation_under_root(&self, rotation: Quat) -> Quat {
        let root = Quat::at(self.root_channel(Channel::Rotation(0)));
        let scale = Vec3::at(self.root_channel(Channel::Scale(0)));
        rotation_under_root(self, self.mirror_half_turn(), root, scale, rotation)
    }

    /// The model rotation that gives a joint this rotation in the world. Axes that are a mirror image there have the
    /// rotation's, with the mirror axis reversed.
    pub fn world_to_model_rotation(&self, joint: JointId, rotation: Quat) -> Quat {
        let mut rotation = self.rotation_under_root(rotation);
        if self.binder.bound_skeleton.rest_scale(joint.0).handedness < 0.0 {
            rotation = algebra::sandwich(self, Q::IDENTITY, rotation, self.mirror_half_turn());
        }
        self.mirror_space(None)
            .zip(self.mirror_space(joint.0))
            .map_or(rotation, |(model, own)| model.rotation(self, rotation, own))
    }

    /// Axes of the world in model space, for something that is the same in a mirror.
    pub fn world_to_model_axes(&self, rotation: Quat) -> Quat {
        let rotation = self.rotation_under_root(rotation);
        self.mirror_space(None).map_or(rotation, |model| algebra::sandwich(self, model.rotation, rotation, Q::IDENTITY))
    }

    /// Casts rays down from points of the world, each with a length. The host gets them all in one call.
    pub fn ground(&self, rays: &[(Vec3, Float)]) -> Vec<Hit> {
        let from_host = self.binder.bound_skeleton.from_host;
        self.binder.tables.borrow_mut().rays += rays.len();
        cast(self, rays, [from_host.inverse().lengths(), from_host.lengths()])
    }
}
