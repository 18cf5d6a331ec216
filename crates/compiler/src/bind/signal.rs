//! Wires with what is known of their values, and the output ports that give them.

use kinerig_runtime::executor::Wire;

/// A wire, with what is known of its value.
#[derive(Clone, Copy)]
pub struct Signal {
    pub wire: Wire,
    pub is_angle: bool,
    /// Whether it is a quaternion that needs no normalising.
    pub(crate) is_unit: bool,
}

impl From<Wire> for Signal {
    fn from(wire: Wire) -> Self {
        Self { wire, is_angle: false, is_unit: false }
    }
}

impl Signal {
    /// A wire that measures what `other` does.
    pub fn like(wire: Wire, other: Option<Self>) -> Self {
        Self { is_angle: other.is_some_and(|other| other.is_angle), ..wire.into() }
    }
}

pub(super) struct OutputPort {
    pub(crate) name: String,
    pub(crate) signal: Signal,
    /// Its offset in the character's data, once a later stage reads it.
    pub(crate) export: Option<u32>,
}
