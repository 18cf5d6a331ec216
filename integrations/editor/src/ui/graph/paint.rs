//! Draws the board.

use eframe::egui::emath::TSTransform;
use eframe::egui::epaint::CubicBezierShape;
use eframe::egui::text::{LayoutJob, TextWrapping};
use eframe::egui::{Align2, Color32, CornerRadius, FontId, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, pos2, vec2};
use kinerig::Diagnostic;

use super::board::{Board, LANE_HEAD, Lane, Link};
use super::card::{Card, Face, HEAD};
use crate::model::{Desk, Selection};
use crate::ui::look;

/// Below this scale, cards show only their names.
pub const LEGIBLE: f32 = 0.55;

pub struct Brush<'a> {
    pub painter: Painter,
    /// From the board to the screen.
    pub view: TSTransform,
    pub desk: &'a Desk,
    pub selected: Option<usize>,
}

/// The worst problem of a card.
pub fn problem<'a>(desk: &'a Desk, card: &Card) -> Option<&'a Diagnostic> {
    let is_own = |node: &usize| *node == card.node || (!card.is_open && card.members.contains(node));
    let problems =
        desk.outline.problems.iter().filter(|problem| card.face != Face::StandIn && problem.nodes.iter().any(is_own));
    problems.map(|problem| &problem.diagnostic).min_by_key(|diagnostic| !diagnostic.is_error())
}

fn tint(desk: &Desk, card: &Card) -> Color32 {
    let node = &desk.outline.nodes[card.node];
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

impl Brush<'_> {
    /// One line, cut short at `room` on the screen. Gives the shape and where it lies.
    fn line(&self, (at, align): (Pos2, Align2), text: &str, (size, color): (f32, Color32), room: f32) -> (Shape, Rect) {
        // Whole half points, or each step of a zoom would fill the font atlas anew.
        let font = FontId::proportional(((size * self.view.scaling * 2.0).round() / 2.0).max(4.0));
        let mut job = LayoutJob::simple_singleline(text.to_owned(), font, color);
        job.wrap = TextWrapping::truncate_at_width(room.round());
        let galley = self.painter.layout_job(job);
        let rect = align.anchor_size(self.view * at, galley.size());
        (Shape::galley(rect.min, galley, color), rect)
    }

    /// Gives its width on the board, where `room` is too.
    fn text(&self, at: (Pos2, Align2), text: &str, style: (f32, Color32), room: f32) -> f32 {
        let (shape, rect) = self.line(at, text, style, room * self.view.scaling);
        self.painter.add(shape);
        rect.width() / self.view.scaling
    }

    pub fn is_visible(&self, rect: Rect) -> bool {
        self.painter.clip_rect().intersects(self.view * rect.expand(8.0))
    }

    fn lane(&self, lane: &Lane, is_closed: bool) {
        let (desk, rect, character) = (self.desk, self.view * lane.rect, self.desk.theatre.shown());
        let is_selected = matches!(&desk.selection, Selection::Stage(name) if Some(name) == lane.stage.as_ref());
        let stroke = if is_selected { Stroke::new(1.0, look::SELECTED) } else { Stroke::NONE };
        self.painter.rect(rect, 6.0, Color32::from_rgb(31, 33, 38), stroke, StrokeKind::Inside);
        let mut note = lane.nodes.len().to_string();
        if lane.stage.is_some() {
            let cost = lane.nodes.iter().map(|&node| desk.cost(&desk.outline.nodes[node])).sum::<f32>();
            let weight = lane.stage.as_ref().and_then(|name| character.stage_weight(character.rig().stage(name)?).ok());
            note += &format!(" operator{}, {}", if lane.nodes.len() == 1 { "" } else { "s" }, look::cost(cost.abs()));
            note.extend(weight.filter(|weight| *weight != 1.0).map(|weight| format!(", weight {weight:.2}")));
        }
        let has_error = desk
            .outline
            .problems
            .iter()
            .any(|p| p.diagnostic.is_error() && p.nodes.iter().any(|n| lane.nodes.contains(n)));
        // The title stays in sight when the lane's left end is not.
        let left = lane.rect.left().max((self.view.inverse() * self.painter.clip_rect().min).x);
        let (at, size) =
            (pos2(left + 10.0, lane.rect.top() + LANE_HEAD / 2.0), (12.0 / self.view.scaling).clamp(14.0, 26.0));
        let title = format!("{}  {}", if is_closed { "⏵" } else { "⏷" }, lane.title);
        let width = self.text(
            (at, Align2::LEFT_CENTER),
            &title,
            (size, if has_error { look::ERROR } else { look::TEXT }),
            900.0,
        );
        self.text((at + vec2(width + 12.0, 1.0), Align2::LEFT_CENTER), &note, (size - 2.0, look::FAINT), 900.0);
    }

    /// Between two points of the screen.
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

    fn link(&self, board: &Board, link: &Link) {
        let [(from, outlet), (to, inlet)] = link.ends.map(|(card, row)| (&board.cards[card], row));
        let ends = [from.outlet_at(outlet), to.inlet_at(inlet)];
        let is_lit = [from, to].iter().any(|card| Some(card.node) == self.selected);
        if self.is_visible(Rect::from_two_pos(ends[0], ends[1])) {
            let color = outlet.map_or(look::FAINT.gamma_multiply(0.6), |outlet| self.color(from, outlet));
            let width = (if is_lit { 2.6 } else { 1.5 } * self.view.scaling).max(0.8);
            self.wire(
                ends.map(|end| self.view * end),
                Stroke::new(width, color.gamma_multiply(if is_lit { 1.0 } else { 0.65 })),
                link.is_order,
            );
        }
    }

    fn color(&self, card: &Card, outlet: usize) -> Color32 {
        card.outlets[outlet].source.read(self.desk).map_or(look::ORANGE, |(value, _)| look::of_type(value.ty()))
    }

    /// Text on a dark ground.
    fn chip(&self, at: (Pos2, Align2), text: &str, color: Color32, room: f32) {
        let (shape, rect) = self.line(at, text, (11.0, color), room * self.view.scaling);
        self.painter.rect_filled(rect.expand2(vec2(3.0, 1.0)), 3.0, look::CANVAS);
        self.painter.add(shape);
    }

    fn rows(&self, card: &Card) {
        let (inner, socket) = (card.rect.width() - 20.0, 4.0 * self.view.scaling);
        for (row, outlet) in card.outlets.iter().enumerate() {
            let (at, color) = (card.outlet_at(Some(row)), self.color(card, row));
            let taken =
                self.text((at - vec2(10.0, 0.0), Align2::RIGHT_CENTER), &outlet.label, (12.0, look::TEXT), inner);
            match outlet.source.read(self.desk).map(|(value, unit)| look::value(value, unit)) {
                Some(value) if outlet.is_wired => {
                    self.chip((at + vec2(10.0, 0.0), Align2::LEFT_CENTER), &value, color, 130.0)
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
            self.painter.circle(self.view * at, socket, color, Stroke::new(1.0, look::CANVAS));
        }
        for (row, inlet) in card.inlets.iter().enumerate() {
            let at = card.inlet_at(Some(row));
            let taken =
                self.text((at + vec2(10.0, 0.0), Align2::LEFT_CENTER), &inlet.label, (12.0, look::TEXT), inner) + 6.0;
            if inner - taken > 16.0 {
                self.text(
                    (at + vec2(10.0 + taken, 0.5), Align2::LEFT_CENTER),
                    &inlet.text,
                    (11.0, look::FAINT),
                    inner - taken,
                );
            }
            let fill = if inlet.text.is_empty() { look::CANVAS } else { inlet.color };
            self.painter.circle(self.view * at, socket - 0.5, fill, Stroke::new(1.0, inlet.color));
        }
        if let Some(foot) = card.foot() {
            let at = pos2(card.rect.center().x, card.row_y(Some(card.outlets.len() + card.inlets.len())));
            self.text((at, Align2::CENTER_CENTER), &foot, (11.0, look::FAINT), inner);
        }
    }

    fn card(&self, card: &Card) {
        let (rect, scale, problem) = (self.view * card.rect, self.view.scaling, problem(self.desk, card));
        let (round, room, tint) = ((5.0 * scale) as u8, card.rect.width() - 16.0, tint(self.desk, card));
        let name = if card.name.is_empty() { &card.kind } else { &card.name };
        if card.face == Face::StandIn {
            self.painter.rect(rect, 11.0 * scale, look::PANEL, Stroke::new(1.5, tint), StrokeKind::Inside);
        } else if scale < LEGIBLE {
            self.painter.rect_filled(rect, round, tint);
            if scale >= 0.25 {
                self.text(
                    (card.rect.center(), Align2::CENTER_CENTER),
                    name,
                    (10.0 / scale, Color32::WHITE),
                    room + 12.0,
                );
            }
        } else {
            self.painter.rect_filled(rect, round, look::CARD);
            let below = if card.rect.height() > HEAD { 0 } else { round };
            self.painter.rect_filled(
                rect.with_max_y(rect.top() + HEAD * scale),
                CornerRadius { nw: round, ne: round, sw: below, se: below },
                tint,
            );
            let at = |y: f32| (card.rect.min + vec2(8.0, y), Align2::LEFT_CENTER);
            self.text(at(if card.name.is_empty() { HEAD / 2.0 } else { 11.0 }), name, (13.0, Color32::WHITE), room);
            if !card.name.is_empty() {
                self.text(at(25.0), &card.kind, (10.5, Color32::from_white_alpha(185)), room);
            }
        }
        let outline = problem.map(look::of_diagnostic).or((Some(card.node) == self.selected).then_some(look::SELECTED));
        outline
            .into_iter()
            .for_each(|color| _ = self.painter.rect_stroke(rect, round, (2.0, color), StrokeKind::Outside));
        if scale >= LEGIBLE {
            self.rows(card);
        }
    }

    pub fn board(&self, board: &Board, is_closed: impl Fn(&Lane) -> bool) {
        board.lanes.iter().filter(|lane| self.is_visible(lane.rect)).for_each(|lane| self.lane(lane, is_closed(lane)));
        board.links.iter().for_each(|link| self.link(board, link));
        let cards =
            Vec::from_iter(board.cards.iter().filter(|card| self.is_visible(card.rect.expand2(vec2(130.0, 0.0)))));
        cards.iter().for_each(|card| self.card(card));
        for (card, error) in
            cards.iter().filter_map(|card| Some((card, problem(self.desk, card).filter(|p| p.is_error())?)))
        {
            self.chip((card.rect.left_bottom() + vec2(2.0, 5.0), Align2::LEFT_TOP), &error.message, look::ERROR, 380.0);
        }
    }
}
