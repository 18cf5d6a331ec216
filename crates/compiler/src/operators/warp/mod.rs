//! Pose operators that bend a clip's motion: to a place, to a speed, or to a direction.

pub(crate) mod motion;
pub(crate) mod orientation;
pub(crate) mod stride;

use kinerig_math::{Real, V3};
use kinerig_playback::RootMotionDelta;
use kinerig_runtime::pose_tree::{EvalContext, Port};
use kinerig_solve::steering::relative_to_yaw;

/// A direction that is shorter than this over the ground gives no bearing.
const MIN_DIRECTION: f32 = 1e-3;

/// The angle by which the direction on a port lies to the left of the root's forward.
fn bearing(eval: &mut EvalContext<'_>, port: &Port) -> Option<f32> {
    let world = eval.vector(port);
    let V3 { x, z, .. } = eval.to_root(world, false) * eval.scale;
    let length = (x * x + z * z).sqrt();
    (length > MIN_DIRECTION && length.is_finite()).then(|| Real::atan2(x, z))
}

/// The same motion in a direction that is `yaw` further to the left.
fn turned(step: RootMotionDelta, yaw: f32) -> RootMotionDelta {
    let [x, z] = relative_to_yaw([step.x, step.z], -yaw);
    RootMotionDelta { x, z, ..step }
}

/// The mean velocity of a pose's root, without the surge and the sway within a stride.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct MeanVelocity {
    /// Two lags in a row.
    stages: [RootMotionDelta; 2],
    /// The seconds that have been measured, while they are few.
    elapsed: f32,
}

impl MeanVelocity {
    const HALF_LIFE: f32 = 0.2;

    fn observe(&mut self, step: RootMotionDelta, dt: f32) {
        if dt > 1e-6 {
            self.elapsed = (self.elapsed + dt).min(10.0);
            let share = kinerig_solve::spring::lag_fraction(dt, Self::HALF_LIFE).max(dt / self.elapsed).min(1.0);
            self.stages[0] = self.stages[0].mix(step * (1.0 / dt), share).finite_or_zero();
            self.stages[1] = self.stages[1].mix(self.stages[0], share);
        }
    }

    fn get(&self) -> RootMotionDelta {
        self.stages[1]
    }
}
