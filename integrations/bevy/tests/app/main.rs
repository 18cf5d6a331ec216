//! The plugin in a headless app.

mod allocation;
mod clips;
mod controls;
mod crowds;
mod fixture;
mod game;
mod pose;
mod reload;
mod scenes;
