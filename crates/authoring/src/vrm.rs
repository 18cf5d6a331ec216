//! Writes a VRM's springs and constraints as a rig.
//!
//! VRM's step at 60 Hz is one substep of a one-way chain: the tail keeps `1 − drag` of its last move, and is pushed by
//! `stiffness / 60` metres along its rest direction and by `gravity / 60`. The physical values follow from that.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::f32::consts::{PI, TAU};
use std::fmt::Write;

use glam::{Affine3A, Quat, Vec3};
use kinerig_anim::{CollectVec, Diagnostic, Result, portable};
use kinerig_compiler::document::Document;
use kinerig_formats::Model;
use kinerig_formats::gltf::vrm::{Constraint, Effect, Limit, Settings, Shape, Spring, Vrm};
use kinerig_tools::escape_xml;

const RATE: f32 = 60.0;
const GRAVITY: f32 = 9.81;
/// How far past a leaf its tail is in version 0.x, in metres.
const LEAF_TAIL: f32 = 0.07;

/// What [`import_vrm`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportedRig {
    /// The rig.
    pub document: Document,
    /// What was left out or changed.
    pub warnings: Vec<Diagnostic>,
}

/// The rig that does what a model's VRM spring bones and node constraints do, or `None` if it is no VRM. `name` is the
/// model's file, for messages.
pub fn import_vrm(name: &str, model: &Model) -> Result<Option<ImportedRig>> {
    let joints = model.skeleton.joints();
    let parents = joints.iter().map(|joint| joint.parent).collect_vec();
    let read =
        model.gltf.as_ref().map_or(Ok(None), |origin| origin.vrm(&parents)).map_err(|error| error.in_file(name))?;
    let Some(mut vrm) = read else { return Ok(None) };
    let mut counts = HashMap::<&str, usize>::new();
    joints.iter().for_each(|joint| *counts.entry(&joint.name).or_default() += 1);
    let warnings = std::mem::take(&mut vrm.warnings);
    let matrices = model.skeleton.model_matrices(&model.skeleton.rest_pose());
    let mut writer = Writer { model, vrm: &vrm, counts, matrices, xml: "<rig version=\"2\">\n".to_owned(), warnings };
    if vrm.springs.is_empty() && vrm.constraints.is_empty() {
        writer.warn("it has no spring bones and no node constraints, so the rig is empty".to_owned());
    }
    writer.constraints();
    writer.springs();
    let document = Document::parse(&format!("{name}#rig"), &(writer.xml + "</rig>\n"))?;
    Ok(Some(ImportedRig {
        document,
        warnings: writer.warnings.into_iter().map(|warning| warning.in_file(name)).collect_vec(),
    }))
}

/// With six digits, which is as many as a rigger wants to read.
fn number(x: f32) -> String {
    (format!("{x:.5e}").parse().unwrap_or(x) + 0.0).to_string()
}

fn vector(v: Vec3) -> String {
    v.to_array().map(|x| if x.abs() < 1e-7 { "0".to_owned() } else { number(x) }).join(" ")
}

struct Writer<'a> {
    model: &'a Model,
    vrm: &'a Vrm,
    /// How many joints have each name.
    counts: HashMap<&'a str, usize>,
    matrices: Vec<Affine3A>,
    xml: String,
    warnings: Vec<Diagnostic>,
}

impl Writer<'_> {
    fn line(&mut self, depth: usize, text: &str) {
        _ = writeln!(self.xml, "{}{text}", "  ".repeat(depth));
    }

    fn warn(&mut self, message: String) {
        self.warnings.push(Diagnostic::warning(message));
    }

    fn name(&self, node: usize) -> String {
        let name = &self.model.skeleton.joints()[node].name;
        if self.counts[name.as_str()] > 1 { escape_xml(&self.model.skeleton.path(node)) } else { escape_xml(name) }
    }

    /// VRM's offsets are in their node's own units, and ours are true lengths at rest.
    fn offset(&self, node: usize, offset: Vec3) -> String {
        let axes = self.matrices[node].matrix3;
        vector(offset * Vec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length()))
    }

    fn constraints(&mut self) {
        if self.vrm.constraints.is_empty() {
            return;
        }
        self.line(1, "<stage name=\"constraints\">");
        for (index, Constraint { node, source, effect, weight }) in self.vrm.constraints.iter().enumerate() {
            let joint = self.name(*node);
            let from = self.name(*source);
            let id = format!("source{}", index + 1);
            let lines = match *effect {
                Effect::Rotation => [
                    format!(r#"<source-rotate id="{id}" joint="{from}"/>"#),
                    format!(r#"<target-rotate joint="{joint}" quat="{id}.quat" amount="{weight}"/>"#),
                ],
                Effect::Roll(axis) => {
                    let [own, other] = [node, source].map(|&node| self.model.skeleton.joints()[node].rest.rotation());
                    let aim = vector(portable::rotate(other.inverse(), portable::rotate(own, axis)));
                    let axis = vector(axis);
                    [
                        format!(r#"<source-rotate id="{id}" joint="{from}" aim="{aim}"/>"#),
                        format!(r#"<target-bend-roll joint="{joint}" aim="{axis}" roll="{id}.roll * {weight}"/>"#),
                    ]
                }
                // It aims from the rest pose, whatever the animation has.
                Effect::Aim(axis) => [
                    format!(r#"<target-rotate joint="{joint}" layer="-1"/>"#),
                    format!(
                        r#"<constraint-aim joint="{joint}" aim="{}" weight="{weight}"><from joint="{from}"/></constraint-aim>"#,
                        vector(axis)
                    ),
                ],
            };
            lines.iter().for_each(|line| self.line(2, line));
        }
        self.line(1, "</stage>");
    }

    /// Springs share a `dynamics` if they agree on its centre and gravity, and none hangs from another.
    fn springs(&mut self) {
        let vrm = self.vrm;
        let skeleton = &self.model.skeleton;
        let joints = skeleton.joints();
        let mut springs: Vec<&Spring> = vrm.springs.iter().collect_vec();
        springs.sort_by_cached_key(|spring| skeleton.ancestry(spring.joints[0].0).count());
        let mut simulated = HashSet::new();
        let mut levels = HashMap::<usize, usize>::new();
        let mut sets = BTreeMap::<_, Vec<&Spring>>::new();
        for spring in springs {
            let root = spring.joints[0].0;
            if let Some(&(node, _)) = spring.joints.iter().find(|joint| simulated.contains(&joint.0)) {
                self.warn(format!("`{}` is in two springs, and only the first is kept", joints[node].name));
                continue;
            }
            let level = skeleton.ancestry(root).find_map(|node| levels.get(&node)).map_or(0, |level| level + 1);
            simulated.extend(spring.joints.iter().map(|joint| joint.0));
            levels.extend(spring.joints.iter().map(|joint| joint.0).chain(spring.tail).map(|node| (node, level)));
            let down = down(spring);
            if spring.joints.iter().any(|(_, settings)| settings.gravity.reject_from(down).length() > 1e-3) {
                self.warn(format!("gravity changes its direction along `{}`; the first is used", joints[root].name));
            }
            sets.entry((level, spring.centre, vector(down * GRAVITY))).or_default().push(spring);
        }
        for (index, ((_, centre, gravity), springs)) in sets.into_iter().enumerate() {
            let suffix = if index == 0 { String::new() } else { format!(".{}", index + 1) };
            let centre = centre.map(|node| format!(r#" center="{}" inertia="0""#, self.name(node))).unwrap_or_default();
            self.line(1, &format!(r#"<stage name="springs{suffix}">"#));
            self.line(2, &format!(r#"<dynamics gravity="{gravity}" rate="{RATE}"{centre}>"#));
            self.write_chains_and_colliders(&springs);
            self.line(2, "</dynamics>");
            self.line(1, "</stage>");
        }
    }

    /// A collider is in one group here, so those that the same springs meet make one.
    fn write_chains_and_colliders(&mut self, springs: &[&Spring]) {
        let mut users = BTreeMap::<usize, Vec<usize>>::new();
        for (index, spring) in springs.iter().enumerate() {
            spring.colliders.iter().for_each(|&collider| users.entry(collider).or_default().push(index));
        }
        let mut groups: Vec<&Vec<usize>> = users.values().collect_vec();
        groups.sort();
        groups.dedup();
        for (index, spring) in springs.iter().enumerate() {
            self.chain(
                spring,
                (1..).zip(&groups).filter(|(_, users)| users.contains(&index)).map(|(group, _)| group).collect_vec(),
            );
        }
        for (&index, users) in &users {
            let collider = &self.vrm.colliders[index];
            let group = groups.partition_point(|other| *other < users) + 1;
            let radius = format!(r#"radius="{}""#, number(collider.radius));
            let (element, size) = match collider.shape {
                Shape::Sphere => ("sphere", radius),
                Shape::Capsule { tail } => {
                    ("capsule", format!(r#"to-offset="{}" {radius}"#, self.offset(collider.node, tail)))
                }
                Shape::Plane { normal } => ("plane", format!(r#"normal="{}""#, vector(normal))),
            };
            let joint = self.name(collider.node);
            let offset = self.offset(collider.node, collider.offset);
            let inside = if collider.is_inside { r#" inside="true""# } else { "" };
            self.line(
                3,
                &format!(
                    r#"<{element} joint="{joint}" offset="{offset}" {size}{inside} group="group{group}" friction="0"/>"#
                ),
            );
        }
    }

    fn chain(&mut self, spring: &Spring, groups: Vec<usize>) {
        let joints = self.model.skeleton.joints();
        let root = spring.joints[0].0;
        let last = spring.joints[spring.joints.len() - 1].0;
        let end = joints[last].rest.translation().normalize_or_zero() * LEAF_TAIL;
        // Each bone in the axes of the joint that it starts at.
        let offset = |(&(start, _), end): (&(usize, Settings), usize)| {
            let between = self.model.skeleton.ancestry(end).skip(1);
            let under = |offset: Vec3, node: usize| joints[node].rest.to_affine().transform_point3(offset);
            between.take_while(|&node| node != start).fold(joints[end].rest.translation(), under)
        };
        let ends = spring.joints[1..].iter().map(|joint| joint.0).chain(spring.tail);
        let offsets: Vec<Vec3> = spring.joints.iter().zip(ends).map(offset).chain([end]).collect_vec();
        let values = |(&(node, settings), &offset): (&(usize, Settings), &Vec3)| {
            let kept = (1.0 - settings.drag).max(1e-3);
            let length = self.matrices[node].transform_vector3(offset).length();
            [
                ("radius", number(settings.radius)),
                ("bending", number(((settings.stiffness * RATE / length.max(1e-6)).sqrt() / TAU).min(1e3))),
                ("damping", number(RATE * (1.0 - kept) / kept)),
                ("gravity-scale", number(settings.gravity.dot(down(spring)) * RATE / (kept * GRAVITY))),
            ]
        };
        let bones = spring.joints.iter().zip(&offsets).map(values).collect_vec();
        let written = |bone: usize| -> String {
            let differing = bones[bone].iter().zip(&bones[0]).filter(|(own, first)| bone == 0 || own != first);
            differing.map(|((name, value), _)| format!(r#" {name}="{value}""#)).collect()
        };
        let tip = self.name(spring.tail.unwrap_or(last));
        let collide = if groups.is_empty() { "none" } else { "joints" };
        let end = if spring.tail.is_none() { format!(r#" end="{}""#, self.offset(last, end)) } else { String::new() };
        let mut fixed = format!(r#"one-way="true" stiffness="0" drag="1" collide="{collide}""#);
        if spring.joints.iter().any(|(_, settings)| settings.limit.is_some()) {
            fixed += r#" priority="limits""#;
        }
        self.line(3, &format!(r#"<chain root="{}" tip="{tip}"{end}{} {fixed}>"#, self.name(root), written(0)));
        for (bone, &(node, settings)) in spring.joints.iter().enumerate() {
            let mut own = if bone == 0 { String::new() } else { written(bone) };
            own.extend(settings.limit.map(|limit| limit_attributes(limit, offsets[bone])));
            if !own.is_empty() {
                self.line(4, &format!(r#"<bone joint="{}"{own}/>"#, self.name(node)));
            }
        }
        for &node in &spring.skipped {
            self.line(4, &format!(r#"<skip joint="{}"/>"#, self.name(node)));
        }
        groups.iter().for_each(|group| self.line(4, &format!(r#"<meets group="group{group}"/>"#)));
        self.line(3, "</chain>");
    }
}

/// The attributes of a `<bone>` for its limit. VRM turns a limit from +y onto the bone by the shortest arc, or about x
/// if they are opposite.
fn limit_attributes(limit: Limit, bone: Vec3) -> String {
    let bone = bone.normalize_or(Vec3::Y);
    let is_opposite = bone.y < 0.0 && bone.with_y(0.0).length() < 1e-6;
    let arc = if is_opposite {
        portable::from_axis_angle(Vec3::X, PI)
    } else {
        Quat::from_xyzw(bone.z, 0.0, -bone.x, 1.0 + bone.y)
    };
    let axes = portable::normalize(arc) * limit.rotation;
    let mut attributes = format!(r#" max-angle="{}deg""#, number(limit.angle.to_degrees()));
    if limit.rotation != Quat::IDENTITY {
        attributes += &format!(r#" limit-axis="{}""#, vector(portable::rotate(axes, Vec3::Y)));
    }
    if let Some(side_angle) = limit.side_angle {
        let hinge = vector(portable::rotate(axes, Vec3::X));
        attributes += &format!(r#" hinge-axis="{hinge}" max-side-angle="{}deg""#, number(side_angle.to_degrees()));
    }
    attributes
}

/// The direction of a spring's gravity.
fn down(spring: &Spring) -> Vec3 {
    spring.joints.iter().find_map(|(_, settings)| settings.gravity.try_normalize()).unwrap_or(Vec3::NEG_Y)
}
