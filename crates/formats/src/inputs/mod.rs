//! Values over time, from a CSV file with a `time` column.

mod read;
pub(crate) mod series;

use std::path::Path;

use kinerig_anim::{Diagnostic, Limits, Result};

use series::{InputColumn, Inputs, Interpolation};

impl Inputs {
    /// Reads a CSV file that has a `time` column, in seconds, and any of `columns`. Another column is skipped with
    /// a warning, unless it looks like a misspelt one. `encoding` is as for [`read_text`](crate::read_text).
    pub fn load(path: &Path, columns: &[InputColumn], encoding: Option<&str>, limits: &Limits) -> Result<Self> {
        read::read(path, columns, encoding, limits)
    }

    /// The value at `frame` of the column with this index in those given to [`load`](Self::load). `component` is 0
    /// except in [`InputKind::Components`].
    ///
    /// `None` where the file says nothing: in a column that is missing or empty, and before the first row of a bool
    /// or a choice.
    pub fn value(&self, column: usize, component: usize, frame: usize, fps: f64) -> Option<f32> {
        let series = self.series.get(column)?.get(component)?;
        let keys = series.keys.as_slice();
        let first = keys.first()?;
        let last = keys.last()?;
        let frame = frame as f64;
        let keys_up_to = |frame: f64| keys.partition_point(|key| key.time.first_frame(fps) <= frame);
        match series.interpolation {
            Interpolation::Step => keys[..keys_up_to(frame)].last().map(|key| key.value),
            Interpolation::Pulse => Some(f32::from(
                keys[..keys_up_to(frame)].iter().skip(keys_up_to(frame - 1.0)).any(|key| key.value != 0.0),
            )),
            Interpolation::Linear => Some(match keys.partition_point(|key| key.time.seconds <= frame / fps) {
                0 => first.value,
                next if next == keys.len() => last.value,
                next => {
                    let from = keys[next - 1];
                    let to = keys[next];
                    let t = (frame / fps - from.time.seconds) / (to.time.seconds - from.time.seconds);
                    (f64::from(from.value) * (1.0 - t) + f64::from(to.value) * t) as f32
                }
            }),
        }
    }

    /// The latest time of any row, in seconds, and at least 0.
    pub fn last_time(&self) -> f64 {
        self.last_time
    }

    /// What the reader assumed or could not use.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}
