//! A file's objects and the connections between them.

use kinerig_anim::CollectVec;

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
        let mut kinds = self.objects.iter().map(|object| object.name).chain(["GlobalSettings"]).collect_vec();
        tiny_sort::stable::sort(&mut kinds);
        let mut definitions = vec![int("Version", 100), int("Count", kinds.len() as i32)];
        for same in kinds.chunk_by(|a, b| a == b) {
            definitions.push(text("ObjectType", same[0]).with(vec![int("Count", same.len() as i32)]));
        }
        [
            Record::new("Definitions").with(definitions),
            Record::new("Objects").with(self.objects),
            Record::new("Connections").with(self.connections),
        ]
    }
}
