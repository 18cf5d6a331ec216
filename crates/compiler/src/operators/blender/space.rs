//! Blender's spaces, and its ways to inherit from a parent.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::compose;
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::origin;
use kinerig_kernels::blender::space::volume_factor;
use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::{Matrix, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind};

use crate::bind::{Context, JointId, TypedElement, View};

pub(super) const SPACE: &[Attribute] = &[
    Attribute::new(
        "space",
        Kind::Choice(&["world", "local", "local-with-parent", "local-owner-orient", "custom"]),
        "`world` is model space with Z up and −Y forward. Blender's pose space is `custom`, with the armature's axes.",
    )
    .or("world"),
    Attribute::new("space-joint", Kind::Joint, "The joint whose space `custom` is."),
];

pub(super) const INHERITANCE: &[Attribute] = &[
    Attribute::new("armature", Kind::Joint, "The joint that holds the bones; else model space."),
    Attribute::new("inherit-rotation", Kind::Flag, "The bone's Inherit Rotation.").or("true"),
    Attribute::new(
        "inherit-scale",
        Kind::Choice(&["full", "fix-shear", "aligned", "average", "none", "none-legacy"]),
        "The bone's Inherit Scale.",
    )
    .or("full"),
    Attribute::constant("location-axes", Type::Quat, "The axes of its local location, if they are not its own."),
];

/// The matrix from Blender's world space to model space. For a `joint` that is a mirror image it reflects too, unless
/// the operator sees the skeleton's scales as Blender does.
pub(super) fn world(cx: &Context<'_>, joint: JointId) -> Matrix {
    let axes = Affine { x: V3::axis(0), y: -V3::axis(2), z: V3::axis(1), origin: V3::ZERO };
    let reflection = Affine::rigid(V3::ZERO, cx.mirror_half_turn()).scaled(-V3::ONE);
    cx.constant(if cx.handedness(joint) < 0.0 && !cx.has_local_lengths() { reflection * axes } else { axes })
}

pub(super) fn local_matrix(cx: &Context<'_>, joint: JointId, view: View) -> Matrix {
    algebra::matrix(cx, cx.translation(joint, view), cx.rotation(joint, view), cx.scale(joint, view))
}

fn armature(cx: &Context<'_>, item: TypedElement<'_>) -> JointId {
    if item.has("armature") { cx.joint(item, "armature") } else { JointId::MODEL }
}

/// Where a joint would be if only its armature moved.
pub(super) fn unposed(cx: &Context<'_>, item: TypedElement<'_>, joint: JointId, view: View) -> Matrix {
    let armature = armature(cx, item);
    let in_armature =
        compose(cx, matrices::inverse(cx, cx.model_matrix(armature, View::Rest)), cx.model_matrix(joint, View::Rest));
    compose(cx, cx.model_matrix(armature, view), in_armature)
}

/// One of Blender's spaces, relative to the space of a joint's parent.
pub(super) struct Space {
    /// From this space to the parent's, and back.
    axes: [Matrix; 2],
    /// The same for the origin alone, where that differs.
    location: Option<[Matrix; 2]>,
    /// A scale that the joint inherits along its own axes.
    inherited: Option<Vec3>,
}

impl Space {
    fn new(cx: &Context<'_>, to_parent: Matrix) -> Self {
        Self { axes: [to_parent, matrices::inverse(cx, to_parent)], location: None, inherited: None }
    }

    /// The space that the item's `space` attribute names.
    pub fn named(cx: &Context<'_>, item: TypedElement<'_>, joint: JointId, view: View) -> Self {
        let in_model = match cx.read.word(item, "space") {
            "local" | "local-owner-orient" => return Self::local(cx, item, joint, view),
            "local-with-parent" => unposed(cx, item, joint, view),
            "custom" if item.has("space-joint") => cx.model_matrix(cx.joint(item, "space-joint"), view),
            word => {
                if word == "custom" {
                    cx.read.report(item.error_at("space", "`space=\"custom\"` needs a `space-joint`"));
                }
                world(cx, joint)
            }
        };
        let parent = cx.model_matrix(cx.parent(joint), view);
        let axes = [(parent, in_model), (in_model, parent)]
            .map_each(|(to, from)| compose(cx, matrices::inverse(cx, to), from));
        Self { axes, location: None, inherited: None }
    }

    /// The space of a bone's own location, rotation and scale.
    pub fn local(cx: &Context<'_>, item: TypedElement<'_>, joint: JointId, view: View) -> Self {
        let rest = local_matrix(cx, joint, View::Rest);
        let location = cx
            .read
            .rotation(item, "location-axes")
            .map(|axes| Self::new(cx, compose(cx, rest, cx.constant(Affine::rigid(V3::ZERO, axes)))).axes);
        let rotates = cx.read.flag(item, "inherit-rotation");
        let mode = cx.read.word(item, "inherit-scale");
        if rotates && mode == "full" {
            return Self { location, ..Self::new(cx, rest) };
        }
        let in_armature = |view: View| {
            compose(
                cx,
                matrices::inverse(cx, cx.model_matrix(armature(cx, item), view)),
                cx.model_matrix(cx.parent(joint), view),
            )
        };
        let posed = in_armature(view);
        let (frame, inherited) = inherit(cx, mode, posed, (!rotates).then(|| in_armature(View::Rest)));
        let frame = compose(cx, frame, rest);
        let frame = if mode == "fix-shear" { matrices::remove_shear(cx, frame) } else { frame };
        let axes = Self::new(cx, compose(cx, matrices::inverse(cx, posed), frame)).axes;
        Self { axes, location: location.or_else(|| Some(Self::new(cx, rest).axes)), inherited }
    }

    /// Converts a joint's local matrix into this space.
    pub fn local_to_space(&self, cx: &Context<'_>, local: Matrix) -> Matrix {
        let inverse_scale = self.inherited.map(|scale| algebra::ratio(cx, cx.constant(V3::ONE), scale));
        self.convert(cx, 1, local, inverse_scale)
    }

    /// Converts a matrix in this space back to a local matrix.
    pub fn space_to_local(&self, cx: &Context<'_>, matrix: Matrix) -> Matrix {
        self.convert(cx, 0, matrix, self.inherited)
    }

    fn convert(&self, cx: &Context<'_>, direction: usize, matrix: Matrix, scale: Option<Vec3>) -> Matrix {
        let converted = compose(cx, self.axes[direction], matrix);
        let converted = scale.map_or(converted, |scale| algebra::scaled(cx, converted, scale));
        self.location.map_or(converted, |axes| {
            matrices::with_origin(cx, converted, algebra::point(cx, axes[direction], origin(matrix)))
        })
    }
}

/// What a child takes from its parent's matrix, and a scale that it takes along its own axes. A child that does not
/// inherit rotation has the parent's rest matrix as its `hinge`.
fn inherit(cx: &Context<'_>, mode: &str, parent: Matrix, hinge: Option<Matrix>) -> (Matrix, Option<Vec3>) {
    let volume = matrices::determinant(cx, parent);
    let (axes, size) = matrices::normalize_axes(cx, parent);
    let (orthogonal, orthogonal_size) = matrices::normalize_axes(cx, matrices::remove_shear(cx, parent));
    let volume_correction =
        |size: Vec3| matrices::uniform_scale(cx, matrices::cube_root(cx, volume_factor(cx, size, volume)));
    let fixed = algebra::times(cx, size, volume_correction(size));
    let mean = volume_correction(cx.constant(V3::ONE));
    match (mode, hinge) {
        ("average", _) => (algebra::scaled(cx, hinge.unwrap_or(orthogonal), mean), None),
        ("aligned", None) => (orthogonal, Some(orthogonal_size)),
        ("aligned", Some(rest)) => (rest, Some(fixed)),
        ("full", Some(rest)) => (algebra::scaled(cx, rest, size), None),
        ("fix-shear", Some(rest)) => (algebra::scaled(cx, rest, fixed), None),
        (_, Some(rest)) => (rest, None),
        ("none", None) => (orthogonal, None),
        ("none-legacy", None) => (axes, None),
        (_, None) => (parent, None),
    }
}

/// A joint's matrix in the item's space. `owner` is the joint whose axes `local-owner-orient` means.
pub(super) fn read(cx: &Context<'_>, item: TypedElement<'_>, view: View, owner: JointId) -> Matrix {
    let joint = cx.joint(item, "joint");
    let at_point = |matrix: Matrix| match cx.read.vector(item, "point") {
        Some(point) => matrices::with_origin(cx, matrix, algebra::point(cx, matrix, cx.constant(point))),
        None => matrix,
    };
    let word = cx.read.word(item, "space");
    if matches!(word, "world" | "") {
        // Operators share the model-space matrix.
        return compose(
            cx,
            matrices::inverse(cx, world(cx, if owner == JointId::MODEL { joint } else { owner })),
            at_point(cx.model_matrix(joint, view)),
        );
    }
    let matrix = Space::named(cx, item, joint, view).local_to_space(cx, at_point(local_matrix(cx, joint, view)));
    if word != "local-owner-orient" {
        return matrix;
    }
    let [to, from] = [owner, joint].map_each(|joint| cx.at_rest(cx.model_rotation(joint, View::Rest)));
    let turn = |q: Q<f32>| cx.constant(Affine::rigid(V3::ZERO, q));
    compose(cx, compose(cx, turn(to.conjugate() * from), matrix), turn(from.conjugate() * to))
}
