//! Lets Godot load `.krig` files, and XML files that hold a rig.

use std::sync::OnceLock;

use godot::classes::file_access::ModeFlags;
use godot::classes::{FileAccess, IResourceFormatLoader, ResourceFormatLoader, ResourceLoader};
use godot::prelude::*;

use crate::convert::strings;
use crate::rig::KinerigRig;

/// How far into an XML file its first element is looked for.
const PROLOGUE_BYTES: i64 = 1 << 16;

static LOADER: OnceLock<InstanceId> = OnceLock::new();

pub fn register() {
    let loader = KinerigLoader::new_gd();
    ResourceLoader::singleton().add_resource_format_loader(&loader);
    _ = LOADER.set(loader.instance_id());
}

pub fn unregister() {
    if let Some(loader) = LOADER.get().and_then(|&id| Gd::<KinerigLoader>::try_from_instance_id(id).ok()) {
        ResourceLoader::singleton().remove_resource_format_loader(&loader);
    }
}

#[derive(GodotClass)]
#[class(tool, init, internal, base = ResourceFormatLoader)]
struct KinerigLoader {
    base: Base<ResourceFormatLoader>,
}

#[godot_api]
impl IResourceFormatLoader for KinerigLoader {
    fn get_recognized_extensions(&self) -> PackedStringArray {
        strings(["krig", "xml"])
    }

    fn recognize_path(&self, path: GString, _: StringName) -> bool {
        is_rig(&path)
    }

    fn handles_type(&self, class: StringName) -> bool {
        class == "KinerigRig" || class == "Resource"
    }

    fn get_resource_type(&self, path: GString) -> GString {
        if is_rig(&path) { "KinerigRig".into() } else { GString::new() }
    }

    fn load(&self, path: GString, _: GString, _: bool, _: i32) -> Variant {
        let mut rig = KinerigRig::new_gd();
        rig.bind_mut().set_file(path);
        rig.to_variant()
    }
}

/// XML counts unless it opens with another element. So a project's other XML is left alone, and a scene still opens
/// while its rig is broken.
fn is_rig(path: &GString) -> bool {
    let extension = path.get_extension().to_lower();
    if extension != "xml" {
        return extension == "krig";
    }
    let Some(mut file) = FileAccess::open(path, ModeFlags::READ) else { return false };
    let length = PROLOGUE_BYTES.min(file.get_length() as i64);
    let start = file.get_buffer(length);
    first_element(&String::from_utf8_lossy(start.as_slice())).is_none_or(|name| name == "rig")
}

fn first_element(mut text: &str) -> Option<&str> {
    loop {
        let (_, tag) = text.split_once('<')?;
        if !tag.starts_with(['!', '?']) {
            return tag.split(|c: char| c.is_whitespace() || c == '>' || c == '/').next();
        }
        text = tag.split_once(if tag.starts_with("!--") { "-->" } else { ">" })?.1;
    }
}
