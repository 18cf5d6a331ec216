//! How `batch` and `demo` run other subcommands without depending on the list of them.

use std::ffi::OsStr;

use crate::error::CommandResult;
use crate::session::{Report, Session, Settings};

/// The parser of the whole command line.
#[derive(Clone, Copy)]
pub struct CommandParser {
    /// Describes every subcommand and flag.
    pub definition: fn() -> clap::Command,
    pub from_matches: fn(&mut clap::ArgMatches) -> Result<Invocation, clap::Error>,
}

impl CommandParser {
    /// Parses a command line, whose first word is the program's name. `commands` is the definition, which is slow to
    /// make.
    pub fn parse_with(
        self,
        commands: &mut clap::Command,
        line: &[impl AsRef<OsStr>],
    ) -> Result<Invocation, clap::Error> {
        (self.from_matches)(&mut commands.try_get_matches_from_mut(line)?)
    }
}

/// A parsed command line.
pub struct Invocation {
    pub settings: Settings,
    pub run: Subcommand,
}

/// A subcommand with its arguments, ready to run.
type Subcommand = Box<dyn FnOnce(&Session) -> CommandResult<Report>>;
