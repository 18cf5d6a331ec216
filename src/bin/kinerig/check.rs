//! `kinerig check`.

use kinerig::Result;
use serde_json::json;

use super::session::{Report, Session, counted};
use super::subject::{RigArgs, Subject, bind};

/// Report every problem in a rig
///
/// Without a model, everything is checked but the names and the hierarchy of its joints and morphs.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: RigArgs,
    /// Fail on warnings about the rig too
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let Subject { document, model } = self.subject.load(session, false)?;
        let rig = bind(&document, model.as_ref(), session)?;
        let warnings = counted(rig.warnings().len(), "warning");
        if self.strict && !rig.warnings().is_empty() {
            return Err(kinerig::Diagnostic::error(format!("`--strict` refuses the rig's {warnings}")).into());
        }
        let (operators, added) = (rig.operators().len(), rig.skeleton().joints().len() - rig.host_joints());
        let text = format!(
            "{}: ok, {}, {}, {warnings}{}\n",
            self.subject.rig.display(),
            counted(operators, "operator"),
            counted(added, "added joint"),
            if model.is_some() { "" } else { "; give `--model` to check joint names too" },
        );
        Ok(Report { text, json: json!({ "operators": operators, "added_joints": added, "model": model.is_some() }) })
    }
}
