//! What an element of a rig file accepts and gives. Checking, defaults, the reference and the schema all come from it.

use kinerig_anim::Type;
use serde::Serialize;

/// What a number measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// A ratio, or whatever the rig makes of it.
    None,
    /// Radians.
    Angle,
    /// Metres.
    Length,
    /// Seconds.
    Time,
}

/// How an attribute's text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase", tag = "kind", content = "of")]
#[non_exhaustive]
pub enum AttributeKind {
    /// An expression that is evaluated every frame; `None` takes any type.
    Port(Option<Type>),
    /// An expression that reads no wire; `None` takes the type that the element needs.
    Constant(Option<Type>),
    /// The id of a pose operator.
    Pose,
    /// The name of an input of type `asset`.
    Asset,
    /// A path, relative to the file that holds it.
    Path,
    /// The full name of a joint.
    Joint,
    /// The name of a morph weight.
    Morph,
    /// `parent`, `model` or `joint:NAME`.
    Base,
    /// `+x` … `-z`, or a vector.
    Axis,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// `true` or `false`.
    Flag,
    /// A whole number.
    Integer,
    /// Any text.
    Name,
}

/// One attribute of an element.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Attribute {
    /// Its name.
    pub name: &'static str,
    /// How its text is read.
    #[serde(flatten)]
    pub kind: AttributeKind,
    /// What it measures.
    pub unit: Unit,
    /// The text that stands in when it is left out.
    pub default: Option<&'static str>,
    /// Whether leaving it out is an error.
    pub required: bool,
    /// A sentence of help.
    pub help: &'static str,
    /// Whether this port may close a loop, in which case it is read when the stage ends.
    #[serde(skip)]
    #[doc(hidden)]
    pub closes_loops: bool,
}

impl Attribute {
    /// An optional attribute with no unit and no default.
    pub const fn new(name: &'static str, kind: AttributeKind, help: &'static str) -> Self {
        Self { name, kind, unit: Unit::None, default: None, required: false, help, closes_loops: false }
    }

    /// A port of one type.
    pub const fn port(name: &'static str, ty: Type, help: &'static str) -> Self {
        Self::new(name, AttributeKind::Port(Some(ty)), help)
    }

    #[doc(hidden)]
    pub const fn pose(name: &'static str, help: &'static str) -> Self {
        Self::new(name, AttributeKind::Pose, help)
    }

    /// A constant of one type.
    pub const fn constant(name: &'static str, ty: Type, help: &'static str) -> Self {
        Self::new(name, AttributeKind::Constant(Some(ty)), help)
    }

    /// This, with the text that stands in when it is left out.
    pub const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// This, which may not be left out.
    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// This, with a unit.
    pub const fn unit(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }

    #[doc(hidden)]
    pub const fn closing_loops(self) -> Self {
        Self { closes_loops: true, ..self }
    }
}

/// One output port of an operator.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// Its name.
    pub name: &'static str,
    /// Its type; `None` if that follows from the operator's inputs.
    #[serde(rename = "type")]
    pub ty: Option<Type>,
    /// What it measures.
    pub unit: Unit,
    /// A sentence of help.
    pub help: &'static str,
    /// What it reads while its pose operator is not active.
    #[serde(skip)]
    #[doc(hidden)]
    pub rest: f32,
}

impl Output {
    /// A port of one type, with no unit.
    pub const fn new(name: &'static str, ty: Type, help: &'static str) -> Self {
        Self { name, ty: Some(ty), unit: Unit::None, help, rest: 0.0 }
    }

    #[doc(hidden)]
    pub const fn any(name: &'static str, help: &'static str) -> Self {
        Self { name, ty: None, unit: Unit::None, help, rest: 0.0 }
    }

    #[doc(hidden)]
    pub const fn resting_at(self, rest: f32) -> Self {
        Self { rest, ..self }
    }

    /// This, with a unit.
    pub const fn unit(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }
}

/// What an operator has to do with poses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It works on values and on joints, in lanes.
    Value,
    /// It gives a pose to one consumer.
    Pose,
    /// It gives a pose to any number.
    Shared,
    /// It plays a tree of pose operators.
    Root,
}

/// An operator, or another element of a rig file.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Descriptor {
    /// The element's name.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// The attributes, in groups so that operators can share them.
    #[serde(rename = "attributes", serialize_with = "flattened")]
    pub(crate) groups: &'static [&'static [Attribute]],
    /// What its text means, if it takes any.
    pub text: Option<Attribute>,
    /// The elements that it may hold, apart from operators.
    pub children: &'static [Descriptor],
    /// Its output ports. A bare id means the first.
    pub outputs: &'static [Output],
    /// What any further attribute means, if the rig names some itself.
    pub further_attributes: Option<&'static str>,
    /// XML that shows it, for a skeleton with the chain `hips`, `arm`, `forearm`, `hand`, the morph `bulge` and the
    /// clips `idle`, `walk`, `run` and `wave`.
    pub example: &'static str,
    #[doc(hidden)]
    pub role: Role,
    /// Whether this element, as a child of a pose operator, gives that operator a bool output called by its `name`.
    #[serde(skip)]
    #[doc(hidden)]
    pub names_output: bool,
}

fn flattened<S: serde::Serializer>(groups: &[&[Attribute]], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(groups.iter().copied().flatten())
}

impl Descriptor {
    /// An element with these attributes, which come in groups so that elements can share them.
    pub const fn new(name: &'static str, help: &'static str, groups: &'static [&'static [Attribute]]) -> Self {
        Self {
            name,
            help,
            groups,
            text: None,
            children: &[],
            outputs: &[],
            further_attributes: None,
            example: "",
            role: Role::Value,
            names_output: false,
        }
    }

    #[doc(hidden)]
    pub const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    #[doc(hidden)]
    pub const fn naming_output(self) -> Self {
        Self { names_output: true, ..self }
    }

    /// Whether its bare id is a pose.
    pub fn gives_pose(&self) -> bool {
        matches!(self.role, Role::Pose | Role::Shared)
    }

    /// This, with output ports.
    pub const fn outputs(self, outputs: &'static [Output]) -> Self {
        Self { outputs, ..self }
    }

    #[doc(hidden)]
    pub const fn children(self, children: &'static [Descriptor]) -> Self {
        Self { children, ..self }
    }

    #[doc(hidden)]
    pub const fn text(self, text: Attribute) -> Self {
        Self { text: Some(text), ..self }
    }

    #[doc(hidden)]
    pub const fn further_attributes(self, help: &'static str) -> Self {
        Self { further_attributes: Some(help), ..self }
    }

    #[doc(hidden)]
    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    /// Its attributes, apart from the `id` and `mirrored` that every operator takes.
    pub fn attributes(&self) -> impl Iterator<Item = &'static Attribute> + use<> {
        self.groups.iter().copied().flatten()
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&'static Attribute> {
        self.attributes().find(|attribute| attribute.name == name)
    }

    /// The child element of this name.
    pub fn child(&self, name: &str) -> Option<&'static Descriptor> {
        self.children.iter().find(|child| child.name == name)
    }
}
