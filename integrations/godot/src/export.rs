//! Puts the files that a rig names into an exported game. They are no resources, so Godot would leave them out.

use std::collections::BTreeSet;

use godot::classes::{EditorExportPlugin, EditorPlugin, IEditorExportPlugin, IEditorPlugin};
use godot::prelude::*;

use crate::rig::KinerigRig;

#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorPlugin)]
struct KinerigEditorPlugin {
    base: Base<EditorPlugin>,
    export: Option<Gd<KinerigExportPlugin>>,
}

#[godot_api]
impl IEditorPlugin for KinerigEditorPlugin {
    fn enter_tree(&mut self) {
        let export = KinerigExportPlugin::new_gd();
        self.base_mut().add_export_plugin(&export);
        self.export = Some(export);
    }

    fn exit_tree(&mut self) {
        if let Some(export) = self.export.take() {
            self.base_mut().remove_export_plugin(&export);
        }
    }
}

#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorExportPlugin)]
struct KinerigExportPlugin {
    base: Base<EditorExportPlugin>,
    exported: BTreeSet<String>,
}

#[godot_api]
impl IEditorExportPlugin for KinerigExportPlugin {
    fn get_name(&self) -> GString {
        "Kinerig".into()
    }

    fn export_begin(&mut self, _: PackedStringArray, _: bool, _: GString, _: u32) {
        self.exported.clear();
    }

    fn export_file(&mut self, path: GString, class: GString, _: PackedStringArray) {
        if !self.exported.insert(path.to_string()) {
            return self.base_mut().skip();
        }
        if class != "KinerigRig" {
            return;
        }
        let mut rig = KinerigRig::new_gd();
        rig.bind_mut().set_file(path.clone());
        let contents = rig.bind().files().contents();
        for (file, bytes) in contents {
            if !file.starts_with("res://") || file.starts_with("res://../") {
                godot_warn!("{path} names {file}, which is outside the project. Move it in, or cook the rig.");
            } else if self.exported.insert(file.clone()) {
                self.base_mut().add_file(&file, &PackedByteArray::from(&*bytes), false);
            }
        }
    }

    // Godot calls the last three only if a plugin asks to customise, but the bindings require them.
    fn customize_resource(&mut self, _: Gd<Resource>, _: GString) -> Option<Gd<Resource>> {
        None
    }

    fn customize_scene(&mut self, _: Gd<Node>, _: GString) -> Option<Gd<Node>> {
        None
    }

    fn get_customization_configuration_hash(&self) -> u64 {
        0
    }
}
