//! The vertices and faces that one file holds.

use std::path::Path;
use std::sync::Arc;

use glam::Vec3;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits};

use super::correspondence::check_correspondence;
use crate::model::Model;

/// What one file holds. Any part may be empty.
#[derive(Clone, Debug, Default)]
pub struct Shapes {
    pub rest: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub frames: Vec<Vec<Vec3>>,
    /// Metres in its unit, if it states that.
    pub unit: Option<f32>,
    /// Frames a second, if it states that.
    pub fps: Option<f64>,
    /// The model whose meshes these are.
    pub(crate) model: Option<Arc<Model>>,
}

pub(super) fn check_size_limit(frames: f64, vertices: usize, limits: &Limits) -> Result<(), Diagnostic> {
    let limit = limits.file_bytes;
    if frames * (vertices.max(2) * size_of::<Vec3>()) as f64 > limit as f64 {
        return Err(exceeded(&format!("a sequence of {frames} frames of {vertices} vertices"), "file_bytes", limit));
    }
    Ok(())
}

impl Shapes {
    /// Brings it to another unit, if it states its own.
    pub fn convert_to(&mut self, unit: f32) {
        let Some(own) = self.unit.replace(unit).filter(|own| *own != unit) else { return };
        self.frames.iter_mut().flatten().chain(&mut self.rest).for_each(|point| *point *= own / unit);
    }

    pub(crate) fn check_rest(&self) -> Result<(), Diagnostic> {
        let count = self.rest.len();
        if count == 0 {
            return Err(Diagnostic::error("the rest mesh has no vertices"));
        }
        if let Some(corner) = self.triangles.as_flattened().iter().find(|&&corner| corner as usize >= count) {
            return Err(Diagnostic::error(format!("a triangle has vertex {corner}, but there are {count} vertices")));
        }
        check_correspondence(&self.rest, &[], &self.rest, "the rest mesh")
    }

    pub(crate) fn check_frames(&self, frames: &[Vec<Vec3>], file: Option<&Path>) -> Result<(), Diagnostic> {
        let in_file = |error: Diagnostic| file.into_iter().fold(error, |error, file| error.in_file(file.display()));
        if frames.is_empty() {
            return Err(in_file(Diagnostic::error("there is a rest mesh but no frame")));
        }
        // Later frames of one file may have grown or shrunk; its first shows its unit.
        for (index, frame) in frames.iter().enumerate() {
            let name = format!("frame {index}");
            let earlier = if index == 0 { &self.rest } else { &frames[index - 1] };
            let name = if frames.len() == 1 { "this frame" } else { &name };
            check_correspondence(earlier, &self.triangles, frame, name).map_err(in_file)?;
        }
        Ok(())
    }
}
