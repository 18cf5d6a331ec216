//! The rig as nodes and wires, in a lane for each stage.

mod board;
mod card;
mod hands;
mod paint;
mod palette;

use eframe::egui::accesskit::Role;
use eframe::egui::emath::TSTransform;
use eframe::egui::{Align2, FontId, Frame, Pos2, Rect, Sense, Ui, UiBuilder, Vec2, WidgetInfo, vec2};

use self::board::{Board, Folds, group_key, lane_of};
pub use self::card::outputs;
pub use self::palette::add;
use super::fields::{Choice, picker};
use super::look;
use crate::model::{Command, Desk, Selection};

const SCALES: (f32, f32) = (0.04, 2.0);
const PAD: f32 = 10.0;

pub struct Graph {
    board: Board,
    folds: Folds,
    /// The desk's revision, the folds and the width that the board was made for.
    made: Option<(u64, Folds, i32)>,
    reveals: u64,
    /// The width of the board, if that is more than the canvas has.
    spread: f32,
    /// From the board to the canvas.
    view: TSTransform,
    hands: hands::Hands,
}

impl Default for Graph {
    fn default() -> Self {
        let (board, folds, hands) = Default::default();
        Self { board, folds, made: None, reveals: 0, spread: 0.0, view: TSTransform::new(Vec2::splat(PAD), 1.0), hands }
    }
}

impl Graph {
    fn zoom(&mut self, factor: f32, about: Pos2) {
        let (fixed, scaling) = (self.view.inverse() * about, (self.view.scaling * factor).clamp(SCALES.0, SCALES.1));
        self.view = TSTransform::new(about - fixed * scaling, scaling);
    }

    fn toolbar(&mut self, ui: &mut Ui, desk: &Desk, size: Vec2) {
        if let Some(addition) = picker(ui, ("Add ⏷", "Add"), || palette::choices(desk)) {
            add(desk, addition);
        }
        let places = || {
            let choice = |label, value| Choice { label, help: String::new(), value };
            let stages = desk.outline.stages.iter().filter(|name| !name.is_empty());
            let stages = stages.map(|name| choice(format!("Stage {name}"), Command::RevealStage(name.clone())));
            let nodes =
                desk.outline.nodes.iter().enumerate().map(|(index, node)| choice(node.title(), Command::Reveal(index)));
            let joints = desk.subject.skeleton().joints().iter().map(|joint| &joint.name);
            let joints =
                joints.map(|name| choice(format!("bone {name}"), Command::Select(Selection::Joint(name.clone()))));
            stages.chain(nodes).chain(joints).collect()
        };
        picker(ui, ("Find ⏷", "Find"), places).into_iter().for_each(|command| desk.send(command));
        ui.separator();
        if ui.button("Fit").on_hover_text("Lay the graph out in the window's shape, and show all of it").clicked() {
            self.spread = (self.board.bounds().area() * size.x / size.y.max(1.0)).sqrt().max(0.0);
            self.refresh(desk, size.x);
            let scaling =
                ((size - Vec2::splat(2.0 * PAD)) / self.board.bounds().size()).min_elem().clamp(SCALES.0, 1.0);
            self.view = TSTransform::new(Vec2::splat(PAD), scaling);
        }
        let scale = ui
            .button(format!("{:.0}%", 100.0 * self.view.scaling))
            .on_hover_text("Back to 100%. Ctrl and the wheel zoom.");
        if scale.accessible_name("Actual size").clicked() {
            self.zoom(1.0 / self.view.scaling, (size / 2.0).to_pos2());
        }
        if desk.outline.nodes.iter().any(|node| node.is_twin) {
            ui.checkbox(&mut self.folds.shows_twins, "Mirrored side");
        }
    }

    /// Opens whatever hides the selected node. One with nothing wired yet shows all its ports.
    fn unfold(&mut self, desk: &Desk) {
        let Some(node) = desk.selected_node().map(|node| &desk.outline.nodes[node]) else { return };
        self.folds.closed_lanes.remove(&lane_of(node));
        self.folds.opened.extend(group_key(&desk.outline, node));
        self.folds.opened.extend((node.wires.is_empty() && node.stage.is_some()).then(|| node.handle.clone()));
        self.folds.shows_twins |= node.is_twin;
    }

    /// Lays the board out again if it must be, with the selected card where it was on the screen.
    fn refresh(&mut self, desk: &Desk, width: f32) {
        let steps = ((width.max(self.spread) - 2.0 * PAD) / 20.0) as i32;
        if self.made.as_ref().is_some_and(|made| made.0 == desk.revision && made.1 == self.folds && made.2 == steps) {
            return;
        }
        if self.made.as_ref().is_some_and(|made| made.0 != desk.revision) {
            self.hands = hands::Hands::default();
        }
        let key = if let Selection::Node(handle) = &desk.selection { handle.as_str() } else { "" };
        let top_of = |board: &Board| board.cards.iter().find(|card| card.key == key).map(|card| card.rect.top());
        let was = top_of(&self.board);
        (self.board, self.made) =
            (Board::new(desk, &self.folds, 20.0 * steps as f32), Some((desk.revision, self.folds.clone(), steps)));
        self.view.translation.y += was.zip(top_of(&self.board)).map_or(0.0, |(was, is)| (was - is) * self.view.scaling);
    }

    /// Brings the selection into sight.
    fn reveal(&mut self, desk: &Desk, size: Vec2) {
        let canvas = Rect::from_min_size(Pos2::ZERO, size);
        if let Selection::Stage(name) = &desk.selection {
            let lane = self.board.lanes.iter().find(|lane| lane.stage.as_ref() == Some(name));
            self.view = lane.map_or(self.view, |lane| TSTransform::new(vec2(PAD, PAD - lane.rect.top()), 1.0));
        } else if let Some(card) =
            desk.selected_node().and_then(|node| self.board.cards.get(*self.board.homes.get(&node)?))
            && (self.view.scaling < paint::LEGIBLE || !canvas.contains_rect(self.view * card.rect))
        {
            let scaling = if self.view.scaling < paint::LEGIBLE { 1.0 } else { self.view.scaling };
            self.view =
                TSTransform::new((canvas.center() - card.rect.center() * scaling).min(Vec2::splat(PAD)), scaling);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, desk: &Desk) {
        let size = ui.available_size() - vec2(0.0, 32.0);
        Frame::new().inner_margin(5).show(ui, |ui| ui.horizontal(|ui| self.toolbar(ui, desk, size)));
        let (rect, ground) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        ground.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Graph"));
        let is_revealing = desk.reveals != std::mem::replace(&mut self.reveals, desk.reveals);
        if is_revealing {
            self.unfold(desk);
        }
        let is_new = self.made.is_none();
        self.refresh(desk, rect.width());
        if is_new {
            self.view.scaling = ((rect.width() - 2.0 * PAD) / self.board.bounds().width()).clamp(0.85, 1.0);
        }
        if is_revealing {
            self.reveal(desk, rect.size());
        }

        self.view.translation += ground.drag_delta();
        if let Some(pointer) = ui.input(|input| input.pointer.hover_pos()).filter(|_| ui.rect_contains_pointer(rect)) {
            self.view.translation += ui.input(|input| input.smooth_scroll_delta);
            self.zoom(ui.input(|input| input.zoom_delta()), pointer - rect.min.to_vec2());
            // A wire in hand scrolls the board at its edges.
            if self.hands.is_busy() {
                self.view.translation += (rect.shrink(24.0).clamp(pointer) - pointer) * 0.8;
                ui.ctx().request_repaint();
            }
        }
        // Some of the board always stays in sight.
        let least = Vec2::splat(80.0) - self.board.bounds().size() * self.view.scaling;
        self.view.translation = self.view.translation.max(least.min(Vec2::splat(PAD))).min(rect.size() / 2.0);
        if ground.clicked() {
            desk.send(Command::Select(Selection::Nothing));
        }

        let mut canvas = ui.new_child(UiBuilder::new().id_salt("board").max_rect(rect));
        canvas.set_clip_rect(rect.intersect(ui.clip_rect()));
        let view = TSTransform::from_translation(rect.min.to_vec2()) * self.view;
        let brush = paint::Brush { painter: canvas.painter().clone(), view, desk, selected: desk.selected_node() };
        brush.painter.rect_filled(rect, 0.0, look::CANVAS);
        brush.board(&self.board, |lane| self.folds.closed_lanes.contains(&lane.title));
        self.hands.work(&canvas, &brush, &self.board, &mut self.folds);
        if self.board.lanes.is_empty() {
            let hint = match desk.outline.document {
                Some(_) => "The rig is empty. Click a joint of the character, and then Add.",
                None => "The text is not well-formed XML. See Problems, and mend it under Source.",
            };
            brush.painter.text(rect.center(), Align2::CENTER_CENTER, hint, FontId::proportional(14.0), look::FAINT);
        }
    }
}
