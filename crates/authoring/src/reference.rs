//! The operator reference, from the descriptors.

use kinerig_anim::{CollectVec, Type};
use kinerig_compiler::Registry;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

const INTRODUCTION: &str = "# Operators and elements

`kinerig ops --markdown` generates this page from the descriptors, and `kinerig ops NAME` prints one entry.

A **port** is an expression that is evaluated every frame. A **constant** is an expression that reads no wire. Values
are in metres, radians and seconds, and literals take the units `mm cm m deg rad ms s`. A bare id reads an operator's
first output. Examples assume the chain `hips`, `arm`, `forearm`, `hand`, a joint `helper`, the morph `bulge`, and
the clips `idle`, `walk`, `run` and `wave`.
";

/// The reference page for a registry's operators and the other elements of a rig file, in Markdown.
pub fn operator_reference(registry: &Registry) -> String {
    let mut page = INTRODUCTION.to_owned();
    let operators: Vec<&Descriptor> = registry.descriptors().collect_vec();
    let sections = [("Operators", operators), ("Structure", Registry::STRUCTURE.iter().collect_vec())];
    for (title, descriptors) in &sections {
        let links: Vec<String> = descriptors.iter().map(|d| format!("[{0}](#{0})", d.name)).collect_vec();
        page += &format!("\n**{title}:** {}\n", links.join(" · "));
    }
    page += "\nEvery operator also takes:\n";
    page += &Style::Markdown.attributes(Registry::COMMON_ATTRIBUTES.iter());
    for (title, descriptors) in &sections {
        page += &format!("\n## {title}\n");
        descriptors.iter().for_each(|d| page += &format!("\n### {}\n\n{}", d.name, Style::Markdown.entry(d)));
    }
    page + "\n## Database XML\n\n### database\n\n" + &Style::Markdown.entry(kinerig_tools::DATABASE_XML)
}

/// One element's entry of the reference, as plain text.
pub fn element_help(descriptor: &Descriptor) -> String {
    format!("<{}>\n\n{}", descriptor.name, Style::Plain.entry(descriptor))
}

#[derive(Clone, Copy)]
enum Style {
    Markdown,
    Plain,
}

impl Style {
    fn entry(self, descriptor: &Descriptor) -> String {
        let mut entry = format!("{}\n{}", descriptor.help, self.attributes(descriptor.attributes()));
        if let Some(further) = descriptor.further_attributes {
            entry += &format!("\nFurther attributes: {further}\n");
        }
        if let Some(text) = descriptor.text {
            entry += &format!("\nIts text: {}\n", text.help);
        }
        let outputs = descriptor.outputs.iter();
        let outputs =
            outputs.map(|port| vec![self.code(port.name), type_label(port.ty, port.unit), port.help.to_owned()]);
        let pose = descriptor.gives_pose().then(|| vec![self.code("pose"), "pose".to_owned(), "Its pose.".to_owned()]);
        entry += &self.table(&["Output", "Type", "Meaning"], pose.into_iter().chain(outputs).collect_vec());
        for child in descriptor.children {
            entry += &format!("\nChild `<{}>`: {}", child.name, self.entry(child));
        }
        match (self, descriptor.example) {
            (_, "") => entry,
            (Self::Markdown, example) => format!("{entry}\n```xml\n{example}\n```\n"),
            (Self::Plain, example) => format!("{entry}\nExample:\n  {}\n", example.replace('\n', "\n  ")),
        }
    }

    fn code(self, text: &str) -> String {
        match self {
            Self::Markdown => format!("`{text}`"),
            Self::Plain => text.to_owned(),
        }
    }

    fn attributes<'a>(self, attributes: impl Iterator<Item = &'a Attribute>) -> String {
        let row = |attribute: &Attribute| {
            let absent = if attribute.required { "required" } else { "" };
            let default = attribute.default.map_or(absent.to_owned(), |default| self.code(default));
            vec![self.code(attribute.name), self.takes(attribute), default, attribute.help.to_owned()]
        };
        self.table(&["Attribute", "Takes", "Default", "Meaning"], attributes.map(row).collect_vec())
    }

    fn takes(self, attribute: &Attribute) -> String {
        match attribute.kind {
            Kind::Port(ty) => format!("port: {}", type_label(ty, attribute.unit)),
            Kind::Constant(ty) => format!("constant: {}", type_label(ty, attribute.unit)),
            Kind::Choice(words) => words.iter().map(|word| self.code(word)).collect_vec().join(", "),
            Kind::Base => ["parent", "model", "joint:NAME"].map(|word| self.code(word)).join(", "),
            Kind::Pose => "pose".to_owned(),
            Kind::Asset => "asset input".to_owned(),
            Kind::Path => "path".to_owned(),
            Kind::Joint => "joint".to_owned(),
            Kind::Morph => "morph".to_owned(),
            Kind::Axis => "axis".to_owned(),
            Kind::Flag => "flag".to_owned(),
            Kind::Integer => "integer".to_owned(),
            _ => "text".to_owned(),
        }
    }

    fn table(self, header: &[&str], mut rows: Vec<Vec<String>>) -> String {
        // One long list of choices should not push every other row's text off the screen.
        const WIDEST: usize = 26;
        if rows.is_empty() {
            return String::new();
        }
        rows.insert(0, header.iter().map(|&cell| cell.to_owned()).collect_vec());
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max().unwrap_or(0);
        let line = |(index, row): (usize, &Vec<String>)| match self {
            Self::Markdown => {
                let cells: String = row.iter().map(|cell| format!(" {} |", cell.replace('|', "\\|"))).collect();
                format!("|{cells}\n{}", if index == 0 { "|---".repeat(row.len()) + "|\n" } else { String::new() })
            }
            Self::Plain => {
                let cells: String = row.iter().enumerate().map(|(i, cell)| format!("  {cell:0$}", width(i))).collect();
                format!("{}\n", cells.trim_end())
            }
        };
        format!("\n{}", rows.iter().enumerate().map(line).collect::<String>())
    }
}

fn type_label(ty: Option<Type>, unit: Unit) -> String {
    let unit = match unit {
        Unit::Angle => " (angle)",
        Unit::Length => " (length)",
        Unit::Time => " (time)",
        _ => "",
    };
    format!("{}{unit}", ty.map_or("any", Type::name))
}
