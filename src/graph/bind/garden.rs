//! Finds the trees of pose operators, the operators that feed them, and the outputs that they give.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::binder::{Binder, Named};
use super::outline::Outline;
use super::schedule::Plan;
use super::{BindOptions, Context, Item, Signal};
use crate::anim::playback::{Anatomy, Cut, Playable, PoseRows};
use crate::anim::{Clip, Skeleton, Type, Value};
use crate::diagnostic::Span;
use crate::graph::run::{Gauge, NamedValue, Part, ReadingRole};
use crate::graph::source::ports;
use crate::graph::tree::{AssetInput, Child, LOCALS, PoseLayout, Recipe, RoomPlan, Shown, Stock, Tree};
use crate::graph::{Role, Unit};
use crate::{Diagnostic, Limits};

/// An output of a pose operator. It takes room in a character only once something reads it.
pub(super) struct PoseOutput {
    pub name: String,
    rest: Value,
    unit: Unit,
    pub shown: Shown,
    pub offset: Option<u32>,
}

/// Each operator's outputs, if it is a pose operator, and how many floats they all have.
pub(super) fn declare_outputs(outline: &Outline<'_>) -> (Vec<Vec<PoseOutput>>, usize) {
    let mut floats = 0;
    let mut declare = |item: Item<'_>| {
        let listed = item.descriptor.outputs.iter().filter(|output| output.name != "NAME");
        let listed = listed.filter_map(|o| Some((o.name, Value::from_floats(o.ty?, &[o.rest; 4]), o.unit)));
        let naming = item.descriptor.children.iter().filter(|child| child.names_output);
        let named = naming.flat_map(|child| item.children(child.name)).filter_map(|c| c.element.attribute("name"));
        let mut outputs = Vec::<PoseOutput>::new();
        for (name, rest, unit) in listed.chain(named.map(|name| (name, Value::Bool(false), Unit::None))) {
            outputs.push(PoseOutput { name: name.to_owned(), rest, unit, shown: Shown(floats as u32), offset: None });
            floats += rest.ty().width();
        }
        outputs
    };
    let all = outline.operators.iter().map(|o| if o.is_pose() { declare(o.item) } else { Vec::new() }).collect();
    (all, floats)
}

/// Moves each pose operator to the stage of the `set-pose` that plays it, since that is where it runs.
pub(super) fn rehome(outline: &mut Outline<'_>, limits: &Limits) {
    let operators = &mut outline.operators;
    let poses = || operators.iter().enumerate().filter(|(_, operator)| operator.is_pose());
    let by_id: HashMap<&str, usize> = poses().filter_map(|(i, o)| Some((o.item.element.attribute("id")?, i))).collect();
    let mut pending: Vec<usize> =
        poses().filter(|(_, o)| o.item.descriptor.role == Role::Root).map(|(i, _)| i).collect();
    // The earliest stage is the first to claim an operator.
    pending.sort_by_key(|&root| std::cmp::Reverse(operators[root].stage));
    let mut is_claimed = vec![false; operators.len()];
    while let Some(parent) = pending.pop() {
        let (item, stage) = (operators[parent].item, operators[parent].stage);
        for port in ports(item.element, item.descriptor).iter().filter(|port| port.is_pose) {
            let parsed = port.parse(limits).ok();
            for (&child, _) in parsed.iter().flat_map(|p| p.names()).filter_map(|name| name.split(|id| by_id.get(id))) {
                let is_free = operators[child].stage <= stage && operators[child].item.descriptor.role != Role::Root;
                if is_free && !std::mem::replace(&mut is_claimed[child], true) {
                    operators[child].stage = stage;
                    pending.push(child);
                }
            }
        }
    }
}

/// Whether each operator is a value operator that a pose operator of its stage depends on.
pub(super) fn feeders(outline: &Outline<'_>, plans: &[Plan]) -> Vec<bool> {
    let (operators, mut feeds) = (&outline.operators, vec![false; plans.len()]);
    let mut pending: Vec<usize> = (0..plans.len()).filter(|&index| operators[index].is_pose()).collect();
    while let Some(reader) = pending.pop() {
        let sources = plans[reader].wires.iter().map(|(source, _)| *source);
        let near = sources.filter(|&source| operators[source].stage == operators[reader].stage);
        pending.extend(near.filter(|&source| !std::mem::replace(&mut feeds[source], true)));
    }
    feeds
}

impl Context<'_> {
    /// The offset of a pose operator's output, which gets one now if it has none.
    pub(super) fn claim_output(&self, operator: usize, index: usize) -> u32 {
        let (source, output) = (&self.binder.outline.operators[operator], &mut self.binder.pose_outputs.borrow_mut());
        let output = &mut output[operator][index];
        let key = format!("wire {}.{}", source.item.label(), output.name);
        *output.offset.get_or_insert_with(|| self.stage_field(source.stage, &key, output.rest))
    }

    /// Like [`Context::wire_from`], for a pose operator.
    pub(super) fn wire_from_tree(
        &self,
        source: usize,
        id: &str,
        rest: &[String],
        span: &Span,
    ) -> Result<(Signal, String, usize), Diagnostic> {
        let (index, name, at_rest, is_angle) = {
            let outputs = &self.binder.pose_outputs.borrow()[source];
            let Some(index) = outputs.iter().position(|output| Some(&output.name) == rest.first()) else {
                let (port, names) = (rest.first().map_or("", String::as_str), outputs.iter().map(|o| o.name.as_str()));
                let message = match port {
                    "" | "pose" => format!("`{id}` is a pose, which an expression cannot read"),
                    _ => format!("`{id}` has no port named `{port}`"),
                };
                return Err(Diagnostic::error(message).at(span).suggesting(port, "it", names));
            };
            (index, outputs[index].name.clone(), outputs[index].rest, outputs[index].unit == Unit::Angle)
        };
        let offset = self.claim_output(source, index);
        let mut signal = Signal::from(self.loaded(offset, || self.load(offset, at_rest)));
        signal.is_angle = is_angle;
        Ok((signal, name, 1))
    }
}

/// How far an operator has been built.
#[derive(Clone, Default)]
pub(super) enum Growth {
    #[default]
    Seed,
    Growing,
    /// With the height of its tree, and the place of its first consumer.
    Grown(Child, usize, Option<Span>),
}

type Packed = (Cut, Arc<Playable>);

/// All that pose operators add to a program as they bind.
pub(super) struct Garden<'a> {
    pub options: &'a BindOptions<'a>,
    pub stock: Stock,
    pub growth: RefCell<Vec<Growth>>,
    /// The operators being built, outermost first, each with the greatest height of its children so far.
    pub path: RefCell<Vec<(usize, usize)>>,
    pub registers: RefCell<Vec<f32>>,
    pub outputs: Cell<usize>,
    pub caches: Cell<usize>,
    pub recipes: RefCell<Vec<Vec<Recipe>>>,
    /// Clips from files, by path, name and unit, and packed clips by the same, so that each is made once.
    pub files: RefCell<HashMap<String, Option<Arc<Clip>>>>,
    pub packed: RefCell<HashMap<String, Vec<Packed>>>,
    /// The offsets that trees read, whose stores must be kept.
    pub loaded: RefCell<Vec<u32>>,
    pub bed: RefCell<Bed>,
}

/// What the tree being built has so far.
#[derive(Default)]
pub(super) struct Bed {
    pub events: std::ops::Range<u32>,
    pub event_offsets: HashMap<String, u32>,
    /// Outputs that the runtime itself reads, each with its offset.
    pub outputs: Vec<(Shown, u32, f32)>,
    pub assets: Vec<AssetInput>,
    pub reads_input: bool,
}

/// What [`Binder::grow_trees`] gives the program.
#[derive(Default)]
pub(super) struct Harvest {
    pub room: RoomPlan,
    pub stock: Option<Arc<Stock>>,
    pub loaded: Vec<u32>,
    /// Whether the host's pose can show through a tree.
    pub reads_input: bool,
}

impl Binder<'_> {
    /// Reports what feeds a tree and also depends on the pose that the tree sets.
    pub(super) fn check_feeders(&self, plans: &[Plan]) {
        let feeders = self.outline.operators.iter().zip(plans).zip(&self.feeds).filter(|(_, feeds)| **feeds);
        for ((operator, _), _) in feeders.filter(|((_, plan), _)| !(plan.reads.is_empty() && plan.writes.is_empty())) {
            let error = operator.item.element.error("operators form a cycle");
            let error = error.with_note(format!("`{}` reads the pose that `<set-pose>` writes", operator.item.label()));
            let error = error.with_note("a pose operator of the same stage has a wire from it");
            self.read.report(error.with_help("give it `read=\"input\"`, or move it to an earlier stage"));
        }
    }

    /// Gives every output of a pose operator room in a character, for tools to read.
    fn gauge_pose_outputs(&self) {
        let plan = Plan::default();
        for (operator, stage) in self.outline.operators.iter().map(|operator| operator.stage).enumerate() {
            let count = self.pose_outputs.borrow()[operator].len();
            for index in 0..count {
                let offset = self.context(stage, Part::Feed, &plan).claim_output(operator, index);
                let PoseOutput { name, rest, unit, .. } = &self.pose_outputs.borrow()[operator][index];
                let (name, child, role) = (name.clone(), Vec::new(), ReadingRole::Output);
                let gauge = Gauge { name, child, role, ty: rest.ty(), unit: *unit, offset };
                self.tables.borrow_mut().gauges[operator].push(gauge);
            }
        }
    }

    fn stock(&self, options: &BindOptions<'_>) -> Option<Stock> {
        let (figure, tables) = (&self.figure, self.tables.borrow());
        let joints = figure.bones[..figure.host.joints().len()].iter().map(|bone| bone.joint.clone()).collect();
        let skeleton = Skeleton::new(joints, figure.host.morphs().to_vec()).ok()?;
        let across = |name: &str| Some(figure.name_across(name)).filter(|other| other != name);
        Some(Stock {
            anatomy: Anatomy::new(skeleton, figure.from_host.compass(), across),
            curves: tables.played_curves.iter().map(|curve| tables.inputs[curve.input].name.clone()).collect(),
            limits: options.limits.clone(),
            keeps_originals: options.recordable,
            recipes: Vec::new(),
            voiced: self.voiced.borrow().clone(),
            prepared: Default::default(),
        })
    }

    /// Builds every pose operator. It comes after all stages, when it is known which outputs and curves are read.
    pub(super) fn grow_trees(&self, options: &BindOptions<'_>, output_floats: usize) -> Harvest {
        let operators = &self.outline.operators;
        let asset_inputs = self.tables.borrow().inputs.iter().filter(|input| input.asset.is_some()).count();
        let is_needed = asset_inputs > 0 || self.outline.has_trees();
        let Some(stock) = is_needed.then(|| self.stock(options)).flatten() else { return Harvest::default() };
        if self.options.inspectable {
            self.gauge_pose_outputs();
        }
        let garden = Garden {
            options,
            stock,
            growth: RefCell::new(vec![Growth::Seed; operators.len()]),
            path: RefCell::default(),
            registers: RefCell::new(vec![0.0; LOCALS.len()]),
            outputs: Cell::new(output_floats),
            caches: Cell::new(0),
            recipes: RefCell::new(std::iter::repeat_with(Vec::new).take(asset_inputs).collect()),
            files: RefCell::default(),
            packed: RefCell::default(),
            loaded: RefCell::default(),
            bed: RefCell::default(),
        };
        let (mut tallest, mut reads_input) = (0, false);
        for stage in 0..self.outline.stages.len() {
            let (height, shows_input) = self.grow_stage(&garden, stage);
            (tallest, reads_input) = (tallest.max(height), reads_input || shows_input);
        }
        self.finish_trees();

        let Garden { mut stock, registers, outputs, caches, recipes, loaded, .. } = garden;
        stock.recipes = recipes.into_inner();
        let tables = self.tables.borrow();
        let morphs = tables.fixed.morphs as usize..tables.fixed.morphs as usize + self.figure.host.morphs().len();
        let curves: Vec<u32> = tables.played_curves.iter().map(|curve| curve.offset).collect();
        let room = RoomPlan {
            rest: PoseRows::new(&stock.anatomy.rest_pose(), morphs.len() + curves.len()),
            layout: PoseLayout {
                joints: self.figure.host.joints().len(),
                morphs,
                curves,
                root: tables.fixed.root as usize,
                compass: stock.anatomy.compass,
            },
            // A transition holds four poses while it samples a node that may hold two more.
            poses: 6 * tallest + 6,
            caches: caches.get(),
            registers: registers.into_inner(),
            outputs: outputs.get(),
        };
        Harvest { room, stock: Some(Arc::new(stock)), loaded: loaded.into_inner(), reads_input }
    }

    /// Gives the height of its tree, and whether the host's pose can show through it.
    fn grow_stage(&self, garden: &Garden<'_>, stage: usize) -> (usize, bool) {
        let (operators, outline) = (&self.outline.operators, &self.outline.stages[stage]);
        let members = || outline.operators.iter().copied().filter(|&index| operators[index].is_pose());
        let mut roots = members().filter(|&index| operators[index].item.descriptor.role == Role::Root);
        let mut result = (0, false);
        if let Some(root) = roots.next() {
            let events: usize = members().map(|index| operators[index].item.element.children().count()).sum();
            let first = self.tables.borrow_mut().layout.reserve(events);
            garden.bed.replace(Bed { events: first..first, ..Bed::default() });
            let (node, height) = self.grow(garden, root);
            let (bed, tables) = (garden.bed.take(), &mut *self.tables.borrow_mut());
            let frame = tables.layout.add(&format!("tree {}", outline.name), &[0.0]);
            tables.stages[stage].resets.push(bed.events.clone());
            tables.stages[stage].tree =
                Some(Tree { root: node, frame, outputs: bed.outputs, events: bed.events, rested: Vec::new() });
            result = (height, bed.reads_input || outline.giving("weight").is_some());
        }
        for other in roots {
            let error = operators[other].item.element.error("this stage has a `<set-pose>` already");
            self.read.report(error.with_help("combine the two poses with a `<layer>`, or use another stage"));
        }
        let is_seed = |index: usize| matches!(garden.growth.borrow()[index], Growth::Seed);
        members().filter(|&index| is_seed(index)).for_each(|index| drop(self.grow(garden, index)));
        for index in members().filter(|&index| operators[index].item.descriptor.role != Role::Root) {
            if let Growth::Grown(_, _, None) = garden.growth.borrow()[index] {
                let warning = Diagnostic::warning(format!("nothing plays `{}`", operators[index].item.label()));
                let help = "wire it to a `<set-pose>`, directly or through other pose operators";
                self.read.report(warning.at(&operators[index].item.element.span).with_help(help));
            }
        }
        result
    }

    /// Gives each tree the outputs that were claimed, some of them by trees of later stages.
    fn finish_trees(&self) {
        let (tables, outputs) = (&mut *self.tables.borrow_mut(), self.pose_outputs.borrow());
        for (operator, outputs) in self.outline.operators.iter().zip(&*outputs).filter(|(o, _)| o.is_pose()) {
            if !self.read.report.borrow().has_errors() {
                self.read.warn_of_unused(operator.item.element);
            }
            let Some(tree) = &mut tables.stages[operator.stage].tree else { continue };
            for (output, offset) in outputs.iter().filter_map(|output| Some((output, output.offset?))) {
                let floats = output.rest.floats().iter().zip(0..);
                tree.outputs.extend(floats.map(|(&rest, i)| (Shown(output.shown.0 + i), offset + i, rest)));
            }
        }
    }

    /// The offset of the flag by which the tree being built tells the host of an event, unless an `<event>` operator
    /// has that name.
    pub(super) fn tree_event(&self, garden: &Garden<'_>, operator: usize, name: &str) -> Option<u32> {
        let (bed, tables) = (&mut *garden.bed.borrow_mut(), &mut *self.tables.borrow_mut());
        // A branch that nothing plays has no room for events.
        if bed.events.start == 0 || self.published.borrow().contains_key(&(name.to_owned(), true)) {
            return None;
        }
        Some(*bed.event_offsets.entry(name.to_owned()).or_insert_with(|| {
            let offset = bed.events.end;
            bed.events.end += 1;
            tables.layout.name(&format!("clip event {name}"), offset as usize..offset as usize + 1);
            match tables.events.iter_mut().find(|(_, event)| event.name == name) {
                Some((_, event)) => event.more_offsets.push(offset),
                None => tables.events.push((operator, NamedValue::new(name, Type::Bool, offset))),
            }
            offset
        }))
    }

    /// The operator or input that a name alone stands for.
    pub(super) fn named_by(&self, name: &crate::expr::Name) -> Option<(&str, Named)> {
        self.lookup(name).filter(|(_, rest)| rest.is_empty() || *rest == ["pose"]).map(|(found, _)| found)
    }
}
