//! The expression functions that Kinerig embeds.

/// The path by which a rig names each file, and its text.
pub const LIBRARY: &[(&str, &str)] = &[
    ("kinerig:exprs/muscle.expr", include_str!("muscle.expr")),
    ("kinerig:exprs/rotation.expr", include_str!("rotation.expr")),
    ("kinerig:exprs/shape.expr", include_str!("shape.expr")),
];
