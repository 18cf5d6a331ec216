//! The bounds that keep a helper within what its examples show.

use glam::{DVec3, Vec3};
use kinerig_anim::CollectVec;
use kinerig_fitting::skinning::Samples;
use kinerig_fitting::skinning::helper::MAX_LOG_SCALE;

use super::driver::Driver;
use super::sources::{FADE, Rotations};

/// A box's lowest and highest corner.
pub(super) type Corners = [DVec3; 2];

/// The box around zero and some values.
fn corners(count: usize, value: &dyn Fn(usize) -> DVec3) -> Corners {
    (0..count).map(value).fold([DVec3::ZERO; 2], |[low, high], value| [low.min(value), high.max(value)])
}

/// The bounds on a helper's offset, its rotation vector and its log scale.
pub(super) fn output_bounds(driver: &Driver) -> [Corners; 3] {
    let parameters = driver.parameters();
    let output =
        |first: usize| corners(parameters.len(), &|frame| DVec3::from_slice(&parameters[frame].as_slice()[first..]));
    let [low, high] = output(6);
    let most = DVec3::splat(MAX_LOG_SCALE);
    [output(0), output(3), [low.max(-most), high.min(most)]]
}

/// How far helpers follow a source's rotation vector.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct InputBounds {
    pub followed: Corners,
    /// The range of the usual poses.
    usual: Corners,
    /// For a source with a base, the angles in degrees between which it fades to nothing.
    pub fade: [f32; 2],
}

impl InputBounds {
    /// For each source, the range of all examples.
    pub fn of_examples(rotations: &Rotations<'_>, samples: &Samples) -> Vec<Self> {
        let of_source = |source: usize| {
            let rotation = |frame: usize| rotations.vectors[source][frame].as_dvec3();
            let usual = |frame: usize| if samples.counts_fully(frame) { rotation(frame) } else { DVec3::ZERO };
            Self { followed: corners(samples.frames, &rotation), usual: corners(samples.frames, &usual), fade: FADE }
        };
        (0..rotations.sources.len()).map(of_source).collect_vec()
    }

    /// Makes the source fade at smaller angles than `before`, unless those are small already.
    pub fn fade_sooner(&mut self, before: &Self) -> bool {
        const LEAST_DEGREES: f32 = 20.0;
        let [start, end] = before.fade;
        if start > LEAST_DEGREES {
            self.fade = [(0.7 * start).round(), (0.84 * end).round()];
        }
        start > LEAST_DEGREES
    }

    /// Draws one side of the box in, so that a rotation is followed less far than `before`. That is the side on which it
    /// is furthest from the usual poses. If it is among those, and they are to be kept, this returns false.
    pub fn exclude(&mut self, before: &Self, rotation: Vec3, keeps_usual: bool) -> bool {
        /// The share of the way to the usual poses that a step goes, and the least step in radians.
        const SHARE: f64 = 0.4;
        const MIN_STEP: f64 = 0.1;
        let followed = rotation.as_dvec3().clamp(before.followed[0], before.followed[1]);
        let mut excess = followed - followed.clamp(self.usual[0], self.usual[1]);
        if excess.length() < 0.1 * MIN_STEP {
            if keeps_usual || followed.length() < MIN_STEP {
                return false;
            }
            excess = 0.3 * followed;
        }
        let axis = excess.abs().max_position();
        let distance = excess[axis].abs();
        let step = (SHARE * distance).max(MIN_STEP).min(distance);
        let [low, high] = &mut self.followed;
        if excess[axis] < 0.0 {
            low[axis] = low[axis].max(followed[axis] + step);
        } else {
            high[axis] = high[axis].min(followed[axis] - step);
        }
        true
    }
}
