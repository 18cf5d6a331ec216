//! Stray weights on a root joint, as automatic weighting leaves on the feet.

use glam::DVec3;
use kinerig_anim::CollectVec;
use kinerig_fitting::skinning::{MAX_INFLUENCES, Weights};

use super::welded_mesh::WeldedMesh;

/// The joints above the hips that are nearer to the feet. A clip may leave them behind while the body travels. One that
/// is nearer to the hips carries the trunk.
fn roots(mesh: &WeldedMesh<'_>) -> Vec<usize> {
    let body = mesh.rig.body();
    let Some(hips) = body.hips.filter(|_| !body.legs.is_empty()) else { return Vec::new() };
    let place = |joint: usize| mesh.bind[joint].translation;
    let feet = body.legs.iter().map(|leg| place(leg.end)).sum::<DVec3>() / body.legs.len() as f64;
    let is_by_feet = |&joint: &usize| place(joint).distance(feet) < place(joint).distance(place(hips));
    mesh.skeleton().ancestry(hips).filter(is_by_feet).collect_vec()
}

/// Gives a root's share of each vertex of the body to that vertex's other bones, and returns how many vertices changed.
/// What only roots hold, such as a pedestal, stays with them.
pub(super) fn remove_root_weights(mesh: &mut WeldedMesh<'_>, is_locked: &dyn Fn(usize) -> bool) -> usize {
    let roots = roots(mesh);
    let mut count = 0;
    for (vertex, weights) in mesh.unwelded_weights.iter_mut().enumerate() {
        let others = weights.iter().filter(|(bone, _)| !roots.contains(bone)).collect_vec();
        if !others.is_empty() && others.len() < weights.iter().len() && !is_locked(vertex) {
            *weights = Weights::heaviest(others, MAX_INFLUENCES);
            count += 1;
        }
    }
    count
}
