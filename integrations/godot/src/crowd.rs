//! Runs a frame of several characters at once.

use std::ops::Range;
use std::sync::Arc;

use godot::prelude::*;
use kinerig::glam::Vec3;
use kinerig::{Crowd, Ground, GroundRay, Transform};

use crate::binding::Binding;
use crate::character::KinerigCharacter;
use crate::convert::vector3;

/// The working memory of a frame. Characters are swapped in only while they run, so any of them can sit a frame out. It
/// serves `KinerigModifier3D`, and is no API.
#[derive(GodotClass)]
#[class(tool, no_init)]
pub struct KinerigCrowd {
    binding: Arc<Binding>,
    crowd: Crowd,
    poses: Vec<Transform>,
    grounds: Grounds,
}

impl KinerigCrowd {
    pub fn new(binding: &Arc<Binding>) -> Self {
        let crowd = Crowd::new(&binding.rig, 0);
        Self { binding: binding.clone(), crowd, poses: Vec::new(), grounds: Grounds(Vec::new()) }
    }

    fn read_scenes(&mut self, characters: &Array<Gd<KinerigCharacter>>) {
        let joints = &self.binding.rig.skeleton().joints()[..self.binding.rig.host_joints()];
        for mut character in characters.iter_shared() {
            let character = &mut *character.bind_mut();
            let first = self.poses.len();
            self.poses.extend(joints.iter().map(|joint| joint.rest));
            if character.reads_pose {
                character.scene.read_pose(&self.binding.model, &mut self.poses[first..]);
            }
            // A character with no scene has no weights to give.
            _ = character.state.set_morphs(character.scene.read_morphs());
        }
    }

    fn run(&mut self, characters: &Array<Gd<KinerigCharacter>>, stages: Range<usize>, dt: f32) {
        self.crowd.resize(characters.len());
        self.grounds.0.extend(characters.iter_shared().map(|character| character.bind().ground.clone()));
        self.exchange(characters);
        self.crowd.evaluate_on(Some(&self.grounds), stages, &[dt], &self.poses).expect("each character has a pose");
        self.exchange(characters);
        self.grounds.0.clear();
        self.poses.clear();
    }

    fn exchange(&mut self, characters: &Array<Gd<KinerigCharacter>>) {
        for (mut character, own) in characters.iter_shared().zip(self.crowd.iter_mut()) {
            std::mem::swap(&mut character.bind_mut().state, own);
        }
    }
}

#[godot_api]
impl KinerigCrowd {
    /// Reads the characters' nodes, and runs the stages that move the root. The bodies can then move, before the feet
    /// are placed.
    #[func]
    fn begin_frame(&mut self, characters: Array<Gd<KinerigCharacter>>, dt: f32) {
        self.read_scenes(&characters);
        let stages = match self.binding.motion_stages {
            0 => self.binding.rig.stages().len(),
            stages => stages,
        };
        self.run(&characters, 0..stages, dt);
    }

    /// Runs the other stages.
    #[func]
    fn finish_frame(&mut self, characters: Array<Gd<KinerigCharacter>>) {
        let stages = self.binding.motion_stages..self.binding.rig.stages().len();
        if stages.start > 0 && !stages.is_empty() {
            self.run(&characters, stages, 0.0);
        }
    }
}

/// Each character's own way to cast a ray.
struct Grounds(Vec<Callable>);

// SAFETY: the crowd has no threads, so only the thread that evaluates it calls these.
#[allow(unsafe_code)]
unsafe impl Sync for Grounds {}

impl Ground for Grounds {
    fn cast(&self, rays: &mut [GroundRay]) {
        for ray in rays {
            let Some(ground) = self.0.get(ray.character).filter(|ground| !ground.is_null()) else { continue };
            let ends = [ray.origin, ray.origin + ray.direction * ray.length].map(|end| vector3(end).to_variant());
            let hit = ground.call(&ends);
            if hit.get_type() == VariantType::VECTOR4 {
                let hit: Vector4 = hit.to();
                ray.hit = Some((hit.w, Vec3::new(hit.x, hit.y, hit.z)));
            }
        }
    }
}
