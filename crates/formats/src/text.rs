//! Text files in the encodings that editors and spreadsheets save.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use kinerig_anim::{Diagnostic, Limits, Result, Source, Span};
use quick_xml::encoding::{DetectedEncoding, detect_encoding};
use quick_xml::events::Event;

use crate::file::read_at_most;

/// The text of a rig or expression file, refused if it is larger than [`Limits::rig_bytes`].
///
/// The first of these decides the encoding: a byte-order mark, an XML declaration, the label in `encoding`, and last
/// UTF-8. No encoding is guessed.
pub fn read_text(path: &Path, encoding: Option<&str>, limits: &Limits) -> Result<String> {
    let bytes = read_at_most(path, "rig_bytes", limits.rig_bytes)?;
    Ok(decode(&bytes, &path.display().to_string(), encoding)?.into_owned())
}

/// The bytes of the file `name`, decoded as [`read_text`] does, as a source that diagnostics can point into.
pub(crate) fn decode_source(bytes: &[u8], name: &str, encoding: Option<&str>) -> Result<Arc<Source>> {
    Ok(Source::new(name, &decode(bytes, name, encoding)?))
}

pub(crate) fn decode<'a>(bytes: &'a [u8], name: &str, label: Option<&str>) -> Result<Cow<'a, str>> {
    let given = label.map(by_label).transpose().map_err(|error| error.in_file(name))?;
    let declared = xml_encoding(bytes).map_err(|error| error.in_file(name))?;
    // A byte-order mark overrides the encoding that is asked for.
    let (text, encoding, is_malformed) = declared.or(given).unwrap_or(UTF_8).decode(bytes);

    // UTF-16 and UTF-32 can be valid in another encoding, where their high bytes are control characters below the
    // tab. Zeros at the very end are only an exporter's padding.
    let unpadded = text.trim_end_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\x1a');
    if let Some(at) = unpadded.find(|c| c < '\t') {
        let error = Diagnostic::error(format!("the file is not {} text: it has a control character", encoding.name()))
            .at(&span_after(name, &text[..at]))
            .with_note("it may be binary, UTF-32, or UTF-16 without a byte-order mark")
            .with_help("save it as UTF-8, or for UTF-16 give `--encoding utf-16le` or `--encoding utf-16be`");
        return Err(error.into());
    }
    if is_malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let remedy = if before.trim_start().starts_with('<') {
            r#"in a first line like `<?xml version="1.0" encoding="shift_jis"?>`"#
        } else {
            "as in `--encoding shift_jis`"
        };
        let error = Diagnostic::error(format!("the text is not valid {}", encoding.name()))
            .at(&span_after(name, before))
            .with_help(format!("save the file as UTF-8, or name its encoding {remedy}"));
        return Err(error.into());
    }
    Ok(text)
}

/// The encoding that an XML declaration at the start of the file is written in, or names.
fn xml_encoding(bytes: &[u8]) -> Result<Option<&'static Encoding>, Diagnostic> {
    let start = bytes.trim_ascii_start();
    match detect_encoding(bytes) {
        Some(DetectedEncoding::Utf16LeLike) => Ok(Some(UTF_16LE)),
        Some(DetectedEncoding::Utf16BeLike) => Ok(Some(UTF_16BE)),
        _ if start.starts_with(b"<?xml") => {
            let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(start).read_event() else {
                return Ok(None);
            };
            let Some(Ok(label)) = declaration.encoding() else { return Ok(None) };
            // A declaration that reads as ASCII is not in UTF-16, whatever it says; `output_encoding` makes that UTF-8.
            Ok(Some(by_label(&label)?.output_encoding()))
        }
        _ => Ok(None),
    }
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

/// The place of the unreadable character that follows the text `before` in the file `name`.
fn span_after(name: &str, before: &str) -> Span {
    let source = Source::new(name, &format!("{before}{}", char::REPLACEMENT_CHARACTER));
    let end = source.text.len();
    source.span(end - char::REPLACEMENT_CHARACTER.len_utf8()..end)
}

/// A value from a file, cut short enough for a message.
pub(crate) fn shortened(value: &str) -> String {
    const LONGEST: usize = 40;
    let shown = value.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(value.chars().nth(LONGEST).map(|_| '…')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 腕 in Shift JIS.
    const ARM: &[u8] = b"\x98\x72";

    #[test]
    fn a_mark_outranks_a_declaration_which_outranks_the_option() {
        let declaration = "<?xml version='1.0' encoding='cp932'?>";
        let expected = format!("{declaration}腕");
        let declared = [declaration.as_bytes(), ARM].concat();
        let marked: Vec<u8> = format!("\u{feff}{expected}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!(decode(&marked, "a", Some("gbk")).unwrap(), expected);
        assert_eq!(decode(&declared, "a", Some("gbk")).unwrap(), expected);
        assert_eq!(decode(ARM, "a", Some("Shift-JIS")).unwrap(), "腕");
    }

    #[test]
    fn bytes_of_another_encoding_are_an_error_at_their_place() {
        let error = decode(&[b"one\ntwo ", ARM].concat(), "a.csv", None).unwrap_err().to_string();
        assert!(error.contains("not valid UTF-8") && error.contains("a.csv:2:5"), "{error}");
    }
}
