//! A joint's scale at rest, which operators are shown the skeleton without.
//!
//! A scale's signs are split into a half turn and one sign for all three axes: (−1, 1, 1) is a half turn about x, times
//! −1. That sign commutes with rotations, as an even scale does. So with the half turn moved into the joint's rotation,
//! a model matrix is the product of the rotations above it, times a signed size.

use kinerig_anim::{MapEach, Transform};
use kinerig_math::{Affine, Q, V3};

/// Sizes within this share of 1 are an exporter's rounding, and are left in.
const ROUNDING: f32 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct RestScale {
    /// The length in model space of one unit of the joint's own: the geometric mean over its axes.
    pub size: f32,
    /// The size that the joint inherits.
    inherited_size: f32,
    /// What is left of the length of each axis, once `size` is taken out.
    pub unevenness: V3<f32>,
    /// −1 if the joint's axes are a mirror image, else 1.
    pub handedness: f32,
    inherited_handedness: f32,
    /// The half turn in the joint's own scale, or the identity.
    pub half_turn: Q<f32>,
    /// The parent's half turn, if the joint undoes the parent's scale.
    pub undone_half_turn: Q<f32>,
    /// The factors on the joint's own scale that take its half turn out.
    signs: V3<f32>,
}

impl RestScale {
    /// That of model space.
    pub const NONE: Self = Self {
        size: 1.0,
        inherited_size: 1.0,
        unevenness: V3::ONE,
        handedness: 1.0,
        inherited_handedness: 1.0,
        half_turn: Q::IDENTITY,
        undone_half_turn: Q::IDENTITY,
        signs: V3::ONE,
    };

    /// That of a child, which has this `local` transform and this model `matrix`.
    pub fn child(&self, local: &Transform, is_compensated: bool, matrix: Affine<f32>) -> Self {
        let (inherited_size, inherited_handedness) = if is_compensated {
            (self.inherited_size, self.inherited_handedness)
        } else {
            (self.size, self.handedness)
        };
        let own_signs =
            V3::from_array(local.scale().to_array().map_each(|factor| if factor < 0.0 { -1.0 } else { 1.0 }));
        let sign = own_signs.x * own_signs.y * own_signs.z;
        let lengths = V3::new(matrix.x.length(), matrix.y.length(), matrix.z.length());
        let mean = libm::cbrtf(lengths.x * lengths.y * lengths.z);
        // A joint that is scaled to nothing has no lengths of its own.
        let (size, lengths) =
            if mean.is_normal() { (mean, lengths) } else { (inherited_size, V3::ONE * inherited_size) };
        let size = [1.0, inherited_size].into_iter().find(|&other| is_near_one(size / other)).unwrap_or(size);
        let unevenness = lengths.to_array().map_each(|length| length / size);
        Self {
            size,
            inherited_size,
            unevenness: if unevenness.into_iter().all(is_near_one) { V3::ONE } else { V3::from_array(unevenness) },
            handedness: inherited_handedness * sign,
            inherited_handedness,
            half_turn: local.half_turn().unwrap_or(Q::IDENTITY),
            undone_half_turn: if is_compensated { self.half_turn } else { Q::IDENTITY },
            signs: own_signs * sign,
        }
    }

    /// The same with its size left in, for `lengths="local"`.
    pub fn with_local_lengths(self) -> Self {
        Self { size: 1.0, inherited_size: 1.0, unevenness: V3::ONE, ..self }
    }

    /// From the joint's local scale to the one that operators see.
    pub fn scale_factors(&self) -> V3<f32> {
        self.signs * (self.inherited_size / self.size)
    }

    /// The length in model space of one unit along each of the joint's axes.
    pub fn axis_lengths(&self) -> V3<f32> {
        self.unevenness * self.size
    }
}

fn is_near_one(ratio: f32) -> bool {
    (ratio - 1.0).abs() <= ROUNDING
}
