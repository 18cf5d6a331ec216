//! `kinerig check`.

use kinerig_anim::Result;
use serde_json::json;

use crate::inputs::{LoadedInputs, RigArgs, bind};
use crate::session::{Report, Session, counted};

/// Report every problem in a rig
///
/// Without a model, everything is checked but the names and the hierarchy of its joints and morphs.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// Fail on warnings about the rig too
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let LoadedInputs { document, model } = self.rig_args.load(session, false)?;
        let rig = bind(&document, model.as_ref(), session)?;
        let warnings = counted(rig.warnings().len(), "warning");
        if self.strict && !rig.warnings().is_empty() {
            return Err(kinerig_anim::Diagnostic::error(format!("`--strict` refuses the rig's {warnings}")).into());
        }
        let operators = rig.operators().len();
        let added = rig.skeleton().joints().len() - rig.host_joints();
        let text = format!(
            "{}: ok, {}, {}, {warnings}{}\n",
            self.rig_args.rig.display(),
            counted(operators, "operator"),
            counted(added, "added joint"),
            if model.is_some() { "" } else { "; give `--model` to check joint names too" },
        );
        Ok(Report { text, json: json!({ "operators": operators, "added_joints": added, "model": model.is_some() }) })
    }
}
