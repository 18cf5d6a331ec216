//! Opens the editor's window.

use std::process::ExitCode;

use clap::Parser;
use eframe::egui::{Ui, ViewportBuilder};
use kinerig_editor::{Editor, Launch};

struct Window(Editor);

impl eframe::App for Window {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.0.show(ui);
    }
}

fn run() -> Result<(), String> {
    let editor = Editor::new(&Launch::parse()).map_err(|error| error.to_string())?;
    let viewport = ViewportBuilder::default().with_inner_size([1600.0, 960.0]).with_min_inner_size([1000.0, 640.0]);
    let options = eframe::NativeOptions { viewport, depth_buffer: 24, multisampling: 4, ..Default::default() };
    eframe::run_native("Kinerig", options, Box::new(|_| Ok(Box::new(Window(editor)))))
        .map_err(|error| format!("error: cannot open a window with OpenGL 3: {error}"))
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
