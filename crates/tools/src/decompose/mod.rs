//! Turns a mesh sequence into a skinned animation with rigid bones.

mod solver;

use glam::{Affine3A, DAffine3, DVec3, Vec3};
use kinerig_anim::{
    Clip, CollectVec, Diagnostic, Interpolation, Joint, MapEach, Mesh, Result, Skeleton, Skin, Track, TrackTarget,
    Transform,
};
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{MAX_INFLUENCES, Samples, SkinError, Sphere, Weights, Welding, measure_error};
use kinerig_formats::{Model, Sequence};

/// How [`decompose`] runs.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct DecomposeOptions<'a> {
    /// The most bones, up to 1,024. Default 20.
    pub bones: usize,
    /// The most bones on one vertex, up to 8. Default 4.
    pub influences: usize,
    /// How much smooth weights count: 1% less roughness is worth this many percent more squared error. Default 0.3.
    pub smoothing: f32,
    /// Rounds on the whole mesh. Default 8.
    pub rounds: usize,
    /// The clip's frames a second. Default 30.
    pub fps: f64,
    /// The most threads to use. The result does not depend on it. Default 1.
    pub threads: usize,
    /// Called with the fraction of the work that is done.
    pub progress: &'a dyn Fn(f32),
}

impl Default for DecomposeOptions<'_> {
    fn default() -> Self {
        Self { bones: 20, influences: 4, smoothing: 0.3, rounds: 8, fps: 30.0, threads: 1, progress: &|_| {} }
    }
}

/// What [`decompose`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decomposition {
    /// One mesh with the sequence's vertices, whose skin's bones are the first joints, and a clip with a key a frame.
    pub model: Model,
    /// The bones that were needed, which may be fewer than were allowed.
    pub bones: usize,
    /// In the sequence's own unit.
    pub error: SkinError,
    /// 1000 × the RMS error of a coordinate, with the rest mesh scaled to a unit bounding sphere.
    pub e_rms: f64,
}

/// Finds bones, their motion and their weights, so that linear blend skinning plays the sequence.
///
/// Weights are not negative and sum to 1. Vertices that lie together in every frame get equal weights.
pub fn decompose(sequence: &Sequence, options: &DecomposeOptions<'_>) -> Result<Decomposition> {
    let DecomposeOptions { bones, influences, smoothing, rounds, fps, threads, progress } = *options;
    let is_valid = (1..=1024).contains(&bones) && (1..=MAX_INFLUENCES).contains(&influences) && rounds > 0;
    if !(is_valid && (0.0..=10.0).contains(&smoothing) && fps.is_normal() && fps > 0.0) {
        let help = "it takes 1 to 1,024 bones, 1 to 8 influences, a smoothing of 0 to 10, a round and a positive rate";
        return Err(Diagnostic::error("a setting of the decomposition is out of range").with_help(help).into());
    }
    let workers = &Workers::new(threads);
    let rest = sequence.rest();
    let frames = sequence.frames();
    let sphere = Sphere::around(sequence.rest());
    let is_alike = |a: usize, b: usize| frames.iter().all(|frame| frame[a].distance(frame[b]) <= 1e-5 * sphere.radius);
    let welding = Welding::new(rest, is_alike);
    let to_unit_sphere = |points: &[Vec3]| {
        welding.representatives.iter().map(|&v| sphere.to_unit_sphere(points[v as usize])).collect_vec()
    };
    let samples = Samples::new(to_unit_sphere(rest), welding.masses(), welding.edges(sequence.triangles()));
    let samples = samples.with_frames(frames.len(), workers, |frame| to_unit_sphere(&frames[frame]));

    let fit = solver::solve(&samples, solver::Settings { bones, influences, smoothing, rounds, workers, progress });
    let error = measure_error(&samples, &fit.bones, &fit.weights, sphere.radius.into(), workers).0;
    let weights: Vec<Weights> = welding.welded_index.iter().map(|&vertex| fit.weights[vertex as usize]).collect_vec();
    let in_model = |bone, frame| sphere.matrix() * fit.bones.get(bone, frame) * sphere.matrix().inverse();
    let model = build_model(sequence, &weights, fit.bones.count(), in_model, options)?;
    let e_rms = 1000.0 * error.rms / f64::from(sphere.radius) / 3f64.sqrt();
    Ok(Decomposition { bones: model.skeleton.joints().len() - 2, model, error, e_rms })
}

/// Each bone that has weight rests, unturned, at the middle of its vertices.
fn build_model(
    sequence: &Sequence,
    weights: &[Weights],
    count: usize,
    motion: impl Fn(usize, usize) -> DAffine3,
    options: &DecomposeOptions<'_>,
) -> Result<Model> {
    let mut sums = vec![glam::DVec4::ZERO; count];
    for (weights, point) in weights.iter().zip(sequence.rest()) {
        weights.iter().for_each(|(bone, weight)| sums[bone] += point.extend(1.0).as_dvec4() * f64::from(weight));
    }
    let used: Vec<usize> = (0..count).filter(|&bone| sums[bone].w > 0.0).collect_vec();
    let times: Vec<f32> = (0..sequence.frames().len()).map(|frame| (frame as f64 / options.fps) as f32).collect_vec();
    let mut joints = Vec::new();
    let mut tracks = Vec::new();
    let mut skin = Skin::default();
    for (joint, &bone) in used.iter().enumerate() {
        let centre = (sums[bone].truncate() / sums[bone].w).as_vec3();
        joints.push(Joint::new(
            format!("bone_{joint}"),
            Some(used.len()),
            Transform::IDENTITY.with_translation(centre),
        ));
        skin.joints.push(joint);
        skin.inverse_bind.push(Affine3A::from_translation(-centre));
        let mut translations = Vec::new();
        let mut rotations = Vec::new();
        let mut last = glam::DQuat::IDENTITY;
        for matrix in (0..times.len()).map(|frame| motion(bone, frame)) {
            let rotation = glam::DQuat::from_mat3(&matrix.matrix3).normalize();
            last = if rotation.dot(last) < 0.0 { -rotation } else { rotation };
            translations.extend(DVec3::as_vec3(matrix.transform_point3(centre.as_dvec3())).to_array());
            rotations.extend(last.as_quat().to_array());
        }
        for (target, values) in
            [(TrackTarget::Translation(joint), translations), (TrackTarget::Rotation(joint), rotations)]
        {
            tracks.push(Track::new(target, Interpolation::Linear, times.clone(), values)?);
        }
    }
    joints.extend(["root", "mesh"].map_each(|name| Joint::new(name, None, Transform::IDENTITY)));
    let joint_of = |bone: usize| used.partition_point(|&other| other < bone);
    skin.influences_per_vertex = options.influences;
    skin.influences = weights.iter().flat_map(|weights| weights.influences(options.influences, joint_of)).collect_vec();
    let mut mesh = Mesh::default();
    mesh.name = "mesh".into();
    mesh.joint = used.len() + 1;
    mesh.positions = sequence.rest().to_vec();
    mesh.triangles = sequence.triangles().to_vec();
    mesh.skin = Some(skin);
    let mut model = Model::new(Skeleton::new(joints, Vec::new())?, vec![mesh], vec![Clip::new("sequence", tracks)]);
    model.unit = sequence.unit();
    model.frame_rate = Some(options.fps);
    sequence.copy_appearance(&mut model)?;
    Ok(model)
}
