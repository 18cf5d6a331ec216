//! `kinerig convert`.

use std::path::{Path, PathBuf};

use kinerig_anim::Result;
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Document;
use kinerig_formats::folder_of;
use kinerig_tools::{fit_surfaces, parse_value};

use crate::flags;
use crate::inputs::{LoadedInputs, RigArgs, bind, warn_of_cooked_files};
use crate::paths::rebase_paths;
use crate::session::{Report, Session};

/// Rewrite a rig, keeping its comments and order, or import a VRM's
///
/// The result is of the newest version, and does what the rig did. A VRM gives its spring bones, colliders and node constraints. With `--model`, each <constraint-surface> that has no <from> is filled in from the nearest skin.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// The rig file to write [default: standard output]
    #[arg(short, long, value_name = "OUT", value_parser = flags::rig_path)]
    output: Option<PathBuf>,
    /// Fit the rig to a skeleton this many times as large, by multiplying its `scale`
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true, value_parser = flags::positive)]
    scale: Option<f64>,
    /// Replace the <use> with this id by plain elements, to edit them. May be repeated
    #[arg(long, value_name = "ID")]
    unpack: Vec<String>,
    /// Bring includes in, and write out templates, repeats and mirrors
    #[arg(long)]
    expand: bool,
    /// Expand, and store expressions as assembly text
    #[arg(long)]
    compile: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let LoadedInputs { mut document, model } = self.rig_args.load(session, false)?;
        let options = session.bind_options(model.as_ref());
        for id in &self.unpack {
            document = document.unpacked(id, &options)?;
        }
        if let Some(factor) = self.scale {
            document = scale_rig(document, factor, &options)?;
        }
        if let Some(model) = &model {
            document = fit_surfaces(&document, model, &options)?;
        }
        bind(&document, model.as_ref(), session)?;
        if self.compile {
            document = document.compiled(&options)?;
        } else if self.expand || document.cooked().is_some() {
            document = document.expanded(&options)?;
        }
        document = document.upgraded(&options);
        warn_of_cooked_files(&mut document, &options.registry, session);
        if let Some(output) = self.output.as_deref().filter(|path| *path != Path::new("-")) {
            rebase_paths(&mut document, &options.registry, folder_of(&self.rig_args.rig), folder_of(output));
        }
        session.write_or_print(document.to_string(), self.output.as_deref())
    }
}

fn scale_rig(mut document: Document, factor: f64, options: &BindOptions<'_>) -> Result<Document> {
    let mut expanded = document.expanded(options)?;
    let old = expanded.root().attribute("scale").unwrap_or("1");
    let scale = match parse_value(old, &options.limits) {
        Ok(kinerig_anim::Value::Float(old)) => ((f64::from(old) * factor) as f32).to_string(),
        _ => format!("({old}) * {factor}"),
    };
    [&mut document, &mut expanded].into_iter().for_each(|rig| rig.root_mut().set_attribute("scale", &scale));
    // An included rig that states the old scale cannot stay included.
    Ok(if document.expanded(options).is_ok() { document } else { expanded })
}
