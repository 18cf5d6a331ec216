//! Model, clip, table and audio files.

mod assets;
#[cfg(feature = "audio")]
pub mod audio;
mod bake_csv;
mod bake_json;
mod bake_layout;
mod bvh;
mod fbx;
mod file;
mod folder;
pub mod gltf;
mod gltf_source;
mod inputs;
mod joint_map;
mod load;
mod model;
mod names;
mod options;
mod paths;
pub mod sequence;
mod table;
mod terrain;
mod text;

pub use assets::Files;
pub use bake_csv::write_csv;
pub use bake_json::write_json;
pub use bvh::write::write_bvh;
pub use file::{read_bytes, write_whole};
pub use folder::{clip_files, obj_files};
pub use gltf::write::write_glb;
pub use inputs::series::{InputColumn, InputKind, Inputs};
pub use joint_map::read_joint_map;
pub use model::Model;
pub use options::LoadOptions;
pub use paths::{folder_of, portable_path, relative, resolved};
pub use sequence::{Sequence, SequenceOptions};
pub use table::{Row, Table};
pub use terrain::Terrain;
pub use text::read_text;
