//! Times that another tool has found: Praat's TextGrid, Rhubarb's cues, and xlabel files.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic, Result, Source, json_error};
use kinerig_formats::{LoadOptions, read_text};
use quick_xml::events::Event;
use serde::Deserialize;

use super::sounds::{Phone, PhoneClass, from_arpabet, from_sampa};

/// The latest time of a cue, in seconds.
const MAX_TIME: f64 = 6.0 * 3600.0;
const PAUSES: [&str; 10] = ["", "sil", "sp", "spn", "pau", "<p:>", "<p>", "<sil>", "#", "_"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CueKind {
    /// In IPA.
    Phones,
    Words,
    /// Rhubarb's letters.
    Shapes,
}

pub(super) struct Cues {
    pub kind: CueKind,
    /// In order, with no pauses.
    pub phones: Vec<Phone>,
    pub end: f64,
}

/// A cue, and where it is in the text.
type LocatedCue = (Phone, Range<usize>);

impl Cues {
    pub fn load(path: &Path, load: &LoadOptions) -> Result<Self> {
        let text = read_text(path, load.encoding.as_deref(), &load.limits)?;
        let source = Source::new(path.display().to_string(), &text);
        let (kind, cues) = match text.trim_start() {
            start if start.starts_with("File type") || start.starts_with("\"ooTextFile") => text_grid(&source)?,
            start if start.starts_with("signal ") => (CueKind::Phones, xlabel(&source)?),
            start if start.starts_with('{') => (CueKind::Shapes, rhubarb_json(&source)?),
            start if start.starts_with('<') => (CueKind::Shapes, rhubarb_xml(&source)?),
            _ => (CueKind::Shapes, rhubarb_lines(&source)?),
        };
        let mut end = 0.0;
        for (cue, bytes) in &cues {
            let refuse = |message: String| match bytes.is_empty() {
                true => Diagnostic::error(format!("{message}, at {} s", cue.start)).in_file(&source.name),
                false => Diagnostic::error(message).at(&source.span(bytes.clone())),
            };
            if !(cue.start > end - 1e-3 && cue.end >= cue.start && cue.end <= MAX_TIME) {
                return Err(refuse(format!("times must rise from 0 to at most {MAX_TIME} s")).into());
            }
            if kind == CueKind::Shapes && !["A", "B", "C", "D", "E", "F", "G", "H", "X"].contains(&&*cue.name) {
                return Err(refuse(format!("`{:.20}` is none of Rhubarb's shapes, A to H and X", cue.name)).into());
            }
            end = cue.end;
        }
        if cues.is_empty() {
            return Err(Diagnostic::error("the file has no cues").in_file(&source.name).into());
        }
        let is_pause = |name: &str| PAUSES.contains(&&*name.to_lowercase()) || kind == CueKind::Shapes && name == "X";
        let mut phones: Vec<Phone> = cues.into_iter().map(|cue| cue.0).filter(|cue| !is_pause(&cue.name)).collect_vec();
        if kind == CueKind::Phones {
            into_ipa(&mut phones);
        }
        Ok(Self { kind, phones, end })
    }
}

/// The names are ARPAbet if nearly all are and one shows it, SAMPA if all are ASCII, and else IPA.
fn into_ipa(phones: &mut [Phone]) {
    let is_arpabet = |phone: &&Phone| from_arpabet(&phone.name).is_some();
    let mut known = phones.iter().filter(is_arpabet);
    if known.clone().count() * 10 >= phones.len() * 9 && known.any(|phone| phone.name.len() > 1) {
        phones.iter_mut().for_each(|phone| phone.name = from_arpabet(&phone.name).unwrap_or(&phone.name).to_owned());
    } else if phones.iter().all(|phone| phone.name.is_ascii()) {
        phones.iter_mut().for_each(|phone| phone.name = from_sampa(&phone.name));
    }
}

/// The numbers and strings of a TextGrid, long or short. All else in it is comment.
struct Values<'a> {
    source: &'a Arc<Source>,
    at: usize,
}

impl Values<'_> {
    fn next(&mut self) -> Result<Range<usize>, Diagnostic> {
        let text = &self.source.text;
        loop {
            let rest = text[self.at..].trim_start_matches(|c: char| c.is_whitespace() || c == '=');
            let start = text.len() - rest.len();
            let mut length = rest.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(rest.len());
            let cut = || Diagnostic::error("the TextGrid is cut off").at(&self.source.span(start..start));
            let first = rest.chars().next().ok_or_else(cut)?;
            if first == '!' {
                length = rest.find('\n').unwrap_or(rest.len());
            } else if first == '"' {
                length = 0;
                while rest[length..].starts_with('"') {
                    length += rest[length + 1..].find('"').ok_or_else(cut)? + 2;
                }
            }
            self.at = start + length;
            if first.is_ascii_digit() || "\"-.".contains(first) {
                return Ok(start..self.at);
            }
        }
    }

    fn number(&mut self) -> Result<f64, Diagnostic> {
        let bytes = self.next()?;
        self.source.text[bytes.clone()]
            .parse()
            .map_err(|_| Diagnostic::error("expected a number").at(&self.source.span(bytes)))
    }

    fn string(&mut self) -> Result<(String, Range<usize>), Diagnostic> {
        let bytes = self.next()?;
        let inner = self.source.text[bytes.clone()].strip_prefix('"').and_then(|inner| inner.strip_suffix('"'));
        let inner =
            inner.ok_or_else(|| Diagnostic::error("expected text in quotes").at(&self.source.span(bytes.clone())))?;
        Ok((inner.replace("\"\"", "\"").trim().to_owned(), bytes))
    }
}

fn text_grid(source: &Arc<Source>) -> Result<(CueKind, Vec<LocatedCue>), Diagnostic> {
    let mut values = Values { source, at: 0 };
    let _ = values.string()?;
    let (class, bytes) = values.string()?;
    if class != "TextGrid" {
        return Err(Diagnostic::error(format!("this is a `{class:.40}`, not a TextGrid")).at(&source.span(bytes)));
    }
    let _ = values.number()?;
    let _ = values.number()?;
    let count = values.number()?;
    let mut tiers = Vec::new();
    for _ in 0..count as usize {
        let has_intervals = values.string()?.0 == "IntervalTier";
        let name = values.string()?.0;
        let mut cues = Vec::new();
        let _ = values.number()?;
        let _ = values.number()?;
        let count = values.number()?;
        for _ in 0..count as usize {
            let start = values.number()?;
            let end = if has_intervals { values.number()? } else { start };
            let (name, bytes) = values.string()?;
            cues.push((Phone { name, start, end }, bytes));
        }
        tiers.extend(has_intervals.then_some((name, cues)));
    }
    for (kind, names) in [(CueKind::Phones, ["phon", "mau"]), (CueKind::Words, ["word", "ort"])] {
        let is_meant = |tier: &&mut (String, Vec<LocatedCue>)| {
            tier.0.to_lowercase().contains(names[0]) || tier.0.eq_ignore_ascii_case(names[1])
        };
        match &mut tiers.iter_mut().filter(is_meant).collect_vec()[..] {
            [] => {}
            [(_, cues)] => return Ok((kind, std::mem::take(cues))),
            [first, second, ..] => {
                let error =
                    Diagnostic::error(format!("both `{}` and `{}` could be the tier to read", first.0, second.0));
                return Err(error.in_file(&source.name).with_help("a take is one voice: keep one speaker's tiers"));
            }
        }
    }
    let error = Diagnostic::error("no interval tier is named `phones` or `words`").in_file(&source.name);
    Err(error.suggesting("phones", "the file", tiers.iter().map(|tier| tier.0.as_str())))
}

fn rhubarb_json(source: &Arc<Source>) -> Result<Vec<LocatedCue>, Diagnostic> {
    #[derive(Deserialize)]
    struct Cue {
        start: f64,
        end: f64,
        value: String,
    }
    #[derive(Deserialize)]
    struct File {
        #[serde(rename = "mouthCues")]
        cues: Vec<Cue>,
    }
    let file: File =
        serde_json::from_str(&source.text).map_err(|error| json_error(&source.name, &source.text, &error))?;
    Ok(file.cues.into_iter().map(|Cue { start, end, value }| (Phone { name: value, start, end }, 0..0)).collect_vec())
}

fn rhubarb_xml(source: &Arc<Source>) -> Result<Vec<LocatedCue>, Diagnostic> {
    let mut reader = quick_xml::Reader::from_str(&source.text);
    let mut cues = Vec::<LocatedCue>::new();
    let mut depth = 0;
    let mut is_open = false;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event();
        let bytes = start..source.text.floor_char_boundary(reader.buffer_position() as usize);
        let refuse = |message: String| Diagnostic::error(message).at(&source.span(bytes.clone()));
        match event.map_err(|error| refuse(error.to_string()))? {
            Event::Start(tag) => {
                is_open =
                    source.text[start..].starts_with("<mouthCue") && !source.text[start..].starts_with("<mouthCues");
                depth += 1;
                let time = |name: &str| {
                    let value =
                        tag.try_get_attribute(name).ok().flatten().and_then(|given| given.value.trim().parse().ok());
                    value.ok_or_else(|| refuse(format!("a cue needs a number as `{name}`")))
                };
                if is_open {
                    cues.push((Phone { name: String::new(), start: time("start")?, end: time("end")? }, bytes.clone()));
                }
            }
            Event::Text(_) if is_open => {
                cues.last_mut().into_iter().for_each(|cue| cue.0.name += source.text[bytes.clone()].trim())
            }
            Event::End(_) => {
                is_open = false;
                depth -= 1;
            }
            Event::Eof if depth > 0 => return Err(refuse("the file is cut off".into())),
            Event::Eof => return Ok(cues),
            _ => {}
        }
    }
}

/// The words of each line that has any, with its bytes.
fn lines(text: &str) -> impl Iterator<Item = (Vec<&str>, Range<usize>)> {
    let placed = text.split_inclusive(['\n', '\r']).scan(0, |end, line| {
        *end += line.len();
        Some((
            line.split_whitespace().map(|word| word.trim_matches('"')).collect_vec(),
            *end - line.len()..*end - line.len() + line.trim_end().len(),
        ))
    });
    placed.filter(|line| !line.0.is_empty())
}

/// Starts a cue, which ends the last.
fn begin(cues: &mut Vec<LocatedCue>, name: &str, start: f64, bytes: Range<usize>) {
    cues.last_mut().into_iter().for_each(|last| last.0.end = start);
    cues.push((Phone { name: name.to_owned(), start, end: start }, bytes));
}

fn rhubarb_lines(source: &Arc<Source>) -> Result<Vec<LocatedCue>, Diagnostic> {
    let mut cues = Vec::new();
    for (words, bytes) in lines(&source.text) {
        let (&[_, name], Ok(start)) = (&words[..], words[0].parse()) else {
            let error = Diagnostic::error("expected a time in seconds and a shape").at(&source.span(bytes));
            return Err(error.with_help("cues are a TextGrid, or Rhubarb's TSV, JSON or XML"));
        };
        begin(&mut cues, name, start, bytes);
    }
    // Rhubarb ends on `X`. Any other shape is given time to show.
    cues.last_mut().into_iter().filter(|last| last.0.name != "X").for_each(|last| last.0.end += 0.1);
    Ok(cues)
}

/// As EmoDB has them: a mark opens its phone, in SAMPA. Bursts, aspiration and diacritics belong to the phone before.
fn xlabel(source: &Arc<Source>) -> Result<Vec<LocatedCue>, Diagnostic> {
    let mut cues: Vec<LocatedCue> = Vec::new();
    for (words, bytes) in lines(&source.text).skip_while(|line| line.0 != ["#"]).skip(1) {
        let start: f64 =
            words[0].parse().map_err(|_| Diagnostic::error("expected a time").at(&source.span(bytes.clone())))?;
        let mark = words.get(2).and_then(|mark| mark.split('+').next()).unwrap_or_default();
        let name = mark.trim_start_matches(['_', '!']);
        let is_phone = (1..=2).contains(&name.len()) && !["1", "3", "4", "5", "na", "fr"].contains(&name);
        let is_phone = is_phone && from_sampa(name).chars().all(|letter| PhoneClass::of(letter).is_some());
        // A stress mark that has no phone before it looks like the vowel `2`.
        let is_more = name == "2" || mark.starts_with('!') && cues.last().is_some_and(|last| last.0.name == name);
        let start = cues.last().map_or(start, |last| start.max(last.0.start));
        match mark {
            _ if mark == "." || mark.starts_with('(') => begin(&mut cues, "", start, bytes),
            _ if is_phone && !is_more => begin(&mut cues, name, start, bytes),
            _ => cues.last_mut().into_iter().for_each(|last| last.0.end = start),
        }
    }
    Ok(cues)
}
