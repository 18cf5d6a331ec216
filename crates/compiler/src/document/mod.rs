//! A rig as text: reading, writing, and the rewrites that need no skeleton.

mod budget;
mod check;
mod element;
mod expand;
mod fingerprint;
mod include;
mod mirror;
mod names;
mod overrides;
mod paths;
mod qualify;
mod selector;
mod substitute;
mod template;
mod tidy;
mod unpack;
mod version;
mod write;
mod xml;

pub(crate) use check::{check_attributes, check_element};
pub use element::{Document, Element, Text};
pub(crate) use expand::expand;
pub(crate) use fingerprint::Fingerprint;
pub use mirror::MirrorMode;
pub use mirror::sides::Sides;
pub(crate) use names::{model_names, ports};
