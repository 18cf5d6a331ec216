//! The finished mesh: the left half with its colours and weights, and its mirror image.

use std::collections::HashMap;

use kinerig::anim::{Influence, Mesh, Skin};
use kinerig::glam::DAffine3;

use crate::bones::Bones;
use crate::math::mirrored;
use crate::surface::Surface;
use crate::weights::{INFLUENCES, Weights};
use crate::{body, materials, remesh};

/// The grid that finds the surface, in metres. It is finer than the gaps between fingers.
const CELL: f64 = 0.004;

pub fn mesh(bones: &Bones) -> Mesh {
    let solid = body::solid(bones);
    let mut surface = Surface::of(&solid, body::BOUNDS, CELL);
    remesh::remesh(&mut surface, &solid, CELL, body::edge_length(bones));
    let materials = materials::assign_materials(&mut surface, &solid, bones);
    let weights = Weights::new(bones);

    let mut mesh = Mesh::default();
    let mut skin = empty_skin(bones);
    // A point becomes one vertex for each colour that meets there.
    let mut vertices = HashMap::new();
    for (is_right, face) in [false, true].into_iter().flat_map(|side| surface.faces().map(move |face| (side, face))) {
        let color = materials[face].color();
        let [a, b, c] = surface.triangles[face].map(|point| {
            let is_right = is_right && !surface.on_seam(point);
            *vertices.entry((point, is_right, color.map(f32::to_bits))).or_insert_with(|| {
                let position = surface.points[point];
                let side = |v| if is_right { mirrored(v) } else { v };
                let normal = solid.normal(position);
                let normal = if surface.on_seam(point) { normal.with_x(0.0).normalize() } else { normal };
                mesh.positions.push(side(position).as_vec3());
                mesh.normals.push(side(normal).as_vec3());
                mesh.colors.push(color.into());
                skin.influences.extend(weights.at(position).map(|(bone, weight)| match weight as f32 {
                    0.0 => Influence::default(),
                    weight => Influence { bone: if is_right { bones.0[bone].opposite } else { bone } as u32, weight },
                }));
                mesh.positions.len() as u32 - 1
            })
        });
        mesh.triangles.push(if is_right { [a, c, b] } else { [a, b, c] });
    }
    mesh.name = "body".into();
    mesh.skin = Some(skin);
    mesh
}

/// A skin over every bone, with no vertices yet.
pub fn empty_skin(bones: &Bones) -> Skin {
    let mut skin = Skin::default();
    skin.joints = (0..bones.0.len()).collect();
    for inverse in bones.0.iter().map(|bone| bone.frame.inverse()) {
        skin.inverse_bind.push(DAffine3::from_rotation_translation(inverse.rotation, inverse.origin).as_affine3a());
    }
    skin.influences_per_vertex = INFLUENCES;
    skin
}
