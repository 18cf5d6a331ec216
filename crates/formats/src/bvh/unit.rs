//! The unit of length that a skeleton's size suggests.

use kinerig_anim::Skeleton;

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub name: &'static str,
    pub metres: f32,
}

const METRES: Unit = Unit { name: "metres", metres: 1.0 };
const CENTIMETRES: Unit = Unit { name: "centimetres", metres: 0.01 };
const MILLIMETRES: Unit = Unit { name: "millimetres", metres: 0.001 };
const BODY_UNITS: [Unit; 6] = [
    METRES,
    Unit { name: "decimetres", metres: 0.1 },
    Unit { name: "the 5.644 cm unit of the CMU database", metres: 0.0254 / 0.45 },
    Unit { name: "inches", metres: 0.0254 },
    CENTIMETRES,
    MILLIMETRES,
];

/// The likeliest unit, given each joint's distance from its parent.
pub(super) fn guess(skeleton: &Skeleton, bone_length: impl Fn(usize) -> f32) -> Unit {
    /// Metres along an adult's bones from a toe to a fingertip.
    const BODY_SPAN: f32 = 2.4;
    /// With fewer joints a skeleton is a limb or a prop, whose size tells only the order of magnitude.
    const BODY_JOINTS: usize = 16;
    const PART_SPAN: f32 = 1.0;
    let (units, expected): (&[Unit], _) = match skeleton.joints().len() {
        BODY_JOINTS.. => (&BODY_UNITS, BODY_SPAN),
        _ => (&[METRES, CENTIMETRES, MILLIMETRES], PART_SPAN),
    };
    let span = longest_path(skeleton, bone_length);
    let log_error = |unit: &Unit| libm::logf(span * unit.metres / expected).abs();
    units.iter().copied().min_by(|a, b| log_error(a).total_cmp(&log_error(b))).unwrap_or(METRES)
}

/// The longest walk along the bones, which unlike a height does not depend on the pose.
fn longest_path(skeleton: &Skeleton, bone_length: impl Fn(usize) -> f32) -> f32 {
    let mut reach = vec![0.0f32; skeleton.joints().len()];
    let mut between_tips = 0.0f32;
    let mut from_root = 0.0f32;
    for &joint in skeleton.order().iter().rev() {
        let Some(parent) = skeleton.joints()[joint].parent else { continue };
        let through_joint = reach[joint] + bone_length(joint);
        if reach[parent] > 0.0 {
            between_tips = between_tips.max(reach[parent] + through_joint);
        }
        reach[parent] = reach[parent].max(through_joint);
        from_root = from_root.max(through_joint);
    }
    // A root on the floor may be any distance from the hips, so it counts only if the skeleton never branches.
    if between_tips > 0.0 { between_tips } else { from_root }
}
