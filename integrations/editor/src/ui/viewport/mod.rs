//! The character in three dimensions.

mod camera;
mod figure;
mod gl;
mod handles;
mod overlays;
mod scene;
mod steering;

use eframe::egui::accesskit::Role;
use eframe::egui::{Align2, FontId, Frame, Key, Rect, Sense, Ui, UiBuilder, WidgetInfo, vec2};

use self::camera::Camera;
use self::figure::Figure;
use self::overlays::{Overlays, Pen};
use super::look;
use crate::model::{Command, Desk, Selection};

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    On,
    Off,
    Both,
}

#[derive(Default)]
pub struct Viewport {
    camera: Option<Camera>,
    mode: Mode,
    overlays: Overlays,
    scene: scene::Scene,
    handles: handles::Handles,
    steering: steering::Steering,
}

/// The joint that the viewport marks: the selected one, or that of the selected node.
fn selected_joint(desk: &Desk) -> Option<usize> {
    let node = desk.selected_node().map(|node| &desk.outline.nodes[node]);
    let name = match (&desk.selection, node) {
        (Selection::Joint(name), _) => name,
        (_, Some(node)) => node.element.attribute(if node.kind() == "joint" { "name" } else { "joint" })?,
        _ => return None,
    };
    desk.theatre.shown().rig().skeleton().find(name)
}

impl Viewport {
    fn toolbar(&mut self, ui: &mut Ui, desk: &Desk) {
        for (mode, name) in [(Mode::On, "Rig on"), (Mode::Off, "Rig off"), (Mode::Both, "Side by side")] {
            ui.selectable_value(&mut self.mode, mode, name);
        }
        ui.separator();
        self.overlays.menu(ui);
        if ui.button("Frame").on_hover_text("Show the selected joint, or all (F)").clicked() {
            self.camera.iter_mut().for_each(|camera| camera.frame(selected_joint(desk)));
        }
        if !desk.host.turns.is_empty()
            && ui.button("Unpose").on_hover_text("Take back the turns of all joints").clicked()
        {
            desk.send(Command::ClearTurns);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, desk: &Desk, has_keys: bool) {
        Frame::new().inner_margin(5).show(ui, |ui| ui.horizontal_wrapped(|ui| self.toolbar(ui, desk)));
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Viewport"));
        let (selected, rigged) = (selected_joint(desk), Figure::new(desk, true));
        let camera = self.camera.get_or_insert_with(|| Camera::new(&desk.subject));
        if has_keys && ui.input(|input| input.key_pressed(Key::F)) {
            camera.frame(selected);
        }
        camera.work(ui, &response, &rigged, desk.host.ground.as_ref().map(|(_, terrain)| terrain));
        self.steering.steer(ui, desk, camera, has_keys);

        let (left, right) = rect.split_left_right_at_fraction(0.5);
        let panes: &[(Rect, bool)] = match self.mode {
            Mode::On => &[(rect, true)],
            Mode::Off => &[(rect, false)],
            Mode::Both => &[(left.with_max_x(left.right() - 1.0), false), (right, true)],
        };
        for &(pane, is_rigged) in panes.iter().filter(|(pane, _)| pane.size().min_elem() > 8.0) {
            let bare = (!is_rigged).then(|| Figure::new(desk, false));
            let (figure, lens) = (bare.as_ref().unwrap_or(&rigged), camera.lens(pane));
            let mut ui = ui.new_child(UiBuilder::new().id_salt(is_rigged).max_rect(pane));
            ui.set_clip_rect(pane);
            let pen = Pen { painter: ui.painter().clone(), lens };
            pen.painter.add(self.scene.paint(desk, figure, &lens));
            self.overlays.draw(&pen, desk, figure, selected);
            if is_rigged {
                self.handles.work(&ui, &pen, desk, figure, (selected, self.overlays.targets));
            }
            if let Some(pointer) = response.hover_pos().filter(|pointer| pane.contains(*pointer) && !response.dragged())
            {
                let name = self.overlays.point_out(&pen, desk, figure, pointer);
                if response.clicked() {
                    desk.send(Command::Select(name.map(Selection::Joint).unwrap_or_default()));
                }
            }
            if self.mode != Mode::On {
                let name = if is_rigged { "Rig on" } else { "Rig off" };
                pen.painter.text(
                    pane.center_top() + vec2(0.0, 8.0),
                    Align2::CENTER_TOP,
                    name,
                    FontId::proportional(14.0),
                    look::TEXT,
                );
            }
        }
    }
}
