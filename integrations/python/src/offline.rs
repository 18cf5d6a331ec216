//! Decomposition on arrays, and the command's own code for everything that works on files.

use std::ffi::OsString;
use std::sync::Arc;

use kinerig::glam::Vec3;
use kinerig::io::Sequence;
use kinerig::tools::DecomposeOptions;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Floats, Object};
use crate::errors::OrRaise;
use crate::model::Model;

/// Runs the `kinerig` command on these arguments, with its usual output, and gives its exit status.
#[pyfunction]
pub fn _main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| kinerig_cli::main(arguments))
}

/// Runs a subcommand silently, and gives its report as JSON.
#[pyfunction]
pub fn _report(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<String> {
    match py.detach(|| kinerig_cli::report(arguments)) {
        Ok(json) => Ok(json.to_string()),
        Err(kinerig_cli::Error::Usage(usage)) => Err(PyValueError::new_err(usage.to_string())),
        Err(kinerig_cli::Error::Input(error)) => kinerig::Result::<String>::Err(error).or_raise(),
    }
}

fn points(floats: &[f32]) -> Vec<Vec3> {
    floats.chunks_exact(3).map(Vec3::from_slice).collect()
}

/// Finds at most `bones` rigid bones whose skinning plays `frames`, of F × V × 3, from `rest`, of V × 3.
///
/// It gives a model with one mesh and one clip, with a key for each frame. `triangles`, of T × 3, make weights smooth.
#[pyfunction]
#[pyo3(signature = (rest, frames, bones, *, triangles=None, influences=4, smoothing=None, fps=30.0, threads=1))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn decompose(
    rest: &Object<'_>,
    frames: &Object<'_>,
    bones: usize,
    triangles: Option<&Object<'_>>,
    influences: usize,
    smoothing: Option<f32>,
    fps: f64,
    threads: usize,
) -> PyResult<Model> {
    let py = rest.py();
    let rest = Floats::of("rest", rest)?;
    let frames = Floats::of("frames", frames)?;
    let vertices = rest.rows();
    let count = frames.rows();
    let rest = rest.shaped(&[vertices, 3])?;
    let frames = frames.shaped(&[count, vertices, 3])?;
    let corners = triangles.map(|triangles| {
        let floats = Floats::of("triangles", triangles)?;
        let rows = floats.rows();
        floats.shaped(&[rows, 3])
    });
    let corner = |x: f32| if x >= 0.0 && x.fract() == 0.0 { x as u32 } else { u32::MAX };
    let triangles = corners.transpose()?.unwrap_or_default().as_chunks().0.iter().map(|abc| abc.map(corner)).collect();
    let made = py.detach(|| {
        let sequence = Sequence::new(points(&rest), triangles, frames.chunks(rest.len().max(1)).map(points).collect())?;
        let mut options = DecomposeOptions::default();
        options.bones = bones;
        options.influences = influences;
        options.fps = fps;
        options.threads = threads;
        options.smoothing = smoothing.unwrap_or(options.smoothing);
        kinerig::tools::decompose(&sequence, &options)
    });
    Ok(Model::of(Arc::new(made.or_raise()?.model)))
}
