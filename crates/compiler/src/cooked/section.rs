//! The parts of a cooked file, and the keys by which binding finds them.

use std::fmt::Write;

use bytes::Bytes;
use kinerig_anim::{Interpolation, Skeleton, TrackTarget};
use kinerig_math::hash;
use kinerig_playback::ClipSettings;

/// Starts the key of each cache. Raise the number with any change to how a cache is derived or laid out.
const CACHE_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/1 ");
/// Starts the last part of a clip's key.
const ERROR_MARK: &str = "error=";

/// A file stores its index in [`SectionKind::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SectionKind {
    /// The rig's own text.
    Rig,
    /// A file that the rig names, as it was.
    File,
    /// A compressed clip.
    Clip,
    /// What one release derives from a file. Another ignores it.
    Cache,
}

impl SectionKind {
    pub(super) const ALL: [Self; 4] = [Self::Rig, Self::File, Self::Clip, Self::Cache];
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionKey {
    pub kind: SectionKind,
    /// The file that it is or was made from, relative to the rig. Empty for a clip of the model or of a set.
    pub path: String,
    /// A clip's name, if the rig states one.
    pub name: String,
    /// How it was made. Stored files hold this text, so its rules never change.
    pub settings: String,
}

#[derive(Clone)]
pub struct Section {
    pub key: SectionKey,
    pub bytes: Bytes,
}

impl SectionKey {
    pub fn new(kind: SectionKind, path: &str) -> Self {
        Self { kind, path: path.to_owned(), name: String::new(), settings: String::new() }
    }

    pub(crate) fn cache(path: &str, settings: &str) -> Self {
        Self { settings: format!("{CACHE_VERSION}{settings}"), ..Self::new(SectionKind::Cache, path) }
    }

    /// `unit` is that of the clip's file, if the rig states it.
    pub fn clip(
        path: &str,
        name: Option<&str>,
        unit: Option<f32>,
        settings: &ClipSettings,
        skeleton: &Skeleton,
    ) -> Self {
        let mut text = String::new();
        let mut number = |name: &str, value: Option<f32>| value.map(|value| write!(text, "{name}={value} "));
        number("unit", unit);
        number("from", Some(settings.from).filter(|&from| from != 0.0));
        number("to", settings.to);
        let flags = [
            ("loop ", settings.is_loop),
            ("mirrored ", settings.is_mirrored),
            ("root-motion ", settings.root.is_some()),
            ("root-height ", settings.root.is_some_and(|root| root.has_height)),
        ];
        text.extend(flags.iter().filter(|flag| flag.1).map(|flag| flag.0));
        if let Some(joint) = settings.root.and_then(|root| root.joint) {
            text += &format!("root={} ", skeleton.joints()[joint].name);
        }
        for curve in &settings.curves {
            let TrackTarget::Curve(name) = curve.target() else { continue };
            let is_step = curve.interpolation() == Interpolation::Step;
            let keys = [curve.times(), curve.values(), &[is_step.into()]].concat();
            text += &format!("curve={name}:{:x} ", hash(bytemuck::cast_slice(&keys)));
        }
        text += &format!("{ERROR_MARK}{}", settings.error);
        Self { name: name.unwrap_or_default().to_owned(), settings: text, ..Self::new(SectionKind::Clip, path) }
    }

    /// The key of a clip without its error bound, whose default another release may change.
    pub(super) fn without_error(&self) -> Self {
        let end = self.settings.rfind(ERROR_MARK).map_or(0, |start| start + ERROR_MARK.len());
        Self { settings: self.settings[..end].to_owned(), ..self.clone() }
    }

    /// Whether it is a cache that another release made.
    pub fn is_stale(&self) -> bool {
        self.kind == SectionKind::Cache && !self.settings.starts_with(CACHE_VERSION)
    }
}
