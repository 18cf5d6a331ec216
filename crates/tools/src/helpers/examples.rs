//! Poses with the shape that the skin should have in each, some kept back to test on.

use std::path::PathBuf;

use glam::Vec3;
use kinerig_anim::{Clip, Diagnostic, Result};
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{MAX_INFLUENCES, Samples, Welding};
use kinerig_math::Random;

use super::options::{Examples, HelperOptions};
use super::paint::Painter;
use super::poses::Pose;
use super::targets::{DeltaMush, dual_quaternion};
use super::welded_mesh::WeldedMesh;
use super::{poses, sculpts};

pub(super) struct ExampleSet {
    pub poses: Vec<Pose>,
    pub samples: Samples,
}

pub(super) struct ExampleSets {
    pub welding: Welding,
    pub training: ExampleSet,
    pub held_out: Option<ExampleSet>,
    pub held_out_clips: Vec<String>,
}

/// Adds the files that it reads to `files`.
pub(super) fn gather(
    mesh: &WeldedMesh<'_>,
    painter: &Painter<'_>,
    examples: &Examples,
    options: &HelperOptions<'_>,
    workers: &Workers,
    files: &mut Vec<PathBuf>,
) -> Result<ExampleSets> {
    let model = mesh.model;
    let held_out_clips: Vec<String> = match (&options.held_out_clips, examples) {
        (Some(names), _) => names.iter().map(|name| Ok(model.clip(name)?.name.clone())).collect::<Result<_>>()?,
        (None, Examples::Sculpts(_)) => Vec::new(),
        (None, _) => model.clips.iter().skip(2).step_by(3).map(|clip| clip.name.clone()).collect(),
    };
    let (welding, sets) = if let Examples::Sculpts(table) = examples {
        let all = sculpts::read(table, mesh, &options.load, files)?;
        let (welding, surface) = mesh.weld(&all.iter().map(|sculpt| &sculpt.vertices[..]).collect::<Vec<_>>());
        let set = |is_held_out: bool| {
            let own: Vec<_> =
                all.iter().filter(|sculpt| held_out_clips.contains(&sculpt.clip) == is_held_out).collect();
            let sphere = mesh.sphere;
            let shape = |frame: usize| {
                welding.select_welded(&own[frame].vertices).into_iter().map(|p| sphere.to_unit_sphere(p)).collect()
            };
            ExampleSet {
                samples: surface.with_frames(own.len(), workers, shape),
                poses: own.iter().map(|s| s.pose.clone()).collect(),
            }
        };
        let sets = [false, true].map(set);
        (welding, sets)
    } else {
        let (welding, surface) = mesh.weld(&[]);
        // The deformer works on the skin with its twist spread, or the fit would undo that.
        let spread = |&vertex: &u32| {
            let vertex = vertex as usize;
            painter.spread_twist(vertex, &mesh.unwelded_weights[vertex], MAX_INFLUENCES)
        };
        let weights: Vec<_> = welding.representatives.iter().map(spread).collect();
        let shares = welding.select_welded(&mesh.dual_quaternion_shares());
        let welded = mesh.triangles.iter().map(|triangle| triangle.map(|vertex| welding.welded_index[vertex as usize]));
        let mush = matches!(examples, Examples::DeltaMush).then(|| DeltaMush::new(&surface, welded.collect()));
        let shape = |pose: &Pose| -> Vec<Vec3> {
            let matrices = mesh.partly_rigged_skinning(pose, &painter.twist_joints);
            mush.as_ref().map_or_else(
                || dual_quaternion(&surface.rest, &weights, &shares, &matrices),
                |m| m.deform(&weights, &matrices),
            )
        };
        let set = |poses: Vec<Pose>| ExampleSet {
            samples: surface.with_frames(poses.len(), workers, |frame| shape(&poses[frame])),
            poses,
        };
        let sets = generate_poses(mesh, &held_out_clips, options)?.map(set);
        (welding, sets)
    };
    let [training, held_out] = sets;
    if training.poses.is_empty() {
        return Err(Diagnostic::error("every example is held out").into());
    }
    Ok(ExampleSets { welding, training, held_out: Some(held_out).filter(|set| !set.poses.is_empty()), held_out_clips })
}

/// Half of the training poses are from the clips, and half from their ranges. Without held-out clips, other poses
/// from the ranges are held out.
fn generate_poses(mesh: &WeldedMesh<'_>, held_out: &[String], options: &HelperOptions<'_>) -> Result<[Vec<Pose>; 2]> {
    let skeleton = &mesh.model.skeleton;
    let count = options.poses;
    let limit = options.load.limits.file_bytes;
    if count.saturating_mul(mesh.positions.len() * size_of::<Vec3>() + skeleton.joints().len() * 200) > limit {
        return Err(kinerig_anim::limits::exceeded(&format!("the data of {count} poses"), "file_bytes", limit).into());
    }
    let (kept, fitted): (Vec<&Clip>, Vec<&Clip>) =
        mesh.model.clips.iter().partition(|clip| held_out.contains(&clip.name));
    let mut training = poses::of_clips(skeleton, &fitted, count / 2);
    let mut random = Random(options.seed);
    let seen = training.clone();
    let tested = count.div_ceil(2);
    training.extend(poses::random_in_range(skeleton, &seen, count - seen.len(), &mut random));
    let others = Some(poses::of_clips(skeleton, &kept, tested)).filter(|poses| !poses.is_empty());
    Ok([training, others.unwrap_or_else(|| poses::random_in_range(skeleton, &seen, tested, &mut random))])
}
