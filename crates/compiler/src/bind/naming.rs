//! The joints, morphs and stages that an operator names, and how joints are related.

use kinerig_anim::CollectVec;
use kinerig_math::V3;

use super::context::Context;
use super::pose::MorphId;
use super::pose_draft::View;
use super::reader::TypedElement;
use super::skeleton::JointId;
use super::space::Space;

impl Context<'_> {
    /// The joint that an attribute names.
    pub fn joint(&self, item: TypedElement<'_>, attribute: &str) -> JointId {
        self.joint_after(item, attribute, "")
    }

    /// The joint that an attribute names after a prefix.
    pub fn joint_after(&self, item: TypedElement<'_>, attribute: &str, prefix: &str) -> JointId {
        let text = self.read.text(item, attribute);
        JointId(
            text.and_then(|text| self.binder.bound_skeleton.find(text.value.strip_prefix(prefix)?, &text, self.read)),
        )
    }

    /// A joint's name as the operator's unmirrored original has it, so that twins can sort their joints alike.
    pub fn original_name(&self, name: &str) -> String {
        if self.plan.is_mirrored { self.binder.bound_skeleton.opposite_name(name) } else { name.to_owned() }
    }

    /// The names and ids of the model's morphs whose names pass a test.
    pub fn morphs_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, MorphId)> {
        let bound_skeleton = &self.binder.bound_skeleton;
        let morphs = self.binder.bound_skeleton.host.morphs().iter().enumerate();
        let firsts = morphs.filter(|(index, morph)| {
            bound_skeleton.morphs_by_name.get(&*morph.name).is_some_and(|all| all[0] == *index)
        });
        firsts
            .filter(|(_, morph)| is_wanted(&morph.name))
            .map(|(index, morph)| (morph.name.clone(), MorphId(Some(index))))
            .collect_vec()
    }

    pub fn morph(&self, item: TypedElement<'_>, attribute: &str) -> MorphId {
        let bound_skeleton = &self.binder.bound_skeleton;
        MorphId(self.read.name(item, attribute).and_then(|name| {
            let found = bound_skeleton.morphs_by_name.get(name).map(|morphs| morphs[0]);
            if found.is_none() {
                let names = bound_skeleton.host.morphs().iter().map(|morph| morph.name.as_str());
                let error = item.error_at(attribute, format!("no morph named `{name}`"));
                self.read.report(error.suggesting(name, "the model", names.filter(|_| self.read.is_reporting())));
            }
            found
        }))
    }

    /// False while a rig is checked on a placeholder skeleton, whose rest pose means nothing.
    pub fn has_model(&self) -> bool {
        !self.binder.bound_skeleton.is_placeholder
    }

    /// The model's joints, and then those that the rig adds.
    pub fn joints(&self) -> impl Iterator<Item = JointId> {
        (0..self.binder.bound_skeleton.bones.len()).map(|joint| JointId(Some(joint)))
    }

    /// The same joint on the other side, or itself if it has no side. A missing twin is reported at `item`.
    pub fn twin(&self, item: TypedElement<'_>, joint: JointId) -> JointId {
        JointId(joint.0.and_then(|joint| {
            let twin = self.binder.bound_skeleton.twin(joint);
            twin.map_err(|cause| self.read.report(item.error_at("mirror", cause))).ok()
        }))
    }

    /// A joint's parent. That of a top joint is [`JointId::MODEL`].
    pub fn parent(&self, joint: JointId) -> JointId {
        JointId(joint.0.and_then(|joint| self.binder.bound_skeleton.parent(joint)))
    }

    /// A joint's children: the model's in its order, and then those that the rig adds.
    pub fn children(&self, joint: JointId) -> impl Iterator<Item = JointId> {
        joint
            .0
            .into_iter()
            .flat_map(|joint| &self.binder.bound_skeleton.bones[joint].children)
            .map(|&child| JointId(Some(child)))
    }

    pub fn is_compensated(&self, joint: JointId) -> bool {
        joint.0.is_some_and(|joint| self.binder.bound_skeleton.bones[joint].joint.compensated)
    }

    /// The signed axis that runs along a joint's bone.
    pub fn bone_axis(&self, joint: JointId) -> V3<f32> {
        let direction = joint.0.and_then(|joint| self.binder.bound_skeleton.bone_direction(joint));
        // A reflection acts on axes that have the half turn of the joint's scale in them.
        let half_turn = self.binder.bound_skeleton.rest_scale(joint.0).half_turn;
        let reflected = |own: Space, direction| {
            let scale_sign = own.sign() * self.mirror_space(self.parent(joint).0).map_or(1.0, Space::sign);
            self.half_turn(joint).rotate(own.lengths().vector(half_turn.rotate(direction))) * scale_sign
        };
        let mirrored = |direction| self.mirror_space(joint.0).map_or(direction, |space| reflected(space, direction));
        direction.map_or(V3::axis(0), |direction| mirrored(direction).nearest_axis())
    }

    /// The joint that `base` names, or `None` for `parent`.
    pub fn base(&self, item: TypedElement<'_>) -> Option<JointId> {
        match self.read.name(item, "base").unwrap_or("parent") {
            "parent" => None,
            "model" => Some(JointId::MODEL),
            named if named.starts_with("joint:") => Some(self.joint_after(item, "base", "joint:")),
            other => {
                let error = item.error_at("base", format!("`base` cannot be `{other}`"));
                self.read.report(error.with_help("it is `parent`, `model` or `joint:NAME`"));
                None
            }
        }
    }

    /// A joint's name, or "" for model space.
    pub fn joint_name(&self, joint: JointId) -> &str {
        joint.0.map_or("", |joint| &self.binder.bound_skeleton.bones[joint].joint.name)
    }

    /// A joint and then its ancestors.
    pub fn ancestry(&self, joint: JointId) -> impl Iterator<Item = JointId> {
        std::iter::successors(joint.0, |&joint| self.binder.bound_skeleton.parent(joint))
            .map(|joint| JointId(Some(joint)))
    }

    /// The pose as it entered the stage that an attribute names.
    pub fn view_before(&self, item: TypedElement<'_>, attribute: &str) -> Option<View> {
        let name = self.read.name(item, attribute)?;
        let stages = &self.binder.outline.stages;
        let error = match stages.iter().position(|stage| stage.name == name) {
            Some(stage) if stage < self.stage => return Some(View::Before(stage)),
            Some(stage) if stage == self.stage => return Some(View::Input),
            Some(_) => item.error_at(attribute, format!("the stage `{name}` runs later than this")),
            None => {
                let error = item.error_at(attribute, format!("no stage named `{name}`"));
                error.suggesting(name, "the rig", stages.iter().map(|stage| stage.name).filter(|name| !name.is_empty()))
            }
        };
        self.read.report(error);
        Some(View::Input)
    }
}
