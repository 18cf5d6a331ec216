//! Stands a database's motion along the host's body, which may face another way than +Z or be mirrored.

use kinerig_anim::{CollectVec, MapEach, Transform};
use kinerig_math::{Affine, Q, V3};
use kinerig_playback::matching::Body;
use kinerig_playback::{PoseRows, SkeletonInfo};

use crate::bind::Space;

/// What is done to the hips, so that the joints above them can keep the host's rest pose.
#[derive(Clone)]
pub(super) struct Orientation {
    hips: usize,
    ancestors: Vec<(usize, Transform)>,
    /// From the axes of the hips' parent in the database to those in the host, as `sign` times a rotation.
    turn: Q<f32>,
    sign: f32,
    /// Makes up for a negative scale that the host has on the hips themselves.
    flip: Q<f32>,
}

/// A matrix without its translation and its scale, as a sign and a rotation.
fn decompose(matrix: Affine<f32>) -> (f32, Q<f32>) {
    let sign = matrix.x.cross(matrix.y).dot(matrix.z).signum();
    let [x, y] = [matrix.x, matrix.y].map_each(|axis| axis.normalized_or(V3::ZERO) * sign);
    (sign, Q::frame(x, y).normalized())
}

fn matrix_of(column: impl Fn(V3<f32>) -> V3<f32>) -> Affine<f32> {
    let [x, y, z] = [0, 1, 2].map_each(|axis| column(V3::axis(axis)));
    Affine { x, y, z, origin: V3::ZERO }
}

impl Orientation {
    /// `hips` is the host's joint. `None` if the motion fits as it is.
    pub fn new(host: &SkeletonInfo, hips: usize, body: &Body, to_host: Space) -> Option<Self> {
        let convert = |space: Space, vector: V3<f32>| {
            V3::from(space.transform(&Transform::IDENTITY.with_translation(vector.into())).translation())
        };
        let stored = body.skeleton_info();
        let stored_parent = stored.parent_transform(&stored.rest, body.hips).matrix;
        let from_host = to_host.inverse();
        let (body_sign, body_turn) = decompose(matrix_of(|axis| host.axes.vector(convert(from_host, axis))));
        let (stored_sign, stored_turn) =
            decompose(matrix_of(|axis| convert(to_host, stored_parent.vector(convert(from_host, axis)))));
        let (host_sign, host_turn) = decompose(host.parent_transform(&host.rest, hips).matrix);
        let joints = host.skeleton.joints();
        let stored_scale = to_host.transform(&Transform(body.joints[body.hips].2)).scale();
        let signs = V3::from((stored_scale * joints[hips].rest.scale()).signum());
        let (flip_sign, flip) = decompose(Affine::identity().scaled(signs));

        let turn = (host_turn.conjugate() * body_turn * stored_turn).normalized();
        let sign = host_sign * body_sign * stored_sign;
        let fits = body_sign > 0.0 && [body_turn, turn, flip].iter().all(|turn| turn.vector().length() < 1e-3);
        let ancestors = host.skeleton.ancestry(hips).skip(1).map(|joint| (joint, joints[joint].rest)).collect_vec();
        // No rotation of the hips makes a mirror image.
        (!fits && sign == flip_sign).then_some(Self { hips, ancestors, turn, sign, flip })
    }

    pub fn hips(&self) -> usize {
        self.hips
    }

    pub fn apply_to_rows(&self, pose: &mut PoseRows) {
        for (joint, local) in self.apply(pose.local(self.hips)) {
            (0..10).for_each(|float| pose.floats_mut()[PoseRows::index(joint, float)] = local.0[float]);
        }
    }

    /// The host's joints from the hips up, given the hips as the database has them.
    pub fn apply(&self, hips: Transform) -> impl Iterator<Item = (usize, Transform)> {
        let translation = self.turn.rotate(hips.translation().into()) * self.sign;
        let rotation = self.turn * Q::from(hips.rotation()) * self.flip;
        let hips = Transform::new(translation.into(), rotation.into(), hips.scale());
        self.ancestors.iter().copied().chain([(self.hips, hips)])
    }
}
