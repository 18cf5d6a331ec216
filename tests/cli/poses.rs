//! Where a model's joints and vertices are in a clip, in metres.

use kinerig::anim::Clip;
use kinerig::glam::{Affine3A, Vec3};
use kinerig::io::Model;

pub fn matrices_at(model: &Model, clip: &Clip, time: f32) -> (Vec<Affine3A>, Vec<f32>) {
    let mut pose = model.skeleton.rest_pose();
    let mut morphs = model.skeleton.rest_morphs();
    clip.sample(time, &mut pose, &mut morphs);
    (model.skeleton.model_matrices(&pose), morphs)
}

pub fn joints_at(model: &Model, clip: &Clip, time: f32) -> Vec<Vec3> {
    matrices_at(model, clip, time).0.iter().map(|matrix| Vec3::from(matrix.translation) * model.unit).collect()
}

pub fn vertices_at(model: &Model, clip: &Clip, time: f32) -> Vec<Vec3> {
    let (matrices, morphs) = matrices_at(model, clip, time);
    model.meshes.iter().flat_map(|mesh| mesh.deform(&matrices, &morphs).0).map(|point| point * model.unit).collect()
}
