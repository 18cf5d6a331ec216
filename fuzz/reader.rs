//! Fuzzes the one of `tests/stored/readers.rs` that `READER` names. It puts that one's seeds in `corpus/READER`.
#![no_main]

#[path = "../tests/stored/readers.rs"]
mod readers;
#[path = "../tests/stored/samples.rs"]
mod samples;

use std::path::Path;
use std::sync::LazyLock;

use readers::{READERS, Reader};

static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let name = std::env::var("READER").unwrap_or_default();
    let names = READERS.map(|reader| reader.name);
    READERS.iter().find(|reader| reader.name == name).unwrap_or_else(|| panic!("set READER to one of {names:?}"))
});

fn write_seeds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(READER.name);
    std::fs::create_dir_all(&folder).unwrap();
    for (index, seed) in (READER.seeds)().into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    (READER.read)(bytes);
});
