//! What a tool can read of a character whose rig is inspectable.

use kinerig_anim::{Transform, Value};
use kinerig_runtime::{DebugTap, ReadingRole, ReplacedValues, Unit};

use crate::character::Character;

/// One value of one operator in the last frame. While its stage is off, it is the value at rest.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reading<'a> {
    /// The port's name.
    pub name: &'a str,
    /// For a port of an element inside the operator, the indices of the children that lead to that.
    pub child: &'a [usize],
    /// Whether it is an input port, an output port, or a point for a viewer to draw.
    pub role: ReadingRole,
    /// What it measures.
    pub unit: Unit,
    /// Its value.
    pub value: Value,
}

impl Character {
    /// The values of one of [`Rig::operators`](super::Rig::operators). There are none unless the rig is
    /// [inspectable](kinerig_compiler::BindOptions::inspectable).
    pub fn readings(&self, operator: usize) -> impl Iterator<Item = Reading<'_>> {
        self.rig.program.debug_taps.get(operator).into_iter().flatten().map(
            |DebugTap { name, child, role, ty, unit, offset }| {
                let value = Value::from_floats(*ty, &self.data[*offset as usize..]);
                Reading { name, child, role: *role, unit: *unit, value }
            },
        )
    }

    /// The floats that one of [`Rig::driven`](super::Rig::driven) replaced in the last frame, if the rig is inspectable
    /// and that write's stage ran.
    #[doc(hidden)]
    pub fn replaced(&self, write: usize) -> Option<&[f32]> {
        let program = &self.rig.program;
        let driven = program.driven.get(write)?;
        let has_run = self.data[program.stages[program.operators[driven.operator].stage].control as usize + 1] != 0.0;
        let ReplacedValues(offsets) = self.probes().1.next().filter(|_| has_run)?;
        Some(&self.data[*offsets.get(write)? as usize..][..driven.floats.len()])
    }

    /// The local pose as it entered a stage in the last frame, if the rig is inspectable and has that stage.
    pub fn pose_before(&self, stage: usize) -> Option<Vec<Transform>> {
        let program = &self.rig.program;
        let later = self.rig.program.stages.get(stage..)?;
        let mut floats = self.data[later.first()?.entry_pose? as usize..][..10 * self.local_pose().len()].to_vec();
        later.iter().for_each(|stage| program.reset_channels(&stage.owned_channels, &mut floats));
        Some(bytemuck::cast_slice(&floats).to_vec())
    }
}
