//! What drives each joint of the target, and the tracks that result.

use glam::{Quat, Vec3};

use super::lookup::{joint_of, name_list};
use super::motion::{ModelPose, Motion};
use crate::clip::{Clip, Interpolation, Track, TrackTarget};
use crate::collect::{CollectVec, MapEach};
use crate::diagnostic::{Diagnostic, Result};
use crate::portable;
use crate::skeleton::Skeleton;
use crate::transform::Transform;

/// A target joint's model rotation: a source joint's times a constant, or a blend of two such.
#[derive(Clone, Copy)]
pub(super) struct Link {
    ends: [(usize, Quat); 2],
    /// From 0 for the first end to 1 for the second.
    blend: f32,
}

impl Link {
    pub fn new(driver: usize, offset: Quat) -> Self {
        Self { ends: [(driver, offset); 2], blend: 0.0 }
    }

    pub fn blend_with(self, other: Self, blend: f32) -> Self {
        Self { ends: [self.ends[0], other.ends[0]], blend }
    }

    pub fn drivers(&self) -> [usize; 2] {
        self.ends.map_each(|(driver, _)| driver)
    }

    fn rotation(&self, source: &ModelPose) -> Quat {
        let [first, second] = self.ends.map_each(|(driver, offset)| source.rotations[driver] * offset);
        if self.blend == 0.0 {
            first
        } else {
            portable::nlerp(portable::normalize(first), portable::normalize(second), self.blend)
        }
    }
}

pub(super) struct Plan {
    /// The target's local pose wherever nothing drives it.
    base_pose: Vec<Transform>,
    /// One for each target joint.
    pub links: Vec<Option<Link>>,
    /// From the source's model space to the target's.
    pub axes_rotation: Quat,
    /// Target joints that also move, with their model position in each frame.
    pub paths: Vec<(usize, Vec<Vec3>)>,
    /// For each frame, or for none: linked joints that turn further, in the target's model space.
    pub extra_turns: Vec<Vec<(usize, Quat)>>,
}

impl Plan {
    pub fn new(base_pose: Vec<Transform>) -> Self {
        Self {
            links: vec![None; base_pose.len()],
            base_pose,
            axes_rotation: Quat::IDENTITY,
            paths: Vec::new(),
            extra_turns: Vec::new(),
        }
    }

    pub fn pairs(&self) -> Vec<(usize, usize)> {
        let nearer = |link: &Link| link.drivers()[usize::from(link.blend > 0.5)];
        self.links.iter().enumerate().filter_map(|(joint, link)| Some((nearer(link.as_ref()?), joint))).collect_vec()
    }

    /// The target's local pose with the rotations that follow from `source`.
    pub fn pose_with_rotations(
        &self,
        source: &ModelPose,
        extra_turns: &[(usize, Quat)],
        target: &Skeleton,
    ) -> Vec<Transform> {
        let mut local_pose = self.base_pose.clone();
        let mut rotations = vec![Quat::IDENTITY; local_pose.len()];
        for &joint in target.order() {
            let parent_rotation = target.joints()[joint].parent.map_or(Quat::IDENTITY, |parent| rotations[parent]);
            if let Some(link) = &self.links[joint] {
                let extra = extra_turns.iter().find(|turn| turn.0 == joint);
                let to_model = extra.map_or(self.axes_rotation, |turn| turn.1 * self.axes_rotation);
                let local = portable::normalize(parent_rotation.conjugate() * to_model * link.rotation(source));
                local_pose[joint] = local_pose[joint].with_rotation(local);
            }
            rotations[joint] = parent_rotation * local_pose[joint].rotation();
        }
        local_pose
    }

    fn pose(&self, frame: usize, motion: &Motion, target: &Skeleton) -> Vec<Transform> {
        let extra_turns = self.extra_turns.get(frame).map_or(&[][..], Vec::as_slice);
        let mut local_pose = self.pose_with_rotations(&motion.frames[frame], extra_turns, target);
        if self.paths.is_empty() {
            return local_pose;
        }
        // Moving a joint shifts all below it alike, so one pass down finds what each still has to move.
        let matrices = target.model_matrices(&local_pose);
        let mut shifts = vec![None; local_pose.len()];
        for (joint, path) in &self.paths {
            shifts[*joint] = Some(path[frame] - Vec3::from(matrices[*joint].translation));
        }
        for &joint in target.order() {
            let parent = target.joints()[joint].parent;
            let inherited = parent.and_then(|parent| shifts[parent]);
            let Some(shift) = shifts[joint] else {
                shifts[joint] = inherited;
                continue;
            };
            let own = shift - inherited.unwrap_or(Vec3::ZERO);
            let local = parent.map_or(own, |parent| portable::inverse(matrices[parent]).transform_vector3(own));
            local_pose[joint] = local_pose[joint].with_translation(local_pose[joint].translation() + local);
        }
        local_pose
    }

    pub fn tracks(&self, motion: &Motion, target: &Skeleton) -> Result<Vec<Track>> {
        let is_rotated =
            |&joint: &usize| self.links[joint].is_some() || self.base_pose[joint] != target.joints()[joint].rest;
        let rotated: Vec<usize> = (0..self.links.len()).filter(is_rotated).collect_vec();
        let mut rotations = vec![Vec::new(); rotated.len()];
        let mut translations = vec![Vec::new(); self.paths.len()];
        for frame in 0..motion.frames.len() {
            let local_pose = self.pose(frame, motion, target);
            for (keys, &joint) in rotations.iter_mut().zip(&rotated) {
                let rotation = local_pose[joint].rotation();
                let previous = keys.last_chunk().map_or(Quat::IDENTITY, |&key| Quat::from_array(key));
                keys.extend(if portable::dot(rotation, previous) < 0.0 { -rotation } else { rotation }.to_array());
            }
            for (keys, (joint, _)) in translations.iter_mut().zip(&self.paths) {
                keys.extend(local_pose[*joint].translation().to_array());
            }
        }
        let moved = self.paths.iter().map(|(joint, _)| TrackTarget::Translation(*joint));
        (moved.zip(translations).chain(rotated.into_iter().map(TrackTarget::Rotation).zip(rotations)))
            .map(|(channel, keys)| Track::new(channel, Interpolation::Linear, motion.times.clone(), keys))
            .collect()
    }

    /// Warnings for motion that reaches no joint of the target.
    pub fn lost_motion_warnings(&self, clip: &Clip, source: &Skeleton) -> Vec<Diagnostic> {
        // A joint's rotation reaches the target if the joint, or any joint below it, drives one there.
        let mut is_used = vec![false; source.joints().len()];
        self.links.iter().flatten().flat_map(Link::drivers).for_each(|driver| is_used[driver] = true);
        for &joint in source.order().iter().rev() {
            source.joints()[joint].parent.into_iter().for_each(|parent| is_used[parent] |= is_used[joint]);
        }
        let unpaired =
            joints_that_change(clip, |target| matches!(*target, TrackTarget::Rotation(joint) if !is_used[joint]));
        let scaled = joints_that_change(clip, |target| matches!(*target, TrackTarget::Scale(joint) if is_used[joint]));
        let causes = [("no joint of the model follows", unpaired), ("retargeting leaves out the scaling of", scaled)];
        let warning = |(cause, joints): (&str, Vec<usize>)| {
            let names: Vec<&str> = joints.iter().map(|&joint| source.joints()[joint].name.as_str()).collect_vec();
            (!names.is_empty()).then(|| Diagnostic::warning(format!("{cause} the clip's {}", name_list(&names))))
        };
        causes.into_iter().filter_map(warning).collect_vec()
    }
}

/// The joints of the chosen tracks whose value changes over time.
pub(super) fn joints_that_change(clip: &Clip, chosen: impl Fn(&TrackTarget) -> bool) -> Vec<usize> {
    let changes = |track: &&Track| {
        let first = track.sample(track.times()[0]);
        track.times().iter().any(|&time| !track.sample(time).abs_diff_eq(first, 1e-3 * first.abs().max_element()))
    };
    clip.tracks.iter().filter(|track| chosen(track.target())).filter(changes).filter_map(joint_of).collect_vec()
}
