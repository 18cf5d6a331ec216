//! Making a bake of a looping clip loop, though its rig has inertia.

use glam::{Affine3A, Quat, Vec3};
use kinerig_anim::{Clip, CollectVec, MapEach, Skeleton, Transform};
use kinerig_host::Rig;
use kinerig_math::Q;

/// How long the clip plays before the first frame, so that the simulation has forgotten its start.
pub(super) const PRE_ROLL_SECONDS: f64 = 8.0;

/// Whether a rig's result depends on earlier frames, and repeats if its pose does.
pub(super) fn settles_into_cycle(rig: &Rig) -> bool {
    const INERTIAL: [&str; 4] = ["dynamics", "smooth", "lean", "balance"];
    const WITH_OWN_TIMELINE: [&str; 6] = ["set-pose", "move-root", "delay", "lip-sync", "speech-motion", "emotion"];
    let has = |kinds: &[&str]| rig.operators().iter().any(|operator| kinds.contains(&operator.kind));
    has(&INERTIAL) && !has(&WITH_OWN_TIMELINE)
}

/// A clip that ends as it starts, apart from its travel over the ground.
pub(super) struct Cycle {
    pub seconds: f64,
    /// The joint that travels.
    traveller: Option<usize>,
    /// Takes the clip's end back to its start, in model space.
    back: (Q<f32>, Vec3),
}

impl Cycle {
    /// `unit` is in metres.
    pub fn of(clip: &Clip, skeleton: &Skeleton, unit: f32) -> Option<Self> {
        const MAX_ANGLE: f32 = 2.0 * std::f32::consts::PI / 180.0;
        const MAX_METRES: f32 = 0.01;
        let [first, last] = [0.0, clip.duration()].map_each(|time| {
            let mut pose = skeleton.rest_pose();
            clip.sample(time, &mut pose, &mut []);
            pose
        });
        let joints = skeleton.joints();
        let [starts, ends] = [&first, &last].map_each(|pose| skeleton.model_matrices(pose));
        let differs = |&joint: &usize| {
            let above = joints[joint].parent.map_or(Affine3A::IDENTITY, |parent| starts[parent]);
            let shift = above.transform_vector3(last[joint].translation() - first[joint].translation());
            let turn = Q::from(first[joint].rotation()).conjugate() * Q::from(last[joint].rotation());
            shift.length() * unit > MAX_METRES || turn.with_positive_w().angle() > MAX_ANGLE
        };
        let differing: Vec<usize> = skeleton.order().iter().copied().filter(differs).collect_vec();
        let mut cycle = Self {
            seconds: clip.duration().into(),
            traveller: differing.last().copied(),
            back: (Q::IDENTITY, Vec3::ZERO),
        };
        if let Some(traveller) = cycle.traveller {
            let mut is_carried = vec![false; joints.len()];
            for &joint in skeleton.order() {
                is_carried[joint] = joint == traveller || joints[joint].parent.is_some_and(|parent| is_carried[parent]);
            }
            let ancestry: Vec<usize> = skeleton.ancestry(traveller).collect_vec();
            let carries_body = 2 * (is_carried.iter().filter(|&&is| is).count() + ancestry.len()) > joints.len();
            let [start, end] =
                [&first, &last].map_each(|pose| Q::from(skeleton.model_rotations_with_half_turns(pose)[traveller]));
            let turn = (start * end.conjugate()).normalized();
            let shift = Vec3::from(starts[traveller].translation)
                - Vec3::from(turn.rotate(Vec3::from(ends[traveller].translation).into()));
            let is_level = Vec3::from(turn.rotate(Vec3::Y.into())).distance(Vec3::Y) < MAX_ANGLE
                && (starts[traveller].translation.y - ends[traveller].translation.y).abs() * unit < MAX_METRES;
            if !(carries_body && is_level && differing.iter().all(|joint| ancestry.contains(joint))) {
                return None;
            }
            cycle.back = (turn, shift);
        }
        let moves = clip
            .tracks
            .iter()
            .any(|track| track.values().chunks(track.target().width()).any(|key| !track.values().starts_with(key)));
        (moves && cycle.seconds >= 0.05).then_some(cycle)
    }

    /// Moves a pose of the clip to where it was this many cycles earlier.
    pub fn move_back(&self, skeleton: &Skeleton, pose: &mut [Transform], cycles: usize) {
        let (turn, shift) = self.back;
        let tops = pose
            .iter_mut()
            .zip(skeleton.joints())
            .filter(|(_, joint)| joint.parent.is_none() && self.traveller.is_some());
        for (local, _) in tops {
            for _ in 0..cycles {
                let translation = Vec3::from(turn.rotate(local.translation().into())) + shift;
                *local =
                    Transform::new(translation, (turn * Q::from(local.rotation())).normalized().into(), local.scale());
            }
        }
    }
}

/// What is left between the first and last frames of simulated joints, as when wind blows or cloth flutters.
#[derive(Default)]
pub(super) struct Seam(Vec<(usize, Q<f32>, Vec3)>);

impl Seam {
    pub fn new(rig: &Rig, cycle: &Cycle, first: &[Transform], last: &[Transform]) -> Self {
        let simulated = rig.driven().iter().filter(|channel| rig.operators()[channel.operator].kind == "dynamics");
        let mut joints: Vec<usize> = simulated.filter_map(|channel| channel.joint).collect_vec();
        joints.sort_unstable();
        joints.dedup();
        joints.retain(|&joint| Some(joint) != cycle.traveller);
        let gap = |joint: usize| {
            let turn = Q::from(first[joint].rotation()) * Q::from(last[joint].rotation()).conjugate();
            (joint, turn.normalized(), first[joint].translation() - last[joint].translation())
        };
        Self(joints.into_iter().map(gap).collect_vec())
    }

    /// Closes this share of it, from 0 at the first frame to 1 at the last.
    pub fn close(&self, pose: &mut [Transform], share: f32) {
        for &(joint, turn, shift) in &self.0 {
            let local = pose[joint];
            let rotation: Quat = (Q::IDENTITY.slerp(turn, share) * Q::from(local.rotation())).normalized().into();
            pose[joint] = Transform::new(local.translation() + shift * share, rotation, local.scale());
        }
    }
}
