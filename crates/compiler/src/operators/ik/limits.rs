//! The limits that a `<bone>` sets on a joint's bend and roll.

use kinerig_anim::{MapEach, Type};
use kinerig_math::{Q, V3};
use kinerig_runtime::{Attribute, Unit};
use kinerig_solve::ik::bounds::Bounds;

use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::rig::bend_roll::aim_and_up;

const fn angle(name: &'static str, help: &'static str) -> Attribute {
    Attribute::constant(name, Type::Float, help).unit(Unit::Angle)
}

pub(super) const LIMITS: &[Attribute] = &[
    angle("max-bend", "The half-angle of a cone about `aim`, in place of ranges for the two bends."),
    angle("min-bend-h", "The least `bend_h`."),
    angle("max-bend-h", "The most `bend_h`."),
    angle("min-bend-v", "The least `bend_v`."),
    angle("max-bend-v", "The most `bend_v`."),
    angle("min-roll", "The least `roll`."),
    angle("max-roll", "The most `roll`."),
];

pub(super) fn bounds(cx: &Context<'_>, bone: TypedElement<'_>, joint: JointId) -> Bounds {
    let range = |name: &str| {
        let [low, high] = ["min", "max"].map_each(|end| cx.read.float(bone, &format!("{end}-{name}")));
        if low.zip(high).is_some_and(|(low, high)| low > high) {
            cx.read.report(bone.error_at(&format!("min-{name}"), format!("`min-{name}` is above `max-{name}`")));
        }
        [low.unwrap_or(f32::MIN), high.unwrap_or(f32::MAX)].map_each(Bounds::tangent)
    };
    let ranges = ["roll", "bend-h", "bend-v"].map_each(range);
    let cone = cx.read.float(bone, "max-bend");
    if cone.is_some() && ["min-bend-h", "max-bend-h", "min-bend-v", "max-bend-v"].iter().any(|name| bone.has(name)) {
        cx.read.report(bone.error_at("max-bend", "give either `max-bend` or ranges for the two bends"));
    } else if cone.is_some_and(|cone| cone < 0.0) {
        cx.read.report(bone.error_at("max-bend", "`max-bend` cannot be negative"));
    }
    let (aim, up) = aim_and_up(cx, bone, joint);
    let [low, high] = [0, 1].map_each(|end| V3::from_array(ranges.map_each(|r| r[end])));
    let [aim, up] = [aim, up].map_each(|axis| cx.half_turn(joint).rotate(axis));
    let frame = Q::frame(aim, up);
    let rest = cx.at_rest(cx.rotation(joint, View::Rest));
    Bounds { neutral: rest * frame, frame, low, high, cone: cone.map(Bounds::tangent) }
}
