//! Converts between a scale and its natural logarithm.

use kinerig_math::{Lane, V3};
use kinerig_runtime::executor::{Vec3, kernel};

#[inline(always)]
fn logarithm<L: Lane>(ratio: L) -> L {
    ratio.abs().max(L::splat(1e-6)).ln()
}

kernel! {
    pub fn log_of(scale: Vec3) -> Vec3 { V3::new(logarithm(scale.x), logarithm(scale.y), logarithm(scale.z)) }
    pub fn from_log(log: Vec3) -> Vec3 { V3::new(log.x.exp(), log.y.exp(), log.z.exp()) }
}
