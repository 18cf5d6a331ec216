//! An operator's view of the pose.
//!
//! Each write makes a new version of a channel, and model-space transforms are ordinary steps, emitted once for the
//! stage when first read. A mirrored operator sees, and writes, a reflected skeleton, and every operator one
//! without its scale at rest.

use kinerig_anim::{CollectVec, MapEach, Transform, Type, Value};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::pose::{child_matrix, compensated_matrix};
use kinerig_math::{Affine, V3};
use kinerig_runtime::executor::{Float, Matrix, Quat, Slot, StoreKind, Vec3, Wire};
use kinerig_runtime::{Driven, StagePass};

use super::context::Context;
use super::pose_draft::{Goal, Shear, View, Written};
use super::schedule::{Channel, Plan, Quantity};
use super::skeleton::JointId;
use super::space::Space;

/// The first morph weight of a name, or none if the name was wrong.
#[derive(Clone, Copy)]
pub struct MorphId(pub(super) Option<usize>);

impl Channel {
    fn ty(self) -> Type {
        match self {
            Self::Rotation(_) => Type::Quat,
            Self::Morph(_) => Type::Float,
            _ => Type::Vec3,
        }
    }

    pub(super) fn of(self, transform: &Transform) -> Value {
        match self {
            Self::Translation(_) => transform.translation().into(),
            Self::Rotation(_) => transform.rotation().into(),
            _ => transform.scale().into(),
        }
    }

    pub(super) fn driven_by(self, operator: usize) -> Driven {
        let (joint, floats) = match self {
            Self::Translation(joint) => (Some(joint), 0..3),
            Self::Rotation(joint) => (Some(joint), 3..7),
            Self::Scale(joint) => (Some(joint), 7..10),
            Self::Morph(morph) => (None, morph..morph + 1),
        };
        Driven { operator, joint, floats }
    }

    /// Its joint, and its floats in a character's data.
    pub(super) fn place(self) -> Option<(usize, std::ops::Range<u32>)> {
        let Driven { joint, floats, .. } = self.driven_by(0);
        joint.map(|joint| (joint, (10 * joint + floats.start) as u32..(10 * joint + floats.end) as u32))
    }
}

impl Context<'_> {
    /// Keeps a joint's scale from its children.
    pub fn compensate_children(&self, joint: JointId) {
        self.declaring.iter().for_each(|plan| plan.borrow_mut().compensates.extend(joint.0));
    }

    pub fn translation(&self, joint: JointId, view: View) -> Vec3 {
        self.translation_channel(joint).map_or_else(|| self.zero(), |channel| Vec3::at(self.local(channel, view)))
    }

    fn translation_channel(&self, joint: JointId) -> Option<Channel> {
        joint.0.map(|joint| Channel::Translation(self.binder.bound_skeleton.translation_holder(joint)))
    }

    pub fn rotation(&self, joint: JointId, view: View) -> Quat {
        joint.0.map_or_else(|| self.zero(), |joint| Quat::at(self.local(Channel::Rotation(joint), view)))
    }

    pub fn scale(&self, joint: JointId, view: View) -> Vec3 {
        joint.0.map_or_else(|| self.constant(V3::ONE), |joint| Vec3::at(self.local(Channel::Scale(joint), view)))
    }

    pub fn morph_weight(&self, morph: MorphId, view: View) -> Float {
        morph.0.map_or_else(|| self.zero(), |morph| Float::at(self.local(Channel::Morph(morph), view)))
    }

    pub fn model_position(&self, joint: JointId, view: View) -> Vec3 {
        let Some(joint) = joint.0 else { return self.zero() };
        let position = Vec3::at(self.quantity(Quantity::ModelPosition(joint), view));
        self.mirror_space(None).map_or(position, |model| model.translation(self, position))
    }

    /// The product of the local rotations above and at a joint, each with the half turn in its scale at rest.
    pub fn model_rotation(&self, joint: JointId, view: View) -> Quat {
        let Some(joint) = joint.0 else { return self.zero() };
        let rotation = Quat::at(self.quantity(Quantity::ModelRotation(joint), view));
        self.mirror_space(None)
            .zip(self.mirror_space(Some(joint)))
            .map_or(rotation, |(model, own)| model.rotation(self, rotation, own))
    }

    pub fn model_matrix(&self, joint: JointId, view: View) -> Matrix {
        let Some(joint) = joint.0 else { return self.constant(Affine::identity()) };
        let matrix = Matrix::at(self.quantity(Quantity::ModelMatrix(joint), view));
        let matrix = self.matrix_without_rest_scale(joint, matrix);
        self.mirror_space(None).zip(self.mirror_space(Some(joint))).map_or(matrix, |(model, own)| {
            let model = self.constant(model.lengths());
            let own = self.constant(own.inverse().lengths());
            algebra::compose(self, algebra::compose(self, model, matrix), own)
        })
    }

    /// A joint's model matrix, from its parent's and its own channels.
    pub fn matrix_under(&self, parent: Matrix, joint: JointId, view: View) -> Matrix {
        let translation = self.translation(joint, view);
        let rotation = self.rotation(joint, view);
        let scale = self.scale(joint, view);
        match self.is_compensated(joint) {
            true => {
                compensated_matrix(self, parent, self.scale(self.parent(joint), view), translation, rotation, scale)
            }
            false => child_matrix(self, parent, translation, rotation, scale),
        }
    }

    pub fn set_translation(&self, joint: JointId, goal: Goal<Vec3>) {
        self.write(self.translation_channel(joint), goal, |a, b, idle| {
            algebra::subtract(self, algebra::add(self, a, b), idle)
        });
    }

    pub fn set_rotation(&self, joint: JointId, goal: Goal<Quat>) {
        // Rotation vectors add in either order, so the result is as symmetric as the pose.
        self.write(joint.0.map(Channel::Rotation), goal, |a, b, idle| {
            let [a, b] = [a, b].map_each(|q| algebra::expmap(self, algebra::relative(self, idle, q)));
            algebra::multiply(self, idle, algebra::from_expmap(self, algebra::add(self, a, b)))
        });
    }

    pub fn set_scale(&self, joint: JointId, goal: Goal<Vec3>) {
        self.write(joint.0.map(Channel::Scale), goal, |a, b, idle| {
            algebra::ratio(self, algebra::times(self, a, b), idle)
        });
    }

    /// Remembers the matrix that the rotation and scale just written stand for, which may have had shear.
    pub fn keep_shear(&self, joint: JointId, matrix: Matrix) {
        let (Some(joint), &Plan { is_mirrored, has_local_lengths, layer, .. }) = (joint.0, self.plan) else { return };
        let shears = &mut self.pass.pose.borrow_mut().shears;
        let earlier = shears.insert(joint, Shear { matrix, is_mirrored, has_local_lengths, layer });
        // Twins on one layer are averaged.
        if earlier.is_some_and(|earlier| earlier.layer == layer) {
            shears.remove(&joint);
        }
    }

    /// What [`Context::keep_shear`] kept on the layer below, for an operator that writes this joint.
    pub fn shear_of(&self, joint: JointId) -> Option<Matrix> {
        let joint = joint.0?;
        let pose = self.pass.pose.borrow();
        let sees_alike = |shear: &&Shear| {
            shear.is_mirrored == self.plan.is_mirrored && shear.has_local_lengths == self.plan.has_local_lengths
        };
        let shear = pose.shears.get(&joint).filter(sees_alike)?;
        let is_latest = |channel| pose.written.get(channel).is_some_and(|written| written.layer == shear.layer);
        [Channel::Rotation(joint), Channel::Scale(joint)].iter().all(is_latest).then_some(shear.matrix)
    }

    pub fn set_morph_weight(&self, morph: MorphId, goal: Goal<Float>) {
        self.write(morph.0.map(Channel::Morph), goal, |a, b, idle| {
            algebra::subtract_floats(self, algebra::add_floats(self, a, b), idle)
        });
    }

    /// For a mirrored operator, the change from a joint's real axes, or those of model space, to the reflected axes
    /// that the operator works in. `None` for any other operator.
    pub(super) fn mirror_space(&self, joint: Option<usize>) -> Option<Space> {
        let operator = self.operator.filter(|_| self.plan.is_mirrored)?;
        let reflection = self.binder.bound_skeleton.reflection(joint).map_err(|cause| {
            let error = self.binder.outline.operators[operator].item.element.error(cause);
            self.read.report(error.with_help("`<sides left=\"…\" right=\"…\"/>` says how the model's names pair up"));
        });
        Some(reflection.ok()?.inverse())
    }

    /// A channel's value in other axes. `space` gives the change of a joint's axes, or of model space's.
    fn converted(&self, channel: Channel, row: u32, space: impl Fn(Option<usize>) -> Option<Space>) -> u32 {
        let parent =
            |joint: usize| space(self.binder.bound_skeleton.bones.get(joint).and_then(|bone| bone.joint.parent));
        let converted = match channel {
            Channel::Translation(joint) => parent(joint).map(|space| space.translation(self, Vec3::at(row)).row()),
            Channel::Rotation(joint) => {
                parent(joint).zip(space(Some(joint))).map(|(space, own)| space.rotation(self, Quat::at(row), own).row())
            }
            Channel::Scale(joint) => {
                parent(joint).zip(space(Some(joint))).map(|(space, own)| space.scale(self, Vec3::at(row), own).row())
            }
            Channel::Morph(_) => None,
        };
        converted.unwrap_or(row)
    }

    /// Loads a channel that is held in the host's conventions.
    pub(super) fn load_from_host(&self, channel: Channel, offset: u32, at_rest: Value) -> Wire {
        let loaded = self.unit(self.load(offset, at_rest).into());
        Wire { row: self.converted(channel, loaded.row, |_| Some(self.binder.bound_skeleton.from_host)), ..loaded }
    }

    fn local(&self, channel: Channel, view: View) -> u32 {
        let twin = (self.pass.pose.borrow().written.get(&channel))
            .filter(|written| {
                view == View::Current && written.layer == self.plan.layer && self.plan.writes.contains(&channel)
            })
            .map(|written| written.below);
        let row = match twin {
            Some(below) => below.unwrap_or_else(|| self.quantity(Quantity::Local(channel), self.base_view())),
            None => self.quantity(Quantity::Local(channel), view),
        };
        self.converted(channel, self.without_rest_scale(channel, row), |joint| self.mirror_space(joint))
    }

    /// Whether this pass runs after a tree that has overwritten the pose.
    fn follows_tree(&self) -> bool {
        self.stage_pass == StagePass::Main && self.binder.outline.stages[self.stage].has_tree
    }

    /// The pose that the pass finds in the character's data.
    fn base_view(&self) -> View {
        if self.follows_tree() { View::Played } else { View::Input }
    }

    /// A channel as it entered the stage, kept from before the tree ran.
    fn before_tree(&self, channel: Channel) -> u32 {
        let feed = self.binder.context(self.stage, StagePass::BeforeTree, self.plan);
        let wire = Wire { row: feed.quantity(Quantity::Local(channel), View::Input), ty: channel.ty() };
        let at_rest = feed.wire_at_rest(wire);
        let name = Quantity::Local(channel).describe(&self.binder.bound_skeleton);
        let offset = self.field(&format!("before tree {} {name:?}", self.stage), at_rest);
        feed.store(wire, offset, StoreKind::Internal);
        self.load(offset, at_rest).row
    }

    /// The offset of a copy of a joint as it entered `stage`. The first request adds the copy.
    fn saved_joint_offset(&self, stage: usize, joint: usize) -> u32 {
        let tables = &mut *self.binder.tables.borrow_mut();
        let joint_at_rest = &self.binder.bound_skeleton.bones[joint].joint;
        let stage = &mut tables.stages[stage];
        stage.saved_joints.iter().find(|saved| saved.0 == joint).map(|saved| saved.1).unwrap_or_else(|| {
            let offset =
                tables.layout.add(&format!("before {} {}", stage.name, joint_at_rest.name), &joint_at_rest.rest.0);
            stage.saved_joints.push((joint, offset));
            offset
        })
    }

    fn quantity(&self, wanted: Quantity, view: View) -> u32 {
        if let Some(plan) = &self.declaring {
            match view {
                View::Current | View::Played => plan.borrow_mut().reads.push(wanted),
                View::Input | View::Before(_) => plan.borrow_mut().early_reads.push(wanted),
                View::Rest => {}
            }
            return self.allocate(Matrix::WIDTH);
        }
        // Parents first, without recursion: a chain may be thousands of joints long.
        let mut pending = vec![wanted];
        while let Some(&quantity) = pending.last() {
            let parts = || quantity.parts(&self.binder.bound_skeleton);
            if self.known_row(quantity, view).is_some() {
                pending.pop();
            } else if let Some(missing) = parts().into_iter().find(|&part| self.known_row(part, view).is_none()) {
                pending.push(missing);
            } else {
                let rows: Vec<u32> = parts().into_iter().filter_map(|part| self.known_row(part, view)).collect_vec();
                let row = self.compute(quantity, view, &rows);
                self.pass.pose.borrow_mut().known.insert((quantity, view), row);
            }
        }
        self.known_row(wanted, view).unwrap_or_default()
    }

    fn known_row(&self, quantity: Quantity, view: View) -> Option<u32> {
        let pose = self.pass.pose.borrow();
        let written = match (quantity, view) {
            (Quantity::Local(channel), View::Current) => pose.written.get(&channel).map(|written| written.goal.value),
            _ => None,
        };
        written.or_else(|| pose.known.get(&(quantity, view)).copied())
    }

    /// `parts` are the rows of [`Quantity::parts`].
    fn compute(&self, quantity: Quantity, view: View, parts: &[u32]) -> u32 {
        let bound_skeleton = &self.binder.bound_skeleton;
        match (quantity, parts) {
            (Quantity::Local(_), _) if view == View::Current => self.quantity(quantity, self.base_view()),
            (Quantity::Local(channel), _) if view == View::Input && self.follows_tree() => self.before_tree(channel),
            (Quantity::Local(Channel::Morph(morph)), _) => {
                let at_rest = Value::Float(bound_skeleton.host.morphs()[morph].rest);
                let offset = self.binder.tables.borrow().offsets.morphs + morph as u32;
                if view == View::Rest { self.constant_wire(at_rest).row } else { self.load(offset, at_rest).row }
            }
            (Quantity::Local(channel), _) => {
                let (joint, floats) = channel.place().unwrap_or_default();
                let stage = if let View::Before(stage) = view { stage } else { self.stage };
                // A helper's driven channels start each frame at rest, and so do all of an added joint's.
                let is_at_rest = match self.binder.driven.get(&channel) {
                    Some(&[first, _]) => bound_skeleton.bones[joint].is_declared && stage <= first,
                    None => joint >= bound_skeleton.host.joints().len(),
                };
                if view == View::Rest || is_at_rest {
                    return self.constant_wire(channel.of(&bound_skeleton.bones[joint].rest)).row;
                }
                let offset = if stage < self.stage {
                    self.saved_joint_offset(stage, joint) + floats.start % 10
                } else {
                    floats.start
                };
                self.load_from_host(channel, offset, channel.of(&bound_skeleton.bones[joint].joint.rest)).row
            }
            (Quantity::ModelPosition(joint), &[local, parent]) => {
                match self.known_row(Quantity::ModelMatrix(joint), view) {
                    Some(matrix) => Matrix::at(matrix).origin().row(),
                    None => algebra::point(self, Matrix::at(parent), Vec3::at(local)).row(),
                }
            }
            (Quantity::ModelRotation(joint), &[local, ref parent @ ..]) => {
                let local = Quat::at(self.without_rest_scale(Channel::Rotation(joint), local));
                parent.first().map_or(local, |&parent| algebra::multiply(self, Quat::at(parent), local)).row()
            }
            (Quantity::ModelMatrix(joint), &[translation, rotation, scale, ref parent @ ..]) => {
                let translation = Vec3::at(translation);
                let rotation = Quat::at(rotation);
                let scale = Vec3::at(scale);
                let matrix = match bound_skeleton.parent(joint).zip(parent.first().map(|&row| Matrix::at(row))) {
                    None => algebra::matrix(self, translation, rotation, scale),
                    Some((above, parent)) if bound_skeleton.bones[joint].joint.compensated => {
                        let parent_scale = Vec3::at(self.quantity(Quantity::Local(Channel::Scale(above)), view));
                        compensated_matrix(self, parent, parent_scale, translation, rotation, scale)
                    }
                    Some((_, parent)) => child_matrix(self, parent, translation, rotation, scale),
                };
                matrix.row()
            }
            // A top joint's local position is that in model space.
            _ => parts[0],
        }
    }

    /// Writes a channel. If both mirror twins write it, `add` combines their two values, given the value that they
    /// write when idle.
    fn write<S: Blend>(&self, channel: Option<Channel>, goal: Goal<S>, add: impl Fn(S, S, S) -> S) {
        let Some(channel) = channel else { return };
        if let Some(plan) = &self.declaring {
            let compensations = self.compensators_for(channel).into_iter().map(Channel::Scale);
            return plan.borrow_mut().writes.extend(std::iter::once(channel).chain(compensations));
        }
        let real = |slot: S| {
            let unreflected = self.converted(channel, slot.row(), |joint| Some(self.mirror_space(joint)?.inverse()));
            self.with_rest_scale(channel, unreflected)
        };
        let mut goal = Goal { value: real(goal.value), idle: goal.idle.map(real) };
        let earlier = self.pass.pose.borrow_mut().written.remove(&channel);
        if let Some(twin) = earlier.as_ref().filter(|earlier| earlier.layer == self.plan.layer) {
            let mean =
                |a: u32, b: u32| if a == b { S::at(a) } else { S::at(a).blend(self, S::at(b), self.constant(0.5)) };
            let both = match twin.goal.idle.zip(goal.idle) {
                Some((a, b)) => add(S::at(twin.goal.value), S::at(goal.value), mean(a, b)),
                None => mean(twin.goal.value, goal.value),
            };
            goal.value = both.row();
        }
        let written = Written { layer: self.plan.layer, goal, below: earlier.map(|earlier| earlier.goal.value) };
        self.pass.pose.borrow_mut().written.insert(channel, written);
    }

    /// The host's nodes that undo this channel.
    fn compensators_for(&self, channel: Channel) -> Vec<usize> {
        let Channel::Scale(joint) = channel else { return Vec::new() };
        self.binder.bound_skeleton.compensators_under(joint).collect_vec()
    }

    /// A channel as the writers so far have left it, in the host's conventions.
    pub(super) fn channel_for_host(&self, channel: Channel) -> Wire {
        let row = self.quantity(Quantity::Local(channel), View::Current);
        let to_host = self.binder.bound_skeleton.from_host.inverse();
        Wire { row: self.converted(channel, row, |_| Some(to_host)), ty: channel.ty() }
    }

    /// Stores each channel's last version, in the host's conventions.
    pub(super) fn store_pose(&self) {
        let bound_skeleton = &self.binder.bound_skeleton;
        for &channel in self.pass.pose.borrow().written.keys() {
            let wire = self.channel_for_host(channel);
            let row = wire.row;
            if let Channel::Morph(first) = channel {
                let morphs = self.binder.tables.borrow().offsets.morphs;
                for &morph in &bound_skeleton.morphs_by_name[bound_skeleton.host.morphs()[first].name.as_str()] {
                    self.store(wire, morphs + morph as u32, StoreKind::Channel);
                }
            }
            channel.place().into_iter().for_each(|(_, floats)| self.store(wire, floats.start, StoreKind::Channel));
            for (_, floats) in self.compensators_for(channel).into_iter().filter_map(|n| Channel::Scale(n).place()) {
                let inverse = algebra::ratio(self, self.constant(V3::ONE), Vec3::at(row));
                self.store(Wire { row: inverse.row(), ..wire }, floats.start, StoreKind::Channel);
            }
        }
    }
}
