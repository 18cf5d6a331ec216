//! A rig's operators and wires, as nodes and edges to draw.

use std::collections::{BTreeSet, HashMap};

use kinerig_anim::{CollectVec, Type};
use kinerig_host::Rig;
use kinerig_runtime::{InputKind, OperatorInfo};

/// What a row of a card stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RowKind {
    In,
    Out,
    Reads,
    Writes,
}

/// An input or an operator.
#[derive(Clone)]
pub(super) struct Card {
    pub(crate) title: String,
    /// Index into [`Diagram::groups`].
    pub(crate) group: usize,
    pub(crate) fill: &'static str,
    /// Shown on hovering.
    pub(crate) place: String,
    pub(crate) rows: Vec<(RowKind, String)>,
}

/// A card's index and one of its rows.
type PortRef = (usize, usize);

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(crate) from: PortRef,
    pub(crate) to: PortRef,
    pub(crate) ty: LinkKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkKind {
    Value(Type),
    /// A pose, or clips for one.
    Pose,
    /// It goes through a joint or a morph.
    Channel,
}

impl Link {
    pub(crate) fn color(ty: LinkKind) -> &'static str {
        match ty {
            LinkKind::Value(Type::Bool) => "#c0398b",
            LinkKind::Value(Type::Vec3) => "#2b6cb0",
            LinkKind::Value(Type::Quat) => "#2f855a",
            LinkKind::Value(_) => "#4a5568",
            LinkKind::Pose => "#6b46c1",
            LinkKind::Channel => "#c05621",
        }
    }
}

pub(super) fn row_text((role, name): &(RowKind, String)) -> String {
    match role {
        RowKind::In | RowKind::Out => name.clone(),
        RowKind::Reads => format!("reads {name}"),
        RowKind::Writes => format!("writes {name}"),
    }
}

#[derive(Default)]
pub(super) struct Diagram {
    /// The inputs, then each stage.
    pub(crate) groups: Vec<String>,
    pub(crate) cards: Vec<Card>,
    pub(crate) links: Vec<Link>,
    rows: HashMap<(usize, RowKind, String), usize>,
}

impl Diagram {
    pub(crate) fn new(rig: &Rig) -> Self {
        let stage = |name: &str| if name.is_empty() { "outside any stage".to_owned() } else { format!("stage {name}") };
        let groups = ["inputs".to_owned()].into_iter().chain(rig.stages().map(stage)).collect_vec();
        let mut diagram =
            Self { groups, cards: rig.operators().iter().map(operator_card).collect_vec(), ..Self::default() };
        let operators = rig.operators().iter().enumerate();
        let mut ids: HashMap<&str, usize> =
            operators.clone().filter_map(|(i, op)| Some((op.id.as_deref()?, i))).collect();
        for input in rig.inputs().iter().filter(|input| input.kind != InputKind::Curve) {
            ids.insert(&input.name, diagram.cards.len());
            let title = format!("{}: {}", input.name, input.kind.name());
            diagram.cards.push(Card { title, group: 0, fill: "#fdf0c2", place: String::new(), rows: Vec::new() });
        }
        // Rows are made in the order in which they are shown: what comes in, then what goes out.
        for (index, operator) in operators.clone() {
            let others = operator.reads.iter().filter(|name| !operator.writes.contains(name));
            others
                .chain(operator.follows.iter().map(|(_, name)| name))
                .for_each(|name| _ = diagram.find_or_add_row(index, RowKind::Reads, name));
            operator.connections.iter().for_each(|wire| _ = diagram.find_or_add_row(index, RowKind::In, &wire.port));
            operator.writes.iter().for_each(|name| _ = diagram.find_or_add_row(index, RowKind::Writes, name));
        }
        for (index, wire) in operators.flat_map(|(index, op)| op.connections.iter().map(move |wire| (index, wire))) {
            if let Some(&source) = ids.get(wire.source.as_str()) {
                let from = diagram.find_or_add_row(source, RowKind::Out, wire.output.as_deref().unwrap_or("value"));
                let to = diagram.find_or_add_row(index, RowKind::In, &wire.port);
                diagram.links.push(Link { from, to, ty: wire.ty.map_or(LinkKind::Pose, LinkKind::Value) });
            }
        }
        for (reader, operator) in rig.operators().iter().enumerate() {
            for (writer, name) in &operator.follows {
                let from = diagram.find_or_add_row(*writer, RowKind::Writes, name);
                let to = diagram.find_or_add_row(reader, RowKind::Reads, name);
                diagram.links.push(Link { from, to, ty: LinkKind::Channel });
            }
        }
        let mut seen = BTreeSet::new();
        diagram.links.retain(|link| seen.insert((link.from, link.to)));
        diagram
    }

    fn find_or_add_row(&mut self, card: usize, role: RowKind, name: &str) -> PortRef {
        let rows = &mut self.cards[card].rows;
        let add = || {
            rows.push((role, name.to_owned()));
            rows.len() - 1
        };
        (card, *self.rows.entry((card, role, name.to_owned())).or_insert_with(add))
    }
}

fn operator_card(operator: &OperatorInfo) -> Card {
    let fill = match operator.kind.split('-').next() {
        Some("source") => "#d3e6fa",
        Some("target") => "#d5f0dc",
        Some("constraint") => "#fbe0cc",
        Some("output") => "#fdf0c2",
        _ => "#e6ddf7",
    };
    let name = operator.label.split_once(" name=\"").map(|(_, rest)| rest.trim_end_matches("\">"));
    let name = operator.id.as_deref().or(name.filter(|_| operator.writes.is_empty()));
    let title = name.map_or(operator.kind.to_owned(), |name| format!("{name}: {}", operator.kind));
    Card { title, group: operator.stage + 1, fill, place: operator.place.clone(), rows: Vec::new() }
}
