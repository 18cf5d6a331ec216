//! A GIF written a frame at a time, each holding only what changed.

use std::io;
use std::io::Write;

use kinerig_anim::CollectVec;

use crate::canvas::{Canvas, distance_squared, to_bytes};
use crate::ground::SKY;
use crate::layout::{Layout, evenly_spaced_times};
use crate::palette::{Palette, TRANSPARENT};

/// Seconds between frames. A GIF counts in hundredths.
const STEP: f64 = 0.05;

pub(crate) fn encode(layout: &Layout, file: &mut dyn Write) -> io::Result<()> {
    let sample = evenly_spaced_times(layout.duration, layout.frames().min(8)).map(|time| layout.start + time);
    let palette = Palette::new(pictures(layout, sample));

    // A slow bake is shown frame by frame.
    let step = STEP.max(layout.duration / (layout.frames().max(2) - 1) as f64);
    let count = ((layout.duration / step).round() as usize).max(1);
    let ticks = |frame: usize| (frame as f64 * step * 100.0).round();
    let mut pictures = pictures(layout, (0..count).map(|frame| layout.start + frame as f64 * step)).peekable();
    let (width, height) = pictures.peek().map_or((0, 0), |first| (first.width, first.height));
    let mut encoder = gif::Encoder::new(file, width as u16, height as u16, palette.colors.as_flattened())
        .map_err(io::Error::other)?;
    encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;

    let mut write =
        |frame: Option<gif::Frame>| frame.map_or(Ok(()), |frame| encoder.write_frame(&frame)).map_err(io::Error::other);
    let mut screen = Screen { palette, shown: vec![TRANSPARENT; width * height], last: None };
    // A frame is written at the next change, when its delay is known.
    let mut pending: Option<gif::Frame> = None;
    for (frame, picture) in pictures.enumerate() {
        let delay = (ticks(frame + 1) - ticks(frame)) as u16;
        match (screen.update(picture), &mut pending) {
            (None, Some(last)) => last.delay = last.delay.saturating_add(delay),
            (change, _) => write(std::mem::replace(&mut pending, change.map(|next| gif::Frame { delay, ..next })))?,
        }
    }
    write(pending)?;
    encoder.into_inner().map(drop).map_err(io::Error::other)
}

/// The pictures at `times`, in order, drawn a few at once so that memory does not grow with their number.
fn pictures(layout: &Layout, mut times: impl Iterator<Item = f64>) -> impl Iterator<Item = Canvas> {
    let threads = std::thread::available_parallelism().map_or(1, |threads| threads.get().min(8));
    let batch = move || {
        std::thread::scope(|scope| {
            let start = |time| (time, std::thread::Builder::new().spawn_scoped(scope, move || layout.picture(time)));
            let started: Vec<_> = times.by_ref().take(threads).map(start).collect_vec();
            let finished = started.into_iter().map(|(time, thread)| match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(_) => layout.picture(time),
            });
            Some(finished.collect_vec()).filter(|batch| !batch.is_empty())
        })
    };
    std::iter::from_fn(batch).flatten()
}

/// What a viewer shows after the frames so far.
struct Screen {
    palette: Palette,
    shown: Vec<u8>,
    /// The rendered picture that `shown` approximates.
    last: Option<Canvas>,
}

impl Screen {
    /// The smallest frame that makes the screen look like `picture`; none if it does already.
    fn update(&mut self, picture: Canvas) -> Option<gif::Frame<'static>> {
        if self.last.as_ref().is_some_and(|last| last.pixels == picture.pixels) {
            return None;
        }
        let width = picture.width;
        let colors = self.palette.colors;
        let error = |index: u8, at: usize| distance_squared(colors[usize::from(index)], picture.pixels[at]);
        let best: Vec<u8> = picture.pixels.iter().map(|&color| self.palette.index(color)).collect_vec();
        let is_close_enough = |index: u8, at: usize| {
            index == best[at]
                || (index != TRANSPARENT && error(index, at) <= error(best[at], at) + color_tolerance(&picture, at))
        };
        let stale =
            (0..best.len()).filter(|&at| !is_close_enough(self.shown[at], at)).map(|at| (at % width, at / width));
        let union = |a: [usize; 4], b: [usize; 4]| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
        let [left, top, right, bottom] = stale.map(|(x, y)| [x, y, x, y]).reduce(union)?;

        let mut indices = Vec::new();
        for at in (top..=bottom).flat_map(|y| y * width + left..=y * width + right) {
            if is_close_enough(self.shown[at], at) {
                indices.push(TRANSPARENT);
            } else {
                self.shown[at] = best[at];
                indices.push(best[at]);
            }
        }
        self.last = Some(picture);
        Some(gif::Frame {
            left: left as u16,
            top: top as u16,
            width: (right + 1 - left) as u16,
            height: (bottom + 1 - top) as u16,
            transparent: Some(TRANSPARENT),
            dispose: gif::DisposalMethod::Keep,
            buffer: indices.into(),
            ..gif::Frame::default()
        })
    }
}

/// The squared error that goes unseen at a pixel: next to none in the pale backdrop, where it would leave ghosts, a few
/// levels in shading, and at an edge as much as moving it by a quarter of a pixel.
fn color_tolerance(picture: &Canvas, at: usize) -> u32 {
    let darkness = u32::from(picture.pixels[at][2].abs_diff(to_bytes(SKY)[2]));
    darkness.min(60) + picture.contrast(at) / 16
}
