//! The `allow` attribute, by which an operator marks a kind of fault as meant.

use super::reader::{Reader, TypedElement};

/// The kinds of finding that `kinerig audit` has.
const KINDS: [&str; 12] = [
    "flip",
    "step",
    "pop",
    "foot-slide",
    "foot-float",
    "hips-sink",
    "hips-drag",
    "skin-spike",
    "skin-collapse",
    "overshoot",
    "chain-inside",
    "chain-rest",
];

/// Reports each word that is no kind of finding.
pub(super) fn check(read: &Reader<'_>, item: TypedElement<'_>) {
    let words = read.name(item, "allow").unwrap_or_default().split_whitespace();
    for word in words.filter(|word| !KINDS.contains(word)) {
        let error = item.error_at("allow", format!("`{word}` is no kind of finding"));
        read.report(error.with_help(format!("`allow` lists some of `{}`, with spaces between", KINDS.join("`, `"))));
    }
}
