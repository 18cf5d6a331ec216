//! The generator of `assets/character.glb`, which gives the same bytes on every run.
//!
//! `skeleton` places the bones and `body` models a solid around them. `surface` and `remesh` turn its left half into
//! triangles, `materials` colours them, `weights` binds them and `skin` mirrors them. `accessories` adds the ponytail
//! and the skirt, `face` the features, and `clips` holds the motion.

mod accessories;
mod body;
mod bones;
mod clips;
mod face;
mod materials;
mod math;
mod remesh;
mod skeleton;
mod skin;
mod solid;
mod surface;
mod weights;

use kinerig::io::Model;

/// The character, in metres.
pub fn character() -> kinerig::Result<Model> {
    let bones = bones::Bones::new();
    let meshes = vec![skin::mesh(&bones), accessories::ponytail(&bones), accessories::skirt(&bones)];
    let meshes = [meshes, face::meshes(&bones)].concat();
    Ok(Model::new(bones.to_skeleton()?, meshes, clips::all(&bones)?))
}

/// The bytes of its file.
pub fn glb() -> kinerig::Result<Vec<u8>> {
    kinerig::io::write_glb(&character()?, None)
}
