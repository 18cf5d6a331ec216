//! Changes to the rig's file. Each leaves the rest of it, comments and all, as it was.

use kinerig::tools::{names_in, spell_name};
use kinerig::{AttributeKind, Descriptor, Document, Element, Skeleton};

use super::graph::{Address, RigGraph, descriptor_at, element_at, is_mirrored, is_port};

#[derive(Clone)]
pub enum Edit {
    /// Sets an attribute, or the element's text if the name is that of its text port. An empty value removes the
    /// attribute. Changing an id also updates the expressions that read it.
    Set(Address, String, String),
    /// Wires an output of a node to a port. If the port's expression reads exactly one name, only that name is
    /// replaced.
    Connect {
        source: usize,
        output: Option<String>,
        target: Address,
        port: String,
    },
    /// Adds an element after `after`, else at the end of `stage`. `include` is a file that the element needs.
    Add {
        element: Element,
        after: Option<Address>,
        stage: String,
        include: Option<String>,
    },
    AddChild(Address, Element),
    Delete(Address),
    Move(Address, String),
    /// Wraps the element in a `<mirror>`.
    Mirror(Address),
}

/// An element with the attributes that it must have, for the user to fill in.
pub fn blank_element(descriptor: &Descriptor) -> Element {
    let mut element = Element::new(descriptor.name);
    for attribute in descriptor.attributes().filter(|attribute| attribute.required) {
        let is_number = matches!(attribute.kind, AttributeKind::Constant(_));
        element.set_attribute(attribute.name, if is_number { "0" } else { "" });
    }
    element
}

fn at_mut<'a>(root: &'a mut Element, address: &[usize]) -> Option<&'a mut Element> {
    address.iter().try_fold(root, |element, &index| element.children_mut().nth(index))
}

fn remove(root: &mut Element, address: &[usize]) -> Option<Element> {
    let (&index, parent) = address.split_last()?;
    let mut count = 0..;
    let element = element_at(root, address)?.clone();
    at_mut(root, parent)?.retain(|_| count.next() != Some(index));
    Some(element)
}

fn insert(root: &mut Element, parent: &[usize], index: usize, element: Element) -> Option<Address> {
    at_mut(root, parent)?.insert(index, element);
    Some([parent, &[index]].concat())
}

/// Puts an operator last in a stage, and anything else beside others of its kind.
fn insert_in_order(root: &mut Element, element: Element, stage: &str) -> Option<Address> {
    let last_of = |root: &Element, matches: &dyn Fn(&Element) -> bool| {
        root.children().enumerate().filter(|(_, child)| matches(child)).last().map(|(index, _)| index)
    };
    let count = root.children().count();
    let sibling_kinds: &[&str] = match element.name() {
        "include" => &["include"],
        "input" => &["input", "include"],
        "joint" => &["joint", "input", "include"],
        name if stage.is_empty() || name == "stage" => return insert(root, &[], count, element),
        _ => {
            let own = last_of(root, &|child| child.name() == "stage" && child.attribute("name") == Some(stage));
            // A stage that comes from a template is extended by adding a `<stage>` of the same name.
            let index = own.unwrap_or_else(|| {
                let mut part = Element::new("stage");
                part.set_attribute("name", stage);
                root.push(part);
                count
            });
            return insert(root, &[index], element_at(root, &[index])?.children().count(), element);
        }
    };
    let last = sibling_kinds.iter().find_map(|name| last_of(root, &|child| child.name() == *name));
    insert(root, &[], last.map_or(0, |last| last + 1), element)
}

fn set(element: &mut Element, descriptor: Option<&Descriptor>, name: &str, value: &str) {
    let is_required = descriptor.and_then(|d| d.attribute(name)).is_some_and(|attribute| attribute.required);
    match value {
        _ if descriptor.is_some_and(|d| d.text.is_some_and(|text| text.name == name)) => element.set_text(value),
        "" if !is_required => element.remove_attribute(name),
        _ => element.set_attribute(name, value),
    }
}

/// The expression with every reference to `old` changed to `new`, or `None` if it has none.
fn renamed(text: &str, [old, new]: [&str; 2]) -> Option<String> {
    let mut edited = text.to_owned();
    for (bytes, parts) in names_in(text)?.into_iter().rev() {
        if let Some(count) = (1..=parts.len()).find(|&count| parts[..count].join(".") == old) {
            edited.replace_range(bytes, &spell_name(new, &parts[count..]));
        }
    }
    (edited != text).then_some(edited)
}

/// The edits that update the references to a renamed id within its scope: its template, or else the whole file but for
/// templates that shadow the id.
fn rename_edits(
    graph: &RigGraph,
    skeleton: &Skeleton,
    owner: &[usize],
    ids: [&str; 2],
) -> Vec<(Address, String, String)> {
    let mut edits = Vec::new();
    let scope = graph.enclosing_template(owner);
    let Some(root) = graph.document.as_ref().map(Document::root) else { return edits };
    let shadows = |template: &str| {
        let inside = graph.starts.values().filter(|address| graph.enclosing_template(address) == Some(template));
        inside
            .filter_map(|address| graph.source_element(address))
            .any(|element| element.attribute("id") == Some(ids[0]))
    };
    let is_in_scope = |address: &&Address| match (scope, graph.enclosing_template(address)) {
        (None, Some(template)) => !shadows(template),
        (scope, own) => scope == own,
    };
    for address in graph.starts.values().filter(is_in_scope) {
        let (Some(element), Some(descriptor)) =
            (element_at(root, address), descriptor_at(root, address, &graph.registry))
        else {
            continue;
        };
        let reads = |(name, text): &(&str, &str)| match descriptor.attribute(name).map(|attribute| attribute.kind) {
            Some(kind) => is_port(kind),
            None => element.name() == "use" && skeleton.find(text).is_none(),
        };
        let text = element.text();
        for (name, text) in element.attributes().filter(reads).chain(descriptor.text.map(|own| (own.name, &*text))) {
            edits.extend(renamed(text, ids).map(|text| (address.clone(), name.to_owned(), text)));
        }
    }
    edits
}

impl Edit {
    /// Returns the new document and the address to select in it, or `None` if the edit no longer applies.
    pub fn apply(self, graph: &RigGraph, skeleton: &Skeleton) -> Option<(Document, Option<Address>)> {
        let source = graph.document.as_ref()?.root();
        let mut document = graph.document.clone()?;
        let root = document.root_mut();
        let mut write = |address: &[usize], name: &str, value: &str| {
            at_mut(root, address)
                .map(|element| set(element, descriptor_at(source, address, &graph.registry), name, value))
        };
        let selected = match self {
            Self::Set(address, name, value) => {
                let element = element_at(source, &address)?;
                let is_id = name == if element.name() == "input" { "name" } else { "id" };
                let is_named = graph.registry.describe(element.name()).is_some() && is_id && !value.is_empty();
                if let Some(old) = element.attribute(&name).filter(|_| is_named) {
                    for (reader, port, text) in rename_edits(graph, skeleton, &address, [old, &value]) {
                        write(&reader, &port, &text)?;
                    }
                }
                write(&address, &name, &value).map(|()| None)?
            }
            Self::Connect { source: node, output, target, port } => {
                let node = graph.nodes.get(node)?;
                let template = node.address.as_ref().and_then(|own| graph.enclosing_template(own));
                let is_inside = template.is_some() && template == graph.enclosing_template(&target);
                let written = node
                    .address
                    .as_ref()
                    .filter(|_| is_inside)
                    .and_then(|own| graph.source_element(own)?.attribute("id"));
                let id = match written.or(node.id()) {
                    Some(id) => id.to_owned(),
                    None => Some(graph.unused_id(node.kind()))
                        .filter(|id| node.address.as_ref().and_then(|own| write(own, "id", id)).is_some())?,
                };
                let name = if id.contains('{') {
                    [id].into_iter().chain(output).collect::<Vec<_>>().join(".")
                } else {
                    spell_name(&id, output.as_slice())
                };
                let element = element_at(source, &target)?;
                let mut text = element.attribute(&port).map_or_else(|| element.text(), str::to_owned);
                match names_in(&text).as_deref() {
                    Some([(bytes, _)]) => text.replace_range(bytes.clone(), &name),
                    _ => text = name,
                }
                write(&target, &port, &text).map(|()| None)?
            }
            Self::Add { element, after, stage, include } => {
                let mut address = match after.as_deref().and_then(<[usize]>::split_last) {
                    Some((index, parent)) => insert(root, parent, index + 1, element)?,
                    None => insert_in_order(root, element, &stage)?,
                };
                let is_new = |src: &String| source.children().all(|child| child.attribute("src") != Some(src));
                if let Some(src) = include.filter(is_new) {
                    let mut include = Element::new("include");
                    include.set_attribute("src", src);
                    root.insert(0, include);
                    address[0] += 1;
                }
                Some(address)
            }
            Self::AddChild(address, child) => at_mut(root, &address).map(|parent| parent.push(child)).map(|()| None)?,
            Self::Delete(address) => remove(root, &address).map(|_| None)?,
            Self::Move(address, stage) => {
                let is_mirrored = is_mirrored(source, &address);
                let element = remove(root, &address)?;
                let address = insert_in_order(root, if is_mirrored { mirror_of(element) } else { element }, &stage)?;
                Some([address, vec![0; is_mirrored.into()]].concat())
            }
            Self::Mirror(address) => {
                let element = at_mut(root, &address)?;
                *element = mirror_of(element.clone());
                Some([address, vec![0]].concat())
            }
        };
        Some((document, selected))
    }
}

fn mirror_of(element: Element) -> Element {
    let mut mirror = Element::new("mirror");
    mirror.push(element);
    mirror
}
