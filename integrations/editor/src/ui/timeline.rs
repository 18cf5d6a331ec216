//! The transport, and a strip of the frames that are kept.

use eframe::egui::{Button, DragValue, Rangef, Sense, Ui, WidgetInfo, accesskit::Role, vec2};

use super::style;
use crate::model::{Command, EditorState, FramePredicate};

/// The strip spans at least this many frames, so that the playhead does not race at the start.
const MIN_SHOWN_FRAMES: usize = 300;

fn strip(ui: &mut Ui, state: &EditorState) {
    let playback = &state.playback;
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "Timeline"));
    let painter = ui.painter_at(rect);
    let last = playback.frames().saturating_sub(1);
    let span = last.max(if playback.has_live() { MIN_SHOWN_FRAMES } else { 1 }) as f32;
    let inner = rect.shrink2(vec2(4.0, 0.0));
    let x = |position: usize| inner.left() + inner.width() * position as f32 / span;
    painter.rect_filled(rect, 3.0, style::CANVAS);
    painter.rect_filled(rect.with_max_x(x(last) + 4.0), 3.0, style::NODE_BOX);

    let kinds: [(FramePredicate, _, _); 3] = [
        (|summary| summary.searched, 19.0..=23.0, style::FAINT),
        (|summary| summary.jumped, 10.0..=23.0, style::BLUE),
        (|summary| summary.has_event, 1.0..=7.0, style::PINK),
    ];
    for (has, heights, color) in kinds {
        let heights = Rangef::new(rect.top() + heights.start(), rect.top() + heights.end());
        let mut drawn = f32::MIN;
        for (position, _) in playback.summaries().enumerate().filter(|(_, summary)| has(summary)) {
            if x(position) - drawn >= 2.0 {
                drawn = x(position);
                painter.vline(drawn, heights, (1.0, color));
            }
        }
    }
    playback.edit_positions().for_each(|position| _ = painter.vline(x(position), rect.y_range(), (1.0, style::ORANGE)));
    painter.vline(x(playback.position()), rect.y_range(), (2.5, style::SELECTED));

    if let Some(pointer) = response.interact_pointer_pos() {
        state.send(Command::Seek((((pointer.x - inner.left()) / inner.width() * span).round() as usize).min(last)));
    }
    response.on_hover_text("Drag to rewind. Grey: a search. Blue: a jump. Pink: an event. Orange: a change.");
}

pub fn show(ui: &mut Ui, state: &EditorState) {
    let playback = &state.playback;
    ui.horizontal(|ui| {
        let (caption, name) = if state.is_playing { ("⏸", "Pause") } else { ("⏵", "Play") };
        let buttons = [
            ("↺", "Restart", Command::Restart),
            ("‹", "Previous frame", Command::Step(-1)),
            (caption, name, Command::Play(!state.is_playing)),
            ("›", "Next frame", Command::Step(1)),
            ("⏭", "Last frame", Command::Seek(playback.frames().saturating_sub(1))),
        ];
        for (caption, name, command) in buttons {
            if ui.add_sized([26.0, 24.0], Button::new(caption)).on_hover_text(name).accessible_name(name).clicked() {
                state.send(command);
            }
        }
        let mut speed = state.speed;
        let drag = DragValue::new(&mut speed).range(0.05..=4.0).speed(0.01).fixed_decimals(2).suffix("×");
        if ui.add(drag).on_hover_text("Speed").accessible_name("Speed").changed() && speed.is_finite() {
            state.send(Command::Speed(speed));
        }
        let color = if playback.is_live() { style::TEXT } else { style::SELECTED };
        ui.label(style::faint(format!("{:7.2} s", playback.shown_character().time())).color(color).monospace());
        strip(ui, state);
    });
}
