//! The course of one bind.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::context::{Part, PassDraft};
use super::figure::Figure;
use super::garden::{self, PoseOutput};
use super::outline::Outline;
use super::reader::Reader;
use super::schedule::{Channel, Plan, Scheduler};
use super::wires::OutputPort;
use super::{BindOptions, Context, Item, Space, inputs};
use crate::anim::{Joint, Morph, Skeleton, Transform, Type, Value};
use crate::diagnostic::{Report, Source, Span};
use crate::expr::{Bytecode, Library, Name, is_keyword};
use crate::graph::code::{Float, StoreKind, Typed};
use crate::graph::record::Spy;
use crate::graph::run::{
    Connection, Fixed, Gauge, Input, InputKind, Layout, NamedValue, PlayedCurve, Program, Rig, Stage,
};
use crate::graph::source::{Document, Element, Fingerprint, Sides, Text, expand, model_names, ports};
use crate::graph::structure::RIG;
use crate::graph::tree::AssetInput;
use crate::graph::{AttributeKind, Binding};
use crate::math::with_standard_floats;
use crate::{Diagnostic, Result};

impl Rig {
    /// Checks a rig against the host's skeleton, whose joints it finds by name, and compiles it.
    ///
    /// The error lists every problem that was found.
    pub fn bind(document: &Document, skeleton: &Skeleton, options: &BindOptions<'_>) -> Result<Self> {
        let spy = Spy::new(options);
        let (mut program, expanded) = bind(document, Some(skeleton), &spy.options(), false)?;
        program.origin = options.recordable.then(|| spy.origin(document, &expanded, skeleton).into());
        Ok(Self::new(program))
    }

    /// Binds to a stand-in that has every joint and morph that the rig names, to check all else without a model.
    pub fn without_skeleton(document: &Document, options: &BindOptions<'_>) -> Result<Self> {
        bind(document, None, options, false).map(|(program, _)| Self::new(program))
    }
}

impl Document {
    /// The expanded rig with its expressions stored as assembly text. It gives the same bits as its source.
    pub fn compiled(&self, options: &BindOptions<'_>) -> Result<Self> {
        bind(self, None, options, true).map(|(_, compiled)| compiled.with_own_paths(&options.registry).tidied())
    }
}

/// For each element, its ports that compiled to more than a wire or a constant.
type Compiled = HashMap<*const Element, Vec<(String, Bytecode)>>;

/// Also gives the expanded document, with assembly in its ports if `compiles`.
fn bind(
    document: &Document,
    skeleton: Option<&Skeleton>,
    options: &BindOptions<'_>,
    compiles: bool,
) -> Result<(Program, Document)> {
    with_standard_floats(|| {
        let mut report = Report::default();
        let (mut document, fingerprint) = expand(document, options, &mut report)?;
        let (program, mut compiled) = build(document.root(), fingerprint, skeleton, options, compiles, report)?;
        document.root_mut().walk_mut(&mut |element| {
            for (port, bytecode) in compiled.remove(&std::ptr::from_ref(element)).unwrap_or_default() {
                match element.attribute(&port) {
                    Some(_) => element.set_attribute(&port, format!("{bytecode:#}")),
                    None => element.set_text(format!("\n{bytecode}\n")),
                }
            }
        });
        Ok((program, document))
    })
}

fn build(
    root: &Element,
    mut fingerprint: Fingerprint,
    skeleton: Option<&Skeleton>,
    options: &BindOptions<'_>,
    compiles: bool,
    mut report: Report,
) -> Result<(Program, Compiled)> {
    let outline = Outline::new(root, options, &mut report);
    let mut library = Library::default();
    outline.functions.iter().for_each(|element| library.add(element.content().snippet(), &options.limits, &mut report));
    let read = Reader::new(library, &options.limits, report);

    let rig = Item { element: root, descriptor: &RIG };
    let from_host = Space::from_host(&options.conventions, read.float(rig, "scale").unwrap_or(1.0));
    let from_host = from_host.map_err(|error| read.report.take().fail(Some(error.at(&root.span))))?;
    let mirror_axis = ["x", "y", "z"].iter().position(|axis| *axis == read.word(rig, "mirror-axis")).unwrap_or(0);
    let stand_in = if skeleton.is_none() { stand_in(&outline)? } else { Skeleton::default() };
    let mut figure =
        Figure::new(skeleton.unwrap_or(&stand_in), skeleton.is_none(), from_host, Sides::of(root), mirror_axis);
    figure.declare(&outline.joints, &read);

    let (pose_outputs, output_floats) = garden::declare_outputs(&outline);
    let mut binder = Binder::new(&outline, &read, figure, pose_outputs, (options, compiles));
    let plans = binder.plan();
    let order: Vec<usize> =
        (0..outline.stages.len()).flat_map(|stage| binder.emit_stage(stage, &plans, &options.watch)).collect();
    let harvest = binder.grow_trees(options, output_floats);
    let warnings = read.report.take().finish()?;
    let compiled = binder.compiled.take().map(RefCell::into_inner).unwrap_or_default();
    fingerprint.add_host(skeleton.unwrap_or(&stand_in), &options.conventions);
    Ok((binder.finish(&plans, &order, harvest, fingerprint.0, warnings)?, compiled))
}

/// A skeleton of top joints, one for each name that the rig expects of its model.
fn stand_in(outline: &Outline<'_>) -> Result<Skeleton> {
    let items = outline.joints.iter().copied().chain(outline.operators.iter().map(|operator| operator.item));
    let (joints, morphs): (Vec<_>, Vec<_>) = items
        .flat_map(|item| model_names(item.element, item.descriptor))
        .partition(|(kind, _)| *kind == AttributeKind::Joint);
    let distinct = |names: Vec<(_, &str)>| names.into_iter().map(|(_, name)| name.to_owned()).collect::<BTreeSet<_>>();
    let mut joints = distinct(joints);
    for added in outline.joints.iter().filter_map(|item| item.element.attribute("name")) {
        joints.remove(added);
    }
    let joints = joints.into_iter().map(|name| Joint::new(name, None, Transform::IDENTITY));
    Skeleton::new(joints.collect(), distinct(morphs).into_iter().map(|name| Morph::new(name, 0.0)).collect())
}

#[derive(Clone, Copy)]
pub(super) enum Named {
    Input(usize),
    Operator(usize),
}

/// What operators add to the program as they bind.
pub(super) struct Tables {
    pub layout: Layout,
    pub fixed: Fixed,
    pub inputs: Vec<Input>,
    /// The offset at which operators read each curve.
    pub curves: HashMap<String, u32>,
    pub played_curves: Vec<PlayedCurve>,
    /// Each with its operator's index, which puts it in the file's order.
    pub outputs: Vec<(usize, NamedValue)>,
    pub events: Vec<(usize, NamedValue)>,
    pub states: Vec<(usize, (u32, Vec<String>))>,
    pub stages: Vec<Stage>,
    pub seeded: Vec<(u64, u32)>,
    pub probes: Vec<Box<dyn std::any::Any + Send + Sync>>,
    /// For each operator.
    pub gauges: Vec<Vec<Gauge>>,
    /// The most rays that a frame casts.
    pub rays: usize,
}

pub(super) struct Binder<'a> {
    pub outline: &'a Outline<'a>,
    pub read: &'a Reader<'a>,
    pub figure: Figure<'a>,
    pub names: HashMap<&'a str, Named>,
    /// The channels that are written, each with the first and the last stage that does so.
    pub driven: BTreeMap<Channel, [usize; 2]>,
    /// One for each [`Part`] of each stage.
    pub passes: Vec<PassDraft>,
    /// For each operator, whether it runs before its stage's tree.
    pub feeds: Vec<bool>,
    pub pose_outputs: RefCell<Vec<Vec<PoseOutput>>>,
    pub tables: RefCell<Tables>,
    /// For each operator, the outputs that it has named so far.
    pub outputs: RefCell<Vec<Vec<OutputPort>>>,
    /// For each operator, whether it has been bound with no error.
    pub is_sound: RefCell<Vec<bool>>,
    pub connections: RefCell<Vec<Vec<Connection>>>,
    /// The places of outputs and events, by name and by whether each is an event.
    pub published: RefCell<HashMap<(String, bool), Span>>,
    pub compiled: Option<RefCell<Compiled>>,
    pub options: &'a BindOptions<'a>,
    /// The asset inputs whose takes are played.
    pub voiced: RefCell<Vec<usize>>,
}

impl<'a> Binder<'a> {
    fn new(
        outline: &'a Outline<'a>,
        read: &'a Reader<'a>,
        figure: Figure<'a>,
        pose_outputs: Vec<Vec<PoseOutput>>,
        (options, compiles): (&'a BindOptions<'a>, bool),
    ) -> Self {
        let mut layout = Layout::default();
        let fixed = Fixed::new(figure.bones.iter().map(|bone| &bone.joint), figure.host.morphs(), &mut layout);
        let mut inputs: Vec<Input> =
            outline.inputs.iter().map(|&item| inputs::declare(item, figure.from_host, &mut layout, read)).collect();
        for (index, input) in inputs.iter_mut().filter(|input| input.kind == InputKind::Asset).enumerate() {
            input.asset = Some(AssetInput { index, ids: layout.add(&format!("asset {}", input.name), &[0.0; 4]) });
        }
        let stages = outline.stages.iter().map(|stage| {
            let lod = stage.giving("lod").and_then(|item| {
                let negative = |_: &_| read.report(item.error_at("lod", "`lod` cannot be negative"));
                u32::try_from(read.integer(item, "lod")?).inspect_err(negative).ok()
            });
            Stage::new(stage.name, lod.unwrap_or(u32::MAX), &mut layout)
        });
        let stages = stages.collect();
        let count = outline.operators.len();
        Self {
            outline,
            read,
            figure,
            names: Self::names(outline, read),
            driven: BTreeMap::new(),
            passes: std::iter::repeat_with(PassDraft::default).take(Part::Gate.pass(outline.stages.len())).collect(),
            feeds: vec![false; count],
            options,
            voiced: RefCell::default(),
            pose_outputs: RefCell::new(pose_outputs),
            tables: RefCell::new(Tables {
                layout,
                fixed,
                inputs,
                curves: HashMap::new(),
                played_curves: vec![],
                states: vec![],
                outputs: vec![],
                events: vec![],
                stages,
                seeded: vec![],
                probes: vec![],
                gauges: vec![Vec::new(); count],
                rays: 0,
            }),
            outputs: RefCell::new(std::iter::repeat_with(Vec::new).take(count).collect()),
            is_sound: RefCell::new(vec![false; count]),
            connections: RefCell::new(vec![Vec::new(); count]),
            published: RefCell::default(),
            compiled: compiles.then(RefCell::default),
        }
    }

    fn names(outline: &'a Outline<'a>, read: &Reader<'_>) -> HashMap<&'a str, Named> {
        let inputs = outline.inputs.iter().enumerate().map(|(index, &item)| (item, "name", Named::Input(index)));
        let operators = outline.operators.iter().enumerate().map(|(index, o)| (o.item, "id", Named::Operator(index)));
        let mut names = HashMap::<&str, (Named, &Span)>::new();
        for (item, attribute, named) in inputs.chain(operators) {
            let Some(name) = read.name(item, attribute) else { continue };
            if is_keyword(name) {
                let warning = Diagnostic::warning(format!("in expressions `{name}` keeps its built-in meaning"));
                read.report(warning.at(&item.element.span).with_help("choose another name, or quote it in backticks"));
            }
            let (_, first) = *names.entry(name).or_insert((named, &item.element.span));
            if !std::ptr::eq(first, &item.element.span) {
                let error = item.error_at(attribute, format!("two inputs or operators are named `{name}`"));
                read.report(error.with_note(format!("the other is at {first}")));
            }
        }
        names.into_iter().map(|(name, (named, _))| (name, named)).collect()
    }

    /// The id that a name starts with, what that stands for, and the parts that follow it.
    pub fn lookup<'n>(&self, name: &'n Name) -> Option<((&'a str, Named), &'n [String])> {
        name.split(|id| self.names.get_key_value(id).map(|(id, named)| (*id, *named)))
    }

    pub fn context<'c>(&'c self, stage: usize, part: Part, plan: &'c Plan) -> Context<'c> {
        let (pass, operator, closes_loop, declaring) = (&self.passes[part.pass(stage)], None, false, None);
        Context { read: self.read, binder: self, pass, stage, operator, part, closes_loop, plan, declaring }
    }

    pub fn part_of(&self, operator: usize) -> Part {
        if self.feeds[operator] { Part::Feed } else { Part::Main }
    }

    /// Finds what each operator depends on and changes.
    fn plan(&mut self) -> Vec<Plan> {
        self.read.is_muted.set(true);
        let plans: Vec<Plan> = (0..self.outline.operators.len()).map(|operator| self.plan_one(operator)).collect();
        self.read.is_muted.set(false);
        self.feeds = garden::feeders(self.outline, &plans);
        self.check_feeders(&plans);
        for (plan, operator) in plans.iter().zip(&self.outline.operators) {
            for &channel in &plan.writes {
                let [first, last] = self.driven.entry(channel).or_insert([operator.stage; 2]);
                (*first, *last) = (operator.stage.min(*first), operator.stage.max(*last));
            }
            plan.compensates.iter().for_each(|&joint| self.figure.compensate_children(joint));
        }
        plans
    }

    fn plan_one(&self, index: usize) -> Plan {
        let operator = &self.outline.operators[index];
        let (item, mut plan) = (operator.item, Plan::default());
        if let Some(Binding::Steps(bind)) = operator.entry.map(|entry| &entry.bind)
            && !model_names(item.element, item.descriptor).is_empty()
        {
            let (pass, declaring) = (PassDraft::default(), Some(RefCell::default()));
            let main = self.context(operator.stage, Part::Main, &plan);
            let context = Context { operator: Some(index), pass: &pass, declaring, ..main };
            bind(&context, item);
            plan = context.declaring.map(RefCell::into_inner).unwrap_or_default();
            // Only a faulty operator writes a channel twice, and it says so itself.
            let mut written = BTreeSet::new();
            plan.writes.retain(|&channel| written.insert(channel));
        }
        (plan.layer, plan.is_mirrored) = self.placement(item);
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

    /// An operator's layer, and whether it is mirrored.
    fn placement(&self, item: Item<'_>) -> (i32, bool) {
        let layer = item.descriptor.attribute("layer").and_then(|_| self.read.integer(item, "layer"));
        (layer.unwrap_or(0), self.read.flag(item, "mirrored"))
    }

    /// Gives its operators in the order in which they run.
    fn emit_stage(&self, stage: usize, plans: &[Plan], watch: &[String]) -> Vec<usize> {
        let (outline, no_plan) = (&self.outline.stages[stage], Plan::default());
        if let Some(item) = outline.giving("weight") {
            let gate = self.context(stage, Part::Gate, &no_plan);
            let weight = gate.port::<Float>(item, "weight").wire();
            let offset = gate.field(&format!("stage weight {}", outline.name), Value::Float(1.0));
            gate.store(weight, offset, StoreKind::Output);
            self.tables.borrow_mut().stages[stage].gate = Some(offset);
        }

        let members = outline.operators.iter().copied();
        let members: Vec<usize> = members.filter(|&index| !self.outline.operators[index].is_pose()).collect();
        let schedule = Scheduler::new(&self.outline.operators, plans, &self.figure).schedule(&members, self.read);
        let context_of = |index: usize| {
            let item = self.outline.operators[index].item;
            self.read.subject.replace(Some((item.label(), item.element.span.clone())));
            let closes_loop = schedule.closing_loops.contains(&index);
            self.passes[self.part_of(index).pass(stage)].code.operator.set(Some(index));
            Context { operator: Some(index), closes_loop, ..self.context(stage, self.part_of(index), &plans[index]) }
        };
        for &index in &schedule.order {
            let (operator, context) = (&self.outline.operators[index], context_of(index));
            let (item, Some(Binding::Steps(bind))) = (operator.item, operator.entry.map(|entry| &entry.bind)) else {
                continue;
            };
            self.read.has_failed.set(false);
            self.placement(item);
            bind(&context, item);
            self.is_sound.borrow_mut()[index] = !self.read.has_failed.get();
        }
        let delayed = [Part::Feed, Part::Main].map(|part| self.passes[part.pass(stage)].delayed.take());
        for (index, port, state) in delayed.into_iter().flatten() {
            let context = context_of(index);
            let signal = context.signal(self.outline.operators[index].item, port, Some(state.wire.ty));
            signal.into_iter().for_each(|signal| context.keep(state, signal.wire));
        }
        self.read.subject.take();
        if !self.read.report.borrow().has_errors() {
            members.iter().for_each(|&index| self.read.warn_of_unused(self.outline.operators[index].item.element));
        }

        let context = self.context(stage, Part::Main, &no_plan);
        context.pass.code.operator.take();
        context.store_pose();
        for text in watch.iter().filter(|_| stage + 1 == self.outline.stages.len()) {
            let source = Source::new("watch", text);
            let span = source.span(0..source.text.len());
            if self.published.borrow_mut().insert((text.clone(), false), span.clone()).is_none() {
                let watched = context.compile(&Text::new(&source.text, span), "watch", None::<Type>, false);
                watched.into_iter().for_each(|(signal, _)| context.publish_as(text, signal.wire, false));
            }
        }
        schedule.order
    }
}
