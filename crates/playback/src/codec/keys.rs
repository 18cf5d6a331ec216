//! The compressed joints of a clip or a database, and sampling them.

use kinerig_math::{InstructionSet, Lane16, WIDTH, wide};

use super::placement::{Placement, add_placements, next_group};
use super::segment::{Cursor, Segment, from_rodrigues, interpolate_rotations};
use crate::joint_map::JointMap;
use crate::pose::{Block, PoseRows};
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

/// How many floats so many constant tracks take. They are read sixteen at a time, so zeros follow the last.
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
    placements: std::sync::Arc<[Placement]>,
    animated_placements: usize,
}

impl Keys {
    pub(super) fn new(stored: StoredKeys, map: &JointMap) -> Self {
        let (animated, constant) = stored.joints.split_at(stored.animated.iter().sum::<u32>() as usize);
        let mut placements = Vec::with_capacity(WIDTH);
        add_placements(&mut placements, stored.animated, animated, map);
        let animated_placements = placements.len();
        add_placements(&mut placements, stored.constant, constant, map);
        Self { stored, map: map.clone(), placements: placements.into(), animated_placements }
    }

    /// Keys that have no track.
    pub(crate) fn at_rest(map: &JointMap) -> Self {
        Self::new(StoredKeys::default(), map)
    }

    /// Overwrites the joints of `out` with the pose at `time`. Outside the keys it gives the first or last.
    #[inline]
    pub fn sample(&self, set: InstructionSet, time: f64, out: &mut PoseRows) {
        decode(set, self, time, out);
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
fn load<L: Lane16>(floats: &[f32], first: usize) -> L {
    L::load(&bytemuck::pod_read_unaligned(bytemuck::cast_slice(&floats[first..first + WIDTH])))
}

#[inline(always)]
fn write_rotations<L: Lane16>(components: [L; 4], placements: &[Placement], map: &JointMap, blocks: &mut [Block]) {
    let components = placements[0].converted(components, map);
    for placement in placements {
        placement.write(components, blocks);
    }
}

#[inline(always)]
fn write_vectors<L: Lane16>(components: [L; 3], placements: &[Placement], map: &JointMap, blocks: &mut [Block]) {
    for placement in placements {
        placement.write(placement.converted(components, map), blocks);
    }
}

wide! {
    fn decode(keys: &'a Keys, time: f64, out: &'a mut PoseRows) {
        let Keys { stored, map, .. } = keys;
        let wanted = out.wanted;
        let blocks = out.parts_mut().0;
        let (mut animated, mut constant) = keys.placements.split_at(keys.animated_placements);
        let tracks = stored.animated.iter().sum::<u32>() as usize;
        let cursor = Cursor::new::<L>(&stored.segments, &stored.data, tracks, time).filter(|_| tracks > 0);
        // Finding keys is a long chain of latencies, so it is begun before the work that comes first.
        let mut start = None;
        if let Some(mut cursor) = cursor {
            start = Some((cursor.locate::<L>(0), cursor));
        }

        for (index, (block, rest)) in blocks.iter_mut().zip(map.0.rest.parts().0).enumerate() {
            if wanted.has(index) {
                for row in 0..block.len() {
                    // The barrier keeps the copy from becoming a call.
                    block[row] = L::load(&rest[row]).scheduling_barrier().to_row();
                }
            }
        }

        let floats = &*stored.constants;
        let count = stored.constant.iter().sum::<u32>() as usize;
        let mut first = 0;
        while let Some((rotations, vectors)) = next_group(&mut constant) {
            let x = load::<L>(floats, first);
            let y = load::<L>(floats, first + count);
            let z = load::<L>(floats, first + 2 * count);
            if !rotations.is_empty() {
                write_rotations([x, y, z, load::<L>(floats, first + 3 * count)], rotations, map, blocks);
            }
            write_vectors([x, y, z], vectors, map, blocks);
            first += WIDTH;
        }

        let Some((mut places, mut cursor)) = start else { return };
        let mut first = 0;
        while let Some((rotations, vectors)) = next_group(&mut animated) {
            let [from, to] = cursor.unpack::<L>(first, &places);
            let fraction = L::load(&places.fraction);
            first += WIDTH;
            if first < tracks {
                places = cursor.locate::<L>(first);
            }
            if !vectors.is_empty() {
                write_vectors(from.mix(to, fraction).to_array(), vectors, map, blocks);
            }
            if !rotations.is_empty() {
                let rotation = interpolate_rotations(from_rodrigues(from), from_rodrigues(to), fraction);
                write_rotations(rotation.to_array(), rotations, map, blocks);
            }
        }
    }
}
