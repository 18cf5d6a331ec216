//! Offline work on rigs and models.

pub use kinerig_authoring::{ImportedRig, embed_rig, import_vrm};
#[doc(hidden)]
pub use kinerig_authoring::{
    TableOutline, element_help, graph_dot, graph_svg, lay_out_graph, operator_reference, outline_table, rig_schema,
};
pub use kinerig_host::{cook, cook_clips};
pub use kinerig_tools::{
    BakeOptions, Baked, BuiltMotion, Controls, DecomposeOptions, Decomposition, Deviation, Examples, GeneratedHelpers,
    HelperErrors, HelperInfo, HelperOptions, HelperReport, Language, MotionOptions, PaintedWeights, SkinError, Speech,
    SpeechOptions, TrainOptions, VerifyOptions, VerifyReport, analyse_speech, bake, build_motion, decompose,
    generate_helpers, paint_weights, train_motion, verify,
};
#[doc(hidden)]
pub use kinerig_tools::{
    MotionTrace, MotionUsage, SpeechModel, SpeechTraining, describe_motion, fit_surfaces, motion_features, names_in,
    parse_value, spell_name, trace_motion, train_speech,
};
