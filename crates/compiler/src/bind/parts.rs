//! Replaces the parts that a rig names, such as `@head`, by the model's joints, so that operators see only those.

use foldhash::HashSet;
use kinerig_anim::{Body, Diagnostic, Part, Report, Skeleton};
use kinerig_runtime::{Attribute, AttributeKind, Descriptor};

use crate::document::Element;
use crate::settings::Settings;

/// Resolves each attribute that names a joint. A part that the body lacks is an error, unless it ends
/// in `?`, which leaves the attribute out, or the element if it needs that attribute. With no skeleton, parts stay.
pub(crate) fn resolve(
    root: &mut Element,
    model: Option<(&Skeleton, &Body)>,
    settings: &Settings<'_>,
    report: &mut Report,
) {
    let mut added: Vec<String> = Vec::new();
    root.walk_mut(&mut |element| {
        added.extend(element.attribute("name").filter(|_| element.name() == "joint").map(str::to_owned));
    });
    let mut names: HashSet<&str> = added.iter().map(String::as_str).collect();
    if let Some((skeleton, _)) = model {
        names.extend(skeleton.joints().iter().map(|joint| joint.name.as_str()));
    }
    Resolver { model, names, report }.children(root, &|name| settings.describe(name));
}

struct Resolver<'a> {
    model: Option<(&'a Skeleton, &'a Body)>,
    /// Every joint's name.
    names: HashSet<&'a str>,
    report: &'a mut Report,
}

/// The name of an element that is about to be removed. No XML name is empty.
const REMOVED: &str = "";

impl Resolver<'_> {
    fn children(&mut self, parent: &mut Element, describe: &dyn Fn(&str) -> Option<&'static Descriptor>) {
        let mut has_removed = false;
        for element in parent.children_mut() {
            match describe(element.name()) {
                Some(descriptor) if descriptor.name == "anatomy" => {}
                Some(descriptor) if descriptor.name == "stage" => self.children(element, describe),
                Some(descriptor) if self.attributes(element, descriptor) => {
                    self.children(element, &|name| descriptor.child(name));
                }
                Some(_) => {
                    *element = Element::new(REMOVED);
                    has_removed = true;
                }
                None => {}
            }
        }
        if has_removed {
            parent.retain(|child| child.name() != REMOVED);
        }
    }

    /// Gives whether the element stays.
    fn attributes(&mut self, element: &mut Element, descriptor: &Descriptor) -> bool {
        descriptor.attributes().all(|attribute| self.attribute(element, attribute))
    }

    fn attribute(&mut self, element: &mut Element, attribute: &Attribute) -> bool {
        let prefix = match attribute.kind {
            AttributeKind::Joint => "",
            AttributeKind::Base => "joint:",
            _ => return true,
        };
        let text = element.attribute(attribute.name).or(attribute.default).and_then(|text| text.strip_prefix(prefix));
        // With no model to look in, a name that ends in `?` may be a joint's, unless a template wrote it.
        let is_optional = |text: &str| text == "?" || self.model.is_some() || element.places().len() > 1;
        let is_special = |text: &&str| text.starts_with('@') || (text.ends_with('?') && is_optional(text));
        let Some(text) = text.filter(is_special).filter(|text| !self.names.contains(text)) else {
            return true;
        };
        let name = text.strip_suffix('?').unwrap_or(text);
        let span = element.value(attribute.name).map_or(&element.span, |text| &text.span);
        let joint = match (name.strip_prefix('@').map(str::parse::<Part>), self.model) {
            (None, _) => Some(name.to_owned()).filter(|name| !name.is_empty()),
            (Some(Ok(_)), None) => Some(text.to_owned()),
            (Some(Ok(part)), Some((skeleton, body))) => match body.joint(part) {
                Some(joint) => Some(skeleton.unique_name(joint)),
                None if name != text => None,
                None => {
                    let error = Diagnostic::error(format!("the model's body has no `{part}`")).at(span);
                    let help = format!(
                        "name a joint here, or state it with `<anatomy><part name=\"{part}\" joint=\"…\"/></anatomy>`"
                    );
                    self.report
                        .push(error.with_note("`kinerig inspect` lists the parts that were found").with_help(help));
                    return true;
                }
            },
            (Some(Err(error)), _) => {
                self.report.push(error.at(span));
                return true;
            }
        };
        match &joint {
            Some(joint) => element.set_attribute(attribute.name, format!("{prefix}{joint}")),
            None => element.remove_attribute(attribute.name),
        }
        joint.is_some() || !attribute.required
    }
}
