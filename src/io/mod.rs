//! Model, clip and picture files.

mod assets;
#[cfg(feature = "tools")]
pub(crate) mod audio;
mod bake_csv;
mod bake_json;
mod bake_layout;
mod bvh;
mod fbx;
mod file;
mod gltf;
mod inputs;
mod joint_map;
mod model;
mod names;
mod paths;
mod picture;
pub(crate) mod sequence;
pub(crate) mod table;
mod terrain;
mod text;

pub use assets::Files;
pub use bake_csv::write_csv;
pub use bake_json::write_json;
pub use bvh::write_bvh;
pub use file::{read_bytes, write_whole};
#[cfg(feature = "tools")]
pub(crate) use gltf::vrm;
pub use gltf::write_glb;
pub use inputs::{InputColumn, InputKind, Inputs};
pub use joint_map::read_joint_map;
pub use model::{LoadOptions, Model};
#[doc(hidden)]
pub use paths::{folder_of, relative, resolved};
#[cfg(feature = "tools")]
pub(crate) use picture::png_bytes;
pub use picture::{Panel, PictureOptions, View, write_gif, write_png};
pub use sequence::{Sequence, SequenceOptions};
pub use terrain::Terrain;
pub use text::read_text;
