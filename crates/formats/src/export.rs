//! Writing a model with its bakes to a file.

use std::path::Path;

use kinerig_anim::{Bake, CollectVec, Diagnostic, Result};

use crate::file::write_whole;
use crate::model::Model;
use crate::options::LoadOptions;
use crate::{fbx, gltf};

/// Writes an FBX or a GLB, with `bakes` as its last clips. They share one skeleton. It
/// returns a warning for each thing that the file could not take.
pub fn write_model(path: &Path, model: &Model, bakes: &[Bake], is_fbx: bool) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    let bytes = match is_fbx {
        true => fbx::write::write(model, bakes, &mut warnings),
        false => gltf::write::write(model, bakes, &mut warnings),
    };
    let bytes = bytes.map_err(|error| error.in_file(path.display()))?;
    write_whole(path, |out| out.write_all(&bytes))?;
    Ok(warnings.into_iter().map(|warning| warning.in_file(path.display())).collect_vec())
}

/// The model that writing a GLB and reading it again gives. Its warnings say what the file could not take. Messages
/// call it `name`.
pub fn as_glb(name: &str, model: &Model, options: &LoadOptions) -> Result<Model> {
    let mut warnings = Vec::new();
    let bytes = gltf::write::write(model, &[], &mut warnings).map_err(|error| error.in_file(name))?;
    let options = LoadOptions { unit: model.gltf.as_ref().map(|_| model.unit), ..options.clone() };
    let mut written = gltf::read(name, &bytes, None, &options)?;
    written.warnings.extend(warnings.into_iter().map(|warning| warning.in_file(name)));
    Ok(written)
}
