//! What a host needs to offer a rig's inputs and outputs without knowing the rig.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::pointers::{non_null, write_out};
use crate::rig::Rig;
use crate::status::{Failure, Status, guard};
use crate::types::{Kind, Type};

/// What an input is for.
#[repr(C)]
pub enum InputKind {
    /// A value that is used as it is.
    Plain,
    /// A point of the world, in the host's unit and axes.
    Position,
    /// A vector of the world, in the host's unit and axes.
    Direction,
    /// A rotation of the world, in the host's axes.
    Rotation,
    /// A bool that goes back to false after one frame.
    Trigger,
    /// The number of one of its options, as a float.
    Choice,
    /// A number that the host's clip carries beside its pose.
    Curve,
    /// Clips or a take.
    Asset,
}

/// One input or clip curve of a rig.
#[repr(C)]
pub struct InputInfo {
    /// Its name.
    pub name: *const c_char,
    /// What sets it.
    pub handle: u64,
    /// A `KinerigInputKind`.
    pub kind: u32,
    /// The `KinerigType` of its value.
    pub value_type: u32,
    /// Its value until it is set. The floats beyond its type's are 0.
    pub default_value: [f32; 4],
    /// How many options it has, if it is a choice.
    pub options: usize,
}

/// One output or watched expression of a rig.
#[repr(C)]
pub struct OutputInfo {
    /// Its name.
    pub name: *const c_char,
    /// What reads it.
    pub handle: u64,
    /// The `KinerigType` of its value.
    pub value_type: u32,
}

fn type_number(ty: kinerig::Type) -> u32 {
    (match ty {
        kinerig::Type::Bool => Type::Bool,
        kinerig::Type::Vec3 => Type::Vec3,
        kinerig::Type::Quat => Type::Quat,
        _ => Type::Float,
    }) as u32
}

/// Describes the input at an index.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_input_info(
    rig: Option<&Rig>,
    index: usize,
    out: Option<&mut MaybeUninit<InputInfo>>,
) -> Status {
    guard(|| {
        let rig = non_null(rig, "rig")?;
        let name = rig.name(Kind::Input as u32, index)?;
        let input = &rig.rig.inputs()[index];
        let kind = match input.kind {
            kinerig::InputKind::Position => InputKind::Position,
            kinerig::InputKind::Direction => InputKind::Direction,
            kinerig::InputKind::Rotation => InputKind::Rotation,
            kinerig::InputKind::Trigger => InputKind::Trigger,
            kinerig::InputKind::Choice => InputKind::Choice,
            kinerig::InputKind::Curve => InputKind::Curve,
            kinerig::InputKind::Asset => InputKind::Asset,
            _ => InputKind::Plain,
        };
        let info = InputInfo {
            name,
            handle: rig.rig.input_at(index).0,
            kind: kind as u32,
            value_type: type_number(input.kind.ty()),
            default_value: std::array::from_fn(|float| input.default.floats().get(float).copied().unwrap_or(0.0)),
            options: input.options.len(),
        };
        write_out(out, || Ok(info))
    })
}

/// Gives the name of an option of the choice at an index.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_input_option(
    rig: Option<&Rig>,
    index: usize,
    option: usize,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    guard(|| {
        let name = non_null(rig, "rig")?.options.get(index).and_then(|options| options.get(option));
        let missing = || Failure::new(Status::NotFound, format!("input {index} has no option {option}"));
        write_out(out, || Ok(name.ok_or_else(missing)?.as_ptr()))
    })
}

/// Describes the output at an index.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_output_info(
    rig: Option<&Rig>,
    index: usize,
    out: Option<&mut MaybeUninit<OutputInfo>>,
) -> Status {
    guard(|| {
        let rig = non_null(rig, "rig")?;
        let name = rig.name(Kind::Output as u32, index)?;
        let output = &rig.rig.outputs()[index];
        let handle = rig.rig.output(&output.name).ok_or(kinerig::UsageError::Handle)?.0;
        write_out(out, || Ok(OutputInfo { name, handle, value_type: type_number(output.ty) }))
    })
}
