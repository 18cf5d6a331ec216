//! The rig as nodes and wires. It is built from the text, not from a bound rig, so that a faulty rig can be edited too.

use std::collections::{BTreeMap, HashMap};

use kinerig::tools::names_in;
use kinerig::{AttributeKind, BindOptions, Descriptor, Diagnostic, Document, Element, Location, Registry};

use super::library::{Template, templates};

/// The indices of the children that lead from `<rig>` to an element of the file.
pub type Address = Vec<usize>;

pub fn element_at<'a>(root: &'a Element, address: &[usize]) -> Option<&'a Element> {
    address.iter().try_fold(root, |element, &index| element.children().nth(index))
}

/// Whether a `<mirror>` holds what lies at `address`.
pub fn is_mirrored(root: &Element, address: &[usize]) -> bool {
    (1..address.len()).any(|n| element_at(root, &address[..n]).is_some_and(|outer| outer.name() == "mirror"))
}

/// The descriptor of what lies at `address` below an element.
pub fn descriptor_at(root: &Element, address: &[usize], registry: &Registry) -> Option<&'static Descriptor> {
    let mut element = root;
    let mut holder = None;
    let mut own = registry.describe(root.name());
    for &index in address {
        // The children of a `<repeat>` are described by its parent's descriptor.
        holder = if element.name() == "repeat" { holder } else { own };
        element = element.children().nth(index)?;
        own = holder.and_then(|holder| holder.child(element.name())).or(registry.describe(element.name()));
    }
    own
}

/// One name that a port reads.
#[derive(Clone)]
pub struct Wire {
    /// The children that lead from the node to the port's element.
    pub child: Address,
    pub port: String,
    /// The index of the node that it comes from.
    pub source: usize,
    /// The parts of the dotted name after the source's id.
    pub parts: Vec<String>,
}

/// An operator, an input, a joint or a definition, once templates and mirrors are expanded.
pub struct Node {
    pub element: Element,
    pub descriptor: Option<&'static Descriptor>,
    /// `None` for what is not an operator, and empty outside any stage.
    pub stage: Option<String>,
    /// Where it is written, and then each `<use>` that copied it.
    pub places: Vec<Location>,
    /// Where it is written, if that is in this file.
    pub address: Option<Address>,
    /// The node of the outermost `<use>` that copied it.
    pub group: Option<usize>,
    /// Whether a `<mirror>` made it.
    pub is_mirror_copy: bool,
    /// Identifies its operator, even in a rig that was bound from an earlier text.
    pub key: String,
    /// Identifies the node in the UI. It stays the same while attributes are edited.
    pub handle: String,
    pub wires: Vec<Wire>,
}

impl Node {
    pub fn kind(&self) -> &str {
        self.element.name()
    }

    /// The name by which expressions read it.
    pub fn id(&self) -> Option<&str> {
        self.element.attribute(if self.kind() == "input" { "name" } else { "id" })
    }

    /// The display name, which tells the node from others of its kind.
    pub fn name(&self) -> &str {
        let names = ["id", "name", "joint", "tip", "src"].into_iter().filter_map(|name| self.element.attribute(name));
        let mut inner =
            self.element.children().filter_map(|child| child.attribute("joint").or(child.attribute("root")));
        names.into_iter().find(|name| !name.is_empty()).or_else(|| inner.next()).unwrap_or("")
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind(), self.name()).trim_end().to_owned()
    }
}

/// A diagnostic, and the part of the rig that it is about.
pub struct Problem {
    pub diagnostic: Diagnostic,
    /// The element of this file that the diagnostic points at, and the attribute if there is one.
    pub location: Option<(Address, Option<String>)>,
    pub nodes: Vec<usize>,
}

#[derive(Default)]
pub struct RigGraph {
    /// The parsed file, unexpanded. `None` if the XML is not well-formed.
    pub document: Option<Document>,
    pub nodes: Vec<Node>,
    /// The stages' names, in the order in which they run.
    pub stages: Vec<String>,
    /// The text of every `<functions>`.
    pub functions: Vec<Element>,
    pub templates: Vec<Template>,
    /// Where each element of the file starts, by line and column.
    pub starts: BTreeMap<(usize, usize), Address>,
    pub problems: Vec<Problem>,
    pub file: String,
    pub registry: Registry,
}

/// Whether an attribute of this kind accepts a wire.
pub fn is_port(kind: AttributeKind) -> bool {
    matches!(kind, AttributeKind::Port(_) | AttributeKind::Pose | AttributeKind::Asset)
}

/// The ports of an element and of its children, each with its text.
fn collect_ports(
    element: &Element,
    descriptor: &Descriptor,
    path: &mut Address,
    found: &mut Vec<(Address, String, String)>,
) {
    let own = element.attributes().filter(|(name, _)| descriptor.attribute(name).is_some_and(|a| is_port(a.kind)));
    found.extend(own.map(|(name, text)| (path.clone(), name.to_owned(), text.to_owned())));
    found.extend(
        descriptor.text.filter(|text| is_port(text.kind)).map(|text| (path.clone(), text.name.into(), element.text())),
    );
    for (index, child) in element.children().enumerate() {
        path.push(index);
        descriptor.child(child.name()).into_iter().for_each(|descriptor| collect_ports(child, descriptor, path, found));
        path.pop();
    }
}

impl RigGraph {
    /// If templates or includes are faulty, the graph shows the unexpanded text.
    pub fn new(document: Document, options: &BindOptions<'_>) -> Self {
        let file = document.root().places().pop().map(|place| place.file).unwrap_or_default();
        let mut graph = Self { templates: templates(document.root(), &file, options.assets), file, ..Self::default() };
        graph.index_elements(document.root(), &mut Vec::new());
        let expanded = document.expanded(options).ok();
        let mut groups = HashMap::new();
        graph.collect_nodes(expanded.as_ref().unwrap_or(&document).root(), "", (&document, &mut groups));
        let is_definition = |element: &&Element| {
            matches!(element.name(), "include" | "template" | "functions" | "preset" | "sides" | "anatomy")
        };
        document.root().children().filter(is_definition).for_each(|element| _ = graph.add(element, None, None));
        if graph.nodes.iter().any(|node| node.stage.as_deref() == Some("")) {
            graph.stages.push(String::new());
        }
        graph.assign_keys();
        graph.find_mirror_copies(document.root());
        graph.find_wires();
        Self { document: Some(document), ..graph }
    }

    fn index_elements(&mut self, element: &Element, address: &mut Address) {
        self.starts.extend(element.places().first().map(|place| ((place.line, place.column), address.clone())));
        for (index, child) in element.children().enumerate() {
            address.push(index);
            self.index_elements(child, address);
            address.pop();
        }
    }

    pub fn address_of(&self, place: Option<&Location>) -> Option<Address> {
        place
            .filter(|place| place.file == self.file)
            .and_then(|place| self.starts.get(&(place.line, place.column)))
            .cloned()
    }

    fn add(&mut self, element: &Element, stage: Option<&str>, group: Option<usize>) -> usize {
        let places = element.places();
        let descriptor = self.registry.describe(element.name());
        let address = self.address_of(places.first());
        let stage = stage.map(str::to_owned);
        let element = element.clone();
        let (key, handle, wires) = Default::default();
        self.nodes.push(Node {
            element,
            descriptor,
            stage,
            places,
            address,
            group,
            is_mirror_copy: false,
            key,
            handle,
            wires,
        });
        self.nodes.len() - 1
    }

    fn collect_nodes(
        &mut self,
        parent: &Element,
        stage: &str,
        (source, groups): (&Document, &mut HashMap<Address, usize>),
    ) {
        for element in parent.children() {
            match element.name() {
                "stage" => {
                    let name = element.attribute("name").unwrap_or_default();
                    self.stages.extend(
                        (!name.is_empty() && !self.stages.iter().any(|known| known == name)).then(|| name.into()),
                    );
                    self.collect_nodes(element, name, (source, groups));
                }
                "mirror" | "repeat" => self.collect_nodes(element, stage, (source, groups)),
                "functions" => self.functions.push(element.clone()),
                "include" | "template" | "preset" | "sides" | "anatomy" => {}
                name => {
                    // The children of a `<use>` are written outside the template, so they are nodes of their own.
                    let use_element =
                        element.places().iter().skip(1).rev().find_map(|place| self.address_of(Some(place)));
                    let group = use_element.and_then(|address| {
                        let use_element = element_at(source.root(), &address)?;
                        Some(*groups.entry(address).or_insert_with(|| self.add(use_element, None, None)))
                    });
                    self.add(element, (!matches!(name, "input" | "joint")).then_some(stage), group);
                }
            }
        }
    }

    fn assign_keys(&mut self) {
        let mut counts = HashMap::<String, usize>::new();
        let mut numbered = |text: String| {
            let count = counts.entry(text.clone()).or_default();
            *count += 1;
            format!("{text}#{count}")
        };
        for node in &mut self.nodes {
            let origin = node.address.as_ref().map_or_else(
                || format!("{:?}", node.places.first().map(|at| (&at.file, at.line, at.column))),
                |at| format!("{at:?}"),
            );
            (node.key, node.handle) = (numbered(node.title()), numbered(format!("{} {origin}", node.kind())));
        }
    }

    /// A mirror's copies follow their originals, and come from the same places.
    fn find_mirror_copies(&mut self, root: &Element) {
        let mut copies = HashMap::<_, Vec<usize>>::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let places = Vec::from_iter(node.places.iter().map(|place| (place.file.clone(), place.line, place.column)));
            copies.entry(places).or_default().push(index);
        }
        for &index in copies.values().filter(|same| same.len() % 2 == 0).flat_map(|same| &same[same.len() / 2..]) {
            let node = &self.nodes[index];
            let mut addresses = node.places.iter().filter_map(|place| self.address_of(Some(place)));
            // A `<mirror>` in another file is not visible here, so look for the marks that it leaves on the copy.
            let is_marked = node.element.attribute("mirrored") == Some("true") || node.name().ends_with("_mirrored");
            self.nodes[index].is_mirror_copy = is_marked || addresses.any(|address| is_mirrored(root, &address));
        }
    }

    fn find_wires(&mut self) {
        let named = self.nodes.iter().enumerate().filter(|(_, node)| node.kind() != "use");
        let ids: HashMap<String, usize> =
            named.filter_map(|(index, node)| Some((node.id()?.to_owned(), index))).collect();
        for node in &mut self.nodes {
            let mut found = Vec::new();
            node.descriptor
                .into_iter()
                .for_each(|descriptor| collect_ports(&node.element, descriptor, &mut Vec::new(), &mut found));
            for (child, port, text) in found {
                for (_, parts) in names_in(&text).unwrap_or_default() {
                    let source = (1..=parts.len()).rev().find_map(|n| Some((*ids.get(&parts[..n].join("."))?, n)));
                    let wire = |(source, n): (usize, usize)| Wire {
                        child: child.clone(),
                        port: port.clone(),
                        source,
                        parts: parts[n..].to_vec(),
                    };
                    node.wires.extend(source.map(wire));
                }
            }
        }
    }

    /// The key of each operator, in the order in which a rig bound from this text has them.
    pub fn keys(&self) -> HashMap<String, usize> {
        self.nodes.iter().filter(|node| node.stage.is_some()).map(|node| node.key.clone()).zip(0..).collect()
    }

    pub fn find(&self, handle: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.handle == handle)
    }

    /// An element of the file as it is written.
    pub fn source_element(&self, address: &[usize]) -> Option<&Element> {
        element_at(self.document.as_ref()?.root(), address)
    }

    /// The name of the template that an element is written in.
    pub fn enclosing_template(&self, address: &[usize]) -> Option<&str> {
        self.source_element(address.get(..1)?)
            .filter(|top| top.name() == "template" && address.len() > 1)?
            .attribute("name")
    }

    /// The template of a `<use>`.
    pub fn template_of(&self, use_element: &Element) -> Option<&Template> {
        self.templates
            .iter()
            .find(|template| use_element.name() == "use" && use_element.attribute("template") == Some(&template.name))
    }

    /// An id that no node has yet.
    pub fn unused_id(&self, stem: &str) -> String {
        let stem = stem.replace('-', "_");
        let is_free = |id: &String| self.nodes.iter().all(|node| node.name() != id);
        (1..).map(|number| format!("{stem}{number}")).find(is_free).unwrap_or(stem)
    }
}
