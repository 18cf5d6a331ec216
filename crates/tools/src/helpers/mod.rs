//! Generates helper bones, their weights, and the rig that drives them.

mod bounds;
mod driver;
mod examples;
mod fit;
mod naming;
pub(crate) mod options;
pub(crate) mod paint;
mod placement;
mod poses;
mod prior;
mod range_of_motion;
mod repair;
pub(crate) mod report;
mod rig;
mod roles;
mod root_helpers;
mod root_weights;
mod sculpts;
mod sources;
mod symmetry;
mod targets;
mod welded_mesh;

use std::path::PathBuf;

use glam::DAffine3;
use kinerig_anim::{CollectVec, Diagnostic, Result};
use kinerig_compiler::document::Document;
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{MAX_INFLUENCES, Weights, measure_error};
use kinerig_formats::Model;
use kinerig_host::Rig;

use crate::formula::parse_value;
use bounds::InputBounds;
use examples::ExampleSet;
use fit::Fit;
use options::{Examples, HelperOptions};
use paint::{Painter, weighted_joints};
use prior::Locks;
use repair::Repair;
use report::{HelperErrors, HelperInfo, HelperReport};
use rig::Written;
use root_helpers::RootHelper;
use root_weights::without_root_weights;
use sources::{Rotations, Source};
use welded_mesh::{WeldedMesh, evaluate_poses, pack_bones};

/// What [`generate_helpers`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GeneratedHelpers {
    /// The model with the rig's joints and the new weights.
    pub model: Model,
    /// The starting rig, expanded, and the helpers.
    pub rig: Document,
    /// What they gain.
    pub report: HelperReport,
    /// The report as one HTML file, with heat maps.
    pub page: String,
    /// The table and the sculpts that were read.
    pub files: Vec<PathBuf>,
}

/// Adds helper joints to a skinned model, so that linear blend skinning comes near to the examples, and finds a rig
/// that drives them from the model's own joints.
pub fn generate_helpers(model: &Model, examples: &Examples, options: &HelperOptions<'_>) -> Result<GeneratedHelpers> {
    let HelperOptions { count, rounds, influences, smoothing, poses, .. } = *options;
    let fits =
        count <= 1024 && count + model.skeleton.joints().len() < 60_000 && (1..=MAX_INFLUENCES).contains(&influences);
    if !(fits && rounds > 0 && poses > 0 && (0.0..=10.0).contains(&smoothing)) {
        let help = "it takes up to 1,024 helpers, 1 to 8 influences, a smoothing of 0 to 10, a round and a pose";
        return Err(Diagnostic::error("a setting of the helpers is out of range").with_help(help).into());
    }
    let mut bind = options.bind.clone();
    bind.conventions.unit = model.unit;
    bind.clips = if bind.clips.is_empty() { &model.clips } else { bind.clips };
    let empty = Document::parse("rig.xml", "<rig version=\"2\"/>")?;
    let mut document = options.rig.unwrap_or(&empty).expanded(&bind)?;
    let given = Rig::bind(&document, &model.skeleton, &bind)?;
    let scale = parse_value(document.root().attribute("scale").unwrap_or("1"), &bind.limits)?.floats()[0];
    let mesh = WeldedMesh::new(model, &given)?;
    // Helpers for weights on a root are not fitted, so they join the starting rig. They take at most half, in pairs.
    let limit = if *examples == Examples::DualQuaternion && !options.rotation_only { count / 4 * 2 } else { 0 };
    let root_helpers = RootHelper::find(&mesh, &Locks::new(&mesh, options)?, limit);
    let root_names = &rig::append_root_helpers(&mut document, scale.into(), &mesh, &root_helpers);
    let start = Rig::bind(&document, &model.skeleton, &bind)?;
    let mesh = if root_helpers.is_empty() { mesh } else { WeldedMesh::new(model, &start)? };
    let options = &HelperOptions { count: count - root_helpers.len(), ..options.clone() };

    // A sculpt is meant as it is, however far it stands out.
    let are_sculpts = matches!(examples, Examples::Sculpts(_));
    let workers = &Workers::new(options.threads);
    let mut files = Vec::new();
    let painter = Painter::new(&mesh);
    let sources = &Source::all(&mesh);
    let sets = examples::gather(&mesh, &painter, sources, examples, options, workers, &mut files)?;
    let skeleton = start.skeleton();
    let ExampleSet { poses, samples } = &sets.training;

    let rigged = evaluate_poses(&start, poses);
    let bones = pack_bones(samples, rigged.iter().map(|pose| mesh.skinning(skeleton, &mesh.bind, pose)));
    let was_weighted = weighted_joints(&mesh, &mesh.unwelded_weights);
    let unweighted = || given.helpers().iter().copied().filter(|&joint| !was_weighted[joint]);

    let mut prior = prior::prior(&mesh, &painter, &sets.welding, options)?;
    RootHelper::take_weights(&root_helpers, &mesh, &sets.welding, influences, &mut prior);
    if are_sculpts {
        prior.repeats = prior::repeats(samples, &bones, &prior);
    } else {
        // Painted weights already are those of dual quaternions, as far as these joints can give them.
        let is_all_painted = painter.joints().count() > 0 && painter.joints().count() == unweighted().count();
        let is_done = count == 0 && is_all_painted && *examples == Examples::DualQuaternion;
        for (is_locked, weights) in prior.locked_vertices.iter_mut().zip(&prior.weights) {
            *is_locked |= weights.iter().len() <= influences && is_done;
        }
    }
    let vectors_of = |source: &Source| rigged.iter().map(|pose| source.read(skeleton, pose)).collect_vec();
    let mut fit = Fit::new(&mesh, samples, bones, prior, options, workers);
    let rotations = Rotations { sources, vectors: sources.iter().map(vectors_of).collect_vec() };
    fit.symmetry = sets.symmetry.as_ref();
    let shortfall = fit.run(&rotations, are_sculpts);

    let original = sets.welding.select_welded(&mesh.unwelded_weights);
    let write = |fit: &Fit<'_>, bounds: &[InputBounds], strengths: &[f32]| -> Result<Written> {
        let helpers = &fit.helpers;
        // A vertex that the fit left alone keeps its own weights, to the bit.
        let weights = |vertex: usize| {
            let welded = sets.welding.welded_index[vertex] as usize;
            if fit.weights[welded] == original[welded] { mesh.unwelded_weights[vertex] } else { fit.weights[welded] }
        };
        let mut document = document.clone();
        for (name, &strength) in root_names.iter().zip(strengths) {
            rig::weaken_root_helper(&mut document, name, strength);
        }
        let names = rig::append(&mut document, scale.into(), &mesh, helpers, sources, bounds, options.freedom());
        // The errors are those of the text that is written.
        let text = document.expanded(&bind)?.to_string();
        let document = Document::parse(document.root().span.file(), &text)?.with_cooked(document.cooked().cloned());
        let rig = Rig::bind(&document, &model.skeleton, &bind)?;
        let added = rig.skeleton().joints()[mesh.bind.len()..].iter().zip(helpers);
        let bound = added.map(|(joint, helper)| mesh.bind[helper.parent] * joint.rest.to_affine().as_daffine3());
        let bound: Vec<DAffine3> = mesh.bind.iter().copied().chain(bound).collect_vec();
        Ok(Written { model: mesh.reskin(rig.skeleton(), &bound, weights), document, rig, names, bound })
    };
    let bounds = InputBounds::of_examples(&rotations, samples);
    let (written, findings) = if are_sculpts || fit.helpers.is_empty() && root_names.is_empty() {
        (write(&fit, &bounds, &[])?, Vec::new())
    } else {
        let points = sets.welding.select_welded(&mesh.deform_vertices(&model.skeleton.rest_pose(), None));
        Repair { mesh: &mesh, sources, root_names, points: &points, write: &write, bind: &bind }
            .run(&mut fit, bounds)?
    };
    let helpers = &fit.helpers;
    let Written { document, rig, names, bound, model: reskinned } = written;

    let errors = |ExampleSet { poses, samples }: &ExampleSet| {
        let measured =
            |bones: &_, weights: &[Weights]| measure_error(samples, bones, weights, mesh.millimetres(), workers);
        let plain =
            measured(&pack_bones(samples, poses.iter().map(|pose| mesh.partly_rigged_skinning(pose, &[]))), &original);
        let bones = pack_bones(
            samples,
            evaluate_poses(&rig, poses).iter().map(|pose| mesh.skinning(rig.skeleton(), &bound, pose)),
        );
        let driven = measured(&bones, &fit.weights);
        let free = measured(&fit.refit_without_drivers(samples, bones), &fit.weights);
        HelperErrors {
            poses: samples.full_frames(),
            plain: plain.0,
            free: free.0,
            driven: driven.0,
            maps: [plain.1, free.1, driven.1],
        }
    };
    let name_of = |joint: &usize| skeleton.joints()[*joint].name.clone();
    let mut infos = Vec::new();
    for (RootHelper { root, bone, .. }, name) in root_helpers.iter().zip(root_names) {
        infos.push(HelperInfo { name: name.clone(), parent: name_of(root), drivers: vec![name_of(bone)], keys: 0 });
    }
    for (helper, name) in helpers.iter().zip(names) {
        let mut drivers = Vec::new();
        for &source in helper.driver.iter().flat_map(|driver| &driver.sources) {
            let Source { joint, base } = sources[source];
            for name in [joint].iter().chain(&base).map(name_of) {
                if !drivers.contains(&name) {
                    drivers.push(name);
                }
            }
        }
        let keys = helper.driver.as_ref().map_or(0, |driver| driver.keys.len());
        infos.push(HelperInfo { name, parent: name_of(&helper.parent), drivers, keys });
    }
    let mut rms_by_count = vec![fit.rms_history[0] * mesh.millimetres(); root_helpers.len()];
    rms_by_count.extend(fit.rms_history.iter().map(|rms| rms * mesh.millimetres()));
    let why = shortfall.unwrap_or("there is no residual left that a helper could explain");
    let is_weighted = weighted_joints(&mesh, &fit.weights);
    let is_blamed = |name: &&String| findings.iter().any(|finding| finding.blames(name));
    let report = HelperReport {
        weighted: unweighted().filter(|&joint| is_weighted[joint]).map(|joint| name_of(&joint)).collect_vec(),
        root_weighted_vertices: without_root_weights(&mesh).len(),
        faulty: infos.iter().map(|info| &info.name).filter(is_blamed).cloned().collect_vec(),
        requested: count,
        shortfall: (infos.len() < count).then(|| format!("{} of {count} helpers were made: {why}", infos.len())),
        helpers: infos,
        training: errors(&sets.training),
        held_out: sets.held_out.as_ref().map(errors),
        held_out_clips: sets.held_out_clips.clone(),
        rms_by_count,
        rest_change: rest_change(model, &reskinned, &rig),
    };
    Ok(GeneratedHelpers {
        page: report::page(&report, &mesh, &sets.welding)?,
        model: reskinned,
        rig: document,
        report,
        files,
    })
}

/// In millimetres.
fn rest_change(old: &Model, new: &Model, rig: &Rig) -> f64 {
    let before = old.skeleton.model_matrices(&old.skeleton.rest_pose());
    let after = new.skeleton.model_matrices(&evaluate_poses(rig, &[old.skeleton.rest_pose()])[0]);
    let moves = old
        .meshes
        .iter()
        .zip(&new.meshes)
        .flat_map(|(a, b)| a.deform(&before, &[]).0.into_iter().zip(b.deform(&after, &[]).0));
    1000.0 * f64::from(old.unit * moves.map(|(a, b)| a.distance(b)).fold(0.0, f32::max))
}
