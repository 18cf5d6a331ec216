//! The paths that a rig names.

use kinerig_anim::CollectVec;
use kinerig_runtime::{AttributeKind, Descriptor};

use super::element::{Document, Element, Text};
use crate::assets::EMBEDDED_PREFIX;
use crate::registry::Registry;
use crate::settings::Settings;

impl Text {
    /// This as a path, joined to the folder of the file in which it was written.
    pub fn path(&self) -> String {
        joined(self.span.file_of(&self.value), &self.value)
    }
}

impl Document {
    /// Respells the paths that came from included files, so that they are relative to this one.
    pub(crate) fn with_own_paths(mut self, settings: &Settings<'_>) -> Self {
        let span = self.root.span.clone();
        let folder = joined(self.root.span.file(), "");
        visit_paths(&mut self.root, None, &|name| settings.describe(name), &settings.operators, &mut |src| {
            if src.span.file() != span.file() {
                let path = src.path();
                *src = Text::new(path.strip_prefix(&folder).unwrap_or(&path), span.clone());
            }
        });
        self
    }

    /// Visits each attribute that is a path.
    #[doc(hidden)]
    pub fn visit_paths(&mut self, registry: &Registry, visit: &mut dyn FnMut(&mut Text)) {
        let operators = registry.descriptors().collect_vec();
        visit_paths(&mut self.root, None, &|name| registry.describe(name), &operators, visit);
    }

    /// The same for a document that is no rig, and whose root element is a `root`.
    #[doc(hidden)]
    pub fn visit_paths_as(&mut self, root: &'static Descriptor, visit: &mut dyn FnMut(&mut Text)) {
        visit_paths(&mut self.root, None, &|name| (name == root.name).then_some(root), &[], visit);
    }
}

fn visit_paths(
    element: &mut Element,
    parent: Option<&'static Descriptor>,
    describe: &dyn Fn(&str) -> Option<&'static Descriptor>,
    operators: &[&Descriptor],
    visit: &mut dyn FnMut(&mut Text),
) {
    let own = parent.and_then(|parent| parent.child(&element.name)).or_else(|| describe(&element.name));
    for attribute in &mut element.attributes {
        let kind = own.and_then(|own| own.attribute(&attribute.name)).map(|known| known.kind);
        // What an override changes is not known until its template is copied.
        let is_overridden_path =
            element.name == "override" && operators.iter().any(|operator| takes_path(operator, &attribute.name));
        if kind == Some(AttributeKind::Path) || is_overridden_path {
            visit(&mut attribute.value);
        }
    }
    // An operator's children may stand in a `<repeat>`.
    let parent = if element.name == "repeat" { parent } else { own };
    element.children_mut().for_each(|child| visit_paths(child, parent, describe, operators, visit));
}

/// Whether an element, or one inside it, has a path of this name.
fn takes_path(descriptor: &Descriptor, name: &str) -> bool {
    descriptor.attribute(name).is_some_and(|attribute| attribute.kind == AttributeKind::Path)
        || descriptor.children.iter().any(|child| takes_path(child, name))
}

/// `src` as seen from the folder of `file`. Backslashes count as separators, as Windows users type them.
pub(super) fn joined(file: &str, src: &str) -> String {
    let src = src.trim().replace('\\', "/");
    let is_absolute = src.starts_with('/') || src.starts_with(EMBEDDED_PREFIX) || src.get(1..3) == Some(":/");
    match file.rfind(['/', '\\']) {
        Some(end) if !is_absolute => format!("{}{src}", &file[..=end]),
        _ => src,
    }
}

/// The path without `.` and `folder/..`, by which two spellings are known to be one file.
pub(super) fn normalized(path: &str) -> String {
    let (prefix, path) = path.split_at(if path.starts_with(EMBEDDED_PREFIX) { EMBEDDED_PREFIX.len() } else { 0 });
    let mut parts = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        let is_idle = part == "." || (part.is_empty() && index > 0);
        if !is_idle && (part != ".." || parts.pop_if(|last| *last != "..").is_none()) {
            parts.push(part);
        }
    }
    prefix.to_owned() + &parts.join("/")
}
