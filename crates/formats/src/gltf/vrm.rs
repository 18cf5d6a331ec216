//! The spring bones and node constraints of VRM 0.x and 1.0, in one form.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Quat, Vec3};
use kinerig_anim::{CollectVec, Diagnostic, MapEach, portable};

use super::json::{GltfResult, JsonCursor};
use crate::gltf_source::GltfSource;

/// The physical parameters of one joint of a spring.
#[derive(Clone, Copy)]
pub struct Settings {
    pub radius: f32,
    pub stiffness: f32,
    pub drag: f32,
    pub gravity: Vec3,
    pub limit: Option<Limit>,
}

/// The directions that a bone may take. They lie around +y, in axes that `rotation` turns from the bone's.
#[derive(Clone, Copy)]
pub struct Limit {
    pub rotation: Quat,
    /// A cone's half angle, or the largest turn about x.
    pub angle: f32,
    /// How far the bone may leave the plane of that turn. A cone has none.
    pub side_angle: Option<f32>,
}

pub struct Spring {
    /// Each node that turns, from the root down.
    pub joints: Vec<(usize, Settings)>,
    /// The nodes between those, which do not turn.
    pub skipped: Vec<usize>,
    /// The node that the last of them points at. Without one it points 7 cm onwards.
    pub tail: Option<usize>,
    pub centre: Option<usize>,
    pub colliders: Vec<usize>,
}

pub enum Shape {
    Sphere,
    Capsule { tail: Vec3 },
    Plane { normal: Vec3 },
}

pub struct Collider {
    pub node: usize,
    pub shape: Shape,
    pub offset: Vec3,
    pub radius: f32,
    pub is_inside: bool,
}

pub enum Effect {
    Rotation,
    Roll(Vec3),
    Aim(Vec3),
}

pub struct Constraint {
    pub node: usize,
    pub source: usize,
    pub effect: Effect,
    pub weight: f32,
}

#[derive(Default)]
pub struct Vrm {
    pub springs: Vec<Spring>,
    pub colliders: Vec<Collider>,
    pub constraints: Vec<Constraint>,
    pub warnings: Vec<Diagnostic>,
}

impl GltfSource {
    /// `None` if it uses none of VRM's extensions.
    pub fn vrm(&self, parents: &[Option<usize>]) -> GltfResult<Option<Vrm>> {
        let root = JsonCursor::root(&self.json);
        let mut vrm = Vrm::default();
        let extensions = root.get("extensions");
        let nodes = root.get("nodes");
        if let Some(springs) = extensions.get("VRMC_springBone").if_present() {
            vrm.read_springs(&springs, &nodes, parents)?;
        } else {
            vrm.read_bone_groups(&extensions.get("VRM").get("secondaryAnimation"), &nodes)?;
        }
        for (node, at) in nodes.items()?.enumerate() {
            if let Some(extension) = at.get("extensions").get("VRMC_node_constraint").if_present() {
                check_version(&extension)?;
                vrm.constraints.push(constraint(node, &extension.get("constraint"), &nodes)?);
            }
        }
        let is_vrm = ["VRM", "VRMC_vrm", "VRMC_springBone"].iter().any(|name| extensions.get(name).exists());
        Ok((is_vrm || !vrm.constraints.is_empty()).then_some(vrm))
    }
}

fn check_version(extension: &JsonCursor<'_>) -> GltfResult<()> {
    let version = extension.get("specVersion");
    match version.text()? {
        Some(text) if text.split('.').next() != Some("1") => {
            Err(version.error(format!("is {text}, and only 1 is read")))
        }
        _ => Ok(()),
    }
}

fn non_negative(at: &JsonCursor<'_>, default: f32) -> GltfResult<f32> {
    let number = at.float_or(default)?;
    if number >= 0.0 { Ok(number) } else { Err(at.error("cannot be negative")) }
}

/// Version 0.x has its vectors in Unity's axes.
fn unity_vector(at: &JsonCursor<'_>) -> GltfResult<Vec3> {
    Ok(Vec3::new(at.get("x").float_or(0.0)?, at.get("y").float_or(0.0)?, -at.get("z").float_or(0.0)?))
}

fn limit(joint: &JsonCursor<'_>) -> GltfResult<Option<Limit>> {
    let Some(extension) = joint.get("extensions").get("VRMC_springBone_limit").if_present() else { return Ok(None) };
    check_version(&extension)?;
    let shapes = extension.get("limit");
    let angle = |at: JsonCursor<'_>, most: f32| Ok(non_negative(&at, most)?.min(most));
    let (angle, side_angle, body) = match ["cone", "hinge", "spherical"].map_each(|kind| shapes.get(kind).if_present())
    {
        [Some(body), None, None] => (angle(body.get("angle"), PI)?, None, body),
        [None, Some(body), None] => (angle(body.get("angle"), PI)?, Some(0.0), body),
        [None, None, Some(body)] => (angle(body.get("pitch"), PI)?, Some(angle(body.get("yaw"), FRAC_PI_2)?), body),
        _ => return Err(shapes.error("must have one of `cone`, `hinge` and `spherical`")),
    };
    let rotation = Quat::from_array(body.get("rotation").floats_or([0.0, 0.0, 0.0, 1.0])?);
    let rotation = portable::try_normalize(rotation).ok_or_else(|| body.get("rotation").error("is no rotation"))?;
    Ok(Some(Limit { rotation, angle, side_angle }))
}

fn settings(at: &JsonCursor<'_>, stiffness: &str, default_drag: f32, direction: Vec3) -> GltfResult<Settings> {
    Ok(Settings {
        radius: non_negative(&at.get("hitRadius"), 0.0)?,
        stiffness: non_negative(&at.get(stiffness), 1.0)?,
        drag: non_negative(&at.get("dragForce"), default_drag)?,
        gravity: direction * at.get("gravityPower").float_or(0.0)?,
        limit: limit(at)?,
    })
}

fn constraint(node: usize, at: &JsonCursor<'_>, nodes: &JsonCursor<'_>) -> GltfResult<Constraint> {
    let axis = |at: JsonCursor<'_>, is_signed: bool| {
        let text = at.text()?.unwrap_or_default();
        let signs = if is_signed { &[("Positive", 1.0), ("Negative", -1.0)][..] } else { &[("", 1.0)] };
        let named = |(prefix, sign): &(&str, f32)| {
            Some(Vec3::AXES[["X", "Y", "Z"].iter().position(|axis| text.strip_prefix(prefix) == Some(axis))?] * *sign)
        };
        signs.iter().find_map(named).ok_or_else(|| at.error(format!("must be an axis, such as `{}X`", signs[0].0)))
    };
    let (effect, body) = match ["rotation", "roll", "aim"].map_each(|kind| at.get(kind).if_present()) {
        [Some(body), None, None] => (Effect::Rotation, body),
        [None, Some(body), None] => (Effect::Roll(axis(body.get("rollAxis"), false)?), body),
        [None, None, Some(body)] => (Effect::Aim(axis(body.get("aimAxis"), true)?), body),
        _ => return Err(at.error("must have one of `rotation`, `roll` and `aim`")),
    };
    Ok(Constraint {
        node,
        source: body.get("source").index_in(nodes)?,
        effect,
        weight: non_negative(&body.get("weight"), 1.0)?,
    })
}

fn collider(at: &JsonCursor<'_>, nodes: &JsonCursor<'_>) -> GltfResult<Collider> {
    let extended = at.get("extensions").get("VRMC_springBone_extended_collider");
    check_version(&extended)?;
    let shapes = extended.get("shape").if_present().unwrap_or_else(|| at.get("shape"));
    let (shape, body) = match ["sphere", "capsule", "plane"].map_each(|kind| shapes.get(kind).if_present()) {
        [Some(body), ..] => (Shape::Sphere, body),
        [_, Some(body), _] => (Shape::Capsule { tail: body.get("tail").floats_or([0.0; 3])?.into() }, body),
        [.., Some(body)] => (Shape::Plane { normal: body.get("normal").floats_or([0.0, 0.0, 1.0])?.into() }, body),
        _ => return Err(shapes.error("must have a `sphere`, a `capsule` or a `plane`")),
    };
    let offset = body.get("offset").floats_or([0.0; 3])?.into();
    let radius = non_negative(&body.get("radius"), 0.0)?;
    Ok(Collider {
        node: at.get("node").index_in(nodes)?,
        shape,
        offset,
        radius,
        is_inside: *body.get("inside").value == true,
    })
}

impl Vrm {
    /// Exporters leave behind indices of things that were deleted, and other readers skip them.
    fn indices(&mut self, at: &JsonCursor<'_>, list: &JsonCursor<'_>) -> GltfResult<Vec<usize>> {
        let mut found = Vec::new();
        for item in at.items()? {
            match item.index_in(list) {
                Ok(index) => found.push(index),
                Err(_) if item.value.is_i64() => self.warnings.push(item.warning("refers to nothing, and is left out")),
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    /// The colliders of the groups that a spring lists.
    fn group_colliders(
        &mut self,
        spring: &JsonCursor<'_>,
        list: &JsonCursor<'_>,
        groups: &[Vec<usize>],
    ) -> GltfResult<Vec<usize>> {
        let named = self.indices(&spring.get("colliderGroups"), list)?;
        Ok(named.into_iter().flat_map(|group| groups[group].clone()).collect_sorted_set())
    }

    fn read_springs(
        &mut self,
        at: &JsonCursor<'_>,
        nodes: &JsonCursor<'_>,
        parents: &[Option<usize>],
    ) -> GltfResult<()> {
        check_version(at)?;
        let colliders = at.get("colliders");
        let list = at.get("colliderGroups");
        self.colliders = colliders.items()?.map(|item| collider(&item, nodes)).collect::<GltfResult<_>>()?;
        let groups = list
            .items()?
            .map(|group| self.indices(&group.get("colliders"), &colliders))
            .collect::<GltfResult<Vec<_>>>()?;
        for spring in at.get("springs").items()? {
            let mut joints = Vec::new();
            let mut skipped = Vec::new();
            let mut last = None::<(usize, Settings)>;
            for joint in spring.get("joints").items()? {
                let node = joint.get("node").index_in(nodes)?;
                if let Some((above, settings)) = last {
                    let ancestors = || std::iter::successors(parents[node], |&node| parents[node]);
                    let Some(count) = ancestors().position(|ancestor| ancestor == above) else {
                        return Err(joint.get("node").error("is not below the joint before it"));
                    };
                    skipped.extend(ancestors().take(count));
                    joints.push((above, settings));
                }
                let direction = joint.get("gravityDir").floats_or([0.0, -1.0, 0.0])?.into();
                last = Some((node, settings(&joint, "stiffness", 0.5, direction)?));
            }
            let centre = spring.get("center").if_present().map(|centre| centre.index_in(nodes)).transpose()?;
            let colliders = self.group_colliders(&spring, &list, &groups)?;
            match joints.is_empty() {
                true => self.warnings.push(spring.warning("has fewer than two joints, so nothing of it moves")),
                false => {
                    self.springs.push(Spring { joints, skipped, tail: last.map(|last| last.0), centre, colliders })
                }
            }
        }
        Ok(())
    }

    /// In 0.x every node below a listed one swings, towards its first child.
    fn read_bone_groups(&mut self, at: &JsonCursor<'_>, nodes: &JsonCursor<'_>) -> GltfResult<()> {
        let list = at.get("colliderGroups");
        let mut groups = Vec::new();
        for group in list.items()? {
            let first = self.colliders.len();
            let node = group.get("node").index_in(nodes).ok();
            self.warnings.extend(
                node.is_none().then(|| group.get("node").warning("refers to nothing, so its colliders are left out")),
            );
            for (sphere, node) in group.get("colliders").items()?.filter_map(|sphere| Some((sphere, node?))) {
                let offset = unity_vector(&sphere.get("offset"))?;
                let radius = non_negative(&sphere.get("radius"), 0.0)?;
                self.colliders.push(Collider { node, shape: Shape::Sphere, offset, radius, is_inside: false });
            }
            groups.push((first..self.colliders.len()).collect_vec());
        }
        for group in at.get("boneGroups").items()? {
            let direction = group.get("gravityDir").if_present().map_or(Ok(Vec3::NEG_Y), |at| unity_vector(&at))?;
            // The misspelling is the specification's.
            let settings = settings(&group, "stiffiness", 0.4, direction)?;
            let colliders = self.group_colliders(&group, &list, &groups)?;
            let centre = group.get("center").index_in(nodes).ok();
            let mut roots = std::collections::VecDeque::from(self.indices(&group.get("bones"), nodes)?);
            while let Some(root) = roots.pop_front() {
                let mut joints = Vec::new();
                let mut next = Some(root);
                while let Some(node) = next {
                    joints.push((node, settings));
                    let children = self.indices(&nodes.item(node).get("children"), nodes)?;
                    next = children.first().copied();
                    roots.extend(children.iter().skip(1));
                }
                self.springs.push(Spring {
                    joints,
                    skipped: Vec::new(),
                    tail: None,
                    centre,
                    colliders: colliders.clone(),
                });
            }
        }
        Ok(())
    }
}
