//! A crowd's frame on a Python executor.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use kinerig::{Character, Crowd, Rig, Transform, UsageError};
use pyo3::prelude::*;
use pyo3::types::PyCFunction;

use crate::arrays::Object;
use crate::character::Shared;
use crate::errors::OrRaise;
use crate::terrain::Terrain;

/// All that a frame is given. An executor may keep a job for any time, so this is owned.
pub struct Frame {
    pub ground: Option<Py<Terrain>>,
    pub stages: Range<usize>,
    /// One for all, or one for each character.
    pub time_steps: Vec<f32>,
    pub poses: Vec<Transform>,
}

/// Runs a frame on the characters that start at the place `first`.
fn run(frame: &Frame, rig: &Rig, first: usize, characters: &mut Vec<Character>) -> Result<(), UsageError> {
    let places = first..first + characters.len();
    let time_steps = if frame.time_steps.len() == 1 {
        &frame.time_steps[..]
    } else {
        frame.time_steps.get(places.clone()).unwrap_or_default()
    };
    let poses = frame.poses.get(places.start * rig.host_joints()..places.end * rig.host_joints()).unwrap_or_default();
    let mut crowd = Crowd::new(rig, 0);
    std::mem::swap(crowd.characters_mut(), characters);
    let ground = frame.ground.as_ref().map(Py::get);
    let result =
        Terrain::with_ground(ground, |ground| crowd.evaluate_on(ground, frame.stages.clone(), time_steps, poses));
    std::mem::swap(crowd.characters_mut(), characters);
    result
}

/// Lends the characters to `count` jobs, and takes them back however the executor ends. Meanwhile the crowd is empty.
pub fn evaluate(crowd: &Shared<Crowd>, frame: Frame, executor: &Object<'_>, count: usize) -> PyResult<()> {
    let py = executor.py();
    let (rig, mut all) = crowd.with_lock(py, |crowd| (crowd.rig().clone(), std::mem::take(crowd.characters_mut())));
    let size = all.len().div_ceil(count).next_multiple_of(8).max(8);
    let mut parts = Vec::new();
    let mut rest = all.drain(..);
    while rest.len() > 0 {
        parts.push(Mutex::new(Vec::from_iter(rest.by_ref().take(size))));
    }
    let parts = Arc::new(parts);
    let lent = Arc::clone(&parts);
    let job = PyCFunction::new_closure(py, None, None, move |arguments, _| {
        let (index,): (usize,) = arguments.extract()?;
        let part = lent.get(index).ok_or(UsageError::Index).or_raise()?;
        let work = || run(&frame, &rig, index * size, &mut part.lock().unwrap_or_else(PoisonError::into_inner));
        arguments.py().detach(work).or_raise()
    });
    let result = job.and_then(|job| {
        let results = executor.call_method1("map", (job, Vec::from_iter(0..parts.len())))?;
        results.try_iter()?.try_for_each(|result| result.map(drop))
    });
    crowd.without_gil(py, |crowd| {
        crowd.characters_mut().clear();
        for part in parts.iter() {
            crowd.characters_mut().append(&mut part.lock().unwrap_or_else(PoisonError::into_inner));
        }
    });
    result
}
