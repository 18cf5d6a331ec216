//! Clicking and dragging in the graph panel.

use eframe::egui::accesskit::Role;
use eframe::egui::{Popup, PopupAnchor, Pos2, Rect, Response, ScrollArea, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use kinerig::ReadingRole;

use super::layout::{FoldState, GraphLayout, LANE_HEADER_HEIGHT};
use super::node_box::{BoxKind, InputPin, NodeBox, OutputRef, ROW_HEIGHT, all_input_pins};
use super::paint::{Canvas, MIN_DETAIL_ZOOM, problem};
use crate::model::{Command, Edit, EditorState, Selection};
use crate::ui::style;

#[derive(Default)]
pub struct Interaction {
    /// The wire that is being dragged, and its start in layout coordinates.
    wire: Option<(OutputRef, Pos2)>,
    /// A wire that was dropped on a node but not on a pin, with the node and the screen position.
    dropped: Option<(OutputRef, usize, Pos2)>,
}

fn toggle(set: &mut std::collections::HashSet<String>, key: &str) {
    if !set.remove(key) {
        set.insert(key.to_owned());
    }
}

fn connect(state: &EditorState, source: &OutputRef, input_pin: &InputPin) {
    if let Some(target) = input_pin.address.clone() {
        let output = source.port_in_expression(&state.graph);
        let port = input_pin.port.clone();
        state.send(Command::Edit(Edit::Connect { source: source.node, output, target, port }));
    }
}

/// Registers an interactive rectangle, given in layout coordinates.
fn hit_area(ui: &Ui, canvas: &Canvas<'_>, (key, name): (&str, String), rect: Rect, sense: Sense) -> Response {
    let response = ui.interact(canvas.view * rect, ui.scope_id().with((key, &name)), sense);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &name));
    response
}

fn input_tooltip(state: &EditorState, node_box: &NodeBox, input_pin: &InputPin) -> String {
    let mut readings = state.readings(&state.graph.nodes[node_box.node]);
    let own = readings
        .find(|own| own.role == ReadingRole::Input && own.name == input_pin.port && own.child == input_pin.child);
    let value = own.map_or(String::new(), |own| format!(" = {}", style::format_value(own.value, own.unit)));
    if input_pin.text.is_empty() {
        format!("Drop a wire here{value}")
    } else {
        format!("{}{value}\nA right click clears it.", input_pin.text)
    }
}

impl Interaction {
    pub fn is_dragging_wire(&self) -> bool {
        self.wire.is_some()
    }

    fn ports(&mut self, ui: &Ui, canvas: &Canvas<'_>, node_box: &NodeBox, folds: &mut FoldState) {
        let state = canvas.state;
        let title = node_box.title();
        let around = |at: Pos2| Rect::from_center_size(at, vec2(22.0, ROW_HEIGHT));
        for (row, output_pin) in node_box.output_pins.iter().enumerate() {
            let at = node_box.output_pin_at(Some(row));
            let role = if node_box.box_kind == BoxKind::Proxy { "far output" } else { "output" };
            let name = format!("{title}: {role} {}", output_pin.label).trim_end().to_owned();
            let response = hit_area(ui, canvas, (&node_box.key, name), around(at), Sense::DRAG);
            if response.on_hover_text("Drag to a port").drag_started() {
                self.wire = Some((output_pin.source.clone(), at));
            }
        }
        for (row, input_pin) in node_box.input_pins.iter().enumerate() {
            let key = format!("{} {row}", node_box.key);
            let name = format!("{title}: input {}", input_pin.label);
            let response = hit_area(ui, canvas, (&key, name), around(node_box.input_pin_at(Some(row))), Sense::CLICK);
            let is_cleared =
                response.on_hover_ui(|ui| _ = ui.label(input_tooltip(state, node_box, input_pin))).secondary_clicked();
            if let Some(address) = input_pin.address.clone().filter(|_| is_cleared) {
                state.send(Command::Edit(Edit::Set(address, input_pin.port.clone(), String::new())));
            }
        }
        if let Some(footer) = node_box.footer() {
            let rect = node_box.rect.with_min_y(node_box.rect.bottom() - ROW_HEIGHT - 2.0);
            if hit_area(ui, canvas, (&node_box.key, format!("{title}: {footer}")), rect, Sense::CLICK).clicked() {
                toggle(&mut folds.opened, &node_box.key);
            }
        }
    }

    fn node_box(&mut self, ui: &Ui, canvas: &Canvas<'_>, node_box: &NodeBox, folds: &mut FoldState) {
        let state = canvas.state;
        let is_proxy = node_box.box_kind == BoxKind::Proxy;
        let name = if is_proxy { format!("Go to {}", node_box.title()) } else { node_box.title() };
        let mut response = hit_area(ui, canvas, (&node_box.key, name), node_box.rect, Sense::CLICK);
        if let Some(problem) = problem(state, node_box) {
            response = response
                .on_hover_text(style::faint(problem.to_string()).monospace().color(style::diagnostic_color(problem)));
        }
        if response.double_clicked() && !is_proxy {
            toggle(&mut folds.opened, &node_box.key);
        } else if response.clicked() {
            let handle = state.graph.nodes[node_box.node].handle.clone();
            state.send(if is_proxy {
                Command::Reveal(node_box.node)
            } else {
                Command::Select(Selection::Node(handle))
            });
        }
        if canvas.view.scaling >= MIN_DETAIL_ZOOM {
            self.ports(ui, canvas, node_box, folds);
        }
    }

    /// Draws the dragged wire, and connects it when the button is released.
    fn drag_wire(&mut self, ui: &Ui, canvas: &Canvas<'_>, layout: &GraphLayout) {
        let (Some((source, start)), Some(pointer)) =
            (self.wire.clone(), ui.input(|input| input.pointer.interact_pos()))
        else {
            return;
        };
        let at = canvas.view.inverse() * pointer;
        let is_under = |node_box: &&NodeBox| {
            node_box.box_kind != BoxKind::Proxy && node_box.rect.expand2(vec2(14.0, 0.0)).contains(at)
        };
        let node_box = layout.boxes.iter().find(is_under).filter(|_| canvas.painter.clip_rect().contains(pointer));
        let row = node_box.and_then(|node_box| {
            (0..node_box.input_pins.len())
                .find(|&row| (node_box.input_pin_at(Some(row)).y - at.y).abs() <= ROW_HEIGHT / 2.0)
        });
        let end = node_box.zip(row).map_or(pointer, |(node_box, row)| canvas.view * node_box.input_pin_at(Some(row)));
        canvas.wire([canvas.view * start, end], Stroke::new(2.0, style::SELECTED), false);
        if !ui.input(|input| input.pointer.any_down()) {
            match (node_box, row) {
                (Some(node_box), Some(row)) => connect(canvas.state, &source, &node_box.input_pins[row]),
                (Some(node_box), None) if node_box.node != source.node => {
                    self.dropped = Some((source, node_box.node, pointer))
                }
                _ => {}
            }
            self.wire = None;
        }
    }

    fn show_port_menu(&mut self, ui: &Ui, state: &EditorState) {
        let Some((source, node, at)) = self.dropped.clone() else { return };
        let input_pins = all_input_pins(&state.graph, &state.graph.nodes[node]);
        let mut is_open = true;
        let popup = Popup::new(ui.scope_id().with("ports"), ui.ctx().clone(), PopupAnchor::Position(at), ui.layer_id());
        popup.open_bool(&mut is_open).show(|ui| {
            let input_pins = Vec::from_iter(input_pins.iter().filter(|input_pin| input_pin.address.is_some()));
            ui.label(style::faint(if input_pins.is_empty() { "It has no port in this file." } else { "Connect to" }));
            ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                input_pins
                    .iter()
                    .filter(|input_pin| ui.button(&input_pin.label).clicked())
                    .for_each(|input_pin| connect(state, &source, input_pin));
            });
        });
        self.dropped.take_if(|_| !is_open);
    }

    pub fn update(&mut self, ui: &Ui, canvas: &Canvas<'_>, layout: &GraphLayout, folds: &mut FoldState) {
        let left = (canvas.view.inverse() * canvas.painter.clip_rect().min).x.max(0.0);
        for lane in layout.lanes.iter().filter(|lane| canvas.is_visible(lane.rect)) {
            let header = Rect::from_min_size(pos2(left, lane.rect.top()), vec2(260.0, LANE_HEADER_HEIGHT));
            let is_clicked = hit_area(ui, canvas, ("lane", lane.title.clone()), header, Sense::CLICK).clicked();
            let arrow = hit_area(
                ui,
                canvas,
                ("lane", format!("Fold {}", lane.title)),
                header.with_max_x(left + 28.0),
                Sense::CLICK,
            );
            match lane.stage.clone().filter(|name| !name.is_empty()) {
                Some(stage) if is_clicked => canvas.state.send(Command::Select(Selection::Stage(stage))),
                _ if is_clicked || arrow.clicked() => toggle(&mut folds.closed_lanes, &lane.title),
                _ => {}
            }
        }
        layout
            .boxes
            .iter()
            .filter(|node_box| canvas.is_visible(node_box.rect))
            .for_each(|node_box| self.node_box(ui, canvas, node_box, folds));
        self.show_port_menu(ui, canvas.state);
        self.drag_wire(ui, canvas, layout);
    }
}
