//! The phases of one bind: plan each operator, emit each stage, build the pose trees, and link.

use std::cell::RefCell;
use std::collections::BTreeSet;

use kinerig_anim::{Body, CollectVec, Joint, MapEach, Morph, Report, Result, Skeleton, Source, Transform, Type, Value};
use kinerig_expr::Library;
use kinerig_runtime::executor::{Float, StoreKind, Typed};
use kinerig_runtime::{AttributeKind, Descriptor, Program, StagePass};

use super::binder::{Binder, Compiled, Named};
use super::binding::Binding;
use super::context::Context;
use super::outline::Outline;
use super::pass_draft::PassDraft;
use super::reader::{Reader, TypedElement};
use super::schedule::{Plan, Scheduler};
use super::skeleton::BoundSkeleton;
use super::space::Space;
use super::{feeders, pose_outputs};
use crate::document::{Element, Fingerprint, Sides, Text, model_names, ports};
use crate::settings::Settings;
use crate::structure::RIG;

pub(crate) fn build(
    root: &Element,
    mut fingerprint: Fingerprint,
    model: Option<(&Skeleton, &Body)>,
    settings: &Settings<'_>,
    bindings: &[&Binding],
    keeps_assembly: bool,
    mut report: Report,
) -> Result<(Program, Compiled)> {
    let outline = Outline::new(root, settings, &mut report);
    let mut library = Library::default();
    outline.functions.iter().for_each(|element| library.add(element.content().snippet(), settings.limits, &mut report));
    let read = Reader::new(library, settings.limits, report);

    let rig = TypedElement { element: root, descriptor: &RIG };
    let scale = read.float(rig, "scale").unwrap_or(1.0);
    let from_host = Space::from_host(&settings.conventions, scale);
    let from_host = from_host.map_err(|error| read.report.take().fail(Some(error.at(&root.span))))?;
    let skeleton = model.map(|(skeleton, _)| skeleton);
    let body = model.map_or_else(Body::default, |(_, body)| body.converted(|direction| direction, 1.0 / scale));
    let mirror_axis = ["x", "y", "z"].iter().position(|axis| *axis == read.word(rig, "mirror-axis"));
    let mirror_axis = mirror_axis.unwrap_or_else(|| body.left.abs().max_position());
    let placeholder = if skeleton.is_none() { placeholder(&outline)? } else { Skeleton::default() };
    let mut bound_skeleton = BoundSkeleton::new(
        skeleton.unwrap_or(&placeholder),
        skeleton.is_none(),
        from_host,
        Sides::of(root),
        mirror_axis,
    );
    bound_skeleton.body = body;
    bound_skeleton.declare(&outline.joints, &read);

    outline.operators.iter().for_each(|operator| super::allow::check(&read, operator.item));

    let (pose_outputs, output_floats) = pose_outputs::declare_outputs(&outline);
    let mut binder = Binder::new(&outline, &read, bound_skeleton, pose_outputs, settings, keeps_assembly);
    let plans = binder.plan(bindings);
    let order: Vec<usize> =
        (0..outline.stages.len()).flat_map(|stage| binder.emit_stage(stage, &plans, bindings)).collect_vec();
    let node_builders = bindings.iter().map(|binding| binding.node_builder()).collect_vec();
    let compiled_graph = binder.build_trees(&node_builders, output_floats);
    let warnings = read.report.take().finish()?;
    let compiled = binder.compiled.take().map(RefCell::into_inner).unwrap_or_default();
    fingerprint.add_host(skeleton.unwrap_or(&placeholder), &settings.conventions);
    Ok((binder.finish(&plans, &order, compiled_graph, fingerprint.0, warnings)?, compiled))
}

/// A placeholder skeleton, with a top joint or a morph for each name that the rig expects of its model.
fn placeholder(outline: &Outline<'_>) -> Result<Skeleton> {
    let items = outline.joints.iter().copied().chain(outline.operators.iter().map(|operator| operator.item));
    let (joints, morphs): (Vec<_>, Vec<_>) = items
        .flat_map(|item| model_names(item.element, item.descriptor))
        .partition(|(kind, _)| *kind == AttributeKind::Joint);
    let distinct = |names: Vec<(_, &str)>| names.into_iter().map(|(_, name)| name.to_owned()).collect_sorted_set();
    let mut joints = distinct(joints);
    let added = outline.joints.iter().filter_map(|item| item.element.attribute("name")).collect_sorted_set();
    joints.retain(|name| added.binary_search(&name.as_str()).is_err());
    let joints = joints.into_iter().map(|name| Joint::new(name, None, Transform::IDENTITY));
    Skeleton::new(joints.collect_vec(), distinct(morphs).into_iter().map(|name| Morph::new(name, 0.0)).collect_vec())
}

/// Whether an operator may use joints, if only the body's by default.
fn takes_joints(descriptor: &Descriptor) -> bool {
    descriptor.attributes().any(|attribute| attribute.kind == AttributeKind::Joint)
}

impl Binder<'_> {
    /// Finds what each operator depends on and changes.
    fn plan(&mut self, bindings: &[&Binding]) -> Vec<Plan> {
        self.read.is_muted.set(true);
        let plans: Vec<Plan> =
            (0..self.outline.operators.len()).map(|operator| self.plan_one(operator, bindings)).collect_vec();
        self.read.is_muted.set(false);
        self.feeds = feeders::feeders(self.outline, &plans);
        self.check_feeders(&plans);
        for (plan, operator) in plans.iter().zip(&self.outline.operators) {
            for &channel in &plan.writes {
                let [first, last] = self.driven.entry(channel).or_insert([operator.stage; 2]);
                *first = operator.stage.min(*first);
                *last = operator.stage.max(*last);
            }
        }
        self.bound_skeleton.compensate_children(plans.iter().flat_map(|plan| &plan.compensates).copied());
        self.overwritten = self.overwritten_channels(&plans);
        plans
    }

    fn plan_one(&self, index: usize, bindings: &[&Binding]) -> Plan {
        let operator = &self.outline.operators[index];
        let item = operator.item;
        let mut plan = Plan::default();
        if let Some(Binding::Steps(bind)) = operator.entry.map(|entry| bindings[entry])
            && (takes_joints(item.descriptor) || !model_names(item.element, item.descriptor).is_empty())
        {
            let pass = PassDraft::default();
            let declaring = Some(RefCell::default());
            let main = self.context(operator.stage, StagePass::Main, &plan);
            let context = Context { operator: Some(index), pass: &pass, declaring, ..main };
            bind(&context, item);
            plan = context.declaring.map(RefCell::into_inner).unwrap_or_default();
            // Only a faulty operator writes a channel twice, and it says so itself.
            let mut written = BTreeSet::new();
            plan.writes.retain(|&channel| written.insert(channel));
        }
        (plan.layer, plan.is_mirrored, plan.has_local_lengths) = self.placement(item);
        for port in ports(item.element, item.descriptor) {
            let is_delayed = item.descriptor.attribute(port.name).is_some_and(|attribute| attribute.closes_loops);
            for name in port.parse(self.read.limits).iter().flat_map(|parsed| parsed.names()) {
                if let Some(((_, Named::Operator(source)), _)) = self.lookup(name) {
                    plan.wires.push((source, is_delayed));
                }
            }
        }
        plan
    }

    /// An operator's layer, whether it is mirrored, and whether its lengths are in each joint's own units.
    fn placement(&self, item: TypedElement<'_>) -> (i32, bool, bool) {
        let layer = item.descriptor.attribute("layer").and_then(|_| self.read.integer(item, "layer"));
        (layer.unwrap_or(0), self.read.flag(item, "mirrored"), self.read.word(item, "lengths") == "local")
    }

    /// Schedules a stage and emits its steps. Gives its value operators in the order in which they run.
    fn emit_stage(&self, stage: usize, plans: &[Plan], bindings: &[&Binding]) -> Vec<usize> {
        let outline = &self.outline.stages[stage];
        let no_plan = Plan::default();
        if let Some(item) = outline.part_with("weight") {
            let context = self.context(stage, StagePass::Weight, &no_plan);
            let weight = context.port::<Float>(item, "weight").wire();
            let offset = context.field(&format!("stage weight {}", outline.name), Value::Float(1.0));
            context.store(weight, offset, StoreKind::Output);
            self.tables.borrow_mut().stages[stage].weight_port = Some(offset);
        }

        let members = outline.operators.iter().copied();
        let members: Vec<usize> = members.filter(|&index| !self.outline.operators[index].is_pose()).collect_vec();
        let schedule =
            Scheduler::new(&self.outline.operators, plans, &self.bound_skeleton).schedule(&members, self.read);
        let context_of = |index: usize| {
            let item = self.outline.operators[index].item;
            self.read.subject.replace(Some((item.label(), item.element.span.clone())));
            self.read.body_length.set(self.bound_skeleton.body_length(plans[index].has_local_lengths));
            let closes_loop = schedule.closing_loops.contains(&index);
            self.passes[self.stage_pass_of(index).pass(stage)].code.operator.set(Some(index));
            Context {
                operator: Some(index),
                closes_loop,
                ..self.context(stage, self.stage_pass_of(index), &plans[index])
            }
        };
        for &index in &schedule.order {
            let operator = &self.outline.operators[index];
            let context = context_of(index);
            let (item, Some(Binding::Steps(bind))) = (operator.item, operator.entry.map(|entry| bindings[entry]))
            else {
                continue;
            };
            self.read.has_failed.set(false);
            // Planning was muted, so read these attributes again to report their faults.
            self.placement(item);
            context.keep_replaced_values();
            bind(&context, item);
            self.is_bound_without_errors.borrow_mut()[index] = !self.read.has_failed.get();
        }
        let delayed = [StagePass::BeforeTree, StagePass::Main]
            .map_each(|stage_pass| self.passes[stage_pass.pass(stage)].delayed.take());
        for (index, port, state) in delayed.into_iter().flatten() {
            let context = context_of(index);
            let signal = context.signal(self.outline.operators[index].item, port, Some(state.wire.ty));
            if let Some(signal) = signal {
                context.keep(state, signal.wire);
                context.feed_loop(state, signal.wire);
            }
        }
        self.read.subject.take();
        self.read.body_length.set(self.bound_skeleton.body_length(false));
        if !self.read.has_errors() {
            members.iter().for_each(|&index| self.read.warn_of_unused(self.outline.operators[index].item.element));
        }

        let context = self.context(stage, StagePass::Main, &no_plan);
        context.pass.code.operator.take();
        context.store_pose();
        for text in self.settings.watch.iter().filter(|_| stage + 1 == self.outline.stages.len()) {
            let source = Source::new("watch", text);
            let span = source.span(0..source.text.len());
            if self.published.borrow_mut().insert((text.clone(), false), span.clone()).is_none() {
                let watched = context.compile(None, &Text::new(&source.text, span), "watch", None::<Type>);
                watched.into_iter().for_each(|(signal, _)| context.publish_as(text, signal.wire, false));
            }
        }
        schedule.order
    }
}
