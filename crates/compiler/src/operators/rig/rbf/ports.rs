//! An RBF's `<in>` and `<out>` elements, and their values in each key.

use std::collections::HashSet;

use kinerig_anim::{CollectVec, Type, Value};
use kinerig_kernels::algebra;
use kinerig_kernels::rig::rbf::{rotate_axis, twist_about};
use kinerig_kernels::rig::scale;
use kinerig_math::V3;
use kinerig_runtime::executor::{Float, Quat, Slot, Typed, Vec3, Wire};
use kinerig_solve::rbf::Metric;

use crate::bind::{Context, TypedElement};

/// Whether there are inputs, keys and outputs, with distinct names, and keys with just those attributes.
pub(super) fn check_names(cx: &Context<'_>, item: TypedElement<'_>, keys: &[TypedElement<'_>]) -> bool {
    let mut problems = Vec::new();
    let ports: Vec<TypedElement<'_>> = item.children("in").chain(item.children("out")).collect_vec();
    let names: Vec<&str> = ports.iter().filter_map(|port| port.element.attribute("name")).collect_vec();
    let mut taken = HashSet::from(["id"]);
    for (named, attribute) in ports.iter().map(|port| (port, "name")).chain(keys.iter().map(|key| (key, "id"))) {
        if let Some(name) = named.element.attribute(attribute).filter(|name| !taken.insert(name)) {
            problems.push(named.error_at(attribute, format!("the name `{name}` is taken in this `<rbf>`")));
        }
    }
    for key in keys {
        for (unknown, _) in key.element.attributes().filter(|(name, _)| *name != "id" && !names.contains(name)) {
            let error = key.error_at(unknown, format!("this `<rbf>` has no `<in>` or `<out>` named `{unknown}`"));
            problems.push(error.suggesting(unknown, "it", names.iter().copied()));
        }
        let missing = names.iter().filter(|name| !key.has(name));
        problems.extend(missing.map(|name| key.element.error(format!("this key has no value for `{name}`"))));
    }
    let has_outputs = item.children("out").next().is_some() || keys.iter().any(|key| key.has("id"));
    let needs = [
        (item.children("in").next().is_some(), "an `<in>`"),
        (!keys.is_empty(), "a `<key>`"),
        (has_outputs, "an `<out>`, or a key with an `id`"),
    ];
    problems.extend(
        needs.iter().filter(|(has, _)| !has).map(|(_, what)| item.element.error(format!("`<rbf>` needs {what}"))),
    );
    let is_valid = problems.is_empty();
    problems.into_iter().for_each(|problem| cx.read.report(problem));
    is_valid
}

/// The part of an input on which distance is measured.
#[derive(Clone, Copy)]
enum Feature {
    Whole,
    Swing(V3<f32>),
    Twist(V3<f32>),
}

impl Feature {
    fn of(self, cx: &Context<'_>, wire: Wire) -> Wire {
        match self {
            Self::Whole => wire,
            Self::Swing(axis) => rotate_axis(cx, axis, Quat::at(wire.row)).wire(),
            Self::Twist(axis) => twist_about(cx, axis, Quat::at(wire.row)).wire(),
        }
    }
}

pub(super) struct In<'a> {
    name: &'a str,
    ty: Type,
    is_angle: bool,
    feature: Feature,
    /// The feature of its value.
    wire: Wire,
    scale: f32,
}

impl<'a> In<'a> {
    pub fn new(cx: &Context<'_>, item: TypedElement<'a>) -> Option<Self> {
        let name = cx.read.name(item, "name");
        let signal = cx.signal(item, "value", None);
        let scale = cx.read.float(item, "scale");
        let name = name?;
        let signal = signal?;
        let scale = scale?;
        let refuse = |attribute: &str, message: &str| {
            cx.read.report(item.error_at(attribute, message));
            None
        };
        let feature = match (signal.wire.ty, cx.read.word(item, "distance")) {
            _ if scale <= 0.0 => return refuse("scale", "`scale` must be above 0"),
            (Type::Bool, _) => return refuse("value", "an input is a float, a vec3 or a quat, not a bool"),
            (Type::Quat, "swing" | "twist") if !item.has("axis") => {
                return refuse("distance", "a swing or a twist needs an `axis`, such as `+y`");
            }
            (Type::Quat, "swing") => Feature::Swing(cx.read.axis(item, "axis")?),
            (Type::Quat, "twist") => Feature::Twist(cx.read.axis(item, "axis")?),
            (Type::Float | Type::Vec3, _) if item.has("distance") => {
                return refuse("distance", "`distance` is for a quat");
            }
            _ => Feature::Whole,
        };
        Some(Self {
            name,
            ty: signal.wire.ty,
            is_angle: signal.is_angle,
            feature,
            wire: feature.of(cx, cx.unit(signal)),
            scale,
        })
    }

    pub fn rows(&self) -> std::ops::Range<u32> {
        self.wire.row..self.wire.row + self.wire.ty.width() as u32
    }

    /// Its metrics, each with its scale.
    pub fn metrics(&self) -> Vec<(Metric, f32)> {
        match (self.ty, self.feature) {
            (_, Feature::Swing(_)) => vec![(Metric::Direction, self.scale)],
            (Type::Quat, _) => vec![(Metric::Rotation, self.scale)],
            (ty, _) => vec![(Metric::Difference, self.scale); ty.width()],
        }
    }

    /// Its feature in a key.
    pub fn at(&self, cx: &Context<'_>, key: TypedElement<'_>) -> Option<Vec<f32>> {
        let value = match self.ty {
            Type::Quat => Value::Quat(cx.read.rotation(key, self.name)?.into()),
            ty => cx.read.value(key, self.name, ty, self.is_angle)?,
        };
        Some(cx.wire_at_rest(self.feature.of(cx, cx.constant_wire(value))).floats().to_vec())
    }
}

pub(super) struct Out<'a> {
    pub name: &'a str,
    ty: &'static str,
}

impl<'a> Out<'a> {
    pub fn new(cx: &Context<'_>, item: TypedElement<'a>) -> Option<Self> {
        let name = cx.read.name(item, "name");
        let ty = cx.read.word(item, "type");
        Some(Self { name: name.filter(|_| !ty.is_empty())?, ty })
    }

    /// How many floats are interpolated for it.
    pub fn width(&self) -> usize {
        if self.ty == "float" { 1 } else { 3 }
    }

    /// Those floats in a key.
    pub fn at(&self, cx: &Context<'_>, key: TypedElement<'_>) -> Option<Vec<f32>> {
        let vector = match self.ty {
            "float" => return Some(vec![cx.read.float(key, self.name)?]),
            "quat" => cx.read.rotation(key, self.name)?.expmap(),
            _ => cx.read.vector(key, self.name)?,
        };
        if self.ty != "scale" {
            return Some(vector.to_array().to_vec());
        }
        if vector.to_array().iter().any(|ratio| *ratio <= 0.0) {
            cx.read.report(key.error_at(self.name, "a `scale` output must be above 0 on every axis"));
        }
        Some(cx.at_rest(scale::log_of(cx, cx.constant(vector))).to_array().to_vec())
    }

    /// Names the interpolated floats that start at `row` as its port, and says how many they are.
    pub fn publish(&self, cx: &Context<'_>, row: u32) -> u32 {
        match self.ty {
            "float" => cx.output(self.name, Float::at(row)),
            "quat" => cx.output(self.name, algebra::from_expmap(cx, Vec3::at(row))),
            "scale" => cx.output(self.name, scale::from_log(cx, Vec3::at(row))),
            _ => cx.output(self.name, Vec3::at(row)),
        }
        self.width() as u32
    }
}
