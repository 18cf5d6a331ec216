//! Moves values between characters' own data and rows, transposing only what a pass touches.

use std::collections::HashSet;

use bytemuck::Zeroable;
use kinerig_math::{Lane, Prefetch, Q, Rows, V3, WIDTH};

#[derive(Clone, Copy)]
pub struct Move {
    pub row: u32,
    /// In floats, into a character's data, which ends in padding so that four can be read at any offset.
    pub offset: u32,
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
}

#[derive(Default)]
pub struct Moves {
    floats: Vec<Move>,
    vectors: Vec<Move>,
    /// Translations and then scales that are stored four floats wide, each with the float after or before it.
    padded: [Vec<(Move, f32)>; 2],
    rotations: Vec<Move>,
}

impl Moves {
    pub fn push(&mut self, width: usize, item: Move) {
        match width {
            1 => self.floats.push(item),
            3 => self.vectors.push(item),
            _ => self.rotations.push(item),
        }
    }

    /// Widens the stores of added joints' vectors into their rotations, since four floats take one instruction and
    /// three take two. That needs a rotation that is stored here, afterwards, or is not among `stored` at all.
    pub fn pad(&mut self, added: &AddedJoints, stored: &HashSet<u32>) {
        let here: HashSet<u32> = self.rotations.iter().map(|item| item.offset).collect();
        self.vectors.retain(|&item| {
            let Some(at) = (item.offset as usize).checked_sub(added.offset).filter(|&at| at < added.rest.len()) else {
                return true;
            };
            let is_scale = at % 10 != 0;
            let rotation = item.offset - at as u32 % 10 + 3;
            let can_pad = here.contains(&rotation) || !stored.contains(&rotation);
            if can_pad {
                self.padded[usize::from(is_scale)].push((item, added.rest[if is_scale { at - 1 } else { at + 3 }]));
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
    pub fn load<L: Lane>(&self, characters: &[&mut [f32]], rows: &mut Rows<'_, L>) {
        let sources = sources::<L>(characters);
        for item in &self.floats {
            rows.set(item.row, gather::<L>(&sources, item.offset)[0]);
        }
        for item in &self.vectors {
            let [x, y, z, _] = gather::<L>(&sources, item.offset);
            rows.set_array(item.row, [x, y, z]);
        }
        for item in &self.rotations {
            rows.set_array(item.row, gather::<L>(&sources, item.offset));
        }
    }

    #[inline(always)]
    pub fn store<L: Lane>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>) {
        // With a known count and equal lengths, the loop over lanes unrolls and checks its bounds once.
        let length = to.characters[0].len();
        if let (Ok([a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]), WIDTH) =
            (<&mut [_; WIDTH]>::try_from(&mut *to.characters), L::WIDTH)
        {
            macro_rules! trimmed {
                ($($data:ident)*) => { [$(&mut $data[..length]),*] };
            }
            let characters = &mut trimmed!(a b c d e f g h i j k l m n o p);
            self.store_each(&mut Destination { characters, added: to.added, prefetch: to.prefetch }, rows);
        } else {
            self.store_each(to, rows);
        }
    }

    #[inline(always)]
    pub fn store_each<L: Lane>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>) {
        let zero = L::splat(0.0);
        for item in &self.floats {
            scatter::<L, 1>(to, item.offset, [rows.get(item.row), zero, zero, zero]);
        }
        for item in &self.vectors {
            let [x, y, z] = rows.get_array(item.row);
            scatter::<L, 3>(to, item.offset, [x, y, z, zero]);
        }
        for &(item, after) in &self.padded[0] {
            let [x, y, z] = rows.get_array(item.row);
            scatter::<L, 4>(to, item.offset, [x, y, z, L::splat(after)]);
        }
        for &(item, before) in &self.padded[1] {
            let [x, y, z] = rows.get_array(item.row);
            scatter::<L, 4>(to, item.offset - 1, [L::splat(before), x, y, z]);
        }
        for item in &self.rotations {
            scatter::<L, 4>(to, item.offset, rows.get_array(item.row));
        }
    }

    /// Stores a blend from what the data holds.
    #[inline(always)]
    pub fn blend<L: Lane>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>, weight: L) {
        let zero = L::splat(0.0);
        let is_partial = weight.below(1.0);
        for item in &self.floats {
            let old = gather::<L>(&sources::<L>(to.characters), item.offset)[0];
            let new = rows.get(item.row);
            scatter::<L, 1>(to, item.offset, [L::select(is_partial, old.mix(new, weight), new), zero, zero, zero]);
        }
        for item in self.vectors.iter().chain(self.padded.iter().flatten().map(|(item, _)| item)) {
            let [x, y, z, _] = gather::<L>(&sources::<L>(to.characters), item.offset);
            let new = V3::from_array(rows.get_array(item.row));
            let v = V3::select(is_partial, V3::new(x, y, z).mix(new, weight), new);
            scatter::<L, 3>(to, item.offset, [v.x, v.y, v.z, zero]);
        }
        for item in &self.rotations {
            let old = Q::from_array(gather::<L>(&sources::<L>(to.characters), item.offset)).normalized();
            let new = Q::from_array(rows.get_array(item.row));
            scatter::<L, 4>(to, item.offset, Q::select(is_partial, old.slerp(new, weight), new).to_array());
        }
    }
}

/// Each lane's data. Spare lanes repeat the first.
#[inline(always)]
fn sources<'a, L: Lane>(characters: &'a [&mut [f32]]) -> [&'a [f32]; WIDTH] {
    let mut sources = [&*characters[0]; WIDTH];
    for lane in 1..L::WIDTH {
        sources[lane] = &characters[if lane < characters.len() { lane } else { 0 }][..characters[0].len()];
    }
    sources
}

#[inline(always)]
fn gather<L: Lane>(sources: &[&[f32]; WIDTH], offset: u32) -> [L; 4] {
    let offset = offset as usize;
    let mut quads = L::Quads::zeroed();
    for (lane, source) in sources[..L::WIDTH].iter().enumerate() {
        quads.as_mut()[L::quad_of(lane)].copy_from_slice(&source[offset..offset + 4]);
    }
    L::from_quads(&quads)
}

/// Writes the first `N` components. Where they are not finite, an added joint takes its rest pose and all else stays.
#[inline(always)]
fn scatter<L: Lane, const N: usize>(to: &mut Destination<'_, '_>, offset: u32, mut value: [L; 4]) {
    let offset = offset as usize;
    let mut sum = value[0];
    for &component in &value[1..N] {
        sum = sum + component;
    }
    let finite = L::mask_bits(sum.is_finite());
    // Adding zero turns −0 and denormals into +0, so that equal results have equal bits.
    for component in &mut value[..N] {
        *component = *component + 0.0;
    }
    let quads = L::to_quads(value);
    if finite == (1 << L::WIDTH) - 1 {
        for (lane, data) in to.characters.iter_mut().take(L::WIDTH).enumerate() {
            data[offset..offset + N].copy_from_slice(&quads.as_ref()[L::quad_of(lane)][..N]);
        }
    } else {
        let rest = offset.checked_sub(to.added.offset).and_then(|at| to.added.rest.get(at..at + N));
        // A copy, so that only this rare path needs the quads in memory.
        let quads = { quads };
        for (lane, data) in to.characters.iter_mut().take(L::WIDTH).enumerate() {
            let floats = if finite >> lane & 1 != 0 { Some(&quads.as_ref()[L::quad_of(lane)][..N]) } else { rest };
            put(data, offset, floats.unwrap_or_default());
        }
    }
    if L::WIDTH > 1 {
        to.prefetch.advance();
    }
}

#[cold]
#[inline(never)]
fn put(data: &mut [f32], offset: usize, floats: &[f32]) {
    data[offset..][..floats.len()].copy_from_slice(floats);
}
