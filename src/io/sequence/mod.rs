//! A mesh over time, from any of the files that hold one.

mod caches;
mod correspondence;
mod numpy;
mod obj;

use std::path::{Path, PathBuf};

use glam::Vec3;

pub(crate) use correspondence::check_correspondence;

use super::{LoadOptions, Model, read_bytes, read_text};
use crate::limits::exceeded;
use crate::{Diagnostic, Error, Result};

/// A rest mesh, and its vertices in each of at least one frame.
#[derive(Clone, Debug)]
pub struct Sequence {
    shape: Shapes,
    files: Vec<PathBuf>,
}

/// What one file holds. Any part may be empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shapes {
    pub rest: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub frames: Vec<Vec<Vec3>>,
}

/// How [`Sequence::load`] reads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SequenceOptions {
    /// Limits and the encoding.
    pub load: LoadOptions,
    /// The clip of a model that has several.
    pub clip: Option<String>,
    /// How often a second a model's clip is sampled. Default 30.
    pub fps: f64,
}

impl Default for SequenceOptions {
    fn default() -> Self {
        Self { load: LoadOptions::default(), clip: None, fps: 30.0 }
    }
}

impl Sequence {
    /// Checks that each frame has the rest mesh's vertices, in its order and its unit. Without triangles, only their
    /// number and the unit can be checked, and nothing makes weights smooth.
    pub fn new(rest: Vec<Vec3>, triangles: Vec<[u32; 3]>, frames: Vec<Vec<Vec3>>) -> Result<Self> {
        let shape = Shapes { rest, triangles, frames };
        shape.check_rest()?;
        shape.check_frames(&shape.frames, None)?;
        Ok(Self { shape, files: Vec::new() })
    }

    /// Reads OBJ, glTF, FBX, PC2, MDD and NumPy files. A folder stands for its OBJ files, with numbers in their names
    /// in order. Without `frames`, they come from the `rest` file too.
    pub fn load(rest: &Path, frames: &[PathBuf], options: &SequenceOptions) -> Result<Self> {
        let mut files = Vec::new();
        let mut shape = Shapes::load(rest, frames.is_empty(), options, &mut files)?;
        let own = std::mem::take(&mut shape.frames);
        if let (true, Some(first)) = (shape.rest.is_empty(), own.first()) {
            shape.rest = first.clone();
        }
        shape.check_rest().map_err(|error| error.in_file(rest.display()))?;
        if frames.is_empty() {
            shape.check_frames(&own, Some(rest))?;
            shape.frames = own;
        }
        for path in frames.iter().map(|path| listed(path)).collect::<Result<Vec<_>>>()?.concat() {
            let read = Shapes::load(&path, true, options, &mut files)?;
            let more = if read.frames.is_empty() { vec![read.rest] } else { read.frames };
            shape.check_frames(&more, Some(&path))?;
            shape.frames.extend(more);
            within_limit(shape.frames.len() as f64, shape.rest.len(), &options.load)?;
        }
        Ok(Self { shape, files })
    }

    /// The vertices at rest.
    pub fn rest(&self) -> &[Vec3] {
        &self.shape.rest
    }

    /// Indices into the vertices.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.shape.triangles
    }

    /// The vertices in each frame.
    pub fn frames(&self) -> &[Vec<Vec3>] {
        &self.shape.frames
    }

    /// Every file that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}

fn within_limit(frames: f64, vertices: usize, options: &LoadOptions) -> Result<()> {
    let limit = options.limits.file_bytes;
    if frames * (vertices.max(2) * size_of::<Vec3>()) as f64 > limit as f64 {
        return Err(
            exceeded(&format!("a sequence of {frames} frames of {vertices} vertices"), "file_bytes", limit).into()
        );
    }
    Ok(())
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A file, or a folder's OBJ files.
fn listed(path: &Path) -> Result<Vec<PathBuf>> {
    let Ok(entries) = path.read_dir() else { return Ok(vec![path.to_owned()]) };
    let mut files: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|file| extension(file) == "obj").collect();
    // Padding each run of digits puts `2` before `10`.
    files.sort_by_cached_key(|file| {
        let name: Vec<char> = file.to_string_lossy().chars().collect();
        let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
        let padded =
            runs.map(|run| if run.starts_with(|c: char| c.is_ascii_digit()) { format!("{run:0>24}") } else { run });
        (padded.collect::<String>(), file.clone())
    });
    if files.is_empty() {
        return Err(Diagnostic::error("the folder has no OBJ file").in_file(path.display()).into());
    }
    Ok(files)
}

impl Shapes {
    /// Adds the files that it reads to `files`.
    pub fn load(path: &Path, wants_frames: bool, options: &SequenceOptions, files: &mut Vec<PathBuf>) -> Result<Self> {
        let (limits, placed) = (&options.load.limits, |error: Diagnostic| Error::from(error.in_file(path.display())));
        // `cloth.npz:NAME` chooses an array.
        let text = path.to_string_lossy();
        if let Some((file, key)) = text.rsplit_once(':').filter(|(file, _)| extension(Path::new(file)) == "npz") {
            files.push(file.into());
            return numpy::archive(&read_bytes(Path::new(file), limits)?, Some(key), limits).map_err(placed);
        }
        files.push(path.to_owned());
        match extension(path).as_str() {
            "obj" => obj::read(&text, &read_text(path, options.load.encoding.as_deref(), limits)?),
            "npy" => numpy::single(&read_bytes(path, limits)?).map_err(placed),
            "npz" => numpy::archive(&read_bytes(path, limits)?, None, limits).map_err(placed),
            "pc2" => caches::pc2(&read_bytes(path, limits)?).map_err(placed),
            "mdd" => caches::mdd(&read_bytes(path, limits)?).map_err(placed),
            "abc" | "mc" | "mcx" | "usd" | "usdc" => Err(placed(
                Diagnostic::error("this kind of cache is not read").with_help("export it as PC2, MDD or OBJ"),
            )),
            _ => {
                let model = Model::load(path, &options.load)?;
                files.extend_from_slice(&model.other_files);
                Self::of_model(&model, wants_frames, options).map_err(|error| placed(error.diagnostics()[0].clone()))
            }
        }
    }

    /// All of its meshes in turn, in model space.
    pub(super) fn of_model(model: &Model, wants_frames: bool, options: &SequenceOptions) -> Result<Self> {
        let (skeleton, mut shape) = (&model.skeleton, Self::default());
        let deformed = |pose: &[_], morphs: &[f32]| -> Vec<Vec3> {
            let matrices = skeleton.model_matrices(pose);
            model.meshes.iter().flat_map(|mesh| mesh.deform(&matrices, morphs).0).collect()
        };
        let (mut pose, mut morphs, mut first) = (skeleton.rest_pose(), skeleton.rest_morphs(), 0);
        shape.rest = deformed(&pose, &morphs);
        for mesh in &model.meshes {
            shape.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
            first += mesh.positions.len() as u32;
        }
        let clip = match (&options.clip, &model.clips[..]) {
            _ if !wants_frames => return Ok(shape),
            (_, []) => return Ok(shape),
            (Some(name), _) => model.clip(name)?,
            (None, [only]) => only,
            (None, [first, ..]) => {
                let error = Diagnostic::error(format!("the file has {} clips", model.clips.len()));
                return Err(error.with_help(format!("choose one, as in `--clip {}`", first.name)).into());
            }
        };
        let count = (f64::from(clip.duration()) * options.fps + 0.001).floor() + 1.0;
        within_limit(count, shape.rest.len(), &options.load)?;
        for frame in 0..count as usize {
            clip.sample((frame as f64 / options.fps) as f32, &mut pose, &mut morphs);
            shape.frames.push(deformed(&pose, &morphs));
        }
        Ok(shape)
    }

    fn check_rest(&self) -> Result<(), Diagnostic> {
        let count = self.rest.len();
        if count == 0 {
            return Err(Diagnostic::error("the rest mesh has no vertices"));
        }
        if let Some(corner) = self.triangles.as_flattened().iter().find(|&&corner| corner as usize >= count) {
            return Err(Diagnostic::error(format!("a triangle has vertex {corner}, but there are {count} vertices")));
        }
        check_correspondence(&self.rest, &[], &self.rest, "the rest mesh")
    }

    fn check_frames(&self, frames: &[Vec<Vec3>], file: Option<&Path>) -> Result<(), Diagnostic> {
        let placed = |error: Diagnostic| file.into_iter().fold(error, |error, file| error.in_file(file.display()));
        if frames.is_empty() {
            return Err(placed(Diagnostic::error("there is a rest mesh but no frame")));
        }
        // Later frames of one file may have grown or shrunk; its first shows its unit.
        for (index, frame) in frames.iter().enumerate() {
            let (name, earlier) = (format!("frame {index}"), if index == 0 { &self.rest } else { &frames[index - 1] });
            let name = if frames.len() == 1 { "this frame" } else { &name };
            check_correspondence(earlier, &self.triangles, frame, name).map_err(placed)?;
        }
        Ok(())
    }
}
