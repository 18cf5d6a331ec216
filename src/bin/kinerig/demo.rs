//! `kinerig demo`: the embedded character without and with its rig, and steered by motion matching.

use std::path::{Path, PathBuf};

use kinerig::anim::Bake;
use kinerig::io::{Model, Panel, PictureOptions, View, write_gif, write_glb, write_whole};
use kinerig::tools::{BakeOptions, bake};
use kinerig::{Document, Result};
use serde_json::json;

use super::session::{Report, Session};
use super::subject::bind;

const CHARACTER: &[u8] = include_bytes!("../../../assets/character.glb");
const RIG: &str = include_str!("../../../graphs/demo.xml");
const STEERING: [(&str, &[u8]); 4] = [
    ("character.glb", CHARACTER),
    ("moves.xml", include_bytes!("../../../assets/moves.xml")),
    ("steer.xml", include_bytes!("../../../assets/steer.xml")),
    ("steer.csv", include_bytes!("../../../assets/steer.csv")),
];

/// Show the embedded character without and with its rig, and steer it by motion matching
#[derive(clap::Args)]
pub struct Args {
    /// The folder for demo.glb, demo.xml, demo.gif and steer/
    #[arg(short, long, value_name = "DIR", default_value = "demo")]
    output: PathBuf,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let model = Model::from_glb("character.glb", CHARACTER)?;
        let (plain, rigged) = (baked(&model, r#"<rig version="1"/>"#, session)?, baked(&model, RIG, session)?);
        let [glb, xml, gif] = ["demo.glb", "demo.xml", "demo.gif"].map(|name| self.output.join(name));

        let bytes = write_glb(&model, Some(&rigged))?;
        write_whole(&session.output(&glb)?, |file| file.write_all(&bytes))?;
        session.say(format_args!("wrote {}: the character, with the rig's result as its last clip", glb.display()));
        write_whole(&session.output(&xml)?, |file| file.write_all(RIG.as_bytes()))?;
        session.say(format_args!("wrote {}: the rig", xml.display()));
        let panels = [Panel::new(&model, &plain, "Without the rig"), Panel::new(&model, &rigged, "With the rig")];
        write_gif(&session.output(&gif)?, &panels, &picture())?;
        session.say(format_args!("wrote {}: the character without and with its rig", gif.display()));
        let steered = steer(&self.output.join("steer"), session)?;
        let outputs = [glb, xml, gif, steered].map(|path| path.display().to_string());
        Ok(Report { text: String::new(), json: json!({ "outputs": outputs }) })
    }
}

/// Leaves files that the user can edit, and runs on them the two commands that the user would.
fn steer(folder: &Path, session: &Session) -> Result<PathBuf> {
    for (name, content) in STEERING {
        write_whole(&session.output(&folder.join(name))?, |file| file.write_all(content))?;
    }
    let lines = [
        "motion build /moves.xml -o /moves.kmdb",
        "run /steer.xml --model /character.glb --inputs /steer.csv --seconds 16 --fps 20 --size 300x300 -o /steer.gif",
    ];
    for line in lines {
        // The dot keeps a folder whose name starts with a dash from being taken for a flag.
        let word = |word: &str| {
            word.strip_prefix('/').map_or_else(|| word.into(), |name| Path::new(".").join(folder).join(name))
        };
        super::run_line(line.split(' ').map(word), session)?;
    }
    session.say(format_args!("to steer it yourself, see {}", folder.join("steer.xml").display()));
    Ok(folder.join("steer.gif"))
}

fn baked(model: &Model, rig: &str, session: &Session) -> Result<Bake> {
    let rig = bind(&Document::parse("demo.xml", rig)?, Some(model), &[], session)?;
    Ok(bake(&rig, model, Some(model.clip("range_of_motion")?), &BakeOptions::default())?.bake)
}

fn picture() -> PictureOptions {
    let close_up = |(caption, joint, margin): (&str, &str, f32)| {
        let mut view = View::default();
        (view.caption, view.joints, view.margin) = (caption.into(), vec![joint.into()], Some(margin));
        (view.yaw, view.pitch) = (4f32.to_radians(), 4f32.to_radians());
        view
    };
    let mut options = PictureOptions::default();
    (options.width, options.height) = (380, 528);
    (options.view.yaw, options.view.pitch) = (22f32.to_radians(), 8f32.to_radians());
    let close_ups = [("Wrist", "hand.L", 0.125), ("Elbow", "forearm.L", 0.135), ("Shoulder", "upper_arm.L", 0.135)];
    options.close_ups = close_ups.map(close_up).into();
    options
}
