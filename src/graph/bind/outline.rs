//! Sorts an expanded document's elements by kind and by stage, and checks their shape.

use std::collections::HashMap;

use super::{BindOptions, Item, garden};
use crate::diagnostic::Report;
use crate::graph::source::{Element, check_attributes, check_element};
use crate::graph::structure::{self, COMMON, STAGE};
use crate::graph::{Entry, Registry, Role};

pub(super) struct Operator<'a> {
    pub item: Item<'a>,
    /// `None` for an element of no known kind, which is kept so that its readers raise no further errors.
    pub entry: Option<&'a Entry>,
    pub stage: usize,
}

impl Operator<'_> {
    pub fn is_pose(&self) -> bool {
        self.item.descriptor.role != Role::Value
    }
}

pub(super) struct StageOutline<'a> {
    /// Empty for the last stage, of the operators that stand in none.
    pub name: &'a str,
    /// The `<stage>` elements of this name.
    parts: Vec<&'a Element>,
    pub operators: Vec<usize>,
    /// Whether any of them is a pose operator.
    pub has_tree: bool,
}

impl<'a> StageOutline<'a> {
    /// The part that gives this attribute.
    pub fn giving(&self, attribute: &str) -> Option<Item<'a>> {
        let element = self.parts.iter().find(|part| part.attribute(attribute).is_some())?;
        Some(Item { element, descriptor: &STAGE })
    }
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub inputs: Vec<Item<'a>>,
    pub joints: Vec<Item<'a>>,
    pub presets: Vec<Item<'a>>,
    pub functions: Vec<&'a Element>,
    pub stages: Vec<StageOutline<'a>>,
    pub operators: Vec<Operator<'a>>,
    stage_by_name: HashMap<&'a str, usize>,
}

const NO_STAGE: usize = usize::MAX;

impl<'a> Outline<'a> {
    /// Watched ports need a last stage even if every operator has a stage of its own.
    pub fn new(root: &'a Element, options: &'a BindOptions<'_>, report: &mut Report) -> Self {
        let mut outline = Self::default();
        outline.gather(root, NO_STAGE, &options.registry, report);
        if !options.watch.is_empty() || outline.operators.iter().any(|operator| operator.stage == NO_STAGE) {
            outline.stages.push(StageOutline { name: "", parts: Vec::new(), operators: Vec::new(), has_tree: false });
        }
        garden::rehome(&mut outline, &options.limits);
        for (index, operator) in outline.operators.iter_mut().enumerate() {
            operator.stage = operator.stage.min(outline.stages.len() - 1);
            outline.stages[operator.stage].operators.push(index);
            outline.stages[operator.stage].has_tree |= operator.is_pose();
        }
        outline
    }

    pub fn has_trees(&self) -> bool {
        self.stages.iter().any(|stage| stage.has_tree)
    }

    fn gather(&mut self, parent: &'a Element, stage: usize, registry: &'a Registry, report: &mut Report) {
        for element in parent.children() {
            let name = element.name();
            if let Some(entry) = registry.entry(name) {
                check_element(element, entry.descriptor, COMMON, report);
                let item = Item { element, descriptor: entry.descriptor };
                self.operators.push(Operator { item, entry: Some(entry), stage });
            } else if name == "stage" {
                let stage = self.stage(element, report);
                self.gather(element, stage, registry, report);
            } else if let Some(descriptor) = structure::find(name).filter(|_| name != "rig") {
                check_element(element, descriptor, &[], report);
                match name {
                    "input" => self.inputs.push(Item { element, descriptor }),
                    "joint" => self.joints.push(Item { element, descriptor }),
                    "preset" => self.presets.push(Item { element, descriptor }),
                    "functions" => self.functions.push(element),
                    "sides" if parent.name() == "rig" => {}
                    _ => report.push(element.error(format!("`<{name}>` belongs directly inside `<rig>`"))),
                }
            } else {
                if !report.is_full() {
                    let known = registry.descriptors().chain(structure::ALL).map(|descriptor| descriptor.name);
                    let error = element.error(format!("`<{}>` cannot hold `<{name}>`: unknown element", parent.name()));
                    report.push(error.suggesting(name, "the format", known.filter(|known| *known != "rig")));
                }
                self.operators.push(Operator {
                    item: Item { element, descriptor: &structure::MIRROR },
                    entry: None,
                    stage,
                });
            }
        }
    }

    fn stage(&mut self, element: &'a Element, report: &mut Report) -> usize {
        check_attributes(element, &STAGE, &[], report);
        let name = element.attribute("name").unwrap_or_default();
        if element.attribute("name") == Some("") {
            report.push(element.error("a stage's name cannot be empty"));
        }
        let index = *self.stage_by_name.entry(name).or_insert(self.stages.len());
        if index == self.stages.len() {
            self.stages.push(StageOutline { name, parts: Vec::new(), operators: Vec::new(), has_tree: false });
        }
        let stage = &mut self.stages[index];
        let mut is_new = false;
        for (attribute, value) in ["weight", "lod"].into_iter().filter_map(|a| Some((a, element.value(a)?))) {
            match stage.giving(attribute).and_then(|earlier| earlier.element.value(attribute)) {
                Some(earlier) if earlier.value.trim() != value.value.trim() => report.push(
                    (value.error(format!("two parts of the stage `{name}` differ in `{attribute}`")))
                        .with_note(format!("it is `{}` at {}", earlier.value, earlier.span)),
                ),
                Some(_) => {}
                None => is_new = true,
            }
        }
        stage.parts.extend(is_new.then_some(element));
        index
    }
}
