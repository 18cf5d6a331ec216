//! What `kinerig inspect` says of a body.

use glam::Vec3;
use kinerig_anim::{Body, BodyKind, BodySource, Limb, Side, Skeleton};
use serde_json::{Map, Value, json};

use crate::session::{Report, counted, section};

/// An axis such as `-z`, or three numbers.
fn axis(direction: Vec3) -> String {
    let index = direction.abs().max_position();
    match direction[index] {
        1.0 => format!("+{}", ["x", "y", "z"][index]),
        -1.0 => format!("-{}", ["x", "y", "z"][index]),
        _ => format!("{:.3} {:.3} {:.3}", direction.x, direction.y, direction.z),
    }
}

/// `unit` is in metres.
pub fn describe(body: &Body, skeleton: &Skeleton, unit: f32) -> Report {
    let name = |joint: usize| skeleton.joints()[joint].name.as_str();
    let names = |joints: &[usize]| Vec::from_iter(joints.iter().map(|&joint| name(joint)));
    let (kind, build) = match body.kind {
        BodyKind::Humanoid => ("humanoid", "a humanoid".to_owned()),
        BodyKind::Quadruped => ("quadruped", "a quadruped".to_owned()),
        _ => ("other", format!("one with {}", counted(body.legs.len(), "leg"))),
    };
    let (source, evidence) = match body.source {
        BodySource::Table => ("table", "the file's table"),
        BodySource::Names => ("names", "its joints' names"),
        BodySource::Shape => ("shape", "its shape"),
        _ => ("none", ""),
    };
    let [left, up, forward] = [body.left, body.up, body.forward].map(axis);
    let [height, leg_length] = [body.height, body.leg_length].map(|length| length * unit);

    let mut text = match body.source {
        BodySource::None => "No limbs were found in it.\n".to_owned(),
        _ => format!(
            "Its body is {build}, by {evidence}. Its legs are {:.1} cm long, and it is {:.1} cm from feet to head.\n",
            100.0 * leg_length,
            100.0 * height
        ),
    };
    let faces = if body.stands_at_rest { "It faces" } else { "Its rest pose shows no facing, so it is taken to face" };
    let mirrored = if body.is_mirrored { ", as in a mirror" } else { "" };
    text += &format!("{faces} {forward}, with {up} up and its left towards {left}{mirrored}.\n");
    text += &section("Parts", body.parts().map(|(part, joint)| format!("@{part}: {}", name(joint))));

    let limb = |limb: &Limb| {
        json!({
            "side": if limb.side == Side::Left { "left" } else { "right" }, "shoulder": limb.shoulder.map(name),
            "upper": name(limb.upper), "lower": name(limb.lower), "end": name(limb.end), "toes": limb.toes.map(name),
        })
    };
    let parts: Map<String, Value> = body.parts().map(|(part, joint)| (part.to_string(), name(joint).into())).collect();
    let json = json!({
        "kind": kind, "source": source, "forward": body.forward.to_array(), "up": body.up.to_array(),
        "left": body.left.to_array(), "mirrored": body.is_mirrored, "stands_at_rest": body.stands_at_rest,
        "height": height, "leg_length": leg_length, "parts": parts, "spine": names(&body.spine),
        "neck": names(&body.neck), "tail": names(&body.tail), "legs": Vec::from_iter(body.legs.iter().map(limb)),
        "arms": Vec::from_iter(body.arms.iter().map(limb)),
    });
    Report { text, json }
}
