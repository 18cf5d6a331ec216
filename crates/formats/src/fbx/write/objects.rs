//! A file's objects and the connections between them.

use std::collections::BTreeMap;

use super::record::{Record, int, text};

pub(super) type Id = i64;

/// The scene's own root.
pub(super) const ROOT: Id = 0;

#[derive(Default)]
pub(super) struct Objects {
    objects: Vec<Record>,
    connections: Vec<Record>,
}

/// A name with its class. Two control characters separate them, so the name may have none.
pub(super) fn full_name(name: &str, class: &str) -> String {
    format!("{}\0\x01{class}", name.replace(char::is_control, "_"))
}

impl Objects {
    /// `kind` is the record's name, and `subtype` such as `LimbNode` for a `Model`.
    pub fn add(&mut self, kind: &'static str, name: &str, subtype: &str, children: Vec<Record>) -> Id {
        let class = match (kind, subtype) {
            ("Deformer", "Cluster" | "BlendShapeChannel") => "SubDeformer".to_owned(),
            _ => kind.replace("Animation", "Anim"),
        };
        let id = 1_000_000 + self.objects.len() as Id;
        self.objects.push(Record::new(kind).long(id).text(&full_name(name, &class)).text(subtype).with(children));
        id
    }

    pub fn connect(&mut self, child: Id, parent: Id) {
        self.connections.push(text("C", "OO").long(child).long(parent));
    }

    pub fn connect_to_property(&mut self, child: Id, parent: Id, property: &str) {
        self.connections.push(text("C", "OP").long(child).long(parent).text(property));
    }

    /// The file's `Definitions`, `Objects` and `Connections`.
    pub fn into_sections(self) -> [Record; 3] {
        let mut counts = BTreeMap::from([("GlobalSettings", 1)]);
        self.objects.iter().for_each(|object| *counts.entry(object.name).or_default() += 1);
        let mut definitions = vec![int("Version", 100), int("Count", counts.values().sum())];
        definitions
            .extend(counts.into_iter().map(|(kind, count)| text("ObjectType", kind).with(vec![int("Count", count)])));
        [
            Record::new("Definitions").with(definitions),
            Record::new("Objects").with(self.objects),
            Record::new("Connections").with(self.connections),
        ]
    }
}
