//! `kinerig bench`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use glam::{Mat4, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, Diagnostic, Result, Transform, portable};
use kinerig_formats::Model;
use kinerig_host::{Character, Crowd, Instance, Rig, UsageError};
use kinerig_math::InstructionSet;
use kinerig_runtime::{Ground, Palette};
use kinerig_tools::{BakeOptions, Controls, FrameTime};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags::Compute;
use crate::inputs::{ClipArgs, HostArgs, RigArgs, bind};
use crate::session::{Report, Session, counted};

const FPS: f64 = 60.0;
const DT: f32 = 1.0 / FPS as f32;
/// Frames of poses that are sampled beforehand and then played in a loop.
const POSE_FRAMES: usize = 4;
/// Enough for a character to get moving.
const WARM_UP_FRAMES: usize = 30;

/// How far a timed frame goes.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Until {
    /// The local pose
    Local,
    /// Each joint's model-space matrix
    Model,
    /// A skinning matrix for each joint
    Skinning,
}

/// Time a rig
///
/// Each character is at a moment of its own in the clip and in the table of inputs, which repeat. Without a clip it
/// gets a disturbed rest pose, unless the rig plays its own. Sampling the clip and setting inputs are not timed.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// How many characters. One runs as an `Instance`, more as a `Crowd`
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    characters: u32,
    /// How far a timed frame goes
    #[arg(long, value_enum, default_value_t = Until::Skinning)]
    until: Until,
    #[command(flatten)]
    clip: ClipArgs,
    #[command(flatten)]
    host: HostArgs,
    /// How many frames to time [default: a second's worth, and at least 20]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    frames: Option<u32>,
    #[command(flatten)]
    compute: Compute,
}

enum Runner {
    Instance(Box<Instance>),
    Crowd(Crowd),
}

impl Runner {
    fn characters(&mut self) -> &mut [Character] {
        match self {
            Self::Instance(instance) => std::slice::from_mut(instance),
            Self::Crowd(crowd) => crowd,
        }
    }

    fn frame(
        &mut self,
        ground: Option<&dyn Ground>,
        poses: &[Transform],
        palette: Option<&Palette>,
        matrices: &mut [[f32; 16]],
    ) -> Result<(), UsageError> {
        match (self, palette) {
            (Self::Instance(instance), _) => {
                instance.evaluate_on(ground, .., DT, poses)?;
                palette.map_or(Ok(()), |palette| instance.matrices(palette, matrices))
            }
            (Self::Crowd(crowd), Some(palette)) => crowd.evaluate_into(ground, .., &[DT], poses, palette, matrices),
            (Self::Crowd(crowd), None) => crowd.evaluate_on(ground, .., &[DT], poses),
        }
    }
}

fn refusal(error: UsageError) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

impl Until {
    fn palette(self, rig: &Rig) -> Result<Option<Palette>, UsageError> {
        let skeleton = rig.skeleton();
        let at_rest = skeleton.model_matrices(&skeleton.rest_pose());
        let inverse_bind =
            Vec::from_iter(at_rest.iter().map(|matrix| Mat4::from(portable::inverse(*matrix)).to_cols_array()));
        Ok(match self {
            Self::Local => None,
            Self::Model => Some(rig.model_palette().clone()),
            Self::Skinning => Some(rig.skinning_palette(&Vec::from_iter(0..at_rest.len() as u32), &inverse_bind)?),
        })
    }

    /// Its flag's value, and its words in the report.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Local => ("local", "the local pose"),
            Self::Model => ("model", "model matrices"),
            Self::Skinning => ("skinning", "skinning matrices"),
        }
    }
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        let (document, model) = self.rig_args.load_both(session, false)?;
        let rig = bind(&document, Some(&model), session)?;
        let clip = self.clip.load(&self.rig_args, &model, session)?;
        let characters = self.characters as usize;
        let joints = rig.skeleton().joints().len();
        let limit = session.limits.baked_transforms;
        if characters.saturating_mul(joints.max(1) * (POSE_FRAMES + 1)) > limit {
            let cause = format!("the poses of {characters} characters exceed the `baked_transforms` limit of {limit}");
            return Err(Diagnostic::error(cause)
                .with_help("if this is intended, pass `--limit baked_transforms=N`")
                .into());
        }
        let limit = session.limits.crowd_bytes;
        if characters.saturating_mul(rig.character_bytes() + joints * size_of::<Mat4>()) > limit {
            return Err(exceeded(&format!("the memory of {characters} characters"), "crowd_bytes", limit).into());
        }
        let options = self.host.options(&rig, &model, self.compute.seed, session)?;
        let poses: Vec<_> = match clip.is_none() && rig.sets_pose() {
            true => vec![Vec::new()],
            false => (0..POSE_FRAMES).map(|frame| self.poses(&model, clip.as_ref(), frame)).collect(),
        };

        let (runner, runner_name, threads) = if characters == 1 {
            (Runner::Instance(Box::new(Instance::new(&rig))), "instance", 1)
        } else {
            let mut crowd = Crowd::new(&rig, characters);
            crowd.set_threads(self.compute.threads.into());
            (Runner::Crowd(crowd), "crowd", usize::from(self.compute.threads))
        };
        let times = self.time(runner, &rig, (&options, model.unit), &poses)?;
        let instruction_set = InstructionSet::best().name();
        let (until, result) = self.until.names();
        let [median, p99] = [50, 99].map(|percent| times[times.len() * percent / 100].as_nanos() as f64);
        let [each, each_p99] = [median, p99].map(|frame| frame / characters as f64);
        let text = format!(
            "{}, {} and {} each, to {result}; {runner_name}, {instruction_set}, {}\n\
             a character: {each:.0} ns median, {each_p99:.0} ns p99\n\
             a frame:     {:.4} ms median, {:.4} ms p99, over {}\n",
            counted(characters, "character"),
            counted(rig.operators().len(), "operator"),
            counted(joints, "joint"),
            counted(threads, "thread"),
            median / 1e6,
            p99 / 1e6,
            counted(times.len(), "frame"),
        );
        let json = json!({
            "ns_per_character": each, "p99_ns_per_character": each_p99, "ns_per_frame": median, "p99_ns_per_frame": p99,
            "characters": characters, "operators": rig.operators().len(), "joints": joints, "frames": times.len(),
            "runner": runner_name, "until": until, "instruction_set": instruction_set, "threads": threads,
        });
        Ok(Report { text, json })
    }

    /// A character's place in a loop, within 0…1. Multiples of the golden ratio spread any number of them evenly.
    fn phase(&self, character: u32) -> f64 {
        ((f64::from(character) + f64::from(self.compute.seed as u32)) * 0.618_033_988_749_895).fract()
    }

    /// Every character's pose in one frame.
    fn poses(&self, model: &Model, clip: Option<&Clip>, frame: usize) -> Vec<Transform> {
        let rest = model.skeleton.rest_pose();
        let duration = clip.map_or(0.0, Clip::duration);
        let pose = |character: u32| {
            let phase = self.phase(character) as f32;
            let mut pose = rest.clone();
            let elapsed = frame as f32 * DT;
            match clip {
                Some(clip) => clip.sample((phase * duration + elapsed) % duration.max(DT), &mut pose, &mut []),
                None => pose.iter_mut().enumerate().for_each(|(joint, local)| {
                    let swing = Vec3::new(7.0, 11.0, 13.0) * (phase + elapsed + joint as f32);
                    *local = local.with_rotation(
                        local.rotation()
                            * portable::from_scaled_axis(swing.map(|x| kinerig_math::Real::sin_cos(x).0) * 0.5),
                    );
                }),
            }
            pose
        };
        (0..self.characters).flat_map(pose).collect()
    }

    /// Each frame's time, shortest first.
    fn time(
        &self,
        mut runner: Runner,
        rig: &Rig,
        (options, unit): (&BakeOptions, f32),
        poses: &[Vec<Transform>],
    ) -> Result<Vec<Duration>> {
        let characters = self.characters as usize;
        let palette = self.until.palette(rig).map_err(refusal)?;
        let mut matrices = vec![[0.0; 16]; characters * palette.as_ref().map_or(0, Palette::len)];
        let ground = options.ground.as_ref().map(|terrain| terrain.ground(unit));
        let mut controls = vec![options.controls.clone().unwrap_or_else(|| Controls::new(rig)); characters];
        let table_frames = controls[0].last_time().map(|seconds| (seconds * FPS).floor() + 1.0);
        for (character, index) in runner.characters().iter_mut().zip(0..) {
            character.set_seed(options.seed.wrapping_add(index));
            character.set_lod(options.lod);
        }
        let mut times = Vec::new();
        let mut began = Instant::now();
        for (frame, poses) in poses.iter().cycle().enumerate() {
            for ((character, controls), index) in runner.characters().iter_mut().zip(&mut controls).zip(0..) {
                let in_table = |length: f64| ((frame as f64 + self.phase(index) * length) % length.max(1.0)) as usize;
                let frame = table_frames.map_or(frame, in_table);
                controls.apply(character, FrameTime { frame, fps: FPS, unit }, options.ground.as_ref())?;
            }
            let start = Instant::now();
            let ground = ground.as_ref().map(|ground| ground as &dyn Ground);
            black_box(&mut runner).frame(ground, poses, palette.as_ref(), black_box(&mut matrices)).map_err(refusal)?;
            if frame < WARM_UP_FRAMES {
                began = Instant::now();
                continue;
            }
            times.push(start.elapsed());
            let has_enough = times.len() >= 20 && began.elapsed() >= Duration::from_secs(1);
            if self.frames.map_or(has_enough, |frames| times.len() >= frames as usize) {
                break;
            }
        }
        times.sort_unstable();
        Ok(times)
    }
}
