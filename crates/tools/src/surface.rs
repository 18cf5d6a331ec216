//! Fills in `<constraint-surface>` from the skin.

use glam::{Affine3A, DVec3, Vec3};
use kinerig_anim::{CollectVec, Diagnostic, Limits, MapEach, Mesh, Result, Skeleton, Value};
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::{Document, Element};
use kinerig_formats::Model;
use kinerig_host::Rig;

use crate::formula::parse_value;

/// The rig with each `<constraint-surface>` that has no `<from>` stuck to the point of the skin at rest that is
/// nearest to its `point`, or else to its joint.
///
/// If one comes from an include, a template, a repeat or a mirror, the result is expanded, since each copy has values
/// of its own.
pub fn fit_surfaces(document: &Document, model: &Model, options: &BindOptions<'_>) -> Result<Document> {
    let mut unexpanded = document.clone();
    let mut expanded = document.expanded(options)?;
    let count = unfitted(expanded.root_mut()).len();
    if count == 0 {
        return Ok(unexpanded);
    }
    let fitter = Fitter::new(&expanded, model, options)?;
    let mut fitted = if unfitted(unexpanded.root_mut()).len() == count { unexpanded } else { expanded };
    unfitted(fitted.root_mut()).into_iter().try_for_each(|element| fitter.fill(element, &options.limits))?;
    Ok(fitted)
}

fn unfitted(parent: &mut Element) -> Vec<&mut Element> {
    let found = parent.children_mut().flat_map(|child| match child.name() {
        "stage" => unfitted(child),
        "constraint-surface" if child.children().next().is_none() => vec![child],
        _ => Vec::new(),
    });
    found.collect_vec()
}

/// A mesh at rest, in model space.
struct Surface<'a> {
    mesh: &'a Mesh,
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
}

/// A point of a surface, as three vertices and their barycentric shares.
struct SurfacePoint<'a> {
    surface: &'a Surface<'a>,
    corners: [(usize, f64); 3],
    distance_squared: f64,
}

struct Fitter<'a> {
    /// With the rig's joints.
    skeleton: Skeleton,
    matrices: Vec<Affine3A>,
    surfaces: Vec<Surface<'a>>,
    /// From the model's unit to the rig's.
    unit: f64,
    /// The diagonal of the mirror's reflection.
    mirror: DVec3,
}

impl<'a> Fitter<'a> {
    fn new(expanded: &Document, model: &'a Model, options: &BindOptions<'_>) -> Result<Self> {
        let mut joints_only = expanded.clone();
        let root = expanded.root();
        joints_only.root_mut().retain(|_| false);
        let members = root.children().chain(root.children().flat_map(Element::children));
        for element in members.filter(|element| matches!(element.name(), "joint" | "functions" | "sides" | "anatomy")) {
            joints_only.root_mut().push(element.clone());
        }
        let rig = Rig::bind(&joints_only, &model.skeleton, options)?;
        let skeleton = rig.skeleton().clone();
        let matrices = skeleton.model_matrices(&skeleton.rest_pose());
        let any_skin = model.meshes.iter().any(|mesh| mesh.skin.is_some());
        let surfaces = model.meshes.iter().filter(|mesh| mesh.skin.is_some() == any_skin).map(|mesh| {
            let (positions, normals) = mesh.deform(&matrices, &skeleton.rest_morphs());
            Surface { mesh, positions, normals }
        });
        let surfaces = surfaces.collect_vec();
        let scale = parse_value(root.attribute("scale").unwrap_or("1"), &options.limits)?.floats()[0];
        let across = ["x", "y", "z"][rig.body().left.abs().max_position()];
        let axis = root.attribute("mirror-axis").unwrap_or(across).trim();
        let mirror = DVec3::from(["x", "y", "z"].map_each(|name| if name == axis { -1.0 } else { 1.0 }));
        Ok(Self { skeleton, matrices, surfaces, unit: f64::from(model.unit) / f64::from(scale), mirror })
    }

    fn fill(&self, element: &mut Element, limits: &Limits) -> Result<(), Diagnostic> {
        let is_mirrored = element.attribute("mirrored").is_some_and(|flag| flag.trim() == "true");
        let side = if is_mirrored { self.mirror } else { DVec3::ONE };
        let target = match element.attribute("point").map(|text| parse_value(text, limits)) {
            Some(Ok(Value::Vec3(point))) => point.as_dvec3() * side / self.unit,
            Some(_) => return Err(element.error("`point` must be three numbers here, or be left out")),
            None => self.joint_position(element)?,
        };
        let surface_point =
            self.nearest(target).ok_or_else(|| element.error("the model has no mesh to stick this joint to"))?;
        let influences = self.influences(&surface_point);
        let point: DVec3 = influences.iter().map(|(.., sum)| sum).sum();
        let format_vector = |vector: DVec3| Value::Vec3((vector * side).as_vec3() + Vec3::ZERO).to_string();
        element.set_attribute("point", format_vector(point * self.unit));
        if let (None, Some(normal)) = (element.attribute("normal"), surface_point.normal()) {
            element.set_attribute("normal", format_vector(normal));
        }
        for (joint, weight, sum) in influences {
            let mut from = Element::new("from");
            from.set_attribute("joint", &self.skeleton.joints()[joint].name);
            from.set_attribute("weight", (weight as f32).to_string());
            if (sum / weight).distance(point) * self.unit > 1e-6 {
                from.set_attribute("point", format_vector(sum / weight * self.unit));
            }
            element.push(from);
        }
        Ok(())
    }

    fn joint_position(&self, element: &Element) -> Result<DVec3, Diagnostic> {
        let name = element.attribute("joint").ok_or_else(|| element.error("this needs the attribute `joint`"))?;
        let names = self.skeleton.joints().iter().map(|joint| joint.name.as_str());
        let missing = || element.error(format!("no joint named `{name}`")).suggesting(name, "the skeleton", names);
        Ok(self.matrices[self.skeleton.find(name).ok_or_else(missing)?].translation.as_dvec3())
    }

    fn nearest(&self, target: DVec3) -> Option<SurfacePoint<'_>> {
        let surface_points = self.surfaces.iter().flat_map(|surface| {
            surface.mesh.triangles.iter().map(move |triangle| {
                let points = triangle.map_each(|vertex| surface.positions[vertex as usize].as_dvec3() - target);
                let barycentric = nearest_to_origin(points);
                let corners = [0, 1, 2].map_each(|corner| (triangle[corner] as usize, barycentric[corner]));
                SurfacePoint { surface, corners, distance_squared: mix(points, barycentric).length_squared() }
            })
        });
        surface_points
            .filter(|surface_point| surface_point.distance_squared.is_finite())
            .min_by(|a, b| a.distance_squared.total_cmp(&b.distance_squared))
    }

    /// For each joint that moves the spot, its weight and its term of the skinning sum at rest. Skinning is linear,
    /// so carrying each term with its joint gives the barycentric point exactly, in any pose.
    fn influences(&self, surface_point: &SurfacePoint<'_>) -> Vec<(usize, f64, DVec3)> {
        let mesh = surface_point.surface.mesh;
        let mut influences = Vec::<(usize, f64, DVec3)>::new();
        for (vertex, share) in surface_point.corners {
            let at_rest =
                |target: &kinerig_anim::MorphTarget| target.offsets[vertex] * self.skeleton.morphs()[target.morph].rest;
            let position = mesh.positions[vertex] + mesh.morph_targets.iter().map(at_rest).sum::<Vec3>();
            let mut add = |joint: usize, weight: f32, local: Vec3| {
                let place = influences.partition_point(|own| own.0 < joint);
                if influences.get(place).is_none_or(|own| own.0 != joint) {
                    influences.insert(place, (joint, 0.0, DVec3::ZERO));
                }
                let (_, total, sum) = &mut influences[place];
                *total += share * f64::from(weight);
                *sum += self.matrices[joint].transform_point3(local).as_dvec3() * share * f64::from(weight);
            };
            match &mesh.skin {
                Some(skin) => {
                    skin.vertex(vertex).iter().filter(|influence| influence.weight != 0.0).for_each(|influence| {
                        let bone = influence.bone as usize;
                        add(skin.joints[bone], influence.weight, skin.inverse_bind[bone].transform_point3(position));
                    })
                }
                None => add(mesh.joint, 1.0, position),
            }
        }
        influences.retain(|(_, weight, _)| weight.abs() > 1e-9);
        influences
    }
}

impl SurfacePoint<'_> {
    fn normal(&self) -> Option<DVec3> {
        let Surface { positions, normals, .. } = self.surface;
        let smooth = self.corners.iter().filter_map(|(vertex, share)| Some(normals.get(*vertex)?.as_dvec3() * share));
        let [a, b, c] = self.corners.map_each(|(vertex, _)| positions[vertex].as_dvec3());
        smooth.sum::<DVec3>().try_normalize().or((b - a).cross(c - a).try_normalize())
    }
}

fn mix(points: [DVec3; 3], barycentric: DVec3) -> DVec3 {
    points[0] * barycentric.x + points[1] * barycentric.y + points[2] * barycentric.z
}

/// The barycentric coordinates of a triangle's point that is nearest to the origin.
fn nearest_to_origin(points: [DVec3; 3]) -> DVec3 {
    let [a, b, c] = points;
    let normal = (b - a).cross(c - a);
    let areas = DVec3::new(normal.dot(b.cross(c)), normal.dot(c.cross(a)), normal.dot(a.cross(b)));
    if areas.min_element() > 0.0 {
        return areas / areas.element_sum();
    }
    let on_edge = |from: usize| {
        let to = (from + 1) % 3;
        let start = points[from];
        let along = points[to] - start;
        let t = (-start.dot(along) / along.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        DVec3::AXES[from].lerp(DVec3::AXES[to], t)
    };
    let distance = |barycentric: DVec3| mix(points, barycentric).length_squared();
    [1, 2]
        .map_each(on_edge)
        .into_iter()
        .fold(on_edge(0), |best, next| if distance(next) < distance(best) { next } else { best })
}
