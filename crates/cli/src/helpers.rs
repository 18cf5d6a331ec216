//! `kinerig helpers`.

use std::path::PathBuf;

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::{folder_of, write_model, write_whole};
use kinerig_tools::{Examples, HelperErrors, HelperOptions, generate_helpers};
use serde_json::json;

use crate::flags;
use crate::flags::{Compute, LengthUnit};
use crate::inputs::{FittedClipArgs, corrected_body, warn_of_cooked_files};
use crate::paths::{is_same_file, rebase_paths};
use crate::session::{Report, Session, counted};

/// The files that it writes in its folder. The last is written only for an FBX.
pub const OUTPUTS: [&str; 5] = ["model.glb", "rig.xml", "report.json", "report.html", "model.fbx"];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    DualQuaternion,
    DeltaMush,
}

/// Generate helper bones, their weights and the rig that drives them
///
/// Writes model.glb, rig.xml, report.json and report.html, and for an FBX also model.fbx.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("goal"))]
pub struct Args {
    /// The skinned character: glTF, GLB, VRM or FBX
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// The unit of the model's lengths [default: what the file says]
    #[arg(long, value_name = "UNIT")]
    model_unit: Option<LengthUnit>,
    /// A CSV table of `clip`, `time` and `sculpt`: a posed OBJ, or a morph target's name
    #[arg(long, value_name = "FILE.csv", group = "goal")]
    examples: Option<PathBuf>,
    /// A deformer that makes the examples [default: dual-quaternion]
    #[arg(long, value_name = "METHOD", group = "goal")]
    target: Option<Target>,
    /// The most helpers to add
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(..=1024))]
    count: u16,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write model.fbx even if the model is no FBX
    #[arg(long)]
    fbx: bool,
    /// A rig to start from, whose joints get weights too
    #[arg(long, value_name = "RIG")]
    rig: Option<PathBuf>,
    /// Fail if fewer helpers were needed
    #[arg(long)]
    strict: bool,
    /// Add no more helpers once they leave this RMS error, such as `0.5mm`
    #[arg(long, value_name = "LENGTH", value_parser = flags::length)]
    stop_at: Option<f32>,
    /// A clip to test on and not fit, or `none`; may be repeated [default: every third of the model's own]
    #[arg(long, value_name = "CLIP")]
    hold_out: Vec<String>,
    #[command(flatten)]
    clips: FittedClipArgs,
    #[command(flatten)]
    limits: ConstraintArgs,
    /// How many training poses --target makes
    #[arg(long, value_name = "N", default_value_t = HelperOptions::default().poses)]
    poses: usize,
    /// Half the number of rounds in which weights and helpers are refined
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rounds: u16,
    /// How much it counts that weights change smoothly, from 0 to 10
    #[arg(long, default_value_t = HelperOptions::default().smoothing)]
    smoothing: f32,
    #[command(flatten)]
    compute: Compute,
}

#[derive(clap::Args)]
struct ConstraintArgs {
    /// The most bones on one vertex
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=8))]
    influences: u8,
    /// The most keys of one helper
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(4..=64))]
    keys: u8,
    /// Helpers neither move nor scale
    #[arg(long)]
    rotation_only: bool,
    /// Helpers do not scale
    #[arg(long)]
    no_scale: bool,
    /// A joint whose weights stay; may be repeated
    #[arg(long, value_name = "JOINT")]
    lock_bone: Vec<String>,
    /// Vertices whose weights stay, such as `0-99,250`, counted from 0 through the skinned meshes
    #[arg(long, value_name = "RANGES", value_delimiter = ',', value_parser = flags::range)]
    lock_vertices: Vec<(usize, usize)>,
    /// Change only the vertices that this joint or its descendants hold; may be repeated
    #[arg(long, value_name = "JOINT")]
    region: Vec<String>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut model = session.model(&self.model, self.model_unit, false)?;
        let start = self.rig.as_deref().map(|path| session.document(path)).transpose()?;
        model.body = start.as_ref().and_then(|rig| corrected_body(rig, &model, session));
        let clips = self.clips.load(&self.model, &model, session)?;
        let [glb, rig, json_report, page, fbx] = OUTPUTS.map(|name| self.output.join(name));
        let fbx = (self.fbx || model.fbx.is_some() && !is_same_file(&fbx, &self.model)).then_some(fbx);
        [&glb, &rig, &json_report, &page]
            .into_iter()
            .chain(&fbx)
            .try_for_each(|path| session.output(path).map(drop))?;
        let examples = match (self.examples, self.target) {
            (Some(table), _) => Examples::Sculpts(table),
            (_, Some(Target::DeltaMush)) => Examples::DeltaMush,
            _ => Examples::DualQuaternion,
        };

        let mut options = HelperOptions::default();
        let progress = |share| session.progress(share);
        let limits = self.limits;
        options.rig = start.as_ref();
        options.bind = session.bind_options(None);
        options.load = session.load_options();
        options.clips = &clips;
        options.count = self.count.into();
        options.rounds = self.rounds.into();
        options.poses = self.poses;
        options.influences = limits.influences.into();
        options.keys = limits.keys.into();
        options.smoothing = self.smoothing;
        options.scales = !limits.no_scale;
        options.rotation_only = limits.rotation_only;
        options.locked_bones = limits.lock_bone;
        options.region = limits.region;
        let vertices: usize = model.meshes.iter().map(|mesh| mesh.positions.len()).sum();
        let listed = |&(first, last): &(usize, usize)| (first..last.min(vertices)).chain([last]);
        options.locked_vertices = limits.lock_vertices.iter().flat_map(listed).collect();
        options.stop_at = self.stop_at.unwrap_or(0.0).into();
        let named = self.hold_out.iter().filter(|name| *name != "none" || model.clip(name).is_ok()).cloned();
        options.held_out_clips = (!self.hold_out.is_empty()).then(|| named.collect());
        options.seed = self.compute.seed;
        options.threads = self.compute.threads.into();
        options.progress = &progress;
        let mut generated = generate_helpers(&model, &examples, &options)?;
        if let Some(start) = &self.rig {
            warn_of_cooked_files(&mut generated.rig, &options.bind.registry, session);
            rebase_paths(&mut generated.rig, &options.bind.registry, folder_of(start), &self.output);
        }

        generated.files.iter().for_each(|file| _ = session.input(file));
        let report = &generated.report;
        if let Some(shortfall) = &report.shortfall {
            if self.strict {
                return Err(Diagnostic::error(shortfall).into());
            }
            session.warn(&[Diagnostic::warning(shortfall)]);
        }
        if start.is_some() && self.count == 0 && report.weighted.is_empty() {
            let help =
                "its joints have weights already or do not help; a twist joint must lie on its bone and roll about it";
            session.warn(&[Diagnostic::warning("no joint of the rig got new weights").with_help(help)]);
        }
        if !report.faulty.is_empty() {
            let warning = format!("the audit finds fault with `{}`", report.faulty.join("`, `"));
            session.warn(&[Diagnostic::warning(warning).with_help("`kinerig audit` on the result shows the poses")]);
        }
        if let count @ 1.. = report.root_weighted_vertices {
            let warning = format!("a root joint has weight on {count} of the body's vertices");
            let help =
                "they lag when the hips travel without it, with helpers too; `kinerig setup` removes such weights";
            session.warn(&[Diagnostic::warning(warning).with_help(help)]);
        }
        if report.rest_change > 0.05 {
            let warning = Diagnostic::warning(format!("at rest the mesh moves by up to {:.2} mm", report.rest_change));
            session.warn(&[
                warning.with_help("export it with its bind pose as its rest pose, and a rig that is still there")
            ]);
        }
        let json = json!(report);
        for (path, is_fbx) in [(glb, false)].into_iter().chain(fbx.map(|path| (path, true))) {
            session.warn(&write_model(&session.output(&path)?, &generated.model, &[], is_fbx)?);
        }
        for (path, text) in
            [(rig, generated.rig.to_string()), (json_report, format!("{json:#}\n")), (page, generated.page)]
        {
            write_whole(&session.output(&path)?, |out| out.write_all(text.as_bytes()))?;
        }
        session.say(format_args!("wrote {}", self.output.display()));
        let mut text = counted(report.helpers.len(), "helper");
        if !report.weighted.is_empty() {
            text += &format!(", and weights for {} of the rig", counted(report.weighted.len(), "joint"));
        }
        text += "; RMS error in mm\n";
        for (title, errors) in [("training", Some(&report.training)), ("held out", report.held_out.as_ref())] {
            if let Some(HelperErrors { plain, free, driven, .. }) = errors {
                text += &format!("  {title}: {:.3} plain, {:.3} free, {:.3} driven\n", plain.rms, free.rms, driven.rms);
            }
        }
        Ok(Report { text, json })
    }
}
