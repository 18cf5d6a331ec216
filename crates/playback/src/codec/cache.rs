//! Keeps what sampling has unpacked, since a clip is mostly sampled again between the same two frames.

use kinerig_math::{InstructionSet, Row};

use crate::pose::{Block, PoseRows};

/// The groups of eight tracks in one entry.
pub(super) const GROUPS: usize = 4;

const STILL_POSES: usize = 4;

/// The keys of eight tracks before and after a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyPairs {
    pub from: [Row; 3],
    pub to: [Row; 3],
    /// The time of the first key, and how much later the second is: infinitely, if there is none.
    pub start: Row,
    pub duration: Row,
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    /// Tells which tracks of which frame of which keys it holds. 0 is none.
    pub tag: u64,
    /// The bit at which the keys of the tracks after these begin.
    pub end: u32,
    pub groups: [KeyPairs; GROUPS],
}

/// What samples compressed joints: an instruction set, and a cache of unpacked keys. No result depends on either.
#[derive(Clone)]
pub struct Sampler {
    pub set: InstructionSet,
    /// A tag has one place, which its low bits give.
    entries: Box<[Entry]>,
    /// The poses that the constant tracks of recent keys give, and the first tag of those keys. They are replaced in turn.
    still_poses: [Box<[Block]>; STILL_POSES],
    still_tags: [u64; STILL_POSES],
    oldest_still: usize,
}

impl Sampler {
    /// Entries enough for the clips that one character plays at once. Each takes 1 KB, and holds a frame of 32 tracks.
    pub const FEW_ENTRIES: usize = 16;
    /// Enough for a few whole loops, and few enough to stay in the processor's second-level cache.
    const MAX_ENTRIES: usize = 256;

    /// With a cache of one entry.
    pub fn new(set: InstructionSet) -> Self {
        let entries = vec![Entry::default()].into();
        Self { set, entries, still_poses: Default::default(), still_tags: [0; STILL_POSES], oldest_still: 0 }
    }

    /// Grows the cache to at least so many entries, as far as that is of use, and for poses like `rest`.
    pub fn reserve(&mut self, entries: usize, rest: &PoseRows) {
        if self.still_poses[0].len() != rest.parts().0.len() {
            self.still_poses.fill(rest.parts().0.into());
            self.still_tags.fill(0);
        }
        let entries = entries.min(Self::MAX_ENTRIES).next_power_of_two();
        if entries > self.entries.len() {
            self.entries = vec![Entry::default(); entries].into();
        }
    }

    /// The pose without the animated tracks, of the keys whose first tag this is.
    #[inline(always)]
    pub(super) fn still_pose(&self, tag: u64) -> Option<&[Block]> {
        Some(&self.still_poses[self.still_tags.iter().position(|&own| own == tag)?])
    }

    #[inline(never)]
    pub(super) fn keep_still_pose(&mut self, tag: u64, pose: &[Block]) {
        let index = self.oldest_still % STILL_POSES;
        if self.still_poses[index].len() == pose.len() {
            self.still_poses[index].copy_from_slice(pose);
            self.still_tags[index] = tag;
            self.oldest_still = index + 1;
        }
    }

    /// The entry that holds a tag if any does. `count` is how many tags its keys have: those too long to stay in the
    /// cache keep to a few entries.
    #[inline(always)]
    pub(super) fn entry(&mut self, tag: u64, count: u64) -> &mut Entry {
        let entries = self.entries.len();
        let used = if count <= entries as u64 { entries } else { entries.min(Self::FEW_ENTRIES) };
        &mut self.entries[tag as usize & (used - 1)]
    }
}

impl Default for Sampler {
    #[cold]
    fn default() -> Self {
        Self::new(InstructionSet::BASELINE)
    }
}

#[cfg(test)]
mod tests {
    use kinerig_anim::{CollectVec, Joint, Skeleton, Transform};
    use kinerig_math::{Q, Random};

    use super::*;
    use crate::pose::Blocks;
    use crate::{CharacterAxes, Effort, SkeletonInfo, compress_poses};

    #[test]
    fn what_was_sampled_before_changes_no_bit() {
        const JOINTS: usize = 40;
        let mut random = Random(5);
        let joints = (0..JOINTS).map(|index| Joint::new(index.to_string(), None, Transform::IDENTITY)).collect_vec();
        let skeleton = Skeleton::new(joints, Vec::new()).unwrap();
        let rest = skeleton.rest_pose();
        let skeleton_info = SkeletonInfo::new(skeleton, CharacterAxes::default(), |_| None);
        let mut turned = |_| {
            let rotation = Q::from_array([(); 4].map(|()| random.normal())).normalized();
            Transform::IDENTITY.with_rotation(rotation.into())
        };
        let poses = (0..46).map(|_| (0..JOINTS).map(&mut turned).collect_vec()).collect_vec();
        let compress = |(first, count): (usize, usize)| {
            // The first joints are constant.
            let pose = |pose: usize| [&poses[first][..5], &poses[first + pose][5..]].concat();
            compress_poses(&skeleton_info, &pose, &[count], 1e-3, Effort::Quick)
        };
        let clips = [(0, 40), (40, 5), (41, 5), (42, 2), (43, 2), (44, 2)].map(compress);

        for entries in [1, Sampler::FEW_ENTRIES, Sampler::MAX_ENTRIES] {
            let mut sampler = Sampler::new(InstructionSet::best());
            sampler.reserve(entries, &PoseRows::new(&rest, 0));
            let [mut found, mut expected] = [(); 2].map(|()| PoseRows::new(&rest, 0));
            for _ in 0..300 {
                let keys = &clips[random.below(clips.len())];
                let time = random.below(160) as f64 / 4.0;
                found.floats_mut().fill(0.5);
                found.wanted = Blocks::containing([random.below(JOINTS)].into_iter());
                keys.sample(&mut sampler, time + 0.1, &mut found);
                found.wanted = Blocks::default();
                keys.sample(&mut sampler, time, &mut found);
                keys.sample(&mut Sampler::default(), time, &mut expected);
                assert_eq!(found.floats(), expected.floats(), "at {time}, with {entries} entries");
            }
        }
    }
}
