//! Model, clip and picture files.

pub use kinerig_formats::{
    Files, InputColumn, InputKind, Inputs, LoadOptions, Model, Sequence, SequenceOptions, Terrain, read_bytes,
    read_joint_map, read_text, write_bvh, write_csv, write_fbx, write_glb, write_json, write_whole,
};
#[doc(hidden)]
pub use kinerig_formats::{RIG_FILES_FOLDER, folder_of, portable_path, relative, resolved, write_model};
pub use kinerig_picture::{Panel, PictureOptions, View, write_gif, write_png};
