//! Lists of morphs with weights, as the face's operators write them.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_runtime::executor::Float;
use kinerig_runtime::{Attribute, AttributeKind as Kind};

use crate::bind::{Context, Goal, MorphId, TypedElement, View};

pub(super) const MORPH: Attribute = Attribute::new(
    "morph",
    Kind::Morph,
    "The morph. A shape without one is left out, so a template's can be optional.",
);
pub(super) const VALUE: Attribute = Attribute::port("value", Type::Float, "Its weight in this shape.").or("1");

/// Each morph once, with its name.
#[derive(Default)]
pub(super) struct Shapes(pub Vec<(String, MorphId, Float)>);

impl Shapes {
    /// Adds to the morph of a `<shape>`.
    pub fn add(&mut self, cx: &Context<'_>, shape: TypedElement<'_>, amount: Float) {
        let Some(name) = cx.read.name(shape, "morph") else { return };
        match self.0.iter_mut().find(|known| known.0 == name) {
            Some((_, _, sum)) => *sum = algebra::add_floats(cx, *sum, amount),
            None => self.0.push((name.to_owned(), cx.morph(shape, "morph"), amount)),
        }
    }

    /// Puts them in place of what lower layers left, or on top of that.
    pub fn write(self, cx: &Context<'_>, weight: Float, adds: bool) {
        for (_, morph, amount) in self.0 {
            let current = cx.morph_weight(morph, View::Current);
            let goal = if adds { algebra::add_floats(cx, current, amount) } else { amount };
            cx.set_morph_weight(morph, Goal { value: current.blend(cx, goal, weight), idle: adds.then_some(current) });
        }
    }
}
