//! Offline work on rigs and models.

mod bake;
mod controls;
mod decompose;
mod diagram;
mod formula;
mod helpers;
mod motion;
mod names;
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
pub use helpers::{Errors, Examples, Generated, HelperInfo, HelperOptions, HelperReport, generate_helpers};
pub use motion::{BuiltMotion, MotionOptions, TrainOptions, build_motion, train_motion};
pub use skinning::SkinError;
pub use speech::{Language, Speech, SpeechOptions, analyse_speech};
pub use verify::{Deviation, Verdict, VerifyOptions, verify};
pub use vrm::{ImportedRig, import_vrm};
// Parts of the command and the editor. They are no API, and may change in any release.
#[doc(hidden)]
pub use {
    diagram::{graph_dot, graph_svg, lay_out_graph},
    formula::parse_value,
    motion::{MotionTrace, MotionUsage, describe_motion, motion_features, trace_motion},
    names::{names_in, spell_name},
    reference::{element_help, operator_reference},
    schema::rig_schema,
    speech::{SpeechModel, SpeechTraining, train_speech},
    surface::fit_surfaces,
    table::{TableOutline, outline_table},
};

/// `text` as XML character data or an attribute's value. XML has no way to write a control character.
fn escaped(text: &str) -> String {
    let is_illegal = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_illegal, "\u{fffd}")).into_owned()
}
