//! Stages fade in and out as the level of detail changes.

use kinerig_math::Q;

use crate::layout::Layout;
use crate::program::{Program, Stage};

/// The level of a fade that starts at its goal.
const UNSET: f32 = -1.0;

/// The fade of a stage that has a `lod`.
pub struct LodFade {
    /// The offset of its level, within 0…1 before easing.
    offset: usize,
    seconds: f32,
    /// The offset and the width of each number that the stage gives to the host or to later stages.
    pub values: Vec<(usize, usize)>,
}

impl LodFade {
    pub fn new(stage: &str, seconds: f32, layout: &mut Layout) -> Self {
        Self { offset: layout.add(&format!("lod fade {stage}"), &[UNSET]) as usize, seconds, values: Vec::new() }
    }
}

impl Stage {
    /// The factor on its weight that the level of detail gives it.
    #[inline]
    pub fn lod_weight(&self, lod: u32, data: &[f32]) -> f32 {
        match self.fade.as_ref().map_or(UNSET, |fade| data[fade.offset]) {
            1.0.. => 1.0,
            level @ 0.0.. => level * level * (3.0 - 2.0 * level),
            _ => f32::from(lod <= self.lod),
        }
    }
}

impl Program {
    /// Moves each fade towards what `lod` asks for. Gives the lowest level of detail whose stages may still run.
    #[inline]
    pub fn advance_lod_fades(&self, lod: u32, dt: f32, data: &mut [f32]) -> u32 {
        let mut running = lod;
        for stage in &self.stages {
            let Some(fade) = &stage.fade else { continue };
            let goal = f32::from(lod <= stage.lod);
            let level = &mut data[fade.offset];
            if *level != goal {
                let step = dt / fade.seconds;
                // The margin keeps the rounding of time steps from adding a frame.
                let arrives = *level < 0.0 || (goal - *level).abs() <= step * 1.001;
                *level = if arrives { goal } else { *level + step.copysign(goal - *level) };
                running = running.min(stage.lod);
            }
        }
        running
    }

    /// Has the next frame start at its level of detail, with no fade.
    pub fn skip_lod_fades(&self, data: &mut [f32]) {
        self.stages.iter().flat_map(|stage| &stage.fade).for_each(|fade| data[fade.offset] = UNSET);
    }

    /// Blends a fading stage's wires and outputs towards what they read while it is off.
    pub fn fade_values(&self, stage: &Stage, weight: f32, data: &mut [f32]) {
        for &(offset, width) in stage.fade.iter().flat_map(|fade| &fade.values) {
            let rest = &self.layout.initial[offset..][..width];
            let value = &mut data[offset..][..width];
            if let (&[x, y, z, w], Ok(own)) = (rest, <&mut [f32; 4]>::try_from(&mut *value)) {
                *own =
                    Q::from_array([x, y, z, w]).normalized().slerp(Q::from_array(*own).normalized(), weight).to_array();
                continue;
            }
            for (x, rest) in value.iter_mut().zip(rest) {
                *x = (rest * (1.0 - weight) + *x * weight).clamp(f32::MIN, f32::MAX);
            }
        }
    }
}
