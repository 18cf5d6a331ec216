//! One leg of `foot-ik`: where its foot goes, and the joints that take it there.

use kinerig_anim::{BodyKind, CollectVec, Limb, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::joint_chain::{LimbSlots, solve_limb};
use kinerig_kernels::ik::leg::{
    FootholdSlots, LegFrameSlots, LegPoseSlots, ToeSampleSlots, ground_probe_points, heel_direction,
    height_above_floor, landing_support, leg_length, place_foot, reach_foot, seen_fold_or, update_foot_contact,
    update_foothold, update_leg_span, update_seen_fold, update_stride,
};
use kinerig_kernels::ik::lock::{LockSettingsSlots, LockSlots, StanceSlots, add_step_height, update_foot_lock};
use kinerig_kernels::ik::terrain::PlaneSlots;
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::ik::two_bone::Crossing;

use super::ground_motion::GroundMotion;
use super::joint_chain::JointChain;
use super::terrain::Terrain;
use super::two_bone::limb;
use crate::bind::{Context, JointId, PointSpace, TypedElement, View};
use crate::operators::posed::{Posed, joint_path, write_rotation};

/// A knee whose bend has a smaller sine than this counts as straight, and folds as it last did.
const STRAIGHT_SINE: f32 = 0.25;

pub(super) const LEG: Descriptor = Descriptor::new(
    "leg",
    "A leg below the pelvis. With none, the operator takes all legs of the body, with their toes.",
    &[&[
        Attribute::new("foot", Kind::Joint, "The ankle.").required(),
        Attribute::new("toe", Kind::Joint, "The ball of the foot, which is what stays put; else the ankle does."),
        Attribute::new("hip", Kind::Joint, "The top of the leg; else the body's, or two bones above the ankle."),
        Attribute::new(
            "knee",
            Kind::Joint,
            "The joint that bends; else the body's, or the one nearest to half of the way.",
        ),
        Attribute::new("name", Kind::Name, "The name of a bool output that says whether the foot is planted."),
        Attribute::port(
            "planted",
            Type::Bool,
            "Whether it is planted; else the pose's contact and the toe's motion say.",
        ),
        Attribute::port("height", Type::Float, "The ground's height under the toe; else it asks the host's ground.")
            .unit(Unit::Length),
        Attribute::port("normal", Type::Vec3, "With `height`: the ground's normal there.").or("0 1 0"),
    ]],
);

/// The joints of a leg.
pub(super) struct Leg<'a> {
    /// Its element, unless it is one of the body's own legs.
    pub item: Option<TypedElement<'a>>,
    /// The name of the output that says whether it is planted.
    pub name: Option<&'a str>,
    pub chain: JointChain<'a>,
    knee: usize,
    toe: JointId,
}

/// The ports of `foot-ik` that each leg follows. Those that are `None` default to a fraction of the leg's length.
pub(super) struct Settings {
    /// The floor that the animation stands on.
    pub floor: PlaneSlots,
    pub locks: Bool,
    pub speed: Option<Float>,
    pub lock_height: Option<Float>,
    pub release_distance: Option<Float>,
    pub half_life: Float,
    pub align: Float,
    pub looks_ahead: bool,
    pub ground_motion: GroundMotion,
    /// The mean of the hips of all legs.
    pub centre: Vec3,
    /// How far the body has moved over the ground in this frame.
    pub body_step: Vec3,
    /// The frame at the body's centre, with the size of the first leg. Each leg puts in its own place and size.
    pub frame: LegFrameSlots,
}

/// Where a foot goes, in the world.
pub(super) struct FootPlacement {
    pub ankle: Vec3,
    /// Where the ground alone would have the ankle, without the lock's offset.
    pub grounded: Vec3,
    /// The sole's normal.
    pub normal: Vec3,
    pub foothold: FootholdSlots,
    /// How far below the foothold the hips take its ground to be, as it is about to step down.
    pub descent: Float,
    pub planted: Float,
    pub lock: LockSlots,
}

/// Whether a joint's name marks it as a twist joint, which only spreads its parent's roll.
fn is_twist(cx: &Context<'_>, joint: JointId) -> bool {
    let name = cx.joint_name(joint).to_lowercase();
    let parent = cx.joint_name(cx.parent(joint)).to_lowercase();
    name.contains("twist")
        || name.contains("roll")
        || name.strip_prefix(&parent).is_some_and(|end| end.starts_with(".0"))
}

/// The index of the joint that bends, among those from a leg's hip to its ankle. A person's is the knee. An animal's leg
/// may have several, of which some pass through straight, so it is the one that stands out furthest at rest.
fn knee_of(cx: &Context<'_>, leg: &Limb, joints: &[JointId]) -> Option<usize> {
    let mut inner = 1..joints.len() - 1;
    if cx.body().kind == BodyKind::Humanoid {
        return inner.find(|&index| joints[index] == cx.body_joint(leg.lower));
    }
    let at = |index: usize| cx.at_rest(cx.model_position(joints[index], View::Rest));
    let line = at(joints.len() - 1) - at(0);
    // Along a straight leg, the middle wins.
    let prominence = |index: usize| {
        let is_middle = joints[index] == cx.body_joint(leg.lower);
        (at(index) - at(0)).cross(line).length() + 0.01 * line.dot(line) * f32::from(is_middle)
    };
    inner.max_by(|&a, &b| prominence(a).total_cmp(&prominence(b)))
}

impl<'a> Leg<'a> {
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>, pelvis: JointId) -> Self {
        let foot = cx.joint(item, "foot");
        let known = cx.body().legs.iter().find(|leg| cx.body_joint(leg.end) == foot && !item.has("hip"));
        let two_bones_up = || cx.ancestry(foot).skip(1).filter(|&joint| !is_twist(cx, joint)).nth(1);
        let above = || known.map(|leg| cx.body_joint(leg.upper)).or_else(two_bones_up).unwrap_or(JointId::MODEL);
        let (hip, hip_attribute) = if item.has("hip") { (cx.joint(item, "hip"), "hip") } else { (above(), "foot") };
        if hip == JointId::MODEL && !item.has("hip") && foot != JointId::MODEL && cx.has_model() {
            cx.read.report(item.error_at("foot", format!("`{}` has no thigh and shin above it", cx.joint_name(foot))));
        }
        joint_path(cx, item, hip_attribute, pelvis, hip);
        let toe = if item.has("toe") { cx.joint(item, "toe") } else { foot };
        if toe != foot {
            joint_path(cx, item, "toe", foot, toe);
        }
        let (chain, knee) = limb(cx, item, [hip, foot], [hip_attribute, "knee"]);
        let known_knee = known.filter(|_| !item.has("knee")).and_then(|leg| knee_of(cx, leg, &chain.joints));
        Self { item: Some(item), name: cx.read.name(item, "name"), chain, knee: known_knee.unwrap_or(knee), toe }
    }

    /// One of the body's legs. `None` if its knee does not lie between its hip and its ankle.
    pub fn of_body(cx: &'a Context<'a>, leg: &Limb, name: Option<&'a str>) -> Option<Self> {
        let mut joints: Vec<JointId> = cx.ancestry(cx.body_joint(leg.end)).collect_vec();
        joints.truncate(joints.iter().position(|&joint| joint == cx.body_joint(leg.upper))? + 1);
        joints.reverse();
        let knee = knee_of(cx, leg, &joints)?;
        Some(Self { item: None, name, chain: JointChain::new(cx, joints), knee, toe: cx.body_joint(leg.tip()) })
    }

    /// The height and the normal of the ground under the toe, if the rig gives them.
    pub fn given_ground(&self, cx: &Context<'_>) -> Option<(Float, Vec3)> {
        let item = self.item?;
        Some((cx.optional_port(item, "height")?, cx.port(item, "normal")))
    }

    /// The leg as it is posed, with `place` applied to each joint's model position.
    fn pose(&self, posed: &Posed<'_>, place: impl Fn(Vec3) -> Vec3) -> LegPoseSlots {
        let joints = [self.chain.joints[0], self.chain.joints[self.knee], self.chain.tip(), self.toe];
        let [hip, knee, ankle, toe] = joints.map_each(|joint| place(posed.position(joint)));
        LegPoseSlots { hip, ankle, toe, size: leg_length(posed.cx, hip, knee, ankle) }
    }

    pub fn world_pose(&self, posed: &Posed<'_>, root: Matrix) -> LegPoseSlots {
        self.pose(posed, |position| algebra::point(posed.cx, root, position))
    }

    fn state_name(&self, cx: &Context<'_>, what: &str) -> String {
        format!("{} {what}", cx.joint_name(self.chain.tip()))
    }

    /// Emits contact detection, locking and ground placement for this foot. `owner` is the `foot-ik` element.
    pub fn placement(
        &self,
        cx: &Context<'_>,
        owner: TypedElement<'_>,
        (leg, stance): (LegPoseSlots, StanceSlots),
        settings: &Settings,
        terrain: &Terrain<'_>,
    ) -> FootPlacement {
        let LegPoseSlots { toe, size, .. } = leg;
        let port_or_legs = |port: Option<Float>, legs: f32| {
            port.unwrap_or_else(|| algebra::multiply_floats(cx, size, cx.constant(legs)))
        };
        let frame = LegFrameSlots { size, carried: settings.ground_motion.carried(cx, toe), ..settings.frame };
        let height = height_above_floor(cx, settings.floor, toe);
        let wired =
            self.item.and_then(|item| cx.optional_port(item, "planted")).map(|planted| algebra::as_float(cx, planted));
        let label = match wired {
            Some(_) => cx.zero(),
            None => cx.contact([self.chain.joints[0], self.chain.tip(), self.toe]),
        };
        let sample = ToeSampleSlots { position: toe, height, label, body_step: settings.body_step };
        let bounds = (port_or_legs(settings.speed, 0.4), port_or_legs(settings.lock_height, 0.05));
        let contact = cx.stateful_with_point(owner, &self.state_name(cx, "contact"), PointSpace::Upright, |last| {
            update_foot_contact(cx, last, sample, bounds, frame)
        });
        let planted = wired.unwrap_or(contact.share);

        let lock_settings = LockSettingsSlots {
            step_distance: port_or_legs(settings.release_distance, 0.15),
            max_distance: port_or_legs(settings.release_distance, 0.45),
            centre: settings.centre,
            half_life: settings.half_life,
        };
        let mut step = contact.step;
        let lock = cx.stateful(owner, &self.state_name(cx, "lock"), |mut last: LockSlots| {
            last.spring.offset = settings.ground_motion.turned(cx, last.spring.offset);
            let toe = (settings.ground_motion.turned(cx, contact.step), planted, settings.locks);
            let lock = update_foot_lock(cx, last, toe, leg, stance, lock_settings, frame.dt);
            step = algebra::add(cx, step, algebra::subtract(cx, lock.spring.offset, last.spring.offset));
            lock
        });
        let at = algebra::add(cx, toe, lock.spring.offset);
        let foot = algebra::subtract(cx, toe, leg.ankle);
        let clearance = algebra::subtract_floats(cx, height, contact.lowest);
        let mut descent = cx.zero();
        let mut foothold = FootholdSlots { plane: settings.floor, shift: cx.zero() };
        cx.stateful_with_point(owner, &self.state_name(cx, "foothold"), PointSpace::Upright, |last: FootholdSlots| {
            let directly = |plane| (FootholdSlots { plane, shift: cx.zero() }, cx.zero(), (plane, plane));
            let (landing, left, obstacles) = match self.given_ground(cx) {
                Some((height, normal)) => directly(terrain.given_plane(at, height, normal)),
                None if !settings.looks_ahead => directly(terrain.under(&[at])[0]),
                None => {
                    let stride = cx.stateful(owner, &self.state_name(cx, "stride"), |last| {
                        update_stride(cx, last, step, foot, planted, frame)
                    });
                    let planes =
                        terrain.under(&<[Vec3; 6]>::from(ground_probe_points(cx, stride, at, last.shift, size)));
                    let (plane, shift) =
                        landing_support(cx, stride, (planes[0], planes[1], planes[2], planes[3]), last.shift, size);
                    (FootholdSlots { plane, shift }, algebra::length(cx, stride.ahead), (planes[4], planes[5]))
                }
            };
            let mut next = last;
            cx.stateful(owner, &self.state_name(cx, "foothold lag"), |last_lag| {
                let lag;
                ((next, lag), foothold, descent) =
                    update_foothold(cx, (last, last_lag), (at, left, clearance), landing, obstacles, frame);
                lag
            });
            next
        });
        let height = add_step_height(cx, height, lock.step_phase, size, lock_settings.step_distance);
        let (ankle, normal) = place_foot(cx, foothold, settings.floor, foot, height, settings.align);
        FootPlacement {
            ankle,
            grounded: algebra::subtract(cx, ankle, lock.spring.offset),
            normal,
            foothold,
            descent,
            planted,
            lock,
        }
    }

    /// Takes the ankle to the first of `targets` and turns the foot by `tilt`, in model space with the pelvis as it is
    /// posed. The second is [`FootPlacement::grounded`].
    pub fn solve_to(
        &self,
        posed: &Posed<'_>,
        owner: TypedElement<'_>,
        (targets, tilt): ((Vec3, Vec3), Quat),
        softness: Float,
        weight: Float,
    ) {
        let cx = posed.cx;
        let chain = &self.chain;
        let hip = self.chain.joints[0];
        let (upper, lower, parent) = chain.halves(self.knee, View::Current);
        let fold = match chain.rest_fold(self.knee, STRAIGHT_SINE) {
            None if self.toe != chain.tip() => {
                heel_direction(cx, posed.matrix(hip), upper, posed.position(chain.tip()), posed.position(self.toe))
            }
            _ => cx.constant(chain.fold(self.knee).direction),
        };
        // The animation knows best which way a knee goes, above all on an animal.
        let seen = cx.stateful(owner, &self.state_name(cx, "fold"), |last| {
            update_seen_fold(cx, STRAIGHT_SINE, last, upper, lower)
        });
        let limb = LimbSlots { upper, lower, fold: seen_fold_or(cx, seen, fold) };
        let leg = self.pose(posed, |position| position);
        let mut span = leg.size;
        cx.stateful(owner, &self.state_name(cx, "bend"), |last| {
            let added;
            (span, added) = update_leg_span(cx, last, leg, targets, softness, cx.dt());
            added
        });
        let (target, tilt) = reach_foot(cx, leg, targets.0, tilt, span);
        let target = chain.root_to_point(posed, target);
        let reach = algebra::length(cx, target);
        let (bend, swing) = solve_limb(
            cx,
            STRAIGHT_SINE,
            Crossing::ThroughStraight,
            limb,
            reach,
            cx.rotation(hip, View::Current),
            target,
        );
        let rotations = chain.solved(swing, (self.knee, parent), bend.turn);
        let foot = chain.tip_rotation(posed, &rotations, algebra::multiply(cx, tilt, posed.rotation(chain.tip())));
        [0, self.knee].into_iter().for_each(|index| write_rotation(cx, chain.joints[index], rotations[index], weight));
        write_rotation(cx, chain.tip(), foot, weight);
    }
}
