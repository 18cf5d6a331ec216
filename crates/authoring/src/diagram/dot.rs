//! A diagram in Graphviz's language.

use super::graph::{Card, Diagram, Link, LinkKind, RowKind, row_text};

/// For an HTML-like label, in which Graphviz still expands `\N` and its kin.
fn escape_label(text: &str) -> String {
    kinerig_tools::escape_xml(text).replace("&apos;", "&#39;").replace('\\', "\\\\")
}

pub(super) fn write(diagram: &Diagram) -> String {
    let mut nodes = vec![String::new(); diagram.groups.len()];
    for (index, card) in diagram.cards.iter().enumerate() {
        nodes[card.group] += &format!("    n{index} [label=<{}>];\n", table(card));
    }
    let mut dot = "digraph rig {\n  rankdir=LR;\n  fontname=\"monospace\";\n".to_owned();
    dot += "  node [shape=plain, fontname=\"monospace\", fontsize=10];\n";
    for (index, (name, nodes)) in diagram.groups.iter().zip(nodes).enumerate().filter(|(_, (_, n))| !n.is_empty()) {
        dot += &format!("  subgraph cluster_{index} {{\n    label=<{}>;\n{nodes}  }}\n", escape_label(name));
    }
    for &Link { from: (source, output), to: (reader, port), ty } in &diagram.links {
        let color = Link::color(ty);
        let style = if ty != LinkKind::Channel { "solid" } else { "dashed" };
        dot += &format!("  n{source}:p{output}:e -> n{reader}:p{port}:w [color=\"{color}\", style={style}];\n");
    }
    dot + "}\n"
}

fn table(card: &Card) -> String {
    let rows = card.rows.iter().enumerate().map(|(index, row)| {
        let align = if matches!(row.0, RowKind::In | RowKind::Reads) { "left" } else { "right" };
        format!(r#"<tr><td port="p{index}" align="{align}">{}</td></tr>"#, escape_label(&row_text(row)))
    });
    let title = format!(r#"<tr><td bgcolor="{}"><b>{}</b></td></tr>"#, card.fill, escape_label(&card.title));
    format!(r#"<table border="1" cellborder="0" cellspacing="0">{title}{}</table>"#, rows.collect::<String>())
}
