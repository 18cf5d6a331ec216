//! The joints that tracks move, and lists of names for messages.

use crate::clip::{Track, TrackTarget};

pub(super) fn joint_of(track: &Track) -> Option<usize> {
    match *track.target() {
        TrackTarget::Translation(joint) | TrackTarget::Rotation(joint) | TrackTarget::Scale(joint) => Some(joint),
        TrackTarget::Morph(_) | TrackTarget::Curve(_) => None,
    }
}

/// The first few of some names, for a message.
pub(super) fn name_list(names: &[&str]) -> String {
    const SHOWN: usize = 3;
    let shown = format!("`{}`", names[..names.len().min(SHOWN)].join("`, `"));
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}
