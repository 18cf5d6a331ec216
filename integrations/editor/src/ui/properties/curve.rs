//! A `<curve>` as the runtime evaluates it, with keys to drag.

use eframe::egui::accesskit::Role;
use eframe::egui::emath::RectTransform;
use eframe::egui::{Align2, FontId, Pos2, Rect, Sense, Shape, Ui, WidgetInfo, pos2, vec2};
use kinerig::tools::parse_value;
use kinerig::{BindOptions, Document, Element, Instance, Limits, ReadingRole, Rig};

use crate::model::{Command, Edit, EditorState, Node};
use crate::ui::style;

const SAMPLES: usize = 160;

#[derive(Default)]
pub struct Curve {
    /// The revision and the node's handle that `line` was sampled for.
    cache_key: (u64, String),
    line: Vec<Pos2>,
    /// The plotted range, which is frozen during a drag.
    bounds: Option<Rect>,
}

/// The unit that a number is written in, and its size.
fn unit_of(text: &str) -> (&str, f32) {
    let unit = text.trim().trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | '+'));
    number(&format!("1{unit}")).filter(|_| unit.chars().all(char::is_alphabetic)).map_or(("", 1.0), |size| (unit, size))
}

fn number(text: &str) -> Option<f32> {
    parse_value(text, &Limits::default()).ok().map(|value| value.floats()[0])
}

fn format_with_unit(x: f32, like: &str) -> String {
    let (unit, size) = unit_of(like);
    format!("{}{unit}", style::format_number(x / size).parse::<f32>().unwrap_or(0.0))
}

fn key_at(key: &Element) -> Option<Pos2> {
    Some(pos2(number(key.attribute("x")?)?, number(key.attribute("y")?)?))
}

/// Runs a rig of this curve alone.
fn sample(state: &EditorState, node: &Node, xs: impl Iterator<Item = f32>) -> Option<Vec<Pos2>> {
    let mut document =
        Document::parse("", r#"<rig version="2"><input name="x"/><output name="y" value="c"/></rig>"#).ok()?;
    let mut curve = node.element.clone();
    [("id", "c"), ("x", "x")].into_iter().for_each(|(name, text)| curve.set_attribute(name, text));
    curve.remove_attribute("mirrored");
    state.graph.functions.iter().cloned().chain([curve]).for_each(|element| document.root_mut().push(element));
    let rig = Rig::without_skeleton(&document, &BindOptions::default()).ok()?;
    let mut character = Instance::new(&rig);
    let input = rig.input("x")?;
    let output = rig.output("y")?;
    let at = |x: f32| {
        character.set_input(input, x).and_then(|()| character.evaluate(0.0, &rig.skeleton().rest_pose())).ok()?;
        Some(pos2(x, character.output(output).ok()?.floats()[0]))
    };
    xs.map(at).collect()
}

fn padded(rect: Rect) -> Rect {
    let pad = |size: f32| if size > 1e-6 { 0.15 * size } else { 0.5 };
    rect.expand2(vec2(pad(rect.width()), pad(rect.height())))
}

impl Curve {
    pub fn show(&mut self, ui: &mut Ui, state: &EditorState, node: &Node) {
        let keys = Vec::from_iter(node.element.children().filter_map(|key| Some((key, key_at(key)?))));
        let Some((first, _)) = keys.first() else { return };
        let key_bounds = padded(Rect::from_points(&Vec::from_iter(keys.iter().map(|key| key.1))));
        if self.cache_key != (state.revision, node.handle.clone()) {
            let span = self.bounds.filter(|_| state.text_document.is_dragging).unwrap_or(key_bounds);
            let xs = (0..=SAMPLES).map(|step| span.left() + span.width() * step as f32 / SAMPLES as f32);
            self.line = sample(state, node, xs).unwrap_or_default();
            self.cache_key = (state.revision, node.handle.clone());
        }
        let whole = self.line.iter().fold(key_bounds, |all, point| all.union(Rect::from_pos(*point)));
        let bounds = *self.bounds.insert(self.bounds.filter(|_| state.text_document.is_dragging).unwrap_or(whole));

        let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 160.0), Sense::hover());
        let view = RectTransform::from_to(
            bounds,
            Rect::from_x_y_ranges(rect.x_range(), rect.bottom() - 14.0..=rect.top() + 4.0),
        );
        let painter = ui.painter_at(rect);
        painter.rect_filled(rect, 3.0, style::CANVAS);
        painter.hline(rect.x_range(), (view * Pos2::ZERO).y, (1.0, style::NODE_BOX));
        painter.add(Shape::line(self.line.iter().map(|point| view * *point).collect(), (2.0, style::GOOD)));
        let live =
            |role| state.readings(node).find(|reading| reading.role == role).map(|reading| reading.value.floats()[0]);
        if let Some((x, y)) = live(ReadingRole::Input).zip(live(ReadingRole::Output)) {
            let at = rect.clamp(view * pos2(x, y));
            painter.vline(at.x, rect.shrink(18.0).y_range(), (1.0, style::SELECTED.gamma_multiply(0.5)));
            painter.circle_filled(at, 3.5, style::SELECTED);
            let text = format!(
                "{} gives {}",
                format_with_unit(x, first.attribute("x").unwrap_or("")),
                format_with_unit(y, first.attribute("y").unwrap_or(""))
            );
            painter.text(
                rect.min + vec2(6.0, 4.0),
                Align2::LEFT_TOP,
                text,
                FontId::proportional(11.0),
                style::SELECTED,
            );
        }
        let mut last_label_x = f32::MIN;
        for (index, (key, at)) in keys.iter().enumerate() {
            let at = view * *at;
            let texts = ["x", "y"].map(|name| key.attribute(name).unwrap_or_default());
            if (at.x - last_label_x).abs() > 44.0 {
                last_label_x = painter
                    .text(
                        pos2(at.x, rect.bottom()),
                        Align2::CENTER_BOTTOM,
                        texts[0],
                        FontId::proportional(11.0),
                        style::FAINT,
                    )
                    .center()
                    .x;
            }
            let knob = ui.interact(
                Rect::from_center_size(at, vec2(14.0, 14.0)),
                ui.scope_id().with(("key", index)),
                Sense::DRAG,
            );
            knob.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Key {}", index + 1)));
            painter.rect_filled(
                Rect::from_center_size(at, vec2(7.0, 7.0)),
                1.0,
                if knob.hovered() { style::SELECTED } else { style::TEXT },
            );
            // The keys of a template's or mirror's copy differ from the written ones, so they cannot be dragged.
            let address =
                state.graph.address_of(key.places().first()).filter(|_| node.group.is_none() && !node.is_mirror_copy);
            let pointer = knob.interact_pointer_pos().filter(|_| knob.drag_delta() != vec2(0.0, 0.0));
            if let Some((address, to)) = address.zip(pointer.map(|pointer| view.inverse() * pointer)) {
                for (name, text) in [("x", format_with_unit(to.x, texts[0])), ("y", format_with_unit(to.y, texts[1]))] {
                    state.send(Command::Drag(Edit::Set(address.clone(), name.into(), text)));
                }
            }
            knob.on_hover_text(texts.join(", "));
        }
    }
}
