//! The runtime's errors as Python exceptions.

use kinerig::{Diagnostic, UsageError};
use pyo3::exceptions::{PyIndexError, PyKeyError, PyTypeError, PyValueError};
use pyo3::prelude::*;

/// A class of `kinerig._records`.
pub fn python_class<'py>(py: Python<'py>, class: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("kinerig._records")?.getattr(class)
}

pub fn diagnostics<'py>(py: Python<'py>, all: &[Diagnostic]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let class = python_class(py, "Diagnostic")?;
    let convert = |d: &Diagnostic| {
        let severity = if d.is_error() { "error" } else { "warning" };
        let (file, line, column) = d.place.as_ref().map_or((None, 0, 0), |p| (Some(&p.file), p.line, p.column));
        class.call1((severity, &d.message, file, line, column, &d.notes, &d.help, d.to_string()))
    };
    all.iter().map(convert).collect()
}

/// Turns the runtime's error into an exception.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for kinerig::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.or_else(|error| {
            Python::attach(|py| {
                let arguments = (error.to_string(), diagnostics(py, error.diagnostics())?);
                Err(PyErr::from_value(python_class(py, "Error")?.call1(arguments)?))
            })
        })
    }
}

impl<T> OrRaise<T> for Result<T, UsageError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|misuse| match misuse {
            UsageError::Type { .. } => PyTypeError::new_err(misuse.to_string()),
            UsageError::Handle => PyKeyError::new_err(misuse.to_string()),
            UsageError::Index => PyIndexError::new_err(misuse.to_string()),
            _ => PyValueError::new_err(misuse.to_string()),
        })
    }
}

/// The `KeyError` for a `name` that is not among the `known` ones of its `kind`.
pub fn unknown<'a>(kind: &str, name: &str, owner: &str, known: impl IntoIterator<Item = &'a str>) -> PyErr {
    let Diagnostic { message, help, .. } =
        Diagnostic::error(format!("no {kind} named `{name}`")).suggesting(name, owner, known);
    PyKeyError::new_err(help.into_iter().fold(message, |message, help| format!("{message}: {help}")))
}
