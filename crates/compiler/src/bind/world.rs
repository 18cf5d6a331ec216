//! What an operator sees of the world: the character's root, and the ground.

use kinerig_anim::{CollectVec, Transform, Type, Value};
use kinerig_expr::Bytecode;
use kinerig_kernels::algebra;
use kinerig_kernels::pose::rotation_under_root;
use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::WorldFloat;
use kinerig_runtime::executor::{Float, Hit, Matrix, Quat, Slot, Slots, Typed, Vec3, Wire, cast};

use super::context::Context;
use super::origin_trace::{Operand, Provenance, TracedValue};
use super::pass_draft::State;
use super::reader::TypedElement;
use super::schedule::Channel;
use super::skeleton::JointId;

/// The space of a point that moves with the world's origin.
#[derive(Clone, Copy, PartialEq)]
pub enum PointSpace {
    World,
    /// The world, turned about the root until the character's up is +y.
    Upright,
}

impl Context<'_> {
    fn root_channel(&self, channel: Channel) -> u32 {
        let at = self.binder.tables.borrow().offsets.root + channel.place().map_or(0, |(_, floats)| floats.start);
        self.channel_at(channel, at)
    }

    fn channel_at(&self, channel: Channel, offset: u32) -> u32 {
        self.loaded(offset, || self.load_from_host(channel, offset, channel.of(&Transform::IDENTITY))).row
    }

    fn use_ground(&self) {
        self.binder.tables.borrow_mut().stages[self.stage].uses_ground = true;
    }

    fn root(&self, space: PointSpace) -> Matrix {
        *self.pass.roots[space as usize].get_or_init(|| {
            let translation = self.root_channel(Channel::Translation(0));
            let upright_rotation = self.binder.tables.borrow().world.upright_rotation;
            let rotation = match space {
                PointSpace::World => self.root_channel(Channel::Rotation(0)),
                PointSpace::Upright => self.channel_at(Channel::Rotation(0), upright_rotation),
            };
            let scale = self.root_channel(Channel::Scale(0));
            algebra::matrix(self, Vec3::at(translation), Quat::at(rotation), Vec3::at(scale))
        })
    }

    /// The matrix from model space to the world or to upright space. For a mirrored operator it includes the reflection.
    pub fn model_to(&self, space: PointSpace) -> Matrix {
        if space == PointSpace::Upright {
            self.use_ground();
        }
        let root = self.root(space);
        self.mirror_space(None)
            .map_or(root, |model| algebra::compose(self, root, self.constant(model.inverse().lengths())))
    }

    pub fn model_to_world(&self) -> Matrix {
        self.model_to(PointSpace::World)
    }

    /// The rotation from upright space to the world, which is about the root's position.
    pub fn tilt(&self) -> Quat {
        self.use_ground();
        let offset = self.binder.tables.borrow().world.tilt;
        Quat::at(self.loaded(offset, || self.load(offset, Value::Quat(glam::Quat::IDENTITY))).row)
    }

    /// A vector of the world in upright space.
    pub fn to_upright(&self, vector: Vec3) -> Vec3 {
        if self.known(vector) == Some(V3::ZERO) {
            return vector;
        }
        algebra::rotate(self, algebra::conjugate(self, self.tilt()), vector)
    }

    /// From model space as the operator sees it to the host's.
    pub fn model_to_host(&self) -> Affine<f32> {
        let to_host = self.binder.bound_skeleton.from_host.inverse().lengths();
        self.mirror_space(None).map_or(to_host, |model| to_host * model.inverse().lengths())
    }

    /// A point of the world in model space. One that the rig itself spells out stays in place when the origin shifts.
    pub fn world_to_model(&self, mut point: Vec3) -> Vec3 {
        if self.provenance(point.wire()) == Some(Provenance::Fixed) {
            let offset = self.binder.tables.borrow().world.origin;
            let origin = self.loaded(offset, || self.load(offset, Type::Vec3.zero()));
            point = algebra::subtract(self, point, Vec3::at(origin.row));
        }
        let point = algebra::inverse_point(self, self.root(PointSpace::World), point);
        self.mirror_space(None).map_or(point, |model| model.translation(self, point))
    }

    fn rotation_under_root(&self, rotation: Quat) -> Quat {
        let root = Quat::at(self.root_channel(Channel::Rotation(0)));
        let scale = Vec3::at(self.root_channel(Channel::Scale(0)));
        rotation_under_root(self, self.mirror_half_turn(), root, scale, rotation)
    }

    /// The model rotation that gives a joint this rotation in the world. Axes that are a mirror image there have the
    /// rotation's, with the mirror axis reversed.
    pub fn world_to_model_rotation(&self, joint: JointId, rotation: Quat) -> Quat {
        let mut rotation = self.rotation_under_root(rotation);
        if self.binder.bound_skeleton.rest_scale(joint.0).handedness < 0.0 {
            rotation = algebra::sandwich(self, Q::IDENTITY, rotation, self.mirror_half_turn());
        }
        self.mirror_space(None)
            .zip(self.mirror_space(joint.0))
            .map_or(rotation, |(model, own)| model.rotation(self, rotation, own))
    }

    /// Axes of the world in model space, for something that is the same in a mirror.
    pub fn world_to_model_axes(&self, rotation: Quat) -> Quat {
        let rotation = self.rotation_under_root(rotation);
        self.mirror_space(None).map_or(rotation, |model| algebra::sandwich(self, model.rotation, rotation, Q::IDENTITY))
    }

    /// Casts rays down from points of a space, each with a length. The host gets them all in one call.
    pub fn ground(&self, space: PointSpace, rays: &[(Vec3, Float)]) -> Vec<Hit> {
        let from_host = self.binder.bound_skeleton.from_host;
        self.use_ground();
        self.binder.tables.borrow_mut().rays += rays.len();
        cast(self, rays, space == PointSpace::Upright, [from_host.inverse().lengths(), from_host.lengths()])
    }

    /// Says that a state is a point, which a shift of the origin must move.
    pub fn mark_point(&self, state: State, space: PointSpace) {
        if self.declaring.is_some() {
            return;
        }
        let stage = &mut self.binder.tables.borrow_mut().stages[self.stage];
        if space == PointSpace::Upright {
            return stage.upright_points.push(state.offset);
        }
        for axis in 0..3 {
            stage.world_floats.push(WorldFloat { offset: state.offset + axis as u32, gradient: V3::axis(axis) });
        }
    }

    /// Like [`Context::stateful`], for a state whose first value is a point.
    pub fn stateful_with_point<S: Slots>(
        &self,
        item: TypedElement<'_>,
        name: &str,
        space: PointSpace,
        next: impl FnOnce(S) -> S,
    ) -> S {
        let mut states = Vec::new();
        let new = self.stateful_in(item, name, &mut states, next);
        self.mark_point(states[0], space);
        new
    }

    /// Names an output that is a point of the world.
    pub fn output_point(&self, name: &str, point: Vec3) {
        if self.declaring.is_none() {
            self.set_provenance(point.wire(), Some(self.binder.origin_trace.borrow_mut().add(TracedValue::Point)));
        }
        self.output(name, point);
    }

    /// Says that a filter gives `value` and keeps `states`, which are all points of the world if its input `x` is one.
    /// A filter that closes a loop has no `x` yet.
    pub fn trace_filter(&self, value: Wire, states: &[State], x: Option<Wire>) {
        let provenance = match x {
            _ if self.declaring.is_some() => None,
            Some(x) => self.provenance(x),
            None if value.ty == Type::Vec3 => {
                Some(self.binder.origin_trace.borrow_mut().add(TracedValue::Delayed(None)))
            }
            None => None,
        };
        self.set_provenance(value, provenance);
        for state in states {
            self.set_provenance(state.wire, provenance);
            self.follow_origin(state.offset, value);
        }
    }

    /// Notes what feeds a filter that closes a loop.
    pub(super) fn feed_loop(&self, state: State, x: Wire) {
        if let (Some(Provenance::Traced(delay)), Some(Provenance::Traced(feed))) =
            (self.provenance(state.wire), self.provenance(x))
        {
            self.binder.origin_trace.borrow_mut().values[delay] = TracedValue::Delayed(Some(feed));
        }
    }

    /// Has a shift of the origin move a field as it would move this wire.
    pub(super) fn follow_origin(&self, offset: u32, wire: Wire) {
        if let Some(Provenance::Traced(index)) = self.provenance(wire) {
            self.binder.origin_trace.borrow_mut().kept.push((self.stage, offset, index));
        }
    }

    fn provenance(&self, wire: Wire) -> Option<Provenance> {
        if self.is_constant(wire.row) {
            return Some(Provenance::Fixed);
        }
        self.pass.provenance.borrow().get(&wire.row).copied()
    }

    pub(super) fn set_provenance(&self, wire: Wire, provenance: Option<Provenance>) {
        if let Some(provenance) = provenance {
            self.pass.provenance.borrow_mut().insert(wire.row, provenance);
        }
    }

    pub(super) fn trace_expression(&self, result: Wire, bytecode: &Bytecode, operands: &[Wire]) {
        let is_traced = |&wire: &Wire| matches!(self.provenance(wire), Some(Provenance::Traced(_)));
        if operands.iter().any(is_traced) {
            let operand = |&wire: &Wire| match self.provenance(wire) {
                Some(Provenance::Traced(index)) => Operand::Traced(index),
                _ if self.is_constant(wire.row) => Operand::Constant(self.wire_at_rest(wire)),
                _ => Operand::Other(self.wire_at_rest(wire)),
            };
            let value = TracedValue::Expression(bytecode.clone(), operands.iter().map(operand).collect_vec());
            self.set_provenance(result, Some(self.binder.origin_trace.borrow_mut().add(value)));
        } else if operands.iter().all(|&wire| wire.ty == Type::Bool || self.provenance(wire).is_some()) {
            self.set_provenance(result, Some(Provenance::Fixed));
        }
    }
}
