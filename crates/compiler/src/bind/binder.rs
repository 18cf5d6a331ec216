//! The state that all phases of one bind share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use foldhash::HashMap;
use kinerig_anim::{CollectVec, Diagnostic, Span, TrackTarget};
use kinerig_expr::{Bytecode, Name, is_keyword};
use kinerig_playback::ContactLeg;
use kinerig_runtime::pose_tree::AssetInput;
use kinerig_runtime::{
    BuiltinOffsets, Connection, DebugTap, Input, InputKind, Layout, LodFade, NamedValue, PlayedCurve, Stage, StagePass,
    World,
};

use super::inputs;
use super::origin_trace::OriginTrace;
use super::outline::{Outline, StageOutline};
use super::pass_draft::PassDraft;
use super::pose_outputs::PoseOutput;
use super::reader::Reader;
use super::schedule::Channel;
use super::signal::OutputPort;
use super::skeleton::BoundSkeleton;
use crate::document::Element;
use crate::settings::Settings;

/// For each element, its ports that compiled to more than a wire or a constant.
pub(super) type Compiled = HashMap<*const Element, Vec<(String, Bytecode)>>;

#[derive(Clone, Copy)]
pub(super) enum Named {
    Input(usize),
    Operator(usize),
}

/// What operators add to the program as they bind.
pub(super) struct Tables {
    pub layout: Layout,
    pub offsets: BuiltinOffsets,
    pub world: World,
    pub inputs: Vec<Input>,
    /// The offset at which operators read each curve.
    pub curves: HashMap<String, u32>,
    pub played_curves: Vec<PlayedCurve>,
    /// The legs whose contacts operators read, each with the offset of its contact.
    pub contacts: Vec<(ContactLeg, u32)>,
    /// Each with its operator's index, which puts it in the file's order.
    pub outputs: Vec<(usize, NamedValue)>,
    pub events: Vec<(usize, NamedValue)>,
    pub states: Vec<(usize, (u32, Vec<String>))>,
    pub stages: Vec<Stage>,
    pub seeded: Vec<(u64, u32)>,
    pub probes: Vec<Box<dyn std::any::Any + Send + Sync>>,
    /// For each operator.
    pub debug_taps: Vec<Vec<DebugTap>>,
    /// The most rays that a frame casts.
    pub rays: usize,
}

pub(super) struct Binder<'a> {
    pub outline: &'a Outline<'a>,
    pub read: &'a Reader<'a>,
    pub bound_skeleton: BoundSkeleton<'a>,
    pub names: HashMap<&'a str, Named>,
    /// The channels that are written, each with the first and the last stage that does so.
    pub driven: BTreeMap<Channel, [usize; 2]>,
    /// Those of them that clips need not store.
    pub overwritten: Vec<TrackTarget>,
    /// One for each [`StagePass`] of each stage.
    pub passes: Vec<PassDraft>,
    /// For each operator, whether it runs before its stage's tree.
    pub feeds: Vec<bool>,
    pub pose_outputs: RefCell<Vec<Vec<PoseOutput>>>,
    pub tables: RefCell<Tables>,
    /// For each operator, the outputs that it has named so far.
    pub outputs: RefCell<Vec<Vec<OutputPort>>>,
    /// For each operator, whether it has been bound with no error.
    pub is_bound_without_errors: RefCell<Vec<bool>>,
    pub connections: RefCell<Vec<Vec<Connection>>>,
    /// The places of outputs and events, by name and by whether each is an event.
    pub published: RefCell<HashMap<(String, bool), Span>>,
    pub compiled: Option<RefCell<Compiled>>,
    pub settings: &'a Settings<'a>,
    /// The indices of the asset inputs that a `<lip-sync>` reads.
    pub take_inputs: RefCell<Vec<usize>>,
    pub origin_trace: RefCell<OriginTrace>,
    /// See [`Program::database_fingerprint`](kinerig_runtime::Program::database_fingerprint).
    pub database_fingerprint: Cell<u64>,
}

fn stage(outline: &StageOutline<'_>, read: &Reader<'_>, layout: &mut Layout) -> Stage {
    let limited = outline.part_with("lod");
    let lod = limited.and_then(|item| {
        let negative = |_: &_| read.report(item.error_at("lod", "`lod` cannot be negative"));
        u32::try_from(read.integer(item, "lod")?).inspect_err(negative).ok()
    });
    let mut stage = Stage::new(outline.name, lod.unwrap_or(u32::MAX), layout);
    if let Some(item) = outline.part_with("lod-fade").or(limited) {
        let seconds = read.float(item, "lod-fade").unwrap_or(0.0);
        if seconds < 0.0 {
            read.report(item.error_at("lod-fade", "`lod-fade` cannot be negative"));
        } else if limited.is_none() {
            read.report(
                Diagnostic::warning("`lod-fade` has no effect on a stage without `lod`").at(&item.element.span),
            );
        } else if seconds > 0.0 {
            stage.fade = Some(LodFade::new(outline.name, seconds, layout));
        }
    }
    stage
}

impl<'a> Binder<'a> {
    pub(crate) fn new(
        outline: &'a Outline<'a>,
        read: &'a Reader<'a>,
        bound_skeleton: BoundSkeleton<'a>,
        pose_outputs: Vec<Vec<PoseOutput>>,
        settings: &'a Settings<'a>,
        keeps_assembly: bool,
    ) -> Self {
        let mut layout = Layout::default();
        let offsets = BuiltinOffsets::new(
            bound_skeleton.bones.iter().map(|bone| &bone.joint),
            bound_skeleton.host.morphs(),
            &mut layout,
        );
        let from_host = bound_skeleton.from_host;
        let world = World::new((from_host.lengths(), from_host.rotation), from_host.axes().up, &mut layout);
        let mut inputs: Vec<Input> = outline
            .inputs
            .iter()
            .map(|&item| inputs::declare(item, bound_skeleton.from_host, &mut layout, read))
            .collect_vec();
        for (index, input) in inputs.iter_mut().filter(|input| input.kind == InputKind::Asset).enumerate() {
            input.asset = Some(AssetInput { index, ids: layout.add(&format!("asset {}", input.name), &[0.0; 4]) });
        }
        let stages = outline.stages.iter().map(|own| stage(own, read, &mut layout)).collect_vec();
        let count = outline.operators.len();
        Self {
            outline,
            read,
            bound_skeleton,
            names: Self::names(outline, read),
            driven: BTreeMap::new(),
            overwritten: Vec::new(),
            passes: std::iter::repeat_with(PassDraft::default)
                .take(StagePass::Weight.pass(outline.stages.len()))
                .collect_vec(),
            feeds: vec![false; count],
            settings,
            take_inputs: RefCell::default(),
            origin_trace: RefCell::default(),
            database_fingerprint: Cell::new(0),
            pose_outputs: RefCell::new(pose_outputs),
            tables: RefCell::new(Tables {
                layout,
                offsets,
                world,
                inputs,
                curves: HashMap::default(),
                played_curves: vec![],
                contacts: vec![],
                states: vec![],
                outputs: vec![],
                events: vec![],
                stages,
                seeded: vec![],
                probes: vec![],
                debug_taps: vec![Vec::new(); count],
                rays: 0,
            }),
            outputs: RefCell::new(std::iter::repeat_with(Vec::new).take(count).collect_vec()),
            is_bound_without_errors: RefCell::new(vec![false; count]),
            connections: RefCell::new(vec![Vec::new(); count]),
            published: RefCell::default(),
            compiled: keeps_assembly.then(RefCell::default),
        }
    }

    fn names(outline: &'a Outline<'a>, read: &Reader<'_>) -> HashMap<&'a str, Named> {
        let inputs = outline.inputs.iter().enumerate().map(|(index, &item)| (item, "name", Named::Input(index)));
        let operators = outline.operators.iter().enumerate().map(|(index, o)| (o.item, "id", Named::Operator(index)));
        let mut names = HashMap::<&str, (Named, &Span)>::default();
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

    pub fn stage_pass_of(&self, operator: usize) -> StagePass {
        if self.feeds[operator] { StagePass::BeforeTree } else { StagePass::Main }
    }
}
