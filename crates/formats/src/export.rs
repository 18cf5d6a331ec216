//! Writing a model with its bakes to a file.

use std::path::Path;

use kinerig_anim::{Bake, Diagnostic, Result};

use crate::file::write_whole;
use crate::model::Model;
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
    Ok(warnings.into_iter().map(|warning| warning.in_file(path.display())).collect())
}
