//! Values over time.

use eframe::egui::{Color32, Id, RichText, ScrollArea, Ui};
use egui_plot::{Line, Plot, VLine};
use kinerig::Unit;

use super::table::cell;
use crate::model::{Command, EditorState, Probe};
use crate::ui::style;

/// The points of a line beyond which only its peaks and troughs are drawn.
const MAX_POINTS: usize = 2000;

fn decimate(points: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    if points.len() <= MAX_POINTS {
        return points;
    }
    let extremes = points.chunks(2 * points.len() / MAX_POINTS).flat_map(|chunk| {
        let pick = |sign: f64| {
            chunk.iter().copied().max_by(|a, b| (sign * a[1]).total_cmp(&(sign * b[1]))).unwrap_or_default()
        };
        let low = pick(-1.0);
        let high = pick(1.0);
        if low[0] <= high[0] { [low, high] } else { [high, low] }
    });
    extremes.collect()
}

/// One for each component.
fn lines(state: &EditorState, probe: &Probe, unit: Unit) -> Vec<Vec<[f64; 2]>> {
    let mut lines = vec![Vec::new(); 3];
    for (summary, value) in state.playback.summaries().zip(state.playback.track(probe)) {
        let numbers = value.map(|value| style::components(value, unit).0).unwrap_or_default();
        lines
            .iter_mut()
            .zip(numbers)
            .filter(|(_, y)| y.is_finite())
            .for_each(|(line, y)| line.push([summary.time, y.into()]));
    }
    lines.into_iter().filter(|line| !line.is_empty()).map(decimate).collect()
}

pub fn show(ui: &mut Ui, state: &EditorState) {
    let playback = &state.playback;
    if playback.plotted.is_empty() {
        ui.label(style::faint(
            "Press 📈 beside an input, a port or a value to plot it, from the oldest frame that is kept.",
        ));
    }
    ScrollArea::vertical().id_salt("plots").auto_shrink(false).show(ui, |ui| {
        let height = (ui.available_height() / playback.plotted.len() as f32 - 5.0).max(56.0);
        for (index, probe) in playback.plotted.iter().enumerate() {
            let now = playback.read(probe);
            ui.horizontal_top(|ui| {
                if ui.small_button("✖").accessible_name(format!("Stop plotting {}", probe.label())).clicked() {
                    state.send(Command::Plot(probe.clone()));
                }
                cell(ui, 200.0, |ui| {
                    ui.vertical(|ui| {
                        ui.label(RichText::new(probe.label()).color(style::series_color(index)));
                        ui.monospace(now.map_or(String::new(), |(value, unit)| style::format_value(value, unit)));
                    })
                });
                let lines = lines(state, probe, now.map_or(Unit::None, |now| now.1));
                let colors: &[Color32] = if lines.len() > 1 { &style::AXES } else { &[style::series_color(index)] };
                let plot = Plot::new(probe.label() + &index.to_string()).height(height).y_axis_min_width(40.0);
                let plot = plot
                    .show_axes([index + 1 == playback.plotted.len(), true])
                    .link_axis(Id::unique("time"), [true, false]);
                plot.allow_drag(false).allow_scroll(false).allow_zoom([true, false]).allow_boxed_zoom(false).show(
                    ui,
                    |plot| {
                        lines
                            .into_iter()
                            .zip(colors)
                            .for_each(|(points, &color)| plot.line(Line::new("", points).color(color)));
                        plot.vline(VLine::new("", playback.shown_character().time()).color(style::SELECTED));
                        if let Some(point) =
                            plot.pointer_coordinate().filter(|_| plot.response().is_pointer_button_down_on())
                        {
                            state.send(Command::Seek(playback.position_at(point.x)));
                        }
                    },
                );
            });
        }
    });
}
