//! Pose operators, on clips whose results follow from theory.

mod assets;
mod blending;
mod clips;
mod compression;
mod messages;
mod speed;
mod strides;
mod transitions;
mod warps;

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::glam::{Quat, Vec3};
use kinerig::io::Model;
use kinerig::{BindOptions, Document, Instance, Joint, Morph, Rig, Skeleton, Transform, Value};

use crate::allocator::without_allocating;
use crate::fixture::document;

pub const ARM: usize = 1;
pub const HAND: usize = 2;

/// `hips`, `arm` and `hand` in a chain, with the morphs `bulge` and `smile`.
pub fn three_joint_arm() -> Skeleton {
    let joint = |(name, parent)| Joint::new(name, parent, Transform::IDENTITY.with_translation(Vec3::Y));
    let joints = [("hips", None), ("arm", Some(0)), ("hand", Some(1))].map(joint);
    Skeleton::new(joints.to_vec(), ["bulge", "smile"].map(|name| Morph::new(name, 0.0)).to_vec()).unwrap()
}

/// Keys spread evenly over `seconds`.
pub fn track(target: TrackTarget, seconds: f32, values: &[f32]) -> Track {
    let keys = values.len() / target.width();
    let times = (0..keys).map(|key| seconds * key as f32 / (keys - 1).max(1) as f32).collect();
    Track::new(target, Interpolation::Linear, times, values.to_vec()).unwrap()
}

/// A clip in which the hand goes evenly through these places along x.
pub fn hand_clip(name: &str, seconds: f32, places: &[f32]) -> Clip {
    let values: Vec<f32> = places.iter().flat_map(|&x| [x, 1.0, 0.0]).collect();
    Clip::new(name, vec![track(TrackTarget::Translation(HAND), seconds, &values)])
}

/// A clip that holds the arm at a rotation.
pub fn arm_pose_clip(name: &str, rotation: Quat) -> Clip {
    Clip::new(name, vec![track(TrackTarget::Rotation(ARM), 1.0, &[rotation.to_array(); 2].concat())])
}

/// A clip in which the hips go straight ahead at a steady speed.
pub fn root_motion_clip(name: &str, seconds: f32, speed: f32) -> Clip {
    Clip::new(name, vec![track(TrackTarget::Translation(0), seconds, &[0.0, 1.0, 0.0, 0.0, 1.0, seconds * speed])])
}

pub fn character() -> Model {
    Model::from_glb("character.glb", include_bytes!("../../../assets/character.glb")).unwrap()
}

pub fn try_bind(document: &Document, skeleton: &Skeleton, clips: &[Clip]) -> kinerig::Result<Rig> {
    let mut options = BindOptions::default();
    options.clips = clips;
    options.recordable = true;
    Rig::bind(document, skeleton, &options)
}

/// A character that has run frame 0.
pub struct Player(pub Instance);

impl Player {
    #[track_caller]
    pub fn of(document: &Document, skeleton: &Skeleton, clips: &[Clip]) -> Self {
        let rig = try_bind(document, skeleton, clips).unwrap();
        assert_eq!(rig.warnings(), []);
        let mut player = Self(Instance::new(&rig));
        player.step(0.0);
        player
    }

    #[track_caller]
    pub fn new(body: &str, clips: &[Clip]) -> Self {
        Self::of(&document(body), &three_joint_arm(), clips)
    }

    pub fn step(&mut self, dt: f32) -> &mut Self {
        without_allocating(|| self.0.evaluate(dt, &[]).unwrap());
        self
    }

    pub fn play(&mut self, seconds: f32, fps: f32) -> &mut Self {
        (0..(seconds * fps).round() as usize).for_each(|_| _ = self.step(1.0 / fps));
        self
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        let input = self.0.rig().input(name).unwrap();
        self.0.set_input(input, value).unwrap();
        self
    }

    pub fn output(&self, name: &str) -> f32 {
        self.0.output(self.0.rig().output(name).unwrap()).unwrap().floats()[0]
    }

    /// Where the hand is along x.
    pub fn x(&self) -> f32 {
        self.0.local_pose()[HAND].translation().x
    }

    pub fn position(&self) -> Vec3 {
        self.0.root().translation()
    }

    pub fn states(&self) -> Vec<&str> {
        self.0.states().collect()
    }

    /// Every joint in the world.
    pub fn joints(&self) -> Vec<Vec3> {
        let matrices = self.0.rig().skeleton().model_matrices(self.0.local_pose());
        let root = self.0.root().to_affine();
        matrices.iter().map(|matrix| root.transform_point3(matrix.translation.into())).collect()
    }
}

#[track_caller]
pub fn assert_close(found: f32, wanted: f32, tolerance: f32) {
    assert!((found - wanted).abs() <= tolerance, "{found} is not {wanted}");
}
