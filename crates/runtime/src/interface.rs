//! A rig's inputs, outputs and operators, as a host sees them.

use kinerig_anim::{Type, Value};
use kinerig_math::hash;
use serde::Serialize;

use crate::layout::Layout;
use crate::pose_tree::AssetInput;

/// An input's handle. It stays good when the rig is reloaded, as long as an input of that name remains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InputId(pub u64);

/// An output's handle. It stays good when the rig is reloaded, as long as an output of that name remains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutputId(pub u64);

/// A handle is a key made from the name, with the index at which to look first in its low bits.
const INDEX_MASK: u64 = 0xffff;

pub fn handle(index: usize, key: u64) -> u64 {
    key & !INDEX_MASK | index as u64 & INDEX_MASK
}

pub fn by_handle<T>(items: &[T], handle: u64, key: impl Fn(&T) -> u64) -> Option<&T> {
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
    /// Clips or a take, which the host sets with `Character::set_asset`.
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
    #[doc(hidden)]
    pub offset: u32,
    #[doc(hidden)]
    pub asset: Option<AssetInput>,
    #[doc(hidden)]
    pub key: u64,
}

impl Input {
    #[doc(hidden)]
    pub fn new(name: &str, kind: InputKind, default: Value, options: Vec<String>, layout: &mut Layout) -> Self {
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
    #[doc(hidden)]
    pub offset: u32,
    /// The further flags of an event that the trees of several stages fire.
    #[doc(hidden)]
    pub more_offsets: Vec<u32>,
    #[doc(hidden)]
    pub key: u64,
}

impl NamedValue {
    #[doc(hidden)]
    pub fn new(name: &str, ty: Type, offset: u32) -> Self {
        Self { name: name.to_owned(), ty, offset, more_offsets: Vec::new(), key: Self::key_of(name) }
    }

    #[doc(hidden)]
    pub fn key_of(name: &str) -> u64 {
        hash(format!("output {name} handle").as_bytes())
    }

    /// Whether this event fired when its stages last ran.
    #[doc(hidden)]
    pub fn has_fired(&self, data: &[f32]) -> bool {
        data[self.offset as usize] != 0.0 || self.more_offsets.iter().any(|&offset| data[offset as usize] != 0.0)
    }
}

/// One operator of a bound rig, for tools.
#[derive(Clone, Debug, Default, Serialize)]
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

impl Connection {
    #[doc(hidden)]
    pub fn new(source: &str, output: Option<String>, port: &str, ty: Option<Type>) -> Self {
        Self { source: source.to_owned(), output, port: port.to_owned(), ty }
    }
}
