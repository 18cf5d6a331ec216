//! The axis mask of constraints.

use kinerig_math::V3;
use kinerig_runtime::executor::{Vec3, kernel};

kernel! {
    /// Takes `new` on the axes of the mask, and `old` on the others.
    pub fn select_axes[mask: [bool; 3]](old: Vec3, new: Vec3) -> Vec3 {
        V3::new(
            if mask[0] { new.x } else { old.x },
            if mask[1] { new.y } else { old.y },
            if mask[2] { new.z } else { old.z },
        )
    }
}
