//! `kinerig demo`: the embedded character without and with its rig, steered, and with every stage.

use std::path::{Path, PathBuf};

use kinerig_anim::{Bake, Result};
use kinerig_assets::{CHARACTER, MOVES};
use kinerig_compiler::document::Document;
use kinerig_formats::{Model, read_bytes, write_glb, write_whole};
use kinerig_picture::{Panel, PictureOptions, View, write_gif};
use kinerig_tools::{BakeOptions, bake};
use serde_json::json;

use crate::error::Error;
use crate::inputs::bind;
use crate::invocation::CommandParser;
use crate::session::{Report, Session};

/// What each of the folders for the user to edit holds, beside the character and its database XML.
const STEERING: [(&str, &str); 2] = [("steer.xml", kinerig_assets::STEER), ("steer.csv", kinerig_assets::STEER_INPUTS)];
const HERO: [(&str, &str); 3] =
    [("hero.xml", kinerig_graphs::HERO), ("hero.csv", kinerig_graphs::HERO_INPUTS), ("demo.xml", kinerig_graphs::DEMO)];

/// Show the embedded character without and with its rig, steer it, and run the hero rig on it
///
/// Rigs, tables and characters that are in the folder already are kept, and used.
#[derive(clap::Args)]
pub struct Args {
    /// The folder for demo.glb, demo.xml, demo.gif, hero.gif, hero/ and steer/
    #[arg(short, long, value_name = "DIR", default_value = "demo")]
    output: PathBuf,
}

impl Args {
    pub fn run(self, parser: CommandParser, session: &Session) -> Result<Report> {
        let model = Model::from_glb("character.glb", CHARACTER)?;
        let [glb, xml, gif] = ["demo.glb", "demo.xml", "demo.gif"].map(|name| self.output.join(name));
        if write_source(&xml, kinerig_graphs::DEMO.as_bytes(), session)? {
            session.say(format_args!("wrote {}: the rig", xml.display()));
        }
        let plain = bake_rig(&model, &Document::parse("plain.xml", r#"<rig version="2"/>"#)?, session)?;
        let rigged = bake_rig(&model, &session.document(&xml)?, session)?;

        let bytes = write_glb(&model, Some(&rigged))?;
        write_whole(&session.output(&glb)?, |file| file.write_all(&bytes))?;
        session.say(format_args!("wrote {}: the character, with the rig's result as its last clip", glb.display()));
        let panels = [Panel::new(&model, &plain, "Without the rig"), Panel::new(&model, &rigged, "With the rig")];
        write_gif(&session.output(&gif)?, &panels, &picture())?;
        session.say(format_args!("wrote {}: the character without and with its rig", gif.display()));
        let [steer, hero] = ["steer", "hero"].map(|name| self.output.join(name));
        let line = "/steer.xml --inputs /steer.csv --seconds 16 --size 300x300 -o /steer.gif";
        write_and_run(&steer, &STEERING, line, parser, session)?;
        let line = "/hero.xml --inputs /hero.csv --size 280x380 --close-up eye.L --close-up foot.L -o /../hero.gif";
        write_and_run(&hero, &HERO, line, parser, session)?;
        session.say(format_args!("to change the whole character, edit {}", hero.join("hero.xml").display()));
        let outputs = [glb, xml, gif, steer.join("steer.gif"), self.output.join("hero.gif")];
        let outputs = outputs.map(|path| path.display().to_string());
        Ok(Report { text: String::new(), json: json!({ "outputs": outputs }) })
    }
}

/// Writes a file that the user may edit, unless it is there already. Returns whether it did.
fn write_source(path: &Path, content: &[u8], session: &Session) -> Result<bool> {
    if path.is_file() {
        if read_bytes(path, &session.limits)? != content {
            session
                .say(format_args!("kept {}, which differs from the demo's own; delete it to get that", path.display()));
        }
        return Ok(false);
    }
    write_whole(&session.output(path)?, |file| file.write_all(content)).map(|()| true)
}

/// Writes files for the user to edit, then runs `motion build` and `run` on them. In `line`, a word that starts with
/// `/` is a path relative to `folder`.
fn write_and_run(
    folder: &Path,
    files: &[(&str, &str)],
    line: &str,
    parser: CommandParser,
    session: &Session,
) -> Result<()> {
    write_source(&folder.join("character.glb"), CHARACTER, session)?;
    for (name, text) in files.iter().chain(&[("moves.xml", MOVES)]) {
        let text = text.replace("../assets/", "").replace("assets/", "");
        write_source(&folder.join(name), text.as_bytes(), session)?;
    }
    for line in ["motion build /moves.xml -o /moves.kmdb", &format!("run {line} --model /character.glb --fps 20")] {
        // The dot keeps a folder whose name starts with a dash from being taken for a flag.
        let word = |word: &str| match (word.strip_prefix("/../"), word.strip_prefix('/')) {
            (Some(name), _) => Path::new(".").join(folder.with_file_name(name)),
            (_, Some(name)) => Path::new(".").join(folder).join(name),
            _ => word.into(),
        };
        let words = std::iter::once("kinerig").chain(line.split(' '));
        let arguments: Vec<_> = words.map(word).map(PathBuf::into_os_string).collect();
        let invocation = parser.parse_with(&mut (parser.definition)(), &arguments).map_err(Error::Usage);
        invocation.and_then(|invocation| (invocation.run)(session)).map_err(Error::into_input_error)?;
    }
    Ok(())
}

fn bake_rig(model: &Model, rig: &Document, session: &Session) -> Result<Bake> {
    let rig = bind(rig, Some(model), session)?;
    Ok(bake(&rig, model, Some(model.clip("range_of_motion")?), &BakeOptions::default())?.bake)
}

fn picture() -> PictureOptions {
    let close_up = |(caption, joint, margin): (&str, &str, f32)| {
        let mut view = View::default();
        view.caption = caption.into();
        view.joints = vec![joint.into()];
        view.margin = Some(margin);
        view.yaw = 4f32.to_radians();
        view.pitch = 4f32.to_radians();
        view
    };
    let mut options = PictureOptions::default();
    options.width = 380;
    options.height = 528;
    options.view.yaw = 22f32.to_radians();
    options.view.pitch = 8f32.to_radians();
    let close_ups = [("Wrist", "hand.L", 0.125), ("Elbow", "forearm.L", 0.135), ("Shoulder", "upper_arm.L", 0.135)];
    options.close_ups = close_ups.map(close_up).into();
    options
}
