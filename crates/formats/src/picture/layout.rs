//! Panels, close-ups and labels arranged into one picture.

use glam::Vec2;
use kinerig_anim::Diagnostic;

use super::camera::{Shot, Survey};
use super::canvas::Canvas;
use super::ground::Ground;
use super::options::{Panel, PictureOptions, View};
use super::posed_model::PosedModel;
use super::{font, shade};
use crate::terrain::Terrain;

/// Pixels between views.
const RULE: usize = 1;
/// Pixels between panels, and between the moments of a sheet.
const GUTTER: usize = 3;

/// One view's place within a panel.
struct Window<'a> {
    view: &'a View,
    shot: Shot,
    top: usize,
    width: usize,
    height: usize,
}

pub(super) struct Layout<'a> {
    subjects: Vec<PosedModel<'a>>,
    /// The main view, then the close-ups.
    windows: Vec<Window<'a>>,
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
        /// Moments that the framing looks at.
        const SURVEYED: usize = 120;
        let sizes = window_sizes(panels.len(), options)?;
        let subject = |&panel| PosedModel::new(panel, !options.view.head);
        let subjects: Vec<PosedModel> = panels.iter().map(subject).collect::<Result<_, _>>()?;
        let length = subjects.iter().filter(|subject| subject.moves()).map(PosedModel::duration).fold(0.0, f64::max);
        if !length.is_finite() || options.time.is_some_and(|time| !(time.is_finite() && time >= 0.0)) {
            return Err(Diagnostic::error("its time must be finite and not negative"));
        }
        let (start, duration) = options.time.map_or((0.0, length), |time| (time, 0.0));
        // The whole bake is surveyed even for a still, so that stills match each other and the animation.
        let times = evenly(length, most_frames(&subjects).min(SURVEYED)).chain([start]);
        let survey = Survey::new(&subjects, &options.view, length, times);
        let labelled = panels.iter().any(|panel| !panel.label.is_empty());
        let mut windows = Vec::new();
        for (view, (top, width, height)) in std::iter::once(&options.view).chain(&options.close_ups).zip(sizes) {
            let reserved = if labelled && windows.is_empty() { 2.0 * label_height(height) } else { 0.0 };
            let shot = survey.shot(view, Vec2::new(width as f32, height as f32), reserved)?;
            windows.push(Window { view, shot, top, width, height });
        }
        let floor = survey.floor;
        let size = survey.size;
        Ok(Self {
            subjects,
            windows,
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
        most_frames(&self.subjects)
    }

    /// All panels at one time.
    pub fn picture(&self, time: f64) -> Canvas {
        let main = &self.windows[0];
        let beside = self.windows.get(1).map_or(0, |close_up| close_up.width + RULE);
        let pitch = main.width + beside + GUTTER;
        let mut canvas = Canvas::new(pitch * self.subjects.len() - GUTTER, main.height);
        let label_height = label_height(main.height);
        for (index, subject) in self.subjects.iter().enumerate() {
            let mut shape = subject.shape(time);
            if self.shows_colliders {
                shape.wires = subject.wires(time, 0.3 * self.size);
            }
            let ground = Ground::new(&shape, self.floor, self.terrain, self.size);
            // The close-ups of a pair of panels meet in the middle, where they are easy to compare.
            let (main_left, close_up_left) = if index % 2 == 0 { (0, main.width + RULE) } else { (beside, 0) };
            for (number, window) in self.windows.iter().enumerate() {
                let ground = (number == 0 || self.terrain.is_some()).then_some(&ground);
                let mut part = shade::render(&shape, ground, &window.shot.camera(time), window.width, window.height);
                let baseline = window.height as f32 - 0.6 * label_height;
                font::write(&mut part, &window.view.caption, 0.0, baseline, 0.75 * label_height);
                if number == 0 {
                    font::write(&mut part, subject.panel.label, 0.5, 2.0 * label_height, label_height);
                }
                canvas.paste(&part, index * pitch + if number == 0 { main_left } else { close_up_left }, window.top);
            }
        }
        canvas
    }

    /// Evenly spaced moments in rows, each with its time; or the only one.
    pub fn sheet(&self) -> Canvas {
        if self.duration == 0.0 {
            return self.picture(self.start);
        }
        let count = self.frames().min(6);
        let is_narrow = self.subjects.len() == 1 && self.windows.len() == 1 && count != 4;
        let columns = count.min(if is_narrow { 3 } else { 2 });
        let mut sheet = None;
        for (index, time) in evenly(self.duration, count).enumerate() {
            let mut picture = self.picture(time);
            let across = picture.width + GUTTER;
            let down = picture.height + GUTTER;
            let bottom = picture.height as f32;
            let height = 0.75 * label_height(picture.height);
            font::write(&mut picture, &format!("{time:.2} s"), 1.0, bottom - 0.8 * height, height);
            let blank = || Canvas::new(columns * across - GUTTER, count.div_ceil(columns) * down - GUTTER);
            sheet.get_or_insert_with(blank).paste(&picture, index % columns * across, index / columns * down);
        }
        sheet.unwrap_or_else(|| self.picture(self.start))
    }
}

/// `count` times from 0 to `duration`; only the first if they would all be equal.
pub(super) fn evenly(duration: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..if duration > 0.0 { count } else { 1 }).map(move |k| duration * k as f64 / (count.max(2) - 1) as f64)
}

fn most_frames(subjects: &[PosedModel]) -> usize {
    subjects.iter().map(|subject| subject.panel.bake.frames.len()).max().unwrap_or(1)
}

fn label_height(panel_height: usize) -> f32 {
    (panel_height as f32 / 38.0).max(9.0).round()
}

/// The top, width and height of the main view and of each close-up.
fn window_sizes(panels: usize, options: &PictureOptions) -> Result<Vec<(usize, usize, usize)>, Diagnostic> {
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
        let top = |index: usize| index * (height + RULE) / close_ups;
        let stacked = (0..close_ups).map(|index| (top(index), side, top(index + 1) - top(index) - RULE));
        return Ok(std::iter::once((0, width, height)).chain(stacked).collect());
    };
    Err(Diagnostic::error(cause))
}
