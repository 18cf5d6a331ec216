//! Reading one file's vertices and faces with the reader of its format.

use std::path::{Path, PathBuf};

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, Error, MapEach, Result};

use super::options::SequenceOptions;
use super::shapes::{Shapes, check_size_limit};
use super::{alembic, caches, numpy, obj};
use crate::file::read_bytes;
use crate::model::Model;

impl Shapes {
    /// Adds the files that it reads to `files`.
    pub fn load(path: &Path, wants_frames: bool, options: &SequenceOptions, files: &mut Vec<PathBuf>) -> Result<Self> {
        let limits = &options.load.limits;
        let in_file = |error: Diagnostic| Error::from(error.in_file(path.display()));
        // `cloth.npz:NAME` chooses an array.
        let text = path.to_string_lossy();
        if let Some((file, key)) = text.rsplit_once(':').filter(|(file, _)| extension(Path::new(file)) == "npz") {
            files.push(file.into());
            return numpy::read_npz(&read_bytes(Path::new(file), limits)?, Some(key), limits).map_err(in_file);
        }
        files.push(path.to_owned());
        match extension(path).as_str() {
            "obj" => obj::read(&text, &read_bytes(path, limits)?, options.load.encoding.as_deref()),
            "npy" => numpy::read_npy(&read_bytes(path, limits)?).map_err(in_file),
            "npz" => numpy::read_npz(&read_bytes(path, limits)?, None, limits).map_err(in_file),
            "pc2" => caches::pc2(&read_bytes(path, limits)?).map_err(in_file),
            "mdd" => caches::mdd(&read_bytes(path, limits)?).map_err(in_file),
            "abc" => alembic::read(&read_bytes(path, limits)?, wants_frames, limits).map_err(in_file),
            "mc" | "mcx" | "usd" | "usdc" => Err(in_file(
                Diagnostic::error("this kind of cache is not read").with_help("export it as Alembic, PC2, MDD or OBJ"),
            )),
            _ => {
                let model = Model::load(path, &options.load)?;
                files.extend_from_slice(&model.other_files);
                let shapes = Self::of_model(&model, wants_frames, options);
                let shapes = shapes.map_err(|error| in_file(error.diagnostics()[0].clone()))?;
                Ok(Self { unit: Some(model.unit), model: Some(model.into()), ..shapes })
            }
        }
    }

    /// All of its meshes in turn, in model space.
    fn of_model(model: &Model, wants_frames: bool, options: &SequenceOptions) -> Result<Self> {
        let skeleton = &model.skeleton;
        let mut shapes = Self::default();
        let deformed = |pose: &[_], morphs: &[f32]| -> Vec<Vec3> {
            let matrices = skeleton.model_matrices(pose);
            model.meshes.iter().flat_map(|mesh| mesh.deform(&matrices, morphs).0).collect_vec()
        };
        let mut pose = skeleton.rest_pose();
        let mut morphs = skeleton.rest_morphs();
        let mut first = 0;
        shapes.rest = deformed(&pose, &morphs);
        for mesh in &model.meshes {
            shapes.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map_each(|vertex| first + vertex)));
            first += mesh.positions.len() as u32;
        }
        let clip = match (&options.clip, &model.clips[..]) {
            _ if !wants_frames => return Ok(shapes),
            (_, []) => return Ok(shapes),
            (Some(name), _) => model.clip(name)?,
            (None, [only]) => only,
            (None, [first, ..]) => {
                let error = Diagnostic::error(format!("the file has {} clips", model.clips.len()));
                return Err(error.with_help(format!("choose one, as in `--clip {}`", first.name)).into());
            }
        };
        let count = (f64::from(clip.duration()) * options.fps + 0.001).floor() + 1.0;
        check_size_limit(count, shapes.rest.len(), &options.load.limits)?;
        for frame in 0..count as usize {
            clip.sample((frame as f64 / options.fps) as f32, &mut pose, &mut morphs);
            shapes.frames.push(deformed(&pose, &morphs));
        }
        Ok(shapes)
    }
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
