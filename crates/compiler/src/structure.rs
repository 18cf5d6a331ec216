//! The elements of a rig file that are not operators.

use kinerig_anim::Type;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

/// The newest `version` of the rig format.
pub(crate) const VERSION: i64 = 2;

pub(crate) const MIRRORED: Attribute = Attribute::new(
    "mirrored",
    Kind::Flag,
    "Its axes, offsets and values are written as for the opposite side, and reflected onto the joints that it names.",
)
.or("false");

const LENGTHS: Attribute = Attribute::new(
    "lengths",
    Kind::Choice(&["model", "local"]),
    "Whether lengths in a joint's axes are true ones at rest, or in that joint's own units, which its scale multiplies.",
)
.or("model");

/// What every operator takes.
pub(crate) const COMMON: &[Attribute] = &[
    Attribute::new("id", Kind::Name, "The name by which expressions read its outputs."),
    MIRRORED,
    LENGTHS,
    Attribute::new(
        "allow",
        Kind::Name,
        "The kinds of finding, such as `step hips-sink`, that `kinerig audit` takes as meant.",
    ),
];

pub(crate) const RIG: Descriptor = Descriptor::new(
    "rig",
    "The root of a rig file.",
    &[&[
        Attribute::new(
            "version",
            Kind::Integer,
            "The format's version, which is 2. Version 1 is read with local `lengths`.",
        )
        .required(),
        Attribute::constant("scale", Type::Float, "Divides lengths from the host and multiplies those going back.")
            .or("1"),
        Attribute::new(
            "mirror-axis",
            Kind::Choice(&["x", "y", "z"]),
            "The model axis from right to left; else the body's.",
        ),
        LENGTHS,
    ]],
);

pub(crate) const STAGE: Descriptor = Descriptor::new(
    "stage",
    "Operators that run together. Stages run in file order, and those of one name are merged.",
    &[&[
        Attribute::new("name", Kind::Name, "Its name.").required(),
        Attribute::port("weight", Type::Float, "Blends what it writes, within 0…1. At 0 it costs nothing.").or("1"),
        Attribute::new("lod", Kind::Integer, "The highest level of detail number at which it runs."),
        Attribute::constant("lod-fade", Type::Float, "How long it takes to fade as the level passes `lod`.")
            .or("300ms")
            .unit(Unit::Time),
    ]],
);

pub(crate) const INPUT: Descriptor = Descriptor::new(
    "input",
    "A value that the host sets.",
    &[&[
        Attribute::new("name", Kind::Name, "Its name in expressions and for the host.").required(),
        Attribute::new(
            "type",
            Kind::Choice(&[
                "float",
                "bool",
                "vec3",
                "quat",
                "position",
                "direction",
                "rotation",
                "trigger",
                "choice",
                "asset",
            ]),
            "A position, direction or rotation is in world space and in the host's conventions. A trigger is true for \
             one frame. A choice reads as its option's number, and `name.option` is true while that is chosen. \
             An asset is a set of clips that the host supplies, and reads as whether it has done so.",
        )
        .or("float"),
        Attribute::new("default", Kind::Constant(None), "Its value until it is set; else zero, or the first option."),
    ]],
)
.children(&[Descriptor::new(
    "option",
    "One value of a choice.",
    &[&[Attribute::new("name", Kind::Name, "Its name.").required()]],
)]);

pub(crate) const JOINT: Descriptor = Descriptor::new(
    "joint",
    "Adds a helper joint. One that the model already has under that parent is reused, keeping whatever is left out \
     here; the channels that the rig drives then start each frame at rest.",
    &[&[
        Attribute::new("name", Kind::Name, "Its name.").required(),
        Attribute::new("parent", Kind::Joint, "Its parent.").required(),
        Attribute::constant("translate", Type::Vec3, "Its rest position along the parent's axes.").unit(Unit::Length),
        Attribute::constant("rotate", Type::Quat, "Its rest rotation in the parent's space."),
        Attribute::constant("scale", Type::Vec3, "Its rest scale."),
        Attribute::new("toward", Kind::Joint, "Places it on the line from the parent to this joint, plus `translate`."),
        Attribute::constant("at", Type::Float, "How far along that line.").or("0.5"),
        Attribute::new(
            "space",
            Kind::Choice(&["parent", "model", "body"]),
            "The axes of `translate` and `rotate`. With `model` they are the model's, whatever the parent's. With `body` \
             they are the body's at rest: +x left, +y up and +z forward.",
        )
        .or("parent"),
        Attribute::new("look-at", Kind::Joint, "Turns it at rest, by the shortest arc, so that its +y points at this joint."),
        MIRRORED,
        LENGTHS,
    ]],
);

pub(crate) const FUNCTIONS: Descriptor = Descriptor::new("functions", "Functions for the rig's expressions.", &[])
    .text(Attribute::new("text", Kind::Name, "Definitions of the form `fn name(a, b) = …;`."));

pub(crate) const PRESET: Descriptor = Descriptor::new(
    "preset",
    "Settings for the `<chain>`s that name it. One with the name of a built-in preset takes its place.",
    &[&[
        Attribute::new("name", Kind::Name, "Its name.").required(),
        Attribute::new("base", Kind::Name, "The preset that gives what it leaves out; else `hair`."),
    ]],
)
.further_attributes("Those of a `<chain>` that say what it is made of.")
.children(&[Descriptor::new("key", "As in a `<chain>`.", &[]).further_attributes("Those of a chain's `<key>`.")]);

pub(crate) const SIDES: Descriptor = Descriptor::new(
    "sides",
    "Teaches mirroring a pair of words that tell left from right in names. Equal words mark a centre name.",
    &[&[
        Attribute::new("left", Kind::Name, "The word on the left side.").required(),
        Attribute::new("right", Kind::Name, "The word on the right side.").required(),
    ]],
);

pub(crate) const ANATOMY: Descriptor = Descriptor::new(
    "anatomy",
    "Corrects what is found of the model's body. Whatever it leaves out is found as usual.",
    &[&[
        Attribute::new("forward", Kind::Axis, "The way that the body faces at rest, in model space."),
        Attribute::new("up", Kind::Axis, "Its up there."),
    ]],
)
.children(&[Descriptor::new(
    "part",
    "The joint of one part.",
    &[&[
        Attribute::new("name", Kind::Name, "The part, such as `head` or `left-upper-arm`.").required(),
        Attribute::new("joint", Kind::Joint, "A joint of the model. Without it the body has no such part."),
    ]],
)]);

pub(crate) const INCLUDE: Descriptor = Descriptor::new(
    "include",
    "Brings in a file of functions, or a rig with its templates. A file is included once, however often it is named.",
    &[&[Attribute::new("src", Kind::Path, "A path relative to this file, or `kinerig:` and an embedded path.")
        .required()]],
);

pub(crate) const TEMPLATE: Descriptor = Descriptor::new(
    "template",
    "Joints, operators and parts of stages for `<use>`. Inside it `{name}` is a parameter's text, `{id}` the use's id, \
     and `{n + 1}` a computed number. An attribute that comes out empty is left out.",
    &[&[Attribute::new("name", Kind::Name, "Its name.").required()]],
)
.children(&[
    Descriptor::new(
        "param",
        "A parameter.",
        &[&[
            Attribute::new("name", Kind::Name, "Its name.").required(),
            Attribute::new("default", Kind::Name, "Its text when a use leaves it out; without this it is required."),
            Attribute::new(
                "fallback",
                Kind::Name,
                "Stands in for `default` in a use that gives none of the parameters in that.",
            ),
        ]],
    ),
    Descriptor::new("children", "Stands, anywhere in the template, for the elements inside the `<use>`.", &[]),
]);

pub(crate) const USE: Descriptor = Descriptor::new(
    "use",
    "A copy of a template. An id `x` inside it becomes `ID.x`.",
    &[&[
        Attribute::new("template", Kind::Name, "The template's name.").required(),
        Attribute::new("id", Kind::Name, "The prefix of the template's ids.").required(),
    ]],
)
.further_attributes("One for each parameter of the template.")
.children(&[Descriptor::new(
    "override",
    "Changes elements of this copy. Text inside it replaces theirs, and elements inside it are added to theirs.",
    &[&[Attribute::new(
        "of",
        Kind::Name,
        "An operator's id within the template, or a path of element names such as `dynamics/chain[2]`.",
    )
    .required()]],
)
.further_attributes("Each replaces the attribute of its name. An empty one removes it.")]);

pub(crate) const REPEAT: Descriptor = Descriptor::new(
    "repeat",
    "Copies of what it holds, with `{i}` counting.",
    &[&[
        Attribute::new("count", Kind::Integer, "How many copies.").required(),
        Attribute::new("var", Kind::Name, "The counter's name.").or("i"),
        Attribute::new("from", Kind::Integer, "The counter's first value.").or("0"),
    ]],
);

pub(crate) const MIRROR: Descriptor =
    Descriptor::new("mirror", "What it holds, and a mirrored copy of that for the other side.", &[]);

pub(crate) const ALL: &[Descriptor] =
    &[RIG, STAGE, INPUT, JOINT, INCLUDE, FUNCTIONS, PRESET, TEMPLATE, USE, REPEAT, MIRROR, SIDES, ANATOMY];

pub(crate) fn find(name: &str) -> Option<&'static Descriptor> {
    ALL.iter().find(|descriptor| descriptor.name == name)
}
