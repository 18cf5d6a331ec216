//! The working pose while a pass is emitted: which rows hold each channel.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kinerig_runtime::executor::Matrix;

use super::schedule::{Channel, Quantity};

/// Which pose to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// After this stage's writers; of a channel that the operator itself writes, after the lower layers.
    Current,
    /// As the stage's `set-pose` left it, before any other writer.
    Played,
    /// As it entered the stage.
    Input,
    /// As it entered this earlier stage, whether that ran or not.
    Before(usize),
    /// The rest pose, as constants.
    Rest,
}

/// What an operator writes to a channel.
#[derive(Clone, Copy)]
pub struct Goal<S> {
    pub value: S,
    /// What it would write if it were fed zero. Mirror twins that drive one centre joint each add their difference
    /// from this; without it they are averaged.
    pub idle: Option<S>,
}

pub(super) struct Written {
    pub(crate) layer: i32,
    pub(crate) goal: Goal<u32>,
    /// What the layers below left, if there are any.
    pub(crate) below: Option<u32>,
}

/// The rows that hold the working pose, always in the skeleton's real axes and never in mirrored ones.
#[derive(Default)]
pub(super) struct PoseDraft {
    pub(crate) known: HashMap<(Quantity, View), u32>,
    pub(crate) written: BTreeMap<Channel, Written>,
    pub(crate) shears: HashMap<usize, Shear>,
}

/// The matrix that a joint's rotation and scale were last taken from.
pub(super) struct Shear {
    /// In the axes of the operator that wrote it, which are reflected if that is mirrored.
    pub(crate) matrix: Matrix,
    pub(crate) is_mirrored: bool,
    pub(crate) has_local_lengths: bool,
    pub(crate) layer: i32,
}
