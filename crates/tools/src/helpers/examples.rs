//! Poses with the shape that the skin should have in each, some kept back to test on.

use std::path::PathBuf;

use glam::Vec3;
use kinerig_anim::{Clip, CollectVec, Diagnostic, MapEach, Result};
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{MAX_INFLUENCES, Samples, Welding};
use kinerig_math::Random;

use super::options::{Examples, HelperOptions};
use super::paint::Painter;
use super::poses::Pose;
use super::range_of_motion::RangeOfMotion;
use super::sources::Source;
use super::symmetry::Symmetry;
use super::targets::{DeltaMush, dual_quaternion};
use super::welded_mesh::WeldedMesh;
use super::{poses, sculpts};

/// Shares of the joints' whole ranges, each with the factor on the errors of the poses that go so far.
const STRETCHES: [(f32, f32); 2] = [(1.0, 0.1), (0.55, 0.3)];

pub(super) struct ExampleSet {
    pub poses: Vec<Pose>,
    pub samples: Samples,
}

pub(super) struct ExampleSets {
    pub welding: Welding,
    pub training: ExampleSet,
    pub held_out: Option<ExampleSet>,
    pub held_out_clips: Vec<String>,
    /// With this, the training poses come in pairs of mirror images.
    pub symmetry: Option<Symmetry>,
}

/// Adds the files that it reads to `files`.
pub(super) fn gather(
    mesh: &WeldedMesh<'_>,
    painter: &Painter<'_>,
    sources: &[Source],
    examples: &Examples,
    options: &HelperOptions<'_>,
    workers: &Workers,
    files: &mut Vec<PathBuf>,
) -> Result<ExampleSets> {
    let model = mesh.model;
    let is_given = |name: &str| options.clips.iter().any(|clip| clip.name == name);
    let known = |name: &String| if is_given(name) { Ok(name.clone()) } else { Ok(model.clip(name)?.name.clone()) };
    let held_out_clips: Vec<String> = match (&options.held_out_clips, examples) {
        (Some(names), _) => names.iter().map(known).collect::<Result<_>>()?,
        (None, Examples::Sculpts(_)) => Vec::new(),
        (None, _) => model
            .clips
            .iter()
            .skip(2)
            .step_by(3)
            .map(|clip| clip.name.clone())
            .filter(|name| !is_given(name))
            .collect_vec(),
    };
    let mut symmetry = None;
    let (welding, sets) = if let Examples::Sculpts(table) = examples {
        let all = sculpts::read(table, mesh, &options.load, files)?;
        let (welding, surface) = mesh.weld(&all.iter().map(|sculpt| &sculpt.vertices[..]).collect_vec());
        let set = |is_held_out: bool| {
            let own = all.iter().filter(|sculpt| held_out_clips.contains(&sculpt.clip) == is_held_out).collect_vec();
            let sphere = mesh.sphere;
            let shape = |frame: usize| {
                welding.select_welded(&own[frame].vertices).into_iter().map(|p| sphere.to_unit_sphere(p)).collect_vec()
            };
            ExampleSet {
                samples: surface.with_frames(own.len(), workers, shape),
                poses: own.iter().map(|s| s.pose.clone()).collect_vec(),
            }
        };
        let sets = [false, true].map_each(set);
        (welding, sets)
    } else {
        let (welding, surface) = mesh.weld(&[]);
        // The deformer works on the skin with its twist spread, or the fit would undo that.
        let spread = |&vertex: &u32| {
            let vertex = vertex as usize;
            painter.spread_twist(vertex, &mesh.unwelded_weights[vertex], MAX_INFLUENCES)
        };
        let weights = welding.representatives.iter().map(spread).collect_vec();
        let shares = welding.select_welded(&mesh.dual_quaternion_shares());
        let welded =
            mesh.triangles.iter().map(|triangle| triangle.map_each(|vertex| welding.welded_index[vertex as usize]));
        let mush = matches!(examples, Examples::DeltaMush).then(|| DeltaMush::new(&surface, welded.collect_vec()));
        let shape = |pose: &Pose| -> Vec<Vec3> {
            let matrices = mesh.partly_rigged_skinning(pose, &painter.twist_joints);
            mush.as_ref().map_or_else(
                || dual_quaternion(&surface.rest, &weights, &shares, &matrices),
                |m| m.deform(&weights, &matrices),
            )
        };
        let set = |weighted: Vec<(Pose, f32)>| {
            let (poses, scales): (Vec<Pose>, Vec<f32>) = weighted.into_iter().unzip();
            let scaled =
                |frame: usize| shape(&poses[frame]).into_iter().map(|point| point * scales[frame]).collect_vec();
            let mut samples = surface.with_frames(poses.len(), workers, scaled);
            samples.scales = scales;
            ExampleSet { samples, poses }
        };
        symmetry = Symmetry::find(mesh, sources, options);
        let sets = generate_poses(mesh, symmetry.as_ref(), &held_out_clips, options)?.map_each(set);
        (welding, sets)
    };
    let [training, held_out] = sets;
    if training.poses.is_empty() {
        return Err(Diagnostic::error("every example is held out").into());
    }
    let held_out = Some(held_out).filter(|set| !set.poses.is_empty());
    Ok(ExampleSets { welding, training, held_out, held_out_clips, symmetry })
}

/// The training poses and the held-out ones, each with a factor on its errors.
///
/// Most training poses are usual ones: of the clips, or of the built-in range. The others go to the joints' limits. Their
/// errors are many times larger, so they count less.
fn generate_poses(
    mesh: &WeldedMesh<'_>,
    symmetry: Option<&Symmetry>,
    held_out: &[String],
    options: &HelperOptions<'_>,
) -> Result<[Vec<(Pose, f32)>; 2]> {
    let skeleton = &mesh.model.skeleton;
    let count = options.poses;
    let limit = options.load.limits.file_bytes;
    if count.saturating_mul(mesh.positions.len() * size_of::<Vec3>() + skeleton.joints().len() * 200) > limit {
        return Err(kinerig_anim::limits::exceeded(&format!("the data of {count} poses"), "file_bytes", limit).into());
    }
    let is_given = |clip: &&Clip| options.clips.iter().any(|given| given.name == clip.name);
    // Exporters often add the rest pose as a clip of a frame or two, which shows no motion.
    let moves = mesh.model.clips.iter().any(|clip| clip.duration() > 0.1 || held_out.contains(&clip.name));
    let own = mesh.model.clips.iter().filter(|clip| moves && !is_given(clip)).collect_vec();
    let all = own.iter().copied().chain(options.clips).collect_vec();
    let (kept, fitted): (Vec<&Clip>, Vec<&Clip>) = all.iter().partition(|clip| held_out.contains(&clip.name));
    let range = RangeOfMotion::new(skeleton, mesh.rig.body(), &all);
    let random = &mut Random(options.seed);

    let distinct = if symmetry.is_some() { count.div_ceil(2) } else { count };
    let share = |share: f32| (share * distinct as f32) as usize;
    // A set of clips shows much of the range by itself.
    let extreme = share(if fitted.len() > 3 { 0.2 } else { 0.4 });
    // A few clips show only a little of what a human does.
    let built_in = match fitted.len() {
        0 => distinct - extreme,
        _ if range.is_human => share(0.35 * 4.0 / (3.0 + fitted.len() as f32)),
        _ => 0,
    };
    let of_clips = distinct - extreme - built_in;
    let seen = poses::of_clips(skeleton, &fitted, count);
    let usual = |random: &mut Random| match seen.is_empty() {
        true => range.usual_pose(random),
        false => poses::shuffled(skeleton, &seen, random),
    };
    let mut plain = poses::of_clips(skeleton, &fitted, of_clips / 2);
    plain.extend((of_clips / 2..of_clips).map(|_| usual(random)));
    plain.extend((0..built_in).map(|_| range.usual_pose(random)));
    let mut training = plain.into_iter().map(|pose| (pose, 1.0)).collect_vec();
    for index in 0..extreme {
        let (amount, scale) = STRETCHES[index % STRETCHES.len()];
        let mut pose = usual(random);
        range.stretch(&mut pose, amount, random);
        training.push((pose, scale));
    }
    if let Some(symmetry) = symmetry {
        let with_image = |(pose, scale): (Pose, f32)| [(symmetry.pose(skeleton, &pose), scale), (pose, scale)];
        training = training.into_iter().flat_map(with_image).collect_vec();
    }

    let tested = count.div_ceil(2);
    let mut others = poses::of_clips(skeleton, &kept, tested);
    others.extend((others.len()..tested).map(|_| usual(random)));
    Ok([training, others.into_iter().map(|pose| (pose, 1.0)).collect_vec()])
}
