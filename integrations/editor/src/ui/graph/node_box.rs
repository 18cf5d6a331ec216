//! What one box of the graph shows.

use eframe::egui::{Color32, Pos2, Rect, Vec2, pos2, vec2};
use kinerig::tools::names_in;
use kinerig::{AttributeKind, Descriptor, Element, ReadingRole, Type, Unit, Value};

use crate::model::{Address, EditorState, Node, RigGraph, element_at, is_port};
use crate::ui::style;

pub const HEADER_HEIGHT: f32 = 34.0;
pub const ROW_HEIGHT: f32 = 18.0;
const WIDTH: f32 = 164.0;
/// An operator's children may have hundreds of ports. Wires to those beyond this limit end at the box's header.
const MAX_INPUT_PINS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum BoxKind {
    Node,
    /// The operators that a `<use>` has in one lane.
    Use,
    /// For a node that is shown elsewhere.
    Proxy,
}

/// An output of a node. `None` is its first, or its only.
#[derive(Clone, PartialEq)]
pub struct OutputRef {
    pub node: usize,
    pub port: Option<String>,
}

pub struct OutputPin {
    pub label: String,
    pub source: OutputRef,
    pub is_wired: bool,
}

#[derive(Clone)]
pub struct InputPin {
    pub label: String,
    pub text: String,
    pub child: Address,
    pub port: String,
    /// The element of the file that has the port.
    pub address: Option<Address>,
    pub color: Color32,
}

pub struct NodeBox {
    pub box_kind: BoxKind,
    pub node: usize,
    /// Identifies the box across edits.
    pub key: String,
    pub kind: String,
    pub name: String,
    pub members: Vec<usize>,
    pub output_pins: Vec<OutputPin>,
    pub input_pins: Vec<InputPin>,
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

impl OutputRef {
    /// `parts` follow the node's id in an expression.
    pub fn of(graph: &RigGraph, node: usize, parts: &[String]) -> Self {
        let is_component = |part: &&String| matches!(part.as_str(), "x" | "y" | "z" | "w");
        let known = outputs(&graph.nodes[node]);
        let port =
            parts.first().filter(|part| (known.contains(part) || !is_component(part)) && known.first() != Some(part));
        Self { node, port: port.filter(|_| graph.nodes[node].kind() != "input").cloned() }
    }

    pub fn name(&self, graph: &RigGraph) -> String {
        self.port.clone().or_else(|| outputs(&graph.nodes[self.node]).into_iter().next()).unwrap_or_default()
    }

    /// The port that a reader names after the id.
    pub fn port_in_expression(&self, graph: &RigGraph) -> Option<String> {
        let node = &graph.nodes[self.node];
        let is_bare = node.descriptor.is_some_and(Descriptor::gives_pose) || outputs(node).len() <= 1;
        if is_bare { self.port.clone() } else { Some(self.name(graph)) }
    }

    /// Its value in the shown frame. A pose and an asset have none.
    pub fn read(&self, state: &EditorState) -> Option<(Value, Unit)> {
        let node = &state.graph.nodes[self.node];
        let name = self.name(&state.graph);
        let character = state.playback.shown_character();
        if node.kind() == "input" {
            let input =
                character.rig().input(node.id()?).filter(|_| node.element.attribute("type") != Some("asset"))?;
            return Some((character.input(input).ok()?, Unit::None));
        }
        let mut readings = state.readings(node).filter(|reading| reading.role == ReadingRole::Output);
        readings.find(|reading| reading.name == name).map(|reading| (reading.value, reading.unit))
    }
}

fn color_of(kind: AttributeKind) -> Color32 {
    match kind {
        AttributeKind::Port(ty) => ty.map_or(style::TEXT, style::type_color),
        _ => style::ORANGE,
    }
}

fn element_input_pins(
    graph: &RigGraph,
    (element, descriptor): (&Element, &Descriptor),
    child: &[usize],
) -> Vec<InputPin> {
    let address = graph.address_of(element.places().first());
    let tag =
        ["name", "morph", "joint", "to"].into_iter().find_map(|name| element.attribute(name)).unwrap_or(element.name());
    let ports = descriptor.text.into_iter().chain(descriptor.attributes().copied());
    let input_pin = |port: kinerig::Attribute| {
        let is_text = descriptor.text.is_some_and(|text| text.name == port.name);
        let text = if is_text { element.text() } else { element.attribute(port.name).unwrap_or_default().to_owned() };
        let label = match (child, port.name) {
            ([], _) if is_text => "=".to_owned(),
            ([], name) => name.to_owned(),
            (_, "value" | "pose") => tag.to_owned(),
            (_, name) => format!("{tag} {name}"),
        };
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        InputPin {
            label,
            text,
            child: child.to_vec(),
            port: port.name.into(),
            address: address.clone(),
            color: color_of(port.kind),
        }
    };
    ports.filter(|port| is_port(port.kind)).map(input_pin).collect()
}

/// Every port that accepts a wire, except children's optional ports that are not wired yet.
pub fn all_input_pins(graph: &RigGraph, node: &Node) -> Vec<InputPin> {
    if let Some(template) = graph.template_of(&node.element) {
        let parameter = |(name, _): &(String, _)| {
            let text = node.element.attribute(name).unwrap_or_default().to_owned();
            InputPin {
                label: name.clone(),
                text,
                child: Vec::new(),
                port: name.clone(),
                address: node.address.clone(),
                color: style::TEXT,
            }
        };
        return template.parameters.iter().map(parameter).collect();
    }
    let Some(descriptor) = node.descriptor else { return Vec::new() };
    let mut input_pins = element_input_pins(graph, (&node.element, descriptor), &[]);
    let mut children =
        Vec::from_iter(node.wires.iter().map(|wire| wire.child.clone()).filter(|child| !child.is_empty()));
    children.extend((0..node.element.children().count().min(MAX_INPUT_PINS)).map(|index| vec![index]));
    children.sort();
    children.dedup();
    for child in children {
        let found =
            element_at(&node.element, &child).zip(crate::model::descriptor_at(&node.element, &child, &graph.registry));
        let is_wanted = |input_pin: &InputPin| {
            let is_required =
                found.and_then(|found| found.1.attribute(&input_pin.port)).is_some_and(|port| port.required);
            (is_required && input_pin.text.is_empty())
                || node.wires.iter().any(|wire| wire.child == child && wire.port == input_pin.port)
        };
        input_pins
            .extend(found.into_iter().flat_map(|found| element_input_pins(graph, found, &child)).filter(is_wanted));
    }
    input_pins
}

impl NodeBox {
    fn empty(box_kind: BoxKind, graph: &RigGraph, node: usize, key: &str) -> Self {
        let kind = graph.nodes[node].kind().to_owned();
        let name = graph.nodes[node].name().to_owned();
        let members = Vec::new();
        let output_pins = Vec::new();
        let input_pins = Vec::new();
        let key = key.to_owned();
        Self {
            box_kind,
            node,
            key,
            kind,
            name,
            members,
            output_pins,
            input_pins,
            hidden: 0,
            is_open: false,
            rect: Rect::ZERO,
        }
    }

    /// A collapsed box shows only the ports in use. `read` lists the outputs that any node reads.
    pub fn of_node(graph: &RigGraph, index: usize, is_open: bool, read: &[OutputRef]) -> Self {
        let node = &graph.nodes[index];
        let mut node_box = Self {
            is_open,
            input_pins: all_input_pins(graph, node),
            ..Self::empty(BoxKind::Node, graph, index, &node.handle)
        };
        let names = outputs(node);
        let count = names.len() + node_box.input_pins.len();
        for (rank, name) in names.into_iter().enumerate() {
            let source = OutputRef { node: index, port: (rank > 0).then_some(name) };
            if is_open || read.contains(&source) || (rank == 0 && read.is_empty()) {
                node_box.output_pins.push(OutputPin { label: source.name(graph), source, is_wired: false });
            }
        }
        let is_required = |input_pin: &InputPin| {
            node.descriptor.and_then(|own| own.attribute(&input_pin.port)).is_some_and(|port| port.required)
        };
        node_box.input_pins.retain(|input_pin| {
            is_open
                || !input_pin.text.is_empty()
                || !input_pin.child.is_empty()
                || is_required(input_pin)
                || input_pin.label == "="
        });
        node_box.input_pins.truncate(if is_open { usize::MAX } else { MAX_INPUT_PINS });
        node_box.hidden = count - node_box.output_pins.len() - node_box.input_pins.len();
        node_box
    }

    pub fn of_use(graph: &RigGraph, node: usize, key: &str, is_open: bool) -> Self {
        let kind = format!("use {}", graph.nodes[node].element.attribute("template").unwrap_or_default());
        Self { kind, is_open, ..Self::empty(BoxKind::Use, graph, node, key) }
    }

    pub fn proxy(graph: &RigGraph, node: usize, key: &str) -> Self {
        Self::empty(BoxKind::Proxy, graph, node, key)
    }

    /// The row of an output that a wire starts at.
    pub fn output_pin(&mut self, graph: &RigGraph, source: OutputRef) -> usize {
        let row = self.output_pins.iter().position(|output_pin| output_pin.source == source).unwrap_or_else(|| {
            let owner = graph.nodes[source.node].name();
            let label = match self.box_kind {
                BoxKind::Node => source.name(graph),
                BoxKind::Use => [owner.trim_start_matches(&self.name).trim_start_matches('.')]
                    .into_iter()
                    .chain(source.port.as_deref())
                    .collect::<Vec<_>>()
                    .join("."),
                BoxKind::Proxy => {
                    [owner].into_iter().chain(source.port_in_expression(graph).as_deref()).collect::<Vec<_>>().join(".")
                }
            };
            self.output_pins.push(OutputPin { label, source, is_wired: false });
            self.output_pins.len() - 1
        });
        self.output_pins[row].is_wired = true;
        row
    }

    /// The row of the use's parameter that names a node.
    pub fn parameter_reading(&mut self, graph: &RigGraph, source: usize) -> Option<usize> {
        let id = graph.nodes[source].id()?;
        let reads = |input_pin: &InputPin| {
            let names = names_in(&input_pin.text).unwrap_or_default();
            names.iter().any(|(_, parts)| (1..=parts.len()).any(|count| parts[..count].join(".") == id))
        };
        self.input_pins.iter().position(reads).or_else(|| {
            self.input_pins.push(all_input_pins(graph, &graph.nodes[self.node]).into_iter().find(reads)?);
            Some(self.input_pins.len() - 1)
        })
    }

    /// The label of the last row, which expands and collapses the box.
    pub fn footer(&self) -> Option<String> {
        match (self.box_kind, self.is_open) {
            (BoxKind::Use, false) => Some(format!("open {} inside", self.members.len())),
            (BoxKind::Use, true) => Some("close".into()),
            (_, true) => Some("fewer".into()),
            _ => (self.hidden > 0).then(|| format!("{} more", self.hidden)),
        }
    }

    pub fn header_height(&self) -> f32 {
        if self.box_kind == BoxKind::Proxy { 0.0 } else { HEADER_HEIGHT }
    }

    pub fn size(&self) -> Vec2 {
        let rows = self.output_pins.len() + self.input_pins.len() + usize::from(self.footer().is_some());
        let longest = self.output_pins.iter().map(|pin| pin.label.chars().count()).max().unwrap_or(0) as f32;
        let width = if self.box_kind == BoxKind::Proxy { (24.0 + 6.6 * longest).min(WIDTH) } else { WIDTH };
        vec2(width, self.header_height() + ROW_HEIGHT * rows as f32 + if rows > 0 { 4.0 } else { 0.0 })
    }

    /// The extra width to the right of the box, for the value labels on its wires.
    pub fn value_label_width(&self, state: &EditorState) -> f32 {
        let values = self
            .output_pins
            .iter()
            .filter(|output_pin| output_pin.is_wired)
            .filter_map(|output_pin| output_pin.source.read(state));
        values
            .map(|(value, _)| if matches!(value.ty(), Type::Vec3 | Type::Quat) { 70.0 } else { 16.0 })
            .fold(0.0, f32::max)
    }

    /// The y of the middle of a row, or of the header for `None`.
    pub fn row_y(&self, row: Option<usize>) -> f32 {
        self.rect.top()
            + row.map_or(HEADER_HEIGHT / 2.0, |row| self.header_height() + 2.0 + ROW_HEIGHT * (row as f32 + 0.5))
    }

    pub fn output_pin_at(&self, row: Option<usize>) -> Pos2 {
        pos2(self.rect.right(), self.row_y(row))
    }

    pub fn input_pin_at(&self, row: Option<usize>) -> Pos2 {
        pos2(self.rect.left(), self.row_y(row.map(|row| self.output_pins.len() + row)))
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name).trim_end().to_owned()
    }
}
