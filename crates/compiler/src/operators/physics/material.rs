//! What a chain is made of: its own attributes, over a preset's.

use std::f32::consts::{PI, TAU};

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_math::Real;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::physics::strands::Material;

use super::float_in_range;
use crate::bind::{Context, TypedElement};

const COUNT: usize = 8;

/// Defines the attributes that may vary along a chain, as `ALONG` and `AT_TIP`, and the range of each.
macro_rules! quantities {
    ($($name:literal, $unit:ident, $range:expr, $help:literal;)*) => {
        pub(super) const ALONG: &[Attribute] = &[$(Attribute::constant($name, Type::Float, $help).unit(Unit::$unit)),*];
        pub(super) const AT_TIP: &[Attribute] = &[$(
            Attribute::constant(concat!("tip-", $name), Type::Float, concat!("`", $name, "` at the tip.")).unit(Unit::$unit)
        ),*];
        const RANGES: [[f32; 2]; COUNT] = [$($range),*];
    };
}

quantities! {
    "radius", Length, [0.0, 1e4], "Its thickness for colliders.";
    "mass", None, [1e-4, 1e4], "A joint's mass. Only the ratios within one operator count.";
    "stiffness", None, [0.0, 1e3], "The frequency of the spring towards the pose, in hertz.";
    "bending", None, [0.0, 1e3], "The frequency of the spring towards the pose's angle between two bones, in hertz.";
    "damping", None, [0.0, 1e5], "The rate at which motion dies down, per second.";
    "drag", None, [0.0, 1.0], "The share of `damping` that is against the air and the wind. The rest is against the pose.";
    "gravity-scale", None, [-1e6, 1e6], "Multiplies gravity.";
    "max-angle", Angle, [0.0, PI + 1e-6], "How far a bone may turn from its pose, relative to the bone above.";
}

pub(super) const WHOLE: &[Attribute] = &[
    Attribute::constant(
        "stretch",
        Type::Float,
        "The share by which bones may change their length. It makes it one-way.",
    ),
    Attribute::new("one-way", Kind::Flag, "Whether a joint does not feel those below it, as in VRM."),
    Attribute::constant(
        "sag",
        Type::Float,
        "The share of its weight that pulls it out of its modelled shape; else 0, or 1 with `one-way` or with no spring.",
    ),
];

pub(super) const KEY: Descriptor = Descriptor::new(
    "key",
    "Values at a place along the chain. Between keys, and towards the ends, values run evenly.",
    &[
        &[Attribute::constant("at", Type::Float, "The place, from 0 at the first particle to 1 at the tip.")
            .required()],
        ALONG,
    ],
);

const PRESET: Descriptor = Descriptor::new(
    "preset",
    "",
    &[&[Attribute::new("name", Kind::Name, ""), Attribute::new("base", Kind::Name, "")], ALONG, AT_TIP, WHOLE],
)
.children(&[KEY]);

#[derive(Clone)]
pub(super) struct MaterialBuilder {
    /// The values of [`ALONG`] at the first particle and at the tip.
    ends: [[f32; COUNT]; 2],
    /// The places and values of each one's keys, in order.
    keys: [Vec<(f32, f32)>; COUNT],
    sag: Option<f32>,
    stretch: f32,
    is_one_way: bool,
}

const fn builder(root: [f32; COUNT], tip: [f32; COUNT], stretch: f32) -> MaterialBuilder {
    MaterialBuilder { ends: [root, tip], keys: [const { Vec::new() }; COUNT], sag: None, stretch, is_one_way: false }
}

/// `hair` has no bending and no limit, so that without stiffness and damping it is a free pendulum.
static BUILT_IN: [(&str, MaterialBuilder); 6] = [
    ("hair", builder([0.01, 1.0, 1.8, 0.0, 7.0, 0.2, 1.0, PI], [0.01, 0.5, 0.6, 0.0, 7.0, 0.2, 1.0, PI], 0.0)),
    ("skirt", builder([0.015, 1.0, 2.5, 3.0, 10.0, 0.08, 1.0, PI], [0.015, 1.0, 1.2, 3.0, 10.0, 0.08, 1.0, PI], 0.0)),
    ("cape", builder([0.02, 1.0, 1.0, 1.5, 5.0, 0.5, 1.0, PI], [0.02, 1.0, 0.2, 1.5, 5.0, 0.5, 1.0, PI], 0.0)),
    ("tail", builder([0.03, 1.0, 3.5, 14.0, 9.0, 0.1, 0.3, 0.8], [0.015, 0.3, 1.4, 8.0, 7.0, 0.1, 0.3, 0.8], 0.0)),
    ("accessory", builder([0.01, 1.0, 0.5, 0.0, 3.5, 0.05, 1.0, 1.4], [0.01, 1.0, 0.5, 0.0, 3.5, 0.05, 1.0, 1.4], 0.0)),
    ("soft-tissue", builder([0.0, 1.0, 4.0, 0.0, 7.0, 0.0, 0.0, 0.45], [0.0, 1.0, 4.0, 0.0, 7.0, 0.0, 0.0, 0.45], 0.2)),
];

impl MaterialBuilder {
    /// The material of a `<chain>`: its own attributes over those of its preset and that preset's bases.
    pub fn of(cx: &Context<'_>, chain: TypedElement<'_>) -> Self {
        let mut layers = vec![chain];
        let mut attribute = "preset";
        let base = loop {
            let referrer = layers[layers.len() - 1];
            let name = cx.read.name(referrer, attribute).unwrap_or("hair");
            let is_used =
                |preset: &TypedElement<'_>| layers.iter().any(|layer| std::ptr::eq(layer.element, preset.element));
            let mut named = cx.presets().iter().filter(|preset| preset.element.attribute("name") == Some(name));
            let own = named.next();
            let built_in = BUILT_IN.iter().find(|preset| preset.0 == name);
            if let Some((first, second)) = own.zip(named.next()) {
                let error = second.error_at("name", format!("two presets are named `{name}`"));
                cx.read.report(error.with_note(format!("the other is at {}", first.element.span)));
            }
            match (own, built_in) {
                (Some(own), _) if !is_used(own) => {
                    layers.push(TypedElement { element: own.element, descriptor: &PRESET })
                }
                (_, Some(built_in)) => break built_in.1.clone(),
                _ => {
                    let known = cx.presets().iter().filter_map(|preset| preset.element.attribute("name"));
                    cx.read.report(match own {
                        Some(_) => referrer.error_at(attribute, format!("the preset `{name}` would be its own base")),
                        None => (referrer.error_at(attribute, format!("no preset named `{name}`"))).suggesting(
                            name,
                            "the rig",
                            known.chain(BUILT_IN.iter().map(|preset| preset.0)),
                        ),
                    });
                    break BUILT_IN[0].1.clone();
                }
            }
            attribute = "base";
        };
        for &preset in &layers[1..] {
            cx.read.check(preset);
            preset.children("key").for_each(|key| cx.read.check(key));
        }
        layers.into_iter().rev().fold(base, |builder, layer| builder.with_overrides(cx, layer))
    }

    /// Overrides the values that an element gives. A value with no `tip-` beside it holds for the whole chain. An
    /// element that gives a value or a key of it drops that value's earlier keys.
    pub fn with_overrides(mut self, cx: &Context<'_>, item: TypedElement<'_>) -> Self {
        let keys = sorted_keys(cx, item);
        for (index, range) in RANGES.into_iter().enumerate() {
            let name = ALONG[index].name;
            let values = keys.iter().filter_map(|&(at, key)| Some((at, float_in_range(cx, key, name, range)?)));
            let values = values.collect_vec();
            let [root, tip] = [ALONG, AT_TIP].map_each(|group| float_in_range(cx, item, group[index].name, range));
            self.ends[0][index] = root.unwrap_or(self.ends[0][index]);
            self.ends[1][index] = tip.or(root).unwrap_or(self.ends[1][index]);
            if root.or(tip).is_some() || !values.is_empty() {
                self.keys[index] = values;
            }
        }
        self.sag = float_in_range(cx, item, "sag", [0.0, 1.0]).or(self.sag);
        self.stretch = float_in_range(cx, item, "stretch", [0.0, 1.0]).unwrap_or(self.stretch);
        self.is_one_way = if item.has("one-way") { cx.read.flag(item, "one-way") } else { self.is_one_way };
        self
    }

    pub fn is_one_way(&self) -> bool {
        self.is_one_way || self.stretch > 0.0
    }

    /// The `sag` of a chain whose particles have a spring, or have none. VRM's chains are one-way, and sag by its rules.
    pub fn sag(&self, has_spring: bool) -> f32 {
        self.sag.unwrap_or(if has_spring && !self.is_one_way { 0.0 } else { 1.0 })
    }

    fn value_at(&self, index: usize, along: f32) -> f32 {
        let keys = &self.keys[index];
        let passed = keys.partition_point(|key| key.0 <= along);
        let before = keys[..passed].last().copied().unwrap_or((0.0, self.ends[0][index]));
        let after = keys.get(passed).copied().unwrap_or((1.0, self.ends[1][index]));
        before.1.mix(after.1, (along - before.0) / (after.0 - before.0).max(1e-9))
    }

    /// The material at a fraction of the way from the first particle to the tip.
    pub fn at(&self, along: f32) -> Material {
        let [radius, mass, stiffness, bending, damping, drag, gravity, angle] =
            std::array::from_fn(|index| self.value_at(index, along));
        let [stiffness, bending] = [stiffness, bending].map_each(|hertz| (TAU * hertz) * (TAU * hertz));
        let cone = (angle < PI - 1e-4).then(|| Real::sin_cos(angle).1);
        let stretch = self.stretch;
        Material {
            inverse_mass: 1.0 / mass.max(1e-4),
            stiffness,
            bending,
            damping,
            drag,
            gravity_scale: gravity,
            supported_mass: 0.0,
            radius,
            cone_cosine: cone,
            side_sine: 0.0,
            stretch,
        }
    }
}

/// An element's `<key>`s with their places, from the root down.
fn sorted_keys<'a>(cx: &Context<'_>, item: TypedElement<'a>) -> Vec<(f32, TypedElement<'a>)> {
    let mut keys: Vec<(f32, TypedElement<'a>)> = Vec::new();
    for key in item.children("key") {
        let Some(at) = float_in_range(cx, key, "at", [0.0, 1.0]) else { continue };
        if keys.last().is_some_and(|last| at <= last.0) {
            cx.read.report(key.error_at("at", "`at` must be larger than that of the key before"));
        } else {
            keys.push((at, key));
        }
    }
    keys
}
