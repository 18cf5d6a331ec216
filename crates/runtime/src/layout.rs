//! Where things are in a character's data: one array of floats that starts with its pose.

use std::ops::Range;

use foldhash::HashMap;
use kinerig_anim::{Joint, Morph, Transform};
use kinerig_math::hash;

use crate::executor::transfer::PADDING;

/// Fields have keys made from the rig's own names, so that data carries over to an edited rig or a later release.
#[derive(Default)]
pub struct Layout {
    /// The data of a new character.
    pub initial: Vec<f32>,
    pub fields: Vec<(u64, Range<usize>)>,
    by_key: HashMap<u64, usize>,
    keys: FieldKeys,
}

/// Turns the names of fields into keys. The key of a name that comes again counts up from the first.
#[derive(Default)]
pub struct FieldKeys {
    repeats: HashMap<u64, u64>,
}

impl FieldKeys {
    pub fn key_for(&mut self, name: &str) -> u64 {
        let first = hash(name.as_bytes());
        let repeats = self.repeats.entry(first).or_default();
        *repeats += 1;
        first.wrapping_add(*repeats - 1)
    }
}

impl Layout {
    /// Gives the new field's offset.
    pub fn add(&mut self, name: &str, initial: &[f32]) -> u32 {
        let offset = self.initial.len();
        self.initial.extend_from_slice(initial);
        self.name(name, offset..offset + initial.len());
        offset as u32
    }

    /// Appends `count` zeros and gives their offset. [`Layout::name`] can make fields of them later.
    pub fn reserve(&mut self, count: usize) -> u32 {
        self.initial.resize(self.initial.len() + count, 0.0);
        (self.initial.len() - count) as u32
    }

    /// Makes a field of floats that are there already.
    pub fn name(&mut self, name: &str, floats: Range<usize>) {
        let key = self.keys.key_for(name);
        self.by_key.insert(key, self.fields.len());
        self.fields.push((key, floats));
    }

    pub fn find(&self, key: u64, width: usize) -> Option<Range<usize>> {
        Some(self.fields[*self.by_key.get(&key)?].1.clone()).filter(|floats| floats.len() == width)
    }

    /// Finishes the layout, with its padding.
    pub fn padded(mut self) -> Self {
        self.initial.extend([0.0; PADDING]);
        Self { keys: FieldKeys::default(), ..self }
    }
}

/// The offsets of what every character has.
pub struct BuiltinOffsets {
    /// The working morph weights.
    pub morphs: u32,
    /// The morph weights that the host set.
    pub host_morphs: u32,
    /// The time step, and after it the time and the level of detail.
    pub dt: u32,
    pub root: u32,
    pub root_motion: u32,
    /// The root's position and rotation as the rig last set them, and then the rounding error of each of those seven
    /// floats.
    pub last_root: u32,
}

impl BuiltinOffsets {
    pub fn new<'a>(joints: impl Iterator<Item = &'a Joint>, morphs: &[Morph], layout: &mut Layout) -> Self {
        for joint in joints {
            layout.add(&format!("joint {}", joint.name), &joint.rest.0);
        }
        let mut add_morphs = |kind: &str| {
            let offset = layout.initial.len() as u32;
            for morph in morphs {
                layout.add(&format!("{kind} {}", morph.name), &[morph.rest]);
            }
            offset
        };
        Self {
            morphs: add_morphs("morph"),
            host_morphs: add_morphs("host morph"),
            dt: layout.add("clock", &[0.0; 3]),
            root: layout.add("root", &Transform::IDENTITY.0),
            root_motion: layout.add("root motion", &Transform::IDENTITY.0),
            last_root: layout.add("root left", &[&Transform::IDENTITY.0[..7], &[0.0; 7]].concat()),
        }
    }
}
