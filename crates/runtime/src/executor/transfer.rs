//! Moves values between characters' own data and rows, transposing only what a pass touches.
//!
//! `N` is the number of offsets that a row has. It is 1 for a crowd, where each lane has its own character, and
//! [`LANES`] for one character, where each lane has its own offset.

use foldhash::HashSet;
use kinerig_math::{LANES, Lane8, Prefetch, Q, Rows, V3};

/// The offset of a lane that stores nothing. It writes to the padding at the end of the data.
pub const NOWHERE: u32 = u32::MAX;
/// The floats at the end of a character's data that belong to no field, so that four can be moved at any offset.
pub const PADDING: usize = 4;

#[derive(Clone, Copy)]
pub struct Move<const N: usize> {
    pub row: u32,
    /// In floats, into a character's data.
    pub offsets: [u32; N],
}

/// The rest pose of the joints that the rig adds, and where it starts in a character's data.
pub struct AddedJoints {
    pub offset: usize,
    pub rest: Vec<f32>,
}

pub struct Destination<'a, 'b> {
    /// The data of at least one character, and at most one for each lane.
    pub characters: &'a mut [&'b mut [f32]],
    pub added: &'a AddedJoints,
    pub prefetch: &'a mut Prefetch,
    /// Whether tiny numbers are stored as zero, as state must be. A pose does not decay, so it is spared the work.
    pub flushes: bool,
}

#[derive(Default)]
pub struct Moves<const N: usize> {
    floats: Vec<Move<N>>,
    vectors: Vec<Move<N>>,
    /// Translations and then scales that are stored four floats wide, each with the float after or before it.
    padded: [Vec<(Move<N>, [f32; N])>; 2],
    rotations: Vec<Move<N>>,
    /// Loads of one character that fill every lane from one offset: of floats, vectors and rotations.
    broadcasts: [Vec<Move<1>>; 3],
}

impl<const N: usize> Moves<N> {
    pub fn push(&mut self, width: usize, item: Move<N>) {
        match width {
            1 => self.floats.push(item),
            3 => self.vectors.push(item),
            _ => self.rotations.push(item),
        }
    }

    pub fn push_load(&mut self, width: usize, item: Move<N>) {
        if N > 1 && item.offsets.iter().all(|&offset| offset == item.offsets[0]) {
            self.broadcasts[width.saturating_sub(2)].push(Move { row: item.row, offsets: [item.offsets[0]] });
        } else {
            self.push(width, item);
        }
    }

    /// Visits the first row of each move. Call it before [`Moves::pad`].
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut u32)) {
        self.floats
            .iter_mut()
            .chain(&mut self.vectors)
            .chain(&mut self.rotations)
            .for_each(|item| visit(&mut item.row));
        self.broadcasts.iter_mut().flatten().for_each(|item| visit(&mut item.row));
    }

    /// Widens the stores of added joints' vectors into their rotations, since four floats take one instruction and
    /// three take two. That needs a rotation that is stored here, afterwards, or is not among `stored` at all.
    pub fn pad(&mut self, added: &AddedJoints, stored: &HashSet<u32>) {
        let here: HashSet<u32> = self.rotations.iter().flat_map(|item| item.offsets).collect();
        // Whether it is a scale, and the float that pads it.
        let padding = |offset: u32| {
            let at = (offset as usize).checked_sub(added.offset).filter(|&at| at < added.rest.len())?;
            let is_scale = at % 10 != 0;
            let rotation = offset - at as u32 % 10 + 3;
            (here.contains(&rotation) || !stored.contains(&rotation))
                .then(|| (is_scale, added.rest[if is_scale { at - 1 } else { at + 3 }]))
        };
        self.vectors.retain(|&item| {
            let mut lanes = item.offsets.into_iter().filter(|&offset| offset != NOWHERE).map(padding);
            let Some(Some((is_scale, _))) = lanes.next() else { return true };
            let can_pad = lanes.all(|other| other.is_some_and(|(other, _)| other == is_scale));
            if can_pad {
                let floats = item.offsets.map(|offset| padding(offset).map_or(0.0, |(_, float)| float));
                self.padded[usize::from(is_scale)].push((item, floats));
            }
            !can_pad
        });
    }

    pub fn is_empty(&self) -> bool {
        self.floats.is_empty()
            && self.vectors.is_empty()
            && self.rotations.is_empty()
            && self.padded.iter().all(Vec::is_empty)
    }

    /// `characters` holds the data of at least one character, and at most one for each lane.
    #[inline(always)]
    pub fn load<L: Lane8>(&self, characters: &[&mut [f32]], rows: &mut Rows<'_, L>) {
        let sources = sources::<N>(characters);
        if N > 1 {
            broadcast::<L, 1>(&self.broadcasts[0], sources[0], rows);
            broadcast::<L, 3>(&self.broadcasts[1], sources[0], rows);
            broadcast::<L, 4>(&self.broadcasts[2], sources[0], rows);
        }
        for item in &self.floats {
            rows.set(item.row, gather::<L, N>(&sources, item)[0]);
        }
        for item in &self.vectors {
            let [x, y, z, _] = gather::<L, N>(&sources, item);
            rows.set_array(item.row, [x, y, z]);
        }
        for item in &self.rotations {
            rows.set_array(item.row, gather::<L, N>(&sources, item));
        }
    }

    #[inline(always)]
    pub fn store<L: Lane8>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>) {
        // With a known count and equal lengths, the loop over lanes unrolls and checks its bounds once.
        let length = to.characters[0].len();
        if N > 1 {
            let characters = &mut [&mut *to.characters[0]];
            self.store_each(&mut Destination { characters, prefetch: to.prefetch, ..*to }, rows);
        } else if let Ok([a, b, c, d, e, f, g, h]) = <&mut [_; LANES]>::try_from(&mut *to.characters) {
            macro_rules! trimmed {
                ($($data:ident)*) => { [$(&mut $data[..length]),*] };
            }
            let characters = &mut trimmed!(a b c d e f g h);
            self.store_each(&mut Destination { characters, prefetch: to.prefetch, ..*to }, rows);
        } else {
            self.store_each(to, rows);
        }
    }

    #[inline(always)]
    fn store_each<L: Lane8>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>) {
        let zero = L::splat(0.0);
        for item in &self.floats {
            scatter::<L, N, 1>(to, item, 0, [rows.get(item.row), zero, zero, zero]);
        }
        for item in &self.vectors {
            let [x, y, z] = rows.get_array(item.row);
            scatter::<L, N, 3>(to, item, 0, [x, y, z, zero]);
        }
        for (item, after) in &self.padded[0] {
            let [x, y, z] = rows.get_array(item.row);
            scatter::<L, N, 4>(to, item, 0, [x, y, z, in_lanes(after)]);
        }
        for (item, before) in &self.padded[1] {
            let [x, y, z] = rows.get_array(item.row);
            scatter::<L, N, 4>(to, item, 1, [in_lanes(before), x, y, z]);
        }
        for item in &self.rotations {
            scatter::<L, N, 4>(to, item, 0, rows.get_array(item.row));
        }
    }

    /// Stores a blend from what the data holds.
    #[inline(always)]
    pub fn blend<L: Lane8>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>, weight: L) {
        let zero = L::splat(0.0);
        let is_partial = weight.below(1.0);
        for item in &self.floats {
            let old = gather::<L, N>(&sources::<N>(to.characters), item)[0];
            let new = rows.get(item.row);
            scatter::<L, N, 1>(to, item, 0, [L::select(is_partial, old.mix(new, weight), new), zero, zero, zero]);
        }
        for item in self.vectors.iter().chain(self.padded.iter().flatten().map(|(item, _)| item)) {
            let [x, y, z, _] = gather::<L, N>(&sources::<N>(to.characters), item);
            let new = V3::from_array(rows.get_array(item.row));
            let v = V3::select(is_partial, V3::new(x, y, z).mix(new, weight), new);
            scatter::<L, N, 3>(to, item, 0, [v.x, v.y, v.z, zero]);
        }
        for item in &self.rotations {
            let old = Q::from_array(gather::<L, N>(&sources::<N>(to.characters), item)).normalized();
            let new = Q::from_array(rows.get_array(item.row));
            scatter::<L, N, 4>(to, item, 0, Q::select(is_partial, old.slerp(new, weight), new).to_array());
        }
    }
}

#[inline(always)]
fn broadcast<L: Lane8, const W: usize>(moves: &[Move<1>], data: &[f32], rows: &mut Rows<'_, L>) {
    for &Move { row, offsets: [offset] } in moves {
        let floats = &data[offset as usize..offset as usize + W];
        let mut value = [L::splat(0.0); W];
        for i in 0..W {
            value[i] = L::splat(floats[i]);
        }
        rows.set_array(row, value);
    }
}

#[inline(always)]
fn in_lanes<L: Lane8, const N: usize>(floats: &[f32; N]) -> L {
    let mut row = [0.0; LANES];
    for lane in 0..LANES {
        row[lane] = floats[lane % N];
    }
    L::load(&kinerig_math::Row(row))
}

/// Each lane's data. Spare lanes repeat the first.
#[inline(always)]
fn sources<'a, const N: usize>(characters: &'a [&mut [f32]]) -> [&'a [f32]; LANES] {
    let mut sources = [&*characters[0]; LANES];
    if N == 1 {
        for lane in 1..LANES {
            sources[lane] = &characters[if lane < characters.len() { lane } else { 0 }][..characters[0].len()];
        }
    }
    sources
}

/// Where four floats start that are `back` before a lane's offset, within data of this length.
#[inline(always)]
fn start<const N: usize>(item: &Move<N>, lane: usize, back: u32, length: usize) -> usize {
    assert!(length >= PADDING);
    (item.offsets[lane % N] as usize).wrapping_sub(back as usize).min(length - PADDING)
}

#[inline(always)]
fn gather<L: Lane8, const N: usize>(sources: &[&[f32]; LANES], item: &Move<N>) -> [L; 4] {
    let mut quads = [[0.0; 4]; LANES];
    for (lane, source) in sources.iter().enumerate() {
        let start = start(item, lane, 0, source.len());
        quads[L::quad_of(lane)].copy_from_slice(&source[start..start + 4]);
    }
    L::from_quads(&quads)
}

/// Writes the first `W` components, from `back` floats before the offsets. Where they are not finite, an added joint
/// takes its rest pose and all else stays.
#[inline(always)]
fn scatter<L: Lane8, const N: usize, const W: usize>(
    to: &mut Destination<'_, '_>,
    item: &Move<N>,
    back: u32,
    mut value: [L; 4],
) {
    let mut sum = value[0];
    for &component in &value[1..W] {
        sum = sum + component;
    }
    let is_finite = sum.is_finite();
    // Either turns −0 into +0, so that equal results have equal bits.
    if to.flushes {
        for component in &mut value[..W] {
            *component = component.flushed();
        }
    } else {
        for component in &mut value[..W] {
            *component = *component + 0.0;
        }
    }
    let quads = L::to_quads(value);
    let lanes = if N == 1 { to.characters.len().min(LANES) } else { LANES };
    if L::all(is_finite) {
        for lane in 0..lanes {
            let data = &mut *to.characters[if N == 1 { lane } else { 0 }];
            let start = start(item, lane, back, data.len());
            data[start..start + W].copy_from_slice(&quads[L::quad_of(lane)][..W]);
        }
    } else {
        // A copy, so that only this rare path needs the quads in memory.
        let quads = { quads };
        for lane in 0..lanes {
            let data = &mut *to.characters[if N == 1 { lane } else { 0 }];
            let floats = &quads[L::quad_of(lane)][..W];
            let start = start(item, lane, back, data.len());
            put(data, start, floats, L::mask_bits(is_finite) >> lane & 1 != 0, to.added);
        }
    }
    if N == 1 {
        to.prefetch.advance();
    }
}

#[cold]
#[inline(never)]
fn put(data: &mut [f32], offset: usize, floats: &[f32], is_finite: bool, added: &AddedJoints) {
    let rest = || offset.checked_sub(added.offset).and_then(|at| added.rest.get(at..at + floats.len()));
    let floats = if is_finite { floats } else { rest().unwrap_or_default() };
    data[offset..][..floats.len()].copy_from_slice(floats);
}
