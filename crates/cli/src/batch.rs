//! `kinerig batch`.

use std::path::PathBuf;

use kinerig_anim::Result;
use serde_json::{Value, json};

use crate::invocation::CommandParser;
use crate::jobs;
use crate::session::{Report, Session, section};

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
}

impl Args {
    pub fn run(self, parser: CommandParser, session: &Session) -> Result<Report> {
        let jobs = jobs::read(&self.jobs, parser, session)?;
        if self.list {
            let text = (1..).zip(&jobs).map(|(number, job)| format!("{number}: {}\n", job.label)).collect();
            let needs = |job: &jobs::Job| job.needs.iter().map(|index| index + 1).collect::<Vec<_>>();
            let listed = jobs.iter().map(|job| json!({ "job": job.label, "needs": needs(job) }));
            return Ok(Report { text, json: json!({ "jobs": Vec::from_iter(listed) }) });
        }
        if let Some(number) = self.only.iter().find(|number| !(1..=jobs.len()).contains(number)) {
            let error = kinerig_anim::Diagnostic::error(format!("there is no job {number} among {}", jobs.len()));
            return Err(error.in_file(self.jobs.display()).into());
        }
        let mut results = vec![Value::Null; jobs.len()];
        for (index, job) in
            jobs.iter().enumerate().filter(|(index, _)| self.only.is_empty() || self.only.contains(&(index + 1)))
        {
            let heading = format!("[{}/{}] {}", index + 1, jobs.len(), job.label);
            session.start_progress(&heading);
            let is_blocked = job.needs.iter().any(|&earlier| results[earlier]["status"] == "failed");
            results[index] = if is_blocked { job.blocked_result() } else { job.run(self.force, parser, session) };
            session.say(format_args!("{heading}: {}", results[index]["status"].as_str().unwrap_or_default()));
            let messages = results[index]["messages"].as_array().into_iter().flatten();
            messages.filter_map(Value::as_str).for_each(|message| session.say(message.trim_end()));
        }
        results.retain(|result| !result.is_null());
        let [done, skipped, failed] =
            ["done", "skipped", "failed"].map(|status| results.iter().filter(|r| r["status"] == status).count());
        if failed > 0 {
            session.fail();
        }
        let flagged =
            results.iter().filter(|result| result["flagged"] == true).filter_map(|result| result["job"].as_str());
        let flagged: Vec<String> = flagged.map(str::to_owned).collect();
        let listed = section("flagged, since the text and the audio disagree", flagged.clone());
        let json = json!({ "done": done, "skipped": skipped, "failed": failed, "flagged": flagged, "jobs": results });
        Ok(Report { text: format!("{done} done, {skipped} skipped, {failed} failed\n{listed}"), json })
    }
}
