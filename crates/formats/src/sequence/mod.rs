//! A mesh over time, from any of the files that hold one.

mod alembic;
mod caches;
mod correspondence;
mod load;
mod numpy;
mod obj;
mod options;
mod shapes;

use std::path::{Path, PathBuf};

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, Result};

use crate::appearance::{Surface, mesh_hash};
use crate::fbx_source::FbxSource;
use crate::full_appearance;
use crate::model::Model;
use shapes::check_size_limit;

pub use correspondence::check_correspondence;
pub use options::SequenceOptions;
pub use shapes::Shapes;

/// A rest mesh, and its vertices in each of at least one frame.
#[derive(Clone, Debug)]
pub struct Sequence {
    shapes: Shapes,
    files: Vec<PathBuf>,
}

impl Sequence {
    /// Checks that each frame has the rest mesh's vertices, in its order and its unit. Without triangles, only their
    /// number and the unit can be checked, and fitted skin weights are not smoothed.
    pub fn new(rest: Vec<Vec3>, triangles: Vec<[u32; 3]>, frames: Vec<Vec<Vec3>>) -> Result<Self> {
        let shapes = Shapes { rest, triangles, frames, ..Shapes::default() };
        shapes.check_rest()?;
        shapes.check_frames(&shapes.frames, None)?;
        Ok(Self { shapes, files: Vec::new() })
    }

    /// Reads OBJ, glTF, FBX, Alembic, PC2, MDD and NumPy files. A folder stands for its OBJ files, with numbers in their
    /// names in order. Without `frames`, they come from the `rest` file too. A file that states no unit has that of the
    /// first that does.
    pub fn load(rest: &Path, frames: &[PathBuf], options: &SequenceOptions) -> Result<Self> {
        let mut files = Vec::new();
        let mut shapes = Shapes::load(rest, frames.is_empty(), options, &mut files)?;
        let rest_file_frames = std::mem::take(&mut shapes.frames);
        if shapes.rest.is_empty()
            && let Some(first) = rest_file_frames.first()
        {
            shapes.rest = first.clone();
        }
        shapes.check_rest().map_err(|error| error.in_file(rest.display()))?;
        if frames.is_empty() {
            shapes.check_frames(&rest_file_frames, Some(rest))?;
            shapes.frames = rest_file_frames;
        }
        for path in frames.iter().map(|path| expand_folder(path)).collect::<Result<Vec<_>>>()?.concat() {
            let mut read = Shapes::load(&path, true, options, &mut files)?;
            shapes.unit = shapes.unit.or(read.unit);
            shapes.fps = read.fps.or(shapes.fps);
            shapes.unit.into_iter().for_each(|unit| read.convert_to(unit));
            let more = if read.frames.is_empty() { vec![read.rest] } else { read.frames };
            shapes.check_frames(&more, Some(&path))?;
            shapes.frames.extend(more);
            check_size_limit(shapes.frames.len() as f64, shapes.rest.len(), &options.load.limits)?;
        }
        shapes.unit = options.load.unit.or(shapes.unit);
        Ok(Self { shapes, files })
    }

    /// The vertices at rest.
    pub fn rest(&self) -> &[Vec3] {
        &self.shapes.rest
    }

    /// Indices into the vertices.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.shapes.triangles
    }

    /// The vertices in each frame.
    pub fn frames(&self) -> &[Vec<Vec3>] {
        &self.shapes.frames
    }

    /// Metres in its unit: [`LoadOptions::unit`](crate::LoadOptions::unit), else what a file states, else 1.
    pub fn unit(&self) -> f32 {
        self.shapes.unit.unwrap_or(1.0)
    }

    /// Its frames a second, if it came from a cache that states them.
    pub fn fps(&self) -> Option<f64> {
        self.shapes.fps
    }

    /// Gives a model, whose one mesh is the rest mesh, the UVs, materials and axes of the file that this came from.
    #[doc(hidden)]
    pub fn copy_appearance(&self, model: &mut Model) -> Result<()> {
        let Some((source, mesh)) = self.shapes.model.as_ref().zip(model.meshes.first()) else { return Ok(()) };
        let mut appearance = full_appearance::of(source)?;
        let mut merged = Surface { keeps_vertices: true, mesh_hash: mesh_hash(mesh), ..Surface::default() };
        let mut vertices = 0;
        for (surface, part) in appearance.surfaces.iter().zip(&source.meshes) {
            merged.append(surface, vertices);
            vertices += part.positions.len();
        }
        // The rest mesh is in model space, and these were not.
        merged.normals.clear();
        appearance.surfaces = vec![merged];
        model.appearance = Some(appearance.into());
        model.fbx = source.fbx.as_ref().map(|own| FbxSource { space: own.space, ..FbxSource::default() }.into());
        Ok(())
    }

    /// Every file that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}

/// A file, or a folder's OBJ files.
fn expand_folder(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let unreadable = |error| Diagnostic::error(format!("cannot read the folder: {error}")).in_file(path.display());
    let files = crate::folder::obj_files(path).map_err(unreadable)?;
    // Padding each run of digits puts `2` before `10`.
    let keyed = files.into_iter().map(|file| {
        let name: Vec<char> = file.to_string_lossy().chars().collect_vec();
        let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
        let padded =
            runs.map(|run| if run.starts_with(|c: char| c.is_ascii_digit()) { format!("{run:0>24}") } else { run });
        (padded.collect::<String>(), file)
    });
    let files = keyed.collect_sorted_set().into_iter().map(|(_, file)| file).collect_vec();
    if files.is_empty() {
        return Err(Diagnostic::error("the folder has no OBJ file").in_file(path.display()).into());
    }
    Ok(files)
}
