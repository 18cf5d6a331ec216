//! The root's places along a clip, and beyond its ends.

use kinerig_anim::playback::{CharacterAxes, RootMotionDelta, RootPlacement};
use kinerig_math::{Real, V3};
use kinerig_solve::steering::wrapped;

/// A point that is given from a place, in the axes that the place is given in.
pub(super) fn point([x, y, z, yaw]: RootPlacement, own: V3<f32>) -> V3<f32> {
    V3::new(x, y, z) + CharacterAxes::OWN.turn(yaw).rotate(own)
}

/// `place` moved as the root moves from `from` to `to`.
pub(super) fn moved(place: RootPlacement, from: RootPlacement, to: RootPlacement) -> RootPlacement {
    let way = V3::new(to[0] - from[0], 0.0, to[2] - from[2]);
    let V3 { x, z, .. } = point([place[0], 0.0, place[2], place[3] - from[3]], way);
    [x, 0.0, z, place[3] + (to[3] - from[3])]
}

pub(super) fn after(place: RootPlacement, step: RootMotionDelta) -> RootPlacement {
    let V3 { x, z, .. } = point(place, step.chord());
    [x, 0.0, z, place[3] + step.yaw]
}

pub(super) fn between(from: RootPlacement, to: RootPlacement) -> RootMotionDelta {
    RootMotionDelta::along(V3::new(to[0] - from[0], 0.0, to[2] - from[2]), from[3], wrapped(to[3] - from[3]))
}

pub(super) fn mixed(from: RootPlacement, to: RootPlacement, t: f32) -> RootPlacement {
    std::array::from_fn(|i| from[i].mix(to[i], t))
}

/// Where `place` is, `cycles` repeats of a loop later or earlier.
pub(super) fn repeated(places: &[RootPlacement], place: RootPlacement, cycles: isize) -> RootPlacement {
    let first = places[0];
    let last = places[places.len() - 1];
    let (from, to) = if cycles > 0 { (first, last) } else { (last, first) };
    (0..cycles.unsigned_abs()).fold(place, |place, _| moved(to, from, place))
}
