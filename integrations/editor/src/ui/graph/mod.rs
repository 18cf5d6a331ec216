//! The rig as nodes and wires, in a lane for each stage.

mod interaction;
mod layout;
mod node_box;
mod paint;
mod palette;

use eframe::egui::accesskit::Role;
use eframe::egui::emath::TSTransform;
use eframe::egui::{Align2, FontId, Frame, Pos2, Rect, Sense, Ui, UiBuilder, Vec2, WidgetInfo, vec2};

use self::layout::{FoldState, GraphLayout, group_key, lane_of};
pub use self::node_box::outputs;
pub use self::palette::add;
use super::fields::{Choice, picker};
use super::style;
use crate::model::{Command, EditorState, Selection};

const ZOOM_RANGE: (f32, f32) = (0.04, 2.0);
const PAD: f32 = 10.0;

pub struct GraphPanel {
    layout: GraphLayout,
    folds: FoldState,
    /// The revision, fold state and width that the layout was computed for.
    cache_key: Option<(u64, FoldState, i32)>,
    reveal_count: u64,
    /// The width to lay the graph out in, if that is more than the panel's.
    min_layout_width: f32,
    /// From layout coordinates to the panel's.
    view: TSTransform,
    interaction: interaction::Interaction,
}

impl Default for GraphPanel {
    fn default() -> Self {
        let (layout, folds, interaction) = Default::default();
        Self {
            layout,
            folds,
            cache_key: None,
            reveal_count: 0,
            min_layout_width: 0.0,
            view: TSTransform::new(Vec2::splat(PAD), 1.0),
            interaction,
        }
    }
}

impl GraphPanel {
    fn zoom(&mut self, factor: f32, about: Pos2) {
        let fixed = self.view.inverse() * about;
        let scaling = (self.view.scaling * factor).clamp(ZOOM_RANGE.0, ZOOM_RANGE.1);
        self.view = TSTransform::new(about - fixed * scaling, scaling);
    }

    fn toolbar(&mut self, ui: &mut Ui, state: &EditorState, size: Vec2) {
        if let Some(addition) = picker(ui, ("Add ⏷", "Add"), || palette::choices(state)) {
            add(state, addition);
        }
        let places = || {
            let choice = |label, value| Choice { label, help: String::new(), value };
            let stages = state.graph.stages.iter().filter(|name| !name.is_empty());
            let stages = stages.map(|name| choice(format!("Stage {name}"), Command::RevealStage(name.clone())));
            let nodes =
                state.graph.nodes.iter().enumerate().map(|(index, node)| choice(node.title(), Command::Reveal(index)));
            let joints = state.resources.skeleton().joints().iter().map(|joint| &joint.name);
            let joints =
                joints.map(|name| choice(format!("bone {name}"), Command::Select(Selection::Joint(name.clone()))));
            stages.chain(nodes).chain(joints).collect()
        };
        picker(ui, ("Find ⏷", "Find"), places).into_iter().for_each(|command| state.send(command));
        ui.separator();
        if ui.button("Fit").on_hover_text("Lay the graph out in the window's shape, and show all of it").clicked() {
            self.min_layout_width = (self.layout.bounds().area() * size.x / size.y.max(1.0)).sqrt().max(0.0);
            self.refresh(state, size.x);
            let scaling =
                ((size - Vec2::splat(2.0 * PAD)) / self.layout.bounds().size()).min_elem().clamp(ZOOM_RANGE.0, 1.0);
            self.view = TSTransform::new(Vec2::splat(PAD), scaling);
        }
        let scale = ui
            .button(format!("{:.0}%", 100.0 * self.view.scaling))
            .on_hover_text("Back to 100%. Ctrl and the wheel zoom.");
        if scale.accessible_name("Actual size").clicked() {
            self.zoom(1.0 / self.view.scaling, (size / 2.0).to_pos2());
        }
        if state.graph.nodes.iter().any(|node| node.is_mirror_copy) {
            ui.checkbox(&mut self.folds.shows_mirror_copies, "Mirrored side");
        }
    }

    /// Opens whatever hides the selected node. One with nothing wired yet shows all its ports.
    fn unfold(&mut self, state: &EditorState) {
        let Some(node) = state.selected_node().map(|node| &state.graph.nodes[node]) else { return };
        self.folds.closed_lanes.remove(&lane_of(node));
        self.folds.opened.extend(group_key(&state.graph, node));
        self.folds.opened.extend((node.wires.is_empty() && node.stage.is_some()).then(|| node.handle.clone()));
        self.folds.shows_mirror_copies |= node.is_mirror_copy;
    }

    /// Recomputes the layout if it is out of date, keeping the selected box in place on the screen.
    fn refresh(&mut self, state: &EditorState, width: f32) {
        let steps = ((width.max(self.min_layout_width) - 2.0 * PAD) / 20.0) as i32;
        if self
            .cache_key
            .as_ref()
            .is_some_and(|cache_key| cache_key.0 == state.revision && cache_key.1 == self.folds && cache_key.2 == steps)
        {
            return;
        }
        if self.cache_key.as_ref().is_some_and(|cache_key| cache_key.0 != state.revision) {
            self.interaction = interaction::Interaction::default();
        }
        let key = if let Selection::Node(handle) = &state.selection { handle.as_str() } else { "" };
        let top_of = |layout: &GraphLayout| {
            layout.boxes.iter().find(|node_box| node_box.key == key).map(|node_box| node_box.rect.top())
        };
        let was = top_of(&self.layout);
        self.layout = GraphLayout::new(state, &self.folds, 20.0 * steps as f32);
        self.cache_key = Some((state.revision, self.folds.clone(), steps));
        self.view.translation.y +=
            was.zip(top_of(&self.layout)).map_or(0.0, |(was, is)| (was - is) * self.view.scaling);
    }

    /// Scrolls the selection into view.
    fn reveal(&mut self, state: &EditorState, size: Vec2) {
        let visible = Rect::from_min_size(Pos2::ZERO, size);
        if let Selection::Stage(name) = &state.selection {
            let lane = self.layout.lanes.iter().find(|lane| lane.stage.as_ref() == Some(name));
            self.view = lane.map_or(self.view, |lane| TSTransform::new(vec2(PAD, PAD - lane.rect.top()), 1.0));
        } else if let Some(node_box) =
            state.selected_node().and_then(|node| self.layout.boxes.get(*self.layout.box_of_node.get(&node)?))
            && (self.view.scaling < paint::MIN_DETAIL_ZOOM || !visible.contains_rect(self.view * node_box.rect))
        {
            let scaling = if self.view.scaling < paint::MIN_DETAIL_ZOOM { 1.0 } else { self.view.scaling };
            self.view =
                TSTransform::new((visible.center() - node_box.rect.center() * scaling).min(Vec2::splat(PAD)), scaling);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, state: &EditorState) {
        let size = ui.available_size() - vec2(0.0, 32.0);
        Frame::new().inner_margin(5).show(ui, |ui| ui.horizontal(|ui| self.toolbar(ui, state, size)));
        let (rect, background) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        background.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Graph"));
        let is_revealing = state.reveal_count != std::mem::replace(&mut self.reveal_count, state.reveal_count);
        if is_revealing {
            self.unfold(state);
        }
        let is_new = self.cache_key.is_none();
        self.refresh(state, rect.width());
        if is_new {
            self.view.scaling = ((rect.width() - 2.0 * PAD) / self.layout.bounds().width()).clamp(0.85, 1.0);
        }
        if is_revealing {
            self.reveal(state, rect.size());
        }

        self.view.translation += background.drag_delta();
        if let Some(pointer) = ui.input(|input| input.pointer.hover_pos()).filter(|_| ui.rect_contains_pointer(rect)) {
            self.view.translation += ui.input(|input| input.smooth_scroll_delta);
            self.zoom(ui.input(|input| input.zoom_delta()), pointer - rect.min.to_vec2());
            // Dragging a wire to the panel's edge scrolls the graph.
            if self.interaction.is_dragging_wire() {
                self.view.translation += (rect.shrink(24.0).clamp(pointer) - pointer) * 0.8;
                ui.ctx().request_repaint();
            }
        }
        // Keep part of the graph in view.
        let min_translation = Vec2::splat(80.0) - self.layout.bounds().size() * self.view.scaling;
        self.view.translation = self.view.translation.max(min_translation.min(Vec2::splat(PAD))).min(rect.size() / 2.0);
        if background.clicked() {
            state.send(Command::Select(Selection::Nothing));
        }

        let mut canvas_ui = ui.new_child(UiBuilder::new().id_salt("canvas").max_rect(rect));
        canvas_ui.set_clip_rect(rect.intersect(ui.clip_rect()));
        let view = TSTransform::from_translation(rect.min.to_vec2()) * self.view;
        let canvas =
            paint::Canvas { painter: canvas_ui.painter().clone(), view, state, selected: state.selected_node() };
        canvas.painter.rect_filled(rect, 0.0, style::CANVAS);
        canvas.layout(&self.layout, |lane| self.folds.closed_lanes.contains(&lane.title));
        self.interaction.update(&canvas_ui, &canvas, &self.layout, &mut self.folds);
        if self.layout.lanes.is_empty() {
            let hint = match state.graph.document {
                Some(_) => "The rig is empty. Click a joint of the character, and then Add.",
                None => "The text is not well-formed XML. See Problems, and mend it under Source.",
            };
            canvas.painter.text(rect.center(), Align2::CENTER_CENTER, hint, FontId::proportional(14.0), style::FAINT);
        }
    }
}
