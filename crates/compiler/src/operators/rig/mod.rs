//! Sources, targets, constraints and the functions between them.

pub(crate) mod aim;
pub(crate) mod average;
pub(crate) mod bend_roll;
pub(crate) mod curve;
pub(crate) mod euler;
pub(crate) mod filter;
pub(crate) mod follow;
pub(crate) mod limit;
pub(crate) mod morph;
pub(crate) mod neutral;
pub(crate) mod rbf;
pub(crate) mod rotate;
pub(crate) mod scale;
pub(crate) mod surface;
pub(crate) mod translate;
pub(crate) mod value;
