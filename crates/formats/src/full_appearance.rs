//! The appearance of a model from any source.

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, Mesh};

use crate::appearance::{Appearance, Material, Surface, mesh_hash};
use crate::gltf;
use crate::model::Model;

/// With a surface for each mesh: the file's, unless the mesh has been edited since, or else one from its fields.
pub(crate) fn of(model: &Model) -> Result<Appearance, Diagnostic> {
    let mut appearance = match (&model.appearance, &model.gltf) {
        (Some(own), _) => Appearance::clone(own),
        (None, Some(source)) => gltf::appearance::read(source, &model.meshes)?,
        (None, None) => Appearance::default(),
    };
    let mut known = std::mem::take(&mut appearance.surfaces).into_iter();
    for mesh in &model.meshes {
        let own = known.next().filter(|surface| surface.mesh_hash == mesh_hash(mesh));
        let surface = own.unwrap_or_else(|| from_fields(mesh, &mut appearance.materials));
        appearance.surfaces.push(surface);
    }
    Ok(appearance)
}

/// A mesh of one colour gets a material of that, and any other a white one and vertex colours.
fn from_fields(mesh: &Mesh, materials: &mut Vec<Material>) -> Surface {
    let is_uniform = mesh.colors.iter().all(|color| *color == mesh.colors[0]);
    let material = mesh.colors.first().map(|&color| {
        materials.push(Material::plain(&mesh.name, if is_uniform { color } else { Vec3::ONE }));
        materials.len() - 1
    });
    let mut surface = Surface::of_triangles(mesh, material);
    if !is_uniform {
        let colors = surface.at_corners(&mesh.colors).into_iter().map(|color| color.extend(1.0)).collect_vec();
        surface.color_sets.push(("colorSet1".to_owned(), colors));
    }
    surface
}
