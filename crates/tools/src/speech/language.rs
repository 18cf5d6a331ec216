//! The languages that speech can be aligned in.

use kinerig_anim::{Diagnostic, Result};

/// A language whose text can be aligned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// `en`
    #[default]
    English,
    /// `ja`
    Japanese,
    /// `fr`
    French,
    /// `de`
    German,
}

impl Language {
    pub(crate) fn code(self) -> &'static str {
        ["en", "ja", "fr", "de"][self as usize]
    }
}

impl std::str::FromStr for Language {
    type Err = Diagnostic;

    /// `en`, `ja`, `fr` or `de`.
    fn from_str(code: &str) -> Result<Self, Diagnostic> {
        let found =
            [Self::English, Self::Japanese, Self::French, Self::German].into_iter().find(|known| known.code() == code);
        found.ok_or_else(|| {
            Diagnostic::error(format!("no language `{code}`")).with_help("it is one of en, ja, fr and de")
        })
    }
}
