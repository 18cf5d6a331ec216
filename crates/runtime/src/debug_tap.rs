//! Where an inspectable rig keeps the values that tools read.

use kinerig_anim::Type;

use crate::descriptor::Unit;

/// The kind of value that a `Reading` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReadingRole {
    /// What the expression on a port came to. A pose operator reads its ports only when it needs them, and has none.
    Input,
    /// An output port.
    Output,
    /// A point that the operator aims or reaches for, in the host's model space.
    Target,
    /// One point of the character's desired trajectory, in the host's model space.
    Path,
}

/// Describes one value that tools can read, and its offset in the character's data.
#[derive(Clone)]
pub struct DebugTap {
    pub name: String,
    pub child: Vec<usize>,
    pub role: ReadingRole,
    pub ty: Type,
    pub unit: Unit,
    pub offset: u32,
}

/// For each of a program's `driven`, the offset at which an inspectable rig keeps the value that the write replaced.
pub struct ReplacedValues(pub Vec<u32>);
