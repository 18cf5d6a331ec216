//! Rows of floats in 16 bits each.

use kinerig_anim::CollectVec;
use serde::{Deserialize, Serialize};

use super::validation::{ValidationResult, are_finite, require};

/// Each value is quantised within its column's range, and stored as the difference from the row before, which mostly
/// encodes to a short varint.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Table {
    middles: Vec<f32>,
    steps: Vec<f32>,
    changes: Vec<i16>,
}

impl Table {
    /// `values` holds one row after another.
    pub fn new(values: &[f32], columns: usize) -> Self {
        let range = |column: usize| {
            let (low, high) =
                values[column..].iter().step_by(columns).fold((f32::MAX, f32::MIN), |(a, b), &x| (a.min(x), b.max(x)));
            (low * 0.5 + high * 0.5, (high * 0.5 - low * 0.5) / f32::from(i16::MAX))
        };
        let (middles, steps): (Vec<f32>, Vec<f32>) = (0..columns).map(range).unzip();
        let mut last = vec![0i16; columns];
        let change = |(&value, column): (&f32, usize)| {
            let level = ((value - middles[column]) / steps[column]).round() as i16;
            level.wrapping_sub(std::mem::replace(&mut last[column], level))
        };
        let changes = values.iter().zip((0..columns).cycle()).map(change).collect_vec();
        Self { middles, steps, changes }
    }

    /// One row after another.
    pub fn values(&self) -> Vec<f32> {
        let mut levels = vec![0i16; self.steps.len()];
        let value = |(&change, column): (&i16, usize)| {
            levels[column] = levels[column].wrapping_add(change);
            self.middles[column] + f32::from(levels[column]) * self.steps[column]
        };
        self.changes.iter().zip((0..self.steps.len()).cycle()).map(value).collect_vec()
    }

    pub(super) fn check(&self, rows: usize, columns: usize) -> ValidationResult {
        let fits = [self.middles.len(), self.steps.len()] == [columns; 2]
            && Some(self.changes.len()) == rows.checked_mul(columns);
        require(fits && are_finite(self.middles.iter().chain(&self.steps)), "a table has the wrong size or range")
    }
}
