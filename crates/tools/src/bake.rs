//! Runs a rig over a clip and keeps every frame.

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Bake, BakedFrame, Clip, Diagnostic, Limits, Result, Track, Transform};
use kinerig_formats::{Model, Terrain};
use kinerig_host::recording::Recording;
use kinerig_host::{Character, Instance, Rig, UsageError};
use kinerig_math::{Q, V3};
use kinerig_runtime::{Ground, InputId, InputKind};

use crate::controls::{Controls, FrameTime};

/// How [`bake`] runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BakeOptions {
    /// Frames a second. Default 60.
    pub fps: f64,
    /// How long it runs. Default the clip's length, else the last time in the controls' table, else 5.
    pub seconds: Option<f64>,
    /// Inputs and the root over time. Default none.
    pub controls: Option<Controls>,
    /// The ground. The root keeps to it, unless the controls give its height. Default none, which is level at 0.
    pub ground: Option<Terrain>,
    /// The character's seed. Default 0.
    pub seed: u64,
    /// The character's level of detail. Default 0.
    pub lod: u32,
    /// The bytes in which to [record](Character::record) the run. Default 0, for no recording.
    pub record: usize,
    /// Bounds on the size of the result.
    pub limits: Limits,
}

impl Default for BakeOptions {
    fn default() -> Self {
        Self {
            fps: 60.0,
            seconds: None,
            controls: None,
            ground: None,
            seed: 0,
            lod: 0,
            record: 0,
            limits: Limits::default(),
        }
    }
}

/// What [`bake`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Baked {
    /// The frames.
    pub bake: Bake,
    /// The last frames that fit in [`BakeOptions::record`].
    pub recording: Option<Recording>,
    /// What was missing or could not be used.
    pub warnings: Vec<Diagnostic>,
}

/// Evaluates frame `k` at time `k / fps` for `k = 0 … ⌊seconds × fps + 0.001⌋`, frame 0 with `dt = 0`.
///
/// `rig` is bound to the model's skeleton, with [`Model::unit`] as the host's unit. `clip` gives the host's pose,
/// morphs and curves, and holds past its end; without one the pose is the rest pose.
pub fn bake(rig: &Rig, model: &Model, clip: Option<&Clip>, options: &BakeOptions) -> Result<Baked> {
    bake_observed(rig, model, clip, options, &mut |_, _| Ok(()))
}

/// `observe` sees the character after each frame.
pub(crate) fn bake_observed(
    rig: &Rig,
    model: &Model,
    clip: Option<&Clip>,
    options: &BakeOptions,
    observe: &mut dyn FnMut(usize, &Character) -> Result<()>,
) -> Result<Baked> {
    let mut controls = options.controls.clone().unwrap_or_else(|| Controls::new(rig));
    let seconds = options.seconds.or(clip.map(|clip| clip.duration().into())).or(controls.last_time()).unwrap_or(5.0);
    let count = frame_count(seconds, rig, options)?;
    let mut warnings = Vec::new();
    let curves = clip.map(|clip| curves(rig, clip, &mut warnings)).unwrap_or_default();
    let to_diagnostic = |error: UsageError| Diagnostic::error(format!("the rig is bound to another skeleton: {error}"));

    let mut character = Instance::new(rig);
    character.set_seed(options.seed);
    character.set_lod(options.lod);
    character.record(options.record)?;
    let mut pose = model.skeleton.rest_pose();
    let mut morphs = model.skeleton.rest_morphs();
    // A joint that the rig reuses may have another rest pose there.
    pose.iter_mut().zip(rig.skeleton().joints()).for_each(|(local, joint)| *local = joint.rest);
    let mut frames = Vec::new();
    let ground = options.ground.as_ref().map(|terrain| terrain.ground(model.unit));
    for frame in 0..count {
        let frame_time = FrameTime { frame, fps: options.fps, unit: model.unit };
        clip.into_iter().for_each(|clip| clip.sample(frame_time.time(frame), &mut pose, &mut morphs));
        for (curve, track) in &curves {
            character.set_input(*curve, track.sample(frame_time.time(frame)).x).map_err(to_diagnostic)?;
        }
        character.set_morphs(&morphs).map_err(to_diagnostic)?;
        controls.apply(&mut character, frame_time, options.ground.as_ref())?;
        character
            .evaluate_on(ground.as_ref().map(|ground| ground as &dyn Ground), .., frame_time.time(frame.min(1)), &pose)
            .map_err(to_diagnostic)?;
        observe(frame, &character)?;
        frames.push(record(&character));
    }
    if let count @ 1.. = character.non_finite_inputs() {
        warnings.push(Diagnostic::warning(format!("{count} input values were not finite; the last finite ones held")));
    }
    let mut bake = Bake::default();
    bake.name = clip.map_or_else(|| "rigged".to_owned(), |clip| format!("{}_rigged", clip.name));
    bake.fps = options.fps;
    bake.skeleton = rig.skeleton().clone();
    bake.helpers = rig.helpers().to_vec();
    bake.value_names = rig.outputs().iter().map(|output| output.name.clone()).collect();
    bake.frames = frames;
    Ok(Baked { bake, recording: character.recording(), warnings })
}

fn frame_count(seconds: f64, rig: &Rig, options: &BakeOptions) -> Result<usize, Diagnostic> {
    let fps = options.fps;
    let limit = options.limits.baked_transforms;
    if !(fps.is_finite() && fps > 0.0 && seconds >= 0.0) {
        let cause = format!("cannot bake {seconds} s at {fps} frames a second");
        return Err(Diagnostic::error(cause).with_help("the rate must be positive, and the length not negative"));
    }
    let frames = (seconds * fps + 0.001).floor() + 1.0;
    let joints = rig.skeleton().joints().len();
    if frames * joints.max(1) as f64 > limit as f64 {
        let what = format!("a bake of {joints} joints for {seconds:?} s at {fps:?} frames a second");
        return Err(exceeded(&what, "baked_transforms", limit));
    }
    Ok(frames as usize)
}

/// The clip's track for each curve that the rig reads.
fn curves<'a>(rig: &Rig, clip: &'a Clip, warnings: &mut Vec<Diagnostic>) -> Vec<(InputId, &'a Track)> {
    let names = rig.inputs().iter().filter(|input| input.kind == InputKind::Curve).map(|input| input.name.as_str());
    let found = names.filter_map(|name| {
        if clip.curve(name).is_none() {
            let warning = Diagnostic::warning(format!("clip `{}` has no curve `{name}`, so it reads 0", clip.name));
            let present = clip.tracks.iter().filter_map(|track| match track.target() {
                kinerig_anim::TrackTarget::Curve(name) => Some(name.as_str()),
                _ => None,
            });
            warnings.push(warning.suggesting(name, "the clip", present));
        }
        rig.curve(name).zip(clip.curve(name))
    });
    found.collect()
}

fn record(character: &Character) -> BakedFrame {
    let root = character.root();
    let mut local_pose = character.local_pose().to_vec();
    if root != Transform::IDENTITY {
        let shift = V3::from(root.translation());
        let rotation = Q::from(root.rotation());
        let joints = local_pose.iter_mut().zip(character.rig().skeleton().joints());
        for (local, _) in joints.filter(|(_, joint)| joint.parent.is_none()) {
            let translation = shift + rotation.rotate(local.translation().into());
            *local = Transform::new(translation.into(), (rotation * Q::from(local.rotation())).into(), local.scale());
        }
    }
    let mut frame = BakedFrame::default();
    frame.local_pose = local_pose;
    frame.morphs = character.morphs().to_vec();
    frame.values = character.outputs().collect();
    frame.events = character.events().map(str::to_owned).collect();
    frame.states = character.states().map(str::to_owned).collect();
    frame.colliders =
        character.colliders().map(|collider| collider.placed(root.translation(), root.rotation())).collect();
    frame
}
