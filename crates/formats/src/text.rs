//! Text files in the encodings that editors and spreadsheets save.

use std::path::Path;
use std::sync::Arc;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use kinerig_anim::{Diagnostic, Limits, Result, Source};

use crate::file::read_at_most;

/// The text of a rig or expression file, refused if it is larger than [`Limits::rig_bytes`].
///
/// The first of these decides the encoding: a byte-order mark, the zero bytes of UTF-16, an XML declaration or a
/// first line like `# coding: shift_jis`, the label in `encoding`, and last UTF-8. No other encoding is guessed.
pub fn read_text(path: &Path, encoding: Option<&str>, limits: &Limits) -> Result<String> {
    decode(&read_at_most(path, "rig_bytes", limits.rig_bytes)?, &path.display().to_string(), encoding)
}

/// The bytes of the file `name`, decoded as [`read_text`] does and ready to be pointed into.
pub(crate) fn decode_source(bytes: &[u8], name: &str, encoding: Option<&str>) -> Result<Arc<Source>> {
    Ok(Source::new(name, &decode(bytes, name, encoding)?))
}

fn decode(bytes: &[u8], name: &str, label: Option<&str>) -> Result<String> {
    let (encoding, mark_length) = choose(bytes, label).map_err(|problem| problem.in_file(name))?;
    let mut rest = &bytes[mark_length..];
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = String::new();
    loop {
        text.reserve(rest.len() + 16);
        let (result, read) = decoder.decode_to_string_without_replacement(rest, &mut text, true);
        rest = &rest[read..];
        match result {
            DecoderResult::InputEmpty => return Ok(text),
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => return Err(malformed(name, &text, encoding).into()),
        }
    }
}

/// The encoding, and the length of the byte-order mark.
fn choose(bytes: &[u8], label: Option<&str>) -> Result<(&'static Encoding, usize), Diagnostic> {
    let given = label.map(by_label).transpose()?;
    if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
        return Err(Diagnostic::error("the file is UTF-32, which is not supported").with_help("save it as UTF-8"));
    }
    if let Some(marked) = Encoding::for_bom(bytes).or_else(|| Some((unmarked_utf16(bytes)?, 0))) {
        return Ok(marked);
    }
    // A declaration that reads as ASCII is not in UTF-16, whatever it says; `output_encoding` makes that UTF-8.
    let declared = declared_label(bytes).as_deref().map(by_label).transpose()?.map(Encoding::output_encoding);
    Ok((declared.or(given).unwrap_or(UTF_8), 0))
}

/// Every format here is mostly ASCII, which in UTF-16 has a zero for every other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let units = &bytes.as_chunks::<2>().0[..(bytes.len() / 2).min(512)];
    let zeros = |side: usize| units.iter().filter(|unit| unit[side] == 0).count();
    let is_high_byte = |side: usize| zeros(side) > units.len() / 4 && zeros(side) > 4 * zeros(1 - side);
    [UTF_16BE, UTF_16LE].into_iter().enumerate().find(|(side, _)| is_high_byte(*side)).map(|(_, encoding)| encoding)
}

fn declared_label(bytes: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]).to_ascii_lowercase();
    let start = start.trim_start();
    let declaration = match start.strip_prefix("<?xml") {
        Some(rest) => rest.split('>').next()?,
        // A spreadsheet may put the comment in quotes.
        None => start.trim_start_matches('"').strip_prefix('#')?.split(['\r', '\n']).next()?,
    };
    let (before, after) = declaration.split_once("coding")?;
    if before.trim_end_matches("en").ends_with(char::is_alphabetic) {
        return None;
    }
    let value = after.trim_start().strip_prefix([':', '='])?.trim_start().trim_start_matches(['"', '\'']);
    let label = value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?;
    (!label.is_empty()).then(|| label.to_owned())
}

fn by_label(label: &str) -> Result<&'static Encoding, Diagnostic> {
    // Names that Windows and Python use, but the Encoding Standard does not.
    let standard = match label.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
        "cp932" | "shiftjis" => "shift_jis",
        "cp936" => "gbk",
        "cp949" | "euckr" => "euc-kr",
        "cp950" => "big5",
        "eucjp" => "euc-jp",
        "latin1" => "latin1",
        "utf8" | "utf8sig" => "utf-8",
        _ => label,
    };
    Encoding::for_label_no_replacement(standard.as_bytes()).ok_or_else(|| {
        Diagnostic::error(format!("no text encoding is named `{label}`"))
            .with_help("known names include `utf-8`, `shift_jis`, `gbk`, `euc-kr`, `big5` and `windows-1252`")
    })
}

/// The error for bad bytes that follow the text `before`.
fn malformed(name: &str, before: &str, encoding: &'static Encoding) -> Diagnostic {
    let source = Source::new(name, &format!("{before}\u{fffd}"));
    let end = source.text.len();
    let declaration = if before.trim_start().starts_with('<') {
        r#"<?xml version="1.0" encoding="shift_jis"?>"#
    } else {
        "# coding: shift_jis"
    };
    Diagnostic::error(format!("the text is not valid {}", encoding.name()))
        .at(&source.span(end - '\u{fffd}'.len_utf8()..end))
        .with_help(format!("save the file as UTF-8, or name its encoding in a first line like `{declaration}`"))
}

/// A value from a file, cut short enough for a message.
pub(crate) fn shortened(value: &str) -> String {
    const LONGEST: usize = 40;
    let shown = value.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(value.chars().nth(LONGEST).map(|_| '…')).collect()
}
