//! The transport, and a strip of the frames that are kept.

use eframe::egui::{Button, DragValue, Rangef, Sense, Ui, WidgetInfo, accesskit::Role, vec2};

use super::look;
use crate::model::{Command, Desk, Trait};

/// Short histories do not stretch over the whole strip, where they would rush.
const FEWEST_SHOWN: usize = 300;

fn strip(ui: &mut Ui, desk: &Desk) {
    let theatre = &desk.theatre;
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "Timeline"));
    let (painter, last) = (ui.painter_at(rect), theatre.frames().saturating_sub(1));
    let (span, inner) =
        (last.max(if theatre.has_live() { FEWEST_SHOWN } else { 1 }) as f32, rect.shrink2(vec2(4.0, 0.0)));
    let x = |position: usize| inner.left() + inner.width() * position as f32 / span;
    painter.rect_filled(rect, 3.0, look::CANVAS);
    painter.rect_filled(rect.with_max_x(x(last) + 4.0), 3.0, look::CARD);

    let kinds: [(Trait, _, _); 3] = [
        (|mark| mark.searched, 19.0..=23.0, look::FAINT),
        (|mark| mark.jumped, 10.0..=23.0, look::BLUE),
        (|mark| mark.has_event, 1.0..=7.0, look::PINK),
    ];
    for (has, heights, color) in kinds {
        let (heights, mut drawn) = (Rangef::new(rect.top() + heights.start(), rect.top() + heights.end()), f32::MIN);
        for (position, _) in theatre.marks().enumerate().filter(|(_, mark)| has(mark)) {
            if x(position) - drawn >= 2.0 {
                drawn = x(position);
                painter.vline(drawn, heights, (1.0, color));
            }
        }
    }
    theatre.cuts().for_each(|position| _ = painter.vline(x(position), rect.y_range(), (1.0, look::ORANGE)));
    painter.vline(x(theatre.position()), rect.y_range(), (2.5, look::SELECTED));

    if let Some(pointer) = response.interact_pointer_pos() {
        desk.send(Command::Seek((((pointer.x - inner.left()) / inner.width() * span).round() as usize).min(last)));
    }
    response.on_hover_text("Drag to rewind. Grey: a search. Blue: a jump. Pink: an event. Orange: a change.");
}

pub fn show(ui: &mut Ui, desk: &Desk) {
    let theatre = &desk.theatre;
    ui.horizontal(|ui| {
        let (face, name) = if desk.is_playing { ("⏸", "Pause") } else { ("⏵", "Play") };
        let buttons = [
            ("↺", "Restart", Command::Restart),
            ("‹", "Previous frame", Command::Step(-1)),
            (face, name, Command::Play(!desk.is_playing)),
            ("›", "Next frame", Command::Step(1)),
            ("⏭", "Last frame", Command::Seek(theatre.frames().saturating_sub(1))),
        ];
        for (face, name, command) in buttons {
            if ui.add_sized([26.0, 24.0], Button::new(face)).on_hover_text(name).accessible_name(name).clicked() {
                desk.send(command);
            }
        }
        let mut speed = desk.speed;
        let drag = DragValue::new(&mut speed).range(0.05..=4.0).speed(0.01).fixed_decimals(2).suffix("×");
        if ui.add(drag).on_hover_text("Speed").accessible_name("Speed").changed() && speed.is_finite() {
            desk.send(Command::Speed(speed));
        }
        let color = if theatre.is_live() { look::TEXT } else { look::SELECTED };
        ui.label(look::faint(format!("{:7.2} s", theatre.shown().time())).color(color).monospace());
        strip(ui, desk);
    });
}
