//! Playing a rig over a clip, frame by frame.

use std::ops::Range;

use kinerig_anim::{
    Bake, BakedFrame, Clip, CollectVec, Diagnostic, Interpolation, Result, Skeleton, Track, TrackTarget, Transform,
};
use kinerig_formats::Model;
use kinerig_host::{Character, Instance, Rig, UsageError};
use kinerig_math::{Q, V3};
use kinerig_runtime::{Ground, InputId, InputKind};

use super::looping::{Cycle, PRE_ROLL_SECONDS, Seam, settles_into_cycle};
use super::options::BakeOptions;
use crate::controls::{Controls, FrameTime};

/// Takes a frame's index, the character after it, and what a bake keeps of that.
pub(crate) type FrameVisitor<'a> = &'a mut dyn FnMut(usize, &Character, BakedFrame) -> Result<()>;

/// One run of a rig, which can be played any number of times with the same result.
pub(crate) struct Player<'a> {
    rig: &'a Rig,
    model: &'a Model,
    clip: Option<&'a Clip>,
    options: &'a BakeOptions,
    curves: Vec<(InputId, &'a Track)>,
    pub seconds: f64,
    /// How many frames it has. This may be more than any limit allows.
    pub frames: f64,
    /// The clip's length, if that is the run's.
    clip_end: Option<f32>,
    /// If the clip is played as a loop.
    cycle: Option<Cycle>,
    pub warnings: Vec<Diagnostic>,
}

/// A clip that ends this share of a frame after one ends on it.
const ON_FRAME: f64 = 0.05;

impl<'a> Player<'a> {
    pub fn new(rig: &'a Rig, model: &'a Model, clip: Option<&'a Clip>, options: &'a BakeOptions) -> Result<Self> {
        let fps = options.fps;
        let clip_end = clip.filter(|_| options.seconds.is_none()).map(Clip::duration);
        let table_end = options.controls.as_ref().and_then(Controls::last_time);
        let seconds = options.seconds.or(clip_end.map(f64::from)).or(table_end).unwrap_or(5.0);
        if !(fps.is_finite() && fps > 0.0 && seconds >= 0.0) {
            let error = Diagnostic::error(format!("cannot bake {seconds} s at {fps} frames a second"));
            return Err(error.with_help("the rate must be positive, and the length not negative").into());
        }
        let last = if clip_end.is_some() {
            (seconds * fps - ON_FRAME).ceil().max(0.0)
        } else {
            (seconds * fps + 0.001).floor()
        };
        let is_steady = options.ground.is_none()
            && options.record == 0
            && options.controls.as_ref().is_none_or(Controls::is_steady);
        let looped = clip.filter(|_| options.loops && clip_end.is_some() && is_steady && settles_into_cycle(rig));
        let cycle = looped.and_then(|clip| Cycle::of(clip, &model.skeleton, model.unit));
        let mut warnings = Vec::new();
        let curves = clip.map(|clip| curves(rig, clip, &mut warnings)).unwrap_or_default();
        Ok(Self { rig, model, clip, options, curves, seconds, frames: last + 1.0, clip_end, cycle, warnings })
    }

    pub fn is_looped(&self) -> bool {
        self.cycle.is_some()
    }

    /// The bake without its frames.
    pub fn outline(&self) -> Bake {
        let is_kept = |track: &&Track| {
            track.interpolation() == Interpolation::Step || matches!(track.target(), TrackTarget::Curve(_))
        };
        let mut bake = Bake::default();
        bake.name = self.clip.map_or_else(|| "rigged".to_owned(), |clip| format!("{}_rigged", clip.name));
        bake.fps = self.options.fps;
        bake.skeleton = self.rig.skeleton().clone();
        bake.body = Some(self.rig.body().clone());
        bake.helpers = self.rig.helpers().to_vec();
        bake.value_names = self.rig.outputs().iter().map(|output| output.name.clone()).collect_vec();
        bake.early_end = self.clip_end.filter(|&end| self.frames - 1.0 - f64::from(end) * bake.fps > ON_FRAME);
        bake.source_tracks = self.clip.iter().flat_map(|clip| &clip.tracks).filter(is_kept).cloned().collect_vec();
        bake
    }

    /// Returns the character after the last frame.
    pub fn play(&self, visit: FrameVisitor) -> Result<Instance> {
        let Some(cycle) = &self.cycle else { return self.play_once(visit) };
        let mut first = Vec::new();
        let end = self.play_once(&mut |index, _, frame| {
            first.extend(frame.local_pose.into_iter().filter(|_| index == 0));
            Ok(())
        })?;
        let seam = Seam::new(self.rig, cycle, &first, &record(&end).local_pose);
        self.play_once(&mut |index, character, mut frame| {
            seam.close(&mut frame.local_pose, (index as f64 / (self.frames - 1.0).max(1.0)) as f32);
            visit(index, character, frame)
        })
    }

    pub fn frame_time(&self, frame: usize) -> FrameTime {
        FrameTime { frame, fps: self.options.fps, unit: self.model.unit }
    }

    fn controls(&self) -> Controls {
        self.options.controls.clone().unwrap_or_else(|| Controls::new(self.rig))
    }

    /// Evaluates the clip's pose at `time`, as it was `cycles` earlier.
    fn step(
        &self,
        character: &mut Instance,
        controls: &mut Controls,
        frame_time: FrameTime,
        (time, cycles): (f32, usize),
        dt: f32,
    ) -> Result<()> {
        let Self { rig, model, options, .. } = *self;
        let misfit = |error: UsageError| Diagnostic::error(format!("the rig is bound to another skeleton: {error}"));
        let mut pose = model.skeleton.rest_pose();
        let mut morphs = model.skeleton.rest_morphs();
        // A joint that the rig reuses may have another rest pose there.
        pose.iter_mut().zip(rig.skeleton().joints()).for_each(|(local, joint)| *local = joint.rest);
        self.clip.into_iter().for_each(|clip| clip.sample(time, &mut pose, &mut morphs));
        self.cycle.iter().for_each(|cycle| cycle.move_back(&model.skeleton, &mut pose, cycles));
        for (curve, track) in &self.curves {
            character.set_input(*curve, track.sample(time).x).map_err(misfit)?;
        }
        character.set_morphs(&morphs).map_err(misfit)?;
        controls.apply(character, frame_time, options.ground.as_ref())?;
        let ground = options.ground.as_ref().map(|terrain| terrain.ground(model.unit));
        Ok(character.evaluate_on(ground.as_ref().map(|ground| ground as &dyn Ground), .., dt, &pose).map_err(misfit)?)
    }

    /// Takes a character that has played the frames before `frames` through them, in `parts` steps each.
    pub fn play_finely(
        &self,
        character: &mut Instance,
        frames: Range<usize>,
        parts: usize,
        visit: &mut dyn FnMut(&Character),
    ) -> Result<()> {
        let last_played = frames.start.saturating_sub(1);
        let mut controls = self.controls();
        controls.skip_assets(self.frame_time(last_played));
        for frame in last_played * parts + 1..=frames.end.saturating_sub(1) * parts {
            let frame_time = FrameTime { frame, fps: self.options.fps * parts as f64, unit: self.model.unit };
            self.step(character, &mut controls, frame_time, (frame_time.time(frame), 0), frame_time.time(1))?;
            visit(character);
        }
        Ok(())
    }

    fn play_once(&self, visit: FrameVisitor) -> Result<Instance> {
        let options = self.options;
        let mut controls = self.controls();
        let mut character = Instance::new(self.rig);
        character.set_seed(options.seed);
        character.set_lod(options.lod);
        character.record(options.record)?;
        let frame_time = |frame: usize| self.frame_time(frame);
        let mut step = |character: &mut Instance, frame: usize, time: f32, cycles: usize, dt: f32| {
            self.step(character, &mut controls, frame_time(frame), (time, cycles), dt)
        };
        let dt = frame_time(0).time(1);
        if let Some(cycle) = &self.cycle {
            let count = (PRE_ROLL_SECONDS * options.fps).ceil() as usize;
            character.set_time(-(count as f64) / options.fps);
            for early in (0..=count).rev() {
                let time = -(early as f64) / options.fps;
                let cycles = (-time / cycle.seconds).ceil();
                step(
                    &mut character,
                    0,
                    (time + cycles * cycle.seconds) as f32,
                    cycles as usize,
                    if early == count { 0.0 } else { dt },
                )?;
            }
            character.set_time(0.0);
        }
        let count = self.frames as usize;
        for frame in 0..count {
            let time = frame_time(frame).time(frame);
            let time = self.clip_end.filter(|_| frame + 1 == count).map_or(time, |end| end.max(time));
            step(&mut character, frame, time, 0, if frame == 0 { 0.0 } else { dt })?;
            visit(frame, &character, record(&character))?;
        }
        Ok(character)
    }
}

/// The clip's track for each curve that the rig reads.
fn curves<'a>(rig: &Rig, clip: &'a Clip, warnings: &mut Vec<Diagnostic>) -> Vec<(InputId, &'a Track)> {
    let names = rig.inputs().iter().filter(|input| input.kind == InputKind::Curve).map(|input| input.name.as_str());
    let found = names.filter_map(|name| {
        if clip.curve(name).is_none() {
            let warning = Diagnostic::warning(format!("clip `{}` has no curve `{name}`, so it reads 0", clip.name));
            let present = clip.tracks.iter().filter_map(|track| match track.target() {
                TrackTarget::Curve(name) => Some(name.as_str()),
                _ => None,
            });
            warnings.push(warning.suggesting(name, "the clip", present));
        }
        rig.curve(name).zip(clip.curve(name))
    });
    found.collect_vec()
}

/// Folds the character's root into the top joints of a pose.
pub(crate) fn place_in_world(skeleton: &Skeleton, root: Transform, local_pose: &mut [Transform]) {
    if root == Transform::IDENTITY {
        return;
    }
    let shift = V3::from(root.translation());
    let rotation = Q::from(root.rotation());
    for (local, _) in local_pose.iter_mut().zip(skeleton.joints()).filter(|(_, joint)| joint.parent.is_none()) {
        let translation = shift + rotation.rotate(local.translation().into());
        *local = Transform::new(translation.into(), (rotation * Q::from(local.rotation())).into(), local.scale());
    }
}

fn record(character: &Character) -> BakedFrame {
    let root = character.root();
    let mut local_pose = character.local_pose().to_vec();
    place_in_world(character.rig().skeleton(), root, &mut local_pose);
    let mut frame = BakedFrame::default();
    frame.local_pose = local_pose;
    frame.morphs = character.morphs().to_vec();
    frame.values = character.outputs().collect_vec();
    frame.events = character.events().map(str::to_owned).collect_vec();
    frame.states = character.states().map(str::to_owned).collect_vec();
    frame.colliders =
        character.colliders().map(|collider| collider.placed(root.translation(), root.rotation())).collect_vec();
    frame
}
