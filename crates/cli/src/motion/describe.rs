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

pub fn assumptions(json: &Value) -> String {
    section("Assumed", words(json, "assumed"))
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
    let mut text = format!("{}\n{}", headline(&json), assumptions(&json));
    text += &section("Columns", list(&json, "columns").iter().enumerate().map(column));
    text += &section("Clips", list(&json, "clips").iter().map(clip));
    text += &section("Tags", words(&json, "tags"));
    text += &section("It is stale, since these have changed", words(&json, "changed"));
    Report { text, json }
}
