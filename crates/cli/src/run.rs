//! `kinerig run`.

use std::path::{Path, PathBuf};

use kinerig_anim::{Bake, Diagnostic, Result};
use kinerig_formats::{Model, Terrain, write_whole};
use kinerig_picture::{Panel, PictureOptions, View};
use kinerig_tools::{Baked, bake};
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
    /// The file to write: .glb, .bvh, .csv, .json, .gif or .png
    #[arg(short, long, value_name = "OUT")]
    #[arg(value_parser = flags::path_ending(&["glb", "bvh", "csv", "json", "gif", "png"]))]
    output: PathBuf,
    #[command(flatten)]
    clip: ClipArgs,
    #[command(flatten)]
    run: RunArgs,
    /// Add a port, or any expression, to the values of a .json or .csv output
    #[arg(long, value_name = "ID.PORT")]
    watch: Vec<String>,
    /// Store the expanded rig in a .glb output, which can then stand for RIG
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
        let (document, mut model) = self.rig_args.load_both(session, self.writes(&["gif", "png"]))?;
        let mut binding = session.bind_options(Some(&model));
        binding.watch = self.watch.clone();
        binding.recordable = self.record.is_some();
        let rig = bind_with(&document, Some(&model), &binding, session)?;
        let clip = self.clip.load(&self.rig_args, &model, session)?;
        let mut options = self.run.options(&rig, &model, self.compute.seed, session)?;
        options.record = if self.record.is_some() { session.limits.file_bytes / 2 } else { 0 };
        if self.embed {
            model.rig = Some(document.expanded(&session.bind_options(Some(&model)))?.to_string());
        }
        let path = session.output(&self.output)?;
        let record = self.record.as_deref().map(|path| session.output(path)).transpose()?;
        self.warn_of_unused_flags(session);

        let Baked { bake, recording, warnings, .. } = bake(&rig, &model, clip.as_ref(), &options)?;
        session.warn(&warnings);
        self.write(&path, &model, &bake, &self.picture.options(options.ground), session)?;
        let output = self.output.to_string_lossy();
        let frames = bake.frames.len();
        session.say(format_args!("wrote {output}: {} at {} fps", counted(frames, "frame"), options.fps));
        if let Some((path, recording)) = record.zip(recording) {
            crate::recording::write(
                &path,
                recording,
                self.rig_args.model.as_ref().unwrap_or(&self.rig_args.rig),
                session,
            )?;
        }
        Ok(Report { text: String::new(), json: json!({ "output": output, "frames": frames, "fps": options.fps }) })
    }

    fn writes(&self, formats: &[&str]) -> bool {
        formats.contains(&extension(&self.output).as_str())
    }

    fn warn_of_unused_flags(&self, session: &Session) {
        let flags: [(&str, bool, &[&str]); 3] = [
            ("`--embed`", self.embed, &["glb"]),
            ("`--watch`", !self.watch.is_empty(), &["json", "csv"]),
            ("a picture flag", self.picture != PictureArgs::default(), &["gif", "png"]),
        ];
        for (flag, _, formats) in flags.into_iter().filter(|(_, is_given, formats)| *is_given && !self.writes(formats))
        {
            session.warn(&[Diagnostic::warning(format!("{flag} affects only .{} output", formats.join(" and .")))]);
        }
    }

    fn write(
        &self,
        path: &Path,
        model: &Model,
        bake: &Bake,
        picture: &PictureOptions,
        session: &Session,
    ) -> Result<()> {
        let panels = [Panel::new(model, bake, "")];
        match extension(&self.output).as_str() {
            "glb" => kinerig_formats::write_glb(model, Some(bake))
                .and_then(|glb| write_whole(path, |out| out.write_all(&glb))),
            "bvh" => {
                write_whole(path, |out| kinerig_formats::write_bvh(model, bake, out).map(|lost| session.warn(&lost)))
            }
            "csv" => write_whole(path, |out| kinerig_formats::write_csv(model, bake, out)),
            "json" => write_whole(path, |out| kinerig_formats::write_json(model, bake, out)),
            "gif" => kinerig_picture::write_gif(path, &panels, picture),
            _ => kinerig_picture::write_png(path, &panels, picture),
        }
    }
}
