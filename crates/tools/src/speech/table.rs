//! Which shapes the mouth makes for a phone.

use std::collections::HashMap;
use std::path::Path;

use kinerig_anim::{CollectVec, Diagnostic, LOUDNESS, Result, Take};
use kinerig_formats::{LoadOptions, Table};

/// A weight for each viseme, with a sum of 1.
pub(super) type VisemeWeights = [f32; LOUDNESS];
const HEADER: [&str; 3] = ["lang", "phones", "shapes"];
const LANGUAGES: [&str; 6] = ["", "en", "ja", "fr", "de", "rhubarb"];

/// A phone with no shapes takes its neighbours'.
pub(super) struct Visemes(HashMap<String, Vec<VisemeWeights>>);

impl Visemes {
    /// The built-in rows for a language, and then those of a file.
    pub fn new(language: &str, file: Option<&Path>, load: &LoadOptions) -> Result<Self> {
        let mut visemes = Self(HashMap::new());
        for line in kinerig_assets::VISEMES.lines().skip(1) {
            visemes.add(language, &line.split(',').collect_vec()).map_err(|fault| fault.1)?;
        }
        let Some(file) = file else { return Ok(visemes) };
        let columns = |cells: &[&str]| -> Option<Vec<usize>> {
            HEADER.iter().map(|name| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name))).collect()
        };
        let (table, header) =
            Table::load(file, load.encoding.as_deref(), &load.limits, |cells| columns(cells).is_some().into())?;
        let mut rows = table.rows().skip(header.unwrap_or(usize::MAX));
        let missing =
            || Diagnostic::error("no row is a header with `lang`, `phones` and `shapes`").in_file(table.name());
        let columns = rows.next().and_then(|row| columns(&row.cells())).ok_or_else(missing)?;
        let mut rows = rows.collect_vec();
        // A language's own rows win over those for all.
        tiny_sort::stable::sort_by_key(&mut rows, |row| {
            row.cells().get(columns[0]).is_some_and(|cell| !cell.is_empty())
        });
        for row in rows {
            let cells =
                columns.iter().map(|&column| row.cells().get(column).copied().unwrap_or_default()).collect_vec();
            visemes
                .add(language, &cells)
                .map_err(|(cell, error)| error.at(&table.span(&row, columns[cell].min(row.width() - 1))))?;
        }
        Ok(visemes)
    }

    /// An error comes with its cell.
    fn add(&mut self, language: &str, cells: &[&str]) -> Result<(), (usize, Diagnostic)> {
        let own = cells[0];
        let phones = cells[1];
        let shapes = cells[2];
        if let Some(cell) = (1..3).find(|&cell| cells[cell].is_empty()) {
            return Err((cell, Diagnostic::error(format!("the row has no `{}`", HEADER[cell]))));
        }
        if !LANGUAGES.contains(&own) {
            return Err((
                0,
                Diagnostic::error(format!("no language `{own}`")).suggesting(own, "a table", LANGUAGES[1..].to_vec()),
            ));
        }
        let shapes = shapes.split_whitespace().filter(|text| *text != "-").map(shape);
        let shapes: Vec<VisemeWeights> = shapes.collect::<Result<_, _>>().map_err(|error| (2, error))?;
        if own.is_empty() || own == language {
            self.0.extend(phones.split_whitespace().map(|phone| (phone.to_owned(), shapes.clone())));
        }
        Ok(())
    }

    /// It reads the longest known phone at a time, so a diphthong is its two vowels, and unknown marks are passed over.
    pub fn shapes(&self, mut phone: &str) -> Option<Vec<VisemeWeights>> {
        let mut shapes: Option<Vec<VisemeWeights>> = None;
        while let Some(letter) = phone.chars().next() {
            let known = (1..=phone.len().min(16)).rev().find_map(|end| Some((end, self.0.get(phone.get(..end)?)?)));
            known.into_iter().for_each(|(_, own)| shapes.get_or_insert_default().extend(own));
            phone = &phone[known.map_or(letter.len_utf8(), |known| known.0)..];
        }
        shapes
    }
}

/// Such as `aa:0.6+E:0.2`. The rest is `sil`.
fn shape(text: &str) -> Result<VisemeWeights, Diagnostic> {
    let mut shape = [0.0; LOUDNESS];
    for term in text.split('+') {
        let (name, weight) = term.split_once(':').unwrap_or((term, "1"));
        let unknown =
            || Diagnostic::error(format!("no viseme named `{name}`")).suggesting(name, "a take", Take::VISEMES);
        let viseme = Take::VISEMES.iter().position(|known| *known == name).ok_or_else(unknown)?;
        let weight = weight.parse::<f32>().ok().filter(|weight| (0.0..=1.0).contains(weight));
        shape[viseme] +=
            weight.ok_or_else(|| Diagnostic::error(format!("the weight in `{term}` must be a number within 0…1")))?;
    }
    let rest = 1.0 - shape.iter().sum::<f32>();
    shape[0] += rest.max(0.0);
    (rest > -1e-4)
        .then_some(shape)
        .ok_or_else(|| Diagnostic::error(format!("the weights of `{text}` add up to more than 1")))
}
