//! A bound rig, and what a host can ask about it.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Layout, Program};
use crate::Diagnostic;
use crate::anim::{Skeleton, Type, Value};
use crate::graph::tree::AssetInput;
use crate::math::hash;

/// A rig compiled for one skeleton. It never changes, so any number of characters and threads can share it; a clone
/// is another handle to the same one.
#[derive(Clone)]
pub struct Rig(pub(in crate::graph) Arc<Program>);

impl Rig {
    pub(crate) fn new(program: Program) -> Self {
        Self(Arc::new(program))
    }

    /// The host's joints in the host's order, then those that the rig adds. Poses come out in this order.
    pub fn skeleton(&self) -> &Skeleton {
        &self.0.skeleton
    }

    /// How many joints the host's own skeleton has, and so how many transforms go in for each character.
    pub fn host_joints(&self) -> usize {
        self.0.host_joints
    }

    /// The joints that the rig declares or drives, in ascending order.
    pub fn helpers(&self) -> &[usize] {
        &self.0.helpers
    }

    /// Its inputs, and the clip curves that it reads.
    pub fn inputs(&self) -> &[Input] {
        &self.0.inputs
    }

    /// The handle of the `<input>` of this name.
    pub fn input(&self, name: &str) -> Option<InputId> {
        self.find_input(name, false)
    }

    /// The handle by which the host sets the clip curve of this name.
    pub fn curve(&self, name: &str) -> Option<InputId> {
        self.find_input(name, true)
    }

    fn find_input(&self, name: &str, is_curve: bool) -> Option<InputId> {
        let matches = |input: &Input| input.name == name && (input.kind == InputKind::Curve) == is_curve;
        let index = self.0.inputs.iter().position(matches)?;
        Some(InputId(handle(index, self.0.inputs[index].key)))
    }

    /// Its outputs in the file's order, then the watched ports.
    pub fn outputs(&self) -> &[NamedValue] {
        &self.0.outputs
    }

    /// The handle of the output or watched port of this name.
    pub fn output(&self, name: &str) -> Option<OutputId> {
        let index = self.0.outputs.iter().position(|output| output.name == name)?;
        Some(OutputId(handle(index, self.0.outputs[index].key)))
    }

    /// The names of the events that it can fire, in the file's order.
    pub fn events(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.events.iter().map(|event| event.name.as_str())
    }

    /// The names of the states and actions that can be active, in the file's order.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        self.0.states.iter().flat_map(|(_, names)| names).map(String::as_str)
    }

    /// The names of its stages, in the order in which they run. Operators outside any form a last one named "".
    pub fn stages(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.stages.iter().map(|stage| stage.name.as_str())
    }

    /// The index of the stage of this name.
    pub fn stage(&self, name: &str) -> Option<usize> {
        self.stages().position(|stage| stage == name)
    }

    /// Its operators after templates are expanded, in the file's order.
    pub fn operators(&self) -> &[OperatorInfo] {
        &self.0.operators
    }

    /// How many steps a frame takes, once constants are folded and what nothing reads is dropped.
    pub fn steps(&self) -> usize {
        self.0.code.steps
    }

    /// What binding found suspect.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    #[cfg(feature = "tools")]
    pub(crate) fn driven(&self) -> &[super::Driven] {
        &self.0.driven
    }
}

impl fmt::Debug for Rig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (joints, operators) = (self.skeleton().joints().len(), self.operators().len());
        f.debug_struct("Rig").field("joints", &joints).field("operators", &operators).finish_non_exhaustive()
    }
}

/// An input's handle. It stays good when the rig is reloaded, as long as an input of that name remains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InputId(pub u64);

/// An output's handle. It stays good when the rig is reloaded, as long as an output of that name remains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutputId(pub u64);

/// A handle is a key made from the name, with the index at which to look first in its low bits.
const INDEX_MASK: u64 = 0xffff;

fn handle(index: usize, key: u64) -> u64 {
    key & !INDEX_MASK | index as u64 & INDEX_MASK
}

pub(super) fn by_handle<T>(items: &[T], handle: u64, key: impl Fn(&T) -> u64) -> Option<&T> {
    items
        .get((handle & INDEX_MASK) as usize)
        .into_iter()
        .chain(items)
        .find(|item| (key(item) ^ handle) & !INDEX_MASK == 0)
}

/// What an input is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputKind {
    /// A value that is used as it is.
    Plain(Type),
    /// A point of the world, in the host's unit and axes.
    Position,
    /// A vector of the world, such as a velocity, in the host's unit and axes.
    Direction,
    /// A rotation of the world, in the host's axes.
    Rotation,
    /// A bool that goes back to false after one frame.
    Trigger,
    /// The number of one of [`Input::options`], as a float.
    Choice,
    /// A number that the host's clip carries beside its pose.
    Curve,
    /// Clips that [`Character::set_asset`](super::Character::set_asset) sets.
    Asset,
}

impl InputKind {
    /// The type of the value that sets it.
    pub fn ty(self) -> Type {
        match self {
            Self::Plain(ty) => ty,
            Self::Position | Self::Direction => Type::Vec3,
            Self::Rotation => Type::Quat,
            Self::Trigger | Self::Asset => Type::Bool,
            Self::Choice | Self::Curve => Type::Float,
        }
    }

    /// Its name in a rig file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain(ty) => ty.name(),
            Self::Position => "position",
            Self::Direction => "direction",
            Self::Rotation => "rotation",
            Self::Trigger => "trigger",
            Self::Choice => "choice",
            Self::Curve => "curve",
            Self::Asset => "asset",
        }
    }
}

/// A value that the host sets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub kind: InputKind,
    /// Its value until it is set, in the host's conventions.
    pub default: Value,
    /// The names of a choice's options.
    pub options: Vec<String>,
    pub(crate) offset: u32,
    pub(crate) asset: Option<AssetInput>,
    pub(super) key: u64,
}

impl Input {
    pub(crate) fn new(name: &str, kind: InputKind, default: Value, options: Vec<String>, layout: &mut Layout) -> Self {
        let offset = layout.add(&format!("input {name} {}", kind.name()), default.floats());
        let key =
            hash(format!("{} {name} handle", if kind == InputKind::Curve { "curve" } else { "input" }).as_bytes());
        Self { name: name.to_owned(), kind, default, options, offset, asset: None, key }
    }
}

/// A value that the rig gives the host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedValue {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    pub(in crate::graph) offset: u32,
    /// Of an event that the trees of several stages fire.
    pub(crate) more_offsets: Vec<u32>,
    pub(super) key: u64,
}

impl NamedValue {
    pub(crate) fn new(name: &str, ty: Type, offset: u32) -> Self {
        let key = hash(format!("output {name} handle").as_bytes());
        Self { name: name.to_owned(), ty, offset, more_offsets: Vec::new(), key }
    }
}

/// One operator of a bound rig, for tools.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OperatorInfo {
    /// Its element's name.
    pub kind: &'static str,
    /// Its id.
    pub id: Option<String>,
    /// Enough to tell it from its neighbours, such as `<target-rotate joint="elbow.L">`.
    pub label: String,
    /// Its `file:line`.
    pub place: String,
    /// The index of its stage.
    pub stage: usize,
    /// The wires into it.
    pub connections: Vec<Connection>,
    /// The joints and morphs that it reads, apart from the ancestors that a model-space read implies.
    pub reads: Vec<String>,
    /// The joints and morphs that it writes.
    pub writes: Vec<String>,
    /// The operators whose writes it reads, each with the joint or morph.
    #[serde(skip)]
    pub follows: Vec<(usize, String)>,
}

/// A wire into an operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Connection {
    /// The input's name or the operator's id.
    pub source: String,
    /// The operator's output port, or the choice's option.
    pub output: Option<String>,
    /// The port that reads it.
    pub port: String,
    /// What it carries; `None` for a pose or an asset.
    #[serde(rename = "type")]
    pub ty: Option<Type>,
}
