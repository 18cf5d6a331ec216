//! Finds the faults that a rig adds to a character's motion.
//!
//! The rig plays each clip, and a copy of it without the operators that need motion is swept through its drivers'
//! ranges. An inspectable rig keeps what each write replaced, so one run gives both the rigged pose and the given one.

mod blame;
mod blending;
mod chains;
mod contacts;
mod drivers;
mod extent;
mod fault;
mod feet;
pub(crate) mod options;
mod overshoot;
mod picture;
mod pops;
mod pose;
mod ramps;
pub(crate) mod report;
mod run;
mod shells;
mod skin;
mod skin_sample;
mod subject;
mod sweep;
mod tracks;
mod variant;
pub(crate) mod volume;
mod weights;

use kinerig_anim::{Clip, CollectVec, Diagnostic, Result, Type};
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Document;
use kinerig_formats::Model;
use kinerig_host::Rig;
use kinerig_runtime::InputId;

use crate::bake::options::BakeOptions;
use chains::ChainCheck;
use extent::Extents;
use fault::{Fault, Faults, Scene};
use options::{AuditOptions, Thresholds};
use overshoot::OvershootCheck;
use pops::PopCheck;
use report::{AuditReport, Finding, RunSummary};
use run::Run;
use skin::SkinCheck;
use subject::{Setting, Subject};
use sweep::ranges::InputUse;
use tracks::Tracks;
use variant::variant;

/// How long chains get to settle in the rest pose.
const SETTLING_SECONDS: f64 = 4.0;
/// The skin and the chains are looked at this often in a run, or in a long one at no more frames than this.
const INSPECTIONS_A_SECOND: f64 = 15.0;
const MAX_INSPECTIONS: usize = 400;
/// The findings that get a picture and a recording.
const MAX_EVIDENCE: usize = 100;

/// Audits `rig`, which is `document` bound to `model` with `binding`, and must be inspectable. With no clips, it plays
/// on the rest pose.
pub fn audit(
    rig: &Rig,
    document: &Document,
    binding: &BindOptions<'_>,
    model: &Model,
    clips: &[Clip],
    options: &AuditOptions,
) -> Result<AuditReport> {
    check_ranges(rig, options)?;
    let body = rig.body();
    let extents = Extents::new(rig.skeleton(), body, model);
    let mut thresholds = Thresholds::new(extents.size, &options.thresholds)?;
    let mut report = AuditReport::default();
    report.thresholds.extend(thresholds.by_name().map(|(name, value)| (name.to_owned(), (*value).into())));
    let setting = Setting { model, body, extents: &extents, thresholds: &thresholds, registry: &binding.registry };
    let subject = Subject::new(rig.clone(), document.expanded(binding)?, setting);
    let swept = variant(&subject, binding, |operator| !options.skips_sweeps && sweep::is_swept(&subject, operator))?;
    let resting = variant(&subject, binding, |operator| subject.operator(operator).kind == "dynamics")?;

    let played = clips.iter().map(Some).chain(clips.is_empty().then_some(None));
    let runs: Vec<Run> = played.map(|clip| Run::new(&subject, clip, options.playback.clone())).collect_vec();
    let rest_options = BakeOptions { seconds: Some(SETTLING_SECONDS), ..BakeOptions::default() };
    let rest_run = resting.as_ref().map(|resting| Run::new(resting, None, rest_options));
    let ramps = ramps::ramps(&subject, clips.first(), options)?;
    let space;
    let mut faults = Faults::default();
    let uses = play(&subject, binding, &runs, &mut faults, &mut report)?;
    for run in &ramps {
        run.outline()?;
        let mut pops = PopCheck::new(run);
        run.play(|frame, character, teleports| pops.observe(frame, character, teleports, &mut faults))?;
    }
    rest_run.iter().try_for_each(|run| settle(run, &mut faults))?;
    if let Some(swept) = &swept {
        let known_clips: Vec<&Clip> = clips.iter().chain(&model.clips).collect_vec();
        space = sweep::ranges::space(swept, &known_clips, &uses, &options.ranges)?;
        let mut plain = binding.clone();
        plain.inspectable = false;
        plain.recordable = false;
        report.poses = sweep::sweep(&space, &Rig::bind(&swept.document, &model.skeleton, &plain)?, &mut faults)?;
        report.drivers = space.drivers.iter().map(|driver| driver.describe_range()).collect_vec();
    }

    tiny_sort::stable::sort_by(&mut faults.all, |a, b| a.kind.cmp(&b.kind).then(b.severity.total_cmp(&a.severity)));
    for fault in &faults.all {
        let has_evidence = options.evidence && !fault.is_allowed() && report.findings.len() < MAX_EVIDENCE;
        let list = if fault.is_allowed() { &mut report.allowed } else { &mut report.findings };
        list.push(finding(&subject, fault, has_evidence)?);
    }
    report.notes = faults.notes;
    report.broken_skin = faults.broken_skin;
    Ok(report)
}

fn check_ranges(rig: &Rig, options: &AuditOptions) -> Result<(), Diagnostic> {
    let numbers = rig.inputs().iter().filter(|input| matches!(input.kind.ty(), Type::Float | Type::Vec3));
    let names = numbers.filter(|input| input.options.is_empty()).map(|input| input.name.as_str());
    match options.ranges.iter().find(|(name, _)| !names.clone().any(|known| known == name)) {
        Some((name, _)) => {
            Err(Diagnostic::error(format!("no float or vector input is named `{name}`"))
                .suggesting(name, "the rig", names))
        }
        None => Ok(()),
    }
}

/// Plays each run past the checks. Gives what the host did with each input.
fn play<'a>(
    subject: &'a Subject<'a>,
    binding: &BindOptions<'_>,
    runs: &'a [Run<'a>],
    faults: &mut Faults<'a>,
    report: &mut AuditReport,
) -> Result<Vec<(InputId, InputUse)>> {
    let rig = &subject.rig;
    let mut skin = SkinCheck::new(subject);
    let mut overshoot = OvershootCheck::new(subject);
    let mut chains = ChainCheck::new(subject);
    let mut uses: Vec<(InputId, InputUse)> = Vec::new();
    let mut torn = None;
    for run in runs {
        let (frames, warnings) = run.outline()?;
        report.warnings.extend(warnings);
        let stride = ((run.options.fps / INSPECTIONS_A_SECOND) as usize).max(frames.div_ceil(MAX_INSPECTIONS));
        let mut pops = PopCheck::new(run);
        let mut tracks = Tracks::new(run);
        run.play(|frame, character, teleports| {
            for (index, input) in rig.inputs().iter().enumerate() {
                let value = character.input(rig.input_at(index)).unwrap_or(input.default);
                uses.extend((uses.len() == index).then(|| (rig.input_at(index), InputUse::new(value))));
                uses[index].1.include(value);
            }
            let scene = || Scene::Frame(run, frame);
            overshoot.observe(character, &scene);
            if frame % stride == 0 {
                skin.observe(character, &scene);
                chains.observe(character, &scene);
            }
            if frame + 1 == frames && torn.is_none() {
                torn = weights::torn_skin(subject, &subject.given_pose(character));
            }
            tracks.iter_mut().for_each(|tracks| tracks.observe(character, teleports));
            pops.observe(frame, character, teleports, faults)
        })?;
        pops.finish(faults);
        tracks.iter().try_for_each(|tracks| blending::check(tracks, binding, faults))?;
        let feet = tracks.map(|tracks| feet::check(&tracks, faults)).transpose()?;
        report.runs.push(RunSummary { clip: run.clip.map(|clip| clip.name.clone()), frames, feet });
    }
    faults.notes.splice(..0, torn);
    skin.finish(faults);
    overshoot.finish(faults);
    chains.finish(faults);
    Ok(uses)
}

/// Lets the chains settle in the rest pose, and looks at where they end.
fn settle<'a>(run: &'a Run<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let (frames, _) = run.outline()?;
    let mut chains = ChainCheck::new(run.subject);
    run.play(|frame, character, _| {
        if frame + 1 == frames {
            chains.observe(character, &|| Scene::Frame(run, frame));
            chains.check_rest_shape(character, &Scene::Frame(run, frame), faults);
        }
        Ok(())
    })?;
    chains.finish(faults);
    Ok(())
}

fn finding(subject: &Subject<'_>, fault: &Fault<'_>, has_evidence: bool) -> Result<Finding> {
    Ok(Finding {
        kind: fault.kind,
        size: fault.size,
        message: fault.message.clone(),
        when: fault.scene.describe(),
        operators: fault.culprits.iter().map(|culprit| culprit.id.clone()).collect_vec(),
        places: fault.culprits.clone(),
        pose: fault.comparison.poses[1].locals.clone(),
        picture: has_evidence.then(|| picture::draw(subject, fault)).transpose()?,
        recording: if has_evidence { fault.scene.record()? } else { None },
    })
}
