//! The host's skeleton with the rig's joints added, in the wires' conventions.

use std::cell::OnceCell;

use foldhash::HashMap;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Body, COMPENSATOR_SUFFIX, CollectVec, Diagnostic, Joint, MapEach, Result, Skeleton, Transform};
use kinerig_math::{Affine, Q, V3};

use super::reader::{Reader, TypedElement};
use super::rest_scale::RestScale;
use super::space::Space;
use crate::document::{Sides, Text};

/// A joint, or none if its name was wrong: that reads as the identity and ignores what is written to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JointId(pub(super) Option<usize>);

impl JointId {
    /// Model space, which reads as the identity too.
    pub const MODEL: Self = Self(None);
}

pub(super) struct Bone {
    /// The joint in the host's conventions.
    pub joint: Joint,
    /// The host's node between it and its parent, which holds its translation and undoes the parent's scale. To
    /// operators the two are one compensated joint.
    pub compensator: Option<usize>,
    /// Its local rest pose in the wires' conventions.
    pub rest: Transform,
    model_matrix: Affine<f32>,
    /// With the half turns in the scales above and at it.
    model_rotation: Q<f32>,
    /// The product of the local rotations alone, as a modelling tool has it.
    rotation_product: Q<f32>,
    scale: RestScale,
    /// Whether a `<joint>` names it.
    pub is_declared: bool,
    /// The reflection of its axes, if it is declared `mirrored`.
    reflection: Option<Space>,
    pub children: Vec<usize>,
    direction: OnceCell<Option<V3<f32>>>,
}

pub(super) struct BoundSkeleton<'a> {
    pub bones: Vec<Bone>,
    pub host: &'a Skeleton,
    /// In the wires' conventions.
    pub body: Body,
    body_twins: OnceCell<HashMap<usize, usize>>,
    pub from_host: Space,
    /// Whether `host` was made up from the rig's own names.
    pub is_placeholder: bool,
    joints_by_name: HashMap<String, Vec<usize>>,
    pub morphs_by_name: HashMap<&'a str, Vec<usize>>,
    sides: Sides,
    /// The reflection of model space.
    pub mirror: Space,
    body_lengths: [OnceCell<f32>; 2],
}

impl<'a> BoundSkeleton<'a> {
    pub fn new(host: &'a Skeleton, is_placeholder: bool, from_host: Space, sides: Sides, mirror_axis: usize) -> Self {
        let mirror = Space::reflection(Q::new(V3::axis(mirror_axis), 0.0));

        let mut bound_skeleton = Self {
            bones: vec![],
            host,
            body: Body::default(),
            body_twins: OnceCell::new(),
            from_host,
            is_placeholder,
            joints_by_name: HashMap::default(),
            morphs_by_name: HashMap::default(),
            sides,
            mirror,
            body_lengths: Default::default(),
        };
        host.joints().iter().for_each(|joint| bound_skeleton.push(joint.clone(), from_host.transform(&joint.rest)));
        let compensated = compensated_joints(host);
        for (&node, &joint) in &compensated {
            let translation = bound_skeleton.bones[node].rest.translation();
            let bone = &mut bound_skeleton.bones[joint];
            bone.compensator = Some(node);
            bone.rest = bone.rest.with_translation(translation);
            bone.joint.parent = host.joints()[node].parent;
            bone.joint.compensated = true;
        }
        for &joint in host.order() {
            bound_skeleton.place(joint);
            if let Some(parent) = bound_skeleton.parent(joint).filter(|_| !compensated.contains_key(&joint)) {
                bound_skeleton.bones[parent].children.push(joint);
            }
        }
        for (index, morph) in host.morphs().iter().enumerate() {
            bound_skeleton.morphs_by_name.entry(&morph.name).or_default().push(index);
        }
        bound_skeleton
    }

    fn push(&mut self, joint: Joint, rest: Transform) {
        self.joints_by_name.entry(joint.name.clone()).or_default().push(self.bones.len());
        self.bones.push(Bone {
            joint,
            compensator: None,
            rest: rest.with_rotation(Q::from(rest.rotation()).normalized().into()),
            model_matrix: Affine::identity(),
            model_rotation: Q::IDENTITY,
            rotation_product: Q::IDENTITY,
            scale: RestScale::NONE,
            is_declared: false,
            reflection: None,
            children: Vec::new(),
            direction: OnceCell::new(),
        });
    }

    pub fn parent(&self, joint: usize) -> Option<usize> {
        self.bones[joint].joint.parent
    }

    /// Works out a joint's model-space rest pose from its parent's.
    fn place(&mut self, joint: usize) {
        let Bone { rest, joint: Joint { compensated, parent, .. }, .. } = &self.bones[joint];
        let mut rotation = Q::from(rest.rotation());
        let mut matrix = Affine::rigid(rest.translation().into(), rotation).scaled(rest.scale().into());
        if let Some(parent) = parent.map(|parent| &self.bones[parent]) {
            matrix = parent.model_matrix
                * if *compensated { matrix.compensated(parent.rest.scale().into()) } else { matrix };
        }
        let scale = self.rest_scale(*parent).child(rest, *compensated, matrix);
        let product = parent.map_or(rotation, |parent| self.bones[parent].rotation_product * rotation);
        if scale.half_turn != Q::IDENTITY || scale.undone_half_turn != Q::IDENTITY {
            rotation = scale.undone_half_turn.conjugate() * rotation * scale.half_turn;
        }
        self.bones[joint].model_rotation =
            parent.map_or(rotation, |parent| self.bones[parent].model_rotation * rotation);
        self.bones[joint].model_matrix = matrix;
        self.bones[joint].rotation_product = product;
        self.bones[joint].scale = scale;
    }

    /// A joint's scale at rest, or that of model space.
    pub fn rest_scale(&self, joint: Option<usize>) -> RestScale {
        joint.map_or(RestScale::NONE, |joint| self.bones[joint].scale)
    }

    /// The one joint of this name or path. `place` is the attribute that names it.
    pub fn find(&self, name: &str, place: &Text, read: &Reader<'_>) -> Option<usize> {
        match self.joints_by_name.get(name).map(Vec::as_slice) {
            Some(&[joint]) => return Some(joint),
            Some(several) => {
                let error = place.error(format!("{} joints are named `{name}`", several.len()));
                let paths = several.iter().take(8).map(|&joint| format!("one is `{}`", self.host.path(joint)));
                read.report(
                    paths
                        .fold(error, Diagnostic::with_note)
                        .with_help("rename all but one in the model, or give the whole path"),
                );
            }
            None => {
                let has_path =
                    |&joint: &usize| name.ends_with(&self.bones[joint].joint.name) && self.host.path(joint) == name;
                if let [joint] =
                    (0..self.host.joints().len()).filter(|_| name.contains('/')).filter(has_path).collect_vec()[..]
                {
                    return Some(joint);
                }
                let names = self.bones.iter().map(|bone| bone.joint.name.as_str()).filter(|_| read.is_reporting());
                read.report(place.error(format!("no joint named `{name}`")).suggesting(name, "the skeleton", names));
            }
        }
        None
    }

    /// From a joint's axes as a mirrored operator sees them, which at rest are its twin's, to its own.
    pub fn reflection(&self, joint: Option<usize>) -> Result<Space, String> {
        let Some(joint) = joint else { return Ok(self.mirror) };
        let bone = &self.bones[joint];
        if let Some(reflection) = bone.reflection {
            return Ok(reflection);
        }
        let twin = &self.bones[self.twin(joint)?];
        let rotation = (bone.model_rotation.conjugate() * self.mirror.rotation * twin.model_rotation).normalized();
        // Where a negative scale makes one side from the other, the reflection is in the joint's axes already.
        Ok(Space::signed(rotation, -bone.scale.handedness * twin.scale.handedness))
    }

    /// The same joint on the other side, or itself.
    pub fn twin(&self, joint: usize) -> Result<usize, String> {
        let bone = &self.bones[joint];
        let Some((_, name)) = self.sides.opposite(&bone.joint.name) else {
            return Ok(self.twin_in_body(joint).unwrap_or(joint));
        };
        match self.joints_by_name.get(&name) {
            Some(joints) => Ok(joints[0]),
            None if self.is_placeholder || bone.is_declared => Ok(joint),
            None => self
                .twin_in_body(joint)
                .ok_or_else(|| format!("cannot mirror `{}`: the skeleton has no `{name}`", bone.joint.name)),
        }
    }

    /// The twin of a joint in a limb, whatever its name.
    fn twin_in_body(&self, joint: usize) -> Option<usize> {
        let both_ways = |(left, right)| [(left, right), (right, left)];
        let twins =
            self.body_twins.get_or_init(|| self.body.twins(self.host).into_iter().flat_map(both_ways).collect());
        twins.get(&joint).copied()
    }

    /// The direction, in a joint's own axes, that its default `aim` is nearest to.
    pub fn bone_direction(&self, joint: usize) -> Option<V3<f32>> {
        let ancestry = std::iter::successors(Some(joint), |&joint| self.parent(joint));
        let is_unknown = |&joint: &usize| self.bones[joint].direction.get().is_none();
        // Parents first, and each joint once: chains and fans may have thousands of joints.
        for joint in ancestry.take_while(is_unknown).collect_vec().into_iter().rev() {
            self.bones[joint].direction.get_or_init(|| self.find_direction(&self.bones[joint]));
        }
        *self.bones[joint].direction.get()?
    }

    fn find_direction(&self, bone: &Bone) -> Option<V3<f32>> {
        const MIN_LENGTH: f32 = 1e-6;
        let children = bone.children.iter().map(|&child| &self.bones[child]).filter(|child| !child.is_declared);
        let offsets = children.map(|child| V3::from(child.rest.translation()).times(bone.rest.scale().into()));
        let farthest = offsets.reduce(|a, b| if b.length() > a.length() { b } else { a });
        let into_own = Q::from(bone.rest.rotation()).conjugate();
        let from_parent = bone.joint.parent.map(|_| into_own.rotate(bone.rest.translation().into()));
        farthest.into_iter().chain(from_parent).find(|direction| direction.length() > MIN_LENGTH).or_else(|| {
            // A top joint with no direction aims along +x, and hands that down.
            let parents = self.bones[bone.joint.parent?].direction.get().copied().flatten();
            Some(into_own.rotate(parents.map_or(V3::axis(0), V3::nearest_axis)))
        })
    }

    /// The name that a mirrored operator's original has for a joint.
    pub fn opposite_name(&self, name: &str) -> String {
        self.sides.opposite(name).map_or_else(|| name.to_owned(), |(_, opposite)| opposite)
    }

    /// Adds or reuses the rig's joints, each after those that it needs.
    pub fn declare(&mut self, items: &[TypedElement<'a>], read: &Reader<'a>) {
        if self.bones.len() + items.len() > read.limits.joints {
            let error = exceeded("the number of joints", "joints", read.limits.joints);
            return read.report(items.last().map_or(error.clone(), |item| error.at(&item.element.span)));
        }
        let mut waiting = HashMap::<&str, TypedElement<'_>>::default();
        for (&item, name) in items.iter().filter_map(|item| Some((item, read.name(*item, "name")?))) {
            if let Some(first) = waiting.get(name) {
                let error = item.error_at("name", format!("the joint `{name}` is declared twice"));
                read.report(error.with_note(format!("the other is at {}", first.element.span)));
            } else {
                waiting.insert(name, item);
            }
        }
        for name in items.iter().filter_map(|item| item.element.attribute("name")) {
            let mut chain: Vec<TypedElement<'_>> = waiting.remove(name).into_iter().collect_vec();
            while let Some(&item) = chain.last() {
                let needed = ["parent", "toward", "look-at"]
                    .into_iter()
                    .find_map(|a| waiting.remove(item.element.attribute(a)?));
                if let Some(needed) = needed {
                    chain.push(needed);
                } else {
                    chain.pop();
                    self.declare_one(item, &chain, read);
                }
            }
        }
    }

    /// Adds or reuses one joint. `dependants` are the declarations that wait for it, which reveal a cycle of parents.
    fn declare_one(&mut self, item: TypedElement<'_>, dependants: &[TypedElement<'_>], read: &Reader<'_>) {
        let name = item.element.attribute("name").unwrap_or_default();
        let parent = read.text(item, "parent").and_then(|parent| {
            let is_parent = |other: &TypedElement<'_>| other.element.attribute("name") == Some(&parent.value);
            if !self.joints_by_name.contains_key(&parent.value)
                && (is_parent(&item) || dependants.iter().any(is_parent))
            {
                read.report(parent.error(format!("`{name}` would be its own ancestor, through `{}`", parent.value)));
                return None;
            }
            self.find(&parent.value, &parent, read)
        });
        let known = self.joints_by_name.contains_key(name);
        let existing = item.element.value("name").filter(|_| known).and_then(|text| self.find(name, text, read));
        if let Some(joint) = existing.filter(|&joint| parent.is_some() && self.parent(joint) != parent) {
            let error = item.error_at("parent", format!("the model has `{name}` under another parent"));
            read.report(error.with_note(format!("it is `{}`", self.host.path(joint))));
        }
        let frames = read.flag(item, "mirrored").then(|| self.mirrored_frames(item, parent, read)).flatten();
        let old_rest = existing.map(|joint| self.bones[joint].rest);
        let rest = self.rest_pose(item, parent, frames, old_rest.unwrap_or_default(), read);
        // A joint that keeps the model's rotation pairs up with its twin as the model's joints do.
        let keeps_rotation = existing.is_some() && !states_rotation(item, read) && self.sides.opposite(name).is_some();
        let reflection = frames.filter(|_| !keeps_rotation).map(|[_, own]| own);

        let host_rest = self.from_host.inverse().transform(&rest);
        let joint = existing.unwrap_or(self.bones.len());
        match old_rest {
            None => {
                self.push(Joint::new(name, parent, host_rest), rest);
                parent.into_iter().for_each(|parent| self.bones[parent].children.push(joint));
                self.place(joint);
            }
            Some(old) if differs(&old, &rest, 1e-5) => {
                // Exporters round a rest pose each in their own way.
                if differs(&old, &rest, 2e-4) {
                    let message = format!("the model has `{name}` with another rest pose; the rig's is used");
                    let help = "leave the attributes out to keep the model's";
                    read.report(Diagnostic::warning(message).at(&item.element.span).with_help(help));
                }
                self.bones[joint].rest = rest;
                self.bones[joint].joint.rest = host_rest;
                if let Some(node) = self.bones[joint].compensator {
                    self.bones[joint].joint.rest = host_rest.with_translation(glam::Vec3::ZERO);
                    let node = &mut self.bones[node];
                    node.rest = node.rest.with_translation(rest.translation());
                    node.joint.rest = node.joint.rest.with_translation(host_rest.translation());
                }
                let mut stale = vec![joint];
                while let Some(joint) = stale.pop() {
                    self.place(joint);
                    stale.extend(&self.bones[joint].children);
                }
            }
            Some(_) => {}
        }
        self.bones[joint].is_declared = true;
        self.bones[joint].compensator.into_iter().for_each(|node| self.bones[node].is_declared = true);
        self.bones[joint].reflection = reflection;
        if item.has("at") && !item.has("toward") {
            read.report(item.error_at("at", "`at` needs `toward`"));
        }
    }

    /// The reflections of a mirrored `<joint>`'s parent and of the joint itself.
    fn mirrored_frames(&self, item: TypedElement<'_>, parent: Option<usize>, read: &Reader<'_>) -> Option<[Space; 2]> {
        let above = self.reflection(parent).map_err(|why| read.report(item.element.error(why))).ok()?;
        let has_side =
            |name: &str| self.sides.opposite(name).is_some() || self.sides.twin_name(name).len() < name.len();
        let is_central = !["name", "parent"].iter().any(|a| item.element.attribute(a).is_some_and(has_side));
        // Only a reflection that takes axes to axes can mirror a scale.
        Some([above, if is_central { above } else { above.along_axes() }])
    }

    /// The local rest pose that a `<joint>` states. With `frames`, its attributes are as for the opposite side, and are
    /// reflected.
    fn rest_pose(
        &self,
        item: TypedElement<'_>,
        parent: Option<usize>,
        frames: Option<[Space; 2]>,
        old: Transform,
        read: &Reader<'_>,
    ) -> Transform {
        let has_local_lengths = read.word(item, "lengths") == "local";
        let parent_bone = parent.map(|parent| &self.bones[parent]);
        let parent_matrix = parent_bone.map_or(Affine::identity(), |bone| bone.model_matrix);
        let parent_rotation = parent_bone
            .map_or(Q::IDENTITY, |bone| if has_local_lengths { bone.rotation_product } else { bone.model_rotation });
        let in_parent = |attribute: &str| {
            let joint = read.text(item, attribute).and_then(|text| self.find(&text.value, &text, read))?;
            Some(parent_matrix.inverse_point(self.bones[joint].model_matrix.origin))
        };
        let parent_scale = self.rest_scale(parent);
        read.body_length.set(self.body_length(has_local_lengths));
        let translate = read.vector(item, "translate");
        let space = read.word(item, "space");
        let in_model = matches!(space, "model" | "body");
        let mut offset = translate.unwrap_or(V3::ZERO);
        let mut rotation = read.rotation(item, "rotate").unwrap_or(Q::IDENTITY);
        let mut scale = read.vector(item, "scale");
        if space == "body" {
            // The turn from a body that faces +z, and is a mirror image if this one is.
            let turn = Q::frame(self.body.up.cross(self.body.forward).into(), self.body.up.into());
            let [left, up, forward] = [self.body.left, self.body.up, self.body.forward].map_each(V3::from);
            offset = left * offset.x + up * offset.y + forward * offset.z;
            rotation = turn * rotation;
        }
        // Under a parent that is a mirror image, the joint's axes are one too.
        let handedness = parent_scale.handedness * frames.map_or(1.0, |[above, _]| -above.sign());
        if in_model && handedness < 0.0 && !has_local_lengths {
            rotation = self.mirror.rotation * rotation;
        }
        if let Some([above, own]) = frames {
            let outer = if in_model { self.mirror } else { above };
            offset = outer.lengths().vector(offset);
            rotation = outer.rotation * rotation * own.rotation.conjugate();
            scale = scale.map(|scale| own.scales().vector(scale));
        }
        let is_new = !self.joints_by_name.contains_key(item.element.attribute("name").unwrap_or_default());
        if in_model {
            offset = parent_matrix.inverse_vector(offset);
            rotation = parent_rotation.conjugate() * rotation;
        } else if !has_local_lengths {
            offset = offset.times(parent_scale.axis_lengths().inverse_scale());
        } else if is_new && offset != V3::ZERO {
            self.check_local_offset(item, offset, parent_scale.size, read);
        }
        let toward = in_parent("toward").map(|point| point * read.float(item, "at").unwrap_or_default());
        let is_placed = translate.is_some() || toward.is_some();
        let translation = if is_placed { offset + toward.unwrap_or(V3::ZERO) } else { old.translation().into() };
        if let Some(point) = in_parent("look-at") {
            let axis = |index| {
                rotation.rotate(frames.map_or(V3::axis(index), |[_, own]| own.lengths().vector(V3::axis(index))))
            };
            rotation = Q::arc(axis(1), (point - translation).normalized_or(axis(1)), axis(0)) * rotation;
        }
        let rotation = if is_new || states_rotation(item, read) { rotation.into() } else { old.rotation() };
        Transform::new(translation.into(), rotation, scale.map_or(old.scale(), Into::into))
    }

    /// Warns of a `translate` in the units of a parent of this `size`, if it was more likely meant as a true length.
    fn check_local_offset(&self, item: TypedElement<'_>, offset: V3<f32>, size: f32, read: &Reader<'_>) {
        const MIN_LIKELY_LENGTH: f32 = 0.005;
        let length = offset.length() * size;
        if size < 0.2 && length < MIN_LIKELY_LENGTH || size > 5.0 && length > self.body_length(false) {
            let warning = Diagnostic::warning(format!("the parent is scaled by {size} at rest, and so is `translate`"));
            let help = "for true lengths, write `version=\"2\"` and no `lengths=\"local\"`";
            read.report(warning.at(&item.element.span).with_help(help));
        }
    }

    /// Keeps the scales of these joints from their children.
    pub fn compensate_children(&mut self, joints: impl Iterator<Item = usize>) {
        let children = joints.flat_map(|joint| self.bones[joint].children.iter().copied()).collect_vec();
        children.iter().for_each(|&child| self.bones[child].joint.compensated = true);
        if !children.is_empty() {
            let added = self.host.joints().len()..self.bones.len();
            self.host.order().iter().copied().chain(added).for_each(|joint| self.place(joint));
        }
    }

    /// The joint whose channel holds this one's translation.
    pub fn translation_holder(&self, joint: usize) -> usize {
        self.bones[joint].compensator.unwrap_or(joint)
    }

    /// The host's nodes whose scale must be the inverse of this joint's.
    pub fn compensators_under(&self, joint: usize) -> impl Iterator<Item = usize> {
        self.bones[joint].children.iter().filter_map(|&child| self.bones[child].compensator)
    }

    /// A generous bound on lengths within the body: on true ones, or on those in any joint's own units too.
    pub fn body_length(&self, is_local: bool) -> f32 {
        *self.body_lengths[usize::from(is_local)].get_or_init(|| {
            let mut reach = vec![0f32; self.bones.len()];
            for &joint in self.host.order() {
                let Bone { rest, model_matrix, .. } = &self.bones[joint];
                let parent = self.parent(joint);
                let size = if is_local { 1.0 } else { self.rest_scale(parent).size };
                let chain = parent.map_or(0.0, |parent| reach[parent]) + rest.translation().length() * size;
                reach[joint] = chain.max(model_matrix.origin.length());
            }
            if self.is_placeholder { 8.0 } else { 1.5 * reach.into_iter().fold(2.0, f32::max) }
        })
    }

    /// The first `count` joints as the host sees them.
    pub fn skeleton(&self, count: usize) -> Result<Skeleton> {
        let unfolded = |bone: &Bone| {
            let mut joint = bone.joint.clone();
            joint.parent = bone.compensator.or(joint.parent);
            joint.compensated &= bone.compensator.is_none();
            joint
        };
        Skeleton::new(self.bones[..count].iter().map(unfolded).collect_vec(), self.host.morphs().to_vec())
    }
}

/// For each compensator that an engine's loader took from a written file, the joint below it.
fn compensated_joints(host: &Skeleton) -> HashMap<usize, usize> {
    let joints = host.joints();
    let mut child_counts = vec![0; joints.len()];
    joints.iter().filter_map(|joint| joint.parent).for_each(|parent| child_counts[parent] += 1);
    let mut found = HashMap::default();
    for &index in host.order() {
        let joint = &joints[index];
        let Some(above) = joint.parent.filter(|&above| child_counts[above] == 1) else { continue };
        let node = &joints[above];
        let is_named = node.name.strip_prefix(&joint.name).is_some_and(|rest| rest.starts_with(COMPENSATOR_SUFFIX));
        let is_split = node.rest.rotation().is_near_identity() && joint.rest.translation().length() < 1e-5;
        let is_plain = !node.compensated && !joint.compensated;
        let has_parent = node.parent.is_some_and(|parent| !found.contains_key(&parent));
        if is_named && is_split && is_plain && has_parent {
            found.insert(above, index);
        }
    }
    found
}

/// Whether a `<joint>` states its rest rotation.
fn states_rotation(item: TypedElement<'_>, read: &Reader<'_>) -> bool {
    item.has("rotate") || item.has("look-at") || matches!(read.word(item, "space"), "model" | "body")
}

/// Whether two transforms differ by more than `share` of a translation or scale, taken as at least 1, or by ten times
/// that in radians.
fn differs(a: &Transform, b: &Transform, share: f32) -> bool {
    let turn = (Q::from(a.rotation()).conjugate() * Q::from(b.rotation())).angle();
    let apart = |a: glam::Vec3, b: glam::Vec3| V3::from(a - b).length() > share * V3::from(a).length().max(1.0);
    turn > 10.0 * share || apart(a.translation(), b.translation()) || apart(a.scale(), b.scale())
}
