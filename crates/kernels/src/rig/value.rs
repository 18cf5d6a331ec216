//! Kernels for: Operators that compute a value, or hand one to the host.

use kinerig_runtime::executor::{Bool, kernel};

kernel! {
    pub fn rises(now: Bool, before: Bool) -> Bool { now & !before }
}
