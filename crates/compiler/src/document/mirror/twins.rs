//! An element's twin: the same axes, numbers and expressions under the other side's names.

use foldhash::{HashMap, HashSet};
use kinerig_anim::Type;
use kinerig_expr::Name;
use kinerig_runtime::{AttributeKind, Descriptor};

use super::sides::Sides;
use crate::document::element::{Element, Text};
use crate::document::names::{id_of, model_names, rename};
use crate::settings::Settings;

/// The names that change with a set of elements.
pub(super) struct Twins<'a> {
    sides: &'a Sides,
    settings: &'a Settings<'a>,
    /// Every id in the rig, with its twin's id if it has one.
    ids: HashMap<String, Option<String>>,
    added_joints: HashSet<String>,
    /// Whether the twins replace their originals, so that a name with no side can stay.
    pub replaces: bool,
}

impl<'a> Twins<'a> {
    pub fn new(
        all: &[&Element],
        chosen: &[&Element],
        sides: &'a Sides,
        settings: &'a Settings<'a>,
        replaces: bool,
    ) -> Self {
        let known: HashSet<&str> = all.iter().filter_map(|element| id_of(element)).collect();
        // Ids that the rig has on both sides pair up, as joints do.
        let paired =
            |id: &str| sides.opposite(id).map(|(_, other)| other).filter(|other| known.contains(other.as_str()));
        let ids = known.iter().map(|&id| (id.to_owned(), paired(id))).collect();
        let mut twins = Self { sides, settings, ids, added_joints: HashSet::default(), replaces };
        for element in chosen {
            if element.name == "joint" {
                twins.added_joints.extend(element.attribute("name").map(str::to_owned));
            } else if let Some(id) = id_of(element).filter(|_| twins.applies_to(element)) {
                twins.ids.insert(id.to_owned(), Some(twins.own_name(id)));
            }
        }
        twins
    }

    fn own_name(&self, name: &str) -> String {
        if self.replaces { self.model_name(name) } else { self.sides.twin_name(name) }
    }

    fn model_name(&self, name: &str) -> String {
        self.sides.opposite(name).map_or_else(|| name.to_owned(), |(_, opposite)| opposite)
    }

    fn joint_name(&self, name: &str) -> String {
        if self.added_joints.contains(name) { self.own_name(name) } else { self.model_name(name) }
    }

    /// Both sides share functions, and inputs that have no side.
    fn applies_to(&self, element: &Element) -> bool {
        match element.name() {
            "input" => id_of(element).is_some_and(|name| self.sides.opposite(name).is_some()),
            name => name == "joint" || self.settings.operator(name).is_some(),
        }
    }

    pub fn twin(&self, original: &Element) -> Option<Element> {
        let descriptor = self.settings.describe(&original.name).filter(|_| self.applies_to(original))?;
        let mut twin = original.clone();
        self.swap_names(&mut twin, descriptor);
        for attribute in ["id", "name"] {
            let is_morph = descriptor.attribute(attribute).is_some_and(|a| a.kind == AttributeKind::Morph);
            match original.attribute(attribute).filter(|_| !is_morph) {
                // An operator that has a name and no input takes that name from outside the rig.
                Some(name) if attribute == "name" && !descriptor.outputs.is_empty() => {
                    twin.set_attribute(attribute, self.model_name(name));
                }
                Some(name) => twin.set_attribute(attribute, self.own_name(name)),
                None => {}
            }
        }
        self.rewire(&mut twin, descriptor);
        if original.attribute("mirrored").is_some_and(|flag| flag.trim().eq_ignore_ascii_case("true")) {
            twin.remove_attribute("mirrored");
        } else if is_spatial(original, descriptor) {
            twin.set_attribute("mirrored", "true");
        }
        Some(twin)
    }

    /// Makes an element's expressions read the twins of what they read.
    pub fn rewire(&self, element: &mut Element, descriptor: &Descriptor) {
        let respell = |name: &Name, text: &Text| {
            let ((id, twin), rest) = name.split(|id| self.ids.get_key_value(id))?;
            let twin = twin.as_ref().filter(|twin| *twin != id)?;
            // Backticks stay, so that mirroring twice gives the same text.
            let quoted = |id: &str| format!("`{}`", id.replace('`', "``"));
            let after_quotes = text.value[name.bytes.clone()].strip_prefix(&quoted(id));
            Some(after_quotes.map_or_else(|| Name::spell(twin, rest), |after| quoted(twin) + after))
        };
        rename(element, descriptor, self.settings.limits, &respell);
    }

    fn swap_names(&self, element: &mut Element, descriptor: &Descriptor) {
        for attribute in &mut element.attributes {
            let value = &mut attribute.value.value;
            match (descriptor.attribute(&attribute.name).map(|attribute| attribute.kind), value.strip_prefix("joint:"))
            {
                (Some(AttributeKind::Joint), _) => *value = self.joint_name(value),
                (Some(AttributeKind::Morph), _) => *value = self.model_name(value),
                (Some(AttributeKind::Base), Some(name)) => *value = format!("joint:{}", self.joint_name(name)),
                _ => {}
            }
        }
        for child in element.children_mut() {
            if let Some(descriptor) = descriptor.child(&child.name) {
                self.swap_names(child, descriptor);
            }
        }
    }
}

/// Whether a reflection changes what an element does.
fn is_spatial(element: &Element, descriptor: &Descriptor) -> bool {
    let takes_vectors =
        descriptor.attributes().any(|a| matches!(a.kind, AttributeKind::Port(Some(Type::Vec3 | Type::Quat))));
    takes_vectors || descriptor.attribute("mirrored").is_some() || !model_names(element, descriptor).is_empty()
}
