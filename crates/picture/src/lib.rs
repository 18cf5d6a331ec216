//! Pictures of bakes, drawn without a GPU or a window.

mod animation;
mod bones;
mod bounds;
mod camera;
mod canvas;
mod font;
mod geometry;
mod ground;
mod layout;
mod options;
mod palette;
mod posed_model;
mod raster;
mod shade;
mod terrain_mesh;
mod wireframe;

use std::path::Path;

use kinerig_anim::{Diagnostic, Result};

use kinerig_formats::write_whole;
use layout::Layout;
pub use options::{Panel, PictureOptions, View};

/// Writes a looping GIF that plays the panels at their true speed, at up to 20 frames a second.
pub fn write_gif(path: &Path, panels: &[Panel], options: &PictureOptions) -> Result<()> {
    let layout = Layout::new(panels, options).map_err(|cause| picture_error(path, cause))?;
    write_whole(path, |file| animation::encode(&layout, file))
}

/// Writes a PNG of the panels at [`PictureOptions::time`]; without one, a sheet of evenly spaced moments, or a single
/// picture if nothing moves.
pub fn write_png(path: &Path, panels: &[Panel], options: &PictureOptions) -> Result<()> {
    let bytes = png_bytes(panels, options).map_err(|cause| picture_error(path, cause))?;
    write_whole(path, |file| file.write_all(&bytes))
}

/// The bytes of the PNG that [`write_png`] writes.
pub fn png_bytes(panels: &[Panel], options: &PictureOptions) -> Result<Vec<u8>, Diagnostic> {
    let contact_sheet = Layout::new(panels, options)?.contact_sheet();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, contact_sheet.width as u32, contact_sheet.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let written =
        encoder.write_header().and_then(|mut writer| writer.write_image_data(contact_sheet.pixels.as_flattened()));
    written.map_err(|error| Diagnostic::error(error.to_string()))?;
    Ok(bytes)
}

fn picture_error(path: &Path, mut cause: Diagnostic) -> Diagnostic {
    cause.message.insert_str(0, "cannot draw the picture: ");
    cause.in_file(path.display())
}
