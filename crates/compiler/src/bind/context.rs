//! What an operator is given while it binds. `wires.rs` adds the methods for ports, and `pose.rs` those for joints.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Deref;

use kinerig_anim::{CollectVec, Transform, Type, Value};
use kinerig_playback::ContactLeg;
use kinerig_runtime::executor::{Access, Bool, Emitter, Float, Quat, Slot, Slots, StoreKind, Typed, Vec3, Wire};
use kinerig_runtime::{Input, InputKind, NamedValue, PlayedCurve, StagePass};

use super::binder::Binder;
use super::origin_trace::Provenance;
use super::pass_draft::{PassDraft, State};
use super::reader::{Reader, TypedElement};
use super::schedule::Plan;
use super::skeleton::JointId;
use super::space::Space;

impl Binder<'_> {
    pub fn context<'c>(&'c self, stage: usize, stage_pass: StagePass, plan: &'c Plan) -> Context<'c> {
        let pass = &self.passes[stage_pass.pass(stage)];

        Context {
            read: self.read,
            binder: self,
            pass,
            stage,
            operator: None,
            stage_pass,
            closes_loop: false,
            plan,
            declaring: None,
        }
    }
}

/// One operator's access to the binder. It dereferences to the [`Emitter`] of its pass, so kernels can be called on it.
pub struct Context<'a> {
    pub read: &'a Reader<'a>,
    pub(super) binder: &'a Binder<'a>,
    pub(super) pass: &'a PassDraft,
    pub(super) stage: usize,
    /// `None` for a stage's weight and for watched ports.
    pub(super) operator: Option<usize>,
    pub(super) stage_pass: StagePass,
    pub(super) closes_loop: bool,
    pub(super) plan: &'a Plan,
    /// Collects the operator's channels, on the run that only declares them.
    pub(super) declaring: Option<RefCell<Plan>>,
}

impl Deref for Context<'_> {
    type Target = Emitter;

    fn deref(&self) -> &Emitter {
        &self.pass.code
    }
}

impl Context<'_> {
    /// Adds a field to the character's data, and gives its offset.
    pub(super) fn field(&self, key: &str, initial: Value) -> u32 {
        if self.declaring.is_some() {
            return 0;
        }
        self.binder.tables.borrow_mut().layout.add(&format!("{key} {}", initial.ty()), initial.floats())
    }

    /// A field that goes back to `initial` when `stage` stops.
    pub(super) fn stage_field(&self, stage: usize, key: &str, initial: Value) -> u32 {
        let offset = self.field(key, initial);
        if self.declaring.is_none() {
            self.binder.tables.borrow_mut().stages[stage].resets.push(offset..offset + initial.ty().width() as u32);
        }
        offset
    }

    /// Has a field that a stage writes in each frame fade with the stage's level of detail, unless it is a bool.
    pub(super) fn fade_with_stage(&self, stage: usize, offset: u32, ty: Type) {
        if let Some(fade) = &mut self.binder.tables.borrow_mut().stages[stage].fade
            && self.declaring.is_none()
            && ty != Type::Bool
            && !fade.values.contains(&(offset as usize, ty.width()))
        {
            fade.values.push((offset as usize, ty.width()));
        }
    }

    /// Loads a field once for the whole pass.
    pub(super) fn loaded(&self, offset: u32, load: impl FnOnce() -> Wire) -> Wire {
        let known = self.pass.loaded.borrow().get(&offset).copied();
        let wire = known.unwrap_or_else(load);
        self.pass.loaded.borrow_mut().insert(offset, wire);
        if self.is_loaded_from(wire.row, offset) {
            self.pass.offsets.borrow_mut().insert(wire.row, offset);
        }
        wire
    }

    pub(super) fn clock(&self, is_time: bool) -> Wire {
        let offset = self.binder.tables.borrow().offsets.dt + u32::from(is_time);
        let wire = self.loaded(offset, || self.load(offset, Value::Float(0.0)));
        self.set_provenance(wire, Some(Provenance::Fixed));
        wire
    }

    /// The frame's time step in seconds, never negative.
    pub fn dt(&self) -> Float {
        Float::at(self.clock(false).row)
    }

    /// The character's level of detail.
    pub fn lod(&self) -> Float {
        let offset = self.binder.tables.borrow().offsets.dt + 2;
        Float::at(self.loaded(offset, || self.load(offset, Value::Float(0.0))).row)
    }

    /// Notes a motion database or a learned model by the checksum of its content, which snapshots then name.
    pub fn note_database(&self, checksum: u64) {
        let so_far = &self.binder.database_fingerprint;
        so_far.set(kinerig_math::mix64(so_far.get() ^ checksum));
    }

    /// The `<preset>`s of the rig.
    pub fn presets(&self) -> &[TypedElement<'_>] {
        &self.binder.outline.presets
    }

    /// Registers an object with which tools can read the operator's state.
    pub fn probe(&self, probe: impl Any + Send + Sync) {
        if self.declaring.is_none() {
            self.binder.tables.borrow_mut().probes.push(Box::new(probe));
        }
    }

    /// Adds a value that lasts from frame to frame. Snapshots and reloads find it by the operator's label and by
    /// `name`.
    pub fn state(&self, item: TypedElement<'_>, name: &str, initial: Value) -> State {
        let offset = self.stage_field(self.stage, &format!("state {} {name}", item.label()), initial);
        State { wire: self.load(offset, initial), offset }
    }

    /// Adds a state of `count` floats, all zero at first, and gives one [`State`] for each.
    pub fn state_floats(&self, item: TypedElement<'_>, name: &str, count: usize) -> Vec<State> {
        let mut first = 0;
        if self.declaring.is_none() {
            let tables = &mut *self.binder.tables.borrow_mut();
            first = tables.layout.add(&format!("state {} {name}", item.label()), &vec![0.0; count]);
            tables.stages[self.stage].resets.push(first..first + count as u32);
        }
        let state = |offset: u32| State { wire: self.load(offset, Value::Float(0.0)), offset };
        (first..first + count as u32).map(state).collect_vec()
    }

    /// Gives a state its value for the next frame.
    pub fn keep(&self, state: State, wire: Wire) {
        self.store(wire, state.offset, StoreKind::Internal);
    }

    /// A state of several values, all zero at first, quaternions too. `next` takes the last frame's and gives this
    /// one's, which is kept and returned. Snapshots know the values by `name` and their order, so a change of
    /// order takes a new name.
    pub fn stateful<S: Slots>(&self, item: TypedElement<'_>, name: &str, next: impl FnOnce(S) -> S) -> S {
        self.stateful_in(item, name, &mut Vec::new(), next)
    }

    /// Like [`Context::stateful`]. It adds each of the values to `states`, which must be empty.
    pub(super) fn stateful_in<S: Slots>(
        &self,
        item: TypedElement<'_>,
        name: &str,
        states: &mut Vec<State>,
        next: impl FnOnce(S) -> S,
    ) -> S {
        let mut new = next(S::allocate(&mut |width| {
            let ty = [Type::Float, Type::Vec3].into_iter().find(|ty| ty.width() == width).unwrap_or(Type::Quat);
            let state = self.state(item, &format!("{name} {}", states.len()), Value::from_floats(ty, &[0.0; 4]));
            states.push(state);
            state.wire.row
        }));
        let mut states = states.iter().copied();
        new.visit(
            &mut |row, _| states.next().into_iter().for_each(|s| self.keep(s, Wire { row: *row, ..s.wire })),
            Access::Read,
        );
        new
    }

    /// False on the operator's first frame, and on the first after its stage resumes or the character teleports.
    pub fn has_started(&self, item: TypedElement<'_>) -> Bool {
        let started = self.state(item, "started", Value::Bool(false));
        self.keep(started, self.constant_wire(Value::Bool(true)));
        Bool::at(started.wire.row)
    }

    /// Whether the operator's loop-closing port really closes one, and so must go through [`Context::keep_later`].
    pub fn closes_loop(&self) -> bool {
        self.closes_loop
    }

    /// Gives a state the value that a port has once the whole stage has run.
    pub fn keep_later(&self, state: State, port: &'static str) {
        self.pass.delayed.borrow_mut().extend(self.operator.map(|operator| (operator, port, state)));
    }

    /// The offset of a number in 0…1 that depends only on the character's seed and the operator's label.
    pub fn seeded_offset(&self, item: TypedElement<'_>) -> u32 {
        let offset = self.field(&format!("random {}", item.label()), Value::Float(0.0));
        if self.declaring.is_none() {
            self.binder.tables.borrow_mut().seeded.push((kinerig_math::hash(item.label().as_bytes()), offset));
        }
        offset
    }

    pub fn seeded(&self, item: TypedElement<'_>) -> Float {
        Float::at(self.load(self.seeded_offset(item), Value::Float(0.5)).row)
    }

    /// A clip curve: a named number that travels with the pose. Operators that run before a tree read the value that
    /// the last frame ended with.
    pub fn curve(&self, name: &str) -> Float {
        let tables = &mut *self.binder.tables.borrow_mut();
        let has_trees = self.binder.outline.has_trees();
        let offset = *tables.curves.entry(name.to_owned()).or_insert_with(|| {
            let input = Input::new(name, InputKind::Curve, Value::Float(0.0), Vec::new(), &mut tables.layout);
            let offset = if has_trees { tables.layout.add(&format!("curve {name}"), &[0.0; 2]) } else { input.offset };
            tables.played_curves.extend(has_trees.then_some(PlayedCurve { input: tables.inputs.len(), offset }));
            tables.inputs.push(input);
            offset
        });
        let offset = offset + u32::from(self.stage_pass == StagePass::BeforeTree);
        Float::at(self.loaded(offset, || self.load(offset, Value::Float(0.0))).row)
    }

    /// The contact that the pose carries for a leg: 1 if it is planted, −1 if it is in the air, and 0 if that is
    /// unknown, as in a pose from the host.
    pub fn contact(&self, [hip, ankle, toe]: [JointId; 3]) -> Float {
        let host_joints = self.binder.bound_skeleton.host.joints();
        let of_host = |joint: JointId| joint.0.filter(|&joint| joint < host_joints.len());
        let is_played = self.binder.outline.has_trees() && self.declaring.is_none();
        let Some((hip, ankle)) = of_host(hip).zip(of_host(ankle)).filter(|_| is_played) else { return self.zero() };
        let leg = ContactLeg { hip, ankle, toe: of_host(toe).unwrap_or(ankle) };
        let tables = &mut *self.binder.tables.borrow_mut();
        let known = tables.contacts.iter().find(|(other, _)| *other == leg).map(|&(_, offset)| offset);
        let offset = known.unwrap_or_else(|| {
            let offset = tables.layout.add(&format!("contact {}", host_joints[ankle].name), &[0.0]);
            tables.contacts.push((leg, offset));
            offset
        });
        Float::at(self.loaded(offset, || self.load(offset, Value::Float(0.0))).row)
    }

    /// Gives the host a value under the name in the item's `name`.
    pub fn publish(&self, item: TypedElement<'_>, wire: Wire, is_event: bool) {
        let Some(name) = self.read.name(item, "name") else { return };
        let earlier = self.binder.published.borrow_mut().insert((name.to_owned(), is_event), item.element.span.clone());
        if let Some(earlier) = earlier {
            let error = item.error_at("name", format!("two `<{}>`s are named `{name}`", item.element.name()));
            self.read.report(error.with_note(format!("the other is at {earlier}")));
        }
        self.publish_as(name, wire, is_event);
    }

    pub(super) fn publish_as(&self, name: &str, wire: Wire, is_event: bool) {
        let (kind, at_rest) = if is_event { ("event", Type::Bool.zero()) } else { ("output", self.wire_at_rest(wire)) };
        let offset = self.stage_field(self.stage, &format!("{kind} {name}"), at_rest);
        self.store(wire, offset, StoreKind::Output);
        self.follow_origin(offset, wire);
        if self.operator.is_some() {
            self.fade_with_stage(self.stage, offset, wire.ty);
        }
        let tables = &mut *self.binder.tables.borrow_mut();
        let list = if is_event { &mut tables.events } else { &mut tables.outputs };
        list.push((self.operator.unwrap_or(usize::MAX), NamedValue::new(name, wire.ty, offset)));
    }

    /// Moves the character's root when the stage ends, by a step in the root's own space.
    pub fn move_root(&self, item: TypedElement<'_>, translation: Vec3, rotation: Quat) {
        let tables = &mut *self.binder.tables.borrow_mut();
        let offset = tables.layout.add(&format!("root step {}", self.stage), &Transform::IDENTITY.0);
        if tables.stages[self.stage].root_step.replace(offset).is_some() {
            self.read.report(item.element.error("another operator of this stage moves the root already"));
        }
        let reflected = |model: Space| (model.translation(self, translation), model.rotation(self, rotation, model));
        let (translation, rotation) = self.mirror_space(None).map_or((translation, rotation), reflected);
        let to_host = self.binder.bound_skeleton.from_host.inverse();
        self.store(to_host.translation(self, translation).wire(), offset, StoreKind::Channel);
        self.store(to_host.rotation(self, rotation, to_host).wire(), offset + 3, StoreKind::Channel);
    }
}
