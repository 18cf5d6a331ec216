//! Finds which of a rig's joints are twist joints and which are volume joints, by turning the body and watching them.

use glam::{Affine3A, Vec3};
use kinerig_anim::{CollectVec, MapEach, portable};
use kinerig_host::Rig;

use super::welded_mesh::evaluate_poses;

/// How far a joint is turned to see what follows it, in radians.
const PROBE_ANGLE: f32 = 0.5;
/// A point stays in place if it moves by less than this share of what the end of the bone would.
const STILL: f32 = 0.12;
/// The least share of a turn that counts as following it.
pub(super) const MIN_SHARE: f32 = 0.03;

#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    /// It rolls about the line from `bone` to `child`. Against the bone, it takes `child_share` of the child's roll and
    /// `own_share`, which is negative, of the bone's.
    Twist { bone: usize, child: usize, child_share: f32, own_share: f32 },
    /// It turns about `joint`, by `share` of that joint's bend.
    Volume { joint: usize, share: f32 },
}

pub(super) struct Roles<'a> {
    rig: &'a Rig,
    /// Each joint's model-space matrix in the rest pose, after the rig.
    rest: Vec<Affine3A>,
}

impl<'a> Roles<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let skeleton = rig.skeleton();
        let pose = skeleton.rest_pose()[..rig.host_joints()].to_vec();
        Self { rig, rest: skeleton.model_matrices(&evaluate_poses(rig, &[pose])[0]) }
    }

    /// Whether the rig declares or drives a joint that is no part of the body.
    pub fn is_helper(&self, joint: usize) -> bool {
        self.rig.helpers().binary_search(&joint).is_ok() && !self.rig.body().parts().any(|(_, part)| part == joint)
    }

    pub fn of(&self, helper: usize) -> Option<Role> {
        let bone = self.rig.skeleton().ancestry(helper).skip(1).find(|&above| !self.is_helper(above))?;
        let ends = self.ends(bone);
        let twists: Vec<Role> = ends.iter().filter_map(|&child| self.as_twist(helper, bone, child)).collect_vec();
        let follows = |role: &&Role| matches!(role, Role::Twist { child_share, .. } if *child_share > MIN_SHARE);
        let twist = twists.iter().find(follows).or(twists.first()).copied();
        twist.or_else(|| [bone].into_iter().chain(ends).find_map(|joint| self.as_volume(helper, joint)))
    }

    /// The joints at which a bone may end: the next of its limb and those on the way back from there, then its children.
    pub fn ends(&self, bone: usize) -> Vec<usize> {
        let skeleton = self.rig.skeleton();
        let body = self.rig.body();
        let segments =
            body.arms.iter().chain(&body.legs).flat_map(|own| [[own.upper, own.lower], [own.lower, own.end]]);
        let mut ends = Vec::new();
        for [_, next] in segments.filter(|segment| segment[0] == bone) {
            ends.push(next);
            ends.extend(skeleton.ancestry(next).skip(1).take_while(|&above| above != bone));
        }
        ends.extend((0..self.rig.host_joints()).filter(|&joint| skeleton.joints()[joint].parent == Some(bone)));
        ends.retain(|&end| !self.is_helper(end) && self.position(end) != self.position(bone));
        ends
    }

    fn position(&self, joint: usize) -> Vec3 {
        self.rest[joint].translation.into()
    }

    /// What `helper` does to the skin, against what `base` does, when `joint` turns about an axis of model space.
    fn response(&self, helper: usize, base: Option<usize>, joint: usize, axis: Vec3) -> Affine3A {
        let skeleton = self.rig.skeleton();
        let mut pose = skeleton.rest_pose()[..self.rig.host_joints()].to_vec();
        let own_axis = portable::inverse(self.rest[joint]).transform_vector3(axis) * pose[joint].scale();
        // A mirror above the joint reverses its turns.
        let sign =
            portable::determinant(self.rest[joint].matrix3).signum() * pose[joint].scale().element_product().signum();
        let turn = portable::from_axis_angle(own_axis.normalize_or(Vec3::X), PROBE_ANGLE * sign);
        pose[joint] = pose[joint].with_rotation(pose[joint].rotation() * turn);
        let posed = skeleton.model_matrices(&evaluate_poses(self.rig, &[pose])[0]);
        let skinning = |joint: usize| posed[joint] * portable::inverse(self.rest[joint]);
        base.map_or(Affine3A::IDENTITY, |base| portable::inverse(skinning(base))) * skinning(helper)
    }

    fn as_twist(&self, helper: usize, bone: usize, child: usize) -> Option<Role> {
        let ends = [bone, child].map_each(|end| self.position(end));
        let axis = (ends[1] - ends[0]).try_normalize()?;
        let tolerance = STILL * PROBE_ANGLE * ends[0].distance(ends[1]);
        let roll_share = |joint: usize, about: Vec3| {
            let response = self.response(helper, Some(bone), joint, about);
            let stays = ends.iter().all(|&end| response.transform_point3(end).distance(end) < tolerance);
            stays.then(|| share_about(&response, axis))
        };
        let (across, other) = axis.any_orthonormal_pair();
        for (joint, about) in [(bone, across), (bone, other), (child, across), (child, other)] {
            roll_share(joint, about)?;
        }
        let child_share = roll_share(child, axis)?;
        let own_share = roll_share(bone, axis)?;
        (child_share > MIN_SHARE || own_share < -MIN_SHARE).then_some(Role::Twist {
            bone,
            child,
            child_share,
            own_share,
        })
    }

    fn as_volume(&self, helper: usize, joint: usize) -> Option<Role> {
        let pivot = self.position(joint);
        let above = self.rig.skeleton().ancestry(joint).skip(1).map(|above| self.position(above));
        let bones = self.ends(joint).into_iter().map(|end| self.position(end)).take(1).chain(above.take(2));
        let length = bones.map(|end| end.distance(pivot)).fold(0.0, f32::max);
        let mut shares = Vec::new();
        for axis in self.rest[joint].matrix3.to_cols_array_2d().map_each(|axis| Vec3::from(axis).normalize_or(Vec3::X))
        {
            let response = self.response(helper, None, joint, axis);
            (response.transform_point3(pivot).distance(pivot) < STILL * PROBE_ANGLE * length).then_some(())?;
            shares.push(share_about(&response, axis));
        }
        // The roll's share may differ from that of the two bends, and a hinge has one bend.
        tiny_sort::stable::sort_by(&mut shares, f32::total_cmp);
        let share = [shares[1], shares[0], shares[2]].into_iter().find(|share| (0.15..0.85).contains(share))?;
        Some(Role::Volume { joint, share })
    }
}

/// How far a matrix turns about an axis, as a share of the probe's angle.
fn share_about(matrix: &Affine3A, axis: Vec3) -> f32 {
    let across = axis.any_orthonormal_vector();
    let turned = matrix.transform_vector3(across);
    libm::atan2f(across.cross(turned).dot(axis), across.dot(turned)) / PROBE_ANGLE
}
