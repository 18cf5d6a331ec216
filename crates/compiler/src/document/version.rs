//! Migrates a rig of version 1, which is version 2 with `lengths="local"`, with `sag="1"` on the chains that it adds,
//! and with no foot lock by default.

use foldhash::{HashMap, HashSet};
use kinerig_anim::Report;
use kinerig_runtime::{Descriptor, Role, Unit};

use super::element::{Document, Element};
use crate::settings::Settings;
use crate::structure::{JOINT, VERSION};

fn is_version_1(root: &Element) -> bool {
    root.attribute("version").is_some_and(|version| version.trim() == "1")
}

/// Writes out version 1's default for each `<foot-ik>`. A rig that has no lock gives it no `ground-velocity` either.
fn keep_feet_unlocked(root: &mut Element) {
    root.walk_mut(&mut |element| {
        if element.name() == "foot-ik" && element.attribute("lock").is_none() {
            element.set_attribute("lock", "false");
        }
    });
}

/// Which of a rig's files have their lengths in each joint's own units.
#[derive(Default)]
pub(super) struct LocalLengths {
    in_rig: bool,
    in_included: HashMap<String, bool>,
}

impl LocalLengths {
    /// Checks the `version` and the `lengths` of a file's `<rig>`, and leaves it as one of today's with no `lengths`.
    pub fn add_file(&mut self, root: &mut Element, is_included: bool, report: &mut Report) {
        let Some(version) = root.value("version") else { return };
        if !is_version_1(root) && version.value.trim() != VERSION.to_string() {
            let error =
                version.error(format!("this release reads rig versions 1 and {VERSION}, not `{}`", version.value));
            let is_newer = version.value.trim().parse().is_ok_and(|version: i64| version > VERSION);
            report.push(if is_newer { error.with_help("the file is newer: update Kinerig") } else { error });
        }
        let is_local = match root.value("lengths") {
            None => is_version_1(root),
            Some(word) if word.value.trim().eq_ignore_ascii_case("local") => true,
            Some(word) if word.value.trim().eq_ignore_ascii_case("model") => false,
            Some(word) => {
                let error = word.error(format!("`lengths` cannot be `{}`", word.value));
                report.push(error.with_help("it is one of `model`, `local`"));
                false
            }
        };
        if is_included {
            self.in_included.insert(root.span.file().to_owned(), is_local);
        } else {
            self.in_rig = is_local;
        }
        if is_version_1(root) {
            let_added_chains_sag(root);
            keep_feet_unlocked(root);
        }
        root.remove_attribute("lengths");
        root.set_attribute("version", VERSION.to_string());
    }

    /// Gives `lengths="local"` to each element of an expanded rig that such a file wrote, or took from a template.
    pub fn mark(&self, parent: &mut Element, settings: &Settings<'_>) {
        let is_local = |file: &str| self.in_included.get(file).copied().unwrap_or(self.in_rig);
        for element in parent.children_mut() {
            if element.is_container() {
                self.mark(element, settings);
            } else if element.span.files().any(is_local) && needs_lengths(element, settings) {
                element.set_attribute("lengths", "local");
            }
        }
    }
}

/// A chain of joints that a file adds has no modelled shape: its author typed offsets for gravity to act on. A file that
/// has a `sag` already was written for today's chains.
fn let_added_chains_sag(root: &mut Element) {
    let mut added = HashSet::default();
    let mut has_sag = false;
    root.walk_mut(&mut |element| {
        added.extend(element.attribute("name").filter(|_| element.name() == JOINT.name).map(str::to_owned));
        has_sag |= element.attribute("sag").is_some();
    });
    root.walk_mut(&mut |element| {
        if !has_sag && element.name() == "chain" && element.attribute("root").is_some_and(|it| added.contains(it)) {
            element.set_attribute("sag", "1");
        }
    });
}

/// Whether an element does not say what its lengths are in, although that matters to it.
fn needs_lengths(element: &Element, settings: &Settings<'_>) -> bool {
    if element.attribute("lengths").is_some() {
        return false;
    }
    if element.name() == JOINT.name {
        return element.attribute("translate").or(element.attribute("space")).is_some();
    }
    let Some(descriptor) = settings.operator(element.name()).map(|index| settings.operators[index]) else {
        return false;
    };
    // A chain has a radius without saying so, and Blender's constraints work on whole matrices.
    let has_implied_lengths = descriptor.name == "dynamics" || descriptor.name.starts_with("blender-");
    let gives_lengths = descriptor.outputs.iter().any(|output| output.unit == Unit::Length);
    descriptor.role == Role::Value && (has_implied_lengths || gives_lengths || states_lengths(element, descriptor))
}

fn states_lengths(element: &Element, descriptor: &Descriptor) -> bool {
    let is_length = |name: &str| descriptor.attribute(name).is_some_and(|attribute| attribute.unit == Unit::Length);
    let in_child = |child: &Element| descriptor.child(child.name()).is_some_and(|own| states_lengths(child, own));
    element.attributes().any(|(name, _)| is_length(name)) || element.children().any(in_child)
}

/// Whether anything inside an element, as it is written, may need `lengths`.
fn may_need_lengths(parent: &Element, settings: &Settings<'_>) -> bool {
    parent.children().any(|element| {
        let is_copied = matches!(element.name(), "template" | "use" | "repeat");
        is_copied || needs_lengths(element, settings) || may_need_lengths(element, settings)
    })
}

impl Document {
    /// Makes a rig of version 1 one of today's.
    pub(crate) fn upgrade(&mut self, settings: &Settings<'_>) {
        if is_version_1(&self.root) {
            let_added_chains_sag(&mut self.root);
            keep_feet_unlocked(&mut self.root);
            self.root.set_attribute("version", VERSION.to_string());
            if self.root.attribute("lengths").is_none() && may_need_lengths(&self.root, settings) {
                self.root.set_attribute("lengths", "local");
            }
        }
    }
}
