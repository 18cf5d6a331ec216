//! What an inspectable rig keeps for tools. For any other, nothing here has an effect.

use kinerig_anim::{CollectVec, Value};
use kinerig_kernels::algebra;
use kinerig_runtime::executor::{StoreKind, Typed, Vec3};
use kinerig_runtime::{DebugTap, ReadingRole, ReplacedValues, Unit};

use super::binder::Binder;
use super::context::Context;
use super::pose_node_context::PoseNodeContext;
use super::reader::TypedElement;
use super::signal::Signal;
use crate::document::Element;

/// The indices of the children that lead from `element` down to `wanted`.
fn child_path(element: &Element, wanted: &Element) -> Option<Vec<usize>> {
    if std::ptr::eq(element, wanted) {
        return Some(Vec::new());
    }
    let below = |(index, child)| Some([vec![index], child_path(child, wanted)?].concat());
    element.children().enumerate().find_map(below)
}

impl Context<'_> {
    /// The operator, if its values are to be kept.
    fn inspected(&self) -> Option<usize> {
        self.operator.filter(|_| self.binder.settings.inspectable && self.declaring.is_none())
    }

    /// Allocates floats that belong to no field, so that snapshots and recordings leave them out.
    fn allocate_unnamed(&self, at_rest: Value) -> u32 {
        let tables = &mut *self.binder.tables.borrow_mut();
        let offset = tables.layout.reserve(at_rest.ty().width());
        tables.layout.initial[offset as usize..].copy_from_slice(at_rest.floats());
        tables.stages[self.stage].resets.push(offset..offset + at_rest.ty().width() as u32);
        offset
    }

    /// Exposes a port to tools. `item` is the operator or an element inside it, and `None` means the operator.
    pub(super) fn tap(
        &self,
        item: Option<TypedElement<'_>>,
        name: &str,
        role: ReadingRole,
        signal: Signal,
        unit: Unit,
    ) {
        let Some(operator) = self.inspected() else { return };
        let own = self.binder.outline.operators[operator].item.element;
        let Some(child) = child_path(own, item.map_or(own, |item| item.element)) else { return };
        let is_same = |other: &DebugTap| other.name == name && other.role == role && other.child == child;
        if role == ReadingRole::Input && self.binder.tables.borrow().debug_taps[operator].iter().any(is_same) {
            return;
        }
        let wire = signal.wire;
        let unit = if signal.is_angle { Unit::Angle } else { unit };
        let offset = self.allocate_unnamed(self.wire_at_rest(wire));
        if !self.is_constant(wire.row) {
            self.store(wire, offset, StoreKind::Reading);
        }
        let tap = DebugTap { name: name.to_owned(), child, role, ty: wire.ty, unit, offset };
        self.binder.tables.borrow_mut().debug_taps[operator].push(tap);
    }

    /// Keeps each channel that the operator is about to write, as it finds it.
    pub(super) fn keep_replaced_values(&self) {
        for &channel in self.plan.writes.iter().filter(|_| self.inspected().is_some()) {
            let wire = self.channel_for_host(channel);
            let offset = self.allocate_unnamed(self.wire_at_rest(wire));
            if !self.is_constant(wire.row) {
                self.store(wire, offset, StoreKind::Reading);
            }
            let probes = &mut self.binder.tables.borrow_mut().probes;
            match probes.iter_mut().find_map(|probe| probe.downcast_mut()) {
                Some(ReplacedValues(offsets)) => offsets.push(offset),
                None => probes.push(Box::new(ReplacedValues(vec![offset]))),
            }
        }
    }

    /// Shows tools a point in model space that the operator aims or reaches for.
    pub fn debug_target(&self, name: &str, point: impl FnOnce() -> Vec3) {
        if self.inspected().is_some() {
            let point = algebra::vector(self, self.constant(self.model_to_host()), point());
            self.tap(None, name, ReadingRole::Target, point.wire().into(), Unit::Length);
        }
    }
}

impl PoseNodeContext<'_> {
    /// Allocates `count` consecutive points, in the host's model space, for the trajectory that tools draw. Gives their
    /// offset if the rig is inspectable.
    pub fn path(&self, count: usize) -> Option<usize> {
        let operator = self.inspected()?;
        let at_rest = Value::Vec3(glam::Vec3::ZERO);
        let offsets: Vec<u32> = (0..count).map(|_| self.allocate_unnamed(at_rest)).collect_vec();

        let tap = |&offset: &u32| DebugTap {
            name: "trajectory".to_owned(),
            child: Vec::new(),
            role: ReadingRole::Path,
            ty: at_rest.ty(),
            unit: Unit::Length,
            offset,
        };
        self.binder.tables.borrow_mut().debug_taps[operator].extend(offsets.iter().map(tap));
        offsets.first().map(|&offset| offset as usize)
    }
}

impl Binder<'_> {
    /// Has each stage copy the whole pose as it enters.
    pub(super) fn save_entry_poses(&self) {
        let tables = &mut *self.tables.borrow_mut();
        let joints = self.bound_skeleton.bones.len();
        for stage in tables.stages.iter_mut().filter(|_| self.settings.inspectable) {
            let offset = tables.layout.initial.len() as u32;
            tables.layout.initial.extend_from_within(..10 * joints);
            stage.saved_joints.extend((0..joints).map(|joint| (joint, offset + 10 * joint as u32)));
            stage.entry_pose = Some(offset);
        }
    }
}
