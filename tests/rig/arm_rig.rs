//! A fixture: a rig on a random arm, with its results in double precision.

use kinerig::glam::{DAffine3, DQuat, DVec3, Vec3};
use kinerig::{Instance, Skeleton, Transform};

use crate::fixture::{Random, arm, bind};

pub const ARM: usize = 1;
pub const FOREARM: usize = 2;
pub const HAND: usize = 3;
pub const HELPER: usize = 4;

pub fn rotation(pose: &[Transform], joint: usize) -> DQuat {
    pose[joint].rotation().as_dquat().normalize()
}

#[track_caller]
pub fn assert_near(found: &[f64], wanted: &[f64], tolerance: f64) {
    assert!(
        found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} is not {wanted:?}"
    );
}

#[track_caller]
pub fn assert_same_point(found: DVec3, wanted: DVec3) {
    assert_near(&found.to_array(), &wanted.to_array(), 1e-5);
}

#[track_caller]
pub fn assert_same_rotation(found: DQuat, wanted: DQuat) {
    assert_near(&(found * found.dot(wanted).signum()).to_array(), &wanted.to_array(), 1e-5);
}

pub struct ArmRig {
    pub skeleton: Skeleton,
    pub rest: Vec<Transform>,
    pub pose: Vec<Transform>,
    pub character: Instance,
}

impl ArmRig {
    /// One frame of a random pose, on an arm with random rest rotations and uneven scales.
    pub fn new(seed: u64, body: &str) -> Self {
        let mut random = Random(seed);
        let plain = arm(&mut random);
        let mut joints = plain.joints().to_vec();
        joints.iter_mut().for_each(|joint| joint.rest = joint.rest.with_scale(Vec3::ONE + random.vector() * 0.2));
        let skeleton = Skeleton::new(joints, plain.morphs().to_vec()).unwrap();
        let rest = skeleton.rest_pose();
        let pose = random.pose(&skeleton);
        let rig = bind(body, &skeleton);
        assert_eq!(rig.warnings(), []);
        let mut fixture = Self { skeleton, rest, pose, character: Instance::new(&rig) };
        fixture.step(0.0);
        fixture
    }

    /// The components of all outputs.
    pub fn outputs(&self) -> Vec<f64> {
        self.character.outputs().flat_map(|value| value.floats().to_vec()).map(f64::from).collect()
    }

    pub fn step(&mut self, dt: f32) -> Vec<f64> {
        self.character.evaluate(dt, &self.pose).unwrap();
        self.outputs()
    }

    pub fn set(&mut self, name: &str, value: impl Into<kinerig::Value>) -> &mut Self {
        let input = self.character.rig().input(name).unwrap();
        self.character.set_input(input, value).unwrap();
        self
    }

    /// Turns a joint from its rest rotation, and evaluates.
    pub fn turn(&mut self, joint: usize, by: DQuat) -> Vec<f64> {
        self.pose[joint] = self.pose[joint].with_rotation((rotation(&self.rest, joint) * by).as_quat());
        self.step(0.01)
    }

    pub fn result(&self) -> &[Transform] {
        self.character.local_pose()
    }

    /// A joint's resulting rotation from its rest.
    pub fn turned(&self, joint: usize) -> DQuat {
        rotation(&self.rest, joint).inverse() * rotation(self.result(), joint)
    }

    /// A joint's model-space matrix and rotation.
    pub fn model(&self, pose: &[Transform], joint: impl Into<Option<usize>>) -> (DAffine3, DQuat) {
        let Some(joint) = joint.into() else { return Default::default() };
        let (above, turn) = self.model(pose, self.skeleton.joints()[joint].parent);
        let own = rotation(pose, joint);
        let scale = pose[joint].scale().as_dvec3();
        let translation = pose[joint].translation().as_dvec3();
        (above * DAffine3::from_scale_rotation_translation(scale, own, translation), turn * own)
    }
}
