//! `kinerig batch`.

mod declaration;
mod job;
mod plan;

use std::collections::HashSet;
use std::path::PathBuf;

use kinerig_anim::{Diagnostic, Result};
use serde_json::json;

use crate::invocation::CommandParser;
use crate::session::{Report, Session, section};
use job::{JobResult, Runner, Status};
use plan::PlannedJob;

/// Run a file of jobs
///
/// Each element of <batch> is a command, with its flags as attributes. A job is skipped if neither it nor its files
/// have changed since it was done, so a run that was killed goes on where it stopped. A job that fails does not stop
/// the rest, and the exit status is then 1.
#[derive(clap::Args)]
pub struct Args {
    /// The file of jobs
    #[arg(value_name = "JOBS.xml")]
    jobs: PathBuf,
    /// Run unchanged jobs too
    #[arg(long)]
    force: bool,
    /// Only list the jobs, with the earlier ones that each needs
    #[arg(long, conflicts_with_all = ["force", "only"])]
    list: bool,
    /// Run only this job, counted from 1; may be repeated
    #[arg(long, value_name = "N")]
    only: Vec<usize>,
    /// Run one `task` of `--list --json` without reading the file, as a cluster's worker does
    #[arg(long, hide = true, value_name = "JSON", conflicts_with_all = ["list", "only"])]
    task: Option<String>,
}

impl Args {
    pub fn run(self, parser: CommandParser, session: &Session) -> Result<Report> {
        let refuse = |cause: String| Diagnostic::error(cause).in_file(self.jobs.display());
        // A job's command line is text, so that it can be sent to a worker.
        self.jobs.to_str().ok_or_else(|| refuse("the path is not valid Unicode".to_owned()))?;
        let mut commands = (parser.definition)();
        let jobs = match &self.task {
            Some(task) => {
                let job = serde_json::from_str(task).map_err(|error| refuse(format!("the task is faulty: {error}")))?;
                vec![PlannedJob { job, needs: Vec::new() }]
            }
            None => {
                commands.build();
                plan::read(&self.jobs, &commands, session)?
            }
        };
        if self.list {
            return Ok(list(&jobs));
        }
        if let Some(number) = self.only.iter().find(|number| !(1..=jobs.len()).contains(number)) {
            return Err(refuse(format!("there is no job {number} among {}", jobs.len())).into());
        }
        let mut runner = Runner::new(commands, parser, session, self.force);
        let mut failed = HashSet::new();
        let mut results = Vec::new();
        for (index, PlannedJob { job, needs }) in jobs.iter().enumerate() {
            if !self.only.is_empty() && !self.only.contains(&(index + 1)) {
                continue;
            }
            let heading = format!("[{}/{}] {}", index + 1, jobs.len(), job.label);
            session.start_progress(&heading);
            let is_blocked = needs.iter().any(|earlier| failed.contains(earlier));
            let result =
                if is_blocked { job.failure("error: a job that it needs has failed") } else { runner.run(job) };
            session.say(format_args!("{heading}: {}", json!(result.status).as_str().unwrap_or_default()));
            result.messages.iter().for_each(|message| session.say(message.trim_end()));
            if result.status == Status::Failed {
                failed.insert(index);
                session.fail();
            }
            results.push(result);
        }
        Ok(summary(&results))
    }
}

fn list(jobs: &[PlannedJob]) -> Report {
    let text = (1..).zip(jobs).map(|(number, planned)| format!("{number}: {}\n", planned.job.label)).collect();
    let entry = |PlannedJob { job, needs }: &PlannedJob| {
        let numbers: Vec<usize> = needs.iter().map(|index| index + 1).collect();
        json!({ "job": job.label, "needs": numbers, "task": serde_json::to_string(job).ok() })
    };
    let mut json = json!({});
    json["jobs"] = jobs.iter().map(entry).collect();
    Report { text, json }
}

fn summary(results: &[JobResult]) -> Report {
    let count = |status: Status| results.iter().filter(|result| result.status == status).count();
    let [done, skipped, failed] = [Status::Done, Status::Skipped, Status::Failed].map(count);
    let flagged: Vec<String> =
        results.iter().filter(|result| result.flagged).map(|result| result.job.clone()).collect();
    let listed = section("flagged, since the text and the audio disagree", flagged.clone());
    let json = json!({ "done": done, "skipped": skipped, "failed": failed, "flagged": flagged, "jobs": results });
    Report { text: format!("{done} done, {skipped} skipped, {failed} failed\n{listed}"), json }
}
