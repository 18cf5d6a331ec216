//! The foot lock of `foot-ik`, and the steps that it takes.

use kinerig_runtime::executor::{Bool, Float, Vec3, kernel, record};
use kinerig_solve::ik::lock::{Lock, LockSettings, Stance, step_height};

use super::common::Spring;
use super::leg::LegPoseSlots;

record! {
    pub struct LockSlots for Lock { spring: Spring, step_phase: Float, hold: Float, toe_velocity: Vec3 }
    pub struct LockSettingsSlots for LockSettings {
        step_distance: Float, max_distance: Float, centre: Vec3, half_life: Float
    }
    pub struct StanceSlots for Stance { time: Float, stepping: Float }
}

kernel! {
    /// Updates the offset that holds a foot still. `toe` is its step over the ground, how planted it is, and whether the
    /// lock is on.
    pub fn update_foot_lock(
        last: LockSlots, toe: (Vec3, Float, Bool), leg: LegPoseSlots, stance: StanceSlots, settings: LockSettingsSlots,
        dt: Float
    ) -> LockSlots {
        let (step, planted, is_enabled) = toe;
        last.next((step, planted * L::from_mask(is_enabled)), leg, stance, settings, dt)
    }
    /// A toe's `height`, with what a step at this phase adds.
    pub fn add_step_height(height: Float, phase: Float, size: Float, step_distance: Float) -> Float {
        height + step_height(phase, size, step_distance)
    }
    pub fn advance_stance(last: StanceSlots, dt: Float) -> StanceSlots { last.advanced(dt) }
    pub fn add_leg_to_stance(so_far: StanceSlots, planted: Float, step_phase: Float) -> StanceSlots {
        so_far.with_leg(planted, step_phase)
    }
}
