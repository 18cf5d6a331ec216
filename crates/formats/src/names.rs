//! Making names distinct.

use std::collections::HashMap;

/// Hands out names that differ from all that it handed out before.
pub(crate) struct Distinct {
    separator: char,
    /// Each name that is taken, and the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl Distinct {
    pub fn new(separator: char) -> Self {
        Self { separator, taken: HashMap::new() }
    }

    /// `name` if it is free, else `name`, the separator, and the first free number from 2.
    pub fn claim(&mut self, name: &str) -> String {
        let mut claimed = name.to_owned();
        while self.taken.contains_key(&claimed) {
            let number = self.taken.entry(name.to_owned()).and_modify(|number| *number += 1).or_default();
            claimed = format!("{name}{}{number}", self.separator);
        }
        self.taken.insert(claimed.clone(), 1);
        claimed
    }
}
