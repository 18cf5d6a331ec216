//! Expands `captures\*.bvh`, which the shells of Windows leave to each program.

use std::ffi::OsString;
use std::path::Path;

use kinerig_formats::folder_of;

/// The files that an argument with `*` or `?` in its last name matches, sorted, or else the argument itself. A word with
/// neither a folder nor an extension, such as `spine*`, is no path.
pub fn expand(argument: OsString) -> Vec<OsString> {
    let path = Path::new(&argument);
    let folder = folder_of(path);
    let pattern = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if !pattern.contains(['*', '?']) || !pattern.contains('.') && folder.as_os_str().is_empty() {
        return vec![argument];
    }
    let pattern: Vec<char> = pattern.chars().collect();
    let mut files = Vec::new();
    for entry in Path::new(".").join(folder).read_dir().into_iter().flatten().flatten() {
        let name: Vec<char> = entry.file_name().to_string_lossy().to_lowercase().chars().collect();
        if name[0] != '.' && matches(&pattern, &name) {
            files.push(folder.join(entry.file_name()).into_os_string());
        }
    }
    files.sort();
    if files.is_empty() { vec![argument] } else { files }
}

fn matches(pattern: &[char], name: &[char]) -> bool {
    // For each length, whether the pattern so far matches that much of the name.
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for &wanted in pattern {
        if wanted == '*' {
            (0..name.len()).for_each(|at| reached[at + 1] |= reached[at]);
        } else {
            (0..name.len()).rev().for_each(|at| reached[at + 1] = reached[at] && [name[at], '?'].contains(&wanted));
            reached[0] = false;
        }
    }
    reached[name.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_and_question_marks_match_as_in_a_shell() {
        let letters = |text: &str| Vec::from_iter(text.chars());
        let is_match = |(pattern, name)| matches(&letters(pattern), &letters(name));
        assert!([("*.bvh", "a.b.bvh"), ("r?n*", "rün"), ("*a*b", "abab")].into_iter().all(is_match));
        assert!(![("*.bvh", "a.bvh~"), ("?", ""), ("a*", "ba")].into_iter().any(is_match));
    }

    #[test]
    fn only_paths_that_match_are_replaced() {
        // Tests run in the folder of their package.
        assert_eq!(expand("src/WILD*.rs".into()), [Path::new("src").join("wildcards.rs")]);
        for word in ["*", "Cargo*", "x=2*a.y", "src/*.none"] {
            assert_eq!(expand(word.into()), [word]);
        }
    }
}
