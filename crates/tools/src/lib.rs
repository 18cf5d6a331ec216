//! Offline work on rigs and models.

mod audit;
mod bake;
mod controls;
mod decompose;
mod dependencies;
mod escape;
mod formula;
mod helpers;
mod motion;
mod names;
mod signal;
mod speech;
mod surface;
mod verify;

pub use audit::audit;
pub use audit::options::AuditOptions;
pub use audit::report::{AuditReport, BrokenSkin, Finding};
pub use audit::volume::Volume;
pub use bake::options::BakeOptions;
pub use bake::{Baked, bake, bake_all, bake_streamed};
pub use controls::{Controls, FrameTime};
pub use decompose::{DecomposeOptions, Decomposition, decompose};
pub use dependencies::{FileUse, digest, named_files};
pub use escape::escape_xml;
pub use formula::parse_value;
pub use helpers::options::{Examples, HelperOptions};
pub use helpers::paint::{PaintedWeights, paint_weights, paint_weights_sparing};
pub use helpers::report::{HelperErrors, HelperInfo, HelperReport};
pub use helpers::{GeneratedHelpers, generate_helpers};
pub use motion::describe::{describe_motion, motion_features};
pub use motion::options::MotionOptions;
pub use motion::trace::{MotionTrace, MotionUsage, trace_motion};
pub use motion::train::{TrainOptions, train_motion};
pub use motion::{BuiltMotion, DATABASE_XML, build_motion, build_motion_of};
pub use names::{names_in, spell_name};
pub use speech::language::Language;
pub use speech::phonemes::phonemiser_versions;
pub use speech::train::corpus::{SpeechModel, SpeechTraining};
pub use speech::train::{corpus_files, train_speech};
pub use speech::{Speech, SpeechOptions, analyse_speech};
pub use surface::fit_surfaces;
pub use verify::{Deviation, VerifyOptions, VerifyReport, verify};

pub use kinerig_fitting::skinning::SkinError;
