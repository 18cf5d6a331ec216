//! A model's skinned meshes as one welded surface in its bind pose, shrunk to the unit sphere.

use glam::{Affine3A, DAffine3, Vec3};
use kinerig_anim::{CollectVec, Diagnostic, MapEach, Mesh, Result, Skeleton, Skin, Transform, portable};
use kinerig_fitting::skinning::{Bones, MAX_INFLUENCES, Samples, Sphere, Weights, Welding};
use kinerig_formats::Model;
use kinerig_host::{Instance, Rig};

/// A bone is a joint of the rig that the work starts from, by its index; helpers follow.
pub(super) struct WeldedMesh<'a> {
    pub model: &'a Model,
    pub rig: &'a Rig,
    /// Each skinned mesh's index, and the matrix that takes it to model space in the bind pose.
    meshes: Vec<(usize, Affine3A)>,
    /// Each joint's model-space matrix in the bind pose.
    pub bind: Vec<DAffine3>,
    pub sphere: Sphere,
    /// Of the skinned meshes in turn, in model space.
    pub positions: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub unwelded_weights: Vec<Weights>,
}

impl<'a> WeldedMesh<'a> {
    pub fn new(model: &'a Model, rig: &'a Rig) -> Result<Self> {
        let skeleton = rig.skeleton();
        let rest = skeleton.model_matrices(&skeleton.rest_pose());
        let mut meshes = Vec::new();
        let mut known = vec![None::<Affine3A>; rest.len()];
        let mut positions = Vec::new();
        let mut triangles = Vec::new();
        let mut weights = Vec::new();
        for (index, mesh) in model.meshes.iter().enumerate().filter(|(_, mesh)| !mesh.positions.is_empty()) {
            let Some(skin) = &mesh.skin else { continue };
            let mut used: Vec<usize> =
                skin.influences.iter().filter(|i| i.weight > 0.0).map(|i| i.bone as usize).collect_vec();
            used.sort_unstable();
            used.dedup();
            let Some(&anchor) = used.iter().find(|&&bone| known[skin.joints[bone]].is_some()).or(used.first()) else {
                continue;
            };
            let placed = known[skin.joints[anchor]].unwrap_or(rest[skin.joints[anchor]]) * skin.inverse_bind[anchor];
            let first = positions.len();
            positions.extend(mesh.positions.iter().map(|&point| placed.transform_point3(point)));
            let size = Sphere::around(&positions).radius;
            for (joint, own) in
                used.iter().map(|&bone| (skin.joints[bone], placed * portable::inverse(skin.inverse_bind[bone])))
            {
                let moved =
                    (*known[joint].get_or_insert(own) * portable::inverse(own)).transform_point3(positions[first]);
                if !own.is_finite() || !moved.abs_diff_eq(positions[first], 1e-3 * size) {
                    let mesh = &mesh.name;
                    let joint = &skeleton.joints()[joint].name;
                    let error =
                        Diagnostic::error(format!("mesh `{mesh}` has no bind pose for `{joint}` that fits the others"));
                    return Err(error.with_help("bind all meshes in one pose").into());
                }
            }
            triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map_each(|vertex| vertex + first as u32)));
            weights.extend((0..mesh.positions.len()).map(|vertex| {
                let own = skin.vertex(vertex).iter().map(|i| (skin.joints[i.bone as usize], i.weight));
                Some(Weights::heaviest(own, MAX_INFLUENCES))
                    .filter(|w| w.iter().len() > 0)
                    .unwrap_or(Weights::single(skin.joints[anchor]))
            }));
            meshes.push((index, placed));
        }
        if meshes.is_empty() {
            return Err(Diagnostic::error("the model has no skinned mesh")
                .with_help("`kinerig decompose` makes a skin")
                .into());
        }
        let mut bind = vec![DAffine3::IDENTITY; rest.len()];
        for &index in skeleton.order() {
            let joint = &skeleton.joints()[index];
            let from_parent =
                joint.parent.map(|parent| bind[parent] * (portable::inverse(rest[parent]) * rest[index]).as_daffine3());
            bind[index] =
                known[index].map(|own| own.as_daffine3()).or(from_parent).unwrap_or(rest[index].as_daffine3());
        }
        let sphere = Sphere::around(&positions);
        Ok(Self { model, rig, meshes, bind, sphere, positions, triangles, unwelded_weights: weights })
    }

    pub fn skeleton(&self) -> &'a Skeleton {
        self.rig.skeleton()
    }

    /// Whether a joint is a part of the body.
    pub fn is_part(&self, joint: usize) -> bool {
        self.rig.body().parts().any(|(_, part)| part == joint)
    }

    /// Whether a rig can name a joint.
    pub fn has_unique_name(&self, joint: usize) -> bool {
        let joints = self.skeleton().joints();
        joints.iter().filter(|other| other.name == joints[joint].name).count() == 1
    }

    /// Millimetres in the sphere's radius.
    pub fn millimetres(&self) -> f64 {
        1000.0 * f64::from(self.sphere.radius) * f64::from(self.model.unit)
    }

    /// For each vertex, how much of dual-quaternion skinning is wanted: what its skin states, or else all.
    pub fn dual_quaternion_shares(&self) -> Vec<f32> {
        let of_mesh = |mesh: &Mesh| {
            let stated = mesh.skin.as_ref().filter(|skin| skin.dual_quaternion.len() == mesh.positions.len());
            stated.map_or_else(|| vec![1.0; mesh.positions.len()], |skin| skin.dual_quaternion.clone())
        };
        self.meshes.iter().flat_map(|&(mesh, _)| of_mesh(&self.model.meshes[mesh])).collect_vec()
    }

    /// Merges coincident vertices with equal weights, unless one of the `sculpts` moves them apart.
    pub fn weld(&self, sculpts: &[&[Vec3]]) -> (Welding, Samples) {
        let weights = &self.unwelded_weights;
        let near = 1e-5 * self.sphere.radius;
        let is_alike = |a: usize, b: usize| {
            weights[a].iter().all(|(bone, share)| (weights[b].of(bone) - share).abs() < 1e-4)
                && sculpts.iter().all(|sculpt| sculpt[a].distance(sculpt[b]) <= near)
        };
        let welding = Welding::new(&self.positions, is_alike);
        let rest = welding
            .select_welded(&self.positions)
            .into_iter()
            .map(|point| self.sphere.to_unit_sphere(point))
            .collect_vec();
        let samples = Samples::new(rest, welding.masses(), welding.edges(&self.triangles));
        (welding, samples)
    }

    /// Each joint's skinning matrix in unit-sphere space, for a local pose of `skeleton`, whose bind matrices are
    /// `bind`.
    pub fn skinning(&self, skeleton: &Skeleton, bind: &[DAffine3], pose: &[Transform]) -> Vec<DAffine3> {
        let out = self.sphere.matrix();
        let back = self.sphere.matrix().inverse();
        let of_joint = |(posed, bind): (&Affine3A, &DAffine3)| back * posed.as_daffine3() * bind.inverse() * out;
        let matrices = skeleton.model_matrices(pose);
        matrices
            .iter()
            .zip(bind)
            .map(of_joint)
            .map(|m| if m.is_finite() { m } else { DAffine3::IDENTITY })
            .collect_vec()
    }

    /// The same for a pose of the model, in which the rig moves only these joints.
    pub fn partly_rigged_skinning(&self, pose: &[Transform], driven: &[usize]) -> Vec<DAffine3> {
        let mut whole = [pose, &self.skeleton().rest_pose()[pose.len()..]].concat();
        if !driven.is_empty() {
            let rigged = &evaluate_poses(self.rig, &[pose.to_vec()])[0];
            driven.iter().for_each(|&joint| whole[joint] = rigged[joint]);
        }
        self.skinning(self.skeleton(), &self.bind, &whole)
    }

    /// The vertices in model space, as the model's own skin and one morph at full weight place them.
    pub fn deform_vertices(&self, pose: &[Transform], morph: Option<&str>) -> Vec<Vec3> {
        let skeleton = &self.model.skeleton;
        let model = self.model;
        let morphs: Vec<f32> = skeleton.morphs().iter().map(|own| f32::from(Some(&*own.name) == morph)).collect_vec();
        let matrices = skeleton.model_matrices(pose);
        self.meshes.iter().flat_map(|&(mesh, _)| model.meshes[mesh].deform(&matrices, &morphs).0).collect_vec()
    }

    /// The model with another skeleton, bound as `bind`, and with a weight for each vertex on that skeleton's joints.
    pub fn reskin(&self, skeleton: &Skeleton, bind: &[DAffine3], weights: impl Fn(usize) -> Weights) -> Model {
        let mut model = self.model.clone();
        let mut first = 0;
        model.skeleton = skeleton.clone();
        for &(mesh, placed) in &self.meshes {
            let Mesh { positions, skin: Some(skin), .. } = &mut model.meshes[mesh] else { continue };
            let all: Vec<Weights> = (first..first + positions.len()).map(&weights).collect_vec();
            let count = all.iter().map(|weights| weights.iter().len()).max().unwrap_or(1);
            let Skin { joints, inverse_bind, .. } = skin;
            let mut bone_of = |joint: usize| {
                joints.iter().position(|&own| own == joint).unwrap_or_else(|| {
                    joints.push(joint);
                    inverse_bind.push(to_f32(bind[joint].inverse() * placed.as_daffine3()));
                    joints.len() - 1
                })
            };
            let influences = all.iter().flat_map(|weights| weights.influences(count, &mut bone_of)).collect_vec();
            skin.influences = influences;
            skin.influences_per_vertex = count;
            skin.dual_quaternion.clear();
            first += positions.len();
        }
        model
    }

    /// The model with a colour for each skinned vertex.
    pub fn with_vertex_colors(&self, mut colors: impl Iterator<Item = Vec3>) -> Model {
        let mut model = Model::new(self.model.skeleton.clone(), Vec::new(), Vec::new());
        for mesh in self.meshes.iter().map(|&(mesh, _)| &self.model.meshes[mesh]) {
            let mut colored = mesh.clone();
            colored.colors = colors.by_ref().take(mesh.positions.len()).collect_vec();
            model.meshes.push(colored);
        }
        model.unit = self.model.unit;
        model
    }
}

pub(super) fn to_f32(matrix: DAffine3) -> Affine3A {
    Affine3A::from_cols_array(&matrix.to_cols_array().map(|x| x as f32))
}

/// Runs a rig on each pose, from a reset state.
pub(super) fn evaluate_poses(rig: &Rig, poses: &[Vec<Transform>]) -> Vec<Vec<Transform>> {
    let mut character = Instance::new(rig);
    let one = |pose: &Vec<Transform>| {
        character.reset();
        character.evaluate(0.0, pose).expect("the rig is bound to the model's skeleton");
        character.local_pose().to_vec()
    };
    poses.iter().map(one).collect_vec()
}

/// Packs each frame's skinning matrices into SIMD blocks.
pub(super) fn pack_bones(samples: &Samples, frames: impl Iterator<Item = Vec<DAffine3>>) -> Bones {
    let mut bones = Bones::zeros(0, samples.blocks);
    for (frame, matrices) in frames.enumerate() {
        bones.resize(matrices.len());
        let scale = DAffine3::from_scale(glam::DVec3::splat(samples.scale(frame).into()));
        matrices.into_iter().enumerate().for_each(|(bone, matrix)| bones.set(bone, frame, scale * matrix));
    }
    bones
}
