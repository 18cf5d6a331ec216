//! What only Rust can check. `api.cpp` and `hooks.cpp` test the functions themselves.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let header = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let has_changed = header.write_to_file(folder.join("include/kinerig.h"));
    assert!(!has_changed, "include/kinerig.h was out of date and has been written again; commit it");
}

#[test]
fn the_cpp_header_covers_every_function() {
    let declarations = include_str!("../include/kinerig.h").lines().filter(|line| !line.starts_with("//"));
    let words = declarations.flat_map(|line| line.split([' ', '*', '(']));
    let functions = Vec::from_iter(words.filter(|word| word.starts_with("kinerig_")));
    let wrapper = include_str!("../include/kinerig.hpp");
    let is_wrapped = |name: &str| wrapper.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    assert!(functions.len() > 80);
    assert_eq!(Vec::from_iter(functions.into_iter().filter(|name| !is_wrapped(name))), [""; 0]);
}
