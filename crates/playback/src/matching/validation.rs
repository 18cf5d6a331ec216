//! Checks on a file that has been decoded.

/// The error says why a file that decodes is still invalid.
pub(super) type ValidationResult = Result<(), &'static str>;

pub(super) fn require(holds: bool, otherwise: &'static str) -> ValidationResult {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub(super) fn are_finite<'a>(floats: impl IntoIterator<Item = &'a f32>) -> bool {
    floats.into_iter().all(|x| x.abs() < 1e12)
}
