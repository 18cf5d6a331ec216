//! What can be added to a rig, and where it goes.

use kinerig::{AttributeKind, Element};

use crate::model::{Command, Edit, EditorState, Selection, blank_element};
use crate::ui::fields::Choice;

const STRUCTURE: [&str; 6] = ["joint", "input", "stage", "include", "functions", "preset"];

/// An element, and the file that it needs.
pub type Addition = (Element, Option<String>);

pub fn choices(state: &EditorState) -> Vec<Choice<Addition>> {
    let registry = &state.graph.registry;
    let descriptors = STRUCTURE.iter().filter_map(|name| registry.describe(name)).chain(registry.descriptors());
    let plain = descriptors.map(|own| Choice {
        label: own.name.into(),
        help: own.help.into(),
        value: (blank_element(own), None),
    });
    let uses = state.graph.templates.iter().map(|template| {
        let mut use_element = Element::new("use");
        use_element.set_attribute("template", &template.name);
        let required = template.parameters.iter().filter(|(_, default)| default.is_none());
        required.for_each(|(name, _)| use_element.set_attribute(name, ""));
        let help = format!(
            "A template. It takes {}.",
            Vec::from_iter(template.parameters.iter().map(|p| p.0.as_str())).join(", ")
        );
        Choice { label: format!("use {}", template.name), help, value: (use_element, template.include.clone()) }
    });
    plain.chain(uses).collect()
}

/// Adds an element after the selected operator or to the selected stage, applied to the selected joint.
pub fn add(state: &EditorState, (blank, include): Addition) {
    let graph = &state.graph;
    let kind = blank.name();
    let descriptor = graph.registry.describe(kind);
    let selected = state.selected_node().map(|node| &graph.nodes[node]);
    let mut element = Element::new(kind);
    if let Some(template) = blank.attribute("template") {
        element.set_attribute("template", template);
        element.set_attribute("id", graph.unused_id(template));
    } else if descriptor.is_some_and(|own| own.gives_pose() || !own.outputs.is_empty() || kind == "rbf") {
        element.set_attribute("id", graph.unused_id(kind.trim_start_matches("source-")));
    }
    let joint = match &state.selection {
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
                (1..).map(|n| format!("{kind}{n}")).find(|new| is_unused_name(state, new)).unwrap_or_default(),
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

    let stage = match &state.selection {
        Selection::Stage(name) => Some(name),
        _ => selected.and_then(|node| node.stage.as_ref()),
    };
    let helpers = graph.stages.iter().find(|name| *name == "helpers");
    // A template with stages of its own cannot lie in one.
    let has_stages = graph.template_of(&element).is_some_and(|template| template.has_stages);
    let is_top = has_stages || STRUCTURE.contains(&kind);
    let stage = stage.or(helpers).or(graph.stages.last()).filter(|_| !is_top).cloned().unwrap_or_default();
    let after = selected
        .filter(|node| !is_top && node.stage.is_some() && node.group.is_none())
        .and_then(|node| node.address.clone());
    state.send(Command::Edit(Edit::Add { element, after, stage, include }));
}

fn is_unused_name(state: &EditorState, name: &str) -> bool {
    let is_taken = state.graph.nodes.iter().any(|node| node.name() == name)
        || state.graph.stages.iter().any(|stage| stage == name);
    !is_taken && state.resources.skeleton().find(name).is_none()
}
