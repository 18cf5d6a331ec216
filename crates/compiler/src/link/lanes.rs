//! Knows which lane of which packed row holds each float of one character, and brings operands together.

use foldhash::HashMap;
use kinerig_anim::CollectVec;
use kinerig_math::{LANES, Row};
use kinerig_runtime::executor::Packer;
use kinerig_runtime::executor::emit::{Draft, Origin};
use kinerig_runtime::executor::pass::Segment;
use kinerig_runtime::executor::shuffle::shuffle;
use kinerig_runtime::executor::step::Batch;
use kinerig_runtime::executor::transfer::Move;

use super::rows::Ordered;

/// Where a float is.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub row: u32,
    /// `None` if every lane holds it.
    pub lane: Option<u8>,
}

/// For each lane, the first row of its operand in the source draft.
pub(super) type Operand = [Option<u32>; LANES];

/// An operand's rows and then its width, which hash as one run of bytes.
type OperandKey = [u32; LANES + 1];

fn key_of(operand: &Operand, width: usize) -> OperandKey {
    let mut key = [width as u32; LANES + 1];
    for lane in 0..LANES {
        key[lane] = operand[lane].unwrap_or(u32::MAX);
    }
    key
}

/// A packed pass while it is built.
pub(super) struct LaneMap<'a> {
    source: &'a Draft,
    /// For each row of `source` that a step has written.
    places: Vec<Option<Place>>,
    /// The operands that have been brought together, by their width too.
    gathered: HashMap<OperandKey, u32>,
    /// Results of one row that are written straight into a wider operand, with their rows there.
    coalesced: HashMap<u32, u32>,
    draft: Draft,
    constants: HashMap<u32, Vec<Row>>,
    pub segment: Segment<LANES, Box<dyn Batch>>,
    /// Steps that wait until the shuffles of their neighbours have been added, so that each kind is one batch.
    pending: Vec<Box<dyn Batch>>,
}

impl<'a> LaneMap<'a> {
    pub fn new(source: &'a Draft) -> Self {
        Self {
            source,
            places: vec![None; source.at_rest.len()],
            gathered: HashMap::default(),
            coalesced: HashMap::default(),
            draft: Draft::default(),
            constants: HashMap::default(),
            segment: Segment::default(),
            pending: Vec::new(),
        }
    }

    /// `None` for a constant, a constant component or a load, which can be had in any lane.
    pub fn place_of(&self, row: u32) -> Option<Place> {
        self.places[row as usize]
    }

    /// Whether an operand is in this lane, and has not been copied to all.
    pub fn is_only_in(&self, lane: usize, row: u32, width: usize) -> bool {
        self.place_of(row).is_some_and(|place| place.lane == Some(lane as u8))
            && !self.gathered.contains_key(&key_of(&[Some(row); LANES], width))
    }

    pub fn set_place(&mut self, row: u32, place: Place) {
        self.places[row as usize] = Some(place);
    }

    /// Ends a set of steps that do not depend on each other.
    pub fn flush(&mut self) {
        self.segment.batches.append(&mut self.pending);
    }

    pub fn finish(mut self) -> Ordered<LANES> {
        self.draft.values.shrink_to_fit();
        let mut pass = Ordered { draft: self.draft, constants: self.constants, segments: vec![self.segment] };
        pass.visit(&mut |_, row| {
            row.into_iter().for_each(|row| *row = self.coalesced.get(row).copied().unwrap_or(*row))
        });
        pass
    }

    /// The packed rows that already hold an operand in the right lanes.
    fn in_place(&self, operand: &Operand, width: usize) -> Option<u32> {
        let first = self.place_of(operand.iter().find_map(|&row| row)?)?.row;
        let value = self.draft.value(first);
        let is_there = |(lane, row): (usize, &Option<u32>)| {
            (0..width as u32).all(|i| {
                let Some(row) = row else { return true };
                self.place_of(row + i)
                    .is_some_and(|at| at.row == first + i && at.lane.is_none_or(|own| usize::from(own) == lane))
            })
        };
        let is_one_value = first as usize + width <= value.first as usize + value.width;
        (is_one_value && operand.iter().enumerate().all(is_there)).then_some(first)
    }

    fn constants(&mut self, rows: [u32; LANES], width: usize) -> u32 {
        let first = self.draft.allocate(width, Origin::Constant);
        let mut packed = vec![Row::default(); width];
        for (i, packed) in packed.iter_mut().enumerate() {
            for (float, &row) in packed.0.iter_mut().zip(&rows) {
                *float = self.source.at_rest[row as usize + i];
            }
        }
        self.constants.insert(first, packed);
        first
    }

    fn load(&mut self, rows: [u32; LANES], width: usize) -> u32 {
        let offsets = rows.map(|row| match self.source.value(row).origin {
            Origin::Load(offset) => offset + row - self.source.value(row).first,
            _ => 0,
        });
        // A move is 1, 3 or 4 floats wide.
        let width = if width == 2 { 3 } else { width };
        let row = self.allocate(width);
        self.segment.loads.push_load(width, Move { row, offsets });
        row
    }

    /// The packed row and lane that each lane of each row of an operand is to be copied from.
    fn sources(&mut self, rows: [u32; LANES], width: usize) -> Vec<[(u32, usize); LANES]> {
        let source = self.source;
        let kind = |row: u32| std::mem::discriminant(&source.value(row).origin);
        let mut sources = vec![[(0, 0); LANES]; width];
        let mut folded = vec![None; width];
        for (lane, &row) in rows.iter().enumerate() {
            let alike = rows.map(|other| (kind(other) == kind(row)).then_some(other));
            let first = (!matches!(source.value(row).origin, Origin::Step(_))).then(|| self.read(alike, width));
            for ((i, sources), folded) in (0..).zip(&mut sources).zip(&mut folded) {
                sources[lane] = match (self.place_of(row + i), first) {
                    (Some(place), _) => (place.row, place.lane.map_or(lane, usize::from)),
                    (None, Some(first)) => (first + i, lane),
                    // A constant component of an expression's value.
                    (None, None) => (*folded.get_or_insert_with(|| self.constants(rows.map(|row| row + i), 1)), lane),
                };
            }
        }
        sources
    }

    /// Has a step write one row of an operand in place, if that is all its result and is in the right lanes.
    fn coalesce(&mut self, operand: &Operand, sources: &[(u32, usize); LANES], to: u32) -> bool {
        let busy = (0..LANES).filter(|&lane| operand[lane].is_some()).collect_vec();
        let row = sources[busy[0]].0;
        let value = self.draft.value(row);
        // A lone lane's operand must be in every lane.
        let fits = busy.len() > 1
            && busy.iter().all(|&lane| sources[lane] == (row, lane))
            && (value.width == 1 && value.origin != Origin::Constant)
            && !self.coalesced.contains_key(&row);
        self.coalesced.extend(fits.then_some((row, to)));
        fits
    }

    /// Gathers an operand whose lanes are not all constants or all loads. `rows` has its idle lanes filled in.
    fn shuffled(&mut self, operand: &Operand, rows: [u32; LANES], width: usize) -> u32 {
        let sources = self.sources(rows, width);
        let to = self.allocate(width);
        let mut done = 0;
        while done < width {
            let continues = |i: usize| {
                sources[done].iter().zip(&sources[done + i]).all(|(&(first, lane), &(row, own))| {
                    (first + i as u32, lane) == (row, own)
                        && self.draft.value(first).first == self.draft.value(row).first
                })
            };
            let run = (0..12.min(width - done)).take_while(|&i| continues(i)).count();
            let run = [12, 4, 3].into_iter().find(|&width| width <= run).unwrap_or(1);
            if run > 1 || width == 1 || !self.coalesce(operand, &sources[done], to + done as u32) {
                self.segment.batches.push(shuffle(sources[done], to + done as u32, run));
            }
            done += run;
        }
        to
    }
}

impl Packer for LaneMap<'_> {
    fn read(&mut self, operand: Operand, width: usize) -> u32 {
        if let Some(first) = self.in_place(&operand, width) {
            return first;
        }
        // Idle lanes copy a busy one, which needs no further source and takes no slow path of its own.
        let spare = operand.iter().find_map(|&row| row).unwrap_or_default();
        let rows = operand.map(|row| row.unwrap_or(spare));
        let is_alone = operand.iter().flatten().count() == 1;
        let key = key_of(&if is_alone { [Some(spare); LANES] } else { operand }, width);
        if let Some(&first) = self.gathered.get(&key) {
            return first;
        }
        let origins = rows.map(|row| self.source.value(row).origin);
        let first = if origins.iter().all(|&origin| origin == Origin::Constant) {
            self.constants(rows, width)
        } else if origins.iter().all(|origin| matches!(origin, Origin::Load(_))) {
            self.load(rows, width)
        } else {
            self.shuffled(&operand, rows, width)
        };
        self.gathered.insert(key, first);
        first
    }

    fn locate(&mut self, rows: &[u32]) -> Vec<u32> {
        // Constants, and then loads, come eight to a row.
        let mut untied = rows.iter().copied().filter(|&row| self.place_of(row).is_none()).collect_vec();
        let is_load = |row: &u32| self.source.value(*row).origin != Origin::Constant;
        tiny_sort::stable::sort_by_key(&mut untied, is_load);
        let vectors =
            untied.chunk_by(|a, b| is_load(a) == is_load(b)).flat_map(|rows| rows.chunks(LANES)).collect_vec();
        let mut found = HashMap::default();
        for rows in vectors {
            let packed = self.read(std::array::from_fn(|lane| rows.get(lane).copied()), 1);
            found.extend(rows.iter().enumerate().map(|(lane, &row)| (row, (packed, lane))));
        }
        let find =
            |row: &u32| self.place_of(*row).map_or_else(|| found[row], |at| (at.row, at.lane.map_or(0, usize::from)));
        rows.iter().map(find).map(|(row, lane)| row * LANES as u32 + lane as u32).collect_vec()
    }

    fn allocate(&mut self, width: usize) -> u32 {
        self.draft.allocate(width, Origin::Step(self.segment.batches.len() as u32))
    }

    fn place(&mut self, row: u32, packed_row: u32, lane: usize) {
        self.set_place(row, Place { row: packed_row, lane: Some(lane as u8) });
    }

    fn push(&mut self, step: Box<dyn Batch>) {
        self.pending.push(step);
    }
}
