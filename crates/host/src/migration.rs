//! Finds today's place for the fields of a snapshot or a recording of version 1.
//!
//! That version numbered the floats of a face operator's state. Every other field has the key that it had then.

use std::collections::HashMap;
use std::ops::Range;

use kinerig_runtime::{FieldKeys, Program};

/// For each operator, the fields that its numbered floats belong to, each with its count of floats.
const NUMBERED_FIELDS: [(&str, &[(&str, usize)]); 5] = [
    ("blink", &[("count", 1), ("age", 1), ("closure", 1), ("reflex", 1)]),
    (
        "eyes",
        &[
            ("axes", 9),
            ("from", 3),
            ("to", 3),
            ("is_shifting", 1),
            ("speed", 3),
            ("old_goal", 3),
            ("steps", 2),
            ("strokes", 2),
            ("glances", 2),
        ],
    ),
    (
        "lip-sync",
        &[
            ("has_begun", 1),
            ("id", 2),
            ("play", 1),
            ("is_playing", 1),
            ("time", 2),
            ("was_speaking", 1),
            ("fade", 2),
            ("from", 21),
            ("output", 21),
        ],
    ),
    ("speech-motion", &[("phrases", 1), ("age", 1), ("quiet", 1), ("choice", 1), ("springs", 8)]),
    ("emotion", &[("point", 2)]),
];

/// Where the keys that only version 1 had point in a character's data.
#[derive(Default)]
pub(crate) struct Migration(HashMap<u64, usize>);

impl Migration {
    pub fn from_version_1(program: &Program) -> Self {
        // Operators with no id may share a label, and then their keys count up in the same order in both versions.
        let mut keys = FieldKeys::default();
        let mut offsets = HashMap::new();
        for operator in &program.operators {
            let label = &operator.label;
            let fields = NUMBERED_FIELDS.iter().filter(|(kind, _)| *kind == operator.kind).flat_map(|(_, own)| *own);
            let mut first_number = 0;
            for &(name, count) in fields {
                let floats = program.layout.find(keys.key_for(&format!("state {label} {name}")), count);
                for (number, offset) in (first_number..).zip(floats.unwrap_or_default()) {
                    offsets.insert(keys.key_for(&format!("state {label} float {number} float")), offset);
                }
                first_number += count;
            }
        }
        Self(offsets)
    }

    /// The floats of a character's data that a stored field of `count` floats goes to.
    pub fn find(&self, program: &Program, key: u64, count: usize) -> Option<Range<usize>> {
        let migrated = || self.0.get(&key).filter(|_| count == 1).map(|&offset| offset..offset + 1);
        program.layout.find(key, count).or_else(migrated)
    }
}
