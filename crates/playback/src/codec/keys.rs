//! The compressed joints of a clip or a database, and sampling them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kinerig_math::{LANES, Lane8, Row, V3, WIDTH, narrow, phase};

use super::cache::{GROUPS, KeyPairs, Sampler};
use super::placement::{Group, Placement, add_placements};
use super::segment::{Cursor, Segment, frame_count, from_rodrigues, interpolate_rotations};
use crate::joint_map::JointMap;
use crate::pose::{Blocks, PoseRows};
use crate::storage::{Reader, SharedArray, Writer};

/// No stored constant is larger.
pub(super) const MAX_VALUE: f32 = 1e18;

/// What a file holds.
#[derive(Clone, Default)]
pub(super) struct StoredKeys {
    /// How many rotations, translations and scales are animated, and how many are constant.
    pub animated: [u32; 3],
    pub constant: [u32; 3],
    /// The joint of each track, with the animated ones first.
    pub joints: SharedArray<u32>,
    pub constants: SharedArray<f32>,
    pub segments: SharedArray<Segment>,
    pub data: SharedArray<u8>,
}

/// How many floats so many constant tracks take. Zeros follow the last, so that sixteen can be read at a time.
pub(super) fn padded_constants(counts: [u32; 3]) -> u64 {
    let tracks: u64 = counts.into_iter().map(u64::from).sum();
    let padded = |count: u64| count.next_multiple_of(WIDTH as u64);
    (2 * tracks + padded(tracks)).max(3 * tracks + padded(counts[0].into()))
}

impl StoredKeys {
    fn is_valid(&self, joints: usize) -> bool {
        let total = |counts: [u32; 3]| counts.into_iter().map(u64::from).sum::<u64>();
        let constant = total(self.constant);
        let squared_length =
            |track: usize| self.constants.iter().skip(track).step_by(constant as usize).take(4).map(|x| x * x);
        total(self.animated) + constant == self.joints.len() as u64
            && padded_constants(self.constant) == self.constants.len() as u64
            && self.joints.iter().all(|&joint| (joint as usize) < joints)
            && self.constants.iter().all(|value| value.abs() <= MAX_VALUE)
            && (0..self.constant[0] as usize).all(|track| (squared_length(track).sum::<f32>() - 1.0).abs() < 1e-3)
    }
}

/// Compressed joint animation, mapped to a host's skeleton. A clone shares its data.
#[derive(Clone)]
pub struct Keys {
    stored: StoredKeys,
    map: JointMap,
    /// Those of the animated tracks, and then those of the constant ones.
    placements: Arc<[Placement]>,
    animated_placements: usize,
    /// The tags of its entries in a [`Sampler`]'s cache, which no other keys have: the first, and how many.
    first_tag: u64,
    tags: u64,
}

impl Keys {
    pub(super) fn new(stored: StoredKeys, map: &JointMap) -> Self {
        let (animated, constant) = stored.joints.split_at(stored.animated.iter().sum::<u32>() as usize);
        let mut placements = Vec::with_capacity(32);
        add_placements(&mut placements, stored.animated, animated, map);
        let animated_placements = placements.len();
        add_placements(&mut placements, stored.constant, constant, map);
        static NEXT_TAG: AtomicU64 = AtomicU64::new(1);
        let tags = frame_count(&stored.segments) * animated.len().div_ceil(GROUPS * LANES) as u64;
        let first_tag = NEXT_TAG.fetch_add(tags.max(1), Ordering::Relaxed);
        Self { stored, map: map.clone(), placements: placements.into(), animated_placements, first_tag, tags }
    }

    /// Keys that have no track.
    pub(crate) fn at_rest(map: &JointMap) -> Self {
        Self::new(StoredKeys::default(), map)
    }

    /// Overwrites the joints of `out` with the pose at `time`. Outside the keys it gives the first or last.
    #[inline]
    pub fn sample(&self, sampler: &mut Sampler, time: f64, out: &mut PoseRows) {
        decode(sampler.set, self, sampler, time, out);
    }

    /// The same data, to play on the host that `map` takes the stored joints to.
    pub fn mapped(&self, map: &JointMap) -> Self {
        Self::new(self.stored.clone(), map)
    }

    pub(crate) fn map(&self) -> &JointMap {
        &self.map
    }

    /// Whether it has a track for a stored joint.
    pub fn moves(&self, joint: usize) -> bool {
        self.stored.joints.contains(&(joint as u32))
    }

    /// The size of its arrays.
    pub fn bytes(&self) -> usize {
        let StoredKeys { joints, constants, segments, data, .. } = &self.stored;
        let tables = size_of_val(&**joints) + size_of_val(&**constants) + size_of_val(&**segments);
        tables + data.len() + size_of_val(&*self.placements)
    }

    /// Writes the stored joints' data, whatever they are mapped to.
    pub fn write(&self, writer: &mut Writer) {
        let stored = &self.stored;
        writer.value(&[stored.animated, stored.constant]);
        writer.array(&stored.joints);
        writer.array(&stored.constants);
        writer.array(&stored.segments);
        writer.array(&stored.data);
    }

    /// Reads keys in place. It does not look at the segments, since sampling gives a finite pose for any bytes there.
    pub fn read(reader: &mut Reader, map: &JointMap) -> Option<Self> {
        let [animated, constant] = reader.value()?;
        let joints = reader.array()?;
        let constants = reader.array()?;
        let segments = reader.array()?;
        let data = reader.array()?;
        let stored = StoredKeys { animated, constant, joints, constants, segments, data };
        stored.is_valid(map.0.joints.len()).then(|| Self::new(stored, map))
    }
}

#[inline(always)]
fn load<L: Lane8>(floats: &[f32; LANES]) -> L {
    L::load(&Row(*floats))
}

#[inline(always)]
fn load_vector<L: Lane8>([x, y, z]: &[Row; 3]) -> V3<L> {
    V3::new(L::load(x), L::load(y), L::load(z))
}

impl Keys {
    #[inline(always)]
    fn write_constants<L: Lane8>(&self, rows: &mut [Row]) {
        let floats = &*self.stored.constants;
        let count = self.stored.constant.iter().sum::<u32>() as usize;
        let mut placements = &self.placements[self.animated_placements..];
        let rows_of = |component: usize| floats[component * count..].as_chunks::<LANES>().0;
        let mut fourths = rows_of(3).iter();
        for ((x, y), z) in rows_of(0).iter().zip(rows_of(1)).zip(rows_of(2)) {
            let Some(group) = Group::take(&mut placements) else { return };
            if let Some(w) = fourths.next() {
                group.write_rotations::<L>([load(x), load(y), load(z), load(w)], &self.map, rows);
            }
            group.write_vectors::<L>([load(x), load(y), load(z)], &self.map, rows);
        }
    }

    #[inline(always)]
    fn write_animated<L: Lane8>(&self, sampler: &mut Sampler, time: f64, wanted: Blocks, rows: &mut [Row]) {
        let stored = &self.stored;
        let tracks = stored.animated.iter().sum::<u32>() as usize;
        let Some(cursor) = Cursor::new::<L>(&stored.segments, &stored.data, tracks, time) else { return };
        let mut placements = &self.placements[..self.animated_placements];
        let entries = tracks.div_ceil(GROUPS * LANES);
        let first_tag = self.first_tag + cursor.frame_index() * entries as u64;
        let mut bit = 0;
        for index in 0..entries {
            let tag = first_tag + index as u64;
            let entry = sampler.entry(tag, self.tags);
            if entry.tag != tag {
                entry.tag = tag;
                entry.end = phase!(L, cursor.unpack::<L>(index * GROUPS * LANES, bit, &mut entry.groups));
            }
            bit = entry.end;
            for pairs in &entry.groups {
                let Some(group) = Group::take(&mut placements) else { return };
                if group.touches(wanted) {
                    self.interpolate::<L>(pairs, cursor.position, group, rows);
                }
            }
        }
    }

    #[inline(always)]
    fn interpolate<L: Lane8>(&self, pairs: &KeyPairs, position: f32, group: Group<'_>, rows: &mut [Row]) {
        let fraction = (L::splat(position) - L::load(&pairs.start)) / L::load(&pairs.duration);
        let fraction = fraction.clamp(L::splat(0.0), L::splat(1.0));
        if !group.rotations.is_empty() {
            let from = from_rodrigues(load_vector::<L>(&pairs.from));
            let to = from_rodrigues(load_vector::<L>(&pairs.to));
            group.write_rotations(interpolate_rotations(from, to, fraction).to_array(), &self.map, rows);
        }
        if !group.vectors.is_empty() {
            let vector = load_vector::<L>(&pairs.from).mix(load_vector(&pairs.to), fraction);
            group.write_vectors(vector.to_array(), &self.map, rows);
        }
    }
}

narrow! {
    fn decode(keys: &'a Keys, sampler: &'a mut Sampler, time: f64, out: &'a mut PoseRows) {
        let wanted = out.wanted;
        let blocks = out.parts_mut().0;
        let still_pose = sampler.still_pose(keys.first_tag);
        for (index, (block, rest)) in blocks.iter_mut().zip(still_pose.unwrap_or(keys.map.0.rest.parts().0)).enumerate() {
            if wanted.has(index) {
                let block: &mut [Row; 20] = bytemuck::cast_mut(block);
                let rest: &[Row; 20] = bytemuck::cast_ref(rest);
                for row in 0..block.len() {
                    // The barrier keeps the copy from becoming a call.
                    block[row] = L::load(&rest[row]).scheduling_barrier().to_row();
                }
            }
        }
        if still_pose.is_none() && keys.animated_placements < keys.placements.len() {
            keys.write_constants::<L>(bytemuck::cast_slice_mut(blocks));
            if wanted == Blocks::default() {
                sampler.keep_still_pose(keys.first_tag, blocks);
            }
        }
        keys.write_animated::<L>(sampler, time, wanted, bytemuck::cast_slice_mut(blocks));
    }
}
