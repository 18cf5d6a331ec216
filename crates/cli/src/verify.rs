//! `kinerig verify`.

use std::path::PathBuf;

use kinerig_anim::Diagnostic;
use kinerig_runtime::OperatorInfo;
use kinerig_tools::{Deviation, VerifyOptions, VerifyReport, verify};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags;
use crate::flags::LengthUnit;
use crate::inputs::{InputArgs, RigArgs, bind};
use crate::session::{Report, Session, counted};

/// Compare a rig with a bake from the authoring tool, joint by joint
///
/// The rig runs on each frame of the bake, with what it drives put back to rest. The exit status is 1 past a tolerance.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// The bake: a GLB, FBX or BVH with a key on every frame
    #[arg(long, value_name = "FILE")]
    against: PathBuf,
    /// The unit of the bake's lengths [default: what the file says]
    #[arg(long, value_name = "UNIT")]
    against_unit: Option<LengthUnit>,
    /// The bake's clip [default: its last]
    #[arg(long, value_name = "NAME")]
    clip: Option<String>,
    /// How far a joint may be off
    #[arg(long, value_name = "LENGTH", default_value = "0.1mm", value_parser = flags::length)]
    tolerance: f32,
    /// How far a joint may be turned
    #[arg(long, value_name = "DEGREES", default_value_t = 0.05, value_parser = flags::positive)]
    angle_tolerance: f64,
    /// How far a scale or a morph weight may be off
    #[arg(long, value_name = "NUMBER", default_value_t = 0.001, value_parser = flags::positive)]
    number_tolerance: f64,
    /// A driven joint that starts from the bake, not from rest; may be repeated
    #[arg(long, value_name = "JOINT")]
    keep: Vec<String>,
    #[command(flatten)]
    inputs: InputArgs,
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        let (document, model) = self.rig_args.load_both(session, false)?;
        let rig = bind(&document, Some(&model), session)?;
        let bake = session.model(&self.against, self.against_unit, false)?;
        let no_clip = || Diagnostic::error("the bake has no clip").in_file(self.against.display()).into();
        let clip = self.clip.as_ref().map_or_else(|| bake.clips.last().ok_or_else(no_clip), |name| bake.clip(name))?;

        let mut options = VerifyOptions::default();
        options.distance = self.tolerance.into();
        options.angle = self.angle_tolerance.to_radians();
        options.number = self.number_tolerance;
        options.keep = self.keep;
        options.controls = Some(self.inputs.controls(&rig, &model, session)?);
        options.limits = session.limits.clone();
        let report = verify(&rig, &model, &bake, clip, &options)?;
        session.warn(&report.warnings);
        if !report.passed {
            session.fail();
        }
        Ok(Report { text: describe(&report), json: json!(report) })
    }
}

fn describe(report: &VerifyReport) -> String {
    let outcome = if report.passed { "passed" } else { "FAILED" };
    let frames = counted(report.frames, "frame");
    let mut text = format!("{outcome}: {} driven joints and morphs, over {frames}\n", report.compared);
    if !report.missing.is_empty() {
        text += &format!("  not compared, since the bake lacks them: `{}`\n", report.missing.join("`, `"));
    }
    let kinds: [(&str, &Deviation, f64, &str); 4] = [
        ("position", &report.position, 1000.0, " mm"),
        ("rotation", &report.rotation, 1f64.to_degrees(), "°"),
        ("scale", &report.scale, 1.0, ""),
        ("morph", &report.morph, 1.0, ""),
    ];
    for (kind, Deviation { name, frame, error, .. }, factor, unit) in kinds {
        if !name.is_empty() {
            text += &format!("  worst {kind}: {:.5}{unit}, `{name}` in frame {frame}\n", error * factor);
        }
    }
    let lists: [(&str, &[OperatorInfo]); 2] =
        [("first to differ", &report.first_to_differ), ("fed by", &report.fed_by)];
    for (role, operator) in lists.into_iter().flat_map(|(role, list)| list.iter().map(move |operator| (role, operator)))
    {
        text += &format!("  {role}: {} at {}\n", operator.label, operator.place);
    }
    text
}
