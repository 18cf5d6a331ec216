//! A fixture: one character with a rig, a pose and a place in the world.

use kinerig::glam::{DAffine3, DQuat, DVec3, Quat, Vec3};
use kinerig::{Ground, Instance, Skeleton, Transform, Value};

use crate::allocator::without_allocating;
use crate::fixture::document;
use crate::motion::{character, try_bind};

pub const DT: f32 = 1.0 / 60.0;

/// A rig on a posed character, with its results in the world, in double precision.
pub struct Scene {
    pub skeleton: Skeleton,
    pub pose: Vec<Transform>,
    pub character: Instance,
}

impl Scene {
    /// The rig has the position inputs `goal` and `other`.
    pub fn new(skeleton: &Skeleton, body: &str) -> Self {
        let body = format!(r#"<input name="goal" type="position"/><input name="other" type="position"/>{body}"#);
        let clips = if body.contains("<clip") { character().clips } else { Vec::new() };
        let rig = try_bind(&document(&body), skeleton, &clips).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(rig.warnings(), []);
        Self { skeleton: skeleton.clone(), pose: skeleton.rest_pose(), character: Instance::new(&rig) }
    }

    /// The same, on the skeleton of the embedded character.
    pub fn hero(body: &str) -> Self {
        static SKELETON: std::sync::LazyLock<Skeleton> = std::sync::LazyLock::new(|| character().skeleton);
        Self::new(&SKELETON, body)
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        let input = self.character.rig().input(name).unwrap();
        self.character.set_input(input, value).unwrap();
        self
    }

    pub fn aim(&mut self, goal: DVec3) -> &mut Self {
        self.set("goal", goal.as_vec3())
    }

    pub fn place(&mut self, position: Vec3, yaw: f32) -> &mut Self {
        self.character.set_root(Transform::new(position, Quat::from_rotation_y(yaw), Vec3::ONE));
        self
    }

    pub fn step(&mut self, dt: f32) -> &mut Self {
        self.step_on(None, dt)
    }

    pub fn step_on(&mut self, ground: Option<&dyn Ground>, dt: f32) -> &mut Self {
        without_allocating(|| self.character.evaluate_on(ground, .., dt, &self.pose).unwrap());
        self
    }

    pub fn play(&mut self, seconds: f32) -> &mut Self {
        (0..(seconds / DT).round() as usize).fold(self, |scene, _| scene.step(DT))
    }

    pub fn output(&self, name: &str) -> f64 {
        self.character.output(self.character.rig().output(name).unwrap()).unwrap().floats()[0].into()
    }

    pub fn joint(&self, name: &str) -> usize {
        self.character.rig().skeleton().find(name).expect(name)
    }

    pub fn world(&self, pose: &[Transform], joint: Option<usize>) -> (DAffine3, DQuat) {
        let joints = self.character.rig().skeleton().joints();
        let above = joint.map_or_else(Default::default, |joint| self.world(pose, joints[joint].parent));
        let local = joint.map_or(self.character.root(), |joint| pose[joint]);
        let own = local.rotation().as_dquat().normalize();
        let matrix =
            DAffine3::from_scale_rotation_translation(local.scale().as_dvec3(), own, local.translation().as_dvec3());
        (above.0 * matrix, above.1 * own)
    }

    pub fn at_in(&self, pose: &[Transform], name: &str) -> DVec3 {
        self.world(pose, Some(self.joint(name))).0.translation
    }

    pub fn at(&self, name: &str) -> DVec3 {
        self.at_in(self.character.local_pose(), name)
    }

    /// How the result has turned a joint from the rest pose, the root's turn included.
    pub fn turned(&self, name: &str) -> DQuat {
        let joint = self.joint(name);
        let rest = self.skeleton.model_rotations(&self.skeleton.rest_pose())[joint].as_dquat().normalize();
        self.world(self.character.local_pose(), Some(joint)).1 * rest.inverse()
    }

    pub fn joints(&self) -> Vec<DVec3> {
        let pose = self.character.local_pose();
        (0..pose.len()).map(|joint| self.world(pose, Some(joint)).0.translation).collect()
    }
}

/// The furthest that any joint is from its counterpart.
pub fn max_distance(a: &[DVec3], b: &[DVec3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f64::max)
}

/// How far joints differ between 30 and 144 Hz at the times that those share. `frame` gets the time and the step.
pub fn frame_rate_difference(make: impl Fn() -> Scene, seconds: usize, frame: impl Fn(&mut Scene, f32, f32)) -> f64 {
    let [slow, fast] = [30, 144].map(|fps| {
        let mut scene = make();
        let shared = (0..=seconds * fps).filter_map(|k| {
            frame(&mut scene, k as f32 / fps as f32, k.min(1) as f32 / fps as f32);
            (k % (fps / 6) == 0).then(|| scene.joints())
        });
        shared.flatten().collect::<Vec<_>>()
    });
    max_distance(&slow, &fast)
}

#[track_caller]
pub fn assert_below(found: f64, bound: f64) {
    assert!(found.abs() < bound, "{found} is not within {bound}");
}
