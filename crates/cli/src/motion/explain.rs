//! `kinerig motion explain`.

use kinerig_compiler::operators::{Candidate, Explanation};
use kinerig_tools::{MotionUsage, trace_motion};
use serde_json::json;

use crate::error::CommandResult;
use crate::flags;
use crate::flags::{Compute, Parsed};
use crate::inputs::{ClipArgs, RigArgs, RunArgs, bind};
use crate::session::{Report, Session, section};

/// Run a rig, and show why a search chose what it did, and which clips and channels never mattered
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rig_args: RigArgs,
    /// Explain the last search up to this frame
    #[arg(long, value_name = "N", group = "moment")]
    frame: Option<usize>,
    /// Or up to this time
    #[arg(long, value_name = "SECONDS", group = "moment", value_parser = flags::seconds)]
    time: Option<f64>,
    /// Also cost this pose, such as `walk@1.2` or `"walk mirrored@0"`; may be repeated
    #[arg(long, value_name = "CLIP@TIME", requires = "moment", value_parser = named_pose)]
    pose: Vec<(String, f32)>,
    /// How many of the next best to show
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8))]
    runners_up: u8,
    #[command(flatten)]
    clip: ClipArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    compute: Compute,
}

fn named_pose(text: &str) -> Parsed<(String, f32)> {
    let (clip, time) = text.rsplit_once('@').ok_or("expected CLIP@TIME")?;
    Ok((clip.to_owned(), flags::seconds(time)? as f32))
}

impl Args {
    pub fn run(self, session: &Session) -> CommandResult<Report> {
        let (document, model) = self.rig_args.load_both(session, false)?;
        let rig = bind(&document, Some(&model), session)?;
        let clip = self.clip.load(&self.rig_args, &model, session)?;
        let options = self.run.options(&rig, &model, self.compute.seed, session)?;
        let frame = self.frame.or(self.time.map(|time| (time * options.fps + 0.001) as usize));
        let named: Vec<(&str, f32)> = self.pose.iter().map(|(clip, time)| (clip.as_str(), *time)).collect();
        let trace = trace_motion((&rig, &model, clip.as_ref()), &options, frame, self.runners_up.into(), &named)?;
        session.warn(&trace.warnings);

        let searches = trace.searches.iter().map(|(frame, search)| search_text(search, *frame, options.fps));
        let text = searches.chain(trace.usage.iter().map(usage_text)).collect::<Vec<_>>().join("\n");
        let searches = trace.searches.iter().map(|(frame, search)| {
            let mut json = json!(search);
            json["frame"] = json!(frame);
            json
        });
        let usage = trace.usage.iter().map(|usage| {
            let mut json = json!(usage);
            json["never_chosen"] = json!(unused(&usage.clips));
            json["never_matter"] = json!(unused(&usage.channels));
            json
        });
        Ok(Report { text, json: json!({ "searches": Vec::from_iter(searches), "usage": Vec::from_iter(usage) }) })
    }
}

fn unused(tally: &[(String, usize)]) -> Vec<String> {
    tally.iter().filter(|(_, count)| *count == 0).map(|(name, _)| name.clone()).collect()
}

fn usage_text(usage: &MotionUsage) -> String {
    let used = |tally: &[(String, usize)]| {
        let mut used: Vec<_> = tally.iter().filter(|(_, count)| *count > 0).collect();
        used.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        used.iter().map(|(name, count)| format!("{count:5}  {name}")).collect::<Vec<_>>()
    };
    let mut text = format!("`{}` searched {} times and jumped {} times\n", usage.operator, usage.searches, usage.jumps);
    text += &section("Searches won", used(&usage.clips));
    text += &section("Clips never chosen", unused(&usage.clips));
    text += &section("Searches that each channel decided", used(&usage.channels));
    text + &section("Channels that never matter", unused(&usage.channels))
}

fn search_text(search: &Explanation, frame: usize, fps: f64) -> String {
    let numbered =
        |title: &'static str, all| (1..).zip(all).map(move |(number, pose)| (format!("{title} {number}"), pose));
    let singles = [("winner", &search.winner), ("continuing", &search.continuing)];
    let mut poses: Vec<(String, &Candidate)> =
        singles.iter().filter_map(|(title, pose)| Some(((*title).to_owned(), pose.as_ref()?))).collect();
    poses.extend(numbered("next", &search.runners_up).chain(numbered("named", &search.named)));
    let outcome = if search.jumped {
        "jumped"
    } else if search.winner.is_some() {
        "played on"
    } else {
        "found every pose barred"
    };
    let mut text =
        format!("`{}` searched in frame {frame}, at {:.3} s, and {outcome}\n", search.operator, frame as f64 / fps);
    text += &section(
        "Poses",
        poses.iter().map(|(title, pose)| {
            let place =
                if pose.clip.is_empty() { String::new() } else { format!(": `{}` at {:.2} s", pose.clip, pose.time) };
            format!(
                "{title:10}  {}{place}{}",
                pose.database,
                pose.filter.map(|why| format!("; barred, as {why}")).unwrap_or_default()
            )
        }),
    );

    // Databases may have different channels, so rows go by name.
    let mut channels = Vec::<&str>::new();
    let mut features = Vec::<(&str, f32)>::new();
    for (_, pose) in &poses {
        channels.extend(
            pose.channels
                .iter()
                .map(|(name, _)| name.as_str())
                .filter(|name| !channels.contains(name))
                .collect::<Vec<_>>(),
        );
        let is_new = |(label, _): &(&str, f32)| features.iter().all(|(known, _)| known != label);
        features.extend(
            pose.features.iter().map(|(label, query, _)| (label.as_str(), *query)).filter(is_new).collect::<Vec<_>>(),
        );
    }
    let width = features.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    let row = |label: &str, first: &str, cell: &dyn Fn(&Candidate) -> Option<f32>| {
        let cells: String =
            poses.iter().map(|(_, pose)| cell(pose).map_or(format!("{:>11}", "-"), |x| format!("{x:11.3}"))).collect();
        format!("{label:width$}{first}{cells}")
    };
    let titles: String = poses.iter().map(|(title, _)| format!("{title:>11}")).collect();
    let costs = channels
        .iter()
        .map(|name| row(name, "", &|pose| pose.channels.iter().find(|own| own.0 == *name).map(|own| own.1)));
    let totals = [row("bias", "", &|pose| Some(pose.bias)), row("total", "", &|pose| Some(pose.cost))];
    text += &section("Costs", [format!("{:width$}{titles}", "")].into_iter().chain(costs).chain(totals));
    let values = features.iter().map(|(label, query)| {
        row(label, &format!("{query:11.3}"), &|pose| pose.features.iter().find(|own| own.0 == *label).map(|own| own.2))
    });
    text += &section(
        "Features, in metres, radians and seconds",
        [format!("{:width$}{:>11}{titles}", "", "query")].into_iter().chain(values),
    );
    text + &section("Without one of these channels, another pose would have won", search.deciding.clone())
}
