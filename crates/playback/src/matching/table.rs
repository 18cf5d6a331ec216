//! Rows of floats in 16 bits each.

use kinerig_anim::CollectVec;

use super::validation::{ValidationResult, are_finite, require};
use crate::storage::{Reader, SharedArray, Writer};

/// Each value is quantised within its column's range. It is stored as three arrays: each column's middle, each column's
/// step, and the levels row by row.
#[derive(Clone, Default)]
pub struct Table {
    pub(super) middles: SharedArray<f32>,
    pub(super) steps: SharedArray<f32>,
    pub(super) levels: SharedArray<i16>,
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
        let level = |(&value, column): (&f32, usize)| ((value - middles[column]) / steps[column]).round() as i16;
        let levels = values.iter().zip((0..columns).cycle()).map(level).collect_vec();
        Self { middles: SharedArray::new(&middles), steps: SharedArray::new(&steps), levels: SharedArray::new(&levels) }
    }

    /// One row after another.
    pub fn values(&self) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.levels.len());
        for row in 0..self.levels.len() / self.steps.len().max(1) {
            values.extend(self.row(row));
        }
        values
    }

    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let levels = &self.levels[row * self.steps.len()..];
        let ranges = self.middles.iter().zip(&*self.steps);
        ranges.zip(levels).map(|((middle, step), &level)| middle + f32::from(level) * step)
    }

    /// A table of some of its rows, with the same values.
    pub fn of_rows(&self, rows: &[usize]) -> Self {
        let columns = self.steps.len();
        let levels = rows.iter().flat_map(|row| &self.levels[row * columns..][..columns]).copied().collect_vec();
        Self { levels: SharedArray::new(&levels), ..self.clone() }
    }

    pub(super) fn write(&self, writer: &mut Writer) {
        writer.array(&self.middles);
        writer.array(&self.steps);
        writer.array(&self.levels);
    }

    pub(super) fn read(reader: &mut Reader) -> Option<Self> {
        Some(Self { middles: reader.array()?, steps: reader.array()?, levels: reader.array()? })
    }

    pub(super) fn check(&self, rows: usize, columns: usize) -> ValidationResult {
        let fits = [self.middles.len(), self.steps.len()] == [columns; 2]
            && Some(self.levels.len()) == rows.checked_mul(columns);
        require(fits && are_finite(self.middles.iter().chain(&*self.steps)), "a table has the wrong size or range")
    }
}
