//! Edge detection for the `event` operator.

use kinerig_runtime::executor::{Bool, kernel};

kernel! {
    pub fn rising_edge(now: Bool, before: Bool) -> Bool { now & !before }
}
