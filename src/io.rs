//! Model, clip and picture files.

pub use kinerig_formats::{
    Files, InputColumn, InputKind, Inputs, LoadOptions, Model, Panel, PictureOptions, Sequence, SequenceOptions,
    Terrain, View, read_bytes, read_joint_map, read_text, write_bvh, write_csv, write_gif, write_glb, write_json,
    write_png, write_whole,
};
#[doc(hidden)]
pub use kinerig_formats::{folder_of, relative, resolved};
