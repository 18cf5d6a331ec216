//! The text of a rig, laid out for a person to edit.

use glam::Vec3;
use kinerig_anim::CollectVec;
use kinerig_tools::escape_xml;

/// The widest line, with the indent that a section gets in its file.
const WIDTH: usize = 118;

/// An element's attributes. One with an empty value is written all the same.
pub(super) type Attributes = Vec<(&'static str, String)>;

/// Some elements of a `<rig>`, with their comments.
#[derive(Clone, Default)]
pub(super) struct Section {
    /// The library files that it needs, without `.xml`.
    pub libraries: Vec<&'static str>,
    /// The first sentence of its first comment.
    summary: String,
    lines: Vec<String>,
    open: Vec<String>,
}

impl Section {
    pub fn using(libraries: &[&'static str]) -> Self {
        Self { libraries: libraries.to_vec(), ..Self::default() }
    }

    pub fn lines(&self) -> &[String] {
        &self.lines
    }

    pub fn summary(&self) -> &str {
        &self.summary
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Adds a line of XML as it is.
    pub fn line(&mut self, xml: &str) {
        self.lines.push(if xml.is_empty() { String::new() } else { "  ".repeat(self.open.len()) + xml });
    }

    pub fn comment(&mut self, text: &str) {
        if self.summary.is_empty() {
            text.split_inclusive(". ").next().unwrap_or(text).trim_end().clone_into(&mut self.summary);
        }
        // Names come from files. A comment can hold neither `--` nor a control character.
        let text = printable(text).replace("--", "- -").replace("--", "- -");
        self.wrap("<!--", text.split(' ').map(str::to_owned).chain(["-->".to_owned()]).collect_vec());
    }

    /// Adds an element with no children.
    pub fn element(&mut self, name: &str, attributes: &[(&str, String)]) {
        self.tag(name, attributes, "/>");
    }

    /// Starts an element, which holds what is added until [`Section::close`].
    pub fn open(&mut self, name: &str, attributes: &[(&str, String)]) {
        self.tag(name, attributes, ">");
        self.open.push(name.to_owned());
    }

    /// Ends the innermost element. If it got no children it becomes one tag.
    pub fn close(&mut self) {
        let Some(name) = self.open.pop() else { return };
        let is_start_tag = |line: &&mut String| {
            !line.ends_with("/>") && !line.ends_with("-->") && !line.trim_start().starts_with("</") && !line.is_empty()
        };
        match self.lines.last_mut().filter(is_start_tag) {
            Some(line) => line.insert(line.len() - 1, '/'),
            None => self.line(&format!("</{name}>")),
        }
    }

    fn tag(&mut self, name: &str, attributes: &[(&str, String)], end: &str) {
        let mut words = Vec::new();
        for (name, value) in attributes {
            words.push(format!("{name}=\"{}\"", escape_xml(value)));
        }
        self.wrap(&format!("<{name}"), words);
        self.lines.last_mut().into_iter().for_each(|line| line.push_str(end));
    }

    /// Further lines start under the first word.
    fn wrap(&mut self, start: &str, words: Vec<String>) {
        let mut line = "  ".repeat(self.open.len()) + start;
        let indent = line.len();
        for word in words {
            if line.len() > indent && line.chars().count() + word.chars().count() + 3 > WIDTH {
                self.lines.push(std::mem::replace(&mut line, " ".repeat(indent)));
            }
            line = format!("{line} {word}");
        }
        self.lines.push(line);
    }
}

/// A whole file: a comment, and a `<rig>` with the includes that its sections need.
pub(super) fn rig_file(comment: &str, scale: f32, sections: &[&Section]) -> String {
    let mut file = Section::default();
    file.comment(comment);
    let scale = if scale == 1.0 { String::new() } else { format!(" scale=\"{scale}\"") };
    file.line(&format!("<rig version=\"2\"{scale}>"));
    let mut libraries = Vec::new();
    for library in sections.iter().flat_map(|section| &section.libraries) {
        if !libraries.contains(&library) {
            libraries.push(library);
            file.line(&format!("  <include src=\"kinerig:graphs/lib/{library}.xml\"/>"));
        }
    }
    for section in sections.iter().filter(|section| !section.is_empty()) {
        file.line("");
        for line in &section.lines {
            file.line(&if line.is_empty() { String::new() } else { format!("  {line}") });
        }
    }
    file.lines.join("\n") + "\n</rig>\n"
}

fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// To the millimetre.
pub(super) fn centimetres(metres: f32) -> String {
    match (metres * 1000.0).round() {
        0.0 => "0".to_owned(),
        millimetres => format!("{}cm", millimetres / 10.0),
    }
}

pub(super) fn offset(metres: Vec3) -> String {
    metres.to_array().map(centimetres).join(" ")
}

/// To two decimals.
pub(super) fn number(x: f32) -> String {
    ((x * 100.0).round() / 100.0 + 0.0).to_string()
}

/// Such as "`a`, `b`, `c` and 4 more".
pub(super) fn listed(names: &[&str]) -> String {
    const MAX_SHOWN: usize = 4;
    let mut shown: Vec<String> = names.iter().take(MAX_SHOWN).map(|name| format!("`{name}`")).collect_vec();
    if names.len() > MAX_SHOWN {
        shown.push(format!("{} more", names.len() - MAX_SHOWN));
    }
    joined(&shown)
}

/// Such as `a, b and c`.
pub(super) fn joined(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `1 chain`, `2 chains`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The words of a name in lower case, without digits: `J_Sec_L_SkirtBack0` has `j`, `sec`, `l`, `skirt` and `back`.
pub(super) fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect_vec();
    let mut spaced = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let follows_lower = index > 0 && letters[index - 1].is_lowercase();
        let precedes_lower = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && (follows_lower || precedes_lower) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect_vec()
}
