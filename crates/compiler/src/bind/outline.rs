//! Sorts an expanded document's elements by kind and by stage, and checks their shape.

use foldhash::HashMap;
use kinerig_anim::{CollectVec, Limits, Report};
use kinerig_runtime::Role;

use super::reader::TypedElement;
use crate::document::{Element, check_attributes, check_element, ports};
use crate::settings::Settings;
use crate::structure::{self, COMMON, STAGE};

/// Moves each pose operator to the stage of the `set-pose` that plays it, since that is where it runs.
pub(super) fn assign_stages(outline: &mut Outline<'_>, limits: &Limits) {
    let operators = &mut outline.operators;
    let poses = || operators.iter().enumerate().filter(|(_, operator)| operator.is_pose());
    let by_id: HashMap<&str, usize> = poses().filter_map(|(i, o)| Some((o.item.element.attribute("id")?, i))).collect();
    let mut pending: Vec<usize> =
        poses().filter(|(_, o)| o.item.descriptor.role == Role::Root).map(|(i, _)| i).collect_vec();
    // The earliest stage is the first to claim an operator.
    tiny_sort::stable::sort_by_key(&mut pending, |&root| std::cmp::Reverse(operators[root].stage));
    let mut is_claimed = vec![false; operators.len()];
    while let Some(parent) = pending.pop() {
        let item = operators[parent].item;
        let stage = operators[parent].stage;
        for port in ports(item.element, item.descriptor).iter().filter(|port| port.is_pose) {
            let parsed = port.parse(limits).ok();
            for (&child, _) in parsed.iter().flat_map(|p| p.names()).filter_map(|name| name.split(|id| by_id.get(id))) {
                let is_free = operators[child].stage <= stage && operators[child].item.descriptor.role != Role::Root;
                if is_free && !std::mem::replace(&mut is_claimed[child], true) {
                    operators[child].stage = stage;
                    pending.push(child);
                }
            }
        }
    }
}

pub(super) struct Operator<'a> {
    pub item: TypedElement<'a>,
    /// Its index in the registry. `None` for an element of no known kind, which is kept so that its readers raise no
    /// further errors.
    pub entry: Option<usize>,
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
    /// The `<stage>` element, of those with this name, that has this attribute.
    pub fn part_with(&self, attribute: &str) -> Option<TypedElement<'a>> {
        let element = self.parts.iter().find(|part| part.attribute(attribute).is_some())?;
        Some(TypedElement { element, descriptor: &STAGE })
    }
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub inputs: Vec<TypedElement<'a>>,
    pub joints: Vec<TypedElement<'a>>,
    pub presets: Vec<TypedElement<'a>>,
    pub functions: Vec<&'a Element>,
    pub stages: Vec<StageOutline<'a>>,
    pub operators: Vec<Operator<'a>>,
    stage_by_name: HashMap<&'a str, usize>,
}

const NO_STAGE: usize = usize::MAX;

impl<'a> Outline<'a> {
    /// Sorts the children of `root`. It adds a last, unnamed stage for watched ports and for operators outside any
    /// stage.
    pub fn new(root: &'a Element, settings: &'a Settings<'_>, report: &mut Report) -> Self {
        let mut outline = Self::default();
        outline.gather(root, NO_STAGE, settings, report);
        if !settings.watch.is_empty() || outline.operators.iter().any(|operator| operator.stage == NO_STAGE) {
            outline.stages.push(StageOutline { name: "", parts: Vec::new(), operators: Vec::new(), has_tree: false });
        }
        assign_stages(&mut outline, settings.limits);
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

    fn gather(&mut self, parent: &'a Element, stage: usize, settings: &Settings<'_>, report: &mut Report) {
        for element in parent.children() {
            let name = element.name();
            if let Some(entry) = settings.operator(name) {
                let descriptor = settings.operators[entry];
                check_element(element, descriptor, COMMON, report);
                let item = TypedElement { element, descriptor };
                self.operators.push(Operator { item, entry: Some(entry), stage });
            } else if name == "stage" {
                let stage = self.stage(element, report);
                self.gather(element, stage, settings, report);
            } else if let Some(descriptor) = structure::find(name).filter(|_| name != "rig") {
                check_element(element, descriptor, &[], report);
                match name {
                    "input" => self.inputs.push(TypedElement { element, descriptor }),
                    "joint" => self.joints.push(TypedElement { element, descriptor }),
                    "preset" => self.presets.push(TypedElement { element, descriptor }),
                    "functions" => self.functions.push(element),
                    "sides" | "anatomy" if parent.name() == "rig" => {}
                    _ => report.push(element.error(format!("`<{name}>` belongs directly inside `<rig>`"))),
                }
            } else {
                if !report.is_full() {
                    let known =
                        settings.operators.iter().copied().chain(structure::ALL).map(|descriptor| descriptor.name);
                    let error = element.error(format!("`<{}>` cannot hold `<{name}>`: unknown element", parent.name()));
                    report.push(error.suggesting(name, "the format", known.filter(|known| *known != "rig")));
                }
                self.operators.push(Operator {
                    item: TypedElement { element, descriptor: &structure::MIRROR },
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
            match stage.part_with(attribute).and_then(|earlier| earlier.element.value(attribute)) {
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
