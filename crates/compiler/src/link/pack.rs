//! Packs the independent steps of one character into vectors.
//!
//! It is a list scheduler. Steps of one class, which is a type and its settings, wait for each other as long as
//! anything else can run. Each then takes the lane that its operand is in, if it can, so that most operands need no
//! shuffle.

use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use kinerig_anim::CollectVec;
use kinerig_math::{LANES, mix64};
use kinerig_runtime::executor::emit::{Draft, Origin, Store};
use kinerig_runtime::executor::step::Batch;
use kinerig_runtime::executor::transfer::{Move, NOWHERE};
use kinerig_runtime::executor::{Access, Packer, Packing, StoreKind};

use super::lanes::{LaneMap, Operand, Place};
use super::rows::Ordered;

/// The most steps whose lanes are chosen together, which bounds the time that takes.
const MAX_TOGETHER: usize = 256;

/// A step, or a part of one.
struct Node {
    step: Option<Box<dyn Batch>>,
    operands: Vec<(u32, Access)>,
    class: usize,
    readers: Vec<usize>,
    /// How many of the nodes that it reads have yet to run.
    waits_for: usize,
    /// The longest chain of nodes that waits for it.
    height: usize,
    /// Equal for nodes whose results go through the same classes, so that they can stay in one vector.
    future: u64,
}

struct Class {
    packing: Packing,
    ready: Vec<usize>,
    /// Its nodes that have not run, ready or not.
    remaining: usize,
}

/// `steps` are the indices of the draft's live steps.
pub(super) fn pack(draft: &Draft, mut steps: Vec<usize>) -> Ordered<LANES> {
    steps.sort_unstable();
    let (nodes, classes) = dependency_graph(draft, &steps);
    let mut scheduler =
        Scheduler { map: LaneMap::new(draft), nodes, classes, complete: Vec::new(), by_height: BinaryHeap::new() };
    scheduler.run();
    let mut map = scheduler.map;
    pack_stores(draft, &mut map);
    map.finish()
}

fn dependency_graph(draft: &Draft, steps: &[usize]) -> (Vec<Node>, Vec<Class>) {
    let mut nodes = Vec::<Node>::new();
    let mut classes = Vec::<Class>::new();
    let mut class_of_key = HashMap::<(TypeId, Packing), usize>::default();
    let mut writers: Vec<Option<u32>> = vec![None; draft.at_rest.len()];
    let mut parts = Vec::with_capacity(steps.len());
    for step in steps.iter().map(|&step| &draft.steps[step]) {
        match step.parts() {
            Some(mut own) => parts.append(&mut own),
            None => parts.push(step.copy_of_first()),
        }
    }
    nodes.reserve_exact(parts.len());
    let mut operands = Vec::new();
    for mut step in parts {
        let index = nodes.len();
        operands.clear();
        step.visit(&mut |&mut row, access| operands.push((row, access)));
        let packing = step.packing();
        let is_folded = |&(row, access): &(u32, Access)| match access {
            Access::Read(_) => draft.value(row).origin == Origin::Constant,
            Access::Write(_) => true,
        };
        if matches!(packing, Packing::Shared(_)) && operands.iter().all(is_folded) {
            continue;
        }
        let mut waits_for = 0;
        for &(row, access) in &operands {
            match access {
                Access::Write(width) => writers[row as usize..][..width].fill(Some(index as u32)),
                Access::Read(width) => {
                    for &writer in writers[row as usize..][..width].iter().flatten() {
                        let writer = writer as usize;
                        if nodes[writer].readers.last() != Some(&index) {
                            nodes[writer].readers.push(index);
                            waits_for += 1;
                        }
                    }
                }
            }
        }
        let class = *class_of_key.entry((step.kind().0, packing.clone())).or_insert_with(|| {
            classes.push(Class { packing, ready: Vec::new(), remaining: 0 });
            classes.len() - 1
        });
        classes[class].remaining += 1;
        nodes.push(Node {
            step: Some(step),
            operands: operands.clone(),
            class,
            readers: Vec::new(),
            waits_for,
            height: 0,
            future: 0,
        });
    }
    for index in (0..nodes.len()).rev() {
        let readers = || nodes[index].readers.iter().map(|&reader| &nodes[reader]);
        let height = readers().map(|reader| reader.height + 1).max().unwrap_or(0);
        let future = readers().fold(nodes[index].class as u64, |sum, reader| sum.wrapping_add(reader.future));
        nodes[index].height = height;
        nodes[index].future = mix64(future.wrapping_add(1));
    }
    (nodes, classes)
}

struct Scheduler<'a> {
    map: LaneMap<'a>,
    nodes: Vec<Node>,
    classes: Vec<Class>,
    /// Classes whose remaining nodes are all ready.
    complete: Vec<usize>,
    /// Ready nodes, and some that have run.
    by_height: BinaryHeap<(usize, Reverse<usize>)>,
}

impl Scheduler<'_> {
    fn run(&mut self) {
        for node in 0..self.nodes.len() {
            if self.nodes[node].waits_for == 0 {
                self.make_ready(node);
            }
        }
        loop {
            // Classes that are complete together do not depend on each other, so the processor overlaps them.
            let mut classes = std::mem::take(&mut self.complete);
            if classes.is_empty() {
                let Some(class) = self.most_urgent_class() else { break };
                classes.push(class);
            }
            let mut done = Vec::new();
            for class in classes {
                let members = self.take_ready(class);
                members.chunks(MAX_TOGETHER).for_each(|members| self.emit(class, members));
                done.extend(members);
            }
            self.map.flush();
            for node in done {
                for reader in std::mem::take(&mut self.nodes[node].readers) {
                    self.nodes[reader].waits_for -= 1;
                    if self.nodes[reader].waits_for == 0 {
                        self.make_ready(reader);
                    }
                }
            }
        }
    }

    fn make_ready(&mut self, node: usize) {
        let index = self.nodes[node].class;
        let class = &mut self.classes[index];
        class.ready.push(node);
        self.by_height.push((self.nodes[node].height, Reverse(node)));
        if class.ready.len() == class.remaining {
            self.complete.push(index);
        }
    }

    fn most_urgent_class(&mut self) -> Option<usize> {
        loop {
            let node = &self.nodes[self.by_height.pop()?.1.0];
            if node.step.is_some() {
                return Some(node.class);
            }
        }
    }

    fn take_ready(&mut self, class: usize) -> Vec<usize> {
        let class = &mut self.classes[class];
        let mut members = std::mem::take(&mut class.ready);
        class.remaining -= members.len();
        tiny_sort::stable::sort_by_key(&mut members, |&node| (self.nodes[node].future, node));
        members
    }

    fn emit(&mut self, class: usize, members: &[usize]) {
        match self.classes[class].packing {
            Packing::Shared(_) => {
                let places =
                    members.iter().map(|&node| main_place(&self.map, &self.nodes[node].operands)).collect_vec();
                let futures = members.iter().map(|&node| self.nodes[node].future).collect_vec();
                for lanes in choose_lanes(&places, &futures) {
                    let lanes = lanes.map(|member| Some(members[member?]));
                    self.emit_vector(self.in_every_lane(lanes).unwrap_or(lanes));
                }
            }
            Packing::EveryLane => members.iter().for_each(|&node| self.emit_vector([Some(node); LANES])),
            Packing::Spread => {
                for &node in members {
                    self.nodes[node].step.take().into_iter().for_each(|step| step.spread(&mut self.map));
                }
            }
        }
    }

    /// A node that is alone runs in every lane if that costs at most one further shuffle. No reader then needs one.
    fn in_every_lane(&self, lanes: [Option<usize>; LANES]) -> Option<[Option<usize>; LANES]> {
        let lane = lanes.iter().position(Option::is_some)?;
        let node = lanes[lane].filter(|_| lanes[lane + 1..].iter().all(Option::is_none))?;
        let needs_shuffle = |&&(row, access): &&(u32, Access)| match access {
            Access::Read(width) => self.map.is_only_in(lane, row, width),
            Access::Write(_) => false,
        };
        (self.nodes[node].operands.iter().filter(needs_shuffle).count() <= 1).then_some([Some(node); LANES])
    }

    /// Adds one step that does the work of the node in each lane.
    fn emit_vector(&mut self, lanes: [Option<usize>; LANES]) {
        let steps = lanes.map(|node| self.nodes[node?].step.take());
        let Some(mut step) = steps.into_iter().flatten().next() else { return };
        let Self { map, nodes, .. } = self;
        let mut is_uniform = lanes.iter().flatten().all(|&node| Some(node) == lanes.iter().find_map(|&node| node));
        let is_in_every_lane = lanes.iter().all(Option::is_some);
        let mut index = 0;
        step.visit(&mut |row, access| {
            let operand: Operand = lanes.map(|node| Some(nodes[node?].operands[index].0));
            index += 1;
            match access {
                Access::Read(width) => {
                    let place = map.place_of(*row);
                    *row = map.read(operand, width);
                    // What is brought together for one lane is copied to all.
                    let is_as_written = place.is_some_and(|place| place.row == *row && place.lane.is_some());
                    is_uniform &= is_in_every_lane || !is_as_written;
                }
                Access::Write(width) => {
                    *row = map.allocate(width);
                    for (lane, first) in operand.into_iter().enumerate().filter_map(|(lane, row)| Some((lane, row?))) {
                        let lane = (!is_uniform).then_some(lane as u8);
                        (0..width as u32).for_each(|i| map.set_place(first + i, Place { row: *row + i, lane }));
                    }
                }
            }
        });
        map.push(step);
    }
}

/// Where the widest operand is of those that are tied to a lane.
fn main_place(map: &LaneMap<'_>, operands: &[(u32, Access)]) -> Option<Place> {
    let tied = operands.iter().rev().filter_map(|&(row, access)| match access {
        Access::Read(width) => Some((width, map.place_of(row).filter(|place| place.lane.is_some())?)),
        Access::Write(_) => None,
    });
    tied.max_by_key(|&(width, _)| width).map(|(_, place)| place)
}

/// Puts items into as few vectors as will hold them, given where each one's main operand is. Those that read the same
/// row stay together, and in their lanes, as far as they can. So do the others that have the same future.
fn choose_lanes(places: &[Option<Place>], futures: &[u64]) -> Vec<[Option<usize>; LANES]> {
    let mut groups = Vec::<Vec<usize>>::new();
    let mut group_of_row = HashMap::default();
    let mut untied = Vec::new();
    for (item, place) in places.iter().enumerate() {
        let Some(place) = place else {
            untied.push(item);
            continue;
        };
        // Further readers of one lane start a further group.
        let is_free = |group: &usize| groups[*group].iter().all(|&other| places[other] != places[item]);
        let of_row: &mut Vec<usize> = group_of_row.entry(place.row).or_default();
        let group = of_row.iter().copied().find(is_free).unwrap_or_else(|| {
            of_row.push(groups.len());
            groups.len()
        });
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(item);
    }
    let alike = untied.chunk_by(|&a, &b| futures[a] == futures[b]);
    groups.extend(alike.flat_map(|items| items.chunks(LANES)).map(<[usize]>::to_vec));
    tiny_sort::stable::sort_by_key(&mut groups, |group| Reverse(group.len()));

    let mut vectors = vec![Vec::<usize>::new(); places.len().div_ceil(LANES)];
    let row = |item: usize| places[item].map(|place| place.row);
    for group in &groups {
        let mut rest = group.as_slice();
        while let Some(&first) = rest.first() {
            // The best vector has room for all, and no other source. The next best needs a shuffle anyway.
            let rank = |vector: &&mut Vec<usize>| {
                let has_other_source = row(first).is_some() && vector.iter().any(|&other| row(other) != row(first));
                let is_mixed = vector.iter().any(|&other| row(other) != row(vector[0]));
                let room = (LANES - vector.len()).min(rest.len());
                (Reverse(room), has_other_source, !is_mixed, if has_other_source { vector.len() } else { 0 })
            };
            let Some(vector) = vectors.iter_mut().min_by_key(rank) else { break };
            let (now, later) = rest.split_at((LANES - vector.len()).min(rest.len()));
            vector.extend(now);
            rest = later;
        }
    }

    let in_lanes = |items: Vec<usize>| {
        let mut lanes = [None; LANES];
        let mut displaced = Vec::new();
        for item in items {
            match places[item].and_then(|place| place.lane).map(usize::from).filter(|&lane| lanes[lane].is_none()) {
                Some(lane) => lanes[lane] = Some(item),
                None => displaced.push(item),
            }
        }
        lanes.iter_mut().filter(|lane| lane.is_none()).zip(displaced).for_each(|(lane, item)| *lane = Some(item));
        lanes
    };
    vectors.into_iter().map(in_lanes).collect_vec()
}

fn pack_stores(draft: &Draft, map: &mut LaneMap<'_>) {
    let mut stores = Vec::from_iter(&draft.stores);
    // Translations and scales are kept apart, since they are padded on different sides.
    let class = |store: &&Store| {
        let is_channel = store.kind == StoreKind::Channel;
        let is_computed = matches!(draft.value(store.wire.row).origin, Origin::Step(_));
        let width = store.wire.ty.width();
        (is_channel, width, is_channel && width == 3 && !store.offset.is_multiple_of(10), is_computed)
    };
    tiny_sort::stable::sort_by_key(&mut stores, |store| {
        (class(store), map.place_of(store.wire.row).map(|place| place.row), store.offset)
    });
    for stores in stores.chunk_by(|a, b| class(a) == class(b)).flat_map(|stores| stores.chunks(MAX_TOGETHER)) {
        let (is_channel, width, ..) = class(&stores[0]);
        let places = stores.iter().map(|store| main_place(map, &[(store.wire.row, Access::Read(width))]));
        for lanes in choose_lanes(&places.collect_vec(), &vec![0; stores.len()]) {
            let row = map.read(lanes.map(|store| Some(stores[store?].wire.row)), width);
            let offsets = lanes.map(|store| store.map_or(NOWHERE, |store| stores[store].offset));
            let moves = if is_channel { &mut map.segment.channels } else { &mut map.segment.values };
            moves.push(width, Move { row, offsets });
        }
    }
}
