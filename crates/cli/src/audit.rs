//! `kinerig audit`.

use std::path::{Path, PathBuf};

use kinerig_anim::{Limits, Result, Value};
use kinerig_authoring::audit_html;
use kinerig_formats::{portable_path, write_whole};
use kinerig_tools::{AuditOptions, AuditReport, audit, parse_value};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags;
use crate::flags::Parsed;
use crate::inputs::{ClipListArgs, RigArgs, RunArgs, bind_with};
use crate::session::{Report, Session, section};

/// Find what a rig does wrong on a model: flips, pops, sliding feet, sunken hips, broken skin and chains
///
/// The rig runs on the clips and inputs, and each joint and input that drives it is swept through its range. The exit
/// status is 1 if anything is found.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// Write an HTML report, and beside it a picture and a recording of each finding
    #[arg(short, long, value_name = "OUT.html", value_parser = flags::path_ending(&["html", "htm"]))]
    output: Option<PathBuf>,
    #[command(flatten)]
    clips: ClipListArgs,
    #[command(flatten)]
    run: RunArgs,
    /// Set the least that counts as a finding, such as `hips-sink=5cm` or `step-angle=1deg`; may be repeated
    #[arg(long, value_name = "NAME=SIZE", value_parser = threshold)]
    threshold: Vec<(String, f32)>,
    /// Sweep an input over this range, such as `lean=-1..1`; may be repeated
    #[arg(long, value_name = "NAME=LOW..HIGH", value_parser = range)]
    range: Vec<(String, [f32; 2])>,
    /// The character's seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn number(text: &str) -> Option<f32> {
    match parse_value(text, &Limits::default()) {
        Ok(Value::Float(number)) if number.is_finite() => Some(number),
        _ => None,
    }
}

fn threshold(text: &str) -> Parsed<(String, f32)> {
    let (name, size) = flags::assignment(text)?;
    let is_bare = size.trim().parse::<f32>().is_ok();
    let is_angle = ["deg", "rad"].iter().any(|unit| size.contains(unit));
    let (fits, example) = match name.as_str() {
        "overshoot" => (is_bare, "a share such as `0.5`"),
        _ if name.ends_with("-angle") => (is_angle, "an angle such as `2deg`"),
        _ => (!is_bare && !is_angle, "a length such as `2cm`"),
    };
    let size = number(&size).filter(|size| *size > 0.0 && fits).ok_or(format!("`{name}` takes {example}, above 0"))?;
    Ok((name, size))
}

fn range(text: &str) -> Parsed<(String, [f32; 2])> {
    let (name, ends) = flags::assignment(text)?;
    let ends = ends.split_once("..").and_then(|(low, high)| Some([number(low)?, number(high)?]));
    Ok((name, ends.filter(|[low, high]| low < high).ok_or("expected a range such as `-1..1` or `0..90deg`")?))
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        let (document, model) = self.rig_args.load_both(session, self.output.is_some())?;
        let mut binding = session.bind_options(Some(&model));
        binding.inspectable = true;
        binding.recordable = self.output.is_some();
        let rig = bind_with(&document, Some(&model), &binding, session)?;
        let clips = self.clips.load(&self.rig_args, &model, session)?;
        let options = AuditOptions {
            skips_sweeps: false,
            playback: self.run.options(&rig, &model, self.seed, session)?,
            thresholds: self.threshold.clone(),
            ranges: self.range.clone(),
            evidence: self.output.is_some(),
        };
        let page = self.output.as_deref().map(|path| session.output(path)).transpose()?;
        let mut report = audit(&rig, &document, &binding, &model, &clips, &options)?;
        session.warn(&report.warnings);
        let mut json = json!(report);
        if let Some((output, page)) = self.output.as_deref().zip(page) {
            self.write(output, &page, &mut report, &mut json, session)?;
        }
        if !report.findings.is_empty() {
            session.fail();
        }
        Ok(Report { text: describe(&report), json })
    }

    /// Writes the page, and each finding's picture and recording as `OUT-N.png` and `OUT-N.krec`.
    fn write(
        &self,
        output: &Path,
        page: &Path,
        report: &mut AuditReport,
        json: &mut serde_json::Value,
        session: &Session,
    ) -> Result<()> {
        let model = self.rig_args.model.as_ref().unwrap_or(&self.rig_args.rig);
        let stem = output.file_stem().unwrap_or_default().to_string_lossy();
        let mut files = Vec::new();
        let mut recordings = Vec::new();
        for (index, finding) in report.findings.iter_mut().enumerate() {
            let name = |extension: &str| format!("{stem}-{}.{extension}", index + 1);
            recordings.push(finding.recording.as_ref().map(|_| name("krec")));
            let recording = finding.recording.take().map(|mut recording| {
                recording.model = Some(portable_path(output, model));
                recording.to_bytes()
            });
            for (key, extension, bytes) in
                [("picture", "png", finding.picture.clone()), ("recording", "krec", recording)]
            {
                let Some(bytes) = bytes else { continue };
                let path = output.with_file_name(name(extension));
                json["findings"][index][key] = path.to_string_lossy().into();
                files.push((session.output(&path)?, bytes));
            }
        }
        let title = format!("{} on {}", self.rig_args.rig.display(), model.display());
        files.push((page.to_owned(), audit_html(&title, report, &recordings).into_bytes()));
        files.iter().try_for_each(|(path, bytes)| write_whole(path, |out| out.write_all(bytes)))?;
        json["output"] = output.to_string_lossy().into();
        session.say(format_args!("wrote {}", output.display()));
        Ok(())
    }
}

fn describe(report: &AuditReport) -> String {
    const MAX_FINDINGS: usize = 20;
    const MAX_OPERATORS: usize = 3;
    const MAX_NOTES: usize = 8;
    let more = |count: usize, most: usize| (count > most).then(|| format!("and {} more", count - most));
    let mut text = format!("{}\n", report.summary());
    for finding in report.findings.iter().take(MAX_FINDINGS) {
        let heading = format!("{}, {}: {}", finding.kind.name(), finding.size, finding.message);
        let operators = finding.places.iter().take(MAX_OPERATORS).map(ToString::to_string);
        let lines =
            [finding.when.clone()].into_iter().chain(operators).chain(more(finding.places.len(), MAX_OPERATORS));
        text += &section(&heading, lines);
    }
    text.extend(
        more(report.findings.len(), MAX_FINDINGS).map(|more| format!("\n{more}, which `-o` and `--json` list\n")),
    );
    let allowed = report.allowed.iter().map(|own| format!("{}, {}: {}", own.kind.name(), own.size, own.message));
    text += &section("marked as meant", allowed.take(MAX_NOTES).chain(more(report.allowed.len(), MAX_NOTES)));
    text += &section("notes", report.notes.iter().take(MAX_NOTES).cloned().chain(more(report.notes.len(), MAX_NOTES)));
    // Names come from files, and must not drive the terminal.
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
