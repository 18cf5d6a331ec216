//! From emotions to a character's expressions.

use std::sync::Arc;

use kinerig_anim::{CollectVec, MapEach, Take, Type};
use kinerig_kernels::algebra;
use kinerig_runtime::executor::{LaneAssets, MAX_FLOATS, Typed, per_lane};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output};
use kinerig_solve::curve::{Curve, End};
use kinerig_solve::face::circumplex::{Circumplex, DEFAULT_POSITIONS, Mood, Point, polar};

use super::shapes::{MORPH, Shapes, VALUE};
use super::{advance, ports, seconds};
use crate::bind::{Context, TypedElement};
use crate::operators::ik::saturated_port;
use crate::operators::rig::curve::{KEY, keys};
use crate::operators::rig::neutral::LAYER;
use crate::registry::Builtin;

/// The most expressions.
const MAX_EXPRESSIONS: usize = 256;

const fn amount(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help).or("0")
}

pub(crate) const EMOTION: Builtin = (
    &Descriptor::new(
        "emotion",
        "Places emotions on Russell's circumplex, and blends the two expressions that the point lies between. Its keys \
         make the curve of that blend, from 0 to 1; with none it is the smooth step.",
        &[&[
            amount("joy", "From 0 to 1. It lies at valence 0.9 and arousal 0.4, or at the expression of its name."),
            amount("anger", "At −0.7 and 0.7."),
            amount("sorrow", "At −0.8 and −0.6."),
            amount("calm", "At the centre, which is the face at rest."),
            amount("excitement", "From 0 to 1, at valence 0.2 and arousal 0.95. It is reduced as joy and anger rise."),
            amount("valence", "Added to the point's pleasure, as a mood."),
            amount("arousal", "Added to its arousal."),
            seconds("half-life", "The time in which the point goes half of its way.").or("200ms"),
            Attribute::port("weight", Type::Float, "Multiplies the shapes, within 0…1.").or("1"),
            LAYER.or("2"),
        ]],
    )
    .children(&[
        Descriptor::new(
            "expression",
            "One of the character's expressions.",
            &[&[
                Attribute::new("name", Kind::Name, "The output that has its weight.").required(),
                Attribute::constant(
                    "valence",
                    Type::Float,
                    "Where it is at full weight; else where the emotion of its name is.",
                ),
                Attribute::constant("arousal", Type::Float, "The same."),
            ]],
        )
        .children(&[Descriptor::new("shape", "What it adds to a morph.", &[&[MORPH, VALUE]])]),
        KEY,
    ])
    .outputs(&[
        Output::new("valence", Type::Float, "The point's pleasure, from −1 to 1."),
        Output::new("arousal", Type::Float, "Its arousal, from −1 to 1."),
        Output::new("NAME", Type::Float, "Each expression's weight."),
    ])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<emotion id="mood" joy="elbow.bend_angle / 180deg" sorrow="0.2">
  <expression name="joy"><shape morph="bulge"/></expression>
  <expression name="shock" valence="0" arousal="1"><shape morph="bulge" value="0.3"/></expression>
  <key x="0" y="0"/>
  <key x="1" y="1" in-slope="0"/>
</emotion>"#,
    ),
    emotion,
);

fn emotion(cx: &Context<'_>, item: TypedElement<'_>) {
    let mut positions = DEFAULT_POSITIONS;
    let mut expressions = Vec::<(TypedElement<'_>, &str, Point)>::new();
    for own in item.children("expression") {
        let Some(name) = cx.read.name(own, "name") else { continue };
        let emotion = Take::EMOTIONS.iter().position(|emotion| *emotion == name);
        let usual = emotion.map_or([0.0; 2], |emotion| DEFAULT_POSITIONS[emotion]);
        let place =
            [("valence", 0), ("arousal", 1)].map_each(|(name, axis)| cx.read.float(own, name).unwrap_or(usual[axis]));
        let [angle, distance] = polar(place);
        let is_taken = |other: &str| other == name;
        let in_line = expressions.iter().find(|other| (polar(other.2)[0] - angle).abs() < 1e-3);
        let fault = match in_line {
            _ if expressions.len() >= MAX_EXPRESSIONS => format!("there are more than {MAX_EXPRESSIONS} expressions"),
            _ if expressions.iter().map(|other| other.1).chain(["valence", "arousal"]).any(is_taken) => {
                format!("the name `{name}` is taken")
            }
            _ if distance < 1e-3 => {
                format!("`{name}` needs a `valence` or an `arousal`: the centre is the face at rest")
            }
            _ if place.iter().any(|x| x.abs() > 1.0) => "`valence` and `arousal` must lie within −1…1".to_owned(),
            Some(other) => format!("`{name}` lies in the same direction as `{}`", other.1),
            None => {
                emotion.into_iter().for_each(|emotion| positions[emotion] = place);
                expressions.push((own, name, place));
                continue;
            }
        };
        cx.read.report(own.error_at("name", fault));
    }
    let mut inputs = vec![cx.dt().wire(), cx.has_started(item).wire()];
    inputs.extend(ports(cx, item, ["half-life", "joy", "anger", "sorrow", "calm", "excitement", "valence", "arousal"]));
    let [valence, arousal] =
        advance(cx, item, &inputs, move |mood: &mut Mood, inputs, _| mood.advance(inputs, &positions));
    cx.output("valence", valence);
    cx.output("arousal", arousal);

    let keys = keys(cx, item, "bezier", false);
    let curve = (!keys.is_empty()).then(|| Curve::new(&keys, End::Constant, End::Constant));
    let circumplex =
        Arc::new(Circumplex { expressions: expressions.iter().map(|own| polar(own.2)).collect_vec(), curve });
    let mut shapes = Shapes::default();
    let mut weights = Vec::new();
    for some in expressions.chunks(MAX_FLOATS) {
        let circumplex = Arc::clone(&circumplex);
        let first = weights.len();
        let weigh = move |point: &[f32], weights: &mut [f32], _: LaneAssets<'_>| {
            circumplex.weigh([point[0], point[1]], first, weights);
        };
        weights.extend(per_lane(cx, vec![valence.wire(), arousal.wire()], some.len(), Box::new(weigh)));
    }
    for (&(own, name, _), weight) in expressions.iter().zip(weights) {
        own.children("shape")
            .for_each(|shape| shapes.add(cx, shape, algebra::multiply_floats(cx, weight, cx.port(shape, "value"))));
        cx.output(name, weight);
    }
    shapes.write(cx, saturated_port(cx, item, "weight"), true);
}
