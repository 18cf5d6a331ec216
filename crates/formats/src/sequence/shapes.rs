//! The vertices and faces that one file holds.

use std::path::Path;

use glam::Vec3;
use kinerig_anim::Diagnostic;

use super::correspondence::check_correspondence;

/// What one file holds. Any part may be empty.
#[derive(Clone, Debug, Default)]
pub struct Shapes {
    pub rest: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub frames: Vec<Vec<Vec3>>,
}

impl Shapes {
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
