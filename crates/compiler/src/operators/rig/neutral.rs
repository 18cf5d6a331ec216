//! What sources and targets share: a joint measured from a neutral pose in a base space.
//!
//! With `B` the base's rotation, `Q` the joint's and `N` the neutral, a source reads `L = (B·N)⁻¹·Q` and a target
//! writes `Q = B·N·L`.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::rig::neutral::{axis_lengths, unscaled_matrix};
use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::{Float, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Unit};

use super::average::{Mean, Member, view};
use crate::bind::{Context, Goal, JointId, TypedElement, View};

pub(super) const NEUTRAL: &[Attribute] = &[
    Attribute::new("base", Kind::Base, "The space that the joint is measured in.").or("parent"),
    Attribute::constant("neutral-translate", Type::Vec3, "The position that counts as zero; else the rest pose's.")
        .unit(Unit::Length),
    Attribute::constant("neutral-rotate", Type::Quat, "The rotation that counts as zero; else the rest pose's."),
];

pub(super) const SOURCE: &[Attribute] =
    &[Attribute::new("joint", Kind::Joint, "The joint to read. To blend several, list them as `<from>` instead.")];

pub(crate) const LAYER: Attribute =
    Attribute::new("layer", Kind::Integer, "Writers of one channel stack by ascending layer.").or("0");

pub(super) const WEIGHT: Attribute = Attribute::port(
    "weight",
    Type::Float,
    "Blends from what lower layers left. It is not clamped: outside 0…1 it extrapolates.",
)
.or("1");

pub(crate) const DRIVEN: Attribute = Attribute::new("joint", Kind::Joint, "The joint to drive.").required();

pub(super) const MODE: Attribute = Attribute::new(
    "mode",
    Kind::Choice(&["replace", "add"]),
    "Whether it starts from the neutral, or from what lower layers left.",
)
.or("replace");

pub(super) const TARGET: &[Attribute] = &[DRIVEN, WEIGHT, MODE, LAYER];

/// A joint's local rotation as its channel has it, without the half turn in its scale at rest.
pub(super) fn own_rotation(cx: &Context<'_>, joint: JointId, view: View) -> Quat {
    algebra::sandwich(cx, Q::IDENTITY, cx.rotation(joint, view), cx.half_turn(joint).conjugate())
}

/// The rotation to write, for a joint to have `own` as its [`own_rotation`].
pub(super) fn with_half_turn(cx: &Context<'_>, joint: JointId, own: Quat) -> Quat {
    algebra::sandwich(cx, Q::IDENTITY, own, cx.half_turn(joint))
}

/// A joint with its base space and neutral pose.
pub(super) struct Measured<'a> {
    cx: &'a Context<'a>,
    item: TypedElement<'a>,
    pub joint: JointId,
    /// `None` for the parent, whose space needs nothing of the ancestors.
    base: Option<JointId>,
}

impl<'a> Measured<'a> {
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>, joint: JointId) -> Self {
        Self { cx, item, joint, base: cx.base(item).filter(|&base| base != cx.parent(joint)) }
    }

    /// The joint that a target drives.
    pub fn target(cx: &'a Context<'a>, item: TypedElement<'a>) -> Self {
        Self::new(cx, item, cx.joint(item, "joint"))
    }

    fn parent(&self) -> JointId {
        self.cx.parent(self.joint)
    }

    pub fn rotation(&self, view: View) -> Quat {
        let Self { cx, joint, .. } = *self;
        let local = own_rotation(cx, joint, view);
        match self.base {
            None => local,
            // Built from the local rotation, so that a writer of that sees its lower layers.
            Some(base) => {
                let parent =
                    algebra::relative(cx, cx.model_rotation(base, view), cx.model_rotation(self.parent(), view));
                algebra::multiply(cx, parent, local)
            }
        }
    }

    pub fn position(&self, view: View) -> Vec3 {
        let point = self.rebased(self.cx.translation(self.joint, view), Some(self.parent()), self.base, view);
        algebra::transform_by_constant(self.cx, Affine::identity().scaled(self.cx.unevenness(self.space())), point)
    }

    /// The joint whose space it is measured in.
    fn space(&self) -> JointId {
        self.base.unwrap_or(self.parent())
    }

    /// Whether its parent's axes are a mirror image of the base's.
    fn is_reflected(&self) -> bool {
        self.cx.handedness(self.parent()) != self.cx.handedness(self.space())
    }

    /// A point from one joint's space to another's; unchanged if either is `None`.
    fn rebased(&self, point: Vec3, from: Option<JointId>, to: Option<JointId>, view: View) -> Vec3 {
        let cx = self.cx;
        let Some((from, to)) = from.zip(to) else { return point };
        let point = if from == JointId::MODEL { point } else { algebra::point(cx, cx.model_matrix(from, view), point) };
        if to == JointId::MODEL { point } else { algebra::inverse_point(cx, cx.model_matrix(to, view), point) }
    }

    /// How long the joint's axes would be in the base, were its own scale 1.
    fn inherited_scale(&self, view: View) -> Vec3 {
        let cx = self.cx;
        let Some(base) = self.base else { return cx.constant(V3::ONE) };
        let compensated_scale =
            if cx.is_compensated(self.joint) { cx.scale(self.parent(), view) } else { cx.constant(V3::ONE) };
        let matrix =
            unscaled_matrix(cx, cx.model_matrix(self.parent(), view), compensated_scale, cx.rotation(self.joint, view));
        axis_lengths(cx, cx.model_matrix(base, view), matrix)
    }

    fn scale(&self, view: View) -> Vec3 {
        algebra::times(self.cx, self.inherited_scale(view), self.cx.scale(self.joint, view))
    }

    fn neutral_rotation(&self) -> Q<f32> {
        match self.cx.read.rotation(self.item, "neutral-rotate") {
            Some(stated) if self.is_reflected() => self.cx.mirror_half_turn() * stated,
            Some(stated) => stated,
            None => self.cx.at_rest(self.rotation(View::Rest)),
        }
    }

    /// The neutral's axes, as a rotation and a sign.
    fn neutral_axes(&self) -> (Q<f32>, f32) {
        match self.cx.read.rotation(self.item, "neutral-rotate") {
            Some(stated) => (stated, 1.0),
            None => (self.neutral_rotation(), if self.is_reflected() { -1.0 } else { 1.0 }),
        }
    }

    fn neutral_position(&self) -> V3<f32> {
        self.cx
            .read
            .vector(self.item, "neutral-translate")
            .unwrap_or_else(|| self.cx.at_rest(self.position(View::Rest)))
    }

    fn neutral_scale(&self) -> V3<f32> {
        match self.cx.read.vector(self.item, "neutral-scale") {
            Some(stated) => stated.times(self.cx.scale_factors(self.joint, self.base)),
            None => self.cx.at_rest(self.scale(View::Rest)),
        }
    }

    /// The rotation from the neutral, which is `L` in this module's formulas.
    pub fn turn(&self, view: View) -> Quat {
        algebra::sandwich(self.cx, self.neutral_rotation().conjugate(), self.rotation(view), Q::IDENTITY)
    }

    /// The offset from the neutral position, along the neutral's axes.
    pub fn offset(&self, view: View) -> Vec3 {
        let (rotation, sign) = self.neutral_axes();
        let back = rotation.conjugate();
        let to_neutral = Affine::rigid(back.rotate(-self.neutral_position()) * sign, back).scaled(V3::ONE * sign);
        algebra::transform_by_constant(self.cx, to_neutral, self.position(view))
    }

    /// The scale as a ratio to the neutral's.
    pub fn stretch(&self, view: View) -> Vec3 {
        algebra::times(self.cx, self.cx.constant(self.neutral_scale().inverse_scale()), self.scale(view))
    }

    /// The local rotation at which [`Measured::turn`] reads `turn`.
    pub fn local_rotation(&self, turn: Quat) -> Quat {
        let cx = self.cx;
        let in_base = algebra::sandwich(cx, self.neutral_rotation(), turn, Q::IDENTITY);
        let local = self.base.map_or(in_base, |base| {
            let in_model = algebra::multiply(cx, cx.model_rotation(base, View::Current), in_base);
            algebra::relative(cx, cx.model_rotation(self.parent(), View::Current), in_model)
        });
        with_half_turn(cx, self.joint, local)
    }

    /// The local translation at which [`Measured::offset`] reads `offset`.
    pub fn local_translation(&self, offset: Vec3) -> Vec3 {
        let (rotation, sign) = self.neutral_axes();
        let from_neutral = Affine::rigid(self.neutral_position(), rotation).scaled(V3::ONE * sign);
        let in_base = self.cx.along_axes(self.space(), algebra::transform_by_constant(self.cx, from_neutral, offset));
        self.rebased(in_base, self.base, Some(self.parent()), View::Current)
    }

    /// The local scale at which [`Measured::stretch`] reads `stretch`.
    pub fn local_scale(&self, stretch: Vec3) -> Vec3 {
        let in_base = algebra::times(self.cx, self.cx.constant(self.neutral_scale()), stretch);
        if self.base.is_some() {
            algebra::ratio(self.cx, in_base, self.inherited_scale(View::Current))
        } else {
            in_base
        }
    }

    fn adds(&self) -> bool {
        self.cx.read.word(self.item, "mode") == "add"
    }

    /// Blends a channel towards a target's `input`, which `local` converts to the channel's space.
    fn goal<S: Blend>(&self, current: S, input: S, zero: S, local: impl Fn(S) -> S) -> Goal<S> {
        let weight: Float = self.cx.port(self.item, "weight");
        let blended = |input: S| current.blend(self.cx, local(input), weight);
        Goal { value: blended(input), idle: Some(blended(zero)) }
    }

    pub fn drive_rotation(&self, turn: Quat) {
        let cx = self.cx;
        let current = cx.rotation(self.joint, View::Current);
        let added = |turn| {
            with_half_turn(cx, self.joint, algebra::multiply(cx, own_rotation(cx, self.joint, View::Current), turn))
        };
        let local = |turn| if self.adds() { added(turn) } else { self.local_rotation(turn) };
        cx.set_rotation(self.joint, self.goal(current, turn, cx.zero(), local));
    }

    pub fn drive_translation(&self, offset: Vec3) {
        let cx = self.cx;
        let current = cx.translation(self.joint, View::Current);
        let local = |offset| {
            self.local_translation(if self.adds() {
                algebra::add(cx, self.offset(View::Current), offset)
            } else {
                offset
            })
        };
        cx.set_translation(self.joint, self.goal(current, offset, cx.zero(), local));
    }

    pub fn drive_scale(&self, stretch: Vec3) {
        let cx = self.cx;
        let current = cx.scale(self.joint, View::Current);
        let local =
            |stretch| if self.adds() { algebra::times(cx, stretch, current) } else { self.local_scale(stretch) };
        cx.set_scale(self.joint, self.goal(current, stretch, cx.constant(V3::ONE), local));
    }
}

/// The one joint or several that a source reads.
pub(super) struct Source<'a> {
    cx: &'a Context<'a>,
    item: TypedElement<'a>,
    mean: Mean<'a>,
    view: View,
}

impl<'a> Source<'a> {
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>) -> Self {
        let blends = item.children("from").next().is_some();
        if blends == item.has("joint") {
            let name = item.descriptor.name;
            cx.read.report(
                item.element.error(format!("`<{name}>` needs either the attribute `joint` or `<from>` elements")),
            );
        }
        let mean = if blends { Mean::of_children(cx, item) } else { Mean::of_one(cx, item, cx.joint(item, "joint")) };
        Self { cx, item, mean, view: view(cx, item) }
    }

    /// The joint whose bone gives the default axes: the first by name.
    pub fn joint(&self) -> JointId {
        self.mean.members[0].joint
    }

    fn measured(&self, member: &Member<'_>) -> Measured<'a> {
        Measured::new(self.cx, self.item, member.joint)
    }

    /// The mean of the joints' [`Measured::turn`]s; the identity if they have no weight.
    pub fn turn(&self) -> Quat {
        let turn = self.mean.rotation(self.cx, |member| self.measured(member).turn(self.view));
        self.cx.zero::<Quat>().blend(self.cx, turn, self.mean.presence)
    }

    /// The mean of some vector; `zero` if the joints have no weight.
    pub fn vector(&self, zero: V3<f32>, of: impl Fn(&Measured<'a>, View) -> Vec3) -> Vec3 {
        let mean = self.mean.vector(self.cx, |member| of(&self.measured(member), self.view));
        self.cx.constant::<Vec3>(zero).blend(self.cx, mean, self.mean.presence)
    }
}
