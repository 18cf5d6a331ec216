//! Kernels of the face.

pub mod eyes;
pub mod layers;
pub mod lip_sync;
pub mod speech_motion;
