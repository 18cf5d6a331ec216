//! Fitted helpers as the elements of a rig.

use glam::{DAffine3, DQuat, DVec3};
use kinerig_anim::{CollectVec, MapEach};
use kinerig_compiler::document::{Document, Element};
use kinerig_formats::Model;
use kinerig_host::Rig;

use super::bounds::{Corners, InputBounds, output_bounds};
use super::fit::Helper;
use super::naming::Names;
use super::root_helpers::RootHelper;
use super::sources::{Source, rotation_in};
use super::symmetry::unit_axes;
use super::welded_mesh::WeldedMesh;
use crate::names::spell_name;
use kinerig_fitting::skinning::helper::DegreesOfFreedom;

/// The helpers as a rig, and the model that goes with it.
pub(super) struct Written {
    pub document: Document,
    pub rig: Rig,
    pub model: Model,
    /// The helpers' names.
    pub names: Vec<String>,
    /// Each joint's model-space matrix in the bind pose.
    pub bound: Vec<DAffine3>,
}

fn element<const N: usize>(name: &str, attributes: [(&str, &str); N]) -> Element {
    let mut element = Element::new(name);
    attributes.into_iter().for_each(|(name, value)| element.set_attribute(name, value));
    element
}

/// To six decimals, in the unit that `suffix` names.
fn format_vector(vector: DVec3, suffix: &str) -> String {
    let number = |x: f64| format!("{}{suffix}", (x * 1e6).round() / 1e6 + 0.0);
    vector.to_array().map_each(number).join(" ")
}

fn format_rotation(rotation: DQuat) -> String {
    format!("{} {:.6}", format_vector(rotation.xyz(), ""), rotation.w)
}

/// An expression that keeps a vector within a box, which `unit` converts to the unit that `suffix` names.
fn clamped(value: &str, corners: Corners, unit: DVec3, suffix: &str) -> String {
    let corner = |end: usize| format_vector(corners[end] * unit, suffix).replace(' ', ", ");
    format!("clamp({value}, vec3({}), vec3({}))", corner(0), corner(1))
}

/// Adds helpers for weights on a root to a rig whose `scale` is given, and gives their names.
///
/// Dual quaternions take a point that is shared with the root along the screw motion between the two bones, and linear
/// skinning along its chord. The offset is the difference, for a unit of weight. At a half turn the screw changes
/// sides, so `side` takes the skin across in the last 11°, where dual quaternions would jump.
pub(super) fn append_root_helpers(
    document: &mut Document,
    scale: f64,
    mesh: &WeldedMesh<'_>,
    helpers: &[RootHelper],
) -> Vec<String> {
    let skeleton = mesh.skeleton();
    let rest = skeleton.rest_pose();
    let at_rest = skeleton.model_matrices(&rest);
    let centimetres = 100.0 * f64::from(mesh.model.unit) / scale;
    let mut names = Names::new(mesh);
    let mut added = Vec::new();
    for &RootHelper { root, bone, centre, weight, .. } in helpers {
        let [root_matrix, bone_matrix] = [root, bone].map_each(|joint| at_rest[joint].as_daffine3());
        let centre = (bone_matrix * mesh.bind[bone].inverse()).transform_point3(centre.as_dvec3());
        let to_centre = |from: DVec3| unit_axes(root_matrix.matrix3).inverse() * (centre - from) * centimetres;
        // All is measured along the bone's axes at rest.
        let axes = rotation_in(skeleton, &rest, bone, root).as_dquat();
        let rotate = format_rotation(axes);
        let translate = format_vector(to_centre(root_matrix.translation), "cm");
        let lever = format_vector(axes.inverse() * to_centre(bone_matrix.translation), "cm").replace(' ', ", ");

        let name = names.for_place(mesh, bone);
        let [turn, travel, offset] = ["turn", "travel", "lag"].map_each(|stem| names.unique(stem));
        let [root, bone] = [root, bone].map_each(|joint| &skeleton.joints()[joint].name);
        let base = format!("joint:{root}");
        let mut expression = element("expr", [("id", &offset)]);
        expression.set_text(format!(
            "
    let weight = {weight:.4};
    let lever = vec3({lever});
    let q = {turn}.quat;
    let chord = {travel}.offset + q * lever - lever;
    let side = min(10 * q.w, 1);
    let across = side * cross(chord, vec3(q.x, q.y, q.z));
    let screw = (1 - weight) * (across - q.w * chord) - weight * chord;
    chord + screw / (1 - 2 * weight * (1 - weight) * (1 - q.w))
  "
        ));
        let rig = document.root_mut();
        rig.push(element("joint", [("name", &name), ("parent", root), ("translate", &translate), ("rotate", &rotate)]));
        rig.push(element("source-rotate", [("id", &turn), ("joint", bone), ("base", &base)]));
        rig.push(element(
            "source-translate",
            [("id", &travel), ("joint", bone), ("base", &base), ("neutral-rotate", &rotate)],
        ));
        rig.push(expression);
        rig.push(element("target-translate", [("joint", &name), ("offset", &offset)]));
        added.push(name);
    }
    added
}

/// Lets a root's helper go only a share of its way.
pub(super) fn weaken_root_helper(document: &mut Document, name: &str, strength: f32) {
    for element in document.root_mut().children_mut() {
        if element.name() == "target-translate" && element.attribute("joint") == Some(name) && strength < 1.0 {
            element.set_attribute("weight", strength.to_string());
        }
    }
}

/// Adds the helpers to a rig whose `scale` is given, and gives their names.
pub(super) fn append(
    document: &mut Document,
    scale: f64,
    mesh: &WeldedMesh<'_>,
    helpers: &[Helper],
    sources: &[Source],
    input_bounds: &[InputBounds],
    freedom: DegreesOfFreedom,
) -> Vec<String> {
    let joints = mesh.skeleton().joints();
    let at_rest = mesh.skeleton().model_matrices(&mesh.skeleton().rest_pose());
    let root = document.root_mut();
    let mut names = Names::new(mesh);

    let used = helpers.iter().flat_map(|helper| &helper.driver).flat_map(|driver| &driver.sources);
    let mut source_ids = vec![String::new(); sources.len()];
    for index in used.copied().collect_sorted_set() {
        let Source { joint, base } = sources[index];
        source_ids[index] = names.unique("driver");
        let mut source = element("source-rotate", [("id", &source_ids[index]), ("joint", &joints[joint].name)]);
        if let Some(base) = base {
            source.set_attribute("base", format!("joint:{}", joints[base].name));
        }
        root.push(source);
    }
    let mut add = |helper: &Helper| {
        let place = helper.driver.as_ref().map_or(helper.parent, |driver| sources[driver.sources[0]].place(mesh));
        let name = names.for_place(mesh, place);
        let parent = mesh.bind[helper.parent];
        let sphere = mesh.sphere.matrix();
        // A rig's lengths are true ones at rest, so each unit along the parent's axes counts as this many.
        let axes = at_rest[helper.parent].matrix3.as_dmat3();
        let axis_lengths = DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
        let centimetres = axis_lengths * (100.0 * f64::from(mesh.model.unit) / scale);
        let origin = (parent.inverse() * sphere * helper.rest).translation * centimetres;
        let translate = format_vector(origin, "cm");
        let mut joint =
            element("joint", [("name", &name), ("parent", &joints[helper.parent].name), ("translate", &translate)]);
        let turn = DQuat::from_mat3(&(unit_axes(parent.matrix3).transpose() * helper.rest.matrix3)).normalize();
        if turn.xyz().length() > 1e-4 {
            joint.set_attribute("rotate", format_rotation(turn));
        }
        root.push(joint);
        let Some(driver) = &helper.driver else { return name };
        let bounds = output_bounds(driver);

        let offset_unit = f64::from(mesh.sphere.radius) / parent.matrix3.x_axis.length() * centimetres;
        let degrees = DVec3::splat(1f64.to_degrees());
        let outputs = [
            ("offset", "target-translate", offset_unit, "cm"),
            ("expmap", "target-expmap", degrees, "deg"),
            ("log", "target-scale", DVec3::ONE, ""),
        ];
        let outputs = || outputs.iter().enumerate().filter(|(part, _)| freedom.range().contains(&(3 * part)));
        let mut rbf = element("rbf", [("id", &name), ("kernel", "cubic"), ("polynomial", "linear")]);
        for &source in &driver.sources {
            let id = &source_ids[source];
            let mut value = format!("{id}.expmap");
            if sources[source].base.is_some() {
                let [start, end] = input_bounds[source].fade;
                value += &format!(" * smoothstep({end}deg, {start}deg, {id}.angle)");
            }
            let value = clamped(&value, input_bounds[source].followed, degrees, "deg");
            rbf.push(element("in", [("name", id), ("value", &value)]));
        }
        outputs().for_each(|(_, output)| rbf.push(element("out", [("name", output.0), ("type", "vec3")])));
        for (index, point) in driver.keys.iter().enumerate() {
            let mut key = Element::new("key");
            for (&source, rotation) in driver.sources.iter().zip(point.chunks(3)) {
                key.set_attribute(
                    &source_ids[source],
                    format_vector(glam::Vec3::from_slice(rotation).as_dvec3() * 1f64.to_degrees(), "deg"),
                );
            }
            for (part, &(port, _, unit, suffix)) in outputs() {
                let value = |axis: usize| index.checked_sub(1).map_or(0.0, |key| driver.values[(3 * part + axis, key)]);
                key.set_attribute(port, format_vector(DVec3::from([0, 1, 2].map_each(value)) * unit, suffix));
            }
            rbf.push(key);
        }
        root.push(rbf);
        for (part, &(port, target, unit, suffix)) in outputs() {
            let value = clamped(&spell_name(&name, &[port.to_owned()]), bounds[part], unit, suffix);
            root.push(element(target, [("joint", &name), (port, &value)]));
        }
        name
    };
    helpers.iter().map(&mut add).collect_vec()
}
