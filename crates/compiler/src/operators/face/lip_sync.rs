//! Playing takes.

use kinerig_anim::{CollectVec, LOUDNESS, TRACKS, Take, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::face::lip_sync::saturating_subtract;
use kinerig_runtime::executor::{Bool, Float, Typed};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::face::player::{Inputs, PlayMode, Player};

use super::shapes::{MORPH, Shapes, VALUE};
use super::{advance, flag, ports, seconds};
use crate::bind::{Context, TypedElement};
use crate::operators::ik::saturated_port;
use crate::operators::rig::neutral::LAYER;
use crate::registry::Builtin;

const fn track(name: &'static str, help: &'static str) -> Output {
    Output::new(name, Type::Float, help)
}

pub(crate) const LIP_SYNC: Builtin = (
    &Descriptor::new(
        "lip-sync",
        "Plays takes, which `kinerig speech` makes. The visemes add up to at most 1, and return to rest when a take \
         ends or is cut short.",
        &[&[
            Attribute::new("take", Kind::Path, "A take's file. It plays from the first frame, or with `play` at that."),
            Attribute::new("asset", Kind::Asset, "An input whose take plays as soon as it is set, in place of any other."),
            Attribute::port("play", Type::Bool, "The take starts again as this becomes true."),
            Attribute::port("stop", Type::Bool, "Cuts the take short.").or("false"),
            seconds("time", "The place in the take, such as the audio's own clock; else it keeps time itself."),
            Attribute::port("speed", Type::Float, "How fast its own time runs.").or("1"),
            seconds("release", "How long the mouth takes to let go.").or("120ms"),
            Attribute::port("weight", Type::Float, "Multiplies the shapes, within 0…1.").or("1"),
            LAYER.or("1"),
        ]],
    )
    .children(&[Descriptor::new(
        "shape",
        "What a viseme adds to a morph.",
        &[&[
            Attribute::new("viseme", Kind::Choice(&Take::VISEMES), "The viseme.").required(),
            MORPH,
            VALUE,
            Attribute::new(
                "emotion",
                Kind::Choice(&["joy", "anger", "sorrow", "calm"]),
                "As far as the take has this emotion, the viseme's shapes that name it stand in for those that name none.",
            ),
        ]],
    )])
    .outputs(&[
        track("sil", "The mouth at rest."),
        track("PP", "As in put, bat, mat."),
        track("FF", "As in fat, vat."),
        track("TH", "As in think, that."),
        track("DD", "As in tip, doll."),
        track("kk", "As in call, gas."),
        track("CH", "As in chair, she."),
        track("SS", "As in sir, zeal."),
        track("nn", "As in lot, not."),
        track("RR", "As in red."),
        track("aa", "As in car."),
        track("E", "As in bed."),
        track("ih", "As in tip."),
        track("oh", "As in toe."),
        track("ou", "As in book."),
        track("loudness", "From 0 to 1, as are the emotions."),
        track("joy", "An emotion."),
        track("anger", "An emotion."),
        track("sorrow", "An emotion."),
        track("calm", "An emotion."),
        track("excitement", "An emotion."),
        Output::new("time", Type::Float, "The place in the take.").unit(Unit::Time),
        Output::new("speaking", Type::Bool, "Whether a take is playing."),
        Output::new("finished", Type::Bool, "True in the frame in which one has played to its end."),
    ])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<lip-sync id="mouth" take="kinerig:graphs/lib/hello.json" play="elbow.bend_angle gt 100deg">
  <shape viseme="E" morph="bulge" value="0.7"/>
  <shape viseme="E" morph="bulge" emotion="joy"/>
</lip-sync>"#,
    ),
    lip_sync,
);

fn lip_sync(cx: &Context<'_>, item: TypedElement<'_>) {
    if !item.has("take") && !item.has("asset") {
        let error = item.element.error("`<lip-sync>` has nothing to play");
        cx.read.report(error.with_help("give a file as `take`, or an input of type `asset` as `asset`"));
    }
    let own = cx.take(item, "take");
    let voice = cx.take_input(item, "asset");
    let play = cx.optional_port::<Bool>(item, "play");
    let none = cx.zero::<Float>().wire();
    let time = cx.optional_port::<Float>(item, "time");
    let [speed, release] = ports(cx, item, ["speed", "release"]);
    let mut inputs = vec![cx.dt().wire(), speed, play.map_or(none, Typed::wire), cx.port::<Bool>(item, "stop").wire()];
    inputs
        .extend([release, time.map_or(none, Typed::wire)].into_iter().chain(voice.map_or([none; 2], |voice| voice.1)));
    let mode = PlayMode { starts_at_once: play.is_none(), is_timed: time.is_some() };
    let input = voice.map(|voice| voice.0);
    let [tracks @ .., time, speaking, finished] =
        advance::<_, _, { TRACKS + 3 }>(cx, item, &inputs, move |player: &mut Player, inputs: &Inputs, assets| {
            player.advance(inputs, input.and_then(|input| assets.take(input, inputs.id)).or(own.as_ref()), mode)
        });

    let track = |shape: TypedElement<'_>, attribute: &str| {
        Take::names().position(|name| name == cx.read.word(shape, attribute))
    };
    let listed =
        item.children("shape").map(|shape| (shape, track(shape, "viseme"), track(shape, "emotion"))).collect_vec();
    let mut shapes = Shapes::default();
    for &(shape, viseme, emotion) in &listed {
        let others =
            (LOUDNESS..TRACKS).filter(|&other| listed.iter().any(|own| (own.1, own.2) == (viseme, Some(other))));
        let left = || others.fold(cx.constant(1.0), |rest, other| saturating_subtract(cx, rest, tracks[other]));
        let amount =
            algebra::multiply_floats(cx, cx.port(shape, "value"), emotion.map_or_else(left, |own| tracks[own]));
        shapes.add(cx, shape, algebra::multiply_floats(cx, amount, tracks[viseme.unwrap_or(0)]));
    }
    shapes.write(cx, saturated_port(cx, item, "weight"), true);
    Take::names()
        .chain(["time"])
        .zip(tracks.into_iter().chain([time]))
        .for_each(|(name, value)| cx.output(name, value));
    cx.output("speaking", flag(speaking));
    cx.output("finished", flag(finished));
}
