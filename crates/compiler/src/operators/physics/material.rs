//! What a chain is made of: its own attributes, over a preset's.

use std::f32::consts::{PI, TAU};

use kinerig_anim::Type;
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
];

const PRESET: Descriptor = Descriptor::new(
    "preset",
    "",
    &[&[Attribute::new("name", Kind::Name, ""), Attribute::new("base", Kind::Name, "")], ALONG, AT_TIP, WHOLE],
);

/// The values of [`ALONG`] at the first particle and at the tip.
#[derive(Clone, Copy)]
pub(super) struct MaterialBuilder {
    ends: [[f32; COUNT]; 2],
    stretch: f32,
    is_one_way: bool,
}

const fn builder(root: [f32; COUNT], tip: [f32; COUNT], stretch: f32) -> MaterialBuilder {
    MaterialBuilder { ends: [root, tip], stretch, is_one_way: false }
}

/// `hair` has no bending and no limit, so that without stiffness and damping it is a free pendulum.
const BUILT_IN: [(&str, MaterialBuilder); 6] = [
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
                (_, Some(built_in)) => break built_in.1,
                _ => {
                    let known = cx.presets().iter().filter_map(|preset| preset.element.attribute("name"));
                    cx.read.report(match own {
                        Some(_) => referrer.error_at(attribute, format!("the preset `{name}` would be its own base")),
                        None => (referrer.error_at(attribute, format!("no preset named `{name}`"))).suggesting(
                            name,
                            "the rig",
                            known.chain(BUILT_IN.map(|preset| preset.0)),
                        ),
                    });
                    break BUILT_IN[0].1;
                }
            }
            attribute = "base";
        };
        layers[1..].iter().for_each(|&preset| cx.read.check(preset));
        layers.into_iter().rev().fold(base, |builder, layer| builder.with_overrides(cx, layer))
    }

    /// Overrides the values that an element gives. A value with no `tip-` beside it holds for the whole chain.
    pub fn with_overrides(mut self, cx: &Context<'_>, item: TypedElement<'_>) -> Self {
        for (index, range) in RANGES.into_iter().enumerate() {
            let [root, tip] = [ALONG, AT_TIP].map(|group| float_in_range(cx, item, group[index].name, range));
            self.ends[0][index] = root.unwrap_or(self.ends[0][index]);
            self.ends[1][index] = tip.or(root).unwrap_or(self.ends[1][index]);
        }
        self.stretch = float_in_range(cx, item, "stretch", [0.0, 1.0]).unwrap_or(self.stretch);
        self.is_one_way = if item.has("one-way") { cx.read.flag(item, "one-way") } else { self.is_one_way };
        self
    }

    pub fn is_one_way(&self) -> bool {
        self.is_one_way || self.stretch > 0.0
    }

    /// The material at a fraction of the way from the first particle to the tip.
    pub fn at(&self, along: f32) -> Material {
        let [radius, mass, stiffness, bending, damping, drag, gravity, angle] =
            std::array::from_fn(|index| self.ends[0][index].mix(self.ends[1][index], along));
        let [stiffness, bending] = [stiffness, bending].map(|hertz| (TAU * hertz) * (TAU * hertz));
        let cone = (angle < PI - 1e-4).then(|| Real::sin_cos(angle).1);
        let stretch = self.stretch;
        Material {
            inverse_mass: 1.0 / mass.max(1e-4),
            stiffness,
            bending,
            damping,
            drag,
            gravity_scale: gravity,
            radius,
            cone_cosine: cone,
            side_sine: 0.0,
            stretch,
        }
    }
}
