//! Triangle meshes, and their deformation by morphs and linear blend skinning.

use glam::{Affine3A, Mat3A, Vec3, Vec3A};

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
            let weight = morphs.get(target.morph).copied().unwrap_or(0.0);
            if weight != 0.0 {
                positions.iter_mut().zip(&target.offsets).for_each(|(position, offset)| *position += *offset * weight);
            }
        }
        let bones: Vec<Affine3A> = (self.skin.iter())
            .flat_map(|skin| skin.joints.iter().zip(&skin.inverse_bind))
            .map(|(&joint, inverse_bind)| model_matrices[joint] * *inverse_bind)
            .collect();
        for (vertex, position) in positions.iter_mut().enumerate() {
            let matrix = match &self.skin {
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
