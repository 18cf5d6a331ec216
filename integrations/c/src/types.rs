//! Plain data. A caller's enums arrive as integers, since C lets them hold any number.

use std::ffi::c_char;

use bytemuck::{Pod, Zeroable};

use crate::pointers::invalid;
use crate::status::Outcome;

/// Scales, then rotates, then translates.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Transform {
    /// x y z.
    pub translation: [f32; 3],
    /// x y z w.
    pub rotation: [f32; 4],
    /// x y z.
    pub scale: [f32; 3],
}

/// A 4 × 4 matrix that multiplies column vectors.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Matrix {
    /// Column by column, so the translation starts at 12.
    pub columns: [f32; 16],
}

/// One joint of a skeleton.
#[repr(C)]
pub struct Joint {
    /// Its full name.
    pub name: *const c_char,
    /// The index of its parent, which may come before or after it, or -1.
    pub parent: i32,
    /// Its rest pose, relative to its parent.
    pub rest: Transform,
    /// Whether the parent's scale moves it without stretching it.
    pub compensated: bool,
}

/// One morph weight of a skeleton.
#[repr(C)]
pub struct Morph {
    /// Its name.
    pub name: *const c_char,
    /// Its weight at rest.
    pub rest: f32,
}

/// The host's joints and morphs, in its own order.
#[repr(C)]
pub struct Skeleton {
    /// The joints.
    pub joints: *const Joint,
    /// How many joints.
    pub joint_count: usize,
    /// The morphs.
    pub morphs: *const Morph,
    /// How many morphs.
    pub morph_count: usize,
}

/// A direction along a coordinate axis.
#[repr(C)]
#[expect(missing_docs)]
pub enum Axis {
    X,
    Y,
    Z,
    NegativeX,
    NegativeY,
    NegativeZ,
}

/// The type of a value. A bool is one float, 0 or 1.
#[repr(C)]
#[expect(missing_docs)]
pub enum Type {
    Float,
    Bool,
    Vec3,
    Quat,
}

/// The things of a rig that have a name and an index.
#[repr(C)]
pub enum Kind {
    /// The host's joints in the host's order, then those that the rig adds.
    Joint,
    /// The host's morphs.
    Morph,
    /// In the order in which they run.
    Stage,
    /// The inputs, and the clip curves that the rig reads.
    Input,
    /// The outputs, then the watched expressions.
    Output,
    /// The events that the rig can fire.
    Event,
    /// The states and actions that can be active.
    State,
}

/// The entry of `values`, which are in the order of the C enum `name`, for a caller's `number`.
pub(crate) fn enum_value<'a, T>(values: &'a [T], number: u32, name: &str) -> Outcome<&'a T> {
    values.get(number as usize).ok_or_else(|| invalid(format!("{number} is no {name}")))
}

pub(crate) fn axis(number: u32) -> Outcome<kinerig::Axis> {
    use kinerig::Axis::*;
    enum_value(&[X, Y, Z, NegativeX, NegativeY, NegativeZ], number, "KinerigAxis").copied()
}

pub(crate) fn value_type(number: u32) -> Outcome<kinerig::Type> {
    use kinerig::Type::*;
    enum_value(&[Float, Bool, Vec3, Quat], number, "KinerigType").copied()
}
