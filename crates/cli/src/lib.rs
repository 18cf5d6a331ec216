//! The command line, and its subcommands.

mod batch;
mod bench;
mod check;
mod convert;
mod decompose;
mod demo;
mod expr;
mod flags;
mod graph;
mod helpers;
mod inputs;
mod inspect;
mod jobs;
mod mirror;
mod motion;
mod ops;
mod paths;
mod recording;
mod run;
mod session;
mod speech;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

use session::{Report, Session, Settings};

/// Runs, checks and converts character rigs.
///
/// The exit status is 0 for success, 1 for bad input or a failed check, and 2 for bad usage.
#[derive(Parser)]
#[command(name = "kinerig", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Run(Box<run::Args>),
    Check(check::Args),
    Inspect(inspect::Args),
    Ops(ops::Args),
    Expr(expr::Args),
    Bench(bench::Args),
    Graph(graph::Args),
    Convert(convert::Args),
    Mirror(mirror::Args),
    Verify(verify::Args),
    Decompose(decompose::Args),
    Helpers(Box<helpers::Args>),
    #[command(subcommand)]
    Motion(motion::Args),
    Speech(Box<speech::Args>),
    SpeechTrain(speech::TrainArgs),
    Batch(batch::Args),
}

impl Command {
    fn run(self, session: &Session) -> kinerig_anim::Result<Report> {
        match self {
            Self::Demo(args) => args.run(session),
            Self::Run(args) => args.run(session),
            Self::Check(args) => args.run(session),
            Self::Inspect(args) => args.run(session),
            Self::Ops(args) => args.run(session),
            Self::Expr(args) => args.run(session),
            Self::Bench(args) => args.run(session),
            Self::Graph(args) => args.run(session),
            Self::Convert(args) => args.run(session),
            Self::Mirror(args) => args.run(session),
            Self::Verify(args) => args.run(session),
            Self::Decompose(args) => args.run(session),
            Self::Helpers(args) => args.run(session),
            Self::Motion(args) => args.run(session),
            Self::Speech(args) => args.run(session),
            Self::SpeechTrain(args) => args.run(session),
            Self::Batch(args) => args.run(session),
        }
    }
}

/// Runs one subcommand as part of another.
fn run_line(words: impl Iterator<Item = PathBuf>, session: &Session) -> kinerig_anim::Result<Report> {
    let parsed = Arguments::try_parse_from(std::iter::once("kinerig".into()).chain(words));
    parsed.map_err(|usage| kinerig_anim::Diagnostic::error(usage.to_string()))?.command.run(session)
}

/// Gives the exit status.
pub fn main(line: impl IntoIterator<Item = OsString>) -> u8 {
    match Arguments::try_parse_from(line) {
        Ok(Arguments { command, settings }) => {
            let session = Session::new(settings, false);
            session.finish(command.run(&session))
        }
        Err(usage) => {
            let _ = usage.print();
            usage.exit_code() as u8
        }
    }
}

/// Prints nothing, and gives what `--json` would.
#[allow(dead_code, reason = "only the Python package calls it")]
pub fn report(line: Vec<OsString>) -> Result<kinerig_anim::Result<serde_json::Value>, clap::Error> {
    let Arguments { command, settings } = Arguments::try_parse_from(line)?;
    let session = Session::new(settings, true);
    Ok(command.run(&session).map(|report| session.completed(report.json, true)))
}
