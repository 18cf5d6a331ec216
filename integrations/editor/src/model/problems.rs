//! Finds the node, the element and the attribute that a diagnostic is about.

use kinerig::{Diagnostic, Location};

use super::graph::{Address, Problem, RigGraph};

/// The byte at a line and a column, both counted from 1.
fn offset(text: &str, (line, column): (usize, usize)) -> usize {
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    start + text[start..].chars().take(column.saturating_sub(1)).map(char::len_utf8).sum::<usize>()
}

/// The attribute, of the tag at the start of `text`, that contains the byte `at`. Past the tag it is `"text"`.
fn attribute_at(text: &str, at: usize) -> Option<&str> {
    let mut start = text.find(char::is_whitespace).filter(|&start| start <= at && !text[..start].contains('>'));
    while let Some(from) = start {
        let rest = text[from..].trim_start();
        let Some((name, value)) = rest.split_once('=').filter(|_| !rest.starts_with(['>', '/'])) else { break };
        let quote = value.trim_start().chars().next()?;
        let end = text.len() - value.trim_start().get(1..)?.split_once(quote)?.1.len();
        if at < end {
            return Some(name.trim());
        }
        start = Some(end);
    }
    (at > 0).then_some("text")
}

impl RigGraph {
    fn location(&self, place: &Location, text: &str) -> Option<(Address, Option<String>)> {
        let (&start, address) = self.starts.range(..=(place.line, place.column)).next_back()?;
        let start = offset(text, start);
        let at = offset(text, (place.line, place.column));
        Some((address.clone(), attribute_at(&text[start..], at - start).map(str::to_owned)))
    }

    /// The nodes that were made of the text at a place. If `uses` are given, only those that one of them copied.
    fn nodes_at(&self, place: &Location, uses: &[&str]) -> Vec<usize> {
        let start_of = |index: usize| {
            let own = self.nodes[index].places.first().filter(|own| own.file == place.file)?;
            Some((own.line, own.column)).filter(|start| *start <= (place.line, place.column))
        };
        let nearest = (0..self.nodes.len()).filter_map(start_of).max();
        let is_used = |index: &usize| {
            let mut own =
                self.nodes[*index].places.iter().skip(1).map(|using| format!("{}:{}", using.file, using.line));
            uses.last().is_none_or(|outermost| own.any(|using| using == *outermost))
        };
        (0..self.nodes.len()).filter(|&index| nearest.is_some() && start_of(index) == nearest).filter(is_used).collect()
    }

    /// Locates each diagnostic in the graph. `text` is the XML that the graph was built from.
    pub fn attach_problems(&mut self, diagnostics: &[Diagnostic], text: &str) {
        let problem = |diagnostic: &Diagnostic| {
            let place = diagnostic.place.as_deref().filter(|place| place.line > 0);
            let location = place.filter(|place| place.file == self.file).and_then(|place| self.location(place, text));
            let uses = diagnostic.notes.iter().filter_map(|note| note.strip_prefix("in the template used at "));
            let mut nodes = place.map(|place| self.nodes_at(place, &Vec::from_iter(uses))).unwrap_or_default();
            // An error in a stage's own tag does not belong to the node before it.
            let holds = |index: &usize| match (&location, &self.nodes[*index].address) {
                (Some((location, _)), Some(own)) => location.starts_with(own),
                _ => true,
            };
            nodes.retain(holds);
            Problem { diagnostic: diagnostic.clone(), location, nodes }
        };
        self.problems = diagnostics.iter().map(problem).collect();
    }

    pub fn error_count(&self) -> usize {
        self.problems.iter().filter(|problem| problem.diagnostic.is_error()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::attribute_at;

    #[test]
    fn a_byte_is_in_an_attribute_or_in_the_text() {
        let tag = "<expr id = 'a>\"b'\n  x=\"1 + 2\">3 = 4</expr>";
        let at = |part: &str| attribute_at(tag, tag.find(part).unwrap());
        assert_eq!(
            ["<expr", "id", "b'", "x=", "2", "3", "4"].map(at),
            [None, Some("id"), Some("id"), Some("x"), Some("x"), Some("text"), Some("text")]
        );
    }
}
