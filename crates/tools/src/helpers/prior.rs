//! The prior on weights: what the artist's weights and the options allow each vertex.

use std::collections::{BTreeSet, HashMap};

use kinerig_anim::{CollectVec, Diagnostic, Result, Skeleton};
use kinerig_fitting::skinning::{Bones, Samples, WeightPrior, Welding};

use super::options::HelperOptions;
use super::paint::Painter;
use super::welded_mesh::WeldedMesh;

fn find(skeleton: &Skeleton, name: &str) -> Result<usize, Diagnostic> {
    let names = skeleton.joints().iter().map(|joint| joint.name.as_str());
    let missing = || Diagnostic::error(format!("no joint named `{name}`")).suggesting(name, "the skeleton", names);
    skeleton.find(name).ok_or_else(missing)
}

/// The joints, and the vertices before welding, whose weights the options keep.
pub(super) struct Locks {
    pub bones: Vec<bool>,
    pub vertices: Vec<bool>,
}

impl Locks {
    pub fn new(mesh: &WeldedMesh<'_>, options: &HelperOptions<'_>) -> Result<Self> {
        let skeleton = mesh.skeleton();
        let mut bones = vec![false; skeleton.joints().len()];
        for name in &options.locked_bones {
            bones[find(skeleton, name)?] = true;
        }
        let region = options.region.iter().map(|name| find(skeleton, name)).collect::<Result<BTreeSet<_>, _>>()?;
        let is_inside = |bone: usize| region.is_empty() || skeleton.ancestry(bone).any(|joint| region.contains(&joint));
        let mut vertices =
            mesh.unwelded_weights.iter().map(|own| !own.iter().any(|(bone, _)| is_inside(bone))).collect_vec();
        let count = vertices.len();
        for &vertex in &options.locked_vertices {
            let missing = || Diagnostic::error(format!("cannot lock vertex {vertex}: the skinned meshes have {count}"));
            *vertices.get_mut(vertex).ok_or_else(missing)? = true;
        }
        Ok(Self { bones, vertices })
    }
}

/// A vertex starts with its painted weights. It may keep those bones, and take on the joints of the starting rig that
/// hang on or beside them.
pub(super) fn prior(
    mesh: &WeldedMesh<'_>,
    painter: &Painter<'_>,
    welding: &Welding,
    options: &HelperOptions<'_>,
) -> Result<WeightPrior> {
    let skeleton = mesh.skeleton();
    let mut weights = welding.select_welded(&mesh.unwelded_weights);
    let joints = skeleton.joints();
    let rigged = mesh.rig.helpers();
    let Locks { bones: locked_bones, vertices } = Locks::new(mesh, options)?;
    let mut locked_vertices = vec![false; weights.len()];
    for (&welded, is_locked) in welding.welded_index.iter().zip(vertices) {
        locked_vertices[welded as usize] |= is_locked;
    }

    for (vertex, own) in weights.iter_mut().enumerate().filter(|(vertex, _)| !locked_vertices[*vertex]) {
        let painted = painter.paint(welding.representatives[vertex] as usize, options.influences);
        let mut locked = own.iter().chain(painted.iter()).filter(|(bone, _)| locked_bones[*bone]);
        if locked.all(|(bone, _)| (painted.of(bone) - own.of(bone)).abs() < 1e-6) {
            drop(locked);
            *own = painted;
        }
    }

    let source_bone = |joint: usize| skeleton.ancestry(joint).skip(1).find(|above| !rigged.contains(above));
    let mut known = HashMap::new();
    let mut allowed = Vec::new();
    let mut classes = Vec::new();
    for own in &weights {
        let bones: BTreeSet<usize> = own.iter().map(|(bone, _)| bone).collect();
        classes.push(*known.entry(bones).or_insert_with_key(|bones| {
            let is_near =
                |h: usize| bones.iter().any(|&b| b == h || joints[h].parent == Some(b) || joints[b].parent == Some(h));
            let near =
                rigged.iter().filter(|&&joint| !bones.contains(&joint) && source_bone(joint).is_some_and(is_near));
            allowed.push(bones.iter().chain(near).copied().collect_vec());
            allowed.len() as u32 - 1
        }));
    }
    let stiffness = vec![0.0; weights.len()];
    Ok(WeightPrior {
        undriven_stiffness: stiffness.clone(),
        carriers: Vec::new(),
        stiffness,
        weights,
        classes,
        allowed,
        locked_vertices,
        locked_bones,
        repeats: Vec::new(),
    })
}

/// For each vertex, marks the frames that only repeat an earlier one there. Most sculpts leave most vertices alone, and
/// would outvote the one that moves them. Frames are compared by the distances between the target and where each bone
/// takes the vertex, which do not depend on where the limb is.
pub(super) fn repeats(samples: &Samples, bones: &Bones, prior: &WeightPrior) -> Vec<u64> {
    let of_vertex = |vertex: usize| {
        let rest = samples.rest[vertex].as_dvec3();
        let mut seen = Vec::<Vec<f64>>::new();
        let mut repeats = 0;
        for frame in 0..samples.frames.min(64) {
            let mut places = vec![samples.position(vertex, frame).as_dvec3()];
            places.extend(prior.weights[vertex].iter().map(|(bone, _)| bones.get(bone, frame).transform_point3(rest)));
            let pairs = places.iter().enumerate().flat_map(|(i, a)| places[..i].iter().map(move |b| a.distance(*b)));
            let distances: Vec<f64> = pairs.collect_vec();
            // A vertex that sits right must still hold helpers off, in every pose.
            let is_off = distances.iter().any(|&distance| distance > 1e-4);
            if is_off && seen.iter().any(|other| other.iter().zip(&distances).all(|(a, b)| (a - b).abs() < 1e-6)) {
                repeats |= 1 << frame;
            } else {
                seen.push(distances);
            }
        }
        repeats
    };
    (0..samples.rest.len()).map(of_vertex).collect_vec()
}
