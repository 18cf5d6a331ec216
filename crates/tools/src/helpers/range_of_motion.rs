//! Poses from the built-in range of motion: what a body does most of the time, and the most that it can do.

use glam::{Quat, Vec3};
use kinerig_anim::anatomy::{Anatomy, JointRange};
use kinerig_anim::{Body, Clip, CollectVec, Limb, MapEach, Skeleton, Transform};
use kinerig_math::Random;

use super::poses::Pose;

/// For the two swings and the twist of a [`JointRange`]: the least, the most common and the most, in degrees from the
/// anatomical position, while a person stands, walks, runs, crouches and handles things.
type Usual = [[f32; 3]; 3];

const fn even(degrees: f32) -> [f32; 3] {
    [-degrees, 0.0, degrees]
}

const SPINE: Usual = [[-14.0, 2.0, 26.0], even(12.0), even(16.0)];
const NECK: Usual = [even(25.0), even(15.0), even(25.0)];
const CLAVICLE: Usual = [even(35.0), [-22.0, 0.0, 45.0], even(20.0)];
/// From pointing sideways: forwards, up, and the twist that swinging a hanging arm brings.
const UPPER_ARM: Usual = [[-55.0, 0.0, 70.0], [-95.0, -72.0, -15.0], even(65.0)];
const ELBOW: Usual = [[-5.0, 25.0, 135.0], even(12.0), even(60.0)];
const WRIST: Usual = [even(35.0), even(35.0), even(45.0)];
const FINGER: Usual = [even(35.0), even(35.0), even(10.0)];
const THIGH: Usual = [[-35.0, 5.0, 90.0], [-18.0, 2.0, 25.0], even(30.0)];
const KNEE: Usual = [[-5.0, 15.0, 130.0], even(10.0), even(20.0)];
const ANKLE: Usual = [[-65.0, 0.0, 50.0], even(30.0), even(30.0)];
const TOES: Usual = [[-15.0, 0.0, 45.0], even(5.0), even(5.0)];
/// Any other joint of a human. It moves so that no helper takes its weights for its parent's.
const OTHER: Usual = [even(8.0); 3];
/// A joint of anything but a human.
const UNKNOWN: Usual = [even(80.0); 3];

pub(super) struct RangeOfMotion<'a> {
    skeleton: &'a Skeleton,
    joints: Vec<(JointRange, Usual)>,
    /// Whether each joint goes to its limits. The hair and the props of a human do not.
    is_flexible: Vec<bool>,
    pub is_human: bool,
}

impl<'a> RangeOfMotion<'a> {
    pub fn new(skeleton: &'a Skeleton, body: &Body, clips: &[&Clip]) -> Self {
        let count = skeleton.joints().len();
        let anatomy = Anatomy::new(skeleton, count, body, clips);
        let is_human = body.hips.is_some_and(|hips| anatomy.is_known(hips));
        let mut usual = vec![if is_human { OTHER } else { UNKNOWN }; count];
        if is_human {
            body.spine.iter().for_each(|&joint| usual[joint] = SPINE);
            body.neck.iter().chain(&body.head).for_each(|&joint| usual[joint] = NECK);
            body.fingers.iter().flatten().flatten().for_each(|&joint| usual[joint] = FINGER);
            for arm in &body.arms {
                arm.shoulder.into_iter().for_each(|joint| usual[joint] = CLAVICLE);
                usual[arm.upper] = UPPER_ARM;
                usual[arm.lower] = ELBOW;
                usual[arm.end] = WRIST;
            }
            for leg in &body.legs {
                usual[leg.upper] = THIGH;
                usual[leg.lower] = KNEE;
                usual[leg.end] = ANKLE;
                leg.toes.into_iter().for_each(|joint| usual[joint] = TOES);
            }
        }
        let joints = usual.into_iter().enumerate().map(|(joint, usual)| (anatomy.range(joint), usual)).collect_vec();
        // Some skeletons have a second joint in the wrist or the ankle.
        let is_inside_limb = |joint: usize| {
            let follows_end = |limb: &Limb| skeleton.joints()[joint].parent == Some(limb.end);
            let leads_to_end = |limb: &Limb| skeleton.joints()[limb.end].parent == Some(joint);
            body.arms.iter().chain(&body.legs).any(|limb| follows_end(limb) || leads_to_end(limb))
        };
        let is_flexible =
            (0..count).map(|joint| !is_human || anatomy.is_known(joint) || is_inside_limb(joint)).collect_vec();
        Self { skeleton, joints, is_flexible, is_human }
    }

    fn turned(&self, joint: usize, local: Transform, turn: Quat) -> Transform {
        local.with_rotation(self.skeleton.joints()[joint].rest.rotation() * turn)
    }

    /// Each joint on its own takes a usual rotation.
    pub fn usual_pose(&self, random: &mut Random) -> Pose {
        let mut pose = self.skeleton.rest_pose();
        for (joint, (range, usual)) in self.joints.iter().enumerate() {
            let degrees = Vec3::from(usual.map_each(|bounds| triangular(bounds, random.uniform())));
            pose[joint] = self.turned(joint, pose[joint], range.rotation(range.neutral + degrees.map(f32::to_radians)));
        }
        pose
    }

    /// Takes some of a pose's joints anywhere in `amount` of their whole range, and often to its edge. The others stay, since skin
    /// between several joints at their limits has no shape worth fitting.
    pub fn stretch(&self, pose: &mut Pose, amount: f32, random: &mut Random) {
        const SHARE: f32 = 0.4;
        for (joint, (range, _)) in self.joints.iter().enumerate() {
            if random.uniform() < SHARE && self.is_flexible[joint] {
                let along = Vec3::from([(); 3].map_each(|()| (1.3 * random.uniform() - 0.15).clamp(0.0, 1.0)));
                let point = range.low + (range.high - range.low) * along;
                pose[joint] = self.turned(joint, pose[joint], range.rotation(range.reachable(point) * amount));
            }
        }
    }
}

/// The quantile of a triangular distribution.
fn triangular([low, mode, high]: [f32; 3], quantile: f32) -> f32 {
    if quantile * (high - low) < mode - low {
        low + (quantile * (high - low) * (mode - low)).sqrt()
    } else {
        high - ((1.0 - quantile) * (high - low) * (high - mode)).sqrt()
    }
}
