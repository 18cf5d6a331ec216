//! The `of` of an `<override>`: which elements of a template's copy it means.

use kinerig_anim::{CollectVec, Diagnostic};

use super::element::{Element, Node, Text};

/// An element's index among the nodes of each level, from the outermost in.
pub(super) type Address = Vec<usize>;

/// One part of a path such as `dynamics/chain[2]`.
struct Step<'a> {
    name: &'a str,
    filter: Filter<'a>,
}

enum Filter<'a> {
    All,
    /// Counted from 1.
    Position(usize),
    Attribute(&'a str, &'a str),
}

/// The elements that a path selects, which are at least one. `prefix` is what the copy's ids start with.
pub(super) fn select(path: &Text, nodes: &[Node], prefix: &str) -> Result<Vec<Address>, Diagnostic> {
    let mut candidates = Vec::new();
    add_members(nodes, &[], &mut candidates);
    let own_id = |element: &'_ Element| element.attribute("id")?.strip_prefix(prefix).map(str::to_owned);
    let has_id = |id: &str, element: &Element| own_id(element).is_some_and(|own| own == id);

    // An id may hold the characters that a path gives a meaning to.
    let whole = path.value.trim();
    if let Some((address, _)) = candidates.iter().find(|(_, element)| has_id(whole, element)) {
        return Ok(vec![address.clone()]);
    }
    let mut selected = Vec::new();
    for (depth, step) in steps(path)?.iter().enumerate() {
        if depth > 0 {
            candidates = selected.iter().flat_map(children).collect_vec();
        }
        let is_id = depth == 0 && candidates.iter().any(|(_, element)| has_id(step.name, element));
        let is_named = |element: &Element| if is_id { has_id(step.name, element) } else { element.name == step.name };
        selected = candidates.iter().filter(|(_, element)| is_named(element)).cloned().collect_vec();
        let count = selected.len();
        if count == 0 {
            let mut known: Vec<String> = candidates.iter().map(|(_, element)| element.name.clone()).collect_vec();
            known.extend(candidates.iter().filter_map(|(_, element)| own_id(element)));
            tiny_sort::stable::sort(&mut known);
            known.dedup();
            let error = path.error(format!("the template has no id or element `{}` there", step.name));
            return Err(error.suggesting(step.name, "it", known.iter().map(String::as_str)));
        }
        match step.filter {
            Filter::All => {}
            Filter::Position(position) => selected = selected.into_iter().skip(position - 1).take(1).collect_vec(),
            Filter::Attribute(name, value) => selected.retain(|(_, element)| element.attribute(name) == Some(value)),
        }
        if selected.is_empty() {
            let error = path.error(format!("`{whole}` selects nothing: the template has {count} of `{}`", step.name));
            return Err(error.with_help("`kinerig convert --expand` shows what a `<use>` becomes"));
        }
    }
    Ok(selected.into_iter().map(|(address, _)| address).collect_vec())
}

/// The element at an address that [`select`] gave.
pub(super) fn element_at<'a>(nodes: &'a mut [Node], address: &[usize]) -> Option<&'a mut Element> {
    let (&index, rest) = address.split_first()?;
    let Node::Element(element) = nodes.get_mut(index)? else { return None };
    if rest.is_empty() { Some(element) } else { element_at(&mut element.nodes, rest) }
}

fn elements<'a>(nodes: &'a [Node], above: &[usize]) -> Vec<(Address, &'a Element)> {
    let addressed = |(index, node): (usize, &'a Node)| match node {
        Node::Element(element) => Some(([above, &[index]].concat(), element)),
        _ => None,
    };
    nodes.iter().enumerate().filter_map(addressed).collect_vec()
}

fn children<'a>((address, element): &(Address, &'a Element)) -> Vec<(Address, &'a Element)> {
    elements(&element.nodes, address)
}

/// Adds the elements, and those inside stages and mirrors.
fn add_members<'a>(nodes: &'a [Node], above: &[usize], members: &mut Vec<(Address, &'a Element)>) {
    for (address, element) in elements(nodes, above) {
        members.push((address.clone(), element));
        if element.is_container() {
            add_members(&element.nodes, &address, members);
        }
    }
}

fn steps(path: &Text) -> Result<Vec<Step<'_>>, Diagnostic> {
    let malformed = || {
        let error = path.error(format!("`{}` is neither an id of the template nor a path", path.value));
        error.with_help("paths look like `dynamics/chain`, `dynamics/chain[2]` and `dynamics/chain[root=tail1]`")
    };
    let mut steps = Vec::new();
    let mut rest = path.value.trim();
    loop {
        let (name, mut after) = rest.split_at(rest.find(['/', '[']).unwrap_or(rest.len()));
        let mut filter = Filter::All;
        if let Some(inside) = after.strip_prefix('[') {
            let (inside, following) = inside.split_once(']').ok_or_else(malformed)?;
            after = following.trim_start();
            filter = match inside.split_once('=') {
                Some((name, value)) => {
                    Filter::Attribute(name.trim().trim_start_matches('@'), value.trim().trim_matches(['\'', '"']))
                }
                None => Filter::Position(inside.trim().parse().ok().filter(|&at| at > 0).ok_or_else(malformed)?),
            };
        }
        steps.push(Step { name: name.trim(), filter });
        if after.is_empty() {
            return Ok(steps);
        }
        rest = after.strip_prefix('/').ok_or_else(malformed)?;
    }
}
