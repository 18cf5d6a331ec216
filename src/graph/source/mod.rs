//! A rig as text: reading, writing, and the rewrites that need no skeleton.

mod assets;
mod budget;
mod check;
mod document;
mod expand;
mod fingerprint;
mod include;
mod mirror;
mod names;
mod paths;
mod qualify;
mod substitute;
mod template;
mod tidy;
mod write;
mod xml;

pub use assets::{Assets, ClipFile, embedded_files};
pub(crate) use assets::{EMBEDDED_PREFIX, Shelf};
pub(crate) use check::{check_attributes, check_element};
pub(crate) use document::Text;
pub use document::{Document, Element};
pub(crate) use expand::expand;
pub(crate) use fingerprint::Fingerprint;
pub use mirror::MirrorMode;
pub(crate) use mirror::Sides;
pub(crate) use names::{model_names, ports};
