//! One vertex's skin weights.

use kinerig_anim::Influence;

pub const MAX_INFLUENCES: usize = 8;

/// Positive weights on different bones, which sum to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Weights {
    bones: [u16; MAX_INFLUENCES],
    values: [f32; MAX_INFLUENCES],
    len: u8,
}

impl Weights {
    pub fn single(bone: usize) -> Self {
        let mut weights = Self::default();
        weights.push(bone, 1.0);
        weights
    }

    /// The `limit` heaviest bones, scaled to sum to 1. A bone may come several times.
    pub fn heaviest(all: impl IntoIterator<Item = (usize, f32)>, limit: usize) -> Self {
        let mut merged: Vec<(usize, f32)> = Vec::new();
        for (bone, weight) in all.into_iter().filter(|(_, weight)| *weight > 0.0) {
            match merged.iter_mut().find(|(other, _)| *other == bone) {
                Some((_, sum)) => *sum += weight,
                None => merged.push((bone, weight)),
            }
        }
        merged.sort_by(|a, b| b.1.total_cmp(&a.1));
        merged.truncate(limit.min(MAX_INFLUENCES));
        let mut weights = Self::default();
        let sum = merged.iter().map(|(_, weight)| weight).sum::<f32>();
        merged.into_iter().for_each(|(bone, weight)| weights.push(bone, weight / sum));
        weights
    }

    #[inline(always)]
    pub(super) fn push(&mut self, bone: usize, weight: f32) {
        self.bones[usize::from(self.len)] = bone as u16;
        self.values[usize::from(self.len)] = weight;
        self.len += 1;
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, f32)> + Clone {
        self.bones.iter().zip(&self.values).take(self.len.into()).map(|(&bone, &weight)| (bone.into(), weight))
    }

    #[inline(always)]
    pub fn of(&self, bone: usize) -> f32 {
        self.iter().find(|(own, _)| *own == bone).map_or(0.0, |(_, weight)| weight)
    }

    /// The two heaviest bones, or the only one twice.
    pub fn two_heaviest(&self) -> [usize; 2] {
        let two: Vec<usize> = Self::heaviest(self.iter(), 2).iter().map(|(bone, _)| bone).collect();
        [two[0], two[two.len() - 1]]
    }

    /// Gives `bone` this weight, and scales the others down to make room.
    pub fn with_added_bone(&self, bone: usize, weight: f32, limit: usize) -> Self {
        Self::heaviest(self.iter().map(|(own, old)| (own, old * (1.0 - weight))).chain([(bone, weight)]), limit)
    }

    /// `count` influences of a skin, which numbers the bones as `bone_of` says.
    pub fn influences(&self, count: usize, mut bone_of: impl FnMut(usize) -> usize) -> Vec<Influence> {
        let own = self.iter().map(|(bone, weight)| Influence { bone: bone_of(bone) as u32, weight });
        own.chain(std::iter::repeat(Influence::default())).take(count).collect()
    }
}
