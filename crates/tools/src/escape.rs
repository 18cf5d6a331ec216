//! Users' text in XML.

/// `text` as XML character data or an attribute's value. XML has no way to write a control character.
pub fn escape_xml(text: &str) -> String {
    let is_illegal = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_illegal, "\u{fffd}")).into_owned()
}
