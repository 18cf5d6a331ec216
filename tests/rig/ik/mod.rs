//! IK, gaze, feet and balance, against geometry.

mod chains;
mod contacts;
mod feet;
mod foot_lock;
mod full_body;
mod gaze;
mod lean;
mod limbs;
mod messages;

use kinerig::glam::Vec3;
use kinerig::{Joint, Skeleton, Transform};

use crate::fixture::Random;
use crate::scene::{DT, Scene, assert_below, frame_rate_difference, max_distance};

/// `base`, and below it `j0` … `jN`, with bones of 10 to 40 cm in any direction and any rest rotations.
fn random_chain(random: &mut Random, bones: usize) -> Skeleton {
    let joint = |index: usize| {
        let name = index.checked_sub(1).map_or("base".to_owned(), |number| format!("j{number}"));
        let bone = random.vector().normalize() * (0.25 + 0.15 * random.signed());
        Joint::new(name, index.checked_sub(1), Transform::new(bone, random.rotation(), Vec3::ONE))
    };
    Skeleton::new((0..bones + 2).map(joint).collect(), Vec::new()).unwrap()
}
