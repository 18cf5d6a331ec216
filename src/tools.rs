//! Offline work on rigs and models.

pub use kinerig_tools::{
    BakeOptions, Baked, BuiltMotion, Controls, DecomposeOptions, Decomposition, Deviation, Examples, GeneratedHelpers,
    HelperErrors, HelperInfo, HelperOptions, HelperReport, ImportedRig, Language, MotionOptions, PaintedWeights,
    SkinError, Speech, SpeechOptions, TrainOptions, VerifyOptions, VerifyReport, analyse_speech, bake, build_motion,
    decompose, embed_rig, generate_helpers, import_vrm, paint_weights, train_motion, verify,
};
#[doc(hidden)]
pub use kinerig_tools::{
    MotionTrace, MotionUsage, SpeechModel, SpeechTraining, TableOutline, describe_motion, element_help, fit_surfaces,
    graph_dot, graph_svg, lay_out_graph, motion_features, names_in, operator_reference, outline_table, parse_value,
    rig_schema, spell_name, trace_motion, train_speech,
};
