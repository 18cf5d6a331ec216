//! The characters that run together.

use kinerig_math::LANES;

use crate::character::{Activity, Character};

/// A character, and its place in the crowd.
pub(crate) struct Member<'a> {
    pub index: usize,
    pub character: &'a mut Character,
    /// Where its matrices go, if any are wanted.
    pub matrices: &'a mut [f32],
}

/// At most one character for each lane.
#[derive(Default)]
pub(crate) struct Group<'a> {
    members: [Option<Member<'a>>; LANES],
    len: usize,
}

impl<'a> Group<'a> {
    pub fn of(member: Member<'a>) -> Self {
        let mut group = Self::default();
        group.push(member);
        group
    }

    pub fn push(&mut self, member: Member<'a>) {
        self.members[self.len] = Some(member);
        self.len += 1;
    }

    fn pop(&mut self) -> Option<Member<'a>> {
        self.len = self.len.checked_sub(1)?;
        self.members[self.len].take()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members[..self.len].iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Member<'a>> {
        self.members[..self.len].iter_mut().flatten()
    }
}

/// Levels of detail from this one up are grouped together.
const LEVELS: usize = 8;

/// Sorts characters into groups of one level of detail as they come, with no memory of its own. Those that are left at
/// the end fill groups of neighbouring levels.
pub(crate) struct Groups<'a, I> {
    members: I,
    /// One for each level, and one for the characters that only interpolate.
    open: [Group<'a>; LEVELS + 1],
}

impl<'a, I: Iterator<Item = Member<'a>>> Groups<'a, I> {
    pub fn new(members: I) -> Self {
        Self { members, open: Default::default() }
    }

    /// The most groups that are still to come, rounded down.
    pub fn remaining(&self) -> usize {
        self.members.size_hint().1.unwrap_or(0) / LANES
    }

    pub fn next(&mut self) -> Option<Group<'a>> {
        for member in &mut self.members {
            let group = &mut self.open[match member.character.activity {
                Activity::Plain | Activity::Update => (member.character.running_lod as usize).min(LEVELS - 1),
                Activity::Interpolate | Activity::Sleep => LEVELS,
            }];
            group.push(member);
            if group.len == LANES {
                return Some(std::mem::take(group));
            }
        }
        let mut mixed = Group::default();
        let left = self.open.iter_mut().flat_map(|group| std::iter::from_fn(|| group.pop()));
        left.take(LANES).for_each(|member| mixed.push(member));
        (mixed.len > 0).then_some(mixed)
    }
}
