//! The plugin's settings, as the loader and the binder use them.

use bevy::prelude::Resource;
use kinerig::{Assets, BindOptions, Conventions, Limits, Registry};

#[derive(Resource, Clone)]
pub(crate) struct Options {
    pub conventions: Conventions,
    pub registry: Registry,
    pub limits: Limits,
    pub recordable: bool,
}

impl Options {
    pub fn bind_options<'a>(&self, files: &'a dyn Assets) -> BindOptions<'a> {
        let mut options = BindOptions::default();
        options.assets = Some(files);
        options.conventions = self.conventions;
        options.registry = self.registry.clone();
        options.limits = self.limits.clone();
        options.recordable = self.recordable;
        options
    }
}
