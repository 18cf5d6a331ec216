//! Arithmetic on root placements, which are `[x, y, z, yaw]`.

use kinerig_math::{Real, V3};
use kinerig_playback::{CharacterAxes, RootMotionDelta, RootPlacement};
use kinerig_solve::steering::wrap_angle;

/// Transforms a point from a placement's local space to its parent space.
pub(super) fn transform_point([x, y, z, yaw]: RootPlacement, local: V3<f32>) -> V3<f32> {
    V3::new(x, y, z) + CharacterAxes::CANONICAL.turn(yaw).rotate(local)
}

/// `place` moved as the root moves from `from` to `to`.
pub(super) fn move_by(place: RootPlacement, from: RootPlacement, to: RootPlacement) -> RootPlacement {
    let displacement = V3::new(to[0] - from[0], 0.0, to[2] - from[2]);
    let V3 { x, z, .. } = transform_point([place[0], 0.0, place[2], place[3] - from[3]], displacement);
    [x, 0.0, z, place[3] + (to[3] - from[3])]
}

pub(super) fn advance(place: RootPlacement, step: RootMotionDelta) -> RootPlacement {
    let V3 { x, z, .. } = transform_point(place, step.chord());
    [x, 0.0, z, place[3] + step.yaw]
}

pub(super) fn delta_between(from: RootPlacement, to: RootPlacement) -> RootMotionDelta {
    RootMotionDelta::along(V3::new(to[0] - from[0], 0.0, to[2] - from[2]), from[3], wrap_angle(to[3] - from[3]))
}

pub(super) fn lerp(from: RootPlacement, to: RootPlacement, t: f32) -> RootPlacement {
    std::array::from_fn(|i| from[i].mix(to[i], t))
}

/// Where `place` is, `cycles` repeats of a loop later or earlier.
pub(super) fn offset_by_cycles(placements: &[RootPlacement], place: RootPlacement, cycles: isize) -> RootPlacement {
    let first = placements[0];
    let last = placements[placements.len() - 1];
    let (from, to) = if cycles > 0 { (first, last) } else { (last, first) };
    (0..cycles.unsigned_abs()).fold(place, |place, _| move_by(to, from, place))
}
