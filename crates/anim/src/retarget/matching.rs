//! Joints paired by the user's map and by name.

use std::collections::{HashMap, VecDeque};

use crate::body::{Body, BodyOverrides, BodySource, without_namespace};
use crate::collect::{CollectVec, MapEach};
use crate::diagnostic::{Diagnostic, Report, Result};
use crate::skeleton::Skeleton;

/// For each target joint, a source joint.
pub(super) struct Matches {
    pub mapped: Vec<Option<usize>>,
    /// Repeated names pair up in their order.
    pub named: Vec<Option<usize>>,
}

/// A name without its namespace, case and punctuation, which exporters change.
pub(super) fn normalize_name(name: &str) -> String {
    without_namespace(name).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn names(skeleton: &Skeleton) -> Vec<&str> {
    skeleton.joints().iter().map(|joint| joint.name.as_str()).collect_vec()
}

impl Matches {
    pub fn new(source: &Skeleton, target: &Skeleton, map: &[(String, String)]) -> Result<Self> {
        let source_names = names(source);
        let target_names = names(target);
        let mut report = Report::default();
        let mut mapped = vec![None; target_names.len()];
        for (from, to) in map {
            match (find(&source_names, from, "the clip's skeleton"), find(&target_names, to, "the model")) {
                (Ok(from), Ok(joint)) if mapped[joint].is_none_or(|other| other == from) => mapped[joint] = Some(from),
                (Ok(_), Ok(_)) => report.push(Diagnostic::error(format!("the map gives joint `{to}` two sources"))),
                (from, to) => [from.err(), to.err()].into_iter().flatten().for_each(|problem| report.push(problem)),
            }
            if report.is_full() {
                break;
            }
        }
        report.finish()?;

        let mut named = vec![None; target_names.len()];
        let mut unpaired: Vec<usize> = (0..source_names.len()).collect_vec();
        for key in [str::to_owned, normalize_name] {
            let mut by_key: HashMap<String, VecDeque<usize>> = HashMap::new();
            unpaired.iter().for_each(|&joint| by_key.entry(key(source_names[joint])).or_default().push_back(joint));
            for (slot, name) in named.iter_mut().zip(&target_names).filter(|(slot, _)| slot.is_none()) {
                *slot = by_key.get_mut(&key(name)).and_then(VecDeque::pop_front);
            }
            unpaired = by_key.into_values().flatten().collect_vec();
            unpaired.sort_unstable();
        }
        Ok(Self { mapped, named })
    }

    /// Source and target joints of different skeletons, where the numbers of unnamed nodes mean nothing.
    pub fn pairs<'a>(&'a self, target: &'a Skeleton) -> impl Iterator<Item = (usize, usize)> + 'a {
        target.joints().iter().enumerate().filter_map(|(index, joint)| {
            let named = self.named[index].filter(|_| joint.name != format!("node_{index}"));
            Some((self.mapped[index].or(named)?, index))
        })
    }

    /// Where only one skeleton's parts are known by table or by name, the other's mapped joints are the same parts.
    pub fn lend_parts(&self, skeletons: [&Skeleton; 2], bodies: [&Body; 2]) -> [Option<Body>; 2] {
        let is_known = |body: &Body| matches!(body.source, BodySource::Table | BodySource::Names);
        let pairs: Vec<[usize; 2]> =
            self.mapped.iter().enumerate().filter_map(|(to, from)| Some([(*from)?, to])).collect_vec();
        [(0, 1), (1, 0)].map_each(|(own, other)| {
            let lent = |(part, joint)| Some((part, Some(pairs.iter().find(|pair| pair[other] == joint)?[own])));
            let overrides =
                BodyOverrides { parts: bodies[other].parts().filter_map(lent).collect_vec(), ..Default::default() };
            let borrows = !is_known(bodies[own]) && is_known(bodies[other]) && !overrides.parts.is_empty();
            borrows.then(|| Body::with_overrides(skeletons[own], &overrides))
        })
    }
}

fn find(names: &[&str], name: &str, owner: &str) -> Result<usize, Diagnostic> {
    let matching = |key: fn(&str) -> &str| -> Vec<usize> {
        (0..names.len()).filter(|&i| key(names[i]) == key(name)).collect_vec()
    };
    let exact = matching(|name| name);
    match *if exact.is_empty() { matching(without_namespace) } else { exact } {
        [joint] => Ok(joint),
        [] => Err(Diagnostic::error(format!("the map names `{name}`, which is no joint of {owner}")).suggesting(
            name,
            owner,
            names.iter().copied(),
        )),
        _ => Err(Diagnostic::error(format!("the map names `{name}`, and {owner} has several joints of that name"))),
    }
}
