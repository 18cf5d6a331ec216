//! IK, gaze, feet and balance, against geometry.

mod chains;
mod feet;
mod gaze;
mod lean;
mod limbs;
mod messages;

use kinerig::glam::{DAffine3, DQuat, DVec3, Quat, Vec3};
use kinerig::{Ground, Instance, Joint, Skeleton, Transform, Value};

use crate::allocator::without_allocating;
use crate::fixture::{Random, document};
use crate::motion::{character, try_bind};

const DT: f32 = 1.0 / 60.0;

/// A rig on a posed character, with its results in the world, in double precision.
struct Stand {
    skeleton: Skeleton,
    pose: Vec<Transform>,
    character: Instance,
}

impl Stand {
    /// The rig has the position inputs `goal` and `other`.
    fn new(skeleton: &Skeleton, body: &str) -> Self {
        let body = format!(r#"<input name="goal" type="position"/><input name="other" type="position"/>{body}"#);
        let clips = if body.contains("<clip") { character().clips } else { Vec::new() };
        let rig = try_bind(&document(&body), skeleton, &clips).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(rig.warnings(), []);
        Self { skeleton: skeleton.clone(), pose: skeleton.rest_pose(), character: Instance::new(&rig) }
    }

    /// On the embedded character.
    fn hero(body: &str) -> Self {
        static SKELETON: std::sync::LazyLock<Skeleton> = std::sync::LazyLock::new(|| character().skeleton);
        Self::new(&SKELETON, body)
    }

    fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        let input = self.character.rig().input(name).unwrap();
        self.character.set_input(input, value).unwrap();
        self
    }

    fn aim(&mut self, goal: DVec3) -> &mut Self {
        self.set("goal", goal.as_vec3())
    }

    fn place(&mut self, position: Vec3, yaw: f32) -> &mut Self {
        self.character.set_root(Transform::new(position, Quat::from_rotation_y(yaw), Vec3::ONE));
        self
    }

    fn step(&mut self, dt: f32) -> &mut Self {
        self.step_on(None, dt)
    }

    fn step_on(&mut self, ground: Option<&dyn Ground>, dt: f32) -> &mut Self {
        without_allocating(|| self.character.evaluate_on(ground, .., dt, &self.pose).unwrap());
        self
    }

    fn play(&mut self, seconds: f32) -> &mut Self {
        (0..(seconds / DT).round() as usize).fold(self, |stand, _| stand.step(DT))
    }

    fn output(&self, name: &str) -> f64 {
        self.character.output(self.character.rig().output(name).unwrap()).unwrap().floats()[0].into()
    }

    fn joint(&self, name: &str) -> usize {
        self.skeleton.find(name).unwrap()
    }

    fn world(&self, pose: &[Transform], joint: Option<usize>) -> (DAffine3, DQuat) {
        let above = joint.map_or_else(Default::default, |joint| self.world(pose, self.skeleton.joints()[joint].parent));
        let local = joint.map_or(self.character.root(), |joint| pose[joint]);
        let own = local.rotation().as_dquat().normalize();
        let matrix =
            DAffine3::from_scale_rotation_translation(local.scale().as_dvec3(), own, local.translation().as_dvec3());
        (above.0 * matrix, above.1 * own)
    }

    fn at_in(&self, pose: &[Transform], name: &str) -> DVec3 {
        self.world(pose, Some(self.joint(name))).0.translation
    }

    fn at(&self, name: &str) -> DVec3 {
        self.at_in(self.character.local_pose(), name)
    }

    /// How the result has turned a joint from the rest pose, the root's turn included.
    fn turned(&self, name: &str) -> DQuat {
        let joint = self.joint(name);
        let rest = self.skeleton.model_rotations(&self.skeleton.rest_pose())[joint].as_dquat().normalize();
        self.world(self.character.local_pose(), Some(joint)).1 * rest.inverse()
    }

    fn joints(&self) -> Vec<DVec3> {
        (0..self.pose.len()).map(|joint| self.world(self.character.local_pose(), Some(joint)).0.translation).collect()
    }
}

/// `base`, and below it `j0` … `jN`, with bones of 10 to 40 cm in any direction and any rest rotations.
fn line(random: &mut Random, bones: usize) -> Skeleton {
    let joint = |index: usize| {
        let name = index.checked_sub(1).map_or("base".to_owned(), |number| format!("j{number}"));
        let bone = random.vector().normalize() * (0.25 + 0.15 * random.signed());
        Joint::new(name, index.checked_sub(1), Transform::new(bone, random.rotation(), Vec3::ONE))
    };
    Skeleton::new((0..bones + 2).map(joint).collect(), Vec::new()).unwrap()
}

/// The furthest that any joint is from its counterpart.
fn apart(a: &[DVec3], b: &[DVec3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f64::max)
}

/// How far joints differ between 30 and 144 Hz at the times that those share. `frame` gets the time and the step.
fn between_rates(make: impl Fn() -> Stand, seconds: usize, frame: impl Fn(&mut Stand, f32, f32)) -> f64 {
    let [slow, fast] = [30, 144].map(|fps| {
        let mut stand = make();
        let shared = (0..=seconds * fps).filter_map(|k| {
            frame(&mut stand, k as f32 / fps as f32, k.min(1) as f32 / fps as f32);
            (k % (fps / 6) == 0).then(|| stand.joints())
        });
        shared.flatten().collect::<Vec<_>>()
    });
    apart(&slow, &fast)
}

#[track_caller]
fn below(found: f64, bound: f64) {
    assert!(found.abs() < bound, "{found} is not within {bound}");
}
