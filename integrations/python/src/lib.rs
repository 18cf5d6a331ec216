//! The extension module `kinerig._kinerig`. Its types are in `python/kinerig/_kinerig.pyi`.

mod arrays;
mod bake;
mod character;
mod cooked;
mod crowd;
mod document;
mod errors;
mod jobs;
mod limits;
mod matching;
mod model;
mod offline;
mod palette;
mod rig;
mod skeleton;
mod terrain;
mod voice;

#[pyo3::pymodule]
mod _kinerig {
    #[pymodule_export]
    use crate::{
        bake::Bake,
        character::{Character, Instance, SavedState, skinning_matrices},
        cooked::Cooked,
        crowd::Crowd,
        document::{Document, Element},
        limits::set_limit,
        matching::{PoseIndex, motion_features},
        model::{Clip, Mesh, Model},
        offline::{_main, _report, decompose},
        palette::Palette,
        rig::{Asset, Conventions, Rig},
        skeleton::Skeleton,
        terrain::Terrain,
        voice::Listener,
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
