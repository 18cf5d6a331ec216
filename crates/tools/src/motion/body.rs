//! Finds the hips, feet, facing and size of the body in the clips. The zero pose of a capture says nothing of these.

use kinerig_anim::matching::MAX_FEET;
use kinerig_anim::playback::{CharacterAxes, ModelTransform, RootPlacement, SkeletonInfo, joint_placements};
use kinerig_anim::{Diagnostic, Joint, Result, Side, Skeleton, Transform};
use kinerig_compiler::document::Text;
use kinerig_formats::Model;
use kinerig_math::{Q, Real, V3};

use super::plan::Plan;
use super::signal::median;
use super::sources::SampledClip;

enum Facing {
    /// Across these pairs of a left and a right joint.
    Pairs(Vec<[usize; 2]>),
    /// Along this axis of the hips.
    Axis(V3<f32>),
}

pub(super) struct BodyInfo {
    pub skeleton_info: SkeletonInfo,
    pub hips: usize,
    /// The joints whose contact is labelled, and those that the default channels follow.
    pub feet: Vec<usize>,
    pub ankles: Vec<usize>,
    /// The scale relative to an adult human, whose hips are 0.9 m above the toes.
    pub size: f32,
    /// The joints above the hips, from their parent up.
    hip_ancestors: Vec<usize>,
    facing: Facing,
    /// From the clips' axes to Y up.
    to_y_up: Q<f32>,
    /// Whether the parent of the hips has the root motion.
    has_root_joint: bool,
    pub notes: Vec<String>,
}

pub(super) fn find_joint(skeleton: &Skeleton, name: &Text) -> Result<usize, Diagnostic> {
    let names = || skeleton.joints().iter().map(|joint| joint.name.as_str());
    let missing =
        || name.error(format!("no joint named `{}`", name.value)).suggesting(&name.value, "the skeleton", names());
    skeleton.find(&name.value).ok_or_else(missing)
}

impl BodyInfo {
    pub fn new(model: &Model, plan: &Plan, clips: &[&SampledClip]) -> Result<Self> {
        let in_metres = |joint: &Joint| {
            let mut scaled = joint.clone();
            scaled.rest = joint.rest.with_translation(joint.rest.translation() * model.unit);
            scaled
        };
        let skeleton = Skeleton::new(model.skeleton.joints().iter().map(in_metres).collect(), Vec::new())?;
        let skeleton_info =
            SkeletonInfo::new(skeleton, CharacterAxes::CANONICAL, |name| Some(plan.sides.opposite(name)?.1));
        let named = |name: &Text| find_joint(&skeleton_info.skeleton, name);
        let hips = plan.hips.as_ref().map(named).transpose()?.or(skeleton_info.hips());
        let hips = hips.ok_or_else(|| clips[0].source.error("the skeleton has no joints"))?;
        let feet = plan.feet.iter().map(named).collect::<Result<_, _>>()?;
        let parent = |&joint: &usize| skeleton_info.skeleton.joints()[joint].parent;
        let hip_ancestors = std::iter::successors(parent(&hips), parent).collect();
        let facing =
            Facing::Axis(plan.forward.unwrap_or(skeleton_info.rest[hips].rotation.conjugate().rotate(V3::axis(2))));
        let mut body = Self {
            skeleton_info,
            hips,
            feet,
            ankles: Vec::new(),
            size: 1.0,
            hip_ancestors,
            facing,
            to_y_up: Q::IDENTITY,
            has_root_joint: false,
            notes: Vec::new(),
        };

        let few = |clip: &&SampledClip| -> Vec<Vec<ModelTransform>> {
            clip.poses
                .iter()
                .step_by(clip.poses.len().div_ceil(16))
                .map(|pose| body.skeleton_info.model_pose(pose))
                .collect()
        };
        let frames: Vec<Vec<Vec<ModelTransform>>> = clips.iter().map(few).collect();
        let all: Vec<&Vec<ModelTransform>> = frames.iter().flatten().collect();
        body.notes.push(format!("the hips are `{}`", body.name(hips)));
        body.find_up(&all);
        body.find_feet(plan, &all);
        body.find_facing(plan);
        body.find_root(plan, &frames);
        Ok(body)
    }

    pub fn name(&self, joint: usize) -> &str {
        &self.skeleton_info.skeleton.joints()[joint].name
    }

    fn listed(&self, joints: &[usize]) -> String {
        joints.iter().map(|&joint| format!("`{}`", self.name(joint))).collect::<Vec<_>>().join(", ")
    }

    fn side(&self, plan: &Plan, joint: usize) -> Option<Side> {
        plan.sides.opposite(self.name(joint)).filter(|_| self.skeleton_info.twins[joint] != joint).map(|(side, _)| side)
    }

    fn find_up(&mut self, frames: &[&Vec<ModelTransform>]) {
        let Some(humanoid) = self.skeleton_info.humanoid() else { return };
        let rise = |placed: &[ModelTransform]| {
            let [left, right] = humanoid.legs.map(|leg| placed[leg.end].matrix.origin);
            (placed[humanoid.chest()].matrix.origin - left.mix(right, 0.5)).normalized_or(V3::ZERO)
        };
        if frames.iter().map(|placed| rise(placed).z).sum::<f32>() > 0.85 * frames.len() as f32 {
            self.to_y_up = Q::arc(V3::axis(2), V3::axis(1), V3::axis(0));
            self.notes.push("the clips have Z up, and are turned to Y up".to_owned());
        }
    }

    fn find_feet(&mut self, plan: &Plan, frames: &[&Vec<ModelTransform>]) {
        let joints = self.skeleton_info.skeleton.joints();
        let height = |placed: &[ModelTransform], joint: usize| self.to_y_up.rotate(placed[joint].matrix.origin).y;
        let depths: Vec<f32> = (0..joints.len())
            .map(|joint| {
                median(frames.iter().map(|placed| height(placed, self.hips) - height(placed, joint))).unwrap_or(0.0)
            })
            .collect();
        let mut ankles = self.feet.clone();
        match self.skeleton_info.humanoid() {
            _ if !self.feet.is_empty() => {}
            Some(humanoid) => {
                ankles = humanoid.legs.map(|leg| leg.end).to_vec();
                self.feet = humanoid.toes.iter().zip(&ankles).map(|(toe, &ankle)| toe.unwrap_or(ankle)).collect();
            }
            None => {
                // The tips of the sided limbs that reach lowest.
                let is_tip = |joint: usize| joints.iter().all(|other| other.parent != Some(joint));
                let mut tips: Vec<usize> = (0..joints.len())
                    .filter(|&joint| self.side(plan, joint) == Some(Side::Left) && is_tip(joint))
                    .collect();
                tips.sort_by(|&a, &b| depths[b].total_cmp(&depths[a]));
                let low = tips.iter().filter(|&&tip| depths[tip] > 0.8 * depths[tips[0]]);
                self.feet = low.flat_map(|&tip| [tip, self.skeleton_info.twins[tip]]).take(MAX_FEET).collect();
                ankles.clone_from(&self.feet);
            }
        }
        self.ankles = ankles;
        let depth = self.feet.iter().map(|&foot| depths[foot]).fold(0.0, f32::max);
        self.size = if depth > 1e-3 { depth / 0.9 } else { 1.0 };
        self.notes.push(match self.feet.as_slice() {
            [] => "no feet were found, so there are no contacts and no levelling; `<foot>` names them".to_owned(),
            feet => format!("the feet are {}, about {:.0} cm below the hips", self.listed(feet), 100.0 * depth),
        });
    }

    fn find_facing(&mut self, plan: &Plan) {
        let joints = self.skeleton_info.skeleton.joints();
        let twins = &self.skeleton_info.twins;
        let starts_limb = |joint: &usize| {
            self.side(plan, *joint) == Some(Side::Left)
                && joints[*joint].parent.is_some_and(|parent| twins[parent] == parent)
        };
        let is_apart = |pair: &[usize; 2]| {
            (joints[pair[0]].rest.translation() - joints[pair[1]].rest.translation()).length() > 1e-5
        };
        let pairs = match self.skeleton_info.humanoid() {
            _ if plan.forward.is_some() => return,
            Some(humanoid) => [humanoid.legs, humanoid.arms].map(|limbs| limbs.map(|limb| limb.upper)).to_vec(),
            None => (0..joints.len()).filter(starts_limb).map(|joint| [joint, twins[joint]]).filter(is_apart).collect(),
        };
        if pairs.is_empty() {
            return self
                .notes
                .push("the body is taken to face +Z at rest, as it has no sides; `forward` says otherwise".to_owned());
        }
        self.notes.push(format!("the body faces across {}", self.listed(pairs.as_flattened())));
        self.facing = Facing::Pairs(pairs);
    }

    fn find_root(&mut self, plan: &Plan, frames: &[Vec<Vec<ModelTransform>>]) {
        let Some(&parent) = self.hip_ancestors.first().filter(|_| self.to_y_up.w == 1.0) else {
            return self.notes.push("the root is derived from the hips".to_owned());
        };
        let mut moves = false;
        let mut strays = false;
        for frames in frames {
            let placements = joint_placements(&self.skeleton_info, frames, parent);
            for (place, placed) in placements.iter().zip(frames) {
                let hips = placed[self.hips].matrix.origin;
                moves |= (0..4).any(|i| (place[i] - placements[0][i]).abs() > 1e-3);
                strays |= V3::new(hips.x - place[0], 0.0, hips.z - place[2]).length() > self.size;
            }
        }
        self.has_root_joint = plan.derives_root.map_or(moves && !strays, |derives| !derives);
        self.notes.push(match self.has_root_joint {
            true => format!("the root is `{}`, as the clips have it", self.name(parent)),
            false => "the root is derived from the hips".to_owned(),
        });
    }

    /// The clips' own root, if they have one.
    pub fn authored_root(&self, poses: &[Vec<Transform>]) -> Option<Vec<RootPlacement>> {
        let frames = || poses.iter().map(|pose| self.skeleton_info.model_pose(pose)).collect::<Vec<_>>();
        self.has_root_joint.then(|| {
            joint_placements(&self.skeleton_info, &frames(), self.hip_ancestors[0])
                .iter()
                .map(|&[x, _, z, yaw]| [x, 0.0, z, yaw])
                .collect()
        })
    }

    /// The same pose with Y up, and with the joints above the hips at rest.
    pub fn bake_into_hips(&self, pose: &[Transform]) -> Vec<Transform> {
        let hips = self.skeleton_info.model_pose(pose)[self.hips];
        let mut pose = pose.to_vec();
        self.hip_ancestors.iter().for_each(|&joint| pose[joint] = self.skeleton_info.skeleton.joints()[joint].rest);
        let parent = self.skeleton_info.parent_transform(&self.skeleton_info.rest, self.hips);
        let position = parent.matrix.inverse_point(self.to_y_up.rotate(hips.matrix.origin));
        let rotation = (parent.rotation.conjugate() * self.to_y_up * hips.rotation).normalized();
        pose[self.hips] = Transform::new(position.into(), rotation.into(), pose[self.hips].scale());
        pose
    }

    /// The body's facing, as an angle to the left of +Z.
    pub fn yaw(&self, placed: &[ModelTransform]) -> f32 {
        match &self.facing {
            Facing::Pairs(pairs) => {
                let line = |&[left, right]: &[usize; 2]| {
                    (placed[left].matrix.origin - placed[right].matrix.origin).normalized_or(V3::ZERO)
                };
                let across = pairs.iter().map(line).fold(V3::ZERO, |sum, line| sum + line);
                Real::atan2(-across.z, across.x)
            }
            Facing::Axis(axis) => {
                let forward = placed[self.hips].rotation.rotate(*axis);
                Real::atan2(forward.x, forward.z)
            }
        }
    }
}
