use kinerig::io::read_text;
use kinerig::{Limits, Result};

use super::{assert_refused, with_file};

/// 左腕 in Shift-JIS and in GBK.
const SHIFT_JIS: &[u8] = b"\x8d\xb6\x98\x72";
const GBK: &[u8] = b"\xd7\xf3\xcd\xf3";

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// `text`, in which only 左腕 is not ASCII, as various programs save it, each with the `encoding` option that it needs.
/// Its format has `#` comments.
pub fn saved_forms(text: &str) -> Vec<(Vec<u8>, Option<&'static str>)> {
    let marked = format!("\u{feff}{text}");
    let parts: Vec<&[u8]> = text.split("左腕").map(str::as_bytes).collect();
    vec![
        (marked.clone().into(), None),
        (text.replace('\n', "\r\n").into(), None),
        (text.replace('\n', "\r").into(), None),
        (utf16(&marked, u16::to_le_bytes), None),
        (utf16(&marked, u16::to_be_bytes), None),
        (utf16(text, u16::to_le_bytes), Some("utf-16le")),
        (utf16(text, u16::to_be_bytes), Some("utf-16be")),
        ([b"# coding: shift_jis\n", &parts.join(SHIFT_JIS)[..]].concat(), Some("shift_jis")),
        (parts.join(GBK), Some("GBK")),
    ]
}

fn read(bytes: impl AsRef<[u8]>, encoding: Option<&str>) -> Result<String> {
    with_file("a.txt", bytes, |path| read_text(path, encoding, &Limits::default()))
}

#[test]
fn every_saved_form_decodes_alike() {
    for (form, encoding) in saved_forms("fn 左腕(x) = x;\n") {
        let text = read(form, encoding).unwrap();
        assert_eq!(text.lines().last().unwrap().trim_end(), "fn 左腕(x) = x;");
    }
}

#[test]
fn a_declaration_comes_before_the_option() {
    let declared = [b"<?xml version='1.0' encoding = 'Shift_JIS'?><a b='", SHIFT_JIS, b"'/>"].concat();
    assert!(read(declared, Some("gbk")).unwrap().ends_with("<a b='左腕'/>"));
    assert_eq!(read(GBK, Some("cp936")).unwrap(), "左腕");
    assert!(read("<?xml version='1.0' encoding='utf-16'?><左腕/>", None).unwrap().ends_with("<左腕/>"));
}

#[test]
fn a_byte_order_mark_comes_before_a_declaration_and_the_option() {
    for label in ["shift_jis", "klingon"] {
        let text = format!("<?xml version='1.0' encoding='{label}'?><左腕/>");
        let marked = format!("\u{feff}{text}");
        for bytes in [utf16(&marked, u16::to_le_bytes), marked.into_bytes()] {
            assert_eq!(read(bytes, Some("gbk")).unwrap(), text);
        }
    }
}

#[test]
fn a_declaration_may_name_a_windows_code_page() {
    let pages = [("cp932", SHIFT_JIS), ("CP936", GBK), ("cp949", b"\xf1\xa7\xe8\xd3"), ("cp950", b"\xa5\xaa\xb5\xc3")];
    for (label, name) in pages {
        let declaration = format!("\n<?xml version=\"1.0\" encoding=\"{label}\"?><a b='");
        let text = read([declaration.as_bytes(), name, b"'/>"].concat(), None).unwrap();
        assert!(text.ends_with("<a b='左腕'/>"), "{text}");
    }
}

#[test]
fn a_comment_names_no_encoding() {
    for text in ["# decoding: the 左腕", "# coding: klingon\n左腕", "# coding: shift_jis\n左腕"] {
        assert_eq!(read(text, None).unwrap(), text);
    }
}

#[test]
fn utf16_without_a_mark_needs_a_declaration_or_the_option() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let declared = "<?xml version='1.0'?><左腕/>";
        assert_eq!(read(utf16(declared, to_bytes), None).unwrap(), declared);
        for text in ["<rig/>", " <?xml version='1.0'?>", "左腕,time\n", "HIERARCHY\n", "да\n"] {
            for encoding in [None, Some("windows-1252")] {
                assert_refused(read(utf16(text, to_bytes), encoding), &["a.txt:1:", "--encoding utf-16le"]);
            }
        }
    }
}

#[test]
fn utf32_is_refused() {
    for to_bytes in [u32::to_le_bytes, u32::to_be_bytes] {
        for text in ["time\n", "\u{feff}time\n", "<?xml version='1.0'?>"] {
            let bytes: Vec<u8> = text.chars().map(u32::from).flat_map(to_bytes).collect();
            for encoding in [None, Some("utf-16le"), Some("utf-16be")] {
                assert_refused(read(&bytes, encoding), &["UTF-32"]);
            }
        }
    }
}

#[test]
fn other_bytes_are_refused_with_their_line() {
    assert_refused(read([b"<a>\r\n <b c='", SHIFT_JIS].concat(), None), &["not valid UTF-8", "a.txt:2:8", "encoding="]);
    assert_refused(read(b"a\n\n\x8d", Some("shift_jis")), &["not valid Shift_JIS", "a.txt:3:1"]);
    assert_refused(read([b"# coding: shift_jis\n", SHIFT_JIS].concat(), None), &["a.txt:2:1", "--encoding"]);
    assert_refused(read("<?xml version='1.0' encoding='klingon'?>", None), &["`klingon`", "a.txt"]);
    assert_refused(read("a", Some("klingon")), &["`klingon`", "a.txt"]);
    assert_refused(read(b"\xff\xfe\0\0a\0\0\0", None), &["UTF-32"]);
    let mut limits = Limits::default();
    limits.rig_bytes = 3;
    assert_refused(with_file("a.xml", "<rig/>", |path| read_text(path, None, &limits)), &["rig_bytes"]);
}
