//! The limits on what files and calls may ask for, which hold for the whole interpreter.

use std::sync::{LazyLock, Mutex, PoisonError};

use kinerig::Limits;
use kinerig::io::{Files, LoadOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

static LIMITS: LazyLock<Mutex<Limits>> = LazyLock::new(Mutex::default);

pub fn limits() -> Limits {
    LIMITS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

pub fn load_options() -> LoadOptions {
    let mut options = LoadOptions::default();
    options.limits = limits();
    options
}

pub fn files() -> Files {
    let mut files = Files::default();
    files.limits = limits();
    files
}

/// Changes a limit, such as `crowd_bytes`, for all later calls that take no command line. It returns the old value.
#[pyfunction]
pub fn set_limit(name: &str, value: usize) -> PyResult<usize> {
    let mut limits = LIMITS.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(std::mem::replace(limits.by_name(name).map_err(PyValueError::new_err)?, value))
}
