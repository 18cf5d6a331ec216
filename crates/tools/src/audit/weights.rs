//! Skin that tears with no rig, which is a fault of the model.

use glam::Vec3;
use kinerig_anim::MapEach;

use super::extent::main_joint;
use super::pose::Pose;
use super::report::Size;
use super::subject::Subject;

/// An edge is torn if it grows by this factor, and by this many `skin-spike` thresholds.
const STRETCH: f32 = 8.0;
const THRESHOLDS: f32 = 3.0;

/// A note on the edge that the given pose stretches most, if that is torn.
pub(super) fn torn_skin(subject: &Subject<'_>, given: &Pose) -> Option<String> {
    let matrices = subject.skeleton().model_matrices(&given.locals);
    let mut worst = (THRESHOLDS * subject.thresholds.skin_spike, None);
    for mesh in subject.model.meshes.iter().filter(|mesh| mesh.skin.is_some()) {
        let [rest, posed] = [&subject.extents.rest, &matrices].map_each(|matrices| mesh.deform(matrices, &[]).0);
        for [from, to] in mesh
            .triangles
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c]].map_each(|edge| edge.map_each(|end| end as usize)))
        {
            let length = |positions: &[Vec3]| positions[from].distance(positions[to]) * subject.model.unit;
            let growth = length(&posed) - length(&rest);
            if growth > worst.0 && length(&posed) > STRETCH * length(&rest) {
                worst = (growth, Some([from, to].map_each(|vertex| subject.joint_name(main_joint(mesh, vertex)))));
            }
        }
    }
    let [from, to] = worst.1?;
    Some(format!("with no rig, the skin between `{from}` and `{to}` tears by {}", Size::length(worst.0)))
}
