//! Making names unique.

use std::collections::HashMap;

/// Hands out names that differ from all that it handed out before.
pub(crate) struct UniqueNames {
    separator: char,
    /// Each name that is taken, and the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl UniqueNames {
    pub fn new(separator: char) -> Self {
        Self { separator, taken: HashMap::new() }
    }

    /// `name` if it is free, else `name`, the separator, and the first free number from 2.
    pub fn make_unique(&mut self, name: &str) -> String {
        let mut unique = name.to_owned();
        while self.taken.contains_key(&unique) {
            let number = self.taken.entry(name.to_owned()).and_modify(|number| *number += 1).or_default();
            unique = format!("{name}{}{number}", self.separator);
        }
        self.taken.insert(unique.clone(), 1);
        unique
    }
}
