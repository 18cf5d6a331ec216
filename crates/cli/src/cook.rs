//! `kinerig cook`, and what `inspect` says of a cooked file.

use std::path::{Path, PathBuf};

use kinerig_compiler::cooked::{Cooked, SectionKind};
use kinerig_formats::write_whole;
use kinerig_host::{cook, cook_clips};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags;
use crate::inputs::{RigArgs, asset_input, bind, clips_for};
use crate::session::{Report, Session, section};

/// Pack a rig and all that it needs into one file that loads fast
///
/// The file holds the rig with its includes, takes and indexed motion databases, and the clips that it names, retargeted and compressed. Every command and host takes it in place of the rig.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// The .krig file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Cook only this file's clips, as a set for an `asset` input of the rig: `style=limp.glb`
    #[arg(long, value_name = "NAME=FILE", value_parser = flags::assignment)]
    asset: Option<(String, String)>,
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        if flags::extension(&self.output) != "krig" {
            let message = "`cook` writes a .krig file, so `-o` must end in that\n";
            return Err(clap::Error::raw(clap::error::ErrorKind::InvalidValue, message).into());
        }
        let (document, model) = self.rig_args.load_both(session, false)?;
        let bytes = match &self.asset {
            None => {
                let (bytes, warnings) = cook(&document, &model.skeleton, &session.bind_options(Some(&model)))?;
                session.warn(&warnings);
                bytes
            }
            Some((name, file)) => {
                let rig = bind(&document, Some(&model), session)?;
                cook_clips(&rig, asset_input(&rig, name)?, &clips_for(&model, Path::new(file), session)?)?
            }
        };
        let cooked = Cooked::parse(&self.output.to_string_lossy(), bytes)?;
        write_whole(&session.output(&self.output)?, |out| out.write_all(cooked.bytes()))?;
        session.say(format_args!("wrote {}: {}", self.output.display(), size(cooked.bytes().len())));
        let mut json = contents(&cooked).json;
        json["output"] = json!(self.output.to_string_lossy());
        Ok(Report { text: String::new(), json })
    }
}

fn size(bytes: usize) -> String {
    match bytes {
        0..10_000 => format!("{bytes} B"),
        10_000..10_000_000 => format!("{:.0} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// What takes a cooked file's bytes, the largest first.
pub fn contents(cooked: &Cooked) -> Report {
    let mut parts: Vec<(usize, &str, String)> = Vec::new();
    for section in cooked.sections() {
        let key = &section.key;
        let kind = match key.kind {
            SectionKind::Rig => "rig",
            SectionKind::Clip => "clip",
            SectionKind::Cache if key.is_stale() => "stale index",
            SectionKind::Cache => "index",
            SectionKind::File if section.bytes.starts_with(b"KINEMODB") => "database",
            SectionKind::File if section.bytes.starts_with(b"KINEMOLM") => "learned model",
            SectionKind::File if section.bytes.trim_ascii_start().starts_with(b"{") => "take",
            SectionKind::File => "include",
        };
        let settings = if key.kind == SectionKind::Clip { format!("({})", key.settings) } else { String::new() };
        let words: Vec<&str> =
            [&key.path, &key.name, &settings].into_iter().map(String::as_str).filter(|word| !word.is_empty()).collect();
        parts.push((section.bytes.len(), kind, words.join(" ")));
    }
    let total = cooked.bytes().len();
    let rest = total - parts.iter().map(|part| part.0).sum::<usize>();
    parts.push((rest, "header", "the skeleton and the table of contents".to_owned()));
    parts.sort_by_key(|part| std::cmp::Reverse(part.0));
    let line = |(bytes, kind, name): &(usize, &str, String)| {
        format!("{:>8} {:>3.0}%  {kind}: {}", size(*bytes), 100.0 * *bytes as f64 / total as f64, name.escape_debug())
    };
    let text = section(&format!("Its {}", size(total)), parts.iter().map(line));
    let parts: Vec<_> =
        parts.iter().map(|(bytes, kind, name)| json!({ "kind": kind, "name": name, "bytes": bytes })).collect();
    Report { text, json: json!({ "bytes": total, "contents": parts }) }
}
