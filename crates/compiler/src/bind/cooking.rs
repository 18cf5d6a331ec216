//! What binding takes from a cooked file, and what it keeps for one.

use std::sync::PoisonError;

use kinerig_playback::storage::{Reader, Writer};

use super::context::Context;
use crate::cooked::{Section, SectionKey};

impl Context<'_> {
    /// Whether the rig's files come from a cooked one.
    pub fn is_cooked(&self) -> bool {
        self.binder.settings.cooked.is_some()
    }

    /// The cache with this key, from an earlier bind of the same cooked file, or else from that file.
    pub fn cached(&self, key: &SectionKey) -> Option<Reader> {
        let settings = self.binder.settings;
        let made = settings.made?.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = made.iter().find(|section| section.key == *key).map(|section| &section.bytes);
        Some(Reader::new(bytes.or_else(|| settings.cooked?.section(key))?.clone()))
    }

    /// Keeps what `write` writes, if the rig is cooked or being cooked, and gives a reader of that.
    pub fn keep_section(&self, key: &SectionKey, write: &dyn Fn(&mut Writer)) -> Option<Reader> {
        let made = self.binder.settings.made?;
        let mut out = Writer::default();
        write(&mut out);
        let bytes = out.into_bytes();
        made.lock().unwrap_or_else(PoisonError::into_inner).push(Section { key: key.clone(), bytes: bytes.clone() });
        Some(Reader::new(bytes))
    }
}
