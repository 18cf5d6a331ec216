//! Triangle meshes, and their deformation by morphs and skinning.

use glam::{Affine3A, Mat3A, Vec3, Vec3A};

use crate::collect::CollectVec;
use crate::dual_quaternion::DualQuaternion;

/// One joint's share of a vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Influence {
    /// Index into [`Skin::joints`].
    pub bone: u32,
    /// A vertex's weights sum to 1. Unused influences have weight 0.
    pub weight: f32,
}

/// How a mesh follows a skeleton.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// The skeleton's joint for each bone.
    pub joints: Vec<usize>,
    /// For each bone, from the mesh's space to the joint's.
    pub inverse_bind: Vec<Affine3A>,
    /// Influences of each vertex, at least 1.
    pub influences_per_vertex: usize,
    /// The influences, one vertex after another.
    pub influences: Vec<Influence>,
    /// For each vertex, from 0 for linear blend skinning to 1 for dual quaternions. Empty if all are linear.
    pub dual_quaternion: Vec<f32>,
}

impl Skin {
    /// The influences on one vertex.
    pub fn vertex(&self, vertex: usize) -> &[Influence] {
        &self.influences[vertex * self.influences_per_vertex..][..self.influences_per_vertex]
    }
}

/// A shape that a morph weight adds to a mesh.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MorphTarget {
    /// Index of the skeleton's morph weight.
    pub morph: usize,
    /// Each vertex's displacement at weight 1.
    pub offsets: Vec<Vec3>,
    /// Other weights, ascending and neither 0 nor 1, with each vertex's displacement there. Vertices go in straight
    /// lines from one shape to the next, and on past the ends.
    pub in_betweens: Vec<(f32, Vec<Vec3>)>,
}

impl MorphTarget {
    /// How much an in-between counts at a morph weight: 1 at its own, falling to 0 at its neighbours'.
    #[doc(hidden)]
    pub fn in_between_share(&self, index: usize, weight: f32) -> f32 {
        let mut knots: Vec<f32> = self.in_betweens.iter().map(|(at, _)| *at).chain([0.0, 1.0]).collect_vec();
        tiny_sort::stable::sort_by(&mut knots, f32::total_cmp);
        let next = knots.partition_point(|&knot| knot <= weight).clamp(1, knots.len() - 1);
        let [from, to] = [knots[next - 1], knots[next]];
        let t = (weight - from) / (to - from);
        match self.in_betweens[index].0 {
            own if own == from => 1.0 - t,
            own if own == to => t,
            _ => 0.0,
        }
    }

    /// Adds its displacement at a morph weight.
    #[doc(hidden)]
    pub fn apply(&self, weight: f32, positions: &mut [Vec3]) {
        let mut add = |offsets: &[Vec3], share: f32| {
            if share != 0.0 {
                positions.iter_mut().zip(offsets).for_each(|(position, offset)| *position += *offset * share);
            }
        };
        let mut remaining = weight;
        for (index, (at, offsets)) in self.in_betweens.iter().enumerate() {
            let share = self.in_between_share(index, weight);
            add(offsets, share);
            remaining -= share * at;
        }
        add(&self.offsets, remaining);
    }
}

/// Triangles of one material, in the model's unit.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// Its name.
    pub name: String,
    /// The joint that holds it. It moves with this joint only if it has no skin.
    pub joint: usize,
    /// Vertex positions.
    pub positions: Vec<Vec3>,
    /// Unit vertex normals; empty if the file has none.
    pub normals: Vec<Vec3>,
    /// Linear RGB of each vertex, from its material, texture and vertex colour; empty for plain grey.
    pub colors: Vec<Vec3>,
    /// Vertex indices, anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
    /// Its skin.
    pub skin: Option<Skin>,
    /// Its morph targets.
    pub morph_targets: Vec<MorphTarget>,
}

impl Mesh {
    /// Model-space vertex positions and normals, from [`Skeleton::model_matrices`](super::Skeleton::model_matrices)
    /// and morph weights.
    pub fn deform(&self, model_matrices: &[Affine3A], morphs: &[f32]) -> (Vec<Vec3>, Vec<Vec3>) {
        let mut positions = self.positions.clone();
        let mut normals = self.normals.clone();
        for target in &self.morph_targets {
            target.apply(morphs.get(target.morph).copied().unwrap_or(0.0), &mut positions);
        }
        let bones: Vec<Affine3A> = (self.skin.iter())
            .flat_map(|skin| skin.joints.iter().zip(&skin.inverse_bind))
            .map(|(&joint, inverse_bind)| model_matrices[joint] * *inverse_bind)
            .collect_vec();
        let has_dual = self.skin.as_ref().is_some_and(|skin| !skin.dual_quaternion.is_empty());
        let duals: Vec<DualQuaternion> =
            bones.iter().filter(|_| has_dual).map(|bone| DualQuaternion::new(&bone.as_daffine3())).collect_vec();
        for (vertex, position) in positions.iter_mut().enumerate() {
            let matrix = match &self.skin {
                Some(skin) if has_dual => blend_with_duals(&bones, &duals, skin, vertex),
                Some(skin) => blend(&bones, skin.vertex(vertex)),
                None => model_matrices[self.joint],
            };
            *position = matrix.transform_point3(*position);
            if let Some(normal) = normals.get_mut(vertex) {
                *normal = matrix.transform_vector3(*normal).normalize_or_zero();
            }
        }
        (positions, normals)
    }
}

fn blend(bones: &[Affine3A], influences: &[Influence]) -> Affine3A {
    let mut sum = Affine3A { matrix3: Mat3A::ZERO, translation: Vec3A::ZERO };
    for influence in influences.iter().filter(|influence| influence.weight != 0.0) {
        let bone = &bones[influence.bone as usize];
        sum.matrix3 += bone.matrix3 * influence.weight;
        sum.translation += bone.translation * influence.weight;
    }
    sum
}

fn blend_with_duals(bones: &[Affine3A], duals: &[DualQuaternion], skin: &Skin, vertex: usize) -> Affine3A {
    let influences = skin.vertex(vertex);
    let used = influences.iter().filter(|influence| influence.weight != 0.0);
    let dual = DualQuaternion::blend(used.map(|influence| (&duals[influence.bone as usize], influence.weight)));
    let share = skin.dual_quaternion.get(vertex).copied().unwrap_or(0.0);
    let both = [blend(bones, influences), dual];
    blend(&both, &[Influence { bone: 0, weight: 1.0 - share }, Influence { bone: 1, weight: share }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_morph_passes_through_its_in_betweens_and_goes_straight_on_past_its_ends() {
        let target = MorphTarget { morph: 0, offsets: vec![Vec3::X], in_betweens: vec![(0.25, vec![Vec3::Y])] };
        let mesh = Mesh { positions: vec![Vec3::ZERO], morph_targets: vec![target], ..Mesh::default() };
        let expected = [(-0.25, [0.0, -1.0]), (0.125, [0.0, 0.5]), (0.625, [0.5, 0.5]), (1.75, [2.0, -1.0])];
        for (weight, [x, y]) in expected {
            assert_eq!(mesh.deform(&[Affine3A::IDENTITY], &[weight]).0, [Vec3::new(x, y, 0.0)], "{weight}");
        }
    }

    #[test]
    fn dual_quaternions_turn_a_vertex_half_way_without_shrinking() {
        let pivot = Affine3A::from_translation(Vec3::X);
        let matrices = [Affine3A::IDENTITY, pivot * Affine3A::from_rotation_z(2.0) * pivot.inverse()];
        let skin = Skin {
            joints: vec![0, 1],
            inverse_bind: vec![Affine3A::IDENTITY; 2],
            influences_per_vertex: 2,
            influences: [0, 1, 0, 1].map(|bone| Influence { bone, weight: 0.5 }).into(),
            dual_quaternion: vec![1.0, 0.0],
        };
        let mesh = Mesh { positions: vec![Vec3::X * 3.0; 2], skin: Some(skin), ..Mesh::default() };
        let found = mesh.deform(&matrices, &[]).0;
        let arm = 2.0 * Vec3::new(1f32.cos(), 1f32.sin(), 0.0);
        assert!(found[0].abs_diff_eq(Vec3::X + arm, 1e-5));
        assert!(found[1].abs_diff_eq(Vec3::X + arm * 1f32.cos(), 1e-5));
    }
}
