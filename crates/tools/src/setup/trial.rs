//! The motion that a new rig is tried on.

use glam::Vec3;
use kinerig_anim::{Clip, Limits, Result, RetargetOptions, retarget};
use kinerig_formats::Model;
use kinerig_host::Rig;

use super::draft::Draft;
use super::pose::no_target;
use super::survey::Survey;
use crate::audit::audit;
use crate::audit::options::AuditOptions;
use crate::audit::report::AuditReport;
use crate::bake::options::BakeOptions;
use crate::controls::Controls;

/// The embedded character's clips that a humanoid plays. The first two are those of the pictures.
const HUMAN_CLIPS: [&str; 5] = ["range_of_motion", "run_about", "walk_about", "run_start", "run_stop"];
/// The most of the model's own clips that are played, in seconds.
const OWN_SECONDS: f32 = 100.0;
/// A human's leg, and the speeds at which it walks and runs.
const HUMAN_LEG: f32 = 0.85;
const WALK: f32 = 1.3;
const RUN: f32 = 3.6;
/// A steered character walks, turns left, runs, turns back and stops in this many seconds.
const STEERED_SECONDS: f64 = 12.0;

pub(super) struct Trial<'a> {
    survey: &'a Survey<'a>,
    limits: &'a Limits,
    /// For a rig that takes the host's pose.
    pub clips: Vec<Clip>,
    /// How many of those are the embedded character's.
    pub built_in: usize,
    /// The walking and the running speed, for a rig that is steered.
    speeds: Option<[f32; 2]>,
}

impl<'a> Trial<'a> {
    /// `coverage` is that of the motion database, if there is one.
    pub fn new(survey: &'a Survey<'a>, coverage: Option<&serde_json::Value>, limits: &'a Limits) -> Result<Self> {
        let mut clips = Vec::new();
        if survey.is_humanoid() {
            let source = Model::from_glb("character.glb", kinerig_assets::CHARACTER)?;
            let mut options = RetargetOptions::default();
            options.limits = limits.clone();
            for name in HUMAN_CLIPS {
                let retargeted = retarget(source.clip(name)?, source.character(), survey.model.character(), &options);
                clips.extend(retargeted.ok().map(|own| own.clip));
            }
        }
        let built_in = clips.len();
        let mut seconds = 0.0;
        for clip in survey.model.clips.iter().filter(|clip| clip.duration() > 0.0) {
            if seconds + clip.duration() <= OWN_SECONDS {
                seconds += clip.duration();
                clips.push(clip.clone());
            }
        }
        Ok(Self { survey, limits, clips, built_in, speeds: coverage.map(|coverage| speeds(survey, coverage)) })
    }

    pub fn is_steered(&self) -> bool {
        self.speeds.is_some()
    }

    pub fn playback(&self, rig: &Rig) -> Result<BakeOptions> {
        let survey = self.survey;
        let body = &survey.body;
        let vector = |own: Vec3| format!("vec3({}, {}, {})", own.x, own.y, own.z);
        let mut options = BakeOptions { limits: self.limits.clone(), loops: false, ..BakeOptions::default() };
        let mut controls = Controls::new(rig);
        if let Some([walk, run]) = self.speeds.filter(|_| rig.input("velocity").is_some()) {
            let left = Vec3::Y.cross(body.forward).normalize_or(Vec3::X);
            let forward = left.cross(Vec3::Y);
            let steps = [
                (0.5, Vec3::ZERO),
                (3.0, forward * walk),
                (5.0, left * walk),
                (7.5, left * run),
                (10.0, -forward * run),
            ];
            let steps = steps.map(|(end, velocity)| format!("time < {end} ? {} : ", vector(velocity * survey.scale)));
            controls.set("velocity", &(steps.concat() + "vec3(0, 0, 0)"), self.limits)?;
            options.seconds = Some(STEERED_SECONDS);
        }
        if rig.input("look").is_some() {
            let far = (4.0 * body.forward + 3.0 * body.left + 0.2 * body.up) * 50.0 * survey.size * survey.scale;
            let [far, none] = [far, no_target(survey) * survey.scale].map(vector);
            controls.set("look", &format!("time > 1 and time < 3 ? {far} : {none}"), self.limits)?;
        }
        options.controls = Some(controls);
        Ok(options)
    }

    /// Audits a draft. `thresholds` are in metres, and `evidence` asks for pictures.
    pub fn audit(
        &self,
        draft: &Draft<'_>,
        model: &Model,
        thresholds: Vec<(String, f32)>,
        evidence: bool,
    ) -> Result<AuditReport> {
        let bound = draft.bind(model, true)?;
        let options = AuditOptions { playback: self.playback(&bound.rig)?, thresholds, ranges: Vec::new(), evidence };
        let clips = if bound.rig.sets_pose() { &[] } else { &self.clips[..] };
        let mut report = audit(&bound.rig, &bound.document, &bound.files.binding(model, true), model, clips, &options)?;
        report.warnings = bound.rig.warnings().to_vec();
        Ok(report)
    }
}

/// A human's speeds for a body of this size, within what the database has.
fn speeds(survey: &Survey<'_>, coverage: &serde_json::Value) -> [f32; 2] {
    let directions = coverage["directions"].as_array().into_iter().flatten();
    let forward = directions.filter(|own| own["direction"] == "forward");
    let ranges = forward.flat_map(|own| own["speeds"].as_array()).flatten();
    let ends = ranges.flat_map(|range| [&range[0], &range[1]]).filter_map(serde_json::Value::as_f64);
    let [slowest, fastest] = ends.fold([f32::MAX, 0.0], |[low, high], end| [low.min(end as f32), high.max(end as f32)]);
    let proportion = survey.body.leg_length * survey.unit / HUMAN_LEG;
    [WALK, RUN].map(|speed| if slowest <= fastest { (speed * proportion).clamp(slowest, fastest) } else { 0.0 })
}
