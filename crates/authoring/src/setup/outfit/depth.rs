//! Which chains go into the body in a run.

use std::collections::HashMap;

use glam::{Affine3A, IVec3, Vec3};
use kinerig_anim::{Bake, CollectVec, Mesh, Skin, portable};
use kinerig_tools::Volume;

use super::chains::Chain;
use crate::setup::survey::Survey;

/// How deep a chain may get, as a share of the height of the head joint. That is two thirds of what an audit allows,
/// which leaves room for motion that it was not tried on.
const MAX_DEPTH: f32 = 0.0085;
/// The body's vertices are merged in cells of this share of its size, which bounds the time that a dense mesh takes.
const CELL: f32 = 0.012;
/// One in this many frames is looked at.
const STRIDE: usize = 4;

pub(super) struct DepthCheck<'a> {
    survey: &'a Survey<'a>,
    /// The meshes, without the triangles that chains move.
    body: Vec<Mesh>,
    /// From model space at rest to each joint's.
    inverse_rest: Vec<Affine3A>,
}

impl<'a> DepthCheck<'a> {
    /// `is_loose` tells the joints whose skin swings.
    pub fn new(survey: &'a Survey<'a>, is_loose: &[bool]) -> Self {
        let skeleton = &survey.model.skeleton;
        let rest = skeleton.model_matrices(&skeleton.rest_pose());
        let mut body = Vec::new();
        for (mesh, owners) in survey.model.meshes.iter().zip(&survey.owners) {
            let cell = CELL * survey.size / survey.unit;
            let cells = mesh.deform(&rest, &[]).0.iter().map(|point| (*point / cell).floor().as_ivec3()).collect_vec();
            let is_still = |triangle: &&[u32; 3]| triangle.iter().all(|&corner| !is_loose[owners[corner as usize]]);
            let triangles = mesh.triangles.iter().filter(is_still).copied().collect_vec();
            body.push(simplified(mesh, &triangles, &|vertex| (cells[vertex], owners[vertex])));
        }
        Self { survey, body, inverse_rest: rest.iter().copied().map(portable::inverse).collect_vec() }
    }

    /// Marks each chain that gets deeper into the body in the first bake than in the second, in which it is stiff.
    pub fn mark(&self, chains: &[Chain], bakes: [&Bake; 2], is_too_deep: &mut [bool]) {
        let survey = self.survey;
        let limit =
            MAX_DEPTH * if survey.body.legs.is_empty() { survey.size / survey.unit } else { survey.body.height };
        let mut particles = Vec::new();
        for (index, chain) in chains.iter().enumerate() {
            for bone in chain.bones(survey) {
                let offset = self.inverse_rest[bone.joint].transform_point3(bone.to / survey.unit);
                particles.push((index, bone.joint, offset));
            }
        }
        for frame in (0..bakes[0].frames.len()).step_by(STRIDE) {
            let [rigged, stiff] = bakes.map(|bake| bake.skeleton.model_matrices(&bake.frames[frame].local_pose));
            let mut moved: Vec<(usize, [Vec3; 2])> = Vec::new();
            for &(chain, joint, offset) in &particles {
                let places = [rigged[joint].transform_point3(offset), stiff[joint].transform_point3(offset)];
                // A particle cannot get deeper by more than it has moved.
                if !is_too_deep[chain] && places[0].distance(places[1]) > limit {
                    moved.push((chain, places));
                }
            }
            if moved.is_empty() {
                continue;
            }
            let volume = Volume::new(&self.body, &rigged, &moved.iter().flat_map(|own| own.1).collect_vec());
            for (chain, [place, stiff_place]) in moved {
                let depth = volume.depth(place);
                is_too_deep[chain] |= depth > limit && depth - volume.depth(stiff_place) > limit;
            }
        }
    }
}

/// Some triangles of a mesh. Of the vertices that have the same key, the first stands for all.
fn simplified(mesh: &Mesh, triangles: &[[u32; 3]], key: &dyn Fn(usize) -> (IVec3, usize)) -> Mesh {
    let mut simple = Mesh::default();
    let mut indices = HashMap::new();
    let mut kept = Vec::new();
    for mut triangle in triangles.iter().copied() {
        for corner in &mut triangle {
            *corner = *indices.entry(key(*corner as usize)).or_insert_with(|| {
                kept.push(*corner as usize);
                kept.len() as u32 - 1
            });
        }
        let [a, b, c] = triangle;
        simple.triangles.extend((a != b && b != c && c != a).then_some(triangle));
    }
    simple.joint = mesh.joint;
    simple.positions = kept.iter().map(|&vertex| mesh.positions[vertex]).collect_vec();
    simple.skin = mesh.skin.as_ref().map(|whole| {
        let mut skin = Skin::default();
        skin.joints.clone_from(&whole.joints);
        skin.inverse_bind.clone_from(&whole.inverse_bind);
        skin.influences_per_vertex = whole.influences_per_vertex;
        skin.influences = kept.iter().flat_map(|&vertex| whole.vertex(vertex)).copied().collect_vec();
        skin
    });
    simple
}
