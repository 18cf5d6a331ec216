//! Panels, close-ups and labels arranged into one picture.

use glam::Vec2;
use kinerig_anim::Diagnostic;

use super::{font, shade};
use crate::camera::{Framing, TrackingCamera};
use crate::canvas::Canvas;
use crate::ground::Ground;
use crate::options::{Panel, PictureOptions, View};
use crate::posed_model::PosedModel;
use kinerig_formats::Terrain;

/// Pixels between views.
const DIVIDER: usize = 1;
/// Pixels between panels, and between the pictures of a contact sheet.
const GUTTER: usize = 3;

/// One view's place within a panel.
struct Viewport<'a> {
    view: &'a View,
    camera: TrackingCamera,
    top: usize,
    width: usize,
    height: usize,
}

pub(crate) struct Layout<'a> {
    models: Vec<PosedModel<'a>>,
    /// The main view, then the close-ups.
    viewports: Vec<Viewport<'a>>,
    /// The first time shown, in seconds.
    pub start: f64,
    /// The time from the first picture to the last; 0 if there is only one.
    pub duration: f64,
    floor: f32,
    terrain: Option<&'a Terrain>,
    size: f32,
    shows_colliders: bool,
}

impl<'a> Layout<'a> {
    pub fn new(panels: &[Panel<'a>], options: &'a PictureOptions) -> Result<Self, Diagnostic> {
        /// The most times that are sampled to frame the picture.
        const MAX_SAMPLES: usize = 120;
        let sizes = viewport_sizes(panels.len(), options)?;
        let model = |&panel| PosedModel::new(panel, !options.view.head);
        let models: Vec<PosedModel> = panels.iter().map(model).collect::<Result<_, _>>()?;
        let length = models.iter().filter(|model| model.moves()).map(PosedModel::duration).fold(0.0, f64::max);
        if !length.is_finite() || options.time.is_some_and(|time| !(time.is_finite() && time >= 0.0)) {
            return Err(Diagnostic::error("its time must be finite and not negative"));
        }
        let (start, duration) = options.time.map_or((0.0, length), |time| (time, 0.0));
        // The whole bake is sampled even for a still, so that stills match each other and the animation.
        let times = evenly_spaced_times(length, max_frame_count(&models).min(MAX_SAMPLES)).chain([start]);
        // A slope or stairs are seen from the same side, whichever way the body faces.
        let is_level = options.ground.as_ref().and_then(Terrain::heading).is_none();
        let turned =
            |view: &View| View { yaw: if is_level { models[0].model_yaw(view.yaw) } else { view.yaw }, ..view.clone() };
        let framing = Framing::new(&models, &turned(&options.view), length, times);
        let labelled = panels.iter().any(|panel| !panel.label.is_empty());
        let mut viewports = Vec::new();
        for (view, (top, width, height)) in std::iter::once(&options.view).chain(&options.close_ups).zip(sizes) {
            let reserved = if labelled && viewports.is_empty() { 2.0 * label_height(height) } else { 0.0 };
            let camera = framing.tracking_camera(&turned(view), Vec2::new(width as f32, height as f32), reserved)?;
            viewports.push(Viewport { view, camera, top, width, height });
        }
        let floor = framing.floor;
        let size = framing.size;
        Ok(Self {
            models,
            viewports,
            start,
            duration,
            floor,
            terrain: options.ground.as_ref(),
            size,
            shows_colliders: options.colliders,
        })
    }

    /// The number of frames in the longest bake.
    pub fn frames(&self) -> usize {
        max_frame_count(&self.models)
    }

    /// All panels at one time.
    pub fn picture(&self, time: f64) -> Canvas {
        let main = &self.viewports[0];
        let beside = self.viewports.get(1).map_or(0, |close_up| close_up.width + DIVIDER);
        let panel_stride = main.width + beside + GUTTER;
        let mut canvas = Canvas::new(panel_stride * self.models.len() - GUTTER, main.height);
        let label_height = label_height(main.height);
        for (index, model) in self.models.iter().enumerate() {
            let mut geometry = model.geometry(time);
            if self.shows_colliders {
                geometry.wireframes = model.wireframes(time, 0.3 * self.size);
            }
            let ground = Ground::new(&geometry, self.floor, self.terrain, self.size);
            // The close-ups of a pair of panels meet in the middle, where they are easy to compare.
            let (main_left, close_up_left) = if index % 2 == 0 { (0, main.width + DIVIDER) } else { (beside, 0) };
            for (number, viewport) in self.viewports.iter().enumerate() {
                let ground = (number == 0 || self.terrain.is_some()).then_some(&ground);
                let mut part =
                    shade::render(&geometry, ground, &viewport.camera.at(time), viewport.width, viewport.height);
                let baseline = viewport.height as f32 - 0.6 * label_height;
                font::write(&mut part, &viewport.view.caption, 0.0, baseline, 0.75 * label_height);
                if number == 0 {
                    font::write(&mut part, model.panel.label, 0.5, 2.0 * label_height, label_height);
                }
                canvas.paste(
                    &part,
                    index * panel_stride + if number == 0 { main_left } else { close_up_left },
                    viewport.top,
                );
            }
        }
        canvas
    }

    /// Rows of pictures at evenly spaced times, each with its time; or a single picture if nothing moves.
    pub fn contact_sheet(&self) -> Canvas {
        if self.duration == 0.0 {
            return self.picture(self.start);
        }
        let count = self.frames().min(6);
        let is_narrow = self.models.len() == 1 && self.viewports.len() == 1 && count != 4;
        let columns = count.min(if is_narrow { 3 } else { 2 });
        let mut contact_sheet = None;
        for (index, time) in evenly_spaced_times(self.duration, count).enumerate() {
            let mut picture = self.picture(time);
            let across = picture.width + GUTTER;
            let down = picture.height + GUTTER;
            let bottom = picture.height as f32;
            let height = 0.75 * label_height(picture.height);
            font::write(&mut picture, &format!("{time:.2} s"), 1.0, bottom - 0.8 * height, height);
            let blank = || Canvas::new(columns * across - GUTTER, count.div_ceil(columns) * down - GUTTER);
            contact_sheet.get_or_insert_with(blank).paste(&picture, index % columns * across, index / columns * down);
        }
        contact_sheet.unwrap_or_else(|| self.picture(self.start))
    }
}

/// `count` times from 0 to `duration`; only the first if they would all be equal.
pub(crate) fn evenly_spaced_times(duration: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..if duration > 0.0 { count } else { 1 }).map(move |k| duration * k as f64 / (count.max(2) - 1) as f64)
}

fn max_frame_count(models: &[PosedModel]) -> usize {
    models.iter().map(|model| model.panel.bake.frames.len()).max().unwrap_or(1)
}

fn label_height(panel_height: usize) -> f32 {
    (panel_height as f32 / 38.0).max(9.0).round()
}

/// The top, width and height of the main view and of each close-up.
fn viewport_sizes(panels: usize, options: &PictureOptions) -> Result<Vec<(usize, usize, usize)>, Diagnostic> {
    const SIDES: std::ops::RangeInclusive<usize> = 16..=4096;
    const WIDEST: usize = 8192;
    let width = options.width as usize;
    let height = options.height as usize;
    let close_ups = options.close_ups.len();
    let side = height.checked_div(close_ups).unwrap_or(0);
    let cause = if panels == 0 {
        "it has no panel".to_owned()
    } else if !(SIDES.contains(&width) && SIDES.contains(&height)) {
        format!("its size is {width} × {height} pixels, but each side must be from 16 to 4096")
    } else if close_ups > 0 && !SIDES.contains(&side) {
        format!("{close_ups} close-ups do not fit in a height of {height} pixels")
    } else if panels.saturating_mul(width + side) > WIDEST {
        format!("its {panels} panels together are wider than {WIDEST} pixels")
    } else {
        let top = |index: usize| index * (height + DIVIDER) / close_ups;
        let stacked = (0..close_ups).map(|index| (top(index), side, top(index + 1) - top(index) - DIVIDER));
        return Ok(std::iter::once((0, width, height)).chain(stacked).collect());
    };
    Err(Diagnostic::error(cause))
}
