//! The compiler on its own: from XML to documents, diagnostics and programs.

mod binding;
mod expansion;
mod xml;

use kinerig_anim::{Error, Result};

use crate::document::Document;

/// In the text of a faulty file, this stands before each place at which an error is expected.
const MARK: char = '§';

fn rig_text(body: &str) -> String {
    format!("<rig version='2'>{body}</rig>")
}

fn document(body: &str) -> Document {
    Document::parse("test.xml", &rig_text(body)).unwrap()
}

/// Loads `marked` without its marks, and checks that it gives one error at each mark, with that cause in its message.
#[track_caller]
fn assert_errors<T>(marked: &str, causes: &[&str], load: impl FnOnce(&str) -> Result<T>) -> Error {
    let mut expected = Vec::new();
    for (line, text) in marked.lines().enumerate() {
        let marks = text.chars().enumerate().filter(|(_, character)| *character == MARK);
        expected.extend(marks.enumerate().map(|(earlier_marks, (column, _))| (line + 1, column + 1 - earlier_marks)));
    }
    assert_eq!(expected.len(), causes.len());

    let Err(error) = load(&marked.replace(MARK, "")) else { panic!("no error in {marked}") };
    let places = error.diagnostics().iter().map(|diagnostic| diagnostic.place.as_ref().unwrap());
    assert_eq!(Vec::from_iter(places.map(|place| (place.line, place.column))), expected, "{error}");
    for (diagnostic, cause) in error.diagnostics().iter().zip(causes) {
        assert!(diagnostic.is_error() && diagnostic.message.contains(cause), "expected {cause:?} in {error}");
    }
    error
}
