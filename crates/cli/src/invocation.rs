//! How `batch` and `demo` run other subcommands without depending on the list of them.

use std::ffi::OsString;

use crate::error::CommandResult;
use crate::session::{Report, Session, Settings};

/// The parser of the whole command line.
#[derive(Clone, Copy)]
pub struct CommandParser {
    /// Describes every subcommand and flag.
    pub definition: fn() -> clap::Command,
    /// Parses a command line, whose first word is the program's name.
    pub parse: fn(&[OsString]) -> Result<Invocation, clap::Error>,
}

/// A parsed command line.
pub struct Invocation {
    pub settings: Settings,
    pub run: Subcommand,
}

/// A subcommand with its arguments, ready to run.
type Subcommand = Box<dyn FnOnce(&Session) -> CommandResult<Report>>;
