//! Lays the rig's graph out as boxes and links, in horizontal lanes.

use std::collections::{HashMap, HashSet};

use eframe::egui::{Pos2, Rect, pos2, vec2};
use kinerig::glam::Vec2;
use kinerig::tools::lay_out_graph;

use super::node_box::{BoxKind, InputPin, NodeBox, OutputRef, ROW_HEIGHT};
use crate::model::{EditorState, Node, RigGraph};

pub const LANE_HEADER_HEIGHT: f32 = 30.0;
const MARGIN: f32 = 14.0;

/// What the user has expanded and collapsed, by lane title and box key.
#[derive(Clone, Default, PartialEq)]
pub struct FoldState {
    pub closed_lanes: HashSet<String>,
    /// Boxes that show all their ports, and `<use>` boxes that show their operators.
    pub opened: HashSet<String>,
    pub shows_mirror_copies: bool,
}

pub struct Lane {
    pub title: String,
    pub stage: Option<String>,
    /// All nodes of the lane, shown or not.
    pub nodes: Vec<usize>,
    pub rect: Rect,
}

pub struct Link {
    /// A box and its output pin, then a box and its input pin. Without a pin, the link ends at the box's header.
    pub ends: [(usize, Option<usize>); 2],
    /// Whether the link is an ordering dependency, not a wire: one operator reads a joint that the other writes.
    pub is_ordering: bool,
}

#[derive(Default)]
pub struct GraphLayout {
    pub lanes: Vec<Lane>,
    pub boxes: Vec<NodeBox>,
    pub links: Vec<Link>,
    /// The index of the box that shows each node.
    pub box_of_node: HashMap<usize, usize>,
}

pub fn lane_of(node: &Node) -> String {
    match (node.stage.as_deref(), node.kind()) {
        (Some(""), _) => "Outside any stage".into(),
        (Some(stage), _) => format!("Stage {stage}"),
        (_, "input") => "Inputs".into(),
        (_, "joint") => "Helper joints".into(),
        _ => "Definitions".into(),
    }
}

/// The key of the box of the `<use>` that a node comes from.
pub fn group_key(graph: &RigGraph, node: &Node) -> Option<String> {
    Some(format!("{} in {}", graph.nodes[node.group?].handle, lane_of(node)))
}

/// For each node, the ports that are read.
fn read_ports(graph: &RigGraph) -> HashMap<usize, Vec<OutputRef>> {
    let mut read = HashMap::<usize, Vec<OutputRef>>::new();
    let wires = graph.nodes.iter().flat_map(|node| &node.wires);
    wires.for_each(|wire| read.entry(wire.source).or_default().push(OutputRef::of(graph, wire.source, &wire.parts)));
    read
}

impl GraphLayout {
    pub fn new(state: &EditorState, folds: &FoldState, width: f32) -> Self {
        let graph = &state.graph;
        let mut layout = Self::default();
        let mut top = 0.0;
        let stage = |name: &String| {
            (if name.is_empty() { "Outside any stage".into() } else { format!("Stage {name}") }, Some(name.clone()))
        };
        let rest = ["Inputs", "Helper joints", "Definitions"].map(|title| (title.to_owned(), None));
        let read = read_ports(graph);
        let lanes = Vec::from_iter(graph.nodes.iter().map(lane_of));
        let has_members = HashSet::<usize>::from_iter(graph.nodes.iter().filter_map(|node| node.group));
        for (title, stage) in graph.stages.iter().map(stage).chain(rest) {
            let nodes =
                Vec::from_iter((0..lanes.len()).filter(|node| lanes[*node] == title && !has_members.contains(node)));
            if nodes.is_empty() && stage.is_none() {
                continue;
            }
            let boxes = layout.boxes.len();
            let links = layout.links.len();
            if !folds.closed_lanes.contains(&title) {
                let shown = nodes
                    .iter()
                    .copied()
                    .filter(|&node| folds.shows_mirror_copies || !graph.nodes[node].is_mirror_copy);
                let shown = Vec::from_iter(shown);
                shown.iter().for_each(|&node| layout.add_box(graph, folds, node, (boxes, &read)));
                shown.iter().for_each(|&node| layout.add_links(state, node, boxes));
            }
            let corner =
                layout.arrange(state, (boxes, links), pos2(MARGIN, top + LANE_HEADER_HEIGHT), width - 2.0 * MARGIN);
            let rect = Rect::from_min_max(
                pos2(0.0, top),
                corner + vec2(MARGIN, if layout.boxes.len() > boxes { MARGIN } else { 0.0 }),
            );
            layout.lanes.push(Lane { title, stage, nodes, rect });
            top = rect.bottom() + 8.0;
        }
        let right = layout.lanes.iter().map(|lane| lane.rect.right()).fold(width, f32::max);
        layout.lanes.iter_mut().for_each(|lane| lane.rect.max.x = right);
        layout
    }

    /// Adds the box for a node. The lane's boxes start at `first`.
    fn add_box(
        &mut self,
        graph: &RigGraph,
        folds: &FoldState,
        index: usize,
        (first, read): (usize, &HashMap<usize, Vec<OutputRef>>),
    ) {
        let node = &graph.nodes[index];
        if let Some((group, key)) = node.group.zip(group_key(graph, node)) {
            let is_open = folds.opened.contains(&key);
            let node_box = self.find_or_add(first, &key, || NodeBox::of_use(graph, group, &key, is_open));
            self.box_of_node.entry(group).or_insert(node_box);
            self.boxes[node_box].members.push(index);
            if !is_open {
                self.box_of_node.insert(index, node_box);
                return;
            }
        }
        self.box_of_node.insert(index, self.boxes.len());
        let read = read.get(&index).map_or(&[][..], Vec::as_slice);
        self.boxes.push(NodeBox::of_node(graph, index, folds.opened.contains(&node.handle), read));
    }

    fn find_or_add(&mut self, first: usize, key: &str, make: impl FnOnce() -> NodeBox) -> usize {
        (first..self.boxes.len()).find(|&node_box| self.boxes[node_box].key == key).unwrap_or_else(|| {
            self.boxes.push(make());
            self.boxes.len() - 1
        })
    }

    fn link(&mut self, ends: [(usize, Option<usize>); 2], is_ordering: bool) {
        let is_same =
            |link: &Link| link.ends == ends || (is_ordering && link.ends.map(|end| end.0) == ends.map(|end| end.0));
        if !self.links.iter().rev().take(64).any(is_same) {
            self.links.push(Link { ends, is_ordering });
        }
    }

    /// Adds the links that end at a node. A wire from another lane starts at a proxy box.
    fn add_links(&mut self, state: &EditorState, index: usize, first: usize) {
        let graph = &state.graph;
        let to = self.box_of_node[&index];
        let node = &graph.nodes[index];
        for wire in &node.wires {
            let source = OutputRef::of(graph, wire.source, &wire.parts);
            let key = format!("{} at {first}", graph.nodes[wire.source].handle);
            let existing = self.box_of_node.get(&wire.source).copied().filter(|&node_box| node_box >= first);
            let from =
                existing.unwrap_or_else(|| self.find_or_add(first, &key, || NodeBox::proxy(graph, wire.source, &key)));
            if from == to && self.boxes[to].box_kind == BoxKind::Use {
                continue;
            }
            let input_pin = match self.boxes[to].box_kind {
                BoxKind::Use => self.boxes[to].parameter_reading(graph, wire.source),
                _ => self.boxes[to]
                    .input_pins
                    .iter()
                    .position(|InputPin { child, port, .. }| *child == wire.child && *port == wire.port),
            };
            let output_pin = self.boxes[from].output_pin(graph, source);
            self.link([(from, Some(output_pin)), (to, input_pin)], false);
        }
        let operators = state.playback.rig.operators();
        let own =
            state.playback.operator(&node.key).filter(|_| node.stage.is_some()).and_then(|own| operators.get(own));
        for (earlier, _) in own.iter().flat_map(|own| &own.follows) {
            let is_earlier = |node_box: &NodeBox| {
                node_box.box_kind == BoxKind::Node
                    && state.playback.operator(&graph.nodes[node_box.node].key) == Some(*earlier)
            };
            if let Some(from) =
                (first..self.boxes.len()).find(|&node_box| node_box != to && is_earlier(&self.boxes[node_box]))
            {
                self.link([(from, None), (to, None)], true);
            }
        }
    }

    /// Positions the boxes from `first` on, and returns their bottom right corner.
    fn arrange(&mut self, state: &EditorState, (first, links): (usize, usize), corner: Pos2, width: f32) -> Pos2 {
        let boxes = &mut self.boxes[first..];
        boxes.iter_mut().for_each(|node_box| node_box.rect = Rect::from_min_size(Pos2::ZERO, node_box.size()));
        let sizes = Vec::from_iter(boxes.iter().map(|node_box| {
            Vec2::new(node_box.rect.width() + node_box.value_label_width(state), node_box.rect.height())
        }));
        let edge = |link: &Link| {
            let [(from, output_pin), (to, input_pin)] = link.ends.map(|(node_box, row)| (node_box - first, row));
            [(from, boxes[from].output_pin_at(output_pin).y), (to, boxes[to].input_pin_at(input_pin).y)]
        };
        let edges = Vec::from_iter(self.links[links..].iter().map(edge));
        let corners = lay_out_graph(&sizes, &edges, width);
        let least = corners.iter().fold(Vec2::MAX, |least, corner| least.min(*corner));
        let mut far = corner;
        for ((node_box, at), size) in boxes.iter_mut().zip(corners).zip(sizes) {
            node_box.rect = node_box.rect.translate(corner.to_vec2() + vec2(at.x - least.x, at.y - least.y));
            far = far.max(node_box.rect.min + vec2(size.x, size.y.max(ROW_HEIGHT)));
        }
        far
    }

    pub fn bounds(&self) -> Rect {
        self.lanes.iter().fold(Rect::ZERO, |all, lane| all.union(lane.rect))
    }
}
