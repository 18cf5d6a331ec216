//! One leg of `foot-ik`: where its foot goes, and the joints that take it there.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::ik::joint_chain::{LimbSlots, solve_limb};
use kinerig_kernels::ik::leg::{
    FootholdSlots, LegFrameSlots, LockSlots, contact_speed_limit, ground_probe_points, heel_direction,
    height_above_floor, landing_support, leg_length, place_foot, soft_reach, update_foot_contact, update_foot_lock,
    update_foothold, update_stride,
};
use kinerig_kernels::ik::terrain::PlaneSlots;
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::joint_chain::JointChain;
use super::terrain::Terrain;
use super::two_bone::limb;
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::posed::{Posed, lineage, turn};

/// The sine of a bend within which a knee is taken to fold the usual way, whatever the pose says.
const STRAIGHT: f32 = 0.25;

pub(super) const LEG: Descriptor = Descriptor::new(
    "leg",
    "A leg below the pelvis.",
    &[&[
        Attribute::new("foot", Kind::Joint, "The ankle.").required(),
        Attribute::new("toe", Kind::Joint, "The ball of the foot, which is what stays put; else the ankle does."),
        Attribute::new("hip", Kind::Joint, "The top of the leg; else two bones above the ankle, twist joints aside."),
        Attribute::new("knee", Kind::Joint, "The joint that bends; else the one nearest to half of the way."),
        Attribute::new("name", Kind::Name, "The name of a bool output that says whether the foot is planted."),
        Attribute::port("planted", Type::Bool, "Whether it is planted; else that follows from its speed and height."),
        Attribute::port("height", Type::Float, "The ground's height under the toe; else it asks the host's ground.")
            .unit(Unit::Length),
        Attribute::port("normal", Type::Vec3, "With `height`: the ground's normal there.").or("0 1 0"),
    ]],
);

/// The joints of a leg.
pub(super) struct Leg<'a> {
    pub item: TypedElement<'a>,
    pub line: JointChain<'a>,
    knee: usize,
    toe: JointId,
}

/// Where the pose has a leg, in the world.
#[derive(Clone, Copy)]
pub(super) struct Stance {
    pub hip: Vec3,
    pub ankle: Vec3,
    toe: Vec3,
    /// The leg's length.
    pub size: Float,
}

/// The ports of `foot-ik` that each leg follows. Those left out go by the leg's size.
pub(super) struct Settings {
    /// The pose's own.
    pub floor: PlaneSlots,
    pub locks: Bool,
    pub speed: Option<Float>,
    pub band: Option<Float>,
    pub slack: Option<Float>,
    pub half_life: Float,
    pub align: Float,
    pub looks_ahead: bool,
    pub body_speed: Float,
    /// With any leg's size.
    pub pace: LegFrameSlots,
}

/// Where a foot goes, in the world.
pub(super) struct Footing {
    pub ankle: Vec3,
    /// The sole's.
    pub normal: Vec3,
    pub hold: FootholdSlots,
    pub planted: Float,
}

/// A joint that only spreads its parent's roll, by its name.
fn is_twist(cx: &Context<'_>, joint: JointId) -> bool {
    let name = cx.joint_name(joint).to_lowercase();
    let parent = cx.joint_name(cx.parent(joint)).to_lowercase();
    name.contains("twist")
        || name.contains("roll")
        || name.strip_prefix(&parent).is_some_and(|end| end.starts_with(".0"))
}

impl<'a> Leg<'a> {
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>, pelvis: JointId) -> Self {
        let foot = cx.joint(item, "foot");
        let above = || cx.ancestry(foot).skip(1).filter(|&joint| !is_twist(cx, joint)).nth(1).unwrap_or(JointId::MODEL);
        let (hip, place) = if item.has("hip") { (cx.joint(item, "hip"), "hip") } else { (above(), "foot") };
        if hip == JointId::MODEL && !item.has("hip") && foot != JointId::MODEL && cx.has_model() {
            cx.read.report(item.error_at("foot", format!("`{}` has no thigh and shin above it", cx.joint_name(foot))));
        }
        lineage(cx, item, place, pelvis, hip);
        let toe = if item.has("toe") { cx.joint(item, "toe") } else { foot };
        if toe != foot {
            lineage(cx, item, "toe", foot, toe);
        }
        let (line, knee) = limb(cx, item, [hip, foot], [place, "knee"]);
        Self { item, line, knee, toe }
    }

    pub fn stance(&self, posed: &Posed<'_>, root: Matrix) -> Stance {
        let joints = [self.line.joints[0], self.line.joints[self.knee], self.line.tip(), self.toe];
        let [hip, knee, ankle, toe] = joints.map(|joint| algebra::point(posed.cx, root, posed.position(joint)));
        Stance { hip, ankle, toe, size: leg_length(posed.cx, hip, knee, ankle) }
    }

    /// `owner` is the operator.
    pub fn footing(
        &self,
        cx: &Context<'_>,
        owner: TypedElement<'_>,
        stance: Stance,
        settings: &Settings,
        terrain: &Terrain<'_>,
    ) -> Footing {
        let item = self.item;
        let Stance { toe, size, .. } = stance;
        let name = |what: &str| format!("{} {what}", cx.joint_name(self.line.tip()));
        let sized = |port: Option<Float>, share: f32| {
            port.unwrap_or_else(|| algebra::multiply_floats(cx, size, cx.constant(share)))
        };
        let pace = LegFrameSlots { size, ..settings.pace };
        let height = height_above_floor(cx, settings.floor, toe);
        let bounds =
            (contact_speed_limit(cx, sized(settings.speed, 0.4), settings.body_speed), sized(settings.band, 0.05));
        let contact =
            cx.stateful(owner, &name("contact"), |last| update_foot_contact(cx, last, (toe, height), bounds, pace));
        let planted = cx.optional_port(item, "planted").map_or(contact.share, |planted| algebra::as_float(cx, planted));

        let mut step = contact.step;
        let release = (sized(settings.slack, 0.45), settings.half_life);
        let offset = cx.stateful(owner, &name("lock"), |last: LockSlots| {
            let lock = update_foot_lock(cx, last, contact.step, (planted, settings.locks), release, pace.dt);
            step = algebra::add(cx, step, algebra::subtract(cx, lock.spring.offset, last.spring.offset));
            lock
        });
        let at = algebra::add(cx, toe, offset.spring.offset);
        let foot = algebra::subtract(cx, toe, stance.ankle);
        let hold = cx.stateful(owner, &name("foothold"), |last: FootholdSlots| {
            let plane = match cx.optional_port(item, "height") {
                Some(height) => terrain.given(at, height, cx.port(item, "normal")),
                None if !settings.looks_ahead => terrain.under(&[at])[0],
                None => {
                    let stride =
                        cx.stateful(owner, &name("stride"), |last| update_stride(cx, last, step, foot, planted, pace));
                    let planes =
                        terrain.under(&<[Vec3; 6]>::from(ground_probe_points(cx, stride, at, last.shift, size)));
                    let (plane, shift) =
                        landing_support(cx, stride, (planes[0], planes[1], planes[2], planes[3]), size);
                    let toe = (at, algebra::length(cx, stride.ahead));
                    return update_foothold(
                        cx,
                        last,
                        toe,
                        FootholdSlots { plane, shift },
                        (planes[4], planes[5]),
                        pace,
                    );
                }
            };
            update_foothold(cx, last, (at, cx.zero()), FootholdSlots { plane, shift: cx.zero() }, (plane, plane), pace)
        });
        let (ankle, normal) = place_foot(cx, hold, settings.floor, foot, height, settings.align);
        Footing { ankle, normal, hold, planted }
    }

    /// Takes the ankle to `target` and turns the foot by `tilt`, both in model space with the pelvis as it is posed.
    pub fn reach(&self, posed: &Posed<'_>, (target, tilt): (Vec3, Quat), softness: Float, weight: Float) {
        let cx = posed.cx;
        let line = &self.line;
        let hip = self.line.joints[0];
        let (upper, lower, parent) = line.halves(self.knee, View::Current);
        let target = line.towards(posed, target);
        let fold = match line.rest_fold(self.knee, 0.1) {
            None if self.toe != line.tip() => {
                heel_direction(cx, posed.matrix(hip), upper, posed.position(line.tip()), posed.position(self.toe))
            }
            fold => cx.constant(fold.unwrap_or_else(|| line.usual_fold())),
        };
        let limb = LimbSlots { upper, lower, fold };
        let (bend, swing) = solve_limb(
            cx,
            STRAIGHT,
            limb,
            soft_reach(cx, limb, target, softness),
            cx.rotation(hip, View::Current),
            target,
        );
        let rotations = line.solved(swing, (self.knee, parent), bend.turn);
        let foot = line.tip_rotation(posed, &rotations, algebra::multiply(cx, tilt, posed.rotation(line.tip())));
        [0, self.knee].into_iter().for_each(|index| turn(cx, line.joints[index], rotations[index], weight));
        turn(cx, line.tip(), foot, weight);
    }
}
