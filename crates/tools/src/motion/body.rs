//! The body that a database is for, and how its clips stand and carry it.

use kinerig_anim::{Body, CollectVec, Diagnostic, Joint, Result, Skeleton, Transform, median};
use kinerig_compiler::document::Text;
use kinerig_formats::Model;
use kinerig_math::{Q, V3};
use kinerig_playback::matching::MAX_FEET;
use kinerig_playback::{CharacterAxes, ModelTransform, RootPlacement, SkeletonInfo, joint_placements};

use super::facing::Facing;
use super::plan::Plan;
use super::sources::SampledClip;

/// From hip to ankle, and from the hips down to the toes, in a grown human.
const HUMAN_LEG: f32 = 0.84;
const HUMAN_HIPS: f32 = 0.9;

pub(super) struct BodyInfo {
    pub skeleton_info: SkeletonInfo,
    pub hips: usize,
    /// The joints whose contact is labelled, and those that the default channels follow.
    pub feet: Vec<usize>,
    pub ankles: Vec<usize>,
    /// The scale relative to an adult human.
    pub size: f32,
    /// The joints above the hips, from their parent up.
    hip_ancestors: Vec<usize>,
    facing: Facing,
    /// From the clips' axes to Y up.
    to_y_up: Q<f32>,
    /// Whether the parent of the hips has the root motion.
    has_root_joint: bool,
    pub notes: Vec<String>,
    pub warning: Option<Diagnostic>,
}

pub(super) fn find_joint(skeleton: &Skeleton, name: &Text) -> Result<usize, Diagnostic> {
    let names = || skeleton.joints().iter().map(|joint| joint.name.as_str());
    let missing =
        || name.error(format!("no joint named `{}`", name.value)).suggesting(&name.value, "the skeleton", names());
    skeleton.find(&name.value).ok_or_else(missing)
}

/// A transform without its negative scale. Above the hips the reflection that is taken out is the one across x, however
/// the file has split it between rotation and scale, so that the body stays upright.
fn unmirrored(local: Transform, is_hips: bool) -> Transform {
    let positive = local.with_scale(local.scale().abs());
    if is_hips {
        return positive;
    }
    let rotation = Q::new(V3::axis(0), 0.0) * Q::from(local.rotation()) * local.half_turn().unwrap_or(Q::IDENTITY);
    positive.with_translation(local.translation() * glam::Vec3::new(-1.0, 1.0, 1.0)).with_rotation(rotation.into())
}

/// The model's skeleton in metres, standing along +Y and facing +Z if its rest pose tells how, and its body. One under a
/// negative scale loses that, as do its `clips`: the operator mirrors the motion again for such a host.
fn canonical_skeleton(model: &Model, clips: &mut [&mut SampledClip]) -> Result<(Skeleton, Body)> {
    let in_metres = |joint: &Joint| {
        let mut scaled = joint.clone();
        scaled.rest = joint.rest.with_translation(joint.rest.translation() * model.unit);
        scaled
    };
    let described = |joints: &[Joint]| -> Result<(Skeleton, Body)> {
        let skeleton = Skeleton::new(joints.to_vec(), Vec::new())?;
        let body = Body::of(&skeleton);
        Ok((skeleton, body))
    };
    let mut joints: Vec<Joint> = model.skeleton.joints().iter().map(in_metres).collect_vec();
    let (mut skeleton, mut body) = described(&joints)?;
    let Some(hips) = body.hips else { return Ok((skeleton, body)) };
    let carriers = skeleton.ancestry(hips).collect_vec();
    let is_mirrored = |joint: &&usize| model.skeleton.joints()[**joint].rest.scale().element_product() < 0.0;
    for &joint in carriers.iter().filter(is_mirrored) {
        let locals = clips.iter_mut().flat_map(|clip| &mut clip.poses).map(|pose| &mut pose[joint]);
        locals.chain([&mut joints[joint].rest]).for_each(|local| *local = unmirrored(*local, joint == hips));
        (skeleton, body) = described(&joints)?;
    }
    if !body.stands_at_rest || (body.up == glam::Vec3::Y && body.forward == glam::Vec3::Z) {
        return Ok((skeleton, body));
    }
    let up = V3::from(body.up);
    let turn = Q::frame(up.cross(body.forward.into()), up).conjugate();
    let top = &mut joints[carriers[carriers.len() - 1]].rest;
    let height = V3::from(top.translation()).dot(up);
    *top = Transform::new(glam::Vec3::Y * height, (turn * Q::from(top.rotation())).normalized().into(), top.scale());
    described(&joints)
}

impl BodyInfo {
    pub fn new(model: &Model, plan: &Plan, clips: &mut [&mut SampledClip]) -> Result<Self> {
        let (skeleton, mut description) = canonical_skeleton(model, clips)?;
        // Only its clips show the limbs of a capture that has neither names nor a rest pose.
        if !description.stands_at_rest {
            description = Body::with_clips(&model.skeleton, &model.clips).converted(|direction| direction, model.unit);
        }
        let mut skeleton_info =
            SkeletonInfo::new(skeleton, CharacterAxes::CANONICAL, |name| Some(plan.sides.opposite(name)?.1))
                .with_body(description);
        skeleton_info.axes = CharacterAxes::CANONICAL;
        let named = |name: &Text| find_joint(&skeleton_info.skeleton, name);
        let hips = plan.hips.as_ref().map(named).transpose()?.or(skeleton_info.hips());
        let hips = hips.ok_or_else(|| clips[0].source.error("the skeleton has no joints"))?;
        let mut body = Self {
            hips,
            feet: plan.feet.iter().map(named).collect::<Result<_, _>>()?,
            ankles: Vec::new(),
            size: 1.0,
            hip_ancestors: skeleton_info.skeleton.ancestry(hips).skip(1).collect_vec(),
            facing: Facing::new(&skeleton_info, hips, plan),
            to_y_up: Q::IDENTITY,
            has_root_joint: false,
            notes: Vec::new(),
            warning: None,
            skeleton_info,
        };
        body.notes.push(format!("the hips are `{}`", body.name(hips)));

        let some_poses =
            |clip: &SampledClip| clip.poses.iter().step_by(clip.poses.len().div_ceil(16)).cloned().collect_vec();
        let poses: Vec<Vec<Vec<Transform>>> = clips.iter().map(|clip| some_poses(clip)).collect_vec();
        let frames = body.placed(&poses, <[Transform]>::to_vec);
        body.find_up(&frames);
        let upright = body.placed(&poses, |pose| body.bake_into_hips(pose));
        body.find_feet(&upright);
        body.note_facing();
        body.warning = body.facing.contradiction(&upright, plan);
        body.find_root(plan, &frames);
        Ok(body)
    }

    /// The poses of each clip in model space, after `change`.
    fn placed(
        &self,
        clips: &[Vec<Vec<Transform>>],
        change: impl Fn(&[Transform]) -> Vec<Transform>,
    ) -> Vec<Vec<Vec<ModelTransform>>> {
        let place = |pose: &Vec<Transform>| self.skeleton_info.model_pose(&change(pose));
        clips.iter().map(|poses| poses.iter().map(place).collect_vec()).collect_vec()
    }

    pub fn name(&self, joint: usize) -> &str {
        &self.skeleton_info.skeleton.joints()[joint].name
    }

    fn listed(&self, joints: &[usize]) -> String {
        joints.iter().map(|&joint| format!("`{}`", self.name(joint))).collect_vec().join(", ")
    }

    fn find_up(&mut self, clips: &[Vec<Vec<ModelTransform>>]) {
        let positions =
            |placed: &Vec<ModelTransform>| placed.iter().map(|joint| joint.matrix.origin.into()).collect_vec();
        let frames: Vec<Vec<glam::Vec3>> = clips.iter().flatten().map(positions).collect_vec();
        let up = V3::from(self.skeleton_info.body().up_in(frames.iter().map(Vec::as_slice)));
        if up.y < 0.999 {
            self.to_y_up = Q::arc(up, V3::axis(1), V3::axis(0));
            let axis = up.longest_axis();
            let sign = if up.to_array()[axis] < 0.0 { "-" } else { "" };
            self.notes.push(format!("the clips have {sign}{} up, and are turned to Y up", ["X", "Y", "Z"][axis]));
        }
    }

    fn find_feet(&mut self, clips: &[Vec<Vec<ModelTransform>>]) {
        let body = self.skeleton_info.body();
        self.ankles.clone_from(&self.feet);
        if self.feet.is_empty() {
            (self.feet, self.ankles) = body.legs.iter().take(MAX_FEET).map(|leg| (leg.tip(), leg.end)).unzip();
        }
        let depth_of = |&foot: &usize| {
            median(
                clips.iter().flatten().map(|placed| placed[self.hips].matrix.origin.y - placed[foot].matrix.origin.y),
            )
        };
        let depth = self.feet.iter().filter_map(depth_of).fold(0.0, f32::max);
        let sizes = [body.leg_length / HUMAN_LEG, depth / HUMAN_HIPS];
        self.size = sizes.into_iter().find(|&size| size > 1e-3).unwrap_or(1.0);
        self.notes.push(match self.feet.as_slice() {
            [] => "no feet were found, so there are no contacts and no levelling; `<foot>` names them".to_owned(),
            feet => format!("the feet are {}, about {:.0} cm below the hips", self.listed(feet), 100.0 * depth),
        });
    }

    fn note_facing(&mut self) {
        self.notes.push(match (self.facing.axis, self.facing.pairs.as_flattened()) {
            (None, pairs) => format!("the body faces across {}", self.listed(pairs)),
            (Some(_), _) if self.facing.is_given => "the body faces as `forward` says".to_owned(),
            _ => "the body is taken to face +Z at rest, as it has no sides; `forward` says otherwise".to_owned(),
        });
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
        let frames = || poses.iter().map(|pose| self.skeleton_info.model_pose(pose)).collect_vec();
        // Only a body with no sides has nothing but `forward` to say how it stands on its root.
        let is_told = self.facing.is_given && self.facing.pairs.is_empty();
        let turn = if is_told { self.yaw(&self.skeleton_info.rest) } else { 0.0 };
        self.has_root_joint.then(|| {
            joint_placements(&self.skeleton_info, &frames(), self.hip_ancestors[0])
                .iter()
                .map(|&[x, _, z, yaw]| [x, 0.0, z, yaw + turn])
                .collect_vec()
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
        self.facing.yaw(placed)
    }
}
