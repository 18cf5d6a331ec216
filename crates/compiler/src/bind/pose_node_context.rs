//! What a pose operator is given while it binds. `tree_ports.rs` adds the methods for expressions, and `clips.rs` those
//! for clips.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, MapEach};
use kinerig_math::hash;
use kinerig_playback::{ContactLeg, ContactMap, PoseRows, RootMotionDelta, SkeletonInfo};
use kinerig_runtime::pose_tree::{
    AssetInput, Child, EvalContext, Node, OutputSlot, StateHandle, Status, Tick, Timed, UpdateResult,
};
use kinerig_runtime::{Role, StagePass};

use super::binder::{Binder, Named};
use super::context::Context;
use super::pose_graph::{PoseGraphBuilder, VisitState};
use super::reader::TypedElement;
use super::schedule::Plan;
use crate::document::Text;

/// One pose operator's access to the binder. It dereferences to the [`Context`] of the pass that runs before its tree.
pub struct PoseNodeContext<'a> {
    context: Context<'a>,
    pub(super) pose_graph: &'a PoseGraphBuilder,
    /// For each entry of the registry, the function that builds its node if it is a pose operator.
    builders: &'a [Option<BuildNode>],
    pub(super) index: usize,
}

impl<'a> Deref for PoseNodeContext<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}

/// A node that gives the rest pose, in place of one that is missing or faulty.
struct RestPoseNode;

impl Node for RestPoseNode {
    fn advance(&self, _: &mut EvalContext<'_>, _: Tick) -> UpdateResult {
        UpdateResult::default()
    }

    fn sample(&self, eval: &mut EvalContext<'_>, _: f32, out: &mut PoseRows) -> RootMotionDelta {
        out.parts_mut().0.copy_from_slice(eval.rest.parts().0);
        out.contacts_mut().fill(0.0);
        RootMotionDelta::ZERO
    }

    fn status(&self, _: &mut EvalContext<'_>) -> Status {
        Status::ENDLESS
    }
}

impl Binder<'_> {
    /// An operator's node, and the height of its tree.
    pub(super) fn build_node(
        &self,
        pose_graph: &PoseGraphBuilder,
        builders: &[Option<BuildNode>],
        index: usize,
    ) -> (Child, usize) {
        let operator = &self.outline.operators[index];
        let plan = Plan::default();
        let Some(bind) = operator.entry.and_then(|entry| builders[entry]) else { return (Arc::new(RestPoseNode), 1) };
        let item = operator.item;
        pose_graph.visits.borrow_mut()[index] = VisitState::InProgress;
        pose_graph.path.borrow_mut().push((index, 0));
        let outer = self.read.subject.replace(Some((item.label(), item.element.span.clone())));
        self.read.flag(item, "mirrored");
        let context = Context { operator: Some(index), ..self.context(operator.stage, StagePass::BeforeTree, &plan) };
        let emitting = context.pass.code.operator.replace(Some(index));
        let node_context = PoseNodeContext { context, pose_graph, builders, index };
        let node = bind(&node_context, item);
        let node = if self.settings.inspectable { Arc::new(Timed { node, operator: index }) } else { node };
        node_context.pass.code.operator.set(emitting);
        self.read.subject.replace(outer);
        let height = pose_graph.path.borrow_mut().pop().map_or(0, |(_, below)| below) + 1;
        pose_graph.visits.borrow_mut()[index] = VisitState::Done(Arc::clone(&node), height, None);
        (node, height)
    }
}

impl<'a> PoseNodeContext<'a> {
    pub fn skeleton_info(&self) -> &'a SkeletonInfo {
        &self.pose_graph.clip_library.skeleton_info
    }

    /// The node on a pose port; the rest pose if that is left out or faulty.
    pub fn pose(&self, item: TypedElement<'_>, attribute: &str) -> Child {
        let text = self.read.text(item, attribute);
        let node = text.and_then(|text| {
            let (id, named) = self.resolve_reference(&text, attribute)?;
            self.consume(id, named, &text).map_err(|error| self.read.report(error)).ok()
        });
        node.unwrap_or_else(|| Arc::new(RestPoseNode))
    }

    fn consume(&self, id: &str, named: Named, text: &Text) -> Result<Child, kinerig_anim::Diagnostic> {
        let operators = &self.binder.outline.operators;
        let pose_graph = self.pose_graph;
        let source = match named {
            Named::Operator(source) if operators[source].entry.is_none() => return Ok(Arc::new(RestPoseNode)),
            Named::Operator(source) if matches!(operators[source].item.descriptor.role, Role::Pose | Role::Shared) => {
                source
            }
            _ => {
                return Err(text
                    .error(format!("`{id}` gives no pose"))
                    .with_help("name a `<clip>`, or another pose operator"));
            }
        };
        if operators[source].stage != self.stage {
            let error = text.error(format!("`{id}` runs in another stage"));
            let is_later = operators[source].stage > self.stage;
            return Err(error.with_help(match is_later {
                true => "a wire never comes from a later stage; move its source to this one",
                false => "`<input-pose>` gives the pose that earlier stages left",
            }));
        }
        let visits = pose_graph.visits.borrow()[source].clone();
        let too_deep = || exceeded("the nesting of pose operators", "nesting", self.read.limits.nesting).at(&text.span);
        let (node, height, first) = match visits {
            VisitState::InProgress => {
                let path = pose_graph.path.borrow();
                let cycle = path
                    .iter()
                    .map(|(index, _)| operators[*index].item)
                    .skip_while(|i| !std::ptr::eq(i.element, operators[source].item.element));
                let note = |error: kinerig_anim::Diagnostic, item: TypedElement<'_>| {
                    error.with_note(format!("it goes through `{}` ({})", item.label(), item.element.span))
                };
                return Err(cycle.fold(text.error("pose operators form a cycle"), note));
            }
            VisitState::Done(_, _, Some(first)) if operators[source].item.descriptor.role != Role::Shared => {
                let error = text
                    .error(format!("the pose `{id}` has a consumer already"))
                    .with_note(format!("it is at {first}"));
                return Err(error.with_help("pass it through a `<cache-pose>`, or give each consumer its own"));
            }
            VisitState::Done(node, height, first) => (node, height, first),
            VisitState::Unvisited if pose_graph.path.borrow().len() >= self.read.limits.nesting => {
                return Err(too_deep());
            }
            VisitState::Unvisited => {
                let (node, height) = self.binder.build_node(pose_graph, self.builders, source);
                (node, height, None)
            }
        };
        pose_graph.visits.borrow_mut()[source] =
            VisitState::Done(Arc::clone(&node), height, first.or(Some(text.span.clone())));
        if height >= self.read.limits.nesting {
            return Err(too_deep());
        }
        pose_graph.path.borrow_mut().last_mut().into_iter().for_each(|(_, below)| *below = height.max(*below));
        Ok(node)
    }

    /// The asset input that an attribute names.
    pub fn asset(&self, item: TypedElement<'_>, attribute: &str) -> Option<AssetInput> {
        let input = self.asset_input(item, attribute);
        let assets = &mut self.pose_graph.tree_draft.borrow_mut().assets;
        assets.extend(input.filter(|input| !assets.contains(input)));
        input
    }

    /// The asset inputs that the tree reads so far.
    pub fn assets(&self) -> Vec<AssetInput> {
        self.pose_graph.tree_draft.borrow().assets.clone()
    }

    /// The index of one of the host's joints.
    pub fn host_joint(&self, item: TypedElement<'_>, attribute: &str) -> Option<usize> {
        let joint = self.joint(item, attribute).0?;
        if joint >= self.skeleton_info().rest.len() {
            self.read.report(item.error_at(attribute, "clips move the model's own joints, and the rig adds this one"));
            return None;
        }
        Some(joint)
    }

    /// Floats of state, which start as zeros. A snapshot or a reload finds them by the operator and by `name`, which
    /// should therefore change when their meaning does. A teleport leaves them alone.
    pub fn floats(&self, name: &str, count: usize) -> Range<usize> {
        let label = self.binder.outline.operators[self.index].item.label();
        let offset = self.binder.tables.borrow_mut().layout.add(&format!("node {label} {name}"), &vec![0.0; count]);
        offset as usize..offset as usize + count
    }

    pub fn state<S: Pod>(&self, name: &str) -> StateHandle<S> {
        StateHandle::at(self.floats(name, size_of::<S>() / 4).start as u32)
    }

    /// A pose's blocks of joints and rows of scalars, and a key that changes with what is in them.
    pub fn pose_shape(&self) -> (usize, usize, u64) {
        let skeleton = &self.skeleton_info().skeleton;
        let curves = &self.pose_graph.clip_library.curves;
        let names: Vec<&str> = skeleton.joints().iter().map(|joint| joint.name.as_str()).collect_vec();
        let scalars = skeleton.morphs().len() + curves.len() + self.contact_legs().len();
        let counts = [names.len(), scalars].map_each(|n| n.div_ceil(kinerig_math::WIDTH));
        (counts[0], counts[1], hash(format!("{names:?}{curves:?}").as_bytes()))
    }

    /// The legs whose contacts a pose carries.
    pub fn contact_legs(&self) -> &'a [ContactLeg] {
        &self.pose_graph.clip_library.contact_legs
    }

    /// What writes a pose's contacts from labels on these joints of the host, one for each foot.
    pub fn contact_map(&self, labelled: &[usize]) -> ContactMap {
        ContactMap::new(&self.skeleton_info().skeleton, self.contact_legs(), labelled)
    }

    /// Whether anything reads the curve of this name.
    pub fn reads_curve(&self, name: &str) -> bool {
        self.pose_graph.clip_library.curves.iter().any(|curve| curve == name)
    }

    /// Says that the pose which enters the stage is used.
    pub fn use_input_pose(&self) {
        self.pose_graph.tree_draft.borrow_mut().reads_input = true;
    }

    /// From the wires' conventions to the host's.
    pub fn to_host(&self) -> super::space::Space {
        self.binder.bound_skeleton.from_host.inverse()
    }

    /// Allocates a cache index for [`EvalContext::cached`].
    pub fn cache(&self) -> usize {
        self.pose_graph.caches.replace(self.pose_graph.caches.get() + 1)
    }

    fn output_index(&self, name: &str) -> Option<usize> {
        self.binder.pose_outputs.borrow()[self.index].iter().position(|output| output.name == name)
    }

    /// One of the outputs that the descriptor lists.
    pub fn output_slot(&self, name: &str) -> OutputSlot {
        self.binder.pose_outputs.borrow()[self.index][self.output_index(name).unwrap_or_default()].slot
    }

    /// The name and the output of a child element, such as a state.
    pub fn named_output<'i>(&self, child: TypedElement<'i>) -> Option<(&'i str, OutputSlot)> {
        let name = self.read.name(child, "name")?;
        let descriptor = self.binder.outline.operators[self.index].item.descriptor;
        if name == "pose" || descriptor.outputs.iter().any(|output| output.name == name && name != "NAME") {
            self.read
                .report(child.error_at("name", format!("`<{}>` has a port named `{name}` already", descriptor.name)));
        }
        Some((name, self.output_slot(name)))
    }

    /// The offset of an output, if anything reads it. What is written there is seen by the tree at once.
    pub fn live_output(&self, name: &str) -> Option<usize> {
        Some(self.binder.pose_outputs.borrow()[self.index][self.output_index(name)?].offset? as usize)
    }

    /// The offset of the flag that tells the host of an event.
    pub fn event(&self, name: &str) -> Option<usize> {
        self.binder.tree_event(self.pose_graph, self.index, name).map(|offset| offset as usize)
    }

    /// An output that tells the host which of `names` is active, counted from 1.
    pub fn states(&self, names: Vec<String>) -> OutputSlot {
        let pose_graph = self.pose_graph;
        let label = self.binder.outline.operators[self.index].item.label();
        let slot = OutputSlot(pose_graph.outputs.replace(pose_graph.outputs.get() + 1) as u32);
        let offset = self.stage_field(self.stage, &format!("states {label} {names:?}"), 0.0.into());
        pose_graph.tree_draft.borrow_mut().outputs.push((slot, offset, 0.0));
        self.binder.tables.borrow_mut().states.push((self.index, (offset, names)));
        slot
    }
}

pub(crate) type BuildNode = fn(&PoseNodeContext<'_>, TypedElement<'_>) -> Child;
