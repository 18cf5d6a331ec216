//! `kinerig bench`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use glam::{Quat, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, Diagnostic, Result, Transform};
use kinerig_formats::Model;
use kinerig_host::{Crowd, Instance, UsageError};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags::Compute;
use crate::inputs::{ClipArgs, RigArgs, bind};
use crate::session::{Report, Session, counted};

const DT: f32 = 1.0 / 60.0;
/// Frames of poses that are sampled beforehand and then played in a loop.
const POSE_FRAMES: usize = 4;
const WARM_UP_FRAMES: usize = 8;

/// Time a rig
///
/// Each character has poses of its own: another moment of the clip, or without one a disturbed rest pose. Reading and
/// writing poses is timed; sampling the clip is not.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// How many characters. One runs as an `Instance`, more as a `Crowd`
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    characters: u32,
    #[command(flatten)]
    clip: ClipArgs,
    /// How many frames to time [default: a second's worth, and at least 20]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    frames: Option<u32>,
    #[command(flatten)]
    compute: Compute,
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
        if characters.saturating_mul(rig.character_bytes()) > limit {
            return Err(exceeded(&format!("the memory of {characters} characters"), "crowd_bytes", limit).into());
        }
        let poses: Vec<_> = (0..POSE_FRAMES).map(|frame| self.poses(&model, clip.as_ref(), frame)).collect();

        let (times, runner, instruction_set, threads) = if characters == 1 {
            let mut instance = Instance::new(&rig);
            instance.set_seed(self.compute.seed);
            (self.time(&poses, |pose| black_box(&mut instance).evaluate(DT, pose))?, "instance", "scalar", 1)
        } else {
            let mut crowd = Crowd::new(&rig, characters);
            crowd.set_threads(self.compute.threads.into());
            crowd.iter_mut().zip(0..).for_each(|(one, index)| one.set_seed(self.compute.seed.wrapping_add(index)));
            let times = self.time(&poses, |poses| black_box(&mut crowd).evaluate(DT, poses))?;
            (times, "crowd", crowd.instruction_set().name(), usize::from(self.compute.threads))
        };
        let [median, p99] = [50, 99].map(|percent| times[times.len() * percent / 100].as_nanos() as f64);
        let [each, each_p99] = [median, p99].map(|frame| frame / characters as f64);
        let text = format!(
            "{}, {} and {} each; {runner}, {instruction_set}, {}\n\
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
            "runner": runner, "instruction_set": instruction_set, "threads": threads,
        });
        Ok(Report { text, json })
    }

    /// Every character's pose in one frame.
    fn poses(&self, model: &Model, clip: Option<&Clip>, frame: usize) -> Vec<Transform> {
        let rest = model.skeleton.rest_pose();
        let duration = clip.map_or(0.0, Clip::duration);
        let pose = |character: u32| {
            // Multiples of the golden ratio spread any number of characters evenly.
            let phase =
                ((f64::from(character) + self.compute.seed as u32 as f64) * 0.618_033_988_749_895).fract() as f32;
            let mut pose = rest.clone();
            let elapsed = frame as f32 * DT;
            match clip {
                Some(clip) => clip.sample((phase * duration + elapsed) % duration.max(DT), &mut pose, &mut []),
                None => pose.iter_mut().enumerate().for_each(|(joint, local)| {
                    let swing = Vec3::new(7.0, 11.0, 13.0) * (phase + elapsed + joint as f32);
                    *local = local.with_rotation(local.rotation() * Quat::from_scaled_axis(swing.map(f32::sin) * 0.5));
                }),
            }
            pose
        };
        (0..self.characters).flat_map(pose).collect()
    }

    /// Each frame's time, shortest first.
    fn time(
        &self,
        poses: &[Vec<Transform>],
        mut evaluate: impl FnMut(&[Transform]) -> Result<(), UsageError>,
    ) -> Result<Vec<Duration>> {
        let mut times = Vec::new();
        let began = Instant::now();
        for (frame, poses) in poses.iter().cycle().enumerate() {
            let start = Instant::now();
            evaluate(black_box(poses)).map_err(|error| Diagnostic::error(error.to_string()))?;
            times.extend((frame >= WARM_UP_FRAMES).then_some(start.elapsed()));
            let has_enough = times.len() >= 20 && began.elapsed() >= Duration::from_secs(1);
            if self.frames.map_or(has_enough, |frames| times.len() >= frames as usize) {
                break;
            }
        }
        times.sort_unstable();
        Ok(times)
    }
}
