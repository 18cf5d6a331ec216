//! The `kinerig` command as a library. It returns every error and never exits the process, so that Python can call it.

mod audit;
mod batch;
mod bench;
mod check;
mod convert;
mod cook;
mod decompose;
mod demo;
mod error;
mod expr;
mod flags;
mod graph;
mod helpers;
mod inputs;
mod inspect;
mod invocation;
mod mirror;
mod motion;
mod ops;
mod paths;
mod recording;
mod run;
mod session;
mod setup;
mod speech;
#[cfg(test)]
mod tests;
mod verify;
#[cfg(any(windows, test))]
mod wildcards;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use error::CommandResult;
use invocation::{CommandParser, Invocation};
use session::{Report, Session, Settings};

pub use error::Error;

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
    Setup(setup::Args),
    Run(Box<run::Args>),
    Cook(cook::Args),
    Check(check::Args),
    Audit(Box<audit::Args>),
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
    fn run(self, session: &Session) -> CommandResult<Report> {
        Ok(match self {
            Self::Demo(args) => args.run(PARSER, session)?,
            Self::Setup(args) => args.run(session)?,
            Self::Run(args) => args.run(session)?,
            Self::Cook(args) => args.run(session)?,
            Self::Check(args) => args.run(session)?,
            Self::Audit(args) => args.run(session)?,
            Self::Inspect(args) => args.run(session)?,
            Self::Ops(args) => args.run(session)?,
            Self::Expr(args) => args.run(session)?,
            Self::Bench(args) => args.run(session)?,
            Self::Graph(args) => args.run(session)?,
            Self::Convert(args) => args.run(session)?,
            Self::Mirror(args) => args.run(session)?,
            Self::Verify(args) => args.run(session)?,
            Self::Decompose(args) => args.run(session)?,
            Self::Helpers(args) => args.run(session)?,
            Self::Motion(args) => args.run(session)?,
            Self::Speech(args) => args.run(session)?,
            Self::SpeechTrain(args) => args.run(session)?,
            Self::Batch(args) => args.run(PARSER, session)?,
        })
    }
}

const PARSER: CommandParser = CommandParser { definition: Arguments::command, from_matches };

fn from_matches(matches: &mut clap::ArgMatches) -> Result<Invocation, clap::Error> {
    let Arguments { command, settings } = Arguments::from_arg_matches_mut(matches)?;
    Ok(Invocation { settings, run: Box::new(|session| command.run(session)) })
}

/// Runs a command line, whose first word is the program's name. Prints its output, and returns its exit status.
pub fn main(line: impl IntoIterator<Item = OsString>) -> u8 {
    #[cfg(windows)]
    let line = line.into_iter().flat_map(wildcards::expand);
    run_and_print(line).unwrap_or_else(|usage| {
        let _ = usage.print();
        usage.exit_code() as u8
    })
}

fn run_and_print(line: impl IntoIterator<Item = OsString>) -> Result<u8, clap::Error> {
    let Arguments { command, settings } = Arguments::try_parse_from(line)?;
    let session = Session::new(settings, false);
    match command.run(&session) {
        Ok(report) => Ok(session.finish(Ok(report))),
        Err(Error::Input(error)) => Ok(session.finish(Err(error))),
        Err(Error::Usage(usage)) => Err(usage),
    }
}

/// Runs a command line without printing anything, and returns the object that `--json` would print.
pub fn report(line: impl IntoIterator<Item = OsString>) -> Result<serde_json::Value, Error> {
    let Arguments { command, settings } = Arguments::try_parse_from(line)?;
    let session = Session::new(settings, true);
    let report = command.run(&session)?;
    Ok(session.finish_json(report.json, true))
}
