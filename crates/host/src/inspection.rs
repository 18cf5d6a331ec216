//! What tools can ask of a character's operators.

use kinerig_anim::{CollectVec, Collider, Diagnostic, MapEach, Result};
use kinerig_compiler::operators::Explanation;
use kinerig_compiler::operators::matching::explain::Explainer;
use kinerig_compiler::operators::physics::colliders::ColliderProbe;
use kinerig_math::{Q, V3, with_standard_floats};
use kinerig_solve::physics::shape::ShapeType;

use crate::character::Character;

impl Character {
    /// The search counter of each `<motion-matching>`, by which a tool can tell that it has searched again.
    #[doc(hidden)]
    pub fn search_counts(&self) -> Vec<f32> {
        let (data, explainers) = self.probes::<Explainer>();
        explainers.map(|explainer| explainer.record.get(data).count).collect_vec()
    }

    /// Explains the last search of each `<motion-matching>` that has searched, with up to `runners_up` other
    /// candidates, and the poses nearest to each `named` clip and time. It scores every pose, so it is meant for tools.
    ///
    /// It fails if no database has a named clip.
    pub fn explain_searches(&self, runners_up: usize, named: &[(&str, f32)]) -> Result<Vec<Explanation>> {
        let (data, explainers) = self.probes::<Explainer>();
        let all = explainers.filter(|explainer| explainer.record.get(data).count > 0.0);
        let all: Vec<Explanation> =
            with_standard_floats(|| all.map(|explainer| explainer.explain(data, runners_up, named)).collect_vec());
        let clips = || all.iter().flat_map(|explanation| &explanation.clips).map(String::as_str);
        match named.iter().find(|(clip, _)| !clips().any(|known| known == *clip)) {
            Some((clip, _)) => Err(Diagnostic::error(format!("no clip named `{clip}`"))
                .suggesting(clip, "the database", clips())
                .into()),
            None => Ok(all),
        }
    }

    /// The colliders that are on, in the host's model space, as their operators last had them.
    pub fn colliders(&self) -> impl Iterator<Item = Collider> {
        let (data, probes) = self.probes::<ColliderProbe>();
        probes.filter_map(|&ColliderProbe { form, offsets, simulation_origin, to_host }| {
            let [origin, axis, size, rotation] =
                offsets.map_each(|offset| Q::from(glam::Quat::from_slice(&data[offset..])));
            let host = |v: V3<f32>| glam::Vec3::from(to_host.vector(v));
            let unit = to_host.x.length();
            let near = simulation_origin.map_or(glam::Vec3::ZERO, |offset| glam::Vec3::from_slice(&data[offset..]));
            let origin = origin.vector() + near.into();
            let axis = axis.vector();
            (size.w > 0.0).then(|| match form {
                ShapeType::Plane => Collider::Plane { point: host(origin), normal: host(axis) / unit },
                ShapeType::Box => {
                    let half_axes = [0, 1, 2].map_each(|i| host(rotation.rotate(V3::axis(i) * size.to_array()[i])));
                    Collider::Box { centre: host(origin), half_axes }
                }
                _ => Collider::Capsule {
                    ends: [host(origin), host(origin + axis)],
                    radii: [size.x * unit, size.y * unit],
                },
            })
        })
    }
}
