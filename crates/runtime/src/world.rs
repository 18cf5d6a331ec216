//! What a character keeps in the world's space, and how that follows a new origin or a tilted root.
//!
//! Operators that stand on the ground take +y as up. They work in *upright space*, which is the world turned about the
//! root's position until the character's up is +y. While the root only turns about the world's up, the two are the same.

use kinerig_math::{Affine, Q, V3};

use crate::layout::Layout;
use crate::program::Program;

/// A tilt whose quaternion has a smaller squared vector than this is none. That is about 0.001°.
const MIN_TILT_SQUARED: f32 = 1e-10;

/// A float of a character's data that depends on where the world's origin is.
#[derive(Clone, Copy)]
pub struct WorldFloat {
    pub offset: u32,
    /// How much it grows for each metre that all of the world moves along the wires' axes.
    pub gradient: V3<f32>,
}

/// The offsets of what relates the world to a character. All but `upright_rotation` are in the wires' conventions.
pub struct World {
    /// The sum of all shifts of the origin.
    pub origin: u32,
    /// The rotation from upright space to the world, and the point that it is about.
    pub tilt: u32,
    pivot: u32,
    /// The root's rotation in upright space, in the host's axes.
    pub upright_rotation: u32,
    /// From the host's conventions to the wires', for lengths and for rotations.
    from_host: (Affine<f32>, Q<f32>),
    /// In the host's axes.
    up: V3<f32>,
}

/// Where one character's rays go.
#[derive(Clone, Copy)]
pub struct RayFrame {
    /// From upright space to the world, about `pivot`.
    pub tilt: Q<f32>,
    pub pivot: V3<f32>,
    /// The height in the world of the ground that stands in for the host's.
    pub floor: f32,
}

impl RayFrame {
    pub const LEVEL: Self = Self { tilt: Q::IDENTITY, pivot: V3::ZERO, floor: 0.0 };

    pub fn is_level(&self) -> bool {
        self.tilt == Q::IDENTITY && self.floor == 0.0
    }
}

fn vector_at(data: &[f32], offset: u32) -> V3<f32> {
    glam::Vec3::from_slice(&data[offset as usize..]).into()
}

fn rotation_at(data: &[f32], offset: u32) -> Q<f32> {
    glam::Quat::from_slice(&data[offset as usize..]).into()
}

fn write_if_finite(data: &mut [f32], offset: u32, floats: &[f32]) {
    if floats.iter().all(|x| x.is_finite()) {
        data[offset as usize..][..floats.len()].copy_from_slice(floats);
    }
}

impl World {
    pub fn new(from_host: (Affine<f32>, Q<f32>), up: V3<f32>, layout: &mut Layout) -> Self {
        Self {
            origin: layout.add("origin", &[0.0; 3]),
            tilt: layout.add("tilt", &Q::IDENTITY.to_array()),
            pivot: layout.add("tilt pivot", &[0.0; 3]),
            upright_rotation: layout.add("upright rotation", &Q::IDENTITY.to_array()),
            from_host,
            up,
        }
    }

    #[inline]
    pub fn ray_frame(&self, data: &[f32]) -> RayFrame {
        let floor = -data[self.origin as usize + 1];
        RayFrame { tilt: rotation_at(data, self.tilt), pivot: vector_at(data, self.pivot), floor }
    }
}

impl Program {
    /// Brings upright space up to date with the root.
    #[inline]
    pub fn update_upright_space(&self, data: &mut [f32]) {
        let World { tilt, upright_rotation, up, .. } = self.world;
        let rotation = rotation_at(data, self.offsets.root + 3);
        let is_flipped = vector_at(data, self.offsets.root + 7).times(up).dot(up) < 0.0;
        data[upright_rotation as usize..][..4].copy_from_slice(&rotation.to_array());
        if is_flipped || rotation.vector().cross(up) != V3::ZERO || rotation_at(data, tilt) != Q::IDENTITY {
            self.follow_tilt(rotation.normalized(), is_flipped, data);
        }
    }

    #[cold]
    fn follow_tilt(&self, rotation: Q<f32>, is_flipped: bool, data: &mut [f32]) {
        let world = &self.world;
        let (lengths, axes) = world.from_host;
        let old = rotation_at(data, world.tilt).normalized();
        let pivot = lengths.vector(vector_at(data, self.offsets.root));
        let old_pivot = if old == Q::IDENTITY { pivot } else { vector_at(data, world.pivot) };
        let up = (axes * rotation * axes.conjugate()).rotate(V3::axis(1)) * if is_flipped { -1.0 } else { 1.0 };
        // The tilt goes on from the last by the shortest way, so vectors that are kept in upright space never twist.
        let tilt = (Q::arc(old.rotate(V3::axis(1)), up, old.rotate(V3::axis(0))) * old).normalized();
        let tilt = if tilt.vector().dot(tilt.vector()) < MIN_TILT_SQUARED { Q::IDENTITY } else { tilt };
        if tilt == Q::IDENTITY && old == Q::IDENTITY {
            return write_if_finite(data, world.tilt, &tilt.to_array());
        }
        for stage in &self.stages {
            if !stage.has_run(data) {
                continue;
            }
            for &offset in &stage.upright_points {
                let from_root = old.rotate(vector_at(data, offset) - old_pivot) + (old_pivot - pivot);
                write_if_finite(data, offset, &(pivot + tilt.conjugate().rotate(from_root)).to_array());
            }
        }
        write_if_finite(data, world.tilt, &tilt.to_array());
        write_if_finite(data, world.pivot, &pivot.to_array());
        let upright = axes.conjugate() * tilt.conjugate() * axes * rotation;
        write_if_finite(data, world.upright_rotation, &upright.to_array());
    }

    /// Has upright space start afresh, as the operators that work in it do.
    pub fn reset_upright_space(&self, data: &mut [f32]) {
        self.reset_floats(self.world.tilt..self.world.upright_rotation + 4, data);
    }

    /// Moves the world's origin to a point, which is in the host's conventions.
    pub fn shift_origin(&self, origin: V3<f32>, data: &mut [f32]) {
        let subtract = |data: &mut [f32], offset: u32, shift: V3<f32>| {
            write_if_finite(data, offset, &(vector_at(data, offset) - shift).to_array());
        };
        self.offsets.shift_root(origin, data);
        for input in self.inputs.iter().filter(|input| input.kind == crate::InputKind::Position) {
            subtract(data, input.offset, origin);
        }
        let shift = self.world.from_host.0.vector(origin);
        subtract(data, self.world.origin, -shift);
        subtract(data, self.world.pivot, shift);
        for stage in &self.stages {
            if !stage.has_run(data) {
                continue;
            }
            stage.upright_points.iter().for_each(|&offset| subtract(data, offset, shift));
            for &WorldFloat { offset, gradient } in &stage.world_floats {
                write_if_finite(data, offset, &[data[offset as usize] - gradient.dot(shift)]);
            }
        }
    }
}
