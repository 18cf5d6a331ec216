//! What can be added to a rig, and where it goes.

use kinerig::{AttributeKind, Element};

use crate::model::{Command, Desk, Edit, Selection, blank};
use crate::ui::fields::Choice;

const STRUCTURE: [&str; 6] = ["joint", "input", "stage", "include", "functions", "preset"];

/// An element, and the file that it needs.
pub type Addition = (Element, Option<String>);

pub fn choices(desk: &Desk) -> Vec<Choice<Addition>> {
    let registry = &desk.outline.registry;
    let descriptors = STRUCTURE.iter().filter_map(|name| registry.describe(name)).chain(registry.descriptors());
    let plain =
        descriptors.map(|own| Choice { label: own.name.into(), help: own.help.into(), value: (blank(own), None) });
    let uses = desk.outline.templates.iter().map(|template| {
        let mut using = Element::new("use");
        using.set_attribute("template", &template.name);
        let required = template.parameters.iter().filter(|(_, default)| default.is_none());
        required.for_each(|(name, _)| using.set_attribute(name, ""));
        let help = format!(
            "A template. It takes {}.",
            Vec::from_iter(template.parameters.iter().map(|p| p.0.as_str())).join(", ")
        );
        Choice { label: format!("use {}", template.name), help, value: (using, template.include.clone()) }
    });
    plain.chain(uses).collect()
}

/// It goes after the selected operator or into the selected stage, and works on the selected joint.
pub fn add(desk: &Desk, (blank, include): Addition) {
    let (outline, kind) = (&desk.outline, blank.name());
    let (descriptor, selected) =
        (outline.registry.describe(kind), desk.selected_node().map(|node| &outline.nodes[node]));
    let mut element = Element::new(kind);
    if let Some(template) = blank.attribute("template") {
        element.set_attribute("template", template);
        element.set_attribute("id", outline.fresh_id(template));
    } else if descriptor.is_some_and(|own| own.gives_pose() || !own.outputs.is_empty() || kind == "rbf") {
        element.set_attribute("id", outline.fresh_id(kind.trim_start_matches("source-")));
    }
    let joint = match &desk.selection {
        Selection::Joint(name) => Some(name.as_str()),
        _ => selected.filter(|node| node.kind() == "joint").map(|node| node.name()),
    };
    let mut joints = joint.into_iter();
    for (name, value) in blank.attributes() {
        let takes_joint =
            descriptor.and_then(|own| own.attribute(name)).is_some_and(|own| own.kind == AttributeKind::Joint);
        match name {
            "name" => element.set_attribute(
                name,
                (1..).map(|n| format!("{kind}{n}")).find(|new| is_free(desk, new)).unwrap_or_default(),
            ),
            _ => element.set_attribute(name, if takes_joint { joints.next().unwrap_or(value) } else { value }),
        }
    }
    match kind {
        "expr" => element.set_text("0"),
        "curve" => {
            element.set_attribute("x", "0");
            for at in ["0", "1"] {
                let mut key = Element::new("key");
                ["x", "y"].into_iter().for_each(|name| key.set_attribute(name, at));
                element.push(key);
            }
        }
        _ => {}
    }

    let stage = match &desk.selection {
        Selection::Stage(name) => Some(name),
        _ => selected.and_then(|node| node.stage.as_ref()),
    };
    let helpers = outline.stages.iter().find(|name| *name == "helpers");
    // A template with stages of its own cannot lie in one.
    let has_stages = outline.template_of(&element).is_some_and(|template| template.has_stages);
    let is_top = has_stages || STRUCTURE.contains(&kind);
    let stage = stage.or(helpers).or(outline.stages.last()).filter(|_| !is_top).cloned().unwrap_or_default();
    let after = selected
        .filter(|node| !is_top && node.stage.is_some() && node.group.is_none())
        .and_then(|node| node.address.clone());
    desk.send(Command::Edit(Edit::Add { element, after, stage, include }));
}

fn is_free(desk: &Desk, name: &str) -> bool {
    let is_taken = desk.outline.nodes.iter().any(|node| node.name() == name)
        || desk.outline.stages.iter().any(|stage| stage == name);
    !is_taken && desk.subject.skeleton().find(name).is_none()
}
