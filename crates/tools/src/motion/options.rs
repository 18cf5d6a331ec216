//! Options for building a motion database.

use std::path::PathBuf;

use kinerig_formats::LoadOptions;

/// What [`build_motion`](crate::build_motion) takes beside its inputs. Each comes before what a database XML says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MotionOptions {
    /// How clips are read.
    pub load: LoadOptions,
    /// The character that the clips are retargeted to. Default the first clip's.
    pub model: Option<PathBuf>,
    /// Metres in one unit of that character's lengths. Default what its file says.
    pub model_unit: Option<f32>,
    /// Whether to leave out the poses that can be neither chosen nor played. Default what a database XML says, or no.
    pub prune: bool,
}
