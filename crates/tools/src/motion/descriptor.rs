//! The elements of a database's XML.

use kinerig_anim::Type;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

const fn number(name: &'static str, help: &'static str) -> Attribute {
    Attribute::constant(name, Type::Float, help)
}

const fn seconds(name: &'static str, help: &'static str) -> Attribute {
    number(name, help).unit(Unit::Time)
}

const fn flag(name: &'static str, help: &'static str) -> Attribute {
    Attribute::new(name, Kind::Flag, help)
}

const SOURCE_ATTRIBUTES: &[Attribute] = &[
    Attribute::new("src", Kind::Path, "A file of clips, or a folder of such files.").required(),
    Attribute::new("clip", Kind::Name, "One clip of the file; else all of them."),
    number("unit", "The length of one unit of the file; else the database's."),
    seconds("from", "Where it starts in the clip.").or("0"),
    seconds("to", "Where it ends; else at the clip's end."),
    Attribute::constant("velocity", Type::Vec3, "Travel to add to a clip that plays in place; else its feet tell."),
];

const OPTION_ATTRIBUTES: &[Attribute] = &[
    flag("mirror", "Whether a mirrored copy is added; else as the database says."),
    Attribute::new("tags", Kind::Name, "Tags for all of its poses, separated by spaces."),
];

const SPAN: Descriptor = Descriptor::new(
    "span",
    "A stretch of the clip, in its own time. A later span's bias replaces an earlier one's.",
    &[&[
        seconds("from", "Its start.").or("0"),
        seconds("to", "Its end; else the clip's."),
        flag("exclude", "It is never played.").or("false"),
        flag("block", "It plays, and is never jumped to.").or("false"),
        Attribute::new("tags", Kind::Name, "Further tags, separated by spaces."),
        number("base-bias", "In place of the operator's `base-bias`."),
        number("continuing-bias", "In place of the operator's `continuing-bias`."),
    ]],
);

const CLIP: Descriptor = Descriptor::new(
    "clip",
    "Motion to search.",
    &[
        SOURCE_ATTRIBUTES,
        OPTION_ATTRIBUTES,
        &[
            Attribute::new("name", Kind::Name, "Its name; else the file's, or the clip's if the file has several."),
            flag("loop", "Whether it repeats; else it does if it is steady and ends as it starts."),
            Attribute::new("lead-in", Kind::Name, "The clip whose end comes before its start."),
            Attribute::new("follow-up", Kind::Name, "The clip that it plays on into."),
            number("min-speed", "Past an end it is taken to go on as it went, or to stand if slower than this.")
                .or("0.15"),
            number("min-turn", "The same for its turn in a second.").unit(Unit::Angle).or("40deg"),
        ],
    ],
)
.children(&[SPAN]);

const BLEND_SPACE: Descriptor = Descriptor::new(
    "blend-space",
    "Adds a loop for each point of a grid over its samples, which are blended in phase.",
    &[
        &[
            Attribute::new("name", Kind::Name, "The start of each loop's name.").required(),
            Attribute::new("columns", Kind::Integer, "Points along x, from 1 to 32.").or("5"),
            Attribute::new("rows", Kind::Integer, "Points along y, from 1 to 32.").or("1"),
        ],
        OPTION_ATTRIBUTES,
    ],
)
.children(&[Descriptor::new(
    "sample",
    "One cycle.",
    &[SOURCE_ATTRIBUTES, &[number("x", "Its place.").required(), number("y", "Its place on the second axis.").or("0")]],
)]);

pub(super) const QUANTITIES: &[&str] = &[
    "trajectory-position",
    "trajectory-velocity",
    "trajectory-facing",
    "position",
    "velocity",
    "acceleration",
    "rotation",
    "angular-velocity",
    "heading",
    "phase",
];

const CHANNEL: Descriptor = Descriptor::new(
    "channel",
    "One thing that poses are compared by. Without samples it is measured now.",
    &[&[
        Attribute::new("quantity", Kind::Choice(QUANTITIES), "What is measured, in the axes of the root.").required(),
        Attribute::new("joint", Kind::Joint, "The joint of any channel but a trajectory."),
        Attribute::new("axis", Kind::Axis, "The joint's axis that is its heading.").or("+z"),
        Attribute::new("by", Kind::Choice(&["time", "distance"]), "What a trajectory's offsets are.").or("time"),
        Attribute::new("name", Kind::Name, "Its name in reports; else its joint and quantity."),
        number("weight", "Its share of the cost.").or("1"),
        flag("normalize", "Whether its cost is divided by its variance, so that only `weight` sets its share.")
            .or("true"),
    ]],
)
.children(&[Descriptor::new(
    "sample",
    "One moment of the channel.",
    &[&[
        number("offset", "The seconds or metres ahead, within ±10; negative for the past, of which a rig keeps 3 s.")
            .required(),
        number("weight", "Its weight among the channel's samples.").or("1"),
    ]],
)]);

pub(super) const DATABASE: Descriptor = Descriptor::new(
    "database",
    "What `motion build` makes a database of. Whatever is left out is found from the clips.",
    &[&[
        Attribute::new("version", Kind::Integer, "The format's version, 1.").required(),
        Attribute::new("model", Kind::Path, "The character that the clips are retargeted to; else the first clip's."),
        number("unit", "The length of one unit of the clips, such as `1cm`."),
        number("rate", "Poses a second, from 1 to 240.").or("30"),
        Attribute::new("hips", Kind::Joint, "The joint that carries the body."),
        Attribute::new("forward", Kind::Axis, "The axis of the hips that faces forward."),
        flag(
            "derive-root",
            "Whether the root is put below the hips; else only if no joint above them carries the body.",
        ),
        seconds("smoothing", "The standard deviation of the window that smooths a derived root.").or("200ms"),
        flag("level", "Whether each clip's floor is levelled. Turn it off for stairs and slopes.").or("true"),
        flag("mirror", "Whether each clip is also mirrored; else it is if the skeleton has sides."),
        number("contact-speed", "A foot near the floor is planted below this speed, plus a tenth of the root's."),
        number("glitch", "Poses at which a joint accelerates by more than this are excluded; 0 for none."),
        seconds("trim-start", "Poses this near the start of a clip that does not loop are not jumped to.").or("0"),
        seconds("trim-end", "The same for its end, unless it has a follow-up.").or("300ms"),
        flag("prune", "Whether poses that can be neither chosen nor played are left out.").or("false"),
        number("error", "The most that compression may move a point within 5 cm of a joint.")
            .unit(Unit::Length)
            .or("0.1mm"),
    ]],
)
.children(&[
    CLIP,
    BLEND_SPACE,
    Descriptor::new("features", "The channels, in place of the default ones.", &[]).children(&[CHANNEL]),
    Descriptor::new(
        "foot",
        "A joint whose contact with the floor is labelled; up to 4, the left one first.",
        &[&[Attribute::new("joint", Kind::Joint, "The toe, or the foot if there is none.").required()]],
    ),
    Descriptor::new(
        "sides",
        "Parts of names that tell the two sides, beside the usual ones.",
        &[&[
            Attribute::new("left", Kind::Name, "The left one.").required(),
            Attribute::new("right", Kind::Name, "The right one.").required(),
        ]],
    ),
]);
