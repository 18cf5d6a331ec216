//! Why a subcommand failed.

use std::fmt;

use kinerig_anim::Diagnostic;

/// Why a subcommand gave no report.
#[derive(Debug)]
pub enum Error {
    /// The arguments are wrong, for which the command's exit status is 2. `--help` and `--version` also come back as
    /// this, with status 0.
    Usage(clap::Error),
    /// A file or a value could not be used, for which the command's exit status is 1.
    Input(kinerig_anim::Error),
}

pub type CommandResult<T> = Result<T, Error>;

impl Error {
    /// For a subcommand that another one ran, where wrong arguments are the outer one's bad input.
    pub(crate) fn into_input_error(self) -> kinerig_anim::Error {
        match self {
            Self::Usage(usage) => Diagnostic::error(usage_summary(&usage)).into(),
            Self::Input(error) => error,
        }
    }
}

/// The first paragraph of clap's message, on one line and without its `error: `.
pub fn usage_summary(usage: &clap::Error) -> String {
    let text = usage.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    cause.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(usage) => usage.fmt(f),
            Self::Input(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<clap::Error> for Error {
    fn from(usage: clap::Error) -> Self {
        Self::Usage(usage)
    }
}

impl From<kinerig_anim::Error> for Error {
    fn from(error: kinerig_anim::Error) -> Self {
        Self::Input(error)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}
