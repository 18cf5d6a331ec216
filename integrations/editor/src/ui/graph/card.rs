//! What one box of the graph shows.

use eframe::egui::{Color32, Pos2, Rect, Vec2, pos2, vec2};
use kinerig::tools::names_in;
use kinerig::{AttributeKind, Descriptor, Element, ReadingRole, Type, Unit, Value};

use crate::model::{Address, Desk, Node, Outline, element_at, is_port};
use crate::ui::look;

pub const HEAD: f32 = 34.0;
pub const ROW: f32 = 18.0;
const WIDTH: f32 = 164.0;
/// An operator's children may have hundreds of ports. The wires of the rest end at its head.
const MOST_INLETS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Face {
    Node,
    /// The operators that a `<use>` has in one lane.
    Use,
    /// For a node that is shown elsewhere.
    StandIn,
}

/// An output of a node. `None` is its first, or its only.
#[derive(Clone, PartialEq)]
pub struct Source {
    pub node: usize,
    pub port: Option<String>,
}

pub struct Outlet {
    pub label: String,
    pub source: Source,
    pub is_wired: bool,
}

#[derive(Clone)]
pub struct Inlet {
    pub label: String,
    pub text: String,
    pub child: Address,
    pub port: String,
    /// The element of the file that has the port.
    pub address: Option<Address>,
    pub color: Color32,
}

pub struct Card {
    pub face: Face,
    pub node: usize,
    /// Finds it again after an edit.
    pub key: String,
    pub kind: String,
    pub name: String,
    pub members: Vec<usize>,
    pub outlets: Vec<Outlet>,
    pub inlets: Vec<Inlet>,
    /// How many ports are left out.
    pub hidden: usize,
    pub is_open: bool,
    pub rect: Rect,
}

/// The names of a node's outputs. Some are made by its children.
pub fn outputs(node: &Node) -> Vec<String> {
    let Some(descriptor) = node.descriptor.filter(|_| node.kind() != "input") else { return vec![String::new()] };
    let own = descriptor
        .outputs
        .iter()
        .map(|output| output.name)
        .filter(|name| !(descriptor.gives_pose() && *name == "pose"));
    let named = node.element.children().filter(|child| matches!(child.name(), "out" | "state" | "action" | "event"));
    let all = descriptor
        .gives_pose()
        .then_some("pose")
        .into_iter()
        .chain(own)
        .chain(named.filter_map(|child| child.attribute("name")));
    all.map(str::to_owned).collect()
}

impl Source {
    /// `parts` follow the node's id in an expression.
    pub fn of(outline: &Outline, node: usize, parts: &[String]) -> Self {
        let is_component = |part: &&String| matches!(part.as_str(), "x" | "y" | "z" | "w");
        let known = outputs(&outline.nodes[node]);
        let port =
            parts.first().filter(|part| (known.contains(part) || !is_component(part)) && known.first() != Some(part));
        Self { node, port: port.filter(|_| outline.nodes[node].kind() != "input").cloned() }
    }

    pub fn name(&self, outline: &Outline) -> String {
        self.port.clone().or_else(|| outputs(&outline.nodes[self.node]).into_iter().next()).unwrap_or_default()
    }

    /// The port that a reader names after the id.
    pub fn spelled(&self, outline: &Outline) -> Option<String> {
        let node = &outline.nodes[self.node];
        let is_bare = node.descriptor.is_some_and(Descriptor::gives_pose) || outputs(node).len() <= 1;
        if is_bare { self.port.clone() } else { Some(self.name(outline)) }
    }

    /// Its value in the shown frame. A pose and an asset have none.
    pub fn read(&self, desk: &Desk) -> Option<(Value, Unit)> {
        let (node, name, character) = (&desk.outline.nodes[self.node], self.name(&desk.outline), desk.theatre.shown());
        if node.kind() == "input" {
            let input =
                character.rig().input(node.id()?).filter(|_| node.element.attribute("type") != Some("asset"))?;
            return Some((character.input(input).ok()?, Unit::None));
        }
        let mut readings = desk.readings(node).filter(|reading| reading.role == ReadingRole::Output);
        readings.find(|reading| reading.name == name).map(|reading| (reading.value, reading.unit))
    }
}

fn color_of(kind: AttributeKind) -> Color32 {
    match kind {
        AttributeKind::Port(ty) => ty.map_or(look::TEXT, look::of_type),
        _ => look::ORANGE,
    }
}

fn own_inlets(outline: &Outline, (element, descriptor): (&Element, &Descriptor), child: &[usize]) -> Vec<Inlet> {
    let address = outline.address_of(element.places().first());
    let tag =
        ["name", "morph", "joint", "to"].into_iter().find_map(|name| element.attribute(name)).unwrap_or(element.name());
    let ports = descriptor.text.into_iter().chain(descriptor.attributes().copied());
    let inlet = |port: kinerig::Attribute| {
        let is_text = descriptor.text.is_some_and(|text| text.name == port.name);
        let text = if is_text { element.text() } else { element.attribute(port.name).unwrap_or_default().to_owned() };
        let label = match (child, port.name) {
            ([], _) if is_text => "=".to_owned(),
            ([], name) => name.to_owned(),
            (_, "value" | "pose") => tag.to_owned(),
            (_, name) => format!("{tag} {name}"),
        };
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        Inlet {
            label,
            text,
            child: child.to_vec(),
            port: port.name.into(),
            address: address.clone(),
            color: color_of(port.kind),
        }
    };
    ports.filter(|port| is_port(port.kind)).map(inlet).collect()
}

/// Every port that a wire could be led to, but for those of children that have none yet.
pub fn all_inlets(outline: &Outline, node: &Node) -> Vec<Inlet> {
    if let Some(template) = outline.template_of(&node.element) {
        let parameter = |(name, _): &(String, _)| {
            let text = node.element.attribute(name).unwrap_or_default().to_owned();
            Inlet {
                label: name.clone(),
                text,
                child: Vec::new(),
                port: name.clone(),
                address: node.address.clone(),
                color: look::TEXT,
            }
        };
        return template.parameters.iter().map(parameter).collect();
    }
    let Some(descriptor) = node.descriptor else { return Vec::new() };
    let mut inlets = own_inlets(outline, (&node.element, descriptor), &[]);
    let mut children =
        Vec::from_iter(node.wires.iter().map(|wire| wire.child.clone()).filter(|child| !child.is_empty()));
    children.extend((0..node.element.children().count().min(MOST_INLETS)).map(|index| vec![index]));
    children.sort();
    children.dedup();
    for child in children {
        let found = element_at(&node.element, &child).zip(crate::model::descriptor_at(
            &node.element,
            &child,
            &outline.registry,
        ));
        let is_wanted = |inlet: &Inlet| {
            let is_required = found.and_then(|found| found.1.attribute(&inlet.port)).is_some_and(|port| port.required);
            (is_required && inlet.text.is_empty())
                || node.wires.iter().any(|wire| wire.child == child && wire.port == inlet.port)
        };
        inlets.extend(found.into_iter().flat_map(|found| own_inlets(outline, found, &child)).filter(is_wanted));
    }
    inlets
}

impl Card {
    fn bare(face: Face, outline: &Outline, node: usize, key: &str) -> Self {
        let (kind, name) = (outline.nodes[node].kind().to_owned(), outline.nodes[node].name().to_owned());
        let (members, outlets, inlets, key) = (Vec::new(), Vec::new(), Vec::new(), key.to_owned());
        Self { face, node, key, kind, name, members, outlets, inlets, hidden: 0, is_open: false, rect: Rect::ZERO }
    }

    /// Unless it is open, it has the ports that are in use. `read` are the outputs that any node reads.
    pub fn of_node(outline: &Outline, index: usize, is_open: bool, read: &[Source]) -> Self {
        let node = &outline.nodes[index];
        let mut card =
            Self { is_open, inlets: all_inlets(outline, node), ..Self::bare(Face::Node, outline, index, &node.handle) };
        let names = outputs(node);
        let count = names.len() + card.inlets.len();
        for (rank, name) in names.into_iter().enumerate() {
            let source = Source { node: index, port: (rank > 0).then_some(name) };
            if is_open || read.contains(&source) || (rank == 0 && read.is_empty()) {
                card.outlets.push(Outlet { label: source.name(outline), source, is_wired: false });
            }
        }
        let is_required = |inlet: &Inlet| {
            node.descriptor.and_then(|own| own.attribute(&inlet.port)).is_some_and(|port| port.required)
        };
        card.inlets.retain(|inlet| {
            is_open || !inlet.text.is_empty() || !inlet.child.is_empty() || is_required(inlet) || inlet.label == "="
        });
        card.inlets.truncate(if is_open { usize::MAX } else { MOST_INLETS });
        card.hidden = count - card.outlets.len() - card.inlets.len();
        card
    }

    pub fn of_use(outline: &Outline, node: usize, key: &str, is_open: bool) -> Self {
        let kind = format!("use {}", outline.nodes[node].element.attribute("template").unwrap_or_default());
        Self { kind, is_open, ..Self::bare(Face::Use, outline, node, key) }
    }

    pub fn stand_in(outline: &Outline, node: usize, key: &str) -> Self {
        Self::bare(Face::StandIn, outline, node, key)
    }

    /// The row of an output that a wire starts at.
    pub fn outlet(&mut self, outline: &Outline, source: Source) -> usize {
        let row = self.outlets.iter().position(|outlet| outlet.source == source).unwrap_or_else(|| {
            let owner = outline.nodes[source.node].name();
            let label = match self.face {
                Face::Node => source.name(outline),
                Face::Use => [owner.trim_start_matches(&self.name).trim_start_matches('.')]
                    .into_iter()
                    .chain(source.port.as_deref())
                    .collect::<Vec<_>>()
                    .join("."),
                Face::StandIn => {
                    [owner].into_iter().chain(source.spelled(outline).as_deref()).collect::<Vec<_>>().join(".")
                }
            };
            self.outlets.push(Outlet { label, source, is_wired: false });
            self.outlets.len() - 1
        });
        self.outlets[row].is_wired = true;
        row
    }

    /// The row of the use's parameter that names a node.
    pub fn parameter_reading(&mut self, outline: &Outline, source: usize) -> Option<usize> {
        let id = outline.nodes[source].id()?;
        let reads = |inlet: &Inlet| {
            let names = names_in(&inlet.text).unwrap_or_default();
            names.iter().any(|(_, parts)| (1..=parts.len()).any(|count| parts[..count].join(".") == id))
        };
        self.inlets.iter().position(reads).or_else(|| {
            self.inlets.push(all_inlets(outline, &outline.nodes[self.node]).into_iter().find(reads)?);
            Some(self.inlets.len() - 1)
        })
    }

    /// What its last row says, which opens and closes it.
    pub fn foot(&self) -> Option<String> {
        match (self.face, self.is_open) {
            (Face::Use, false) => Some(format!("open {} inside", self.members.len())),
            (Face::Use, true) => Some("close".into()),
            (_, true) => Some("fewer".into()),
            _ => (self.hidden > 0).then(|| format!("{} more", self.hidden)),
        }
    }

    pub fn head(&self) -> f32 {
        if self.face == Face::StandIn { 0.0 } else { HEAD }
    }

    pub fn size(&self) -> Vec2 {
        let rows = self.outlets.len() + self.inlets.len() + usize::from(self.foot().is_some());
        let longest = self.outlets.iter().map(|outlet| outlet.label.chars().count()).max().unwrap_or(0) as f32;
        let width = if self.face == Face::StandIn { (24.0 + 6.6 * longest).min(WIDTH) } else { WIDTH };
        vec2(width, self.head() + ROW * rows as f32 + if rows > 0 { 4.0 } else { 0.0 })
    }

    /// Beyond the usual gap, for the values on its wires.
    pub fn room_for_values(&self, desk: &Desk) -> f32 {
        let values = self.outlets.iter().filter(|outlet| outlet.is_wired).filter_map(|outlet| outlet.source.read(desk));
        values
            .map(|(value, _)| if matches!(value.ty(), Type::Vec3 | Type::Quat) { 70.0 } else { 16.0 })
            .fold(0.0, f32::max)
    }

    /// The middle of a row, or without one of the head.
    pub fn row_y(&self, row: Option<usize>) -> f32 {
        self.rect.top() + row.map_or(HEAD / 2.0, |row| self.head() + 2.0 + ROW * (row as f32 + 0.5))
    }

    pub fn outlet_at(&self, row: Option<usize>) -> Pos2 {
        pos2(self.rect.right(), self.row_y(row))
    }

    pub fn inlet_at(&self, row: Option<usize>) -> Pos2 {
        pos2(self.rect.left(), self.row_y(row.map(|row| self.outlets.len() + row)))
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name).trim_end().to_owned()
    }
}
