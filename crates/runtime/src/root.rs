//! The transform that places a character in the world.

use glam::{DQuat, DVec3};
use kinerig_anim::Transform;
use kinerig_math::{Q, V3};
use kinerig_playback::{CharacterAxes, RootMotionDelta};

use crate::layout::BuiltinOffsets;

fn transform_at(data: &[f32], offset: u32) -> Transform {
    let floats = &data[offset as usize..][..10];
    Transform(std::array::from_fn(|i| floats[i]))
}

/// −1 on each axis that a root's scale reverses, else 1.
fn signs(root: &Transform) -> glam::Vec3 {
    root.scale().map(|factor| if factor < 0.0 { -1.0 } else { 1.0 })
}

/// A rotation taken through the reflections in a root's scale, in either direction.
fn reflected(rotation: Q<f32>, root: &Transform) -> Q<f32> {
    let signs = signs(root);
    Q::new(rotation.vector().times((signs * signs.element_product()).into()), rotation.w)
}

impl BuiltinOffsets {
    fn is_root_untouched(&self, data: &[f32]) -> bool {
        let root = &data[self.root as usize..][..7];
        let last = &data[self.last_root as usize..][..7];
        // With no branch for each float, it takes two vector comparisons.
        root.iter().zip(last).fold(true, |is_same, (root, last)| is_same & (root == last))
    }

    /// Records the current root as the last one that the rig set, so that the host's change to it does not count as
    /// motion.
    pub fn accept_root(&self, data: &mut [f32]) {
        data.copy_within(self.root as usize..self.root as usize + 7, self.last_root as usize);
        data[self.last_root as usize + 7..][..7].fill(0.0);
    }

    /// How the host has moved the root since the rig last did, and the size of its scale.
    pub fn host_root_delta(&self, data: &[f32], axes: &CharacterAxes) -> (RootMotionDelta, f32) {
        let root = transform_at(data, self.root);
        let scale = V3::from(root.scale()).dot(axes.forward).abs();
        if self.is_root_untouched(data) {
            return (RootMotionDelta::ZERO, scale);
        }
        let last = transform_at(data, self.last_root);
        let back = Q::from(last.rotation()).normalized().conjugate();
        let moved = back.rotate((root.translation() - last.translation()).into());
        let V3 { x, y, z } = axes.measure(moved.times(signs(&root).into()));
        let yaw = axes.yaw(reflected(back * root.rotation().into(), &root));
        (RootMotionDelta { x, y, z, yaw }.finite_or_zero(), scale)
    }

    /// Subtracts `origin` from the root, and from where the rig left it.
    pub(crate) fn shift_root(&self, origin: V3<f32>, data: &mut [f32]) {
        for (axis, shift) in origin.to_array().into_iter().enumerate() {
            let root = self.root as usize + axis;
            let last = self.last_root as usize + axis;
            let exact = f64::from(data[last]) + f64::from(data[last + 7]) - f64::from(shift);
            let shifted = if data[root] == data[last] { exact as f32 } else { data[root] - shift };
            if shifted.is_finite() && (exact as f32).is_finite() {
                data[root] = shifted;
                data[last] = exact as f32;
                data[last + 7] = (exact - f64::from(data[last])) as f32;
            }
        }
    }

    /// Like [`BuiltinOffsets::move_root`], but what the host has done to the root is still there for the rig to see.
    pub(crate) fn carry_root(&self, translation: V3<f32>, rotation: Q<f32>, data: &mut [f32]) {
        if translation == V3::ZERO && rotation == Q::IDENTITY {
            return;
        }
        if self.is_root_untouched(data) {
            return self.move_root(translation, rotation, data);
        }
        let [root, motion, last] = [self.root, self.root_motion, self.last_root].map(|offset| offset as usize);
        let host_root = transform_at(data, self.root);
        let so_far = transform_at(data, self.root_motion);
        data.copy_within(last..last + 7, root);
        self.move_root(translation, rotation, data);
        let moved_last: [f32; 14] = std::array::from_fn(|i| data[last + i]);
        data[root..][..10].copy_from_slice(&host_root.0);
        data[motion..][..10].copy_from_slice(&so_far.0);
        self.move_root(translation, rotation, data);
        data[last..][..14].copy_from_slice(&moved_last);
    }

    /// Moves the root by a step in its own space, unless the result would not be finite.
    pub fn move_root(&self, translation: V3<f32>, rotation: Q<f32>, data: &mut [f32]) {
        if !self.is_root_untouched(data) {
            self.accept_root(data);
        }
        if translation == V3::ZERO && rotation == Q::IDENTITY {
            return;
        }
        let so_far = transform_at(data, self.root_motion);
        let root = transform_at(data, self.root);
        let turned = Q::from(so_far.rotation());
        let motion = so_far.with_translation((V3::from(so_far.translation()) + turned.rotate(translation)).into());
        let motion = motion.with_rotation((turned * rotation).into());

        // Carry each float's rounding error over to the next frame, or thousands of equal steps would all err the same
        // way.
        let rounding_errors = &data[self.last_root as usize + 7..][..7];
        let exact: [f64; 7] = std::array::from_fn(|i| f64::from(root.0[i]) + f64::from(rounding_errors[i]));
        let facing = DQuat::from_slice(&exact[3..]);
        let facing = if facing.length_squared() > 1e-24 { facing.normalize() } else { DQuat::IDENTITY };
        let step = glam::Vec3::from(translation).as_dvec3() * root.scale().as_dvec3();
        let [x, y, z] = (DVec3::from_slice(&exact) + facing * step).to_array();
        let [a, b, c, d] = (facing * glam::Quat::from(reflected(rotation, &root)).as_dquat()).to_array();
        let moved = [x, y, z, a, b, c, d];
        let rounded = moved.map(|x| x as f32);
        if motion.is_finite() && rounded.iter().all(|x| x.is_finite()) {
            let errors: [f32; 7] = std::array::from_fn(|i| (moved[i] - f64::from(rounded[i])) as f32);
            data[self.root_motion as usize..][..10].copy_from_slice(&motion.0);
            data[self.root as usize..][..7].copy_from_slice(&rounded);
            data[self.last_root as usize..][..14].copy_from_slice([rounded, errors].as_flattened());
        }
    }
}
