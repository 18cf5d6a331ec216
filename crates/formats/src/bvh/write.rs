//! A bake as a BVH file.
//!
//! BVH has no rest rotations, so each joint's frame is turned until it lines up with the model's axes at rest: all
//! angles zero then give the rest pose. It has no scale either, which is folded into the positions.
//!
//! Some readers add position channels to a joint's OFFSET, and others put them in its place. They agree where OFFSET is
//! zero, so a fixed joint above one with such channels holds its offset.

use std::collections::HashSet;
use std::io;
use std::io::Write;

use glam::{DQuat, DVec3, Vec3};
use kinerig_anim::{Bake, CollectVec, Diagnostic, MapEach, Skeleton, Transform, portable};

use super::hierarchy::{END_SUFFIX, OFFSET_SUFFIX};
use super::unit;
use crate::euler::zxy_nearest;
use crate::model::Model;
use crate::options::HOW_TO_GIVE_UNIT;

/// Writes `bake` with lengths in the model's unit, and returns a warning for each thing that BVH cannot hold.
///
/// Every joint has Z X Y rotation channels, whose angles are continuous from frame to frame. The root, and any joint
/// that leaves its offset, also has position channels. Several top joints get one root above them.
pub fn write_bvh(model: &Model, bake: &Bake, out: &mut dyn Write) -> io::Result<Vec<Diagnostic>> {
    let skeleton = &bake.skeleton;
    let aligned = AxisAlignedPoses::new(skeleton);
    let offsets = aligned.translations(&skeleton.rest_pose());
    let mut warnings = export_warnings(model, bake, &offsets);
    let layout = Layout::new(bake, &aligned, offsets, &mut warnings);
    layout.write_hierarchy(skeleton, out)?;

    writeln!(out, "MOTION\nFrames: {}\nFrame Time: {}", bake.frames.len(), 1.0 / bake.fps)?;
    let mut angles = vec![DVec3::ZERO; skeleton.joints().len()];
    for frame in &bake.frames {
        let translations = aligned.translations(&frame.local_pose);
        let mut row = vec![0.0; if layout.added_root.is_some() { 6 } else { 0 }];
        for &joint in skeleton.order().iter().filter(|&&joint| layout.kinds[joint] != JointKind::EndSite) {
            if layout.kinds[joint] == JointKind::Translating {
                row.extend((translations[joint] - layout.held_offset(skeleton, joint)).to_array());
            }
            if layout.held_offset(skeleton, joint) != Vec3::ZERO {
                row.splice(row.len() - 3..row.len() - 3, [0.0; 3]);
            }
            angles[joint] = zxy_nearest(aligned.rotation(joint, &frame.local_pose), angles[joint]);
            row.extend(angles[joint].to_array().map_each(|angle| ((angle.to_degrees() * 1e6).round() / 1e6) as f32));
        }
        writeln!(out, "{}", format_numbers(&row))?;
    }
    Ok(warnings)
}

/// Numbers with the fewest digits that read back the same, and no exponent or negative zero.
fn format_numbers(numbers: &[f32]) -> String {
    let shown = |&number: &f32| if number.abs() < 1e-12 { "0".to_owned() } else { number.to_string() };
    numbers.iter().map(shown).collect_vec().join(" ")
}

/// Poses in joint frames that are the model's axes at rest.
struct AxisAlignedPoses<'a> {
    skeleton: &'a Skeleton,
    rest_rotations: Vec<DQuat>,
}

impl<'a> AxisAlignedPoses<'a> {
    fn new(skeleton: &'a Skeleton) -> Self {
        let rotations = skeleton.model_rotations_with_half_turns(&skeleton.rest_pose());
        Self {
            skeleton,
            rest_rotations: rotations.iter().map(|rotation| rotation.as_dquat().normalize()).collect_vec(),
        }
    }

    fn rotation(&self, joint: usize, local_pose: &[Transform]) -> DQuat {
        let above = self.skeleton.joints()[joint].parent.map_or(DQuat::IDENTITY, |parent| self.rest_rotations[parent]);
        let local = self.skeleton.rotation_with_half_turn(local_pose, joint).as_dquat();
        let rotation = above * local * self.rest_rotations[joint].conjugate();
        DQuat::from_vec4(glam::DVec4::from(rotation).normalize_or(glam::DVec4::W))
    }

    fn translations(&self, local_pose: &[Transform]) -> Vec<Vec3> {
        let matrices = self.skeleton.model_matrices(local_pose);
        let rotations = self.skeleton.model_rotations_with_half_turns(local_pose);
        let mut scaled = vec![false; local_pose.len()];
        let mut translations: Vec<Vec3> = local_pose.iter().map(Transform::translation).collect_vec();
        for &joint in self.skeleton.order() {
            scaled[joint] = local_pose[joint].scale() != Vec3::ONE;
            let Some(parent) = self.skeleton.joints()[joint].parent else { continue };
            let mut translation = translations[joint];
            // Without scale this changes nothing but the last digits.
            if scaled[parent] {
                translation =
                    portable::rotate(rotations[parent].conjugate(), matrices[parent].transform_vector3(translation));
                scaled[joint] = true;
            }
            translations[joint] = (self.rest_rotations[parent] * translation.as_dvec3()).as_vec3();
        }
        translations
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JointKind {
    Translating,
    RotationOnly,
    EndSite,
}

/// How each joint appears in the file.
struct Layout {
    names: Vec<String>,
    offsets: Vec<Vec3>,
    kinds: Vec<JointKind>,
    has_children: Vec<bool>,
    added_root: Option<String>,
}

impl Layout {
    fn new(bake: &Bake, aligned: &AxisAlignedPoses, offsets: Vec<Vec3>, warnings: &mut Vec<Diagnostic>) -> Self {
        let joints = bake.skeleton.joints();
        let mut has_children = vec![false; joints.len()];
        joints.iter().filter_map(|joint| joint.parent).for_each(|parent| has_children[parent] = true);
        let longest_bone = (joints.iter().zip(&offsets))
            .filter_map(|(joint, offset)| joint.parent.map(|_| offset.length()))
            .fold(0.0, f32::max);
        let is_tip = |joint: usize, parent: usize| {
            !has_children[joint]
                && joints[joint].name.strip_suffix(END_SUFFIX) == Some(&joints[parent].name)
                && bake.frames.iter().all(|frame| aligned.rotation(joint, &frame.local_pose).xyz().length() < 1e-6)
        };
        let mut kinds: Vec<JointKind> = (joints.iter().enumerate())
            .map(|(index, joint)| match joint.parent {
                None => JointKind::Translating,
                Some(parent) if is_tip(index, parent) => JointKind::EndSite,
                Some(_) => JointKind::RotationOnly,
            })
            .collect_vec();
        for frame in &bake.frames {
            for (joint, translation) in aligned.translations(&frame.local_pose).into_iter().enumerate() {
                if translation.distance(offsets[joint]) > 2e-6 * longest_bone {
                    kinds[joint] = JointKind::Translating;
                }
            }
        }
        let mut wanted: Vec<&str> = joints.iter().map(|joint| joint.name.as_str()).collect_vec();
        wanted.push("Scene");
        let mut names = writable_names(&wanted);
        let added_root = names.pop().filter(|_| joints.iter().filter(|joint| joint.parent.is_none()).count() != 1);
        let mut renamed = wanted.iter().zip(&names).filter(|(old, new)| old != new);
        if let Some((old, new)) = renamed.next() {
            let message = format!("BVH needs unique, plain joint names: `{old}` is written as `{new}`");
            warnings.push(Diagnostic::warning(message).with_note(format!("joints renamed: {}", renamed.count() + 1)));
        }
        Self { names, offsets, kinds, has_children, added_root }
    }

    /// The offset of the fixed joint above this one; zero if there is none.
    fn held_offset(&self, skeleton: &Skeleton, joint: usize) -> Vec3 {
        let is_root = skeleton.joints()[joint].parent.is_none() && self.added_root.is_none();
        if self.kinds[joint] == JointKind::Translating && !is_root { self.offsets[joint] } else { Vec3::ZERO }
    }

    fn write_hierarchy(&self, skeleton: &Skeleton, out: &mut dyn Write) -> io::Result<()> {
        let mut blocks = BlockWriter { out, depth: 0 };
        writeln!(blocks.out, "HIERARCHY")?;
        if let Some(name) = &self.added_root {
            blocks.open(name, Vec3::ZERO, JointKind::Translating)?;
        }
        let top = blocks.depth;
        let mut depths = vec![top; self.names.len()];
        for &joint in skeleton.order() {
            depths[joint] = skeleton.joints()[joint].parent.map_or(top, |parent| depths[parent] + 1);
            blocks.close_to(depths[joint])?;
            if self.held_offset(skeleton, joint) != Vec3::ZERO {
                blocks.open(
                    &format!("{}{OFFSET_SUFFIX}", self.names[joint]),
                    self.offsets[joint],
                    JointKind::RotationOnly,
                )?;
                depths[joint] += 1;
            }
            let offset = if self.kinds[joint] == JointKind::Translating { Vec3::ZERO } else { self.offsets[joint] };
            blocks.open(&self.names[joint], offset, self.kinds[joint])?;
            if !self.has_children[joint] && self.kinds[joint] != JointKind::EndSite {
                // Most readers need every chain to end in a tip.
                blocks.open("", self.offsets[joint] / 4.0, JointKind::EndSite)?;
            }
        }
        blocks.close_to(0)
    }
}

/// Names that are unique, fit on a line and cannot be taken for a block.
fn writable_names(wanted: &[&str]) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |(index, name): (usize, &&str)| {
        let plain = name.replace(|c: char| c.is_control() || c == '{' || c == '}', "_");
        let mut name = plain.split_whitespace().collect_vec().join(" ");
        while name.is_empty() || !taken.insert(name.clone()) {
            name += &format!("_{index}");
        }
        name
    };
    wanted.iter().enumerate().map(unique).collect_vec()
}

struct BlockWriter<'a> {
    out: &'a mut dyn Write,
    depth: usize,
}

impl BlockWriter<'_> {
    fn indent(&self) -> String {
        // Capped, so that a long chain does not make the file's size quadratic.
        "\t".repeat(self.depth.min(64))
    }

    fn open(&mut self, name: &str, offset: Vec3, kind: JointKind) -> io::Result<()> {
        let indent = self.indent();
        match kind {
            JointKind::EndSite => writeln!(self.out, "{indent}End Site")?,
            _ => writeln!(self.out, "{indent}{} {name}", if self.depth == 0 { "ROOT" } else { "JOINT" })?,
        }
        writeln!(self.out, "{indent}{{\n{indent}\tOFFSET {}", format_numbers(&offset.to_array()))?;
        self.depth += 1;
        let leading = match kind {
            JointKind::Translating => "6 Xposition Yposition Zposition",
            JointKind::RotationOnly => "3",
            JointKind::EndSite => return Ok(()),
        };
        writeln!(self.out, "{indent}\tCHANNELS {leading} Zrotation Xrotation Yrotation")
    }

    fn close_to(&mut self, depth: usize) -> io::Result<()> {
        while self.depth > depth {
            self.depth -= 1;
            writeln!(self.out, "{}}}", self.indent())?;
        }
        Ok(())
    }
}

fn export_warnings(model: &Model, bake: &Bake, offsets: &[Vec3]) -> Vec<Diagnostic> {
    let joints = bake.skeleton.joints();
    let morphs = bake.skeleton.morphs();
    let is_scaled = |&index: &usize| {
        let rest = joints[index].rest.scale();
        let tolerance = 1e-4 * rest.abs().max_element();
        bake.frames.iter().any(|frame| !frame.local_pose[index].scale().abs_diff_eq(rest, tolerance))
    };
    let is_weighted = |&index: &usize| bake.frames.iter().any(|frame| frame.morphs[index] != morphs[index].rest);
    let scaled: Vec<&str> = (0..joints.len()).filter(is_scaled).map(|index| joints[index].name.as_str()).collect_vec();
    let weighted: Vec<&str> =
        (0..morphs.len()).filter(is_weighted).map(|index| morphs[index].name.as_str()).collect_vec();
    let values: Vec<&str> = bake.value_names.iter().map(String::as_str).collect_vec();

    let mut warnings = Vec::new();
    for (what, names) in [("scale", scaled), ("morph weights", weighted), ("output values", values)] {
        if let Some(first) = names.first() {
            let others = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
            let warning = Diagnostic::warning(format!("BVH cannot hold {what}: left out for `{first}`{others}"));
            warnings.push(warning.with_help("a `.json` output keeps everything"));
        }
    }
    let guess = unit::guess(&bake.skeleton, |joint| offsets[joint].length());
    if (guess.metres / model.unit - 1.0).abs() > 1e-3 {
        let message = format!("BVH cannot hold its unit of {} m, and its size suggests {}", model.unit, guess.name);
        warnings.push(Diagnostic::warning(message).with_help(format!("when reading it, {HOW_TO_GIVE_UNIT}")));
    }
    warnings
}
