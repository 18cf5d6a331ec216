//! The fields of one element and of its children, from their descriptors.

use eframe::egui::accesskit::Role;
use eframe::egui::collapsing_header::CollapsingState;
use eframe::egui::{Align, Label, Layout, RichText, Sense, Ui, WidgetInfo, vec2};
use kinerig::tools::spell_name;
use kinerig::{Attribute, AttributeKind, Descriptor, Element, Reading, ReadingRole};

use super::scrub::scrub;
use crate::model::{Address, Command, Edit, EditorState, Node, Probe, Problem, blank_element, descriptor_at};
use crate::ui::fields::{Choice, Field, FieldKind, picker};
use crate::ui::graph::outputs;
use crate::ui::inputs::plot_button;
use crate::ui::style;

const NAME_WIDTH: f32 = 92.0;

pub struct Form<'a> {
    state: &'a EditorState,
    element: &'a Element,
    descriptor: Option<&'static Descriptor>,
    /// `None` if it is written in another file.
    address: Option<Address>,
    /// The node that it belongs to, and the children that lead from there to it.
    node: Option<(&'a Node, Address)>,
}

/// One field.
struct Row<'a> {
    name: &'a str,
    text: String,
    default: &'a str,
    known: Option<&'a Attribute>,
}

pub fn show_problem(ui: &mut Ui, problem: &Problem) {
    let diagnostic = &problem.diagnostic;
    ui.colored_label(style::diagnostic_color(diagnostic), &diagnostic.message);
    diagnostic.help.iter().for_each(|help| _ = ui.label(style::faint(help)));
}

/// The values to suggest for a field.
fn suggestions(state: &EditorState, kind: AttributeKind) -> Vec<String> {
    let skeleton = state.playback.rig.skeleton();
    let nodes = state.graph.nodes.iter();
    let joints = skeleton.joints().iter().map(|joint| joint.name.clone());
    let words = |words: &[&str]| Vec::from_iter(words.iter().map(|&word| word.to_owned()));
    let is_asset = |node: &Node| node.kind() == "input" && node.element.attribute("type") == Some("asset");
    let gives_pose = |node: &Node| node.descriptor.is_some_and(Descriptor::gives_pose);
    let names = |node: &Node| {
        let id = node.id().filter(|_| !is_asset(node));
        let ports = outputs(node);
        let parts = |port: &String| if ports.len() > 1 { vec![port.clone()] } else { Vec::new() };
        Vec::from_iter(
            ports.iter().skip(gives_pose(node).into()).filter_map(|port| Some(spell_name(id?, &parts(port)))),
        )
    };
    match kind {
        AttributeKind::Joint => joints.collect(),
        AttributeKind::Base => {
            words(&["parent", "model"]).into_iter().chain(joints.map(|name| format!("joint:{name}"))).collect()
        }
        AttributeKind::Morph => skeleton.morphs().iter().map(|morph| morph.name.clone()).collect(),
        AttributeKind::Axis => words(&["+x", "-x", "+y", "-y", "+z", "-z"]),
        AttributeKind::Choice(options) => words(options),
        AttributeKind::Flag => words(&["true", "false"]),
        AttributeKind::Pose => nodes.filter(|node| gives_pose(node)).filter_map(Node::id).map(str::to_owned).collect(),
        AttributeKind::Asset => nodes.filter(|node| is_asset(node)).filter_map(Node::id).map(str::to_owned).collect(),
        AttributeKind::Port(_) => nodes.flat_map(names).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Form<'a> {
    pub fn editable(state: &'a EditorState, address: &[usize], node: Option<&'a Node>) -> Option<Self> {
        let graph = &state.graph;
        let node = node.map(|node| (node, Vec::new()));
        let descriptor = descriptor_at(graph.document.as_ref()?.root(), address, &graph.registry);
        Some(Self { state, element: graph.source_element(address)?, descriptor, address: Some(address.to_vec()), node })
    }

    pub fn read_only(state: &'a EditorState, node: &'a Node) -> Self {
        Self {
            state,
            element: &node.element,
            descriptor: node.descriptor,
            address: None,
            node: Some((node, Vec::new())),
        }
    }

    fn child(&self, index: usize, element: &'a Element) -> Self {
        let below = |path: &Address| [path, &[index][..]].concat();
        let address = self.address.as_ref().map(below);
        let node = self.node.as_ref().map(|(node, path)| (*node, below(path)));
        let written = address.as_ref().and_then(|address| Self::editable(self.state, address, None)?.descriptor);
        let descriptor = written.or_else(|| self.descriptor?.child(element.name()));
        Self { state: self.state, element, descriptor, address, node }
    }

    /// Whether a problem appears at one of its fields or children.
    pub fn shows(&self, problem: &Problem) -> bool {
        self.address
            .as_ref()
            .zip(problem.location.as_ref())
            .is_some_and(|(own, (location, _))| location.starts_with(own))
    }

    fn rows(&self) -> Vec<Row<'a>> {
        let element = self.element;
        let graph = &self.state.graph;
        let row = |name, default, known| Row {
            name,
            text: element.attribute(name).unwrap_or_default().to_owned(),
            default,
            known,
        };
        let is_operator = self.node.as_ref().is_some_and(|(node, path)| node.stage.is_some() && path.is_empty());
        let mut rows = Vec::from_iter(is_operator.then(|| row("id", "", None)));
        if let Some(text) = self.descriptor.and_then(|own| own.text.as_ref()) {
            let lines = Vec::from_iter(element.text().trim().lines().map(|line| line.trim().to_owned()));
            rows.push(Row { text: lines.join("\n"), ..row(text.name, "", Some(text)) });
        }
        let own = self.descriptor.into_iter().flat_map(Descriptor::attributes);
        rows.extend(
            own.map(|own| row(own.name, if own.required { "required" } else { own.default.unwrap_or("") }, Some(own))),
        );
        let parameters = graph.template_of(element).into_iter().flat_map(|template| &template.parameters);
        rows.extend(parameters.map(|(name, default)| row(name, default.as_deref().unwrap_or("required"), None)));
        for (name, _) in element.attributes() {
            if rows.iter().all(|row| row.name != name) {
                rows.push(row(name, "", None));
            }
        }
        rows.retain(|row| self.address.is_some() || !row.text.is_empty());
        rows
    }

    fn reading(&self, name: &str) -> Option<(&'a Node, Reading<'a>)> {
        let (node, path) = self.node.as_ref()?;
        let mut readings = self.state.readings(node);
        Some((node, readings.find(|own| own.role == ReadingRole::Input && own.name == name && own.child == path)?))
    }

    fn field(&self, ui: &mut Ui, row: &Row<'_>, address: &Address) {
        let state = self.state;
        let kind = row.known.map(|known| known.kind);
        let address = address.clone();
        let name = row.name.to_owned();
        let set = move |text: String| Command::Edit(Edit::Set(address.clone(), name.clone(), text.trim().to_owned()));
        let is_parameter = kind.is_none() && self.element.name() == "use";
        let is_free_text = matches!(
            kind,
            None | Some(
                AttributeKind::Constant(_) | AttributeKind::Name | AttributeKind::Integer | AttributeKind::Path
            )
        );
        let choices = || {
            let kinds = kind.map_or(vec![AttributeKind::Joint, AttributeKind::Port(None)], |kind| vec![kind]);
            let clips =
                state.resources.options().clips.iter().filter(|_| row.name == "clip").map(|clip| clip.name.clone());
            kinds.into_iter().flat_map(|kind| suggestions(state, kind)).chain(clips).map(Choice::plain).collect()
        };
        if !is_free_text || is_parameter || row.name == "clip" {
            picker(ui, ("⏷", &format!("Choose {}", row.name)), choices)
                .into_iter()
                .for_each(|text| state.send(set(text)));
        }
        let is_long = matches!(kind, Some(AttributeKind::Port(_))) || self.is_text(row);
        let field = Field {
            name: row.name,
            text: &row.text,
            hint: row.default,
            kind: if is_long { FieldKind::Expression } else { FieldKind::Line },
        };
        field.show(ui, set);
    }

    fn is_text(&self, row: &Row<'_>) -> bool {
        self.descriptor.and_then(|own| own.text).is_some_and(|text| text.name == row.name)
    }

    fn row(&self, ui: &mut Ui, row: &Row<'_>) {
        ui.horizontal_top(|ui| {
            let width = if self.is_text(row) { 28.0 } else { NAME_WIDTH };
            let name = ui.allocate_ui_with_layout(vec2(width, 18.0), Layout::left_to_right(Align::Center), |ui| {
                ui.set_min_width(width);
                let text = RichText::new(row.name).color(if row.text.is_empty() { style::FAINT } else { style::TEXT });
                ui.add(Label::new(text).truncate().show_tooltip_when_elided(false).sense(Sense::DRAG))
            });
            let help =
                row.known.map_or(row.name.to_owned(), |known| format!("{}: {}", row.name, known.help.replace('`', "")));
            let name = name.inner.on_hover_text(help);
            name.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Drag {}", row.name)));
            let Some(address) = &self.address else {
                ui.add(Label::new(RichText::new(&row.text).monospace()).wrap());
                return;
            };
            let kind = row.known.map(|known| known.kind);
            let is_numeric =
                matches!(kind, Some(AttributeKind::Port(_) | AttributeKind::Constant(_) | AttributeKind::Integer))
                    || (kind.is_none() && row.name != "id");
            let text = if row.text.is_empty() { row.default } else { &row.text };
            if let Some(text) = is_numeric.then(|| scrub(&name, text, kind == Some(AttributeKind::Integer))).flatten() {
                self.state.send(Command::Drag(Edit::Set(address.clone(), row.name.to_owned(), text)));
            }
            ui.with_layout(Layout::right_to_left(Align::Min), |ui| self.field(ui, row, address));
        });
        let is_live = self
            .node
            .as_ref()
            .is_some_and(|(node, path)| node.wires.iter().any(|wire| wire.child == *path && wire.port == row.name));
        if let Some((node, reading)) = self.reading(row.name).filter(|_| is_live && !self.is_text(row)) {
            ui.horizontal(|ui| {
                ui.add_space(NAME_WIDTH + 6.0);
                plot_button(ui, self.state, Probe::of(&node.key, &reading));
                ui.colored_label(
                    style::type_color(reading.value.ty()),
                    style::format_value(reading.value, reading.unit),
                );
            });
        }
    }

    pub fn attributes(&self, ui: &mut Ui) {
        let is_own = |problem: &&Problem| {
            problem.location.as_ref().map(|location| &location.0) == self.address.as_ref() && self.address.is_some()
        };
        let rows = self.rows();
        let problems = Vec::from_iter(self.state.graph.problems.iter().filter(is_own));
        let row_of = |problem: &Problem| {
            let name = problem.location.as_ref()?.1.as_deref()?;
            rows.iter().position(|row| row.name == name || (name == "text" && self.is_text(row)))
        };
        let show_problems = |ui: &mut Ui, row| {
            problems.iter().filter(|p| row_of(p) == row).for_each(|problem| show_problem(ui, problem))
        };
        show_problems(ui, None);
        for (index, row) in rows.iter().enumerate() {
            ui.push_id((&self.address, row.name), |ui| self.row(ui, row));
            show_problems(ui, Some(index));
        }
    }

    fn children(&self, ui: &mut Ui) {
        let state = self.state;
        let count = self.element.children().count();
        for (index, element) in self.element.children().enumerate() {
            let child = self.child(index, element);
            let attributes = element.attributes().take(3).map(|(_, value)| value);
            let summary = Vec::from_iter([element.name()].into_iter().chain(attributes)).join("  ");
            let mut collapsing =
                CollapsingState::load_with_default_open(ui.ctx(), ui.make_persistent_id(index), count == 1);
            if state.graph.problems.iter().any(|problem| problem.diagnostic.is_error() && child.shows(problem)) {
                collapsing.set_open(true);
            }
            let mut is_clicked = false;
            let mut header = collapsing.show_header(ui, |ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if let Some(address) = &child.address
                        && ui.small_button("✖").accessible_name(format!("Delete {summary}")).clicked()
                    {
                        state.send(Command::Edit(Edit::Delete(address.clone())));
                    }
                    let label = Label::new(&summary).truncate().sense(Sense::CLICK);
                    is_clicked =
                        ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(label)).inner.clicked();
                });
            });
            if is_clicked {
                header.toggle();
            }
            header.body(|ui| child.show(ui));
        }
    }

    pub fn show(&self, ui: &mut Ui) {
        self.attributes(ui);
        if matches!(self.element.name(), "stage" | "template") && self.node.is_none() {
            return;
        }
        self.children(ui);
        let Some((address, descriptor)) = self.address.as_ref().zip(self.descriptor) else { return };
        ui.horizontal_wrapped(|ui| {
            for kind in descriptor.children {
                if ui.button(format!("+ {}", kind.name)).on_hover_text(kind.help.replace('`', "")).clicked() {
                    self.state.send(Command::Edit(Edit::AddChild(address.clone(), blank_element(kind))));
                }
            }
        });
    }
}
