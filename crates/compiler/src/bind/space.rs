//! Changes of axes: between the host's conventions and the wires', and between the two sides of a mirror.

use kinerig_anim::{Diagnostic, Transform};
use kinerig_kernels::algebra;
use kinerig_math::{Affine, Q, V3};
use kinerig_playback::CharacterAxes;
use kinerig_runtime::executor::{Emitter, Quat, Vec3};

use crate::conventions::Conventions;

/// A rotation or a reflection of the axes, with a change of unit.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// The images of the axes, of unit length.
    axes: Affine<f32>,
    /// `axes`, or minus `axes` if they reflect. Either way it turns a rotation's axis.
    pub rotation: Q<f32>,
    unit: f32,
}

impl Space {
    /// From the host's space to that of the wires. `scale` is the rig's own.
    pub fn from_host(conventions: &Conventions, scale: f32) -> Result<Self, Diagnostic> {
        let [left, up, forward] = conventions.axes();
        if up.dot(forward) != 0.0 {
            return Err(Diagnostic::error("the host's up and forward lie on one axis"));
        }
        let unit = conventions.unit / scale;
        if !(1e-9..=1e9).contains(&unit) {
            let cause =
                format!("the host's unit ({} m) and the rig's scale ({scale}) must be positive", conventions.unit);
            return Err(Diagnostic::error(cause).with_help("their ratio must lie within 1e-9…1e9"));
        }
        let sign = if conventions.left_handed { -1.0 } else { 1.0 };
        let axes = Affine { x: left, y: up, z: forward, origin: V3::ZERO };
        let rotation = Q::frame(axes.x * sign, axes.y * sign);
        Ok(Self { unit, ..Self { axes, rotation, unit }.inverse() })
    }

    /// The reflection that is minus `rotation`.
    pub fn reflection(rotation: Q<f32>) -> Self {
        Self::signed(rotation, -1.0)
    }

    /// The change of axes that is `rotation` times a `sign`.
    pub fn signed(rotation: Q<f32>, sign: f32) -> Self {
        Self { axes: Affine::rigid(V3::ZERO, rotation).scaled(V3::ONE * sign), rotation, unit: 1.0 }
    }

    /// −1 for a reflection, else 1.
    pub fn sign(self) -> f32 {
        self.axes.x.cross(self.axes.y).dot(self.axes.z).signum()
    }

    pub fn inverse(self) -> Self {
        let Affine { x, y, z, origin } = self.axes;
        let axes = Affine { x: V3::new(x.x, y.x, z.x), y: V3::new(x.y, y.y, z.y), z: V3::new(x.z, y.z, z.z), origin };
        Self { axes, rotation: self.rotation.conjugate(), unit: 1.0 / self.unit }
    }

    /// The nearest change to this one that takes axes to axes.
    pub fn along_axes(self) -> Self {
        let x = self.rotation.rotate(V3::axis(0)).nearest_axis();
        let nearest = Q::frame(x, self.rotation.rotate(V3::axis(1)).reject_from_normalized(x).nearest_axis());
        Self::signed(nearest.scaled(nearest.dot(self.rotation).signum()), self.sign())
    }

    /// The character's axes in the host's space. `self` must be the change from that space.
    pub fn axes(self) -> CharacterAxes {
        let Affine { x: left, y: up, z: forward, .. } = self.inverse().axes;
        CharacterAxes { left, up, forward, unit: self.unit }
    }

    /// The matrix for positions and other vectors with a length, which includes the change of unit.
    pub fn lengths(self) -> Affine<f32> {
        self.axes.scaled(V3::ONE * self.unit)
    }

    /// For scales: the exchange of axes that is nearest to this.
    pub fn scales(self) -> Affine<f32> {
        let x = self.axes.x.longest_axis();
        let y = self.axes.y.reject_from_normalized(V3::axis(x)).longest_axis();
        Affine { x: V3::axis(x), y: V3::axis(y), z: V3::axis(3 - x - y), origin: V3::ZERO }
    }

    pub fn translation(self, code: &Emitter, translation: Vec3) -> Vec3 {
        algebra::transform_by_constant(code, self.lengths(), translation)
    }

    /// A joint's rotation, where `self` changes its parent's axes and `own` its own.
    pub fn rotation(self, code: &Emitter, rotation: Quat, own: Self) -> Quat {
        algebra::sandwich(code, self.rotation, rotation, own.rotation.conjugate())
    }

    /// A joint's scale, where `self` changes its parent's axes and `own` its own. If only one reflects, it is negated.
    pub fn scale(self, code: &Emitter, scale: Vec3, own: Self) -> Vec3 {
        algebra::transform_by_constant(code, own.scales().scaled(V3::ONE * (self.sign() * own.sign())), scale)
    }

    /// A whole local transform, where every joint's axes change alike.
    pub fn transform(self, local: &Transform) -> Transform {
        let q = Q::from(local.rotation());
        let rotation = Q::new(self.axes.vector(q.vector()) * self.sign(), q.w);
        let translation = local.translation().into();
        let scale = local.scale().into();
        Transform::new(self.lengths().vector(translation).into(), rotation.into(), self.scales().vector(scale).into())
    }
}
