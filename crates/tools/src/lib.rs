//! Offline work on rigs and models.

mod bake;
mod controls;
mod decompose;
mod dependencies;
mod diagram;
mod escape;
mod formula;
mod helpers;
mod motion;
mod names;
mod reference;
mod schema;
mod speech;
mod surface;
mod table;
mod verify;
mod vrm;

pub use bake::{BakeOptions, Baked, bake};
pub use controls::Controls;
pub use decompose::{DecomposeOptions, Decomposition, decompose};
pub use dependencies::{FileUse, digest, named_files};
pub use diagram::layers::lay_out_graph;
pub use diagram::{graph_dot, graph_svg};
pub use formula::parse_value;
pub use helpers::options::{Examples, HelperOptions};
pub use helpers::report::{HelperErrors, HelperInfo, HelperReport};
pub use helpers::{GeneratedHelpers, generate_helpers};
pub use motion::describe::{describe_motion, motion_features};
pub use motion::options::MotionOptions;
pub use motion::trace::{MotionTrace, MotionUsage, trace_motion};
pub use motion::train::{TrainOptions, train_motion};
pub use motion::{BuiltMotion, build_motion};
pub use names::{names_in, spell_name};
pub use reference::{element_help, operator_reference};
pub use schema::rig_schema;
pub use speech::language::Language;
pub use speech::phonemes::phonemiser_versions;
pub use speech::train::corpus::{SpeechModel, SpeechTraining};
pub use speech::train::{corpus_files, train_speech};
pub use speech::{Speech, SpeechOptions, analyse_speech};
pub use surface::fit_surfaces;
pub use table::{TableOutline, outline_table};
pub use verify::{Deviation, VerifyOptions, VerifyReport, verify};
pub use vrm::{ImportedRig, import_vrm};

pub use kinerig_fitting::skinning::SkinError;
