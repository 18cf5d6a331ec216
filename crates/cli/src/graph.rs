//! `kinerig graph`.

use std::path::PathBuf;

use kinerig_anim::Result;
use kinerig_authoring::{graph_dot, graph_svg};
use serde_json::json;

use crate::flags;
use crate::flags::extension;
use crate::inputs::{LoadedInputs, RigArgs, bind};
use crate::session::{Report, Session};

/// Draw a rig's operators, wires and joint dependencies
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// The file to write: .svg or .dot [default: DOT on standard output]
    #[arg(short, long, value_name = "OUT", value_parser = flags::path_ending(&["svg", "dot", "gv"]))]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let LoadedInputs { document, model } = self.rig_args.load(session, false)?;
        let rig = bind(&document, model.as_ref(), session)?;
        let is_svg = self.output.as_ref().is_some_and(|path| extension(path) == "svg");
        let mut report =
            session.write_or_print(if is_svg { graph_svg(&rig) } else { graph_dot(&rig) }, self.output.as_deref())?;
        report.json["stages"] = rig.stages().collect();
        report.json["operators"] = json!(rig.operators());
        Ok(report)
    }
}
