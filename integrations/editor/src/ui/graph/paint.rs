//! Draws the graph's lanes, boxes and wires.

use eframe::egui::emath::TSTransform;
use eframe::egui::epaint::CubicBezierShape;
use eframe::egui::text::{LayoutJob, TextWrapping};
use eframe::egui::{Align2, Color32, CornerRadius, FontId, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, pos2, vec2};
use kinerig::Diagnostic;

use super::layout::{GraphLayout, LANE_HEADER_HEIGHT, Lane, Link};
use super::node_box::{BoxKind, HEADER_HEIGHT, NodeBox};
use crate::model::{EditorState, Selection};
use crate::ui::style;

/// Below this zoom, boxes show only their names.
pub const MIN_DETAIL_ZOOM: f32 = 0.55;

pub struct Canvas<'a> {
    pub painter: Painter,
    /// From layout coordinates to the screen.
    pub view: TSTransform,
    pub state: &'a EditorState,
    pub selected: Option<usize>,
}

/// The most severe problem of a box.
pub fn problem<'a>(state: &'a EditorState, node_box: &NodeBox) -> Option<&'a Diagnostic> {
    let is_own = |node: &usize| *node == node_box.node || (!node_box.is_open && node_box.members.contains(node));
    let problems = state
        .graph
        .problems
        .iter()
        .filter(|problem| node_box.box_kind != BoxKind::Proxy && problem.nodes.iter().any(is_own));
    problems.map(|problem| &problem.diagnostic).min_by_key(|diagnostic| !diagnostic.is_error())
}

fn tint(state: &EditorState, node_box: &NodeBox) -> Color32 {
    let node = &state.graph.nodes[node_box.node];
    let gives_pose = node.descriptor.is_some_and(|own| own.gives_pose());
    let [r, g, b] = match node.kind() {
        "use" => [92, 72, 128],
        kind if gives_pose || kind == "set-pose" => [134, 86, 44],
        kind if kind.starts_with("source-") || kind == "input" => [44, 106, 76],
        kind if kind.starts_with("target-") || kind == "output" => [46, 88, 140],
        "expr" | "curve" | "rbf" | "delay" | "smooth" | "random" => [80, 86, 102],
        _ if node.stage.is_some() => [38, 106, 114],
        _ => [72, 74, 82],
    };
    Color32::from_rgb(r, g, b)
}

impl Canvas<'_> {
    /// One line of text, truncated to `max_width` on the screen. Returns the shape and its rectangle.
    fn line(
        &self,
        (at, align): (Pos2, Align2),
        text: &str,
        (size, color): (f32, Color32),
        max_width: f32,
    ) -> (Shape, Rect) {
        // Round to half points, or each zoom step would refill the font atlas.
        let font = FontId::proportional(((size * self.view.scaling * 2.0).round() / 2.0).max(4.0));
        let mut job = LayoutJob::simple_singleline(text.to_owned(), font, color);
        job.wrap = TextWrapping::truncate_at_width(max_width.round());
        let galley = self.painter.layout_job(job);
        let rect = align.anchor_size(self.view * at, galley.size());
        (Shape::galley(rect.min, galley, color), rect)
    }

    /// Draws text and returns its width. That and `max_width` are in layout coordinates.
    fn text(&self, at: (Pos2, Align2), text: &str, style: (f32, Color32), max_width: f32) -> f32 {
        let (shape, rect) = self.line(at, text, style, max_width * self.view.scaling);
        self.painter.add(shape);
        rect.width() / self.view.scaling
    }

    pub fn is_visible(&self, rect: Rect) -> bool {
        self.painter.clip_rect().intersects(self.view * rect.expand(8.0))
    }

    fn lane(&self, lane: &Lane, is_closed: bool) {
        let state = self.state;
        let rect = self.view * lane.rect;
        let character = self.state.playback.shown_character();
        let is_selected = matches!(&state.selection, Selection::Stage(name) if Some(name) == lane.stage.as_ref());
        let stroke = if is_selected { Stroke::new(1.0, style::SELECTED) } else { Stroke::NONE };
        self.painter.rect(rect, 6.0, Color32::from_rgb(31, 33, 38), stroke, StrokeKind::Inside);
        let mut note = lane.nodes.len().to_string();
        if lane.stage.is_some() {
            let cost = lane.nodes.iter().map(|&node| state.cost(&state.graph.nodes[node])).sum::<f32>();
            let weight = lane.stage.as_ref().and_then(|name| character.stage_weight(character.rig().stage(name)?).ok());
            note += &format!(
                " operator{}, {}",
                if lane.nodes.len() == 1 { "" } else { "s" },
                style::format_cost(cost.abs())
            );
            note.extend(weight.filter(|weight| *weight != 1.0).map(|weight| format!(", weight {weight:.2}")));
        }
        let has_error = state
            .graph
            .problems
            .iter()
            .any(|p| p.diagnostic.is_error() && p.nodes.iter().any(|n| lane.nodes.contains(n)));
        // The title stays in sight when the lane's left end is not.
        let left = lane.rect.left().max((self.view.inverse() * self.painter.clip_rect().min).x);
        let at = pos2(left + 10.0, lane.rect.top() + LANE_HEADER_HEIGHT / 2.0);
        let size = (12.0 / self.view.scaling).clamp(14.0, 26.0);
        let title = format!("{}  {}", if is_closed { "⏵" } else { "⏷" }, lane.title);
        let width = self.text(
            (at, Align2::LEFT_CENTER),
            &title,
            (size, if has_error { style::ERROR } else { style::TEXT }),
            900.0,
        );
        self.text((at + vec2(width + 12.0, 1.0), Align2::LEFT_CENTER), &note, (size - 2.0, style::FAINT), 900.0);
    }

    /// Draws a wire between two screen positions.
    pub fn wire(&self, [from, to]: [Pos2; 2], stroke: Stroke, is_dashed: bool) {
        let reach = vec2(((to.x - from.x).abs() * 0.5).clamp(24.0 * self.view.scaling, 160.0 * self.view.scaling), 0.0);
        let curve = CubicBezierShape::from_points_stroke(
            [from, from + reach, to - reach, to],
            false,
            Color32::TRANSPARENT,
            stroke,
        );
        match is_dashed {
            true => self.painter.extend(Shape::dashed_line(&curve.flatten(Some(1.0)), stroke, 4.0, 5.0)),
            false => _ = self.painter.add(curve),
        }
    }

    fn link(&self, layout: &GraphLayout, link: &Link) {
        let [(from, output_pin), (to, input_pin)] = link.ends.map(|(node_box, row)| (&layout.boxes[node_box], row));
        let ends = [from.output_pin_at(output_pin), to.input_pin_at(input_pin)];
        let is_highlighted = [from, to].iter().any(|node_box| Some(node_box.node) == self.selected);
        if self.is_visible(Rect::from_two_pos(ends[0], ends[1])) {
            let color = output_pin.map_or(style::FAINT.gamma_multiply(0.6), |output_pin| self.color(from, output_pin));
            let width = (if is_highlighted { 2.6 } else { 1.5 } * self.view.scaling).max(0.8);
            self.wire(
                ends.map(|end| self.view * end),
                Stroke::new(width, color.gamma_multiply(if is_highlighted { 1.0 } else { 0.65 })),
                link.is_ordering,
            );
        }
    }

    fn color(&self, node_box: &NodeBox, output_pin: usize) -> Color32 {
        node_box.output_pins[output_pin]
            .source
            .read(self.state)
            .map_or(style::ORANGE, |(value, _)| style::type_color(value.ty()))
    }

    /// Draws text on a dark background.
    fn badge(&self, at: (Pos2, Align2), text: &str, color: Color32, max_width: f32) {
        let (shape, rect) = self.line(at, text, (11.0, color), max_width * self.view.scaling);
        self.painter.rect_filled(rect.expand2(vec2(3.0, 1.0)), 3.0, style::CANVAS);
        self.painter.add(shape);
    }

    fn rows(&self, node_box: &NodeBox) {
        let inner = node_box.rect.width() - 20.0;
        let socket = 4.0 * self.view.scaling;
        for (row, output_pin) in node_box.output_pins.iter().enumerate() {
            let at = node_box.output_pin_at(Some(row));
            let color = self.color(node_box, row);
            let taken =
                self.text((at - vec2(10.0, 0.0), Align2::RIGHT_CENTER), &output_pin.label, (12.0, style::TEXT), inner);
            match output_pin.source.read(self.state).map(|(value, unit)| style::format_value(value, unit)) {
                Some(value) if output_pin.is_wired => {
                    self.badge((at + vec2(10.0, 0.0), Align2::LEFT_CENTER), &value, color, 130.0)
                }
                Some(value) => {
                    _ = self.text(
                        (at - vec2(inner + 10.0, 0.0), Align2::LEFT_CENTER),
                        &value,
                        (11.0, color),
                        inner - taken - 4.0,
                    )
                }
                None => {}
            }
            self.painter.circle(self.view * at, socket, color, Stroke::new(1.0, style::CANVAS));
        }
        for (row, input_pin) in node_box.input_pins.iter().enumerate() {
            let at = node_box.input_pin_at(Some(row));
            let taken =
                self.text((at + vec2(10.0, 0.0), Align2::LEFT_CENTER), &input_pin.label, (12.0, style::TEXT), inner)
                    + 6.0;
            if inner - taken > 16.0 {
                self.text(
                    (at + vec2(10.0 + taken, 0.5), Align2::LEFT_CENTER),
                    &input_pin.text,
                    (11.0, style::FAINT),
                    inner - taken,
                );
            }
            let fill = if input_pin.text.is_empty() { style::CANVAS } else { input_pin.color };
            self.painter.circle(self.view * at, socket - 0.5, fill, Stroke::new(1.0, input_pin.color));
        }
        if let Some(footer) = node_box.footer() {
            let at = pos2(
                node_box.rect.center().x,
                node_box.row_y(Some(node_box.output_pins.len() + node_box.input_pins.len())),
            );
            self.text((at, Align2::CENTER_CENTER), &footer, (11.0, style::FAINT), inner);
        }
    }

    fn node_box(&self, node_box: &NodeBox) {
        let rect = self.view * node_box.rect;
        let scale = self.view.scaling;
        let problem = problem(self.state, node_box);
        let round = (5.0 * scale) as u8;
        let max_width = node_box.rect.width() - 16.0;
        let tint = tint(self.state, node_box);
        let name = if node_box.name.is_empty() { &node_box.kind } else { &node_box.name };
        if node_box.box_kind == BoxKind::Proxy {
            self.painter.rect(rect, 11.0 * scale, style::PANEL, Stroke::new(1.5, tint), StrokeKind::Inside);
        } else if scale < MIN_DETAIL_ZOOM {
            self.painter.rect_filled(rect, round, tint);
            if scale >= 0.25 {
                self.text(
                    (node_box.rect.center(), Align2::CENTER_CENTER),
                    name,
                    (10.0 / scale, Color32::WHITE),
                    max_width + 12.0,
                );
            }
        } else {
            self.painter.rect_filled(rect, round, style::NODE_BOX);
            let below = if node_box.rect.height() > HEADER_HEIGHT { 0 } else { round };
            self.painter.rect_filled(
                rect.with_max_y(rect.top() + HEADER_HEIGHT * scale),
                CornerRadius { nw: round, ne: round, sw: below, se: below },
                tint,
            );
            let at = |y: f32| (node_box.rect.min + vec2(8.0, y), Align2::LEFT_CENTER);
            self.text(
                at(if node_box.name.is_empty() { HEADER_HEIGHT / 2.0 } else { 11.0 }),
                name,
                (13.0, Color32::WHITE),
                max_width,
            );
            if !node_box.name.is_empty() {
                self.text(at(25.0), &node_box.kind, (10.5, Color32::from_white_alpha(185)), max_width);
            }
        }
        let border =
            problem.map(style::diagnostic_color).or((Some(node_box.node) == self.selected).then_some(style::SELECTED));
        border
            .into_iter()
            .for_each(|color| _ = self.painter.rect_stroke(rect, round, (2.0, color), StrokeKind::Outside));
        if scale >= MIN_DETAIL_ZOOM {
            self.rows(node_box);
        }
    }

    pub fn layout(&self, layout: &GraphLayout, is_closed: impl Fn(&Lane) -> bool) {
        layout.lanes.iter().filter(|lane| self.is_visible(lane.rect)).for_each(|lane| self.lane(lane, is_closed(lane)));
        layout.links.iter().for_each(|link| self.link(layout, link));
        let boxes = Vec::from_iter(
            layout.boxes.iter().filter(|node_box| self.is_visible(node_box.rect.expand2(vec2(130.0, 0.0)))),
        );
        boxes.iter().for_each(|node_box| self.node_box(node_box));
        for (node_box, error) in boxes
            .iter()
            .filter_map(|node_box| Some((node_box, problem(self.state, node_box).filter(|p| p.is_error())?)))
        {
            self.badge(
                (node_box.rect.left_bottom() + vec2(2.0, 5.0), Align2::LEFT_TOP),
                &error.message,
                style::ERROR,
                380.0,
            );
        }
    }
}
