//! Parsers for the values of flags. Their errors are bad usage.

use std::path::{Path, PathBuf};

use kinerig_anim::Limits;
use kinerig_tools::parse_value;

use crate::paths::is_model_path;

pub type Parsed<T> = Result<T, String>;

/// A unit of length.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LengthUnit {
    M,
    Cm,
    Mm,
    In,
}

impl LengthUnit {
    pub fn metres(self) -> f32 {
        match self {
            Self::M => 1.0,
            Self::Cm => 0.01,
            Self::Mm => 0.001,
            Self::In => 0.0254,
        }
    }
}

/// What every command that computes at length takes.
#[derive(clap::Args)]
pub struct Compute {
    /// The most threads to use. Results do not depend on it
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: u16,
    /// The number from which all randomness follows
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

pub fn assignment(text: &str) -> Parsed<(String, String)> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    if name.trim().is_empty() || value.trim().is_empty() {
        return Err("expected NAME=VALUE, with neither empty".to_owned());
    }
    Ok((name.trim().trim_matches('`').to_owned(), value.to_owned()))
}

fn finite(text: &str) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| "expected a number such as `2` or `0.5`".to_owned())
}

pub fn positive(text: &str) -> Parsed<f64> {
    Some(finite(text)?).filter(|number| *number > 0.0).ok_or_else(|| "it must be more than 0".to_owned())
}

/// `1.5`, `1.5s` or `1500ms`.
pub fn seconds(text: &str) -> Parsed<f64> {
    let seconds = match text.strip_suffix("ms") {
        Some(number) => finite(number)? / 1000.0,
        None => finite(text.strip_suffix('s').unwrap_or(text))?,
    };
    Some(seconds).filter(|seconds| *seconds >= 0.0).ok_or_else(|| "it cannot be negative".to_owned())
}

/// Radians, from `30` or `30deg`.
pub fn degrees(text: &str) -> Parsed<f32> {
    Ok(finite(text.strip_suffix("deg").unwrap_or(text))?.to_radians() as f32)
}

/// Metres, from `0.2` or `20cm`.
pub fn length(text: &str) -> Parsed<f32> {
    match parse_value(text, &Limits::default()) {
        Ok(kinerig_anim::Value::Float(metres)) if metres > 0.0 => Ok(metres),
        _ => Err("expected a length such as `20cm`".to_owned()),
    }
}

/// `7` or `0-99`, as its first and last number.
pub fn range(text: &str) -> Parsed<(usize, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.trim().parse().ok().zip(last.trim().parse().ok()).filter(|(first, last)| first <= last);
    ends.ok_or_else(|| "expected a number, or a range such as `0-99`".to_owned())
}

/// `640x480`, or `640` for a square.
pub fn size(text: &str) -> Parsed<(u32, u32)> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    let side = |text: &str| text.parse().ok().filter(|side| (16..=4096).contains(side));
    side(width).zip(side(height)).ok_or_else(|| "expected WIDTHxHEIGHT, each from 16 to 4096".to_owned())
}

/// A path's extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A parser for a path whose extension chooses a format.
pub fn path_ending(extensions: &'static [&'static str]) -> impl Fn(&str) -> Parsed<PathBuf> + Clone {
    move |text| {
        let known = Some(PathBuf::from(text)).filter(|path| extensions.contains(&extension(path).as_str()));
        known.ok_or_else(|| format!("the extension chooses the format, and is one of .{}", extensions.join(" .")))
    }
}

/// A path that is not named like a model.
pub fn rig_path(text: &str) -> Parsed<PathBuf> {
    let path = Some(PathBuf::from(text)).filter(|path| !is_model_path(path));
    path.ok_or_else(|| "this command writes a rig's XML; `kinerig run --embed` stores a rig in a GLB".to_owned())
}

/// The name of one of the [`Limits`], with its new value.
#[derive(Clone)]
pub struct Limit(String, usize);

impl Limit {
    pub fn parse(text: &str) -> Parsed<Self> {
        let (name, number) = assignment(text)?;
        Limits::default().by_name(&name)?;
        Ok(Self(name, number.replace('_', "").parse().map_err(|_| format!("`{number}` is no whole number"))?))
    }

    pub fn apply(&self, limits: &mut Limits) {
        limits.by_name(&self.0).into_iter().for_each(|field| *field = self.1);
    }
}
