//! `kinerig setup`.

mod command;
mod faces;
mod figure;
mod outfits;
mod real;
mod vrm;

use serde_json::Value;

use crate::folder::Folder;

/// The text of the rig in `me/`, with all that it includes and uses written out.
fn expanded(folder: &Folder) -> String {
    folder.run("convert me/rig.xml --expand")
}

fn says(report: &Value, key: &str, phrase: &str) -> bool {
    report[key].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(phrase))
}
