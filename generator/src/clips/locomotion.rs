//! Standing, walking and running, each as a speed and a turn rate over time.

use kinerig::Result;
use kinerig::anim::Clip;

use super::gait::{Gait, RUN, WALK};
use super::sampling::sample;
use crate::bones::Bones;
use crate::math::smoothstep;

/// A turn rate that rises and falls between two times, and adds up to `degrees`.
fn turn_by(degrees: f64, from: f64, to: f64, time: f64) -> f64 {
    let t = ((time - from) / (to - from)).clamp(0.0, 1.0);
    degrees * 6.0 * t * (1.0 - t) / (to - from)
}

/// 1 outside two times, and 0 half way between them.
fn dip(from: f64, to: f64, time: f64) -> f64 {
    1.0 - smoothstep(from, (from + to) / 2.0, time) + smoothstep((from + to) / 2.0, to, time)
}

pub fn clips(bones: &Bones) -> Result<Vec<Clip>> {
    type Motion = fn(f64) -> (f64, f64);
    // The name, the length, and metres and degrees a second. A loop lasts one stride.
    let motions: [(&str, f64, Motion); 19] = [
        ("idle", 4.0, |_| (0.0, 0.0)),
        ("walk", 1.08, |_| (WALK, 0.0)),
        ("walk_left", 1.08, |_| (WALK, 70.0)),
        ("walk_right", 1.08, |_| (WALK, -70.0)),
        ("run", 0.72, |_| (RUN, 0.0)),
        ("run_left", 0.72, |_| (RUN, 70.0)),
        ("run_right", 0.72, |_| (RUN, -70.0)),
        ("start", 2.16, |t| (WALK * smoothstep(0.1, 1.0, t), 0.0)),
        ("stop", 2.16, |t| (WALK * smoothstep(1.3, 0.4, t), 0.0)),
        ("run_start", 2.4, |t| (RUN * smoothstep(0.1, 1.4, t), 0.0)),
        ("run_stop", 2.6, |t| (RUN * smoothstep(1.6, 0.3, t), 0.0)),
        ("walk_to_run", 2.2, |t| (WALK + (RUN - WALK) * smoothstep(0.3, 1.2, t), 0.0)),
        ("run_to_walk", 2.4, |t| (WALK + (RUN - WALK) * smoothstep(1.2, 0.3, t), 0.0)),
        ("turn_left", 1.8, |t| (0.0, turn_by(90.0, 0.1, 1.2, t))),
        ("turn_right", 1.8, |t| (0.0, turn_by(-90.0, 0.1, 1.2, t))),
        ("start_about", 2.6, |t| (WALK * smoothstep(0.6, 1.5, t), turn_by(170.0, 0.1, 1.4, t))),
        ("walk_corner", 2.4, |t| (WALK * (0.7 + 0.3 * dip(0.3, 1.5, t)), turn_by(90.0, 0.4, 1.3, t))),
        ("walk_about", 3.0, |t| (WALK * (0.15 + 0.85 * dip(0.2, 2.0, t)), turn_by(180.0, 0.5, 1.8, t))),
        ("run_about", 3.2, |t| (RUN * (0.1 + 0.9 * dip(0.1, 2.3, t)), turn_by(180.0, 0.6, 1.8, t))),
    ];
    let clip = |(name, seconds, motion): (&str, f64, Motion)| {
        let gait = Gait::new(bones, seconds, motion);
        sample(name, seconds, bones, |time| gait.locals(time))
    };
    motions.into_iter().map(clip).collect()
}
