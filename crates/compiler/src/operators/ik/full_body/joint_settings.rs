//! The limits, the stiffness and the preferred bend of each joint that `full-body-ik` turns.

use foldhash::HashMap;
use kinerig_anim::anatomy::{Anatomy, JointRange};
use kinerig_anim::{BodyKind, CollectVec, Limb, MapEach, Skeleton, Transform};
use kinerig_math::{Q, Real, V3};
use kinerig_solve::full_body::model::{Joint, LimitKind, PreferredBend};
use kinerig_solve::ik::bounds::Bounds;

use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::ik::limits::{self, LIMITS};

const DEGREE: f32 = std::f32::consts::PI / 180.0;
/// A knee or an elbow is not straightened beyond this. It would snap through the last degrees, which gain no reach.
const LEAST_BEND: f32 = 5.0 * DEGREE;
const PREFERRED_BEND: f32 = 20.0 * DEGREE;
const MOST_BEND: f32 = 150.0 * DEGREE;
/// Mobilities, against 1 for a shoulder or a hip. A hinge's are for its roll, its side bend and its fold.
const TRUNK_MOBILITY: f32 = 0.5;
const PELVIS_MOBILITY: f32 = 0.25;
const HINGE_MOBILITY: V3<f32> = V3 { x: 0.25, y: 0.05, z: 3.0 };

/// The mobility that a stiffness attribute gives.
pub(super) fn mobility(cx: &Context<'_>, item: TypedElement<'_>, name: &str) -> Option<f32> {
    let stiffness = cx.read.float(item, name)?;
    if !(0.0..=1.0).contains(&stiffness) {
        cx.read.report(item.error_at(name, format!("`{name}` must lie within 0…1")));
    }
    let free = 1.0 - stiffness.clamp(0.0, 1.0);
    Some(free * free)
}

/// A bend that shows which way a joint folds.
#[derive(Clone, Copy)]
struct Fold {
    /// The local rotation with that bend.
    bent: Q<f32>,
    /// The axis of the bend, in the joint's own axes.
    axis: V3<f32>,
}

pub(super) struct JointSettings<'a> {
    cx: &'a Context<'a>,
    pelvis: JointId,
    bones: HashMap<JointId, TypedElement<'a>>,
    /// The ranges of a human's joints.
    ranges: HashMap<JointId, JointRange>,
}

/// The ranges of those of `joints` that are known parts of a human.
fn human_ranges(cx: &Context<'_>, joints: &[JointId]) -> Option<HashMap<JointId, JointRange>> {
    let body = cx.body();
    (body.kind == BodyKind::Humanoid).then_some(())?;
    let all = cx.joints().collect_vec();
    let index: HashMap<JointId, usize> = all.iter().copied().zip(0..).collect();
    let parts = body.parts().flat_map(|(_, joint)| cx.ancestry(cx.body_joint(joint)));
    let needed: foldhash::HashSet<JointId> = parts.collect();
    let at_rest = |&joint: &JointId| {
        let mut rest = Transform::IDENTITY;
        if needed.contains(&joint) {
            let translation = cx.at_rest(cx.translation(joint, View::Rest));
            let rotation = cx.at_rest(cx.rotation(joint, View::Rest));
            rest = Transform::new(translation.into(), rotation.into(), cx.at_rest(cx.scale(joint, View::Rest)).into());
        }
        kinerig_anim::Joint::new(cx.joint_name(joint), index.get(&cx.parent(joint)).copied(), rest)
    };
    let skeleton = Skeleton::new(all.iter().map(at_rest).collect_vec(), Vec::new()).ok()?;
    let anatomy = Anatomy::new(&skeleton, all.len(), body, &[]);
    let range = |joint: &JointId| {
        index.get(joint).filter(|&&own| anatomy.is_known(own)).map(|&own| (*joint, anatomy.range(own)))
    };
    Some(joints.iter().filter_map(range).collect())
}

impl<'a> JointSettings<'a> {
    /// `joints` start with the pelvis.
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>, joints: &[JointId]) -> Self {
        let ranges = human_ranges(cx, joints).unwrap_or_default();
        let mut settings = Self { cx, pelvis: joints[0], bones: HashMap::default(), ranges };
        for bone in item.children("bone") {
            let joint = cx.joint(bone, "joint");
            let name = cx.joint_name(joint);
            let is_known = joint != JointId::MODEL && cx.has_model() && !cx.read.has_errors();
            if settings.bones.insert(joint, bone).is_some() && joint != JointId::MODEL {
                cx.read.report(bone.error_at("joint", format!("`{name}` is listed twice")));
            } else if !joints.contains(&joint) && is_known {
                let error = bone.error_at("joint", format!("`{name}` is no joint that the effectors turn"));
                cx.read.report(error.with_help("those go from the pelvis to an effector, or to a foot that is held"));
            } else if !joints.contains(&joint) {
                // Its attributes are checked all the same.
                settings.of(joint);
            }
        }
        settings
    }

    pub fn is_foot(&self, joint: JointId) -> bool {
        self.cx.body().legs.iter().any(|leg| self.cx.body_joint(leg.end) == joint)
    }

    /// The limb that a joint lies inside, below its top and above its end.
    fn limb_around(&self, joint: JointId) -> Option<&Limb> {
        let cx = self.cx;
        cx.body().arms.iter().chain(&cx.body().legs).find(|limb| {
            let above_end = cx.ancestry(cx.body_joint(limb.end)).skip(1);
            above_end.take_while(|&inner| inner != cx.body_joint(limb.upper)).any(|inner| inner == joint)
        })
    }

    /// Whether a joint is the pelvis, or lies on the way from it to the head or to a limb.
    fn is_trunk(&self, joint: JointId) -> bool {
        let cx = self.cx;
        let body = cx.body();
        let tops = body.arms.iter().chain(&body.legs).map(|limb| limb.upper).chain(body.neck.first().copied());
        joint == self.pelvis
            || tops.into_iter().any(|top| cx.ancestry(cx.body_joint(top)).skip(1).any(|own| own == joint))
    }

    fn rest(&self, joint: JointId) -> Q<f32> {
        self.cx.at_rest(self.cx.rotation(joint, View::Rest))
    }

    /// A direction of model space at rest, in a joint's own axes.
    fn in_joint(&self, joint: JointId, direction: V3<f32>) -> V3<f32> {
        let matrix = self.cx.at_rest(self.cx.model_matrix(joint, View::Rest));
        matrix.inverse_vector(direction).normalized_or(V3::axis(0))
    }

    /// The same limits all round an axis, for a joint that nothing more is known of.
    fn ball(&self, joint: JointId, aim: V3<f32>, bend: f32, roll: f32) -> Bounds {
        let frame = Q::frame(aim, aim.perpendicular());
        let high = V3::new(Bounds::tangent(roll), Bounds::tangent(bend), Bounds::tangent(bend));
        Bounds { neutral: self.rest(joint) * frame, frame, low: -high, high, cone: None }
    }

    /// Limits that are measured from the middle of a range, where tangents are the most even.
    fn centred(&self, joint: JointId, axes: [V3<f32>; 3], low: V3<f32>, high: V3<f32>) -> Bounds {
        let [first, second, aim] = axes;
        let centre = (low + high) * 0.5;
        let half = ((high - low) * 0.5).to_array().map_each(Bounds::tangent);
        let frame = Q::frame(aim, first.cross(aim).normalized_or(aim.perpendicular()));
        let neutral = self.rest(joint) * Q::from_expmap(first * centre.x + second * centre.y) * frame;
        let high = V3::new(half[2], half[1], half[0]);
        Bounds { neutral, frame, low: -high, high, cone: None }
    }

    /// A hinge about the first of its `axes`, which is straight at the angle `straight` from rest.
    fn hinge(&self, joint: JointId, axes: [V3<f32>; 3], straight: f32, roll: f32) -> (Bounds, Fold) {
        const SIDE_BEND: f32 = 10.0 * DEGREE;
        let low = V3::new(straight + LEAST_BEND, -SIDE_BEND, -roll);
        let high = V3::new(straight + MOST_BEND, SIDE_BEND, roll);
        let bent = self.rest(joint) * Q::about(axes[0], straight + PREFERRED_BEND);
        (self.centred(joint, axes, low, high), Fold { bent, axis: axes[0] })
    }

    /// A joint inside an animal's leg, which folds as it is bent at rest. If it is not, a knee folds backwards, and any
    /// other is a twist joint.
    fn animal_hinge(&self, joint: JointId, leg: &Limb) -> Option<(Bounds, Fold)> {
        const STRAIGHT_SINE: f32 = 0.1;
        let cx = self.cx;
        let next = cx.ancestry(cx.body_joint(leg.end)).find(|&below| cx.parent(below) == joint)?;
        let [above, own, below] =
            [cx.parent(joint), joint, next].map_each(|joint| cx.at_rest(cx.model_position(joint, View::Rest)));
        let upper = self.in_joint(joint, own - above);
        let lower = self.in_joint(joint, below - own);
        let mut axis = upper.cross(lower);
        if axis.length() < STRAIGHT_SINE {
            (joint == cx.body_joint(leg.lower)).then_some(())?;
            axis = lower.cross(self.in_joint(joint, -cx.body_axes().z));
        }
        let axis = axis.normalized_or(lower.perpendicular());
        let bend = Real::atan2(upper.cross(lower).dot(axis), upper.dot(lower));
        Some(self.hinge(joint, [axis, lower.cross(axis), lower], -bend, 20.0 * DEGREE))
    }

    /// What a joint has by its part of the body.
    fn default_of(&self, joint: JointId) -> (Joint, Option<Fold>) {
        let cx = self.cx;
        let body = cx.body();
        let is_trunk = self.is_trunk(joint);
        let limb = self.limb_around(joint).filter(|_| joint != self.pelvis);
        let mut limit_kind = LimitKind::Widened;
        let mut mobility = V3::ONE * if is_trunk { TRUNK_MOBILITY } else { 1.0 };
        let mut hinge = None;
        let bounds = match self.ranges.get(&joint) {
            _ if joint == self.pelvis => {
                limit_kind = LimitKind::FromPose;
                mobility = V3::ONE * PELVIS_MOBILITY;
                self.ball(joint, self.in_joint(joint, cx.body_axes().y), 150.0 * DEGREE, 170.0 * DEGREE)
            }
            Some(range) => {
                let axes = range.axes.map_each(V3::from);
                if limb.is_some_and(|limb| cx.body_joint(limb.lower) == joint) {
                    hinge = Some(self.hinge(joint, axes, range.neutral.x, range.high.z));
                }
                self.centred(joint, axes, range.low.into(), range.high.into())
            }
            None => {
                limit_kind = LimitKind::FromPose;
                hinge = limb.filter(|_| body.stands_at_rest).and_then(|leg| self.animal_hinge(joint, leg));
                let most = if is_trunk {
                    30.0
                } else if body.legs.is_empty() {
                    150.0
                } else {
                    80.0
                } * DEGREE;
                self.ball(joint, cx.bone_axis(joint), most, most)
            }
        };
        if hinge.is_some() {
            limit_kind = LimitKind::Widened;
            mobility = HINGE_MOBILITY;
        } else if limb.is_some_and(|limb| cx.body_joint(limb.lower) != joint) {
            mobility = V3::ZERO;
        }
        let bounds = hinge.map_or(bounds, |(bounds, _)| bounds);
        let own = Joint {
            parent: 0,
            bounds,
            limit_kind,
            mobility,
            is_trunk,
            preferred: None,
            keeps_rotation: false,
            moved: 0..0,
        };
        (own, hinge.map(|(_, fold)| fold))
    }

    /// A joint with its `<bone>`, if it has one. Its place among the solver's joints is left to fill in.
    pub fn of(&self, joint: JointId) -> Joint {
        let cx = self.cx;
        let (mut own, mut fold) = self.default_of(joint);
        if let Some(&bone) = self.bones.get(&joint) {
            let given = limits::bounds(cx, bone, joint);
            if LIMITS.iter().any(|limit| bone.has(limit.name)) {
                own.bounds = given;
                own.limit_kind = LimitKind::Strict;
                // The default's shares were for its own axes.
                own.mobility = V3::ONE * own.mobility.z.clamp(f32::from(own.mobility == V3::ZERO), 1.0);
            }
            if let Some(mobility) = mobility(cx, bone, "stiffness") {
                own.mobility = if fold.is_some() { own.mobility } else { V3::ONE } * mobility;
            }
            let [h, v] = ["preferred-bend-h", "preferred-bend-v"].map_each(|name| cx.read.float(bone, name));
            let bend = Q::from_bend(h.unwrap_or(0.0), v.unwrap_or(0.0));
            if bend.vector().length() > 1e-4 {
                let axis = given.frame.rotate(bend.vector().normalized_or(V3::ZERO));
                fold = Some(Fold { bent: given.neutral * bend * given.frame.conjugate(), axis });
                if own.limit_kind == LimitKind::FromPose {
                    own.limit_kind = LimitKind::Widened;
                }
            }
        }
        own.preferred = fold.map(|Fold { bent, axis }| {
            let direction = V3 { x: 0.0, ..own.bounds.frame.conjugate().rotate(axis) }.normalized_or(V3::ZERO);
            let tangent = own.bounds.measure(bent).dot(direction);
            PreferredBend { direction, tangent, handedness: cx.handedness(joint) }
        });
        own
    }
}
