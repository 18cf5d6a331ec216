//! What an engine does to its characters between frames.

mod clip_time;
mod events;
mod jobs;
mod lod;
mod origin;
mod rollback;
mod schedule;
mod tilt;

use std::sync::LazyLock;

use kinerig::glam::{Mat4, Vec3};
use kinerig::{Character, Ground, GroundRay, Instance, Rig};

use crate::allocator::without_allocating;
use crate::scene::DT;

static HERO: LazyLock<Rig> = LazyLock::new(crate::hero::rig);

/// A hero that is told to walk along +z.
fn walker() -> Instance {
    let mut hero = Instance::new(&HERO);
    set(&mut hero, "velocity", Vec3::Z * 1.3);
    set(&mut hero, "look", Vec3::new(3.0, 4.0, 30.0));
    hero
}

fn set(character: &mut Character, input: &str, value: impl Into<kinerig::Value>) {
    character.set_input(character.rig().input(input).unwrap(), value).unwrap();
}

/// A plane that answers rays of any direction.
#[derive(Clone, Copy)]
struct Plane {
    point: Vec3,
    normal: Vec3,
}

impl Plane {
    /// It rises by 20° towards +z.
    const SLOPE: Self = Self { point: Vec3::ZERO, normal: Vec3::new(0.0, 0.939_692_6, -0.342_020_15) };

    fn distance(&self, origin: Vec3, direction: Vec3) -> f32 {
        (self.point - origin).dot(self.normal) / direction.dot(self.normal)
    }

    /// Puts the root on it, as a character controller would, and runs a frame.
    fn step(&self, character: &mut Instance) {
        let root = character.root();
        let down = root.rotation() * Vec3::NEG_Y;
        character.set_root(root.with_translation(root.translation() + down * self.distance(root.translation(), down)));
        without_allocating(|| character.evaluate_on(Some(self), .., DT, &[]).unwrap());
    }
}

impl Ground for Plane {
    fn cast(&self, rays: &mut [GroundRay]) {
        rays.iter_mut().for_each(|ray| ray.hit = Some((self.distance(ray.origin, ray.direction), self.normal)));
    }
}

fn joints_in_model(character: &Character) -> Vec<Vec3> {
    let matrices = character.rig().skeleton().model_matrices(character.local_pose());
    matrices.iter().map(|matrix| matrix.translation.into()).collect()
}

fn in_world(character: &Character, joint: &str) -> Vec3 {
    let joint = character.rig().skeleton().find(joint).unwrap();
    Mat4::from_cols_array(&character.joint_in_world(joint).unwrap()).w_axis.truncate()
}

fn furthest(a: &[Vec3], b: &[Vec3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}
