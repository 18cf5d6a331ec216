//! Builds each stage's tree of pose operators.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic};
use kinerig_playback::{PoseRows, SkeletonInfo};
use kinerig_runtime::pose_tree::{ClipLibrary, LOCALS, OutputSlot, PoseLayout, ScratchLayout, Tree};
use kinerig_runtime::{DebugTap, ReadingRole, Role, StagePass};

use super::anatomy::in_host_axes;
use super::binder::Binder;
use super::pose_graph::{CompiledPoseGraph, PoseGraphBuilder, TreeDraft, VisitState};
use super::pose_node_context::BuildNode;
use super::pose_outputs::PoseOutput;
use super::schedule::Plan;
use crate::settings::Settings;

impl Binder<'_> {
    /// Gives every output of a pose operator an offset in the character's data, for tools to read.
    fn tap_pose_outputs(&self) {
        let plan = Plan::default();
        for (operator, stage) in self.outline.operators.iter().map(|operator| operator.stage).enumerate() {
            let count = self.pose_outputs.borrow()[operator].len();
            for index in 0..count {
                let offset = self.context(stage, StagePass::BeforeTree, &plan).allocate_output(operator, index);
                let PoseOutput { name, rest, unit, .. } = &self.pose_outputs.borrow()[operator][index];
                let tap = DebugTap {
                    name: name.clone(),
                    child: Vec::new(),
                    role: ReadingRole::Output,
                    ty: rest.ty(),
                    unit: *unit,
                    offset,
                };
                self.tables.borrow_mut().debug_taps[operator].push(tap);
            }
        }
    }

    fn clip_library(&self, settings: &Settings<'_>) -> Option<ClipLibrary> {
        let bound_skeleton = &self.bound_skeleton;
        let tables = self.tables.borrow();
        let skeleton = bound_skeleton.skeleton(bound_skeleton.host.joints().len()).ok()?;
        let opposite = |name: &str| Some(bound_skeleton.opposite_name(name)).filter(|other| other != name);
        Some(ClipLibrary {
            skeleton_info: SkeletonInfo::new(skeleton, bound_skeleton.from_host.axes(), opposite)
                .with_body(in_host_axes(&bound_skeleton.body, bound_skeleton.from_host)),
            curves: tables.played_curves.iter().map(|curve| tables.inputs[curve.input].name.clone()).collect_vec(),
            contact_legs: tables.contacts.iter().map(|&(leg, _)| leg).collect_vec(),
            limits: settings.limits.clone(),
            refused: Default::default(),
            clip_builds: Vec::new(),
            take_inputs: self.take_inputs.borrow().clone(),
            prepared: Default::default(),
        })
    }

    /// Builds every pose operator. It comes after all stages, when it is known which outputs and curves are read.
    pub(super) fn build_trees(&self, builders: &[Option<BuildNode>], output_floats: usize) -> CompiledPoseGraph {
        let operators = &self.outline.operators;
        let asset_inputs = self.tables.borrow().inputs.iter().filter(|input| input.asset.is_some()).count();
        let is_needed = asset_inputs > 0 || self.outline.has_trees();
        let Some(clip_library) = is_needed.then(|| self.clip_library(self.settings)).flatten() else {
            return CompiledPoseGraph::default();
        };
        if self.settings.inspectable {
            self.tap_pose_outputs();
        }
        let pose_graph = PoseGraphBuilder {
            clip_library,
            visits: RefCell::new(vec![VisitState::Unvisited; operators.len()]),
            path: RefCell::default(),
            registers: RefCell::new(vec![0.0; LOCALS.len()]),
            outputs: Cell::new(output_floats),
            caches: Cell::new(0),
            clip_builds: RefCell::new(std::iter::repeat_with(Vec::new).take(asset_inputs).collect_vec()),
            files: RefCell::default(),
            compressed_clips: RefCell::default(),
            cooked_clips: OnceCell::new(),
            loaded: RefCell::default(),
            tree_draft: RefCell::default(),
        };
        let mut max_height = 0;
        let mut reads_input = false;
        for stage in 0..self.outline.stages.len() {
            let (height, shows_input) = self.build_stage_tree(&pose_graph, builders, stage);
            max_height = max_height.max(height);
            reads_input |= shows_input;
        }
        self.finish_trees();

        let PoseGraphBuilder { mut clip_library, registers, outputs, caches, clip_builds, loaded, .. } = pose_graph;
        clip_library.clip_builds = clip_builds.into_inner();
        let tables = self.tables.borrow();
        let morphs =
            tables.offsets.morphs as usize..tables.offsets.morphs as usize + self.bound_skeleton.host.morphs().len();
        let curves: Vec<u32> = tables.played_curves.iter().map(|curve| curve.offset).collect_vec();
        let contacts: Vec<u32> = tables.contacts.iter().map(|&(_, offset)| offset).collect_vec();
        let first_contact = morphs.len() + curves.len();
        let scalars = first_contact + contacts.len();
        let scratch = ScratchLayout {
            rest: PoseRows::new(&clip_library.skeleton_info.rest_pose(), scalars).with_contacts(first_contact..scalars),
            layout: PoseLayout {
                joints: self.bound_skeleton.host.joints().len(),
                morphs,
                curves,
                contacts,
                root: tables.offsets.root as usize,
                axes: clip_library.skeleton_info.axes,
                wire_axes: self.bound_skeleton.from_host.axes(),
            },
            // A transition holds four poses while it samples a node that may hold two more.
            poses: 6 * max_height + 6,
            caches: caches.get(),
            registers: registers.into_inner(),
            outputs: outputs.get(),
        };
        CompiledPoseGraph {
            scratch,
            clip_library: Some(Arc::new(clip_library)),
            loaded: loaded.into_inner(),
            reads_input,
        }
    }

    /// Gives the height of its tree, and whether the host's pose can show through it.
    fn build_stage_tree(
        &self,
        pose_graph: &PoseGraphBuilder,
        builders: &[Option<BuildNode>],
        stage: usize,
    ) -> (usize, bool) {
        let operators = &self.outline.operators;
        let outline = &self.outline.stages[stage];
        let members = || outline.operators.iter().copied().filter(|&index| operators[index].is_pose());
        let mut roots = members().filter(|&index| operators[index].item.descriptor.role == Role::Root);
        let mut result = (0, false);
        if let Some(root) = roots.next() {
            let events: usize = members().map(|index| operators[index].item.element.children().count()).sum();
            let first = self.tables.borrow_mut().layout.reserve(events);
            pose_graph.tree_draft.replace(TreeDraft { events: first..first, ..TreeDraft::default() });
            let (node, height) = self.build_node(pose_graph, builders, root);
            let tree_draft = pose_graph.tree_draft.take();
            let tables = &mut *self.tables.borrow_mut();
            let frame = tables.layout.add(&format!("tree {}", outline.name), &[0.0]);
            tables.stages[stage].resets.push(tree_draft.events.clone());
            tables.stages[stage].tree = Some(Tree {
                root: node,
                frame,
                outputs: tree_draft.outputs,
                events: tree_draft.events,
                channels_to_reset: Vec::new(),
            });
            result = (height, tree_draft.reads_input || outline.part_with("weight").is_some());
        }
        for other in roots {
            let error = operators[other].item.element.error("this stage has a `<set-pose>` already");
            self.read.report(error.with_help("combine the two poses with a `<layer>`, or use another stage"));
        }
        let is_unvisited = |index: usize| matches!(pose_graph.visits.borrow()[index], VisitState::Unvisited);
        members()
            .filter(|&index| is_unvisited(index))
            .for_each(|index| drop(self.build_node(pose_graph, builders, index)));
        for index in members().filter(|&index| operators[index].item.descriptor.role != Role::Root) {
            if let VisitState::Done(_, _, None) = pose_graph.visits.borrow()[index] {
                let warning = Diagnostic::warning(format!("nothing plays `{}`", operators[index].item.label()));
                let help = "wire it to a `<set-pose>`, directly or through other pose operators";
                self.read.report(warning.at(&operators[index].item.element.span).with_help(help));
            }
        }
        result
    }

    /// Tells each tree which of its outputs are read. This comes last, because trees of later stages may read them.
    fn finish_trees(&self) {
        let tables = &mut *self.tables.borrow_mut();
        let outputs = self.pose_outputs.borrow();
        for (operator, outputs) in self.outline.operators.iter().zip(&*outputs).filter(|(o, _)| o.is_pose()) {
            if !self.read.report.borrow().has_errors() {
                self.read.warn_of_unused(operator.item.element);
            }
            let Some(tree) = &mut tables.stages[operator.stage].tree else { continue };
            for (output, offset) in outputs.iter().filter_map(|output| Some((output, output.offset?))) {
                let floats = output.rest.floats().iter().zip(0..);
                tree.outputs.extend(floats.map(|(&rest, i)| (OutputSlot(output.slot.0 + i), offset + i, rest)));
            }
        }
    }
}
