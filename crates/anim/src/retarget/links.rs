//! What drives each joint of the target, and the tracks that result.

use glam::{Quat, Vec3};

use super::lookup::{joint_of, listed};
use super::motion::{Motion, Posed, unit};
use crate::clip::{Clip, Interpolation, Track, TrackTarget};
use crate::diagnostic::{Diagnostic, Result};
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

    pub fn towards(self, other: Self, blend: f32) -> Self {
        Self { ends: [self.ends[0], other.ends[0]], blend }
    }

    pub fn drivers(&self) -> [usize; 2] {
        self.ends.map(|(driver, _)| driver)
    }

    fn rotation(&self, source: &Posed) -> Quat {
        let [first, second] = self.ends.map(|(driver, offset)| source.rotations[driver] * offset);
        if self.blend == 0.0 { first } else { unit(first).lerp(unit(second), self.blend) }
    }
}

pub(super) struct Plan {
    /// The target's local pose wherever nothing drives it.
    base_pose: Vec<Transform>,
    /// One for each target joint.
    pub links: Vec<Option<Link>>,
    /// From the source's model space to the target's.
    pub turn: Quat,
    /// Target joints that also move, with their model position in each frame.
    pub paths: Vec<(usize, Vec<Vec3>)>,
}

impl Plan {
    pub fn new(base_pose: Vec<Transform>) -> Self {
        Self { links: vec![None; base_pose.len()], base_pose, turn: Quat::IDENTITY, paths: Vec::new() }
    }

    pub fn pairs(&self) -> Vec<(usize, usize)> {
        let nearer = |link: &Link| link.drivers()[usize::from(link.blend > 0.5)];
        self.links.iter().enumerate().filter_map(|(joint, link)| Some((nearer(link.as_ref()?), joint))).collect()
    }

    /// The target's local pose with the rotations that follow from `source`.
    pub fn turned_pose(&self, source: &Posed, target: &Skeleton) -> Vec<Transform> {
        let mut local_pose = self.base_pose.clone();
        let mut rotations = vec![Quat::IDENTITY; local_pose.len()];
        for &joint in target.order() {
            let above = target.joints()[joint].parent.map_or(Quat::IDENTITY, |parent| rotations[parent]);
            if let Some(link) = &self.links[joint] {
                let local = unit(above.conjugate() * self.turn * link.rotation(source));
                local_pose[joint] = local_pose[joint].with_rotation(local);
            }
            rotations[joint] = above * local_pose[joint].rotation();
        }
        local_pose
    }

    fn pose(&self, frame: usize, motion: &Motion, target: &Skeleton) -> Vec<Transform> {
        let mut local_pose = self.turned_pose(&motion.frames[frame], target);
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
            let local = parent.map_or(own, |parent| matrices[parent].inverse().transform_vector3(own));
            local_pose[joint] = local_pose[joint].with_translation(local_pose[joint].translation() + local);
        }
        local_pose
    }

    pub fn tracks(&self, motion: &Motion, target: &Skeleton) -> Result<Vec<Track>> {
        let is_turned =
            |&joint: &usize| self.links[joint].is_some() || self.base_pose[joint] != target.joints()[joint].rest;
        let turned: Vec<usize> = (0..self.links.len()).filter(is_turned).collect();
        let mut rotations = vec![Vec::new(); turned.len()];
        let mut translations = vec![Vec::new(); self.paths.len()];
        for frame in 0..motion.frames.len() {
            let local_pose = self.pose(frame, motion, target);
            for (keys, &joint) in rotations.iter_mut().zip(&turned) {
                let rotation = local_pose[joint].rotation();
                let previous = keys.last_chunk().map_or(Quat::IDENTITY, |&key| Quat::from_array(key));
                keys.extend(if rotation.dot(previous) < 0.0 { -rotation } else { rotation }.to_array());
            }
            for (keys, (joint, _)) in translations.iter_mut().zip(&self.paths) {
                keys.extend(local_pose[*joint].translation().to_array());
            }
        }
        let moved = self.paths.iter().map(|(joint, _)| TrackTarget::Translation(*joint));
        (moved.zip(translations).chain(turned.into_iter().map(TrackTarget::Rotation).zip(rotations)))
            .map(|(channel, keys)| Track::new(channel, Interpolation::Linear, motion.times.clone(), keys))
            .collect()
    }

    /// Warnings for motion that reaches no joint of the target.
    pub fn losses(&self, clip: &Clip, source: &Skeleton) -> Vec<Diagnostic> {
        // A joint's rotation shows in the model rotations of those below it.
        let mut shows = vec![false; source.joints().len()];
        self.links.iter().flatten().flat_map(Link::drivers).for_each(|driver| shows[driver] = true);
        for &joint in source.order().iter().rev() {
            source.joints()[joint].parent.into_iter().for_each(|parent| shows[parent] |= shows[joint]);
        }
        let unpaired = changing(clip, |target| matches!(*target, TrackTarget::Rotation(joint) if !shows[joint]));
        let scaled = changing(clip, |target| matches!(*target, TrackTarget::Scale(joint) if shows[joint]));
        let causes = [("no joint of the model follows", unpaired), ("retargeting leaves out the scaling of", scaled)];
        let warning = |(cause, joints): (&str, Vec<usize>)| {
            let names: Vec<&str> = joints.iter().map(|&joint| source.joints()[joint].name.as_str()).collect();
            (!names.is_empty()).then(|| Diagnostic::warning(format!("{cause} the clip's {}", listed(&names))))
        };
        causes.into_iter().filter_map(warning).collect()
    }
}

/// The joints of the chosen tracks whose value changes over time.
pub(super) fn changing(clip: &Clip, chosen: impl Fn(&TrackTarget) -> bool) -> Vec<usize> {
    let changes = |track: &&Track| {
        let first = track.sample(track.times()[0]);
        track.times().iter().any(|&time| !track.sample(time).abs_diff_eq(first, 1e-3 * first.abs().max_element()))
    };
    clip.tracks.iter().filter(|track| chosen(track.target())).filter(changes).filter_map(joint_of).collect()
}
