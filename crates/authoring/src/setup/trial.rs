//! The motion that a new rig is tried on.

use glam::Vec3;
use kinerig_anim::{
    Bake, Clip, CollectVec, Interpolation, Limits, Result, RetargetOptions, Take, Track, TrackTarget, retarget,
};
use kinerig_compiler::embedded_file;
use kinerig_formats::Model;
use kinerig_host::Rig;
use kinerig_tools::{AuditOptions, AuditReport, BakeOptions, Controls, audit, bake};

use super::draft::Draft;
use super::pose::no_target;
use super::survey::Survey;
use super::text::Section;

/// The embedded character's clips that a humanoid plays. The first two are those of the pictures.
const HUMAN_CLIPS: [&str; 5] = ["range_of_motion", "run_about", "walk_about", "run_start", "run_stop"];
/// What a character with a voice says.
const LINE: &str = "kinerig:graphs/lib/hello.json";
/// The model's own clips are played for this many seconds divided by its vertices, within [`OWN_SECONDS`].
const VERTEX_SECONDS: f32 = 1e6;
const OWN_SECONDS: [f32; 2] = [10.0, 100.0];
/// A human's leg, and the speeds at which it walks and runs.
const HUMAN_LEG: f32 = 0.85;
const WALK: f32 = 1.3;
const RUN: f32 = 3.6;
/// A steered character walks, turns left, runs, turns back and stops in this many seconds.
const STEERED_SECONDS: f64 = 12.0;
/// How long chains get to settle in the rest pose.
pub(super) const REST_SECONDS: f64 = 1.0;

/// Captured motion is rougher than the embedded character's, so this many of its clips are played again while the root
/// jumps and dodges. Those moves are in the body's heights.
const JUMPING_CLIPS: usize = 3;
const JUMPS: [(&str, &str); 3] = [
    ("root.x", "0.05 * sin(7 * time)"),
    ("root.y", "0.2 * max(sin(6 * time), 0) ^ 2"),
    ("root.z", "0.05 * sin(9 * time)"),
];

#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub clip: Option<&'a Clip>,
    pub jumps: bool,
}

pub(super) struct Trial<'a> {
    survey: &'a Survey<'a>,
    limits: &'a Limits,
    /// For a rig that takes the host's pose.
    pub clips: Vec<Clip>,
    /// How many of those are the embedded character's.
    pub built_in: usize,
    /// The walking and the running speed, for a rig that is steered.
    pub speeds: Option<[f32; 2]>,
    /// What that rig does to the body, which plays without the time that binding a database takes.
    pub steering: Option<Clip>,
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
        let vertices: usize = survey.model.meshes.iter().map(|mesh| mesh.positions.len()).sum();
        let budget = (VERTEX_SECONDS / vertices as f32).clamp(OWN_SECONDS[0], OWN_SECONDS[1]);
        let mut seconds = 0.0;
        for clip in survey.model.clips.iter().filter(|clip| clip.duration() > 0.0) {
            if seconds + clip.duration() <= budget {
                seconds += clip.duration();
                clips.push(clip.clone());
            }
        }
        Ok(Self {
            survey,
            limits,
            clips,
            built_in,
            steering: None,
            speeds: coverage.map(|coverage| speeds(survey, coverage)),
        })
    }

    pub fn is_steered(&self) -> bool {
        self.speeds.is_some()
    }

    /// The way that is up while the character moves. A body that lies in its rest pose is stood up by a motion database,
    /// and may be by its own clips.
    pub fn up(&self) -> Vec3 {
        let Survey { model, body, .. } = self.survey;
        if self.is_steered() || body.legs.is_empty() {
            return Vec3::Y;
        }
        let mut pose = model.skeleton.rest_pose();
        model.clips.first().into_iter().for_each(|clip| clip.sample(0.0, &mut pose, &mut []));
        let matrices = model.skeleton.model_matrices(&pose);
        let rise = Vec3::from(matrices[body.legs[0].upper].translation - matrices[body.legs[0].end].translation);
        if rise.y > rise.dot(body.up) { Vec3::Y } else { body.up }
    }

    /// `looks` gives the head a target for some of the time.
    fn playback(&self, rig: &Rig, looks: bool) -> Result<BakeOptions> {
        let survey = self.survey;
        let body = &survey.body;
        let vector = |own: Vec3| format!("vec3({}, {}, {})", own.x, own.y, own.z);
        let mut options = BakeOptions::default();
        options.limits = self.limits.clone();
        options.loops = false;
        let mut controls = Controls::new(rig);
        let has_operator = |kind: &str| rig.operators().iter().any(|operator| operator.kind == kind);
        if let Some([walk, run]) = self.speeds.filter(|_| has_operator("motion-matching")) {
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
        if looks && rig.input("look").is_some() {
            let far = (4.0 * body.forward + 3.0 * body.left + 0.2 * body.up) * 50.0 * survey.size * survey.scale;
            let [far, none] = [far, no_target(survey) * survey.scale].map(vector);
            controls.set("look", &format!("time > 1 and time < 3 ? {far} : {none}"), self.limits)?;
        }

        if let Some(voice) = rig.input("voice").filter(|_| has_operator("lip-sync")) {
            let line = Take::parse(LINE, embedded_file(None, LINE).unwrap_or_default())?;
            controls.swap(0.0, voice, rig.prepare_take(voice, line)?);
        }
        options.controls = Some(controls);
        Ok(options)
    }

    /// Plays a steered draft once, and keeps that as a clip.
    pub fn record_steering(&mut self, draft: &Draft<'_>) -> Result<()> {
        let model = self.survey.model;
        let rig = Draft { face: Section::default(), ..draft.clone() }.bind(model, false)?.rig;
        let bake = bake(&rig, model, None, &self.playback(&rig, false)?)?.bake;
        let times = (0..bake.frames.len()).map(|frame| (frame as f64 / bake.fps) as f32).collect_vec();
        let mut tracks = Vec::new();
        for joint in 0..model.skeleton.joints().len() {
            let locals = || bake.frames.iter().map(|frame| frame.local_pose[joint]);
            let translations = locals().flat_map(|local| local.translation().to_array()).collect_vec();
            let rotations = locals().flat_map(|local| local.rotation().to_array()).collect_vec();
            for (target, values) in
                [(TrackTarget::Translation(joint), translations), (TrackTarget::Rotation(joint), rotations)]
            {
                tracks.push(Track::new(target, Interpolation::Linear, times.clone(), values)?);
            }
        }
        self.steering = Some(Clip::new("steering", tracks));
        Ok(())
    }

    /// What chains are tried on: the clips, and some of them again with jumps. A steered rig never plays the model's own.
    pub fn runs(&self) -> Vec<Run<'_>> {
        let built_in = &self.clips[..self.built_in];
        let played = if self.is_steered() { built_in } else { &self.clips };
        let mut runs =
            played.iter().chain(&self.steering).map(|clip| Run { clip: Some(clip), jumps: false }).collect_vec();
        runs.extend(built_in.iter().take(JUMPING_CLIPS).map(|clip| Run { clip: Some(clip), jumps: true }));
        runs
    }

    /// Plays a draft without its motion matching and IK.
    pub fn bake(&self, draft: &Draft<'_>, model: &Model, run: Run<'_>) -> Result<Bake> {
        let rig = draft.unsteered().bind(model, false)?.rig;
        let mut options = self.playback(&rig, false)?;
        options.seconds = run.clip.is_none().then_some(REST_SECONDS);
        if let Some(controls) = options.controls.as_mut().filter(|_| run.jumps) {
            let size = self.survey.size * self.survey.scale;
            for (name, motion) in JUMPS {
                controls.set(name, &format!("{size} * {motion}"), self.limits)?;
            }
        }
        Ok(bake(&rig, model, run.clip, &options)?.bake)
    }

    /// Sweeps that found nothing in `swept` are not made again.
    pub fn audit(&self, draft: &Draft<'_>, model: &Model, swept: &AuditReport) -> Result<AuditReport> {
        let bound = draft.bind(model, true)?;
        let skips_sweeps = swept.findings.is_empty() && swept.allowed.is_empty();
        let options = AuditOptions {
            playback: self.playback(&bound.rig, true)?,
            evidence: true,
            skips_sweeps,
            ..AuditOptions::default()
        };
        let clips = if self.is_steered() { &[] } else { &self.clips[..] };
        let mut report = audit(&bound.rig, &bound.document, &bound.files.binding(model, true), model, clips, &options)?;
        if skips_sweeps {
            report.poses = swept.poses;
            report.drivers.clone_from(&swept.drivers);
        }
        report.warnings = bound.rig.warnings().to_vec();
        Ok(report)
    }
}

/// Audits a draft as the command does with no flags, but without the parts that sweeps leave out.
pub(super) fn sweep(draft: &Draft<'_>, model: &Model) -> Result<AuditReport> {
    let bound = Draft { motion: Section::default(), outfit: Section::default(), ..draft.clone() }.bind(model, true)?;
    audit(&bound.rig, &bound.document, &bound.files.binding(model, true), model, &[], &AuditOptions::default())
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
