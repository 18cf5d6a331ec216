//! Orders a stage's operators from their wires, the channels that they read and write, and the hierarchy.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use kinerig_anim::CollectVec;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use super::outline::Operator;
use super::reader::Reader;
use super::skeleton::BoundSkeleton;

/// What can be written: a joint's local translation, rotation or scale, or a morph weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Channel {
    Translation(usize),
    Rotation(usize),
    Scale(usize),
    Morph(usize),
}

/// What can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Quantity {
    Local(Channel),
    ModelPosition(usize),
    ModelRotation(usize),
    ModelMatrix(usize),
}

impl Quantity {
    /// What it is computed from.
    pub fn parts(self, bound_skeleton: &BoundSkeleton<'_>) -> Vec<Self> {
        use Channel::{Rotation, Scale};
        let translation = |joint: usize| Channel::Translation(bound_skeleton.translation_holder(joint));
        let with_parents = |local: &[Channel], joint: usize, above: fn(usize) -> Self| {
            local.iter().copied().map(Self::Local).chain(bound_skeleton.parent(joint).map(above)).collect_vec()
        };
        match self {
            Self::Local(_) => Vec::new(),
            Self::ModelPosition(joint) => with_parents(&[translation(joint)], joint, Self::ModelMatrix),
            Self::ModelRotation(joint) => with_parents(&[Rotation(joint)], joint, Self::ModelRotation),
            Self::ModelMatrix(j) => with_parents(&[translation(j), Rotation(j), Scale(j)], j, Self::ModelMatrix),
        }
    }

    /// Its joint or morph, and a word for it.
    pub fn describe<'a>(self, bound_skeleton: &'a BoundSkeleton<'_>) -> (&'a str, &'static str) {
        let (joint, what) = match self {
            Self::Local(Channel::Morph(morph)) => return (&bound_skeleton.host.morphs()[morph].name, "morph weight"),
            Self::Local(Channel::Translation(joint)) => (joint, "translation"),
            Self::Local(Channel::Rotation(joint)) => (joint, "rotation"),
            Self::Local(Channel::Scale(joint)) => (joint, "scale"),
            Self::ModelPosition(joint) => (joint, "model-space position"),
            Self::ModelRotation(joint) => (joint, "model-space rotation"),
            Self::ModelMatrix(joint) => (joint, "model-space transform"),
        };
        (&bound_skeleton.bones[joint].joint.name, what)
    }

    fn phrase(self, bound_skeleton: &BoundSkeleton<'_>) -> String {
        let (name, what) = self.describe(bound_skeleton);
        format!("the {what} of `{name}`")
    }
}

/// What one operator depends on and changes.
#[derive(Default)]
pub(super) struct Plan {
    /// The operators that it reads, each with whether that wire may close a loop.
    pub wires: Vec<(usize, bool)>,
    /// What it reads once this stage's writers are done.
    pub reads: Vec<Quantity>,
    /// What it reads as it entered the stage.
    pub early_reads: Vec<Quantity>,
    pub writes: Vec<Channel>,
    pub layer: i32,
    pub is_mirrored: bool,
    pub has_local_lengths: bool,
    /// Joints whose scale it keeps from their children.
    pub compensates: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Operator(usize),
    Quantity(Quantity),
}

/// Why an edge's target must wait for its source.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Wire,
    DelayedWire,
    Read,
    Write,
    Layer(Channel),
    Hierarchy,
}

pub(super) struct Schedule {
    pub order: Vec<usize>,
    /// The operators whose delayed wires close a loop.
    pub closing_loops: HashSet<usize>,
}

pub(super) struct Scheduler<'a> {
    operators: &'a [Operator<'a>],
    plans: &'a [Plan],
    bound_skeleton: &'a BoundSkeleton<'a>,
    graph: DiGraph<Node, Edge>,
    nodes: HashMap<Node, NodeIndex>,
}

impl<'a> Scheduler<'a> {
    pub fn new(operators: &'a [Operator<'a>], plans: &'a [Plan], bound_skeleton: &'a BoundSkeleton<'a>) -> Self {
        Self { operators, plans, bound_skeleton, graph: DiGraph::new(), nodes: HashMap::default() }
    }

    /// Reports conflicts and cycles, and still gives every one of `members` a place.
    pub fn schedule(mut self, members: &[usize], read: &Reader<'_>) -> Schedule {
        for &member in members {
            self.node(Node::Operator(member));
        }
        self.add_writes(members, read);
        self.add_reads(members);

        let component_of = |graph: &DiGraph<Node, Edge>| {
            let components = kosaraju_scc(graph);
            let mut of = vec![0; graph.node_count()];
            for (index, component) in components.iter().enumerate() {
                component.iter().for_each(|node| of[node.index()] = index);
            }
            (components, of)
        };
        let mut closing_loops = HashSet::default();
        let (_, of) = component_of(&self.graph);
        self.graph.retain_edges(|graph, edge| {
            let Some((from, to)) = graph.edge_endpoints(edge) else { return true };
            let is_cut = graph[edge] == Edge::DelayedWire && of[from.index()] == of[to.index()];
            closing_loops.extend(operator(graph[to]).filter(|_| is_cut));
            !is_cut
        });

        let mut order = Vec::new();
        let (components, of) = component_of(&self.graph);
        for component in components.iter().rev() {
            let operators = component.iter().filter_map(|&node| operator(self.graph[node]));
            let first = operators.clone().min().filter(|_| read.is_reporting());
            if let Some((first, cycle)) = first.and_then(|first| Some((first, self.cycle_through(first, &of)?))) {
                let error = self.operators[first].item.element.error("operators form a cycle");
                let error = cycle.into_iter().fold(error, |error, edge| error.with_note(self.explain(edge)));
                read.report(error.with_help("break it with `read=\"input\"`, a later stage, or a `<delay>`"));
            }
            order.extend(operators);
        }
        Schedule { order, closing_loops }
    }

    fn node(&mut self, node: Node) -> NodeIndex {
        *self.nodes.entry(node).or_insert_with(|| self.graph.add_node(node))
    }

    fn edge(&mut self, from: Node, to: Node, edge: Edge) {
        let from = self.node(from);
        let to = self.node(to);
        self.graph.add_edge(from, to, edge);
    }

    fn add_writes(&mut self, members: &[usize], read: &Reader<'_>) {
        let plans = self.plans;
        let mut writes: Vec<(Channel, usize)> = Vec::new();
        for &member in members {
            plans[member].writes.iter().for_each(|&channel| writes.push((channel, member)));
        }
        tiny_sort::stable::sort_by_key(&mut writes, |&(channel, writer)| {
            (channel, plans[writer].layer, plans[writer].is_mirrored)
        });
        for writes in writes.chunk_by(|a, b| a.0 == b.0) {
            let channel = writes[0].0;
            let writers = writes.iter().map(|&(_, writer)| writer).collect_vec();
            for (&lower, &upper) in writers.iter().zip(&writers[1..]) {
                let a = self.operators[lower].item;
                let b = self.operators[upper].item;
                // Both sides of a mirror may drive one centre joint.
                let are_twins =
                    plans[lower].is_mirrored != plans[upper].is_mirrored && a.element.name() == b.element.name();
                if plans[lower].layer == plans[upper].layer && !are_twins {
                    let what = Quantity::Local(channel).phrase(self.bound_skeleton);
                    let error = b.element.error(format!("two operators write {what} on layer {}", plans[upper].layer));
                    let note = |error: kinerig_anim::Diagnostic, item: super::reader::TypedElement<'_>| {
                        error.with_note(format!("one is `{}` at {}", item.label(), item.element.span))
                    };
                    read.report([a, b].into_iter().fold(error, note).with_help("give them different `layer`s"));
                }
                self.edge(Node::Operator(lower), Node::Operator(upper), Edge::Layer(channel));
            }
            self.edge(
                Node::Operator(writers[writers.len() - 1]),
                Node::Quantity(Quantity::Local(channel)),
                Edge::Write,
            );
        }
    }

    fn add_reads(&mut self, members: &[usize]) {
        let mut pending = Vec::new();
        let mut seen = HashSet::default();
        for &member in members {
            let plan = &self.plans[member];
            for &(source, is_delayed) in &plan.wires {
                // A tree's outputs are in the character's data, whichever side of it their reader runs on.
                if self.operators[source].stage == self.operators[member].stage && !self.operators[source].is_pose() {
                    let edge = if is_delayed { Edge::DelayedWire } else { Edge::Wire };
                    self.edge(Node::Operator(source), Node::Operator(member), edge);
                }
            }
            // A writer sees its own channel as the lower layers left it.
            let is_own = |quantity: &Quantity| matches!(quantity, Quantity::Local(c) if plan.writes.contains(c));
            for &quantity in plan.reads.iter().filter(|quantity| !is_own(quantity)) {
                self.edge(Node::Quantity(quantity), Node::Operator(member), Edge::Read);
                pending.push(quantity);
            }
        }
        while let Some(quantity) = pending.pop() {
            for part in if seen.insert(quantity) { quantity.parts(self.bound_skeleton) } else { Vec::new() } {
                self.edge(Node::Quantity(part), Node::Quantity(quantity), Edge::Hierarchy);
                pending.push(part);
            }
        }
    }

    /// The edges of a shortest loop through an operator, from it back against the flow.
    fn cycle_through(&self, operator: usize, component_of: &[usize]) -> Option<Vec<EdgeReference<'_, Edge>>> {
        let start = self.nodes[&Node::Operator(operator)];
        let mut arrival = HashMap::default();
        let mut frontier = VecDeque::from([start]);
        while !arrival.contains_key(&start) {
            for edge in self.graph.edges(frontier.pop_front()?) {
                let next = edge.target();
                if component_of[next.index()] == component_of[start.index()] && !arrival.contains_key(&next) {
                    arrival.insert(next, edge);
                    frontier.push_back(next);
                }
            }
        }
        let earlier = |edge: &EdgeReference<'_, Edge>| (edge.source() != start).then(|| arrival[&edge.source()]);
        Some(std::iter::successors(Some(arrival[&start]), earlier).collect_vec())
    }

    fn explain(&self, edge: EdgeReference<'_, Edge>) -> String {
        let name = |node: NodeIndex| match self.graph[node] {
            Node::Operator(operator) => {
                let item = self.operators[operator].item;
                format!("`{}` ({})", item.label(), item.element.span)
            }
            Node::Quantity(quantity) => quantity.phrase(self.bound_skeleton),
        };
        let earlier = name(edge.source());
        let later = name(edge.target());
        match edge.weight() {
            Edge::Wire | Edge::DelayedWire => format!("{later} has a wire from {earlier}"),
            Edge::Read => format!("{later} reads {earlier}"),
            Edge::Write => format!("{later} is written by {earlier}"),
            Edge::Hierarchy => format!("{later} follows {earlier}, through the hierarchy"),
            Edge::Layer(channel) => {
                format!(
                    "{later} is layered over {earlier} on {}",
                    Quantity::Local(*channel).phrase(self.bound_skeleton)
                )
            }
        }
    }
}

fn operator(node: Node) -> Option<usize> {
    if let Node::Operator(operator) = node { Some(operator) } else { None }
}

/// For each operator, the last writers before it of what it reads or overwrites, with the joint or morph. Ancestors are
/// left out.
pub(super) fn last_writers(
    operators: &[Operator<'_>],
    plans: &[Plan],
    order: &[usize],
    bound_skeleton: &BoundSkeleton<'_>,
) -> Vec<Vec<(usize, String)>> {
    let mut found = vec![Vec::new(); plans.len()];
    let mut writers = HashMap::<Quantity, Vec<usize>>::default();
    for &index in order {
        let Plan { reads, early_reads, writes, .. } = &plans[index];
        let written = writes.iter().map(|&channel| Quantity::Local(channel));
        let late = reads.iter().copied().chain(written.clone()).map(|quantity| (quantity, false));
        for (quantity, is_early) in late.chain(early_reads.iter().map(|&quantity| (quantity, true))) {
            let is_seen = |writer: &&usize| !is_early || operators[**writer].stage < operators[index].stage;
            for part in quantity.parts(bound_skeleton).into_iter().chain([quantity]) {
                let writer = writers.get(&part).and_then(|all| all.iter().rev().find(is_seen));
                found[index].extend(writer.map(|&writer| (writer, part.describe(bound_skeleton).0.to_owned())));
            }
        }
        written.for_each(|channel| writers.entry(channel).or_default().push(index));
    }
    found
}
