//! The cards and wires that stand for an outline, and where each lies.

use std::collections::{HashMap, HashSet};

use eframe::egui::{Pos2, Rect, pos2, vec2};
use kinerig::glam::Vec2;
use kinerig::tools::lay_out_graph;

use super::card::{Card, Face, Inlet, ROW, Source};
use crate::model::{Desk, Node, Outline};

pub const LANE_HEAD: f32 = 30.0;
const MARGIN: f32 = 14.0;

/// What the user has opened and closed, by lanes' titles and cards' keys.
#[derive(Clone, Default, PartialEq)]
pub struct Folds {
    pub closed_lanes: HashSet<String>,
    /// Cards that show all their ports, and uses that show their operators.
    pub opened: HashSet<String>,
    pub shows_twins: bool,
}

pub struct Lane {
    pub title: String,
    pub stage: Option<String>,
    /// All that it holds, shown or not.
    pub nodes: Vec<usize>,
    pub rect: Rect,
}

pub struct Link {
    /// A card and its outlet, and a card and its inlet. Without those it ends at the card's head.
    pub ends: [(usize, Option<usize>); 2],
    /// It is no wire, but says that one reads a joint that the other writes.
    pub is_order: bool,
}

#[derive(Default)]
pub struct Board {
    pub lanes: Vec<Lane>,
    pub cards: Vec<Card>,
    pub links: Vec<Link>,
    /// The card that stands for each node.
    pub homes: HashMap<usize, usize>,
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

/// The key of the card of the use that a node comes from.
pub fn group_key(outline: &Outline, node: &Node) -> Option<String> {
    Some(format!("{} in {}", outline.nodes[node.group?].handle, lane_of(node)))
}

/// For each node, the ports that are read.
fn read_ports(outline: &Outline) -> HashMap<usize, Vec<Source>> {
    let mut read = HashMap::<usize, Vec<Source>>::new();
    let wires = outline.nodes.iter().flat_map(|node| &node.wires);
    wires.for_each(|wire| read.entry(wire.source).or_default().push(Source::of(outline, wire.source, &wire.parts)));
    read
}

impl Board {
    pub fn new(desk: &Desk, folds: &Folds, width: f32) -> Self {
        let (outline, mut board, mut top) = (&desk.outline, Self::default(), 0.0);
        let stage = |name: &String| {
            (if name.is_empty() { "Outside any stage".into() } else { format!("Stage {name}") }, Some(name.clone()))
        };
        let rest = ["Inputs", "Helper joints", "Definitions"].map(|title| (title.to_owned(), None));
        let (read, lanes) = (read_ports(outline), Vec::from_iter(outline.nodes.iter().map(lane_of)));
        let has_members = HashSet::<usize>::from_iter(outline.nodes.iter().filter_map(|node| node.group));
        for (title, stage) in outline.stages.iter().map(stage).chain(rest) {
            let nodes =
                Vec::from_iter((0..lanes.len()).filter(|node| lanes[*node] == title && !has_members.contains(node)));
            if nodes.is_empty() && stage.is_none() {
                continue;
            }
            let (cards, links) = (board.cards.len(), board.links.len());
            if !folds.closed_lanes.contains(&title) {
                let shown = nodes.iter().copied().filter(|&node| folds.shows_twins || !outline.nodes[node].is_twin);
                let shown = Vec::from_iter(shown);
                shown.iter().for_each(|&node| board.deal(outline, folds, node, (cards, &read)));
                shown.iter().for_each(|&node| board.join(desk, node, cards));
            }
            let corner = board.arrange(desk, (cards, links), pos2(MARGIN, top + LANE_HEAD), width - 2.0 * MARGIN);
            let rect = Rect::from_min_max(
                pos2(0.0, top),
                corner + vec2(MARGIN, if board.cards.len() > cards { MARGIN } else { 0.0 }),
            );
            board.lanes.push(Lane { title, stage, nodes, rect });
            top = rect.bottom() + 8.0;
        }
        let right = board.lanes.iter().map(|lane| lane.rect.right()).fold(width, f32::max);
        board.lanes.iter_mut().for_each(|lane| lane.rect.max.x = right);
        board
    }

    /// Gives a node its card. The lane's cards start at `first`.
    fn deal(
        &mut self,
        outline: &Outline,
        folds: &Folds,
        index: usize,
        (first, read): (usize, &HashMap<usize, Vec<Source>>),
    ) {
        let node = &outline.nodes[index];
        if let Some((group, key)) = node.group.zip(group_key(outline, node)) {
            let is_open = folds.opened.contains(&key);
            let card = self.find_or_add(first, &key, || Card::of_use(outline, group, &key, is_open));
            self.homes.entry(group).or_insert(card);
            self.cards[card].members.push(index);
            if !is_open {
                self.homes.insert(index, card);
                return;
            }
        }
        self.homes.insert(index, self.cards.len());
        let read = read.get(&index).map_or(&[][..], Vec::as_slice);
        self.cards.push(Card::of_node(outline, index, folds.opened.contains(&node.handle), read));
    }

    fn find_or_add(&mut self, first: usize, key: &str, make: impl FnOnce() -> Card) -> usize {
        (first..self.cards.len()).find(|&card| self.cards[card].key == key).unwrap_or_else(|| {
            self.cards.push(make());
            self.cards.len() - 1
        })
    }

    fn link(&mut self, ends: [(usize, Option<usize>); 2], is_order: bool) {
        let is_same =
            |link: &Link| link.ends == ends || (is_order && link.ends.map(|end| end.0) == ends.map(|end| end.0));
        if !self.links.iter().rev().take(64).any(is_same) {
            self.links.push(Link { ends, is_order });
        }
    }

    /// Draws the wires that end at a node. One from another lane starts at a stand-in.
    fn join(&mut self, desk: &Desk, index: usize, first: usize) {
        let (outline, to) = (&desk.outline, self.homes[&index]);
        let node = &outline.nodes[index];
        for wire in &node.wires {
            let (source, key) = (
                Source::of(outline, wire.source, &wire.parts),
                format!("{} at {first}", outline.nodes[wire.source].handle),
            );
            let home = self.homes.get(&wire.source).copied().filter(|&card| card >= first);
            let from =
                home.unwrap_or_else(|| self.find_or_add(first, &key, || Card::stand_in(outline, wire.source, &key)));
            if from == to && self.cards[to].face == Face::Use {
                continue;
            }
            let inlet = match self.cards[to].face {
                Face::Use => self.cards[to].parameter_reading(outline, wire.source),
                _ => self.cards[to]
                    .inlets
                    .iter()
                    .position(|Inlet { child, port, .. }| *child == wire.child && *port == wire.port),
            };
            let outlet = self.cards[from].outlet(outline, source);
            self.link([(from, Some(outlet)), (to, inlet)], false);
        }
        let operators = desk.theatre.rig.operators();
        let own = desk.theatre.operator(&node.key).filter(|_| node.stage.is_some()).and_then(|own| operators.get(own));
        for (earlier, _) in own.iter().flat_map(|own| &own.follows) {
            let is_it = |card: &Card| {
                card.face == Face::Node && desk.theatre.operator(&outline.nodes[card.node].key) == Some(*earlier)
            };
            if let Some(from) = (first..self.cards.len()).find(|&card| card != to && is_it(&self.cards[card])) {
                self.link([(from, None), (to, None)], true);
            }
        }
    }

    /// Places the cards from the first on, and gives the far corner of them all.
    fn arrange(&mut self, desk: &Desk, (first, links): (usize, usize), corner: Pos2, width: f32) -> Pos2 {
        let cards = &mut self.cards[first..];
        cards.iter_mut().for_each(|card| card.rect = Rect::from_min_size(Pos2::ZERO, card.size()));
        let sizes = Vec::from_iter(
            cards.iter().map(|card| Vec2::new(card.rect.width() + card.room_for_values(desk), card.rect.height())),
        );
        let edge = |link: &Link| {
            let [(from, outlet), (to, inlet)] = link.ends.map(|(card, row)| (card - first, row));
            [(from, cards[from].outlet_at(outlet).y), (to, cards[to].inlet_at(inlet).y)]
        };
        let edges = Vec::from_iter(self.links[links..].iter().map(edge));
        let corners = lay_out_graph(&sizes, &edges, width);
        let (least, mut far) = (corners.iter().fold(Vec2::MAX, |least, corner| least.min(*corner)), corner);
        for ((card, at), size) in cards.iter_mut().zip(corners).zip(sizes) {
            card.rect = card.rect.translate(corner.to_vec2() + vec2(at.x - least.x, at.y - least.y));
            far = far.max(card.rect.min + vec2(size.x, size.y.max(ROW)));
        }
        far
    }

    pub fn bounds(&self) -> Rect {
        self.lanes.iter().fold(Rect::ZERO, |all, lane| all.union(lane.rect))
    }
}
