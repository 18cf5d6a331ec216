//! What a tool can read of a character whose rig is inspectable.

use super::Character;
use crate::anim::{Transform, Type, Value};
use crate::graph::Unit;

/// What a [`Reading`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReadingRole {
    /// What the expression on a port came to. A pose operator reads its ports only when it needs them, and has none.
    Input,
    /// An output port.
    Output,
    /// A point that the operator goes for, in the host's model space.
    Target,
    /// One point of the way that the character means to go, in the host's model space.
    Path,
}

/// One value of one operator in the last frame. While its stage is off, it is the value at rest.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reading<'a> {
    /// The port's name.
    pub name: &'a str,
    /// For a port of an element inside the operator, the indices of the children that lead to that.
    pub child: &'a [usize],
    /// What it is of.
    pub role: ReadingRole,
    /// What it measures.
    pub unit: Unit,
    /// Its value.
    pub value: Value,
}

/// Where a reading is kept.
#[derive(Clone)]
pub(crate) struct Gauge {
    pub name: String,
    pub child: Vec<usize>,
    pub role: ReadingRole,
    pub ty: Type,
    pub unit: Unit,
    pub offset: u32,
}

impl Character {
    /// The values of one of [`Rig::operators`](super::Rig::operators). There are none unless the rig is
    /// [inspectable](crate::BindOptions::inspectable).
    pub fn readings(&self, operator: usize) -> impl Iterator<Item = Reading<'_>> {
        self.rig.0.gauges.get(operator).into_iter().flatten().map(|Gauge { name, child, role, ty, unit, offset }| {
            let value = Value::from_floats(*ty, &self.data[*offset as usize..]);
            Reading { name, child, role: *role, unit: *unit, value }
        })
    }

    /// The local pose as it entered a stage in the last frame, if the rig is inspectable and has that stage.
    pub fn pose_before(&self, stage: usize) -> Option<Vec<Transform>> {
        let (program, later) = (&self.rig.0, self.rig.0.stages.get(stage..)?);
        let mut floats = self.data[later.first()?.entering? as usize..][..10 * self.local_pose().len()].to_vec();
        later.iter().for_each(|stage| program.rest_channels(&stage.owned, &mut floats));
        Some(bytemuck::cast_slice(&floats).to_vec())
    }
}
