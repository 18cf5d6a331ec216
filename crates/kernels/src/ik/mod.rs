//! Kernels of IK, gaze, feet and balance.

pub mod common;
pub mod fabrik;
pub mod feet;
pub mod group;
pub mod joint_chain;
pub mod lean;
pub mod leg;
pub mod lock;
pub mod look;
pub mod terrain;
pub mod two_bone;
