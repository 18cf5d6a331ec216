//! The HumanIK character definition of Maya and MotionBuilder, which links a node to each part of the body.

use kinerig_anim::{Joint, Part, Side};

use super::convert::JointOfNode;

/// Sets the part of each joint that the scene's first character links to.
pub(super) fn read(scene: &ufbx::Scene, joint_of: &JointOfNode, joints: &mut [Joint]) {
    let links = scene.characters.iter().take(1).flat_map(|character| character.element.connections_dst.iter());
    for link in links {
        let joint = ufbx::as_node(&link.src).and_then(|node| joint_of.get(node));
        if let Some((joint, part)) = joint.zip(link.dst_prop.strip_suffix("Link").and_then(part)) {
            joints[joint].part = Some(part);
        }
    }
}

/// The part of a slot such as `LeftForeArm`.
fn part(slot: &str) -> Option<Part> {
    let sided = |(word, side)| Some((side, slot.strip_prefix(word)?));
    let Some((side, name)) = [("Left", Side::Left), ("Right", Side::Right)].into_iter().find_map(sided) else {
        let trunk = [("Hips", Part::Hips), ("Spine", Part::Spine), ("Neck", Part::Neck), ("Head", Part::Head)];
        return trunk.into_iter().find(|(name, _)| *name == slot).map(|(_, part)| part);
    };
    Some(match name {
        "Shoulder" => Part::Shoulder(side),
        "Arm" => Part::UpperArm(side),
        "ForeArm" => Part::LowerArm(side),
        "Hand" => Part::Hand(side),
        "UpLeg" => Part::UpperLeg(side),
        "Leg" => Part::LowerLeg(side),
        "Foot" => Part::Foot(side),
        "ToeBase" => Part::Toes(side),
        _ => {
            let name = name.strip_prefix("Hand")?;
            let mut fingers = ["Thumb", "Index", "Middle", "Ring", "Pinky"].into_iter().zip(0..);
            let (number, finger) = fingers.find_map(|(word, finger)| Some((name.strip_prefix(word)?, finger)))?;
            let (_, segment) = ["1", "2", "3"].into_iter().zip(0..).find(|(digit, _)| *digit == number)?;
            Part::Finger(side, finger, segment)
        }
    })
}
