//! The character in three dimensions.

mod camera;
mod gl;
mod handles;
mod overlays;
mod posed;
mod scene;
mod steering;

use eframe::egui::accesskit::Role;
use eframe::egui::{Align2, FontId, Frame, Key, Rect, Sense, Ui, UiBuilder, WidgetInfo, vec2};

use self::camera::Camera;
use self::overlays::{Gizmos, Overlays};
use self::posed::PosedCharacter;
use super::style;
use crate::model::{Command, EditorState, Selection};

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
fn selected_joint(state: &EditorState) -> Option<usize> {
    let node = state.selected_node().map(|node| &state.graph.nodes[node]);
    let name = match (&state.selection, node) {
        (Selection::Joint(name), _) => name,
        (_, Some(node)) => node.element.attribute(if node.kind() == "joint" { "name" } else { "joint" })?,
        _ => return None,
    };
    state.playback.shown_character().rig().skeleton().find(name)
}

impl Viewport {
    fn toolbar(&mut self, ui: &mut Ui, state: &EditorState) {
        for (mode, name) in [(Mode::On, "Rig on"), (Mode::Off, "Rig off"), (Mode::Both, "Side by side")] {
            ui.selectable_value(&mut self.mode, mode, name);
        }
        ui.separator();
        self.overlays.menu(ui);
        if ui.button("Frame").on_hover_text("Show the selected joint, or all (F)").clicked() {
            self.camera.iter_mut().for_each(|camera| camera.frame(selected_joint(state)));
        }
        if !state.host.rotation_offsets.is_empty()
            && ui.button("Unpose").on_hover_text("Take back the turns of all joints").clicked()
        {
            state.send(Command::ClearRotations);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, state: &EditorState, has_keyboard: bool) {
        Frame::new().inner_margin(5).show(ui, |ui| ui.horizontal_wrapped(|ui| self.toolbar(ui, state)));
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Viewport"));
        let selected = selected_joint(state);
        let rigged = PosedCharacter::new(state, true);
        let camera = self.camera.get_or_insert_with(|| Camera::new(&state.resources));
        if has_keyboard && ui.input(|input| input.key_pressed(Key::F)) {
            camera.frame(selected);
        }
        camera.update(ui, &response, &rigged, state.host.ground.as_ref().map(|(_, terrain)| terrain));
        self.steering.steer(ui, state, camera, has_keyboard);

        let (left, right) = rect.split_left_right_at_fraction(0.5);
        let panes: &[(Rect, bool)] = match self.mode {
            Mode::On => &[(rect, true)],
            Mode::Off => &[(rect, false)],
            Mode::Both => &[(left.with_max_x(left.right() - 1.0), false), (right, true)],
        };
        for &(pane, is_rigged) in panes.iter().filter(|(pane, _)| pane.size().min_elem() > 8.0) {
            let unrigged = (!is_rigged).then(|| PosedCharacter::new(state, false));
            let posed = unrigged.as_ref().unwrap_or(&rigged);
            let view = camera.view(pane);
            let mut ui = ui.new_child(UiBuilder::new().id_salt(is_rigged).max_rect(pane));
            ui.set_clip_rect(pane);
            let gizmos = Gizmos { painter: ui.painter().clone(), view };
            gizmos.painter.add(self.scene.paint(state, posed, &view));
            self.overlays.draw(&gizmos, state, posed, selected);
            if is_rigged {
                self.handles.update(&ui, &gizmos, state, posed, (selected, self.overlays.targets));
            }
            if let Some(pointer) = response.hover_pos().filter(|pointer| pane.contains(*pointer) && !response.dragged())
            {
                let name = self.overlays.pick_joint(&gizmos, state, posed, pointer);
                if response.clicked() {
                    state.send(Command::Select(name.map(Selection::Joint).unwrap_or_default()));
                }
            }
            if self.mode != Mode::On {
                let name = if is_rigged { "Rig on" } else { "Rig off" };
                gizmos.painter.text(
                    pane.center_top() + vec2(0.0, 8.0),
                    Align2::CENTER_TOP,
                    name,
                    FontId::proportional(14.0),
                    style::TEXT,
                );
            }
        }
    }
}
