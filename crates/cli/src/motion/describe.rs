//! Text descriptions of a motion database or a learned model.

use std::path::Path;

use kinerig_anim::Result;
use kinerig_tools::{MotionOptions, build_motion, describe_motion};
use serde_json::Value;

use crate::session::{Report, Session, counted, section};

fn list<'a>(json: &'a Value, key: &str) -> &'a [Value] {
    json[key].as_array().map_or(&[], Vec::as_slice)
}

fn words(json: &Value, key: &str) -> Vec<String> {
    list(json, key).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn number(json: &Value, key: &str) -> f64 {
    json[key].as_f64().unwrap_or(0.0)
}

pub fn headline(json: &Value) -> String {
    let features = counted(list(json, "columns").len(), "feature");
    let size = number(json, "bytes") / 1000.0;
    if json["kind"] == "learned" {
        let error = 100.0 * number(json, "error");
        return format!("a learned model with {features}, in {size:.0} KB; joints are {error:.2} cm off on average");
    }
    format!(
        "a motion database of {}, with {} poses of {features}, in {size:.0} KB",
        counted(list(json, "clips").len(), "clip"),
        json["poses"]
    )
}

fn covered(coverage: &Value) -> Vec<String> {
    let range = |range: &Value| {
        let [low, high] = [0, 1].map(|end| format!("{:.2}", range[end].as_f64().unwrap_or(0.0)));
        if low == high { low } else { format!("{low} to {high}") }
    };
    let direction = |direction: &Value| {
        let speeds: Vec<String> = list(direction, "speeds").iter().map(range).collect();
        let lasting = if direction["steady"] == true { "" } else { ", for a few steps only" };
        format!("{} at {} m/s{lasting}", direction["direction"].as_str().unwrap_or_default(), speeds.join(", "))
    };
    let turns = |pace: &Value| {
        let [left, right] = ["left", "right"].map(|side| number(pace, side));
        format!("turns {} of up to {left:.0}° left and {right:.0}° right", pace["pace"].as_str().unwrap_or_default())
    };
    let idle = Some(number(coverage, "idle")).filter(|&seconds| seconds > 0.0);
    let mut lines = Vec::from_iter(idle.map(|seconds| format!("an idle, for {seconds:.1} s")));
    lines.extend(list(coverage, "directions").iter().map(direction));
    lines.extend(list(coverage, "turns").iter().map(turns));
    lines
}

/// What a build assumed, and what its data covers and lacks.
pub fn summary(json: &Value) -> String {
    let coverage = &json["coverage"];
    let missing = list(coverage, "missing").iter().filter_map(|missing| missing["message"].as_str());
    section("Assumed", words(json, "assumed"))
        + &section("Covered", covered(coverage))
        + &section("Missing", missing.map(str::to_owned))
}

pub fn inspect(path: &Path, session: &Session) -> Result<Report> {
    let json = describe_motion(path, &kinerig_formats::read_bytes(path, &session.limits)?, &session.limits)?;
    session.warn_if_stale(path, &json);
    Ok(report(json))
}

/// What a database XML builds.
pub fn inspect_plan(path: &Path, session: &Session) -> Result<Report> {
    let mut options = MotionOptions::default();
    options.load = session.load_options();
    let built = build_motion(&[path.to_owned()], path, &options)?;
    session.warn(&built.warnings);
    describe_motion(path, &built.bytes, &session.limits).map(report)
}

fn report(json: Value) -> Report {
    let column = |(index, column): (usize, &Value)| {
        let label = column["label"].as_str().unwrap_or_default();
        format!("{index:3}  {label}: mean {:.3}, scale {:.3}", number(column, "mean"), number(column, "scale"))
    };
    let clip = |clip: &Value| {
        let share = |labels: &String| format!("{}%", 100 * labels.matches('1').count() / labels.len());
        let planted: Vec<String> = words(clip, "contacts").iter().map(share).collect();
        format!(
            "{}: {:.2} s{} at {:.2} m/s; {} of {} poses can be chosen{}{}",
            clip["name"].as_str().unwrap_or_default(),
            number(clip, "seconds"),
            if clip["loop"] == true { " loop" } else { "" },
            number(clip, "speed"),
            clip["choosable"],
            clip["poses"],
            if planted.is_empty() { "" } else { "; feet planted " },
            planted.join(", "),
        )
    };
    let mut text = format!("{}\n{}", headline(&json), summary(&json));
    text += &section("Columns", list(&json, "columns").iter().enumerate().map(column));
    text += &section("Clips", list(&json, "clips").iter().map(clip));
    text += &section("Tags", words(&json, "tags"));
    text += &section("It is stale, since these have changed", words(&json, "changed"));
    Report { text, json }
}
