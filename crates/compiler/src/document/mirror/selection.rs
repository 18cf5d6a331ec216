//! Which elements of a rig belong to one side.

use foldhash::HashMap;
use kinerig_anim::{CollectVec, Side};
use kinerig_runtime::{AttributeKind, Role};

use super::sides::Sides;
use crate::document::element::Element;
use crate::document::names::{id_of, model_names, ports};
use crate::settings::Settings;

/// For each of `all`, whether it names the side, is fed by that, or is a source that feeds those.
pub(super) fn on_side(all: &[&Element], side: Side, sides: &Sides, settings: &Settings<'_>) -> Vec<bool> {
    let Links { readers, sources, own_side, reads_pose } = Links::new(all, sides, settings);
    let named =
        |is_wanted: bool| own_side.iter().map(|own| own.is_some_and(|own| (own == side) == is_wanted)).collect_vec();
    let other = flood_fill(named(false), &readers, |_| true);
    let fed = flood_fill(named(true), &readers, |index| !other[index]);
    let from_pose = flood_fill(reads_pose, &readers, |_| true);
    flood_fill(fed, &sources, |index| from_pose[index])
}

/// By the index of an element.
struct Links {
    readers: Vec<Vec<usize>>,
    sources: Vec<Vec<usize>>,
    own_side: Vec<Option<Side>>,
    reads_pose: Vec<bool>,
}

impl Links {
    fn new(all: &[&Element], sides: &Sides, settings: &Settings<'_>) -> Self {
        let side_of = |name: &str| sides.opposite(name).map(|(side, _)| side);
        let indexed = || all.iter().enumerate();
        let by_id: HashMap<&str, usize> = indexed().filter_map(|(i, e)| Some((id_of(e)?, i))).collect();
        // An added joint with no side in its name lies on its parent's, and so does whatever names it.
        let joints = indexed().filter(|(_, element)| element.name == "joint");
        let sideless: HashMap<&str, usize> = joints
            .filter_map(|(i, e)| Some((e.attribute("name").filter(|name| side_of(name).is_none())?, i)))
            .collect();

        let mut readers = vec![Vec::new(); all.len()];
        let mut sources = vec![Vec::new(); all.len()];
        let mut own_side = vec![None; all.len()];
        let mut reads_pose = vec![false; all.len()];
        for (index, element) in indexed() {
            // A pose is of the whole body, and so on neither side.
            let descriptor = settings.describe(&element.name).filter(|found| found.role == Role::Value);
            let Some(descriptor) = descriptor else { continue };
            let names = model_names(element, descriptor);
            let subject = element.attribute("joint").or(element.attribute("name"));
            let mentioned = names.iter().map(|(_, name)| *name);
            own_side[index] = subject.into_iter().chain(mentioned).chain(id_of(element)).find_map(side_of);
            reads_pose[index] = !names.is_empty();
            for (_, name) in names.iter().filter(|(kind, _)| *kind == AttributeKind::Joint) {
                sideless.get(name).into_iter().for_each(|&joint| readers[joint].push(index));
            }
            for parsed in ports(element, descriptor).iter().filter_map(|port| port.parse(settings.limits).ok()) {
                for (&source, _) in parsed.names().filter_map(|name| name.split(|id| by_id.get(id))) {
                    readers[source].push(index);
                    sources[index].push(source);
                }
            }
        }
        Self { readers, sources, own_side, reads_pose }
    }
}

/// Also marks what `edges` lead to through `allowed` elements.
fn flood_fill(mut marked: Vec<bool>, edges: &[Vec<usize>], allowed: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut pending: Vec<usize> = (0..marked.len()).filter(|&index| marked[index]).collect_vec();
    while let Some(index) = pending.pop() {
        pending
            .extend(edges[index].iter().filter(|&&next| allowed(next) && !std::mem::replace(&mut marked[next], true)));
    }
    marked
}
