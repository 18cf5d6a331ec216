//! What the voice does to the brows, the head and the chest.

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::face::speech_motion::head_rotation;
use kinerig_runtime::executor::Typed;
use kinerig_runtime::{Attribute, Descriptor, Output, Unit};
use kinerig_solve::face::gesture::Gesture;

use super::{advance, ports};
use crate::bind::{Context, TypedElement};
use crate::operators::ik::spine::{BONE, FACING, HOLD, Spine, facing};
use crate::operators::ik::{saturated_port, spine};
use crate::operators::rig::neutral::LAYER;
use crate::registry::Builtin;

/// A nod, a lift and two tilts, as yaw, pitch and roll in degrees.
const MOTIONS: [[f32; 3]; 4] = [[0.0, -8.0, 0.0], [2.0, 6.0, 0.0], [-5.0, -3.0, 5.0], [6.0, -2.0, -5.0]];

const fn angle(name: &'static str, help: &'static str) -> Attribute {
    Attribute::constant(name, Type::Float, help).unit(Unit::Angle).or("0")
}

pub(crate) const SPEECH_MOTION: Builtin = (
    &Descriptor::new(
        "speech-motion",
        "Raises the brows and moves the head and chest with the voice. Each phrase gets a motion, chosen at random.",
        &[
            &[
                Attribute::port("loudness", Type::Float, "From a `lip-sync`, or from the host.").required(),
                Attribute::port("threshold", Type::Float, "The loudness below which nothing moves.").or("0.4"),
                Attribute::port("weight", Type::Float, "How much of the motion the bones take, within 0…1.").or("1"),
                LAYER.or("1"),
            ],
            FACING,
        ],
    )
    .children(&[
        Descriptor::new("bone", "A joint that turns. They lie on one line of descent.", &[BONE]),
        HOLD,
        Descriptor::new(
            "motion",
            "A turn at full voice. With none, there are a nod, a lift and two tilts.",
            &[&[angle("yaw", "To the left."), angle("pitch", "Up."), angle("roll", "With the crown to the right.")]],
        ),
    ])
    .outputs(&[
        Output::new("brows", Type::Float, "How far they are raised, from 0 to 1."),
        Output::new("yaw", Type::Float, "The whole turn to the left.").unit(Unit::Angle),
        Output::new("pitch", Type::Float, "That up.").unit(Unit::Angle),
        Output::new("roll", Type::Float, "That about the line of sight.").unit(Unit::Angle),
        Output::new("motion", Type::Float, "The number of the current motion, from 0."),
    ])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<speech-motion id="stress" loudness="elbow.bend_angle / 150deg">
  <bone joint="arm"/>
  <bone joint="hand" share="3"/>
</speech-motion>"#,
    ),
    speech_motion,
);

fn speech_motion(cx: &Context<'_>, item: TypedElement<'_>) {
    let read =
        |motion: TypedElement<'_>| ["yaw", "pitch", "roll"].map_each(|name| cx.read.float(motion, name).unwrap_or(0.0));
    let mut motions: Vec<[f32; 3]> = item.children("motion").map(read).collect_vec();
    if motions.is_empty() {
        motions.extend(MOTIONS.map_each(|motion| motion.map_each(f32::to_radians)));
    }
    let [loudness, threshold] = ports(cx, item, ["loudness", "threshold"]);
    let inputs = [cx.dt().wire(), cx.seeded(item).wire(), loudness, threshold];
    let results @ [_, yaw, pitch, roll, _] =
        advance(cx, item, &inputs, move |gesture: &mut Gesture, inputs, _| gesture.advance(inputs, &motions));
    let weight = saturated_port(cx, item, "weight");
    if item.children("bone").chain(item.children("hold")).next().is_some() {
        let bones = spine::bones(cx, item);
        let spine = Spine::new(cx, item, bones.iter());
        let frame = facing(&spine.posed, item, spine.joints[spine.joints.len() - 1]).1;
        let [yaw, roll] = [yaw, roll].map_each(|angle| spine::to_body_side(cx, angle));
        let mut so_far = 0.0;
        let turns = spine.joints.iter().map(|&joint| {
            so_far += bones.iter().filter(|bone| bone.joint == joint).map(|bone| bone.share).sum::<f32>();
            algebra::renormalize(cx, head_rotation(cx, so_far, frame, yaw, pitch, roll))
        });
        spine.apply_turns(&turns.collect_vec(), weight);
    }
    ["brows", "yaw", "pitch", "roll", "motion"]
        .into_iter()
        .zip(results)
        .for_each(|(name, value)| cx.output(name, value));
}
