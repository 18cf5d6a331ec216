//! The parts of a character's data that a frame touches, which a crowd prefetches.

use std::ops::Range;

use kinerig_runtime::Program;

/// Levels of detail from this one up count as one.
const LEVELS: usize = 4;
/// Floats to a cache line.
const LINE: usize = 16;
/// A longer field, such as a pose's offsets during a transition, is mostly not in use. Only its start counts.
const MAX_WHOLE_FIELD: usize = 16 * LINE;
const START_OF_FIELD: usize = 2 * LINE;

/// For each level of detail, ranges of floats in order.
#[derive(Default)]
pub(crate) struct Footprint([Vec<Range<usize>>; LEVELS]);

impl Footprint {
    pub fn new(program: &Program) -> Self {
        let mut footprint = Self::default();
        for (lod, ranges) in (0..).zip(&mut footprint.0) {
            for (line, is_touched) in touched_floats(program, lod).chunks(LINE).enumerate() {
                let floats = line * LINE..line * LINE + is_touched.len();
                match ranges.last_mut() {
                    _ if !is_touched.contains(&true) => {}
                    Some(last) if last.end + LINE >= floats.start => last.end = floats.end,
                    _ => ranges.push(floats),
                }
            }
        }
        footprint
    }

    pub fn at(&self, lod: u32) -> &[Range<usize>] {
        &self.0[(lod as usize).min(LEVELS - 1)]
    }

    /// The most ranges that any level has.
    pub fn max_ranges(&self) -> usize {
        self.0.iter().fold(0, |most, ranges| most.max(ranges.len()))
    }
}

/// For each float of a plain frame's data, whether a frame at this level of detail is likely to touch it.
fn touched_floats(program: &Program, lod: u32) -> Vec<bool> {
    let mut is_touched = vec![true; program.schedule.plain_data(&program.layout.initial).len()];
    let mut set = |floats: Range<usize>, value: bool| is_touched.get_mut(floats).unwrap_or_default().fill(value);
    for (_, floats) in program.layout.fields.iter().filter(|(_, floats)| floats.len() > MAX_WHOLE_FIELD) {
        set(floats.start + START_OF_FIELD..floats.end, false);
    }
    for stage in &program.stages {
        for floats in &stage.resets {
            set(floats.start as usize..floats.end as usize, lod <= stage.lod);
        }
        for &(_, offset) in &stage.saved_joints {
            set(offset as usize..offset as usize + 10, lod <= stage.saved_joints_lod);
        }
    }
    for &(_, offset) in &program.saved_host_joints {
        set(offset as usize..offset as usize + 10, !program.sets_pose);
    }
    is_touched
}
