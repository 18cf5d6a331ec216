//! An `Xform`'s stack of operations as a matrix.

use glam::{DAffine3, DMat4, DQuat, DVec3};

use crate::euler::turn;

/// `operations` has a byte for each, whose upper half is its kind. They take their `values` in turn.
pub(super) fn matrix(operations: &[u8], mut values: &[f64]) -> Option<DAffine3> {
    let mut matrix = DAffine3::IDENTITY;
    for kind in operations.iter().map(|operation| operation >> 4) {
        let own = values.split_off(..*[3, 3, 4, 16, 1, 1, 1].get(usize::from(kind))?)?;
        matrix *= match kind {
            0 => DAffine3::from_scale(DVec3::from_slice(own)),
            1 => DAffine3::from_translation(DVec3::from_slice(own)),
            2 => {
                let (sin, cos) = libm::sincos(own[3].to_radians() / 2.0);
                let axis = DVec3::from_slice(own).try_normalize();
                DAffine3::from_quat(axis.map_or(DQuat::IDENTITY, |axis| DQuat::from_vec4((axis * sin).extend(cos))))
            }
            3 => DAffine3::from_mat4(DMat4::from_cols_slice(own)),
            _ => DAffine3::from_quat(turn(usize::from(kind - 4), own[0].to_radians())),
        };
    }
    Some(matrix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_operation_acts_first() {
        let (translate, rotate_z, scale) = (0x10, 0x61, 0x00);
        let found = matrix(&[translate, rotate_z, scale], &[0.0, 0.0, 5.0, 90.0, 2.0, 1.0, 1.0]).unwrap();
        assert!(found.transform_point3(DVec3::X).abs_diff_eq(DVec3::new(0.0, 2.0, 5.0), 1e-12));
        assert!(matrix(&[translate], &[1.0]).is_none() && matrix(&[0x70], &[1.0]).is_none());
    }
}
