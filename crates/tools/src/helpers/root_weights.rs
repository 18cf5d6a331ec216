//! Stray weights on a root joint, as automatic weighting leaves on the feet.

use glam::DVec3;
use kinerig_anim::CollectVec;
use kinerig_fitting::skinning::{MAX_INFLUENCES, Weights};

use super::welded_mesh::WeldedMesh;

/// The joints above the hips that are nearer to the feet. A clip may leave them behind while the body travels. One that
/// is nearer to the hips carries the trunk.
pub(super) fn roots(mesh: &WeldedMesh<'_>) -> Vec<usize> {
    let body = mesh.rig.body();
    let Some(hips) = body.hips.filter(|_| !body.legs.is_empty()) else { return Vec::new() };
    let place = |joint: usize| mesh.bind[joint].translation;
    let feet = body.legs.iter().map(|leg| place(leg.end)).sum::<DVec3>() / body.legs.len() as f64;
    let is_by_feet = |&joint: &usize| place(joint).distance(feet) < place(joint).distance(place(hips));
    mesh.skeleton().ancestry(hips).filter(is_by_feet).collect_vec()
}

/// Each vertex that is shared between a root and the body, with the weights that give the root's share to its other
/// bones. What only roots hold, such as a pedestal, is not among them.
pub(super) fn without_root_weights(mesh: &WeldedMesh<'_>) -> Vec<(usize, Weights)> {
    let roots = roots(mesh);
    let mut mended = Vec::new();
    for (vertex, weights) in mesh.unwelded_weights.iter().enumerate() {
        let others = weights.iter().filter(|(bone, _)| !roots.contains(bone)).collect_vec();
        if !others.is_empty() && others.len() < weights.iter().len() {
            mended.push((vertex, Weights::heaviest(others, MAX_INFLUENCES)));
        }
    }
    mended
}
