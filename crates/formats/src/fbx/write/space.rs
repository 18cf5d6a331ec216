//! From a model's unit and axes to those of the file.

use glam::{Affine3A, Quat, Vec3, Vec4};
use kinerig_anim::{Diagnostic, Track, TrackTarget, Transform, portable};

use crate::fbx_source::FbxSpace;
use crate::model::Model;

/// An FBX's own space if the model came from one, else centimetres with Y up.
#[derive(Clone, Copy)]
pub(super) struct FileSpace {
    pub source: FbxSpace,
    /// Centimetres in the file's unit.
    pub unit_scale_factor: f64,
    /// Multiplies each local point.
    pub stretch: Vec3,
}

impl FileSpace {
    pub fn of(model: &Model) -> Self {
        let source = model.fbx.as_ref().map(|source| source.space);
        // Through its shortest text, 0.01 as an `f32` becomes 0.01 as an `f64`.
        let widened = |x: f32| x.to_string().parse().unwrap_or(f64::from(x));
        let centimetres = widened(100.0 * model.unit);
        let (unit_scale_factor, length) = match source {
            Some(source) => (centimetres * widened(source.scale), 1.0),
            None => (1.0, centimetres as f32),
        };
        let source = source.unwrap_or_default();
        Self {
            source,
            unit_scale_factor,
            stretch: Vec3::new(if source.is_mirrored { -length } else { length }, length, length),
        }
    }

    /// An inverse bind matrix, or any other between two local spaces.
    pub fn matrix(&self, matrix: Affine3A) -> Affine3A {
        let mirror = Affine3A::from_scale(self.stretch.signum());
        Affine3A { translation: matrix.translation * glam::Vec3A::from(self.stretch), ..mirror * matrix * mirror }
    }

    fn translation(&self, translation: Vec3, is_top: bool) -> Vec3 {
        let local = translation * self.stretch;
        if is_top { portable::rotate(self.source.rotation.conjugate(), local) / self.source.scale } else { local }
    }

    fn rotation(&self, rotation: Vec4, is_top: bool) -> Vec4 {
        let local = if self.source.is_mirrored { rotation * Vec4::new(1.0, -1.0, -1.0, 1.0) } else { rotation };
        if is_top { (self.source.rotation.conjugate() * Quat::from_vec4(local)).into() } else { local }
    }

    fn scale(&self, scale: Vec3, is_top: bool) -> Vec3 {
        if is_top { scale / self.source.scale } else { scale }
    }

    pub fn transform(&self, local: Transform, is_top: bool) -> Transform {
        let rotation = self.rotation(portable::normalize(local.rotation()).into(), is_top);
        Transform::new(
            self.translation(local.translation(), is_top),
            Quat::from_vec4(rotation),
            self.scale(local.scale(), is_top),
        )
    }

    /// Each conversion is linear, so it serves a spline's tangents too.
    pub fn track(&self, track: &Track, is_top: impl Fn(usize) -> bool) -> Result<Track, Diagnostic> {
        let mut values = track.values().to_vec();
        for value in values.chunks_mut(track.target().width()) {
            match *track.target() {
                TrackTarget::Translation(joint) => {
                    self.translation(Vec3::from_slice(value), is_top(joint)).write_to_slice(value)
                }
                TrackTarget::Rotation(joint) => {
                    self.rotation(Vec4::from_slice(value), is_top(joint)).write_to_slice(value)
                }
                TrackTarget::Scale(joint) => self.scale(Vec3::from_slice(value), is_top(joint)).write_to_slice(value),
                _ => {}
            }
        }
        let converted = Track::new(track.target().clone(), track.interpolation(), track.times().to_vec(), values);
        converted.map_err(|error| error.diagnostics()[0].clone())
    }
}
