//! Offline work on rigs and models.

mod bake;
mod controls;
mod decompose;
mod diagram;
mod formula;
mod helpers;
mod motion;
mod neural;
mod parallel;
mod reference;
mod schema;
mod skinning;
mod speech;
mod surface;
mod table;
mod verify;
mod vrm;

pub use bake::{BakeOptions, Baked, bake};
pub use controls::Controls;
pub use decompose::{DecomposeOptions, Decomposition, decompose};
pub use diagram::{graph_dot, graph_svg};
pub use formula::parse_value;
pub use helpers::{Errors, Examples, Generated, HelperInfo, HelperOptions, HelperReport, generate_helpers};
pub use motion::{
    BuiltMotion, MotionOptions, MotionTrace, MotionUsage, TrainOptions, build_motion, describe_motion, motion_features,
    trace_motion, train_motion,
};
pub use reference::{element_help, operator_reference};
pub use schema::rig_schema;
pub use skinning::SkinError;
pub use speech::{Language, Speech, SpeechModel, SpeechOptions, SpeechTraining, analyse_speech, train_speech};
pub use surface::fit_surfaces;
pub use table::{TableOutline, outline_table};
pub use verify::{Deviation, Verdict, VerifyOptions, verify};
pub use vrm::{ImportedRig, import_vrm};

/// `text` as XML character data or an attribute's value. XML has no way to write a control character.
fn escaped(text: &str) -> String {
    let is_illegal = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_illegal, "\u{fffd}")).into_owned()
}
