//! Fitted helpers as the elements of a rig.

use std::collections::HashSet;

use glam::{DAffine3, DQuat, DVec3};
use kinerig_anim::{CollectVec, MapEach};
use kinerig_compiler::document::{Document, Element};
use kinerig_formats::Model;
use kinerig_host::Rig;

use super::bounds::{Corners, InputBounds, output_bounds};
use super::fit::Helper;
use super::naming::place_name;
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

/// An expression that keeps a port within a box, which `unit` converts to the unit that `suffix` names.
fn clamped(id: &str, port: &str, corners: Corners, unit: DVec3, suffix: &str) -> String {
    let corner = |end: usize| format_vector(corners[end] * unit, suffix).replace(' ', ", ");
    format!("clamp({}, vec3({}), vec3({}))", spell_name(id, &[port.to_owned()]), corner(0), corner(1))
}

/// Adds the helpers to a rig whose `scale` is given, and gives their names.
pub(super) fn append(
    document: &mut Document,
    scale: f64,
    mesh: &WeldedMesh<'_>,
    helpers: &[Helper],
    input_bounds: &[InputBounds],
    freedom: DegreesOfFreedom,
) -> Vec<String> {
    let joints = mesh.skeleton().joints();
    let at_rest = mesh.skeleton().model_matrices(&mesh.skeleton().rest_pose());
    let root = document.root_mut();
    let ids = mesh.rig.operators().iter().filter_map(|operator| operator.id.clone());
    let inputs = mesh.rig.inputs().iter().map(|input| input.name.clone());
    let mut taken: HashSet<String> = joints.iter().map(|joint| joint.name.clone()).chain(ids).chain(inputs).collect();
    let mut unique_name =
        |stem: &str| (1..).map(|n| format!("{stem}{n}")).find(|name| taken.insert(name.clone())).unwrap_or_default();

    let drivers = helpers.iter().flat_map(|helper| &helper.driver).flat_map(|driver| &driver.joints);
    let sources =
        drivers.copied().collect_sorted_set().into_iter().map(|joint| (joint, unique_name("driver"))).collect_vec();
    for (joint, id) in &sources {
        root.push(element("source-rotate", [("id", id), ("joint", &joints[*joint].name)]));
    }
    let mut add = |helper: &Helper| {
        let place = helper.driver.as_ref().and_then(|driver| driver.joints.first()).unwrap_or(&helper.parent);
        let name = unique_name(&format!("{}.", place_name(mesh.skeleton(), mesh.rig.body(), *place)));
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
            joint.set_attribute("rotate", format!("{} {:.6}", format_vector(turn.xyz(), ""), turn.w));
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
        let ids: Vec<&str> = (driver.joints.iter())
            .flat_map(|joint| sources.iter().filter(move |source| source.0 == *joint).map(|source| &*source.1))
            .collect_vec();
        for (id, &joint) in ids.iter().zip(&driver.joints) {
            let corners = input_bounds[joint].followed;
            rbf.push(element("in", [("name", id), ("value", &clamped(id, "expmap", corners, degrees, "deg"))]));
        }
        outputs().for_each(|(_, output)| rbf.push(element("out", [("name", output.0), ("type", "vec3")])));
        for (index, point) in driver.keys.iter().enumerate() {
            let mut key = Element::new("key");
            for (id, rotation) in ids.iter().zip(point.chunks(3)) {
                key.set_attribute(
                    id,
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
            let value = clamped(&name, port, bounds[part], unit, suffix);
            root.push(element(target, [("joint", &name), (port, &value)]));
        }
        name
    };
    helpers.iter().map(&mut add).collect_vec()
}
