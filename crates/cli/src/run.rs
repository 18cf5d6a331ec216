//! `kinerig run`.

use std::path::{Path, PathBuf};

use kinerig_anim::{Bake, Clip, Diagnostic, Result};
use kinerig_authoring::embed_rig;
use kinerig_formats::{FrameSource, Model, Terrain, stream_csv, stream_json, write_bvh, write_model, write_whole};
use kinerig_host::Rig;
use kinerig_host::recording::Recording;
use kinerig_picture::{Panel, PictureOptions, View};
use kinerig_tools::{BakeOptions, Baked, bake, bake_all, bake_streamed};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags;
use crate::flags::{Compute, extension};
use crate::inputs::{ClipArgs, RigArgs, RunArgs, bind_with};
use crate::session::{Report, Session, counted};

/// Evaluate a rig on a model, and bake the result
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// The file to write: .glb, .fbx, .bvh, .csv, .json, .gif or .png
    #[arg(short, long, value_name = "OUT")]
    #[arg(value_parser = flags::path_ending(&["glb", "fbx", "bvh", "csv", "json", "gif", "png"]))]
    output: PathBuf,
    #[command(flatten)]
    clip: ClipArgs,
    /// Bake each of the model's clips, or of the file that `--clip` names, under its own name into a .glb or .fbx
    #[arg(long, conflicts_with = "record")]
    all_clips: bool,
    /// Put the travel and turn over the ground on this joint above the hips, which is added if there is none
    #[arg(long, value_name = "JOINT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    root_joint: Option<String>,
    /// Start physics from rest even if the clip loops, as in a character that has just appeared
    #[arg(long)]
    no_loop: bool,
    #[command(flatten)]
    run: RunArgs,
    /// Add a port, or any expression, to the values of a .json, .csv or .fbx output
    #[arg(long, value_name = "ID.PORT")]
    watch: Vec<String>,
    /// Store the expanded rig and the files that it names in a .glb output, which can then stand for RIG
    #[arg(long)]
    embed: bool,
    /// Also write a recording, which the editor opens and replays
    #[arg(long, value_name = "FILE.krec", value_parser = flags::path_ending(&["krec"]))]
    record: Option<PathBuf>,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    picture: PictureArgs,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Pictures")]
#[command(group = clap::ArgGroup::new("joints").args(["focus", "close_up"]).multiple(true))]
struct PictureArgs {
    /// The size in pixels [default: 480x480]
    #[arg(long, value_name = "WxH", value_parser = flags::size)]
    size: Option<(u32, u32)>,
    /// The camera's turn about the character: 0 faces its front, 90 its left [default: 30; beside a slope or stairs]
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true, value_parser = flags::degrees)]
    yaw: Option<f32>,
    /// The camera's height above the horizon [default: 12]
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true, value_parser = flags::degrees)]
    pitch: Option<f32>,
    /// Keep this joint in the middle, close up; may be repeated
    #[arg(long, value_name = "JOINT")]
    focus: Vec<String>,
    /// How much to show around the focus and the close-ups, such as `20cm`
    #[arg(long, value_name = "LENGTH", requires = "joints", value_parser = flags::length)]
    margin: Option<f32>,
    /// Frame the head
    #[arg(long, conflicts_with = "focus")]
    head: bool,
    /// Add a small view of this joint beside the picture; may be repeated
    #[arg(long, value_name = "JOINT")]
    close_up: Vec<String>,
    /// Show only this moment [default: all of a GIF; a sheet of moments in a PNG]
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    time: Option<f64>,
    /// Outline the colliders, and the bones between helper joints
    #[arg(long)]
    colliders: bool,
}

impl PictureArgs {
    fn options(&self, ground: Option<Terrain>) -> PictureOptions {
        let mut options = PictureOptions::on(ground);
        (options.width, options.height) = self.size.unwrap_or((options.width, options.height));
        options.colliders = self.colliders;
        let view = &mut options.view;
        view.head = self.head;
        view.yaw = self.yaw.unwrap_or(view.yaw);
        view.pitch = self.pitch.unwrap_or(view.pitch);
        view.joints = self.focus.clone();
        view.margin = self.margin;
        options.time = self.time;
        for joint in &self.close_up {
            let mut view = View::default();
            view.caption = joint.clone();
            view.joints = vec![joint.clone()];
            view.margin = self.margin;
            view.yaw = options.view.yaw;
            view.pitch = options.view.pitch;
            options.close_ups.push(view);
        }
        options
    }
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        if self.all_clips && !self.writes(&["glb", "fbx"]) {
            let message = "`--all-clips` needs a .glb or .fbx output, since other files hold one clip\n";
            return Err(clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message).into());
        }
        let (document, mut model) = self.rig_args.load_both(session, self.writes(&["gif", "png"]))?;
        let mut binding = session.bind_options(Some(&model));
        binding.watch = self.watch.clone();
        binding.recordable = self.record.is_some();
        let rig = bind_with(&document, Some(&model), &binding, session)?;
        let clips = match self.all_clips {
            true => self.clip.load_all(&self.rig_args, &model, session)?,
            false => Vec::from_iter(self.clip.load(&self.rig_args, &model, session)?),
        };
        let mut options = self.run.options(&rig, &model, self.compute.seed, session)?;
        options.record = if self.record.is_some() { session.limits.file_bytes / 2 } else { 0 };
        options.loops = !self.no_loop;
        options.root_joint = self.root_joint.clone();
        if self.embed {
            embed_rig(&mut model, &document, &session.bind_options(None), &session.rig_files())?;
        }
        let path = session.output(&self.output)?;
        let record = self.record.as_deref().map(|path| session.output(path)).transpose()?;
        self.warn_of_unused_flags(session);

        let written = self.bake_and_write(&path, &rig, &model, &clips, &options, session)?;
        let output = self.output.to_string_lossy();
        let Written { frames, looped, .. } = &written;
        let clip_count = if self.all_clips { format!("{}, ", counted(clips.len(), "clip")) } else { String::new() };
        session.say(format_args!("wrote {output}: {clip_count}{} at {} fps", counted(*frames, "frame"), options.fps));
        if !looped.is_empty() {
            session.say(format_args!("baked as a loop, unless you pass `--no-loop`: {}", looped.join(", ")));
        }
        let json = json!({ "output": output, "frames": frames, "fps": options.fps, "looped": looped });
        if let Some((path, recording)) = record.zip(written.recording) {
            let model = self.rig_args.model.as_ref().unwrap_or(&self.rig_args.rig);
            crate::recording::write(&path, recording, model, session)?;
        }
        Ok(Report { text: String::new(), json })
    }

    fn writes(&self, formats: &[&str]) -> bool {
        formats.contains(&extension(&self.output).as_str())
    }

    fn warn_of_unused_flags(&self, session: &Session) {
        let flags: [(&str, bool, &[&str]); 3] = [
            ("`--embed`", self.embed, &["glb"]),
            ("`--watch`", !self.watch.is_empty(), &["json", "csv", "fbx"]),
            ("a picture flag", self.picture != PictureArgs::default(), &["gif", "png"]),
        ];
        for (flag, _, formats) in flags.into_iter().filter(|(_, is_given, formats)| *is_given && !self.writes(formats))
        {
            session.warn(&[Diagnostic::warning(format!("{flag} affects only .{} output", formats.join(" and .")))]);
        }
    }

    fn bake_and_write(
        &self,
        path: &Path,
        rig: &Rig,
        model: &Model,
        clips: &[Clip],
        options: &BakeOptions,
        session: &Session,
    ) -> Result<Written> {
        let format = extension(&self.output);
        if self.writes(&["csv", "json"]) {
            let stream = if format == "csv" { stream_csv } else { stream_json };
            let write = |bake: &Bake, frames: FrameSource| write_whole(path, |out| stream(model, bake, frames, out));
            let (baked, frames) = bake_streamed(rig, model, clips.first(), options, &write)?;
            return Ok(Written { frames, ..Written::of(vec![baked], session).0 });
        }
        let baked = if self.all_clips {
            bake_all(rig, model, clips, options)?
        } else {
            vec![bake(rig, model, clips.first(), options)?]
        };
        let (written, bakes) = Written::of(baked, session);
        let panels = [Panel::new(model, &bakes[0], "")];
        let picture = self.picture.options(options.ground.clone());
        match format.as_str() {
            "glb" | "fbx" => write_model(path, model, &bakes, format == "fbx").map(|lost| session.warn(&lost)),
            "bvh" => write_whole(path, |out| write_bvh(model, &bakes[0], out).map(|lost| session.warn(&lost))),
            "gif" => kinerig_picture::write_gif(path, &panels, &picture),
            _ => kinerig_picture::write_png(path, &panels, &picture),
        }?;
        Ok(written)
    }
}

/// What a run has to report.
#[derive(Default)]
struct Written {
    frames: usize,
    /// The names of the bakes that were made to loop.
    looped: Vec<String>,
    recording: Option<Recording>,
}

impl Written {
    /// Also shows the warnings, and hands on the bakes.
    fn of(all: Vec<Baked>, session: &Session) -> (Self, Vec<Bake>) {
        let mut written = Self::default();
        let mut bakes = Vec::new();
        for Baked { bake, recording, is_looped, warnings, .. } in all {
            session.warn(&warnings);
            written.frames += bake.frames.len();
            written.looped.extend(is_looped.then(|| bake.name.clone()));
            written.recording = recording;
            bakes.push(bake);
        }
        (written, bakes)
    }
}
