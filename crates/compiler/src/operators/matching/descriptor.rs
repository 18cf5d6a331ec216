//! The attributes of `<motion-matching>`.

use kinerig_anim::Type;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Role, Unit};

const fn seconds(name: &'static str, help: &'static str) -> Attribute {
    Attribute::constant(name, Type::Float, help).unit(Unit::Time)
}

const fn number(name: &'static str, default: &'static str, help: &'static str) -> Attribute {
    Attribute::constant(name, Type::Float, help).or(default)
}

const GOALS: &[Attribute] = &[
    Attribute::new("database", Kind::Path, "A `.kmdb` from `motion build`, or a `.kmlm` from `motion train`."),
    Attribute::port("velocity", Type::Vec3, "The wanted velocity, in world space.").or("0 0 0"),
    Attribute::port(
        "facing",
        Type::Vec3,
        "The wanted facing, in world space. Left out or zero, it faces the way it goes.",
    ),
    seconds("half-life", "The time in which the predicted velocity closes half of its gap to the wanted one.")
        .or("250ms"),
    seconds("turn-half-life", "The same for facing.").or("250ms"),
];

const SEARCH: &[Attribute] = &[
    seconds("interval", "The time between searches. Each character's seed sets when in it they fall.").or("100ms"),
    number("lod-factor", "2", "Each level of detail multiplies the interval by this."),
    number("sharp-change", "0.5", "A change of the wanted velocity or facing vector by this much forces a search."),
    number("continuing-bias", "-0.05", "Added to the cost of playing on."),
    number("base-bias", "0", "Added to the cost of each pose that has no bias of its own."),
    number(
        "idle-bias",
        "-0.2",
        "Added to the cost of a pose that stands for three more seconds, so that it settles there.",
    ),
    number("mirror-bias", "0", "Added to the cost of a jump between a mirrored clip and a plain one."),
    number("contact-bias", "0.5", "Added to the cost of a jump for each foot that it plants, and that would slide."),
    seconds("jump-threshold", "Poses of the playing clip that are nearer than this are not jumped to.").or("300ms"),
    seconds("reselect", "For this long, poses within `jump-threshold` of one of the last 8 jumped to are not chosen.")
        .or("600ms"),
    Attribute::new(
        "query",
        Kind::Choice(&["database", "character"]),
        "Whether bones are compared as the playing clip has them, or as they show with a jump still blending.",
    )
    .or("database"),
    Attribute::new(
        "search",
        Kind::Choice(&["exact", "brute-force", "approximate"]),
        "`exact` gives what `brute-force` does, far sooner.",
    )
    .or("exact"),
    Attribute::new("components", Kind::Integer, "The principal axes that an approximate search goes by.").or("8"),
    Attribute::new("leaf-size", Kind::Integer, "The poses in a leaf of its tree, rounded up to a multiple of 16.")
        .or("32"),
    Attribute::new("neighbours", Kind::Integer, "The nearest poses that it costs in full, up to 256.").or("32"),
];

const JUMPS: &[Attribute] = &[
    seconds("duration", "How long a jump takes to blend.").or("500ms"),
    seconds("mirror-duration", "The same for a jump between a mirrored clip and a plain one; else `duration`."),
    Attribute::new(
        "blend",
        Kind::Choice(&["spring", "inertial", "fade"]),
        "As for a transition. A learned model cannot fade.",
    )
    .or("spring"),
    Attribute::new("curve", Kind::Choice(&["smooth", "linear", "ease-out"]), "The shape of a fade.").or("smooth"),
    Attribute::new(
        "max-blends",
        Kind::Integer,
        "How many clips may fade out at once, from 1 to 8. A further one is inertialized.",
    )
    .or("3"),
    Attribute::new(
        "anchor",
        Kind::Flag,
        "Moves the root so that blends and turn adjustment do not drag a planted foot.",
    )
    .or("true"),
    Attribute::new("anchor-lod", Kind::Integer, "The highest level of detail number at which it does so; else any."),
];

const ADJUSTMENT: &[Attribute] = &[
    Attribute::constant(
        "min-rate",
        Type::Float,
        "Playback may slow to this rate to meet the wanted speed; else to 0.85, or to 0.25 if no clip is slow enough.",
    ),
    Attribute::constant(
        "max-rate",
        Type::Float,
        "And quicken to this; else to 1.15, or to 3 if no clip is fast enough.",
    ),
    Attribute::constant(
        "turn-adjust",
        Type::Float,
        "The most that the root is turned towards the wanted facing in a metre of travel; else 30°, or more if no clip \
         makes the turn.",
    )
    .unit(Unit::Angle),
    Attribute::constant(
        "max-angle",
        Type::Float,
        "The root is never left further than this from the predicted facing.",
    )
    .unit(Unit::Angle),
    Attribute::port(
        "position",
        Type::Vec3,
        "Where the host has the character, in world space. The trajectory starts there.",
    )
    .unit(Unit::Length),
    seconds(
        "position-half-life",
        "The root closes half of its gap to `position` in this time, at up to half of its own speed.",
    )
    .or("200ms"),
    Attribute::constant("max-distance", Type::Float, "The root is never left further than this from `position`.")
        .unit(Unit::Length),
];

pub(super) const MOTION_MATCHING: Descriptor = Descriptor::new(
    "motion-matching",
    "Plays the poses of a database that best go on from the present one and follow the wanted trajectory. It gives root \
     motion, and lists the playing clip among the character's states.",
    &[GOALS, SEARCH, JUMPS, ADJUSTMENT],
)
.role(Role::Pose)
.children(&[
    Descriptor::new(
        "database",
        "A further database to search, up to 16 in all. Each may have its own channels.",
        &[&[
            Attribute::new("src", Kind::Path, "The `.kmdb`.").required(),
            Attribute::port("when", Type::Bool, "Whether it is searched.").or("true"),
            number("bias", "0", "Added to the cost of its poses."),
        ]],
    ),
    Descriptor::new(
        "tag",
        "Narrows the search to poses with or without a tag; up to 24. A playing pose that no longer passes forces a search.",
        &[&[
            Attribute::new("name", Kind::Name, "The tag.").required(),
            Attribute::port("require", Type::Bool, "Whether a pose must have it.").or("false"),
            Attribute::port("exclude", Type::Bool, "Whether a pose must lack it.").or("false"),
        ]],
    ),
    Descriptor::new(
        "point",
        "A point of the host's own trajectory, which replaces the predicted one; up to 16, in the order of their times.",
        &[&[
            seconds("time", "How far ahead it is.").required(),
            Attribute::port("position", Type::Vec3, "Its position, in world space.").required().unit(Unit::Length),
            Attribute::port("facing", Type::Vec3, "Its facing, in world space; else the way that leads to it."),
        ]],
    ),
    Descriptor::new(
        "profile",
        "Has a joint and all below it, down to the next profile, finish each blend early.",
        &[&[
            Attribute::new("joint", Kind::Joint, "The joint.").required(),
            Attribute::constant("share", Type::Float, "The share of the blend's time that it takes, within 0.01…1.").required(),
        ]],
    ),
])
.outputs(&[
    Output::new("left_planted", Type::Bool, "Whether the database labels its first foot as planted."),
    Output::new("right_planted", Type::Bool, "The same for its second foot."),
    Output::new("searched", Type::Bool, "Whether it searched in this frame."),
    Output::new("jumped", Type::Bool, "Whether it jumped in this frame."),
    Output::new("cost", Type::Float, "The cost of the last search's winner."),
    Output::new("time", Type::Float, "Where it is in the playing clip.").unit(Unit::Time),
    Output::new("rate", Type::Float, "The playback rate.").resting_at(1.0),
    Output::new("correction_left", Type::Float, "How much faster than its clip the root moves to its left.").unit(Unit::Length),
    Output::new("correction_forward", Type::Float, "The same, forward.").unit(Unit::Length),
])
.example(
    r#"<motion-matching id="matched" database="moves.kmdb" velocity="vec3(sin(time), 0, 1.3)"/>
<set-pose pose="matched"/>"#,
);
