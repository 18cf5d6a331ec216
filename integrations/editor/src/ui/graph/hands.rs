//! What clicking and dragging does on the board.

use eframe::egui::accesskit::Role;
use eframe::egui::{Popup, PopupAnchor, Pos2, Rect, Response, ScrollArea, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use kinerig::ReadingRole;

use super::board::{Board, Folds, LANE_HEAD};
use super::card::{Card, Face, Inlet, ROW, Source, all_inlets};
use super::paint::{Brush, LEGIBLE, problem};
use crate::model::{Command, Desk, Edit, Selection};
use crate::ui::look;

#[derive(Default)]
pub struct Hands {
    /// The wire that is being drawn, and where on the board it starts.
    wire: Option<(Source, Pos2)>,
    /// A wire that was let go over a node but on no port: the node, and the place on the screen.
    dropped: Option<(Source, usize, Pos2)>,
}

fn toggle(set: &mut std::collections::HashSet<String>, key: &str) {
    if !set.remove(key) {
        set.insert(key.to_owned());
    }
}

fn connect(desk: &Desk, source: &Source, inlet: &Inlet) {
    if let Some(target) = inlet.address.clone() {
        let (output, port) = (source.spelled(&desk.outline), inlet.port.clone());
        desk.send(Command::Edit(Edit::Connect { source: source.node, output, target, port }));
    }
}

/// A part of the board that can be pointed at.
fn spot(ui: &Ui, brush: &Brush<'_>, (key, name): (&str, String), rect: Rect, sense: Sense) -> Response {
    let response = ui.interact(brush.view * rect, ui.scope_id().with((key, &name)), sense);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &name));
    response
}

fn inlet_help(desk: &Desk, card: &Card, inlet: &Inlet) -> String {
    let mut readings = desk.readings(&desk.outline.nodes[card.node]);
    let own = readings.find(|own| own.role == ReadingRole::Input && own.name == inlet.port && own.child == inlet.child);
    let value = own.map_or(String::new(), |own| format!(" = {}", look::value(own.value, own.unit)));
    if inlet.text.is_empty() {
        format!("Drop a wire here{value}")
    } else {
        format!("{}{value}\nA right click clears it.", inlet.text)
    }
}

impl Hands {
    pub fn is_busy(&self) -> bool {
        self.wire.is_some()
    }

    fn ports(&mut self, ui: &Ui, brush: &Brush<'_>, card: &Card, folds: &mut Folds) {
        let (desk, title) = (brush.desk, card.title());
        let around = |at: Pos2| Rect::from_center_size(at, vec2(22.0, ROW));
        for (row, outlet) in card.outlets.iter().enumerate() {
            let (at, way) =
                (card.outlet_at(Some(row)), if card.face == Face::StandIn { "far output" } else { "output" });
            let name = format!("{title}: {way} {}", outlet.label).trim_end().to_owned();
            let response = spot(ui, brush, (&card.key, name), around(at), Sense::DRAG);
            if response.on_hover_text("Drag to a port").drag_started() {
                self.wire = Some((outlet.source.clone(), at));
            }
        }
        for (row, inlet) in card.inlets.iter().enumerate() {
            let (key, name) = (format!("{} {row}", card.key), format!("{title}: input {}", inlet.label));
            let response = spot(ui, brush, (&key, name), around(card.inlet_at(Some(row))), Sense::CLICK);
            let is_cleared = response.on_hover_ui(|ui| _ = ui.label(inlet_help(desk, card, inlet))).secondary_clicked();
            if let Some(address) = inlet.address.clone().filter(|_| is_cleared) {
                desk.send(Command::Edit(Edit::Set(address, inlet.port.clone(), String::new())));
            }
        }
        if let Some(foot) = card.foot() {
            let rect = card.rect.with_min_y(card.rect.bottom() - ROW - 2.0);
            if spot(ui, brush, (&card.key, format!("{title}: {foot}")), rect, Sense::CLICK).clicked() {
                toggle(&mut folds.opened, &card.key);
            }
        }
    }

    fn card(&mut self, ui: &Ui, brush: &Brush<'_>, card: &Card, folds: &mut Folds) {
        let (desk, is_far) = (brush.desk, card.face == Face::StandIn);
        let name = if is_far { format!("Go to {}", card.title()) } else { card.title() };
        let mut response = spot(ui, brush, (&card.key, name), card.rect, Sense::CLICK);
        if let Some(problem) = problem(desk, card) {
            response = response
                .on_hover_text(look::faint(problem.to_string()).monospace().color(look::of_diagnostic(problem)));
        }
        if response.double_clicked() && !is_far {
            toggle(&mut folds.opened, &card.key);
        } else if response.clicked() {
            let handle = desk.outline.nodes[card.node].handle.clone();
            desk.send(if is_far { Command::Reveal(card.node) } else { Command::Select(Selection::Node(handle)) });
        }
        if brush.view.scaling >= LEGIBLE {
            self.ports(ui, brush, card, folds);
        }
    }

    /// Draws the wire in hand, and ends it when the button is let go.
    fn lead(&mut self, ui: &Ui, brush: &Brush<'_>, board: &Board) {
        let (Some((source, start)), Some(pointer)) =
            (self.wire.clone(), ui.input(|input| input.pointer.interact_pos()))
        else {
            return;
        };
        let at = brush.view.inverse() * pointer;
        let is_under = |card: &&Card| card.face != Face::StandIn && card.rect.expand2(vec2(14.0, 0.0)).contains(at);
        let card = board.cards.iter().find(is_under).filter(|_| brush.painter.clip_rect().contains(pointer));
        let row = card.and_then(|card| {
            (0..card.inlets.len()).find(|&row| (card.inlet_at(Some(row)).y - at.y).abs() <= ROW / 2.0)
        });
        let end = card.zip(row).map_or(pointer, |(card, row)| brush.view * card.inlet_at(Some(row)));
        brush.wire([brush.view * start, end], Stroke::new(2.0, look::SELECTED), false);
        if !ui.input(|input| input.pointer.any_down()) {
            match (card, row) {
                (Some(card), Some(row)) => connect(brush.desk, &source, &card.inlets[row]),
                (Some(card), None) if card.node != source.node => self.dropped = Some((source, card.node, pointer)),
                _ => {}
            }
            self.wire = None;
        }
    }

    fn offer_ports(&mut self, ui: &Ui, desk: &Desk) {
        let Some((source, node, at)) = self.dropped.clone() else { return };
        let (inlets, mut is_open) = (all_inlets(&desk.outline, &desk.outline.nodes[node]), true);
        let popup = Popup::new(ui.scope_id().with("ports"), ui.ctx().clone(), PopupAnchor::Position(at), ui.layer_id());
        popup.open_bool(&mut is_open).show(|ui| {
            let inlets = Vec::from_iter(inlets.iter().filter(|inlet| inlet.address.is_some()));
            ui.label(look::faint(if inlets.is_empty() { "It has no port in this file." } else { "Connect to" }));
            ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                inlets
                    .iter()
                    .filter(|inlet| ui.button(&inlet.label).clicked())
                    .for_each(|inlet| connect(desk, &source, inlet));
            });
        });
        self.dropped.take_if(|_| !is_open);
    }

    pub fn work(&mut self, ui: &Ui, brush: &Brush<'_>, board: &Board, folds: &mut Folds) {
        let left = (brush.view.inverse() * brush.painter.clip_rect().min).x.max(0.0);
        for lane in board.lanes.iter().filter(|lane| brush.is_visible(lane.rect)) {
            let head = Rect::from_min_size(pos2(left, lane.rect.top()), vec2(260.0, LANE_HEAD));
            let is_clicked = spot(ui, brush, ("lane", lane.title.clone()), head, Sense::CLICK).clicked();
            let arrow =
                spot(ui, brush, ("lane", format!("Fold {}", lane.title)), head.with_max_x(left + 28.0), Sense::CLICK);
            match lane.stage.clone().filter(|name| !name.is_empty()) {
                Some(stage) if is_clicked => brush.desk.send(Command::Select(Selection::Stage(stage))),
                _ if is_clicked || arrow.clicked() => toggle(&mut folds.closed_lanes, &lane.title),
                _ => {}
            }
        }
        board
            .cards
            .iter()
            .filter(|card| brush.is_visible(card.rect))
            .for_each(|card| self.card(ui, brush, card, folds));
        self.offer_ports(ui, brush.desk);
        self.lead(ui, brush, board);
    }
}
