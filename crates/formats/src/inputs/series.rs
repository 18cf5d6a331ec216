//! The columns of an inputs table, and their keys.

use kinerig_anim::Diagnostic;

/// What the cells of an [`InputColumn`] hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputKind {
    /// A number, interpolated linearly and held outside its rows.
    Number,
    /// One number for each of these suffixes, in columns named like `velocity.x`.
    Components(Vec<String>),
    /// 1 or 0, from its row until the next.
    Bool,
    /// 1 on the first frame at or after a true row, else 0.
    Trigger,
    /// The index of one of these names, from its row until the next.
    Choice(Vec<String>),
}

/// A column that an inputs file may have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputColumn {
    /// Its header, which the file may spell in another case.
    pub name: String,
    /// What its cells hold.
    pub kind: InputKind,
}

impl InputColumn {
    /// A column of this name and kind.
    pub fn new(name: impl Into<String>, kind: InputKind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// A table of values over time.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// For each expected column, one series for each component.
    pub(crate) series: Vec<Vec<Series>>,
    pub(crate) last_time: f64,
    pub(crate) warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Interpolation {
    Linear,
    Step,
    Pulse,
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub(crate) interpolation: Interpolation,
    /// In order of time.
    pub(crate) keys: Vec<Key>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub(crate) time: Time,
    pub(crate) value: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Time {
    pub(crate) seconds: f64,
    /// How far the written digits may have rounded it up, in seconds.
    pub(crate) rounding: f64,
}

impl Time {
    /// The first frame at or after this time, where `0.0167` is frame 1 at 60 frames a second.
    pub(crate) fn first_frame(self, fps: f64) -> f64 {
        (self.seconds * fps - (self.rounding * fps).min(0.1)).ceil().max(0.0)
    }
}
