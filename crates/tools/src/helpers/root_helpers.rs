//! Helpers for skin that is shared between a root joint and the body.
//!
//! The body travels and turns against its root without bound, so no examples cover that, and no RBF follows it. But the
//! way from linear to dual-quaternion skinning is nearly the vertex's weight on the root times one offset, which has a
//! closed form. So a child of the root takes over that weight, and an expression moves it by the offset.

use glam::Vec3;
use kinerig_anim::CollectVec;
use kinerig_fitting::skinning::{WeightPrior, Weights, Welding};

use super::prior::Locks;
use super::root_weights::roots;
use super::welded_mesh::WeldedMesh;

/// A bone gets a helper if the root weights of its skin have this RMS over the whole mesh, which is a millimetre of
/// lag for each metre of travel.
const MIN_RMS_WEIGHT: f32 = 1e-3;
/// A vertex with less weight on the root is left to the fit.
const MIN_WEIGHT: f32 = 5e-3;

pub(super) struct RootHelper {
    pub root: usize,
    /// The bone that holds most of its skin.
    pub bone: usize,
    /// The place in the bind pose, and the weight on the root, at which it is exact.
    pub centre: Vec3,
    pub weight: f32,
    /// The sum of its skin's squared weights on the root, which the squared error is in proportion to.
    importance: f32,
}

impl RootHelper {
    /// At most `limit` helpers, the most needed first.
    pub fn find(mesh: &WeldedMesh<'_>, locks: &Locks, limit: usize) -> Vec<Self> {
        let roots = roots(mesh);
        let shares = mesh.dual_quaternion_shares();
        let mut helpers: Vec<Self> = Vec::new();
        for (vertex, weights) in mesh.unwelded_weights.iter().enumerate() {
            // A vertex's bones are in the order of their weights.
            let Some((bone, _)) = weights.iter().find(|(bone, _)| !roots.contains(bone)) else { continue };
            if locks.vertices[vertex] || shares[vertex] < 0.5 {
                continue;
            }
            for (root, weight) in weights.iter().filter(|(root, _)| roots.contains(root) && !locks.bones[*root]) {
                let index = helpers.iter().position(|own| own.root == root && own.bone == bone).unwrap_or_else(|| {
                    helpers.push(Self { root, bone, centre: Vec3::ZERO, weight: 0.0, importance: 0.0 });
                    helpers.len() - 1
                });
                let helper = &mut helpers[index];
                helper.importance += weight * weight;
                let share = weight * weight / helper.importance.max(f32::MIN_POSITIVE);
                helper.centre = helper.centre.lerp(mesh.positions[vertex], share);
                helper.weight += (weight - helper.weight) * share;
            }
        }
        let least = MIN_RMS_WEIGHT * MIN_RMS_WEIGHT * mesh.positions.len() as f32;
        let is_unique = |joint: usize| mesh.has_unique_name(joint);
        helpers.retain(|own| {
            own.importance > least && own.weight > MIN_WEIGHT && is_unique(own.root) && is_unique(own.bone)
        });
        tiny_sort::stable::sort_by(&mut helpers, |a, b| b.importance.total_cmp(&a.importance));
        helpers.truncate(limit);
        helpers
    }

    /// Hands the root's weights to the helpers, which are the mesh's last joints. The examples show no travel, so the
    /// fit may change none of that.
    pub fn take_weights(
        helpers: &[Self],
        mesh: &WeldedMesh<'_>,
        welding: &Welding,
        influences: usize,
        prior: &mut WeightPrior,
    ) {
        let first = mesh.bind.len() - helpers.len();
        prior.locked_bones[first..].fill(true);
        let shares = welding.select_welded(&mesh.dual_quaternion_shares());
        for (vertex, weights) in prior.weights.iter_mut().enumerate() {
            if prior.locked_vertices[vertex] || shares[vertex] < 0.5 {
                continue;
            }
            let original = mesh.unwelded_weights[welding.representatives[vertex] as usize];
            let mut handed = weights.iter().collect_vec();
            for (joint, _) in handed.iter_mut().filter(|(_, weight)| *weight > MIN_WEIGHT) {
                let is_for = |bone: usize| helpers.iter().position(|own| own.root == *joint && own.bone == bone);
                if let Some(helper) = original.iter().find_map(|(bone, _)| is_for(bone)) {
                    *joint = first + helper;
                    prior.locked_vertices[vertex] = true;
                }
            }
            if prior.locked_vertices[vertex] {
                *weights = Weights::heaviest(handed, influences);
            }
        }
    }
}
