//! The library's entry point.
#![allow(unsafe_code)]

use godot::init::InitStage;
use godot::prelude::*;

use crate::loader;

struct Extension;

// SAFETY: this is the library's only entry point.
#[gdextension]
unsafe impl ExtensionLibrary for Extension {
    fn on_stage_init(stage: InitStage) {
        if stage == InitStage::Scene {
            loader::register();
        }
    }

    fn on_stage_deinit(stage: InitStage) {
        if stage == InitStage::Scene {
            loader::unregister();
        }
    }
}
