//! The last line of a file that setup wrote, which shows whether it has been edited since.

use kinerig_math::hash;

const START: &str = "<!-- kinerig setup replaces this file only while it has the checksum ";

fn last_line(text: &str) -> String {
    format!("{START}{:016x}. -->\n", hash(text.as_bytes()))
}

pub(super) fn signed(text: &str) -> String {
    format!("{text}{}", last_line(text))
}

/// Whether a file is as setup wrote it, apart from the line ends, which version control may change.
pub fn is_unedited(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    text.rfind(START).is_some_and(|at| text[at..] == last_line(&text[..at]))
}

/// Whether a file was made by editing this text of setup's.
pub fn is_edit_of(bytes: &[u8], written: &str) -> bool {
    written.lines().next_back().is_some_and(|line| String::from_utf8_lossy(bytes).contains(line))
}
