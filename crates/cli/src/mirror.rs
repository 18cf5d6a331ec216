//! `kinerig mirror`.

use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};
use kinerig_compiler::document::MirrorMode;
use kinerig_formats::folder_of;

use crate::flags;
use crate::inputs::{LoadedInputs, RigArgs, bind, warn_of_cooked_files};
use crate::paths::rebase_paths;
use crate::session::{Report, Session};

/// Add one side's twins to the other side of a rig
///
/// The result is expanded. With `--model`, it is checked against that skeleton.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// The rig file to write [default: standard output]
    #[arg(short, long, value_name = "OUT", value_parser = flags::rig_path)]
    output: Option<PathBuf>,
    /// The side to copy
    #[arg(long, value_name = "SIDE", default_value = "left", value_parser = ["left", "right"])]
    from: String,
    /// Exchange the sides instead of adding one
    #[arg(long, conflicts_with = "from")]
    flip: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let LoadedInputs { document, model } = self.rig_args.load(session, false)?;
        let mode = match self.from.as_str() {
            _ if self.flip => MirrorMode::Flip,
            "left" => MirrorMode::LeftToRight,
            _ => MirrorMode::RightToLeft,
        };
        let options = session.bind_options(model.as_ref());
        let mut mirrored = document.mirrored(mode, &options)?;
        bind(&mirrored, model.as_ref(), session)?;
        if mirrored.to_string() == document.expanded(&options)?.to_string() {
            let warning = Diagnostic::warning("mirroring changed nothing").in_file(self.rig_args.rig.display());
            let help = "`--from` chooses the side to copy, and `<sides left=\"…\" right=\"…\"/>` teaches other names";
            session.warn(&[warning.with_help(help)]);
        }
        warn_of_cooked_files(&mut mirrored, &options.registry, session);
        if let Some(output) = self.output.as_deref().filter(|path| *path != Path::new("-")) {
            rebase_paths(&mut mirrored, &options.registry, folder_of(&self.rig_args.rig), folder_of(output));
        }
        session.write_or_print(mirrored.to_string(), self.output.as_deref())
    }
}
